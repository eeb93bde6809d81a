"""Runs that speed up as they catch on (as in Bass, 1969), or come and go, beyond what ties explain.

That may be a common trend. It sets the speed of a forecast, and only a plan's intervals allow that
seeds add to it.
"""

from dataclasses import replace

import numpy as np

from netsway.arrays import Vector
from netsway.data.observations import Observations
from netsway.inference.constants import PART
from netsway.inference.families.adoption.exposure import Exposure, recent
from netsway.inference.families.adoption.hazards import RiskSet, mean_hits
from netsway.inference.families.adoption.pooled import recency
from netsway.inference.families.adoption.record import Record
from netsway.model.cascades.spread import rates
from netsway.model.network import Network
from netsway.model.parameters import Contagion

_DRIFTS = np.geomspace(0.2, 3.2, 9)  # From hardly any to runs that stand still between bursts.
_RECALLS = (0.4, 0.55, 0.7, 0.8, 0.9, 0.96, 1.0)


def hits(net: Network, rows: RiskSet) -> tuple[Exposure, Vector, Vector]:
    """Return the rates that `net` gives at a speed of 1: from ties, and by agent alone.

    Last comes each adoption's mean number of hits, so that on average hits add up to rates.
    """
    heard, alone = net.ties.copy(), rates(net.base)
    heard.data = rates(heard.data)
    exposure = rows.exposure(heard, net.contagion or Contagion())
    return exposure, alone, mean_hits(alone[rows.record.adopter] + exposure.at_adoptions())


def with_trends(net: Network, data: Observations) -> Network:
    """Add the trends in speed that help to foretell each step from those before it."""
    assert net.contagion is not None
    if data.starts[-1] - len(data.runs) < 4:
        return net
    record = (rows := RiskSet.of(data)).record
    exposure, alone, counts = hits(net, rows)
    seen = record.counts(counts)[:, 0]
    due = np.maximum(exposure.by_cell(record.group) + record.at_risk(alone), 0)[:, 0]
    share = 1 - rows.waiting[:, 0] / len(data.agents)
    contagion = _with_momentum(net.contagion, seen, due, share, recency(data))
    return net.replace(contagion=_with_drift(contagion, record, seen, due, share))


def _with_drift(
    contagion: Contagion, record: Record, seen: Vector, due: Vector, share: Vector
) -> Contagion:
    """Choose the drift and the recall by the Poisson likelihood of one-step forecasts."""
    age = np.arange(len(due))[:, None] - record.data.starts[record.sample_run, None]
    both = np.column_stack([record.adoptions[:, 0], due])

    def fit(speed: Vector) -> float:
        return float(seen @ np.log(speed) - due @ speed)

    def fits(recall: float, deviations: Vector) -> list[float]:
        adopted, expected = recent(both, age, recall).T
        return [fit((shape + adopted) / (shape + expected)) for shape in deviations**-2]

    present = fit(contagion.speed(share))
    if contagion.variation:
        present = fits(1.0, np.array([contagion.variation]))[0]
    scores = np.array([fits(recall, _DRIFTS) for recall in _RECALLS])
    if scores.max() < present + 2 * PART:
        return contagion
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    return replace(contagion, drift=float(_DRIFTS[column]), recall=_RECALLS[row])


def _with_momentum(
    contagion: Contagion, seen: Vector, due: Vector, share: Vector, say: Vector
) -> Contagion:
    """Regress each step's adoptions, over those due, on the share who had adopted before it.

    The slope is shrunk by its own error (James and Stein, 1961), and is never negative.
    """
    centred = share - np.average(share, weights=due)
    if not (spread := due @ centred**2) > 1e-9:
        return contagion
    level, slope = seen.sum() / due.sum(), seen @ centred / spread
    misses = centred * (seen - due * (level + slope * centred))
    variance = max(misses @ misses / spread**2, level / spread)
    if slope <= variance**0.5:
        return contagion
    slope -= variance / slope
    usual = np.average(share, weights=due * say)
    momentum = slope / (level + slope * (usual - np.average(share, weights=due)))
    return replace(contagion, momentum=momentum, usual_share=usual)
