import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.trust_cases import topics, with_gaps
from netsway.simulation.cases import control_case, linear_case
from tests.inference.small import KINDS, example


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("dynamics", KINDS)
def test_a_true_network_earns_its_place(dynamics, missing):
    checked = ns.validate(with_gaps(ns.Observations(example(dynamics)[1]), missing, 0))
    assert checked.influence_found is True
    assert checked.errors.idxmin() == "network"
    assert "earns its place" in checked.verdict
    assert checked.verdict in repr(checked)


def test_errors_are_those_of_the_last_quarter_in_the_users_units():
    opinions = 100 * example("degroot")[1]
    errors = ns.validate(opinions).errors
    assert errors["no change"] == pytest.approx(np.diff(opinions[1499:], axis=0).std(), rel=1e-3)
    assert errors["network"] == pytest.approx(10, rel=0.03)  # The shocks, which nothing foretells.


def test_the_held_out_samples_are_not_fitted():
    opinions = example("degroot")[1].copy()
    opinions[1500:] = example("degroot", seed=1)[1][1500:, ::-1]
    checked = ns.validate(opinions, check=False)
    assert checked.errors["network"] > checked.errors["no change"]


def test_many_short_runs_topics_and_noise_free_data_show_influence():
    assert ns.validate(ns.simulate(linear_case(20), 4, runs=30)).influence_found
    assert ns.validate(topics(0, 30)[1]).influence_found
    assert ns.validate(ns.simulate(control_case(), 10, runs=5, period=0.5)).influence_found


def test_the_options_of_infer_apply():
    net, opinions = example("degroot")
    opinions = opinions[:400]
    blinkered = ns.validate(opinions, forbidden=net.edges())
    assert blinkered.errors["network"] > 1.05 * ns.validate(opinions).errors["network"]
    with pytest.raises(ns.NetswayError, match="dynamics"):
        ns.validate(opinions, dynamics="ising")


def test_column_order_period_and_a_ready_network_change_nothing():
    opinions = pd.DataFrame(example("consensus")[1][:400])
    errors = ns.validate(opinions).errors
    for other in (
        ns.validate(opinions.iloc[:, ::-1]),
        ns.validate(opinions, period=7),
        ns.validate(opinions, network=ns.infer(opinions)),
    ):
        pd.testing.assert_series_equal(other.errors, errors)


def test_two_samples_are_too_few_to_check():
    checked = ns.validate(np.random.default_rng(0).random((2, 5)))
    assert checked.finding == "unclear"
    assert np.isnan(checked.ruled_out)
    assert checked.errors.isna().all()


@pytest.mark.parametrize("shape", [(4, 2), (30, 3), (3, 2, 4), (2, 5, 4)])
@pytest.mark.parametrize("opinion", [1.0, 3.5])
def test_opinions_that_never_move_show_no_influence(opinion, shape):
    assert not ns.validate(np.full(shape, opinion)).influence_found


def test_a_campaign_on_everybody_in_the_last_step_is_left_out():
    opinions, spend = example("degroot")[1][:400].copy(), np.zeros((400, 20))
    spend[-2] = 0.5
    opinions[-1] += 0.5 * (10 - opinions[-1])
    checked = ns.validate(ns.Observations(opinions, spend=spend))
    assert checked.influence_found
    assert checked.errors.max() < 0.2
