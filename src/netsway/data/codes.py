"""Number the distinct cells of a long column, using the order that most tables come in."""

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.data.bits import blocks


def factorize(cells: Array) -> tuple[Array, Array]:
    """Return a code for each of some 8-byte numbers or fixed-width texts, and the distinct cells.

    In a sorted panel one column comes in streaks, and the other repeats a cycle. Checking for
    that is several times faster than hashing each cell.
    """
    words = np.ascontiguousarray(cells).view(np.uint64).reshape(len(cells), cells.itemsize // 8)
    again = np.flatnonzero(cells[1:300_000] == cells[:1])
    lag = int(again[0]) + 1 if len(again) else 0
    if lag == 1:
        changed = (words[1:] != words[:-1]).ravel()
        if 8 * np.count_nonzero(changed) < changed.size:
            streaks = np.append(0, np.unique(np.flatnonzero(changed) // words.shape[1]) + 1)
            codes, first = _hashed(words[streaks])
            return np.repeat(codes, np.diff(streaks, append=len(cells))), cells[streaks[first]]
    elif lag and all(
        (words[lag:][rows] == words[rows]).all()
        for rows in blocks(len(cells) - lag, words.shape[1])
    ):
        codes, first = _hashed(words[:lag])
        return np.tile(codes, -(-len(cells) // lag))[: len(cells)], cells[first]
    codes, first = _hashed(words)
    return codes, cells[first]


def recode(codes: Array, new: Array) -> Array:
    """Return `new[codes]`, where the code -1 stays -1."""
    if np.array_equal(new, np.arange(len(new))):
        return codes
    return np.append(new, -1).astype(codes.dtype)[codes]


def _hashed(words: Array) -> tuple[Array, Array]:
    """Return a code for each row of words, and one row that has each code."""
    # A small table stays in the cache. Left alone, pandas sizes it for the rows.
    codes, found = pd.factorize(words[:, 0], size_hint=1024)
    for word in words.T[1:]:
        if word.any():
            more, kinds = pd.factorize(word, size_hint=1024)
            codes, found = pd.factorize(codes * len(kinds) + more, size_hint=1024)
    rows = np.empty(len(found), np.int64)
    rows[codes] = np.arange(len(codes))
    return codes.astype(np.min_scalar_type(-len(found) - 2)), rows
