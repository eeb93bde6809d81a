"""Read opinions from a long or wide table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from netsway.data.assemble import fill_drivers, topic_parts
from netsway.data.campaigns import place_campaigns
from netsway.data.cells import folded, lookalike_notes, parse_numbers, parse_opinions
from netsway.data.clock import Clock, usual_step
from netsway.data.formats.sheet import Sheet, load_sheet
from netsway.data.formats.text import AGENTS, OTHER_AGENTS
from netsway.data.layouts.pivot import driver_grid, long_grid, wide_grid
from netsway.data.layouts.roles import Roles, choose_roles, filter_rows, several
from netsway.data.layouts.samples import Samples, find_samples, labels_in
from netsway.data.logs import pool_log
from netsway.data.names import listing, printable
from netsway.data.observations import Observations
from netsway.data.pooling import Answers, Length, pool
from netsway.data.screening.values import screen_values
from netsway.errors import NetswayError

_COLUMN_KEYWORDS = ("time", "agent", "opinion", "run", "topic", "spend")


def read(
    path: Any,
    *,
    time: Any = None,
    agent: Any = None,
    opinion: Any = None,
    run: Any = None,
    topic: Any = None,
    spend: Any = None,
    drivers: Any = None,
    where: Mapping[Any, Any] | None = None,
    values: Mapping[Any, Any] | None = None,
    ignore: Any = None,
    date_format: str | None = None,
    decimal: str | None = None,
    every: Length | None = None,
) -> Observations:
    """Read opinions from a CSV, gzip, xlsx or Parquet file, or from a DataFrame.

    A long table has a row per agent and time, and a wide one has a column per agent. The keywords
    from `time` to `drivers` name columns, in any case; a column that is called like its keyword
    needs none. `ignore` lists columns to leave out.

    `where={"group": 1}` keeps rows, by one value or a list, and `{"agent!": "Total"}` drops them.
    `values={"yes": 1, "no": 0, "abstain": nan}` turns answers into numbers. `date_format`
    ("day-first", "month-first", "year-first" or a format) and `decimal` settle what a file leaves
    in doubt. `every` pools the answers into steps of that length, such as "1 week"; a log in
    which everyone posts at their own time gets a step without it.
    The result's `notes` say what was assumed, and what was left out.
    """
    keywords = dict(locals())
    sheet, roles = _prepare(keywords.pop("path"), None, keywords)
    return _observations(sheet, roles, values, date_format, every)


def read_groups(path: Any, by: Any, **keywords: Any) -> dict[Any, Observations]:
    """Read a table once, and return `Observations` for each value of the column `by`.

    It takes the keywords of `read`. A group has only the agents that appear in it.
    """
    if unknown := keywords.keys() - read.__kwdefaults__.keys():  # type: ignore[union-attr]
        raise NetswayError(f"read has no keyword {listing(unknown)}. Check its spelling.")
    sheet, roles = _prepare(path, by, keywords)
    column = sheet.find(by, "--by")
    group, labels = labels_in(sheet, column)
    members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    groups = {}
    for label, rows in zip(labels.tolist(), members, strict=True):
        part = replace(
            sheet.take(rows), origin=f"{sheet.origin}, {sheet.name(column)} {printable(label)}"
        )
        present = [k for k in roles.rest if part.frame[k].notna().any()] or roles.rest
        groups[label] = _observations(
            part,
            replace(roles, rest=present),
            keywords.get("values"),
            keywords.get("date_format"),
            keywords.get("every"),
        )
    return groups


def _prepare(path: Any, by: Any, keywords: dict[str, Any]) -> tuple[Sheet, Roles]:
    """Return the rows that are asked for, and the role of each column."""
    where, values = keywords.get("where"), keywords.get("values")
    for name, given in (("where", where), ("values", values)):
        if not isinstance(given, Mapping | None):
            raise NetswayError(
                f'{name} is not a dict. Write where={{{{"group": 1}}}} or values={{{{"yes": 1}}}}.'
            )
    where, named = where or {}, {role: keywords.get(role) for role in _COLUMN_KEYWORDS}
    labels = [
        *AGENTS,
        *OTHER_AGENTS,
        "run",
        "topic",
        by,
        named["agent"],
        named["run"],
        named["topic"],
        *where,
    ]
    names = {folded(label).removesuffix("!") for label in labels if label is not None}
    sheet = load_sheet(
        path, names.__contains__, keywords.get("decimal"), set(map(folded, values or ()))
    )
    if sheet.frame.empty:
        raise sheet.error("there are no rows of data. Add them below the column names.")
    sheet, spent = filter_rows(sheet, where)
    ignored = [sheet.find(name, "--ignore") for name in several(keywords.get("ignore"))]
    ignored += [] if by is None else [sheet.find(by, "--by")]
    return choose_roles(sheet, named, keywords.get("drivers"), ignored, spent)


def _observations(
    sheet: Sheet, roles: Roles, values: Any, date_format: str | None, every: Length | None
) -> Observations:
    samples = find_samples(sheet, roles, date_format, waves=every is None)
    if roles.agent is not None and (log := _log(sheet, roles, samples, values, every)):
        return log
    data = _panel(sheet, roles, samples, values)
    return (
        data if every is None else pool(screen_values(data).data, every).replace(step_chosen=True)
    )


def _log(
    sheet: Sheet, roles: Roles, samples: Samples, values: Any, every: Length | None
) -> Observations | None:
    assert roles.agent is not None and roles.opinion is not None
    agent, agents = labels_in(sheet, roles.agent)
    if every is None and 1.5 * len(agent) > len(agents) * len(samples.run):
        return None
    with sheet.located(roles.opinion):
        answers = parse_opinions(sheet.frame[roles.opinion], values, sheet.decimal)
    if not (known := ~np.isnan(answers)).any():
        return None
    clock = Clock.of(samples.stamps)
    times, starts = clock.times(samples.stamps), np.append(0, np.cumsum(np.bincount(samples.run)))
    parts = {} if samples.topics is None else topic_parts(samples.topics, len(samples.runs))
    if roles.spend is not None:
        with sheet.located(roles.spend):
            amounts = np.nan_to_num(parse_numbers(sheet.frame[roles.spend], sheet.decimal))
        at, campaign = np.unique(samples.of_row[amounts != 0], return_inverse=True)
        spend = np.zeros((len(at), len(agents)))
        spend[campaign, agent[amounts != 0]] = amounts[amounts != 0]
        parts["campaigns"], _ = place_campaigns(times, starts, samples.run[at], times[at], spend)
    if roles.drivers:
        names = parts["driver_names"] = tuple(str(sheet.header[k]) for k in roles.drivers)
        parts["drivers"], _ = fill_drivers(driver_grid(sheet, roles, samples), starts, names)
    frame = Observations.from_parts(
        agents=agents,
        runs=samples.runs,
        starts=starts,
        times=times,
        clock=clock,
        notes=(*sheet.notes, *samples.notes),
        **parts,
    )
    rows, agent = samples.of_row[known].astype(np.int64), agent[known].astype(np.int64)
    return pool_log(frame, Answers(rows, agent, answers[known]), every)


def _panel(sheet: Sheet, roles: Roles, samples: Samples, values: Any) -> Observations:
    grid = (wide_grid if roles.agent is None else long_grid)(sheet, roles, samples, values)
    gaps = np.isnan(grid.opinions)
    if gaps.all():
        raise sheet.error("every opinion is missing. Check --opinion, --where and --values.")

    # A time with a spend and no opinion is a campaign between samples, and is no sample itself.
    kept: Any = slice(None)
    if grid.spend_at is not None:
        silent = gaps.all(axis=1)
        between = np.isin(np.arange(len(gaps)), grid.spend_at) & silent
        between &= np.isin(samples.run, samples.run[~silent])
        kept = ~between if between.any() else kept
    starts = np.append(0, np.cumsum(np.bincount(samples.run[kept])))
    if np.diff(starts).max() < 2:
        raise sheet.error(
            f"there is only one time point{' in each run' if len(starts) > 2 else ''}, "
            "and influence shows in change. Give at least two, or check --time, --run and --where."
        )
    clock = Clock.of(samples.stamps[kept])
    times, gaps = clock.times(samples.stamps), gaps[kept]
    notes = [
        *sheet.notes,
        *samples.notes,
        *_gap_notes(gaps, grid.agents),
        *lookalike_notes(grid.agents),
    ]
    parts = {} if samples.topics is None else topic_parts(samples.topics, len(samples.runs))
    if grid.spend_at is not None and grid.spend is not None:
        at = grid.spend_at
        parts["campaigns"], more = place_campaigns(
            times[kept], starts, samples.run[at], times[at], grid.spend
        )
        notes += more
    if roles.drivers:
        names = parts["driver_names"] = tuple(str(sheet.header[k]) for k in roles.drivers)
        parts["drivers"], more = fill_drivers(
            driver_grid(sheet, roles, samples)[kept], starts, names
        )
        notes += more
    return Observations.from_parts(
        agents=grid.agents,
        runs=samples.runs,
        starts=starts,
        values=grid.opinions[kept],
        complete=not gaps.any(),
        times=times[kept],
        period=usual_step(times[kept], starts),
        clock=clock,
        notes=(*notes, *grid.notes),
        **parts,
    )


def _gap_notes(gaps: Any, agents: Any) -> list[str]:
    if not (missing := np.count_nonzero(gaps)):
        return []
    notes = [f"Missing opinions: {missing:,} of {gaps.size:,} ({missing / gaps.size:.1%})."]
    if (silent := gaps.all(axis=0)).any():
        notes.append(f"No opinion at all is known for {listing(agents[silent])}.")
    if np.count_nonzero(~(gaps[1:] | gaps[:-1])) < 0.1 * (gaps.size - missing):
        notes.append(
            "Agents rarely answer at two successive times, so few changes can be seen. "
            "Round the times to a common step, such as the survey's wave."
        )
    return notes
