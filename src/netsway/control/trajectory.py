"""The path that opinions are expected to take under a plan."""

import numpy as np
import pandas as pd

from netsway.arrays import Vector
from netsway.control.intervals import interval
from netsway.control.result import Plan, require_plan
from netsway.errors import NetswayError
from netsway.model.checks import whole_number


def trajectory(plan: Plan, points: int = 8) -> pd.DataFrame:
    """Return the mean distance from the goal over time, with about `points` rows a gap.

    The columns are `time`, `distance` with its 90% band `low` and `high`, `without` (the distance
    with no campaign), and the mean `opinion`. A campaign's time has two rows: before and after.
    The path ends one gap, or the horizon, after the last campaign.
    """
    require_plan(plan, "trajectory")
    points = whole_number(points, "points")
    setting, course = plan.problem.situation, plan.problem.course
    timing, period = course.timing, setting.net.period
    gaps = timing.gaps.copy()
    if timing.horizon is not None and np.isfinite(timing.horizon):
        gaps[-1] = timing.horizon
    if np.isinf(gaps).any():
        raise NetswayError("An infinite gap has no path over time. Plan with a finite gap.")

    times: list[float] = []
    spends: list[Vector] = []
    for start, gap, spend in zip(timing.times, gaps, plan.problem.pushes(plan.shares), strict=True):
        stops = np.linspace(0, gap, points + 1)
        if not course.dynamics.continuous:
            stops = np.unique(np.round(stops / period)) * period
        times += [start + stop for stop in np.unique(stops)]
        spends += [spend, *[0 * spend] * (len(times) - len(spends) - 1)]
    moments, pushes = np.maximum.accumulate([0.0, *times]), np.array([0 * spends[0], *spends])
    opinions = course.path(moments, pushes)
    planned, without = (
        setting.by_draw(course.distances(path).T)
        for path in (opinions, course.path(moments, 0 * pushes))
    )
    low, high = interval(planned)
    return pd.DataFrame(
        {
            "time": moments,
            "distance": planned.mean(axis=0),
            "low": low,
            "high": high,
            "without": without.mean(axis=0),
            "opinion": (opinions @ setting.weights).mean(axis=1),
        }
    )
