"""Is there contagion? Do the exposed adopt sooner than others of their group?"""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtri

from netsway.analysis.refits import refitting
from netsway.analysis.verdict.wording import found_because, not_found
from netsway.data.observations import Observations
from netsway.inference.families.adoption.exposure import pieces
from netsway.inference.families.adoption.fit import order_shown
from netsway.inference.families.adoption.hazards import MATTERS, RiskSet
from netsway.inference.families.adoption.hidden import with_hidden_groups
from netsway.inference.families.adoption.record import FEWEST_RUNS, roster_ties
from netsway.inference.families.adoption.rivals import Rival, rival_of_contagion
from netsway.inference.families.adoption.trends import hits
from netsway.inference.infer import fit_network
from netsway.inference.options import FitOptions
from netsway.inference.pooled.design import as_shares
from netsway.model.findings import Verdict
from netsway.model.network import Network
from netsway.model.parameters import Contagion

# Each test's chance of a false claim. Together they make about 1 in 40.
_LEVEL_OF_ROSTER, _LEVEL_OF_LEARNT_TIES = 0.02, 0.005
_LEVEL_OF_MEMORY = 2e-5  # The fitted memory is the best of some fifty, so this makes 1 in 1,000.
_SIGN = "those whose sources have adopted are likelier to follow than others at the same time"


def contagion_verdict(data: Observations, network: Network, options: FitOptions) -> Verdict:
    """Test a roster as it was given, and learnt ties on runs that had no part in learning them."""
    roster, limit, matters = options.roster(data.agents), math.inf, 0.0
    groups, claimed = with_hidden_groups(data, network, roster), bool(len(network.edges()))
    rivals = set()
    if roster.candidates is not None:
        rows, shares = RiskSet.of(data, groups.finest), as_shares(roster_ties(roster))
        tests, limit = [(Contagion(), _LEVEL_OF_ROSTER)], 0.0
        if claimed and (fitted := network.contagion) and (fitted.ends or fitted.latency):
            tests.append((fitted, _LEVEL_OF_MEMORY))  # A brief or late effect hardly shows above.
        for memory, level in tests:
            fit = rows.regress([rows.exposure(shares, memory)])
            effect, margin = fit.coefficients[0], -ndtri(level) * fit.errors[0]
            if claimed and effect > margin:
                if not (rival := rival_of_contagion(rows, shares, memory)):
                    return Verdict("found", found_because(_SIGN))
                rivals.add(rival)
            limit, matters = max(limit, max(effect, 0) + margin), MATTERS * rows.usual
    if claimed and len(data.runs) >= FEWEST_RUNS:
        order = order_shown(data, roster, groups, options)
        if order.score > -ndtri(_LEVEL_OF_LEARNT_TIES) and not order.by_waits():
            return Verdict("found", found_because(f"in held-out runs, {_SIGN}"))
    words = ["The data cannot tell whether there is contagion."]
    if absent := limit < matters:
        words = [not_found(absent)]
    if limit < 1:
        words.append(
            f"With all their sources adopted, people are under {limit:.2g} likelier to adopt in a "
            "step: a stronger effect is ruled out."
        )
    if claimed:
        cause = "Friends being alike" if Rival.LIKENESS in rivals else "Chance or a common trend"
        words.append(f"{cause} could give the ties, so do not rely on them.")
    return Verdict("absent" if absent else "unclear", " ".join(words), limit if limit < 1 else None)


def contagion_errors(data: Observations, network: Network, options: FitOptions) -> pd.Series:
    """Return the root mean square errors of one-step forecasts, in later steps or other runs."""
    errors = pd.Series(np.nan, ["network", "no ties", "no change"], name="error")
    if len(data.runs) >= FEWEST_RUNS:
        early, later = (data.select(runs=slice(k, None, 2)) for k in (0, 1))
    else:
        first = max(int(np.diff(data.starts).max() * 0.75), 2) - 1
        early, later = data.select(rows=slice(first + 1)), data.select(rows=slice(first, None))
    if early.events is None or not early.events.counted.any():
        return errors
    rows, usual = RiskSet.of(later), RiskSet.of(early).usual
    if steps := rows.steps.sum():
        missed = _squared_errors(fit_network(early, refitting(options, network)), rows) / steps
        errors[:] = np.sqrt([missed, rows.usual * (1 - 2 * usual) + usual**2, rows.usual])
    return errors


def _squared_errors(net: Network, rows: RiskSet) -> float:
    """Return the sum over the steps at risk of (adopts - chance)², without a row for each."""
    exposure, alone, _ = hits(net, rows)
    chances = -np.expm1(-alone[rows.record.adopter] - exposure.at_adoptions())
    total = (1 - 2 * chances).sum() + np.expm1(-alone) ** 2 @ rows.steps
    agent, steps, values = pieces([exposure])
    own, heard = alone[agent], values[:, 0]
    while len(steps):  # The exposed have more than their own chance. Unless it fades, it holds.
        taken = steps if exposure.fading == 1 else np.ones_like(steps)
        total += (np.expm1(-own - heard) ** 2 - np.expm1(-own) ** 2) @ taken
        left = steps > taken
        own, heard, steps = own[left], heard[left] * exposure.fading, steps[left] - 1
    return max(float(total), 0.0)
