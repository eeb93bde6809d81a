"""A row for each agent, and perhaps each run, with the time of adoption. Empty means not yet."""

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Vector
from netsway.data.adoptions import with_events
from netsway.data.cells.column import MISSING, CellError, distinct, first_with, folded, is_total
from netsway.data.cells.date_numbers import dates_in_numbers
from netsway.data.cells.dates import parse_times
from netsway.data.cells.labels import lookalike_notes
from netsway.data.clock import Clock, duration, time_text, whole_months
from netsway.data.events import Events
from netsway.data.headings import AGENTS, ANY_TIME
from netsway.data.layouts.adopter_groups import adopter_groups
from netsway.data.layouts.roles import took
from netsway.data.names import listing, printable
from netsway.data.options import ReadOptions
from netsway.data.pivot.labels import labels_in
from netsway.data.sheet import Sheet
from netsway.data.table import Table
from netsway.errors import Message, Option

_NOT_YET = {"never", "not yet", "inf", "no"}
_CODES = (0, -1, *(sign * (10**digits - 1) for sign in (1, -1) for digits in range(1, 9)))
_FAR = 5  # Times the range of the other dates. A mere straggler is nearer.
_RUNS = (("run",), ("cascade",))
_MOST_STEPS = 200  # In a typical run. Times that are finer than this are pooled...
_POOLED_STEPS = 40  # ...into about so many.
_LONG_PAUSE = 0.95  # A run is over once it has stood still for longer than this share of pauses.
_MOST_SAMPLES = 50_000_000  # Each keeps its time, so these take 400 MB.
_FOREIGN = ("time", "opinion", "topic", "spend", "drivers", "values", "order", "layout", "choices")


def holds_adoptions(sheet: Sheet, options: ReadOptions) -> bool:
    """Whether a column of adoption times is named, or is called so in a table with no time."""
    if options.adopted is not None:
        return True
    keys = {sheet.keys[k] for k in sheet.free}
    said = any(getattr(options, name) is not None for name in _FOREIGN)
    return "adopted" in keys and not said and keys.isdisjoint(ANY_TIME)


def build_adoptions(kind: type[Table], sheet: Sheet, options: ReadOptions) -> Table:
    """Return the adoptions as events. Each run begins with its first adopters."""
    if foreign := [name for name in _FOREIGN if getattr(options, name) is not None]:
        template = "{option} has no meaning beside the times of adoption. Leave it out."
        raise sheet.error(template, "idle-option", option=Option(foreign[0]))
    column = sheet.find("adopted" if options.adopted is None else options.adopted, "adopted")
    sheet, who = agent_column(sheet, options)
    sheet, which = _column(sheet, options.run, "run", _RUNS)
    _refuse_totals(sheet, [0, who])
    agent, agents = labels_in(sheet, who)
    run, runs = (0 * agent, pd.RangeIndex(1)) if which is None else labels_in(sheet, which)
    if (again := pd.Index(run.astype(np.int64) * len(agents) + agent).duplicated()).any():
        raise sheet.error(
            "{who} has a second row. Keep the first adoption, or, if they adopt several things, "
            "name that column with {option}.",
            "repeated-agent",
            int(again.argmax()),
            who=printable(agents[agent[again.argmax()]]),
            option=Option("run"),
        )
    rows, stamps, notes = _stamps(sheet, column, options)
    groups, said = adopter_groups(sheet, options, {column, who, which}, agent, agents)
    notes += [*said, *lookalike_notes(agents), *lookalike_notes(runs, "runs")]
    if whole_months(options.every) and isinstance(stamps, pd.DatetimeIndex):
        stamps = stamps.to_period("M").to_timestamp()
    clock = Clock.of(stamps)
    times, (run, used) = clock.times(stamps), pd.factorize(run[rows], sort=True)
    if idle := len(runs) - len(used):
        notes.append(Message("Left out runs in which nobody adopts: {n:,}.", "idle-runs", n=idle))
    period = _period(times, run, clock, options, notes)
    ticks = np.floor((times - times.min()) / period + 1e-6).astype(np.int64)
    first, last = _windows(ticks, run, notes)
    if not (last > first).any():
        raise sheet.error(
            "all adoptions of a run fall in one step, and influence shows in their order. Give "
            "{adopted} the column of times, not one of yes or no, or give a shorter {every}.",
            "one-time",
            adopted=Option("adopted"),
            every=Option("every"),
        )
    if (last - first + 1).sum() > _MOST_SAMPLES:
        template = "the runs have too many steps of {period:g}. Give a longer {option}."
        raise sheet.error(template, "too-many-steps", period=period, option=Option("every"))
    return with_events(
        kind,
        Events.of(run, agent[rows], ticks - first[run]),
        times.min() + period * first,
        last - first + 1,
        period,
        agents=agents,
        runs=runs[used],
        clock=clock,
        groups=groups,
        step_chosen=options.every is not None,
        notes=(*sheet.notes, *notes),
    )


