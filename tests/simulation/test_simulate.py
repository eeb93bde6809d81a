import numpy as np
import pytest

from netsway import NetswayError, Network, simulate
from netsway.simulation.cases import control_case, ising_case, linear_case, town_case, voter_case
from tests.model.naive import flow_matrix, generator, logistic_step

CASES = [control_case, linear_case, voter_case, ising_case]


@pytest.mark.parametrize("case", CASES)
def test_runs_are_seeded_labelled_and_begin_at_the_start(case):
    net = case(5, 0).replace(agents=list("abcde"))
    start = np.eye(3, 5)
    data = simulate(net, 4, runs=3, start=start, period=2, seed=1)
    assert (list(data.agents), data.period, data.times[3]) == (list("abcde"), 2, 6)
    assert data.to_numpy().shape == (3, 4, 5)
    assert (data.to_numpy()[:, 0] == start).all()
    first, again, other = (simulate(net, 9, seed=seed).values for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_consensus_samples_lie_on_the_exact_path():
    net = control_case(50, 0, equal=False)
    run = simulate(net, 5, period=0.5).to_numpy()[0]
    np.testing.assert_allclose(run[4], flow_matrix(net, 2)[:-1, :-1] @ run[0])


def test_the_linear_case_follows_its_rule():
    net = linear_case(50, 0)
    listening = net.to_scipy().T.toarray() / 0.49
    assert set(listening.sum(axis=1).round(9)) <= {0, 1}
    laplacian = np.diag(listening.sum(axis=1)) - listening
    run = simulate(net, 1000).to_numpy()[0]
    shocks = run[1:] - 0.98 * (run[:-1] - 0.5 * run[:-1] @ laplacian.T)
    assert (shocks.mean(), shocks.std()) == pytest.approx((0, 0.1), abs=0.002)


def test_logistic_states_follow_their_odds():
    net, start = ising_case(8, 0).replace(field=0.2, inertia=0.5), np.arange(8) % 2
    after = simulate(net, 2, runs=20_000, start=start).to_numpy()[:, 1]
    np.testing.assert_allclose(after.mean(axis=0), logistic_step(net, start), atol=0.015)


def test_voters_average_to_the_forecast():
    net, start = voter_case(8, 0), np.arange(8) % 2
    after = simulate(net, 2, runs=20_000, start=start, period=3).to_numpy()[:, 1]
    np.testing.assert_allclose(after.mean(axis=0), net.forecast(start, 3), atol=0.015)


@pytest.mark.parametrize("period", [0.25, 4])
def test_shocks_in_continuous_time_ignore_how_often_they_are_sampled(period):
    net = Network.from_edges([], agents=100, noise=0.1)
    moves = np.diff(simulate(net, 200, period=period).values, axis=0)
    assert moves.std() == pytest.approx(0.1 * period**0.5, rel=0.03)


@pytest.mark.parametrize("case", CASES)
def test_observation_noise_leaves_the_true_opinions_alone(case):
    net = case(40, 0)
    true, seen = (simulate(net, 300, observation_noise=size).to_numpy() for size in (0, 0.1))
    expected = 0.1 if net.dynamics in ("voter", "logistic") else 0.01
    assert ((seen - true) ** 2).mean() == pytest.approx(expected, rel=0.1)


def test_a_town_follows_its_rule_with_delays_camps_and_news():
    net = town_case(30, 0, delays=3, camps=True, news=True)
    run, step = simulate(net, 4000).values, np.eye(net.width + 1) + generator(net)
    past = np.hstack([run[3 - lag : -1 - lag] for lag in range(4)])
    rest = run[4:] - past @ step[:30, :120].T - step[:30, -1]
    loading = net.news.loadings[0]
    later = rest[1:].T @ rest[:-1] / len(rest)  # Only the news lasts from one step to the next.
    np.testing.assert_allclose(later, 0.8 / 0.36 * np.outer(loading, loading), atol=0.035)
    np.testing.assert_allclose(rest.var(axis=0), 0.25 + loading**2 / 0.36, rtol=0.1)


def test_answers_are_noisy_rounded_and_sporadic():
    net = town_case(answer_noise=0.25, levels=range(3, 8))
    true = simulate(net.replace(answers=None), 300).values
    seen = simulate(net, 300, answered=0.35).values
    given = ~np.isnan(seen)
    assert given.mean() == pytest.approx(0.35, abs=0.01)
    assert set(seen[given]) == {3, 4, 5, 6, 7}
    inside = given & (np.abs(true - 5) < 1.5)
    assert (seen - true)[inside].var() == pytest.approx(0.25**2 + 1 / 12, rel=0.07)


@pytest.mark.parametrize("case", [linear_case, voter_case])
@pytest.mark.parametrize(
    "options",
    [
        {"steps": 0},
        {"steps": 10**13},
        {"runs": 1.5},
        {"period": 0.5},
        {"start": [0, 1]},
        {"start": np.zeros((2, 5))},
        {"seed": -1},
        {"observation_noise": -1},
        {"colour": 1},
        {"answered": 2},
    ],
)
def test_bad_requests_are_refused(case, options):
    with pytest.raises(NetswayError):
        simulate(case(5, 0), **{"steps": 3} | options)
