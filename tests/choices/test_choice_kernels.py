"""The kernels for words, each against a slow and obvious twin."""

import itertools

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

import netsway as ns
from netsway.inference.families.choices import gibbs
from netsway.inference.families.choices import panel as way
from netsway.inference.families.choices.meetings import Meetings
from netsway.inference.families.choices.mixture import fit_mixture
from netsway.inference.families.choices.panel import BITS, EARLIER, WordPanel, recency

AGENTS, WORDS = 4, 9


@pytest.fixture(scope="module")
def runs():
    rng = np.random.default_rng(0)
    values = rng.choice(WORDS, (2, 12, AGENTS), p=softmax(-0.4 * np.arange(WORDS))).astype(float)
    values[rng.random(values.shape) < 0.2] = np.nan
    return ns.Observations(values).as_choices()


def answers(data, panel):
    """Yield each counted answer's cell, its run up to it, and the words held at each lag."""
    table = data.to_numpy()[:, :, panel.order]
    for i, c in zip(*np.nonzero(panel.counted), strict=True):
        run, t = divmod(panel.row[c], table.shape[1])
        held = [
            [next((w for w in own[max(t - lag, 0) :: -1] if w == w), None) for own in table[run].T]
            for lag in range(8)
        ]
        yield i, c, table[run, : t + 2], held


def test_a_late_habit_is_the_share_of_the_last_samples():
    values = np.random.default_rng(0).integers(3, size=(100, 2))
    panel = WordPanel.of(ns.Observations(values).as_choices())
    own = values[:, panel.order[0]]
    shares = [np.mean(own[:t][-way.LATE_HABIT :] == own[t]) for t in range(1, 100)]
    assert panel.ways[0, panel.counted[0], way.LATELY] == pytest.approx(shares)


def test_each_way_gives_the_chance_that_counting_gives(runs):
    panel, count = WordPanel.of(runs), len(runs.words)
    assert panel.counted.sum() > 50
    for i, c, table, held in answers(runs, panel):
        word, past, others = table[-1, i], table[:-1], [j for j in range(AGENTS) if j != i]

        def share(words, otherwise, word=word):
            words = [w for w in words if w is not None and w == w]
            return words.count(word) / len(words) if words else otherwise

        own = [then[i] for then in held if then[i] is not None]
        own += own[-1:] * (8 - len(own))
        crowd = share([held[0][j] for j in others], own[0] == word)
        movers = [j for j in others if held[0][j] is not None and not np.isnan(table[-1, j])]
        liking = {j: np.mean(past[:, i] == table[-1, j]) for j in movers}
        liking = {j: like / max((past == table[-1, j]).sum(), 1) for j, like in liking.items()}
        unused = count - len(set(past[past == past]))
        expected = {
            way.KEEP: own[0] == word,
            way.RETURN: EARLIER @ (np.array(own) == word),
            way.HABIT: share(past[:, i], 0),
            way.LATELY: share(past[-way.LATE_HABIT :, i], share(past[:, i], 0)),
            way.RANDOM: 1 / count,
            way.COMMON: share(past.ravel(), 0),
            way.INVENT: (word not in past) / unused if unused else 1 / count,
            way.TASTE: sum(v for j, v in liking.items() if table[-1, j] == word) / total
            if (total := sum(liking.values()))
            else share(past[:, i], 0),
            way.CROWD: crowd,
            way.CROWD_EARLIER: EARLIER @ [share([then[j] for j in others], crowd) for then in held],
            way.FASHION: share([table[-1, j] for j in movers if table[-1, j] != held[0][j]], crowd),
        }
        np.testing.assert_allclose(panel.ways[i, c, list(expected)], list(expected.values()), 1e-5)


