"""Running means give the network of the answers behind them."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.changing import decoy, rewired
from benchmarks.rivers import rivers
from benchmarks.town_cases import town
from benchmarks.town_smoothing import LOOKALIKES, SMOOTHERS, lookalike, rounded, unnotched
from benchmarks.trust_cases import overlap, pairs
from netsway.data.screening.smoothing import find_smoother, unsmoothed
from netsway.data.screening.turns import rounded_lines
from netsway.simulation.cases import town_case

PLACE = town("plain", 3, 600, 20)
RAW = pd.DataFrame(PLACE.answers)


def undone(means):
    return unsmoothed(ns.Observations(means)).values


def error(means):
    """Return the error of the answers that come back, as a share of a usual change."""
    return np.nanstd(undone(means) - PLACE.answers) / np.diff(PLACE.answers, axis=0).std()


@pytest.mark.parametrize(
    ("window", "center", "least"), [(2, False, 1), (4, True, 1), (7, True, None), (15, False, None)]
)
def test_the_answers_behind_a_window_come_back_at_their_own_times(window, center, least):
    # Each of the window's lost patterns has an error of about 1 / √600, in the mean and the draw.
    assert error(RAW.rolling(window, least, center).mean()) < 2 * np.sqrt(window / len(RAW))


@pytest.mark.parametrize("adjust", [False, True])
def test_the_answers_behind_exponential_smoothing_come_back(adjust):
    assert error(RAW.ewm(alpha=0.4, adjust=adjust).mean()) < 0.15


@cache
def fitted(name):
    """Return the network of the town's answers under this smoother, its F1 and its plan's gain."""
    net = ns.infer(table := SMOOTHERS[name](RAW))
    plan = ns.plan(net, table, goal=10, cap=0.3, contacts=3, horizon=6)
    return net, overlap(pairs(net.edges()), PLACE.ties), plan.gain


@pytest.mark.parametrize("name", ["7, centred, rounded", "exponential"])
def test_running_means_give_the_ties_and_the_plan_of_the_raw_answers(name):
    (_, raw_f1, raw_gain), (net, f1, gain) = fitted("raw"), fitted(name)
    assert [note.kind for note in net.notes].count("running-means") == 1
    assert (net.period, net.finding) == (1, "found")
    assert f1 > raw_f1 - 0.07
    assert gain == pytest.approx(raw_gain, rel=0.15)


@pytest.mark.parametrize(("name", "steps"), [("7 samples", 100), ("exponential", 50)])
def test_smoothed_strangers_have_no_ties(name, steps):
    answers = pd.DataFrame(town("strangers", 3, steps, 30).answers)
    assert ns.infer(SMOOTHERS[name](answers), check=False).edges().empty


@pytest.mark.parametrize(
    ("name", "seed"),
    [("two windows from the first answer", 0), ("two windows", 3),
     ("under three windows, rounded", 103), ("coarsely rounded", 0)],
)  # fmt: skip
def test_strangers_have_no_ties_where_their_means_show_no_notch(name, seed):
    assert ns.infer(unnotched(name, "strangers", seed)[0], check=False).edges().empty


@pytest.mark.parametrize(("steps", "window"), [(14, 7), (20, 4), (60, 30), (100, 60)])
def test_a_short_table_comes_back_whole_if_its_first_window_grows(steps, window):
    answers = undone(RAW[:steps].rolling(window, 1).mean())
    np.testing.assert_allclose(answers, PLACE.answers[:steps], atol=0.01)


def test_a_growing_window_is_undone_in_runs_of_any_length():
    runs = [RAW[:steps] for steps in (60, 9, 3, 2, 1)]
    answers = undone([run.rolling(14, 1).mean().to_numpy() for run in runs])
    np.testing.assert_allclose(answers, np.vstack(runs), atol=0.01)


def test_a_growing_window_keeps_votes_gaps_and_raw_columns():
    votes = decoy("nothing", "voter", 1, 20, 30)
    assert (undone(pd.DataFrame(votes).rolling(7, 1).mean().round(3)) == votes).all()
    means = RAW[:60].rolling(30, 1).mean().to_numpy(copy=True)
    means[:, 0], means[:, 1], means[40, 2] = PLACE.answers[:60, 0], 5, np.nan
    answers = undone(means)
    assert (answers[:, :2] == means[:, :2]).all()
    assert (np.isnan(answers) == np.isnan(means)).all()
    np.testing.assert_allclose(answers[:, 3:], PLACE.answers[:60, 3:], atol=0.01)


@pytest.mark.parametrize("power", [0.5, 1, 1.5])
def test_opinions_that_settle_are_no_growing_means(power):
    shocks = np.random.default_rng(0).normal(size=(40, 30)) / np.arange(1, 41)[:, None] ** power
    assert find_smoother(shocks.cumsum(axis=0)) is None


def test_averaged_votes_are_votes_again():
    votes = decoy("nothing", "voter", 1, 600, 12)
    assert (undone(pd.DataFrame(votes).rolling(5, 1).mean().round(3)) == votes).all()


def test_order_units_gaps_and_raw_columns_carry_through():
    means = RAW.rolling(7, 1).mean().round(2).to_numpy(copy=True)
    means[:, 0], means[:, 1], means[100:110, 2] = PLACE.answers[:, 0], 5, np.nan
    answers = undone(means)
    assert (answers[:, :2] == means[:, :2]).all()
    assert (np.isnan(answers) == np.isnan(means)).all()
    np.testing.assert_allclose(undone(3 - 10 * means[:, ::-1]), 3 - 10 * answers[:, ::-1], 0, 1e-3)


def test_a_monitor_of_running_means_waits_for_the_real_change():
    values, _ = rewired("degroot", 1, [0, 1300, 2000], agents=12, links=5)
    means = pd.DataFrame(values).rolling(7, 1).mean().to_numpy()
    monitor = ns.Monitor(means[:800])
    assert "running-means" in [note.kind for note in monitor.network.notes]
    assert monitor.update(means[800:1300]) == []
    assert len(monitor.update(means[1300:])) == 1


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_raw_answers_are_left_alone(kind):
    assert find_smoother(lookalike(kind, 7, 200, 8)) is None


@pytest.mark.parametrize(
    ("kind", "seed", "steps", "agents"),
    [("cycles", 1010, 300, 40), ("cycles", 1027, 1000, 8), ("interpolated", 1022, 300, 40),
     ("interpolated", 1039, 1000, 8), ("interpolated", 1102, 300, 8)],
)  # fmt: skip
def test_rounded_raw_answers_are_left_alone(kind, seed, steps, agents):
    answers = lookalike(kind, seed, steps, agents)
    for share in (0.1, 0.25, 0.5, 1):
        assert find_smoother(rounded(answers, share)) is None


@pytest.mark.parametrize("share", [1e-6, 0.02])
def test_polls_at_irregular_dates_are_no_exponential_smoothing(share):
    answers = pd.DataFrame(town("plain", 3, 300, 20).answers)
    answers[np.random.default_rng(1).random(300) > 0.25] = np.nan
    assert find_smoother(rounded(answers.interpolate().to_numpy(), share)) is None


@pytest.mark.parametrize("season", [0, 3])
def test_a_coarsely_rounded_mean_is_found_beside_a_season_of_two_windows(season):
    wave = season * np.sin(2 * np.pi * (np.arange(len(RAW))[:, None] / 14 + np.arange(20) / 20))
    assert find_smoother((RAW + wave).rolling(7).mean().round(1).to_numpy()).window == 7


def test_a_few_windows_of_averaged_votes_are_no_polls():
    votes = pd.DataFrame(decoy("nothing", "voter", 1, 47, 40))
    assert not rounded_lines(votes.rolling(7).mean().to_numpy()[7:], [7])


def test_a_mean_of_opinions_that_rest_at_weekends_is_no_weekly_poll():
    working_days = np.cumsum(np.arange(len(RAW)) % 7 < 5)
    means = pd.DataFrame(PLACE.answers[working_days]).rolling(7).mean().round(1)
    assert find_smoother(means.to_numpy()).window == 7


def test_answers_that_swing_at_every_step_are_no_means_of_three():
    assert find_smoother(lookalike("overshoot", 1010, 300, 40)) is None


def test_a_smooth_world_is_left_to_a_longer_step():
    assert find_smoother(rivers(12, 20, 0, pace=0.4)[0].to_numpy()) is None


@pytest.mark.parametrize("lasting", [False, True])
def test_recorded_contacts_tell_lasting_shocks_from_exponential_smoothing(lasting):
    net, rng = town_case(20).replace(shock_persistence=0.6 * lasting), np.random.default_rng(0)
    world, spend = ns.SimulatedSystem(net, net.view, goal=10), np.zeros((401, 20))
    parts = [world.observe(20)]
    for row in range(20, 400, 20):
        spend[row] = 0.3 * (rng.random(20) < 0.3)
        world.act(spend[row])
        parts.append(world.observe(20))
    table = pd.concat(parts).ewm(alpha=1 if lasting else 0.4, adjust=False).mean().to_numpy()
    assert find_smoother(table) is not None
    assert (unsmoothed(ns.Observations(table, spend=spend)).smoother is None) == lasting
