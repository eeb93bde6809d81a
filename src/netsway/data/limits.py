"""Refuse work that would not fit in memory, before allocating it."""

from pathlib import Path

import psutil

from netsway.errors import NetswayError

MAX_CELLS = 2_000_000_000  # samples × agents of a table that is read
MAX_EMPTY_CELLS = 250_000_000  # the same, where hardly any hold an opinion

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


def require_table(samples: int, agents: int, filled: int, origin: str) -> None:
    """Refuse a table of samples by agents that is too large, of which `filled` cells are given."""
    cells = samples * agents
    what = f"a table of {samples:,} times by {agents:,} agents, from {origin},"
    remedy = "Keep fewer agents or times with --where, or give Observations a memory-mapped array."
    if cells > 20 * filled:
        remedy = (
            "Few agents share a time: round the time stamps to a common step, such as a day, "
            "or fit separate groups with --by."
        )
    if cells > MAX_CELLS or cells > max(MAX_EMPTY_CELLS, 100 * filled):
        limit = f"{MAX_CELLS:,} cells, or {MAX_EMPTY_CELLS:,} if under 1% are filled"
        raise NetswayError(
            f"A{what[1:]} needs {size_text(9 * cells)} of memory. The limit is {limit}. {remedy}"
        )
    require_memory(9 * cells, what, remedy)  # A float, and a flag for "missing".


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
