"""A kernel compiles anew for each type of argument, and the filter takes seconds."""

import pytest

import netsway as ns
from netsway.inference.families.numbers import regression
from netsway.inference.infer import fit_network
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.model.filtering.kalman import _filter
from netsway.simulation.cases import linear_case

PARTS = "noisy", "delayed", "memory", "drift", "paced", "smooth"


@pytest.mark.compiled_only
def test_every_model_of_numbers_shares_one_compiled_filter():
    data = ns.simulate(linear_case(6, 0), 80, seed=0)
    for part in PARTS:
        model = Model("degroot", **{"noisy": True, part: True})
        fit_network(data, FitOptions(workers=1, kept=model))
    assert len(_filter.signatures) == 1


@pytest.mark.compiled_only
def test_the_rehearsal_of_the_regression_compiles_what_a_fit_calls():
    kernel, rehearse = regression.REHEARSAL
    ns.infer(ns.simulate(linear_case(6, 0), 80, seed=0), check=False)
    rehearse()
    assert len(kernel.signatures) == 1
