"""Refuse a table that is too large, before laying it out."""

from netsway.errors import NetswayError
from netsway.runtime.memory import require_memory, size_text

MAX_CELLS = 2_000_000_000  # samples × agents of a table that is read
MAX_EMPTY_CELLS = 250_000_000  # the same, where hardly any hold an opinion


def require_table(samples: int, agents: int, filled: int, origin: str) -> None:
    """Refuse a table of samples by agents that is too large, of which `filled` cells are given."""
    cells = samples * agents
    what = f"a table of {samples:,} times by {agents:,} agents, from {origin},"
    remedy = "Keep fewer agents or times with --where, or give Observations a memory-mapped array."
    if cells > 20 * filled:
        remedy = "Few agents share a time: give a longer step with every=."
    if cells > MAX_CELLS or cells > max(MAX_EMPTY_CELLS, 100 * filled):
        limit = f"{MAX_CELLS:,} cells, or {MAX_EMPTY_CELLS:,} if under 1% are filled"
        raise NetswayError(
            f"A{what[1:]} needs {size_text(9 * cells)} of memory. The limit is {limit}. {remedy}"
        )
    require_memory(9 * cells, what, remedy)  # A float, and a flag for "missing".
