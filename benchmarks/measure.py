"""What every benchmark shares: rows and tables of results, a stopwatch, and the machine."""

import os
import resource
import sys
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from multiprocessing import active_children
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

MISSED = "**missed**"


class Row(NamedTuple):
    job: str
    measured: str
    target: str = ""
    met: bool | None = None
    headline: bool = False  # It stands in the page's leading table, and not in its area's.


class Table(NamedTuple):
    """Results with columns of their own. A line that falls short has `MISSED` in its last cell."""

    title: str
    header: list[str]
    lines: list[list[str]]
    note: str = ""


def headline(row: Row) -> Row:
    return row._replace(headline=True)


def judged(checks: Mapping[str, bool]) -> str:
    """Return the last cell of a table's line, which names each check that fails."""
    failed = [name for name, passed in checks.items() if not passed]
    return f"{MISSED}: {', '.join(failed)}" if failed else "met" if checks else ""


def across(
    job: str,
    values: Mapping[str, float],
    form: str,
    target: str = "",
    meets: Callable[[float], bool] | None = None,
) -> Row:
    """Return one row for like cases: the least and the most, as `form`, and every case missed."""
    ends = min(values, key=values.get), max(values, key=values.get)
    low, high = (form.format(values[case]) for case in ends)
    measured = f"{low} in all {len(values)}"
    if low != high:
        measured = f"{low} [{ends[0]}] to {high} [{ends[1]}]"
    if meets is None:
        return Row(job, measured)
    short = [case for case, value in values.items() if not meets(value)]
    if short:
        measured += f". Short: {'all' if len(short) == len(values) else '; '.join(short)}"
    return Row(job, measured, target, not short)


def rarely(job: str, events: Mapping[str, Sequence[bool]]) -> Row:
    """Return one row for mistakes that may happen in 1 trial of 20, in each kind of world."""
    rates = {kind: sum(trials) / len(trials) for kind, trials in events.items()}
    short = [kind for kind, rate in rates.items() if rate > 0.05]
    measured = f"{sum(map(sum, events.values()))} of {sum(map(len, events.values())):,}"
    if rates[worst := max(rates, key=rates.get)]:
        named = (f"{sum(events[k])} of {len(events[k])} [{k}]" for k in short or [worst])
        measured += f"; at worst {', '.join(named)}"
    return Row(job, measured, "1 in 20 of each", not short)


def cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def time_of(job: Callable[[], object]) -> float:
    """Return the wall time of one call, in seconds."""
    start = perf_counter()
    job()
    return perf_counter() - start


def best_time(job: Callable[[], object], repeats: int = 3) -> float:
    """Return the shortest wall time of `job`, in seconds, after one call to warm it up."""
    job()
    return min(time_of(job) for _ in range(repeats))


def allocated(job: Callable[[], object]) -> int:
    """Return the most bytes that Python and NumPy have set aside for `job` at one time."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def peak_memory(workers: bool = False) -> int:
    """Return the most bytes that this process has held, or if asked any one of its `workers`."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, ru_maxrss starts at the peak of whichever process started this one.
    ids = ["self", *(child.pid for child in active_children() if workers)]
    reports = [Path(f"/proc/{id}/status").read_text() for id in ids]
    return 1024 * max(int(report.split("VmHWM:")[1].split()[0]) for report in reports)
