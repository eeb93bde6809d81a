"""What each column holds, as far as the keywords and plain column names say."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from netsway.data.cells.column import folded
from netsway.data.cells.dates import TIME_OF_DAY
from netsway.data.headings import ANY_TIME, ROLES
from netsway.data.names import listing
from netsway.data.options import ReadOptions, several
from netsway.data.sheet import Sheet
from netsway.errors import Message, NetswayError, Option

# What R, pandas and readr call the row numbers of a table that was saved and read again.
COUNTER = re.compile(r"(x|unnamed: \d+|\.\.\.\d+)(\.\d+)?|index|level_0|row\w*|#|no\.?|nr\.?|obs")
_CALENDAR_PARTS = ("year", "quarter", "month", "week", "day", "hour")


@dataclass(frozen=True)
class Roles:
    """Positions of the columns of opinions. With no `agent`, each of `rest` is one."""

    sheet: Sheet
    rest: list[int]
    drivers: list[int]
    time: list[int]  # Several columns are joined, the larger unit first.
    agent: int | None = None
    opinion: int | None = None
    run: int | None = None
    topic: int | None = None
    spend: int | None = None
    group: int | None = None  # Only if a keyword names it.
    words: pd.Index | None = None  # If the answers are choices, their cells are positions here.

    def unclear(self, role: str, more: str = "") -> NetswayError:
        """Return the error that asks for the column of a role."""
        names = [self.sheet.header[k] for k in self.rest]
        return self.sheet.error(
            "it is not clear which column holds the {role}. Name it with {option}{listed}.{more}",
            "unclear-column",
            role=role,
            option=Option(role),
            listed=f": one of {listing(names, 12)}" if names else ", or add one",
            more=more,
            choices=names,
        )


@dataclass(frozen=True)
class TieRoles:
    """Positions of the columns of a table with a row for each tie."""

    sheet: Sheet
    source: int
    target: int
    agents: Sequence[object] = ()  # Those who belong to the network even if they have no tie.
    respondents: int | None = None  # The end that lists who was asked. The other may be nobody.


def claim_columns(sheet: Sheet, options: ReadOptions) -> Roles:
    """Give columns their roles: first by keyword, then by name."""
    named = {role: several(getattr(options, role)) for role in (*ROLES, "drivers", "group")}
    if named["opinion"] and not sheet.matching(options.opinion):  # It may be a question's stem.
        del named["opinion"]
    found = {role: [sheet.find(name, role) for name in names] for role, names in named.items()}
    claimed = [column for columns in found.values() for column in columns]
    if twice := [column for column in claimed if claimed.count(column) > 1]:
        template = "the column {column} has two roles. Name it only once."
        raise sheet.error(template, "two-roles", column=sheet.name(twice[0]))
    taken = {*claimed, *sheet.ignored}
    free = {k: key for k, key in enumerate(sheet.keys) if k not in taken}
    settled = all(found.get(role) or role in free.values() for role in ("agent", "opinion"))
    if not settled and (found["time"] or ANY_TIME.intersection(free.values())):
        sheet = _without_counters(sheet, free)
    for role, groups in ROLES.items():
        if found.get(role) == [] and not (role == "agent" and options.layout == "wide"):
            sheet, found[role] = _by_name(sheet, role, groups, free)
    rest = [k for k, key in free.items() if k not in sheet.filtered and key]
    time, drivers = found.pop("time"), found.pop("drivers")
    return Roles(sheet, rest, drivers, time, **{r: own[0] for r, own in found.items() if own})


def _by_name(
    sheet: Sheet, role: str, groups: Sequence[Sequence[str]], free: dict[int, str]
) -> tuple[Sheet, list[int]]:
    """Take the columns of a role out of `free`."""
    group = next((names for names in groups if not set(names).isdisjoint(free.values())), ())
    matches = [k for k, key in free.items() if key in group]
    if role == "time" and matches and (parts := _time_parts(sheet, free, matches)):
        matches = parts
    elif len(matches) > 1:
        raise sheet.error(
            "the {role} could be in any of the columns {listed}. Name one with {option}.",
            "unclear-column",
            role=role,
            listed=listing(map(sheet.name, matches)),
            option=Option(role),
            choices=[sheet.header[k] for k in matches],
        )
    for k in matches:
        del free[k]
    if matches and (group is not groups[0] or len(matches) > 1):
        sheet = took(sheet, role, *matches)
    return sheet, matches


def _time_parts(sheet: Sheet, free: dict[int, str], matches: list[int]) -> list[int]:
    """Return the columns that give the time together: date and time, or year and month."""
    column = {key: k for k, key in free.items()}
    parts = []
    if "date" in column or "day" in column:
        first = sheet.frame[column["time"]].dropna().iloc[:1] if "time" in column else ()
        within = ["time"] * any(TIME_OF_DAY.fullmatch(folded(cell)) for cell in first)
        within += [key for key in ("hour", "beep") if key in column]
        parts = [column.get("date", column.get("day", 0)), column[within[0]]] if within else []
    if "year" in column and "date" not in column:
        parts = [column[key] for key in _CALENDAR_PARTS if key in column]
    return parts if len(parts) > 1 and set(matches) <= set(parts) else []


def took(sheet: Sheet, role: str, *columns: int) -> Sheet:
    """Return the sheet with a note on the columns that were taken for a role."""
    return sheet.noting(
        "Took the {role}s from the column{s} {column}.",
        "column",
        role=role,
        s="s" * (len(columns) > 1),
        column=" and ".join(map(sheet.name, columns)),
    )


def _without_counters(sheet: Sheet, free: dict[int, str]) -> Sheet:
    """Take the columns that only number the rows out of `free`. The time may do that too."""
    timed = [k for k, key in free.items() if key in ANY_TIME]
    plain = [k for k in timed if free[k] in ROLES["time"][0]]
    ends = list(free)[:10] + list(free)[10:][-3:]
    counters = [
        k
        for k in ends
        if free[k] not in ("", "agent", "opinion")
        and k not in (plain or timed)
        and counts_rows(sheet.frame[k], bool(COUNTER.fullmatch(free[k])))
    ]
    if not counters:
        return sheet
    for k in counters:
        del free[k]
    template = "Left out the column {column}, which only counts the rows."
    note = Message(template, "counter", column=listing(map(sheet.name, counters)))
    return replace(sheet, notes=(*sheet.notes, note))


def counts_rows(column: pd.Series, named_so: bool) -> bool:
    """Whether a column goes up by one a row. A counter may also be filtered or shuffled."""
    for cells in (column.iloc[:100], column):  # Most columns fail on the first rows already.
        if cells.dtype.kind == "O":
            cells = pd.to_numeric(cells.astype(object), errors="coerce")
        if cells.dtype.kind not in "iuf" or len(cells) < (5 if named_so else 8):
            return False
        numbers = cells.to_numpy(float)
        unique = named_so and cells.is_unique and (numbers % 1 == 0).all() and numbers.min() >= 0
        if not (unique or (np.diff(numbers) == 1).all()):
            return False
    steps = np.diff(numbers)
    return bool((steps > 0).all() or (np.diff(np.sort(numbers)) == 1).all())
