import itertools

import numpy as np
import pandas as pd
import pytest

from netsway import NetswayError, Network, Observations, reduce, simulate
from netsway.model.parameters import Answers, Drivers
from netsway.model.state import one_step_forecasts, present
from netsway.simulation.cases import control_case, ising_case, town_case, voter_case
from tests.model.naive import generator

LEVELS = np.arange(3, 8)


def kalman(net, answers):
    """Return the exact filter's last state and forecasts, with a full covariance."""
    size, step = len(net.agents), np.eye(net.width + 1) + generator(net)
    move, pull = step[:-1, :-1], step[:-1, -1]
    shocks = np.zeros(net.width)
    shocks[:size], shocks[size * (net.lags + 1) :] = net.noise**2, 1
    noise = net.answers.noise**2 if net.answers else np.full(size, 1e-12)
    mean, covariance, forecasts = net.lift(net.view), np.eye(net.width), []
    for row in answers:
        mean, covariance = move @ mean + pull, move @ covariance @ move.T + np.diag(shocks)
        forecasts.append(mean[:size])
        seen = np.flatnonzero(~np.isnan(row))
        total = covariance[np.ix_(seen, seen)] + np.diag(noise[seen])
        gain = covariance[:, seen] @ np.linalg.inv(total)
        mean, covariance = (
            mean + gain @ (row - mean[:size])[seen],
            covariance - gain @ covariance[seen],
        )
    return mean, np.sqrt(covariance.diagonal()[:size].clip(0)), np.array(forecasts)


def rms(values):
    return np.sqrt(np.nanmean(np.square(values)))


@pytest.mark.parametrize("answered", [1, 0.35])
@pytest.mark.parametrize(
    "troubles",
    [
        {"answer_noise": 0.5},
        {"news": True},
        {"answer_noise": 0.5, "delays": 3, "camps": True, "news": True},
    ],
)
def test_the_present_state_is_close_to_the_exact_filters(troubles, answered):
    net = town_case(30, 1, **troubles)
    data = simulate(net, 80, answered=answered, seed=2)
    state, spread, forecasts = kalman(net, data.values)
    found = present(net, data)
    # The exact filter's own error is 0.4 to 0.7, and that of the news above 1.
    assert rms((found.state - state)[:30]) < 0.15
    assert np.abs(found.state - state)[30 * (net.lags + 1) :].max(initial=0) < 0.3
    assert rms(found.spread - spread) < 0.1
    assert rms((one_step_forecasts(net, data) - forecasts)[20:]) < 0.15


@pytest.mark.parametrize(
    "troubles", [{"answer_noise": 0.7}, {"answer_noise": 0.5, "levels": LEVELS}]
)
def test_a_history_forecasts_better_than_the_last_answers(troubles):
    net = town_case(200, 0, **troubles)
    true, data = (simulate(one, 60, seed=1) for one in (net.replace(answers=None), net))
    best = net.forecast(true.latest(), 2)
    assert rms(net.forecast(data, 2) - best) < 0.85 * rms(net.forecast(data.latest(), 2) - best)


def test_exact_answers_are_the_state_and_fill_the_delays():
    net = town_case(20, 0, delays=2).replace(noise=0)
    data = simulate(net, 12)
    np.testing.assert_allclose(net.forecast(data.select(rows=slice(8)), 4), data.values[-1])
    holed = data.values[:8].copy()
    holed[-2:, :5] = np.nan
    np.testing.assert_allclose(net.forecast(Observations(holed), 4), data.values[-1], atol=1e-5)


def test_a_gap_in_continuous_time_is_crossed_by_the_flow():
    net = control_case(10, 0).replace(period=0.5)
    data = simulate(net, 9)
    holed = data.values[[0, 1, 8]].copy()
    holed[-1, 1:] = np.nan
    found = net.state(Observations(holed, times=[0, 0.5, 4]))
    np.testing.assert_allclose(found, data.values[-1], atol=2e-3)


@pytest.mark.parametrize("case", [town_case, voter_case])
def test_forecasts_never_look_ahead_or_across_runs(case):
    net = case(12, 0).replace(answers=Answers(0.2))
    data = simulate(net, 30, runs=2, answered=0.7)
    whole = one_step_forecasts(net, data)
    early = one_step_forecasts(net, data.select(0, slice(15)))
    np.testing.assert_allclose(early, whole[:15], atol=1e-5)
    assert np.isnan(whole[[0, 30]]).all() and np.isnan(whole[np.isnan(data.values)]).all()
    np.testing.assert_allclose(net.state(data), net.state(data.select(1)))


