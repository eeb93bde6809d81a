"""People who follow one event after waits of their own are told from a real chain of ties."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks import adoption_cases as cases


@pytest.mark.parametrize("camps", [False, True])
def test_own_waits_give_no_ties_and_a_plan_counts_on_no_spread(camps):
    rng = np.random.default_rng(0)
    share = 0.9 * cases.tastes(80, 16, rng)[:, 0] ** camps
    net = ns.infer(cases.dated(cases.own_waits(80, 16, rng, 0.5, share, 0.2), rng))
    assert net.finding == "unclear" and not len(net.edges())
    assert ns.plan(net, goal=1, cap=1, contacts=2, horizon=10).adopters.added <= 2


def test_nor_does_a_roster_from_the_early_to_the_late():
    when = cases.own_waits(60, 16, rng := np.random.default_rng(1), 0.5, 0.9)
    order = np.argsort(np.ma.masked_invalid(when).mean(axis=0))
    ties, table = pd.DataFrame({"source": order[:-3], "target": order[3:]}), cases.dated(when, rng)
    effect = ns.peer_effect(table, ties)
    assert effect.finding == "unclear" and "own-waits" in [note.kind for note in effect.notes]
    assert ns.infer(table, candidates=ties).finding == "unclear"


@pytest.mark.parametrize("sign", ["late", "missing"])
def test_a_late_or_missing_source_shows_real_ties_that_keep_one_order(sign):
    rng, when, chances = np.random.default_rng(2), np.zeros((120, 20)), np.zeros((20, 20))
    for follower in range(1, 20):
        chances[source := (follower - 1) // 2, follower] = 1
        waits = {
            "late": rng.geometric(0.5, 120),
            "missing": np.where(rng.random(120) < 0.8, 2, np.inf),
        }
        when[:, follower] = when[:, source] + waits[sign]
    net = ns.infer(cases.dated(when, rng))
    assert net.influence_found
    assert cases.f1(net.to_scipy().toarray(), chances[np.ix_(net.agents, net.agents)]) > 0.9
