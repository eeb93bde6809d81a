"""Pool answers into steps of one length: a fast series into longer ones, or a log into a panel."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.bits import is_binary
from netsway.data.campaigns import place_campaigns
from netsway.data.clock import DAY, Clock, duration, whole_months
from netsway.data.limits import require_table
from netsway.data.options import Length
from netsway.data.table import OpinionTable, Table
from netsway.errors import Message, NetswayError, Option


class Replies(NamedTuple):
    """Agent `agent[k]` answered `value[k]` at the sample `row[k]`. Later answers come later."""

    row: Indices
    agent: Indices
    value: Vector

    def take(self, chosen: Array) -> "Replies":
        return Replies(self.row[chosen], self.agent[chosen], self.value[chosen])


def pool(data: Table, every: Length) -> Table:
    """Return steps of the length `every`: a number in the data's unit, or a text like "6 hours".

    A step holds each person's mean, or their last vote, and bears the time at which it starts.
    Drivers are averaged. Campaigns keep their times, and a contacted person's later answers in
    that step are left out, so that the step shows them before the contact.
    """
    row, agent = np.nonzero(data.values == data.values)
    return pool_answers(data, Replies(row, agent, data.values[row, agent].astype(float)), every)


def pool_answers(frame: Table, answers: Replies, every: Length) -> Table:
    """Pool `answers`, whose samples, campaigns and drivers are those of `frame`."""
    begins, clock = _step_starts(frame, every)
    run = frame.run_of(np.arange(len(begins)))
    fresh = np.append(True, (np.diff(begins) != 0) | (np.diff(run) != 0))
    step, first = np.cumsum(fresh) - 1, np.flatnonzero(fresh)
    starts = np.append(step[frame.starts[:-1]], len(first))
    if np.diff(starts).max() < 2:
        raise NetswayError(
            "{every} puts all answers into one step, and influence shows in change. Shorten it.",
            "one-step",
            every=Option("every", every),
        )
    width, spent = len(frame.agents), frame.campaigns
    require_table(len(first), width, len(answers.row), "the pooled answers")
    cell, value, parts = step[answers.row] * width + answers.agent, answers.value, {}
    if len(spent):
        campaign, reached = np.nonzero(spent.spend)
        contact = np.full(len(first) * width, len(step))
        np.minimum.at(contact, step[spent.row[campaign]] * width + reached, spent.row[campaign])
        before = answers.row <= contact[cell]
        cell, value = cell[before], value[before]
        when = frame.campaign_times
        when = when if clock is frame.clock else clock.times(frame.clock.labels(when))
        parts["campaigns"], _ = place_campaigns(
            begins[first], starts, run[spent.row], when, spent.spend
        )
    votes = frame.words is not None or is_binary(answers.value[:, None])
    values = (_last if votes else _means)(cell, value, len(first) * width).reshape(-1, width)
    period = duration(every, clock.unit, "every")
    note = Message(
        "Pooled the answers into {steps:,} steps of {length}, by each person's {rule}.",
        "pooled",
        steps=len(first),
        length=every if isinstance(every, str) else f"{period:g} {clock.unit or ''}".strip(),
        rule="mean" if not votes else "last vote" if frame.words is None else "last word",
        period=period,
    )
    return frame.replace(
        values=values,
        starts=starts,
        times=begins[first],
        period=period,
        clock=clock,
        drivers=_step_means(frame.drivers, first),
        notes=(*frame.notes, note),
        **parts,
    )


def _step_starts(data: OpinionTable, every: Length) -> tuple[Vector, Clock]:
    """Return the start of each sample's step, and the clock that counts it."""
    length = duration(every, data.clock.unit, "every")
    if not 0 < length < math.inf:
        raise NetswayError(
            "{every} is no length of a step. Give one above zero.", every=Option("every", every)
        )
    times, clock = data.times, data.clock
    if months := whole_months(every):
        dates = clock.labels(times)
        month = np.asarray(dates.year * 12 + dates.month - 1)
        anchor = 0 if 12 % months == 0 else month.min()  # Quarters and years are the calendar's.
        month = month - (month - anchor) % months
        dates = pd.DatetimeIndex((month - 1970 * 12).astype("datetime64[M]").astype("M8[us]"))
        clock = Clock.of(dates)
        return clock.times(dates), clock
    origin = times.min()
    if clock.unit == "day":  # Steps are counted from midnight.
        opening = pd.Timestamp(clock.label(origin))
        into_day = (opening - opening.normalize()) / DAY
        origin -= into_day if length >= 1 else into_day - _whole(into_day / length) * length
    begins = _whole((times - origin) / length) * length
    if clock.unit == "day" and origin != 0:
        # A label keeps whatever fraction of a millisecond the first answer had.
        return begins, Clock("day", pd.Timestamp(clock.label(origin)).round("ms"))
    return origin + begins, clock


def _whole(steps: Array) -> Array:
    return np.floor(steps + 1e-7)  # 0.3 / 0.1 is to give 3.


def _means(cell: Indices, value: Vector, size: int) -> Vector:
    counts = np.bincount(cell, minlength=size)
    sums = np.bincount(cell, value, size)
    return np.divide(sums, counts, out=np.full(size, np.nan), where=counts > 0)


def _last(cell: Indices, value: Vector, size: int) -> Vector:
    latest = np.full(size, -1)
    np.maximum.at(latest, cell, np.arange(len(cell)))
    return np.append(value, np.nan)[latest]


def _step_means(series: Matrix, first: Indices) -> Matrix:
    return np.add.reduceat(series, first) / np.diff(first, append=len(series))[:, None]
