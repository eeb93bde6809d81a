"""Read opinions from a table in any format and layout."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netsway.data.formats.load import load_sheet
from netsway.data.layouts.adoptions import build_adoptions, holds_adoptions
from netsway.data.layouts.roles import Roles
from netsway.data.names import printable
from netsway.data.observations import Observations
from netsway.data.options import Columns, Length, ReadOptions, Source
from netsway.data.pivot.build import any_roles, build_table, read_opinions, require_opinions
from netsway.data.pivot.labels import labels_in
from netsway.data.sheet import Sheet
from netsway.data.ties import Ties, build_ties


def read(
    path: Source,
    *,
    time: Columns = None,
    agent: Hashable = None,
    opinion: Hashable = None,
    adopted: Hashable = None,
    group: Hashable = None,
    choices: bool = False,
    run: Hashable = None,
    topic: Hashable = None,
    spend: Hashable = None,
    drivers: Columns = None,
    where: Mapping[Any, object] | None = None,
    values: Mapping[Any, float | None] | None = None,
    ignore: Columns = None,
    every: Length | None = None,
    order: Sequence[Hashable] | None = None,
    layout: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> Observations:
    """Read opinions from a DataFrame, or a CSV, Excel, Parquet, SPSS, Stata or JSON file.

    The table has a row per agent and time, or a column per agent, or a column per wave. The
    keywords from `time` to `drivers` name columns, in any case; a column that is called like its
    keyword needs none. `opinion` may be the stem of columns such as trust_w1. `ignore` lists
    columns to leave out.

    With `adopted`, the table has a row for each agent (and `run`), and that column holds the time
    of adoption. Empty means not yet. Each `group`, such as a village, has its own trend, there
    or in a table of 0s and 1s that never fall.
    With `choices`, the answers are words without an order, whatever they look like.

    `where={"group": 1}` keeps rows, by one value or a list, and `{"agent!": "Total"}` drops them.
    `values={"yes": 1, "no": 0, "abstain": nan}` turns answers into numbers. `every="1 week"` pools
    answers into steps; a log in which everyone posts at their own time gets a step without it.

    The keywords from `order` on settle what a file leaves in doubt, and an error names the one
    that is needed. The result's `summary` says what was read, and its `notes` what was assumed.
    """
    options = ReadOptions(
        time=time,
        agent=agent,
        opinion=opinion,
        adopted=adopted,
        group=group,
        choices=choices or None,
        run=run,
        topic=topic,
        spend=spend,
        drivers=drivers,
        where=where,
        values=values,
        ignore=ignore,
        every=every,
        order=order,
        layout=layout,
        sheet=sheet,
        encoding=encoding,
        date_format=date_format,
        decimal=decimal,
    )
    return read_opinions(Observations, path, options)


def read_any(path: Source | Sheet, **keywords: Any) -> Observations | Ties:
    """Read a table as what it is: opinions as `read` does, or a network as `read_ties` does."""
    options = ReadOptions.of(keywords)
    if holds_adoptions(sheet := load_sheet(path, options), options):
        return build_adoptions(Observations, sheet, options)
    roles = any_roles(sheet, options)
    if isinstance(roles, Roles):
        return build_table(Observations, roles, options)
    return build_ties(roles, options)


def read_groups(path: Source, by: Hashable, **keywords: Any) -> dict[Any, Observations]:
    """Read a table once, and return `Observations` for each value of the column `by`.

    It takes the keywords of `read`. A group has only the agents that appear in it.
    """
    options = ReadOptions.of(keywords)
    sheet = load_sheet(path, options)
    column = sheet.find(by, "by")
    sheet = replace(sheet, ignored=sheet.ignored | {column})
    roles = None if holds_adoptions(sheet, options) else require_opinions(sheet, options)
    sheet = sheet if roles is None else roles.sheet
    group, labels = labels_in(sheet, column)
    members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    groups = {}
    for label, rows in zip(labels.tolist(), members, strict=True):
        origin = f"{sheet.origin}, {sheet.name(column)} {printable(label)}"
        part = replace(sheet.take(rows), origin=origin)
        if roles is None:
            groups[label] = build_adoptions(Observations, part, options)
            continue
        present = [k for k in roles.rest if part.frame[k].notna().any()] or roles.rest
        groups[label] = build_table(Observations, replace(roles, sheet=part, rest=present), options)
    return groups
