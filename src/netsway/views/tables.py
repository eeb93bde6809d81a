"""The report's tables: some rows on the page, and as many as fit to download."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netsway.data.files import csv_text
from netsway.views.words import column_text

MOST_ROWS = 500
MOST_CSV_ROWS = 50_000
MOST_CSV_BYTES = 600_000
LONGEST_NAME = 80


class Cell(NamedTuple):
    text: str
    value: float | None = None  # For sorting.
    agent: int | None = None  # For the link to the network.


class Table(NamedTuple):
    name: str
    headings: list[tuple[str, bool]]  # Each with whether its column holds numbers.
    rows: list[tuple[Cell, ...]]
    total: int
    csv: str
    csv_rows: int


def page_table(
    name: str,
    frame: pd.DataFrame,
    headings: dict[str, str],
    agents: pd.Index,
    styles: Mapping[str, Callable[[Any], str]] | None = None,
) -> Table:
    """Return `frame` for the page, with those of its columns that `headings` names.

    Names in the columns agent, source and target link to their place in `agents`.
    """
    shown = frame.head(MOST_ROWS)[[column for column in headings if column in frame]]
    columns = []
    for key, column in shown.items():
        style = (styles or {}).get(key)
        texts = [short(text) for text in (map(style, column) if style else column_text(column))]
        if key in ("agent", "source", "target"):
            places = agents.get_indexer(column).tolist()
            cells = [
                Cell(t, None, p if p >= 0 else None) for t, p in zip(texts, places, strict=True)
            ]
        else:
            values = column if column.dtype.kind in "iuf" else [None] * len(texts)
            cells = [Cell(*cell) for cell in zip(texts, values, strict=True)]
        columns.append(cells)
    tops = [
        (headings[key], any(cell.value is not None for cell in cells))
        for key, cells in zip(shown, columns, strict=True)
    ]
    return Table(name, tops, list(zip(*columns, strict=True)), len(frame), *_download(frame))


def short(text: str) -> str:
    return text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 1]}…"


def significant(values: pd.Series, digits: int) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in np.asarray(values).tolist()]


def _download(frame: pd.DataFrame) -> tuple[str, int]:
    frame = frame.head(MOST_CSV_ROWS)
    if len(frame) > 1000:
        frame = frame.assign(
            **{key: significant(frame[key], 4) for key in frame.select_dtypes(float)}
        )
    while (size := len((text := csv_text(frame)).encode())) > MOST_CSV_BYTES:
        frame = frame.head(int(0.97 * len(frame) * MOST_CSV_BYTES / size))
    return text, len(frame)
