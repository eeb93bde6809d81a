from functools import cache

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.changing import UPSETS, decoy, led_team
from netsway.analysis.changes.losses import _beside_news
from netsway.analysis.changes.succession import succession
from netsway.analysis.changes.successor_odds import Crowd, _forecasts
from netsway.analysis.changes.timeline import Timeline
from netsway.model.parameters import News
from tests.analysis.test_handover import team


def contacted(net, values):
    goal = 1 if net.binary else 10
    plan = ns.plan(net, np.zeros(values.shape[1]), goal=goal, cap=0.2, contacts=1, horizon=5)
    return list(plan.table()["agent"])


@cache
def lately():
    return ns.infer(values := team(2, [375])), values


@pytest.mark.parametrize("kind", ["degroot", "consensus", "voter", "logistic"])
def test_the_plan_contacts_a_leader_who_took_over_30_steps_ago(kind):
    values = led_team(kind, 6, 30)
    net = ns.infer(values)
    assert net.finding == "found"
    assert contacted(net, values) == [7]


def test_the_ties_that_were_passed_on_are_listed_and_saved(tmp_path):
    net, values = lately()
    found = ns.changes(values)
    assert found.times == [pytest.approx(375, abs=8)]
    by_kind = found.edges.groupby("change")["source"].agg(set).to_dict()
    assert by_kind == {"appeared": {7}, "vanished": {0}}
    assert net.edges().query("source == 7")["weight"].median() == pytest.approx(0.35, abs=0.06)
    drawn = np.mean([draw.ties.toarray() for draw in net.draws(net.uncertainty.count)], axis=0)
    assert drawn == pytest.approx(net.ties.toarray(), abs=0.04)
    assert ns.validate(values).verdict == net.verdict
    net.save(tmp_path / "team.netsway")
    pd.testing.assert_frame_equal(ns.load(tmp_path / "team.netsway").edges(), net.edges())


def test_a_forbidden_tie_is_not_passed_on():
    edges = ns.infer(lately()[1], forbidden=pd.DataFrame({"source": [7], "target": [2]})).edges(0)
    assert 2 not in set(edges.query("source == 7")["target"])
    assert len(edges.query("source == 7 and probability > 0.5")) >= 5


def test_the_order_of_the_columns_and_the_units_change_nothing():
    net, values = lately()
    other = ns.infer(100 + 10 * values[:, ::-1])
    assert other.ties.toarray()[::-1, ::-1] == pytest.approx(net.ties.toarray(), abs=1e-3)


@pytest.mark.parametrize("upset", UPSETS)
def test_a_late_upset_is_no_change_of_leader(upset):
    star = np.outer(np.arange(8) == 0, np.arange(8) > 0) * 0.35
    net = ns.Network.from_scipy(star, dynamics="degroot")
    for seed in range(0, 15, 3):
        values = led_team("degroot", seed, 0 if upset == "nothing" else 25, upset, steps=200)
        assert succession(Timeline(ns.Observations(values), net.dynamics), 0, net) is None


@pytest.mark.parametrize("seed", [600, 622])
def test_a_few_dissents_that_nobody_copied_are_no_change_of_leader(seed):
    votes = decoy("lasting campaign", "voter", seed, 3000)  # Nearly all vote yes by the end.
    assert not ns.changes(votes).times


def deserted(heeded, neighbourly=0.0):
    """For the last 30 steps, the followers of 0 turn to what is `heeded` of the opinions."""
    rng = np.random.default_rng(3)
    views, pull = rng.normal(size=16), 0.35 * (np.arange(16) > 0)
    rows = [views]
    for step in range(300):
        now = rows[-1]
        move = pull * ((now[0] if step < 270 else heeded(now)) - now) + 0.1 * (views - now)
        move[1:] += neighbourly * (np.roll(now[1:], 1) - now[1:])
        rows.append(now + move + rng.normal(0, 0.5, 16))
    return ns.infer(np.array(rows))


