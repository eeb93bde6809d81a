"""How far past contacts moved people, as a multiple of the u that was recorded for them."""

from numbers import Real

import numpy as np

from netsway.arrays import Indices
from netsway.data.observations import Observations
from netsway.model.flow import Flow
from netsway.model.network import Network


def response_of(
    net: Network, data: Observations, campaigns: Indices, goal: object
) -> tuple[float, float]:
    """Regress the next votes' surprise on what a full response would have done to them.

    Return the slope and its standard error.
    """
    rows, spend = data.campaigns.row[campaigns], data.campaigns.spend[campaigns]
    step = Flow(net).step
    before = np.nan_to_num(data.values[rows].astype(float), nan=0.5)
    expected, fits = step(before), []
    miss = np.nan_to_num(data.values[rows + 1] - expected)
    for target in [float(goal)] if isinstance(goal, Real) else [0.0, 1.0]:
        effect = step(before + spend * (target - before)) - expected
        effect[np.isnan(data.values[rows + 1].astype(float))] = 0
        size = np.vdot(effect, effect) + 1e-12
        share = np.vdot(effect, miss) / size
        chance = np.clip(expected + effect, 0.02, 0.98)
        variance = np.maximum(chance * (1 - chance), (miss - share * effect) ** 2)
        error = np.sqrt(np.vdot(effect**2, variance) + 1e-12) / size
        fits.append((share, error))
    return max(fits, key=lambda fit: fit[0] / fit[1])
