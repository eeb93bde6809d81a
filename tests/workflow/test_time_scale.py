import numpy as np
import pytest
from scipy.signal import lfilter

import netsway as ns
from benchmarks.rivers import rivers
from netsway.simulation.cases import control_case, linear_case
from netsway.workflow.time_scale import samples_to_pool
from tests.cli.running import netsway


def step(table):
    return samples_to_pool(table if isinstance(table, ns.Observations) else ns.Observations(table))


@pytest.mark.usefixtures("each_fit_once")
def test_rivers_show_their_ties_at_a_step_of_hours_through_every_door(tmp_path):
    table, ties = rivers(10, 180, seed=0)
    net = ns.infer(table)
    found = set(net.edges()[["source", "target"]].itertuples(index=False, name=None))
    assert 3 <= 24 * net.period <= 12 and net.finding == "found"
    assert ties <= found
    # Weak ties also run upstream and past a gauge, but the strongest are real.
    strongest = net.edges().nlargest(len(ties), "weight")
    assert len(ties & set(zip(strongest.source, strongest.target, strict=True))) > len(ties) / 2
    assert ns.validate(table, network=net).verdict == net.verdict
    table.rename_axis("time").add_prefix("gauge ").to_csv(file := tmp_path / "gauges.csv")
    ran = netsway("infer", file, "--format", "json")
    assert ran.json["period"] == pytest.approx(net.period)
    assert "samples at a time. To set the step, read with --every." in ran.err
    assert ns.next_campaign(table, net, goal=0, cap=0.2, contacts=1).when == table.index[-1]


def test_rivers_that_only_share_the_rain_show_no_influence():
    assert ns.infer(rivers(10, 180, seed=0, joined=False)[0]).finding != "found"


def test_a_step_that_the_user_chose_is_kept(tmp_path):
    rivers(5, 30, seed=0)[0].rename_axis("time").add_prefix("g").to_csv(file := tmp_path / "g.csv")
    assert ns.infer(ns.read(file, every="30 minutes")).period == pytest.approx(1 / 48)


def test_the_step_follows_the_pace_of_the_world_and_nothing_else():
    fast, usual, slow = (rivers(12, 60, 1, pace=pace)[0].to_numpy() for pace in (0.4, 1, 2.5))
    assert 1 < step(fast) < step(usual) < step(slow)
    assert step(usual[:, ::-1] * 1000 + 5) == step(usual)
    gappy = np.where(np.random.default_rng(0).random(usual.shape) < 0.1, np.nan, usual)
    for flawed in (gappy, rivers(12, 60, 1, resolution=0.1)[0]):
        assert step(usual) / 2 <= step(flawed) <= 2 * step(usual)


@pytest.mark.parametrize("period", [0.002, 0.02, 0.2])
@pytest.mark.parametrize("runs", [1, 10])
@pytest.mark.parametrize("error", [0, 0.001])
def test_consensus_without_shocks_is_smooth_and_left_alone(period, runs, error):
    data = ns.simulate(control_case(15, 1), 1000, period=period, runs=runs, observation_noise=error)
    assert step(data) == 1


@pytest.mark.parametrize("agents", [3, 8, 30])
@pytest.mark.parametrize("steps", [160, 2000])
def test_ordinary_panels_are_left_alone(agents, steps):
    for seed in range(10):
        random = np.random.default_rng(seed)
        shocks = random.normal(size=(steps, agents))
        news = lfilter([1], [1, -0.95], random.normal(size=(steps, 1)), axis=0)
        led_by_news = lfilter([1], [1, -0.9], 3 * news * random.uniform(0.5, 1, agents) + shocks, 0)
        trending = shocks + np.arange(steps)[:, None] * random.normal(size=agents)
        tied = ns.simulate(linear_case(max(agents, 5), seed), steps, seed=seed)
        panels = (shocks, shocks.cumsum(axis=0), led_by_news, trending, tied)
        assert [step(panel) for panel in panels] == [1] * 5
