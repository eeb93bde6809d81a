"""The 90% intervals of a plan's cost and gain."""

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.control.course import Course
from netsway.control.problem import Problem
from netsway.model.uncertainty import INTERVAL


def interval(draws: Array) -> Array:
    """Return the limits that hold a further draw nine times in ten, however few the draws.

    These are Weibull's plotting positions, definition 6 of Hyndman and Fan (1996).
    """
    return np.quantile(draws, INTERVAL, axis=0, method="weibull")


def cost_interval(problem: Problem, shares: Matrix, costs: Vector) -> tuple[float, float]:
    """Return the interval of the cost, given the plan's `costs` in the problem's own scenarios."""
    setting = problem.situation
    plain = problem.response is None and setting.spillover
    drawn = setting.by_draw(costs) if plain else _outcomes(problem, shares, setting.posterior)[1]
    others = (_outcomes(problem, shares, course)[1] for course in setting.rivals)
    return around(float(costs.mean()), drawn, *others)


def gain_interval(problem: Problem, shares: Matrix, gain: float) -> tuple[float, float]:
    """Return the interval of the gain. Each draw is run with and without the plan.

    A plan that counts no spill-over may still have some, so the draws keep their ties.
    """
    setting = problem.situation
    sure = setting.net.uncertainty is None and problem.response is None and setting.spillover
    if sure and not setting.rivals:
        return gain, gain
    courses = setting.posterior, *setting.rivals
    return around(gain, *(np.subtract(*_outcomes(problem, shares, one)) for one in courses))


def _outcomes(problem: Problem, shares: Matrix, course: Course) -> tuple[Vector, Matrix]:
    """Return the cost in each draw with no campaign, and under each strength of the contacts."""
    setting, spend = problem.situation, problem.spend(shares)
    without = setting.by_draw(course.without)
    if problem.response is None:
        return without, setting.by_draw(course.outcome(spend))[None]
    # The cost is nearly linear in the strength, so three are run, and the rest interpolated.
    effects = problem.response.effects
    knots = np.unique(np.quantile(effects, [0, 0.5, 1]))
    costs = np.array([setting.by_draw(course.outcome(knot * spend)) for knot in knots])
    return without, np.transpose([np.interp(effects, knots, draw) for draw in costs.T])


def around(value: float, own: Array, *rivals: Array) -> tuple[float, float]:
    """Return the limits that span `value`, its own draws' interval, and that of each rival's."""
    readings = [own, *rivals] if own.size > 1 else rivals
    ends = [float(end) for draws in readings for end in interval(draws.ravel())]
    return min([value, *ends]), max([value, *ends])
