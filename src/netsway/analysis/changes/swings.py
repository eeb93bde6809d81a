"""The pairs whose delayed information moves most over a sliding window."""

import numpy as np
import pandas as pd

from netsway.information.window import SlidingInformation


def largest_swings(sliding: SlidingInformation, count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the `count` pairs with the widest range of information, and their course over time."""
    values, agents, times = sliding.values, sliding.agents, sliding.times
    swing = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values), nan=-1.0)
    np.fill_diagonal(swing, -1)
    best = np.argsort(-swing, axis=None, kind="stable")[: min(count, (swing >= 0).sum())]
    source, target = np.divmod(best, len(agents))
    course = values[:, source, target]
    pairs = pd.DataFrame({"source": agents[source], "target": agents[target]})
    series = pairs.loc[pairs.index.repeat(len(times))].reset_index(drop=True)
    series.insert(0, "time", times[np.tile(np.arange(len(times)), len(pairs))])
    pairs = pairs.assign(
        lowest=np.nanmin(course, axis=0),
        lowest_at=times[np.nanargmin(course, axis=0)],
        highest=np.nanmax(course, axis=0),
        highest_at=times[np.nanargmax(course, axis=0)],
    )
    return pairs, series.assign(information=course.T.ravel())
