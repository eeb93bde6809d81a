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
