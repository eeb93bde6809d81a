"""The part of a campaign that was aimed by people's answers.

Whoever was picked for answering low rises anyway, so that part is no instrument for the push.
Picking by something lasting, such as a level, is harmless, and loads on all earlier waves alike.
"""

import numpy as np
from scipy.special import chdtri

from netsway.arrays import Matrix

_CHANCE = 0.001  # Of taking a random campaign for an aimed one, which costs a little precision.


def aimed_part(contacts: Matrix, answers: Matrix) -> Matrix:
    """Return what single waves before the first contact explain of `contacts` [step, respondent].

    Both are net of their group's means, and have 0 for gaps.
    """
    first = int(contacts.any(axis=1).argmax())
    before = answers[: first + 1].T
    if not first or len(before) <= first + 1:
        return np.zeros(contacts.shape)
    slopes = np.linalg.lstsq(before, contacts.T)[0]
    alike = before.sum(axis=1, keepdims=True)
    fits = before @ slopes[:, first], alike @ np.linalg.lstsq(alike, contacts[first])[0]
    free, equal = (((contacts[first] - fit) ** 2).sum() for fit in fits)
    if (equal - free) * (len(before) - first - 1) <= free * chdtri(first, _CHANCE):
        return np.zeros(contacts.shape)
    # The lasting part is the slope that most waves have. Of two middle ones, it is the weaker.
    middle = np.sort(slopes, axis=0)[[first // 2, (first + 1) // 2]]
    lasting = np.where(np.abs(middle[0]) < np.abs(middle[1]), *middle)
    return (before @ (slopes - lasting)).T
