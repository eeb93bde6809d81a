"""From a table whose columns have their roles to opinions by sample and agent."""

from dataclasses import replace

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix
from netsway.data.adoptions import never_falls, only_rises
from netsway.data.assemble import fill_drivers, topic_parts
from netsway.data.campaigns import place_campaigns
from netsway.data.cells.answers import kept_numbers, parse_answers
from netsway.data.cells.labels import lookalike_notes
from netsway.data.cells.numbers import parse_numbers
from netsway.data.choices import with_words
from netsway.data.clock import Clock, usual_step
from netsway.data.formats.load import load_sheet
from netsway.data.layouts.adopter_groups import adopter_groups
from netsway.data.layouts.adoptions import build_adoptions, holds_adoptions
from netsway.data.layouts.choose import OF_TIES, opinion_roles, tie_roles
from netsway.data.layouts.roles import Roles, TieRoles
from netsway.data.limits import FULL
from netsway.data.names import listing
from netsway.data.options import ReadOptions, Source
from netsway.data.pivot.grid import driver_grid, long_grid, spend_grid, wide_grid
from netsway.data.pivot.hints import group_hints
from netsway.data.pivot.labels import labels_in
from netsway.data.pivot.logs import pool_log
from netsway.data.pivot.samples import Entries, Samples, find_samples
from netsway.data.pooling import Replies, pool
from netsway.data.screening.near_codes import near_code_notes
from netsway.data.screening.values import screen_values
from netsway.data.sheet import Sheet
from netsway.data.table import Table
from netsway.errors import Message, Option, of_kind

Spends = tuple[Indices, Matrix]  # The samples that have a spend, and a row of spends for each.


def read_opinions(kind: type[Table], source: Source, options: ReadOptions) -> Table:
    """Return the opinions in a file or a DataFrame."""
    if holds_adoptions(sheet := load_sheet(source, options), options):
        return build_adoptions(kind, sheet, options)
    return build_table(kind, require_opinions(sheet, options), options)


def any_roles(sheet: Sheet, options: ReadOptions) -> Roles | TieRoles:
    """Return the roles in a table of opinions or of ties."""
    said = options.agent is not None and sheet.graph is None and options.layout not in OF_TIES
    return (None if said else tie_roles(sheet, options)) or opinion_roles(sheet, options)


def require_opinions(sheet: Sheet, options: ReadOptions) -> Roles:
    """Return the roles in a table of opinions, and refuse a network."""
    if isinstance(roles := any_roles(sheet, options), Roles):
        return roles
    raise sheet.error(
        "this is a network already, and holds no opinions over time. Rank it or plan on it, as "
        "Network.from_edges reads it. If it does hold opinions, give {agent} or {layout}.",
        "is-network",
        agent=Option("agent"),
        layout=Option("layout", "wide"),
    )


def build_table(kind: type[Table], roles: Roles, options: ReadOptions) -> Table:
    """Return the opinions, without any missing-value codes, in steps of `options.every`."""
    if (roles := with_words(roles, options)).words is not None:
        options = replace(options, values=None)
    if roles.agent is None:
        entries, samples = None, find_samples(roles, options)
        agents, grid, notes = wide_grid(roles, samples, options)
    else:
        roles, entries = _entries(roles, options)
        samples, agents = find_samples(roles, options, entries), entries.agents
    spends = spend_grid(roles, samples, entries) if entries and roles.spend is not None else None
    hints = group_hints(roles.sheet, roles.rest, samples, entries.agent if entries else None)
    if entries is not None:
        log = _log(kind, roles, samples, entries, spends, options)
        if log is not None:
            return _grouped(log, roles, entries, options, hints)
        grid, notes = long_grid(roles, samples, entries)
    data = _panel(kind, roles, samples, agents, grid, spends)
    data = _screened(data.replace(notes=(*data.notes, *notes)), options)
    if options.every is not None:
        data = pool(data, options.every).replace(step_chosen=True)
    gaps = [] if data.complete else _gap_notes(np.isnan(data.values), agents)
    return _grouped(data.replace(notes=(*data.notes, *gaps)), roles, entries, options, hints)


