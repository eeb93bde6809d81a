"""Run one block function on threads, or on a Dask cluster, and report its progress."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from netsway.errors import NetswayError

Result = TypeVar("Result")
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


@contextmanager
def progress(listener: Listener | None) -> Iterator[None]:
    """Call `listener(label, done, total)` as the long jobs inside this block advance."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def announce(label: str, done: int, total: int) -> None:
    """Tell the current listener, if any, how far a job has come."""
    if label and (listener := _listener.get()):
        listener(label, done, total)


def worker_count(workers: int | None) -> int:
    """Return the number of threads to use: by default, one for each available core."""
    if workers is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if workers < 1:
        raise NetswayError(f"workers is {workers}. Give 1 or more, or leave it out for all cores.")
    return workers


class Pool:
    """Workers that hold `shared` and run `function(shared, block)` for many blocks."""

    def __init__(self, shared: Any = None, workers: int | None = None, client: Any = None) -> None:
        self.shared = shared
        self.workers = worker_count(workers)
        self.client = client
        self._threads = ThreadPoolExecutor(self.workers)

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def map(
        self, function: Callable[[Any, Any], Result], blocks: Sequence[Any], label: str = ""
    ) -> list[Result]:
        """Return the blocks' results, in order."""
        run = map if self.workers == 1 or len(blocks) == 1 else self._threads.map
        results = []
        for result in run(lambda block: function(self.shared, block), blocks):
            results.append(result)
            announce(label, len(results), len(blocks))
        return results
