"""How lasting and how large the hidden news behind votes is."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from netsway.inference.families.votes.news import log_likelihoods
from tests.inference.test_votes_hard_worlds import chosen, flipped_strangers


def test_the_likelihood_of_readings_matches_dense_algebra():
    rng, age = np.random.default_rng(0), np.tile(np.arange(10), 2)
    reading, precision = rng.normal(size=20), rng.uniform(1, 9, 20)
    persistence, size = np.array([0.3, 0.9]), np.array([1.5, 0.5])
    dense = []
    for kept, shock in zip(persistence, size, strict=True):
        run = shock**2 / (1 - kept**2) * kept ** np.abs(age[:10, None] - age[:10])
        total = block_diag(run, run) + np.diag(1 / precision)
        dense.append(multivariate_normal(cov=total).logpdf(reading))
    logs = log_likelihoods(persistence, size, precision, precision * reading, age > 0)
    assert np.diff(logs) == pytest.approx(np.diff(dense))


@pytest.mark.parametrize("seed", [5, 25])
def test_slow_news_behind_flipped_answers_does_not_fade_into_ties(seed):
    assert "no ties" in chosen(flipped_strangers("news", seed))[1]
