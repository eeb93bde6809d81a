"""Friends who are alike, and whose lasting differences grow or shrink over the waves."""

import numpy as np
import pytest

import netsway as ns
from benchmarks.effect_cases import School
from netsway.errors import of_kind


def effect(seed, growth):
    data, ties, classes = School(pull=0, waves=6, people=600).survey(seed)
    views = np.random.default_rng(seed).normal(size=600)  # The first that the school draws.
    answers = data.values + growth * np.arange(6)[:, None] * views
    return ns.peer_effect(ns.Observations(answers), ties, groups=classes)


@pytest.mark.parametrize("growth", [0.3, -0.12])
def test_views_that_fan_out_or_in_pass_for_no_pull(growth):
    found = effect(1, growth)
    assert of_kind(found.notes, "fanning")
    assert found.low < 0 < found.high and found.finding != "found"


def test_steady_views_need_no_second_fit():
    assert not of_kind(effect(1, 0).notes, "fanning")