@pytest.mark.parametrize("heeded", [np.mean, np.array], ids=["the mean", "themselves"])
def test_no_successor_is_named_where_nobody_took_over(heeded):
    net = deserted(heeded, 0.35)
    assert [note.facts["agents"] for note in net.notes if note.kind == "carried-over"] == [[0]]
    assert net.edges()["source"].value_counts().max() <= 3
    assert len(net.edges()) >= 15


def test_the_verdict_on_ties_that_are_gone_is_not_carried_over():
    net = deserted(np.array)
    assert "changed" in [note.kind for note in net.notes]
    assert net.finding != "found"


@pytest.mark.parametrize("seed", [9007, 9018])
def test_the_plan_contacts_a_leader_who_took_over_25_steps_ago_amid_strong_news(seed):
    values = led_team("news", seed, 25)
    assert contacted(ns.changes(values).networks[-1], values) == [values.shape[1] - 1]


@pytest.mark.parametrize(("kind", "seed"), [("town", 41587002), ("news", 41587003)])
def test_a_flood_of_noise_in_the_leaders_answers_names_no_successor(kind, seed):
    assert ns.changes(led_team(kind, seed, 25, "noisy leader")).times == []


def test_the_forecasts_match_least_squares():
    rng = np.random.default_rng(0)
    controls, heard, moved = (rng.normal(size=shape) for shape in ((60, 3), (60, 4, 2), 60))
    fast = _forecasts(Crowd(moved, controls, heard, moved, None, [45], False))
    for k in range(3):
        inputs = np.column_stack([heard[:, 0], heard[:, k + 1, 0], controls])
        slopes = np.linalg.lstsq(inputs[:45], moved[:45])[0]
        assert fast.errors[:, k] == pytest.approx(moved - inputs @ slopes, abs=1e-6)
        assert fast.gaps[:, k] == pytest.approx(
            (heard[:, k + 1] - heard[:, 0]) @ slopes[:2], abs=1e-6
        )
        assert fast.pull[k] == pytest.approx(slopes[0])
        assert 1 / fast.precision[k] == pytest.approx(
            np.linalg.inv(inputs[:45].T @ inputs[:45])[0, 0]
        )


def test_the_loss_beside_news_is_that_of_the_joint_normal_distribution():
    rng = np.random.default_rng(0)
    errors, variance = rng.normal(size=(3, 6, 4)), rng.uniform(0.5, 2, (6, 4))
    news, rows = News(rng.normal(size=(2, 4)), np.array([0.8, 0.3])), np.array([0, 9, 1, 10, 2, 11])
    apart, covariance = np.abs(rows[:, None] - rows), np.diag(variance.ravel())
    for loadings, kept in zip(news.loadings, news.persistence, strict=True):
        covariance += np.kron(
            (apart < 3) * kept**apart / (1 - kept**2), np.outer(loadings, loadings)
        )
    slow = [one @ np.linalg.solve(covariance, one) / 2 for one in errors.reshape(3, -1)]
    fast = _beside_news(errors, 1 / variance, news, rows[:, None] == rows + 1)
    assert fast.sum(axis=1) == pytest.approx(slow)


@pytest.mark.parametrize("delay", [0, 2])
def test_a_successor_is_found_among_many_whatever_the_origin_and_the_delay(delay):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 600))
    for step in range(3, 200):
        values[step, 1:21] += 0.5 * values[step - 1 - delay, 0 if step <= 170 else 555]
    ties = pd.DataFrame({"source": 0, "target": range(1, 21), "weight": 0.5, "delay": delay})
    net = ns.Network.from_edges(ties, agents=range(600), dynamics="degroot")
    found = succession(Timeline(ns.Observations(1e3 + 1e-3 * values), net.dynamics), 0, net)
    assert (found.leader, found.successors[0]) == (0, 555)
    assert found.moment == pytest.approx(170, abs=8)