def agent_column(sheet: Sheet, options: ReadOptions) -> tuple[Sheet, int]:
    """Return the sheet, with a note on any guess, and the column of names."""
    sheet, who = _column(sheet, options.agent, "agent", AGENTS)
    if who is None:
        template = "it is not clear which column holds the agent. Name it with {option}."
        raise sheet.error(template, "unclear-column", option=Option("agent"), choices=sheet.header)
    return sheet, who


def _column(
    sheet: Sheet, given: object, role: str, names: tuple[tuple[str, ...], ...]
) -> tuple[Sheet, int | None]:
    if given is not None:
        return sheet, sheet.find(given, role)
    for group in names:
        if found := [k for k in sheet.free if sheet.keys[k] in group]:
            return sheet if group is names[0] else took(sheet, role, found[0]), found[0]
    return sheet, None


def _refuse_totals(sheet: Sheet, columns: list[int]) -> None:
    """A last row that alone is called "Total", or the like, would pass for a late adopter."""
    for column in columns if len(sheet.frame) else []:
        cells = sheet.frame[column]
        if is_total(last := cells.iloc[-1]) and (cells == last).sum() == 1:
            raise sheet.error(
                "'{cell}' seems to mark a row of totals. Leave it out with {option}. If it is a "
                "name, move the row up.",
                "totals",
                len(cells) - 1,
                cell=printable(last),
                option=sheet.leave_out(column, last),
            )


def _stamps(
    sheet: Sheet, column: int, options: ReadOptions
) -> tuple[Indices, pd.Index, list[Message]]:
    """Return the rows that have a time, and those times."""
    with sheet.located(column):
        codes, cells = distinct(sheet.frame[column])
        dated = np.array([folded(cell) not in _NOT_YET | set(MISSING) for cell in cells], bool)
        try:
            stamps = parse_times(cells[dated], options.date_format, sheet.decimal)
        except CellError as error:
            wrong = np.arange(len(cells)) == np.flatnonzero(dated)[error.position]
            error.position = first_with(codes, wrong)
            raise
    if not dated.any():
        template = "nobody has a time in the column {column}. Check {option}."
        raise sheet.error(
            template, "no-opinions", column=sheet.name(column), option=Option("adopted")
        )
    if (
        stamps.dtype.kind in "iufb"
        and set(stamps) in ({0, 1}, {1, 2})
        and (codes >= 0).all()
        and dated.all()
    ):
        raise sheet.error(
            "the column {column} holds just two values, so it says who adopted, and not when. "
            "Give {option} the column of times, and leave it empty for those who have not.",
            "one-time",
            column=sheet.name(column),
            option=Option("adopted"),
        )
    said = []
    if (coded := _codes(stamps)).any():
        template = "{codes} lies far from the other times, and is taken to mean not yet."
        said.append(Message(template, "not-yet", codes=listing(cells[dated][coded])))
        dated[np.flatnonzero(dated)[coded]], stamps = False, stamps[~coded]
    stamps, notes = dates_in_numbers(stamps, sheet.name(column), options.date_format)
    rows = np.flatnonzero(np.append(dated, False)[codes])
    return rows, stamps[(np.cumsum(dated) - 1)[codes[rows]]], said + notes


