"""Follow the ridges of a cost with corners, which moves of one contact at a time cannot."""

import numpy as np

from netsway.arrays import Indices, Matrix, Vector
from netsway.control.allowance import Allowance
from netsway.control.problem import Problem

MOST_CELLS = 120  # SLSQP is dense, so each step costs the cube of this.


def follow_ridges(problem: Problem, shares: Matrix, cells: Indices, cost: float) -> Matrix:
    """Return `shares` after quasi-Newton steps in `cells`, on ever sharper versions of the cost.

    The steps are SciPy's SLSQP (Kraft 1988).
    """
    from scipy.optimize import LinearConstraint, minimize

    required = np.zeros_like(shares) + problem.allowance.required

    def placed(values: Vector) -> Matrix:
        moved = required.copy()
        moved.flat[cells] = values
        return moved

    def objective(values: Vector, smoothing: float) -> tuple[float, Vector]:
        costs, gains = problem.course.gains(problem.pushes(placed(values)[None]), smoothing)
        return costs.mean() / cost, -problem.by_unit(gains[0] * problem.reach).flat[cells] / cost

    rows, limits = _limits(problem.allowance, cells, required)
    values = shares.flat[cells]
    for width in (0.1, 0.01, 0.0003):
        values = minimize(
            objective,
            values,
            args=(width * cost,),
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * len(cells),
            constraints=LinearConstraint(rows, ub=limits),
            options={"maxiter": 60, "ftol": 1e-4 * width},
        ).x
    values = np.where(values < 1e-6, 0, np.where(values > 1 - 1e-9, 1, values))
    used = rows @ values
    over = used > limits * (1 + 1e-12)
    return placed(values * np.min(limits[over] / used[over], initial=1))


def _limits(allowance: Allowance, cells: Indices, required: Matrix) -> tuple[Matrix, Vector]:
    """Return the limits on the cells' shares, as rows @ shares <= limits."""
    campaign, unit = np.divmod(cells, len(allowance.price))
    price, units = allowance.price[unit], np.unique(unit)
    by_campaign = price * (campaign == np.arange(len(allowance.per_campaign))[:, None])
    rows = np.vstack([price, by_campaign, unit == units[:, None]])
    limits = np.r_[allowance.total, allowance.per_campaign, allowance.per_unit[units]]
    taken = required @ allowance.price
    limits = np.maximum(limits - np.r_[taken.sum(), taken, required.sum(axis=0)[units]], 0)
    binding = np.r_[True, (rows.sum(axis=1) > limits)[1:]]
    return rows[binding], limits[binding]
