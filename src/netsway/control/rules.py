"""Set a plan beside the usual rules of thumb."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from netsway.analysis.diffusion import USUAL_STEPS, diffusion_centrality
from netsway.arrays import Array, Matrix, Vector
from netsway.control.intervals import cost_interval
from netsway.control.problem import Problem
from netsway.control.result import Plan, require_plan
from netsway.data.names import locate

# A random rule is averaged over this many picks, or fewer where one pick's chance matters less.
_PICKS, _PEOPLE_IN_PICKS = 16, 20_000
_FARTHEST_STEPS = 30  # Beyond this, diffusion centrality is eigenvector centrality.


def usual_rules(plan: Plan, listed: Iterable[Hashable] | None = None) -> pd.DataFrame:
    """Return the cost of the plan, of rules of thumb under its limits, and of doing nothing.

    The rules give each campaign an equal part of the budget. "Farthest from the goal" looks at
    the opinions expected just before each campaign. "Random friends" are sources named by random
    people. `listed` are your own picks, the first choice first.
    """
    require_plan(plan, "usual_rules")
    problem, net = plan.problem, plan.network
    ties = abs(net.to_scipy()).sign()
    named = ties @ (1 / np.maximum(ties.sum(axis=0), 1))
    span = plan.horizon / net.period if plan.horizon else math.inf
    steps = min(math.ceil(span), _FARTHEST_STEPS) if span < math.inf else USUAL_STEPS
    plans = {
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
    rows = {
        "this plan": _row(problem, plan.shares, plan.costs),
        **{rule: _mean_row(problem, picks) for rule, picks in plans.items()},
        "no campaign": _row(problem, np.zeros_like(plan.shares), problem.course.without),
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("rule")


def _at_random(problem: Problem, chances: Array) -> list[Matrix]:
    """Pick without replacement, in proportion to `chances` (Efraimidis and Spirakis, 2006)."""
    people = problem.by_unit(problem.situation.net.sizes)
    count = int(np.clip(_PEOPLE_IN_PICKS // len(chances), 1, _PICKS))
    waits = np.random.default_rng(0).exponential(size=(count, len(people)))
    # Those whom nobody names come last, in a random order too.
    weights = (problem.by_unit(chances) + 1e-12) * people
    return [_in_order(problem, weights / wait) for wait in waits]


def _row(problem: Problem, shares: Matrix, costs: Vector) -> dict[str, float]:
    low, high = cost_interval(problem, shares, costs)
    return {"cost": costs.mean(), "low": low, "high": high, "spent": problem.spent(shares)}


def _mean_row(problem: Problem, picks: list[Matrix]) -> dict[str, float]:
    """Average over the picks. The interval is that of the most typical one."""
    if len(picks) == 1:
        return _row(problem, picks[0], problem.costs(picks[0]))
    costs = problem.course.outcomes([problem.pushes(shares) for shares in picks]).mean(axis=1)
    typical = picks[np.abs(costs - costs.mean()).argmin()]
    row = _row(problem, typical, problem.costs(typical))
    shifted = {name: row[name] - row["cost"] + costs.mean() for name in ("cost", "low", "high")}
    return shifted | {"spent": problem.spent(np.mean(picks, axis=0))}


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
