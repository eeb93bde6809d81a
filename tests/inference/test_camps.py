"""Teams and households that each have news of their own."""

import networkx as nx
import numpy as np
import pytest
from scipy.signal import lfilter

import netsway as ns
from netsway.data.screening.smoothing import find_smoother
from netsway.inference.families.numbers.camps import Camps
from netsway.inference.families.numbers.panel import NumberPanel

STEPS, ANCHOR = 300, 0.2


def news(rng, series, persistence=0.8):
    return lfilter([1], [1, -persistence], rng.normal(size=(STEPS + 100, series)), axis=0)


def averaging(rng, ties, pushes, substeps=1):
    move = np.eye(len(ties)) + (ties - np.diag(ANCHOR + ties.sum(axis=1))) / substeps
    opinions, x = [], np.zeros(len(ties))
    for push in pushes.repeat(substeps, axis=0):
        x = move @ x + push / substeps + rng.normal(size=len(x)) / np.sqrt(substeps)
        opinions.append(x)
    return np.array(opinions[::substeps][100:])


def teams(seed, count, size, tied, shared=0.0):
    rng, people = np.random.default_rng(seed), count * size
    ties, team = np.zeros((people, people)), rng.permutation(people) // size
    for listener in range(people * tied):
        ties[listener, rng.choice(np.delete(np.arange(people), listener), 2, replace=False)] = 0.2
    pushes = news(rng, count)[:, team] * rng.uniform(0.4, 0.7, people) + shared * news(rng, 1)
    return averaging(rng, ties, pushes), ties, team


@pytest.mark.parametrize(("count", "size"), [(20, 5), (8, 3)])
def test_strangers_in_small_teams_get_no_ties_and_their_teams_are_named(count, size):
    opinions, _, team = teams(0, count, size, tied=False)
    net = ns.infer(opinions, check=False)
    camp = np.array(next(note for note in net.notes if note.kind == "camps").facts["camps"])
    assert net.edges().empty
    assert ((camp[:, None] == camp) == (team[:, None] == team)).all()
    assert net.anchor.mean() == pytest.approx(ANCHOR, abs=0.04)
    assert net.news.persistence == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("shared", [0, 0.4], ids=["alone", "beside news for all"])
def test_real_ties_are_found_among_teams(shared):
    opinions, ties, _ = teams(1, 10, 4, tied=True, shared=shared)
    net = ns.infer(opinions, check=False)
    real = ties[net.edges().target.astype(int), net.edges().source.astype(int)] > 0
    assert real.sum() >= 64 and (~real).sum() <= 10
    assert net.news.loadings[0].all() == bool(shared)


def test_a_forecast_follows_each_teams_own_news():
    opinions, _, _ = teams(2, 6, 5, tied=False)
    net = ns.infer(opinions[:250], check=False)
    ahead = np.array([net.forecast(ns.Observations(opinions[:t]), 1) for t in range(250, 300)])
    slopes = np.vecdot(opinions[:249].T, opinions[1:250].T) / np.square(opinions[:249]).sum(axis=0)
    own = slopes * opinions[249:-1]
    assert np.square(ahead - opinions[250:]).mean() < 0.9 * np.square(own - opinions[250:]).mean()


def test_cliques_whose_ties_act_within_a_step_seldom_pass_for_news():
    ties, passed = 0.09 * nx.to_numpy_array(nx.connected_caveman_graph(8, 5)), 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        opinions = averaging(rng, ties, news(rng, 1) * np.full(40, 0.2 * (seed % 2)), substeps=4)
        passed += Camps.of(NumberPanel.of(ns.Observations(opinions))).have_news
    assert passed <= 1


def test_means_over_each_step_seldom_make_cliques_pass_for_news():
    ties, passed = 0.08 * np.kron(np.eye(8), 1 - np.eye(5)), 0
    for seed in range(10):
        daily = averaging(np.random.default_rng(seed), ties, np.zeros((100 + 3 * STEPS, 40)))
        means = daily.reshape(STEPS, 3, -1).mean(axis=1)
        passed += Camps.of(NumberPanel.of(ns.Observations(means))).have_news
    assert passed <= 1


def test_the_news_of_many_teams_passes_for_no_smoothing():
    assert not any(find_smoother(teams(seed, 20, 5, tied=False)[0]) for seed in range(3))
