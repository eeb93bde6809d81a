"""Refuse work that would not fit in memory, and reuse what is freed."""

from functools import cache

import numpy as np
import psutil

from netsway.errors import NetswayError
from netsway.runtime.cgroups import memory_room

_ALWAYS_FITS = 16 << 20  # Asking the system takes longer than filling this much.
_TEMPORARIES = 8 << 20  # Bytes. Those of a small fit's score tests sum to less.


@cache
def reuse_freed_memory() -> None:
    """Free one large block, untouched. glibc then keeps up to twice that much of what is freed.

    Until then it hands each array of over 128 kB back to the system, and the page faults take up
    to a quarter of a small fit's time. See the dynamic threshold in mallopt(3).
    """
    np.empty(_TEMPORARIES, np.uint8)


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise a `NetswayError` unless this process can allocate `size` more bytes."""
    if size > _ALWAYS_FITS and size > (free := available_memory()):
        raise NetswayError(
            "{what} needs {needed} of memory, and {available} is available. {remedy}",
            kind="memory",
            what=what[:1].upper() + what[1:],
            needed=size_text(size),
            available=size_text(free),
            remedy=remedy,
        )


def available_memory() -> int:
    """Return the bytes left under the machine's memory, `ulimit -v` and a container's limit."""
    room = [psutil.virtual_memory().available, *memory_room()]
    if psutil.LINUX:
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            room.append(cap - process.memory_info().vms)
    return max(min(room), 0)


def size_text(size: float) -> str:
    """Return a number of bytes as people write it."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
