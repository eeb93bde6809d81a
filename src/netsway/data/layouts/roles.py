"""Decide what each column of a table holds, from the keywords and from plain column names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from netsway.data.cells import distinct, folded, readings, unguarded
from netsway.data.dates import parse_times
from netsway.data.formats.sheet import Sheet
from netsway.data.formats.text import AGENTS, OTHER_AGENTS, OTHER_TIMES, TIMES
from netsway.data.names import listing, name_key
from netsway.errors import NetswayError

_PLAIN = {"time": TIMES, "agent": AGENTS} | {
    role: (role,) for role in ("opinion", "run", "topic", "spend")
}


@dataclass(frozen=True)
class Roles:
    """Positions of columns. With no `agent` the table is wide, and each of `rest` is an agent."""

    rest: list[int]
    drivers: list[int]
    time: int | None = None
    agent: int | None = None
    opinion: int | None = None
    run: int | None = None
    topic: int | None = None
    spend: int | None = None


def several(value: Any) -> list[Any]:
    """Return one value, many or None as a list."""
    return [] if value is None else list(value) if pd.api.types.is_list_like(value) else [value]


def filter_rows(sheet: Sheet, where: Mapping[Any, Any]) -> tuple[Sheet, list[int]]:
    """Keep the rows that `where` asks for, and return the columns that it spent on that.

    A key that ends in "!" leaves rows out instead, as in `--where agent!=Total`.
    """
    spent = []
    for key, wanted in where.items():
        negated = str(key).endswith("!")
        column = sheet.find(str(key).removesuffix("!"), "--where")
        codes, cells = distinct(sheet.frame[column])
        keys = [
            match_key(cell if sheet.typed else unguarded(str(cell))) for cell in cells.tolist()
        ] + [""]
        asked = {match_key(value) for value in several(wanted)}
        if not negated and (absent := asked.difference(keys)):
            raise sheet.error(
                f"no row has {sheet.name(column)} = {listing(sorted(absent))}. "
                f"Give --where one of {listing(keys[:-1], 12)}."
            )
        keep = np.array([(key in asked) != negated for key in keys])[codes]
        if not keep.any():
            raise sheet.error(
                f"--where leaves no rows, by the column {sheet.name(column)}. Widen it."
            )
        condition = f"{sheet.name(column)} is {'not ' * negated}{listing(sorted(asked)) or 'empty'}"
        sheet = sheet.take(
            keep, f"Kept the {keep.sum():,} of {len(keep):,} rows where {condition}."
        )
        spent += [] if negated else [column]
    return sheet, spent


def match_key(value: Any) -> str:
    """Return the text by which `where` matches a cell."""
    text = name_key(value).removesuffix(" 00:00:00")
    if text.lower() in ("true", "false"):
        return text.lower()
    return name_key(float(text.replace(",", "."))) if re.fullmatch(r"-?\d+[.,]\d+", text) else text


def choose_roles(
    sheet: Sheet, named: dict[str, Any], drivers: Any, ignored: list[int], spent: list[int]
) -> tuple[Sheet, Roles]:
    """Return the role of each column. `named` holds the keywords, and `spent` the filters."""
    found = {
        role: sheet.find(name, f"--{role}") for role, name in named.items() if name is not None
    }
    outside = [sheet.find(name, "--drivers") for name in several(drivers)]
    claimed = [*found.values(), *outside]
    if twice := [column for column in claimed if claimed.count(column) > 1]:
        raise sheet.error(
            f"the column {sheet.name(twice[0])} has two roles. Name it in one flag only."
        )
    taken = {*claimed, *ignored}
    free = {k: folded(name) for k, name in enumerate(sheet.header) if k not in taken}
    notes = []

    def claim(role: str, words: tuple[str, ...]) -> bool:
        matches = [] if role in found else [k for k, key in free.items() if key in words]
        if len(matches) > 1:
            options = listing(map(sheet.name, matches))
            raise sheet.error(
                f"the {role} could be in any of the columns {options}. Name one with --{role}."
            )
        if matches:
            found[role] = matches[0]
            del free[matches[0]]
        return bool(matches)

    for role, words in _PLAIN.items():
        claim(role, words)
    for role, words in (("time", OTHER_TIMES), ("agent", OTHER_AGENTS)):
        if claim(role, words):
            notes.append(f"Took the {role}s from the column {sheet.name(found[role])}.")
    # A first column with no name is the index of a saved DataFrame.
    rest = [k for k, key in free.items() if k not in spent and key]
    unnamed = [k for k, key in free.items() if not key and sheet.frame[k].notna().any()]
    if "time" not in found and "agent" not in found and unnamed[:1] == [0]:
        found["time"] = 0
    if "agent" not in found and (stray := [k for k in unnamed if k]):
        raise sheet.error(
            f"the column {sheet.name(stray[0])} has no name. Give it one, or remove it."
        )
    sheet = replace(sheet, notes=(*sheet.notes, *notes))
    roles = Roles(rest, outside, **found)
    return (sheet, _wide(sheet, roles)) if roles.agent is None else _long(sheet, roles)


def _missing(sheet: Sheet, role: str, columns: list[int], more: str = "") -> NetswayError:
    options = f": one of {listing(map(sheet.name, columns), 12)}" if columns else ", or add one"
    return sheet.error(
        f"it is not clear which column holds the {role}. Name it with --{role}{options}.{more}"
    )


def _long(sheet: Sheet, roles: Roles) -> tuple[Sheet, Roles]:
    if (
        roles.time is None
        and roles.opinion is None
        and len(roles.rest) > 1
        and _are_times([sheet.header[k] for k in roles.rest])
    ):
        return _melted(sheet, roles)
    if roles.time is None:
        raise _missing(sheet, "time", roles.rest)
    if roles.opinion is not None:
        return sheet, roles
    if len(roles.rest) != 1:
        taken = sheet.name(roles.agent or 0)
        wide = f" If each column is an agent, name the column {taken} with --run or --ignore."
        raise _missing(sheet, "opinion", roles.rest, wide if roles.rest else "")
    note = f"Took the opinions from the column {sheet.name(roles.rest[0])}."
    return replace(sheet, notes=(*sheet.notes, note)), replace(
        roles, opinion=roles.rest[0], rest=[]
    )


def _wide(sheet: Sheet, roles: Roles) -> Roles:
    if {"source", "target"} <= {folded(name) for name in sheet.header} and roles.time is None:
        raise sheet.error(
            "this is a list of ties, with no times. "
            "Use Network.from_edges, or name the times with --time."
        )
    if roles.time is None and roles.rest and _holds_dates(sheet.frame[roles.rest[0]]):
        roles = replace(roles, time=roles.rest[0], rest=roles.rest[1:])
    if roles.opinion is not None or roles.spend is not None or not roles.rest:
        raise _missing(
            sheet,
            "agent",
            roles.rest,
            " A column of opinions or spend needs one of agents.",
        )
    if roles.time is not None:
        return roles
    first = sheet.frame[roles.rest[0]]
    counts = first.dtype.kind in "iuf" and (first % 1 == 0).all() and first.nunique() > 2
    if counts and (first.is_monotonic_increasing or first.is_monotonic_decreasing):
        raise _missing(
            sheet,
            "time",
            roles.rest,
            " A row per opinion also needs --agent and --opinion. "
            "If each row is a tie, name its columns with --source and --target.",
        )
    return roles


def _holds_dates(column: pd.Series) -> bool:
    cells = column.iloc[:20].dropna().tolist()
    return column.dtype.kind not in "biuf" and not all(map(readings, cells)) and _are_times(cells)


def _are_times(cells: list[Any]) -> bool:
    try:
        parse_times(pd.Index(cells, tupleize_cols=False))
    except NetswayError as error:
        return "day-first" in str(error)
    return True


def _melted(sheet: Sheet, roles: Roles) -> tuple[Sheet, Roles]:
    """Return a table with a row per agent and a column per time as a long one."""
    time, opinion = len(sheet.header), len(sheet.header) + 1
    frame = sheet.frame.melt(
        sheet.frame.columns.difference(roles.rest),
        roles.rest,
        "time",
        "opinion",
        ignore_index=False,
    )
    frame[time] = frame.pop("time").map(dict(enumerate(sheet.header)))
    frame[opinion] = frame.pop("opinion")
    notes = (*sheet.notes, "Took each row as an agent, and the column names as times.")
    long = replace(sheet, frame=frame, header=[*sheet.header, "time", "opinion"], notes=notes)
    return long, replace(roles, time=time, opinion=opinion, rest=[])
