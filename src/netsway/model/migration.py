"""Give a network from an earlier version of the file the parts that have replaced its own."""

import dataclasses

import numpy as np

from netsway.arrays import Array
from netsway.model.cascades.spread import rates
from netsway.model.core import Net, NetworkCore
from netsway.model.flow import Flow
from netsway.model.parameters import Contagion
from netsway.model.rise import Rise

_LONGEST = 100  # Periods of a usual run that are worked out. After them it keeps its hazard.


def with_rise(net: Net) -> Net:
    """Turn a `momentum` from before version 3 into a rise of unsettled cause.

    The record is gone, so the usual run is the network's own, up to twice its usual share.
    """
    if not ((rule := net.contagion) and rule.momentum):
        return net
    alike = np.tile([float(rule.speed(np.zeros(()))), rule.momentum, 0.0], (2, 2, 1))
    rise, size = Rise(np.zeros(2), alike, _extremes(net, rule), credit=1.0), len(net.agents)
    flow, state = Flow(net.replace(rise=rise, uncertainty=None)), np.zeros((1, net.width))
    state[0, :size] = 1 / size
    shares = flow.through(state, net.period * np.arange(_LONGEST), 0.0, 1.0).mean(axis=(1, 2))
    course = np.maximum.accumulate(shares.clip(0, 1))
    course = course[: course.searchsorted(2 * rule.usual_share) + 2]
    return net.replace(rise=dataclasses.replace(rise, course=course, credit=0.0, unsettled=True))


def _extremes(net: NetworkCore, rule: Contagion) -> Array:
    """Return `Rise.by_share` if the ties carry the whole rise, and if the baselines do."""
    heard, alone = (rates(chances).sum() + 1e-12 for chances in (net.ties.data, net.base))
    start, momentum, usual = float(rule.speed(np.zeros(()))), rule.momentum, rule.usual_share
    by_ties = [[start, 0.0], [start + momentum * alone / heard, momentum]]
    slope = momentum * (1 + usual * heard / alone)
    slope /= max(slope * usual, 1)  # At its steepest, it leaves no baseline at the start.
    return np.array([by_ties, [[max(1 - slope * usual, 0.0), slope], [1.0, 0.0]]])
