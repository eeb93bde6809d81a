import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.metrics import mutual_info_score

import netsway as ns
from netsway.information import entropy
from netsway.simulation.cases import choice_case, voter_case


def plain(x, y):
    known = ~np.isnan(x + y)
    return mutual_info_score(x[known].astype(str), y[known].astype(str))


def plain_table(before, after):
    return np.array([[plain(x, y) for y in after.T] for x in before.T])


def stacked(runs, delay):
    before = np.concatenate([run[: max(len(run) - delay, 0)] for run in runs])
    return before, np.concatenate([run[delay:] for run in runs])


def random_runs(levels, missing, lengths=(130, 2, 71)):
    rng = np.random.default_rng(levels)
    runs = [rng.integers(levels, size=(length, 4)).astype(float) for length in lengths]
    for run in runs:
        run[1:, 1] = run[:-1, 0]
        run[rng.random(run.shape) < missing] = np.nan
    return runs


def sticky_strangers(seed, steps=600, agents=12):
    shocks = np.random.default_rng(seed).normal(size=(steps + 100, agents))
    return lfilter([1], [1, -0.95], shocks, axis=0)[100:]


@pytest.mark.parametrize("delay", [0, 1, 3, 66])
@pytest.mark.parametrize("levels, missing", [(2, 0), (2, 0.2), (5, 0), (5, 0.2)])
def test_delayed_information_matches_scikit_learn(levels, missing, delay):
    runs = random_runs(levels, missing)
    expected = plain_table(*stacked(runs, delay))
    np.testing.assert_allclose(ns.delayed_information(runs, delay), expected, atol=1e-12)


@pytest.mark.parametrize("levels, scale", [(2, 1), (4, 1), (4, 0.1)])
def test_multi_information_matches_scikit_learn(levels, scale):
    runs = random_runs(levels, 0)
    before, after = stacked(runs, 2)
    expected = [plain(x, after.sum(axis=1) - y) for x, y in zip(before.T, after.T, strict=True)]
    found = ns.multi_information([run * scale for run in runs], 2)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_gaps_add_no_states_to_the_sum_of_the_others():
    rng = np.random.default_rng(0)
    votes = (rng.random((20_000, 12)) < np.linspace(0.2, 0.8, 12)).astype(float)
    votes[1:, 1:7] = votes[:-1, :1]
    votes[rng.random(votes.shape) < 0.2] = np.nan
    found = ns.multi_information(votes)
    assert found[0] > 0.3
    assert found[1:].max() < 0.002


@pytest.mark.parametrize("at", [None, 0, 2])
def test_a_packed_ensemble_is_measured_without_unpacking(at):
    data = ns.simulate(voter_case(5), 5, runs=150)
    delayed, multi = ns.delayed_information(data, 2, at=at), ns.multi_information(data, 2, at=at)
    assert "values" not in vars(data)
    runs = data.to_numpy() if at is None else data.to_numpy()[:, at : at + 3]
    np.testing.assert_allclose(delayed, plain_table(*stacked(runs, 2)), atol=1e-12)
    np.testing.assert_allclose(multi, ns.multi_information(data.to_numpy(), 2, at=at), atol=1e-12)


def test_rows_are_sources_and_words_are_states():
    words = np.random.default_rng(0).choice(["left", "right", "centre"], 3001)
    table = pd.DataFrame({"Ana": words[1:], "Bo": words[:-1], "Cy": "left"})
    found = ns.delayed_information(table)
    assert found.loc["Ana", "Bo"] == pytest.approx(np.log(3), abs=0.005)
    assert found.loc["Bo", "Ana"] < 0.005
    assert not found["Cy"].any() and not found.loc["Cy"].any()


def test_many_agents_are_measured_in_blocks_on_any_number_of_workers():
    votes = np.random.default_rng(0).integers(2, size=(40, 900))
    found = ns.delayed_information(votes, workers=2)
    assert found.equals(ns.delayed_information(votes, workers=1))
    assert found.loc[899, 3] == pytest.approx(plain(votes[:-1, 899], votes[1:, 3]))


