"""Dates that are written as numbers: 20240131, a spreadsheet's 45322, or a Unix time."""

import re

import numpy as np
import pandas as pd

from netsway.data.cells.column import folded
from netsway.data.cells.dates import NO_DATES
from netsway.data.headings import UNIX_TIME
from netsway.errors import Message, Option

# Each spelling, and the number by which it multiplies the year.
_PACKED = {"%Y%m": 1e2, "%Y%m%d": 1e4, "%Y%m%d%H%M": 1e8, "%Y%m%d%H%M%S": 1e10}
_UNIX_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_LAST_UNIX_TIME = 3e9  # 2065
# A spreadsheet's days: 1954 to 2119 under a name from the calendar, and else 1995 to 2045.
_CALENDAR = re.compile("date|stamp|^(day|week|month|quarter|year)")
_ANY_DAYS, _RECENT_DAYS = (20_000, 80_000), (34_700, 53_000)
_MOMENTS = "time", "adopted"  # Any other name may be that of a counter, or of another unit.
_FEWEST_MONTHS = 3  # Two counts fall on the same day of a month 1 time in 30.


def dates_in_numbers(
    times: pd.Index, column: str = "date", date_format: str | None = None
) -> tuple[pd.Index, list[Message]]:
    """Return the times in a column as dates, with a note, if all are numbers that spell one."""
    if times.dtype.kind == "M" or date_format == NO_DATES:
        return times, []
    for source, found in (_packed(times), _unix(times), _day_numbers(times, column)):
        if found is not None and not found.isna().any():
            note = Message(
                "Read the times as dates{source}: {low:.0f} is {date:%Y-%m-%d}. "
                "If they are no dates, give {option}.",
                "dates",
                source=source,
                low=np.floor(times.min()),
                date=found.min(),
                option=Option("date_format", NO_DATES),
            )
            return found, [note]
    return times, []


def may_be_days(times: pd.Index | pd.Series, column: str = "") -> bool:
    """Return whether numbers under this name are in the range of a spreadsheet's days."""
    first, last = _ANY_DAYS if _CALENDAR.search(folded(column)) else _RECENT_DAYS
    return bool(first <= times.min() <= times.max() <= last)


def _packed(times: pd.Index) -> tuple[str, pd.Index | None]:
    for spelling, year in _PACKED.items():
        if 1900 * year <= times.min() <= times.max() < 2110 * year and (times % 1 == 0).all():
            digits = times.astype(np.int64).astype(str)
            return "", pd.to_datetime(digits, format=spelling, errors="coerce")
    return "", None


def _unix(times: pd.Index) -> tuple[str, pd.Index | None]:
    for power, (unit, name) in enumerate(_UNIX_UNITS.items()):
        if UNIX_TIME <= times.min() / 1e3**power <= times.max() / 1e3**power < _LAST_UNIX_TIME:
            return f" from Unix {name}", pd.to_datetime(times, unit=unit)
    return "", None


def _day_numbers(times: pd.Index, column: str) -> tuple[str, pd.Index | None]:
    if not may_be_days(times, column):
        return "", None
    dates = pd.to_datetime(times, unit="D", origin="1899-12-30").round("s")
    named = _CALENDAR.search(name := folded(column)) or name in _MOMENTS
    return " from a spreadsheet's day numbers", dates if named or _monthly(dates) else None


def _monthly(dates: pd.DatetimeIndex) -> bool:
    days = dates.normalize().unique()
    return len(days) >= _FEWEST_MONTHS and (days.day.nunique() == 1 or days.is_month_end.all())
