"""Structural breaks: dates at which many people's levels shift for good, as after a big event.

Without a term for that, whoever has already moved foretells the others' move, and looks like a
source. The dates come from the opinions' main factor, by the test of Perron and Vogelsang (1992).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Vector
from netsway.inference.constants import NOISE_STEPS, SURPRISING
from netsway.inference.search.features import Term
from netsway.inference.series import centred, distant_past, main_factor, unit

_MOST = 3  # What shifts more often is fitted as news.
_FEWEST = 5  # Steps on each side. With fewer, a shift is no different from a passing shock.
_SETTLING = 30  # Steps, or a tenth of all. In those, a group that starts far from rest shifts too.
# The squared errors that a date must save, in variances. A random walk, which is the worst case
# without a break, passes about 1 time in 200.
_BAR = 30.0


class Breaks(NamedTuple):
    dates: Vector
    clock: Vector  # The time of each step.

    @classmethod
    def of(cls, answers: Array, clock: Vector, usable: Array) -> "Breaks":
        """`answers` are [listener, step], at its start. A `usable` step leads to the next."""
        seen: Array = np.any(known := np.isfinite(answers), axis=0)
        whole = usable[:-1] & seen[:-1] & seen[1:]
        steps, dates = 1 + np.flatnonzero(whole[1:] & whole[:-1]), np.empty(0)
        if len(steps) < NOISE_STEPS:
            return cls(dates, clock)
        factor = factor_scores(answers, known)
        steps = steps[np.argsort(clock[steps], kind="stable")]
        dated = np.unique(clock[steps])
        settled = dated[max(min(len(dated) // 10, _SETTLING) - _FEWEST, 0)]
        steps = steps[clock[steps] >= settled]
        times = clock[steps]
        # A trend, momentum and a wandering level would each pass for a shift.
        usual = [np.ones(len(steps)), times, factor[steps], factor[steps - 1]]
        usual.append(distant_past(factor)[steps])
        while len(dates) < _MOST:
            regressors = np.transpose([*usual, *_shapes(dates, times)])
            if (date := _next_date(factor[steps + 1], regressors, times)) is None:
                break
            dates = np.append(dates, date)
        return cls(dates, clock)

    def __bool__(self) -> bool:
        return len(self.dates) > 0

    @property
    def cost(self) -> float:
        """The nats for picking each date out of all the steps."""
        return len(self.dates) * math.log(len(self.clock))

    def terms(self, height: float = 1.0) -> Iterator[Term]:
        return (Term("break", height * shape) for shape in _shapes(self.dates, self.clock))


def factor_scores(answers: Array, known: Array) -> Vector:
    """Return the main factor at each step, by least squares on those who answered."""
    opinions = unit(centred(answers, known))
    factor = main_factor(opinions)
    if known.all():
        return factor.astype(float)
    # Otherwise the factor would shrink with each missing answer, as if levels jumped.
    loadings, seen = opinions @ factor, np.flatnonzero(known.any(axis=0))
    scores = (loadings @ opinions) / (np.square(loadings) @ known + 1e-20)
    return np.interp(np.arange(len(scores)), seen, scores[seen])


def _shapes(dates: Vector, clock: Vector) -> Iterator[Vector]:
    """Yield a shift and a jump for each date. Both end at 0, so each level is the present one."""
    for date in dates:
        yield -1.0 * (clock < date)
        yield 1.0 * (clock == date)


def _next_date(after: Vector, known: Array, clock: Vector) -> float | None:
    """Return the date whose shift and jump best add to the `known` regressors, if any does."""
    basis = np.linalg.qr(known)[0]
    left = after - basis @ (after @ basis)
    rows = np.column_stack([np.ones(len(left)), left, basis])
    firsts = np.flatnonzero(np.diff(clock, prepend=-np.inf))
    jump = np.add.reduceat(rows, firsts)  # Each date's products with 1, `left` and the basis.
    shift = jump.cumsum(axis=0) - jump
    jump_square = np.maximum(jump[:, 0] - np.vecdot(jump[:, 2:], jump[:, 2:]), 1e-9)
    overlap = -np.vecdot(jump[:, 2:], shift[:, 2:]) / jump_square
    shift_square = shift[:, 0] - np.vecdot(shift[:, 2:], shift[:, 2:]) - overlap**2 * jump_square
    by_shift = (shift[:, 1] - overlap * jump[:, 1]) ** 2 / np.maximum(shift_square, 1e-9)
    saved = by_shift + jump[:, 1] ** 2 / jump_square
    variance = np.maximum(left @ left - saved, 1e-12) / (len(left) - known.shape[1] - 2)
    lasting = (by_shift > SURPRISING**2 * variance) & (saved > _BAR * variance)
    lasting[:_FEWEST] = lasting[-_FEWEST:] = False
    return float(clock[firsts[np.argmax(saved * lasting)]]) if lasting.any() else None
