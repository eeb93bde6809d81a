import numpy as np
import pytest

import netsway as ns
from benchmarks.changing import led_team, new_leader
from benchmarks.verdict_cases import null_world
from netsway.analysis.changes.handover import _partial, _rivals, _sides, handover
from netsway.analysis.changes.timeline import Timeline
from tests.counting import at_least


def team(seed, turns=(), answer_noise=0.0, gaps=0.0, news=0.0):
    """Eight people follow the first, and from each of `turns` on the last, and then the fourth."""
    rng = np.random.default_rng(seed)
    views, shared = rng.normal(5, 1, 8), 0.0
    rows = [views]
    for step in range(399):
        now, shared = rows[-1], 0.8 * shared + news * rng.normal()
        pull = 0.35 * (now[[0, 7, 3][np.searchsorted(turns, step, "right")]] - now)
        rows.append(now + pull + 0.1 * (views - now) + shared + 0.5 * rng.normal(size=8))
    values = rows + answer_noise * rng.normal(size=(400, 8))
    return np.where(rng.random(values.shape) < gaps, np.nan, values)


def pooled(values, persistence=0.0):
    dynamics = ns.Network.from_scipy(np.zeros((2, 2)), dynamics="degroot").dynamics
    line = Timeline(ns.Observations(values), dynamics)
    return handover(line, 0, len(line.times), persistence)


@pytest.mark.parametrize(
    ("turn", "flaws"), [(340, {}), (300, {}), (200, {"answer_noise": 0.4}), (200, {"gaps": 0.2})]
)
def test_a_new_leader_of_a_small_noisy_team_is_found(turn, flaws):
    def right(seed):
        found = ns.changes(team(seed, [turn], **flaws))
        followed = found.networks[-1].to_scipy().sum(axis=1)
        return found.times == [pytest.approx(turn, abs=30)] and followed[0] <= followed[7] / 2

    assert at_least(4, map(right, range(5)))


def test_the_plan_contacts_the_last_of_three_leaders():
    values = team(0, [130, 260], answer_noise=0.3)
    assert ns.changes(values).times == pytest.approx([130, 260], abs=30)
    plan = ns.plan(ns.infer(values), values, goal=10, cap=0.2, contacts=1, horizon=5)
    assert list(plan.table()["agent"]) == [3]


@pytest.mark.parametrize("flaws", [{}, {"answer_noise": 0.4}, {"gaps": 0.2}, {"news": 0.4}])
def test_a_team_that_keeps_its_leader_shows_no_handover(flaws):
    for seed in range(20):
        assert pooled(team(seed, **flaws)) is None


def test_a_leader_whose_answers_turn_noisy_is_not_replaced():
    for seed in range(60):
        values = team(seed)
        values[250:, 0] += 1.5 * np.random.default_rng(seed).normal(size=150)
        assert pooled(values) is None


@pytest.mark.parametrize("seed", [41587001, 41587025, 41587038])
def test_a_new_leader_of_voters_is_found_though_the_two_seldom_disagree(seed):
    assert ns.changes(new_leader(seed, "voter")).times == [pytest.approx(700, abs=50)]


def test_an_older_change_of_leader_shows_once_strong_news_is_taken_out():
    teams = [led_team("news", seed, 200) for seed in range(10)]
    assert sum(pooled(values, 0.8) is not None for values in teams) >= 7
    assert not any(pooled(team(seed, news=0.4), 0.8) for seed in range(10))


def test_smooth_curves_have_no_leaders():
    for seed in range(10, 16):
        assert ns.changes(null_world("growth curves, no noise", seed, 5, 150)).times == []


def test_the_misfit_on_each_side_matches_least_squares():
    rows, cuts = np.random.default_rng(0).normal(size=(60, 4)), np.array([20, 35])
    misfit = _partial(_sides(rows, cuts)[0], 3)[..., 0, 0]
    for k, cut in enumerate(cuts):
        slow = [np.linalg.lstsq(side[:, :3], side[:, 3])[1][0] for side in np.split(rows, [cut])]
        assert misfit[:, k] == pytest.approx(slow)


def test_the_two_leaders_are_picked_out_of_a_crowd():
    rng = np.random.default_rng(0)
    controls, opinions = rng.normal(size=(200, 2)), rng.normal(size=(200, 30))
    opinions[:, 9] += 5 * controls[:, 1]  # Who only echoes a control leads nobody.
    moved = np.append(opinions[:120, 4], opinions[120:, 17]) + 3 * controls[:, 1]
    rows = np.column_stack([controls, opinions, moved + rng.normal(size=200)])
    assert _rivals(rows, 30, np.arange(201)) == [4, 17]
