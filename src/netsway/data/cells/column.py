"""A column as codes and distinct cells, so that each distinct cell is read once."""

import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from netsway.arrays import Array
from netsway.errors import NetswayError
from netsway.runtime.pool import worker_count

MISSING = {"", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "average", "mean", "overall", "all"}
# A spreadsheet runs a cell that starts with one of these. An apostrophe before it keeps it text.
FORMULA = re.compile(r"'*[=+\-@\t\r]")
_BLOCK = 1 << 18  # Cells whose 64-bit codes stay in the processor's cache.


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
        for part in (codes[:_BLOCK], codes[::101], codes):  # A sample mostly shows them all.
            if not kept.all():
                used[part] = True
        return recode(codes, np.cumsum(kept) - 1), cells[kept]
    try:
        # Python's objects hold the GIL. Where few cells repeat, blocks would do the work twice.
        long = len(column) > 4 * _BLOCK and column.dtype != object
        if long and column.iloc[:_BLOCK].nunique() < _BLOCK // 8:
            return _factorized_in_blocks(column)
        return _factorized(column)
    except TypeError:
        raise CellError("the cells hold lists. Give one value in each.", "nested-cells") from None


def _factorized(column: pd.Series | pd.Index) -> tuple[Array, pd.Index]:
    codes, cells = pd.factorize(column, size_hint=1024)  # A small table stays in the cache.
    return codes, pd.Index(cells)


def _factorized_in_blocks(column: pd.Series) -> tuple[Array, pd.Index]:
    """Code each block alone, on all cores, and then join their codes in the smallest type."""

    def block(start: int) -> tuple[Array, pd.Index]:
        part = column.iloc[start : start + _BLOCK]
        lengths = _run_lengths(part)
        codes, cells = _factorized(part if lengths is None else part.iloc[lengths.cumsum() - 1])
        codes = codes.astype(_code_type(cells))
        return codes if lengths is None else codes.repeat(lengths), cells

    def join(start: int, own: Array, new: Array) -> None:
        codes[start : start + _BLOCK] = recode(own.astype(codes.dtype, copy=False), new)

    starts = range(0, len(column), _BLOCK)
    with ThreadPoolExecutor(worker_count(None)) as threads:
        parts, found = zip(*threads.map(block, starts), strict=True)
        merged, cells = _factorized(found[0].append(list(found[1:])))
        codes = np.empty(len(column), _code_type(cells))
        ends = np.cumsum(list(map(len, found)))
        list(threads.map(join, starts, parts, np.split(merged, ends[:-1])))
    return codes, cells


def _run_lengths(column: pd.Series) -> Array | None:
    """Return the lengths of the runs of equal numbers, if they are long, as in a sorted column."""
    if not (isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"):
        return None
    numbers = column.to_numpy()
    changes = numbers[1:] != numbers[:-1]
    if np.count_nonzero(changes) > len(numbers) // 8:
        return None
    return np.diff(np.flatnonzero(changes), prepend=-1, append=len(numbers) - 1)


def _code_type(cells: pd.Index) -> np.dtype:
    return np.min_scalar_type(-len(cells) - 2)


def recode(codes: Array, new: Array) -> Array:
    """Return `new[codes]`, where the code -1 stays -1."""
    if np.array_equal(new, np.arange(len(new))):
        return codes
    table, result = np.append(new, -1).astype(codes.dtype), np.empty_like(codes)
    for start in range(0, len(codes), _BLOCK):  # NumPy first copies the codes to 64 bits.
        part = slice(start, start + _BLOCK)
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
