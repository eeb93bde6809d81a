"""The table of opinions with a plan's next campaign written into it."""

import numpy as np
import pandas as pd

from netsway.control.result import Plan
from netsway.control.weekly import NextCampaign
from netsway.data.campaigns import place_campaigns
from netsway.data.names import positions
from netsway.data.observations import Observations


def with_contacts(
    data: Observations, plan: Plan, progress: NextCampaign | None, ids: pd.Index
) -> pd.DataFrame:
    """Return `data` as a long table whose `spend` holds the first campaign of `plan` too.

    `ids` are the plan's agents as `data` names them. Those whom it lacks cannot be recorded.
    """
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
    return data.replace(campaigns=record).to_frame()
