"""A table from a file or a DataFrame, which remembers the line that each row came from."""

import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.data.cells.column import CellError, distinct, folded, unguarded
from netsway.data.names import listing, name_key, printable
from netsway.data.options import several
from netsway.errors import Message, NetswayError, Option

if TYPE_CHECKING:
    from networkx import Graph


@dataclass(frozen=True)
class Sheet:
    """`frame` has a column for each position in `header`, and line numbers for its index."""

    frame: pd.DataFrame
    header: list[Any]
    origin: str
    typed: bool  # The format keeps types, so the text "7" was made text on purpose.
    decimal: str | None = None
    notes: tuple[str, ...] = ()
    value_labels: Mapping[int, Mapping[Any, str]] = field(default_factory=dict)  # By column.
    graph: "Graph | None" = None  # The network whose ties the rows are, from a graph file.
    undirected: bool = False  # If the rows are ties, each goes both ways.
    ignored: frozenset[int] = frozenset()
    filtered: frozenset[int] = frozenset()  # Columns that `where` has picked rows by.

    @cached_property
    def keys(self) -> list[str]:
        """The column names, folded."""
        return [folded(name) for name in self.header]

    @property
    def free(self) -> list[int]:
        """The columns that are neither ignored nor spent on picking rows."""
        used = self.ignored | self.filtered
        return [k for k in range(len(self.header)) if k not in used]

    def matching(self, name: Hashable) -> list[int]:
        """Return the columns called `name`: exactly, or else in any case."""
        exact, loose = name_key(name), folded(name_key(name))
        found = [k for k, key in enumerate(self.keys) if loose in (key, key.removesuffix(".0"))]
        return [k for k in found if name_key(self.header[k]) == exact] or found

    def find(self, name: Hashable, option: str) -> int:
        """Return the position of the one column called `name`, which the keyword `option` gave."""
        found = self.matching(name)
        if len(found) > 1:
            raise self.repeated(name)
        if not found:
            raise self.error(
                "no column is called '{name}'. Give {option} one of {listed}.",
                "unknown-column",
                name=printable(name),
                option=Option(option),
                listed=listing(self.header, 12),
                choices=self.header,
            )
        return found[0]

    def name(self, column: int) -> str:
        """Return a column's name, for a message."""
        return printable(self.header[column]) or f"number {column + 1}"

    def take(self, rows: Array) -> "Sheet":
        """Return some rows, by position or mask."""
        return replace(self, frame=self.frame.iloc[rows])

    def noting(self, template: str, kind: str, /, **facts: Any) -> "Sheet":
        """Return the sheet with one more note."""
        return replace(self, notes=(*self.notes, Message(template, kind, **facts)))

    def place(self, row: int) -> str:
        """Return where the row at this position came from."""
        return f"{'row' if self.typed else 'line'} {self.frame.index[row]}"

    def error(
        self, template: str, kind: str, /, row: int | None = None, **facts: Any
    ) -> NetswayError:
        """Return an error that names the table, and the row at position `row`."""
        place = self.origin if row is None else f"{self.origin}, {self.place(row)}"
        line = None if row is None else int(self.frame.index[row])
        return NetswayError("{place}: " + template, kind, place=place, line=line, **facts)

    def repeated(self, name: Hashable) -> NetswayError:
        """Return the error for two columns of one name."""
        return self.error(
            "two columns are called '{column}'. Rename or remove one.",
            "repeated-column",
            column=printable(name),
        )

    def leave_out(self, column: int, cell: object) -> Option:
        """Return the option that leaves out the rows with this cell."""
        return Option("where", {f"{printable(self.header[column])}!": printable(cell)})

    @contextmanager
    def located(self, *columns: int) -> Iterator[None]:
        """Give its place to a `CellError` in these columns, laid end to end."""
        try:
            yield
        except CellError as error:
            column, row = divmod(error.position, len(self.frame))
            facts = error.facts | {"column": self.name(columns[column]), "cause": error.message}
            raise self.error("in the column {column}, {cause}", error.kind, row, **facts) from None

    def where(self, conditions: Mapping[Any, object]) -> "Sheet":
        """Keep the rows that are asked for. A key that ends in "!" leaves rows out instead."""
        sheet = self
        for key, wanted in conditions.items():
            column = sheet.find(str(key).removesuffix("!"), "where")
            asked = {match_key(value) for value in several(wanted)}
            sheet = sheet._filtered(column, asked, str(key).endswith("!"))
        return sheet

    def _filtered(self, column: int, asked: set[str], negated: bool) -> "Sheet":
        codes, cells = distinct(self.frame[column])
        labels = self.value_labels.get(column, {})
        keys = [
            labels[cell]
            if labels.get(cell) in asked
            else match_key(cell if self.typed else unguarded(str(cell)))
            for cell in cells.tolist()
        ] + [""]
        facts = {"column": self.name(column), "option": Option("where")}
        if not negated and (absent := asked.difference(keys)):
            raise self.error(
                "no row has {column} = {absent}. Give {option} one of {listed}.",
                "unknown-value",
                None,
                absent=listing(sorted(absent)),
                listed=listing(keys[:-1], 12),
                choices=keys[:-1],
                **facts,
            )
        keep = np.array([(key in asked) != negated for key in keys])[codes]
        if not keep.any():
            raise self.error(
                "{option} leaves no rows, by the column {column}. Widen it.",
                "no-rows",
                None,
                **facts,
            )
        kept = self.take(keep).noting(
            "Kept the {kept:,} of {rows:,} rows where {column} is {condition}.",
            "filtered",
            kept=int(keep.sum()),
            rows=len(keep),
            column=self.name(column),
            condition="not " * negated + (listing(sorted(asked)) or "empty"),
        )
        return kept if negated else replace(kept, filtered=self.filtered | {column})


def match_key(value: object) -> str:
    """Return the text by which `where` matches a cell."""
    text = name_key(value).removesuffix(" 00:00:00")
    if text.lower() in ("true", "false"):
        return text.lower()
    return name_key(float(text.replace(",", "."))) if re.fullmatch(r"-?\d+[.,]\d+", text) else text
