"""Is there contagion? Do the exposed adopt sooner than others of their group?"""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtri

from netsway.analysis.refits import refitting, roster_of
from netsway.data.observations import Observations
from netsway.inference.families.adoption.fit import FEWEST_RUNS, order_shown
from netsway.inference.families.adoption.hazards import MATTERS, RiskSet
from netsway.inference.families.adoption.momentum import chances
from netsway.inference.families.adoption.record import groups_of, roster_ties
from netsway.inference.infer import fit_network
from netsway.inference.options import FitOptions
from netsway.inference.pooled.design import as_shares
from netsway.model.findings import Verdict
from netsway.model.network import Network

# Each test's chance of a false claim. Together they make 1 in 40.
_LEVEL_OF_ROSTER, _LEVEL_OF_LEARNT_TIES = 0.02, 0.005
_SIGN = "those whose sources have adopted are likelier to follow than others at the same time"


def contagion_verdict(data: Observations, network: Network, options: FitOptions) -> Verdict:
    """Test a roster as it was given, and learnt ties on runs that had no part in learning them."""
    roster, limit, matters = roster_of(data.agents, options), math.inf, 0.0
    group, claimed = groups_of(roster), bool(len(network.edges()))
    if roster.candidates is not None:
        rows = RiskSet.of(data, shares := as_shares(roster_ties(roster)), options.seed)
        fit = rows.regress([rows.exposure(shares)], rows.baselines(group))
        effect, margin = fit.coefficients[0], -ndtri(_LEVEL_OF_ROSTER) * fit.errors[0]
        if claimed and effect > margin:
            return Verdict("found", f"The network earns its place: {_SIGN}.")
        limit, matters = max(effect, 0) + margin, MATTERS * rows.usual
    testable = claimed and len(data.runs) >= FEWEST_RUNS
    if testable and order_shown(data, roster, int(options.seed)) > -ndtri(_LEVEL_OF_LEARNT_TIES):
        return Verdict("found", f"The network earns its place: in held-out runs, {_SIGN}.")
    words = ["The data cannot tell whether there is contagion."]
    if absent := limit < matters:
        words = ["No influence of any importance is present."]
    if limit < 1:
        words.append(
            f"With all their sources adopted, people are under {limit:.2g} likelier to adopt in a "
            "step: a stronger effect is ruled out."
        )
    if claimed:
        words.append("Chance or a common trend could give the ties, so do not rely on them.")
    return Verdict("absent" if absent else "unclear", " ".join(words), limit if limit < 1 else None)


def contagion_errors(data: Observations, network: Network, options: FitOptions) -> pd.Series:
    """Return the root mean square errors of one-step forecasts, in later steps or other runs."""
    errors = pd.Series(np.nan, ["network", "no ties", "no change"], name="error")
    if len(data.runs) >= FEWEST_RUNS:
        first, (early, later) = 0, (data.select(runs=slice(k, None, 2)) for k in (0, 1))
    else:
        first = max(int(np.diff(data.starts).max() * 0.75), 2) - 1
        early, later = data.select(rows=slice(first + 1)), data
    if early.events is None or not early.events.counted.any():
        return errors
    net = fit_network(early, refitting(options, network))
    rows, chance = chances(net, later, options.seed)
    weight = rows.weight * (rows.sample - later.starts[later.run_of(rows.sample)] >= first)
    if weight.any():
        guesses = chance, RiskSet.of(early, net.ties, options.seed).usual, 0.0
        errors[:] = [np.average((rows.adopts - g) ** 2, weights=weight) ** 0.5 for g in guesses]
    return errors
