"""`plan` takes the table in any form that `infer` does, and screens it as `infer` would."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.simulation.cases import linear_case

CASES = Path(__file__).parent / "cases"
TASK = {"goal": 10, "cap": 0.2, "contacts": 2, "horizon": 28}


@pytest.fixture(scope="module")
def team():
    return ns.infer(CASES / "team.csv")


def test_someone_who_left_after_the_fit_is_not_contacted(team):
    newer = ns.read(CASES / "team-ana-left.csv")
    best = ns.plan(team, newer, **TASK)
    assert "Ana" not in set(best.table()["agent"])
    assert best.cost == ns.next_campaign(newer, team, **TASK).plan.cost


def test_missing_from_a_short_table_is_not_leaving(team):
    recent = ns.read(CASES / "team-ana-left.csv").select(rows=slice(-2, None))
    assert "Ana" in set(ns.plan(team, recent, **TASK).table()["agent"])


def test_another_scale_in_a_newer_table_is_refused(team):
    with pytest.raises(ns.NetswayError, match="Hal"):
        ns.plan(team, CASES / "team-hal-out-of-100.csv", **TASK)


def test_a_long_or_a_wide_frame_is_a_history(team):
    long = pd.read_csv(CASES / "team.csv", parse_dates=["date"])
    wide = long.pivot(index="date", columns="agent", values="opinion")
    expected = ns.plan(team, CASES / "team.csv", **TASK).cost
    assert [ns.plan(team, form, **TASK).cost for form in (long, wide)] == [expected] * 2


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_numbered_samples_are_not_taken_for_agents(form):
    net = linear_case(12)
    answers = np.random.default_rng(0).random((5, 12))
    assert ns.plan(net, form(answers), **TASK).cost == ns.plan(net, answers[-1], **TASK).cost


def test_a_forecast_takes_a_history_in_any_form(team):
    long = pd.read_csv(CASES / "team.csv", parse_dates=["date"])
    wide = long.pivot(index="date", columns="agent", values="opinion")
    expected = team.forecast(ns.read(CASES / "team.csv"), 14)
    for form in (CASES / "team.csv", str(CASES / "team.csv"), long, wide):
        pd.testing.assert_series_equal(team.forecast(form, 14), expected)


def test_a_present_opinion_far_off_the_scale_is_unknown(team):
    now = ns.read(CASES / "team.csv").latest()
    wild, unknown, top = (
        ns.plan(team, now.mask(now.index == "Hal", value), **TASK) for value in (99, np.nan, 10)
    )
    assert wild.cost == unknown.cost != top.cost
    assert wild.notes[0].kind == "opinions-off-scale" and wild.notes[0].facts["agents"] == ["Hal"]
    assert "opinions-off-scale" not in [note.kind for note in top.notes]


def test_present_opinions_that_are_all_off_the_scale_are_named_and_used(team):
    best = ns.plan(team, pd.Series(50.0, team.agents), **TASK)
    assert "opinions-off-scale" in [note.kind for note in best.notes] and best.cost > 10


def test_someone_who_comes_back_is_contacted_again(tmp_path):
    ns.infer(CASES / "team-ana-left.csv").save(tmp_path / "older.netsway")
    older, gone = ns.load(tmp_path / "older.netsway"), ns.read(CASES / "team-ana-left.csv")
    assert not ns.plan(older, CASES / "team.csv", **TASK).network.left_out
    for table in (gone, gone.select(rows=slice(-2, None))):
        assert list(ns.plan(older, table, **TASK).network.left_out) == ["Ana"]


@pytest.mark.filterwarnings("ignore:The data cannot show influence")
def test_someone_filled_forward_has_left(team):
    wide = pd.read_csv(CASES / "team-ana-left.csv", parse_dates=["date"])
    wide = wide.pivot(index="date", columns="agent", values="opinion")
    wide.loc["2024-12-23", "Ana"] = np.nan  # An honest repeat, which filling would hide.
    filled, empty = ns.infer(wide.ffill()), ns.infer(wide)
    assert list(filled.left_out) == ["Ana"]
    assert "filled-forward" in [note.kind for note in filled.notes]
    pd.testing.assert_frame_equal(ns.influence(filled), ns.influence(empty))
    assert "Ana" not in set(ns.plan(team, wide.ffill(), **TASK).table()["agent"])


def test_one_other_answer_does_not_make_a_leader_of_someone_constant():
    table = pd.read_csv(CASES / "always-ten.csv", parse_dates=["date"])
    table.loc[0, "Same"] = 9
    net = ns.infer(table)
    assert net.left_out == {"Same": "nearly always answers 10"}
    assert ns.influence(net).index[0] in ("Ana", "Bo")
