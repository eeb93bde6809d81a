"""A change of leader, where opinions move at an uneven pace."""

import numpy as np
import pytest

import netsway as ns
from netsway.analysis.changes.handover import handover
from netsway.analysis.changes.succession import succession
from netsway.analysis.changes.timeline import Timeline
from netsway.errors import Message

TIME = np.arange(300)
PACES = {
    "weekends": np.where(TIME % 7 < 5, 1.3, 0.1),
    "early lull": np.where(abs(TIME - 100) < 40, 0.05, 1.0),
    "late rush": np.where(TIME > 255, 1.7, 0.3),
    "late lull": np.where(TIME > 255, 0.05, 1.0),
}
LED = ns.Network(
    agents=range(10),
    ties=0.3 * np.outer(TIME[:10] > 0, TIME[:10] == 0),
    dynamics="degroot",
    notes=(Message("The pace is uneven.", "paced"),),
)


def team(seed, pace, handed_over=np.inf):
    rng, opinions = np.random.default_rng(seed), np.zeros((len(TIME), 10))
    for t, x in enumerate(opinions[:-1]):
        pull = 0.3 * (x[int(t >= handed_over)] - x) - 0.14 * x
        opinions[t + 1] = x + pace[t] * pull + np.sqrt(pace[t]) * rng.normal(size=10)
    return Timeline(ns.Observations(opinions), LED.dynamics)


@pytest.mark.parametrize("pace", ["weekends", "early lull"])
def test_a_successor_is_found_at_an_uneven_pace(pace):
    found = [succession(team(seed, PACES[pace], 265), 0, LED) for seed in range(8)]
    assert sum(one is not None and one.successors[0] == 1 for one in found) >= 7


@pytest.mark.parametrize("pace", PACES)
def test_an_uneven_pace_is_no_change_of_leader(pace):
    for line in (team(seed, PACES[pace]) for seed in range(8)):
        assert succession(line, 0, LED) is None
        assert handover(line, 0, len(line.times), fit=LED) is None
