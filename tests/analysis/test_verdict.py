"""The verdict is right whatever the fit claims."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.town_cases import KINDS, town
from benchmarks.trust_cases import survey
from benchmarks.verdict_cases import WORLDS, bold_verdict, null_world
from netsway.analysis.validation import judge
from netsway.analysis.verdict.factors import FactorProjection
from netsway.analysis.verdict.surprises import _filter
from netsway.inference.kernels import fading_sum
from netsway.inference.options import FitOptions
from netsway.simulation.cases import control_case, linear_case


def blind_verdict(answers):
    data = ns.Observations(answers)
    no_ties = np.zeros((len(data.agents),) * 2)
    return judge(data, ns.Network(agents=data.agents, ties=no_ties), FitOptions())


def test_influence_is_seldom_found_among_strangers_of_any_kind():
    sizes = (2, 200), (5, 200), (30, 120), (40, 12)
    verdicts = [
        (kind, bold_verdict(null_world(kind, 77, *size))) for kind in WORLDS for size in sizes
    ]
    claims = [kind for kind, verdict in verdicts if verdict.influence_found]
    assert len(claims) == len(set(claims)) <= len(verdicts) / 50
    assert all(one.influence_found or "do not rely" in one.verdict for _, one in verdicts)


def test_like_minded_neighbours_are_no_influence():
    for answers, roster in map(survey, range(4)):
        assert not bold_verdict(answers, candidates=roster).influence_found


@pytest.mark.parametrize("kind", KINDS)
def test_influence_is_found_in_every_kind_of_town(kind):
    assert bold_verdict(town(kind, 77).answers).finding == "found"


def test_a_few_waves_of_many_people_show_influence_along_a_roster():
    net = linear_case(600, 1)
    data = ns.simulate(net, 8, start=ns.simulate(net, 50).latest(), seed=1)
    assert judge(data, net, FitOptions(candidates=net.edges())).influence_found


def test_a_crowd_is_found():
    net = ns.Network(
        agents=range(40), ties=np.zeros((40, 40)), dynamics="degroot", openness=0.4,
        loudness=1 / 40, anchor=0.1, noise=0.1,
    )  # fmt: skip
    assert judge(ns.simulate(net, 400), net, FitOptions()).influence_found


def test_a_group_that_follows_one_speaker_for_a_few_rounds_is_found():
    rng = np.random.default_rng(0)
    rounds = [rng.normal(size=(6, 30))]
    for _ in range(2):
        now = rounds[-1]
        rounds.append(now + 0.4 * (now[:, [7]] - now) + rng.normal(0, 0.4, now.shape))
    assert "one of its members" in bold_verdict(np.stack(rounds, axis=1)).verdict


def test_one_tie_among_many_people_is_found():
    tie = pd.DataFrame({"source": [1234], "target": [567], "weight": [0.6]})
    options = {"dynamics": "degroot", "anchor": 0.3, "noise": 1.0}
    net = ns.Network.from_edges(tie, agents=range(3000), **options)
    assert judge(ns.simulate(net, 500), net, FitOptions()).influence_found


def test_one_run_without_shocks_shows_influence():
    assert ns.validate(ns.simulate(control_case(), 30, period=0.2)).influence_found


def test_a_long_record_of_strangers_rules_out_a_pull_that_matters():
    verdict = bold_verdict(town("plain", 0, 2000, pull=0).answers)
    assert verdict.finding == "absent"
    assert 0 < verdict.ruled_out < 0.05
    assert verdict.verdict.startswith("No influence")
    assert f"under {np.ceil(100 * verdict.ruled_out):.0f}%" in verdict.verdict


@pytest.mark.parametrize("kind", KINDS)
def test_a_real_pull_is_never_ruled_out(kind):
    for steps, pull in ((12, 1), (52, 1), (300, 0.4)):
        verdict = blind_verdict(town(kind, 1, steps, pull=pull).answers)
        assert verdict.finding == "unclear"
        assert not verdict.ruled_out < 0.3 * pull


@pytest.mark.parametrize(("pull", "finding"), [(1, "unclear"), (0, "absent")])
def test_a_pull_across_small_gaps_alone_is_not_ruled_out(pull, finding):
    answers = town("bounded", 3, 900, agents=20, pull=pull).answers
    holes = np.where(np.random.default_rng(0).random(answers.shape) < 0.05, np.nan, answers)
    for table in (answers, 100 + 20 * answers, holes.reshape(3, 300, 20)):
        verdict = blind_verdict(table)
        assert verdict.finding == finding
        assert not verdict.ruled_out < 0.3 * pull


@pytest.mark.parametrize(("answers", "steps"), [("noisy", 700), ("Likert", 500)])
def test_nor_is_it_where_the_answers_blur_those_gaps(answers, steps):
    place = town(f"bounded+{answers}", 0, steps)
    _, listener, source = np.nonzero(place.weights)
    heeded = np.abs(place.history[:, listener] - place.history[:, source]) < place.tolerance
    closed = heeded.mean(axis=0) @ place.weights[0, listener, source] / len(place.view)
    assert blind_verdict(place.answers).ruled_out > closed > 0.1


def test_strangers_who_answer_with_noise_are_still_known_for_strangers():
    assert blind_verdict(town("strangers+noisy", 2, 2000).answers).finding == "absent"


def test_a_pull_behind_heavy_noise_or_in_slow_motion_is_not_ruled_out():
    opinions = town("plain", 2, 1000).answers
    noisy = opinions + np.random.default_rng(0).normal(0, 3, opinions.shape)
    slow = ns.simulate(control_case().replace(noise=0.1, anchor=0.1), 2000, period=0.01).values
    smooth = ns.simulate(control_case(), 300, period=0.02).values
    assert [blind_verdict(x).finding for x in (noisy, slow, smooth)] == ["unclear"] * 3


def test_units_and_the_order_of_columns_change_nothing():
    answers = town("sporadic", 3, pull=0).answers
    one, other = blind_verdict(answers), blind_verdict(1000 * answers[:, ::-1] - 7)
    assert one.ruled_out == pytest.approx(other.ruled_out)


def test_the_filter_matches_conditioning_a_normal():
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.integers(1, 4, 12)).astype(float)
    answers = rng.normal(3, 1, (12, 1))
    answers[[4, 7]] = np.nan
    periods, quiet = np.diff(times, prepend=-np.inf), np.zeros((12, 1), bool)
    left, stance, weight, _ = _filter(answers, quiet, periods, np.zeros(12, np.int64), 0.8, 0.6)
    hidden = 0.6 * 0.8 ** np.abs(times - times[:, None])
    covariance, known = hidden + 0.4 * np.eye(12) + 1e7, np.flatnonzero(np.isfinite(answers))
    for count in range(1, len(known)):
        past, t = known[:count], known[count]
        solved = np.linalg.solve(covariance[np.ix_(past, past)], answers[past, 0])
        miss = answers[t, 0] - covariance[t, past] @ solved
        assert left[t, 0] / weight[t, 0] == pytest.approx(miss, abs=1e-4)
        assert stance[t - 1, 0] == pytest.approx(hidden[t - 1, past] @ solved, abs=1e-4)
    assert fading_sum(answers[:3], 0.5)[2] == pytest.approx([0.25, 0.5, 1] @ answers[:3])


def test_the_projection_removes_factors_and_any_diagonal():
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(2, 12, 2))
    shared = left @ rng.normal(size=(2, 12)) + rng.normal(size=(12, 2)) @ right.T
    assert np.abs(FactorProjection(left, right)(shared + np.diag(rng.normal(size=12)))).max() < 1e-6
