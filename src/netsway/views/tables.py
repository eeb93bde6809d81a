"""The report's tables: some rows on the page, and as many as fit to download."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netsway.data.files import csv_text
from netsway.views.people import LONGEST_NAME, People
from netsway.views.words import column_text, shortened

# With the limits on people and ties, these keep the page of a large network under 5 MB.
MOST_ROWS = 500
MOST_CSV_ROWS = 50_000
MOST_CSV_BYTES = 600_000
_ROUNDED_PAST = 1000  # Rows. In a longer download, fewer digits make room for more of them.
NAME_COLUMNS = ("agent", "source", "target")


class Cell(NamedTuple):
    text: str
    value: float | None = None  # For sorting.


class Bar(NamedTuple):
    """A bar from `start` to `end` and a line from `low` to `high`, in percent of their room."""

    start: float
    end: float
    low: float
    high: float


class Download(NamedTuple):
    name: str
    text: str
    rows: int
    total: int


class Table(NamedTuple):
    name: str
    headings: list[tuple[str, bool]]  # Each with whether its column holds numbers.
    rows: list[tuple[Cell, ...]]
    download: Download
    bars: list[Bar] | None = None


def page_table(
    name: str,
    frame: pd.DataFrame,
    headings: dict[str, str],
    people: People,
    styles: Mapping[str, Callable[[Any], str]],
) -> Table:
    """Return `frame` for the page, with those of its columns that `headings` names."""
    shown = frame.head(MOST_ROWS)[[column for column in headings if column in frame]]
    columns, tops = [], []
    for key, column in shown.items():
        numeric = column.dtype.kind in "iuf" and key not in NAME_COLUMNS
        if key in NAME_COLUMNS:
            links = zip(people.links(column), column.isna(), strict=True)
            texts = ["everyone" if shared else link for link, shared in links]
        else:
            style = styles.get(key)
            styled = map(style, column) if style else column_text(column)
            texts = [shortened(text, LONGEST_NAME) for text in styled]
        columns.append(list(map(Cell, texts, column if numeric else [None] * len(texts))))
        tops.append((headings[key], numeric))
    return Table(name, tops, list(zip(*columns, strict=True)), download(name, frame))


def bars(values: pd.Series, low: pd.Series, high: pd.Series) -> list[Bar]:
    """Return a bar for each row that a table shows, all on one scale that includes 0."""
    ends = np.column_stack([values.clip(upper=0), values.clip(lower=0), low, high])[:MOST_ROWS]
    scaled = 100 * (ends - ends.min()) / (np.ptp(ends) or 1)
    return [Bar(*row) for row in scaled.round(1).tolist()]


def whole_percent(chance: float) -> int:
    """Round down, so that no tie passes a bar by rounding alone."""
    return math.floor(100 * chance)


def significant(values: pd.Series, digits: int) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in np.asarray(values).tolist()]


def download(name: str, whole: pd.DataFrame) -> Download:
    """Return as many rows as keep the page small."""
    frame = whole.head(MOST_CSV_ROWS)
    if len(frame) > _ROUNDED_PAST:
        frame = frame.assign(
            **{key: significant(frame[key], 4) for key in frame.select_dtypes(float)}
        )
    # Rows differ in length, so each cut goes a little further than their mean asks.
    while (size := len((text := csv_text(frame)).encode(errors="replace"))) > MOST_CSV_BYTES:
        frame = frame.head(int(0.97 * len(frame) * MOST_CSV_BYTES / size))
    return Download(name, text, len(frame), len(whole))
