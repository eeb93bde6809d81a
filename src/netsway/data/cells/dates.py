"""Times as people write them: numbers, numbered labels, and dates in the usual spellings."""

import datetime as dt
import re
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from netsway.data.cells.column import CellError, folded, is_total
from netsway.data.cells.numbers import spelled_numbers
from netsway.data.names import printable
from netsway.errors import NetswayError, Option

MONTH = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?")
NO_DATES = "numbers"  # The date format which says that a time such as 45292 is a plain number.
_ORDERS = {"day-first": (3, 2, 1), "month-first": (3, 1, 2), "year-first": (1, 2, 3)}
_SHORT_DATE = re.compile(r"(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d{2})((?:[ t,].*)?)")
_NUMBERED = re.compile(r"([^\W\d]+[ _.#-]*)(\d+)")  # wave 3, t_3
_HAS_YEAR = re.compile(r"\d{4}|\d+[ -][a-z]+[ -]\d\d\b|[a-z]+ \d+, \d\d\b")
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d")
# After a time of day: Z, -08:00, EST, or GMT+1 (a name). Letters alone give no offset.
_ZONE = re.compile(
    r"(?i)(:\d\d(?::\d\d)?(?:\.\d+)?(?: ?[ap]m)?)(?: ?(?![ap]m\b)[a-z]{1,5}\b)?"
    r"(?: ?([+-])(\d\d?):?(\d\d)?\b)?(?: \(.*\)|\[.*\])?"
)


def parse_times(
    stamps: pd.Index, date_format: str | None = None, decimal: str | None = None
) -> pd.Index:
    """Return times as finite numbers, or as dates without a zone.

    `date_format` is "day-first", "month-first", "year-first", "numbers" or a `strptime` format.
    """
    if date_format not in (None, NO_DATES, *_ORDERS) and "%" not in str(date_format):
        raise NetswayError(
            "{given} is no spelling of dates. Give {orders}, or a format like %b-%y.",
            given=Option("date_format", date_format),
            orders=", ".join([*_ORDERS, NO_DATES]),
        )
    if stamps.empty:
        return stamps
    times = pd.Index(stamps.tolist()) if isinstance(stamps.dtype, pd.ArrowDtype) else stamps
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    elif isinstance(times, pd.TimedeltaIndex):
        times = pd.Timestamp(0) + times
    elif isinstance(times, pd.DatetimeIndex):
        times = _one_clock(times.tz_localize(None), times.tz_convert(None)) if times.tz else times
    elif times.dtype.kind not in "iuf" or "%" in (date_format or ""):
        times = _from_cells(times.tolist(), date_format, decimal)
    if (wrong := times.isna() | (times.dtype.kind == "f" and np.isinf(times))).any():
        cell = stamps[position := int(wrong.argmax())]
        template = (
            "'{cell}' seems to mark a row of totals, and is not a time."
            if is_total(cell)
            else "'{cell}' is not a time like the others. Write all times as numbers or as dates "
            "like 2024-01-31, or give {option}."
        )
        raise CellError(
            template, "not-a-time", position, cell=printable(cell), option=Option("date_format")
        )
    return times


def are_times(cells: Iterable[object]) -> bool:
    """Return whether all the cells are times, even if the order of day and month is in doubt."""
    try:
        parse_times(pd.Index(list(cells), tupleize_cols=False))
    except CellError as error:
        return error.kind == "date-order"
    return True


def index_times(index: pd.Index) -> pd.Index | None:
    """Return the times in a DataFrame's index, or None if it only has words for labels."""
    if index.dtype.kind == "O" and not any(re.search(r"\d", str(label)) for label in index):
        return None
    return parse_times(index)


