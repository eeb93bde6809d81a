"""Noise, gaps, news, delays and camps are learnt where they are, and absent where they are not."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import netsway as ns
from benchmarks.town_cases import KINDS, outcome, town
from benchmarks.trust_cases import f1, overlap, pairs, strangers
from benchmarks.trust_data import post_errors
from benchmarks.verdict_cases import null_world
from netsway.simulation.cases import linear_case, town_case
from tests.counting import at_least


@cache
def fitted(kind):
    place = town(kind, 8, 600)
    return place, ns.infer(place.answers, check=False)


@pytest.mark.parametrize("kind", KINDS)
def test_a_town_gets_the_parts_that_it_has_and_no_others(kind):
    net = fitted(kind)[1]
    assert (net.news is not None) == (kind == "news")
    assert (net.answers is not None) == (kind in ("noisy", "Likert"))
    assert ("delay" in net.edges()) == (kind == "delayed")
    assert (net.edges(0).weight < 0).any() == (kind == "opposed")
    assert net.models.chosen.sum() == 1
    assert net.models.score.max() == net.models.score[net.models.chosen].item() == 0


@pytest.mark.parametrize(("kind", "noise"), [("noisy", 0.5), ("Likert", 0.25)])
def test_the_noise_of_answers_is_told_from_the_shocks(kind, noise):
    place, net = fitted(kind)
    assert net.answers.noise.mean() == pytest.approx(noise, abs=0.08)
    assert net.noise.mean() == pytest.approx(0.5, abs=0.06)
    assert net.anchor.mean() == pytest.approx(place.anchor.mean(), abs=0.06)


def test_ordered_answers_keep_their_levels():
    assert fitted("Likert")[1].answers.levels.tolist() == [3, 4, 5, 6, 7]


@pytest.mark.parametrize("kind", ["delayed", "opposed"])
def test_a_sure_tie_has_its_delay_and_its_sign(kind):
    place, net = fitted(kind)
    ties = net.edges(0.9)
    true = place.weights[ties.get("delay", 0 * ties.source), ties.target, ties.source]
    assert len(ties) > 70
    assert (true * ties.weight > 0).mean() > 0.9


def test_the_news_has_its_loadings_and_its_persistence():
    place, net = fitted("news")
    assert np.corrcoef(net.news.loadings[0], place.loading)[0, 1] > 0.9
    assert net.news.persistence[0] == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_plan_achieves_about_what_it_promises(kind):
    tried = pd.DataFrame([outcome(town(kind, seed), check=False) for seed in range(40, 43)])
    assert 0.7 < tried.promised.sum() / tried.real.sum() < 1.4  # Three towns leave this much open.
    assert tried.real.sum() / tried.best.sum() > (0.55 if kind == "sporadic" else 0.7)


@pytest.mark.parametrize("steps", [12, 52])
@pytest.mark.parametrize("kind", ["plain", "strangers"])
def test_on_a_short_panel_the_interval_holds_the_real_gain(kind, steps):
    tried = (outcome(town(kind, seed, steps)) for seed in range(40, 50))
    assert at_least(7, (plan.low <= plan.real <= plan.high for plan in tried))


@pytest.mark.parametrize("kind", ["noisy+sporadic", "Likert+news", "delayed+opposed"])
def test_with_hidden_parts_neither_order_nor_units_nor_workers_matter(kind):
    answers, order = town(kind, 3, 200, 20).answers, np.random.default_rng(0).permutation(20)
    net = ns.infer(answers, check=False, workers=1)
    other = ns.infer(4 * answers[:, order] + 64, check=False, workers=3)
    np.testing.assert_allclose(
        other.ties.toarray(), net.ties.toarray()[np.ix_(order, order)], atol=1e-4
    )


def test_ties_that_act_within_a_step_are_not_taken_for_news():
    net = linear_case(12, 1).replace(anchor=np.full(12, 0.1))
    means = ns.simulate(net, 6000, seed=1).values.reshape(-1, 2, 12).mean(axis=1)
    found = ns.infer(means, check=False)
    assert found.news is None
    assert len(pairs(found.edges()) & pairs(net.edges())) > 0.8 * len(net.edges())


def test_behind_noise_strong_ties_of_both_signs_are_found_and_plans_keep_their_promise():
    plans = [outcome(town("noisy+opposed", seed, pull=1.6), check=False) for seed in (0, 1, 2)]
    assert 0.8 < sum(one.promised for one in plans) / sum(one.real for one in plans) < 1.25
    assert all(one.low < one.real < one.high and one.f1 > 0.5 for one in plans)


def test_each_person_gets_their_own_noise_where_it_differs():
    place, noise = town("plain", 0, agents=30), np.tile([0.1, 0.8], 15)
    answers = place.answers + noise * np.random.default_rng(0).normal(size=place.answers.shape)
    found = ns.infer(answers, check=False).answers.noise.reshape(-1, 2).mean(axis=0)
    assert found == pytest.approx([0.1, 0.8], abs=0.15)


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_a_trend_that_five_strangers_share_makes_no_ties(seed):
    answers = null_world("a common trend", seed, 5, 100)
    net = ns.infer(answers, check=False)
    assert net.edges().empty
    assert net.view.mean() == pytest.approx(12, abs=1)  # Where the trend has got to.


def seasonal(answers, period, seed):
    """Add a cycle, with a phase of each person's own."""
    phases = np.random.default_rng(seed).random(answers.shape[1])
    return answers + 2 * np.sin(2 * np.pi * (np.arange(len(answers))[:, None] / period + phases))


