"""Tell a file's format, and load it as a sheet. Each format is one function of a `File`."""

import csv
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from netsway.data.formats.archives import unpacked
from netsway.data.formats.file import File
from netsway.data.formats.frames import from_frame, from_json, from_parquet, from_statistical
from netsway.data.formats.header import without_extra_rows
from netsway.data.formats.text import from_text
from netsway.data.formats.workbook import from_workbook
from netsway.data.limits import SMALLER
from netsway.data.names import printable
from netsway.data.options import ReadOptions, Source, several
from netsway.data.sheet import Sheet
from netsway.errors import NetswayError, Option


class FileFormat(NamedTuple):
    name: str
    signature: bytes  # A pattern for the first bytes.
    suffixes: tuple[str, ...]
    load: Callable[[File], Sheet] | None  # None: known only so that a refusal can name it.
    extra: str = ""  # The optional dependencies that it needs.


def _graph(kind: str) -> Callable[[File], Sheet]:
    def load(file: File) -> Sheet:
        from netsway.data.formats.graphs import from_graph  # networkx is slow to import.

        return from_graph(file, kind)

    return load


FRAME = "The table"  # The origin of a DataFrame, in messages.
FORMATS = (
    FileFormat("an Excel workbook", rb"PK\x03\x04", (), from_workbook, "excel"),
    FileFormat("Parquet", rb"PAR1", (".parquet", ".pq"), from_parquet, "parquet"),
    FileFormat("SPSS", rb"\$FL[23]", (), lambda file: from_statistical(file, "sav")),
    FileFormat("Stata", rb"<stata_dta>", (".dta",), lambda file: from_statistical(file, "dta")),
    FileFormat("GraphML", rb"\s*(<.*)?<graphml", (), _graph("graphml")),
    FileFormat("GEXF", rb"\s*(<.*)?<gexf", (), _graph("gexf")),
    FileFormat("GML", rb"((creator|version|#)[^\n]*\n|\s)*graph\s*\[", (".gml",), _graph("gml")),
    FileFormat("Pajek", rb"(%[^\n]*\n|\s)*\*(vertices|network)\s", (), _graph("pajek")),
    FileFormat("Matrix Market", rb"%%MatrixMarket", (), _graph("mtx")),
    FileFormat("an edge list", rb"[^\s{\[,;]+ \S+ \{('[^\n]*)?\}\r?\n", (), _graph("edgelist")),
    FileFormat("JSON", rb'\s*(\[\s*)?\{\s*"', (".json", ".jsonl", ".ndjson"), from_json),
    FileFormat("an old Excel workbook", rb"\xd0\xcf\x11\xe0", (), None),
    FileFormat("R data", rb"RD[AX]\d\n|X\n\0\0", (), None),
    FileFormat("SAS data", rb"HEADER RECORD\*", (".sas7bdat",), None),
    FileFormat("a PDF document", rb"%PDF", (), None),
    FileFormat("a tar archive", rb".{257}ustar", (), None),
)
_TEXT = FileFormat("a table", b"", (), from_text)
# What the libraries raise on bytes that break their format.
_DAMAGE = (OSError, EOFError, ValueError, TypeError, LookupError, SyntaxError, RuntimeError)
_DAMAGED_STREAM = (csv.Error, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def load_sheet(source: Source | Sheet, options: ReadOptions, all_text: bool = False) -> Sheet:
    """Return the rows of a file or a DataFrame that `options` ask for.

    With `all_text`, a text file's cells stay as they were typed, in every column. A sheet was
    loaded with these options already.
    """
    if isinstance(source, Sheet):
        return source
    if isinstance(source, pd.DataFrame):
        sheet = from_frame(source, FRAME, options.decimal)
    elif isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        with _explained(path, _TEXT), unpacked(File(path, str(path), options, all_text)) as file:
            sheet = _load(file)
    else:
        raise NetswayError(
            f"Cannot read a table from a {type(source).__name__}. "
            "Give a path or a DataFrame, or pass an array to Observations."
        )
    sheet = without_extra_rows(sheet).where(options.where or {})
    ignored = frozenset(sheet.find(name, "ignore") for name in several(options.ignore))
    return replace(sheet, ignored=ignored)


def _load(file: File) -> Sheet:
    form = _format_of(file.path)
    if form.load is None:
        raise NetswayError(
            f"{file.origin} is {form.name}, which netsway does not read. Save it as CSV or xlsx.",
            "unknown-format",
        )
    if file.options.sheet is not None and form.load is not from_workbook:
        raise NetswayError(
            "{origin} has no sheets. Leave out {option}.",
            origin=file.origin,
            option=Option("sheet"),
        )
    with _explained(file.origin, form):
        return form.load(file)


def _format_of(path: Path) -> FileFormat:
    if path.is_dir():
        if not any(path.rglob("*.parquet")):
            raise NetswayError(f"{path} is a folder with no Parquet files. Check the path.")
        return next(form for form in FORMATS if form.load is from_parquet)
    with path.open("rb") as stream:
        head = stream.read(2048).removeprefix(b"\xef\xbb\xbf")
    signed = (form for form in FORMATS if re.match(form.signature, head, re.I | re.S))
    named = (form for form in FORMATS if path.suffix.lower() in form.suffixes)
    return next(signed, next(named, _TEXT))


@contextmanager
def _explained(origin: object, form: FileFormat) -> Iterator[None]:
    """Turn the ways in which a file cannot be read into a `NetswayError`."""
    try:
        yield
    except NetswayError:
        raise
    except ImportError:
        raise NetswayError(
            f"{origin} needs an extra: pip install 'netsway[{form.extra}]', or save it as CSV.",
            "missing-extra",
        ) from None
    except UnicodeError as error:
        raise NetswayError(
            "{origin} is in another encoding ({error}). Name it with {option}.",
            "encoding",
            origin=str(origin),
            error=printable(error),
            option=Option("encoding"),
        ) from None
    except MemoryError:
        raise NetswayError(f"{origin} needs more memory than is available. {SMALLER}") from None
    except (*_DAMAGE, *_DAMAGED_STREAM) as error:
        if reason := getattr(error, "strerror", None):
            raise NetswayError(f"Cannot read {origin}: {reason}. Check the path.") from None
        raise NetswayError(
            f"{origin} is damaged, or is not {form.name} ({printable(error)}). Save it again.",
            "damaged",
        ) from None
