import networkx as nx
import pandas as pd
import pytest

import netsway as ns
from netsway.simulation.cases import control_case
from tests.cli.running import netsway

CHAIN = {("Ana", "Bo"), ("Bo", "Cy")}


def pairs(table):
    return set(zip(table["source"], table["target"], strict=True))


def test_csv_is_the_librarys_edge_table_and_notes_go_to_stderr(chain):
    ran = netsway("infer", chain, "--format", "csv")
    assert pairs(ran.table) == CHAIN
    pd.testing.assert_frame_equal(ran.table, ns.infer(ns.read(chain)).edges(), check_dtype=False)
    assert ns.validate(ns.read(chain)).verdict in ran.err


def test_json_holds_the_ties_and_the_verdict(chain):
    answer = netsway("infer", chain, "--format", "json").json
    assert pairs(pd.DataFrame(answer["edges"])) == CHAIN
    assert answer["influence_found"] is True


def test_each_saved_form_holds_the_ties(chain):
    for name in ("net.netsway", "net.csv", "net.graphml"):
        assert netsway("infer", chain, "-o", name).status == 0
    assert pairs(ns.load("net.netsway").edges()) == pairs(pd.read_csv("net.csv")) == CHAIN
    assert set(nx.read_graphml("net.graphml").edges) == CHAIN
    assert ns.load("net.netsway").verdict in netsway("rank", "net.netsway").out


def test_an_exported_table_can_be_ranked_but_not_planned_on(chain):
    netsway("infer", chain, "-o", "net.csv")
    assert netsway("rank", "net.csv", "--format", "csv").table["agent"][0] == "Ana"
    ran = netsway("plan", "net.csv", "--goal", 1, "--budget", 1, "--cap", 0.2)
    assert ran.status == 2 and ".netsway" in ran.err


def test_rosters_limit_the_ties(chain, here):
    (here / "roster.csv").write_text("source,target\nBo,Ana\n")
    roster = ["infer", chain, "--format", "csv", "--candidates", "roster.csv"]
    assert ("Ana", "Bo") not in pairs(netsway(*roster).table)
    assert ("Ana", "Bo") in pairs(netsway(*roster, "--undirected").table)
    banned = netsway("infer", chain, "--format", "csv", "--forbidden", "ties.csv")
    assert not pairs(banned.table) & CHAIN


def test_by_fits_each_group_alone(chain):
    table = pd.read_csv(chain)
    turned = table.replace({"agent": {"Ana": "Cy", "Cy": "Ana"}})
    pd.concat([table.assign(town="north"), turned.assign(town="south")]).to_csv(
        "both.csv", index=False
    )
    found = netsway("infer", "both.csv", "--by", "town", "--format", "csv").table
    assert pairs(found[found["town"] == "north"]) == CHAIN
    assert pairs(found[found["town"] == "south"]) == {("Cy", "Bo"), ("Bo", "Ana")}
    assert (
        pairs(netsway("infer", "both.csv", "--where", "town=north", "--format", "csv").table)
        == CHAIN
    )
    assert netsway("infer", "both.csv", "--by", "town", "-o", "one.netsway").status == 2


@pytest.mark.parametrize("dynamics", ["voter", "logistic", "degroot"])
def test_what_simulate_writes_gives_its_network_back(here, dynamics):
    size = ["--agents", 12, "--steps", 2000]
    netsway("simulate", "--dynamics", dynamics, *size, "-o", "sim.csv", "--truth", "truth.csv")
    found = pairs(netsway("infer", "sim.csv", "--format", "csv", "--no-check").table)
    true = pairs(pd.read_csv("truth.csv"))
    assert 2 * len(found & true) / (len(found) + len(true)) > 0.9


def test_simulate_starts_from_the_opinions_of_the_nodes(chain, here):
    (here / "nodes.csv").write_text("id,opinion\nAna,1\nBo,0\nCy,0\n")
    flags = ["--nodes", "nodes.csv", "--dynamics", "degroot", "--steps", 3, "--format", "csv"]
    table = netsway("simulate", "ties.csv", *flags).table
    assert table.query("time == 2")["opinion"].tolist() == pytest.approx([1, 0.75, 0.25])


def test_the_triads_give_only_real_ties(outside_data):
    flags = "--run group --time round --opinion judgment --by condition --format csv"
    found = netsway("infer", outside_data / "triads/judgments.csv", *flags.split()).table
    real = pd.read_csv(outside_data / "triads/edges.csv")
    for condition, ties in real.groupby("condition"):
        assert {("C", "A")} <= pairs(found[found["condition"] == condition]) <= pairs(ties)


def test_a_scheduler_gives_the_local_answer(chain):
    from distributed import LocalCluster

    command = ["infer", chain, "--format", "csv", "--no-check"]
    quiet = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, **quiet) as cluster:
        remote = netsway(*command, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert remote.out == netsway(*command).out


def test_reading_flags_settle_a_doubtful_file(here):
    rows = [
        "when;note;Ana;Bo",
        "01/02/2024;x;0,1;0,5",
        "01/03/2024;y;0,2;0,4",
        "01/04/2024;z;0,4;0,3",
    ]
    (here / "wide.csv").write_text("\n".join(rows))
    flags = "--time when --ignore note --decimal , --no-check --format json --date-format"
    for order, unit in (("day-first", "month"), ("month-first", "day")):
        assert netsway("infer", "wide.csv", *flags.split(), order).json["unit"] == unit


def test_each_group_gets_its_own_part_of_a_roster(chain):
    table = pd.read_csv(chain)
    others = table.assign(group=3, agent=table["agent"] + "2")
    pd.concat([table.assign(group=1), table.assign(group=2), others]).to_csv("all.csv", index=False)
    ties = [(1, "Ana", "Bo"), (2, "Bo", "Cy"), (3, "Ana2", "Bo2")]
    roster = pd.DataFrame(ties, columns=["Group", "source", "target"])
    roster.to_csv("grouped.csv", index=False)
    roster.drop(columns="Group").to_csv("plain.csv", index=False)

    def run(*flags):
        return netsway("infer", "all.csv", "--no-check", "--format", "csv", *flags)

    found = run("--by", "group", "--candidates", "grouped.csv").table
    assert list(found.iloc[:, :3].itertuples(index=False, name=None)) == ties
    ran = run("--where", "group=3", "--candidates", "plain.csv")
    assert pairs(ran.table) == {("Ana2", "Bo2")}
    assert "Kept 1 of the 3 ties in the candidates roster" in ran.err
    kept = pairs(run("--where", "group=1", "--forbidden", "grouped.csv").table)
    assert kept & CHAIN == {("Bo", "Cy")}


def test_the_penalty_reaches_the_papers_method(here):
    data = ns.simulate(control_case(5), 8, period=0.5)
    data.to_frame().to_csv("flow.csv", index=False)
    ran = netsway("infer", "flow.csv", "--method", "glo", "--penalty", 0.1, "--format", "csv")
    expected = ns.infer(data, method="glo", penalty=0.1).edges()["weight"]
    assert ran.table["weight"].tolist() == pytest.approx(expected.tolist())