@pytest.mark.parametrize("seed", range(6))
def test_seasons_that_five_strangers_share_make_no_ties(seed):
    shared = strangers("seasons", seed, 5, 300)
    both, missed = seasonal(shared, 7.3, seed), np.random.default_rng(seed).random((300, 5)) < 0.3
    for answers in (shared, both, np.where(missed, np.nan, both)):
        net = ns.infer(answers, check=False)
        assert net.edges().empty
        assert "seasons" in [note.kind for note in net.notes]


@pytest.mark.parametrize("seed", range(2))
def test_seasons_keep_to_the_calendar_over_skipped_days_and_across_runs(seed):
    days = pd.date_range("2024-01-01", periods=300)
    table = pd.DataFrame(strangers("seasons", seed, 5, 300), days)
    skipped, weekdays = table.drop(days[[30, 31, 150]]), table[days.day_of_week < 5]
    for answers in (skipped, weekdays, [table[:12], table[17:]]):
        net = ns.infer(answers, check=False)
        assert net.edges().empty
        assert "seasons" in [note.kind for note in net.notes]


def test_seasons_hide_no_ties():
    place = town("plain", 0, 600, 10)
    pushes = seasonal(0 * place.answers, 30, 0) / 5
    past = [0 * place.view] * 4
    for push in pushes:  # Ties pass a season on, as they do any shock.
        past.append(place._replace(view=0).step(past, 0, push))
    plain, net = (ns.infer(place.answers + more, check=False) for more in (0, np.array(past[4:])))
    assert overlap(pairs(net.edges()), pairs(plain.edges())) > 0.9


def test_where_many_ties_are_doubtful_every_draw_has_faint_ones():
    net = ns.infer(town("plain", 1).answers, check=False)
    assert net.edges(0).probability.between(0.1, 0.9).sum() > 50
    assert all(draw.openness.any() for draw in net.draws(16))


def test_momentum_makes_no_ties_and_is_listed():
    shocks = np.random.default_rng(0).normal(size=(500, 20))
    found = ns.infer(lfilter([1], [1, -1.3, 0.45], shocks, axis=0), check=False)
    assert found.edges().empty
    assert found.terms().query("term == 'own last change'").value.mean() == pytest.approx(
        0.45, abs=0.1
    )


def test_a_drivers_effect_is_in_the_users_units():
    rng, net = np.random.default_rng(0), linear_case(10, 0)
    driver, opinions, move = rng.normal(50, 20, 800), np.zeros((800, 10)), net.ties.toarray()
    move += np.diag(net.self_weight)
    for t in range(799):
        opinions[t + 1] = move @ opinions[t] + 0.01 * (driver[t] - 50) + rng.normal(0, 0.1, 10)
    found = ns.infer(ns.Observations(opinions, drivers=driver[:, None]), check=False)
    np.testing.assert_allclose(found.drivers.effects, 0.01, rtol=0.1)
    assert f1(found, net) > 0.8


def test_someone_who_never_moved_is_not_moved_by_the_news():
    answers = town("news", 0, 200, 20).answers
    answers[:, 4] = 5
    assert ns.infer(answers, check=False).news.loadings[0, 4] == 0


def test_posts_are_foretold_better_than_by_each_accounts_own_mean(outside_data):
    ours, own_mean = post_errors(outside_data)
    assert ours < own_mean


def test_delays_are_found_on_a_short_series_of_slow_opinions():
    """There a source at one delay nearly stands in for itself at another."""
    towns = (ns.simulate(town_case(60, seed, delays=3), 150, seed=seed) for seed in range(4))
    assert all("delay" in ns.infer(answers, check=False).edges() for answers in towns)
