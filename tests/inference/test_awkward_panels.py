"""Tiny, degenerate, gappy and uneven panels are ordinary input; bad input gets a clear error."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks import town_cases
from benchmarks.trust_cases import f1, fading, pairs
from netsway.inference.families.numbers.family import NumberFamily
from netsway.inference.search.rounds import Rounds
from netsway.simulation.cases import control_case
from tests.inference.small import KINDS, dense, example

pytestmark = pytest.mark.filterwarnings("ignore:The data cannot show influence")


def assert_usable(net, opinions):
    ties = net.edges(0)
    assert ties.probability.between(0, 1).all()
    assert ((ties.low * ties.high >= 0) & (ties.low <= ties.high) & np.isfinite(ties.high)).all()
    assert (ties.source != ties.target).all()
    assert np.isfinite(net.forecast(opinions, 3 * net.period)).all()
    assert ns.influence(net).influence.abs().sum() == pytest.approx(1)


@pytest.mark.parametrize("dynamics", KINDS)
def test_a_constant_agent_and_identical_ones_spoil_nothing(dynamics):
    net, opinions = example(dynamics)
    opinions = np.column_stack([opinions, np.ones(len(opinions)), opinions[:, -1]])[:1000]
    found = ns.infer(opinions)
    assert_usable(found, opinions[-1])
    ties = found.edges()
    assert 20 not in {*ties.source, *ties.target}
    assert "Never changed their opinion: 20." in found.notes
    merged, real = pairs(ties.replace({21: 19})), pairs(net.edges())
    assert len(merged ^ real) <= 0.25 * len(real)


@pytest.mark.parametrize("shape", [(2, 2), (2, 30), (3, 2), (50, 2), (1, 4, 3), (20, 2, 3)])
@pytest.mark.parametrize("dynamics", KINDS)
def test_tiny_panels_of_noise_give_a_usable_network_without_ties(dynamics, shape):
    opinions = np.random.default_rng(0).random(shape)
    opinions = opinions.round() if dynamics in ("voter", "logistic") else opinions
    found = ns.infer(opinions, dynamics=dynamics)
    assert_usable(found, opinions.reshape(-1, shape[-1])[-1])
    assert found.edges(0.9).empty


@pytest.mark.parametrize("row", [[0, 0, 0], [1, 1, 1], [0, 1, 1], [3.5, 3.5, 3.5], [1, 4, 7]])
def test_where_nobody_moves_nobody_is_forecast_to(row):
    found = ns.infer(np.tile(row, (50, 1)))
    assert_usable(found, row)
    assert found.edges().empty
    np.testing.assert_allclose(found.forecast(row, 1), row, atol=0.05)


@pytest.mark.parametrize("dynamics", ["auto", "degroot", "consensus"])
def test_a_series_that_has_already_settled_is_usable(dynamics):
    data = ns.simulate(control_case(15, 0), 300, period=0.1).select(rows=slice(182, None))
    assert_usable(ns.infer(data, dynamics=dynamics), data.latest())


@pytest.mark.parametrize("seed", range(40))
def test_any_small_ragged_panel_is_usable(seed):
    rng = np.random.default_rng(seed)
    agents, levels, missing = rng.integers(2, 25), rng.choice([2, 5, 1000]), rng.choice([0, 0.3])
    runs = []
    for steps in rng.integers(4, 30, rng.integers(1, 5)):
        run = rng.integers(levels, size=(steps, agents)).astype(float)
        run = np.sort(run, axis=0) if seed % 3 == 0 else run
        runs.append(np.where(rng.random(run.shape) < missing, np.nan, run))
    assert_usable(ns.infer(runs), np.zeros(agents))


@pytest.mark.parametrize("dynamics", KINDS)
def test_agents_may_join_leave_or_never_answer(dynamics):
    net, opinions = example(dynamics)
    opinions = np.column_stack([opinions, np.full(len(opinions), np.nan)])
    opinions[:800, 10:13] = opinions[1200:, 15:18] = np.nan
    found = ns.infer(opinions)
    assert_usable(found, opinions[-1])
    assert f1(found, net) > 0.85
    assert any("unknown: 20" in note for note in found.notes)


@pytest.mark.parametrize("dynamics", KINDS)
def test_skipped_samples_do_not_bend_the_weights(dynamics):
    net, opinions = example(dynamics)
    times = np.flatnonzero(np.random.default_rng(0).random(len(opinions)) < 0.75)
    found = ns.infer(ns.Observations(opinions[times], times=times))
    assert found.dynamics == dynamics
    assert f1(found, net) > 0.85
    assert found.ties.sum() == pytest.approx(net.ties.sum(), rel=0.15)


def test_uneven_times_give_rates_per_unit_of_time():
    net = example("consensus")[0].replace(period=0.05, noise=np.full(20, 0.02))
    fine = ns.simulate(net, 20_000).to_numpy()[0]
    rows = np.cumsum(np.random.default_rng(0).integers(2, 20, 1500))
    found = ns.infer(ns.Observations(fine[rows], times=rows * 0.05))
    assert found.dynamics == "consensus"
    assert f1(found, net) > 0.9
    assert found.ties.sum() == pytest.approx(net.ties.sum(), rel=0.1)


@pytest.mark.parametrize("dynamics", KINDS)
def test_no_step_spans_two_runs(dynamics):
    net, opinions = example(dynamics)
    steps = np.stack([opinions[:-1], opinions[1:]], axis=1)
    found = ns.infer(np.random.default_rng(0).permutation(steps), dynamics=dynamics)
    assert np.abs(dense(found) - dense(net)).sum() < 0.25 * net.ties.sum()


def test_one_wild_typo_does_not_spoil_the_network():
    net, opinions = example("degroot")
    opinions = opinions.copy()
    opinions[700, 3] = 99
    assert f1(ns.infer(opinions), net) > 0.85


NOISE = np.random.default_rng(0).random((30, 4))


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (NOISE[:1], {}, "one time point"),
        (NOISE[:, :1], {}, "one agent"),
        (NOISE[:0], {}, "."),
        (NOISE * np.nan, {}, "."),
        (np.where(NOISE > 0.9, np.inf, NOISE), {}, "infinite"),
        (np.where(np.eye(30, 4), NOISE, np.nan), {}, "answers twice"),
        (None, {}, "."),
        (NOISE, {"dynamics": "ising"}, "logistic"),
        (NOISE, {"dynamics": "voter"}, "0 and 1"),
        (NOISE, {"method": "lasso"}, "bayes"),
        (NOISE, {"seed": -1}, "seed"),
        (NOISE, {"seed": 0.5}, "seed"),
        (NOISE, {"workers": 0}, "workers"),
        (NOISE, {"period": 0}, "period"),
        (NOISE, {"rate": 0}, "rate"),
        (NOISE, {"rate": "fast"}, "rate"),
        (NOISE, {"rate": 2, "dynamics": "degroot"}, "rate"),
        (NOISE.round(), {"rate": 2}, "rate"),
        (NOISE, {"goal": "up"}, "goal"),
        (NOISE, {"goal": np.nan}, "goal"),
        (NOISE, {"treshold": 1}, "treshold"),
        (NOISE, {"method": "mutual-information", "treshold": 1}, "treshold"),
        (NOISE, {"candidates": pd.DataFrame({"source": ["Zed"], "target": [0]})}, "Zed"),
        (NOISE, {"forbidden": pd.DataFrame({"source": [0], "target": [9]})}, "9"),
        (NOISE, {"candidates": pd.DataFrame({"source": [0]})}, "target"),
        (NOISE, {"candidates": 3}, "candidates"),
        (ns.Observations(NOISE, times=np.arange(30) ** 1.1), {"dynamics": "degroot"}, "uneven"),
    ],
)
def test_bad_input_is_named(data, options, words):
    with pytest.raises(ns.NetswayError, match=words):
        ns.infer(data, **options)


def test_too_many_pairs_are_refused_with_the_way_out():
    with pytest.raises(ns.NetswayError, match="candidates="):
        ns.infer(np.zeros((3, 200_000), np.int8))


@pytest.mark.parametrize("shape", [(1, 4, 12), (1, 7, 5), (3, 7, 25), (3, 70, 12), (1, 20, 25)])
@pytest.mark.parametrize("seed", range(4))
def test_opinions_that_fade_together_without_noise_are_usable(seed, shape):
    runs, steps, agents = shape
    start = np.random.default_rng(seed).random((runs, 1, agents))
    assert_usable(ns.infer(start * 0.6 ** np.arange(steps)[:, None]), start[0, 0])


def test_one_who_never_answered_is_no_source_even_on_a_roster():
    net, opinions = example("degroot")
    opinions = opinions[:300].copy()
    hub = net.edges().source.mode()[0]
    opinions[:, hub] = np.nan
    found = ns.infer(opinions, candidates=net.edges())
    assert hub not in set(found.edges(0.05).source)
    alone = ns.infer(opinions, candidates=net.edges().query("target != @hub"))
    assert ns.influence(alone).influence[hub] < 1 / 20


@pytest.mark.parametrize("binary", [False, True])
def test_three_waves_of_a_crowd_are_not_searched_for_single_ties(binary):
    answers = np.random.default_rng(0).normal(size=(3, 400))
    found = ns.infer(answers > 0 if binary else answers)
    assert found.models["model"].str.contains("no ties").all() and found.finding == "unclear"
    assert "too-short-for-ties" in [getattr(note, "kind", "") for note in found.notes]


def ring(cause, seed, steps, weight=0.35):
    """Six people who each hear the one before, under a season, a trend or a delay."""
    rng, values = np.random.default_rng(seed), np.zeros((steps, 6))
    time, own = np.arange(steps)[:, None], rng.random(6)
    pushes = {"season": 0.6 * np.sin(2 * np.pi * (time / 12 + own)), "delay": 0 * time}
    pushes["trend"] = time / 200 * (0.5 + own)
    for t in range(3, steps):
        heard = weight * np.roll(values[t - (3 if cause == "delay" else 1)], 1)
        values[t] = 0.5 * values[t - 1] + heard + pushes[cause][t] + 0.5 * rng.normal(size=6)
    return pd.DataFrame(values)


RING = {(k, (k + 1) % 6) for k in range(6)}


@pytest.mark.parametrize(("cause", "pause"), [("season", 365), ("trend", 365), ("delay", 1)])
def test_a_pause_neither_adds_ties_nor_hides_them(cause, pause):
    kept, wrong = np.r_[50:150, 150 + pause : 250 + pause], 0
    for seed in range(3):
        for weight, true in ((0.35, RING), (0, set())):
            net = ns.infer(ring(cause, seed, 615, weight).iloc[kept], check=False)
            wrong += len(pairs(net.edges()) ^ true)
    assert wrong <= 2  # With no pause, about one ring in four has a stray tie.


@pytest.mark.parametrize("rests", [False, True])
def test_delays_are_found_whether_or_not_opinions_rest_at_weekends(rests):
    days = pd.date_range("2024-01-05", periods=560)
    working = days.day_of_week < 5
    answers = ring("delay", 0, len(days))
    answers = answers[: working.sum()] if rests else answers[working]
    net = ns.infer(answers.set_axis(days[working]), check=False)
    assert pairs(net.edges()) == RING and (net.edges().delay == 2).all()
    assert ("days-off" in [note.kind for note in net.notes]) == rests


@pytest.mark.parametrize("seed", range(3))
def test_a_season_keeps_its_phase_between_runs_that_lie_far_apart(seed):
    table = ring("season", seed, 2250, weight=0)
    assert ns.infer([table[50:150], table[2150:]], check=False).edges().empty


@pytest.mark.parametrize(("weight", "true"), [(0, set()), (0.35, RING)])
def test_runs_without_times_may_start_anywhere_in_a_season(weight, true):
    table = ring("season", 0, 600, weight).to_numpy()
    net = ns.infer([table[start : start + 80] for start in range(50, 500, 89)], check=False)
    assert pairs(net.edges()) == true
    assert "seasons" in [note.kind for note in net.notes]


def test_a_trend_may_carry_on_through_runs_without_times():
    runs = ring("trend", 0, 450).to_numpy()[50:].reshape(5, 80, 6)
    net = ns.infer(runs, check=False)
    assert pairs(net.edges()) == RING
    assert "trend" in [note.kind for note in net.notes]


@pytest.mark.parametrize("carries_on", [True, False])
def test_a_trend_may_carry_on_through_dated_runs_or_start_anew(carries_on):
    wrong = 0
    for seed in range(4):
        one, other = (ring("trend", seed, 600, weight=0), ring("trend", seed, 160, weight=0))
        later = one[450:550] if carries_on else other[50:150].set_axis(range(450, 550))
        if not carries_on:  # The same pushes, with shocks of its own.
            later += ring("delay", seed + 9, 150, weight=0)[50:].to_numpy()
        wrong += len(ns.infer([one[50:150], later], check=False).edges())
    assert wrong <= 2


def diverge(*_):
    raise ns.NetswayError("It diverged.", "numerical")


def test_a_rematch_that_diverges_leaves_the_rival_standing(monkeypatch):
    answers = town_cases.town("news", 0, agents=20).answers
    expected = ns.infer(answers, check=False).models
    monkeypatch.setattr(NumberFamily, "rematches", diverge)
    found = ns.infer(answers, check=False).models
    assert found.model[found.chosen].item() == expected.model[expected.chosen].item()
    assert "news" in found.model[found.chosen].item()


@pytest.mark.parametrize(("camps", "seed"), [(3, 1), (3, 3), (3, 7), (4, 4), (4, 5), (6, 0)])
def test_camps_with_lasting_news_of_their_own_get_no_ties(camps, seed):
    rng = np.random.default_rng(seed)
    news = 0.44 * fading(rng.normal(size=(400, camps)), 0.9)[100:]
    answers = news.repeat(10, axis=1) + rng.normal(size=(300, 10 * camps))
    assert ns.infer(answers, check=False).edges().empty


def test_the_chosen_fit_stands_if_its_further_rounds_diverge(monkeypatch):
    town = town_cases.town("news", 0, agents=20)
    monkeypatch.setattr(Rounds, "converge", diverge)
    assert len(pairs(ns.infer(town.answers, check=False).edges()) & town.ties) > len(town.ties) / 2


def test_a_long_step_with_a_campaign_does_not_overflow_a_fit():
    """The season makes the first ties unstable, and the step gives them a year to grow."""
    table, spend = ring("season", 2, 615), pd.DataFrame({0: [0.01]}, index=[149])
    data = ns.Observations(table.iloc[np.r_[50:150, 515:615]], spend=spend)
    assert_usable(ns.infer(data, check=False), data)
