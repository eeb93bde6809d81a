"""How the rates of adoption rise in the course of a run, and whether adopters cause that."""

from dataclasses import dataclass

import numpy as np

from netsway.arrays import Array, Vector
from netsway.errors import NetswayError

_RECENT = 4  # A course goes on at the pace of the last of so many parts of it.


@dataclass(frozen=True, eq=False)
class Rise:
    """Factors on the baselines and on the ties, as lines [draw, baselines or ties, term].

    `by_share` has a start and a slope in the run's own share of adopters, so seeds hasten everybody
    (Bass, 1969). `by_age` has a start, a slope in the share that the usual run has at that age,
    which `course` lists by period, and a slope in the age itself. Seeds change nothing there.

    The share `credit` of the draws is read by share. If the cause is `unsettled`, a plan's
    intervals allow that all are.
    """

    course: Vector
    by_age: Array
    by_share: Array
    credit: float = 0.0
    unsettled: bool = False

    def checked(self) -> "Rise":
        course, by_age, by_share = (
            np.asarray(part, float) for part in (self.course, self.by_age, self.by_share)
        )
        if not (
            course.ndim == 1
            and len(course) > 1
            and (np.diff(course, prepend=0, append=1) >= 0).all()
            and (by_age.shape, by_share.shape) == ((draws := by_age.size // 6, 2, 3), (draws, 2, 2))
            and draws > 0
            and all(((lines >= 0) & (lines < np.inf)).all() for lines in (by_age, by_share))
            and 0 <= self.credit <= 1
        ):
            raise NetswayError(
                "A rise takes a course of shares that never falls, draws of lines with finite "
                "terms of 0 or more, and a credit from 0 to 1."
            )
        return Rise(course, by_age, by_share, float(self.credit), bool(self.unsettled))

    def draws(self) -> tuple[Array, Array]:
        """Return each draw's lines, and whether they are read by share."""
        caused = np.arange(len(self.by_age)) + 0.5 < self.credit * len(self.by_age)
        padded = np.pad(self.by_share, [(0, 0), (0, 0), (0, 1)])
        return np.where(caused[:, None, None], padded, self.by_age), caused

    def usual_share(self, age: Array) -> Array:
        """Return the usual run's share at these ages. Past its end, it keeps its recent hazard."""
        last = len(self.course) - 1
        span = -(-last // _RECENT)
        left, earlier = 1 - self.course[[last, last - span]]
        kept = (left / earlier if left else 0.0) ** (np.maximum(age - last, 0) / span)
        return 1 - (1 - np.interp(age, np.arange(last + 1), self.course)) * kept

    def usual_age(self, share: float) -> float:
        """Return the age at which the usual run has this share, or else its last."""
        return float(self.course[:-1].searchsorted(share))

    def factors(self, age: Vector, share: Vector) -> Array:
        """Return the mean factors [baselines or ties, moment] at these ages and shares."""
        ones = np.ones(len(age))
        aged = self.by_age.mean(axis=0) @ [ones, self.usual_share(age), age]
        return aged + self.credit * (self.by_share.mean(axis=0) @ [ones, share] - aged)
