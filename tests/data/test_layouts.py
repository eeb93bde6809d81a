import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from netsway import NetswayError, read, read_groups
from tests.data.panels import AGREE, WRITERS, beeps, by_person, dated, long, panel, words


@pytest.mark.parametrize("writer", WRITERS)
def test_any_panel_reads_back_the_same(writer, tmp_path):
    for seed in range(4):  # People with names and with numbers, each with and without gaps.
        table, path = panel(seed), tmp_path / f"panel{seed}"
        data = read(path, **WRITERS[writer](table, path) or {})
        assert data.agents.astype(str).tolist() == table.columns.astype(str).tolist()
        assert_array_equal(data.values, table)
        if writer != "beeps":
            assert_allclose(np.diff(data.times), data.period)


def test_beeps_keep_their_times_of_day(tmp_path):
    beeps(panel(0), tmp_path / "esm.csv")
    data = read(tmp_path / "esm.csv")
    assert set(data.clock.labels(data.times).strftime("%H:%M")) == {"09:00", "13:00", "17:00"}


def test_the_summary_gives_people_waves_span_and_scale():
    data = read(dated(panel(0).iloc[:14, :5], "7D"))
    assert data.summary == (
        "Read 5 agents and 14 waves, 2024-02-26 to 2024-05-27, with answers from 1 to 5."
    )


@pytest.mark.parametrize(
    ("answers", "values", "numbers"),
    [
        (["Agree", "Disagree"], None, [1, 0]),
        (["Agree", "Neutral", "Disagree"], None, [3, 2, 1]),
        (["Agree", "Strongly agree", "Disagree"], None, [3, 4, 2]),
        (["Somewhat oppose", "Strongly support", "Neutral", "Oppose"], None, [3, 7, 4, 2]),
        (["Agree", "Neutral", "Disagree"], {"neutral": 0.5}, [1, 0.5, 0]),
        (AGREE, {AGREE[0]: -2, AGREE[2]: 0, AGREE[4]: 2}, [-2, -1, 0, 1, 2]),
        (AGREE, {AGREE[0]: 0, AGREE[2]: 0.5, AGREE[4]: 1}, [0, 0.25, 0.5, 0.75, 1]),
        (AGREE, {AGREE[2]: np.nan}, [1, 2, np.nan, 3, 4]),
        (["yes", "no", "Don't know"], None, [1, 0, np.nan]),
        (["yes", "no", "Don't know"], {"don’t know": 0.5}, [1, 0, 0.5]),
    ],
)
def test_words_of_a_scale(answers, values, numbers):
    table = pd.DataFrame({"time": range(len(answers)), "agent": "a", "opinion": answers})
    assert_array_equal(read(table, values=values).values.ravel(), numbers)


@pytest.mark.parametrize(
    ("scale", "values"),
    [
        (AGREE, {AGREE[0]: 1, AGREE[2]: 2, AGREE[4]: 9}),
        (["No way", "Disagree", "Meh", "Agree", "Sure"], {"No way": 1, "Meh": 3, "Sure": 5}),
        (["No way", "Disagree", "Meh", "Agree", "Sure"], None),
    ],
)
def test_agree_is_no_yes_on_a_longer_scale(scale, values):
    with pytest.raises(NetswayError) as caught:
        read(words(panel(0), scale), values=values)
    assert {"Agree", "Disagree"} <= set(caught.value.facts["answers"])


def test_a_code_that_the_user_calls_an_answer_stays():
    table = long(panel(1)).fillna(99)
    assert np.nanmax(read(table).values) == 5
    assert read(table, values={99: 99}).values.max() == 99


def test_phases_go_in_the_order_of_their_columns():
    table = panel(0).iloc[:3]
    wide = by_person(table, {1: "mood_baseline", 2: "mood_6", 3: "mood_12"}).assign(age=3)
    assert_array_equal(read(wide, opinion="mood").values, table)
    assert_array_equal(read(by_person(table, {1: "pre", 2: "mid", 3: "post"})).values, table)


def test_a_row_per_person_can_be_read_by_group():
    table = panel(1)
    wide = by_person(table, "w{}".format).assign(town=np.arange(table.shape[1]) % 2)
    assert_array_equal(read_groups(wide, "town")[1].values, table.iloc[:, 1::2])


def sorted_labels(table):
    rows = long(table).assign(time=lambda r: r["time"].map({1: "pre", 2: "mid", 3: "post"}))
    return rows.sort_values(["agent", "time"])


def sorted_years(table):
    return by_person(table, {1: "v98", 2: "v00", 3: "v02"}).sort_index(axis=1)


