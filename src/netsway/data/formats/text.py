"""Find the table in a file: its text, its separator, its header and its decimal mark."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from netsway.data.cells import decimal_marks, folded, readings
from netsway.data.names import listing, printable
from netsway.errors import NetswayError
from netsway.runtime.memory import require_memory

TIMES = ("time", "date")
OTHER_TIMES: tuple[str, ...] = ("t", "round", "wave", "step", "period", "timestamp", "datetime")
OTHER_TIMES += ("day", "week", "month", "quarter", "year")
AGENTS = ("agent",)
OTHER_AGENTS = ("id", "name", "person", "user", "respondent", "participant", "member", "node")
ENDS = ("source", "target", "from", "to")
SMALLER = "Keep only the rows and columns that you need, or split the file."

_KNOWN = {*TIMES, *OTHER_TIMES, *AGENTS, *OTHER_AGENTS, *ENDS, "opinion", "weight", "run"}
_SAMPLE_LINES, _SAMPLE_WIDTH, _HEAD_BYTES = 100, 40, 1 << 18


@dataclass(frozen=True)
class Layout:
    """Where the table is. `text` is the file in UTF-8, or None if it can be parsed in place."""

    path: Path
    text: bytes | None
    start: int  # The rows begin at this byte of `text`, and on `first_line`.
    first_line: int
    rows: int  # An estimate.
    separator: str
    spaced: bool  # Spaces may follow it. Skipping them slows the parser by a third.

    header: list[str]
    sample: list[list[str]]
    notes: list[str]

    def decimal(self) -> str | None:
        """Return the decimal mark that the first rows show, or None if they leave it in doubt."""
        cells = {cell for row in self.sample for cell in row[:_SAMPLE_WIDTH]}
        options = {cell: readings(cell) for cell in cells if "." in cell or "," in cell}
        if marks := decimal_marks(list(options.values())):
            return min(marks) if len(marks) == 1 else "."
        unsure = "".join(cell for cell, option in options.items() if option)
        if self.separator == ";":  # The separator of countries with a decimal comma.
            return None if "." in unsure else "," if unsure else "."
        return None if "," in unsure else "."


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the ways in which a file cannot be read into a `NetswayError`."""
    try:
        yield
    except NetswayError:
        raise
    except ImportError:
        extra = "excel" if path.suffix.lower().startswith(".xl") else "parquet"
        raise NetswayError(
            f"{path} needs an extra: pip install 'netsway[{extra}]', or save it as CSV."
        ) from None
    except MemoryError:
        raise NetswayError(f"{path} needs more memory than is available. {SMALLER}") from None
    except (
        OSError,
        EOFError,
        ValueError,
        KeyError,
        SyntaxError,
        csv.Error,
        zlib.error,
        zipfile.BadZipFile,
    ) as error:
        if reason := getattr(error, "strerror", None):
            raise NetswayError(f"Cannot read {path}: {reason}. Check the path.") from None
        raise NetswayError(
            f"{path} is damaged, or is not a table ({printable(error)}). "
            "Save it again as CSV or xlsx."
        ) from None


def find_layout(path: Path, in_place: bool = True) -> Layout:
    """Return the layout of a text, gzip or xlsx file.

    With `in_place`, a large file that begins as plain UTF-8 is left on the disk.
    """
    head = _plain_head(path) if in_place else None
    text, notes = (head, []) if head else _utf8(path)
    stream = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    lines = list(islice(stream, 5))
    lines += islice(stream, _SAMPLE_LINES if sum(map(len, lines)) < 100_000 else 3)
    separator = _separator(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    for row in reader:
        rows.append([cell.strip() for cell in row])
        ends.append(reader.line_num)
    if not any(map(any, rows)):
        raise NetswayError(f"{path} is empty. It needs a row of column names, and rows of data.")
    top = _header_row(rows)
    header, sample = rows[top], rows[top + 1 :]
    if not _known(header) and any(re.fullmatch(r"-?\d+[.,]\d*[1-9]\d*", name) for name in header):
        raise NetswayError(
            f"{path}, line {ends[top]}: the first row holds data. "
            "Add a row of column names above it."
        )
    if any(map(any, rows[:top])):
        notes.append(
            f"The table starts on line {ends[top]}; the lines above it were taken as a title."
        )
    header += [""] * (max(map(len, rows[top:])) - len(header))
    start = len("".join(lines[: ends[top]]).encode())
    count = text.count(b"\n") or text.count(b"\r")
    count = count * path.stat().st_size // len(head) if head else count
    spaced = not head or separator == " " or f"{separator} ".encode() in head
    if head and ends[top] != top + 1:  # A line break inside the header.
        return find_layout(path, in_place=False)
    return Layout(
        path,
        None if head else text,
        start,
        ends[top] + 1,
        count,
        separator,
        spaced,
        header,
        sample,
        notes,
    )


def _plain_head(path: Path) -> bytes | None:
    if path.stat().st_size <= _HEAD_BYTES:
        return None
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).rpartition(b"\n")[0]
    plain = head.count(b"\n") > _SAMPLE_LINES and b"\0" not in head
    return (
        head.removeprefix(b"\xef\xbb\xbf")
        if plain and head.decode(errors="ignore").encode() == head
        else None
    )


