"""Runs that speed up as they catch on, beyond what the ties explain (as in Bass, 1969).

That is a common trend. It sets the speed of a forecast, and no seed gets credit for it.
"""

from dataclasses import replace

import numpy as np

from netsway.arrays import Vector
from netsway.data.observations import Observations
from netsway.inference.families.adoption.hazards import RiskSet
from netsway.inference.families.adoption.pooled import recency
from netsway.model.cascades.spread import rates
from netsway.model.network import Network
from netsway.model.parameters import Contagion


def chances(net: Network, data: Observations, seed: int) -> tuple[RiskSet, Vector]:
    """Return those at risk, and the chance that `net` gives each row at a speed of 1."""
    heard = net.ties.copy()
    heard.data = rates(heard.data)
    rows = RiskSet.of(data, heard, seed)
    exposure = rows.exposure(heard, net.contagion or Contagion())
    return rows, 1 - (1 - net.base[rows.agent]) * np.exp(-exposure)


def with_momentum(net: Network, data: Observations, seed: int) -> Network:
    """Regress each step's adoptions, over those due, on the share who had adopted before it.

    The slope is shrunk by its own error (James and Stein, 1961), and is never negative.
    """
    assert net.contagion is not None and data.events is not None
    if (samples := data.starts[-1]) - len(data.runs) < 4:
        return net
    rows, chance = chances(net, data, seed)
    seen, due, waiting = (
        np.bincount(rows.sample, rows.weight * part, samples) for part in (rows.adopts, chance, 1)
    )
    share = 1 - waiting / len(data.agents)
    centred = share - np.average(share, weights=due)
    if not (spread := due @ centred**2) > 1e-9:
        return net
    level, slope = seen.sum() / due.sum(), seen @ centred / spread
    misses = centred * (seen - due * (level + slope * centred))
    variance = max(misses @ misses / spread**2, level / spread)
    if slope <= variance**0.5:
        return net
    slope -= variance / slope
    usual = np.average(share, weights=due * recency(data, np.arange(samples)))
    momentum = slope / (level + slope * (usual - np.average(share, weights=due)))
    return net.replace(contagion=replace(net.contagion, momentum=momentum, usual_share=usual))
