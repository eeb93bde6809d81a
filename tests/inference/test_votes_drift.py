"""Strangers who vote, and whose views drift."""

import numpy as np
import pytest
from scipy.special import expit

import netsway as ns
from tests.inference.test_unsteady import PEOPLE, clock, copying


def rising(rng, steps):
    return (clock(steps) / steps - 0.5) * rng.normal(3, 1.5, PEOPLE)


def each_in_their_own_time(rng, steps):
    dates = rng.integers(steps // 6, 5 * steps // 6, PEOPLE)
    return ((clock(steps) > dates) - 0.5) * rng.normal(0, 3, PEOPLE)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("drift", [rising, each_in_their_own_time])
def test_drifting_views_tie_no_strangers(drift, seed):
    rng = np.random.default_rng(seed)
    views = expit(drift(rng, 600) + rng.normal(0, 0.5, PEOPLE))
    assert ns.infer(copying(rng, np.zeros((PEOPLE, PEOPLE)), views), check=False).edges().empty
