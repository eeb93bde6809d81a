"""Lay the cells of a long or wide table out as samples by agents."""

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.cells.answers import is_answer, parse_answers
from netsway.data.cells.column import MISSING, TOTALS, CellError, folded
from netsway.data.cells.labels import clean_names, folded_names
from netsway.data.clock import time_text
from netsway.data.headings import MOST_SEARCHED
from netsway.data.layouts.roles import Roles
from netsway.data.limits import require_table
from netsway.data.names import listing, name_key, printable
from netsway.data.options import ReadOptions
from netsway.data.pivot.samples import Entries, Samples
from netsway.errors import Message, NetswayError, Option

_TELLING = 200  # Samples that are enough to show a total.
_CELLS_AT_ONCE = 20_000_000  # Words take several times the memory of the grid while they are read.


def long_grid(roles: Roles, samples: Samples, entries: Entries) -> tuple[Matrix, list[Message]]:
    """Lay out a table with a row per agent and time."""
    sheet, agents = roles.sheet, entries.agents
    grid, notes = _scatter(
        roles, samples, entries, entries.answer, samples.of_row, len(samples.run)
    )
    if (total := _totals(agents, grid)) is not None:
        raise sheet.error(
            "{agent} seems to be the total or mean of the others. Leave it out with {option}.",
            "totals",
            int((entries.agent == total).argmax()),
            agent=agents[total],
            option=sheet.leave_out(roles.agent or 0, agents[total]),
        )
    return grid, notes


def spend_grid(roles: Roles, samples: Samples, entries: Entries) -> tuple[Indices, Matrix]:
    """Return the samples that have a spend, and a row of spends for each."""
    assert entries.spend is not None
    at = np.unique(samples.of_row[~np.isnan(entries.spend)])
    row = at.searchsorted(samples.of_row)
    return at, _scatter(roles, samples, entries, entries.spend, row, len(at))[0]


def _scatter(
    roles: Roles, samples: Samples, entries: Entries, numbers: Vector, row: Array, rows: int
) -> tuple[Matrix, list[Message]]:
    """Put each number in its cell. A repeat counts once, and a later answer replaces an earlier."""
    agent, width = entries.agent, len(entries.agents)
    require_table(rows, width, len(agent), roles.sheet.origin)
    if (panel := _as_panel(numbers, row, agent, rows, width)) is not None:
        return panel, []
    cell, known = row.astype(np.int64) * width + agent, ~np.isnan(numbers)
    grid, kept = np.full(rows * width, np.nan), slice(None) if known.all() else known
    grid[cell[kept]] = numbers[kept]
    if not (repeats := np.count_nonzero(known) - np.count_nonzero(grid == grid)):
        return grid.reshape(rows, width), []
    order = np.flatnonzero(known)[np.lexsort((samples.moment[known], cell[known]))]
    again = np.diff(cell[order]) == 0
    changed = again & (np.diff(numbers[order]) != 0)
    if (clash := changed & (np.diff(samples.moment[order]) == 0)).any():
        first, second = order[clash.argmax() : clash.argmax() + 2]
        words = roles.words if numbers is entries.answer else None
        shown = [
            f"{n:g}" if words is None else printable(words[int(n)])
            for n in numbers[[first, second]]
        ]
        what = (
            f"{printable(entries.agents[agent[first]])} has two "
            f"{'opinions' if numbers is entries.answer else 'spends'} {_when(samples, first)} "
            f"({' and '.join(shown)})"
        )
        raise _repeat_error(roles, first, second, what)
    last = order[~np.append(again, False)]
    grid[cell[last]] = numbers[last]
    return grid.reshape(rows, width), [_repeat_note(int(repeats), int(changed.sum()))]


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
    # Numbers that are a view of a caller's frame need a copy in any case.
    in_place = numbers.flags.owndata and np.array_equal(order, np.arange(agents))
    return grid if in_place else grid.take(order, axis=1)


