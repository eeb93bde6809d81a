"""Read tables as people save them, and write files whole or not at all."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from netsway.errors import NetswayError

# A spreadsheet runs a cell that starts with one of these. An apostrophe before it keeps it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` if the block succeeds."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():  # Never replace a pipe or a device.
            if target.is_dir():
                raise NetswayError(f"{path} is a folder. Give the name of a file.")
            yield target
            return
        real = target.resolve()
        with TemporaryDirectory(prefix=".netsway-", dir=real.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            if real.exists():
                draft.chmod(real.stat().st_mode)
            draft.replace(real)
    except OSError as error:
        raise NetswayError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that exists, has room, and lets you write."
        ) from None


def csv_text(frame: pd.DataFrame) -> str:
    """Return a table as CSV in which no name acts as a formula. A named index is written too."""
    return _guarded(frame).to_csv(index=False, lineterminator="\n")


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table that `read_table` reads back: CSV, or by suffix TSV, gzip, xlsx or Parquet."""
    suffixes = [suffix.lower() for suffix in Path(path).suffixes]
    with atomic(path) as draft:
        if suffixes[-1:] == [".parquet"]:
            _flat(frame).rename(columns=str).to_parquet(draft, index=False)
        elif suffixes[-1:] == [".xlsx"]:
            _guarded(frame).to_excel(draft, index=False)
        else:
            separator = "\t" if ".tsv" in suffixes else ","
            _guarded(frame).to_csv(draft, index=False, sep=separator, lineterminator="\n")


def read_table(path: Any) -> pd.DataFrame:
    """Return any table file as a DataFrame, with names kept as text."""
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    named = any(name is not None for name in frame.index.names)
    return frame.reset_index(drop=not named, allow_duplicates=True)


def _guarded(frame: pd.DataFrame) -> pd.DataFrame:
    def guard(cell: Any) -> Any:
        return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell

    table = _flat(frame).rename(columns=guard)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            column = table.iloc[:, position].astype("category")
            table.isetitem(position, column.cat.rename_categories(guard))
    return table
