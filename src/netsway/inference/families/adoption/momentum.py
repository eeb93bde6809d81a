"""Runs that speed up as they catch on, beyond what the ties explain (as in Bass, 1969).

That is a common trend. It sets the speed of a forecast, and no seed gets credit for it.
"""

from dataclasses import replace

import numpy as np

from netsway.arrays import Vector
from netsway.data.observations import Observations
from netsway.inference.families.adoption.exposure import Exposure
from netsway.inference.families.adoption.hazards import RiskSet
from netsway.inference.families.adoption.pooled import recency
from netsway.model.cascades.spread import rates
from netsway.model.network import Network
from netsway.model.parameters import Contagion


def hits(net: Network, rows: RiskSet) -> tuple[Exposure, Vector, Vector]:
    """Return the rates that `net` gives at a speed of 1: from ties, and by agent alone.

    Last comes each adoption's mean number of hits, so that on average hits add up to rates.
    """
    heard, alone = net.ties.copy(), rates(net.base)
    heard.data = rates(heard.data)
    exposure = rows.exposure(heard, net.contagion or Contagion())
    total = alone[rows.record.adopter] + exposure.at_adoptions() + 1e-12
    return exposure, alone, total / -np.expm1(-total)


def with_momentum(net: Network, data: Observations) -> Network:
    """Regress each step's adoptions, over those due, on the share who had adopted before it.

    The slope is shrunk by its own error (James and Stein, 1961), and is never negative.
    """
    assert net.contagion is not None and data.events is not None
    if data.starts[-1] - len(data.runs) < 4:
        return net
    record = (rows := RiskSet.of(data)).record
    exposure, alone, counts = hits(net, rows)
    seen = record.counts(counts)[:, 0]
    due = np.maximum(exposure.by_cell(record.group) + record.at_risk(alone), 0)[:, 0]
    share = 1 - rows.waiting[:, 0] / len(data.agents)
    centred = share - np.average(share, weights=due)
    if not (spread := due @ centred**2) > 1e-9:
        return net
    level, slope = seen.sum() / due.sum(), seen @ centred / spread
    misses = centred * (seen - due * (level + slope * centred))
    variance = max(misses @ misses / spread**2, level / spread)
    if slope <= variance**0.5:
        return net
    slope -= variance / slope
    usual = np.average(share, weights=due * recency(data))
    momentum = slope / (level + slope * (usual - np.average(share, weights=due)))
    return net.replace(contagion=replace(net.contagion, momentum=momentum, usual_share=usual))
