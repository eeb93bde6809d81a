"""A list of ties with no row of column names, as networkx, igraph and SNAP write it."""

import re
from dataclasses import replace

import pandas as pd

from netsway.data.cells.answers import is_answer
from netsway.data.cells.dates import are_times
from netsway.data.cells.numbers import readings
from netsway.data.headings import ANY_AGENT, ANY_TIME, UNIX_TIME, WEIGHTS
from netsway.data.layouts.roles import TieRoles
from netsway.data.names import name_key
from netsway.data.options import ReadOptions
from netsway.data.sheet import Sheet
from netsway.errors import Option

_SAMPLE = 20_000  # Rows that are enough to tell ties from opinions.
_TELLING = 8  # In fewer rows, opinions too may never repeat.
_MANY = 50  # In so many rows, two agents' opinions that overlap would also agree.
_FIRST_AND_SECOND = re.compile(r"u v|i j|((?:node|id|user|vertex|person|name|v)[ _]?)1 \1[2]")


def pairs(sheet: Sheet, options: ReadOptions) -> TieRoles | None:
    """Two columns of the same people, who seldom meet themselves, and perhaps a weight."""
    width = len(sheet.header)
    if not 2 <= width <= 4:
        return None
    if options.layout is not None:
        return _with_first_row(sheet)
    if not (ANY_TIME | ANY_AGENT).isdisjoint(sheet.keys) or "" in sheet.keys[:2]:
        return None
    ends = sheet.frame.iloc[:_SAMPLE, :2].dropna().astype(object).map(name_key)
    if not _are_pairs(ends):
        return None
    if _FIRST_AND_SECOND.fullmatch(" ".join(sheet.keys[:2])):
        return TieRoles(sheet, 0, 1)
    if width > 2 and sheet.keys[2] in WEIGHTS:
        note = "Took the people in {source} to influence those in {target}."
        return TieRoles(
            sheet.noting(note, "ends", source=sheet.name(0), target=sheet.name(1)), 0, 1
        )
    if _is_tie(sheet, ends):
        return _with_first_row(sheet)
    if len(ends) < _TELLING:
        return None
    raise sheet.error(
        "this seems to be a list of ties. Name its columns with {source} and {target}, or give "
        "{pairs} if the first row is a tie too. If each column is an agent, give {wide}.",
        "unclear-layout",
        source=Option("source"),
        target=Option("target"),
        pairs=Option("layout", "pairs"),
        wide=Option("layout", "wide"),
        choices=["pairs", "wide"],
    )


def _is_tie(sheet: Sheet, ends: pd.DataFrame) -> bool:
    """Whether the first row is like the others. 0,1,2 may as well be the names of three agents."""
    first, rest = [name_key(name) for name in sheet.header[:2]], sheet.header[2:]
    if rest and sheet.keys in ([*"0123"][: 2 + len(rest)], [*"1234"][: 2 + len(rest)]):
        return False
    if all(map(str.isdigit, ends.iloc[0])):
        return all(map(str.isdigit, first)) and all(map(readings, rest))
    return all(map(readings, rest)) and (bool(rest) or ends.isin(first).any(axis=None))


def _with_first_row(sheet: Sheet) -> TieRoles:
    third = readings(sheet.header[2]).get(".", 0) if len(sheet.header) > 2 else 0
    names = ["time", "weight"] if third > UNIX_TIME else ["weight", "time"]
    header = ["source", "target", *names][: len(sheet.header)]
    if sheet.typed and sheet.header == list(range(len(header))):  # Made from a list of pairs.
        return TieRoles(replace(sheet, header=header), 0, 1)
    top = pd.DataFrame([sheet.header], [sheet.frame.index.min() - 1 if len(sheet.frame) else 1])
    whole = replace(sheet, frame=pd.concat([top, sheet.frame]), header=header)
    note = "The file has no column names, so each row was taken as a tie: {columns}."
    return TieRoles(whole.noting(note, "no-header", columns=", ".join(header)), 0, 1)


def _are_pairs(ends: pd.DataFrame) -> bool:
    one, other = set(ends[0]), set(ends[1])
    cells = ends.iloc[:20].to_numpy().ravel().tolist()
    numbered = all(map(str.isdigit, cells))
    if len(ends) < 2 or not (numbered or not (any(map(is_answer, cells)) or _are_dates(ends[0]))):
        return False
    distinct, alike = len(ends.drop_duplicates()), (ends[0] == ends[1]).mean()
    rare = distinct >= 0.9 * len(ends) and alike <= 0.05
    # A long table without column names has every agent at every time.
    crossed = numbered and distinct == len(one) * len(other)
    return bool(one & other) and not crossed and (rare or (len(ends) >= _MANY and alike == 0))


def _are_dates(column: pd.Series) -> bool:
    return column.iloc[0][:1].isdigit() and are_times(column.iloc[:20])
