"""Check raw opinions, times, spend and drivers, and make the parts of `Observations` from them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.bits import blocks
from netsway.data.campaigns import place_campaigns
from netsway.data.cells.dates import index_times, parse_times
from netsway.data.choices import raw_choices
from netsway.data.clock import Clock, duration, time_text, usual_step
from netsway.data.names import locate, printable
from netsway.data.options import Length
from netsway.data.raw import (
    Labels,
    Named,
    Runs,
    StackedRuns,
    join,
    per_sample,
    sample_rows,
    stack,
    stack_drivers,
)
from netsway.errors import NetswayError

Parts = dict[str, Any]


def assemble(
    data: Named,
    period: Length | None,
    times: Labels | None,
    spend: Runs | None,
    drivers: Named | None,
    topics: Labels | None,
    names: Labels | None,
    insist: bool = False,
) -> Parts:
    """Return the attributes of `Observations`, from the arguments of its constructor."""
    data, choices = raw_choices(data, insist)
    if isinstance(data, Mapping) and data:
        each = [stack(raw, "opinions") for raw in data.values()]
        topics = [topic for topic, part in zip(data, each, strict=True) for _ in part.runs]
        given = join(each, "opinions")
    else:
        given = stack(data, "opinions")
    values, starts = given.values, given.starts
    if not values.size or not np.diff(starts).all():
        raise NetswayError(
            "The opinions, or one of their runs, are empty. Give (time, agents) values."
        )
    agents = pd.RangeIndex(values.shape[1]) if given.columns is None else given.columns
    if names is not None:
        agents = pd.Index(names if np.iterable(names) and not isinstance(names, str) else [names])
        if len(agents) != values.shape[1] or not agents.is_unique:
            raise NetswayError(f"agents needs {values.shape[1]:,} different names, one a column.")
    parts: Parts = {
        "agents": agents,
        "runs": given.runs,
        "starts": starts,
        "values": values,
        "notes": (),
    }
    if choices is not None:
        parts |= {"words": choices.words, "notes": (choices.note,)}
    parts["complete"] = _check_values(values, agents)
    parts |= _timing(given, times, period)
    if drivers is not None:
        parts["drivers"], parts["driver_names"] = stack_drivers(drivers, given)
    if topics is not None:
        parts |= topic_parts(topics, len(given.runs))
    spent = None if spend is None else _spend_rows(spend, given, parts)
    _sort_by_time(parts)
    if parts["period"] is None:
        parts["period"] = usual_step(parts["times"], starts)
    if drivers is not None:
        parts["drivers"], notes = fill_drivers(parts["drivers"], starts, parts["driver_names"])
        parts["notes"] += notes
    if spent is not None:
        parts["campaigns"], notes = place_campaigns(parts["times"], starts, *spent)
        parts["notes"] += notes
    return parts


def check_period(period: Length | None, unit: str | None) -> float:
    """Return the time between samples in `unit`."""
    length = duration(period, unit, "period")
    if not 0 < length < np.inf:
        raise NetswayError(f"period is {period!r}. Give the time between samples, above zero.")
    return length


def topic_parts(topics: Labels | None, runs: int) -> Parts:
    """Return the distinct topics and the topic of each run, from a label per run."""
    if np.asarray(topics, object).shape != (runs,):
        raise NetswayError(f"topics needs one label for each of the {runs:,} runs. Give a list.")
    run_topic, labels = pd.Index(topics).factorize(use_na_sentinel=False)
    return {"topics": labels, "run_topic": run_topic.astype(np.int64)}


def fill_drivers(
    drivers: Matrix, starts: Indices, names: tuple[str, ...]
) -> tuple[Matrix, tuple[str, ...]]:
    """Return the drivers with each gap holding the value before it, and a note if there was one."""
    gaps = np.isnan(drivers)
    if (useless := np.isinf(drivers).any(axis=0) | gaps.all(axis=0)).any():
        name = printable(names[useless.argmax()])
        raise NetswayError(
            f"The driver {name} is empty or infinite. Give finite numbers, or leave it out."
        )
    if not gaps.any():
        return drivers, ()
    run = _run_of_each(starts)
    filled = pd.DataFrame(drivers).groupby(run).ffill().groupby(run).bfill()
    note = f"Filled {gaps.sum():,} missing values of the drivers from the samples beside them."
    return np.array(filled.fillna(filled.mean()), order="C"), (note,)


def _run_of_each(starts: Indices) -> Indices:
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def _check_values(values: Array, agents: pd.Index) -> bool:
    """Refuse infinite values, and return whether every value is known."""
    complete, known = True, False
    for rows in blocks(*values.shape) if values.dtype.kind == "f" else ():
        block = values[rows]
        if np.isfinite(block).all():
            known = True
            continue
        if np.isinf(block).any():
            row, agent = np.argwhere(np.isinf(block))[0]
            raise NetswayError(
                f"The opinion of agent {printable(agents[agent])} in row {rows.start + row} is "
                "infinite. Correct it, or mark it as missing with NaN."
            )
        complete, known = False, known or not np.isnan(block).all()
    if not (complete or known):
        raise NetswayError("Every opinion is missing. Give numbers, with NaN only for the gaps.")
    return complete


def _timing(given: StackedRuns, times: Labels | None, period: Length | None) -> Parts:
    """Return the times, clock and period: from `times`, from a DataFrame's index, or by count."""
    stamps = None
    if times is not None:
        stamps = parse_times(pd.Index(per_sample(times, given.starts, "times")))
    elif given.index is not None:
        stamps = index_times(given.index)
    clock = Clock() if stamps is None else Clock.of(stamps)
    step = None if period is None else check_period(period, clock.unit)
    if stamps is None:
        count = np.arange(given.starts[-1]) - np.repeat(given.starts[:-1], np.diff(given.starts))
        return {"times": count * (step or 1.0), "clock": clock, "period": step or 1.0}
    counted = (
        step
        and times is None
        and stamps.dtype.kind in "iu"
        and usual_step(np.unique(stamps), given.starts[:0]) == 1
    )
    return {
        "times": clock.times(stamps) * (step if step and counted else 1.0),
        "clock": clock,
        "period": step,
    }


