"""What should not matter to `infer` does not."""

import gc
from functools import cache

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.trust_cases import pairs
from netsway.inference.families.votes.panel import BitPanel
from netsway.simulation.cases import voter_case
from tests.inference.small import KINDS, dense, example


@pytest.fixture(params=[(kind, gaps) for kind in KINDS for gaps in (False, True)], ids=str)
def case(request):
    return request.param


def series(dynamics, gaps=False, steps=250):
    """By default too short to be sure of, so that any difference shows."""
    values = example(dynamics)[1][:steps].copy()
    values[np.random.default_rng(0).random(values.shape) < 0.05 * gaps] = np.nan
    return values


@cache
def fitted(*case, **length):
    """Return a series as the fit left it, and the fit."""
    values = series(*case, **length)
    return values, ns.infer(values)


def test_renaming_and_reordering_agents_changes_nothing(case):
    opinions, found = fitted(*case)
    order = np.random.default_rng(1).permutation(20)
    names = [f"person {chr(ord('z') - agent)}" for agent in order]
    shuffled = ns.infer(pd.DataFrame(opinions[:, order], columns=names))
    assert list(shuffled.agents) == names
    np.testing.assert_allclose(dense(shuffled), dense(found)[np.ix_(order, order)], atol=1e-9)
    np.testing.assert_allclose(shuffled.anchor, found.anchor[order], atol=1e-9)


@pytest.mark.parametrize(("times", "plus"), [(100, 0), (6, 1), (1e-7, 0), (1, 1e6), (-1, 0)])
@pytest.mark.parametrize("dynamics", ["degroot", "consensus"])
def test_the_units_of_opinion_change_only_opinions(dynamics, times, plus):
    values, found = fitted(dynamics, steps=500)
    scaled = ns.infer(values * times + plus)
    tolerance = 1e-4 if times > 0 else 0.1  # A mirrored scale draws other random numbers.
    np.testing.assert_allclose(dense(scaled), dense(found), atol=tolerance)
    np.testing.assert_allclose(scaled.noise / abs(times), found.noise, rtol=tolerance)
    forecast = (scaled.forecast(values[-1] * times + plus, 1) - plus) / times
    np.testing.assert_allclose(forecast, found.forecast(values[-1], 1), atol=tolerance)


@pytest.mark.parametrize("period", [7, 0.001])
def test_the_unit_of_time_changes_only_rates(case, period):
    opinions, found = fitted(*case)
    slower = ns.infer(opinions, period=period)
    factor = period if found.dynamics == "consensus" else 1
    np.testing.assert_allclose(dense(slower) * factor, dense(found), atol=1e-9)
    now = opinions[-1]
    np.testing.assert_allclose(slower.forecast(now, 2 * period), found.forecast(now, 2), atol=1e-9)


@pytest.mark.parametrize(("no", "yes"), [(-1, 1), (1, 2), (0, 100)])
def test_two_answers_on_any_scale_give_the_same_ties(no, yes):
    votes, found = fitted("voter", steps=None)
    assert pairs(ns.infer(np.where(votes, yes, no)).edges()) == pairs(found.edges())


@pytest.mark.parametrize("kind", [bool, np.int8, np.float32])
def test_the_type_of_the_array_changes_nothing(kind):
    votes, found = fitted("voter", False)
    pd.testing.assert_frame_equal(ns.infer(votes.astype(kind)).edges(0), found.edges(0))


@pytest.mark.parametrize("dynamics", KINDS)
def test_the_number_of_workers_changes_nothing(dynamics):
    values = example(dynamics, 150)[1][:400]
    one, three = (ns.infer(values, workers=workers).edges(0) for workers in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)


def test_the_callers_data_are_left_alone(case):
    np.testing.assert_array_equal(fitted(*case)[0], series(*case))


@pytest.mark.parametrize("dynamics", KINDS)
def test_the_seed_barely_matters(dynamics):
    first, second = (dense(ns.infer(example(dynamics)[1], seed=seed)) for seed in (1, 2))
    assert np.abs(first - second).sum() < 0.05 * first.sum()


def test_a_fit_leaves_none_of_its_working_memory_to_the_search_for_cycles():
    data = ns.simulate(voter_case(12), 200)
    gc.collect()
    gc.freeze()  # Only what the fit makes is then listed.
    gc.disable()
    try:
        ns.infer(data)
        assert not [thing for thing in gc.get_objects() if type(thing) is BitPanel]
    finally:
        gc.unfreeze()
        gc.enable()
