"""A table from a file or a DataFrame, which remembers the line that each row came from."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from netsway.data.cells import CellError, folded, unguarded
from netsway.data.formats.parse import BYTES_PER_CELL, TOO_MANY_CELLS, parse_rows
from netsway.data.formats.text import OTHER_TIMES, SMALLER, TIMES, find_layout, reading
from netsway.data.names import listing, name_key, printable
from netsway.errors import NetswayError
from netsway.runtime.memory import require_memory


@dataclass(frozen=True)
class Sheet:
    """`frame` has a column for each position in `header`, and line numbers for its index."""

    frame: pd.DataFrame
    header: list[Any]
    origin: str
    typed: bool  # The cells come with their types, from a DataFrame or Parquet.
    decimal: str | None = None
    notes: tuple[str, ...] = ()

    def find(self, name: Any, flag: str) -> int:
        """Return the position of the column called `name`, in any case."""
        found = [k for k, own in enumerate(self.header) if name_key(own) == name_key(name)]
        found = found or [k for k, own in enumerate(self.header) if folded(own) == folded(name)]
        if len(found) > 1:
            raise self.error(f"two columns are called {printable(name)}. Rename or remove one.")
        if not found:
            raise self.error(
                f"no column is called '{printable(name)}'. "
                f"Give {flag} one of {listing(self.header, 12)}."
            )
        return found[0]

    def name(self, column: int) -> str:
        """Return a column's name, for a message."""
        return printable(self.header[column]) or f"number {column + 1}"

    def take(self, rows: Any, note: str | None = None) -> "Sheet":
        """Return some rows, by position or mask."""
        return replace(
            self, frame=self.frame.iloc[rows], notes=self.notes + ((note,) if note else ())
        )

    def place(self, row: int) -> str:
        """Return where the row at this position came from."""
        return f"{'row' if self.typed else 'line'} {self.frame.index[row]}"

    def error(self, message: str, row: int | None = None) -> NetswayError:
        """Return an error that names the table, and the row at position `row`."""
        return NetswayError(
            f"{self.origin}{'' if row is None else ', ' + self.place(row)}: {message}"
        )

    @contextmanager
    def located(self, *columns: int) -> Iterator[None]:
        """Give its place to a `CellError` in these columns, laid end to end."""
        try:
            yield
        except CellError as error:
            column, row = divmod(error.position, len(self.frame))
            raise self.error(f"in the column {self.name(columns[column])}, {error}", row) from None


def load_sheet(
    source: Any,
    is_text: Callable[[str], bool],
    decimal: str | None = None,
    answers: Collection[str] = (),
) -> Sheet:
    """Return a file or a DataFrame without its empty rows.

    Columns whose folded name `is_text` keep their text. `answers` never count as missing.
    """
    if decimal not in (None, ".", ","):
        raise NetswayError(f"--decimal is {decimal!r}. Give a point or a comma.")
    if isinstance(source, pd.DataFrame):
        sheet = _from_frame(source, "The table", decimal)
    else:
        with reading(path := _path(source)):
            if _is_parquet(path):
                sheet = _from_frame(_parquet(path), str(path), decimal)
            else:
                sheet = _from_text(path, is_text, decimal, answers)
    return _without_empty_rows(sheet) if sheet.header else sheet


def _without_empty_rows(sheet: Sheet) -> Sheet:
    first = sheet.frame[0]
    blank = first.isna().to_numpy()
    if first.dtype.kind == "O" and not isinstance(first.dtype, pd.CategoricalDtype):
        blank = blank | first.astype(str).str.isspace().to_numpy(bool)
    if not blank.any():
        return sheet
    empty = np.flatnonzero(blank)[sheet.frame.iloc[blank, 1:].isna().all(axis=1)]
    return sheet.take(np.delete(np.arange(len(first)), empty))


def column_names(source: Any) -> list[str]:
    """Return the names of a file's columns, without parsing its rows."""
    with reading(path := _path(source)):
        if _is_parquet(path):
            from pyarrow.parquet import read_schema

            return read_schema(path).names
        return [unguarded(name) for name in find_layout(path).header if name]


def _path(source: Any) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise NetswayError(
            f"Cannot read a table from a {type(source).__name__}. "
            "Give a path or a DataFrame, or pass an array to Observations."
        )
    return Path(source).expanduser()


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata

    size = read_metadata(path)
    require_memory(BYTES_PER_CELL * size.num_rows * size.num_columns, f"reading {path}", SMALLER)
    return pd.read_parquet(path)


def _from_frame(frame: pd.DataFrame, origin: str, decimal: str | None) -> Sheet:
    header = frame.columns.to_flat_index().tolist()
    timed = {*TIMES, *OTHER_TIMES}.intersection(map(folded, header))
    counting = frame.index.dtype.kind in "iu" and frame.index.name is None
    if any(name is not None for name in frame.index.names) or not (counting or timed):
        levels = ["" if name is None or name in header else name for name in frame.index.names]
        frame = frame.set_axis(range(len(header)), axis=1)
        frame, header = (
            frame.rename_axis([f"level {k}" for k in range(len(levels))]).reset_index(),
            levels + header,
        )
    frame = frame.set_axis(range(len(header)), axis=1).reset_index(drop=True)
    return Sheet(frame, header, origin, True, decimal)


def _from_text(
    path: Path, is_text: Callable[[str], bool], decimal: str | None, answers: Collection[str]
) -> Sheet:
    layout = find_layout(path)
    decimal = decimal or layout.decimal()
    try:
        frame = parse_rows(layout, is_text, decimal, answers)
    except UnicodeDecodeError:  # Windows text whose first accent comes late.
        frame = parse_rows(find_layout(path, in_place=False), is_text, decimal, answers)
    named = max(k for k, name in enumerate(layout.header) if name) + 1
    header = list(map(unguarded, layout.header[:named]))
    sheet = Sheet(frame, header, str(path), False, decimal, tuple(layout.notes))
    if named == frame.shape[1]:
        return sheet
    if (beyond := frame.iloc[:, named:].notna().any(axis=1)).any():
        raise sheet.error(TOO_MANY_CELLS, beyond.argmax())
    return replace(sheet, frame=frame.iloc[:, :named])
