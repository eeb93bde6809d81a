"""People whose own shocks last must not pass for people who keep a nudge."""

import numpy as np
import pytest

import netsway as ns
from benchmarks.town_cases import outcome, town
from netsway.analysis.changes.tie_scores import Watch
from netsway.analysis.changes.timeline import Timeline
from netsway.data.screening.exponential import find_exponential
from netsway.simulation.cases import linear_case, town_case

SIZE = 12


@pytest.fixture(scope="module")
def net():
    return town_case(SIZE, seed=1).replace(shock_persistence=np.linspace(-0.2, 0.8, SIZE))


@pytest.fixture(scope="module")
def history(net):
    return ns.simulate(net, 2000, seed=2)


@pytest.fixture(scope="module")
def fitted(history):
    return ns.infer(history, check=False)


def step(net, x):
    return x + net.ties @ x - net.attention * x + net.anchor * (net.view - x)


def test_simulated_shocks_last_as_long_as_asked(net, history):
    x = history.values
    shocks = x[1:] - [step(net, row) for row in x[:-1]]
    kept = (shocks[1:] * shocks[:-1]).sum(axis=0) / (shocks[:-1] ** 2).sum(axis=0)
    assert kept == pytest.approx(net.shock_persistence, abs=0.07)


def test_a_forecast_follows_the_last_shock(net, history):
    before, x = history.values[-2:]
    shock = x - step(net, before)
    for _ in range(4):
        shock = net.shock_persistence * shock
        x = step(net, x) + shock
    assert net.forecast(history, 4).to_numpy() == pytest.approx(x, abs=1e-4)


@pytest.mark.parametrize("blank_rows", [False, True])
@pytest.mark.parametrize(("kept", "every"), [(-0.8, 2), (0.4, 3), (0.95, 1), (0.95, 7)])
def test_they_help_a_forecast_however_seldom_people_answer(net, kept, every, blank_rows):
    net = net.replace(shock_persistence=kept)
    x, errors = ns.simulate(net, 200 * every, seed=3).values, []
    seen = np.where(np.arange(len(x))[:, None] % every, np.nan, x)
    for end in range(120 * every, 200 * every, 10 * every):
        rows = np.arange(0, end + 1, 1 if blank_rows else every)
        past = ns.Observations(seen[rows], times=rows)
        guesses = net.forecast(past, 1), step(net, x[end])
        errors.append([guess - x[end + 1] for guess in guesses])
    followed, ignored = np.square(errors).mean(axis=(0, 2))
    assert followed < ignored


def test_the_search_for_changes_takes_no_contact_and_no_first_step_for_a_shock(net):
    x, spend = np.empty((4, SIZE)), np.zeros((4, SIZE))
    x[0], spend[1, :3] = np.arange(SIZE), 0.5
    for t in range(3):
        x[t + 1] = step(net, x[t] + spend[t] * (30 - x[t]))
    steps = Timeline(ns.Observations(x, spend=spend), net.dynamics).batch(slice(None))
    expected = Watch(net).forecast(steps)
    assert expected[0] == pytest.approx(x[1])
    assert expected[2, :3] == pytest.approx(x[3, :3])


def test_lasting_shocks_change_nobodys_influence(net, history):
    plain = net.replace(shock_persistence=0)
    for measure in (ns.influence, ns.forcing, lambda one: ns.influence(one, 5)):
        expected = measure(plain)
        assert np.allclose(measure(net).loc[expected.index], expected)
    task = {"goal": 30, "cap": 0.2, "contacts": 2, "horizon": 5}
    assert ns.plan(net, history, **task).gain == pytest.approx(ns.plan(plain, history, **task).gain)


def test_a_fit_learns_them_and_a_file_keeps_them(net, history, fitted, tmp_path):
    assert fitted.shock_persistence == pytest.approx(net.shock_persistence, abs=0.15)
    fitted.save(tmp_path / "town.netsway")
    assert ns.load(tmp_path / "town.netsway").forecast(history).equals(fitted.forecast(history))
    again = ns.Network.from_networkx(net.to_networkx())
    assert np.array_equal(again.shock_persistence, net.shock_persistence)


def test_a_fit_with_them_gets_its_report(fitted, tmp_path):
    assert "Every nudge fades here" in ns.report(fitted, tmp_path / "town.html").read_text()


def test_other_dynamics_refuse_them(net):
    with pytest.raises(ns.NetswayError, match="only under degroot"):
        net.replace(dynamics="consensus")


def test_water_filling_names_them_as_its_obstacle(net, history):
    task = {"goal": 30, "cap": 0.2, "budget": 1, "objective": "lasting"}
    with pytest.raises(ns.NetswayError, match="lasting shocks"):
        ns.plan(net, history, method="water-filling", **task)


def test_plans_keep_their_promise():
    towns = [outcome(town("lasting", seed, 600, 40)) for seed in range(4)]
    promised, real, best = np.sum([(one.promised, one.real, one.best) for one in towns], axis=0)
    assert 0.8 < promised / real < 1.25
    assert real > 0.88 * best


def test_they_are_found_behind_noisy_answers():
    for seed in range(2):
        net = ns.infer(town("noisy+lasting", seed, 1000, 30).answers, check=False)
        assert net.shock_persistence.mean() == pytest.approx(0.4, abs=0.15)
        assert net.answers.noise.mean() == pytest.approx(0.5, abs=0.05)


def test_shocks_that_last_unequally_are_no_smoothing():
    for seed in range(3):
        assert find_exponential(town("lasting", seed, 2000, 20).answers, np.arange(20)) is None


def test_the_next_campaign_takes_them_for_no_smoothing_either():
    net = town_case(20).replace(shock_persistence=0.6)
    data, task = (
        ns.simulate(net, 400, seed=0),
        {"goal": 10, "cap": 0.2, "contacts": 2, "horizon": 2},
    )
    following = ns.next_campaign(data, net, **task)
    assert following.plan.cost == pytest.approx(ns.plan(net, data, **task).cost)


def test_a_clean_panel_pays_for_no_fit_of_them():
    for seed in range(4):
        data = ns.simulate(linear_case(50, seed), 200, seed=seed)
        assert not ns.infer(data, check=False).models.model.str.contains("lasting").any()
