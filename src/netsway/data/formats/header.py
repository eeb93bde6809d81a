"""Find the row of column names among titles and comments, and drop the rows that hold no data."""

import datetime as dt
import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from netsway.data.cells.answers import is_answer
from netsway.data.cells.column import MISSING, folded
from netsway.data.cells.numbers import readings
from netsway.data.headings import KNOWN
from netsway.data.sheet import Sheet
from netsway.errors import Message

SAMPLE_ROWS, SAMPLE_WIDTH = 100, 40  # The corner of a table from which its spelling is judged.
TOO_MANY_CELLS = (
    "there are more cells than column names. Name every column, "
    "and put quotation marks around a name or a number that holds the separator."
)
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}")


def known_names(row: list[str]) -> int:
    """Count the cells of a row that are plain column names."""
    return len(KNOWN.intersection(map(folded, row[:SAMPLE_WIDTH] + row[-SAMPLE_WIDTH:])))


def is_quantity(cell: object) -> bool:
    """Return whether a cell is a number or a date."""
    return isinstance(cell, dt.date) or bool(readings(cell) or _DATE.match(str(cell)))


def header_row(rows: list[list[str]]) -> int:
    """Return the first row that spans the table, unless a later one is plainly the header."""
    filled = [sum(map(bool, row)) for row in rows]
    widths = sorted(count for count in filled if count)
    usual = widths[len(widths) // 2]
    spanning = [
        k for k, count in enumerate(filled) if count >= min(usual, 2) and 2 * count >= usual
    ]
    best = spanning[0]
    for k in spanning[1:20]:
        if k == best + 1 and 3 < filled[k] <= filled[best]:  # A survey's row of question texts.
            continue
        below = next((row for row in rows[k + 1 :] if any(row)), [])
        pairs = islice(zip(rows[k], below, strict=False), SAMPLE_WIDTH)
        over_numbers = any(name[:1].isalpha() and readings(cell) for name, cell in pairs)
        words_only = not any(map(readings, rows[k][:SAMPLE_WIDTH]))
        known, known_before = known_names(rows[k]), known_names(rows[best])
        if (known > known_before and (known > 1 or over_numbers or filled[k] > filled[best])) or (
            known == known_before == 0
            and words_only
            and over_numbers
            and filled[k] > filled[best] + (not rows[best][0])
        ):
            best = k
    return best


def title_note(line: int) -> Message:
    """Return the note for a table below a title."""
    template = "The table starts on line {line}; the lines above it were taken as a title."
    return Message(template, "title", line=line)


def without_extra_rows(sheet: Sheet) -> Sheet:
    """Return the sheet without its empty rows, and without a survey's further header rows."""
    if not sheet.header or sheet.graph is not None:
        return sheet
    first = sheet.frame[0]
    blank = first.isna().to_numpy()
    if isinstance(first.dtype, pd.CategoricalDtype):
        spaces = [cell for cell in first.cat.categories.tolist() if str(cell).isspace()]
        blank = blank | first.isin(spaces).to_numpy() if spaces else blank
    elif first.dtype.kind == "O":
        blank = blank | first.astype(str).str.isspace().to_numpy(bool, na_value=False)
    if blank.any():
        empty = np.flatnonzero(blank)[sheet.frame.iloc[blank, 1:].isna().all(axis=1)]
        sheet = sheet.take(np.delete(np.arange(len(first)), empty))
    sheet = _without_subheaders(sheet)
    named = next((k + 1 for k in reversed(range(len(sheet.header))) if sheet.header[k] != ""), 0)
    if sheet.typed or named in (0, len(sheet.header)):
        return sheet
    if (beyond := sheet.frame.iloc[:, named:].notna().any(axis=1)).any():
        raise sheet.error(TOO_MANY_CELLS, "too-many-cells", beyond.argmax())
    return replace(sheet, frame=sheet.frame.iloc[:, :named], header=sheet.header[:named])


def _without_subheaders(sheet: Sheet) -> Sheet:
    """Qualtrics puts question texts and import ids under the header, and SurveyMonkey its items."""
    top = sheet.frame.iloc[:10, :SAMPLE_WIDTH].to_numpy(object, na_value="").tolist()
    count, keyed = 0, bool(sheet.frame[0].iloc[2:].notna().all())
    while count < min(2, len(top) - 2) and _is_subheader(top[count], top[2:], keyed):
        count += 1
    if not count:
        return sheet
    items = sheet.frame.iloc[0].tolist()
    unnamed = re.compile(r"(Unnamed: \d+)?")
    header = [
        item if isinstance(item, str) and unnamed.fullmatch(str(name)) else name
        for name, item in zip(sheet.header, items, strict=True)
    ]
    return replace(sheet, frame=sheet.frame.iloc[count:], header=header).noting(
        "Skipped {rows} of labels under the column names.",
        "subheader",
        rows="a row" if count == 1 else "two rows",
    )


def _is_subheader(row: list[object], below: list[list[object]], keyed: bool) -> bool:
    """Whether a row has only labels, or nothing at all, over the columns of numbers and dates.

    An empty first cell is a sign only where the table is `keyed`: no later row lacks that cell.
    """
    if any(map(is_quantity, row)):
        return False
    columns = ([cell for cell in column if cell != ""] for column in zip(*below, strict=True))
    over = [
        cell
        for cell, column in zip(row, columns, strict=True)
        if column and all(map(is_quantity, column))
    ]
    labels = sum(folded(cell) not in MISSING and not is_answer(cell) for cell in over)
    return labels > 1 or (bool(over) and keyed and row[0] == "") or "ImportId" in str(row[0])
