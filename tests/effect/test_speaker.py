"""The chance of being the one whom a group follows."""

from types import SimpleNamespace

import numpy as np

import netsway as ns
from benchmarks.town_cases import town
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.speaker import speaker_by_targets


def weighed(seed, heard):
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
    odds, chances = speaker_by_targets(panel, fit)
    return odds, chances[np.argsort(panel.order)]


def test_a_few_questions_single_out_the_hub_of_a_star():
    odds, chances = zip(
        *(weighed(seed, lambda now: now[:, [7]]) for seed in range(20)), strict=True
    )
    stars = np.array(chances)
    assert np.median(odds) > 2
    assert (stars.argmax(axis=1) == 7).sum() >= 15
    assert np.median(stars[:, 7]) > 0.8


def test_nobody_is_singled_out_where_all_follow_the_mean():
    groups = [weighed(seed, lambda now: now.mean(1, keepdims=True)) for seed in range(5)]
    assert np.median([chances.max() for _, chances in groups]) < 0.1
    assert np.median([odds for odds, _ in groups]) < 0


def speaker(answers):
    notes = ns.infer(answers, check=False).notes
    return next((n.facts["agents"][0] for n in notes if getattr(n, "kind", "") == "speaker"), None)


def test_whoever_happens_to_match_the_news_is_no_speaker():
    """In each of these, somebody's answers fit the group's moves better than hidden news does."""
    named = [speaker(town("news", seed, 12).answers) for seed in (0, 7, 9, 16, 20)]
    assert named.count(None) >= 4


def test_nor_is_anybody_where_the_news_outlasts_short_runs():
    towns = (town("news", seed, 120, 40).answers.reshape(4, 30, 40) for seed in range(123, 129))
    assert [speaker(ns.Observations(runs[:, :3])) for runs in towns].count(None) >= 5


def test_a_speaker_is_named_where_people_drift_and_keep_views_of_their_own():
    def answers(seed):
        rng = np.random.default_rng(seed)
        view, pull = rng.normal(size=60), rng.uniform(0.2, 0.5, 60)
        x, past = view, []
        for _ in range(40):
            past.append(x := x + 0.1 * (view - x) + pull * (x[7] - x) + rng.normal(0, 0.5, 60))
        return np.array(past[-12:])

    named = [speaker(answers(seed)) for seed in range(16)]  # Three in four are found.
    assert named.count(7) >= 8
    assert named.count(7) + named.count(None) >= 15
