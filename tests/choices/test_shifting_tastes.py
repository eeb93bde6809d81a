"""Strangers whose tastes in words shift for good."""

import numpy as np
from scipy.special import softmax

import netsway as ns


def test_they_get_no_ties():
    rng, steps, agents = np.random.default_rng(0), 200, 30
    shifts = (np.arange(steps)[:, None, None] > 100) * rng.normal(0, 2, (agents, 5))
    tastes = softmax(rng.normal(0, 0.7, (agents, 5)) + shifts, axis=2)
    words = (rng.random((steps, agents, 1)) > tastes.cumsum(axis=2)).sum(axis=2)
    for t in range(1, steps):
        words[t] = np.where(rng.random(agents) < 0.3, words[t], words[t - 1])
    assert ns.infer(ns.Observations(words).as_choices(), check=False).edges().empty
