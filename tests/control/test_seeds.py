import pandas as pd
import pytest

import netsway as ns
from benchmarks.planning_seeds import GRAPHS, TARGET, share_of_lead

LIST = pd.DataFrame([("Ana", "Bo"), ("Bo", "Cy"), ("Cy", "Di")], columns=["source", "target"])


@pytest.mark.parametrize("kind", ["nominations", "scale-free, undirected"])
def test_default_seeds_come_near_the_best_under_a_contagion(kind):
    assert share_of_lead([GRAPHS[kind](45, seed) for seed in range(8)], runs=400) >= TARGET


def test_a_bare_list_is_judged_at_a_near_horizon_and_the_budget_is_spent():
    net = ns.Network.from_edges(LIST)
    best = ns.plan(net, goal=1, cap=0.5, contacts=3)
    assert (best.objective, best.horizon, best.contacts) == ("final", net.default_horizon, 3)
    assert "near-horizon" in [note.kind for note in best.notes]
    assert ns.evaluate(net, None, best.spend, goal=1) == pytest.approx(best.cost)
    lasting = ns.plan(net, goal=1, cap=0.5, contacts=3, objective="lasting")
    assert lasting.table()["agent"].tolist() == ["Ana"]


def test_naming_nobody_makes_nobody_a_better_seed():
    net = ns.Network.from_edges([("Ana", "Bo"), ("Cy", "Di"), ("Eli", "Cy")])
    ana, cy = (ns.evaluate(net, None, {name: 1}, goal=1) for name in ("Ana", "Cy"))
    assert ana == pytest.approx(cy)
