"""Where single ties cannot be told apart, `infer` weighs the roster as a whole."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import netsway as ns
from benchmarks.effect_cases import School
from netsway.inference.pooled.design import as_shares
from netsway.inference.pooled.numbers.estimator import NumberEstimator
from netsway.inference.pooled.numbers.single_ties import tie_chances
from netsway.inference.pooled.numbers.survey import Survey
from netsway.inference.pooled.weighed import is_pooled
from netsway.workflow.effect.study import Study

pytestmark = pytest.mark.usefixtures("each_fit_once", "no_placebo")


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


def test_single_ties_are_as_unsure_as_the_waves_leave_them():
    data, ties, _ = School(pull=0.3, people=500).survey(1)
    net = ns.infer(data, candidates=ties, check=False)
    edges = net.edges(0)
    assert is_pooled(net)
    assert len(edges) == len(ties)
    assert edges["probability"].between(0.2, 0.95).mean() > 0.99
    mean = (edges["weight"] * edges["probability"]).sum()
    assert mean == pytest.approx(net.ties.sum())
    assert net.uncertainty.samples.sum() / net.uncertainty.count == pytest.approx(mean, rel=0.05)


def test_faint_single_ties_do_not_hide_a_pull_that_is_found():
    data, ties, _ = School(answered=0.9).survey(701)  # Here they fit better than none.
    net = ns.infer(data, candidates=ties, check=False)
    assert net.attention.mean() == pytest.approx(net.terms()["value"].iloc[-1])
    assert net.attention.mean() > 0.15


def test_the_response_to_past_contacts_comes_from_the_pooled_fit():
    data, ties, _ = School(pull=0.3, push=1).survey(0)  # A spend of 0.2 toward 5 should move by 1.
    _, low, high = ns.infer(data, candidates=ties, goal=5, check=False).response
    assert 0.5 < low < 1 < high < 2


def test_decoys_on_the_roster_get_the_lower_chances_and_those_are_calibrated():
    data, ties, classes = School(pull=0.4, waves=40, friends=2).survey(1)
    decoys = ties.assign(source=ties.source // 50 * 50 + (ties.source + 7) % 50)
    design = Study(data, pd.concat([ties, decoys]), classes).design(pd.DataFrame(index=data.agents))
    shares, fit = as_shares(design.parts[0].ties[0]), NumberEstimator(data).careful(design)
    chances = tie_chances(Survey.of(data, design), fit, shares)
    real = csr_array((np.ones(len(ties)), (ties.target, ties.source)), shares.shape)
    real = real[shares.tocoo().coords]
    for rows in np.array_split(np.argsort(chances), 3):
        assert chances[rows].mean() == pytest.approx(real[rows].mean(), abs=0.15)
    assert chances[real > 0].mean() > chances[real == 0].mean() + 0.1


@pytest.mark.parametrize(("people", "finding"), [(100, "unclear"), (2000, "absent")])
def test_a_like_minded_roster_is_weighed_and_judged_as_the_peer_effect_is(people, finding):
    data, ties, _ = School(pull=0, people=people).survey(0)
    net = ns.infer(data, candidates=ties)
    assert net.finding == ns.peer_effect(data, ties).finding == finding
    assert "rule out no pull" not in net.verdict
    assert net.models.set_index("model")["score"]["degroot, one pull for the roster"] < 0


def test_a_candidate_who_was_never_surveyed_stops_no_fit():
    data, ties, _ = School(people=50, waves=4).survey(6)
    more = pd.concat([ties, pd.DataFrame({"source": [777], "target": [1]})])
    notes = ns.infer(data, candidates=more, check=False).notes
    assert [n.facts["agents"] for n in notes if getattr(n, "kind", "") == "unsurveyed"] == [[777]]
    named = pd.DataFrame(ties.source.to_numpy().reshape(50, 4)).add_prefix("friend")
    named.loc[0, "friend3"] = 777
    notes = ns.infer(data, candidates=named.reset_index(names="id"), check=False).notes
    assert [n.facts["codes"] for n in notes if getattr(n, "kind", "") == "nobody"] == [[777]]
