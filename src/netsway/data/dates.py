"""Times as people write them: numbers, numbered labels, and dates in the usual spellings."""

import datetime as dt
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from netsway.data.cells import TOTALS, CellError, folded, spelled_numbers
from netsway.data.names import printable
from netsway.errors import NetswayError

_ORDERS = {"day-first": (3, 2, 1), "month-first": (3, 1, 2), "year-first": (1, 2, 3)}
_SHORT_DATE = re.compile(r"(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d{2})((?:[ t,].*)?)")
_NUMBERED = re.compile(r"([^\W\d]+[ _.#-]*)(\d+)")  # wave 3, t_3
_MONTH = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_HAS_YEAR = re.compile(r"\d{4}|\d+[ -][a-z]+[ -]\d\d\b|[a-z]+ \d+, \d\d\b")
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d")
_ZONE = re.compile(r"(?<=:\d\d)(?:\.\d+)? ?(Z|[+-]\d\d:?\d\d)$")


def parse_times(
    stamps: pd.Index, date_format: str | None = None, decimal: str | None = None
) -> pd.Index:
    """Return times as finite numbers, or as dates without a zone.

    `date_format` is "day-first", "month-first", "year-first" or a `strptime` format.
    """
    if date_format is not None and date_format not in _ORDERS and "%" not in str(date_format):
        raise NetswayError(
            f"--date-format is {date_format!r}. Give {', '.join(_ORDERS)}, or a format like %b-%y."
        )
    if stamps.empty:
        return stamps
    times = stamps
    if isinstance(stamps, pd.PeriodIndex):
        times = stamps.to_timestamp()
    elif isinstance(stamps, pd.TimedeltaIndex):
        times = pd.Timestamp(0) + stamps
    elif stamps.dtype.kind != "M" and date_format and "%" in date_format:
        times = _to_dates([str(stamp).strip() for stamp in stamps], date_format)
    elif stamps.dtype.kind not in "iufM":
        times = _from_text(stamps, date_format, decimal)
    if isinstance(times, pd.DatetimeIndex) and times.tz is not None:
        # Daily samples stay a whole day apart when the clocks change.
        local = times.tz_localize(None)
        times = local if (local - local.normalize()).nunique() == 1 else times.tz_convert(None)
    wrong = (
        times.isna()
        if times.dtype.kind == "M"
        else ~np.isfinite(times.to_numpy(float, na_value=np.nan))
    )
    if wrong.any():
        cell = stamps[position := int(wrong.argmax())]
        if folded(cell).rstrip(":") in TOTALS:
            raise CellError(f"'{cell}' seems to mark a row of totals, and is not a time.", position)
        raise CellError(
            f"'{printable(cell)}' is not a time like the others. Write all times as numbers or as "
            "dates like 2024-01-31, or give --date-format.",
            position,
        )
    return times


def index_times(index: pd.Index) -> pd.Index | None:
    """Return the times in a DataFrame's index, or None if it only has words for labels."""
    if index.dtype.kind == "O" and not any(re.search(r"\d", str(label)) for label in index):
        return None
    return parse_times(index)


def dates_in_numbers(times: pd.Index, column: str) -> tuple[pd.Index, list[str]]:
    """Return 20240131, 202401 or a spreadsheet's day number as a date, with a note if so."""
    if times.dtype.kind == "M" or (times % 1 != 0).any():
        return times, []
    low, high = times.min(), times.max()
    found = None
    if low >= 1900_01_01 and high <= 2100_12_31:
        found = _to_dates(times.astype(int).astype(str), "%Y%m%d")
    elif low >= 1900_01 and high <= 2100_12:
        found = _to_dates(times.astype(int).astype(str), "%Y%m")
    elif "date" in folded(column) and low >= 20_000 and high <= 80_000:
        found = pd.to_datetime(times, unit="D", origin="1899-12-30")
    if found is None or found.isna().any():
        return times, []
    return found, [f"Read the times as dates: {low:.0f} is {found.min():%Y-%m-%d}."]


