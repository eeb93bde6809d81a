"""Read tables as people save them, and write tables that read back."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from netsway.data.cells.column import FORMULA, distinct, folded, is_total
from netsway.data.cells.labels import parse_names
from netsway.data.cells.numbers import numbers_or_none
from netsway.data.formats.load import load_sheet
from netsway.data.headings import ANY_AGENT, ANY_END
from netsway.data.options import ReadOptions, Source
from netsway.data.sheet import Sheet
from netsway.runtime.writing import atomic

_NAME_COLUMNS = {*ANY_AGENT, *ANY_END, "label"}


def csv_text(frame: pd.DataFrame) -> str:
    """Return a table as CSV in which no name acts as a formula. A named index is written too."""
    return _guarded(frame).to_csv(index=False, lineterminator="\n")


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table that `read_table` reads back: CSV, or by suffix TSV, gzip, xlsx or Parquet."""
    suffixes = [suffix.lower() for suffix in Path(path).suffixes]
    with atomic(path) as draft:
        if suffixes[-1:] == [".parquet"]:
            index_as_columns(frame).rename(columns=str).to_parquet(draft, index=False)
        elif suffixes[-1:] == [".xlsx"]:
            _guarded(frame).to_excel(draft, index=False)
        else:
            separator = "\t" if ".tsv" in suffixes else ","
            _guarded(frame).to_csv(draft, index=False, sep=separator, lineterminator="\n")


def read_table(
    path: Source, *, decimal: str | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Return a table file, such as a list of agents, as it was meant.

    Columns of numbers become numbers. Columns of names, such as id, stay as typed; they become
    integers if all are plain whole numbers. `attrs["notes"]` says what was assumed.
    """
    sheet = load_sheet(path, ReadOptions(decimal=decimal, encoding=encoding), all_text=True)
    kept = [k for k, name in enumerate(sheet.header) if name != "" or sheet.frame[k].notna().any()]
    header = pd.Index([sheet.header[k] for k in kept])
    if not header.is_unique:
        raise sheet.repeated(header[header.duplicated()][0])
    last = sheet.frame.iloc[-1] if len(sheet.frame) > 1 else None
    if last is not None and last.isna().any() and any(map(is_total, last.dropna().iloc[:1])):
        raise sheet.error("this seems to be a row of totals. Remove it.", "totals", -1)
    table = pd.DataFrame({k: _column(sheet, k) for k in kept})
    table.columns, table.attrs["notes"] = header, sheet.notes
    return table


def _column(sheet: Sheet, column: int) -> pd.Series:
    cells = sheet.frame[column].reset_index(drop=True)
    holds_names = folded(sheet.header[column]) in _NAME_COLUMNS
    if cells.dtype.kind != "O" and (sheet.typed or not holds_names):
        return cells
    with sheet.located(column):
        texts = distinct(cells)[1].astype(str)
    coded = holds_names or texts.str.fullmatch(r"0\d+").any() or texts.str.fullmatch(r"-?\d+").all()
    if not coded and (numbers := numbers_or_none(cells, sheet.decimal)) is not None:
        return pd.Series(numbers)
    codes, names = parse_names(cells, sheet.typed)
    if names.dtype.kind == "i" and holds_names and (codes < 0).any():
        names = names.astype(str)
    return pd.Series(pd.api.extensions.take(np.asarray(names), codes, allow_fill=True))


def index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a table with its index among the columns if that has a name, or else dropped."""
    named = any(name is not None for name in frame.index.names)
    return frame.reset_index(drop=not named, allow_duplicates=True)


def _guarded(frame: pd.DataFrame) -> pd.DataFrame:
    def guard(cell: object) -> object:
        return "'" + cell if isinstance(cell, str) and FORMULA.match(cell) else cell

    table = index_as_columns(frame).rename(columns=guard)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            column = table.iloc[:, position].astype("category")
            table.isetitem(position, column.cat.rename_categories(guard))
    return table
