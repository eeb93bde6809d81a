"""Find the numbers that a survey uses for "no answer": 99, -9, 999 and their like."""

import math
from itertools import product

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.data.bits import blocks

CHANCE = 1e-3  # Of calling an honest value a code, or wild, by each test.
# Answers that reach a quarter of 1, 10 or 100 may be on a scale that ends there.
SCALE_ENDS, SCALE_USED = (1, 10, 100), 0.25
# Answers at the last level, times the empty levels after it. A tail that kept even a fifth of its
# height over those levels would leave them empty with a chance of e^-6.
_HARD_EDGE = 30

_LONG = [
    int(stem * digits + last)
    for digits in range(1, 8)
    for stem, lasts in (("9", "6789"), ("8", "8"), ("7", "7"), ("6", "6"), ("5", "5"))
    for last in lasts
]
_LONG_CODES = [*_LONG, 99.9, 99.99, 999.9, 999.99, 9999.9]
_CUSTOMARY = np.array([*range(-9, 0), 7, 8, 9, *_LONG_CODES, *(-code for code in _LONG_CODES)])


def find_codes(values: Array, starts: Indices, low: float, high: float) -> Vector:
    """Return the customary codes that stand clear of the other answers, from `low` to `high`.

    Each column of `values` holds a series from each of `starts` to the next.
    """
    customary = _CUSTOMARY.astype(values.dtype) if values.dtype.kind == "f" else _CUSTOMARY
    if low not in customary and high not in customary:
        return np.zeros(0)
    levels = np.unique(np.concatenate([np.unique(values[rows]) for rows in blocks(*values.shape)]))
    levels = levels[levels == levels]
    ordinary = np.append(np.isin(levels, customary), False)
    below, above = int(ordinary.argmin()), int(np.roll(ordinary[::-1], -1).argmin())
    levels = levels.astype(float)
    if np.array_equal(levels, -levels[::-1]):  # -2, -1, 1, 2: a scale with no neutral answer.
        return np.zeros(0)
    # The widest choice comes first, since 99 stands clear only together with 98.
    for under, over in sorted(product(range(below + 1), range(above + 1)), key=sum, reverse=True):
        rest = levels[under : len(levels) - over]
        ends = [end for end in (levels[:under], levels[len(levels) - over :]) if len(end)]
        if ends and len(rest) > 1 and all(_stand_clear(end, rest, values, starts) for end in ends):
            return np.concatenate(ends)
    return np.zeros(0)


def _stand_clear(codes: Vector, rest: Vector, values: Array, starts: Indices) -> bool:
    code, edge = (codes[0], rest[-1]) if codes[0] > rest[-1] else (codes[-1], rest[0])
    size, long = np.abs(rest).max(), abs(code) >= 10
    if long and size <= abs(code) / 9:  # A whole digit more than any answer.
        return True
    if long and code < 0 <= rest[0] and size < 2 * abs(code):  # -99 on a scale of 0 to 100.
        return True
    # Fractions count as ten levels, so that answers which pile up at a bound leave no gap.
    step = np.diff(rest).min() if (rest % 1 == 0).all() else (rest[-1] - rest[0]) / 10
    places = abs(code - edge) / step
    if places < 2:
        return False
    if 10 < code < 100 and size > SCALE_USED * 100:
        # It may be an answer out of 100. A 99 can vouch for 96 to 98, but not for an honest 55.
        kin = codes[np.abs(codes - code) <= 3]
        return _jumped_to(np.isin(values, kin.astype(values.dtype)), values, starts, places)
    marked = np.isin(values, codes.astype(values.dtype))
    if not long and marked.sum() > SCALE_USED * (values == values).sum():
        return False
    spells = _spells(marked, values == values, starts)
    # An honest answer beyond the rest is as likely to land on any empty level on the way.
    unlikely = spells * math.log(places) > -math.log(CHANCE) and spells > 1
    # Answers from 1 up that are common at their last level, and then stop, have filled a scale.
    filled = np.array_equal(rest, np.arange(len(rest)) + 1) and not long
    filled = filled and np.count_nonzero(values == edge) * (places - 1) >= _HARD_EDGE
    return unlikely or (spells > 0 and (filled or size < SCALE_USED * abs(code)))


def _jumped_to(marked: Array, values: Array, starts: Indices, places: float) -> bool:
    """Whether several people, at different times, jump over so many levels and straight back.

    People favour some numbers, so the chance must be as small as that of two tests together.
    """
    spells = _spells(marked, values == values, starts)
    times, people = (int(marked.any(axis=axis).sum()) for axis in (1, 0))
    unlikely = min(spells, times) * math.log(places) > -2 * math.log(CHANCE)
    return bool(unlikely and people > 2 and marked.sum() < 2 * spells)


def _spells(marked: Array, known: Array, starts: Indices) -> int:
    """Count the unbroken spells of marked cells, in the series that hold other answers too."""
    begins = marked.copy()
    begins[1:] &= ~marked[:-1]
    begins[starts[:-1]] = marked[starts[:-1]]
    mixed = np.logical_or.reduceat(known & ~marked, starts[:-1])
    return int(np.add.reduceat(begins, starts[:-1], dtype=np.int64)[mixed].sum())
