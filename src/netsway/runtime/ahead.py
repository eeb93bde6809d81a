"""A command's first run shares its compiling with a second process. A library starts none.

numba compiles on one thread at a time, and only once a call has shown the types. So a kernel that
is slow to compile has a rehearsal: a function that calls it on next to no data.
"""

import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from netsway.runtime.cache import KernelCache
from netsway.runtime.pool import worker_count

Rehearsal = Callable[[], object]

_PROGRAM = """
import gc, pkgutil, sys
gc.set_threshold(200_000)  # Compiling makes many objects, and a search for cycles slows it.
for line in sys.stdin:
    pkgutil.resolve_name(line.strip())()
    print(flush=True)
"""


class _WouldWait(Exception):
    """Ends a block of `until_waiting`."""


class _Rehearsals:
    """Kernels to compile in the order of need, by whichever of the two processes is free."""

    def __init__(self) -> None:
        self.wanted: dict[KernelCache, Rehearsal] = {}  # What is added last is needed first.
        self.patient = True
        self._waiting: list[KernelCache] = []
        self._current: KernelCache | None = None
        self._changed = threading.Condition()
        self._process: subprocess.Popen[str] | None = None

    @property
    def started(self) -> bool:
        return self._process is not None

    def start(self) -> None:
        if self.started:
            return
        self._waiting.extend(cache for cache in self.wanted if cache.is_empty())
        for cache in self._waiting:
            cache.before_loading = partial(self._await, cache)
        # With -P, nothing is imported from the folder that holds the user's data.
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [sys.executable, "-P", "-c", _PROGRAM]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **pipes)
        self._advance(True)
        threading.Thread(target=self._feed, args=(self._process,), daemon=True).start()

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def _advance(self, alive: bool) -> None:
        with self._changed:
            self._current = self._waiting.pop() if alive and self._waiting else None
            self._changed.notify_all()

    def _feed(self, process: Any) -> None:
        """Hand over one rehearsal after another. If the process fails, first calls compile."""
        with suppress(OSError), process:
            while self._current is not None:
                rehearsal = self.wanted[self._current]
                print(
                    f"{rehearsal.__module__}:{rehearsal.__name__}", file=process.stdin, flush=True
                )
                self._advance(bool(process.stdout.readline()))
        self._advance(False)

    def _await(self, cache: KernelCache) -> None:
        """Return once the second process is not at this kernel, and compile others meanwhile."""
        while True:
            with self._changed:
                if not self.patient and (cache is self._current or cache in self._waiting):
                    raise _WouldWait
                if cache in self._waiting:
                    self._waiting.remove(cache)
                self._changed.wait_for(lambda: self._current is not cache or self._waiting)
                if self._current is not cache:
                    return
                spare = self._waiting.pop()
            self.wanted[spare]()


_rehearsals: ContextVar[_Rehearsals | None] = ContextVar("compiling ahead", default=None)


@contextmanager
def second_process() -> Iterator[None]:
    """Let `compile_ahead` start a process, which ends with this block."""
    token = _rehearsals.set(rehearsals := _Rehearsals())
    try:
        yield
    finally:
        _rehearsals.reset(token)
        rehearsals.stop()


def compile_later(kernel: Any, rehearsal: Rehearsal) -> None:
    """Say that `kernel` will be needed, but only after those that are named from now on."""
    rehearsals, cache = _rehearsals.get(), getattr(kernel, "_cache", None)
    if rehearsals is not None and isinstance(cache, KernelCache):
        rehearsals.wanted[cache] = rehearsal


def compile_ahead(kernel: Any, rehearsal: Rehearsal, workers: int | None) -> None:
    """If `kernel` was never compiled, start a second process on it, and then on the later ones."""
    compile_later(kernel, rehearsal)
    rehearsals, cache = _rehearsals.get(), getattr(kernel, "_cache", None)
    if rehearsals is None or not isinstance(cache, KernelCache) or worker_count(workers) == 1:
        return
    if cache.is_empty():
        rehearsals.start()


def compiling_ahead() -> bool:
    """Return whether `compile_ahead` has started a second process."""
    return (rehearsals := _rehearsals.get()) is not None and rehearsals.started


@contextmanager
def until_waiting() -> Iterator[None]:
    """Leave the block at its first call of a kernel that the second process has yet to finish."""
    rehearsals = _rehearsals.get() or _Rehearsals()
    rehearsals.patient = False
    try:
        with suppress(_WouldWait):
            yield
    finally:
        rehearsals.patient = True
