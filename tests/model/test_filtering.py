"""The filter, against dense algebra, in the cases where it is exact."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import block_diag, expm

from netsway.model.filtering.bundles import OFFSET, Noise, Readings
from netsway.model.filtering.kalman import run_filter
from netsway.model.filtering.motion import Motion, TimedContacts
from netsway.model.filtering.ordered import as_reading

AGENTS, STEPS = 4, 25
NO_CONTACTS = TimedContacts(
    np.zeros(0, np.int64), np.zeros(0), np.zeros((0, AGENTS)), 0.0, 0.0, 0.0
)


def motion(ties, continuous=False):
    listener, source = np.nonzero(ties)
    starts, none = listener.searchsorted(np.arange(AGENTS + 1)), np.zeros(AGENTS)
    leak, outside = np.abs(ties).sum(axis=1) + 0.2, np.zeros((0, STEPS), np.float32)
    parts = 0 * source, ties[listener, source], leak, none, none, none, np.zeros((AGENTS, 0))
    return Motion(starts, source.copy(), *parts, outside, continuous)


def noise(answer, loading, persistence):
    start = np.array([np.zeros(AGENTS), np.ones(AGENTS)])
    shock, answer = np.linspace(0.2, 0.5, AGENTS), np.full(AGENTS, answer)
    none = np.zeros((AGENTS, 0)), np.zeros((AGENTS, 0), np.int64)
    return Noise(shock, answer, start, loading, np.array(persistence, float), *none)


def dense_filter(answers, ties, leak, causes, pace, volatility):
    """Return the log likelihood of all but the first answers, and the last opinions."""
    news = len(causes.persistence)
    mean, total = np.zeros(AGENTS + news), 0.0
    covariance = np.diag([*causes.start[1], *1 / (1 - causes.persistence**2)])
    for t, row in enumerate(answers.T):
        if t:
            change = pace[t - 1] * (ties - np.diag(leak))
            move = block_diag(np.eye(AGENTS) + change, np.diag(causes.persistence))
            move[:AGENTS, AGENTS:] = pace[t - 1] * causes.loading
            shocks = [*causes.shock * volatility[t - 1], *np.ones(news)]
            mean, covariance = move @ mean, move @ covariance @ move.T + np.diag(shocks)
        if len(seen := np.flatnonzero(np.isfinite(row))):
            spread = covariance[np.ix_(seen, seen)] + np.diag(causes.answer[seen])
            surprise = row[seen] - mean[seen]
            total -= (
                bool(t)
                * (surprise @ np.linalg.solve(spread, surprise) + np.linalg.slogdet(spread)[1])
                / 2
            )
            gain = covariance[:, seen] @ np.linalg.inv(spread)
            mean, covariance = mean + gain @ surprise, covariance - gain @ covariance[seen]
    return total, mean[:AGENTS]


@pytest.mark.parametrize(
    ("tied", "answer", "missing", "persistence", "tolerance"),
    [
        (True, 0.0, 0.0, [], 1e-4),
        (False, 0.4, 0.5, [], 1e-4),
        (True, 0.0, 0.0, [0.8, 0.3], 1e-4),
        (True, 0.3, 0.3, [0.8], 0.05),  # Here errors are correlated, and it is an approximation.
    ],
)
@pytest.mark.parametrize("uneven", [(), ("volatility",), ("pace", "volatility")], ids=str)
def test_the_likelihood_and_the_state_are_the_full_kalman_filters(
    tied, answer, missing, persistence, tolerance, uneven
):
    rng = np.random.default_rng(0)
    ties = tied * rng.uniform(-0.15, 0.15, (AGENTS, AGENTS)) * (1 - np.eye(AGENTS))
    answers = rng.normal(size=(AGENTS, STEPS + 1)).astype(np.float32)
    answers[:, 1:][rng.random((AGENTS, STEPS)) < missing] = np.nan
    causes = noise(answer, rng.uniform(0.1, 0.5, (AGENTS, len(persistence))), persistence)
    factors = {name: rng.uniform(0.3, 2, STEPS) for name in uneven}
    readings = Readings(answers, np.ones(STEPS), np.zeros(0), **factors)
    out = run_filter(readings, motion(ties), causes, NO_CONTACTS)
    factors = dict.fromkeys(["pace", "volatility"], np.ones(STEPS)) | factors
    total, state = dense_filter(answers, ties, motion(ties).leak, causes, **factors)
    found = out.totals[OFFSET].sum() - np.square(out.residual).sum() / 2 + out.joint.sum()
    assert found == pytest.approx(total, rel=tolerance)
    np.testing.assert_allclose(out.path[:, -1], state, atol=3 * tolerance)


@pytest.mark.parametrize("answer", [0.0, 0.4])
def test_lasting_shocks_are_filtered_as_each_persons_own_news_would_be(answer):
    rng, lasting = np.random.default_rng(4), np.array([-0.5, 0.0, 0.3, 0.5])
    answers = rng.normal(size=(AGENTS, STEPS + 1)).astype(np.float32)
    answers[:, 1:][rng.random((AGENTS, STEPS)) < 0.4] = np.nan
    answers[:, [3, 9, 10]], rows = np.nan, np.delete(np.arange(STEPS + 1), [3, 9, 10])
    causes, ties, steady = (
        noise(answer, np.zeros((AGENTS, 0)), []),
        np.zeros((4, 4)),
        np.ones(STEPS),
    )
    readings = Readings(answers[:, rows].copy(), 1.0 * np.diff(rows), np.zeros(0), place=rows)
    own = causes._replace(drift=lasting, fades=True)
    out = run_filter(readings, motion(ties), own, NO_CONTACTS)
    news = causes._replace(
        shock=np.zeros(4), loading=np.diag(causes.shock**0.5), persistence=lasting
    )
    total, state = dense_filter(answers, ties, motion(ties).leak, news, steady, steady)
    assert out.totals[OFFSET].sum() - np.square(out.residual).sum() / 2 == pytest.approx(
        total, 1e-4
    )
    np.testing.assert_allclose(out.path[:, -1], state, atol=1e-4)


@pytest.mark.parametrize(("answer", "tolerance"), [(0.0, 1e-4), (0.3, 0.02)])
def test_camps_that_each_hear_one_series_are_filtered_as_by_dense_algebra(answer, tolerance):
    answers = np.random.default_rng(3).normal(size=(AGENTS, STEPS + 1)).astype(np.float32)
    causes, ties = noise(answer, 0.4 * np.eye(2).repeat(2, axis=0), [0.8, 0.5]), np.zeros((4, 4))
    readings, steady = Readings(answers, np.ones(STEPS), np.zeros(0)), np.ones(STEPS)
    out = run_filter(readings, motion(ties), causes, NO_CONTACTS)
    total, _ = dense_filter(answers, ties, motion(ties).leak, causes, steady, steady)
    found = out.totals[OFFSET].sum() - np.square(out.residual).sum() / 2 + out.joint.sum()
    assert found == pytest.approx(total, rel=tolerance)


@pytest.mark.parametrize("loading", [0.3, 5.0])
def test_the_chances_of_all_ordered_answers_under_news_sum_to_one(loading):
    causes, total = noise(0.1, np.full((AGENTS, 2), loading), [0.8, 0.5]), 0.0
    for answers in product([-1, 0, 1], repeat=AGENTS):
        values = np.array([np.zeros(AGENTS), answers], np.float32).T.copy()
        readings = Readings(values, np.ones(1), np.array([-1.0, 0, 1]))
        out = run_filter(readings, motion(np.zeros((AGENTS, AGENTS))), causes, NO_CONTACTS)
        total += np.exp(out.totals[OFFSET].sum() - np.square(out.residual).sum() / 2 + out.joint[0])
    assert total == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("continuous", [False, True])
def test_a_long_step_follows_the_model_through_a_campaign(continuous):
    rng = np.random.default_rng(1)
    moving = motion(
        ties := rng.uniform(0, 0.2, (AGENTS, AGENTS)) * (1 - np.eye(AGENTS)), continuous
    )
    answers, spend = rng.normal(size=(AGENTS, 2)).astype(np.float32), rng.random((1, AGENTS))
    contacts = TimedContacts(np.array([0]), np.array([2.0]), spend, 0.5, 1.5, 0.0)
    causes = noise(0.0, np.zeros((AGENTS, 0)), [])
    out = run_filter(Readings(answers, np.array([5.0]), np.zeros(0)), moving, causes, contacts)
    rates = ties - np.diag(moving.leak)
    once = expm(rates) if continuous else np.eye(AGENTS) + rates
    reached = np.linalg.matrix_power(once, 2) @ answers[:, 0]
    expected = np.linalg.matrix_power(once, 3) @ (reached + spend[0] * (1.5 - 0.5 * reached))
    np.testing.assert_allclose(answers[:, 1] - out.surprise[:, 0], expected, atol=1e-3)


def test_delays_count_periods_and_not_samples():
    rng = np.random.default_rng(2)
    moving = motion(rng.uniform(0, 0.2, (AGENTS, AGENTS)) * (1 - np.eye(AGENTS)))
    moving = moving._replace(lag=rng.integers(6, size=len(moving.lag)))
    times, causes = np.array([0, 1, 4, 5, 7, 8, 12]), noise(0.0, np.zeros((AGENTS, 0)), [])
    daily = np.full((AGENTS, 13), np.nan, np.float32)
    daily[:, times] = rng.normal(size=(AGENTS, len(times)))
    gappy = run_filter(Readings(daily, np.ones(12), np.zeros(0)), moving, causes, NO_CONTACTS)
    readings = Readings(daily.take(times, axis=1), np.diff(times) * 1.0, np.zeros(0))
    out = run_filter(readings, moving, causes, NO_CONTACTS, earlier=True)
    np.testing.assert_allclose(out.surprise[:, :-1], gappy.surprise[:, times[1:] - 1], atol=1e-5)
    np.testing.assert_allclose(out.recent, gappy.path[:, -2:-7:-1].T, atol=1e-5)
    np.testing.assert_allclose(out.earlier[1, :, 5], gappy.path[:, 6:10].mean(axis=1), atol=1e-5)


@pytest.mark.parametrize("mean", [-9.0, 0.3, 2.2, 14.0])
@pytest.mark.parametrize(
    ("answer", "low", "high"), [(1, -np.inf, 1.5), (2, 1.5, 3), (4, 3, np.inf)]
)
def test_an_ordered_answer_moves_a_forecast_as_its_interval_does(mean, answer, low, high):
    variance = 0.8
    surprise, total, log_chance = as_reading(np.array([1.0, 2, 4]), float(answer), mean, variance)
    ends = (np.array([low, high]) - mean) / variance**0.5
    truth = stats.truncnorm(*ends, mean, variance**0.5)
    assert mean + variance / total * surprise == pytest.approx(truth.mean(), abs=1e-6)
    assert variance * (1 - variance / total) == pytest.approx(truth.var(), abs=1e-3)
    tails = stats.norm.sf(ends if ends.sum() > 0 else -ends)
    assert log_chance == pytest.approx(np.log(np.ptp(tails)), abs=1e-6)
