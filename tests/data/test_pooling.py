import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from netsway import NetswayError, Observations, read
from netsway.data.pooling import pool


@pytest.mark.parametrize(
    ("step", "every", "rule"),
    [("15min", "6 hours", "6h"), ("5h", "day", "D"), ("D", "1 month", "MS"), ("W", "1 year", "YS")],
)
def test_pooling_matches_resampling(step, every, rule):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((300, 4)), pd.date_range("2024-01-09 07:15", None, 300, step))
    table = table.mask(rng.random(table.shape) < 0.3)
    news = pd.Series(rng.random(300), table.index, name="news")
    pooled, expected = pool(Observations(table, drivers=news), every), table.resample(rule).mean()
    assert_allclose(pooled.values, expected)
    assert_allclose(pooled.drivers[:, 0], news.resample(rule).mean())
    assert pooled.clock.labels(pooled.times).tolist() == expected.index.tolist()
    assert_allclose(np.diff(pooled.times), pooled.period)


def test_votes_keep_the_last_and_runs_stay_apart():
    votes = np.random.default_rng(0).integers(0, 2, (2, 9, 5))
    pooled = pool(Observations(votes, period=0.1), 0.3)
    assert pooled.binary and pooled.period == 0.3
    assert_array_equal(pooled.to_numpy(), votes[:, 2::3])


def test_a_step_shows_a_contacted_person_before_the_contact():
    opinions, spend = np.ones((8, 2)) * 2, np.zeros((8, 2))
    opinions[2:, 0], spend[1, 0] = 6, 0.5
    pooled = pool(Observations(opinions, spend=spend), 4)
    assert pooled.values.tolist() == [[2, 2], [6, 2]]
    assert (pooled.campaigns.row.tolist(), pooled.campaigns.delay.tolist()) == ([0], [1])


def posts(count, people):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "time": np.append(0, rng.random(count - 1) * 100),
            "agent": rng.integers(0, people, count),
            "opinion": rng.integers(0, 4, count),
        }
    )


@pytest.mark.parametrize(
    ("count", "people", "step"), [(4000, 100, 2), (100_000, 20_000, 10), (240, 3, 1)]
)
def test_a_log_gets_a_step_and_says_which(count, people, step):
    log = posts(count, people)
    data = read(log)
    assert data.period == step and f"steps of {step}" in " ".join(data.notes)
    means = log.groupby([log["time"] // step, "agent"])["opinion"].mean().unstack()
    assert_allclose(data.values, means)


def test_a_dated_log_is_pooled_without_its_codes(tmp_path):
    log = posts(4000, 100)
    log["time"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(log["time"], "D").dt.round("s")
    log.assign(opinion=log["opinion"].mask(log.index % 50 == 7, 99)).to_csv(
        tmp_path / "log.csv", index=False
    )
    data = read(tmp_path / "log.csv", every="1 week")
    assert_allclose(data.values, read(log[log.index % 50 != 7], every=7).values)
    assert data.period == 7 and "99 (80 times)" in " ".join(data.notes)
    assert read(log).period == 2


def test_a_step_that_swallows_everything_is_refused():
    with pytest.raises(NetswayError, match="one step"):
        read(posts(100, 5), every=1000)


@pytest.mark.parametrize("fraction", ["254315", "254815"])
def test_days_start_at_midnight_though_the_log_has_microseconds(fraction):
    times = pd.date_range(f"2024-01-01 03:28:50.{fraction}", periods=40, freq="5h")
    log = pd.DataFrame({"time": times, "agent": ["a", "b"] * 20, "opinion": np.arange(40.0)})
    data = read(log, every="1 day")
    assert data.clock.label(data.times[0]) == pd.Timestamp("2024-01-01")
