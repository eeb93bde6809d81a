import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from netsway import Observations
from netsway.data.screening.constant import constant_answers
from netsway.data.screening.departures import departed
from netsway.data.screening.scales import other_scale
from netsway.data.screening.values import screen_values


def drifting(shocks, memory=0.8):
    for t in range(1, len(shocks)):
        shocks[t] += memory * shocks[t - 1]
    return shocks


def team(seed=0, steps=100, people=8):
    return (4 + drifting(np.random.default_rng(seed).normal(0, 0.4, (steps, people)))).round(1)


def likert(top=5):
    return np.random.default_rng(0).integers(1, top + 1, (40, 12)).astype(float)


SCATTERED = np.random.default_rng(1).random((40, 12)) < 0.08


@pytest.mark.parametrize(
    ("clean", "cells", "wrong"),
    [
        (team(), (50, 2), 99),
        (team(), (-1, 0), 99),
        (team(), (0, 0), -99),
        (team(), ([30, 31], 0), 99),
        (team(), ([30, 31], 0), 55),
        (team(), (slice(20, 80), slice(0, 5)), 999),
        (team(), (slice(None), 3), 99),
        (team(), ([3, 9, 40, 70], [0, 1, 2, 3]), [98, 99, 1234, -9]),
        (team(), (50, 2), 43),
        (team() * 10, ([5, 9], 2), -99),
        (team() * 10, ([5, 9], 2), 999),
        ((team() * 10).round(), np.random.default_rng(0).random((100, 8)) < 0.03, 99),
        (team() * 10.1, np.random.default_rng(0).random((100, 8)) < 0.03, 88),
        (team() + 1000, (50, 2), 0),
        (team(steps=4), (2, 2), 99),
        (team().astype(np.float32), ([5, 6, 7], 2), 99.9),
        (likert(), SCATTERED, 9),
        (likert(7), SCATTERED, 9),
        (likert(), SCATTERED, -1),
        (likert(), (7, 7), -9),
        (likert(), (7, 7), 9),
        (likert(7), ([7, 9], 7), [9, -1]),
        (likert(), (7, 7), 44),
        (likert(2) - 1, SCATTERED, 9),
    ],
)
def test_codes_and_slips_are_removed_and_named(clean, cells, wrong):
    spoiled, expected = clean.copy(), clean.copy()
    spoiled[cells], expected[cells] = wrong, np.nan
    screened = screen_values(Observations(spoiled))
    assert_array_equal(screened.data.values, expected)
    assert screened.values == pytest.approx(np.unique(wrong))
    assert f"{np.max(wrong):g}" in screened.note and screened.note in screened.data.notes
    assert not np.isnan(spoiled).any()


def test_small_integers_and_topics_are_screened():
    answers = likert().astype(np.int8)
    answers[3, 3] = 99
    percent = np.full((40, 12), 60.0) + likert() * 7
    percent[5, 5] = 99
    screened = screen_values(Observations({"a": answers, "b": percent}))
    assert np.argwhere(np.isnan(screened.data.values)).tolist() == [[3, 3]]
    assert screen_values(Observations(answers)).values == (99,)


def with_cells(values, cells, value):
    values[cells] = value
    return values


