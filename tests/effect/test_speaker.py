"""The chance of being the one whom a group follows."""

from types import SimpleNamespace

import numpy as np

import netsway as ns
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.speaker import speaker_chances


def chances(seed, heard):
    """Three questions of three rounds. Half the people stay put, and a few guess wildly."""
    rng = np.random.default_rng(seed)
    rounds = [rng.standard_t(5, (3, 40))]
    for _ in range(2):
        now = rounds[-1]
        moved = (
            now + rng.random(now.shape) * (heard(now) - now) + 0.1 * rng.standard_t(2, now.shape)
        )
        rounds.append(np.where(rng.random(now.shape) < 0.5, now, moved))
    panel = NumberPanel.of(ns.Observations(np.stack(rounds, axis=1)))
    fit = SimpleNamespace(noise=panel.squared_change)
    return speaker_chances(panel, fit)[np.argsort(panel.order)]


def test_a_few_questions_single_out_the_hub_of_a_star():
    stars = np.array([chances(seed, lambda now: now[:, [7]]) for seed in range(20)])
    assert (stars.argmax(axis=1) == 7).sum() >= 15
    assert np.median(stars[:, 7]) > 0.8


def test_nobody_is_singled_out_where_all_follow_the_mean():
    middle = [chances(seed, lambda now: now.mean(1, keepdims=True)).max() for seed in range(5)]
    assert np.median(middle) < 0.1
