import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from netsway import read


def survey(step="7D", start="2025-01-09", waves=12):
    dates = pd.date_range(start, periods=waves, freq=step, name="date")
    wide = pd.DataFrame(np.random.default_rng(0).random((waves, 9)), dates, list("abcdefghi"))
    return wide.rename_axis(columns="agent").stack().rename("opinion").reset_index()


def late(table, hours):
    delay = np.random.default_rng(1).integers(0, hours, len(table))
    return table.assign(date=table["date"] + pd.to_timedelta(delay, "h"))


@pytest.mark.parametrize(
    ("step", "start", "hours"),
    [
        ("D", "2025-01-09", 20),
        ("7D", "2025-01-09", 72),
        ("7D", "2025-01-09", 168),
        ("14D", "2025-01-11", 72),
        ("MS", "2025-01-01", 480),
        ("QS", "2025-01-01", 1500),
    ],
)
def test_staggered_answers_read_like_punctual_ones(step, start, hours):
    table = survey(step, start).sample(frac=0.9, random_state=0)
    punctual, staggered = read(table), read(late(table, hours))
    assert_array_equal(staggered.values, punctual.values)
    assert_array_equal(staggered.times, punctual.times)
    assert staggered.clock.label(0) == pd.Timestamp(start)
    assert any("pooled" in note for note in staggered.notes)


def test_each_run_is_pooled_alone():
    table = pd.concat([survey().assign(run="x"), survey(waves=5).assign(run="y")])
    assert_array_equal(read(late(table, 72)).to_numpy(), read(table).to_numpy())


@pytest.mark.parametrize("kept", [0.2, 0.5, 0.9])
def test_daily_answers_with_gaps_keep_their_dates(kept):
    table = survey("D", waves=200).sample(frac=kept, random_state=0)
    assert len(read(table).times) == table["date"].nunique()


def test_a_contact_between_waves_keeps_its_date():
    contact = pd.DataFrame({"date": [pd.Timestamp("2025-01-20")], "agent": "a", "spend": 0.2})
    data = read(pd.concat([late(survey(), 72), contact]))
    assert (data.campaigns.row.tolist(), data.campaigns.delay.tolist()) == ([1], [4])


def test_a_second_answer_in_a_wave_replaces_the_first():
    table = survey()
    again = table.iloc[[0]].assign(date=pd.Timestamp("2025-01-11 23:30"), opinion=0.125)
    data, expected = read(pd.concat([again, late(table, 70)])), read(table).values
    expected[0, 0] = 0.125
    assert_array_equal(data.values, expected)
    assert "the later one was kept" in " ".join(data.notes)


def test_a_punctual_form_sent_twice_counts_once():
    table = survey()
    again = table.iloc[[4, 50]].assign(date=lambda rows: rows["date"] + pd.Timedelta("20s"))
    for repeated in (again, table.iloc[[4, 50]]):
        assert_array_equal(read(pd.concat([table, repeated])).values, read(table).values)


def test_two_waves_in_one_month_stay_apart():
    table = survey("MS", "2025-01-01", waves=40)
    table["date"] = table["date"].replace(pd.Timestamp("2025-03-01"), pd.Timestamp("2025-02-20"))
    assert len(read(table.iloc[1:]).times) == 40


def test_staggered_times_that_are_no_dates_are_pooled():
    table = survey().assign(date=np.arange(108) // 9 * 7 + np.arange(108) % 3)
    data = read(table.rename(columns={"date": "time"}))
    assert_array_equal(data.values, read(survey()).values)
    assert data.period == 7
