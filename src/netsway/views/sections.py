"""The report's figures, tables and notes, ready for the template."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from netsway.arrays import Array
from netsway.control.result import Plan
from netsway.data.files import index_as_columns
from netsway.views.contents import Contents
from netsway.views.explorer import community_table
from netsway.views.headlines import recipients
from netsway.views.history import draw_changes, draw_observations
from netsway.views.influence import draw_influence
from netsway.views.plan import draw_budgets, draw_plan, draw_rules
from netsway.views.style import figure, svg
from netsway.views.tables import Table, page_table
from netsway.views.words import counted, label, listed, number, percent

RANGE = {"low": "Low", "high": "High"}
ENDS = {"source": "Source", "target": "Listener"}


def figures(found: Contents, curve: pd.DataFrame | None) -> dict[str, str]:
    """Return each drawing that these findings call for, by name."""
    bars = min(len(found.ranking), 10)
    drawn = {}
    if found.ranked:
        drawn["influence"] = _drawn(draw_influence, 1.2 + 0.26 * bars, found.ranking, top=bars)
    if found.plan is not None:
        drawn["path"] = _drawn(draw_plan, 3.3, found.plan)
        drawn["budgets"] = _drawn(draw_budgets, 3.3, curve, found.plan)
    if found.plan is not None and found.plan.spillover:
        drawn["rules"] = _drawn(draw_rules, 2.2, found.rules)
    times = found.changes.times if found.changes else []
    if found.data is not None:
        drawn["history"] = _drawn(draw_observations, 3.1, found.data, changes=times)
    if found.changes and times:
        drawn["changes"] = _drawn(draw_changes, 3.1, found.changes.edges, top=10)
    return drawn


def _drawn(draw: Callable[..., None], height: float, *subject: Any, **options: Any) -> str:
    sheet, ax = figure(size=(5, height))
    draw(ax, *subject, **options)
    return svg(sheet, draw.__name__)


def tables(found: Contents, curve: pd.DataFrame | None, agents: pd.Index) -> dict[str, Table]:
    """Return each table that these findings call for, by name."""
    certain = [] if found.inferred else ["low", "high", "probability"]
    headings = {**ENDS, "weight": "Weight", **RANGE, "delay": "Delay", "probability": "Sure"}
    chance = {"probability": lambda chance: percent(chance) if chance < 0.995 else ">99%"}
    made = [page_table("ties", found.ties.drop(columns=certain), headings, agents, chance)]
    made += _model_tables(found, agents)
    if found.ranked:
        made += _ranking_tables(found, agents)
    if found.plan is not None and curve is not None:
        made += _plan_tables(found, found.plan, curve, agents)
    if found.changes and found.changes.times:
        headings = {"time": "When", **ENDS, "before": "Before", "after": "After"}
        made.append(page_table("changes", found.changes.edges, headings, agents))
    if found.validation is not None and found.validation.errors.count():
        errors = found.validation.errors.rename_axis("forecast").reset_index(name="error")
        made.append(page_table("check", errors, {"forecast": "Forecast", "error": "Error"}, agents))
    return {table.name: table for table in made}


def _ranking_tables(found: Contents, agents: pd.Index) -> list[Table]:
    shares = dict.fromkeys(("influence", "low", "high", "sooner"), percent)
    ranking = found.ranking.reset_index().drop(columns=[] if found.inferred else list(RANGE))
    people = {"agent": "Agent", "influence": "Influence", **RANGE}
    people |= {"sooner": f"Within {found.sooner}", "community": "Community"}
    groups = {"community": "Community", "size": "Size", "influence": "Influence", "agent": "Led by"}
    numbered = {**shares, "community": lambda number: str(number or "none")}
    return [
        page_table("influence", ranking, people, agents, numbered),
        page_table("communities", community_table(found), groups, agents, shares),
    ]


def _model_tables(found: Contents, agents: pd.Index) -> list[Table]:
    """Return the coefficients that are no ties, and the models that were weighed."""
    terms = found.network.terms().drop(columns=[] if found.inferred else list(RANGE))
    headings = {"agent": "Agent", "term": "Term", "value": "Value", **RANGE}
    made = [page_table("terms", terms, headings, agents, dict.fromkeys(["value", *RANGE], number))]
    if found.network.models is not None:
        models = index_as_columns(found.network.models)
        headings = {key: str(key).replace("_", " ").capitalize() for key in models}
        ticks = dict.fromkeys(models.select_dtypes(bool), lambda yes: "yes" * yes)
        made.append(page_table("models", models, headings, agents, ticks))
    return made


def _plan_tables(found: Contents, plan: Plan, curve: pd.DataFrame, agents: pd.Index) -> list[Table]:
    spend = {"campaign": "Campaign", "time": "When", "agent": "Who", "group": "Group"}
    spend |= {"contacts": "Contacts", "outlay": "Budget used"}
    costs = {
        "cost": "Distance" if plan.adopters is None else "Not adopted",
        **(RANGE if found.inferred else {}),
        "spent": "Spent",
    }
    budgets = {"budget": "Budget", "contacts": "Contacts a campaign", **costs}
    styles = {"contacts": number, "spent": number}
    made = [
        page_table("spend", found.contacts, spend, agents, styles | {"outlay": number}),
        page_table("budgets", curve.reset_index(), budgets, agents, styles),
    ]
    if plan.spillover:
        rules = {"rule": "Rule", **costs}
        made.append(page_table("rules", found.rules.reset_index(), rules, agents, styles))
    return made


def more_budget(plan: Plan, curve: pd.DataFrame) -> str:
    """Say what the largest budget of the curve would achieve, beside the plan."""
    if not plan.cost_without > 0:
        return ""
    if plan.adopters is not None and plan.gain > 0:
        twice = plan.adopters.added * (plan.cost_without - curve["cost"].iloc[-1]) / plan.gain
        added = number(plan.adopters.added)
        return f"This plan adds {added} adopters; twice as much, {number(twice)}."
    now, doubled = (percent(1 - c / plan.cost_without) for c in (plan.cost, curve["cost"].iloc[-1]))
    return f"This plan brings opinions {now} nearer the goal; twice as much, {doubled}."


def campaigns(found: Contents) -> list[tuple[str, str]]:
    """Return when each campaign is and whom it reaches, in words."""
    contacts = found.contacts
    lines = []
    for campaign, when in found.schedule.items():
        names = recipients(contacts[contacts["campaign"] == campaign])
        lines.append(
            (
                f"Campaign {campaign}, {when}",
                listed(names, 8 if len(names) > 20 else 20) or "nobody",
            )
        )
    return lines


def provenance(found: Contents) -> list[str]:
    """Say what was read, and what was done with it."""
    data, net = found.data, found.network
    if data is None:
        size = f"{counted(len(net.agents), 'agent')} and {counted(len(found.ties), 'tie')}"
        return [f"The network has {size}, with {net.dynamics} dynamics.", *net.notes]
    first, last = (label(data.clock.label(time)) for time in (data.times.min(), data.times.max()))
    runs = f" in {counted(len(data.runs), 'run')}" * (len(data.runs) > 1)
    size = f"{counted(len(data.agents), 'agent')} and {counted(len(data.times), 'sample')}{runs}"
    notes = dict.fromkeys([*data.notes, *net.notes])
    return [f"The table has {size}, from {first} to {last}.", *notes]


def terms(plan: Plan) -> str:
    """Say what the plan was asked for, and what it buys."""
    problem = plan.problem
    goals, caps = problem.situation.goal, problem.cap[problem.cap > 0]
    budget = "" if problem.budget is None else f" of a budget of {number(problem.budget)}"
    if plan.adopters is not None:
        taking = f"A contact takes with a chance of {_span(caps, percent)}. " if len(caps) else ""
        return (
            f"{taking}The plan buys {counted(plan.contacts, 'contact')}, spends "
            f"{number(plan.spent)}{budget}, and brings {plan.adopters}."
        )
    floor = (
        "" if plan.bound is None else f" On this model no plan can get below {number(plan.bound)}."
    )
    reach = f"One contact is taken to move a person {_span(caps, percent)} of the way there. "
    return (
        f"The goal is an opinion of {_span(goals, number)}. {reach if len(caps) else ''}"
        f"The plan buys {counted(plan.contacts, 'contact')}, spends {number(plan.spent)}{budget}, "
        f"and leaves a mean distance from the goal of {number(plan.cost)}.{floor}"
    )


def _span(values: Array, style: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys([style(values.min()), style(values.max())]))
