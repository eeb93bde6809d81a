"""Share a peer's per-agent work among all cores. Processes, since that work holds the GIL."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measure import cores


def by_target(function: Callable[[np.ndarray], list], agents: int) -> list:
    """Return one result for each agent, where `function(targets)` gives those of a block."""
    blocks = np.array_split(np.arange(agents), min(agents, cores()))
    return [result for block in _pool().map(function, blocks) for result in block]


@cache
def _pool() -> ProcessPoolExecutor:
    """The processes start during the warm-up and are kept, so their start is not timed."""
    return ProcessPoolExecutor(cores(), initializer=one_thread)


def one_thread() -> None:
    import scipy.linalg  # noqa: F401  The limit reaches only libraries that are loaded.

    threadpool_limits(1)
