"""The limits that a container sets on this process: Linux control groups, version 1 or 2."""

from collections.abc import Iterator
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def memory_room() -> list[int]:
    """Return the bytes left under each limit on memory."""
    room = []
    for folder in _folders("memory"):
        # Only anonymous pages count as used: the kernel gives up cached files on demand.
        for limit, used in (("memory.max", "anon"), ("memory.limit_in_bytes", "total_rss")):
            if (cap := _words(folder / limit)) and cap[0].isdigit():
                stat = _words(folder / "memory.stat")
                room.append(int(cap[0]) - (int(stat[stat.index(used) + 1]) if used in stat else 0))
    return room


def cpu_quotas() -> list[float]:
    """Return the cores' worth of time that each quota allows."""
    quotas = []
    for folder in _folders("cpu"):
        names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
        words = [word for name in names for word in _words(folder / name)]
        if len(words) == 2 and words[0].isdigit():  # No limit is "max", or -1.
            quotas.append(int(words[0]) / int(words[1]))
    return quotas


def _folders(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's group and of those above it, whose limits hold too."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top = _ROOT / controller if controllers else _ROOT
            for folder in (Path(group), *Path(group).parents):
                yield top / folder.relative_to("/")


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
