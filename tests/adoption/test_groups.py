"""Groups with trends of their own, named or not, are no contagion."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks import adoption_cases as cases


def apart(seed, groups, runs=80):
    """Return groups of 12 with no ties, whom each run reaches at dates of their own."""
    rng, size = np.random.default_rng(seed), 12 * groups
    base = cases.own_starts(runs, 12, group := rng.permutation(size) % groups, rng)
    return group, cases.cascades(np.zeros((size, size)), runs, 12, rng, base, seeds=0)


def hidden(net):
    return [note.facts["members"] for note in net.notes if note.kind == "hidden-groups"]


@pytest.mark.parametrize("groups", [2, 4])
def test_unnamed_groups_are_found_and_give_no_ties(groups):
    group, panel = apart(groups, groups)
    net = ns.infer(panel)
    assert net.finding == "unclear" and not len(net.edges())
    assert sorted(hidden(net)[0]) == sorted(np.flatnonzero(group == k).tolist() for k in set(group))


def test_nor_does_a_roster_that_runs_mostly_within_them():
    group, panel = apart(0, 2)
    chance = np.where(group[:, None] == group, 0.3, 0.03) * (1 - np.eye(24))
    listed = np.argwhere(np.random.default_rng(0).random(chance.shape) < chance)
    net = ns.infer(panel, candidates=pd.DataFrame(listed, columns=["source", "target"]))
    assert not net.influence_found and not len(net.edges())


def test_leaders_with_followers_are_ties_and_no_hidden_groups():
    chances = np.zeros((24, 24))
    chances[np.arange(24) // 8 * 8, np.arange(24)] = 0.3 * (np.arange(24) % 8 > 0)
    net = ns.infer(cases.cascades(chances, 100, 8, np.random.default_rng(0), 0.02, seeds=0.1))
    assert net.influence_found and not hidden(net)
    assert cases.f1(net.to_scipy().toarray(), chances) > 0.9
