"""The path that opinions are expected to take under a plan."""

from itertools import pairwise

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.control.result import Plan, interval
from netsway.errors import NetswayError


def trajectory(plan: Plan, points: int = 8) -> pd.DataFrame:
    """Return the mean distance from the goal over time, with about `points` rows a gap.

    The columns are `time`, `distance` with its 90% band `low` and `high`, `without` (the distance
    with no campaign), and the mean `opinion`. A campaign's time has two rows: before and after.
    The path ends one gap, or the horizon, after the last campaign.
    """
    setting, course = plan.problem.situation, plan.problem.course
    timing, period = course.timing, setting.net.period
    gaps = timing.gaps.copy()
    if timing.horizon is not None and np.isfinite(timing.horizon):
        gaps[-1] = timing.horizon
    if np.isinf(gaps).any():
        raise NetswayError("An infinite gap has no path over time. Plan with a finite gap.")

    def row(time: float, away: Array) -> tuple[float, ...]:
        planned, without = setting.by_draw((np.abs(away) @ course.weights).T).T
        opinion = np.mean((away[0] + course.goal) @ course.weights)
        return time, planned.mean(), *interval(planned), without.mean(), opinion

    away = np.repeat(course.start[None], 2, axis=0)
    rows = [row(0.0, away)]
    for start, gap, spend in zip(timing.times, gaps, plan.spend.to_numpy().T, strict=True):
        away[0] *= 1 - spend
        rows.append(row(start, away))
        stops = np.linspace(0, gap, points + 1)
        if setting.net.dynamics != "consensus":
            stops = np.round(stops / period) * period
        for before, after in pairwise(np.unique(stops)):
            for move in course.mover.across(float(after - before)):
                away = move.forward(away)
            rows.append(row(start + after, away))
    return pd.DataFrame(rows, columns=["time", "distance", "low", "high", "without", "opinion"])
