"""Refuse a table that is too large, before laying it out."""

from netsway.errors import Message, NetswayError, Option
from netsway.runtime.memory import require_memory, size_text

MAX_CELLS = 2_000_000_000  # samples × agents of a table that is read
MAX_EMPTY_CELLS = 250_000_000  # the same, where hardly any hold an opinion
MAX_COLUMNS = 250_000  # of a file, which then takes a gigabyte before its first row
SPARSE = 0.05  # A table that is emptier than this is a log, and no panel.
FULL = 2 / 3  # One that is fuller than this is a panel, however uneven its times.
SMALLER = "Keep only the rows and columns that you need, or split the file."

_BYTES_PER_COLUMN = 4_000  # pandas keeps several objects for each.
_BYTES_PER_CELL = 24  # The parsed pieces, their concatenation, and the codes made from it.


def require_cells(rows: int, columns: int, origin: str) -> None:
    """Refuse a file with too many columns, or with more cells than the memory holds."""
    if columns > MAX_COLUMNS:
        raise NetswayError(
            "{origin} has {columns:,} columns, and the limit is {limit:,}. "
            "Save it with a row for each opinion, or keep fewer columns.",
            "too-many-columns",
            origin=origin,
            columns=columns,
            limit=MAX_COLUMNS,
        )
    size = columns * (_BYTES_PER_COLUMN + rows * _BYTES_PER_CELL)
    require_readable(size, origin)


def require_readable(size: float, origin: str) -> None:
    """Refuse a file that would take `size` bytes to read, if the memory does not hold them."""
    require_memory(size, f"reading {origin}", SMALLER)


def require_table(samples: int, agents: int, filled: int, origin: str) -> None:
    """Refuse a table of samples by agents that is too large, of which `filled` cells are given."""
    cells = samples * agents
    what = f"A table of {samples:,} times by {agents:,} agents, from {origin},"
    size = 9 * cells  # A float, and a flag for "missing".
    if cells > MAX_CELLS or cells > max(MAX_EMPTY_CELLS, 100 * filled):
        sparse = Message("Give a longer step with {every}, or keep", every=Option("every"))
        raise NetswayError(
            "{what} needs {size} of memory. The limit is {limit:,} cells, or {empty:,} if under "
            "1% are filled. {keep} fewer agents or times with {where}.",
            "too-many-cells",
            what=what,
            size=size_text(size),
            limit=MAX_CELLS,
            empty=MAX_EMPTY_CELLS,
            keep=sparse if filled < SPARSE * cells else "Keep",
            where=Option("where"),
        )
    require_memory(size, what, "Keep fewer agents or times, or pool them into longer steps.")
