"""The communities of a job's network, and the people behind a plan's groups."""

from dataclasses import replace

import pandas as pd

from netsway.analysis.communities import (
    Communities,
    communities,
    describe_communities,
    seed_communities,
)
from netsway.control.options import Span
from netsway.control.result import Plan
from netsway.control.weekly import NextCampaign
from netsway.errors import NetswayError, Option
from netsway.workflow.job import Job
from netsway.workflow.planning import contact_table


def find_communities(
    job: Job, count: int | None, around_seeds: bool, horizon: Span | None
) -> tuple[pd.Series, Communities]:
    """Return each agent's label, and a summary. It names leaders only if the job has a ranking."""
    if not around_seeds:
        labels = communities(job.network, count)
    elif job.fitted is None or count is None:
        raise NetswayError(
            "Seeds are picked from opinions over time, not from a network, and need a {option}.",
            "missing-option",
            option=Option("count"),
        )
    else:
        labels = seed_communities(job.fitted.present, count)
    found = describe_communities(job.network, labels, horizon=horizon)
    return labels, found if job.ranked else replace(found, table=found.table[["size"]])


def plan_groups(plan: Plan) -> pd.Series:
    """Return each agent's group, in a plan that spends by group."""
    units = plan.problem.situation.units
    return pd.Series(units.labels[units.member], units.agents.rename("agent"), name="group")


def contacts_by_person(plan: Plan, progress: NextCampaign | None) -> pd.DataFrame:
    """Return `contact_table` with a row for each person, and their `share` of a full contact.

    A group's row becomes one for each of its members who may be contacted.
    """
    problem = plan.problem
    table = contact_table(plan, progress).assign(share=plan.shares[plan.shares != 0])
    if not plan.grouped:
        return table
    members = plan_groups(plan).reset_index()
    members = members.assign(
        spend=problem.cap, contacts=plan.network.sizes, outlay=problem.cap * problem.price
    )
    table = table[["campaign", "time", "group", "share"]].merge(members[problem.cap > 0])
    amounts = table[["spend", "contacts", "outlay"]].mul(table["share"], axis=0)
    return table[["campaign", "time", "group", "agent"]].join([amounts, table["share"]])
