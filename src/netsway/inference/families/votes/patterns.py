"""Count how often each pattern of a few votes occurs.

Where no term changes with time, a listener's likelihood depends on the steps only through these
counts. A regression on a few hundred patterns then stands for one on all the steps.
"""

import numpy as np

from netsway.arrays import Array, Indices, Words
from netsway.inference.families.votes.masks import sum_of_levels
from netsway.information.counts import pack
from netsway.runtime.jit import subroutine

MOST_VOTES = 9  # In a pattern. Counting any more costs as much as passing over the steps.
# Row r holds bit r of every pattern's number, packed as a panel's votes are.
PATTERNS = pack(np.arange(2**MOST_VOTES) >> np.arange(MOST_VOTES)[:, None] & 1 > 0)


@subroutine
def count_patterns(votes: Words, rows: Indices, usable: Words, space: Words, counts: Array) -> None:
    """Write the counts by number, of which bit k is the vote in row `rows[k]`.

    `space` has room for the minterms of both halves of the bits, whose products give the counts.
    """
    half = (len(rows) + 1) // 2
    low, high = space[: 1 << half], space[1 << half :]
    for w in range(len(usable)):
        low[0, w] = high[0, w] = usable[w]
    for bit in range(len(rows)):
        count = 1 << (bit if bit < half else bit - half)
        _split(low if bit < half else high, count, votes[rows[bit]])
    for number in range(len(counts)):
        counts[number] = 0
    for number in range(1 << len(rows)):
        one, other = low[number & len(low) - 1], high[number >> half]
        counts[number] = sum_of_levels(len(usable), one, other, 1, other)


@subroutine
def _split(minterms: Words, count: int, votes: Words) -> None:
    """Double the first `count` sets of steps: those with a no stay, and those with a yes follow."""
    for r in range(count):
        no, yes = minterms[r], minterms[count + r]
        for w in range(len(votes)):
            no[w], yes[w] = no[w] & ~votes[w], no[w] & votes[w]
