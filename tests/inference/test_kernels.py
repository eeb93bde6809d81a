"""Each compiled kernel of the regressions, against plain NumPy."""

from dataclasses import replace
from itertools import pairwise, permutations

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from scipy.special import expit

import netsway as ns
from netsway.inference.families.binary import BinaryRule
from netsway.inference.families.bit_panel import BitPanel
from netsway.inference.families.continuous import ContinuousRule
from netsway.inference.families.panel import Panel
from netsway.inference.families.paths import Course, Response, walk
from netsway.inference.kernels import add_gram, quick_exp
from netsway.inference.search.fit import Rows
from netsway.inference.search.priors import TiePrior
from netsway.inference.search.shortlist import Roster, Shortlist
from netsway.inference.search.terms import remember

SOURCES = {0: [1, 2, 4], 3: [], 4: [0]}  # By listener.


def test_quick_exp_is_close_and_never_overflows():
    x = np.linspace(-60, 60, 241)
    np.testing.assert_allclose([quick_exp(value) for value in x], np.exp(x), rtol=2e-5)
    assert quick_exp(1e9) == quick_exp(60.0)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_add_gram_adds_the_lower_triangle(kind):
    design = np.random.default_rng(0).normal(size=(12, 80)).astype(kind)
    for rows in range(1, 12):
        gram, used = np.ones((rows, rows)), design[:rows, :64]
        add_gram(design, rows, 64, gram)
        np.testing.assert_allclose(np.tril(gram), np.tril(1 + used @ used.T), atol=1e-4)


def test_remember_subtracts_a_running_mean_across_chunks_and_restarts_with_a_run():
    rng = np.random.default_rng(0)
    opinions, decay = rng.normal(size=40), rng.random(40)
    decay[[0, 25]] = -1
    expected, mean = np.zeros(40), 0.0
    for t in range(40):
        mean = opinions[t] if decay[t] < 0 else decay[t] * mean + (1 - decay[t]) * opinions[t - 1]
        expected[t] = opinions[t] - mean
    out, state = np.zeros(40), np.zeros(2)
    for part in (slice(0, 20), slice(20, 40)):
        remember(opinions[part], decay[part], state, 20, out[part])
    np.testing.assert_allclose(out, expected, atol=1e-12)


def some_rows(noise):
    rng, starts = np.random.default_rng(1), np.cumsum([0, *map(len, SOURCES.values())])
    source = np.array([j for sources in SOURCES.values() for j in sources])
    weights, terms = rng.uniform(0.1, 0.2, len(source)), rng.uniform(0.02, 0.05, (3, 2))
    return Rows(np.array(list(SOURCES)), starts, source, weights, terms, np.full(3, noise))


def assert_regressions(rule, panel, rows, regression):
    """`regression(listener, sources, coefficients)` gives the weighted regressors and response."""
    grams, residuals = [], []
    for k, (listener, sources) in enumerate(SOURCES.items()):
        values = np.append(rows.coefficient[rows.starts[k] : rows.starts[k + 1]], rows.terms[k])
        table = regression(listener, sources, values)
        grams.append(table @ table.T)
        residuals.append(table[-1] - values @ table[:-1])
    ours = np.split(rule.grams(panel, rows)[0], np.cumsum([gram.size for gram in grams])[:-1])
    for flat, gram in zip(ours, grams, strict=True):
        lower = np.tril(flat.reshape(gram.shape))
        np.testing.assert_allclose(lower, np.tril(gram), atol=1e-4 * np.abs(gram).max())
    np.testing.assert_allclose(rule.residuals(panel, rows), residuals, atol=1e-3)


@pytest.mark.parametrize("steps", [5, 700])
def test_the_degroot_regression_skips_the_step_between_runs(steps):
    panel = Panel.of(ns.Observations(np.random.default_rng(0).random((2, steps, 5))))
    x, inside = panel.series.astype(float), np.arange(2 * steps - 1) != steps - 1

    def regression(i, sources, _):
        now = x[i, :-1]
        return np.vstack([x[sources, :-1] - now, -now, 1 + 0 * now, np.diff(x[i])]) * inside / 0.5

    assert_regressions(
        ContinuousRule.of("degroot", panel, None), panel, some_rows(0.25), regression
    )


@pytest.mark.parametrize("steps", [5, 65, 1100])
@pytest.mark.parametrize("dynamics", ["voter", "logistic"])
def test_yes_no_regressions_are_steps_of_reweighted_least_squares(dynamics, steps):
    votes = np.random.default_rng(0).integers(2, size=(steps, 5))
    panel = BitPanel.of(ns.Observations(votes))
    x = votes.T[panel.order].astype(float)

    def regression(i, sources, values):
        now, later, others = x[i, :-1], x[i, 1:], x[sources, :-1]
        if dynamics == "voter":
            design = np.vstack([others - now, 0.5 - now, 1 + 0 * now])
            chance = np.clip(now + values @ design, 0.01, 0.99)
            return np.vstack([design, later - now]) / np.sqrt(chance * (1 - chance))
        design = np.vstack([4 * others - 2, 4 * now - 2, 2 + 0 * now])
        chance = expit(values @ design)
        variance = chance * (1 - chance)
        return np.vstack([design, values @ design + (later - chance) / variance]) * variance**0.5

    rule = replace(BinaryRule.of(dynamics, panel), floor=0.01)
    assert_regressions(rule, panel, some_rows(1.0), regression)


