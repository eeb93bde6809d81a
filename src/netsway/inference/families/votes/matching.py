"""Products of residuals with every source's votes, by counting bits.

A residual is rounded to a sign and a size from 0 to 3. Each binary digit of the sizes is a row of
bits, a plane, and takes one count for each source.
"""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Vector, Words
from netsway.information.counts import flipped_counts, popcount, row_counts
from netsway.runtime.jit import kernel


class Sources(NamedTuple):
    """Everybody's votes, their shares of yes, and what brings each centred series to length 1."""

    votes: Words
    share: Array
    scale: Array
    steps: int

    @classmethod
    def of(cls, votes: Words, steps: int) -> "Sources":
        ones = row_counts(votes)
        scale = 1 / np.sqrt(ones * (1 - ones / steps) + 1)
        return cls(votes, (ones / steps).astype(np.float32), scale.astype(np.float32), steps)

    def match(self, digits: Words, sizes: Vector) -> Array:
        """Return each series' product with each source, centred and of length 1.

        `digits` are [plane, series, word], with the signs last. `sizes` is each series' unit.
        """
        planes, negative = digits[:-1].reshape(-1, digits.shape[2]), digits[-1]
        counts = flipped_counts(planes, negative, self.votes)
        match = np.zeros((len(negative), len(self.votes)), np.float32)
        _from_counts(counts, digits, sizes, self.share, self.scale, match)
        return match


@kernel
def _from_counts(
    counts: Array, digits: Words, sizes: Vector, share: Array, scale: Array, match: Array
) -> None:
    """Add up the planes' products with each source, centred and scaled.

    Where a series is negative, a no was counted. Less all such places, that is minus the yeses.
    """
    for plane in range(len(digits) - 1):
        for i in range(len(match)):
            ones = below = 0
            for w in range(digits.shape[2]):
                ones += popcount(digits[plane, i, w])
                below += popcount(digits[plane, i, w] & digits[len(digits) - 1, i, w])
            line, size = counts[plane * len(match) + i], np.float32(sizes[i] * (1 << plane))
            places, summed = np.float32(below), np.float32(ones - 2 * below)
            for j in range(len(share)):
                match[i, j] += (np.float32(line[j]) - places - summed * share[j]) * scale[j] * size
