import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.inference.papers.glo import BATCH, descend, fit_glo
from netsway.simulation.cases import control_case


def softmax(theta):
    return np.exp(theta) / np.exp(theta).sum(axis=1, keepdims=True)


def slow_descent(before, after, reach, random, penalty, learning_rate, iterations):
    """Textbook Adam on the paper's loss, differentiated by complex steps."""
    count = before.shape[1]
    theta = random.uniform(-np.sqrt(6 / count), np.sqrt(6 / count), (count, count))
    mean = square = 0

    def loss(theta, rows):
        x = before[rows]
        residual = x + reach[rows] * (x @ softmax(theta).T - x) - after[rows]
        return (residual**2).sum(axis=1).mean() + np.trace(theta) + penalty * (theta**2).sum()

    nudges = 1e-20j * np.eye(count**2).reshape(-1, count, count)
    for step, rows in enumerate(random.integers(len(before), size=(iterations, BATCH)), 1):
        slope = np.reshape([loss(theta + h, rows).imag / 1e-20 for h in nudges], theta.shape)
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        scale = np.sqrt(square / (1 - 0.999**step)) + 1e-8
        theta = theta - learning_rate * mean / (1 - 0.9**step) / scale
    return softmax(theta)


def euler_runs(ties, runs, steps, seed=0):
    x = [np.random.default_rng(seed).random((runs, len(ties)))]
    for _ in range(steps):
        x.append(x[-1] + 0.5 * (x[-1] @ ties.T - ties.sum(axis=1) * x[-1]))
    return np.stack(x, axis=1)


RING = 0.7 * np.roll(np.eye(6), 1, axis=1) + 0.3 * np.roll(np.eye(6), 3, axis=1)


@pytest.mark.parametrize(("count", "penalty"), [(3, 0), (5, 0.01), (9, 0.5)])
def test_the_kernel_is_adam_on_the_papers_loss(count, penalty):
    steps = np.random.default_rng(count).random((3, 7, count))
    settings = {"penalty": penalty, "learning_rate": 0.02, "iterations": 120}
    fast, made, _ = descend(*steps, np.random.default_rng(1), tolerance=0, **settings)
    assert made == 120
    assert fast == pytest.approx(
        slow_descent(*steps, np.random.default_rng(1), **settings), abs=1e-4
    )


def test_euler_data_give_back_their_ties_and_stop_the_fit_early():
    net = fit_glo(ns.Observations(euler_runs(RING, 20, 2), period=0.5))
    assert net.ties.toarray() == pytest.approx(RING, abs=0.03)
    assert "50,000 iterations" not in net.notes[0]


def test_units_of_time_and_opinion_change_only_the_rates():
    runs = euler_runs(RING, 20, 2)
    net = fit_glo(ns.Observations(100 * runs - 30, period=3.5), rate=1 / 7)
    assert 7 * net.ties.toarray() == pytest.approx(RING, abs=0.03)


@pytest.mark.parametrize("goal", [1.0, None])
def test_a_campaigns_jump_is_not_taken_for_influence(goal):
    random = np.random.default_rng(0)
    spend = np.zeros((121, 6))
    spend[:-1:2] = 0.8 * (random.random((60, 6)) < 0.3)
    runs = []
    for first in range(0, 120, 2):
        x = [random.random(6)]
        for shares in spend[first : first + 2]:
            moved = x[-1] + shares * (1 - x[-1])
            x.append(moved + 0.5 * (RING @ moved - moved))
        runs.append(x)
    spends = [np.vstack([spend[first : first + 2], np.zeros(6)]) for first in range(0, 120, 2)]
    net = fit_glo(ns.Observations(np.array(runs), period=0.5, spend=np.array(spends)), goal=goal)
    assert net.ties.toarray() == pytest.approx(RING, abs=0.05)
    unaware = fit_glo(ns.Observations(np.array(runs), period=0.5))
    assert np.abs(unaware.ties - RING).max() > 0.1
    assert ("120 steps" in net.notes[0]) == (goal is not None)


def test_the_penalty_pulls_rows_toward_uniform_and_the_seed_fixes_the_fit():
    data = ns.simulate(control_case(8, seed=1), 9, period=0.5)
    plain, pulled = (fit_glo(data, penalty=penalty).ties.toarray() for penalty in (0, 0.5))
    assert pulled.max() < 0.2 < plain.max()
    assert np.array_equal(plain, fit_glo(data).ties.toarray())
    assert not np.array_equal(plain, fit_glo(data, seed=1).ties.toarray())


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.ones((3, 1001)), {}, "bayes"),
        (pd.DataFrame([[0, 1], [np.nan, 1], [0.5, 1]]), {}, "nobody missing"),
        (np.eye(3), {"rate": 0}, "positive rate"),
        (np.eye(3), {"penalty": -1}, "penalty"),
        (np.eye(3), {"iterations": 2.5}, "whole number"),
    ],
)
def test_what_glo_cannot_do_is_refused(data, options, message):
    with pytest.raises(ns.NetswayError, match=message):
        fit_glo(data, **options)