def test_patterns_and_meetings_match_the_words_that_were_heard(runs):
    panel, samples = WordPanel.of(runs), np.arange(0, 24, 2)
    patterns = panel.matches(np.arange(AGENTS**2)).reshape(AGENTS, AGENTS, -1)
    ends = (np.full(12, panel.order[k]) for k in (0, 1))
    met = Meetings.of(panel, samples, *ends, np.ones(12)).ways(panel)
    for i, c, table, held in answers(runs, panel):
        word, t = table[-1, i], len(table) - 2
        for j in range(AGENTS):
            heard = [held[0][i] if then[j] is None else then[j] for then in held]
            assert BITS[patterns[i, j, c]].tolist() == [w == word for w in heard]
        shown = [i == 0 and lag <= t and (t - lag) % 2 == 0 for lag in range(8)]
        hits = np.where(shown, BITS[patterns[i, 1, c]], held[0][i] == word)
        np.testing.assert_allclose(met[i, c], [hits[0], EARLIER @ hits], atol=1e-6)


@pytest.mark.parametrize("mutual", [False, True])
def test_the_sampler_visits_ties_as_often_as_enumeration_says(runs, mutual):
    panel, rng, copied = WordPanel.of(runs), np.random.default_rng(1), BITS @ recency(0.4)
    keys, odds, weights = np.array([1, 2, 4, 8]), -0.3, np.array([0.5, 4.0])
    listener, patterns = keys // AGENTS, panel.matches(keys)
    partner = np.array([2, 3, 0, 1]) if mutual else np.full(4, -1)
    sums = panel.counted.sum(axis=1) + 0.0
    starts = listener.searchsorted(np.arange(AGENTS + 1))
    seen = gibbs.Evidence(panel.counted, sums, panel.ways, starts, listener, partner, patterns)
    ways = np.ones((AGENTS, way.MET))
    state = gibbs.State(ways, np.zeros(4), np.empty(AGENTS), np.empty(panel.said.shape))

    present, posterior = [], []
    for ties in map(np.array, itertools.product([0, *weights], repeat=4)):
        if mutual and ((ties > 0) != (ties[partner] > 0)).any():
            continue
        mass = panel.ways.sum(axis=2, dtype=float)
        np.add.at(mass, listener, ties[:, None] * copied[patterns])
        chances = mass / (way.MET + np.bincount(listener, ties, AGENTS))[:, None]
        prior = (ties > 0).sum() * (odds / (1 + mutual) - np.log(2))
        present.append(ties > 0)
        posterior.append(np.log(chances[panel.counted]).sum() + prior)

    gibbs.refresh(seen, state, copied)
    draws = [(rng.choice(weights, (4, gibbs.TRIES)), rng.random((4, 2))) for _ in range(800)]
    visits = [gibbs.visit_ties(seen, state, copied, np.full(4, odds), *draw) for draw in draws]
    np.testing.assert_allclose(np.mean(visits, axis=0), softmax(posterior) @ present, atol=0.02)

    state.ties[:] = 3.0
    gibbs.refresh(seen, state, copied)
    counts = [gibbs.allocate(seen, state, copied, rng.random(state.mass.shape)) for _ in range(200)]
    due = (3 * copied[patterns] / state.mass[listener]).sum(axis=1)
    np.testing.assert_allclose(np.mean([by_tie for _, by_tie in counts], axis=0), due, atol=0.3)
    assert all(by_way.sum() + by_tie.sum() == sums.sum() for by_way, by_tie in counts)


def test_the_screen_is_the_rise_in_likelihood():
    rng, copied = np.random.default_rng(0), BITS @ recency(0.5)
    patterns, chances = rng.integers(256, size=(3, 400)).astype(np.uint8), rng.random(400) ** 6
    expected = np.log(0.9 + 0.1 * copied[patterns] / chances).sum(axis=1)
    np.testing.assert_allclose(gibbs.screen(patterns, copied, chances, 400.0, 0.1), expected)


def test_pooled_shares_are_those_of_a_general_optimiser():
    chances = np.random.default_rng(0).random((300, 4)) ** [1, 2, 2, 30] * [0.6, 1, 1, 1]
    best = minimize(lambda z: -np.log(chances @ softmax(z)).sum(), np.zeros(4))
    assert fit_mixture(chances).log_likelihood == pytest.approx(-best.fun, abs=1e-2)
    np.testing.assert_allclose(fit_mixture(chances).shares, softmax(best.x), atol=0.01)
