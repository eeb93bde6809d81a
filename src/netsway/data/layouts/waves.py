"""Pool a survey's answers into waves, where people answer at different moments of each."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from netsway.arrays import Indices
from netsway.data.cells import distinct
from netsway.data.formats.sheet import Sheet
from netsway.data.layouts.roles import Roles

# Pooling has to merge a fair share of the times, and to fill at least half of the table.
_TIMES_PER_WAVE, _FILLED = 1.25, 0.5
# So few second answers within a wave are slips, for the reader to point out as duplicates.
_SLIPS = 0.02


def pool_waves(
    sheet: Sheet, roles: Roles, run: Indices | None, time: Indices, stamps: pd.Index
) -> tuple[Indices, pd.Index, list[str]]:
    """Return each row's time and the dates, pooled by the step in which agents answer once.

    A table with no such step is left as it is. A spend with no opinion keeps its own date.
    """
    if roles.agent is None or not isinstance(stamps, pd.DatetimeIndex):
        return time, stamps, []
    answered = sheet.frame[roles.opinion].notna().to_numpy()
    with sheet.located(roles.agent):
        agent, agents = distinct(sheet.frame[roles.agent])
    # A table that is nearly full already would overflow if it were pooled.
    if run is None and _TIMES_PER_WAVE * answered.sum() > (1 + _SLIPS) * len(stamps) * len(agents):
        return time, stamps, []
    agent, agents = pd.factorize(agent[answered])
    runs = 0 if run is None else run[answered].astype(np.int64)
    samples = pd.unique(runs * len(stamps) + time[answered])

    options = []
    for step, starts in _steps(stamps, samples % len(stamps)):
        wave = starts.factorize()[0]
        waves = len(pd.unique(samples - samples % len(stamps) + wave[samples % len(stamps)]))
        filled = len(agent) / max(waves * len(agents), 1)
        if len(samples) >= _TIMES_PER_WAVE * waves and _FILLED <= filled <= 1 + _SLIPS:
            cells = (runs * len(stamps) + wave[time[answered]]) * len(agents) + agent
            options.append((len(cells) - len(pd.unique(cells)), waves, step, starts))
    if not options:
        return time, stamps, []
    repeats, _, step, starts = min(options, key=lambda option: option[:2])
    if repeats > _SLIPS * len(agent):
        return time, stamps, []

    apart = False if roles.spend is None else ~answered & sheet.frame[roles.spend].notna()
    pooled, dates = starts.append(stamps)[time + len(stamps) * np.asarray(apart)].factorize(
        sort=True
    )
    return pooled, dates, [f"People answer at different times, so answers were pooled by {step}."]


def _steps(stamps: pd.DatetimeIndex, answered: Indices) -> Iterator[tuple[str, pd.DatetimeIndex]]:
    """Yield each calendar step, with the start of the one in which each stamp falls."""
    days = stamps.tz_localize(None).normalize()

    def back(count: pd.Index | int) -> pd.DatetimeIndex:
        starts = days - pd.to_timedelta(count, "D")
        return starts.tz_localize(stamps.tz, ambiguous=False, nonexistent="shift_forward")

    yield "day", back(0)
    for first in np.unique(days.day_of_week[answered]):
        starts = back((days.day_of_week - first) % 7)
        yield f"week, from {starts[0].day_name()}", starts
    yield "month", back(days.day - 1)
    yield "quarter", back((days - days.to_period("Q").start_time).days)
    yield "year", back(days.day_of_year - 1)
