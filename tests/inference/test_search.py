"""The chain over sets of sources, against a sum over every set."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from netsway.inference.search.sets import Beliefs, search

TIES, STEPS, SPREAD, TERM_MEAN, TERM_VARIANCE = 6, 30, 0.25, 0.1, 0.5
TYPICAL = 0.6 / np.sqrt(np.maximum(np.arange(TIES + 2), 1))


def problem(seed):
    """Return look-alike sources and one term as columns, the response, and the prior odds."""
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(STEPS, TIES + 1)) + rng.normal(size=(STEPS, 1))
    response = design[:, [0, 1, TIES]] @ [0.5, 0.3, -0.2] + rng.normal(size=STEPS)
    return design, response, rng.uniform(0.1, 1, TIES)


def enumerated(design, response, odds, total, precision):
    """Return each set, its probability, and the mean and variance of its coefficients."""
    sets = np.array([(*ties, True) for ties in product([False, True], repeat=TIES)])
    logs, means, variances = np.zeros(len(sets)), np.zeros(sets.shape), np.zeros(sets.shape)
    for k, inside in enumerate(sets):
        size, columns = inside[:TIES].sum(), design[:, inside]
        mean = np.append(np.full(size, TYPICAL[size]), TERM_MEAN)
        prior = np.diag(np.append(np.full(size, SPREAD**2), TERM_VARIANCE))
        if precision:  # The total is one more observation, which the prior has already seen.
            pull = prior @ np.append(np.ones(size), 0)
            gain = pull / (pull.sum() + 1 / precision)
            mean, prior = mean + gain * (total - mean[:size].sum()), prior - np.outer(gain, pull)
        forecast = multivariate_normal(columns @ mean, columns @ prior @ columns.T + np.eye(STEPS))
        posterior = np.linalg.inv(np.linalg.inv(prior) + columns.T @ columns)
        means[k, inside] = mean + posterior @ columns.T @ (response - columns @ mean)
        variances[k, inside] = np.diag(posterior)
        z = means[k, inside][:size] / np.sqrt(np.diag(posterior)[:size])
        fine = 0.3 * np.square(np.minimum(z - 1.5, 0)).sum()
        logs[k] = forecast.logpdf(response) + np.log(odds[inside[:TIES]]).sum() - fine
    chances = np.exp(logs - logs.max())
    return sets, chances / chances.sum(), means, variances


def searched(problems, total=0.0, precision=0.0, roam=False, start=False):
    count = len(problems)
    tables = [np.column_stack([design, response]) for design, response, _ in problems]
    grams = np.concatenate([np.tril(table.T @ table).ravel() for table in tables])
    odds = np.concatenate([odds for *_, odds in problems])
    term = np.full((count, 1), TERM_MEAN), np.full((count, 1), TERM_VARIANCE)
    beliefs = Beliefs(
        odds, np.arange(len(odds)), TYPICAL, np.full(count, SPREAD), *term, total, precision
    )
    starts = np.cumsum([0, *(len(odds) for *_, odds in problems)])
    member, moves = np.full(len(odds), start), np.full(count, 40_000)
    return search(grams, starts, beliefs, member, moves, 4000, np.random.default_rng(0), roam)


@pytest.mark.parametrize("start", [False, True])
@pytest.mark.parametrize("roam", [False, True])
@pytest.mark.parametrize(("total", "precision"), [(0.0, 0.0), (0.8, 100.0)])
def test_the_search_matches_a_sum_over_all_sets(total, precision, roam, start):
    problems = [problem(seed) for seed in range(3)]
    found = searched(problems, total, precision, roam, start)
    for listener, one in enumerate(problems):
        own = slice(listener * TIES, (listener + 1) * TIES)
        sets, chances, means, variances = enumerated(*one, total, precision)
        present, mean = chances @ sets, chances @ means
        variance = chances @ (means**2 + variances) / present - (mean / present) ** 2
        expected = np.array([present, 1 - present, mean / present, variance, mean.clip(0)])
        np.testing.assert_allclose(found.ties[:, own], expected[:, :TIES], atol=0.02)
        np.testing.assert_allclose(found.ties[3, own], variance[:TIES], rtol=0.1)
        assert found.member[own].tolist() == sets[chances.argmax(), :TIES].tolist()
        assert found.terms[listener, 0] == pytest.approx(mean[TIES], abs=0.01)
        assert found.term_covariance[listener, 0, 0] == pytest.approx(variance[TIES], rel=0.05)

        np.testing.assert_allclose(found.tie_draws[:, own].mean(axis=0), mean[:TIES], atol=0.03)
        drawn = found.term_draws[:, listener, 0]
        assert drawn.mean() == pytest.approx(mean[TIES], abs=0.02)
        assert drawn.var() == pytest.approx(variance[TIES], rel=0.15)


def test_a_listener_without_candidates_gets_a_plain_regression():
    design, response, _ = problem(0)
    term = design[:, TIES]
    found = searched([(term, response, np.empty(0))])
    precision = term @ term + 1 / TERM_VARIANCE
    mean = (term @ response + TERM_MEAN / TERM_VARIANCE) / precision
    assert found.terms[0, 0] == pytest.approx(mean)
    assert found.term_covariance[0, 0, 0] == pytest.approx(1 / precision)
    assert found.fit[0, 0] == pytest.approx(np.square(response - mean * term).sum())


@pytest.mark.parametrize("roam", [False, True])
@pytest.mark.parametrize("sharpness", [1e2, 1e4, 1e7])
def test_identical_sources_share_one_exact_tie(sharpness, roam):
    design, _, odds = problem(0)
    design[:, 1] = design[:, 0]
    found = searched([(sharpness * design, sharpness * 0.5 * design[:, 0], odds)], roam=roam)
    assert np.isfinite(found.ties).all()
    assert found.ties[4, :2].sum() == pytest.approx(0.5, abs=0.01)
    assert found.ties[0, 2:].max() < 0.05
