"""Read tables as people save them, and write tables that read back."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from netsway.data.cells import (
    FORMULA,
    TOTALS,
    CellError,
    distinct,
    folded,
    lookalike_notes,
    parse_names,
    parse_numbers,
)
from netsway.data.formats.sheet import Sheet, load_sheet
from netsway.data.formats.text import AGENTS, ENDS, OTHER_AGENTS
from netsway.runtime.writing import atomic

_NAME_COLUMNS = (*AGENTS, *OTHER_AGENTS, *ENDS, "username", "label", "listener")
_NUMBER_COLUMNS = ("weight", "low", "high", "probability")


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


def read_table(path: Any, names: Sequence[Any] = (), decimal: str | None = None) -> pd.DataFrame:
    """Return a table file, such as a list of ties or of agents, as it was meant.

    Columns of numbers become numbers. Columns of names, which are `names` and those called source,
    target, id and so on, stay as typed; they become integers if all are plain whole numbers.
    `attrs["notes"]` says what was assumed.
    """
    named = {folded(name) for name in (*_NAME_COLUMNS, *names) if name is not None}
    sheet = load_sheet(path, lambda name: name not in _NUMBER_COLUMNS, decimal)
    kept = [k for k, name in enumerate(sheet.header) if name != "" or sheet.frame[k].notna().any()]
    header = pd.Index([sheet.header[k] for k in kept])
    if not header.is_unique:
        raise sheet.error(f"two columns are called '{header[header.duplicated()][0]}'. Rename one.")
    _refuse_totals(sheet)
    ends = [k for k in kept if folded(sheet.header[k]) in {*ENDS, *map(folded, names)}]
    if len(ends) > 1 and (halves := sheet.frame[ends].isna().any(axis=1)).any():
        raise sheet.error(
            "a tie lacks one of its ends. Fill it in, or remove the row.", halves.argmax()
        )
    table = pd.DataFrame({k: _column(sheet, k, folded(sheet.header[k]) in named) for k in kept})
    notes = list(sheet.notes)
    if any(table[k].dtype.kind == "O" for k in ends):  # 7 at one end is "7" at the other.
        table[ends] = table[ends].astype(str).where(table[ends].notna())
        notes += lookalike_notes(pd.Index(pd.concat([table[k] for k in ends]).dropna().unique()))
    table.columns, table.attrs["notes"] = header, tuple(notes)
    return table


def _column(sheet: Sheet, column: int, holds_names: bool) -> pd.Series:
    cells = sheet.frame[column].reset_index(drop=True)
    if cells.dtype.kind != "O" and (sheet.typed or not holds_names):
        return cells
    with sheet.located(column):
        texts = distinct(cells)[1].astype(str)
    if not (
        holds_names or texts.str.fullmatch(r"0\d+").any() or texts.str.fullmatch(r"-?\d+").all()
    ):
        try:
            return pd.Series(parse_numbers(cells, sheet.decimal))
        except CellError:
            if folded(sheet.header[column]) == "weight":
                with sheet.located(column):
                    raise
    codes, names = parse_names(cells, sheet.typed)
    if names.dtype.kind == "i" and holds_names and (codes < 0).any():
        names = names.astype(str)
    return pd.Series(pd.api.extensions.take(np.asarray(names), codes, allow_fill=True))


def _refuse_totals(sheet: Sheet) -> None:
    last = sheet.frame.iloc[-1] if len(sheet.frame) > 1 else None
    if (
        last is not None
        and last.isna().any()
        and folded(last.dropna().iloc[0]).rstrip(":") in TOTALS
    ):
        raise sheet.error("this seems to be a row of totals. Remove it.", -1)


def index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a table with its index among the columns if that has a name, or else dropped."""
    named = any(name is not None for name in frame.index.names)
    return frame.reset_index(drop=not named, allow_duplicates=True)


def _guarded(frame: pd.DataFrame) -> pd.DataFrame:
    def guard(cell: Any) -> Any:
        return "'" + cell if isinstance(cell, str) and FORMULA.match(cell) else cell

    table = index_as_columns(frame).rename(columns=guard)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            column = table.iloc[:, position].astype("category")
            table.isetitem(position, column.cat.rename_categories(guard))
    return table
