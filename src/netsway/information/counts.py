"""Count, for every pair of bit rows, the positions where both hold a 1."""

from typing import Any

import numpy as np
from numba import int64
from numba.extending import intrinsic

from netsway.arrays import Array, Words
from netsway.runtime.jit import exact_kernel

_TILE_WORDS = 1 << 15  # 256 KiB of `b` stay in cache while all of `a` passes by.


@intrinsic
def popcount(_context: Any, word: Any) -> Any:
    """Return the number of 1 bits in a 64-bit word, as an int64. For use inside kernels."""
    return int64(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


def pair_counts(a: Words, b: Words) -> Array:
    """Return int32 [i, j]: the 1 bits that a[i] and b[j] share. Rows must be C-contiguous."""
    return flipped_counts(a, aligned(1, a.shape[1]), b)


@exact_kernel
def flipped_counts(a: Words, flips: Words, b: Words) -> Array:
    """The same, with b[j] inverted wherever a[i]'s row of `flips` has a 1. Those rows repeat."""
    m, words = a.shape
    n = len(b)
    counts = np.empty((m, n), np.int32)
    tile = 4 * max(1, _TILE_WORDS // (4 * words + 1))
    for first in range(0, n, tile):
        # Blocks of 2 by 4 rows feed eight sums. A short block repeats its last row.
        for i0 in range(0, m, 2):
            i1 = min(i0 + 1, m - 1)
            f0, f1 = i0 % len(flips), i1 % len(flips)
            for j0 in range(first, min(first + tile, n), 4):
                j1, j2, j3 = min(j0 + 1, n - 1), min(j0 + 2, n - 1), min(j0 + 3, n - 1)
                p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = 0
                for word in range(words):
                    p, q, u, v = a[i0, word], a[i1, word], flips[f0, word], flips[f1, word]
                    b0, b1, b2, b3 = b[j0, word], b[j1, word], b[j2, word], b[j3, word]
                    p0 += popcount(p & (b0 ^ u))
                    p1 += popcount(p & (b1 ^ u))
                    p2 += popcount(p & (b2 ^ u))
                    p3 += popcount(p & (b3 ^ u))
                    q0 += popcount(q & (b0 ^ v))
                    q1 += popcount(q & (b1 ^ v))
                    q2 += popcount(q & (b2 ^ v))
                    q3 += popcount(q & (b3 ^ v))
                counts[i0, j0], counts[i0, j1], counts[i0, j2], counts[i0, j3] = p0, p1, p2, p3
                counts[i1, j0], counts[i1, j1], counts[i1, j2], counts[i1, j3] = q0, q1, q2, q3
    return counts


def aligned(rows: int, words: int) -> Words:
    """Return zero rows of at least `words`, each of whole cache lines."""
    words = -(-words // 8) * 8
    cells = np.zeros(rows * words + 8, np.uint64)
    return cells[-cells.ctypes.data % 64 // 8 :][: rows * words].reshape(rows, words)


def row_counts(rows: Words) -> Array:
    """Return the number of 1 bits in each row."""
    return np.bitwise_count(rows).sum(axis=-1, dtype=np.int64)


def pack(flags: Array) -> Words:
    """Pack the last axis of a boolean array: position p is bit p % 64 of word p // 64."""
    packed = np.packbits(flags, axis=-1, bitorder="little")
    padded = np.zeros((*flags.shape[:-1], 8 * -(-flags.shape[-1] // 64)), np.uint8)
    padded[..., : packed.shape[-1]] = packed
    return padded.view(np.uint64)


def unpack(rows: Words, count: int) -> Array:
    """Return the first `count` bits of each row, as bytes."""
    return np.unpackbits(rows.view(np.uint8), axis=-1, count=count, bitorder="little")
