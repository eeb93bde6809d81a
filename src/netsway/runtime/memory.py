"""Refuse work that would not fit in memory, before allocating it."""

from pathlib import Path

import psutil

from netsway.errors import NetswayError

_ALWAYS_FITS = 16 << 20  # Asking the system takes longer than filling this much.
_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise a `NetswayError` unless this process can allocate `size` more bytes."""
    if size > _ALWAYS_FITS and size > (free := available_memory()):
        raise NetswayError(
            f"{what[:1].upper()}{what[1:]} needs {size_text(size)} of memory, "
            f"and {size_text(free)} is available. {remedy}"
        )


def available_memory() -> int:
    """Return the bytes left under the machine's memory, `ulimit -v` and a container's limit."""
    room = [psutil.virtual_memory().available, *_cgroup_room()]
    if psutil.LINUX:
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            room.append(cap - process.memory_info().vms)
    return max(min(room), 0)


def size_text(size: float) -> str:
    """Return a number of bytes as people write it."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _cgroup_room() -> list[int]:
    """Return the room under each limit of this process's control groups, version 1 or 2."""
    room = []
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controller, group = line.split(":", 2)
        # Only anonymous pages count as used: the kernel gives up cached files on demand.
        limit, used = (
            ("memory.limit_in_bytes", "total_rss") if controller else ("memory.max", "anon")
        )
        for folder in (Path(group), *Path(group).parents):
            place = _CGROUPS / controller / folder.relative_to("/")
            if (place / limit).exists() and (cap := (place / limit).read_text().strip()) != "max":
                stat = place / "memory.stat"
                words = stat.read_text().split() if stat.exists() else []
                room.append(int(cap) - (int(words[words.index(used) + 1]) if used in words else 0))
    return room
