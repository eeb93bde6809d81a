"""Groups with trends of their own, named or not, are no contagion."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import netsway as ns
from benchmarks import adoption_cases as cases
from netsway.cli.app import app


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


def test_a_wave_that_crosses_a_ring_is_no_contagion():
    rng = np.random.default_rng([1, 1])
    net = ns.infer(cases.cascades(np.zeros((30, 30)), 100, 10, rng, cases.waves(100, 30, rng)))
    assert not net.influence_found and not len(net.edges())


def test_small_cascades_with_delays_keep_their_ties_and_show_no_groups():
    chances = 1.5 * cases.hidden_ties(40, rng := np.random.default_rng(1))
    net = ns.infer(cases.dated(cases.delayed(chances, rng.integers(40, size=200), rng), rng))
    assert net.influence_found and not hidden(net)
    assert cases.f1(net.to_scipy().toarray(), chances[np.ix_(net.agents, net.agents)]) > 0.8


def dated(group, panel):
    run, agent = np.nonzero(panel[:, -1])
    when = panel.argmax(axis=1)[run, agent]
    return pd.DataFrame({"run": run, "agent": agent, "adopted": when, "camp": group[agent]})


def test_named_groups_serve_by_column_keyword_and_flag(tmp_path):
    group, panel = apart(1, 2, 40)
    (table := dated(group, panel)).to_csv(file := tmp_path / "t.csv", index=False)
    assert ns.read(table).groups is None
    for data in (ns.read(table, group="camp"), ns.read(table.rename(columns={"camp": "Village"}))):
        assert np.array_equal(*(pd.factorize(g)[0] for g in (data.groups, group[data.agents])))
    for net in (ns.infer(panel, groups=group), ns.infer(file, groups="camp")):
        assert not len(net.edges()) and not hidden(net)
    said = CliRunner().invoke(app, ["infer", str(file), "--group", "camp"]).output
    assert "Took 2 groups from the column camp" in said and "times of their own" not in said


def test_a_column_that_holds_no_groups_is_not_taken_for_them():
    table = dated(*apart(1, 2, 10)).assign(group=lambda table: table["run"] % 2)
    assert (data := ns.read(table)).groups is None and data.notes[0].kind == "mixed-groups"
    with pytest.raises(ns.NetswayError, match="in two groups"):
        ns.read(table, group="group")
    with pytest.raises(ns.NetswayError, match="no adoptions"):
        ns.infer(np.random.default_rng(0).random((20, 3)), groups=[0, 0, 1])
