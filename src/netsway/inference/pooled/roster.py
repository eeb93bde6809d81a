"""The far end of the prior on ties: every candidate is a tie, and all share one pull.

It is weighed where single ties cannot be told apart, by the fit that `peer_effect` makes.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import log_ndtr, ndtri

from netsway.data.observations import Observations
from netsway.errors import Message, NetswayError
from netsway.inference.constants import PART, SHORT_PANEL
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.inference.pooled.design import Design, Part, as_shares, pieces
from netsway.inference.pooled.effect import EFFECT, estimator_for
from netsway.inference.pooled.estimates import Estimate
from netsway.inference.search.shortlist import Roster
from netsway.model.findings import COEFFICIENT_COLUMNS
from netsway.model.network import Network
from netsway.model.uncertainty import INTERVAL

_USUAL_PULL = 0.25  # The scale of the pull's half-normal prior: most are below a half.
_SURE = 0.9


class Chosen(NamedTuple):
    model: Model
    network: Network
    models: pd.DataFrame


def with_pooled_roster(
    data: Observations, options: FitOptions, roster: Roster, best: Chosen
) -> Chosen:
    """Weigh the pooled roster beside the best model so far. `roster` is in the data's order.

    Its score is that of the same model without ties, plus the log Bayes factor of its pull.
    """
    model, net, table = best
    if roster.candidates is None or not roster.count or options.rate or _told_apart(net):
        return best
    if np.diff(data.starts).max() > SHORT_PANEL:  # The prior on single ties pools well enough.
        return best
    size = len(data.agents)
    ties = csr_array((np.ones(roster.count), np.divmod(roster.candidates, size)), (size, size))
    parts = (Part("all", np.ones(size, bool), (ties,)),)
    design = Design(data.agents, pieces(ties), np.zeros((size, 0)), (), parts, np.zeros(1))
    shares = Network(agents=data.agents, ties=as_shares(ties))
    try:
        found = estimator_for(data, int(options.seed)).in_place(design, shares)
    except NetswayError as error:
        if error.kind not in ("too-few", "no-change"):
            raise
        return best
    if found is None or options.dynamics not in ("auto", found[1].dynamics):
        return best
    pull, pooled = found
    gain = _log_bayes_factor(pull) - PART
    scores = dict(zip(table["model"], table["score"], strict=True))
    # A model without ties is left unweighed only where ties as a whole are beyond doubt.
    score = scores.get(str(model.without_ties()), math.nan) + gain
    rival = Model(pooled.dynamics, pooled=True)
    row = pd.DataFrame({"model": [str(rival)], "score": score, "chosen": False})
    table = pd.concat([table, row], ignore_index=True)
    if gain <= 0:
        return Chosen(model, net, table)
    if score > 0:
        names = "response", "free_response", "contact_size", "scale"
        kept = {name: getattr(net, name) for name in names}
        model, net = rival, pooled.replace(**kept)
        table = table.assign(score=table["score"] - score, chosen=table["model"] == str(rival))
    return Chosen(model, _with_pull(net, pull), table)


def has_pooled_pull(net: Network) -> bool:
    """Whether the fit found that the roster as a whole has a pull."""
    return net.coefficients is not None and bool(net.coefficients["term"].eq(EFFECT).any())


def _told_apart(net: Network) -> bool:
    """Whether sure ties hold most of the weight."""
    if (unsure := net.uncertainty) is None:
        return False
    weights = unsure.probability * np.abs(unsure.weight)
    return bool(weights[unsure.probability > _SURE].sum() > weights.sum() / 2)


def _log_bayes_factor(pull: Estimate) -> float:
    """Compare a half-normal pull with none, given a normal estimate."""
    ratio = pull.error**2 / (pull.error**2 + _USUAL_PULL**2)
    z = pull.value / pull.error * math.sqrt(1 - ratio)
    return float(math.log(2) + math.log(ratio) / 2 + z * z / 2 + log_ndtr(z))


def _with_pull(net: Network, pull: Estimate) -> Network:
    low, high = pull.value + pull.error * ndtri(np.array(INTERVAL))
    row = pd.DataFrame([(None, EFFECT, pull.value, low, high)], columns=COEFFICIENT_COLUMNS)
    note = Message(
        "Single ties cannot be told apart, but the roster as a whole has a pull: people close "
        "{pull:.0%} of the gap to their candidates' mean in a step (90%: {low:.0%} to {high:.0%}).",
        "pooled-roster",
        pull=pull.value,
        low=low,
        high=high,
    )
    coefficients = pd.concat([net.coefficients, row], ignore_index=True)
    return net.replace(coefficients=coefficients, notes=(*net.notes, note))
