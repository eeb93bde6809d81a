"""The 90% intervals of a plan's cost and gain."""

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.control.problem import Problem
from netsway.model.uncertainty import INTERVAL


def interval(draws: Array) -> Array:
    """Return the limits that hold a further draw nine times in ten, however few the draws.

    These are Weibull's plotting positions, definition 6 of Hyndman and Fan (1996).
    """
    return np.quantile(draws, INTERVAL, axis=0, method="weibull")


def cost_interval(problem: Problem, shares: Matrix, costs: Vector) -> tuple[float, float]:
    """Return the interval of the cost, given the plan's `costs` in the problem's own scenarios."""
    plain = problem.response is None and problem.situation.spillover
    drawn = problem.situation.by_draw(costs) if plain else _outcomes(problem, shares)[1]
    return _around(float(costs.mean()), drawn)


def gain_interval(problem: Problem, shares: Matrix, gain: float) -> tuple[float, float]:
    """Return the interval of the gain. Each draw is run with and without the plan.

    A plan that counts no spill-over may still have some, so the draws keep their ties.
    """
    setting = problem.situation
    if setting.net.uncertainty is None and problem.response is None and setting.spillover:
        return gain, gain
    without, costs = _outcomes(problem, shares)
    return _around(gain, without - costs)


def _outcomes(problem: Problem, shares: Matrix) -> tuple[Vector, Matrix]:
    """Return the cost in each draw with no campaign, and under each strength of the contacts."""
    setting, spend = problem.situation, problem.spend(shares)
    course = setting.posterior
    without = setting.by_draw(course.without)
    if problem.response is None:
        return without, setting.by_draw(course.outcome(spend))[None]
    # The cost is nearly linear in the strength, so three are run, and the rest interpolated.
    effects = problem.response.effects
    knots = np.unique(np.quantile(effects, [0, 0.5, 1]))
    costs = np.array([setting.by_draw(course.outcome(knot * spend)) for knot in knots])
    return without, np.transpose([np.interp(effects, knots, draw) for draw in costs.T])


def _around(value: float, draws: Array) -> tuple[float, float]:
    low, high = (value, value) if draws.size == 1 else interval(draws.ravel())
    return min(float(low), value), max(float(high), value)