def _from_cells(cells: list[object], date_format: str | None, decimal: str | None) -> pd.Index:
    """Read cells of any type. Dates that come as such never pass through text."""
    dates = {k: pd.Timestamp(c) for k, c in enumerate(cells) if isinstance(c, dt.date)}
    rest = [cell for k, cell in enumerate(cells) if k not in dates]
    if not dates:
        return _from_text(rest, date_format, decimal)
    local = pd.DatetimeIndex([date.tz_localize(None) for date in dates.values()])
    offsets = pd.to_timedelta([date.utcoffset() or dt.timedelta() for date in dates.values()])
    times = pd.Series(_one_clock(local, local - offsets), list(dates)).reindex(range(len(cells)))
    if rest and (spelled := _from_text(rest, date_format, decimal)).dtype.kind == "M":
        times[times.isna()] = spelled
    return pd.DatetimeIndex(times)


def _from_text(cells: list[object], date_format: str | None, decimal: str | None) -> pd.Index:
    if date_format and "%" in date_format:  # An empty row makes 2024 a float.
        return _to_dates([str(cell).strip().removesuffix(".0") for cell in cells], date_format)
    if _ISO_DATE.match(str(cells[0])):
        spelled = [str(cell).strip() for cell in cells]
        found = _to_dates([text if len(text) >= 10 else "" for text in spelled], "ISO8601")
        if not found.isna().any():
            return found
    texts = [folded(cell) for cell in cells]
    # The kind that most cells have decides, so that an error points at the odd one.
    numbers = spelled_numbers(cells, np.arange(len(cells)), decimal)
    if 2 * np.isfinite(numbers).sum() > len(cells):
        return pd.Index(numbers)
    labels = [None if MONTH.match(text) else _NUMBERED.fullmatch(text) for text in texts]
    if 2 * sum(map(bool, labels)) > len(cells):
        word = next(label[1] for label in labels if label)
        return pd.Index([float(m[2]) if m and m[1] == word else np.nan for m in labels])
    if all(re.fullmatch(r"\d{4}-?w\d\d?", text) for text in texts):
        return _to_dates([f"{text[:4]} {text.partition('w')[2]} 1" for text in texts], "%G %V %u")
    if all(map(TIME_OF_DAY.fullmatch, texts)):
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
        year += 0 if year >= 100 else 2000 if year < 69 else 1900  # The pivot of POSIX.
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
    choices = list(_ORDERS)[: 2 + year_first]
    raise CellError(
        "the dates do not settle whether {cell} has the day or the month first. "
        "Say which with {option} or {others}.",
        "date-order",
        position,
        cell=example[0],
        option=Option("date_format", choices[0]),
        others=" or ".join(choices[1:]),
        choices=choices,
    )


def _to_dates(texts: Sequence[str], spelling: str) -> pd.DatetimeIndex:
    """Parse dates, with NaT for each that is none."""
    minutes = [0] * len(texts)
    zoned = (_ZONE.search(text) for text in (texts[0], texts[-1]))
    if "%" not in spelling and any(zone and zone[0] != zone[1] for zone in zoned):
        minutes = [_offset(_ZONE.search(text)) for text in texts]
        texts = [_ZONE.sub(r"\1", text, count=1) for text in texts]
    try:
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise NetswayError(
            "The dates cannot be read with {given} ({error}). Check it.",
            given=Option("date_format", spelling),
            error=error,
        ) from None
    local = dates.tz_convert(None)
    return _one_clock(local, local - pd.to_timedelta(minutes, "min")) if any(minutes) else local


def _offset(zone: re.Match[str] | None) -> int:
    if zone is None or not zone[2]:
        return 0
    return (60 * int(zone[3]) + int(zone[4] or 0)) * (-1 if zone[2] == "-" else 1)


def _one_clock(local: pd.DatetimeIndex, universal: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Return local times, by which people live, unless the samples plainly keep to one clock.

    So daily samples stay a day apart when the clocks change, and hourly ones an hour.
    """
    moments = [np.unique(times.dropna()) for times in (local, universal)]
    local_gaps, gaps = (len(np.unique(np.diff(times))) for times in moments)
    # Either many local times are one moment in several zones, or the moments have a few steps of
    # their own, which local times would make more uneven.
    shared = len(moments[1]) < 0.9 * len(moments[0])
    if shared or (gaps <= len(moments[1]) / 4 and gaps < local_gaps + np.ptp([*map(len, moments)])):
        return universal + (local - universal).min()
    return local
