"""The library, the commands and the page give one network, verdict, ranking and plan."""

import json
import re
from io import StringIO

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.simulation.cases import linear_case, voter_case
from netsway.workflow import check
from tests.cli.running import netsway

pytestmark = pytest.mark.usefixtures("each_fit_once")

TASK = {"goal": 1, "cap": 0.2, "contacts": 2, "campaigns": 2, "horizon": 3}
FLAGS = [word for key, value in TASK.items() for word in (f"--{key}", value)]
FINDINGS = {"steady": "found", "changed": "found", "changed votes": "found", "strangers": "absent"}
FINDINGS |= {"short": "unclear"}


def answers(world):
    def halves(case, steps):
        return np.vstack([ns.simulate(case(8, seed), steps, seed=seed).values for seed in (0, 1)])

    untied = linear_case(8).replace(ties=np.zeros((8, 8)), anchor=0.1)
    return {
        "steady": lambda: ns.simulate(linear_case(8), 300).values,
        "changed": lambda: halves(linear_case, 200),
        "changed votes": lambda: halves(voter_case, 1000),
        "strangers": lambda: ns.simulate(untied, 2000, start=0).values,
        "short": lambda: np.random.default_rng(0).random((3, 8)),
    }[world]().round(6)


@pytest.fixture(scope="module", params=FINDINGS)
def world(request):
    return request.param


@pytest.fixture(scope="module")
def file(world, tmp_path_factory):
    path = tmp_path_factory.mktemp("doors") / "opinions.csv"
    pd.DataFrame(1 * answers(world), columns=list("abcdefgh")).rename_axis("time").to_csv(path)
    return path


@pytest.fixture(scope="module")
def net(file):
    return ns.infer(file)


def same(table, other):
    assert len(table) == len(other)
    if len(table):
        pd.testing.assert_frame_equal(table, other, check_dtype=False, atol=1e-9)


def downloads(page):
    saved = re.findall(r'(?s)data-csv="(.*?)".*?json">(.*?)</script>', page.read_text("utf-8"))
    return {name: pd.read_csv(StringIO(json.loads(text))) for name, text in saved}


def test_one_network_and_verdict(world, file, net):
    saved = file.with_suffix(".netsway")
    said = netsway("infer", file, "-o", saved, "--format", "json").json
    same(pd.DataFrame(said["edges"]), net.edges())
    same(ns.load(saved).edges(), net.edges())
    assert net.finding == said["finding"] == FINDINGS[world]
    for other in (ns.load(saved), ns.validate(file), ns.validate(file, network=net)):
        assert (other.finding, other.verdict) == (net.finding, net.verdict)


@pytest.mark.filterwarnings("ignore:The data")
def test_one_ranking_or_none(file, net):
    said = netsway("rank", file, "--horizon", 3, "--format", "json").json
    assert said["finding"] == net.finding
    ranking = ns.influence(net, 3).reset_index()
    same(pd.DataFrame(said["influence"]), ranking if net.influence_found else ranking.head(0))


def test_one_plan(file, net):
    data, said = ns.read(file), netsway("plan", file, *FLAGS, "--brief", "--format", "json").json
    plans = [ns.next_campaign(file, **TASK).plan, ns.next_campaign(data, net, **TASK).plan]
    for plan in (ns.plan(net, data, **TASK), *plans):
        assert [row["agent"] for row in said["spend"]] == plan.table()["agent"].tolist()
        for name in ("cost", "gain", "gain_low", "gain_high"):
            assert said[name] == pytest.approx(getattr(plan, name))
        assert said["spillover"] == plan.spillover == net.influence_found


@pytest.mark.usefixtures("unrendered")
def test_one_page(file, net):
    plan, pages = (
        ns.plan(net, ns.read(file), **TASK),
        [file.with_name(n) for n in ("a.htm", "b.htm")],
    )
    ns.report(file, pages[0], **TASK)
    assert netsway("report", file, *FLAGS, "-o", pages[1]).status == 0
    for tables in map(downloads, pages):
        spend = tables["spend"].sort_values(["campaign", "agent"])
        assert spend["agent"].tolist() == plan.table()["agent"].tolist()
        assert ("influence" in tables) == net.influence_found
        if net.influence_found:
            same(tables["influence"].iloc[:, :4], ns.influence(net, 3).reset_index())


