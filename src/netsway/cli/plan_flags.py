"""The flags that describe a plan, and how they become the keywords of `plan`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from netsway.cli.options import flag, given, span, switch
from netsway.cli.output import as_flag
from netsway.errors import NetswayError, Option

if TYPE_CHECKING:
    from pandas import Index, Series

    from netsway.control.options import Keyed, PlanOptions
    from netsway.control.result import Plan
    from netsway.control.weekly import NextCampaign
    from netsway.workflow.job import Job

PLAN, LIMITS = "The plan", "Further limits"
Text = str | None


@dataclass(frozen=True)
class Planning:
    goal: Annotated[
        Text,
        flag(PLAN, "VALUES", "The opinion or word to move toward; may differ by topic or group."),
    ] = None
    budget: Annotated[
        float | None, flag(PLAN, "NUMBER", "The total of price times spend, past campaigns too.")
    ] = None
    cap: Annotated[
        Text, flag(PLAN, "VALUES", "The share of the way to the goal that a contact moves someone.")
    ] = None
    contacts: Annotated[
        Text, flag(PLAN, "N[,N]", "Whole people a campaign, in place of a budget.")
    ] = None
    campaigns: Annotated[int | None, flag(PLAN, "N", "Campaigns in all. By default 1.")] = None
    gap: Annotated[
        Text, flag(PLAN, "TIME[,TIME]", 'Between campaigns: 2, "2 weeks" or inf. One period.')
    ] = None
    dates: Annotated[
        Text, flag(PLAN, "DATE,DATE", "When the campaigns are, in place of --gap.")
    ] = None
    horizon: Annotated[Text, flag(PLAN, "TIME", "Take the cost this long after the last.")] = None
    objective: Annotated[Text, flag(PLAN, "NAME", "lasting, final or average.")] = None
    method: Annotated[Text, flag(PLAN, "NAME", "search (the default) or water-filling.")] = None
    draws: Annotated[int | None, flag(PLAN, "N", "Plausible networks to plan for. 32.")] = None
    new_run: Annotated[
        bool, switch(PLAN, "--new-run", "Plan a new cascade, in which nobody has adopted yet.")
    ] = False
    price: Annotated[Text, flag(LIMITS, "VALUES", "What a spend of 1 costs. By default 1.")] = None
    weights: Annotated[Text, flag(LIMITS, "VALUES", "How much each opinion counts.")] = None
    per_person: Annotated[Text, flag(LIMITS, "VALUES", "The most contacts with one person.")] = None
    per_campaign: Annotated[Text, flag(LIMITS, "N[,N]", "The most that a campaign spends.")] = None
    groups: Annotated[
        Text,
        flag(
            LIMITS,
            "WHICH",
            "Spend by group: a file (agent, group), a column of --nodes, auto to find "
            "communities, or how many to find.",
        ),
    ] = None
    group_budgets: Annotated[Text, flag(LIMITS, "GROUP=N,...", "The most for each group.")] = None
    exclude: Annotated[
        list[str] | None, flag(LIMITS, "NAME", "Never contact this agent. Repeat for more.")
    ] = None
    include: Annotated[
        list[str] | None, flag(LIMITS, "NAME", "Contact this agent next. Repeat for more.")
    ] = None

    def check(self) -> None:
        """Refuse missing flags before the work of inference."""
        if self.goal is None or self.cap is None:
            raise NetswayError(
                "A plan needs --goal, the opinion to move toward, and --cap, the share of the way "
                "there that one contact moves a person. For example: --goal 1 --cap 0.2 --budget 3."
            )
        if not given(self).keys() & {"budget", "contacts", "per_campaign", "group_budgets"}:
            raise NetswayError("A plan needs a limit. Give --budget, or --contacts a campaign.")

    def start(self, job: "Job") -> "Job":
        return job.new_run() if self.new_run else job

    def carry_out(self, job: "Job") -> "tuple[Plan | None, NextCampaign | None]":
        return self.start(job).plan(self.options(job))

    def options(self, job: "Job") -> "PlanOptions":
        """Return the flags as one value. Names and columns in them are those of `job`."""
        import pandas as pd

        from netsway.control.options import PlanOptions

        keywords = given(self)
        keywords.pop("new_run", None)
        kinds = [job.network.agents]
        if self.groups is not None:
            keywords["groups"] = _groups(self.groups, job)
            kinds.insert(0, pd.Index(keywords["groups"].unique()))
        for name in keywords.keys() & {"goal", "cap", "price", "weights", "per_person"}:
            if name == "goal" and job.network.dynamics.worded:
                continue
            topics = job.network.topics
            more = [topics] if name == "goal" and topics is not None else []
            keywords[name] = _values(keywords[name], name, job, [*more, *kinds])
        for name in keywords.keys() & {"contacts", "per_campaign", "gap", "dates", "horizon"}:
            items = [span(item.strip()) for item in keywords[name].split(",")]
            keywords[name] = items[0] if len(items) == 1 and name != "dates" else items
        if self.group_budgets is not None:
            keywords["group_budgets"] = _values(self.group_budgets, "group_budgets", job, kinds[:1])
        return PlanOptions.of(**keywords)


def _values(text: str, name: str, job: "Job", kinds: "list[Index]") -> "Keyed":
    """Read a number, NAME=NUMBER pairs with an optional number for the rest, or a column."""
    from netsway.data.names import name_key

    option = as_flag(Option(name))
    if isinstance(number := span(text), float):
        return number
    if "=" not in text:
        return _column(text, option, job)
    items = [item.rpartition("=") for item in text.split(",")]
    values = {name_key(key): span(value) for key, _, value in items}
    if not all(isinstance(value, float) for value in values.values()):
        raise NetswayError(f"{option} {text}: write NAME=NUMBER, with commas between the pairs.")
    if (rest := values.pop("", None)) is None:
        return values
    names = [set(map(name_key, kind)) for kind in kinds]
    return dict.fromkeys(next((n for n in names if values.keys() <= n), names[-1]), rest) | values


def _column(text: str, option: str, job: "Job") -> "Series":
    """Return the column of --nodes called `text`, or the second column of the file `text`."""
    from netsway.data.names import listing
    from netsway.workflow.columns import column_of
    from netsway.workflow.nodes import read_nodes

    if job.nodes is not None and (column := column_of(job.nodes, [text])) is not None:
        return column
    if not Path(text).is_file():
        columns = [] if job.nodes is None else list(job.nodes.columns)
        raise NetswayError(
            f"{option} {text}: that is no number, no file and no column of --nodes"
            f"{f' ({listing(columns, 12)})' if columns else ''}. Give one of these."
        )
    table = read_nodes(Path(text))
    named = column_of(table, [option[2:], option[2:-1]])
    if named is None and len(table.columns) != 2:
        raise NetswayError(
            f"{text}: give {option} a file with two columns, the agent and then its value, "
            f"or call the column {option[2:].removesuffix('s')!r}."
        )
    return table[table.columns[1]] if named is None else named


def _groups(text: str, job: "Job") -> "Series":
    if text != "auto" and not text.isdecimal():
        return _column(text, "--groups", job)
    from netsway.analysis.communities import communities

    return communities(job.network, None if text == "auto" else int(text))
