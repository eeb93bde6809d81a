from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from netsway import NetswayError, Observations
from netsway.data.cells.dates import parse_times
from netsway.data.clock import duration


@pytest.mark.parametrize(
    ("step", "unit", "period"),
    [
        ("D", "day", 1),
        ("7D", "day", 7),
        ("28D", "day", 28),
        ("12h", "day", 0.5),
        ("MS", "month", 1),
        ("ME", "month", 1),
        ("BME", "month", 1),
        ("WOM-1MON", "month", 1),
        ("2MS", "month", 2),
        ("QE", "quarter", 1),
        ("YS", "year", 1),
    ],
)
def test_calendar_steps_are_even(step, unit, period):
    dates = pd.date_range("2023-11-01", periods=8, freq=step).delete(4)
    data = Observations(np.zeros((7, 2)), times=dates)
    assert (data.clock.unit, data.period) == (unit, period)
    assert (data.times / period).tolist() == [0, 1, 2, 3, 5, 6, 7]
    assert [data.clock.label(time) for time in data.times] == dates.tolist()


def test_the_month_after_a_month_end_is_a_month_end():
    data = Observations(np.zeros((3, 2)), times=["2023-02-28", "2023-03-31", "2023-04-30"])
    assert data.clock.label(3) == pd.Timestamp("2023-05-31")


def test_a_change_of_the_clocks_bends_no_step():
    for step, days in (("D", 1), ("6h", 0.25)):
        dates = pd.date_range("2024-03-29", periods=12, freq=step, tz="Europe/Berlin")
        for given in (dates, dates.astype(str)):
            assert set(np.diff(Observations(np.zeros((12, 2)), times=given).times)) == {days}


@pytest.mark.parametrize(
    ("value", "unit", "length"),
    [
        (2, None, 2),
        ("inf", None, np.inf),
        ("1e3", None, 1000),
        ("2 weeks", "day", 14),
        ("36h", "day", 1.5),
        ("1 year", "quarter", 4),
        ("6 months", "month", 6),
        (timedelta(3), "day", 3),
    ],
)
def test_durations(value, unit, length):
    assert duration(value, unit, "gap") == length


@pytest.mark.parametrize("value", [-1, np.nan, "soon", None, "2 weeks"])
def test_a_bad_duration_is_named(value):
    with pytest.raises(NetswayError, match="gap is"):
        duration(value, None, "gap")


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d-%m-%Y",
        "%d %b %Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%m/%d/%Y %I:%M %p",
        "%Y-%m-%dT%H:%M:%SZ",
        "%G-W%V",
    ],
)
def test_usual_spellings_of_dates(spelling):
    dates = pd.date_range("2024-01-08", periods=5, freq="7D")
    assert parse_times(dates.strftime(spelling)).tolist() == dates.tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["2024Q1", "2024Q2"],
        ["Q1 2024", "Q2 2024"],
        ["Jan 2024", "April 2024"],
        ["2024-01", "2024-04"],
        ["01/2024", "04/2024"],
    ],
)
def test_months_and_quarters(cells):
    assert parse_times(pd.Index(cells)).strftime("%Y-%m-%d").tolist() == [
        "2024-01-01",
        "2024-04-01",
    ]


def test_numbered_labels_count():
    assert parse_times(pd.Index(["Wave 10", "wave 9"])).tolist() == [10, 9]


@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2024", "01/03/2024"],
        ["13/01/2024", "01/14/2024"],
        ["24-01-08", "24-01-15"],
        ["Jan-24", "Feb-24"],
        ["2024-02-30"],
        ["2024-01-01", "today"],
    ],
)
def test_a_doubtful_date_is_never_guessed(cells):
    with pytest.raises(NetswayError, match="date_format="):
        parse_times(pd.Index(cells))


@pytest.mark.parametrize(
    ("cell", "order", "date"),
    [
        ("01/02/2024", "day-first", "2024-02-01"),
        ("01/02/2024", "month-first", "2024-01-02"),
        ("24-01-08", "year-first", "2024-01-08"),
        ("Feb-24", "%b-%y", "2024-02-01"),
    ],
)
def test_the_flag_settles_a_date(cell, order, date):
    assert parse_times(pd.Index([cell]), order)[0] == pd.Timestamp(date)
