"""A table in text: find its separator and its header, and have pandas parse the rows."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import pandas as pd

from netsway.data.cells.column import folded, unguarded
from netsway.data.cells.numbers import decimal_mark, readings
from netsway.data.formats import long_text
from netsway.data.formats.file import File
from netsway.data.formats.header import (
    SAMPLE_ROWS,
    SAMPLE_WIDTH,
    TOO_MANY_CELLS,
    header_row,
    is_quantity,
    known_names,
    title_note,
)
from netsway.data.headings import ANY_AGENT, ANY_END, end_key
from netsway.data.limits import require_cells
from netsway.data.sheet import Sheet
from netsway.errors import Message, NetswayError

_SEPARATORS = "\t;|,"  # On a tie the first wins: commas are likelier to be inside cells.
_COMMENT = re.compile(r"[#%]+\s*")
# A Markdown code block, below a few lines at most. A fence in a quoted cell is none.
_FENCED = re.compile(r'(?:[^"\n]*\n){0,5}?(```+|~~~+)[\w ]*\r?\n(?s:.*?\n)??(?=\1\s*$)', re.M)
_MISSING = ("NA", "NaN", "nan")
# A table is long if it has this many rows. Its first bytes then stand for all, until one is wrong.
_LONG, _HEAD = 250_000, 1 << 20


@dataclass(frozen=True)
class Dialect:
    """How a text file spells its table, as its first lines show."""

    separator: str
    header: list[str]
    sample: list[list[str]]
    skipped: int  # Records above the first row of data, which is on `first_line`.
    first_line: int
    spaced: bool  # Spaces may follow the separator. Skipping them slows the parser by a third.
    undirected: bool  # A comment says so, as SNAP and KONECT do.
    notes: tuple[Message, ...]


def from_text(file: File) -> Sheet:
    """Return the rows by line number, with the columns of names and dates as categories."""
    file.require_memory(4)
    with file.path.open("rb") as stream:
        head = stream.read(_HEAD)
    head = head[: head.rfind(b"\n") + 1]
    ample = head.count(b"\n") > 10 * SAMPLE_ROWS and b"\0" not in head  # Zeros mark UTF-16.
    if ample and _line_count(file, head) >= _LONG:
        with suppress(UnicodeDecodeError):
            return _sheet(file, head)
    return _sheet(file, file.path.read_bytes())


def _sheet(file: File, content: bytes) -> Sheet:
    """Parse the file, in the encoding and the dialect that `content`, its start, shows."""
    encoding, notes = file.encoding(content)
    lines, count = _first_lines(content, encoding, file.origin), _line_count(file, content)
    source: Path | io.StringIO = file.path
    if any(line.startswith(("```", "~~~")) for line in lines[:6]):
        text, more = _unfenced(file.text()[0])
        source, notes = io.StringIO(text, newline=""), notes + more
        lines = lines[: text.count("\n") + 1 - text.endswith("\n")]
    dialect = _dialect(lines, file.origin)
    require_cells(count, len(dialect.header), file.origin)
    cells = (cell for row in dialect.sample for cell in row[:SAMPLE_WIDTH])
    usual = "," if dialect.separator == ";" else "."  # Countries with a decimal comma use ";".
    decimal = file.options.decimal or decimal_mark(cells, usual)
    # In doubt, parse with the mark that leaves the doubtful cells as text.
    frame = _parse(
        file, source, encoding, dialect, decimal or usual, count >= _LONG and source is file.path
    )
    header = list(map(unguarded, dialect.header))
    notes += dialect.notes
    return Sheet(frame, header, file.origin, False, decimal, notes, undirected=dialect.undirected)


def _first_lines(content: bytes, encoding: str, origin: str) -> list[str]:
    stream = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
    lines = [stream.readline().lstrip("\ufeff")]
    lines += islice(stream, 4)
    lines += islice(stream, SAMPLE_ROWS if sum(map(len, lines)) < 100_000 else 3)
    longest = max(lines, key=len)  # Too many columns are refused before any line is split.
    require_cells(0, (max(map(longest.count, _SEPARATORS)) or longest.count(" ")) + 1, origin)
    return lines


def _line_count(file: File, content: bytes) -> int:
    """Return about how many lines the file has, from its start."""
    head = content[: 1 << 24]
    lines = head.count(b"\n") or head.count(b"\r")
    return lines * file.path.stat().st_size // max(len(head), 1)


def _unfenced(text: str) -> tuple[str, tuple[Message, ...]]:
    """Return the text as far as the end of its code block, and a note if more follows."""
    if not (block := _FENCED.match(text)):
        return text, ()
    template = "The table ends with its code block, on line {line}; the rest was passed over."
    note = Message(template, "code-block", line=block[0].count("\n") + 1)
    return block[0], (note,) * bool(text[block.end() + len(block[1]) :].strip())


def _dialect(lines: list[str], origin: str) -> Dialect:
    comments = list(takewhile(lambda line: _COMMENT.match(line) or not line.strip(), lines))
    comments = comments if len(comments) < len(lines) else []
    body = lines[len(comments) :]
    separator = _separator(body)
    reader = csv.reader(
        [line.strip(" \r\n") + "\n" for line in body] if separator == " " else body,
        delimiter=separator,
        skipinitialspace=True,
    )
    rows, ends = [], []
    for row in reader:
        rows.append([cell.strip() for cell in row])
        ends.append(len(comments) + reader.line_num)
    if not any(map(any, rows)):
        raise NetswayError(f"{origin} is empty. It needs a row of column names, and rows of data.")
    top = header_row(rows)
    header, sample, notes = rows[top], rows[top + 1 :], []
    skipped, first_line = len(comments) + top + 1, ends[top] + 1
    if names := _commented_names(comments, separator, header):
        header, sample, skipped, first_line = names, rows[top:], skipped - 1, first_line - 1
    elif any(map(any, rows[:top])):
        notes.append(title_note(ends[top]))
    if _has_row_names(header, sample, separator, "".join(lines[first_line - 1 : first_line])):
        header = ["", *header]
    header += [""] * (max(map(len, [header, *sample])) - len(header))
    spaced = any(f"{separator} " in line for line in body)
    undirected = any(re.match(r"(?i)\W+(undirected|sym)\b", line) for line in comments)
    return Dialect(separator, header, sample, skipped, first_line, spaced, undirected, tuple(notes))


def _separator(lines: list[str]) -> str:
    """Return the separator on the most lines."""
    bare = re.sub(r'(?<![^\t;|, \r\n])"[^"]*(?:""[^"]*)*"', "x", "".join(lines)).splitlines()
    counts = {mark: sum(mark in line for line in bare) for mark in _SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    filled = [line.strip() for line in bare if line.strip()]
    spaced = (
        len(filled) > 1 and all(" " in line for line in filled) and 2 * counts[best] < len(filled)
    )
    return " " if spaced else best if counts[best] else ","


def _commented_names(comments: list[str], separator: str, first: list[str]) -> list[str]:
    """Return the column names in the last comment, where NumPy and SNAP put them, if any."""
    last = next((line for line in reversed(comments) if line.strip()), "")
    if not last or known_names(first) or not first[0]:
        return []
    for text in (_COMMENT.sub("", last, count=1), last):  # A column may itself be called "#".
        for names in (next(csv.reader([text], delimiter=separator), []), text.split()):
            names = [name.strip() for name in names]
            worded = any(names) and not is_quantity(names[0])
            named = known_names(names) or any(end_key(folded(name)) in ANY_END for name in names)
            plain = separator in text.strip() and separator != " " and any(map(is_quantity, first))
            plain = plain and not any(map(is_quantity, names))
            if len(names) == len(first) and worded and (named or plain):
                return names
    return []


def _has_row_names(header: list[str], sample: list[list[str]], separator: str, line: str) -> bool:
    """R's write.table starts each row with a name, and gives that column none."""
    rows = [row for row in sample if any(row)]
    return (
        (line.startswith('"') or separator in " \t")
        and all(len(row) == len(header) + 1 for row in rows)
        and any(row[-1] for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _text_columns(file: File, dialect: Dialect) -> dict[int, str]:
    """Return the type of each column of names or words, which has to stay as it was typed."""
    named = {*ANY_AGENT, *ANY_END, "run", "topic", *map(folded, file.options.label_columns())}
    types = {
        k: "str" for k, name in enumerate(dialect.header) if file.all_text or folded(name) in named
    }
    for k in range(min(len(dialect.header), SAMPLE_WIDTH)):
        cells = [row[k] for row in dialect.sample if k < len(row) and row[k] not in ("", *_MISSING)]
        if cells and not readings(cells[0]) and folded(cells[0]) not in ("true", "false"):
            types[k] = "category"  # Faster, but pandas would turn a column of 007s into numbers.
        elif any(re.fullmatch(r"0\d+", cell) for cell in cells):
            types[k] = "str"
    return types


def _parse(
    file: File,
    source: Path | io.StringIO,
    encoding: str,
    dialect: Dialect,
    decimal: str,
    long: bool,
) -> pd.DataFrame:
    text, width = _text_columns(file, dialect), len(dialect.header)
    answers = set(map(folded, file.options.values or ()))
    missing = ["", *(word for word in _MISSING if folded(word) not in answers)]
    parse = partial(
        pd.read_csv,
        source,
        encoding=encoding.replace("_", "-"),
        sep=r"\s+" if dialect.separator == " " else dialect.separator,
        skiprows=dialect.skipped,
        header=None,
        names=list(range(width)),
        na_values=dict.fromkeys(range(width), missing) | {k: [""] for k in text},
        keep_default_na=False,
        decimal=decimal,
        compression=None,
        skipinitialspace=dialect.spaced,
        skip_blank_lines=False,
    )
    try:
        quick = long and long_text.SUPPORTED
        frame = long_text.parse_in_pieces(parse, text, dialect.sample) if quick else None
        if frame is None:
            frame = parse(dtype=text, low_memory=False)
    except pd.errors.ParserError as error:  # pandas gives the cause in words alone.
        if "out of memory" in str(error):
            raise MemoryError from None
        if found := re.search(r"in line (\d+), saw", str(error)):
            place = f"{file.origin}, line {found[1]}"
            raise NetswayError(f"{place}: {TOO_MANY_CELLS}", "too-many-cells") from None
        if "EOF inside" not in str(error):
            raise
        raise NetswayError(
            f"{file.origin}: a quotation mark is never closed. Close it, or remove it.", "damaged"
        ) from None
    frame.index = pd.RangeIndex(dialect.first_line, dialect.first_line + len(frame))
    return frame
