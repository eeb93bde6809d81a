"""What every benchmark shares: a row of results, and a stopwatch."""

from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple


class Row(NamedTuple):
    job: str
    measured: str
    target: str = ""
    met: bool | None = None


def best_time(job: Callable[[], object], repeats: int = 3) -> float:
    """Return the shortest wall time of `job`, in seconds, after one call to warm it up."""
    job()
    times = []
    for _ in range(repeats):
        start = perf_counter()
        job()
        times.append(perf_counter() - start)
    return min(times)