def _sort_by_time(parts: Parts) -> None:
    times, starts = parts["times"], parts["starts"]
    run = _run_of_each(starts)
    same_run = run[1:] == run[:-1]
    if not (same_run & (times[1:] <= times[:-1])).any():
        return
    order = np.lexsort((times, run))
    parts |= {name: parts[name][order] for name in ("values", "times", "drivers") if name in parts}
    if (twice := same_run & (np.diff(parts["times"]) == 0)).any():
        when = time_text(parts["clock"].label(parts["times"][twice.argmax()]))
        raise NetswayError(
            f"Two samples have the time {when}. "
            "If they belong to different runs, give a list of runs."
        )


def _spend_rows(
    spend: Runs | None, given: StackedRuns, parts: Parts
) -> tuple[Indices, Vector, Matrix]:
    """Return the run, the time and the u by agent of each row of `spend`."""
    table, agents, lengths = stack(spend, "spends"), parts["agents"], np.diff(given.starts)
    amounts = table.values.astype(float)
    if table.columns is not None:
        amounts = np.zeros((len(amounts), len(agents)))
        amounts[:, locate(agents, table.columns, "the columns of spend")] = table.values
    elif amounts.shape[1] != len(agents):
        raise NetswayError(
            f"spend has {amounts.shape[1]:,} columns for {len(agents):,} agents. Give it the "
            "shape of the opinions, or as a DataFrame with a row per time and a column per agent."
        )
    index = table.index
    if index is None or (
        np.array_equal(table.starts, given.starts)
        and table.runs.equals(given.runs)
        and (isinstance(index, pd.RangeIndex) if given.index is None else index.equals(given.index))
    ):
        run = _run_of_each(given.starts)
        return run, parts["times"], amounts[sample_rows(len(amounts), lengths, "spends")]
    labelled = isinstance(spend, pd.DataFrame) and spend.index.nlevels > 1
    run = given.runs.get_indexer(table.runs) if labelled else np.arange(len(table.runs))
    if (run < 0).any() or not (labelled or len(run) == len(lengths)):
        raise NetswayError(
            "spend does not say which run of the opinions each campaign belongs to. "
            "Give a list with a table for each run, or index it by (run, time)."
        )
    when = parts["clock"].times(parse_times(index)) if len(index) else np.zeros(0)
    return np.repeat(run, np.diff(table.starts)), when, amounts