def wide_grid(
    roles: Roles, samples: Samples, options: ReadOptions
) -> tuple[pd.Index, Matrix, list[Message]]:
    """Lay out a table with a row per time and a column per agent."""
    sheet, columns, rows = roles.sheet, np.array(roles.rest), len(roles.sheet.frame)
    notes = _repeated_rows(roles, samples) if len(samples.run) < rows else []
    agents = clean_names([sheet.header[k] for k in columns], sheet.typed)
    if not agents.is_unique:
        raise sheet.repeated(agents[agents.duplicated()][0])
    require_table(rows, len(agents), rows * len(agents), sheet.origin)
    grid, dtypes = np.empty((len(samples.run), len(agents))), sheet.frame.dtypes[columns]
    plain = np.array([dtype.kind in "iuf" for dtype in dtypes])
    labels = {c: word for k in roles.rest for c, word in sheet.value_labels.get(k, {}).items()}
    # Columns are read together, so that one's "0,5" settles another's "1,234".
    for chosen, kind in ((plain, float), (~plain, object)):
        for part in np.array_split(np.flatnonzero(chosen), grid.size // _CELLS_AT_ONCE + 1):
            cells = sheet.frame[columns[part]].to_numpy(kind, na_value=np.nan).ravel("F")
            ordered = len(part) and getattr(dtype := dtypes.iloc[part[0]], "ordered", False)
            shared = ordered and all(own == dtype for own in dtypes.iloc[part])
            with sheet.located(*columns[part]):
                try:
                    column = pd.Series(cells, dtype=dtype if shared else kind, copy=False)
                    numbers, more = parse_answers(column, options.values, sheet.decimal, labels)
                except CellError as error:
                    _refuse_text(roles, columns[part][error.position // rows], options)
                    raise
            grid[np.ix_(samples.of_row, part)] = numbers.reshape(len(part), rows).T
            notes += more
    if (total := _totals(agents, grid)) is not None:
        raise sheet.error(
            "the column {column} seems to be the total or mean of the others. "
            "Leave it out with {option}.",
            "totals",
            column=agents[total],
            option=Option("ignore", agents[total]),
        )
    return agents, grid, notes


def _refuse_text(roles: Roles, column: int, options: ReadOptions) -> None:
    """A column with no answer in it at all is more likely no agent."""
    texts = roles.sheet.frame[column].iloc[:500].dropna().unique()
    texts = [cell for cell in texts if folded(cell) not in MISSING]
    if texts and not options.values and not any(map(is_answer, texts)):
        names = ("time", "agent", "opinion", "source", "target", "run", "ignore", "values")
        raise roles.sheet.error(
            "the column {column} holds text such as '{cell}', and every column was taken as an "
            "agent. For a row per opinion, name the columns with {time}, {agent} and {opinion}. "
            "For a row per tie, use {source} and {target}. If these are the answers, number them "
            "with {values}, or give {as_words} for words without an order. Otherwise use {run} or "
            "{ignore}.",
            "text-column",
            None,
            column=roles.sheet.name(column),
            cell=printable(texts[0]),
            as_words=Option("choices", True),
            **{name: Option(name) for name in names},
        ) from None


def _repeated_rows(roles: Roles, samples: Samples) -> list[Message]:
    """Refuse two rows of one time, unless they are alike."""
    rows = np.flatnonzero(pd.Index(samples.of_row).duplicated(keep=False))
    cells = roles.sheet.frame.iloc[rows][roles.rest].assign(sample=samples.of_row[rows])
    rows = rows[~cells.duplicated().to_numpy()]
    if (clash := pd.Index(samples.of_row[rows]).duplicated()).any():
        second = rows[clash.argmax()]
        first = int((samples.of_row == samples.of_row[second]).argmax())
        more = Message(
            " If each row is one agent's opinion, name the columns with {agent} and {opinion}.",
            agent=Option("agent"),
            opinion=Option("opinion"),
        )
        raise _repeat_error(
            roles, first, second, f"there are two rows {_when(samples, first)}", more
        )
    return [_repeat_note(len(samples.of_row) - len(samples.run), 0)]


def driver_grid(roles: Roles, samples: Samples) -> Matrix:
    """Return each driver at each sample. The rows of one sample have to agree."""
    sheet, drivers = roles.sheet, np.full((len(samples.run), len(roles.drivers)), np.nan)
    for series, column in zip(drivers.T, roles.drivers, strict=True):
        with sheet.located(column):
            numbers, _ = parse_answers(sheet.frame[column], None, sheet.decimal)
        rows = np.flatnonzero(~np.isnan(numbers))
        series[samples.of_row[rows]] = numbers[rows]
        if len(differing := rows[series[samples.of_row[rows]] != numbers[rows]]):
            raise sheet.error(
                "the driver {column} has two values {when}. A driver is the same for all agents: "
                "correct it, or leave it out of {option}.",
                "uneven-driver",
                differing[0],
                column=sheet.name(column),
                when=_when(samples, differing[0]),
                option=Option("drivers"),
            )
    return drivers


def _when(samples: Samples, row: int) -> str:
    stamp = samples.stamps[samples.of_row[row]]
    return f"{'on' if isinstance(stamp, pd.Timestamp) else 'at time'} {time_text(stamp)}"


def _repeat_note(repeats: int, changed: int) -> Message:
    later = f" In {changed:,} the answer changed, and the later one was kept." if changed else ""
    template = "Answers that were sent twice count once: {count:,}.{later}"
    return Message(template, "repeats", count=repeats, later=later)


def _repeat_error(roles: Roles, first: int, second: int, what: str, more: str = "") -> NetswayError:
    sheet = roles.sheet
    one, other = sheet.frame.iloc[first], sheet.frame.iloc[second]
    differing = [
        sheet.name(k) for k in roles.rest[:MOST_SEARCHED] if name_key(one[k]) != name_key(other[k])
    ]
    return sheet.error(
        "{what}, here and in {other}.{clue} Remove one. If they belong to different questions or "
        "groups, name that column with {run}, or pick one with {where}.{more}",
        "repeated-answer",
        second,
        what=what,
        other=sheet.place(first),
        clue=f" The rows differ in {listing(differing)}." if differing else "",
        choices=differing,
        more=more,
        run=Option("run"),
        where=Option("where"),
    )


def _totals(agents: pd.Index, opinions: Matrix) -> int | None:
    """Return an "agent" that is named like a total, and is the others' sum or mean."""
    words = [] if agents.dtype.kind in "iu" else folded_names(agents)
    named = [k for k, name in enumerate(words) if name in TOTALS]
    for k in named:
        known = ~np.isnan(opinions[:, k])
        rows = np.flatnonzero(known)[:_TELLING]
        own, others = opinions[rows, k], np.delete(opinions[rows], named, axis=1)
        total, count = np.nansum(others, axis=1), np.maximum((others == others).sum(axis=1), 1)
        guesses = (
            total,
            total / count,
            np.nansum(np.delete(opinions, named, axis=1)) if known.sum() == 1 else np.nan,
        )
        if len(own) and any(np.allclose(own, guess, rtol=0.01, atol=0.01) for guess in guesses):
            return k
    return None
