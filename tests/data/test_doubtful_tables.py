"""Tables that could be read in two ways are read rightly, or refused with the remedy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from netsway import NetswayError, read

VALUES = np.random.default_rng(0).random((8, 3)).round(3)


def saved(tmp_path, columns, label="", index=True):
    table = pd.DataFrame(VALUES, range(1, 9), columns)
    table.to_csv(tmp_path / "table.csv", index=index, index_label=label)
    return tmp_path / "table.csv"


@pytest.mark.parametrize(("label", "index"), [("", True), ("X", True), (None, False)])
@pytest.mark.parametrize("stem", ["trust", "Trust_", "q"])
def test_numbered_columns_with_no_time_may_be_waves(stem, label, index, tmp_path):
    path = saved(tmp_path, [f"{stem}{k}" for k in (1, 2, 3)], label, index)
    with pytest.raises(NetswayError, match="layout") as stop:
        read(path)
    assert stop.value.kind == "unclear-layout"
    assert_array_equal(read(path, layout="people").values, VALUES.T)
    assert_array_equal(read(path, opinion=stem).values, VALUES.T)
    assert_array_equal(read(path, layout="wide").values, VALUES)


@pytest.mark.parametrize(
    ("stem", "label"), [("p", "time"), ("firm", "time"), ("p", ""), ("agent_", ""), ("V", "")]
)
def test_numbered_agents_stay_agents(stem, label, tmp_path):
    path = saved(tmp_path, [f"{stem}{k}" for k in (1, 2, 3)], label)
    assert_array_equal(read(path).values, VALUES)


@pytest.mark.parametrize("opinion", ["trust", None])
@pytest.mark.parametrize(
    "form",
    [
        "trust_{}_{:02}",
        "trust_{}_{}",
        "trust.{}.{:02}",
        "trust{}m{}",
        "{}_{:02}_trust",
        "trust_{}_{:02}_01",
    ],
)
def test_waves_as_year_and_month(form, opinion, tmp_path):
    months = [(2021, 1), (2020, 11), (2020, 12)]
    data = read(saved(tmp_path, [form.format(*month) for month in months], "id"), opinion=opinion)
    assert_array_equal(data.values, VALUES.T[[1, 2, 0]])
    labels = data.clock.labels(data.times).strftime("%Y-%m")
    assert labels.tolist() == ["2020-11", "2020-12", "2021-01"]


def test_weeks_of_a_year_are_no_months(tmp_path):
    path = saved(tmp_path, [f"trust_2020_{week}" for week in (11, 12, 13)], "id")
    assert read(path).times.tolist() == [11, 12, 13]


def answers(cells):
    return pd.DataFrame({"time": range(len(cells)), "agent": "a", "opinion": cells})


@pytest.mark.parametrize("word", ["good", "Never", "neutral", "agree", "very likely"])
@pytest.mark.parametrize("wide", [False, True])
def test_a_word_of_a_scale_among_numbers_is_a_slip(word, wide):
    table = answers(["3", "7", word, "4", "5", "6"])
    table = table.drop(columns="agent").set_axis(["time", "a"], axis=1) if wide else table
    with pytest.raises(NetswayError, match=f"the answer '{word}'"):
        read(table)
    assert read(table, values={word: 5}).values[:, 0].tolist() == [3, 7, 5, 4, 5, 6]


def test_a_number_among_words_of_a_scale_is_a_slip():
    with pytest.raises(NetswayError, match="the answer '4'"):
        read(answers(["good", "bad", "4", "neutral", "good"]))


def test_a_scale_with_worded_ends_needs_their_numbers():
    with pytest.raises(NetswayError, match="the answer 'Strongly disagree'"):
        read(answers(["Strongly disagree", "2", "3", "4", "Strongly agree"]))
    data = read(answers(["1 - Strongly disagree", "2", "3", "4", "5 - Strongly agree"]))
    assert data.values[:, 0].tolist() == [1, 2, 3, 4, 5]
