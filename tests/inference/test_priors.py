"""The priors that are learnt from all listeners."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from netsway.inference.search.priors import TiePrior
from netsway.inference.search.shortlist import Roster, Shortlist, delay_of, in_variants, sign_of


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
