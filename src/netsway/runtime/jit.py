"""The decorators of every compiled kernel. Kernels are cached, and release the GIL."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import config, njit
from numba.extending import register_jitable

from netsway.runtime.cache import KernelCache
from netsway.runtime.direct import DirectCalls
from netsway.runtime.linking import LinkOnly

_ROUNDING = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}


def _cached(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(nogil=True, no_cfunc_wrapper=True, pipeline_class=DirectCalls, **options)(
            function
        )
        if not config.DISABLE_JIT:
            # With no writable folder, each process compiles for itself. A shared temporary
            # folder will not do, since whoever can write a cache can run code through it.
            with suppress(RuntimeError):
                compiled._cache = KernelCache(function)
        return compiled

    return decorate


kernel = _cached(**_ROUNDING)
exact_kernel = _cached()  # Rounds as written, and raises on a division by 0.

# Parts of kernels. Each is merged into its caller, and is a plain function to Python.
_PART = {"pipeline_class": LinkOnly, "no_cfunc_wrapper": True, "error_model": "numpy"}
inlined = register_jitable(forceinline=True, **_PART)  # Rounds as its caller does.
# This one allocates nothing. It counts no references, so named tuples of arrays cost it nothing.
subroutine = register_jitable(_nrt=False, forceinline=True, **_PART | _ROUNDING)
# The same, but left apart. That compiles sooner where a kernel calls it from several places.
routine = register_jitable(_nrt=False, forceinline=False, **_PART | _ROUNDING)
