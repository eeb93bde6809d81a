"""The chain over sets of sources, against a sum over every set.

The oracle shares no algebra with the search. It draws coefficients from each set's prior, keeps
those whose weights are all positive, and weights them by the likelihood.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest

from netsway import NetswayError
from netsway.inference.search.blocks import Drawn, stacked
from netsway.inference.search.learning import _bayes_factors, _progress
from netsway.inference.search.sets import Beliefs, search

TIES, STEPS, TERM_MEAN, TERM_VARIANCE = 6, 30, 0.1, 0.1
TYPICAL = 0.6 / np.sqrt(np.maximum(np.arange(TIES + 2), 1))
NARROW, WIDE = 0.08, 0.25  # Spreads of the weights. Under the first, none can be negative.
DISTINCT, VARIANTS = tuple(range(TIES)), (0, 0, 0, 1, 2, 2)
NO_TOTAL, TOTAL = (0.0, 0.0), (0.8, 100.0)
LEADING = 2.0  # What the empty set gains in log prior, where the total is known.


class Exact(NamedTuple):
    sets: np.ndarray
    chances: np.ndarray  # Of each set.
    present: np.ndarray  # By variable, as are the rest.
    mean: np.ndarray
    variance: np.ndarray  # If present.


def problem(seed):
    """Return look-alike sources and one term as columns, the response, and the prior odds."""
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(STEPS, TIES + 1)) + rng.normal(size=(STEPS, 1))
    response = design[:, [0, 1, TIES]] @ [0.5, 0.3, -0.2] + rng.normal(size=STEPS)
    return design, response, rng.uniform(0.1, 1, TIES)


@cache
def enumerated(seed, spread, known, pair):
    (design, response, odds), (total, precision) = problem(seed), known
    normal = np.random.default_rng(0).normal(size=(30_000, TIES + 1))
    sets = np.array([(*ties, True) for ties in product([False, True], repeat=TIES)])
    sets = sets[[np.bincount(pair, inside[:TIES]).max() <= 1 for inside in sets]]
    sums = np.zeros((3, *sets.shape))
    for k, inside in enumerate(sets):
        size = inside[:TIES].sum()
        weights = TYPICAL[size] + spread * normal[:, :size]
        drawn = np.column_stack([weights, TERM_MEAN + TERM_VARIANCE**0.5 * normal[:, -1]])
        prior = (weights > 0).all(axis=1) * np.exp(-precision * (weights.sum(1) - total) ** 2 / 2)
        columns = design[:, inside]
        gain = drawn @ (response @ columns) - (drawn @ (columns.T @ columns) * drawn).sum(1) / 2
        mass = np.exp(gain) * prior / prior.sum() * odds[inside[:TIES]].prod()
        mass *= np.exp(LEADING) if precision and not size else 1
        sums[:, k, inside] = np.full(size + 1, mass.sum()), mass @ drawn, mass @ drawn**2
    chances = sums[0, :, -1] / sums[0, :, -1].sum()
    present, mean, square = sums.sum(axis=1) / sums[0, :, -1].sum()
    return Exact(sets, chances, present, mean, square / present - (mean / present) ** 2)


def searched(
    problems, spread=WIDE, known=NO_TOTAL, pair=None, tempering=False, start=False, moves=20_000
):
    count = len(problems)
    tables = [np.column_stack([design, response]) for design, response, _ in problems]
    grams = np.concatenate([np.tril(table.T @ table).ravel() for table in tables]).astype(float)
    odds = np.concatenate([odds for *_, odds in problems])
    pair = np.arange(len(odds)) if pair is None else np.tile(pair, count)
    term = np.full((count, 1), TERM_MEAN), np.full((count, 1), TERM_VARIANCE)
    leading = np.full(count, LEADING)
    beliefs = Beliefs(odds, pair, TYPICAL, np.full(count, spread), *term, *known, leading)
    starts = np.cumsum([0, *(len(odds) for *_, odds in problems)])
    member, each = np.full(len(odds), start), np.full(count, moves)
    return search(grams, starts, beliefs, member, each, moves // 5, np.arange(count), tempering)


def each_listener(spread, known, pair, **options):
    """Yield what was found, a listener, the slice of their ties, and their exact posterior."""
    found = searched([problem(seed) for seed in range(3)], spread, known, pair, **options)
    for seed in range(3):
        own = slice(seed * TIES, (seed + 1) * TIES)
        yield found, seed, own, enumerated(seed, spread, known, pair)


@pytest.mark.compiled_only
@pytest.mark.parametrize(("tempering", "start"), [(False, False), (True, True)])
@pytest.mark.parametrize("pair", [DISTINCT, VARIANTS])
@pytest.mark.parametrize("known", [NO_TOTAL, TOTAL])
def test_the_search_is_exact_where_no_weight_could_be_negative(known, pair, tempering, start):
    """What is left is the Monte Carlo error of both sides."""
    for found, i, own, exact in each_listener(
        NARROW, known, pair, tempering=tempering, start=start
    ):
        present, absent, weight, variance, mean = found.ties[:, own]
        none_in = 1 - np.bincount(pair, exact.present[:TIES])[list(pair)]
        np.testing.assert_allclose(present, exact.present[:TIES], atol=0.025)
        np.testing.assert_allclose(absent, none_in, atol=0.025)
        np.testing.assert_allclose(mean, exact.mean[:TIES], atol=0.015)
        seen = np.flatnonzero(exact.present[:TIES] > 0.05)
        np.testing.assert_allclose(weight[seen], (exact.mean / exact.present)[seen], atol=0.015)
        np.testing.assert_allclose(variance[seen], exact.variance[seen], rtol=0.15)
        best = (exact.sets[:, :TIES] == found.member[own]).all(axis=1)
        assert exact.chances[best].sum() > 0.95 * exact.chances.max()
        assert found.terms[i, 0] == pytest.approx(exact.mean[TIES], abs=0.01)
        assert found.term_covariance[i, 0, 0] == pytest.approx(exact.variance[TIES], rel=0.05)

        ties, term = found.tie_draws[own].T, found.term_draws[i, 0]
        np.testing.assert_allclose(ties.mean(axis=0), exact.mean[:TIES], atol=0.02)
        assert max(np.bincount(pair, draw).max() for draw in ties > 0) == 1
        assert term.mean() == pytest.approx(exact.mean[TIES], abs=0.02)
        assert term.var() == pytest.approx(exact.variance[TIES], rel=0.15)


@pytest.mark.compiled_only
@pytest.mark.parametrize("known", [NO_TOTAL, TOTAL])
def test_the_penalty_for_doubtful_signs_comes_near_truly_positive_weights(known):
    """The search penalises each weight alone, and does not truncate it. These are the costs."""
    for found, i, own, exact in each_listener(WIDE, known, DISTINCT):
        np.testing.assert_allclose(found.ties[0, own], exact.present[:TIES], atol=0.06)
        np.testing.assert_allclose(found.ties[4, own], exact.mean[:TIES], atol=0.03)
        assert found.terms[i, 0] == pytest.approx(exact.mean[TIES], abs=0.02)


@pytest.mark.parametrize("sharpness", [1, 10])
@pytest.mark.parametrize("seed", range(3))
def test_a_source_that_the_listener_moves_away_from_is_no_tie(seed, sharpness):
    design, _, odds = problem(seed)
    design[:, :TIES] *= sharpness
    found = searched([(design, -design[:, 0], odds)], moves=300)
    assert found.ties[0, 0] < 0.01


def test_of_two_variants_that_both_fit_only_one_is_in_though_the_start_holds_both():
    design, _, odds = problem(0)
    both = [(10 * design, 10 * design[:, :2].sum(axis=1) * 0.4, odds)]
    assert searched(both, start=True, moves=300).ties[0, :2].min() > 0.99
    found = searched(both, pair=(0, 0, 1, 2, 3, 4), start=True, moves=300)
    assert found.ties[0, :2].sum() == pytest.approx(1) and found.member[:2].sum() == 1


def test_a_listener_without_candidates_gets_a_plain_regression():
    design, response, _ = problem(0)
    term = design[:, TIES]
    found = searched([(term, response, np.empty(0))], moves=10)
    precision = term @ term + 1 / TERM_VARIANCE
    mean = (term @ response + TERM_MEAN / TERM_VARIANCE) / precision
    assert found.terms[0, 0] == pytest.approx(mean)
    assert found.term_covariance[0, 0, 0] == pytest.approx(1 / precision)
    assert found.fit[0, 0] == pytest.approx(np.square(response - mean * term).sum())


@pytest.mark.parametrize("tempering", [False, True])
@pytest.mark.parametrize("sharpness", [1e2, 1e4, 1e7])
def test_identical_sources_share_one_exact_tie(sharpness, tempering):
    design, _, odds = problem(0)
    design[:, 1] = design[:, 0]
    exact = [(sharpness * design, sharpness * 0.5 * design[:, 0], odds)]
    found = searched(exact, tempering=tempering, moves=300)
    assert found.ties[4, :2].sum() == pytest.approx(0.5, abs=0.01)
    assert found.ties[0, 2:].max() < 0.05


@pytest.mark.parametrize("seed", range(10))
def test_a_tie_survives_a_gram_matrix_that_rounding_has_made_indefinite(seed):
    design, _, odds = problem(seed)
    design[:, 1:3] = design[:, :1] + 1e-5 * design[:, 1:3]
    design = (1e4 * design).astype(np.float32)
    found = searched([(design, design[:, 0] * np.float32(0.3), odds)], start=True, moves=200)
    assert found.ties[4, :3].sum() == pytest.approx(0.3, abs=0.01)
    assert found.tie_draws.max() < 2 and found.ties[0, 3:].max() < 0.05


@pytest.mark.parametrize("column", [0, TIES, TIES + 1])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_arithmetic_that_fails_is_an_error_and_not_an_absence_of_ties(value, column):
    design, response, odds = problem(0)
    table = np.column_stack([design, response])
    table[3, column] = value
    with pytest.raises(NetswayError) as caught:
        searched([problem(1), (table[:, :-1], table[:, -1], odds)], moves=20)
    assert caught.value.kind == "numerical"


def test_the_blocks_draws_are_stacked_by_draw_and_then_in_the_users_order():
    rng, order = np.random.default_rng(0), np.array([3, 0, 4, 1, 2])
    ties = (rng.random((5, 3, 5)) * (rng.random((5, 3, 5)) < 0.4)).astype(np.float32)
    blocks = tuple(
        Drawn((part > 0).sum(axis=2, dtype=np.int32), np.int32(part.nonzero()[2]), part[part > 0])
        for part in (ties[:2], ties[2:])
    )
    found = stacked(blocks, order).toarray()[:, :5].reshape(3, 5, 5)
    np.testing.assert_array_equal(found[:, order], ties.swapaxes(0, 1))


def test_a_bayes_factor_is_the_odds_against_no_variant_over_the_prior_odds():
    pair = np.array([0, 1, 1, 1, 2, 2])
    present, absent, odds = np.random.default_rng(0).uniform(0.05, 0.3, (3, 6))
    total = _bayes_factors(pair, present, absent, odds, found := np.empty(6))
    none = np.bincount(pair, absent * present) / np.bincount(pair, present)
    np.testing.assert_allclose(found, present / none[pair] / odds)
    assert total == pytest.approx(present.sum())


def test_a_rounds_progress_counts_its_changes_and_its_new_ties():
    rng = np.random.default_rng(0)
    (size, odds, probability), found = rng.random((3, 500)), rng.random((5, 500))
    chance, before = rng.random(500) * (rng.random(500) < 0.5), rng.random(500) < 0.3
    shift, fresh = _progress(chance, size, odds, found, probability, member := before.copy())
    ties, total = probability.sum(), found[4].sum()
    changes = abs(ties - chance.sum()) / (ties + 30), abs(total - size.sum()) / (total + 3)
    new = np.sum((found[0] > 0.9) & (chance == 0) & (odds < 0.2))
    assert new and (shift, fresh) == pytest.approx((max(changes), new / (ties + 1)))
    np.testing.assert_array_equal(member, before | ((probability > 0.8) & (found[0] < 0.5)))
