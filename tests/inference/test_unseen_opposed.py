"""Negative ties that show only as a whole enter the draws, and so the intervals."""

import numpy as np
import pytest

import netsway as ns
from benchmarks.town_cases import outcome, town
from netsway.inference.families.numbers import parameters


def fitted(kind, seed):
    return ns.infer(town(kind, seed, 52).answers, check=False)


def test_draws_have_negative_ties_between_opposed_camps_and_seldom_elsewhere():
    def signed(kind):
        return sum(not fitted(kind, seed).monotone for seed in range(3))

    assert signed("opposed") >= 2
    assert signed("plain") + signed("strangers") <= 1


def test_a_plan_s_interval_allows_for_spill_over_that_works_against_it(monkeypatch):
    def lows():
        return np.mean([outcome(town("opposed", seed, 52)).low for seed in range(3)])

    allowing = lows()
    monkeypatch.setattr(parameters, "unseen_opposed", lambda *_: np.zeros(1))
    assert allowing < 0.9 * lows()


def test_they_move_no_forecast_from_rest_and_no_listed_tie(monkeypatch):
    net, usual = fitted("opposed", 9), town("opposed", 9, 52).answers.mean(axis=0)
    monkeypatch.setattr(parameters, "unseen_opposed", lambda *_: np.zeros(1))
    plain = fitted("opposed", 9)
    assert plain.monotone and not net.monotone
    assert net.edges(0).equals(plain.edges(0))
    for one, other in zip(net.draws(8), plain.draws(8), strict=True):
        assert np.median(np.abs(one.forecast(usual, 1) - other.forecast(usual, 1))) < 1e-4


def test_they_depend_on_neither_the_order_of_people_nor_the_units():
    answers = town("opposed", 9, 52).answers
    one, other = (ns.infer(table, check=False) for table in (answers, 8 * answers[:, ::-1] + 3))
    for first, second in zip(one.draws(4), other.draws(4), strict=True):
        assert first.ties.toarray() == pytest.approx(second.ties.toarray()[::-1, ::-1], abs=1e-4)
        assert 8 * first.view + 3 == pytest.approx(second.view[::-1], abs=0.05)