@pytest.mark.parametrize("binary", [False, True])
def test_the_screen_is_a_product_with_standardised_sources(binary):
    rng = np.random.default_rng(0)
    data = ns.Observations(rng.random((1001, 7)) < rng.uniform(0.2, 0.8, 7))
    panel = BitPanel.of(data) if binary else Panel.of(data)
    rule = BinaryRule.of("voter", panel) if binary else ContinuousRule.of("degroot", panel, None)
    sources = data.values[:-1].T[panel.order].astype(float)
    sources -= sources.mean(axis=1, keepdims=True)
    sources /= np.linalg.norm(sources, axis=1, keepdims=True)
    residuals = (0.9 * rng.normal(size=(3, 1000)) + 10 * sources[:3]).astype(np.float32)
    # Rounding the residuals to three bits adds an error of about 0.25.
    tolerance = 0.9 if binary else 0.03
    found = panel.match(residuals.copy(), rule)
    np.testing.assert_allclose(found, residuals @ sources.T, atol=tolerance)


@pytest.mark.parametrize("flowing", [False, True])
def test_the_walk_follows_the_model_through_long_steps_a_gap_and_a_campaign(flowing):
    rng, times = np.random.default_rng(0), np.array([0, 1, 2, 6, 7, 9, 10])
    opinions, spend = rng.random((7, 4)), rng.random(4)
    opinions[4, 1] = np.nan
    table = pd.DataFrame([spend], [3])
    panel = Panel.of(ns.Observations(opinions, times=times, spend=table))
    ties, push = rng.uniform(0, 0.25, (4, 4)) * (1 - np.eye(4)), rng.normal(0, 0.1, (4, 1))
    leak, (listener, source) = ties.sum(axis=1) + 0.1, np.nonzero(ties)
    model = np.arange(5) * 3, source.copy(), ties[listener, source], leak, push
    level, response = np.ones((1, 6), np.float32), Response(0.7, 0.4)
    paths = walk(panel, Course(*model, level, flowing, False, response))

    # The state is the opinions, their running integral, and a constant 1.
    change = np.zeros((9, 9))
    change[:4, :4], change[:4, 8:], change[4:8, :4] = ties - np.diag(leak), push, np.eye(4)
    move, state = expm(change) if flowing else np.eye(9) + change, np.ones(9)
    for step, (now, later) in enumerate(pairwise(times)):
        seen = panel.series[:, step]
        state[:4], state[4:8] = np.where(np.isnan(seen), state[:4], seen), 0
        for time in range(now, later):
            if time == 3:
                jump = spend[panel.order] * (0.4 - 0.7 * state[:4])
                np.testing.assert_allclose(paths.jump[:, step], jump, atol=1e-3)
                state[:4] += jump
            state = move @ state
        surprise = np.nan_to_num(panel.series[:, step + 1] - state[:4])
        np.testing.assert_allclose(paths.mean[:, step], state[4:8] / (later - now), atol=1e-3)
        np.testing.assert_allclose(paths.surprise[:, step], surprise, atol=1e-3)


def every_tie(agents):
    roster = Roster.of(pd.RangeIndex(agents), None, None, False)
    return TiePrior.start(roster), Shortlist(roster.everything(), roster)


def test_a_ties_probability_sums_over_the_four_states_of_its_pair():
    prior, ties = every_tie(5)
    factors = np.exp(np.random.default_rng(0).normal(0, 2, (5, 5)))
    one_way, two_way = prior.rates[:2]
    expected = []
    for pair in permutations(range(5), 2):
        forth, back = factors[pair], factors[pair[::-1]]
        states = [1, one_way * back, one_way * forth, two_way * forth * back]
        expected.append(sum(states[2:]) / sum(states))
    evidence = factors[ties.listener, ties.source]
    _, odds, probability = prior.learn(ties, evidence, np.zeros(len(ties)), 0)
    np.testing.assert_allclose(probability, expected)
    np.testing.assert_allclose(odds * evidence, probability / (1 - probability))


@pytest.mark.parametrize("returned", [False, True])
def test_the_prior_learns_the_density_and_whether_ties_are_returned(returned):
    prior, ties = every_tie(100)
    real = np.random.default_rng(0).random((100, 100)) < 0.06
    real = np.triu(real) | np.triu(real).T if returned else real
    real = real[ties.listener, ties.source]
    _, odds, _ = prior.learn(ties, np.where(real, 1e6, 1e-6), real.astype(float), 30)
    chance, answered = odds / (1 + odds), real[ties.reverse]
    assert chance.mean() == pytest.approx(real.mean(), rel=0.15)
    assert chance[answered].mean() == pytest.approx(real[answered].mean(), abs=0.05)


def test_the_prior_favours_a_popular_source():
    prior, ties = every_tie(60)
    real = np.random.default_rng(0).random(len(ties)) < np.where(ties.source == 7, 0.6, 0.03)
    _, odds, _ = prior.learn(ties, np.where(real, 1e6, 1e-6), real.astype(float), 30)
    assert np.median(odds[ties.source == 7]) > 4 * np.median(odds)
