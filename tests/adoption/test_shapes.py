"""The one effect of a roster keeps a plan's promise, whatever its shape."""

import numpy as np
import pytest

import netsway as ns
from benchmarks import adoption_cases as cases


def keeps_its_promise(net, chances, **world):
    plan = ns.plan(net, goal=1, cap=1, contacts=5, horizon=12)
    real = cases.added(chances, plan.spend[0].to_numpy(), 12, 100, **world) / len(chances)
    return plan.gain_low < real < plan.gain_high and 1 / 1.5 < plan.gain / real < 1.5


@pytest.mark.parametrize(("chance", "contagious", "latency"), [(0.1, np.inf, 3), (0.3, 1, 0)])
def test_ties_of_equal_chance_that_act_late_or_once(chance, contagious, latency):
    memory = {"contagious": contagious, "latency": latency}
    chances, ties, data = cases.roster_study(600, np.random.default_rng(2), chance, **memory)
    carried = ns.peer_effect(data, ties).network(ties, agents=range(600))
    for net in (carried, ns.infer(data, candidates=ties)):
        assert (net.contagion.contagious, net.contagion.latency) == (contagious, latency)
        assert net.influence_found and net.edges()["weight"].mean() == pytest.approx(
            chance, rel=0.2
        )
    assert keeps_its_promise(net, chances, **memory)


def test_people_with_more_sources_who_adopt_sooner_alone_do_not_swell_it():
    base = 0.003 * (1 + (cases.hidden_ties(600, np.random.default_rng(3)) > 0).sum(axis=0))
    chances, ties, data = cases.roster_study(600, np.random.default_rng(3), 0.1, base, True)
    assert keeps_its_promise(ns.infer(data, candidates=ties), chances, base=base)
