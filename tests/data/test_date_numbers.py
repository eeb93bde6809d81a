"""A table gives the same result whether its dates are spelt out, or saved as numbers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from netsway import NetswayError, Observations, read
from netsway.errors import of_kind

MONTHS = pd.date_range("2024-01-01", periods=6, freq="MS")


def day_numbers(dates):
    return (dates - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)


def panel(times, name="time"):
    opinions = np.random.default_rng(0).random((len(times), 3))
    return pd.DataFrame(opinions, pd.Index(times, name=name), ["Ana", "Bo", "Cy"]).reset_index()


def assert_alike(found, clean):
    assert (found.clock, found.period) == (clean.clock, clean.period)
    assert_array_equal(found.times, clean.times)
    assert_array_equal(found.values, clean.values)


@pytest.mark.parametrize("name", ["time", "month", "Datum"])
@pytest.mark.parametrize("every", [None, "1 quarter"])
def test_day_numbers_keep_calendar_months(name, every):
    found = read(panel(day_numbers(MONTHS), name), time=name, every=every)
    assert_alike(found, read(panel(MONTHS), every=every))
    assert found.clock.unit == ("quarter" if every else "month")
    assert "45292 is 2024-01-01" in of_kind(found.notes, "dates")[0]


def test_day_numbers_join_a_time_of_day():
    moments = pd.to_datetime(["2024-01-01 09:00", "2024-01-01 15:00", "2024-01-04 09:00"])
    table = panel(moments.strftime("%H:%M")).assign(date=day_numbers(moments.normalize()))
    assert_alike(found := read(table), read(panel(moments)))
    assert "45292 is 2024-01-01" in of_kind(found.notes, "dates")[0]
    assert read(table, date_format="numbers").clock.unit is None


def test_day_numbers_date_adoptions_and_a_second_table():
    adopters = pd.DataFrame({"agent": list("abcdef"), "adopted": MONTHS})
    assert_alike(read(adopters.assign(adopted=day_numbers(MONTHS))), read(adopters))
    spend = pd.DataFrame({"Bo": [0.2]}, day_numbers(MONTHS[2:3]))
    data = Observations(panel(MONTHS).set_index("time"), spend=spend)
    assert data.spend.index.tolist() == [MONTHS[2]]


@pytest.mark.parametrize(
    ("name", "first", "spelling"),
    [("step", 45292, None), ("time", 25000, None), ("date", 45292, "numbers")],
)
def test_counts_stay_numbers(name, first, spelling):
    data = read(panel(first + np.arange(6), name), date_format=spelling)
    assert (data.clock.unit, data.times[0]) == (None, first)


@pytest.mark.parametrize("name", ["t", "wave", "frame", "hour", "time_ms", "seconds_of_day"])
@pytest.mark.parametrize("step", [1, 30, 500])
def test_a_counter_of_any_name_stays_numbers(name, step):
    data = read(panel(40_000 + step * np.arange(6), name), time=name)
    assert (data.clock.unit, data.times[0], data.period) == (None, 40_000, step)


def test_day_numbers_under_an_unknown_name_are_no_agent():
    with pytest.raises(NetswayError, match="which column holds the time"):
        read(panel(day_numbers(MONTHS) + 0.375, "when"))
