"""Run one block function on threads, or on a Dask cluster, and report its progress."""

import math
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from contextvars import Context, ContextVar
from functools import cache, partial
from importlib.util import find_spec
from numbers import Integral
from queue import Empty, SimpleQueue
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from netsway.errors import NetswayError, Option
from netsway.runtime.cgroups import cpu_quotas
from netsway.runtime.memory import reuse_freed_memory

Result = TypeVar("Result")
Listener = Callable[[str, int, int], None]
_CORES = os.cpu_count() or 1


class _Allowance(NamedTuple):
    """What a running block may use, and the signals of the jobs around it to give up."""

    threads: int
    stops: tuple[threading.Event, ...]


_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)
_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


@contextmanager
def progress(listener: Listener | None) -> Iterator[None]:
    """Call `listener(label, done, total)` as the long jobs inside this block advance."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def stoppable(stop: threading.Event) -> Iterator[None]:
    """End the jobs inside this block with `CancelledError`, soon after `stop` is set."""
    token = _allowance.set(_Allowance(sys.maxsize, (stop,)))
    try:
        yield
    finally:
        _allowance.reset(token)


def announce(label: str, done: int, total: int) -> None:
    """Tell the current listener, if any, how far a job has come.

    Inside a block whose job was interrupted or has failed, this ends the block instead.
    """
    if (allowance := _allowance.get()) and any(stop.is_set() for stop in allowance.stops):
        raise CancelledError
    if label and (listener := _listener.get()):
        listener(label, done, total)


@cache
def _quota() -> int:
    """Return the most threads that a container's share of processor time can keep busy."""
    return math.ceil(min([_CORES, *cpu_quotas()]))


def worker_count(workers: int | None) -> int:
    """Return the number of threads to use: by default, one for each available core.

    Inside a block of another Pool, it is at most that block's share of the threads.
    """
    if workers is None:
        affinity = getattr(os, "sched_getaffinity", None)
        workers = min(len(affinity(0)) if affinity else _CORES, _quota())
    elif not isinstance(workers, Integral) or workers < 1:
        raise NetswayError(
            "{option} is no number of threads. Give 1 or more, or leave it out for all cores.",
            kind="bad-option",
            option=Option("workers", workers),
        )
    allowance = _allowance.get()
    return min(int(workers), allowance.threads) if allowance else int(workers)


class Pool:
    """Workers that hold `shared` and run `function(shared, block)` for many blocks.

    The workers are threads, or those of a Dask `client`. A cluster receives `shared` once, at
    the first `map`, so whatever changes between calls belongs in the blocks. A block returns
    its result, and never writes it into `shared`.
    """

    def __init__(self, shared: Any = None, workers: int | None = None, client: Any = None) -> None:
        reuse_freed_memory()
        self.shared = shared
        self.workers = worker_count(workers)
        self.client = client
        self._remote = None if client is None else cluster_module().Remote(client, shared)

    def __enter__(self) -> "Pool":
        # Between two maps, one small product would leave BLAS's threads spinning on our cores.
        # They also round sums in their own way, so a result would depend on the workers.
        self._held = ExitStack()
        self._held.enter_context(_serial_algebra())
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()
        if self._remote is not None:
            self._remote.close()

    def map(
        self,
        function: Callable[[Any, Any], Result],
        blocks: Sequence[Any],
        label: str = "",
        finished: Callable[[Any, Result], None] | None = None,
    ) -> list[Result]:
        """Return the blocks' results, in order.

        `finished(block, result)` is called in the caller's thread as each result arrives.
        """
        if self._remote is None:
            arrivals = _on_threads(function, self.shared, blocks, self.workers)
        else:
            arrivals = self._remote.run(partial(_run_block, _Allowance(1, ()), function), blocks)
        results: list[Any] = [None] * len(blocks)
        with closing(arrivals):
            for done, (index, result) in enumerate(arrivals, 1):
                results[index] = result
                if finished is not None:
                    finished(blocks[index], result)
                announce(label, done, len(blocks))
        return results


def cluster_module() -> ModuleType:
    if find_spec("distributed") is None:
        raise NetswayError(
            "A cluster needs Dask, which is not installed. Run: pip install 'netsway[cluster]'",
            kind="missing-extra",
            extra="cluster",
        )
    from netsway.runtime import cluster

    return cluster


def _run_block(allowance: _Allowance, function: Callable[..., Result], *arguments: Any) -> Result:
    token, listener = _allowance.set(allowance), _listener.set(None)
    try:
        return function(*arguments)
    finally:
        _listener.reset(listener)
        _allowance.reset(token)


def _on_threads(
    function: Callable[[Any, Any], Result], shared: Any, blocks: Sequence[Any], workers: int
) -> Generator[tuple[int, Result], None, None]:
    """Yield (index, result) as blocks end. The caller works too, so it never waits for a start."""
    threads = max(1, min(workers, len(blocks)))
    if threads == 1:
        alone = _Allowance(workers, outer.stops if (outer := _allowance.get()) else ())
        yield from enumerate(_run_block(alone, function, shared, block) for block in blocks)
        return
    stop, outer = threading.Event(), _allowance.get()
    allowance = _Allowance(workers // threads, (*(outer.stops if outer else ()), stop))
    waiting: SimpleQueue[int] = SimpleQueue()
    arrived: SimpleQueue[tuple[int, Result]] = SimpleQueue()
    failures: list[BaseException] = []
    for index in range(len(blocks)):
        waiting.put(index)

    def work() -> bool:
        try:
            index = waiting.get_nowait()
        except Empty:
            return False
        result: Any = None
        try:
            result = _run_block(allowance, function, shared, blocks[index])
        except BaseException as error:
            failures.append(error)
            stop.set()
        arrived.put((index, result))
        return True

    def assist() -> None:
        while not stop.is_set() and work():
            pass

    with _serial_algebra():
        try:
            for _ in range(threads - 1):
                _executor(os.getpid(), max(workers, _CORES)).submit(Context().run, assist)
            for _ in blocks:
                if arrived.empty():
                    work()
                arrival = arrived.get()
                if failures:
                    raise failures[0]
                yield arrival
        finally:
            stop.set()


@cache
def _executor(process: int, size: int) -> ThreadPoolExecutor:
    """Return the threads that all Pools share. A forked process inherits none, hence the key."""
    return ThreadPoolExecutor(size, thread_name_prefix="netsway")


@cache
def _algebra(with_scipy: bool) -> Any:
    """Find the loaded BLAS libraries, which is slow. SciPy brings its own, hence the key."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_limiting = threading.Lock()


@contextmanager
def _serial_algebra() -> Iterator[None]:
    """Keep BLAS to one thread while ours fill the cores. The limit is global: one job holds it."""
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _algebra("scipy.linalg" in sys.modules).limit(limits=1):
            yield
    finally:
        _limiting.release()
