"""Time in the data's own unit: plain numbers, days, or calendar steps."""

import datetime as dt
import math
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Indices, Vector
from netsway.data.cells.date_numbers import dates_in_numbers
from netsway.errors import NetswayError

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_DAYS = {"second": 1 / 86400, "minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7}
_DAYS |= {unit: months * 365.25 / 12 for unit, months in _MONTHS.items()}
_SHORT = {"s": "second", "sec": "second", "min": "minute", "h": "hour", "d": "day", "w": "week"}
_SHORT |= {"mo": "month", "q": "quarter", "y": "year"}
DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Clock:
    """The link between the user's dates and times counted in `unit` from `origin`.

    With numbers for times, `unit` is None and times are the user's own.
    """

    unit: str | None = None
    origin: pd.Timestamp = None
    sampled: dict[int, pd.Timestamp] = field(default_factory=dict, repr=False)  # By calendar step.

    @classmethod
    def of(cls, stamps: pd.Index) -> "Clock":
        """Return the clock that suits these times of samples."""
        if not isinstance(stamps, pd.DatetimeIndex):
            return cls()
        dates = stamps.unique().sort_values()
        months = np.asarray(dates.year * 12 + dates.month)
        if len(dates) > 1 and np.diff(months).all() and _same_place_in_month(dates):
            months = months - months[0]
            unit = next(u for u in reversed(_MONTHS) if not (months % _MONTHS[u]).any())
            return cls(
                unit, dates[0], dict(zip((months // _MONTHS[unit]).tolist(), dates, strict=True))
            )
        return cls("day", dates[0])

    def times(self, stamps: pd.Index) -> Vector:
        """Return numbers or dates as times on this clock. On a calendar, 45292 is a date."""
        if self.unit is not None:
            stamps, _ = dates_in_numbers(stamps)
        if isinstance(stamps, pd.DatetimeIndex) != (self.unit is not None):
            raise NetswayError(
                "Some times are dates and others are numbers. Use one kind throughout."
            )
        if self.unit is None:
            return stamps.to_numpy(float)
        days = np.asarray((stamps - self.origin) / DAY, float)
        if self.unit == "day" or not len(days):
            return days
        reach = np.array([days.min(), days.max()]) / _DAYS[self.unit]
        steps = range(math.floor(reach[0]) - 1, math.ceil(reach[1]) + 2)
        return np.interp(days, [(self._date(step) - self.origin) / DAY for step in steps], steps)

    def label(self, time: float) -> float | pd.Timestamp:
        """Return a time as the user would write it: a number, or a date."""
        if self.unit is None or not math.isfinite(time):
            return int(time) if float(time).is_integer() else float(time)
        if self.unit == "day":
            return self.origin + (time * DAY).round("ms")
        step = math.floor(time)
        start = self._date(step)
        return start + ((time - step) * (self._date(step + 1) - start)).round("s")

    def labels(self, times: Vector) -> pd.Index:
        """Return `label` of each time."""
        if self.unit == "day" and np.isfinite(times).all():
            return (self.origin + pd.to_timedelta(times, "D").round("ms")).rename("time")
        distinct, codes = np.unique(times, return_inverse=True)
        return pd.Index([self.label(time) for time in distinct.tolist()], name="time")[codes]

    def _date(self, step: int) -> pd.Timestamp:
        if step in self.sampled:
            return self.sampled[step]
        date = self.origin + pd.DateOffset(months=step * _MONTHS[str(self.unit)])
        at_ends = self.origin.is_month_end and self.sampled[max(self.sampled)].is_month_end
        return date + pd.offsets.MonthEnd(0) if at_ends else date


def _same_place_in_month(dates: pd.DatetimeIndex) -> bool:
    """Tell "the 1st", "the last day" or "the first Monday" of each month from "every 4 weeks"."""
    spread = dates.day.max() - dates.day.min()
    if spread == 0 or dates.is_month_end.all():
        return True
    return spread < 7 and (dates[1:] - dates[:-1]).nunique() > 1


def time_text(label: object) -> str:
    """Return a number or a date in short, for a message."""
    return str(label).removesuffix(" 00:00:00").removesuffix(".0")


def usual_step(times: Vector, starts: Indices) -> float:
    """Return the median time between successive samples of a run."""
    gaps = np.delete(np.diff(times), starts[1:-1] - 1)
    if not len(gaps):
        return 1.0
    return float(f"{np.quantile(gaps, 0.5, method='lower'):.10g}")  # 0.3 - 0.2 is to give 0.1


def duration(value: Any, unit: str | None, name: str) -> float:
    """Return 2, inf, "2 weeks" or a timedelta as a length of time in `unit`."""
    count, named = _in_words(value)
    if isinstance(value, dt.timedelta | np.timedelta64):
        length = _in_unit(pd.Timedelta(value) / DAY, value, unit, name)
    elif named in _DAYS:
        length = _in_unit(count * _DAYS[named], value, unit, name)
    else:
        try:
            length = float(value)
        except (TypeError, ValueError):
            length = math.nan
    if not length >= 0:
        raise NetswayError(
            f"{name} is {value!r}, which is no length of time. "
            'Give a number that is not negative, or with dates a text such as "2 weeks".'
        )
    return length


def whole_months(value: object) -> int:
    """Return the calendar months in a text such as "1 quarter", or 0 for any other length."""
    count, named = _in_words(value)
    months = count * _MONTHS.get(named, 0)
    return int(months) if months.is_integer() else 0


def _in_words(value: object) -> tuple[float, str]:
    """Return the count and the unit in "2 weeks", "6h" or "day"."""
    text = value.strip().lower() if isinstance(value, str) else ""
    words = re.fullmatch(r"(\d*\.?\d+)?\s*([a-z]+?)s?", text)
    return (float(words[1] or 1), _SHORT.get(words[2], words[2])) if words else (0.0, "")


def _in_unit(days: float, value: object, unit: str | None, name: str) -> float:
    if unit is None:
        raise NetswayError(
            f"{name} is {value!r}, but the times are plain numbers, with no dates. "
            "Give a number in the same unit as the times."
        )
    return days / _DAYS[unit]
