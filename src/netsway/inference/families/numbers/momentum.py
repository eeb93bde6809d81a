"""Whether changes carry on, as those of running means do. Ties would stand in for that."""

import math
from collections.abc import Iterator

import numpy as np

from netsway.arrays import Array
from netsway.data.screening.spectra import second_root_in_most_directions, second_roots
from netsway.inference.constants import LONGEST, MOMENTUM
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.score_tests import watched

# Samples. Rounding turns single changes back, and a change over more samples outgrows that.
STRIDES = (1, 2, 4, 8)
_FEWEST = 10  # Strides. With fewer, chance gives as large a root as running means have.
_BIAS = 2.5  # Over the number of strides, this is the median root of simulated raw answers.


def has_momentum(panel: NumberPanel) -> bool:
    """Whether the runs have a second root in most directions, over some stride."""
    for strides, some in strided(panel, panel.series[watched(panel), : LONGEST + 1].T):
        if second_roots(some).mean() < MOMENTUM:  # Most panels end here, and are spared the blends.
            continue
        chance = _BIAS / strides + 1 / math.sqrt(strides * some.shape[1])  # Bias, and an error.
        if second_root_in_most_directions(some) > MOMENTUM + chance:
            return True
    return False


def strided(panel: NumberPanel, values: Array) -> Iterator[tuple[int, Array]]:
    """Yield ever fewer of these samples, with NaN between runs, and how many strides they make."""
    place = np.append(panel.place, panel.place[-1] + 1)[: len(values)]
    for stride in STRIDES:
        kept = np.flatnonzero(place % stride == 0)
        strides = 2 + int((place[kept] >= 2 * stride).sum())  # As many as one run would need.
        if strides < _FEWEST or not values.size:
            return
        yield strides, np.insert(values[kept], np.flatnonzero(place[kept] == 0)[1:], np.nan, axis=0)
