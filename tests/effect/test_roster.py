"""Where single ties cannot be told apart, `infer` weighs the roster as a whole."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.effect_cases import School


def test_a_rosters_pull_is_the_peer_effect_and_reaches_forecasts_and_plans(tmp_path):
    whole, ties, _ = School(pull=0.3, waves=9).survey(0)
    data = whole.select(rows=slice(8))
    ns.infer(data, candidates=ties).save(tmp_path / "school.netsway")
    net = ns.load(tmp_path / "school.netsway")
    assert net.finding == "found"
    assert "one pull for the roster" in net.models.query("chosen")["model"].item()
    assert net.attention == pytest.approx(ns.peer_effect(data, ties).estimate)
    assert ns.plan(net, data, goal=9, cap=0.2, contacts=5, horizon=3).spillover
    errors = [np.std(guess - whole.values[-1]) for guess in (net.forecast(data), data.latest())]
    assert errors[0] < 0.95 * errors[1]


def test_a_like_minded_roster_is_weighed_and_not_chosen():
    data, ties, _ = School(pull=0).survey(0)
    net = ns.infer(data, candidates=ties)
    assert net.finding != "found"
    assert net.models.set_index("model")["score"]["degroot, one pull for the roster"] < 0


def test_a_candidate_who_was_never_surveyed_stops_no_fit():
    data, ties, _ = School(people=50, waves=4).survey(6)
    more = pd.concat([ties, pd.DataFrame({"source": [777], "target": [1]})])
    notes = ns.infer(data, candidates=more, check=False).notes
    assert [n.facts["agents"] for n in notes if getattr(n, "kind", "") == "unsurveyed"] == [[777]]
