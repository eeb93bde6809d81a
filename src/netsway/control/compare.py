"""Set a plan beside others: the usual rules, and other budgets."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from netsway.arrays import Array, Matrix
from netsway.control.inputs import amount
from netsway.control.intervals import cost_interval
from netsway.control.problem import Problem
from netsway.control.result import Plan, solve
from netsway.errors import NetswayError


def usual_rules(plan: Plan) -> pd.DataFrame:
    """Return the cost of the plan, of three rules of thumb under its limits, and of doing nothing.

    The rules give each campaign an equal part of the budget. "Farthest from the goal" looks at
    the opinions expected just before each campaign.
    """
    problem = plan.problem
    net = problem.situation.net
    followers = problem.by_unit(np.diff(net.to_scipy().tocsr().indptr).astype(float))
    plans = {
        "this plan": plan.shares,
        "even spread": _evenly(problem),
        "most followers": _in_order(problem, followers),
        "farthest from the goal": _in_order(problem, None),
        "no campaign": np.zeros_like(plan.shares),
    }
    rows = [_row(problem, shares) for shares in plans.values()]
    return pd.DataFrame(rows, index=pd.Index(list(plans), name="rule"))


def _row(problem: Problem, shares: Matrix) -> dict[str, float]:
    costs = problem.costs(shares)
    low, high = cost_interval(problem, shares, costs)
    spent = problem.spend(shares).sum(axis=0) @ problem.price
    return {"cost": costs.mean(), "low": low, "high": high, "spent": spent}


def _evenly(problem: Problem) -> Matrix:
    """Give every unit and campaign the same share, raised until a limit stops it."""
    allowance = problem.allowance
    campaigns = len(allowance.per_campaign)
    most = np.minimum(allowance.per_unit / campaigns, 1)
    shares = np.zeros((campaigns, len(most)))
    for campaign, money in enumerate(_equal_parts(allowance.per_campaign, allowance.total)):
        shares[campaign] = _equal_parts(most, money, allowance.price)
    return shares


def _equal_parts(limits: Array, total: float, price: Array | None = None) -> Array:
    """Return min(level, limits), at the highest level that `total` pays for."""
    order = np.argsort(limits)
    ends = np.minimum(limits[order], 1e300 / len(limits))
    prices = np.ones(len(limits)) if price is None else price[order]
    paid = np.cumsum(ends * prices) - ends * prices
    levels = (total - paid) / np.maximum(np.cumsum(prices[::-1])[::-1], 1e-100)
    stopped = np.flatnonzero(levels < ends)
    return np.minimum(limits, levels[stopped[0]]) if len(stopped) else limits


def _in_order(problem: Problem, score: Array | None) -> Matrix:
    """Fill each campaign in falling order of `score`, or else of the distance from the goal."""
    allowance, course = problem.allowance, problem.course
    parts = _equal_parts(allowance.per_campaign, allowance.total)
    allowance = replace(allowance, per_campaign=parts)
    shares = np.zeros((1, course.campaigns, len(allowance.price)))
    sizes = problem.situation.net.sizes
    people, away = problem.by_unit(sizes), course.start[None].copy()
    for campaign, gap in enumerate([*course.timing.gaps[:-1].tolist(), 0.0]):
        total = (
            problem.by_unit(np.abs(away[0, :, : course.size]).mean(axis=0) * sizes)
            if score is None
            else score
        )
        priority = np.zeros_like(shares)
        priority[0, campaign] = total / people + 1e-100
        shares = allowance.fill(shares, priority)
        if score is None:
            away[..., : course.size] *= 1 - problem.pushes(shares[0, campaign])
            for move in course.mover.across(gap):
                away = move.forward(away)
    return shares[0]


def budget_curve(plan: Plan, budgets: Iterable[float] | None = None) -> pd.DataFrame:
    """Return the best cost at each budget: by default nine, from none to twice the plan's.

    For a plan of whole contacts, the budgets are contacts a campaign. Other limits stay.
    """
    problem = plan.problem
    whole = problem.contacts is not None
    if budgets is None:
        spaced = np.linspace(0, 2 * _size(problem), 9)
        budgets = np.unique(np.round(spaced) if whole else spaced).tolist()
    name = "contacts" if whole else "budget"
    rows = []
    for budget in [amount(budget, name, whole=whole) for budget in budgets]:
        best = _with_budget(problem, budget)
        bound = np.nan if best.bound is None else best.bound
        rows.append((budget, best.cost, best.low, best.high, bound, best.spent))
    return pd.DataFrame(rows, columns=[name, "cost", "low", "high", "bound", "spent"]).set_index(
        name
    )


def least_budget(plan: Plan, cost: float) -> Plan:
    """Return the cheapest plan found, under the other limits of `plan`, that reaches `cost`.

    Its `spent` is the least budget, to one part in 10,000. With whole contacts it has the fewest
    a campaign.
    """
    problem, cost = plan.problem, amount(cost, "cost") + 1e-9 * plan.cost_without
    whole = problem.contacts is not None
    if plan.cost_without <= cost:
        return _with_budget(problem, 0.0)
    allowance = problem.allowance
    ceiling = float(len(allowance.price) if whole else allowance.per_unit @ allowance.price)
    low, high = 0.0, min(_size(problem) or 1.0, ceiling)
    while (best := _with_budget(problem, high)).cost > cost:
        if high >= ceiling:
            raise NetswayError(
                "No budget brings the cost down to {cost:.6g}: the least is {least:.6g}. "
                "Aim higher, or allow more campaigns or a higher cap.",
                "out-of-reach",
                cost=cost,
                least=best.cost,
            )
        low, high = high, min(4 * high, ceiling)
    while high - low > (1 if whole else max(1e-4 * high, 1e-12 * ceiling)):
        middle = (low + high) // 2 if whole else (low + high) / 2
        if (trial := _with_budget(problem, middle)).cost <= cost:
            high, best = middle, trial
        else:
            low = middle
    return best


def _size(problem: Problem) -> float:
    return problem.allowance.total if problem.contacts is None else float(problem.contacts.max())


def _with_budget(problem: Problem, budget: float) -> Plan:
    if problem.contacts is None:
        return solve(replace(problem, budget=budget))
    return solve(replace(problem, contacts=np.full_like(problem.contacts, budget)))