HONEST = {
    "normal": lambda rng: rng.normal(size=(100, 8)),
    "t2": lambda rng: rng.standard_t(2, (100, 8)),
    "cauchy": lambda rng: rng.standard_cauchy((100, 8)),
    "cauchy shocks": lambda rng: drifting(rng.standard_cauchy((100, 8)), 0.5),
    "guesses": lambda rng: rng.lognormal(3, 1.5, (4, 40)).round(),
    "counts": lambda rng: rng.negative_binomial(0.3, 0.2, (60, 10)).astype(float),
    "transient": lambda rng: drifting(with_cells(rng.normal(size=(200, 8)), (0, 0), 300), 0.25),
    "start": lambda rng: drifting(with_cells(rng.normal(size=(200, 8)), 0, 99), 0.5),
    "event": lambda rng: with_cells(rng.normal(size=(200, 8)), 50, rng.normal(40, 1, 8)),
    "percent": lambda rng: with_cells(rng.normal(40, 3, (99, 8)).round(), ([4, 9, 30], 1), 99),
    "zealot": lambda rng: with_cells(rng.normal(12, 2, (99, 8)).round(), (slice(None), 1), 99),
    "slider": lambda rng: (55 + drifting(rng.normal(0, 8, (100, 8)))).round().clip(0, 99),
    "fives": lambda rng: 5 * (7 + drifting(rng.normal(0, 0.8, (100, 8)))).round(),
    "camp": lambda rng: with_cells(rng.normal(40, 3, (99, 8)).round(), np.s_[30:60, :4], 99),
    "one ten": lambda rng: with_cells(rng.integers(2, 5, (99, 8)), (4, 1), 10),
    "no neutral": lambda rng: rng.choice([-2, -1, 1, 2], (50, 8), p=[0.05, 0.1, 0.4, 0.45]),
    "three votes": lambda rng: rng.choice([-1, 0, 1], (50, 8), p=[0.05, 0.45, 0.5]),
    "bounded": lambda rng: rng.normal(0, 0.5, (100, 8)).clip(-1, 1),
    "nine points": lambda rng: rng.normal(5, 1.5, (100, 8)).round().clip(1, 9),
    "few of nine": lambda rng: rng.normal(4, 2, (12, 8)).round().clip(1, 9),
    "fading": lambda rng: rng.random(5) * 0.6 ** np.arange(4)[:, None],
    "joining": lambda rng: 5 + (rng.lognormal(2, 1.5, 5) - 5) * 0.8 ** np.arange(40)[:, None],
    "gauges": lambda rng: rng.lognormal(0, 0.3, (100, 20)) * rng.lognormal(0, 2, 20),
    "lively": lambda rng: rng.normal(size=(100, 8)) * [10, 1, 1, 1, 1, 1, 1, 0.05],
    "sceptic": lambda rng: with_cells(rng.integers(4, 9, (50, 8)), (slice(None), 0), [0, 1] * 25),
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_answers_are_left_alone(kind):
    panels = [Observations(HONEST[kind](np.random.default_rng(seed))) for seed in range(100)]
    assert sum(screen_values(data).data is not data for data in panels) <= 1
    assert sum(other_scale(data) is not None for data in panels) <= 1


@pytest.mark.parametrize(("factor", "since"), [(10, 0), (10, 60), (0.1, 0), (20, 0)])
def test_a_person_on_another_scale_is_named(factor, since):
    answers = team()
    answers[since:, 7] *= factor
    data = screen_values(Observations(answers, agents=list("abcdefgh"))).data
    assert data.complete and other_scale(data).facts["agents"] == ["h"]


@pytest.mark.parametrize("seen", [1, 0.35])
def test_those_who_left_are_told_from_those_who_skip(seen):
    answers = team(people=60)
    answers[np.random.default_rng(0).random(answers.shape) > seen] = np.nan
    answers[50, 0], answers[51:, 0], answers[-2:, 1], answers[:, 2] = 4, np.nan, np.nan, np.nan
    answers[:80, 3] = np.nan
    dates = pd.date_range("2024-01-01", periods=100)
    assert departed(Observations(answers, times=dates)).to_dict() == {0: dates[50], 2: None}


def test_those_with_one_answer_are_found_in_numbers_and_in_bits():
    answers = team()
    answers[:, 1], answers[5, 1], answers[1:, 2] = 10, np.nan, np.nan
    assert constant_answers(Observations(answers)).to_dict() == {1: 10}
    bits = np.array([[[7], [0], [5], [7]], [[7], [0], [5], [6]]], np.uint64)
    assert constant_answers(Observations.from_bits(bits, steps=2, runs=3)).to_dict() == {0: 1, 1: 0}