def _utf8(path: Path) -> tuple[bytes, list[str]]:
    require_memory(2 * path.stat().st_size, f"reading {path}", SMALLER)
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        with gzip.open(io.BytesIO(content)) as stream:
            pieces: list[bytes] = []
            while piece := stream.read(1 << 24):
                pieces.append(piece)
                require_memory(2 * sum(map(len, pieces)), f"unpacking {path}", SMALLER)
        content = b"".join(pieces)
    if content.startswith(b"PK\x03\x04"):
        return _workbook(path, content)
    if content.isascii() and b"\0" not in content[:2]:
        return content, []

    from charset_normalizer import from_bytes

    require_memory(5 * len(content), f"decoding {path}", SMALLER)
    # Nearly any bytes are valid Windows text, so it must not win over valid UTF-8.
    matches = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=1.0,
        preemptive_behaviour=False,
    )
    match = min(matches, key=lambda found: found.encoding == "cp1252", default=None)
    if match is None or str(match)[:64].count("\0") > 1:
        raise NetswayError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. "
            "Save it as CSV UTF-8, or as xlsx."
        )
    return str(match).lstrip("\ufeff").encode(), []


def _workbook(path: Path, content: bytes) -> tuple[bytes, list[str]]:
    """Return the first sheet that has cells as CSV, so that one reader serves both."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        require_memory(
            4 * sum(part.file_size for part in archive.infolist()), f"reading {path}", SMALLER
        )
    with pd.ExcelFile(io.BytesIO(content), engine="openpyxl") as book:
        # The table is on the first sheet that has a plain column name, or else on the largest.
        tops = pd.read_excel(book, None, header=None, nrows=30, dtype=str, na_filter=False)
        plain = [
            n
            for n, top in tops.items()
            if any(_known(r) for r in top.to_numpy().tolist()[:-1]) and min(top.shape) > 1
        ]
        name = plain[0] if plain else max(tops, key=lambda n: tops[n].size)
        cells = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
        notes = (
            [f"Read only the sheet {printable(name)}, of {listing(tops)}."] if len(tops) > 1 else []
        )
    return cells.to_csv(header=False, index=False, sep="\t").encode(), notes


def _separator(lines: list[str]) -> str:
    """Return the separator on the most lines. On a tie, commas are likelier to be inside cells."""
    bare = re.sub(r'(?<![^\t;|, \r\n])"[^"]*(?:""[^"]*)*"', "", "".join(lines)).splitlines()
    counts = {mark: sum(mark in line for line in bare) for mark in "\t;|,"}
    best = max(counts, key=counts.__getitem__)
    filled = [line.strip() for line in bare if line.strip()]
    spaced = (
        len(filled) > 1 and all(" " in line for line in filled) and 2 * counts[best] < len(filled)
    )
    return " " if spaced else best if counts[best] else ","


def _known(row: list[str]) -> int:
    return len(_KNOWN.intersection(map(folded, row[:_SAMPLE_WIDTH] + row[-_SAMPLE_WIDTH:])))


def _header_row(rows: list[list[str]]) -> int:
    """Return the first row that spans the table, unless a later one is plainly the header."""
    filled = [sum(map(bool, row)) for row in rows]
    widths = sorted(count for count in filled if count)
    usual = widths[len(widths) // 2]
    spanning = [
        k for k, count in enumerate(filled) if count >= min(usual, 2) and 2 * count >= usual
    ]
    best = spanning[0]
    for k in spanning[1:20]:
        below = next((row for row in rows[k + 1 :] if any(row)), [])
        pairs = islice(zip(rows[k], below, strict=False), _SAMPLE_WIDTH)
        over_numbers = any(name[:1].isalpha() and readings(cell) for name, cell in pairs)
        words_only = not any(map(readings, rows[k][:_SAMPLE_WIDTH]))
        known, known_before = _known(rows[k]), _known(rows[best])
        if (known > known_before and (known > 1 or over_numbers or filled[k] > filled[best])) or (
            known == known_before == 0
            and words_only
            and over_numbers
            and filled[k] > filled[best] + (not rows[best][0])
        ):
            best = k
    return best