def _grouped(
    data: Table, roles: Roles, entries: Entries | None, options: ReadOptions, hints: list[Message]
) -> Table:
    """Return adoptions with their groups, and any other table with the `hints` of groups."""
    named = roles.group is not None
    # Whoever names the groups has said that these are adoptions, however few.
    if entries is not None and (only_rises(data) if named else roles.rest and never_falls(data)):
        taken = set(roles.sheet.free).difference(roles.rest)
        groups, said = adopter_groups(roles.sheet, options, taken, entries.agent, data.agents)
        if groups is not None:
            data, hints = data.replace(groups=groups), said
    elif named:
        raise roles.sheet.error(
            "{option} is for adoptions: their times, named with {adopted}, or each agent's rows of "
            "0s and 1s that never fall. Leave it out, or fit each group alone with {by}.",
            "idle-option",
            option=Option("group"),
            adopted=Option("adopted"),
            by=Option("by", options.group),
        )
    return data.replace(notes=(*data.notes, *hints))


def _entries(roles: Roles, options: ReadOptions) -> tuple[Roles, Entries]:
    assert roles.agent is not None and roles.opinion is not None
    sheet = _without_unfinished(roles)
    labels = sheet.value_labels.get(roles.opinion)
    with sheet.located(roles.opinion):
        answer, notes = parse_answers(
            sheet.frame[roles.opinion], options.values, sheet.decimal, labels
        )
    spend = None
    if roles.spend is not None:
        with sheet.located(roles.spend):
            spend = parse_numbers(sheet.frame[roles.spend], sheet.decimal)
        if (wrong := (spend < 0) | (spend > 1)).any():
            raise sheet.error(
                "a spend of {spend:g} is outside 0 to 1. Give the share of the way to the goal "
                "that the contact moves a person, or use {option}.",
                "spend-range",
                int(wrong.argmax()),
                spend=spend[wrong][0],
                option=Option("ignore", sheet.name(roles.spend)),
            )
        # A zero beside an opinion only says "no contact", and needs no row of its own.
        spend = np.where((spend == 0) & ~np.isnan(answer), np.nan, spend)
    entries = Entries(*labels_in(sheet, roles.agent), answer, spend)
    return replace(roles, sheet=replace(sheet, notes=(*sheet.notes, *notes))), entries


def _without_unfinished(roles: Roles) -> Sheet:
    """Drop the forms that have neither an answer nor a name."""
    sheet = roles.sheet
    if not (nameless := sheet.frame[roles.agent].isna().to_numpy()).any():
        return sheet
    given = [k for k in (roles.opinion, roles.spend) if k is not None]
    empty = nameless & sheet.frame[given].isna().all(axis=1).to_numpy()
    if not empty.any() or empty.all():
        return sheet
    template = "Left out rows with no agent and no answer: {count:,}."
    return sheet.take(~empty).noting(template, "empty-rows", count=int(empty.sum()))


def _log(
    kind: type[Table],
    roles: Roles,
    samples: Samples,
    entries: Entries,
    spends: Spends | None,
    options: ReadOptions,
) -> Table | None:
    """Pool the rows straight into steps, if they are a log or a step is given."""
    if options.every is None and len(entries.agent) > FULL * len(entries.agents) * len(samples.run):
        return None
    if not len(known := np.flatnonzero(~np.isnan(entries.answer))):
        return None
    row, agent = samples.of_row[known].astype(np.int64), entries.agent[known].astype(np.int64)
    frame = _without_values(kind, roles, samples, entries.agents, spends, slice(None))
    answers = Replies(row, agent, entries.answer[known])
    return pool_log(frame, answers, options.every, kept_numbers(options.values))


