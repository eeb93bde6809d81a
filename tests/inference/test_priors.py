"""The priors that are learnt from all listeners."""

from dataclasses import astuple
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from netsway.inference.search.features import Term, Terms
from netsway.inference.search.priors import TiePrior
from netsway.inference.search.sets import Beliefs, search
from netsway.inference.search.shortlist import (
    VARIANTS,
    Roster,
    Shortlist,
    carried_over,
    delay_of,
    in_variants,
    sign_of,
)
from netsway.inference.search.term_priors import TermPrior
from netsway.inference.search.weight_prior import MOMENTS, WeightPrior, write_moments


def every_tie(agents, **kinds):
    roster = Roster.of(pd.RangeIndex(agents), None, None, False)
    prior = TiePrior.start(roster, **kinds)
    return prior, Shortlist(in_variants(roster.everything(), prior.allowed), roster)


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


@pytest.mark.compiled_only
@pytest.mark.parametrize("returned", [False, True])
def test_the_prior_learns_the_density_and_whether_ties_are_returned(returned):
    prior, ties = every_tie(100)
    real = np.random.default_rng(0).random((100, 100)) < 0.06
    real = np.triu(real) | np.triu(real).T if returned else real
    real = real[ties.listener, ties.source]
    _, odds, _ = prior.learn(ties, np.where(real, 1e6, 1e-6), real.astype(float), 30)
    chance, answered = odds / (1 + odds), real[ties.pairs.reverse]
    assert chance.mean() == pytest.approx(real.mean(), rel=0.15)
    assert chance[answered].mean() == pytest.approx(real[answered].mean(), abs=0.05)


def test_the_prior_favours_a_popular_source():
    prior, ties = every_tie(60)
    real = np.random.default_rng(0).random(len(ties)) < np.where(ties.source == 7, 0.6, 0.03)
    _, odds, _ = prior.learn(ties, np.where(real, 1e6, 1e-6), real.astype(float), 30)
    assert np.median(odds[ties.source == 7]) > 4 * np.median(odds)


def test_the_shares_of_delays_and_signs_are_learnt_and_vanish_where_there_are_none():
    prior, ties = every_tie(60, delays=4, signs=2)
    rng = np.random.default_rng(0)
    variant = rng.choice([-1, 0, 4], len(ties.pairs), p=[0.94, 0.02, 0.04])
    real = variant[ties.pair] == ties.variant
    prior, _, chance = prior.learn(ties, np.where(real, 1e6, 1e-6), real.astype(float), 10)
    variants = np.arange(len(prior.variants))
    assert prior.variants[delay_of(variants) == 2].sum() == pytest.approx(2 / 3, abs=0.08)
    assert prior.variants[sign_of(variants) < 0].sum() < 0.01
    np.testing.assert_allclose(chance, real, atol=0.01)


def newton_step(prior, mean, covariance, pooled):
    """`TermPrior.learn`, in NumPy."""
    precision = 1 / prior.variance
    slope = (mean - prior.mean) * precision
    whole = precision[:, :, None] * (np.eye(len(pooled)) - covariance * precision[:, None, :])
    curvature, joint = np.maximum(np.einsum("ikk->ik", whole), 0), whole.sum(axis=0)
    np.fill_diagonal(joint, summed := curvature.sum(axis=0) + 1e-2)
    sizes, axes = np.linalg.eigh(joint / np.sqrt(np.outer(summed, summed)))
    root = axes / np.sqrt(np.outer(summed, np.maximum(sizes, 0.02)))
    step = root @ (slope.sum(axis=0) @ root)
    step /= max(1, np.abs(step).max())
    cross = np.einsum("ik,ikl->kl", slope - slope.mean(axis=0), whole)[~pooled]
    information = np.square(whole[:, ~pooled][:, :, ~pooled]).sum(axis=0) / 2
    lost = cross.T @ np.linalg.solve(information + np.diag(np.diag(information)) / 20, cross)
    shares, axes = np.linalg.eigh(root.T @ lost @ root)
    root = root @ axes / np.sqrt(1 - np.minimum(shares, 0.9))
    slope -= step @ joint * curvature / summed
    curvature = np.maximum(curvature, 0.1 * summed / len(curvature))
    squares, error = (slope / curvature) ** 2, np.maximum(1 / curvature - prior.variance, 1e-12)
    common = prior.common
    for _ in range(2):
        weight = 1 / (common + error) ** 2
        common = np.maximum(np.average(squares - error, 0, weight), 0)
        common = np.minimum(common + np.sqrt(0.125 / weight.sum(axis=0)), 25)
    common = np.where(pooled, prior.common, common)
    own = np.where((squares > 12 * (common + error)) & ~pooled, np.minimum(squares, 25), common)
    return TermPrior(prior.mean + step, common, own, root @ root.T)


