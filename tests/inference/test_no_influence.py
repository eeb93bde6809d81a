"""Where nobody listens to anybody, `infer` says so."""

import numpy as np
import pytest

import netsway as ns
from benchmarks.trust_cases import NULLS, strangers, survey, sway_of_others


@pytest.mark.parametrize(("agents", "steps"), [(100, 1000), (30, 100), (8, 500)])
@pytest.mark.parametrize("kind", NULLS)
def test_strangers_get_neither_ties_nor_a_crowd(kind, agents, steps):
    opinions = strangers(kind, 11, agents, steps)
    found = ns.infer(opinions)
    assert len(found.edges()) <= 2
    assert sway_of_others(found, opinions[-1]) < 0.03


@pytest.mark.parametrize("kind", ["random walks", "slow news", "votes on the news"])
def test_gaps_invent_no_ties(kind):
    opinions = strangers(kind, 12, 60, 600).astype(float)
    opinions[np.random.default_rng(0).random(opinions.shape) < 0.1] = np.nan
    assert len(ns.infer(opinions).edges()) <= 2


@pytest.mark.parametrize("seed", range(20, 24))
def test_like_minded_neighbours_in_a_survey_are_not_ties(seed):
    answers, roster = survey(seed)
    assert len(ns.infer(answers, candidates=roster).edges()) <= 0.01 * len(roster)
