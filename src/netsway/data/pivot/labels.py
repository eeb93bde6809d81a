"""Columns in which every row needs a label: its agent, run, topic or time."""

import pandas as pd

from netsway.arrays import Array
from netsway.data.cells.column import is_total
from netsway.data.cells.labels import parse_names
from netsway.data.sheet import Sheet


def labels_in(sheet: Sheet, column: int) -> tuple[Array, pd.Index]:
    """Return the code of each row's name, and the names."""
    with sheet.located(column):
        codes, names = parse_names(sheet.frame[column], sheet.typed, sheet.value_labels.get(column))
    require_filled(sheet, column, codes)
    return codes, names


def require_filled(sheet: Sheet, column: int, codes: Array) -> None:
    """Refuse the first row that has no code."""
    if codes.min(initial=0) >= 0:
        return
    row = int(codes.argmin())
    totals = [(k, cell) for k, cell in sheet.frame.iloc[row].items() if is_total(cell)]
    raise sheet.error(
        "the column {column} is empty{cause} such rows out with {option}.",
        "empty-cell",
        row,
        column=sheet.name(column),
        cause=", in what seems to be a row of totals. Leave"
        if totals
        else ". Fill it in, or leave",
        option=sheet.leave_out(*(totals[0] if totals else (column, ""))),
    )
