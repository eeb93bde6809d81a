"""Answers that are given at random must neither make ties nor steer a forecast."""

import numpy as np
import pytest
from scipy.stats import norm

import netsway as ns
from benchmarks.town_cases import town
from benchmarks.trust_cases import pairs
from netsway.model.filtering.bundles import OFFSET, Noise, Readings
from netsway.model.filtering.careless import SPREAD
from netsway.model.filtering.kalman import run_filter
from netsway.model.filtering.motion import Motion, TimedContacts


@pytest.fixture(scope="module")
def place():
    return town("careless+news", 3, agents=30)


@pytest.fixture(scope="module")
def net(place):
    return ns.infer(place.answers)


def second_answer(answer, levels):
    """Return the log likelihood and the opinion, for a random walk from 0 with shocks of 0.5."""
    zero, whole, table = np.zeros(1), np.zeros(0, np.int64), np.zeros((1, 0))
    outside = np.zeros((0, 1), np.float32)
    motion = Motion(
        np.zeros(2, np.int64), whole, whole, zero[:0], *[zero] * 4, table, outside, False
    )
    start = np.array([[0.0], [1e-12]])
    noise = Noise(zero + 0.25, zero + 1e-12, start, table, zero[:0], table, table.astype(np.int64))
    readings = Readings(np.array([[0, answer]], np.float32), np.ones(1), np.array(levels, float))
    contacts = TimedContacts(whole, zero[:0], np.zeros((0, 1)), 0.0, 0.0, 0.0)
    out = run_filter(readings, motion, noise._replace(careless=0.1), contacts)
    return out.totals[OFFSET, 0] - out.residual[0, 0] ** 2 / 2, out.path[0, -1]


@pytest.mark.parametrize("answer", [0.25, 1.25, 3.0])
def test_the_filter_weighs_an_answer_by_bayes_rule(answer):
    meant, idle = 0.9 * norm.pdf(answer, 0, 0.5), 0.1 * norm.pdf(answer, 0, SPREAD)
    likelihood, opinion = second_answer(answer, [])
    assert np.exp(likelihood) / np.sqrt(2 * np.pi) == pytest.approx(meant + idle, rel=1e-4)
    assert opinion == pytest.approx(answer * meant / (meant + idle), abs=1e-4)


def test_the_chances_of_all_ordered_answers_sum_to_one():
    levels = range(-2, 3)
    assert sum(np.exp(second_answer(it, levels)[0]) for it in levels) == pytest.approx(1, abs=1e-4)


def test_influence_is_found_and_few_ties_are_false(place, net):
    found = pairs(net.edges())
    assert net.influence_found
    assert len(found & place.ties) > 0.75 * len(found) > 20
    assert net.answers.careless == pytest.approx(0.05, abs=0.02)


def test_a_wild_last_answer_hardly_moves_a_forecast_even_after_saving(place, net, tmp_path):
    net.save(tmp_path / "town.netsway")
    wild = place.history.copy()
    wild[-1, 0] += 4
    usual, moved = (
        ns.load(tmp_path / "town.netsway").forecast(ns.Observations(answers))[0]
        for answers in (place.history, wild)
    )
    assert abs(moved - usual) < 0.6


def test_a_real_jump_counts_once_the_next_answer_confirms_it(place, net):
    jumped = place.history.copy()
    jumped[-2:, 0] += 4
    careful = net.replace(answers=None)
    found, expected = (one.forecast(ns.Observations(jumped))[0] for one in (net, careful))
    assert found == pytest.approx(expected, abs=0.5)


def test_the_peaks_of_a_skewed_series_are_not_taken_for_careless_answers():
    net = ns.infer(np.exp(town("plain", 2, agents=20).answers), check=False)
    assert not net.models.model.str.contains("careless").any()


@pytest.mark.parametrize("kind", ["plain", "noisy", "Likert"])
def test_careful_answers_pay_for_no_such_fit(kind):
    tried = ns.infer(town(kind, 3, agents=20).answers, check=False).models.model
    assert not tried.str.contains("careless").any()
