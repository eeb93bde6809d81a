"""Tables with one flaw each. In the team, Ana and Bo lead six others, on a scale of 0 to 10."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.simulation.cases import control_case
from tests.cli.running import netsway

CASES = Path(__file__).parent / "cases"
TASK = {"goal": 10, "cap": 0.2, "contacts": 2, "horizon": 28}


@cache
def planned(name, **task):
    flags = [word for key, value in (task or TASK).items() for word in (f"--{key}", value)]
    return netsway("plan", CASES / name, *flags, "--brief", "--format", "json")


def contacted(ran):
    return {row["agent"] for row in ran.json["spend"]}


def pairs(net):
    return set(net.edges()[["source", "target"]].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def team():
    return ns.infer(CASES / "team.csv")


def test_the_team_is_led_by_ana_and_bo():
    ran = planned("team.csv")
    assert contacted(ran) == {"Ana", "Bo"}
    assert ran.json["finding"] == "found"
    assert ran.json["cost"] == pytest.approx(5.65, abs=0.15)


@pytest.mark.parametrize("name", ["team-last-99.csv", "team-one-99.csv", "team-two-99s.csv"])
def test_a_code_is_named_and_reaches_no_result(name, team):
    ran, data = planned(name), ns.read(CASES / name)
    assert ran.err.count("missing: 99") == 1 and ran.json["finding"] == "found"
    assert contacted(ran) == {"Ana", "Bo"}
    assert ran.json["cost"] == pytest.approx(planned("team.csv").json["cost"], abs=0.05)
    for net in (ns.infer(data), ns.infer(data, check=False)):
        assert net.set_aside == (99,) and "99" in net.notes[0]
        assert len(pairs(net) ^ pairs(team)) <= 1
        for opinions in (data, data.latest()):
            assert ns.plan(net, opinions, **TASK).cost == pytest.approx(ran.json["cost"], abs=0.05)
    assert ns.validate(data).finding == "found"
    assert ns.changes(data).times == []


def test_codes_in_an_array_are_kept_out_of_the_bootstrap(team):
    runs = ns.simulate(team, 20, runs=6, start=4).to_numpy()
    runs[1, 5, 2] = runs[4, 9, 3] = np.nan
    clean, coded = (ns.bootstrap(x, resamples=20) for x in (runs, np.nan_to_num(runs, nan=-99)))
    pd.testing.assert_frame_equal(clean.edges(), coded.edges())


def test_someone_who_left_is_named_and_not_contacted(tmp_path):
    ran, data = planned("team-ana-left.csv"), ns.read(CASES / "team-ana-left.csv")
    assert len(contacted(ran) - {"Ana"}) == 2
    assert "No longer answering: Ana" in ran.err
    ns.infer(data).save(tmp_path / "net.netsway")
    for net in (ns.infer(data, check=False), ns.load(tmp_path / "net.netsway")):
        assert not ns.plan(net, data.latest(), **TASK).spend.loc["Ana"].any()


def test_an_earlier_network_does_not_send_a_campaign_to_someone_who_has_left_since(team):
    progress = ns.next_campaign(CASES / "team-ana-left.csv", team, **TASK)
    assert progress.spend["Ana"] == 0 and progress.spend.sum() == pytest.approx(0.4)


@pytest.mark.parametrize("command", ["infer", "rank", "changes", "communities", "infer --no-check"])
def test_another_scale_stops_every_command(command):
    ran = netsway(*command.split(), CASES / "team-hal-out-of-100.csv")
    assert ran.status == 2 and "Hal" in ran.err and "scale" in ran.err


@pytest.mark.parametrize(
    "door",
    [ns.infer, ns.validate, ns.changes, ns.bootstrap, lambda data: ns.next_campaign(data, **TASK)],
)
def test_another_scale_stops_the_library(door):
    with pytest.raises(ns.NetswayError) as refusal:
        door(CASES / "team-hal-out-of-100.csv")
    assert refusal.value.facts["agents"] == ["Hal"]


@pytest.mark.parametrize("answer", [10, 4, 0])
@pytest.mark.parametrize("horizon", [None, 28])
def test_someone_who_always_gives_one_answer_does_not_rank_first(answer, horizon):
    table = pd.read_csv(CASES / "always-ten.csv").assign(Same=answer)
    net = ns.infer(table)
    assert ns.influence(net, horizon).index[0] in ("Ana", "Bo")
    assert list(net.left_out) == ["Same"]


def test_rank_names_the_one_who_always_answers_ten():
    ran = netsway("rank", CASES / "always-ten.csv", "--format", "csv")
    assert ran.table["agent"][0] in ("Ana", "Bo")
    assert "neither ranked nor contacted: Same" in ran.err


def test_staying_put_for_a_few_waves_is_no_mark():
    answers = np.random.default_rng(0).integers(1, 6, 40) + np.zeros((4, 1))
    answers[2:, :15] = 3
    assert not ns.infer(answers, check=False).left_out


@pytest.mark.filterwarnings("ignore:The data cannot show influence")
@pytest.mark.parametrize("seed", range(3))
def test_leaders_who_never_move_are_found_where_there_is_no_noise(seed):
    ties = control_case(10, seed).edges().query("target not in (0, 1)")
    truth = ns.Network.from_edges(ties[["source", "target", "weight"]], agents=range(10))
    net = ns.infer(ns.simulate(truth, 100, period=0.1, seed=seed))
    assert not net.left_out
    assert ns.influence(net).index[0] == ns.influence(truth).index[0]


def test_a_new_leader_is_found_and_contacted():
    path, task = CASES / "leader-changes.csv", {"goal": 1, "cap": 0.2, "contacts": 1, "horizon": 5}
    (when,) = ns.changes(path).times
    assert abs(when - 700) <= 15
    assert contacted(planned(path.name, **task)) == {"p9"}
    assert ns.plan(ns.infer(path), ns.read(path), **task).spend[0].idxmax() == "p9"
