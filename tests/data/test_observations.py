import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from netsway import NetswayError, Observations, read
from netsway.data.observations import as_observations

nan = np.nan
X = np.arange(12.0).reshape(4, 3) / 12


def test_no_step_spans_two_runs():
    data = Observations([X, X[:1], X[:3]], period=0.5)
    assert data.steps().tolist() == [0, 1, 2, 5, 6]
    assert data.steps(2).tolist() == [0, 1, 5]
    assert data.times.tolist() == [0, 0.5, 1, 1.5, 0, 0, 0.5, 1]
    assert_array_equal(data.to_numpy()[2], [*X[:3], [nan] * 3])


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int8, bool])
def test_arrays_and_memory_maps_are_not_copied(kind, tmp_path):
    array = np.ones((2, 4, 3), kind)
    np.save(tmp_path / "a.npy", array)
    for given in (array, np.load(tmp_path / "a.npy", mmap_mode="r")):
        values = Observations(given).values
        assert np.shares_memory(values, given) and type(values) is type(given)


def test_runs_are_matched_by_name_and_sorted_by_time():
    first = pd.DataFrame({"a": [2.0, 1.0], "b": [4.0, 3.0]}, index=[7, 5])
    data = Observations([first, pd.DataFrame({"c": [5, 6], "a": [7, 8]}, index=[0, 2])])
    assert data.agents.tolist() == ["a", "b", "c"]
    assert_array_equal(data.values, [[1, 3, nan], [2, 4, nan], [7, nan, 5], [8, nan, 6]])
    assert (data.times.tolist(), data.period) == ([5, 7, 0, 2], 2)


def test_period_stretches_counts_and_leaves_real_times():
    assert Observations(pd.DataFrame(X), period=0.5).times.tolist() == [0, 0.5, 1, 1.5]
    assert as_observations(Observations(X), 2).times.tolist() == [0, 2, 4, 6]
    uneven = as_observations(Observations(X, times=[0, 0.2, 0.4, 0.5]), 0.1)
    assert (uneven.times.tolist(), uneven.period) == ([0, 0.2, 0.4, 0.5], 0.1)


def test_latest_is_the_last_known_opinion():
    data = Observations([X, [[1, nan, nan], [2, 5, nan], [3, nan, nan]]])
    assert_array_equal(data.latest(), [3, 5, nan])


def test_topics_keep_their_own_latest_opinions():
    data = Observations({"tax": [X, X[:2]], "trade": X[:3]})
    assert data.run_topic.tolist() == [0, 0, 1]
    assert_array_equal(data.latest()[["tax", "trade"]].T, X[1:3])
    assert data.select(runs=[2]).topics.tolist() == ["trade"]


def test_spend_falls_on_samples_or_between_them():
    spend = pd.DataFrame({"2": [0.3, 0.2, 0.0, 0.1]}, index=[0.25, 0.3, 0.1, -1])
    data = Observations(X, period=0.1, spend=spend)
    assert data.campaigns.row.tolist() == [2, 3]
    assert_allclose(data.campaigns.delay, [0.05, 0])
    assert data.campaigns.spend.tolist() == [[0, 0, 0.3], [0, 0, 0.2]]
    assert "before the first opinions" in data.notes[0]


def test_spend_and_drivers_follow_their_samples_when_sorted():
    spend = np.zeros((4, 3))
    spend[0, 1] = 0.2
    data = Observations(X, times=[3, 0, 1, 2], spend=spend, drivers=[9, 6, nan, 8])
    assert data.campaigns.row.tolist() == [3]
    assert data.drivers.ravel().tolist() == [6, 6, 8, 9]


@pytest.mark.parametrize(
    "drivers",
    [[1, 2, 3, 4], np.tile([1, 2, 3, 4], (2, 1)), [[1, 2, 3, 4]] * 2, {"news": [1, 2, 3, 4] * 2}],
)
def test_drivers_may_be_shared_by_runs(drivers):
    assert Observations([X, X], drivers=drivers).drivers.tolist() == [[1], [2], [3], [4]] * 2


def test_selection_carries_campaigns_along():
    spend = np.zeros((2, 4, 3))
    spend[0, 0, 0], spend[1, 2, 1] = 0.1, 0.2
    part = Observations([X, X + 1], spend=spend).select(runs=[1, 0, 1], rows=slice(1, None))
    assert_array_equal(part.to_numpy(), [X[1:] + 1, X[1:], X[1:] + 1])
    assert part.campaigns.row.tolist() == [1, 7]
    assert part.campaigns.spend[:, 1].tolist() == [0.2, 0.2]


