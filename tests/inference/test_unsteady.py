"""Opinions whose levels or spread change with time, while the ties stay as they are."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import multivariate_normal

import netsway as ns
from benchmarks.changing import decoy, graphs, network
from benchmarks.trust_cases import f1
from netsway.inference.families import smoother
from netsway.inference.families.breaks import Breaks
from netsway.inference.families.numbers import volatility

PEOPLE, ANCHOR = 30, 0.14


def random_ties(rng, tied):
    ties = np.zeros((PEOPLE, PEOPLE))
    for listener in range(PEOPLE * tied):
        ties[listener, rng.choice(np.delete(np.arange(PEOPLE), listener), 2, replace=False)] = 0.18
    return ties


def averaging(rng, ties, views, size=1.0, pace=1.0):
    opinions, shocks = np.zeros(views.shape), rng.normal(size=views.shape) * size
    pace = np.broadcast_to(pace, (len(views), 1))
    x = opinions[0] = views[0] + 1.5 * shocks[-1]
    for t in range(len(views) - 1):
        pull = ties @ x - ties.sum(1) * x + ANCHOR * (views[t] - x)
        x = opinions[t + 1] = x + pace[t] * pull + np.sqrt(pace[t]) * shocks[t]
    return opinions


def copying(rng, ties, views):
    votes = np.zeros(views.shape)
    x = votes[0] = 1.0 * (rng.random(PEOPLE) < views[0])
    for t in range(len(views) - 1):
        chance = x + ties @ x - ties.sum(1) * x + 0.2 * (views[t] - x)
        x = votes[t + 1] = 1.0 * (rng.random(PEOPLE) < chance)
    return votes


def true_and_false(net, ties):
    real = ties[net.edges().target.astype(int), net.edges().source.astype(int)] > 0
    return real.sum(), (~real).sum()


def clock(steps):
    return np.arange(steps)[:, None]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("noisy_at", [np.arange(120, 150), np.arange(40)], ids=["crisis", "start"])
def test_a_turbulent_stretch_brings_no_false_ties_and_hides_no_anchor(noisy_at, seed):
    rng, size = np.random.default_rng(seed), 1 + 3 * np.isin(clock(300), noisy_at)
    ties, views = random_ties(rng, True), np.zeros((300, PEOPLE))
    assert ns.infer(averaging(rng, 0 * ties, views, size)).edges().empty
    net = ns.infer(averaging(rng, ties, views, size))
    true, false = true_and_false(net, ties)
    assert true >= 48 and false <= 12
    assert net.anchor.mean() == pytest.approx(ANCHOR, abs=0.05)


def test_the_smoothed_volatility_matches_dense_algebra():
    rng = np.random.default_rng(0)
    reading, precision = rng.normal(size=40), rng.uniform(1, 9, 40)
    prior = 0.5**2 * 0.9 ** np.abs(clock(40) - np.arange(40))
    total = prior + np.diag(1 / precision)
    loss, level, _ = smoother._posterior(reading, precision, 0.9, 0.5)
    assert level == pytest.approx(prior @ np.linalg.solve(total, reading))
    constant = np.log(precision / (2 * np.pi)).sum() / 2
    assert constant - loss == pytest.approx(multivariate_normal(cov=total).logpdf(reading))


@pytest.mark.parametrize(
    "pace",
    [np.where(clock(300) % 50 < 15, 1.8, 0.1), np.where(abs(clock(300) - 160) < 15, 0.001, 1)],
    ids=["bursts", "lull"],
)
def test_ties_are_found_at_an_uneven_pace_and_strangers_get_none(pace):
    rng = np.random.default_rng(3)
    ties, views = random_ties(rng, True), np.zeros((300, PEOPLE))
    assert ns.infer(averaging(rng, 0 * ties, views, pace=pace)).edges().empty
    true, false = true_and_false(ns.infer(averaging(rng, ties, views, pace=pace)), ties)
    assert true >= 30 and false <= 12


def test_a_lull_in_ordered_answers_hides_no_anchor():
    rng, lull = np.random.default_rng(0), np.where(abs(clock(300) - 160) < 15, 0.001, 1)
    opinions = averaging(rng, ties := random_ties(rng, True), np.zeros((300, PEOPLE)), pace=lull)
    net = ns.infer(np.round(opinions / 2).clip(-3, 3), check=False)
    true, false = true_and_false(net, ties)
    assert true >= 40 and false <= 15
    assert net.anchor.mean() == pytest.approx(ANCHOR * lull.mean(), abs=0.04)


def test_ties_are_found_at_an_uneven_pace_behind_noisy_answers():
    rng, pace = np.random.default_rng(1), np.where(clock(300) % 50 < 15, 1.8, 0.1)
    opinions = averaging(rng, ties := random_ties(rng, True), np.zeros((300, PEOPLE)), pace=pace)
    net = ns.infer(opinions + rng.normal(size=opinions.shape), check=False)
    true, false = true_and_false(net, ties)
    assert true >= 25 and false <= 15


@pytest.mark.parametrize("shape", [(3, 2000), (16, 2000), (30, 25), (64, 300)])
def test_steady_shocks_with_heavy_tails_seldom_pass_for_turbulence(shape):
    tables = np.random.default_rng(0).standard_t(3, (50, *shape)).astype(np.float32) / 1.7
    tables[:, 0, ::3] = 0
    assert sum(map(volatility.is_turbulent, tables)) <= 2


def test_a_shock_of_a_thousand_deviations_among_heavy_tails_leaves_the_ties_plain():
    seed = 73519001  # One opinion jumps to 449, where the usual shock is 0.4.
    (graph,) = graphs(50, 0, 0, np.random.default_rng(seed))
    net = ns.infer(decoy("heavy tails", "degroot", seed, 3000), check=False)
    assert f1(net, network(graph, "degroot")) > 0.95


@pytest.mark.parametrize("seed", range(2))
def test_after_views_shift_forecasts_return_to_the_new_ones(seed):
    rng = np.random.default_rng(seed)
    ties, views = random_ties(rng, True), (clock(300) > 180) * rng.normal(6, 2, PEOPLE)
    assert len(ns.infer(averaging(rng, 0 * ties, views)).edges()) <= 2
    net = ns.infer(opinions := averaging(rng, ties, views))
    true, false = true_and_false(net, ties)
    assert true >= 48 and false <= 12
    settled = np.linalg.solve(np.diag(ties.sum(1) + ANCHOR) - ties, ANCHOR * views[-1])
    assert np.mean(net.forecast(opinions[-1], 100) - settled) == pytest.approx(0, abs=0.5)
    assert not len(ns.changes(opinions, network=net).times)


def test_a_shift_in_one_topic_leaves_the_views_on_another_alone():
    rng = np.random.default_rng(0)
    ties, views = random_ties(rng, True), (clock(200) > 120) * rng.normal(6, 2, PEOPLE)
    runs = [averaging(rng, ties, views), averaging(rng, ties, 0 * views)]
    net = ns.infer(ns.Observations(runs, topics=["tax", "war"]), check=False)
    assert net.anchor.mean() == pytest.approx(ANCHOR, abs=0.03)
    assert np.mean(net.topic_views, axis=1) == pytest.approx([views[-1].mean(), 0], abs=0.5)


@pytest.mark.parametrize("unit", [1e-15, 1e15])
def test_a_change_of_ties_is_found_in_any_unit(unit):
    rng = np.random.default_rng(0)
    halves = [averaging(rng, random_ties(rng, True), np.zeros((400, PEOPLE))) for _ in range(2)]
    assert list(ns.changes(unit * np.vstack(halves)).times) == pytest.approx([400], abs=10)


@pytest.mark.parametrize("mean", [2.5, 0], ids=["together", "apart"])
def test_a_shift_of_views_ties_no_strangers_who_vote(mean):
    rng = np.random.default_rng(2)
    shifts = mean or rng.choice([-2.5, 2.5], PEOPLE)
    views = expit(rng.normal(-mean / 2, 0.5, PEOPLE) + (clock(600) > 300) * shifts)
    assert ns.infer(copying(rng, random_ties(rng, False), views)).edges().empty


def test_random_walks_seldom_show_a_break_and_a_real_one_is_dated():
    rng, times, usable = np.random.default_rng(0), np.arange(200.0), np.ones(200, bool)
    walks = rng.normal(size=(300, 1, 200)).cumsum(axis=2)
    assert sum(bool(Breaks.of(walk, times, usable)) for walk in walks) <= 5
    answers = rng.normal(size=(10, 200)) + 3 * (times > 77)
    assert Breaks.of(answers, times, usable).dates.tolist() == [77]


def test_missing_answers_neither_feign_a_break_nor_hide_one():
    rng, times, usable = np.random.default_rng(0), np.arange(200.0), np.ones(200, bool)
    walks = rng.normal(size=(100, 1, 200)).cumsum(axis=2) + rng.normal(0, 0.5, (100, 8, 200))
    walks[rng.random(walks.shape) < 0.5] = np.nan
    assert sum(bool(Breaks.of(walk, times, usable)) for walk in walks) <= 2
    answers = rng.normal(size=(10, 200)) + 3 * (times > 77)
    answers[:, 30:50] = np.nan
    assert Breaks.of(answers, times, usable).dates.tolist() == pytest.approx([77], abs=1)


def test_forecasts_of_drifting_views_start_from_the_recent_ones():
    rng = np.random.default_rng(0)
    ties, views = random_ties(rng, True), rng.normal(0, 0.3, (1000, PEOPLE)).cumsum(axis=0)
    now = expected = (opinions := averaging(rng, ties, views))[-1]
    for _ in range(10):
        expected = (
            expected + ties @ expected - (ties.sum(1) + ANCHOR) * expected + ANCHOR * views[-1]
        )
    error = ns.infer(opinions, check=False).forecast(now, 10) - expected
    assert np.linalg.norm(error) < 0.8 * np.linalg.norm(now - expected)


def test_views_that_drift_in_many_runs_still_anchor_opinions():
    rng = np.random.default_rng(4)
    ties, views = random_ties(rng, True), rng.normal(0, 0.3, (4, 100, PEOPLE)).cumsum(axis=1)
    net = ns.infer(ns.Observations([averaging(rng, ties, run) for run in views]), check=False)
    assert net.anchor.mean() > ANCHOR / 3


@pytest.mark.parametrize("seed", [2, 3])
def test_strangers_whose_views_each_drift_get_no_ties(seed):
    rng = np.random.default_rng(seed)
    views = rng.normal(0, 0.3, (1000, PEOPLE)).cumsum(axis=0)
    assert ns.infer(averaging(rng, random_ties(rng, False), views)).edges().empty


@pytest.mark.parametrize("noise", [0, 1])
def test_a_plan_keeps_its_promise_where_views_drift_far(noise):
    rng = np.random.default_rng(20)
    ties, views = random_ties(rng, True), rng.normal(0, 0.3, (1000, PEOPLE)).cumsum(axis=0)
    opinions = averaging(rng, ties, views)
    data = ns.Observations(opinions + noise * rng.normal(size=opinions.shape))
    net = ns.infer(data, check=False)
    assert true_and_false(net, ties)[1] <= 12 and not net.signed
    assert np.sqrt(np.mean((net.view - views[-1]) ** 2)) < views[-1].std() / 3
    plan = ns.plan(net, data, goal=60, cap=0.3, contacts=3, horizon=6)
    move = np.linalg.matrix_power(ties + np.diag(1 - ANCHOR - ties.sum(1)), 6)
    real = np.mean(move @ (plan.spend.to_numpy()[:, 0] * (60 - opinions[-1])))
    assert plan.gain == pytest.approx(real, rel=0.25)


def test_views_stay_where_they_have_drifted_over_a_pause():
    rng = np.random.default_rng(21)
    ties, views = random_ties(rng, True), rng.normal(0, 0.3, (630, PEOPLE)).cumsum(axis=0)
    table = pd.DataFrame(averaging(rng, ties, views)).drop(range(600, 615)).rename_axis("time")
    net = ns.infer(table, check=False)
    assert np.sqrt(np.mean((net.view - views[-1]) ** 2)) < 2.5


@pytest.mark.parametrize("tied", [False, True])
def test_runs_at_different_levels_bring_no_false_ties_and_hide_no_anchor(tied):
    rng = np.random.default_rng(22)
    ties, usual = random_ties(rng, tied), rng.normal(0, 2, PEOPLE)
    views = usual + rng.normal(0, 3, (10, 1)) * np.linspace(-1, 2, PEOPLE)
    runs = [averaging(rng, ties, np.tile(view, (60, 1)))[30:] for view in views]
    net = ns.infer(ns.Observations(runs), check=False)
    assert true_and_false(net, ties)[1] <= 12 * tied
    assert net.anchor.mean() == pytest.approx(ANCHOR, abs=0.04)
    view = usual + 5 * np.linspace(-1, 2, PEOPLE)
    new = averaging(rng, ties, np.tile(view, (60, 1)))[30:]
    move = ties + np.diag(1 - ANCHOR - ties.sum(1))
    settled = np.linalg.solve(np.eye(PEOPLE) - move, ANCHOR * view)
    expected = settled + np.linalg.matrix_power(move, 5) @ (new[-1] - settled)
    assert np.sqrt(np.mean((net.forecast(ns.Observations(new), 5) - expected) ** 2)) < 0.7


def test_drifting_views_are_those_of_each_topics_last_run():
    rng = np.random.default_rng(23)
    ties, views = random_ties(rng, True), rng.normal(0, 0.3, (4, 250, PEOPLE)).cumsum(axis=1)
    data = ns.Observations([averaging(rng, ties, run) for run in views], topics=list("abab"))
    found = np.asarray(ns.infer(data, check=False).topic_views)
    assert np.sqrt(np.mean((found - views[2:, -1]) ** 2)) < 2


def planned_on_equal_ties(seed, steps, horizon, faint=0.0):
    """Return a plan and its real gain, where all have two equal sources and a `faint` pull."""
    rng, people = np.random.default_rng(seed), 100
    ties = faint / people * (others := 1 - np.eye(people))
    for listener in range(people):
        ties[listener, rng.choice(np.flatnonzero(others[listener]), 2, replace=False)] += 0.18
    opinions = averaging(rng, ties, np.zeros((steps, people)))
    data = ns.Observations(opinions)
    plan = ns.plan(ns.infer(data, check=False), data, goal=20, cap=0.3, contacts=3, horizon=horizon)
    move = np.linalg.matrix_power(ties + np.diag(1 - ANCHOR - ties.sum(1)), horizon)
    return plan, np.mean(move @ (plan.spend.to_numpy()[:, 0] * (20 - opinions[-1])))


def test_faint_ties_beside_equal_strong_ones_count_in_a_plan():
    plan, real = planned_on_equal_ties(24, 600, 15, faint=0.09)
    assert plan.gain_low < real < plan.gain_high


def test_doubtful_ties_beside_equal_strong_ones_inflate_no_promise():
    plans = [planned_on_equal_ties(seed, 300, 10) for seed in range(40, 48)]
    assert sum(plan.gain_low < real < plan.gain_high for plan, real in plans) >= 7
    assert np.mean([plan.gain / real for plan, real in plans]) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("people", "samples"), [(30, 2), (30, 3), (10, 3)])
def test_following_everybody_in_short_runs_passes_for_no_levels_by_run(people, samples):
    rng, ties = np.random.default_rng(25), 0.4 / people * (1 - np.eye(people))
    runs = [averaging(rng, ties, np.zeros((20 + samples, people)))[20:] for _ in range(100)]
    net = ns.infer(ns.Observations(runs), check=False)
    assert "levels by run" not in net.models.model[net.models.chosen].item()
    assert net.anchor.mean() < 0.3
