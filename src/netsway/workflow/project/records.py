"""The table of opinions with a plan's next campaign written into it."""

import numpy as np
import pandas as pd

from netsway.control.result import Plan
from netsway.control.weekly import NextCampaign
from netsway.data.campaigns import place_campaigns
from netsway.data.names import positions
from netsway.workflow.project.outcome import Outcome


def with_contacts(outcome: Outcome, plan: Plan, progress: NextCampaign | None) -> pd.DataFrame:
    """Return the answers as a long table whose `spend` holds the first campaign of `plan` too.

    Someone in the network who never answered has no row, and cannot be recorded.
    """
    data, ids = outcome.answers, outcome.ids
    assert data is not None and ids is not None
    spend, places = np.zeros(len(data.agents)), positions(data.agents, ids)
    spend[places[places >= 0]] = plan.spend[0].to_numpy()[places >= 0]
    when = data.times[-1]
    if progress is not None:
        when = data.clock.times(pd.Index([progress.when]))[0]
    past = data.campaigns
    runs = np.append(data.run_of(past.row), len(data.runs) - 1)
    times = np.append(data.times[past.row] + past.delay, when)
    # A table has one cell for a person and a time, so two contacts there combine.
    kept = pd.DataFrame(1 - np.vstack([past.spend, spend])).groupby([runs, times]).prod()
    runs, times = (kept.index.get_level_values(level).to_numpy() for level in (0, 1))
    record, _ = place_campaigns(
        data.times, data.starts, runs, times, (1 - kept).to_numpy().round(12)
    )
    table = data.replace(campaigns=record).to_frame()
    if (traits := outcome.traits) is None:
        return table
    return table.join(traits.drop(columns=table.columns, errors="ignore"), "agent")
