"""Sort the rows of a table into samples: one for each time of each run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Vector
from netsway.data.cells.column import recode
from netsway.data.layouts.roles import Roles
from netsway.data.options import ReadOptions
from netsway.data.pivot.labels import labels_in
from netsway.data.pivot.times import row_times
from netsway.data.pivot.waves import find_waves
from netsway.errors import Message, Option


@dataclass(frozen=True)
class Entries:
    """The rows of a long table: whose each is, and its answer and its spend, or NaN."""

    agent: Array
    agents: pd.Index
    answer: Vector
    spend: Vector | None


@dataclass(frozen=True)
class Samples:
    """Row r of the table belongs to sample `of_row[r]`. Samples are in order of run and time."""

    of_row: Array
    run: Indices
    stamps: pd.Index
    runs: pd.Index
    topics: pd.Index | None  # The topic of each run.
    moment: Array  # Orders the rows by their own times, before any were pooled into waves.
    notes: list[Message]


def find_samples(roles: Roles, options: ReadOptions, entries: Entries | None = None) -> Samples:
    """Return the samples that the columns of time, run and topic define."""
    run, runs, topics = _runs(roles)
    if roles.time:
        series = [] if entries is None else [entries.agent, *([] if run is None else [run])]
        time, stamps, notes = row_times(roles, options, series)
    else:
        time = np.arange(len(roles.sheet.frame))
        time = time if run is None else pd.Series(run).groupby(run).cumcount().to_numpy()
        stamps = pd.RangeIndex(time.max() + 1)
        template = "No column holds times, so each row is the next step. Name one with {option}."
        notes = [Message(template, "no-times", option=Option("time"))]
    moment = time
    if entries is not None and options.every is None:
        time, stamps, pooled = _in_waves(entries, run, time, stamps)
        notes += pooled
    if run is None:
        return Samples(time, np.zeros(len(stamps), np.int64), stamps, runs, topics, moment, notes)
    of_row, keys = _pairs(run, time, len(stamps))
    run, own = np.divmod(keys, len(stamps))
    return Samples(of_row, run, stamps[own], runs, topics, moment, notes)


def _in_waves(
    entries: Entries, run: Array | None, time: Array, stamps: pd.Index
) -> tuple[Array, pd.Index, list[Message]]:
    """Give each answer the time of its wave. A spend with no opinion keeps its own."""
    if run is None and len(time) == len(stamps) * len(entries.agents):
        return time, stamps, []
    known = ~np.isnan(entries.answer)
    runs = np.zeros(known.sum(), np.int64) if run is None else run[known].astype(np.int64)
    found = find_waves(stamps, time[known], runs, entries.agent[known], entries.answer[known])
    if found is None:
        return time, stamps, []
    step, starts = found
    apart = False if entries.spend is None else ~known & ~np.isnan(entries.spend)
    time, stamps = starts.append(stamps)[time + len(stamps) * np.asarray(apart)].factorize(
        sort=True
    )
    template = "People answer at different times, so answers were pooled by {step}."
    return time, stamps, [Message(template, "waves", step=step)]


def _runs(roles: Roles) -> tuple[Array | None, pd.Index, pd.Index | None]:
    """Return each row's run, the labels of the runs, and their topics."""
    sheet = roles.sheet
    run, runs = (None, pd.RangeIndex(1)) if roles.run is None else labels_in(sheet, roles.run)
    if roles.topic is None:
        return run, runs, None
    topic, topics = labels_in(sheet, roles.topic)
    if run is None:
        return topic, topics, topics
    run, keys = _pairs(topic, run, len(runs))
    topics, runs = topics[keys // len(runs)], runs[keys % len(runs)]
    if not runs.is_unique:
        runs = pd.Index([f"{topic} {label}" for topic, label in zip(topics, runs, strict=True)])
    return run, runs, topics


def _pairs(major: Array, minor: Array, minors: int) -> tuple[Array, Indices]:
    """Return a code for each pair of codes, and the sorted pairs as major * minors + minor."""
    codes, keys = pd.factorize(major.astype(np.int64) * minors + minor, size_hint=1024)
    order = keys.argsort()
    return recode(codes, order.argsort()), keys[order]
