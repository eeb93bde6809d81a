"""A file that is kept in memory, and is on disk only while it is being read."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from netsway.data.files import csv_text
from netsway.data.formats.load import load_sheet
from netsway.data.options import ReadOptions
from netsway.data.sheet import Sheet
from netsway.errors import NetswayError
from netsway.model.network import Network
from netsway.runtime.writing import scratch_folder

_SUFFIXES = re.compile(r"(\.[A-Za-z0-9]{1,8}){0,2}\Z")  # As many as in .csv.gz.
_LONGEST_NAME = 120


@dataclass(frozen=True)
class HeldFile:
    """`name` is only ever shown, or written into a command. No path is made from it."""

    name: str
    content: bytes = field(repr=False)

    @classmethod
    def named(cls, name: str, content: bytes) -> "HeldFile":
        """Return the file under the last part of `name`, which no command takes for a flag."""
        last = "".join(filter(str.isprintable, PureWindowsPath(name).name))[-_LONGEST_NAME:]
        return cls(last.lstrip("-.~ ") or "table", content)

    @classmethod
    def of_table(cls, name: str, table: pd.DataFrame, encoding: str = "utf-8") -> "HeldFile":
        return cls(name, csv_text(table).encode(encoding, "replace"))

    @classmethod
    def saved(cls, name: str, network: Network) -> "HeldFile":
        with scratch_folder() as folder:
            network.save(folder / "saved")
            return cls(name, (folder / "saved").read_bytes())

    def sheet(self, keywords: Mapping[str, Any]) -> Sheet:
        """Return the table, loaded for these keywords of `read`. No copy outlasts the loading."""
        with self.opened() as path:
            sheet = load_sheet(path, ReadOptions.of(keywords))
        return replace(sheet, origin=sheet.origin.replace(str(path), self.name))

    @contextmanager
    def opened(self) -> Iterator[Path]:
        """Yield the path of a private copy. An error that names that path gets `name` instead."""
        suffixes = _SUFFIXES.search(self.name)
        with scratch_folder() as folder:
            path = folder / f"table{suffixes[0] if suffixes else ''}"
            path.write_bytes(self.content)
            try:
                yield path
            except NetswayError as error:
                raise _renamed(error, str(path), self.name) from None


def _renamed(error: NetswayError, path: str, name: str) -> NetswayError:
    facts = {
        key: str(fact).replace(path, name)
        if isinstance(fact, str | Path) and path in str(fact)
        else fact
        for key, fact in error.facts.items()
    }
    literal = name.replace("{", "{{").replace("}", "}}") if facts else name
    return NetswayError(error.message.template.replace(path, literal), error.kind, **facts)
