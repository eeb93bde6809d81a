"""Voters whose views drift, or whose pace of change does."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import expit

import netsway as ns
from benchmarks.vote_cases import strangers
from netsway.inference.families.votes.drift import Drift
from tests.inference.test_unsteady import PEOPLE, clock, copying, random_ties, true_and_false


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


def shifted(rng, steps):
    return ((clock(steps) > steps / 2) - 0.5) * rng.normal(2.5, 1, PEOPLE)


def weak_news(rng, steps):
    return 0.65 * lfilter([1], [1, -0.9], rng.normal(size=(steps, 1)), axis=0) * np.ones(PEOPLE)


@pytest.mark.parametrize(
    ("drift", "part"), [(rising, "trend"), (shifted, "level shifts"), (weak_news, "news")]
)
def test_a_common_drift_is_found_beside_real_ties(drift, part):
    rng = np.random.default_rng(0)
    ties, views = random_ties(rng, True), expit(drift(rng, 200) + rng.normal(0, 0.5, PEOPLE))
    net = ns.infer(copying(rng, ties, views), check=False)
    true, false = true_and_false(net, ties)
    assert part in net.models.model[net.models.chosen].item()
    assert true >= 30
    assert false < 20


def test_the_scores_of_a_drift_are_those_of_least_squares():
    rng, times = np.random.default_rng(0), np.tile(np.arange(40.0), 2)
    middle, residuals = rng.random(80), rng.normal(size=(5, 80)) + 0.7 * (times >= 25)

    def z(shape):
        known = np.column_stack([np.ones(80), middle])
        left = (y - known @ np.linalg.lstsq(known, y)[0] for y in (shape, residuals.sum(axis=0)))
        return abs(np.corrcoef(*left)[0, 1]) * 80**0.5

    assert Drift.of(residuals, middle, times) == pytest.approx((z(times), z(times >= 25), 25))


def with_holidays(rng, ties, steps):
    """Hardly anybody changes their vote in 30 of every 100 steps."""
    votes = copying(rng, ties, expit(np.tile(rng.normal(0, 0.5, PEOPLE), (steps, 1))))
    awake = rng.random(steps) < np.where(np.arange(steps) % 100 < 70, 1, 0.1)
    return votes[awake.cumsum() - 1]


@pytest.mark.parametrize("tied", [False, True])
def test_quiet_stretches_bring_no_false_ties(tied):
    rng = np.random.default_rng(0)
    net = ns.infer(with_holidays(rng, ties := random_ties(rng, tied), 300), check=False)
    true, false = true_and_false(net, ties)
    assert "uneven pace" in net.models.model[net.models.chosen].item()
    assert true >= 35 * tied
    assert false <= 15 * tied


@pytest.mark.parametrize("tied", [False, True])
def test_a_season_that_reaches_voters_in_turn_brings_no_false_ties(tied):
    rng = np.random.default_rng(30)
    ties = random_ties(rng, tied)
    views = expit(3 * np.sin(2 * np.pi * (clock(400) / 30 + rng.random(PEOPLE))))
    net = ns.infer(copying(rng, ties, views), check=False)
    assert "seasons" in [note.kind for note in net.notes]
    true, false = true_and_false(net, ties)
    assert true >= 50 * tied and false <= 12 * tied


def test_strangers_habits_pass_for_no_season():
    net = ns.infer(strangers("habits", 1849000933), check=False)
    assert net.edges().empty and "seasons" not in [note.kind for note in net.notes]
