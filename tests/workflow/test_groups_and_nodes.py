from pathlib import Path

import pandas as pd
import pytest

import netsway as ns
from tests.cli.running import netsway

TIES = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"], "weight": 0.5})


@pytest.fixture
def towns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = ns.Network.from_edges(TIES, dynamics="degroot", scale=0.8, anchor=0.2, view=5, noise=0.3)
    tables = [ns.simulate(net, 200, start=5, seed=seed).to_frame() for seed in (0, 1)]
    table = pd.concat([tables[0].assign(town="north"), tables[1].assign(town="south")])
    table.to_csv("towns.csv", index=False)
    return table


def test_the_library_fits_groups_as_the_command_does(towns):
    roster = TIES[["source", "target"]].assign(town=["north", "north", "south"])
    roster.to_csv("roster.csv", index=False)
    nets = ns.infer_groups(ns.read_groups("towns.csv", "town"), by="town", candidates=roster)
    flags = "--by town --candidates roster.csv --format json"
    said = netsway("infer", "towns.csv", *flags.split()).json
    for town, sources in (("north", ["a", "b"]), ("south", ["c"])):
        rows = pd.DataFrame(said["edges"]).query("town == @town")
        assert rows["source"].tolist() == nets[town].edges()["source"].tolist() == sources
        assert rows["weight"].tolist() == pytest.approx(nets[town].edges()["weight"].tolist())
        assert said["groups"][town]["verdict"] == nets[town].verdict


def test_an_error_in_one_group_names_it(towns):
    towns.loc[(towns["town"] == "south") & (towns["agent"] == "d"), "opinion"] *= 10
    with pytest.raises(ns.NetswayError, match="town south: The answers of d"):
        ns.infer_groups(ns.read_groups(towns, "town"), by="town")


def test_a_table_of_agents_gives_names_and_opinions():
    people = pd.DataFrame({"id": list("dcba"), "name": list("DCBA"), "side": ["no"] * 3 + ["yes"]})
    net = ns.Network.from_edges(TIES)
    job = ns.with_nodes(net, people, opinion="side", values={"yes": 1, "no": 0})
    assert job.network.edges()["source"].tolist() == ["A", "B", "C"]
    assert job.opinions.to_dict() == {"A": 1, "B": 0, "C": 0, "D": 0}
    with pytest.raises(ns.NetswayError, match="Give opinion= one of") as refusal:
        ns.with_nodes(net, people, opinion="view")
    assert refusal.value.facts["choices"] == ["id", "name", "side"]


def test_marks_follow_the_new_names(towns):
    north = towns.query("town == 'north' and (agent != 'a' or time < 150)")
    north.drop(columns="town").to_csv("north.csv", index=False)
    pd.DataFrame({"id": list("abcd"), "name": list("ABCD")}).to_csv("people.csv", index=False)
    flags = "--nodes people.csv --goal 10 --cap 0.2 --contacts 4 --horizon 1 --format csv"
    assert set(netsway("plan", "north.csv", *flags.split()).table["agent"]) == {"B", "C", "D"}


@pytest.mark.parametrize(
    "roster",
    ["source,target\na,b\nb,c\nc,d\nx,a\n", "id,friend1,friend2\na,x,\nb,a,\nc,b,\nd,c,\n"],
)
def test_every_door_takes_a_rosters_file_that_names_someone_never_surveyed(towns, roster):
    towns.query("town == 'north'").drop(columns="town").to_csv("north.csv", index=False)
    Path("roster.csv").write_text(roster)
    net = ns.infer("north.csv", candidates="roster.csv")
    assert net.edges()["source"].tolist() == ["a", "b", "c"]
    assert any("never surveyed: x" in note for note in net.notes)
    assert ns.validate("north.csv", candidates="roster.csv").verdict == net.verdict
    assert ns.changes("north.csv", network=net, candidates="roster.csv").times == []
    ran = netsway("changes", "north.csv", "--candidates", "roster.csv")
    assert ran.status == 0 and "never surveyed: x" in ran.out
    watched = ns.Monitor("north.csv", candidates="roster.csv").network
    task = {"goal": 10, "budget": 1, "cap": 0.2, "gap": 50, "start": [1, 2, 3, 4]}
    steered = ns.steer(net, candidates="roster.csv", **task).network
    for found in (net, watched, steered):
        assert sum("never surveyed: x" in note for note in found.notes) == 1
        assert set(found.edges(0)["source"]) == {"a", "b", "c"}
    assert ns.Monitor(net, learn=100, candidates="roster.csv").network is net
