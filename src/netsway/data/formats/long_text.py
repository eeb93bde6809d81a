"""Parse a text table of very many rows in pieces, on all cores, to the cells that one pass gives.

pandas does so from version 3.1, but only if no column is asked for as text or as categories.
"""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.data.cells.column import distinct, recode

# Earlier versions use one core, and overlook a surplus cell in the first row of a piece.
SUPPORTED = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_WORD = 8  # A name of fewer bytes is parsed as one machine word, which is quick to look up.


def parse_in_pieces(
    parse: Callable[..., pd.DataFrame], text: dict[int, str], sample: list[list[str]]
) -> pd.DataFrame | None:
    """Return the table, or None if a column's pieces disagree about its type.

    `text` has the columns that stay as they were typed. Those marked "category" start with a word,
    so pandas keeps them as text unasked.
    """
    types = {
        k: f"S{_WORD}" if all(len("".join(row[k : k + 1])) < _WORD for row in sample) else kind
        for k, kind in text.items()
        if kind != "category"
    }
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = parse(dtype=types or None, low_memory=True)  # Even {} joins pieces on one core.
    columns = [_settled(frame.pop(k), text.get(k)) for k in frame.columns]
    if any(column is None for column in columns):
        return None
    return pd.DataFrame(dict(enumerate(columns)), copy=False)


def _settled(column: pd.Series, kind: str | None) -> pd.Series | pd.Categorical | None:
    """Return a column as one pass would have parsed it, or None if that is in doubt."""
    if column.dtype.kind == "S":
        codes, words = distinct(pd.Series(column.to_numpy().view(np.uint64), copy=False))
        names = words.to_numpy().view(column.dtype).tolist()
        if max(map(len, names), default=0) == _WORD:  # It may have been cut short.
            return None
        filled = np.array(list(map(bool, names)))
        cells = pd.Index([name.decode() for name in names if name], "str")
        return _categories(recode(codes, np.where(filled, filled.cumsum() - 1, -1)), cells)
    if isinstance(column.dtype, pd.StringDtype):
        return _categories(*distinct(column)) if kind == "category" else column
    # Pieces of signed and of unsigned whole numbers are joined as floats, which loses digits.
    rounded = column.dtype.kind == "f" and np.fmax.reduce(column.to_numpy(), initial=0) >= 2.0**63
    return None if kind or rounded or column.dtype == object else column


def _categories(codes: Array, cells: pd.Index) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, cells, validate=False)
