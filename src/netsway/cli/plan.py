"""`netsway plan`: where a limited budget should go."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from netsway.cli.flags import Flag
from netsway.cli.inputs import EdgeList, Reading
from netsway.cli.loading import load_input
from netsway.cli.options import AnyInput, By, PlanningInference, flag, span, switch
from netsway.cli.output import Output, verdict_facts
from netsway.cli.plan_flags import Planning
from netsway.errors import NetswayError

if TYPE_CHECKING:
    from pandas import DataFrame

    from netsway.control.result import Plan
    from netsway.workflow.job import Job

MORE = "Comparisons"
FACTS = (
    *("cost", "low", "high", "cost_without", "gain", "gain_low", "gain_high", "bound"),
    *("objective", "horizon", "spillover", "spent", "contacts", "notes"),
)
BY_PLACE = ("cost_without", "cost", "gain", "gain_low", "gain_high", "spent", "contacts")
PROGRESS = ("done", "campaigns_left", "spent", "left", "when", "cap", "moved", "notes")
COLUMNS = ["campaign", "time", "agent", "spend", "contacts", "outlay"]


def plan(
    file: AnyInput,
    planning: Planning,
    reading: Reading,
    inference: PlanningInference,
    edge_list: EdgeList,
    out: Output,
    budget_curve: Annotated[
        bool, switch(MORE, "--budget-curve", "Show the cost at budgets up to twice this one.")
    ] = False,
    least_budget: Annotated[
        float | None, flag(MORE, "COST", "Find the least budget that reaches this cost.")
    ] = None,
    brief: Annotated[
        bool, switch(MORE, "--brief", "Skip the usual rules, other caps and the loss by group.")
    ] = False,
    listed: Annotated[
        str | None, flag(MORE, "NAMES", "Compare with your own picks: Ana,Bo or a table of ids.")
    ] = None,
    network: Annotated[
        Path | None,
        Flag(metavar="FILE", help="Plan on this saved network, in place of a fit to FILE."),
    ] = None,
    by: By = None,
    shared: Annotated[
        bool, Flag("--shared", help="With --by, split one budget among the villages.")
    ] = False,
) -> None:
    """Plan whom to contact in each campaign, on a limited budget.

    The cost is the mean distance from the goal. Add each week's opinions and a spend column to
    FILE and repeat the command: --budget and --campaigns are the totals.

    VALUES is a number; pairs such as 0.2,Ana=0 (a bare number serves the rest); a column of
    --nodes; or a file of agents and values.

    \b
    Example:
      netsway plan opinions.csv --goal 1 --budget 3 --cap 0.2 --campaigns 5
      netsway plan edges.csv --nodes people.csv --goal 1 --contacts 20 --cap 0.1
    """
    import pandas as pd

    from netsway.control import budgets
    from netsway.views.campaigns import group_members, progress_sentences
    from netsway.workflow.communities import contacts_by_person
    from netsway.workflow.places import places_of
    from netsway.workflow.planning import contact_table, explain_plan

    planning.check()
    if shared and by is None:
        raise NetswayError(
            "--shared splits the budget among villages. Name their column with --by."
        )
    if by and not shared and (budget_curve or least_budget is not None or listed):
        raise NetswayError("The comparisons need one plan. Add --shared, or pick one with --where.")
    job = load_input(
        file,
        reading,
        inference,
        edge_list,
        out,
        planning=True,
        goal=span(planning.goal),
        by=by,
        network=network,
    )
    places = None if by is None else places_of(job, by)
    if by is not None and not shared:
        _plan_places(job, by, planning, out)
        return
    best, progress = planning.carry_out(job)
    facts: dict[str, Any] = verdict_facts(job.network)
    if progress is not None:
        facts["progress"] = {name: getattr(progress, name) for name in PROGRESS}
        out.say(*progress_sentences(progress))
    if best is None:
        out.result("spend", pd.DataFrame(columns=COLUMNS), **facts)
        return

    facts |= {name: getattr(best, name) for name in FACTS} | {"unresolved": best.unresolved}
    if best.adopters is not None:
        facts |= {"adopters": vars(best.adopters), "confidence": best.confidence}
    out.say(*explain_plan(best), *best.notes, best.summary())
    if listed or not brief:
        facts |= _comparisons(best, _names(listed), out)
    if budget_curve:
        facts["budget_curve"] = budgets.budget_curve(best)
        out.aside(_shown(facts["budget_curve"]), "The cost at other budgets")
    if least_budget is not None:
        least = budgets.least_budget(best, least_budget)
        facts["least_budget"] = {name: getattr(least, name) for name in FACTS}
        out.say(f"The least that reaches a cost of {least_budget:g}:", least.summary())
    title = "Whom to contact" + ": the farthest from the goal" * (not best.spillover)
    table = contact_table(best, progress)
    if places is not None and "agent" in table:
        table.insert(0, str(by), places[table["agent"]].to_numpy())
        facts["places"] = table.groupby(by)[["contacts", "outlay"]].sum()
        out.aside(facts["places"], f"How the budget is split by {by}")
    if best.grouped:
        facts["members"] = contacts_by_person(best, progress)
        out.aside(group_members(facts["members"]), "Who is in those groups")
    out.result("spend", table, title, **facts)


def _plan_places(job: "Job", by: str, planning: Planning, out: Output) -> None:
    import pandas as pd

    from netsway.workflow.groups import stacked
    from netsway.workflow.places import plan_each

    plans = plan_each(planning.start(job), by, planning.options(job))
    rows = [{name: getattr(best, name) for name in BY_PLACE} for best in plans.values()]
    places = pd.DataFrame(rows, pd.Index(list(plans), name=by))
    notes = tuple(dict.fromkeys(note for best in plans.values() for note in best.notes))
    out.say(*notes, f"Each {by} has these limits to itself. --shared splits one budget among them.")
    out.aside(places, f"The plan of each {by}")
    table = stacked({label: best.table() for label, best in plans.items()}, by)
    facts = {"places": places, "notes": notes, **verdict_facts(job.network)}
    out.result("spend", table, "Whom to contact", **facts)


def _names(listed: str | None) -> list[Any] | None:
    from netsway.workflow.nodes import read_nodes

    if listed is None:
        return None
    if "," not in listed and Path(listed).is_file():
        return read_nodes(Path(listed)).index.tolist()
    return listed.split(",")


def _comparisons(best: "Plan", listed: list[Any] | None, out: Output) -> dict[str, Any]:
    from netsway.control.by_group import grouping_loss
    from netsway.control.rules import usual_rules

    facts = {"sensitivity": best.sensitivity, "usual_rules": usual_rules(best, listed)}
    out.say(best.survival())
    out.aside(_shown(facts["usual_rules"]), "Beside the usual rules")
    if best.grouped:
        facts["grouping_loss"] = grouping_loss(best)
        out.aside(facts["grouping_loss"], "What buying groups loses, as a share of the gain")
    return facts


def _shown(table: "DataFrame") -> "DataFrame":
    """Leave out intervals of no width, and a bound that does not exist."""
    certain = (table["low"] == table["high"]).all()
    return table.drop(columns=["low", "high"] if certain else []).dropna(axis=1, how="all")
