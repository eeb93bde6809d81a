"""A column as codes and distinct cells, so that each distinct cell is read once."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from netsway.arrays import Array
from netsway.data.cells.factorizing import BLOCK, factorized
from netsway.errors import NetswayError

MISSING = {"", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "average", "mean", "overall", "all"}
# A spreadsheet runs a cell that starts with one of these. An apostrophe before it keeps it text.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


class CellError(NetswayError):
    """A cell that cannot be read. `position` counts from the top of its column."""

    def __init__(self, template: str, /, kind: str = "", position: int = 0, **facts: Any) -> None:
        super().__init__(template, kind, **facts)
        self.position = position


def distinct(column: pd.Series) -> tuple[Array, pd.Index]:
    """Return a code for each cell (-1 if it is empty), and the cells that the codes stand for."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, cells = column.array.codes, column.array.categories
        used = np.zeros(len(cells) + 1, bool)
        kept = used[:-1]
        for part in (codes[:BLOCK], codes[::101], codes):  # A sample mostly shows them all.
            if not kept.all():
                used[part] = True
        return recode(codes, np.cumsum(kept) - 1), cells[kept]
    try:
        return factorized(column)
    except TypeError:
        raise CellError("the cells hold lists. Give one value in each.", "nested-cells") from None


def recode(codes: Array, new: Array) -> Array:
    """Return `new[codes]`, where the code -1 stays -1."""
    if np.array_equal(new, np.arange(len(new))):
        return codes
    table, result = np.append(new, -1).astype(codes.dtype), np.empty_like(codes)
    for start in range(0, len(codes), BLOCK):  # NumPy first copies the codes to 64 bits.
        part = slice(start, start + BLOCK)
        table.take(codes[part], out=result[part], mode="wrap")
    return result


def first_with(codes: Array, flags: ArrayLike) -> int:
    """Return the position of the first cell whose code is flagged."""
    return int(np.append(flags, False)[codes].argmax())


def folded(cell: object) -> str:
    """Return a cell without the differences of case, width and spacing that carry no meaning."""
    return unicodedata.normalize("NFKC", str(cell)).strip().casefold()


def is_total(cell: object) -> bool:
    """Return whether a cell is a word such as "Total:"."""
    return folded(cell).rstrip(".:") in TOTALS


def unguarded(text: str) -> str:
    """Remove the apostrophe that keeps a name such as =A1 from being run as a formula."""
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text
