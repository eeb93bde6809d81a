"""Several villages in one edge list."""

import pandas as pd
import pytest

import netsway as ns
from tests.cli.running import netsway

# Both villages number their people from 1. The north is a star of six, and the south a pair.
NORTH = pd.DataFrame({"source": 1, "target": range(2, 7), "village": "north"})
TIES = pd.concat([NORTH, pd.DataFrame({"source": [2], "target": [1], "village": "south"})])
PEOPLE = pd.DataFrame({"id": [*range(1, 8), 1, 2], "village": ["north"] * 7 + ["south"] * 2})
PLAN = ("--goal", 1, "--cap", 0.5, "--contacts", 1, "--format", "csv")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TIES.to_csv("ties.csv", index=False)
    PEOPLE.to_csv("people.csv", index=False)


def test_each_village_is_ranked_as_if_it_were_alone():
    table = netsway("rank", "ties.csv", "--by", "village", "--format", "csv").table
    alone = ns.influence(ns.Network.from_edges(NORTH))["influence"].tolist()
    assert table.query("village == 'north'")["influence"].tolist() == pytest.approx(alone)
    assert table.groupby("village")["agent"].first().tolist() == ["north/1", "south/2"]


def test_where_picks_the_people_of_the_table_of_agents_too():
    flags = ("--nodes", "people.csv", "--where", "village=north", "--format", "csv")
    assert sorted(netsway("rank", "ties.csv", *flags).table["agent"]) == list(range(1, 8))


def test_each_village_has_its_own_contacts_unless_the_budget_is_shared():
    by = ("--by", "village", "--nodes", "people.csv")
    assert netsway("plan", "ties.csv", *by, *PLAN).table["agent"].tolist() == ["north/1", "south/2"]
    shared = netsway("plan", "ties.csv", *by, "--shared", "--listed", "south/2", *PLAN)
    assert shared.table[["village", "agent"]].to_numpy().tolist() == [["north", "north/1"]]
    assert "your list" in shared.err


def test_values_by_agent_may_name_those_of_any_village():
    flags = ("--by", "village", "--goal", 1, "--contacts", 1, "--cap", "0.5,south/2=0")
    agents = netsway("plan", "ties.csv", *flags, "--format", "csv").table["agent"]
    assert agents.tolist() == ["north/1", "south/1"]


def test_a_village_of_a_saved_network_keeps_its_draws():
    ties = pd.DataFrame({"source": [*"aax"], "target": [*"bcy"], "weight": 0.4})
    net = ns.Network.from_edges(ties, dynamics="degroot", anchor=0.1, noise=1)
    whole = ns.infer(ns.simulate(net, 500, seed=0), check=False)
    whole.replace(openness=0).save("both.netsway")
    pd.DataFrame({"id": [*"abcxy"], "place": [1, 1, 1, 2, 2]}).to_csv("where.csv", index=False)
    flags = ("--nodes", "where.csv", "--where", "place=2", "--format", "csv")
    table = netsway("rank", "both.netsway", *flags).table
    assert table["agent"].tolist() == ["x", "y"]
    assert (table["low"] < table["high"]).all()


def test_an_unknown_column_is_refused():
    ran = netsway("rank", "ties.csv", "--by", "town")
    assert ran.status == 2
    assert "--by town" in ran.err


def test_those_to_exclude_may_be_of_any_village():
    flags = ("--by", "village", "--goal", 1, "--contacts", 1, "--cap", 0.5, "--exclude", "south/2")
    agents = netsway("plan", "ties.csv", *flags, "--format", "csv").table["agent"]
    assert agents.tolist() == ["north/1", "south/1"]


def test_villages_of_an_untested_network_are_ranked_with_the_same_caveat():
    ties = pd.DataFrame({"source": [*"ax"], "target": [*"by"], "weight": 0.4})
    net = ns.Network.from_edges(ties, dynamics="degroot", anchor=0.1, noise=1)
    ns.infer(ns.simulate(net, 200, seed=0), check=False).replace(openness=0).save("n.netsway")
    pd.DataFrame({"id": [*"abxy"], "place": [1, 1, 2, 2]}).to_csv("where.csv", index=False)
    ran = netsway("rank", "n.netsway", "--nodes", "where.csv", "--by", "place")
    assert "this order may be chance" in " ".join((ran.out + ran.err).split())
