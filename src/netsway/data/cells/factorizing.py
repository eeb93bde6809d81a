"""`pandas.factorize` for columns of millions of cells, with codes of the smallest type."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.runtime.pool import worker_count

BLOCK = 1 << 18  # Cells whose 64-bit codes stay in the processor's cache.
_FEW = 8  # One cell in so many is new, at most. With more, blocks would do the work twice.
_GLANCE = 1024  # Cells that are enough to show that a block has no pattern.


class _Block(NamedTuple):
    """The codes of the cells that were hashed. `spread` turns those into a code for every cell."""

    codes: Array
    cells: pd.Index
    spread: Callable[[Array], Array]


def factorized(column: pd.Series) -> tuple[Array, pd.Index]:
    """Return a code for each cell (-1 if it is empty), and the cells in the order of first use."""
    long = len(column) > 4 * BLOCK and column.dtype != object  # Python's objects hold the GIL.
    if not long or len((first := _block(column.iloc[:BLOCK])).cells) > BLOCK // _FEW:
        return _hashed(column)

    def join(start: int, block: _Block, new: Array) -> None:
        table = np.append(new, -1).astype(codes.dtype)
        codes[start : start + BLOCK] = block.spread(table.take(block.codes, mode="wrap"))

    starts = range(0, len(column), BLOCK)
    with ThreadPoolExecutor(worker_count(None)) as threads:
        blocks = [first, *threads.map(_block, (column.iloc[k : k + BLOCK] for k in starts[1:]))]
        found = [block.cells for block in blocks]
        merged, cells = _hashed(found[0].append(found[1:]))
        codes = np.empty(len(column), _code_type(cells))
        ends = np.cumsum(list(map(len, found)))
        list(threads.map(join, starts, blocks, np.split(merged, ends[:-1])))
    return codes, cells


def _hashed(column: pd.Series | pd.Index) -> tuple[Array, pd.Index]:
    codes, cells = pd.factorize(column, size_hint=1024)  # A small table stays in the cache.
    return codes, pd.Index(cells)


def _code_type(cells: pd.Index) -> np.dtype:
    return np.min_scalar_type(-len(cells) - 2)


def _block(part: pd.Series) -> _Block:
    sample, spread = _without_repeats(part)
    codes, cells = _hashed(sample)
    return _Block(codes.astype(_code_type(cells)), cells, spread)


def _without_repeats(part: pd.Series) -> tuple[pd.Series, Callable[[Array], Array]]:
    """Return the cells to hash. A sorted panel has runs of one time, and cycles through agents.

    To compare two cells takes a third of the time that it takes to hash one.
    """
    if getattr(part.dtype, "na_value", None) is pd.NA:  # A comparison with it has no answer.
        return part, np.asarray
    cells = part.to_numpy() if isinstance(part.dtype, np.dtype) else part.array
    head = cells[:_GLANCE]
    if np.count_nonzero(head[1:] != head[:-1]) < _GLANCE // _FEW:
        last = np.append(cells[1:] != cells[:-1], True)
        return part[last], partial(np.repeat, repeats=np.diff(last.nonzero()[0], prepend=-1))
    for cycle in np.flatnonzero(cells[1 : BLOCK // _FEW] == cells[0])[:1] + 1:
        if part.array[cycle:].equals(part.array[:-cycle]):
            return part.iloc[:cycle], partial(np.resize, new_shape=len(part))
    return part, np.asarray
