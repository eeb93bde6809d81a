"""A sheet of an Excel workbook. Numbers and dates keep their types."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice

import pandas as pd

from netsway.data.cells.column import folded, unguarded
from netsway.data.cells.numbers import decimal_mark
from netsway.data.formats.file import File
from netsway.data.formats.header import SAMPLE_ROWS, header_row, known_names, title_note
from netsway.data.limits import require_cells
from netsway.data.names import listing, printable
from netsway.data.sheet import Sheet
from netsway.errors import Message, NetswayError, Option

Rows = dict[int, tuple[object, ...]]
_FAR = 1_000  # Empty rows. What lies below so many is no part of the table.


def from_workbook(file: File) -> Sheet:
    """Return the sheet that is asked for, or else the visible one that holds the table."""
    from openpyxl import load_workbook

    with (
        file.path.open("rb") as stream,
        warnings.catch_warnings(action="ignore"),  # They are about styles.
        closing(load_workbook(stream, read_only=True, data_only=True)) as book,
    ):
        for page in book.worksheets:
            page.reset_dimensions()  # One stray cell would pad every row to its own column.
        tops = {
            page.title: _texts(dict(_filled(islice(page.values, SAMPLE_ROWS))))
            for page in book.worksheets
            if page.sheet_state == "visible" or file.options.sheet is not None
        }
        name = _chosen(tops, file)
        rows = dict(_filled(book[name].values))
        several = len(book.worksheets) > 1 and file.options.sheet is None
        note = Message(
            "Read only the sheet {sheet}, of {listed}. {option} picks another.",
            "sheet",
            sheet=printable(name),
            listed=listing(book.sheetnames),
            option=Option("sheet"),
            choices=book.sheetnames,
        )
    if not rows:
        raise NetswayError(f"{file.origin} is empty. It needs column names, and rows of data.")
    return _table(rows, file, [note] * several)


def _filled(rows: Iterable[tuple[object, ...]]) -> Iterator[tuple[int, tuple[object, ...]]]:
    """Yield each row that holds more than spaces, with its number, up to its last such cell."""
    for line, row in enumerate(rows, 1):
        cells = [None if isinstance(cell, str) and not cell.strip() else cell for cell in row]
        while cells and cells[-1] is None:
            cells.pop()
        if cells:
            yield line, tuple(cells)


def _texts(rows: Rows) -> list[list[str]]:
    top = islice(rows.values(), SAMPLE_ROWS)
    return [["" if cell is None else str(cell).strip() for cell in row] for row in top]


def _chosen(tops: dict[str, list[list[str]]], file: File) -> str:
    """Return the first sheet that has a plain column name, or else the largest."""
    if (asked := file.options.sheet) is None:
        plain = (n for n, top in tops.items() if any(known_names(r) and r[1:] for r in top[:-1]))
        return next(plain, max(tops, key=lambda name: sum(map(len, tops[name]))))
    if found := [name for name in tops if folded(name) == folded(asked)]:
        return found[0]
    raise NetswayError(
        "{origin} has no sheet '{asked}'. Give {option} one of {listed}.",
        "unknown-sheet",
        origin=file.origin,
        asked=printable(asked),
        option=Option("sheet"),
        listed=listing(tops, 12),
        choices=list(tops),
    )


def _table(rows: Rows, file: File, notes: list[Message]) -> Sheet:
    lines, top = list(rows), header_row(texts := _texts(rows))
    notes += [title_note(lines[top])] * (top > 0)
    names, width = rows[lines[top]], len(rows[lines[top]])
    end = next((k for k in range(top + 1, len(lines)) if lines[k] > lines[k - 1] + _FAR), None)
    body = {n: rows[n][:width] for n in lines[top + 1 : end]}
    if stray := [n for n in lines[top + 1 :] if n not in body or len(rows[n]) > width]:
        template = "Left out cells beyond the table, in rows {listed}."
        notes.append(Message(template, "stray-cells", listed=listing(stray), lines=stray))
    require_cells(len(body), width, file.origin)
    frame = pd.DataFrame(list(body.values()), list(body), dtype=object).reindex(
        columns=range(width)
    )
    margin = next(k for k in range(width) if names[k] is not None or frame[k].notna().any())
    frame = frame.iloc[:, margin:].set_axis(range(width - margin), axis=1).infer_objects()
    header = [
        unguarded(name.strip()) if isinstance(name, str) else "" if name is None else name
        for name in names[margin:]
    ]
    cells = (cell for line in lines[top + 1 : len(texts)] for cell in rows[line])
    decimal = file.options.decimal or decimal_mark(cells)
    return Sheet(frame, header, file.origin, False, decimal, tuple(notes))
