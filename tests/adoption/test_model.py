"""Forecasts, simulations and influence against enumeration."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import netsway as ns
from benchmarks import adoption_cases as cases
from netsway.control.seeding.adopters import Adopters
from netsway.model.parameters import Contagion
from tests.adoption.exact import path, reach, tiny

RULES = [{}, {"contagious": 1}, {"contagious": 2, "base": 0.05}, {"fading": 0.5, "base": 0.02}]
RULES += [{"latency": 1, "contagious": 2, "fading": 0.7}]


@pytest.fixture(params=RULES, ids=str)
def net(request):
    return tiny(3, **request.param)


def test_forecasts_and_simulations_match_enumeration(net):
    exact = path(net, [0, None, None, None, None], np.zeros((5, 5)))
    runs = ns.simulate(net, 5, runs=40_000, start=[1, 0, 0, 0, 0]).to_numpy()
    np.testing.assert_allclose(runs.mean(axis=0), exact, atol=0.01)
    np.testing.assert_allclose(net.forecast([1, 0, 0, 0, 0]), exact[1], atol=1e-12)
    np.testing.assert_allclose(net.forecast([1, 0, 0, 0, 0], 4), exact[4], atol=0.01)


def test_a_history_tells_how_long_each_adopter_has_been_one(net):
    data = ns.Observations(np.array([[1, 0, 0, 0, 0], [1, 0, 0, 1, 0]]))
    exact = path(net, [1, None, None, 0, None], np.zeros((4, 5)))
    np.testing.assert_allclose(net.forecast(data), exact[1], atol=1e-12)
    np.testing.assert_allclose(net.forecast(data, 3), exact[3], atol=0.01)


def test_a_fast_run_is_forecast_to_stay_fast():
    net = tiny(3, base=0.01).replace(contagion=Contagion(variation=0.8))
    data = ns.Observations(np.array([[1, 0, 0, 0, 0], [1, 1, 0, 1, 0]]))
    speed = np.exp(net.state(data)[-1])
    assert speed > 1.3
    exact = path(net, [1, 0, None, 0, None], np.zeros((3, 5)), speed)
    np.testing.assert_allclose(net.forecast(data, 2), exact[2], atol=0.01)


def test_chances_of_having_adopted_are_independent_coins(net):
    start = np.array([0.5, 0, 0.3, 0, 0])
    exact = path(net, [None] * 5, [start, *np.zeros((3, 5))])
    np.testing.assert_allclose(net.forecast(start), exact[1], atol=1e-12)
    np.testing.assert_allclose(net.forecast(start, 3), exact[3], atol=0.01)


@pytest.mark.parametrize(
    "rule", [{"contagious": 1}, {"contagious": 3}, {"fading": 0.6}, RULES[-1]], ids=str
)
def test_the_many_weak_ties_of_a_hub_are_skipped_without_bias(rule):
    chances = np.random.default_rng(0).uniform(0.005, 0.05, 40)
    star = pd.DataFrame({"source": 0, "target": range(1, 41), "weight": chances})
    out = ns.Network.from_edges(star, dynamics="adoption", **rule)
    hit = 1 - (1 - chances) ** out.contagion.passed(2)
    np.testing.assert_allclose(out.forecast(np.arange(41) == 0, 2)[1:], hit, atol=0.005)
    into = ns.Network.from_edges(star, dynamics="adoption", reverse=True, **rule)
    only_hub = into.replace(sizes=np.where(np.arange(41) == 0, 1, 1e-12))
    shares = ns.influence(only_hub, 2)["influence"].sort_index()
    np.testing.assert_allclose(shares[1:] / shares[0], hit, atol=0.002)


def test_forecasts_never_fall(net):
    chances = [net.forecast([1, 0, 0, 0, 0], time) for time in (0, 1, 2, 3, 4, 9, 10, np.inf)]
    assert (np.diff(chances, axis=0) >= 0).all()


def test_influence_is_each_seeds_share_of_the_added_adopters(net):
    added = np.array([reach(net, seed, 3) for seed in np.eye(5)]) - reach(net, np.zeros(5), 3)
    found = ns.influence(net, 3)["influence"].sort_index()
    np.testing.assert_allclose(found, added / added.sum(), atol=0.003)


def test_saving_and_networkx_keep_the_model(net, tmp_path):
    net.save(tmp_path / "net.netsway")
    for copy in (ns.load(tmp_path / "net.netsway"), ns.Network.from_networkx(net.to_networkx())):
        assert copy.dynamics == "adoption" and vars(copy.contagion) == vars(net.contagion)
        assert copy.forecast([1, 0, 0, 0, 0], 3).equals(net.forecast([1, 0, 0, 0, 0], 3))


def test_a_file_from_before_latency_opens_whole(tmp_path):
    rule = Contagion(3, 0.8, 0.2, 1.5, 0.3, 0.1, 0.4, 0.7)
    net = ns.Network.from_edges([("a", "b", 0.5)], dynamics="adoption").replace(contagion=rule)
    net.save(path := tmp_path / "net.netsway")
    with np.load(path) as saved:
        arrays = dict(saved)
    del arrays["contagion.latency"]
    with path.open("wb") as file:
        np.savez(file, **arrays)
    assert vars(ns.load(path).contagion) == vars(rule)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scale": 3}, "a weight is a chance"),
        ({"base": 2}, "It is a chance"),
        ({"contagious": 0}, "whole number of periods"),
        ({"fading": 2}, "fading above 0"),
        ({"latency": 0.5}, "latency is 0.5"),
        ({"anchor": 0.1}, "not an option under adoption"),
        ({"dynamics": "degroot", "contagious": 1}, "belongs to adoption"),
    ],
)
def test_a_bad_model_is_refused(options, words):
    with pytest.raises(ns.NetswayError, match=words):
        ns.Network.from_edges([("a", "b", 0.5)], **{"dynamics": "adoption"} | options)


def test_forcing_seeds_or_blocks_an_agent():
    ties = [("Ana", "Ben", 0.5), ("Ben", "Cem", 0.4)]
    net = ns.Network.from_edges(ties, dynamics="adoption", contagious=1)
    np.testing.assert_allclose(3 * ns.forcing(net)["effect"], [1.7, 1.4, 1], atol=0.02)
    blocked = ns.forcing(net, ["Ben"], vote=0, start={"Ana": 1, "Ben": 0, "Cem": 0})
    np.testing.assert_allclose(3 * blocked.loc["Ben"], [1.4, -0.7], atol=0.02)
    with pytest.raises(ns.NetswayError, match="1 to seed"):
        ns.forcing(net, vote=0.5)


def test_a_count_that_rounds_to_zero_has_no_sign():
    assert "+2.5 adopters (0 to 6)" in str(Adopters(2.5, -1e-9, 6, 1, 1, 1))


@pytest.mark.parametrize(("fading", "latency"), [(0.6, 0), (0.8, 0), (1.0, 0), (0.6, 2)])
def test_a_drifting_speed_is_judged_from_recent_steps(fading, latency):
    chances = cases.hidden_ties(12, rng := np.random.default_rng(0))
    (panel,), memory = (
        cases.cascades(chances, 1, 8, rng, 0.1),
        Contagion(4, fading, latency=latency),
    )
    net = ns.Network.from_scipy(csr_array(chances), dynamics="adoption", base=0.05)
    net = net.replace(contagion=replace(memory, drift=0.5, recall=0.8))
    passing = panel * memory.strength(panel.cumsum(axis=0) - 1.0)
    rate = (-np.log(0.95) - passing @ np.log1p(-chances)) * (panel == 0)
    recalled = 0.8 ** np.arange(8)[::-1]
    speed = (4 + recalled @ np.diff(panel.sum(axis=1))) / (4 + recalled @ rate[:-1].sum(axis=1))
    expected = np.where(panel[-1], 1, -np.expm1(-speed * rate[-1]))
    np.testing.assert_allclose(net.forecast(ns.Observations(panel)), expected)


def test_drift_is_learnt_only_from_runs_that_come_and_go():
    rng, none = np.random.default_rng(0), np.zeros((30, 30))
    bursts = np.repeat(rng.gamma(0.5, 0.06, (40, 4, 1)), 5, axis=1)
    for base, drifts in ((bursts, True), (0.03, False)):
        net = ns.infer(cases.cascades(none, 40, 19, rng, base), check=False)
        assert (net.contagion.drift > 0 and net.contagion.recall < 1) == drifts