def _from_text(stamps: pd.Index, date_format: str | None, decimal: str | None) -> pd.Index:
    cells = stamps.tolist()
    if isinstance(cells[0], dt.date) or _ISO_DATE.match(str(cells[0])):
        spelled = [str(cell).strip() for cell in cells]
        found = _to_dates([text if len(text) >= 10 else "" for text in spelled], "ISO8601")
        if not found.isna().any():
            return found
    texts = [folded(cell) for cell in cells]
    # The kind that most cells have decides, so that an error points at the odd one.
    numbers = spelled_numbers(cells, np.arange(len(cells)), decimal)
    if 2 * np.isfinite(numbers).sum() > len(cells):
        return pd.Index(numbers)
    labels = [None if _MONTH.match(text) else _NUMBERED.fullmatch(text) for text in texts]
    if 2 * sum(map(bool, labels)) > len(cells):
        word = next(label[1] for label in labels if label)
        return pd.Index([float(m[2]) if m and m[1] == word else np.nan for m in labels])
    if all(re.fullmatch(r"\d{4}-?w\d\d?", text) for text in texts):
        return _to_dates([f"{text[:4]} {text.partition('w')[2]} 1" for text in texts], "%G %V %u")
    if all(re.fullmatch(r"\d\d?:\d\d(:[\d.]+)?", text) for text in texts):
        return _to_dates([f"1970-01-01 {text}" for text in texts], "mixed")
    texts = [re.sub(r"^(q\d)[ /-]*(\d{4})$|^(\d{4})[ /-]*(q\d)$", r"\2\3\1\4", t) for t in texts]
    # Without a year, the parser would make one up.
    texts = [
        text.upper() if _HAS_YEAR.search(text) else "" for text in _year_first(texts, date_format)
    ]
    return _to_dates(texts, "mixed")


def _year_first(texts: list[str], date_format: str | None) -> list[str]:
    """Respell dates like 31/01/2024, whose order the whole column has to settle."""
    short = {k: match for k, text in enumerate(texts) if (match := _SHORT_DATE.fullmatch(text))}
    if not short:
        return texts
    order = _ORDERS.get(str(date_format)) or _evident_order(short)
    texts = list(texts)
    for k, match in short.items():
        year, month, day = (int(match[part]) for part in order)
        year += 0 if year >= 100 else 2000 if year < 69 else 1900
        texts[k] = f"{year}-{month:02}-{day:02}{match[4]}" if month <= 12 and day <= 31 else ""
    return texts


def _evident_order(short: dict[int, re.Match[str]]) -> tuple[int, int, int]:
    first, second, third = (np.array([int(m[part]) for m in short.values()]) for part in (1, 2, 3))
    position, example = next(
        ((k, m) for k, m in short.items() if int(m[1]) != int(m[2])), next(iter(short.items()))
    )
    day_first, month_first = first.max() > 12, second.max() > 12
    year_first = "-" in example[0][:3] and third.max() <= 31 and not month_first
    by_custom = "." in example[0][:3] and not month_first  # Only day-first countries write dots.
    if not year_first and (day_first != month_first or by_custom or (first == second).all()):
        return _ORDERS["month-first" if month_first else "day-first"]
    raise CellError(
        f"the dates do not settle whether {example[0]} has the day or the month first. Say which "
        f"with --date-format day-first or month-first{' or year-first' if year_first else ''}.",
        position,
    )


def _to_dates(texts: Any, spelling: str) -> pd.DatetimeIndex:
    """Parse dates, with NaT for each that is none."""
    if "%" not in spelling and _ZONE.search(texts[0]):  # As above: daily samples go by local time.
        local = [_ZONE.sub("", text) for text in texts]
        texts = local if len({text[11:] for text in local}) == 1 else texts
    try:
        with warnings.catch_warnings(action="ignore"):
            return pd.to_datetime(texts, format=spelling, errors="coerce", utc=True).tz_convert(
                None
            )
    except (ValueError, re.error) as error:
        raise NetswayError(
            f"The dates cannot be read as {spelling} ({error}). Check --date-format."
        ) from None
