"""Where compiled kernels are kept, and how a first run shares their compiling between two cores."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from numba.core.caching import FunctionCache

from netsway.runtime.loading import MachineCode
from netsway.runtime.pool import worker_count
from netsway.runtime.source import FINGERPRINT

_caches: ContextVar[list["KernelCache"] | None] = ContextVar("compiling ahead", default=None)


class KernelCache(FunctionCache):
    _impl_class = MachineCode
    ahead: "subprocess.Popen[bytes] | None" = None  # A process that is filling it.

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba stamps a kernel with its own file alone, yet compiles its callees into it.
        index = self._cache_file
        # The version is checked first, before types that may be gone are unpickled.
        index._version = index._version, FINGERPRINT

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load machine code. numba would first import its whole compiler, and SciPy's LAPACK."""
        if self.ahead is not None:
            self.ahead.wait()
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@contextmanager
def second_process() -> Iterator[None]:
    """Let `compile_ahead` start processes, which end with this block. A library never does."""
    caches: list[KernelCache] = []
    token = _caches.set(caches)
    try:
        yield
    finally:
        _caches.reset(token)
        for cache in caches:
            if cache.ahead is not None:
                cache.ahead.kill()
                cache.ahead.wait()


def compile_ahead(kernel: Any, rehearsal: Callable[[], object], workers: int | None) -> None:
    """If `kernel` was never compiled, run `rehearsal`, which calls it, in a second process.

    numba compiles on one thread at a time. If that process fails, the first call compiles.
    """
    caches, cache = _caches.get(), getattr(kernel, "_cache", None)
    if caches is None or not isinstance(cache, KernelCache) or worker_count(workers) == 1:
        return
    if cache.ahead is None and not cache._cache_file._load_index():
        code = f"from {rehearsal.__module__} import {rehearsal.__name__} as run; run()"
        # With -P, nothing is imported from the folder that holds the user's data.
        cache.ahead = subprocess.Popen(
            [sys.executable, "-P", "-c", code], stderr=subprocess.DEVNULL
        )
        caches.append(cache)
