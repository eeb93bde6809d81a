"""The same problem at other budgets: the whole curve, and the least that reaches a cost."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from netsway.control.inputs import amount
from netsway.control.problem import Problem
from netsway.control.result import Plan, require_plan, solve
from netsway.data.options import several
from netsway.errors import NetswayError
from netsway.runtime.pool import Pool

_SHARED_WORK = 1e6  # From so many products a pass, a plan is mostly kernels, which threads share.
_SIMULATED_PRECISION = 5e-3  # About the error of a simulated gain. Finer budgets would chase noise.


def budget_curve(plan: Plan, budgets: Iterable[float] | None = None) -> pd.DataFrame:
    """Return the best cost at each budget: by default nine, from none to twice the plan's.

    For a plan of whole contacts, the budgets are contacts a campaign. Other limits stay.
    """
    require_plan(plan, "budget_curve")
    problem = plan.problem
    whole = problem.contacts is not None
    if budgets is None:
        spaced = np.linspace(0, 2 * _size(problem), 9)
        budgets = np.unique(np.round(spaced) if whole else spaced).tolist()
    name = "contacts" if whole else "budget"
    budgets = [amount(budget, name, whole=whole) for budget in several(budgets)]
    course = problem.course
    shared = course.dynamics.linear and course.work > _SHARED_WORK
    with Pool(problem, None if shared else 1) as pool:
        rows = pool.map(_on_the_curve, budgets, "Trying budgets")
    table = pd.DataFrame(rows, columns=[name, "cost", "low", "high", "bound", "spent"])
    return table.set_index(name)


def _on_the_curve(problem: Problem, budget: float) -> tuple[float, ...]:
    best = _with_budget(problem, budget)
    bound = np.nan if best.bound is None else best.bound
    return budget, best.cost, best.low, best.high, bound, best.spent


def least_budget(plan: Plan, cost: float) -> Plan:
    """Return the cheapest plan found, under the other limits of `plan`, that reaches `cost`.

    Its `spent` is the least budget, to one part in 10,000, or in 200 where costs are simulated.
    With whole contacts it has the fewest a campaign.
    """
    require_plan(plan, "least_budget")
    problem, asked = plan.problem, amount(cost, "cost")
    cost = asked + 1e-9 * plan.cost_without
    whole = problem.contacts is not None
    if plan.cost_without <= cost:
        return _with_budget(problem, 0.0)
    allowance = problem.allowance
    ceiling = float(len(allowance.price) if whole else allowance.per_unit @ allowance.price)
    low, high = 0.0, min(_size(problem) or 1.0, ceiling)
    tried: dict[float, Plan] = {}

    def excess(budget: float) -> float:
        if budget and budget not in tried:
            tried[budget] = _with_budget(problem, budget)
        return (tried[budget].cost if budget else plan.cost_without) - cost

    while excess(high) > 0:
        if high >= ceiling:
            raise NetswayError(
                "No budget brings the cost down to {cost:.6g}: the least is {least:.6g}. "
                "Aim higher, or allow more campaigns or a higher cap.",
                "out-of-reach",
                cost=asked,
                least=tried[high].cost,
            )
        low, high = high, min(4 * high, ceiling)
    if whole:
        while high - low > 1:
            if excess(middle := (low + high) // 2) <= 0:
                high = middle
            else:
                low = middle
    else:  # The cost is nearly linear in the budget, so Brent's method needs few plans.
        from scipy.optimize import brentq

        precision = 1e-4 if problem.course.dynamics.linear else _SIMULATED_PRECISION
        brentq(excess, low, high, xtol=1e-12 * ceiling, rtol=precision, disp=False)
    return tried[min(budget for budget, best in tried.items() if best.cost <= cost)]


def _size(problem: Problem) -> float:
    return problem.allowance.total if problem.contacts is None else float(problem.contacts.max())


def _with_budget(problem: Problem, budget: float) -> Plan:
    if problem.contacts is None:
        return solve(replace(problem, budget=budget))
    return solve(replace(problem, contacts=np.full_like(problem.contacts, budget)))
