"""`plan --network`: a table of opinions beside a network that was not fitted to it."""

import pandas as pd
import pytest

import netsway as ns
from tests.cli.running import netsway

PLAN = ("--goal", 1, "--cap", 0.5, "--budget", 1, "--campaigns", 2, "--network", "n.netsway")
TABLE = pd.DataFrame(
    {"time": [1, 1, 2, 2], "agent": [*"abab"], "opinion": [0.1, 0.2, 0.5, 0.3], "spend": 0.0}
)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ns.Network.from_edges([("a", "b", 0.5)], dynamics="degroot").save("n.netsway")
    TABLE.assign(spend=[0.7, 0, 0, 0]).to_csv("table.csv", index=False)


def test_the_plan_spends_what_the_table_leaves_of_the_budget():
    table = netsway("plan", "table.csv", *PLAN, "--format", "csv").table
    assert table[["campaign", "agent"]].to_numpy().tolist() == [[2, "a"]]
    assert table["spend"].tolist() == pytest.approx([0.3])


@pytest.mark.parametrize("given", [("n.netsway",), ("table.csv", "--dynamics", "voter")])
def test_what_the_network_makes_idle_is_refused(given):
    ran = netsway("plan", *given, *PLAN)
    assert ran.status == 2 and "--network" in ran.err


def test_someone_who_is_not_in_the_network_is_named():
    TABLE.replace("b", "Cy").to_csv("table.csv", index=False)
    ran = netsway("plan", "table.csv", *PLAN)
    assert ran.status == 2 and "Cy" in ran.err
