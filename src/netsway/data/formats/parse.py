"""Parse the rows of a text table."""

import io
import re
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.data.cells import folded, readings
from netsway.data.codes import factorize, recode
from netsway.data.formats.text import OTHER_TIMES, SMALLER, TIMES, Layout
from netsway.errors import NetswayError
from netsway.runtime.memory import require_memory

BYTES_PER_CELL = 24  # The parsed pieces, their concatenation, and the codes made from it.
TOO_MANY_CELLS = (
    "there are more cells than column names. Name every column, "
    "and put quotation marks around a name or a number that holds the separator."
)
_LONGEST_FIXED = 64


def parse_rows(
    layout: Layout, is_text: Callable[[str], bool], decimal: str | None, answers: Collection[str]
) -> pd.DataFrame:
    """Return the rows by line number, with the columns of names and dates as categories."""
    keys = [folded(name) for name in layout.header]
    first = dict(enumerate(next(filter(any, layout.sample), [])))
    text = [
        k
        for k, key in enumerate(keys)
        if is_text(key) or (key in TIMES + OTHER_TIMES and not readings(first.get(k)))
    ]
    missing = ["", *(word for word in ("NA", "NaN", "nan") if folded(word) not in answers)]
    options = {
        "na_values": dict.fromkeys(range(len(keys)), missing) | {k: [""] for k in text},
        # In doubt, use the mark that leaves the doubtful cells as text.
        "decimal": decimal or ("," if layout.separator == ";" else "."),
    }
    # Text is parsed as bytes of a fixed width, which makes no string for each cell.
    widths = {k: width for k in text if (width := _width(layout.sample, k)) <= _LONGEST_FIXED}
    size = layout.rows * (BYTES_PER_CELL * len(keys) + sum(widths.values()))
    require_memory(size, f"reading {layout.path}", SMALLER)
    frame = _read_csv(
        layout, dict.fromkeys(text, "str") | {k: f"S{w}" for k, w in widths.items()}, options
    )
    for k, width in widths.items():
        if (column := _categories(np.asarray(frame[k], f"S{width}"))) is None:
            return _read_csv(layout, dict.fromkeys(text, "str"), options)
        frame[k] = column
    return frame


def _width(sample: list[list[str]], column: int) -> int:
    """Return a multiple of 8 bytes that is likely to hold any cell of the column."""
    lengths = [len(row[column].encode()) for row in sample if column < len(row)] or [0]
    return (max(lengths) + (4 if min(lengths) == max(lengths) else max(lengths))) // 8 * 8 + 8


def _categories(cells: Array) -> pd.Categorical | None:
    """Return fixed-width bytes as text, or None if a cell may have been cut short."""
    codes, found = factorize(cells)
    if (np.strings.str_len(found) == cells.itemsize).any():
        return None
    filled = np.strings.strip(found) != b""
    names = pd.Index([cell.decode() for cell in found[filled].tolist()], dtype=object)
    codes = recode(codes, np.where(filled, np.cumsum(filled) - 1, -1))
    return pd.Categorical.from_codes(codes, names, validate=False)


def _read_csv(layout: Layout, dtype: dict[int, str], options: dict[str, Any]) -> pd.DataFrame:
    source: Any = layout.path  # From a path, pandas can parse on several cores.
    if layout.text is not None:
        source = io.BytesIO(layout.text)
        source.seek(layout.start)
    try:
        # Words among numbers are found later, with their line.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                source,
                sep=layout.separator,
                skiprows=layout.first_line - 1 if layout.text is None else 0,
                header=None,
                names=list(range(len(layout.header))),
                dtype=dtype,
                compression=None,
                keep_default_na=False,
                skipinitialspace=layout.spaced,
                skip_blank_lines=False,
                low_memory=len(layout.header) < 5_000,  # Its pieces are then only a few rows long.
                **options,
            )
    except pd.errors.ParserError as error:
        if "out of memory" in str(error):
            raise MemoryError from None
        if found := re.search(r"in line (\d+), saw", str(error)):
            line = int(found[1]) + (0 if layout.text is None else layout.first_line - 1)
            raise NetswayError(f"{layout.path}, line {line}: {TOO_MANY_CELLS}") from None
        if "EOF inside" not in str(error):
            raise
        raise NetswayError(
            f"{layout.path}: a quotation mark is never closed. Close it, or remove it."
        ) from None
    frame.index = pd.RangeIndex(layout.first_line, layout.first_line + len(frame))
    return frame
