"""What every benchmark shares: rows and tables of results, a stopwatch, and the machine."""

import os
from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple


class Row(NamedTuple):
    job: str
    measured: str
    target: str = ""
    met: bool | None = None


class Table(NamedTuple):
    """Results with columns of their own. An area may yield these among its rows."""

    title: str
    header: list[str]
    lines: list[list[str]]
    note: str = ""


def cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def best_time(job: Callable[[], object], repeats: int = 3) -> float:
    """Return the shortest wall time of `job`, in seconds, after one call to warm it up."""
    job()
    times = []
    for _ in range(repeats):
        start = perf_counter()
        job()
        times.append(perf_counter() - start)
    return min(times)