def test_one_history(world, file, net):
    times = ns.changes(file).times
    assert netsway("changes", file, "--format", "json").json["times"] == times
    assert bool(times) == world.startswith("changed") == any("last changed" in n for n in net.notes)


def test_without_the_check_the_whole_table_is_fitted(world, file, net):
    whole = ns.infer(file, check=False)
    said = netsway("infer", file, "--no-check", "--format", "json").json
    same(pd.DataFrame(said["edges"]), whole.edges())
    assert whole.finding is said["finding"] is None
    assert whole.edges().equals(net.edges()) != world.startswith("changed")
    assert len(netsway("rank", file, "--no-check", "--format", "csv").table) == 8


@pytest.mark.usefixtures("unrendered")
def test_every_door_carries_on_the_same_campaigns_after_a_change(tmp_path):
    table = ns.Observations(answers("changed"), agents=list("abcdefgh")).to_frame()
    table["spend"] = 0.2 * ((table["time"] == 397) & table["agent"].isin(["a", "b"]))
    table.to_csv(file := tmp_path / "opinions.csv", index=False)
    progress = ns.next_campaign(file, **TASK)
    said = netsway("plan", file, *FLAGS, "--brief", "--format", "json").json
    shown = downloads(ns.report(file, tmp_path / "page.html", **TASK))["spend"]
    assert progress.done == said["progress"]["done"] == 1
    assert progress.plan.cost == pytest.approx(said["cost"])
    expected = {(2, agent) for agent in progress.spend.index[progress.spend > 0]}
    for spend in (pd.DataFrame(said["spend"]), shown):
        assert set(zip(spend["campaign"], spend["agent"], strict=True)) == expected
    assert any("last changed" in note for note in progress.plan.network.notes)


def test_after_a_change_the_network_is_the_later_one():
    wrong = []
    for seed in range(0, 10, 2):
        nets = {k: voter_case(8, k) for k in (seed, seed + 1)}
        early, late = (ns.simulate(one, 1000, seed=k).values for k, one in nets.items())
        fits = ns.infer(np.vstack([early, late])), ns.infer(late, check=False), nets[seed + 1]
        found, alone, true = (one.to_scipy() != 0 for one in fits)
        assert (found != alone).sum() <= 1  # A cut a few steps off can tip a faint tie.
        wrong.append((found != true).sum())
    # Of 24 ties. A fit that ignores the change gets about 20 wrong, and chance alone 0 to 3.
    assert np.mean(wrong) <= 1


def test_reusing_an_array_does_not_change_a_pending_verdict():
    net = ns.infer(array := answers("steady"))
    array[:] = np.random.default_rng(0).random(array.shape)
    assert net.verdict == ns.infer(answers("steady")).verdict


@pytest.mark.parametrize("kind", [bool, np.int8, float])
def test_a_pending_verdict_gets_the_votes_as_they_were(monkeypatch, kind):
    votes = np.random.default_rng(0).random((5, 37)).T < 0.5
    net = ns.infer(array := votes.astype(kind))
    array[:], judged, judge = 0, [], check.judge
    monkeypatch.setattr(check, "judge", lambda *given: judged.append(given[0]) or judge(*given))
    assert net.finding != "found"
    np.testing.assert_array_equal(judged[0].values, votes.astype(kind), strict=True)


def test_the_verdict_is_worked_out_once_and_only_when_needed(monkeypatch):
    calls, judge = [], check.judge
    monkeypatch.setattr(check, "judge", lambda *given: calls.append(1) or judge(*given))
    net = ns.infer(answers("steady"))
    repr(net), net.edges(), net.draws(2), net.forecast(np.zeros(8))
    assert not calls
    assert (net.replace(notes=()).finding, net.finding, len(calls)) == ("found", "found", 1)
