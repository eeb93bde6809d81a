"""Sort the rows of a table into samples: one for each time of each run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices
from netsway.data.cells import TOTALS, CellError, distinct, first_with, folded, parse_names
from netsway.data.codes import factorize, recode
from netsway.data.dates import dates_in_numbers, parse_times
from netsway.data.formats.sheet import Sheet
from netsway.data.layouts.roles import Roles
from netsway.data.layouts.waves import pool_waves
from netsway.data.names import printable


@dataclass(frozen=True)
class Samples:
    """Row r of the table belongs to sample `of_row[r]`. Samples are in order of run and time."""

    of_row: Indices
    run: Indices
    stamps: pd.Index
    runs: pd.Index
    topics: pd.Index | None  # The topic of each run.
    notes: list[str]


def find_samples(sheet: Sheet, roles: Roles, date_format: str | None, waves: bool) -> Samples:
    """Return the samples that the columns of time, run and topic define."""
    run, runs, topics = _runs(sheet, roles)
    if roles.time is None:
        time = (
            np.arange(len(sheet.frame))
            if run is None
            else pd.Series(run).groupby(run).cumcount().to_numpy()
        )
        stamps = pd.RangeIndex(time.max() + 1)
        notes = ["No column holds times, so each row is the next step. Name one with --time."]
    else:
        time, stamps, notes = _times(sheet, roles.time, date_format)
        if waves:
            time, stamps, pooled = pool_waves(sheet, roles, run, time, stamps)
            notes += pooled
    if run is None:
        return Samples(time, np.zeros(len(stamps), np.int64), stamps, runs, topics, notes)
    of_row, keys = _pairs(run, time, len(stamps))
    return Samples(of_row, keys // len(stamps), stamps[keys % len(stamps)], runs, topics, notes)


def labels_in(sheet: Sheet, column: int) -> tuple[Indices, pd.Index]:
    """Return the code of each row's name in a column where none may be empty, and the names."""
    with sheet.located(column):
        codes, names = parse_names(sheet.frame[column], sheet.typed)
    _require_filled(sheet, column, codes)
    return codes, names


def leave_out(sheet: Sheet, column: int, cell: object) -> str:
    """Return the flag that leaves out the rows with this cell."""
    return f"--where '{printable(sheet.header[column])}!={printable(cell)}'"


def _require_filled(sheet: Sheet, column: int, codes: Array) -> None:
    if codes.min() >= 0:
        return
    row = int(codes.argmin())
    totals = any(folded(cell).rstrip(":") in TOTALS for cell in sheet.frame.iloc[row])
    cause = ", in what seems to be a row of totals." if totals else ". Fill it in, or"
    raise sheet.error(
        f"the column {sheet.name(column)} is empty{cause} {'Leave' if totals else 'leave'} "
        f"such rows out with {leave_out(sheet, column, '')}.",
        row,
    )


def _times(
    sheet: Sheet, column: int, date_format: str | None
) -> tuple[Indices, pd.Index, list[str]]:
    with sheet.located(column):
        codes, cells = distinct(sheet.frame[column])
    _require_filled(sheet, column, codes)
    try:
        if (
            date_format and "%" in date_format and cells.dtype.kind == "f"
        ):  # An empty row makes 2024 a float.
            cells = cells.map("{:.15g}".format)
        stamps = parse_times(cells, date_format, sheet.decimal)
    except CellError as error:
        row = first_with(codes, np.arange(len(cells)) == error.position)
        flag = leave_out(sheet, column, cells[error.position])
        way_out = f" To leave the row out, use {flag}." if "not a time" in str(error) else ""
        raise sheet.error(f"in the column {sheet.name(column)}, {error}{way_out}", row) from None
    stamps, notes = dates_in_numbers(stamps, sheet.name(column))
    order, stamps = stamps.factorize(sort=True)
    return recode(codes, order), stamps, notes


def _runs(sheet: Sheet, roles: Roles) -> tuple[Indices | None, pd.Index, pd.Index | None]:
    """Return each row's run, the labels of the runs, and their topics."""
    run, runs = (None, pd.RangeIndex(1)) if roles.run is None else labels_in(sheet, roles.run)
    if roles.topic is None:
        return run, runs, None
    topic, topics = labels_in(sheet, roles.topic)
    if run is None:
        return topic, topics, topics
    run, keys = _pairs(topic, run, len(runs))
    topics, runs = topics[keys // len(runs)], runs[keys % len(runs)]
    if not runs.is_unique:
        runs = pd.Index([f"{topic} {label}" for topic, label in zip(topics, runs, strict=True)])
    return run, runs, topics


def _pairs(major: Array, minor: Array, minors: int) -> tuple[Array, Indices]:
    """Return a code for each pair of codes, and the sorted pairs as major * minors + minor."""
    codes, keys = factorize(major.astype(np.int64) * minors + minor)
    order = keys.argsort()
    return recode(codes, order.argsort()), keys[order]
