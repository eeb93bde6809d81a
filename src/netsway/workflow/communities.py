"""The communities of a job's network."""

from dataclasses import replace

import pandas as pd

from netsway.analysis.communities import (
    Communities,
    communities,
    describe_communities,
    seed_communities,
)
from netsway.control.options import Span
from netsway.errors import NetswayError, Option
from netsway.workflow.job import Job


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