def test_counts_beyond_the_table_of_logarithms():
    table = np.array([[3_000_000, 1_000_000], [1_000_000, 3_000_000]], np.int32)
    found = entropy.from_tables(table.reshape(2, 1, 2, 1), entropy.log_table(8_000_000))
    assert found[0, 0] == pytest.approx(mutual_info_score(None, None, contingency=table))


@pytest.mark.parametrize("missing", [0, 0.3])
def test_continuous_states_give_the_gaussian_value_on_any_scale(missing):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30_000, 2))
    x[1:, 1] = 0.8 * x[:-1, 0] + 0.6 * x[1:, 1]
    x[rng.random(x.shape) < missing] = np.nan
    exact = pytest.approx(-0.5 * np.log(0.36), abs=0.015)
    assert ns.delayed_information(np.exp(x)).loc[0, 1] == exact
    assert ns.multi_information(np.exp(x))[0] == exact


def test_bins_see_what_is_not_monotone():
    x = np.random.default_rng(0).normal(size=(5000, 2))
    x[1:, 1] = x[:-1, 0] ** 2
    assert ns.delayed_information(x).loc[0, 1] < 0.01
    assert ns.delayed_information(x, bins=4).loc[0, 1] > 0.6
    assert ns.multi_information(x, bins=4)[0] > 0.6


@pytest.mark.parametrize("states", ["categorical", "continuous"])
def test_a_copy_is_finite_a_constant_is_zero_and_no_overlap_is_unknown(states):
    x = np.tile(np.arange(40.0)[:, None], 4)
    x[:, 1], x[20:, 2], x[:25, 3] = 7, np.nan, np.nan
    found = ns.delayed_information(x, states=states)
    assert found.loc[0, 0] == pytest.approx(np.log(39))
    assert found.loc[0, 1] == found.loc[1, 0] == 0
    assert np.isnan(found.loc[2, 3])


@pytest.mark.parametrize("measure", [ns.delayed_information, ns.multi_information])
@pytest.mark.parametrize("shape", [(600, 30), (20, 30, 30)])
def test_the_correction_removes_the_bias_of_autocorrelated_strangers(measure, shape):
    votes = (sticky_strangers(1, agents=30) > 0).reshape(shape)
    raw, corrected = (measure(votes, correct=flag).to_numpy() for flag in (False, True))
    kept = ~np.eye(30, dtype=bool) if raw.ndim == 2 else slice(None)
    assert abs(corrected[kept].mean()) < 0.25 * raw[kept].mean()


@pytest.mark.parametrize("binary", [True, False])
def test_the_test_holds_its_level_on_autocorrelated_strangers(binary):
    series = [sticky_strangers(seed) for seed in range(6)]
    tests = [ns.information_test(x > 0 if binary else x, shuffles=39) for x in series]
    p = np.array([test.p_value.to_numpy()[~np.eye(12, dtype=bool)] for test in tests])
    assert 0.02 < (p <= 0.05).mean() < 0.08
    assert sum((test.p_overall <= 0.05).any(axis=None) for test in tests) <= 1


def test_a_trend_that_all_runs_share_is_not_significant():
    votes = np.random.default_rng(0).random((60, 10, 8)) < np.linspace(0, 1, 10)[:, None]
    test = ns.information_test(votes, shuffles=39)
    assert test.information.min(axis=None) > 0.03
    assert (test.p_value <= 0.05).mean(axis=None) < 0.2


def test_the_test_finds_a_real_source():
    x = np.random.default_rng(0).normal(size=(800, 4))
    x[1:, 1] += x[:-1, 0]
    pairs, sums = (ns.information_test(x, measure=m, shuffles=99) for m in ("delayed", "multi"))
    assert pairs.p_overall.loc[0, 1] <= 0.02 and sums.p_overall[0] <= 0.02
    assert "1 of 12" in repr(pairs)


