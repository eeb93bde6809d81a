"""Results out: aligned tables for people, CSV or JSON for programs, and files."""

import json
import math
import re
import shlex
import shutil
import sys
import textwrap
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TextIO

from netsway import errors
from netsway.cli.flags import Flag
from netsway.errors import NetswayError, worded

if TYPE_CHECKING:
    from pandas import DataFrame

    from netsway.model.network import Network

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def as_flag(option: errors.Option) -> str:
    """Spell an option as it is typed on the command line."""
    name, value = option.name.replace("_", "-"), option.value
    if isinstance(value, bool) or value is None:
        return f"--no-{name}" if value is False else f"--{name}"
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    return f"--{name} {shlex.quote(f'{value:.10g}' if isinstance(value, float) else str(value))}"


def output_flag(help: str) -> Any:
    return Flag("--output", "-o", metavar="FILE", help=help, section="Output")


@dataclass(frozen=True)
class Output:
    """Where a command's result goes. For programs, stdout holds the one result and nothing else."""

    suffixes: ClassVar[tuple[str, ...]] = (".csv", ".json")

    format: Annotated[
        Format, Flag(help="A table for people, or for programs.", section="Output")
    ] = Format.table
    output: Annotated[Path | None, output_flag("Save the result as .csv or .json.")] = None
    top: Annotated[
        int,
        Flag(min=0, metavar="N", help="Rows shown to people; 0 for all.", section="Output"),
    ] = 20

    def __post_init__(self) -> None:
        if self.output:
            check_destination(self.output, self.suffixes)

    def say(self, *sentences: str | None) -> None:
        """Print each sentence: on stdout for people, on stderr when stdout is for programs."""
        for sentence in filter(None, sentences):
            print(_wrapped(worded(sentence, as_flag), self._prose), file=self._prose)

    def aside(self, frame: "DataFrame", title: str = "") -> None:
        """Print a table for people, wherever `say` prints. A named index counts as a column."""
        from netsway.data.files import index_as_columns

        shown = index_as_columns(frame.head(self.top) if self.top else frame)
        lines = ["", *([printable(title)] if title else []), *_aligned(shown)]
        if len(shown) < len(frame):
            lines.append(f"... and {len(frame) - len(shown):,} more rows (--top 0 shows all).")
        print(*lines, "", sep="\n", file=self._prose)

    def result(self, name: str, frame: "DataFrame", title: str = "", **facts: object) -> None:
        """Print the command's one result, and save it if asked. JSON is {name: rows, **facts}."""
        from netsway.data.files import csv_text, index_as_columns, write_table
        from netsway.runtime.writing import atomic

        table = index_as_columns(frame)
        suffix = self.output.suffix.lower() if self.output else ""
        if self.output and suffix == ".csv":
            write_table(table, self.output)
        elif self.output and suffix == ".json":
            with atomic(self.output) as temporary:
                temporary.write_text(_json({name: table, **facts}), encoding="utf-8")

        if self.format is Format.table:
            if len(table):
                self.aside(table, title)
        elif not suffix or suffix not in Output.suffixes:
            text = csv_text(table) if self.format is Format.csv else _json({name: table, **facts})
            sys.stdout.flush()
            _write_all(text.encode())
        if self.output:
            self.say(f"Saved {self.output}.")

    @property
    def _prose(self) -> TextIO:
        return sys.stdout if self.format is Format.table else sys.stderr


def verdict_facts(network: "Network") -> dict[str, Any]:
    """Return the verdict, as every command's JSON gives it. All are null if there is none."""
    return {
        name: getattr(network, name)
        for name in ("finding", "influence_found", "verdict", "ruled_out")
    }


def check_destination(path: Path, suffixes: tuple[str, ...]) -> None:
    """Refuse a file that cannot be written, before the work that would fill it."""
    if path.suffix.lower() not in suffixes:
        raise NetswayError(
            f"{path}: the ending of the name picks the format. Use {' or '.join(suffixes)}."
        )
    if path.is_dir():
        raise NetswayError(f"{path} is a folder. Give -o the name of a file.")
    if not path.parent.is_dir():
        raise NetswayError(f"{path}: there is no folder {path.parent}. Create it first.")


def warn(message: str) -> None:
    """Print a message on stderr."""
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey rather than show."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def _wrapped(sentence: str, stream: TextIO) -> str:
    lines = [printable(line) for line in sentence.split("\n")]
    if stream.isatty():
        width = min(shutil.get_terminal_size().columns, 100)
        lines = [textwrap.fill(line, width, break_on_hyphens=False) for line in lines]
    return "\n".join(lines)


def _write_all(content: bytes) -> None:
    # Bytes, so that programs get UTF-8 whatever the console's encoding is.
    remaining = memoryview(content)
    while remaining:
        remaining = remaining[sys.stdout.buffer.write(remaining) :]


def _aligned(frame: "DataFrame") -> list[str]:
    from rich.cells import cell_len

    from netsway.views.words import column_text

    columns = []
    for name, column in frame.items():
        cells = [printable(cell) for cell in (str(name), *column_text(column))]
        width = max(map(cell_len, cells))
        right = column.dtype.kind in "iuf"
        padding = [" " * (width - cell_len(cell)) for cell in cells]
        columns.append([p + c if right else c + p for c, p in zip(cells, padding, strict=True)])
    return ["  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def _json(value: object) -> str:
    return json.dumps(_plain(value), ensure_ascii=False, allow_nan=False, default=str) + "\n"


def _plain(value: object) -> object:
    """Return `value` in JSON's own types. JSON has no NaN or infinity, so those become null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str):
        return worded(value, as_flag)
    if isinstance(value, int | None):
        return value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "columns"):
        from netsway.data.files import index_as_columns

        return _plain(index_as_columns(value).to_dict("records"))
    if hasattr(value, "to_dict"):
        return _plain(value.to_dict())
    return _plain(value.tolist()) if hasattr(value, "tolist") else value
