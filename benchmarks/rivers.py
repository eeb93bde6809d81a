"""River gauges: a smooth world that none of the dynamics generates."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from netsway.arrays import Array


def _stored(inflow: Array, steps: float) -> Array:
    """Return the outflow of a reservoir that holds water for about this many steps."""
    return lfilter([1 / steps], [1, 1 / steps - 1], inflow, axis=0)


def rivers(
    gauges: int,
    days: int,
    seed: int,
    *,
    pace: float = 1.0,
    shared: float = 0.5,
    joined: bool = True,
    resolution: float = 0.01,
) -> tuple[pd.DataFrame, set[tuple[int, int]]]:
    """Return log flows read every 15 minutes, and the true ties, from upstream to downstream.

    Showers, partly `shared`, drain through two reservoirs. Water takes 2 to 8 hours to the next
    gauge, times `pace`. A sensor rounds to `resolution` of its standard deviation.
    """
    random = np.random.default_rng(seed)
    steps = 96 * (days + 10)
    showers = random.exponential(size=(steps, gauges + 1))
    showers *= random.random(showers.shape) < 1 / (100 * pace)
    rain = _stored(shared * showers[:, :1] + (1 - shared) * showers[:, 1:], 8 * pace)
    flow = np.column_stack(
        [_stored(_stored(own, 8 * pace), random.uniform(40, 120) * pace) for own in rain.T]
    )
    flow += 0.3 * flow.mean()
    ties = set()
    for upper in range(gauges - 1, 2, -1) if joined else ():
        lower, travel = int(random.integers(max(upper - 6, 0), upper)), random.uniform(8, 32) * pace
        flow[:, lower] += _stored(np.roll(flow[:, upper], round(travel / 2)), travel / 2 + 1)
        ties.add((upper, lower))
    level = np.log(flow[960:])
    level = (level - level.mean(axis=0)) / level.std(axis=0)
    level += random.normal(0, resolution / 3, level.shape)
    times = pd.date_range("2024-01-01", periods=len(level), freq="15min")
    return pd.DataFrame(np.round(level / resolution) * resolution, times), ties
