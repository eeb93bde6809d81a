"""The verdict and the searches for change, where the ties hold while all else is unsteady."""

import numpy as np
import pytest

import netsway as ns
from benchmarks.verdict_cases import bold_verdict
from netsway.analysis.changes.handover import handover
from netsway.analysis.changes.succession import succession
from netsway.analysis.changes.timeline import Timeline

TIME = np.arange(300)[:, None]
BURSTS = np.where(TIME % 50 < 15, 1.8, 0.1)


def town(rng, pull=0.18, people=30):
    ties = np.zeros((people, people))
    for listener in range(people):
        ties[listener, rng.choice(np.delete(np.arange(people), listener), 2, replace=False)] = pull
    return ties


def team(people=10):
    ties = np.zeros((people, people))
    ties[1:, 0] = 0.35
    return ties


def opinions(rng, ties, pace=1.0, size=1.0, views=0.0, steps=300):
    shocks = rng.normal(size=(steps, len(ties))) * size
    pace, views, x = np.broadcast_to(pace, (steps, 1)), views + 0 * shocks, 0 * shocks
    for t in range(steps - 1):
        pull = ties @ x[t] - ties.sum(1) * x[t] + 0.14 * (views[t] - x[t])
        x[t + 1] = x[t] + pace[t] * pull + np.sqrt(pace[t]) * shocks[t]
    return x


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "world", [{"size": 0.3 + 3 * np.exp(-TIME / 50)}, {"pace": BURSTS}], ids=["calming", "bursts"]
)
def test_influence_is_found_through_turbulence_and_not_among_strangers(world, seed):
    rng = np.random.default_rng(seed)
    assert bold_verdict(opinions(rng, town(rng), **world)).influence_found
    assert not bold_verdict(opinions(rng, town(rng, 0), **world)).influence_found


def test_noisy_strangers_who_move_in_bursts_show_no_influence():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        answers = opinions(rng, town(rng, 0), BURSTS) + rng.normal(0, 0.5, (300, 30))
        assert not bold_verdict(answers).influence_found


def test_a_lull_at_the_end_is_no_handover():
    dynamics = ns.Network(agents=range(10), ties=team(), dynamics="degroot").dynamics
    for seed in range(12):
        answers = opinions(np.random.default_rng(seed), team(), np.where(TIME > 280, 0.001, 1))
        line = Timeline(ns.Observations(answers), dynamics)
        assert handover(line, 0, len(line.times)) is None


def test_a_late_shift_of_views_names_no_successor():
    for seed in (10, 25, 29, 46):  # Here a bystander would explain the shift best.
        rng = np.random.default_rng(seed)
        ties = town(rng)
        answers = opinions(rng, ties, views=(TIME > 280) * rng.normal(6, 2, 30))
        net = ns.Network(agents=range(30), ties=ties, dynamics="degroot")
        assert succession(Timeline(ns.Observations(answers), net.dynamics), 0, net) is None


@pytest.mark.parametrize("later", [0.3, 1.8])
def test_another_pace_raises_no_alarm_and_hides_no_rewiring(later):
    rng = np.random.default_rng(0)
    ties = town(rng)
    history = opinions(rng, ties, steps=600)
    assert not ns.Monitor(history).update(opinions(rng, ties, later, steps=400))
    assert ns.Monitor(history).update(opinions(rng, town(rng), later, steps=int(500 / later)))
