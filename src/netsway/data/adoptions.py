"""Tables of adoptions: make one from events, and recognise one in a panel of 0s and 1s."""

from typing import Any

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.data.campaigns import place_campaigns
from netsway.data.clock import time_text
from netsway.data.events import NEVER, Events
from netsway.data.names import printable
from netsway.data.table import OpinionTable, Table
from netsway.errors import NetswayError, Option

# Were falls as likely as rises, this many changes would all be rises once in 128 tables.
_FEWEST_RISES = 7
_GLANCE = 64  # Samples. Votes nearly always show a fall this soon.


def with_events(
    kind: type[Table],
    events: Events,
    origins: Vector,
    samples: Indices,
    period: float,
    **parts: Any,
) -> Table:
    """Return a table whose runs begin at these times, and have so many samples a period apart."""
    starts = np.append(0, np.cumsum(samples))
    steps = np.arange(starts[-1]) - np.repeat(starts[:-1], samples)
    return kind.from_parts(
        **parts,
        events=events,
        starts=starts,
        times=np.repeat(origins, samples) + period * steps,
        period=period,
        binary=True,
        complete=not (events.step == NEVER).any(),
    )


def never_falls(data: OpinionTable) -> bool:
    """Whether these are adoptions: events, or 0s and 1s that rise often and never fall."""
    if data.events is not None:
        return True
    if not only_rises(data):
        return False
    runs = np.split(data.values, data.starts[1:-1])
    rises = (np.sum((values == 0).any(axis=0) & (values == 1).any(axis=0)) for values in runs)
    return bool(sum(rises) >= _FEWEST_RISES)


def only_rises(data: OpinionTable) -> bool:
    """Whether the answers are 0s and 1s, of which no 0 comes after a 1."""
    if data.bits is not None:
        if (data.bits[:-1][:_GLANCE] & ~data.bits[1:][:_GLANCE]).any():
            return False
    elif not data.binary or _falls(data.values[: min(data.starts[1], _GLANCE)]).any():
        return False
    return not any(_falls(values).any() for values in np.split(data.values, data.starts[1:-1]))


def as_adoptions(data: Table) -> Table:
    """Return a panel of 0s and 1s as events, a period apart. It must never fall.

    An adoption that a gap hides is put in the middle of the gap.
    """
    if data.events is not None:
        return data
    if data.words is not None:
        raise NetswayError(
            "Adoption is yes or no, and these answers are words. Map them to 0 and 1 with "
            "{values}, or leave {dynamics} out.",
            "not-binary",
            values=Option("values"),
            dynamics=Option("dynamics"),
        )
    if not data.binary:
        raise NetswayError(
            "Adoption is yes or no, and these answers are not all 0 or 1. If they are the times of "
            "adoption, name their column with {adopted}. Otherwise map them with {values}.",
            "not-binary",
            adopted=Option("adopted"),
            values=Option("values"),
        )
    origins = data.times[data.starts[:-1]]
    grid = np.rint((data.times - np.repeat(origins, np.diff(data.starts))) / data.period)
    records = [_records(data, run, grid.astype(np.int64)) for run in range(len(data.runs))]
    events = Events.of(*map(np.concatenate, zip(*records, strict=True)))
    kept = {name: getattr(data, name) for name in ("agents", "runs", "clock", "notes", "groups")}
    samples = grid[data.starts[1:] - 1].astype(np.int64) + 1
    table = with_events(type(data), events, origins, samples, data.period, **kept)
    if not len(spent := data.campaigns):
        return table
    when, run = data.campaign_times, data.run_of(spent.row)
    spent, _ = place_campaigns(table.times, table.starts, run, when, spent.spend)
    # Whoever adopts just after a contact was not persuaded by their sources.
    campaign, agent = np.nonzero(spent.spend)
    rows = table.starts[events.run] + events.until - 1
    size = len(data.agents)
    bought = np.isin(rows * size + events.agent, spent.row[campaign] * size + agent)
    until = events.until - (bought & events.counted)
    return table.replace(
        campaigns=spent, events=Events(events.run, events.agent, events.step, until)
    )


def _falls(values: Array) -> Array:
    """Mark each 0 that comes after a 1."""
    adopted = values == 1
    for power in range((len(values) - 1).bit_length()):  # `accumulate` is slow along a first axis.
        adopted[2**power :] |= adopted[: -(2**power)]
    return adopted & (values == 0)


def _records(data: OpinionTable, run: int, grid: Indices) -> tuple[Array, ...]:
    rows = slice(data.starts[run], data.starts[run + 1])
    values, grid = data.values[rows], grid[rows]
    if (falls := _falls(values)).any():
        row, agent = np.argwhere(falls)[0]
        raise NetswayError(
            "{who} goes from 1 back to 0 at {when}, and an adoption is never undone. Correct the "
            "table, or leave {option} out.",
            "adoption-falls",
            who=printable(data.agents[agent]),
            when=time_text(data.clock.label(data.times[rows][row])),
            option=Option("dynamics"),
            agents=data.agents[falls.any(axis=0)].tolist(),
        )
    yes, no = values == 1, values == 0
    adopts, waits = yes.any(axis=0), no.any(axis=0)
    first_yes, last_no = grid[yes.argmax(axis=0)], grid[::-1][no[::-1].argmax(axis=0)]
    step = np.where(adopts, np.where(waits, (last_no + first_yes + 1) // 2, first_yes), NEVER)
    until = np.where(adopts, step, last_no) * waits
    agent = np.flatnonzero(adopts | (until < grid[-1]))
    return np.full(len(agent), run), agent, step[agent], until[agent]


def window(data: Table, start: float, stop: float) -> Table:
    """Return the adoptions from time `start` to time `stop`. Earlier adopters keep their ages."""
    assert data.events is not None
    origins, steps = data.times[data.starts[:-1]], np.diff(data.starts) - 1
    first = np.clip(np.rint((start - origins) / data.period), 0, steps).astype(np.int64)
    last = np.clip(np.rint((stop - origins) / data.period), 0, steps).astype(np.int64)
    runs = np.flatnonzero(last > first)
    first, samples = first[runs], (last - first + 1)[runs]
    return with_events(
        type(data),
        data.events.select(runs, first, 1, samples),
        origins[runs] + first * data.period,
        samples,
        data.period,
        agents=data.agents,
        runs=data.runs[runs],
        clock=data.clock,
        groups=data.groups,
    )