@pytest.mark.parametrize("step", ["D", "36h", "MS", "ME", "QE"])
def test_a_long_table_brings_everything_back(step):
    dates = pd.date_range("2023-12-31", periods=4, freq=step)
    frame = pd.DataFrame(np.where(X[1, 1] == X, nan, X), dates, ["007", "NA", "b"])
    spend = pd.DataFrame({"NA": [0.1, 0.2]}, [dates[1], dates[2] + pd.Timedelta("6h")])
    data = Observations(
        [frame, frame[:3]], spend=[spend, spend[:1]], topics=["p", "q"], drivers={"news": range(7)}
    )
    for again in (read(data.to_frame(), drivers="news"), pickle.loads(pickle.dumps(data))):
        assert again.clock.unit == data.clock.unit
        assert again.topics.tolist() == ["p", "q"]
        for name in ("values", "times", "starts", "drivers"):
            assert_array_equal(getattr(again, name), getattr(data, name))
        pd.testing.assert_frame_equal(again.spend, data.spend)


def test_a_table_with_a_time_column_is_read():
    assert_array_equal(as_observations(Observations(X).to_frame()).values, X)
    assert_array_equal(Observations(pd.DataFrame(X).assign(time=[0, 2, 4, 6])).values, X)


@pytest.mark.parametrize(
    ("data", "keywords", "cause"),
    [
        ([], {}, "shape"),
        (None, {}, "shape"),
        (np.zeros((0, 3)), {}, "empty"),
        (np.zeros(5), {}, "shape"),
        ([[1, 2], [3]], {}, "not a table"),
        ([[1, "a"]], {}, "not a table"),
        ([[1, np.inf]], {}, "agent 1 in row 0 is infinite"),
        ([[nan, nan]], {}, "missing"),
        ([X, X[:, :2]], {}, "different numbers"),
        (pd.DataFrame(X, columns=list("aab")), {}, "two columns"),
        (X, {"period": 0}, "above zero"),
        (X, {"times": [0, 1, 1, 2]}, "Two samples have the time 1"),
        (X, {"times": [0, 1]}, "2 rows"),
        (X, {"times": [0, 1, nan, 3]}, "not a time"),
        (X, {"spend": X + 1}, "outside 0 to 1"),
        (X, {"spend": X.T}, "4 columns"),
        (X, {"spend": pd.DataFrame({"zed": [0.1]})}, "Unknown agent"),
        ([X, X], {"spend": pd.DataFrame({0: [0.1]}, [1.5])}, "which run"),
        (X, {"drivers": [1, 2]}, "2 rows"),
        (X, {"agents": list("aab")}, "3 different names"),
        (X, {"topics": ["a", "b"]}, "one label"),
    ],
)
def test_bad_input_names_its_cause(data, keywords, cause):
    with pytest.raises(NetswayError, match=cause):
        Observations(data, **keywords)


def test_reading_imports_no_heavy_library():
    code = "import sys, netsway.data.read, netsway.data.files; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "scipy", "matplotlib", "networkx", "openpyxl"} & set(loaded)


def test_drivers_keep_the_note_that_answers_are_words():
    words = [["tea", "coffee"], ["tea", "tea"], ["juice", "coffee"], ["coffee", "juice"]]
    data = Observations(words, drivers={"price": [1.0, nan, 2.0, 3.0]})
    assert data.notes[:1] == Observations(words).notes and len(data.notes) == 2


def test_a_frames_column_of_weeks_is_its_time_and_an_agent_may_be_called_t():
    answers = pd.DataFrame({"s": [3, 5, 2, 4], "t": [4, 1, 5, 2]})
    assert Observations(answers).agents.tolist() == ["s", "t"]
    weekly = Observations(answers.rename(columns={"t": "u"}).assign(week=[1, 2, 3, 5]))
    assert (weekly.agents.tolist(), weekly.times.tolist()) == (["s", "u"], [1, 2, 3, 5])


def test_adopters_keep_their_groups_in_a_long_table_and_votes_get_none():
    dates = pd.DataFrame({"agent": range(10), "adopted": range(10), "village": list("abbaababab")})
    table = (data := Observations(dates)).to_frame()
    assert Observations(table).groups.tolist() == data.groups.tolist()
    assert Observations(table.assign(opinion=1 - table["opinion"])).groups is None


def test_a_person_called_day_stays_a_person_though_their_answers_never_fall():
    answers = pd.DataFrame({"Ana": [1, 3, 2, 4], "Day": [1, 2, 2, 3], "Bo": [5, 4, 4, 1]})
    assert Observations(answers).agents.tolist() == ["Ana", "Day", "Bo"]
