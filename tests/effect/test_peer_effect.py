"""The pooled effect finds a pull that is there, and none that is not."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.effect import karnataka
from benchmarks.effect_cases import School, small_group
from netsway.inference.pooled.numbers import dynamic
from netsway.inference.pooled.numbers.contrasts import _whitener
from netsway.simulation.cases import voter_case
from netsway.workflow.effect.study import Study
from tests.counting import at_least


def fitted(school, seed=0, **options):
    data, ties, classes = school.survey(seed)
    return ns.peer_effect(data, ties, groups=classes, **options)


def row(effect, term, model="careful"):
    return effect.table.set_index(["model", "term"]).loc[model, term]


@pytest.mark.usefixtures("no_placebo")
def test_friends_being_alike_fools_the_plain_regression_and_not_the_careful_one():
    effect = fitted(School(pull=0))
    assert effect.plain.low > 0.2
    assert effect.low < 0 < effect.high
    assert effect.finding != "found"


def test_every_coefficient_is_recovered_and_the_placebo_finds_nothing():
    effect = fitted(School(people=3000))
    assert effect.finding == "found"
    truth = {"peer effect": 0.2, "anchor": 0.3, "shock variance": 0.25, "noise variance": 0.25}
    for term, value in truth.items():
        assert abs(row(effect, term).estimate - value) < 3 * row(effect, term).error < value
    assert effect.placebo.low < 0 < effect.placebo.high


@pytest.mark.parametrize("world", [{"churn": 0.2}, {"renamed": True}, {"settle": 0}], ids=str)
@pytest.mark.usefixtures("no_placebo")
def test_drop_outs_new_friends_and_a_fresh_start_leave_the_pull_as_it_is(world):
    effect = fitted(School(people=4000, waves=7, **world))
    assert effect.finding == "found"
    assert effect.low < 0.2 < effect.high


@pytest.mark.usefixtures("no_placebo")
def test_a_fifth_unanswered_costs_little_precision_and_leaves_no_bias():
    effect = fitted(School(people=10_000, answered=0.8), 1)
    assert effect.estimate == pytest.approx(0.2, abs=0.04)
    assert effect.high - effect.low < 0.11


def test_a_long_series_is_fitted_in_stretches_and_keeps_its_pull():
    effect = fitted(School(people=50, waves=200, answered=0.9))
    assert 0.1 < effect.low < 0.2 < effect.high


@pytest.mark.usefixtures("no_placebo")
def test_voters_who_copy_strongly_do_not_get_the_explosive_root(monkeypatch):
    monkeypatch.setattr(dynamic, "_STRETCH", 30)  # With these stretches it is the first one found.
    net = voter_case(50, 0)
    effect = ns.peer_effect(ns.simulate(net, 500, seed=5), net.edges()[["source", "target"]])
    assert effect.estimate == pytest.approx(net.attention.mean(), abs=0.15)


def test_a_missing_answer_cancels_from_the_contrasts_across_it():
    kept, answers = 0.6, np.random.default_rng(0).normal(size=(6, 2))
    answers[[0, 2, 3, 5], 1] = answers[[0, 2, 3, 5], 0]
    matrix = _whitener(np.array([0, 2, 3, 5]), kept, np.eye(5), trend=False)
    first, second = (matrix @ (answers[1:] - kept * answers[:-1] + [0, 7])).T
    assert first == pytest.approx(second)
    assert matrix @ matrix.T == pytest.approx(np.diag([1, 0, 1, 0, 0]))


def test_opinions_that_move_almost_without_noise_give_their_pull():
    effect = fitted(School(people=200, waves=5, anchor=0, shock=0.01, noise=0, settle=0))
    assert effect.estimate == pytest.approx(0.2, abs=0.03)


def test_ties_by_wave_may_use_the_answers_words_in_any_order():
    data, ties, classes = School(people=100, waves=4, renamed=True).survey(0)
    words, table = np.array(["pre", "mid", "post", "follow-up"]), data.to_frame()
    worded = ties.assign(time=words[ties.time]).sort_values("time")
    effect = ns.peer_effect(table.assign(time=words[table.time]), worded, groups=classes)
    assert effect.plain.value == pytest.approx(
        ns.peer_effect(data, ties, groups=classes).plain.value
    )


@pytest.mark.usefixtures("no_placebo")
def test_a_pull_that_would_matter_is_ruled_out_in_a_large_study():
    assert fitted(School(pull=0, people=4000, waves=7)).finding == "absent"


@pytest.mark.parametrize("waves", [2, 3])
def test_few_waves_give_a_wide_interval_and_say_what_would_do(waves):
    effect = fitted(School(people=300, waves=waves))
    assert effect.finding == "unclear"
    assert effect.low < 0.2 < effect.high
    (advice,) = (note for note in effect.notes if note.kind == "more-data")
    assert advice.facts["people"] > 300
    assert advice.facts["longer"] > waves


def test_names_order_and_units_change_nothing():
    data, ties, classes = School(people=200, waves=5, answered=0.9).survey(1)
    effect = ns.peer_effect(data, ties, groups=classes)
    names = {k: f"p{(k * 37) % 200}" for k in range(200)}
    table = pd.DataFrame(10 * data.values + 3).rename(columns=names).sort_index(axis=1)
    again = ns.peer_effect(table, ties.replace(names), groups=classes.rename(names))
    assert (again.estimate, again.high) == pytest.approx((effect.estimate, effect.high), abs=1e-4)


def test_the_plain_regression_is_least_squares_with_indicators():
    data, ties, classes = School(people=100, waves=3).survey(2)
    y, heard = data.values, np.zeros((100, 100))
    heard[ties.target, ties.source] = 1 / 4
    cells = np.eye(4)[np.concatenate([classes, classes + 2])]
    columns = np.column_stack([(y[:2] @ heard.T - y[:2]).ravel(), y[:2].ravel(), cells])
    expected = np.linalg.lstsq(columns, np.diff(y, axis=0).ravel())[0]
    effect = ns.peer_effect(data, ties, groups=classes)
    assert effect.plain.value == pytest.approx(expected[0])
    assert row(effect, "own answer", "plain").estimate == pytest.approx(expected[1])


@pytest.mark.usefixtures("no_placebo")
def test_a_covariates_own_trend_is_taken_out():
    data, ties, classes = School(pull=0).survey(3)
    girl = pd.Series(np.arange(1000) % 2, name="girl")
    answers = data.values + np.outer([0, 1, 2, 2, 1, 0, 1, 2], girl)
    effect = ns.peer_effect(answers, ties, groups=classes, covariates=girl.to_frame())
    steady = ns.peer_effect(data, ties, groups=classes)
    assert effect.estimate == pytest.approx(steady.estimate, abs=0.03)
    assert row(effect, "shock variance").low < 0.25 < row(effect, "shock variance").high
    assert row(effect, "girl").low > 0


@pytest.mark.usefixtures("no_placebo")
def test_a_split_by_kind_of_tie_tells_friends_from_strangers():
    data, ties, classes = School(people=3000).survey(4)
    strangers = ties.assign(source=ties.source // 50 * 50 + (ties.source + 7) % 50)
    both = pd.concat([ties.assign(kind="friend"), strangers.assign(kind="desk")])
    effect = ns.peer_effect(data, both, groups=classes, split="kind")
    difference = row(effect, "difference: kind=friend - kind=desk")
    assert 0 < difference.low < 0.4 < difference.high  # Friends are half the ties, and pull by 0.2.


@pytest.mark.parametrize("waves", [2, 8])
@pytest.mark.usefixtures("no_placebo")
def test_kinds_of_tie_that_differ_only_in_number_have_the_same_effect(waves):
    data, ties, classes = School(pull=0.3, people=2000, waves=waves).survey(4)
    ties = ties.sample(frac=1, random_state=1)
    ties["kind"] = np.where(ties.groupby("target").cumcount() == 0, "kin", "friend")
    effect = ns.peer_effect(data, ties, groups=classes, split="kind")
    for model in ("careful", "plain"):
        difference = row(effect, "difference: kind=kin - kind=friend", model)
        assert difference.low < 0 < difference.high
    assert row(effect, "peer effect: kind=kin").high > 0.3


def test_a_tie_of_two_kinds_or_of_none_counts_once():
    data, ties, classes = School(people=100, waves=3).survey(4)
    both = pd.concat([ties.assign(kind=["a", "a", "b", None] * 100), ties[::8].assign(kind="b")])
    study = Study(data, both.reset_index(drop=True), classes)
    whole = study.design(pd.DataFrame(index=data.agents))
    parts = study.by_ties(whole, study.ties["kind"]).parts
    assert [part.label for part in parts] == ["kind=a", "kind=b", "unknown"]
    assert abs(sum(part.ties[0] for part in parts) - whole.parts[0].ties[0]).max() < 1e-12


@pytest.mark.usefixtures("no_placebo")
def test_a_split_by_condition_tells_schools_apart():
    (still, ties, _), (swayed, more, _) = (School(p, 2000).survey(5) for p in (0, 0.3))
    effect = ns.peer_effect(
        np.hstack([still.values, swayed.values]),
        pd.concat([ties, more + 2000]),
        split=pd.Series(np.repeat(["a", "b"], 2000)),
    )
    assert "groups" in [note.kind for note in effect.notes]  # The classes are found from the ties.
    difference = row(effect, "difference: b - a")
    assert 0 < difference.low < 0.3 < difference.high


def test_nominees_who_were_never_surveyed_are_left_out_with_a_note():
    data, ties, classes = School(people=100, waves=4).survey(6)
    more = pd.concat([ties, pd.DataFrame({"source": [777], "target": [1]})])
    effect = ns.peer_effect(data, more, groups=classes)
    assert [n.facts["agents"] for n in effect.notes if n.kind == "unsurveyed"] == [[777]]
    assert effect.estimate == ns.peer_effect(data, ties, groups=classes).estimate


def test_a_nominee_with_no_answer_or_with_an_id_like_a_missing_code_is_noted_too():
    data, ties, classes = School(people=100, waves=4).survey(6)
    silent = np.where(np.arange(100) == ties.source[0], np.nan, data.values)
    notes = ns.peer_effect(silent, ties, groups=classes).notes
    assert [n.facts["agents"] for n in notes if n.kind == "unsurveyed"] == [[ties.source[0]]]
    named = pd.DataFrame(ties.source.to_numpy().reshape(100, 4)).add_prefix("friend")
    named.loc[0, "friend3"] = 7777
    notes = ns.peer_effect(data, named.reset_index(names="id"), groups=classes).notes
    assert [n.facts["codes"] for n in notes if n.kind == "nobody"] == [[7777]]


@pytest.mark.usefixtures("no_placebo")
def test_groups_of_twelve_who_see_each_other_are_told_from_those_who_do_not():
    def found(pull):
        return (ns.peer_effect(small_group(pull, k)).finding == "found" for k in range(24))

    assert at_least(20, found(0.3))
    assert at_least(12, found(0.15))
    assert sum(found(0)) <= 2


def test_those_who_missed_the_first_round_still_count():
    answers = small_group(0.3, 0, people=60).values.reshape(2, 5, 60).copy()
    answers[:, 0, 3:] = np.nan
    assert ns.peer_effect(ns.Observations(answers)).finding == "found"


def test_a_drift_in_yes_or_no_answers_is_not_taken_for_the_groups_pull():
    rng = np.random.default_rng(0)
    votes = rng.normal(size=500) + 0.5 * rng.normal(size=(4, 500)) + np.arange(4)[:, None] / 2 > 0
    assert ns.peer_effect(votes).finding == "unclear"


def test_people_who_are_numbered_within_groups_are_kept_apart():
    groups = [small_group(0.3, k).to_frame().assign(team=k) for k in range(3)]
    effect = ns.peer_effect(pd.concat(groups))
    assert len(effect.estimator.data.agents) == 36
    assert effect.finding == "found"


@pytest.mark.parametrize("waves", [2, 6])
@pytest.mark.usefixtures("no_placebo")
def test_a_campaigns_total_is_what_the_same_school_lacks_without_it(waves):
    school = {"people": 4000, "waves": waves, "pull": 0.3}
    shift = School(push=1, **school).survey(7)[0].values - School(**school).survey(7)[0].values
    campaign = fitted(School(push=1, **school), 7).campaign
    assert campaign.low["total"] < shift[min(3, waves - 1) :].mean() < campaign.high["total"]
    assert campaign.low["spill-over"] > 0
    assert campaign.estimate.iloc[:2].sum() == pytest.approx(campaign.estimate["total"])


@pytest.mark.usefixtures("no_placebo")
def test_the_effect_is_carried_to_other_ties_with_its_uncertainty(tmp_path):
    effect = fitted(School())
    star = pd.DataFrame({"source": ["hub"] * 5 + ["a"], "target": [*"abcde", "b"]})
    effect.network(star).save(tmp_path / "next.netsway")
    net = ns.load(tmp_path / "next.netsway")
    weights = net.edges().groupby("target")["weight"].sum()
    assert weights.to_numpy() == pytest.approx(effect.estimate)
    plan = ns.plan(net, goal=1, cap=0.5, contacts=1, horizon=3)
    assert plan.table()["agent"].tolist() == ["hub"]
    assert 0 < plan.gain_low < plan.gain < plan.gain_high


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"ties": pd.DataFrame({"source": ["x"], "target": ["y"]})}, "unknown-agents"),
        ({"ties": pd.DataFrame({"source": [1, 2], "target": 3, "year": [98, 99]})}, "unknown-wave"),
        ({"ties": pd.DataFrame({"source": [1, 2], "target": 3, "weight": [1, -1]})}, "bad-ties"),
        ({"groups": "class"}, "unknown-column"),
        ({"split": [1] * 12}, "bad-split"),
    ],
)
def test_bad_input_is_refused(options, kind):
    with pytest.raises(ns.NetswayError) as error:
        ns.peer_effect(small_group(0, 0), **options)
    assert error.value.kind == kind


@pytest.mark.parametrize(("habit", "pull"), [("alcohol", 0.14), ("smoking", 0.33)])
def test_the_plain_figures_of_s50_are_the_published_data_sets(outside_data, habit, pull):
    effect = ns.peer_effect(
        outside_data / "s50/answers.csv", outside_data / "s50/ties.csv", opinion=habit
    )
    assert (effect.plain.value, effect.plain.error) == pytest.approx((pull, 0.11), abs=0.005)
    assert effect.finding == "unclear"


def test_partisans_who_saw_their_group_differ_from_those_who_did_not(outside_data):
    effect = ns.peer_effect(outside_data / "partisan/estimates.csv", split="condition")
    difference = row(effect, "difference: condition=Social - condition=Control")
    assert 0.1 < difference.low < 0.52 - 0.30 < difference.high  # The groups' median slopes.
    assert row(effect, "peer effect: condition=Control").low < 0.02


def test_diffusion_centrality_explains_the_take_up_in_karnataka(outside_data):
    assert karnataka(outside_data) == pytest.approx(0.44, abs=0.005)