@pytest.mark.parametrize("terms", [1, 2, 6])
def test_the_terms_prior_takes_a_newton_step(terms):
    rng, pooled = np.random.default_rng(terms), np.arange(terms) == 3
    parts = tuple(Term("driver", spread=0.2, pooled=flag) for flag in pooled)
    prior = TermPrior.start(Terms(parts, (40, 1)))
    design = rng.normal(size=(40, 30, terms)) + 2 * rng.normal(size=(40, 30, 1))
    truth = 0.3 + 0.1 * rng.normal(size=(40, terms)) + 3 * (np.arange(40) == 0)[:, None]
    covariance = np.linalg.inv(design.mT @ design + np.diag(1 / prior.common))
    mean = (covariance @ design.mT @ design @ truth[..., None])[..., 0]
    ours, slow = prior.learn(mean, covariance, pooled), newton_step(prior, mean, covariance, pooled)
    for fast, plain in zip(astuple(ours), astuple(slow), strict=True):
        np.testing.assert_allclose(fast, plain, rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize(
    ("shape", "dilution"), [(0, np.sign), (1, np.sqrt), (2, lambda k: k + 1), (3, np.abs)]
)
def test_the_weights_prior_learns_how_ties_weaken_with_their_number(shape, dilution):
    rng, ties = np.random.default_rng(shape), every_tie(60)[1]
    real = rng.random(len(ties)) < (ties.listener % 10 + 1) / 60
    usual = 0.4 / dilution(ties.by_listener(real).clip(1)[ties.listener])
    weight = usual * (1 + 0.2 * rng.normal(size=len(ties)))
    moments = np.zeros((60, MOMENTS))
    for i, row in enumerate(moments):
        own = weight[real & (ties.listener == i)]
        write_moments(row, len(own), own.sum(), own @ own)
    prior, spread = WeightPrior(1.0), np.ones(60)
    for _ in range(2):  # The first round weighs all listeners alike.
        prior, spread = prior.learn(ties, real.astype(float), moments, spread)
    assert (prior.shape, prior.scale) == (shape, pytest.approx(0.4, rel=0.05))
    assert np.median(spread[ties.listener] / usual) == pytest.approx(0.2, rel=0.2)


@pytest.mark.compiled_only
@pytest.mark.parametrize("shape", range(4))
def test_data_that_say_nothing_leave_the_mean_weight_where_it_was(shape):
    """The number of sources is then in doubt, and its mean alone would raise the weights."""
    ties, prior = every_tie(20)[1], WeightPrior(0.3, shape)
    grams, spread = np.tile(1e-4 * np.eye(21).ravel(), 20), np.full(20, 0.01)
    terms = np.zeros((20, 1)), np.ones((20, 1))
    odds = np.full(len(ties), 0.1)
    beliefs = Beliefs(odds, ties.source, prior.by_count(20), spread, *terms, 0.0, 0.0, 0 * spread)
    found = search(grams, ties.starts, beliefs, odds < 0, np.full(20, 200), 0, np.arange(20))
    after, _ = prior.learn(ties, found.ties[0], found.moments, spread)
    assert (after.shape, after.scale) == (shape, pytest.approx(0.3, rel=0.01))


@pytest.mark.parametrize("seed", range(5))
def test_a_shortlist_finds_each_returning_tie_and_keeps_what_is_known(seed):
    rng, barred = np.random.default_rng(seed), [(1, 0), (2, 5)]
    roster = Roster.of(pd.RangeIndex(6), None, barred, False)
    every = in_variants(roster.everything(), np.array([0, 3]))
    before, keys = (every[rng.random(len(every)) < 0.1 * seed] for _ in range(2))
    ties = Shortlist(keys, roster)
    listed = list(zip(ties.listener, ties.source, strict=True))
    assert listed == [divmod(key // VARIANTS, 6) for key in keys]
    pairs = sorted(set(listed))
    assert [pairs[pair] for pair in ties.pair] == listed
    returns = [
        -2 if p in barred else pairs.index(p[::-1]) if p[::-1] in pairs else -1 for p in pairs
    ]
    assert ties.pairs.reverse.tolist() == returns
    assert ties.sizes.tolist() == np.bincount(ties.listener, minlength=6).tolist()
    carried_over(before, keys, before[None] + 1.0, out := np.zeros((1, len(keys))))
    np.testing.assert_array_equal(out[0], (keys + 1) * np.isin(keys, before))
