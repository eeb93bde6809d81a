import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.model.findings import Verdict
from netsway.simulation.cases import control_case
from tests.cli.running import netsway

USUAL = ("--goal", 1, "--cap", 0.2)


@pytest.fixture
def given(tmp_path):
    edges, nodes = tmp_path / "edges.csv", tmp_path / "nodes.csv"
    edges.write_text("source,target\na,b\nb,a\nb,c\nc,d\nd,c\nd,b\n")
    nodes.write_text("id,opinion,fee,town\na,0.1,1,X\nb,0.3,2,X\nc,0.5,1,Y\nd,0.2,3,Y\n")
    return edges, "--nodes", nodes


def test_flags_give_the_librarys_plan(given):
    flags = "--budget 1 --price fee --cap 0.2,a=0 --gap 1,3 --horizon 2 --per-person 2"
    result = netsway("plan", *given, "--goal", 1, *flags.split(), "--format", "json").json
    nodes = pd.read_csv(given[2], index_col="id")
    expected = ns.plan(
        ns.Network.from_edges(given[0]),
        nodes["opinion"],
        goal=1,
        budget=1,
        price=nodes["fee"],
        cap={"a": 0, "b": 0.2, "c": 0.2, "d": 0.2},
        gap=[1, 3],
        horizon=2,
        per_person=2,
    )
    assert (result["cost"], result["bound"]) == pytest.approx((expected.cost, expected.bound))
    assert sum(row["outlay"] for row in result["spend"]) == pytest.approx(1)


def test_people_get_the_comparisons(given):
    ran = netsway("plan", *given, *USUAL, "--contacts", 1, "--budget-curve", "--least-budget", 0.7)
    for words in ("buys 1 contact ", "really half", "even spread", "other budgets", "least that"):
        assert words in ran.out


@pytest.mark.parametrize("source", ["column", "file", "found"])
def test_groups_come_from_a_column_a_file_or_the_network(given, tmp_path, source):
    (file := tmp_path / "towns.csv").write_text("who,town\na,X\nb,X\nc,Y\nd,Y\n")
    groups = {"column": "town", "file": file, "found": 2}[source]
    ran = netsway("plan", *given, *USUAL, "--budget", 0.4, "--groups", groups, "--format", "csv")
    assert ran.table[["spend", "contacts"]].to_numpy().tolist() == [[0.2, 2]]
    assert "reduced network" in ran.err


def test_goals_and_budgets_by_group(given):
    flags = "--groups town --goal X=0,Y=1 --cap 0.2 --group-budgets X=0,Y=0.2 --horizon 0"
    table = netsway("plan", *given, *flags.split(), "--format", "csv").table
    assert table[["group", "spend"]].to_numpy().tolist() == [["Y", 0.1]]


def test_the_same_command_serves_each_week(tmp_path):
    net, rows = control_case(6, 1, keep_tree=True), []  # Here the first campaign spends.
    opinions, file = np.random.default_rng(1).random(6), tmp_path / "weeks.csv"
    command = ("plan", file, *USUAL, "--budget", 1.2, "--campaigns", 3, "--format", "json")
    for week, date in enumerate(pd.date_range("2030-01-07", periods=10, freq="7D")):
        rows.append(pd.DataFrame({"date": date, "agent": list("abcdef"), "opinion": opinions}))
        rows[-1]["spend"] = 0.0
        pd.concat(rows).to_csv(file, index=False)
        if week >= 6:
            result = netsway(*command).json
            assert result["progress"]["done"] == week - 6
            assert result["progress"]["spent"] == pytest.approx(pd.concat(rows)["spend"].sum())
            for row in result["spend"]:
                if row["campaign"] == week - 5:
                    assert pd.Timestamp(row["time"]) == date
                    rows[-1].loc[rows[-1]["agent"] == row["agent"], "spend"] = row["spend"]
        moved = opinions + rows[-1]["spend"].to_numpy() / 2 * (1 - opinions)
        opinions = net.forecast(moved, 0.4).to_numpy()
    assert result["spend"] == []
    assert result["progress"]["moved"][0] == pytest.approx(0.1, abs=0.02)
    assert result["progress"]["left"] == pytest.approx(0)


def test_a_network_without_detectable_influence_is_called_so(tmp_path):
    file = tmp_path / "net.netsway"
    control_case(6, 1).replace(verdict=Verdict("absent", "Nothing was found.")).save(file)
    said = netsway("plan", file, *USUAL, "--budget", 1).out
    assert "Nothing was found." in said
    assert "No influence between people could be confirmed" in said


def test_congress_is_told_why_six_members_get_everything(outside_data):
    edges, nodes = (outside_data / "congress" / name for name in ("edges.csv", "nodes.csv"))
    ran = netsway("plan", edges, "--nodes", nodes, *USUAL, "--budget", 9, "--format", "csv")
    assert len(ran.table) == 6
    for words in ("listen to nobody", "--horizon", "equally far", "left unspent"):
        assert words in ran.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--budget 1", "--goal"),
        ("--goal 1 --cap 0.2", "--budget"),
        ("--goal 1 --cap 0.2 --budget -1", "budget is -1"),
        ("--goal 1 --cap 2 --budget 1", "cap is 2"),
        ("--goal 1 --cap a=x --budget 1", "NAME=NUMBER"),
        ("--goal 1 --cap 0.2,zed=0 --budget 1", "Unknown agent"),
        ("--goal 1 --cap 0.2 --budget 1 --price town", "price"),
        ("--goal 1 --cap 0.2 --budget 1 --groups city", "no column"),
        ("--goal 1 --cap 0.2 --contacts some", "contacts is"),
        ("--goal 1 --cap 0.2 --budget 1 --horizon 1,2", "horizon"),
    ],
)
def test_bad_flags_leave_the_output_alone(given, tmp_path, flags, message):
    (output := tmp_path / "plan.csv").write_text("kept")
    ran = netsway("plan", *given, *flags.split(), "-o", output)
    assert (ran.status, output.read_text()) == (2, "kept")
    assert message in ran.err


def test_a_table_too_short_to_tell_does_not_deny_influence(tmp_path):
    (tmp_path / "two.csv").write_text("time,A,B,C\n1,0.1,0.5,0.9\n2,0.2,0.5,0.7\n")
    said = netsway("plan", tmp_path / "two.csv", *USUAL, "--budget", 1, "--format", "json").json
    assert said["finding"] == "unclear" and not said["spillover"]
    assert any("could be confirmed" in note for note in said["notes"])