@pytest.mark.parametrize("case", [voter_case, ising_case])
def test_flipped_votes_are_filtered_almost_as_by_enumeration(case):
    net = case(5, 0)
    net = net.replace(ties=net.ties * 0.2, inertia=1.2, answers=Answers(0.2))
    data = simulate(net, 60, answered=0.8, seed=3)
    votes = np.array(list(itertools.product([0.0, 1.0], repeat=5)))
    chances = np.array([net.forecast(row) for row in votes])[:, None]
    moves = np.where(votes, chances, 1 - chances).prod(axis=2)
    belief, forecasts = np.full(32, 1 / 32), []
    for row in data.values:
        belief = belief @ moves
        forecasts.append(0.2 + 0.6 * belief @ votes)
        belief *= np.where(np.isnan(row), 1, np.where(votes == row, 0.8, 0.2)).prod(axis=1)
        belief /= belief.sum()
    assert rms(net.state(data) - belief @ votes) < 0.06
    assert rms((one_step_forecasts(net, data) - forecasts)[5:]) < 0.03


def test_an_ensemble_of_packed_votes_stays_packed():
    net = voter_case(8, 0)
    data = simulate(net, 3, runs=100)
    assert net.state(data).tolist() == data.latest().tolist()
    assert "values" not in vars(data)


def test_exact_votes_give_the_plain_one_step_forecasts():
    net = ising_case(8, 0)
    data = simulate(net, 6)
    expected = [net.forecast(row) for row in data.values[:-1]]
    np.testing.assert_allclose(one_step_forecasts(net, data)[1:], expected)


@pytest.mark.parametrize("dynamics", ["degroot", "voter"])
def test_past_campaigns_count_and_the_one_after_the_last_sample_does_not(dynamics):
    net = Network.from_edges([], agents=2, dynamics=dynamics)
    values = np.array([[0, 1], [0, 1], [np.nan, 1]])
    data = Observations(values, spend=[[0, 0], [0.5, 0], [0.5, 0.5]])
    assert present(net, data, goal=1).state == pytest.approx([0.5, 1], abs=1e-6)


def test_recorded_drivers_move_those_who_did_not_answer():
    drivers = Drivers(("price",), [[2.0, 0.0]], [1.0])
    net = Network.from_edges([], agents=2, dynamics="degroot").replace(drivers=drivers)
    data = Observations([[3, 5], [np.nan, 5]], drivers=pd.DataFrame({"price": [1.5, 9]}))
    assert net.state(data) == pytest.approx([4, 5], abs=1e-5)


def test_codes_stay_out_and_agents_are_matched_by_name():
    net = town_case(12, 0).replace(set_aside=(7.5,))
    clean = pd.DataFrame(simulate(net, 40, start=5).values)
    clean.iloc[-1, [2, 3]] = np.nan
    coded = clean.copy()
    coded.iloc[-1, [2, 3]] = 99, 7.5
    expected = net.forecast(Observations(clean), 3)
    np.testing.assert_allclose(net.forecast(Observations(coded.iloc[:, ::-1]), 3), expected)
    assert np.isnan(net.align(coded.iloc[-1])[3])
    with pytest.raises(NetswayError, match="Unknown agent"):
        net.forecast(Observations(clean.add_prefix("p")))
    with pytest.raises(NetswayError, match="yes or no"):
        voter_case(12).forecast(Observations(clean))


def test_finer_data_are_pooled_to_the_networks_period():
    net = town_case(12, 0).replace(period=4.0)
    values = np.random.default_rng(0).normal(5, 1, (40, 12))
    np.testing.assert_allclose(net.state(Observations(values)), values[-4:].mean(axis=0))


def test_topics_and_reduced_networks_take_observations():
    net = town_case(12, 0)
    data = simulate(net, 5, runs=2)
    small = reduce(net, np.arange(12) % 3)
    np.testing.assert_allclose(small.forecast(data), small.forecast(data.latest()))
    net = net.replace(topics=pd.Index(["a", "b"]), topic_views=np.eye(2, 12))
    data = Observations(data.to_numpy(), topics=["b", "a"])
    pd.testing.assert_frame_equal(net.forecast(data, 2), net.forecast(data.latest(), 2))
