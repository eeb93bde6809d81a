"""Set a plan beside others: the usual rules, and other budgets."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from netsway.analysis.diffusion import USUAL_STEPS, diffusion_centrality
from netsway.arrays import Array, Matrix
from netsway.control.inputs import amount
from netsway.control.intervals import cost_interval
from netsway.control.problem import Problem
from netsway.control.result import Plan, solve
from netsway.data.names import locate
from netsway.errors import NetswayError
from netsway.runtime.pool import Pool

# A random rule is averaged over this many picks, or fewer where one pick's chance matters less.
_PICKS, _PEOPLE_IN_PICKS = 16, 20_000
_FARTHEST_STEPS = 30  # Beyond this, diffusion centrality is eigenvector centrality.
_SHARED_WORK = 1e6  # From so many products a pass, a plan is mostly kernels, which threads share.
_SIMULATED_PRECISION = 5e-3  # About the error of a simulated gain. Finer budgets would chase noise.


def usual_rules(plan: Plan, listed: Iterable[Hashable] | None = None) -> pd.DataFrame:
    """Return the cost of the plan, of rules of thumb under its limits, and of doing nothing.

    The rules give each campaign an equal part of the budget. "Farthest from the goal" looks at
    the opinions expected just before each campaign. "Random friends" are sources named by random
    people. `listed` are your own picks, the first choice first.
    """
    problem, net = plan.problem, plan.network
    ties = abs(net.to_scipy()).sign()
    named = ties @ (1 / np.maximum(ties.sum(axis=0), 1))
    span = plan.horizon / net.period if plan.horizon else math.inf
    steps = min(math.ceil(span), _FARTHEST_STEPS) if span < math.inf else USUAL_STEPS
    plans = {
        "this plan": [plan.shares],
        "even spread": [_evenly(problem)],
        "random people": _at_random(problem, net.sizes),
        "random friends": _at_random(problem, named),
        "most followers": [_in_order(problem, problem.by_unit(ties.sum(axis=1)))],
        "diffusion centrality": [
            _in_order(problem, problem.by_unit(diffusion_centrality(net, steps).to_numpy()))
        ],
        "farthest from the goal": [_in_order(problem, None)],
    }
    if listed is not None:
        places, rank = locate(net.agents, listed, "your list"), np.zeros(len(net.agents))
        rank[places[::-1]] = np.arange(1, len(places) + 1)
        score = problem.by_unit(rank * net.sizes)
        plans["your list"] = [_in_order(problem, np.where(score > 0, score, -1))]
    plans["no campaign"] = [np.zeros_like(plan.shares)]
    rows = [_row(problem, picks) for picks in plans.values()]
    return pd.DataFrame(rows, index=pd.Index(list(plans), name="rule"))


def _at_random(problem: Problem, chances: Array) -> list[Matrix]:
    """Pick without replacement, in proportion to `chances` (Efraimidis and Spirakis, 2006)."""
    people = problem.by_unit(problem.situation.net.sizes)
    count = int(np.clip(_PEOPLE_IN_PICKS // len(chances), 1, _PICKS))
    waits = np.random.default_rng(0).exponential(size=(count, len(people)))
    # Those whom nobody names come last, in a random order too.
    weights = (problem.by_unit(chances) + 1e-12) * people
    return [_in_order(problem, weights / wait) for wait in waits]


def _row(problem: Problem, picks: list[Matrix]) -> dict[str, float]:
    """Average over the picks. The interval is that of the most typical one."""
    costs = problem.course.outcomes([problem.pushes(shares) for shares in picks])
    cost = costs.mean()
    place = np.abs(costs.mean(axis=1) - cost).argmin()
    typical = picks[place]
    own = problem.costs(typical) if place else costs[0]  # Only the first is sure to be precise.
    low, high = np.add(cost_interval(problem, typical, own), cost - own.mean())
    spent = problem.spend(np.mean(picks, axis=0)).sum(axis=0) @ problem.price
    return {"cost": cost, "low": low, "high": high, "spent": spent}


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
    budgets = [amount(budget, name, whole=whole) for budget in budgets]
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
    problem, cost = plan.problem, amount(cost, "cost") + 1e-9 * plan.cost_without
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
                cost=cost,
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
