"""Votes with late events, or with a common cause that ties could hide."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import expit

import netsway as ns
from netsway.inference.families.seasons import Seasons
from netsway.inference.families.votes.panel import BitPanel
from tests.inference.test_unsteady import PEOPLE, clock, copying, random_ties


def chosen(votes):
    net = ns.infer(votes, check=False)
    return net, net.models.model[net.models.chosen].item()


def late_events(seed):
    rng = np.random.default_rng(seed)
    votes = rng.random((500, 40)) < 0.05
    votes[3:, 20:] |= votes[:-3, :20] & (rng.random((497, 20)) < 0.6)
    return votes


def flipped_strangers(cause, seed):
    rng = np.random.default_rng(seed)
    if cause == "shift":
        odds = ((clock(100) > 50) - 0.5) * rng.normal(2.5, 1, PEOPLE)
    else:
        odds = 0.65 * lfilter([1], [1, -0.9], rng.normal(size=(200, 1)), axis=0)
    votes = copying(rng, np.zeros((PEOPLE, PEOPLE)), expit(odds + rng.normal(0, 0.5, PEOPLE)))
    return np.abs(votes - (rng.random(votes.shape) < 0.1))


def mild_season(seed):
    rng = np.random.default_rng(seed)
    views = expit(2 * np.sin(2 * np.pi * (clock(300) / 23 + rng.random(PEOPLE))))
    return copying(rng, random_ties(rng, True), views)


@pytest.mark.parametrize("seed", [0, 8])  # A logistic model wins in these.
def test_late_events_bring_few_false_ties(seed):
    real = chosen(late_events(seed))[0].edges().eval("target - source == 20")
    assert real.sum() == 20 and (~real).sum() <= 4


@pytest.mark.parametrize(("cause", "seed"), [("shift", 1), ("news", 6)])
def test_strangers_who_share_a_cause_and_flip_answers_get_no_ties(cause, seed):
    assert chosen(flipped_strangers(cause, seed))[0].edges().empty


def test_a_mild_season_is_found_beside_real_ties():
    assert "seasons" in chosen(mild_season(2))[1]


def seasonal_runs(steps, period, in_step, seed):
    """Strangers in runs that all start at one place in the cycle, or each at its own."""
    rng = np.random.default_rng(seed)
    phases, runs = rng.random(PEOPLE), []
    for start in rng.random(400 // steps) * (not in_step):
        views = expit(3 * np.sin(2 * np.pi * (clock(20 + steps) / period + phases + start)))
        runs.append(copying(rng, np.zeros((PEOPLE, PEOPLE)), views)[20:])
    return runs


@pytest.mark.parametrize(("steps", "in_step"), [(30, True), (10, False)])
def test_a_season_longer_than_every_run_ties_no_strangers(steps, in_step):
    runs = seasonal_runs(steps, 50, in_step, 0)
    assert chosen(runs)[1].endswith("no ties, seasons")
    panel = BitPanel.of(ns.Observations(runs), 0.5)
    (frequency,) = Seasons.of(panel.times, *panel.all_ends, slow=True).frequencies
    assert 1 / frequency == pytest.approx(50, rel=0.3)  # Part of a cycle shows it only roughly.
