"""Lay the cells of a long or wide table out as samples by agents."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.cells import (
    MISSING,
    TOTALS,
    clean_names,
    folded,
    folded_names,
    is_answer,
    parse_numbers,
    parse_opinions,
)
from netsway.data.clock import time_text
from netsway.data.formats.sheet import Sheet
from netsway.data.layouts.hints import group_hints
from netsway.data.layouts.roles import Roles
from netsway.data.layouts.samples import Samples, labels_in, leave_out
from netsway.data.limits import require_table
from netsway.data.names import listing, name_key, printable
from netsway.errors import NetswayError


class Grid(NamedTuple):
    """`spend` has a row for each sample listed in `spend_at`. NaN is an empty cell."""

    agents: pd.Index
    opinions: Matrix
    notes: list[str]
    spend_at: Indices | None = None
    spend: Matrix | None = None


def long_grid(sheet: Sheet, roles: Roles, samples: Samples, values: Any) -> Grid:
    """Lay out a table with a row per agent and time."""
    assert roles.agent is not None and roles.opinion is not None
    agent, agents = labels_in(sheet, roles.agent)
    shape = (len(samples.run), len(agents))
    require_table(*shape, len(agent), sheet.origin)

    def lay_out(numbers: Vector, row: Array, rows: int, what: str) -> Matrix:
        if (panel := _as_panel(numbers, row, agent, rows, len(agents))) is not None:
            return panel
        cell = row.astype(np.int64) * len(agents) + agent
        grid = np.full(rows * len(agents), np.nan)
        known = ~np.isnan(numbers)
        kept = slice(None) if known.all() else known
        grid[cell[kept]] = numbers[kept]
        if np.count_nonzero(grid == grid) < np.count_nonzero(known):
            first, second = _first_repeat(cell, np.flatnonzero(known))
            repeat = (
                f"{printable(agents[agent[first]])} has two {what} {_when(samples, first)} "
                f"({numbers[first]:g} and {numbers[second]:g})"
            )
            raise _repeat_error(sheet, roles, first, second, repeat)
        return grid.reshape(rows, len(agents))

    with sheet.located(roles.opinion):
        answers = parse_opinions(sheet.frame[roles.opinion], values, sheet.decimal)
    if not sheet.typed:  # pandas lends its columns read-only, but this one is ours to keep.
        answers.flags.writeable = True
    opinions = lay_out(answers, samples.of_row, shape[0], "opinions")
    if (total := _totals(agents, opinions)) is not None:
        raise sheet.error(
            f"{agents[total]} seems to be the total or mean of the other agents. "
            f"Leave it out with {leave_out(sheet, roles.agent, agents[total])}.",
            int((agent == total).argmax()),
        )
    notes = group_hints(sheet, roles.rest, samples, agent)
    if roles.spend is None:
        return Grid(agents, opinions, notes)

    with sheet.located(roles.spend):
        amounts = parse_numbers(sheet.frame[roles.spend], sheet.decimal)
    if (wrong := (amounts < 0) | (amounts > 1)).any():
        raise sheet.error(
            f"a spend of {amounts[wrong][0]:g} is outside 0 to 1. Give the share of the way to the "
            f"goal that the contact moves a person, or use --ignore {sheet.name(roles.spend)}.",
            int(wrong.argmax()),
        )
    # A zero beside an opinion only says "no contact", and needs no row of its own.
    amounts = np.where((amounts == 0) & ~np.isnan(answers), np.nan, amounts)
    at = np.unique(samples.of_row[~np.isnan(amounts)])
    require_table(len(at), len(agents), len(agent), sheet.origin)
    spend = lay_out(amounts, at.searchsorted(samples.of_row), len(at), "spends")
    return Grid(agents, opinions, notes, at, spend)


def _as_panel(numbers: Vector, row: Array, agent: Array, rows: int, agents: int) -> Matrix | None:
    """Return the grid without a scatter, if each sample in turn lists every agent alike."""
    if len(numbers) != rows * agents:
        return None
    order = agent[:agents].argsort()
    regular = (
        np.array_equal(agent[order], np.arange(agents))
        and (agent.reshape(rows, agents) == agent[:agents]).all()
        and (row.reshape(rows, agents) == np.arange(rows).astype(row.dtype)[:, None]).all()
    )
    if not regular:
        return None
    grid = numbers.reshape(rows, agents)
    return grid if grid.flags.writeable and (np.diff(order) > 0).all() else grid.take(order, axis=1)


def wide_grid(sheet: Sheet, roles: Roles, samples: Samples, values: Any) -> Grid:
    """Lay out a table with a row per time and a column per agent."""
    rows, columns = len(sheet.frame), np.array(roles.rest)
    if len(samples.run) < rows:
        first, second = _first_repeat(samples.of_row, np.arange(rows))
        error = _repeat_error(
            sheet, roles, first, second, f"there are two rows {_when(samples, first)}"
        )
        raise NetswayError(
            f"{error} If each row is one agent's opinion, "
            "name the columns with --agent and --opinion."
        )
    agents = clean_names([sheet.header[k] for k in columns], sheet.typed)
    if not agents.is_unique:
        raise sheet.error(
            f"two columns are called {listing(agents[agents.duplicated()], 1)}. Rename one."
        )
    require_table(rows, len(agents), rows * len(agents), sheet.origin)
    opinions = np.empty((rows, len(agents)))
    plain = np.array([dtype.kind in "iuf" for dtype in sheet.frame.dtypes[columns]])
    for column in columns[~plain][:50]:
        texts = sheet.frame[column].iloc[:500].dropna().unique()
        words = [folded(cell) for cell in texts]
        if words and not values and not any(map(is_answer, words)) and set(words) - MISSING:
            raise sheet.error(
                f"the column {sheet.name(column)} holds text such as '{printable(texts[0])}', and "
                "every column was taken as an agent. For a row per opinion, name the columns with "
                "--time, --agent and --opinion. For a row per tie, use --source and --target. "
                "Otherwise use --run, --ignore or --values."
            )
    # Columns are read together, so that one's "0,5" settles another's "1,234".
    for chosen, kind in ((plain, float), (~plain, object)):
        for part in np.array_split(np.flatnonzero(chosen), rows * len(agents) // 20_000_000 + 1):
            cells = sheet.frame[columns[part]].to_numpy(kind, na_value=np.nan).ravel("F")
            with sheet.located(*columns[part]):
                numbers = parse_opinions(
                    pd.Series(cells, dtype=kind, copy=False), values, sheet.decimal
                )
            opinions[np.ix_(samples.of_row, part)] = numbers.reshape(len(part), rows).T
    if (total := _totals(agents, opinions)) is not None:
        raise sheet.error(
            f"the column {agents[total]} seems to be the total or mean of the others. "
            f"Leave it out with --ignore '{agents[total]}'."
        )
    return Grid(agents, opinions, group_hints(sheet, roles.rest, samples, None))


def driver_grid(sheet: Sheet, roles: Roles, samples: Samples) -> Matrix:
    """Return each driver at each sample. The rows of one sample have to agree."""
    drivers = np.full((len(samples.run), len(roles.drivers)), np.nan)
    for series, column in zip(drivers.T, roles.drivers, strict=True):
        with sheet.located(column):
            numbers = parse_opinions(sheet.frame[column], None, sheet.decimal)
        rows = np.flatnonzero(~np.isnan(numbers))
        series[samples.of_row[rows]] = numbers[rows]
        if len(differing := rows[series[samples.of_row[rows]] != numbers[rows]]):
            raise sheet.error(
                f"the driver {sheet.name(column)} has two values {_when(samples, differing[0])}. "
                "A driver is the same for all agents: correct it, or leave it out of --drivers.",
                differing[0],
            )
    return drivers


def _when(samples: Samples, row: int) -> str:
    stamp = samples.stamps[samples.of_row[row]]
    return f"{'on' if isinstance(stamp, pd.Timestamp) else 'at time'} {time_text(stamp)}"


def _first_repeat(keys: Indices, rows: Indices) -> tuple[int, int]:
    second = rows[pd.Index(keys[rows]).duplicated().argmax()]
    return rows[(keys[rows] == keys[second]).argmax()], second


def _repeat_error(sheet: Sheet, roles: Roles, first: int, second: int, what: str) -> NetswayError:
    one, other = sheet.frame.iloc[first], sheet.frame.iloc[second]
    differing = [sheet.name(k) for k in roles.rest[:50] if name_key(one[k]) != name_key(other[k])]
    clue = f" The rows differ in {listing(differing)}." if differing else ""
    return sheet.error(
        f"{what}, here and in {sheet.place(first)}.{clue} Remove a duplicate. "
        "If they belong to different questions or groups, name that column with --run, "
        "or pick one with --where.",
        second,
    )


def _totals(agents: pd.Index, opinions: Matrix) -> int | None:
    """Return an "agent" that is named like a total, and is the others' sum or mean."""
    words = [] if agents.dtype.kind in "iu" else folded_names(agents)
    named = [k for k, name in enumerate(words) if name in TOTALS]
    for k in named:
        known = ~np.isnan(opinions[:, k])
        own, others = (
            opinions[known, k][:200],
            np.delete(opinions[np.flatnonzero(known)[:200]], named, axis=1),
        )
        total, count = np.nansum(others, axis=1), np.maximum((others == others).sum(axis=1), 1)
        guesses = (
            total,
            total / count,
            np.nansum(np.delete(opinions, named, axis=1)) if known.sum() == 1 else np.nan,
        )
        if len(own) and any(np.allclose(own, guess, rtol=0.01, atol=0.01) for guess in guesses):
            return k
    return None