def two_questions(table):
    return by_person(table, "a_w{}".format).join(by_person(table * 2, "b_w{}".format))


@pytest.mark.parametrize(
    ("lay_out", "way_out"),
    [
        (sorted_labels, {"order": ["pre", "mid", "post"]}),
        (sorted_years, {"order": [98, 0, 2]}),
        (two_questions, {"opinion": "a"}),
    ],
)
def test_a_doubt_names_the_keyword_that_settles_it(lay_out, way_out):
    table = panel(0).iloc[:3]
    with pytest.raises(NetswayError, match=f"{min(way_out)}="):
        read(lay_out(table))
    assert_array_equal(read(lay_out(table), **way_out).values, table)


@pytest.mark.parametrize("shape", [(6, 6), (7, 6), (40, 2), (40, 3), (5, 30)])
@pytest.mark.parametrize("top", [2, 6, 101, None])
def test_opinions_are_not_taken_for_a_network(shape, top, tmp_path):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        values = rng.random(shape).round(3) if top is None else rng.integers(0, top, shape)
        table = pd.DataFrame(values, columns=[f"p{k}" for k in range(shape[1])])
        table.rename_axis("time" if seed % 2 else None).to_csv(tmp_path / "wide.csv")
        assert_array_equal(read(tmp_path / "wide.csv").values, values)


@pytest.mark.parametrize("writer", ["row names", "counter X", "qualtrics", "otree", "offsets"])
def test_a_file_that_pandas_has_read_reads_the_same(writer, tmp_path):
    for seed in range(3):
        keywords = WRITERS[writer](table := panel(seed), path := tmp_path / "panel.csv") or {}
        data = read(pd.read_csv(path), **keywords)
        assert data.agents.astype(str).tolist() == table.columns.astype(str).tolist()
        assert_array_equal(data.values, table)


def test_answers_out_of_100_are_not_taken_for_nominations():
    answers = np.arange(200)[:, None] * [7, 7] % 90 + [1, 6]
    people = pd.DataFrame(answers, pd.RangeIndex(200, name="id"), ["mood1", "mood2"])
    assert_array_equal(read(people, opinion="mood").values, answers.T)
    with pytest.raises(NetswayError, match="layout='people'"):
        read(people)


@pytest.mark.parametrize(
    "scale",
    [
        "Very poor|Poor|Fair|Good|Very good",
        "1 (Not at all)|2|3|4|5 (Very much)",
        "Not at all sure|Slightly sure|Moderately sure|Very sure|Extremely sure",
        "Definitely not|Probably not|Might or might not|Probably yes|Definitely yes",
    ],
)
def test_a_form_with_addresses_and_a_worded_scale(scale):
    places = np.random.default_rng(0).integers(1, 6, (10, 3))
    form = {"Timestamp": np.arange(10).repeat(3), "Email Address": ["a@x", "b@x", "c@x"] * 10}
    form["How is it?"] = np.array(scale.split("|"))[places.ravel() - 1]
    assert_array_equal(read(pd.DataFrame(form)).values, places)


@pytest.mark.parametrize(
    ("form", "waves"),
    [("{1}_{0}", "a b c d"), ("{0}_{1}", "nov dec jan feb"), ("{1} {0}", "May June July August")],
)
def test_waves_named_by_letters_or_months(form, waves):
    answers = np.random.default_rng(0).random((2, 4, 6))
    columns = {
        form.format(stem, wave): answers[q, t]
        for q, stem in enumerate(["trust", "mood"])
        for t, wave in enumerate(waves.split())
    }
    table = pd.DataFrame({"id": range(101, 107), **columns})
    assert_array_equal(read(table, opinion="mood").values, answers[1])


@pytest.mark.parametrize(("name", "more"), [("respid", {}), ("code", {}), ("id", {"year": 1990})])
def test_people_keep_their_numbers(name, more):
    answers, ids = np.random.default_rng(0).random((4, 3)), [103, 107, 150]
    data = read(pd.DataFrame({name: ids, **more} | {f"trust{t}": answers[t] for t in range(4)}))
    assert data.agents.tolist() == ids
    assert_array_equal(data.values, answers)


def test_an_unknown_scale_is_asked_about_and_is_no_set_of_choices():
    steps = ["Very liberal", "Liberal", "Centrist", "Conservative", "Very conservative"]
    table = {"time": np.arange(10).repeat(2), "agent": ["a", "b"] * 10, "opinion": steps * 4}
    with pytest.raises(NetswayError) as stop:
        read(pd.DataFrame(table))
    assert set(stop.value.facts["answers"]) == set(steps)
