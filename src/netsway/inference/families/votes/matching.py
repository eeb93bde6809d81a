"""Products of residuals with every source's votes, by counting bits.

A residual is rounded to a sign and a size from 0 to 3. Each binary digit of the sizes is a row of
bits, a plane, and takes one count for each source.
"""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Words
from netsway.information.counts import aligned, flipped_counts, row_counts
from netsway.runtime.jit import kernel

_LEVELS = 1.25  # Sizes to a standard deviation.


class Sources(NamedTuple):
    """Everybody's votes, their shares of yes, and what brings each centred series to length 1."""

    votes: Words
    share: Array
    scale: Array

    @classmethod
    def of(cls, votes: Words, steps: int) -> "Sources":
        ones = row_counts(votes)
        scale = 1 / np.sqrt(ones * (1 - ones / steps) + 1)
        return cls(votes, (ones / steps).astype(np.float32), scale.astype(np.float32))

    def match(self, residuals: Array) -> Array:
        """Return each residual series' product with each source, centred and of length 1."""
        count, bits = len(residuals), aligned(3 * len(residuals), self.votes.shape[1])
        levels = np.zeros(64 * bits.shape[1], np.uint8)
        _to_planes(residuals, levels, levels.view(np.uint64), bits.view(np.uint8))
        sizes = np.array([[1 / _LEVELS], [2 / _LEVELS]]).repeat(count, axis=1)
        return self.match_planes(bits[: 2 * count], bits[2 * count :], sizes)

    def match_planes(self, planes: Words, negative: Words, sizes: Matrix) -> Array:
        """The same from bits. `sizes` [plane, series] is what a bit in each row stands for."""
        planar = (*sizes.shape, planes.shape[1])
        below = row_counts(planes.reshape(planar) & negative)
        total = row_counts(planes.reshape(planar)) - 2 * below
        counts = flipped_counts(planes, negative, self.votes)
        match = np.zeros((len(negative), len(self.votes)), np.float32)
        _from_planes(counts, below, total, sizes, self.share, self.scale, match)
        return match


@kernel
def _to_planes(residuals: Array, levels: Array, eights: Words, octets: Array) -> None:
    """Write each series' low digits, then the high ones, then the signs, as rows of bytes.

    `levels` and `eights` are one scratch row, as bytes and as words.
    """
    for i in range(len(residuals)):
        for t in range(residuals.shape[1]):
            size = min(abs(residuals[i, t]) * np.float32(_LEVELS) + np.float32(0.5), np.float32(3))
            levels[t] = np.uint8(size + (np.float32(4) if residuals[i, t] < 0 else np.float32(0)))
        for plane in range(3):
            # The product gathers one bit of each byte in the top byte.
            for k in range(len(eights)):
                bits = eights[k] >> np.uint64(plane) & np.uint64(0x0101010101010101)
                gathered = bits * np.uint64(0x0102040810204080)
                octets[plane * len(residuals) + i, k] = gathered >> np.uint64(56)


@kernel
def _from_planes(
    counts: Array,
    below: Array,
    total: Array,
    sizes: Matrix,
    share: Array,
    scale: Array,
    match: Array,
) -> None:
    """Add up the planes' products with each source, centred and scaled.

    Where a residual is negative, a no was counted. Less all such places, that is minus the yeses.
    """
    for plane in range(len(sizes)):
        for i in range(len(match)):
            line, size = counts[plane * len(match) + i], np.float32(sizes[plane, i])
            places, summed = np.float32(below[plane, i]), np.float32(total[plane, i])
            for j in range(len(share)):
                match[i, j] += (np.float32(line[j]) - places - summed * share[j]) * scale[j] * size
