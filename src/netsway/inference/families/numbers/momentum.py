"""Whether changes carry on, as those of running means do. Ties would stand in for that."""

import math

import numpy as np

from netsway.data.screening.spectra import second_root_in_most_directions, second_roots
from netsway.inference.constants import LONGEST, MOMENTUM
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.score_tests import watched

# Samples. Rounding turns single changes back, and a change over more samples outgrows that.
_STRIDES = (1, 2, 4, 8)
_FEWEST = 10  # Strides. With fewer, chance gives as large a root as running means have.
_BIAS = 2.5  # Over the number of strides, this is the median root of simulated raw answers.


def has_momentum(panel: NumberPanel) -> bool:
    """Whether the longest run has a second root in most directions, over some stride."""
    steps = panel.longest_run(LONGEST)
    values = panel.series[watched(panel), : LONGEST + 1][:, np.append(steps, steps[-1:] + 1)].T
    for stride in _STRIDES:
        some = values[::stride]
        if len(some) < _FEWEST or not some.size:
            break
        if second_roots(some).mean() < MOMENTUM:  # Most panels end here, and are spared the blends.
            continue
        chance = _BIAS / len(some) + 1 / math.sqrt(some.size)  # The bias, and a standard error.
        if second_root_in_most_directions(some) > MOMENTUM + chance:
            return True
    return False