@pytest.mark.parametrize("stride", [1, 17, 70])
@pytest.mark.parametrize("levels, missing, lengths", [(2, 0, [200]), (3, 0.1, [200, 90])])
def test_each_window_equals_a_fresh_measure(levels, missing, lengths, stride):
    runs = random_runs(levels, missing, lengths)
    slid = ns.sliding_information(runs, 50, 2, stride=stride)
    assert list(slid.times) == list(range(51, 200, stride))
    for k, end in list(enumerate(slid.times.astype(int)))[:: 1 + 20 // stride]:
        parts = [run[end - 51 : end + 1] for run in runs if len(run) > end - 51]
        np.testing.assert_allclose(slid.frame(k), ns.delayed_information(parts, 2), atol=1e-12)


def test_a_window_shows_a_continuous_tie_that_ends():
    x = np.random.default_rng(0).normal(size=(2000, 2))
    x[1:1000, 1] = 0.8 * x[:999, 0] + 0.6 * x[1:1000, 1]
    tie = ns.sliding_information(x, 300).pair(0, 1)
    assert tie.loc[:999].min() > 0.3 and tie.loc[1300:].max() < 0.03


@pytest.mark.parametrize(
    "options",
    [
        {"delay": -1},
        {"delay": 1.5},
        {"delay": 300},
        {"at": 0},
        {"states": "words"},
        {"states": "categorical"},
        {"bins": 1},
    ],
)
@pytest.mark.parametrize("measure", [ns.delayed_information, ns.multi_information])
def test_bad_options_are_refused(measure, options):
    with pytest.raises(ns.NetswayError):
        measure(sticky_strangers(0, 300, 2), **options)


def test_multi_information_takes_two_words_and_explains_why_not_three():
    votes = ns.simulate(voter_case(6), 300).to_numpy()[0]
    words = np.where(votes > 0, "for", "against")
    np.testing.assert_allclose(ns.multi_information(words), ns.multi_information(votes))
    words[0, 0] = "absent"
    with pytest.raises(ns.NetswayError, match="no order"):
        ns.multi_information(words)
    with pytest.raises(ns.NetswayError, match="no order"):
        ns.multi_information(ns.Observations(words, choices=True))


def test_rankings_of_words_leave_information_out():
    net = choice_case(8)
    ranks = ns.rankings(net, ns.simulate(net, 50))
    assert "information" not in ranks.table
    assert "no order" in ranks.notes[-1]


def test_many_words_are_categories_and_not_ranks():
    rng = np.random.default_rng(0)
    words, said = np.array([f"tag{k}" for k in range(30)]), rng.integers(30, size=6001)
    table = pd.DataFrame({"Ana": words[said[1:]], "Bo": rng.permutation(words)[said[:-1]]})
    assert ns.delayed_information(table).loc["Ana", "Bo"] == pytest.approx(np.log(30), abs=0.01)


def test_strangers_who_wander_are_seldom_called_related():
    walks = np.random.default_rng(0).normal(size=(4, 300, 30)).cumsum(axis=1)
    p = np.array([ns.information_test(walk, shuffles=39).p_value for walk in walks])
    assert np.mean(p[:, ~np.eye(30, dtype=bool)] <= 0.05) == pytest.approx(0.05, abs=0.03)


def test_slow_votes_that_turn_at_like_times_are_seldom_called_related():
    walks = np.random.default_rng(0).normal(size=(20, 300, 30)).cumsum(axis=1)
    tables = walks > np.median(walks, axis=1, keepdims=True)
    tests = [ns.information_test(votes, shuffles=39, workers=1) for votes in tables]
    assert sum((test.p_overall <= 0.05).any(axis=None) for test in tests) <= 3


def test_a_slow_vote_that_is_copied_is_still_found():
    rng = np.random.default_rng(0)
    votes = (rng.random((600, 10)) < 0.02).cumsum(axis=0) % 2
    votes[1:, 1] = votes[:-1, 0]
    assert ns.information_test(votes, shuffles=39).p_overall.loc[0, 1] <= 0.05
