"""From a table, or a network, and a caller's keywords to a plan."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import pandas as pd

from netsway.analysis.explanation import explain_long_run
from netsway.control.options import PLAN_KEYWORDS, Keyed, Opinions, PlanOptions
from netsway.control.result import Plan
from netsway.control.weekly import NextCampaign, continue_campaigns
from netsway.data.names import listing
from netsway.errors import NetswayError, Option
from netsway.inference.options import METHODS, FitOptions
from netsway.model.network import Network
from netsway.workflow.fitting import Data, fit_request, fit_table
from netsway.workflow.job import Job


def next_campaign(
    data: Data,
    net: Network | None = None,
    *,
    goal: Keyed | pd.DataFrame | str,
    opinions: Opinions = None,
    **options: Any,
) -> NextCampaign:
    """Plan what remains, given observations whose `spend` records the campaigns so far.

    The keywords are those of `plan`, and describe all the campaigns, past ones included: so the
    same call serves every week. Only the last run's campaigns count. Unless `net` is given it is
    `infer(data)`, whose keywords are taken too. `opinions` stand in for the table's present state.
    """
    planning, fitting = split_keywords({"goal": goal, **options})
    asked = PlanOptions.of(**planning)
    job = start_job(data if net is None else net, fitting, goal)
    job = job if job.data is not None else Job.following(job.network, data)
    assert job.data is not None
    return continue_campaigns(job.network, job.data, asked, opinions)


def contact_table(plan: Plan, progress: NextCampaign | None) -> pd.DataFrame:
    """Return the plan's table, with the numbers and dates that its campaigns have in the series."""
    table = plan.table()
    if progress is None:
        return table
    dates = [progress.dates[campaign - 1] for campaign in table["campaign"]]
    return table.assign(time=dates, campaign=table["campaign"] + progress.done)


def split_keywords(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the keywords of `plan`, and the rest. Both have a `method`, so its value decides."""
    planning = PLAN_KEYWORDS - ({"method"} if keywords.get("method") in tuple(METHODS) else set())
    return (
        {name: value for name, value in keywords.items() if name in planning},
        {name: value for name, value in keywords.items() if name not in planning},
    )


def start_job(subject: Data | Network, keywords: Mapping[str, Any], goal: object = None) -> Job:
    """Return the job of a `Network`, or of observations and the keywords of `infer`."""
    if not isinstance(subject, Network):
        data, options, check = fit_request(subject, keywords)
        return Job.of(fit_table(data, for_plan(options, goal), check))
    if keywords:
        raise NetswayError(
            "{option} is no option of a plan, and a given network needs no inference. "
            "Leave it out.",
            "unknown-option",
            option=Option(min(keywords)),
        )
    return Job(subject)


def for_plan(options: FitOptions, goal: object) -> FitOptions:
    """Return the options of the fit behind a plan toward `goal`.

    Past campaigns may have pushed elsewhere, so the fit finds that out, just as `infer` does.
    A paper's method cannot, and takes the plan's goal.
    """
    if options.method != "bayes" and isinstance(goal, Real):
        return replace(options, goal=float(goal))
    return options


def explain_plan(plan: Plan) -> list[str]:
    """Say why a plan favours those it does, where closed groups or unresolved sources decide."""
    lasting = plan.objective == "lasting" and plan.spillover
    sentences = explain_long_run(plan.network) if lasting else []
    if len(plan.unresolved) and plan.spillover:
        sentences.append(
            f"The data cannot yet tell apart the sources of {listing(plan.unresolved)}, "
            "so the plan hedges between them."
        )
    return sentences
