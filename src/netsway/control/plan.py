"""Plan campaigns on a budget, and find the cost of any plan."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from netsway.arrays import Indices, Matrix
from netsway.control.options import (
    DRAWS,
    Agents,
    Dates,
    Groups,
    Keyed,
    Limits,
    Numbers,
    Objective,
    Opinions,
    PlanOptions,
    Schedule,
    Span,
)
from netsway.control.problem import Problem, problem
from netsway.control.response import correction
from netsway.control.result import Plan, package, solve
from netsway.control.search import Search
from netsway.control.situation import situation
from netsway.data.names import locate
from netsway.errors import NetswayError, Option
from netsway.model.checks import require_network
from netsway.model.network import Network


def plan(
    net: Network,
    opinions: Opinions = None,
    *,
    goal: Keyed | pd.DataFrame | str,
    cap: Keyed,
    budget: float | None = None,
    campaigns: int | None = None,
    gap: Span | Sequence[Span] | None = None,
    dates: Dates | None = None,
    horizon: Span | None = None,
    objective: str | None = None,
    price: Keyed | None = None,
    contacts: Numbers | None = None,
    per_person: Keyed | None = None,
    per_campaign: Numbers | None = None,
    weights: Keyed | None = None,
    groups: Groups | None = None,
    group_budgets: Keyed | None = None,
    exclude: Agents = None,
    include: Agents = None,
    method: str | None = "search",
    draws: int = DRAWS,
) -> Plan:
    """Return the spend that brings opinions closest to the goal. The first campaign is now.

    A campaign moves agent i to `u * goal + (1 - u) * x`, with `0 <= u <= cap`, and takes
    `price * u` from the budget. Plans can tie, so only the cost is unique.

    Args:
        opinions: `Observations` or a path to them, from which the model works out the present
            state; a Series or array; a DataFrame of agents by topics; or None, to take everyone
            as equally far from the goal. Unknown opinions count as the mean of the rest.
        goal: A number, or one for each topic, group or agent. Among choices, a word.
        cap: How far one full contact moves a person. This, `price`, `per_person` and `weights`
            take a number, or one for each agent or group. A cap of 0 excludes.
        campaigns: How many. By default one, or as many as `dates` or a list of gaps describe.
        gap: The time between campaigns, or a list of such times. By default one period.
        dates: When the campaigns are, in place of `gap`.
        horizon: How long after the last campaign the cost is taken.
        objective: "lasting", "final" or "average". By default final if there is a horizon,
            average if nudges fade within the campaigns, and otherwise lasting.
        contacts: Whole people (or groups) a campaign, in place of a budget.
        per_person: The most full contacts with one person, over all campaigns.
        per_campaign: The most that one campaign may spend: a number, or one for each.
        weights: How much each opinion counts in the cost.
        groups: A label for each agent, or each group's members, who are then contacted alike.
        group_budgets: The most that each group named may receive.
        exclude: Agents whom no campaign contacts.
        include: Agents who get a full contact in the first campaign, whatever it brings.
        method: "search", or "water-filling" to try every split of the budget.
        draws: Networks drawn from an inferred one. The plan has the least mean cost over them.
    """
    options = PlanOptions(
        Objective(goal, objective, horizon, weights),
        Schedule(campaigns, gap, dates),
        Limits(
            cap,
            budget,
            price,
            contacts,
            per_person,
            per_campaign,
            groups,
            group_budgets,
            exclude,
            include,
        ),
        method or "search",
        draws,
    )
    return make_plan(net, opinions, options)


def make_plan(net: Network, opinions: Opinions, options: PlanOptions) -> Plan:
    """Do what `plan` does, with its keywords as one value."""
    return carry_out(pose(net, opinions, options), options.method)


def pose(net: Network, opinions: Opinions, options: PlanOptions) -> Problem:
    """Check what is asked, and return the problem that it describes."""
    require_network(net, "plan")
    aim, limits = options.objective, options.limits
    if options.method == "water-filling" and aim.kind is None and aim.horizon is None:
        aim = replace(aim, kind="lasting")  # It knows no other, whatever the anchors.
    return problem(
        situation(net, opinions, aim, options.schedule, limits.groups, options.draws), limits
    )


def carry_out(posed: Problem, method: str) -> Plan:
    posed.check_included()
    return _water_filled(posed) if method == "water-filling" else solve(posed)


def evaluate(
    net: Network,
    opinions: Opinions,
    spend: Plan | Keyed | pd.DataFrame,
    *,
    goal: Keyed | pd.DataFrame | str,
    gap: Span | Sequence[Span] | None = None,
    dates: Dates | None = None,
    horizon: Span | None = None,
    objective: str | None = None,
    weights: Keyed | None = None,
    groups: Groups | None = None,
    draws: int = DRAWS,
) -> float:
    """Return the cost of `spend`, on the same draws and with the same keywords as `plan`.

    `spend` holds u, agents by campaigns. A DataFrame or Series may leave out agents who get none.
    Where the network has measured what contacts do, the largest u is taken for a full contact.
    """
    require_network(net, "evaluate")
    pushes = _as_spend(net, spend.spend if isinstance(spend, Plan) else spend)
    aim, schedule = Objective(goal, objective, horizon, weights), Schedule(len(pushes), gap, dates)
    setting = situation(net, opinions, aim, schedule, groups, draws)
    full = spend.problem.cap.max() if isinstance(spend, Plan) else pushes.max(initial=0)
    if (response := correction(setting.net, float(full))) is not None:
        pushes *= response.effect
    return float(setting.course.outcome(pushes).mean())


def _as_spend(net: Network, spend: Plan | Keyed | pd.DataFrame) -> Matrix:
    """Return u as (campaigns, agents)."""
    size = len(net.agents)
    rows: Indices | slice = slice(None)
    if isinstance(spend, dict):
        spend = pd.DataFrame.from_dict(spend, orient="index")
    if isinstance(spend, pd.DataFrame) and spend.index.name == "campaign":
        raise NetswayError("spend has a row for each campaign. Give agents by campaigns: spend.T.")
    if labelled := isinstance(spend, pd.Series | pd.DataFrame):
        rows = locate(net.agents, spend.index, "spend")
        if len(np.unique(rows)) < len(rows):
            raise NetswayError("spend lists an agent twice. Give each agent one row.")
    try:
        values = np.asarray(spend, dtype=float)
    except (TypeError, ValueError):
        raise NetswayError("spend holds something other than numbers. Give u, 0 to 1.") from None
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or not (labelled or len(values) == size):
        raise NetswayError(
            f"spend has the shape {values.shape}. "
            f"Give a row for each of the {size:,} agents, and a column for each campaign."
        )
    wrong = ~((values >= 0) & (values <= 1 + 1e-9))
    if wrong.any():
        raise NetswayError(
            f"spend holds {values[wrong][0]:g}. It is a share of the way to the goal: give 0 to 1."
        )
    pushes = np.zeros((values.shape[1], size))
    pushes[:, rows] = np.minimum(values.T, 1)
    return pushes


def _water_filled(posed: Problem) -> Plan:
    from netsway.control.water_filling import water_fill

    setting, course = posed.situation, posed.course
    alike = posed.cap, setting.goal, setting.weights, course.timing.gaps
    limits = posed.per_campaign, posed.per_person
    if (
        posed.budget is None
        or course.objective != "lasting"
        or course.dynamics.irreversible
        or setting.units.member is not None
        or len(setting.start) > 1
        or setting.net.width > len(posed.cap)
        or setting.net.signed
        or posed.included.any()
        or np.any(posed.price != 1)
        or any(np.any(values != values.flat[0]) for values in alike)
        or any(np.isfinite(values).any() for values in limits)
    ):
        raise NetswayError(
            "Water-filling takes one budget, goal, cap and gap, the lasting objective, and no "
            "adoption, delays, news, lasting shocks or negative ties. Leave out {method} to use "
            "the default, search, which takes the rest.",
            "method-unsuited",
            method=Option("method"),
        )
    cap = float(posed.reach[0])
    spend = water_fill(
        setting.held(setting.net, setting.start[0]),
        setting.start[0],
        goal=float(setting.goal[0, 0]),
        budget=posed.budget * posed.effect,
        cap=cap,
        campaigns=course.campaigns,
        gap=float(course.timing.gaps[0]),
    )
    search = Search(posed)
    point = search.at(spend.T / (cap or 1))
    floor = search.relax()[1] if course.positive else None
    return package(posed, point.shares, point.costs, search.idle.costs, floor)
