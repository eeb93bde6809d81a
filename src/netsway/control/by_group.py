"""What it costs to buy groups instead of people, and to plan on the reduced network."""

from dataclasses import replace
from time import perf_counter

import numpy as np
import pandas as pd

from netsway.analysis.reduction import reduce
from netsway.arrays import Matrix, Vector
from netsway.control.options import Objective, Schedule
from netsway.control.problem import Problem
from netsway.control.result import Plan, require_plan, solve
from netsway.control.situation import Situation, situation
from netsway.control.units import Units
from netsway.errors import NetswayError, Option
from netsway.model.network import Network


def grouping_loss(plan: Plan) -> pd.DataFrame:
    """Compare a plan by groups with targeting individuals, and with planning on `reduce`'s network.

    Every `cost` is taken on the full network. `loss` is the share of the individuals' gain that
    is given up, and `seconds` the time to plan, without the one-off reduction. Individuals get
    the same total, free of any budgets per group.
    """
    require_plan(plan, "grouping_loss")
    problem, setting = plan.problem, plan.problem.situation
    if setting.units.member is None:
        raise NetswayError(
            "This plan has no groups to compare. Make it with {option}.",
            "missing-option",
            option=Option("groups"),
        )
    problems = {
        "individuals": lambda: _individuals(plan),
        # A copy has no course yet, so all three are timed from the same point.
        "groups": lambda: replace(problem, situation=replace(setting)),
    }
    if not setting.net.dynamics.irreversible:  # A group does not adopt all at once.
        reduced = reduce(setting.net, setting.units.member)
        problems["reduced network"] = lambda: _on_reduced(problem, reduced)
    rows = {}
    for name, posed in problems.items():
        started = perf_counter()
        shares = solve(posed()).shares
        seconds = perf_counter() - started
        pushes = shares * problem.reach if name == "individuals" else problem.pushes(shares)
        rows[name] = (float(problem.course.outcome(pushes).mean()), seconds)
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["cost", "seconds"])
    # Individuals can always copy the groups' plan.
    best = table.loc["individuals", "cost"] = table["cost"].iloc[:2].min()
    gain = plan.cost_without - best
    table.insert(1, "loss", (table["cost"] - best) / gain if gain > 0 else 0.0)
    return table.rename_axis("planned on")


def _individuals(plan: Plan) -> Problem:
    problem, setting = plan.problem, plan.problem.situation
    whole = problem.contacts is not None
    reached = problem.by_agent(plan.shares) @ (problem.cap > 0)
    alone = replace(setting, units=Units(setting.net.agents))
    return replace(
        problem,
        situation=alone,
        budget=None if whole else problem.allowance.total,
        contacts=np.round(reached) if whole else None,
        per_person=problem.by_agent(problem.per_person),
        group_budgets=np.full(len(problem.cap), np.inf),
    )


def _on_reduced(problem: Problem, reduced: Network) -> Problem:
    """Return the problem with one agent a group, in which a contact costs what it did."""
    setting, course = problem.situation, problem.course
    assert reduced.reduction is not None
    share = reduced.reduction.share
    opinions = setting.start[:, : len(share)]
    goal = problem.by_unit(setting.goal * setting.net.sizes) / reduced.sizes
    aim = Objective(
        _by_topic(setting, goal.clip(*_range(setting.goal))),
        course.objective,
        course.timing.horizon,
        problem.by_unit(setting.weights) / reduced.sizes,
    )
    gaps = course.timing.gaps.tolist()
    coarse = situation(
        reduced,
        _by_topic(setting, problem.by_unit(opinions * share).clip(*_range(opinions))),
        aim,
        Schedule(len(gaps), gaps[:-1] or gaps[0]),
        None,
        setting.draws,
    )
    cap = np.minimum(problem.by_unit(problem.cap * share), 1)
    price = problem.by_unit(problem.cap * problem.price) / np.where(cap > 0, cap, 1)
    included = problem.by_unit(problem.included) > 0
    return replace(problem, situation=coarse, cap=cap, price=price, included=included)


def _range(values: Matrix) -> tuple[Matrix, Matrix]:
    return values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)


def _by_topic(setting: Situation, values: Matrix) -> Vector | pd.DataFrame:
    return values[0] if setting.topics is None else pd.DataFrame(values.T, columns=setting.topics)
