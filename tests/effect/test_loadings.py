"""Friends who are alike, and whose lasting differences grow or shrink over the waves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.effect_cases import School
from netsway.errors import of_kind
from netsway.inference.pooled.numbers.contrasts import _whitener
from netsway.inference.pooled.numbers.loadings import with_even_loadings
from netsway.inference.pooled.numbers.survey import Survey
from netsway.workflow.effect.study import Study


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


def school(growth, renamed=False):
    data, ties, classes = School(pull=0, waves=6, people=2000, renamed=renamed).survey(0)
    views = np.random.default_rng(0).normal(size=2000)
    data = ns.Observations(data.values + growth * np.arange(6)[:, None] * views)
    design = Study(data, ties, classes).design(pd.DataFrame(index=data.agents))
    return Survey.of(data, design), views


def test_friends_who_are_chosen_anew_while_views_fan_out_show_no_pull():
    data, ties, classes = School(pull=0, waves=6, renamed=True, growth=0.25).survey(0)
    found = ns.peer_effect(data, ties, groups=classes)
    assert of_kind(found.notes, "fanning")
    assert abs(found.estimate) < 0.25 and found.high - found.low < 1.2


def test_contrasts_with_a_trend_are_white_and_free_of_any_line():
    matrix = _whitener(np.array([0, 1, 3, 4, 6]), 0.5, np.eye(6), trend=True)
    assert matrix @ np.vander(np.arange(6), 2) == pytest.approx(0)
    assert np.linalg.eigvalsh(matrix @ matrix.T) == pytest.approx([0, 0, 0, 0, 1, 1])


def test_the_fanning_is_taken_out_despite_a_wave_that_three_answered():
    survey, views = school(0.2)
    survey = replace(survey, answers=survey.answers.copy())
    survey.answers[2, 3:] = np.nan
    evened = with_even_loadings(survey, 0 * survey.contacts)
    before, after = (
        np.polyfit(views, s.answers[-1] - s.answers[0], 1)[0] for s in (survey, evened)
    )
    assert abs(after) < before / 3


def test_a_campaign_that_lifts_the_lowest_is_no_fanning():
    survey, views = school(0)
    shifts = np.outer(np.arange(5) >= 2, views < -0.5)
    lifted = replace(survey, answers=survey.answers + np.pad(shifts, ((1, 0), (0, 0))))
    assert with_even_loadings(lifted, 0 * shifts) is not None
    assert with_even_loadings(lifted, shifts) is None


def test_nor_are_friends_who_are_chosen_anew():
    survey, _ = school(0, renamed=True)
    assert with_even_loadings(survey, 0 * survey.contacts) is None
