"""A list of ties with no row of column names, as networkx, igraph and SNAP write it."""

from dataclasses import replace

import pandas as pd

from netsway.data.cells.answers import is_answer
from netsway.data.cells.dates import are_times
from netsway.data.cells.numbers import readings
from netsway.data.headings import ANY_AGENT, ANY_TIME
from netsway.data.layouts.roles import TieRoles
from netsway.data.names import name_key
from netsway.data.options import ReadOptions
from netsway.data.sheet import Sheet
from netsway.errors import Option

_SAMPLE = 20_000  # Rows that are enough to tell ties from opinions.
_TELLING = 8  # In fewer rows, opinions too may never repeat.


def pairs(sheet: Sheet, options: ReadOptions) -> TieRoles | None:
    """Two columns of the same people, in pairs that seldom repeat, and perhaps a weight."""
    width, first = len(sheet.header), [name_key(name) for name in sheet.header[:2]]
    if not 2 <= width <= 4:
        return None
    if options.layout is None:
        if not (ANY_TIME | ANY_AGENT).isdisjoint(sheet.keys) or "" in first:
            return None
        ends = sheet.frame.iloc[:_SAMPLE, :2].dropna().astype(object).map(name_key)
        if not _are_pairs(ends):
            return None
        numbered = all(map(str.isdigit, ends.iloc[0]))
        is_data = all(map(str.isdigit, first)) if numbered else ends.isin(first).any(axis=None)
        is_data = (is_data or not numbered) if width > 2 else is_data
        is_data = is_data and all(map(readings, sheet.header[2:]))
        counted = width > 2 and sheet.keys in ([*"0123"][:width], [*"1234"][:width])
        if (counted or not is_data) and len(ends) < _TELLING:
            return None
        if counted or not is_data:
            raise sheet.error(
                "this seems to be a list of ties. Name its columns with {source} and {target}, or "
                "give {pairs} if the first row is a tie too. If each column is an agent: {wide}.",
                "unclear_layout",
                source=Option("source"),
                target=Option("target"),
                pairs=Option("layout", "pairs"),
                wide=Option("layout", "wide"),
                choices=["pairs", "wide"],
            )
    header = ["source", "target", "weight", "time"][:width]
    if sheet.typed:  # The columns of a DataFrame that was made from a list of pairs.
        return TieRoles(replace(sheet, header=header), 0, 1)
    top = pd.DataFrame([sheet.header], [sheet.frame.index.min() - 1 if len(sheet.frame) else 1])
    whole = replace(sheet, frame=pd.concat([top, sheet.frame]), header=header)
    note = "The file has no column names, so each row was taken as a tie: {columns}."
    return TieRoles(whole.noting(note, "no_header", columns=", ".join(header[:3])), 0, 1)


def _are_pairs(ends: pd.DataFrame) -> bool:
    one, other = set(ends[0]), set(ends[1])
    cells = ends.iloc[:20].to_numpy().ravel().tolist()
    numbered = all(map(str.isdigit, cells))
    if len(ends) < 2 or not (numbered or not (any(map(is_answer, cells)) or _are_dates(ends[0]))):
        return False
    distinct = len(ends.drop_duplicates())
    # A long table without names has nearly every agent at every time, and opinions repeat.
    return (
        bool(one & other)
        and distinct >= 0.9 * len(ends)
        and (ends[0] == ends[1]).mean() <= 0.05
        and (distinct < len(one) * len(other) or not numbered)
    )


def _are_dates(column: pd.Series) -> bool:
    return column.iloc[0][:1].isdigit() and are_times(column.iloc[:20])
