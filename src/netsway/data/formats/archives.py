"""Unpack a compressed file or a zipped table, so that every format can read it from a path."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO

from netsway.data.formats.file import File
from netsway.data.limits import SMALLER, require_readable
from netsway.data.names import listing, printable
from netsway.errors import NetswayError, Option
from netsway.runtime.memory import require_memory
from netsway.runtime.writing import scratch_folder

_COMPRESSED: dict[bytes, Callable[[Path], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZh91AY": bz2.BZ2File,
    b"\xfd7zXZ\0": lzma.LZMAFile,
}
_PAPERWORK = ("readme", "license", "licence", "codebook", "citation")


@contextmanager
def unpacked(file: File) -> Iterator[File]:
    """Yield the file itself, or a temporary copy of the one table inside it."""
    with ExitStack() as stack:
        if not file.path.is_file() and not file.path.is_dir():  # A pipe can be read only once.
            file = _copied(file, stack.enter_context(file.path.open("rb")), file.path.name, stack)
        if file.path.is_file():
            with file.path.open("rb") as stream:
                head = stream.read(8)
            if opener := next(
                (o for mark, o in _COMPRESSED.items() if head.startswith(mark)), None
            ):
                file = _copied(file, stack.enter_context(opener(file.path)), file.path.stem, stack)
            elif head.startswith(b"PK\x03\x04"):
                file = _from_zip(file, stack.enter_context(zipfile.ZipFile(file.path)), stack)
        yield file


def _from_zip(file: File, archive: zipfile.ZipFile, stack: ExitStack) -> File:
    paths = {name: PurePosixPath(name) for name in archive.namelist() if not name.endswith("/")}
    if "[Content_Types].xml" in paths:  # A workbook.
        size = sum(part.file_size for part in archive.infolist())
        require_readable(4 * size, file.origin)
        return file
    if any(path.suffix == ".npy" for path in paths.values()):
        raise NetswayError(
            f"{file.origin} holds no table. If it is a saved network, use netsway.load.",
            "unknown-format",
        )
    if "mimetype" in paths:
        raise NetswayError(
            f"{file.origin} is an OpenDocument file, which netsway does not read. "
            "Save it as CSV or xlsx.",
            "unknown-format",
        )
    tables = [
        name
        for name, path in paths.items()
        if not path.name.lower().startswith((".", *_PAPERWORK))
        and path.suffix.lower() not in (".md", ".pdf", ".html", ".docx")
    ]
    asked = [name for name in tables if file.options.sheet in (name, paths[name].name)]
    if len(chosen := asked or tables) != 1:
        raise NetswayError(
            "{origin} holds {listed}. Unpack it, or name one table with {option}.",
            "several-tables",
            origin=file.origin,
            listed=listing(tables, 12) or "no table",
            option=Option("sheet"),
            choices=tables,
        )
    try:
        stream = stack.enter_context(archive.open(chosen[0]))
    except RuntimeError as error:  # It has a password, or a rare compression.
        raise NetswayError(f"{file.origin}: {printable(error)}. Unpack it first.") from None
    file = replace(file, options=replace(file.options, sheet=None)) if asked else file
    return _copied(file, stream, paths[chosen[0]].name, stack)


def _copied(file: File, stream: IO[bytes] | BufferedIOBase, name: str, stack: ExitStack) -> File:
    path = Path(stack.enter_context(scratch_folder()), "table" + Path(name).suffix)
    with path.open("wb") as copy:
        while piece := stream.read(1 << 24):
            copy.write(piece)
            require_memory(2 * copy.tell(), f"unpacking {file.origin}", SMALLER)
    return replace(file, path=path)
