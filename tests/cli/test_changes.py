import pandas as pd
import pytest

import netsway as ns
from benchmarks.changing import rewired
from tests.cli.running import netsway


@pytest.fixture(scope="module")
def votes(tmp_path_factory):
    values, _ = rewired("voter", 300, [0, 1200, 2500], agents=15, links=5)
    days = pd.date_range("2018-01-01", periods=len(values), name="date")
    path = tmp_path_factory.mktemp("changes") / "votes.csv"
    pd.DataFrame(values.astype(int), days).add_prefix("p").to_csv(path)
    return path


@pytest.fixture(scope="module")
def found(votes):
    return ns.changes(votes)


def test_the_command_gives_what_the_library_finds(votes, found, tmp_path):
    (day,) = (str(time.date()) for time in found.times)
    ran = netsway("changes", votes, "-o", saved := tmp_path / "changes.csv")
    assert f"The ties changed at {day}" in ran.out
    assert list(pd.read_csv(saved)["source"]) == list(found.edges["source"])
    assert netsway("changes", votes, "--format", "json").json["times"][0].startswith(day)


def test_plan_uses_the_present_network_and_says_so(votes, found):
    ran = netsway("plan", votes, "--goal", 1, "--budget", 1, "--cap", 0.2, "--brief")
    assert str(found.times[0].date()) in ran.out
    assert "present network" in ran.out


def test_a_window_follows_the_information_of_the_pairs_that_move_most(votes):
    flags = "--window", 500, "--stride", 250, "--pairs", 3, "--format", "csv"
    table = netsway("changes", votes, *flags).table
    sliding = ns.sliding_information(ns.read(votes), 500, stride=250)
    assert len(table) == 3 * len(sliding.times)
    for pair, rows in table.groupby(["source", "target"]):
        assert rows["information"].to_numpy() == pytest.approx(sliding.pair(*pair), rel=1e-4)


def test_a_short_table_cannot_tell(tmp_path):
    (path := tmp_path / "short.csv").write_text("time,a,b\n0,0.1,0.5\n1,0.2,0.4\n2,0.3,0.4\n")
    ran = netsway("changes", path, "--format", "json")
    assert ran.json == {"edges": [], "times": [], "checked": False}
    assert "Cannot tell" in ran.err


def test_mistakes_are_explained(votes, tmp_path):
    (edges := tmp_path / "edges.csv").write_text("source,target\na,b\n")
    for arguments, words in [((edges,), "is a network"), ((votes, "--stride", 5), "--window")]:
        ran = netsway("changes", *arguments)
        assert ran.status == 2
        assert words in ran.err
