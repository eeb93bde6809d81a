"""Forecasts and plans for runs that speed up as they go."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import netsway as ns
from benchmarks.adoption_momentum import World
from netsway.model.cascades.spread import Spread, run_keys
from netsway.model.parameters import Contagion
from netsway.model.rise import Rise
from netsway.views.model_parts import model_parts
from tests.adoption.exact import path, tiny

CROWD = World(0.08, crowd=0.25)
RISE = Rise([0.1, 0.2, 0.6, 0.7], [[[0.2, 2, 0], [0.5, 0, 0.3]]], [[[0.1, 4], [0.4, 1]]])


def test_many_runs_show_that_adopters_hasten_a_run_and_seeds_get_the_credit():
    ties, _, _, net = CROWD.study(60, 16, np.random.default_rng(0), steps=12, check=False)
    plan = ns.plan(net, goal=1, cap=1, contacts=3, horizon=8, draws=16)
    real = CROWD.gain(ties, np.zeros(60), plan.spend[0].to_numpy(), 8, np.ones((1000, 1)))
    assert net.terms().set_index("term").loc["credit", "value"] > 0.99
    assert plan.gain == pytest.approx(real, rel=0.15)
    assert plan.gain_low < real < plan.gain_high


def test_runs_that_differ_in_speed_and_rise_with_the_date_earn_seeds_no_credit():
    world = World(0.03, 0.003, hastened=4, dated=True, variation=0.6)
    net = world.study(60, 16, np.random.default_rng(0), steps=16, check=False)[-1]
    assert net.rise.credit == 0 and net.contagion.variation > 0.3


@pytest.mark.parametrize("world", [World(0.02, hastened=10), CROWD])
def test_one_run_is_forecast_to_rise_again_and_only_the_intervals_credit_seeds(world):
    ties, (panel,), _, net = world.study(300, 1, np.random.default_rng(0), check=False)
    assert net.rise.credit == 0
    assert net.forecast(panel[0], 12).mean() == pytest.approx(panel[12].mean(), abs=0.05)
    plan = ns.plan(net, goal=1, cap=1, contacts=3, horizon=8)
    seeded, alone = (
        world.follow(ties, np.tile(seeds, (200, 1)), 8, 1, np.random.default_rng(1))[:, -1].mean(1)
        for seeds in (plan.spend[0].to_numpy() > 0, np.zeros(300, bool))
    )
    added = 300 * (seeded - alone)
    assert plan.gain_low < (seeded - alone).mean() < plan.gain_high
    assert plan.low < 1 - seeded.mean() < plan.high
    assert np.mean((plan.adopters.low <= added) & (added <= plan.adopters.high)) >= 0.9
    assert "momentum" in [note.kind for note in plan.notes]


@pytest.mark.parametrize("credit", [0, 1])
@pytest.mark.parametrize("rule", [{"contagious": 2, "latency": 1}, {"fading": 0.5}])
def test_rising_cascades_match_enumeration(credit, rule):
    def factors(step, share):
        usual = [0.2, 0.6, 0.7, 0.775][step]
        return (0.1 + 4 * share, 0.4 + share) if credit else (0.2 + 2 * usual, 0.8 + 0.3 * step)

    net, spends = tiny(1, 4, base=0.05, **rule), np.zeros((5, 4))
    spends[0, 1], spends[2, 2] = 0.6, 0.5
    state = np.array([1, 0, 0, 0, 1, 0, 0, 0, 1, np.log(1.5)])
    spread = Spread(net.replace(rise=replace(RISE, credit=credit)), state)
    found = spread.chances(run_keys(0, 20_000), np.arange(5), spends)
    exact = path(net, [1, None, None, None], spends, 1.5, factors)
    assert found == pytest.approx(exact, abs=0.015)
    exact = path(net, [1, None, None, None], 0 * spends[:2], 1.5, factors)
    assert spread.next_step()[:4] == pytest.approx(exact[1])


def test_the_bound_under_a_rise_lies_below_the_best_pair():
    net, task = tiny(2, 6, base=0.03).replace(rise=replace(RISE, credit=1)), {"horizon": 2}
    plan = ns.plan(net, goal=1, cap=1, contacts=2, **task)
    pairs = (np.isin(range(6), pair) for pair in combinations(range(6), 2))
    best = min(ns.evaluate(net, None, 1.0 * pair, goal=1, **task) for pair in pairs)
    assert plan.bound <= best <= plan.cost <= best + 0.01


def test_a_runs_speed_is_judged_beyond_its_rise():
    net = tiny(0, base=0.05).replace(contagion=Contagion(variation=0.5))
    doubled = Rise([0, 0.5], [[[2, 0, 0]] * 2], [[[2, 0]] * 2])
    faster = net.replace(ties=1 - (1 - net.ties.toarray()) ** 2, base=1 - 0.95**2)
    data = ns.Observations(np.tril(np.ones((3, 5))))
    np.testing.assert_allclose(net.replace(rise=doubled).forecast(data), faster.forecast(data))


def test_a_rise_is_saved_and_a_bad_one_refused(tmp_path):
    net = tiny(0, base=0.05).replace(rise=replace(RISE, credit=1, unsettled=True))
    net.save(file := tmp_path / "net.netsway")
    np.testing.assert_equal(vars(ns.load(file).rise), vars(net.rise))
    with pytest.raises(ns.NetswayError, match="never falls"):
        net.replace(rise=replace(RISE, course=[0.5, 0.1]))


def test_without_spillover_a_seed_hastens_nobody():
    net = tiny(0, base=0.05).replace(rise=replace(RISE, credit=1)).without_spillover()
    others = net.forecast(np.zeros(5), 3)[1:]
    cost = ns.evaluate(net, np.zeros(5), np.eye(5)[0], goal=1, horizon=3)
    assert cost == pytest.approx((1 - others).sum() / 5, abs=0.01)


def test_a_momentum_saved_before_version_3_still_widens_a_plans_interval(tmp_path, monkeypatch):
    net, file = tiny(0, base=0.05).replace(contagion=Contagion(momentum=2)), tmp_path / "a.netsway"
    with monkeypatch.context() as earlier:
        earlier.setattr("netsway.model.saved.VERSION", 2)
        net.save(file)
    opened = ns.load(file)
    plan = ns.plan(opened, goal=1, cap=1, contacts=1, horizon=4)
    assert vars(opened.contagion) == vars(net.contagion)
    assert plan.gain_high > 1.2 * plan.gain
    assert [note.kind for note in plan.notes].count("momentum") == 1


def test_the_model_in_words_says_how_far_rates_rise():
    said = " ".join(model_parts(tiny(0, base=0.05).replace(rise=RISE)))
    assert "from 0.4 to 1.6 times as much, and ties from 0.5 to 1.4 times" in said


def test_a_far_horizon_under_a_rise_ends_with_everybody():
    net = tiny(0, base=0.05).replace(rise=RISE)
    assert net.forecast(np.zeros(5), 10**9).tolist() == pytest.approx([1] * 5)
    assert ns.plan(net, goal=1, cap=1, contacts=1, horizon=10_000).gain == pytest.approx(0)


def test_a_long_simulation_under_a_rise_begins_as_a_short_one():
    net = tiny(0, base=0.05).replace(rise=RISE)
    short, long = (ns.simulate(net, steps, runs=8).to_numpy() for steps in (6, 600))
    np.testing.assert_array_equal(long[:, :6], short)
