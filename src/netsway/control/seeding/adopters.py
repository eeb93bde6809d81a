"""A seeding plan in its user's terms: adopters, and what each costs."""

from dataclasses import dataclass

import numpy as np

from netsway.arrays import Matrix
from netsway.control.intervals import around
from netsway.control.problem import Problem
from netsway.control.seeding.course import SeedingCourse

_RANDOM_PLANS = 32  # Their mean has under a fifth of one random plan's spread.


@dataclass(frozen=True)
class Adopters:
    """The people who adopt because of a plan, those contacted included.

    `added` is the mean, and nine campaigns in ten bring between `low` and `high`, under each
    reading of a rise that the data allow. `random` is the mean for seeds drawn at random under the
    same limits. `each` and `random_each` are what one added adopter costs in the two, in
    contacts if those are the limit and otherwise in money.
    """

    added: float
    low: float
    high: float
    random: float
    each: float
    random_each: float

    def __str__(self) -> str:
        def count(number: float) -> str:
            return f"{number:z,.{0 if self.added >= 10 else 1}f}".removesuffix(".0")

        lead = self.added - self.random
        return (
            f"+{count(self.added)} adopters ({count(self.low)} to {count(self.high)}), "
            f"{count(abs(lead))} {'more' if lead >= 0 else 'fewer'} than random seeding"
        )


def count_adopters(problem: Problem, shares: Matrix) -> Adopters:
    course, allowance = problem.course, problem.allowance
    assert isinstance(course, SeedingCourse)
    added = course.added(problem.pushes(shares), people=True)
    others = (one.added(problem.pushes(shares), people=True) for one in problem.situation.rivals)
    # Nobody would seed an adopter, even at random.
    waiting = problem.by_unit(1 - course.states[0, : course.size]) > 0
    rng, chance, outlay = np.random.default_rng(0), 0.0, 0.0
    for _ in range(_RANDOM_PLANS):
        priority = (1 + rng.random((1, *shares.shape))) * waiting
        drawn = allowance.fill(np.zeros_like(priority), priority)[0]
        chance += course.added(problem.pushes(drawn), True, 1 / _RANDOM_PLANS).mean()
        outlay += float(allowance.spent(drawn))
    mean = float(added.mean())
    return Adopters(
        mean,
        *around(mean, added, *others),
        float(chance / _RANDOM_PLANS),
        float(allowance.spent(shares)) / mean if mean else np.nan,
        float(outlay / chance) if chance else np.nan,
    )
