"""Polls that ask people in turn, and repeat each last answer until the next turn."""

import numpy as np

from netsway.arrays import Array, Indices, Words
from netsway.inference.constants import FEWEST_TURNS
from netsway.information.counts import row_counts, unpack


def turns(changes: Words, age: Indices) -> tuple[int, Array | None]:
    """Return the steps between a person's turns, and a mask [agent, step] of those that end in one.

    `changes` marks the steps in which an answer changed. Without a rotation, return 1 and None.
    """
    if (changes & changes >> 1).any() and age[1:].all():  # Someone changed twice in a row.
        return 1, None
    counts = row_counts(changes)
    if counts.sum() - np.count_nonzero(counts) < FEWEST_TURNS or not age.any():
        return 1, None
    changed = unpack(changes, len(age)).view(bool)
    phase, (agent, step) = age[changed.argmax(axis=1)], np.nonzero(changed)
    gaps = np.abs(age[step] - phase[agent])
    period = int(np.gcd.reduce(gaps))
    if period < 2 or np.count_nonzero(gaps) < FEWEST_TURNS:
        return 1, None
    return period, (age % period == phase[:, None] % period) | (counts == 0)[:, None]
