"""Pack a table's samples along time. Apart from `bits`, so that reading needs no compiler."""

import numpy as np

from netsway.arrays import Array, Indices, Words
from netsway.runtime.jit import kernel

_AGENTS = 1024  # At once, so that their words stay in the cache.


@kernel
def pack_samples(values: Array, rows: Indices, known: bool) -> Words:
    """Return [agent, word]: where the samples at `rows` are 1, or else where they are `known`."""
    agents = values.shape[1]
    words, line = (
        np.empty((agents, (len(rows) + 63) // 64), np.uint64),
        np.empty(_AGENTS, np.uint64),
    )
    for first in range(0, agents, _AGENTS):
        count = min(_AGENTS, agents - first)
        for w in range(words.shape[1]):
            for i in range(count):
                line[i] = 0
            for t in range(64 * w, min(64 * w + 64, len(rows))):
                row, bit = values[rows[t], first:], np.uint64(1) << np.uint64(t % 64)
                for i in range(count):
                    line[i] |= bit if (row[i] == row[i] if known else row[i] == 1) else np.uint64(0)
            for i in range(count):
                words[first + i, w] = line[i]
    return words