def _panel(
    kind: type[Table],
    roles: Roles,
    samples: Samples,
    agents: pd.Index,
    grid: Matrix,
    spends: Spends | None,
) -> Table:
    gaps = np.isnan(grid)
    if gaps.all():
        raise roles.sheet.error(
            "every opinion is missing. Check {opinion}, {where} and {values}.",
            "no-opinions",
            None,
            **{name: Option(name) for name in ("opinion", "where", "values")},
        )
    # A time with a spend and no opinion is a campaign between samples, and is no sample itself.
    kept: Array | slice = slice(None)
    if spends is not None:
        silent = gaps.all(axis=1)
        between = np.isin(np.arange(len(gaps)), spends[0]) & silent
        between &= np.isin(samples.run, samples.run[~silent])
        kept = ~between if between.any() else kept
    data = _without_values(kind, roles, samples, agents, spends, kept)
    return data.from_parts(**vars(data), values=grid[kept], complete=not gaps[kept].any())


def _without_values(
    kind: type[Table],
    roles: Roles,
    samples: Samples,
    agents: pd.Index,
    spends: Spends | None,
    kept: Array | slice,
) -> Table:
    """Return all but the opinions of the `kept` samples: their times, campaigns and drivers."""
    sheet, starts = roles.sheet, np.append(0, np.cumsum(np.bincount(samples.run[kept])))
    if np.diff(starts).max() < 2:
        raise sheet.error(
            "there is only one time point{each}, and influence shows in change. "
            "Give at least two, or check {time}, {run} and {where}.",
            "one-time",
            None,
            each=" in each run" if len(starts) > 2 else "",
            **{name: Option(name) for name in ("time", "run", "where")},
        )
    clock = Clock.of(samples.stamps[kept])
    times, notes = clock.times(samples.stamps), [*sheet.notes, *samples.notes]
    parts = {} if samples.topics is None else topic_parts(samples.topics, len(samples.runs))
    if spends is not None:
        at, spend = spends
        parts["campaigns"], more = place_campaigns(
            times[kept], starts, samples.run[at], times[at], spend
        )
        notes += more
    if roles.drivers:
        names = parts["driver_names"] = tuple(str(sheet.header[k]) for k in roles.drivers)
        parts["drivers"], more = fill_drivers(driver_grid(roles, samples)[kept], starts, names)
        notes += more
    return kind.from_parts(
        agents=agents,
        runs=samples.runs,
        starts=starts,
        times=times[kept],
        period=usual_step(times[kept], starts),
        clock=clock,
        words=roles.words,
        notes=(*notes, *lookalike_notes(agents)),
        **parts,
    )


def _screened(data: Table, options: ReadOptions) -> Table:
    genuine = kept_numbers(options.values)
    if data.suspects is not None and genuine:
        suspect = ~np.isin(data.values[data.suspects], genuine)
        rows, agents = (cells[suspect] for cells in data.suspects)
        data = data.replace(suspects=(rows, agents) if len(rows) else None)
    data = screen_values(data).data
    scaled = bool(of_kind(data.notes, "scale"))
    if scaled or data.words is not None:  # Words are no codes.
        return data
    return data.replace(notes=(*data.notes, *near_code_notes(data.values, data.starts, genuine)))


def _gap_notes(gaps: Array, agents: pd.Index) -> list[Message]:
    missing = int(np.count_nonzero(gaps))
    template = "Missing opinions: {count:,} of {cells:,} ({share:.1%})."
    notes = [
        Message(template, "missing", count=missing, cells=gaps.size, share=missing / gaps.size)
    ]
    if len(silent := agents[gaps.all(axis=0)]):
        template = "No opinion at all is known for {listed}."
        notes.append(Message(template, "silent", listed=listing(silent), agents=silent.tolist()))
    if np.count_nonzero(~(gaps[1:] | gaps[:-1])) < 0.1 * (gaps.size - missing):
        template = "Agents rarely answer at two successive times. {option} pools longer steps."
        notes.append(Message(template, "sparse", option=Option("every")))
    return notes
