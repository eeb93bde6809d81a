"""Opinions over time: the input of inference, and the output of simulation."""

import os
from typing import TypeAlias

import pandas as pd

from netsway.arrays import Matrix
from netsway.data import export
from netsway.data.assemble import assemble, check_period
from netsway.data.campaigns import Campaigns
from netsway.data.cells.column import folded
from netsway.data.headings import ANY_AGENT, ANY_TIME
from netsway.data.layouts.wide import may_hold_times
from netsway.data.options import Length, ReadOptions, Source
from netsway.data.pivot.build import read_opinions
from netsway.data.raw import Labels, Named, Runs
from netsway.data.table import OpinionTable
from netsway.errors import NetswayError

# In a DataFrame given as opinions, no agent is called any of these. One may be called t or Day.
_TIME_COLUMNS = ("time", "date", "round", "wave", "timestamp", "datetime", "created_at")


class Observations(OpinionTable):
    """Opinions of agents over time, in one or more runs. No step spans two runs.

    `data` is an array or DataFrame (time, agents), an array (runs, time, agents), a list of runs
    of any lengths, or a dict of such data by topic. NaN is missing. A float64, float32, int8 or
    bool array is kept without a copy, so leave it unchanged afterwards.

    Samples are `period` apart (1 by default), unless `times` or a DataFrame's index gives their
    numbers or dates. `spend` holds each contact's u, applied just after the opinion of the same
    time: in the shape of `data`, or as a DataFrame whose times may fall between samples.
    `drivers` are outside series with a row per sample. `topics` has a label per run, and
    `agents` a name per column. With `choices`, text is words without an order, whatever it says.
    """

    def __init__(
        self,
        data: "AnyOpinions",
        *,
        period: Length | None = None,
        times: Labels | None = None,
        spend: Runs | None = None,
        drivers: Named | None = None,
        topics: Labels | None = None,
        agents: Labels | None = None,
        choices: bool = False,
    ) -> None:
        if isinstance(data, Observations) or has_time_column(data):
            if any(given is not None for given in (times, spend, drivers, topics, agents)):
                raise NetswayError(
                    "These data have their own times. Give the opinions alone, "
                    "or name the other columns in netsway.read."
                )
            vars(self).update(vars(as_observations(data, period, choices)))
        else:
            vars(self).update(
                assemble(data, period, times, spend, drivers, topics, agents, choices)
            )

    @property
    def summary(self) -> str:
        """One line on the people, the waves and the scale, in which a misreading shows."""
        return export.summary(self)

    def to_numpy(self) -> Matrix:
        """Return floats of shape (runs, time, agents), with NaN after the end of a short run."""
        return export.to_numpy(self)

    def to_frame(self) -> pd.DataFrame:
        """Return a long table that `read` reads back. Drivers need naming again, with `drivers`."""
        return export.to_frame(self)


AnyOpinions: TypeAlias = Observations | Source | Named


def as_observations(
    data: AnyOpinions, period: Length | None = None, choices: bool = False
) -> Observations:
    """Return any form of opinions as `Observations`: raw data, a table with a time column, a path.

    Times that only count the samples are stretched to `period`. Other times stay as they are.
    """
    if isinstance(data, str | os.PathLike) or has_time_column(data):
        data = read_opinions(Observations, data, ReadOptions(choices=choices or None))
    if not isinstance(data, Observations):
        return Observations(data, period=period, choices=choices)
    if period is None or (step := check_period(period, data.clock.unit)) == data.period:
        return data
    if data.period != 1 or data.clock.unit is not None:
        return data.replace(period=step, times=data.times)
    spent = data.campaigns
    stretched = Campaigns(spent.row, spent.delay * step, spent.spend)
    return data.replace(period=step, times=data.times * step, campaigns=stretched)


def has_time_column(data: object) -> bool:
    if not isinstance(data, pd.DataFrame) or data.columns.dtype.kind != "O":
        return False
    keys = list(map(folded, data.columns.tolist()))
    names = set(keys)
    if not names.isdisjoint(_TIME_COLUMNS):
        return True
    if any(names >= {"agent", held} for held in ("opinion", "adopted")):
        return True
    named = [data.iloc[:, k] for k, key in enumerate(keys) if key in ANY_TIME]
    # A person's few answers may be in order too. Times repeat only where a column tells rows apart.
    may_repeat = len(named) > 1 or not names.isdisjoint({*ANY_AGENT, "run", "topic"})
    return any(may_hold_times(column) and (may_repeat or column.is_unique) for column in named)
