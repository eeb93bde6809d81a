"""No output replaces an input."""

import os
from pathlib import Path

import pytest

import netsway as ns
from tests.cli.running import netsway

PLAN = "plan ties.csv --goal 1 --cap 0.2 --budget 1"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ties.csv").write_text("source,target\na,b\n")
    Path("values.csv").write_text("agent,value\na,1\nb,1\n")
    Path("opinions.csv").write_text("time,a,b\n1,0.1,0.5\n2,0.2,0.4\n3,0.3,0.4\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    yield
    assert {path: path.read_bytes() for path in before} == before


def refused(command):
    ran = netsway(*command.split())
    return ran.status == 2 and "is an input" in ran.err


@pytest.mark.parametrize(
    "flag", ["goal", "price", "cap", "weights", "groups", "per-person", "nodes"]
)
def test_a_plan_keeps_the_files_of_its_flags(flag):
    flags = {"goal": 1, "cap": 0.2, "budget": 1, flag: "values.csv", "output": "./values.csv"}
    assert refused("plan ties.csv " + " ".join(f"--{k} {v}" for k, v in flags.items()))


@pytest.mark.parametrize(
    "command",
    [
        "infer opinions.csv --candidates ties.csv -o ties.csv",
        "rank opinions.csv --forbidden ties.csv -o ties.csv",
        "simulate opinions.csv --candidates ties.csv --truth ties.csv",
        "simulate ties.csv --truth ties.csv",
        "effect opinions.csv --covariates values.csv -o values.csv",
    ],
)
def test_rosters_networks_and_covariates_are_kept(command):
    assert refused(command)


@pytest.mark.skipif(os.name != "posix", reason="needs links")
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_to_an_input_is_that_input(link):
    link("values.csv", "other.csv")
    link("opinions.csv", "page.html")
    assert refused(f"{PLAN} --price values.csv -o other.csv")
    assert refused(f"{PLAN} --price other.csv -o values.csv")
    assert refused("report opinions.csv -o page.html")
    with pytest.raises(ns.NetswayError, match="is an input"):
        ns.report("opinions.csv", "page.html")


def test_two_outputs_need_two_names():
    ran = netsway("simulate", "-o", "new.csv", "--truth", "./new.csv")
    assert ran.status == 2 and not Path("new.csv").exists()


@pytest.mark.parametrize("path", ["opinions.csv", "ties.csv"])
def test_the_library_keeps_what_a_report_reads(path):
    with pytest.raises(ns.NetswayError, match="is an input"):
        ns.report("opinions.csv", path, candidates=Path("ties.csv"))


def test_an_earlier_output_is_replaced():
    Path("plan.csv").write_text("old")
    assert netsway(*PLAN.split(), "--price", "values.csv", "-o", "plan.csv").status == 0
    assert Path("plan.csv").read_text().startswith("campaign")