def _codes(stamps: pd.Index) -> Array:
    """Mark the usual codes for no answer, such as 9999 or 0, where they lie far from the rest."""
    if stamps.dtype.kind not in "iuf":
        return np.zeros(len(stamps), bool)
    times = stamps.to_numpy(float)
    rest = times[~(usual := np.isin(times, _CODES))]
    if len(rest) < 2:
        return np.zeros(len(stamps), bool)
    gap = np.maximum(times - rest.max(), rest.min() - times)
    return usual & (gap > _FAR * max(np.ptp(rest), len(rest)))


def _period(
    times: Vector, run: Array, clock: Clock, options: ReadOptions, notes: list[Message]
) -> float:
    """Return the step that was asked for, that of the times' own grid, or one that pools them."""
    if options.every is not None:
        return duration(options.every, clock.unit, "every") or 1.0
    offsets = np.unique(times) - times.min()
    grouped = pd.Series(times).groupby(run)
    spans = (grouped.max() - grouped.min()).to_numpy()
    if not spans.any():
        return 1.0
    span, finest = float(np.median(spans[spans > 0])), float(f"{np.diff(offsets).min():.10g}")
    if (offsets % 1 == 0).all():
        finest = float(np.gcd.reduce(offsets.astype(np.int64)))
    on_grid = np.allclose(offsets / finest, np.rint(offsets / finest), rtol=0, atol=1e-6)
    if on_grid and span / finest <= _MOST_STEPS:
        return finest
    # Horizons are whole steps, so the step is one that divides round numbers.
    rounds = np.array([1, 2, 5, 10]) * 10.0 ** np.floor(np.log10(wanted := span / _POOLED_STEPS))
    period = float(f"{rounds[np.abs(np.log(rounds / wanted)).argmin()]:.1g}")
    template = "Pooled the times of adoption into steps of {step}. {option} gives another."
    step = f"{time_text(period)} {clock.unit + 's' * (period != 1) if clock.unit else ''}".strip()
    notes.append(Message(template, "pooled", step=step, option=Option("every")))
    return period


def _windows(ticks: Indices, run: Array, notes: list[Message]) -> tuple[Indices, Indices]:
    """Return the first and the last step at which each run was watched."""
    grouped = pd.Series(ticks).groupby(run)
    first, last = grouped.min().to_numpy(), grouped.max().to_numpy()
    if np.mean(first == 0) >= 0.5:  # Runs that begin together were watched for as long.
        return first, np.full_like(last, last.max())
    latest = np.minimum(first + (last - first).max(), last.max())
    if pause := _last_pause(ticks, run, last < latest):
        template = (
            "The runs die out, so each is taken to have been watched from its first adoption "
            "until it had stood still for {steps:,} of its steps."
        )
    else:
        template = "Each run is taken to have been watched from its first adoption to its last."
    notes.append(Message(template, "own-windows", steps=pause))
    return first, np.minimum(last + pause, latest)


def _last_pause(ticks: Indices, run: Array, early: Array) -> int:
    """Return the steps for which runs were watched after their last adoption.

    Those that slow down before an `early` end died out. To end them at an adoption would hide that
    the last adopters passed it on to nobody. Those that stop at full pace were cut off.
    """
    counts = pd.Series(ticks).groupby(run).value_counts(sort=False).sort_index()
    run, tick = (counts.index.get_level_values(level).to_numpy() for level in (0, 1))
    follows = np.diff(run) == 0
    gaps, run = np.diff(tick)[follows], run[1:][follows]
    paces = pd.Series(np.log(counts.to_numpy()[1:][follows] / gaps))[early[run]]
    by_run = paces.groupby(run[early[run]])
    if not len(gaps) or (by_run.last() - by_run.mean()).sum() > 0:
        return 0
    return int(np.quantile(gaps, _LONG_PAUSE, method="higher"))
