"""Short series of votes: which dynamics they get, and what the draws allow for."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks import vote_cases as cases
from netsway.simulation.cases import ising_case
from tests.counting import at_least


def logistic_fit(answers, **options):
    return ns.infer(answers, dynamics="logistic", check=False, **options)


def drawn_ties(net):
    """Return [draw, listener, source]."""
    return net.uncertainty.samples.toarray().reshape(-1, *net.ties.shape)


@pytest.fixture(scope="module")
def fits():
    towns = [cases.logistic_town("plain", seed, 100) for seed in range(30)]
    return [(town, logistic_fit(town.answers)) for town in towns]


def test_logistic_draws_have_the_true_inertia_on_average(fits):
    errors = [net.uncertainty.terms["inertia"].mean() - town.inertia.mean() for town, net in fits]
    assert np.mean(errors) == pytest.approx(0, abs=0.025)


def test_logistic_draws_hold_the_weight_of_the_ties_that_do_not_show(fits):
    shares = np.array([drawn_ties(net).sum(axis=(1, 2)) / town.weights.sum() for town, net in fits])
    low, high = np.quantile(shares, [0.05, 0.95], axis=1)
    assert shares.mean() == pytest.approx(1, abs=0.08)
    assert ((low < 1) & (high > 1)).sum() >= 24


def test_the_draws_give_each_listener_their_usual_vote(fits):
    for town, net in fits:
        spins, terms = 2 * town.answers[:-1].T - 1, net.uncertainty.terms
        own = terms["field"][..., None] + terms["inertia"][..., None] * spins
        drawn = (1 + np.tanh(own + drawn_ties(net) @ spins).mean(axis=(0, 2))) / 2
        assert np.abs(drawn - town.answers[1:].mean(axis=0)).mean() < 0.03


def test_no_draw_holds_a_forbidden_tie_or_a_tie_to_oneself():
    answers = cases.logistic_town("plain", 0, 60, 20).answers
    free = drawn_ties(logistic_fit(answers))
    barred = drawn_ties(logistic_fit(answers, forbidden=[(0, k) for k in range(1, 20)]))
    assert free[:, :, 0].any()
    assert not barred[:, :, 0].any()
    assert not free.diagonal(axis1=1, axis2=2).any()


def test_the_draws_do_not_depend_on_the_order_of_columns():
    table = pd.DataFrame(cases.logistic_town("plain", 1, 60, 20).answers).add_prefix("p")
    one, other = logistic_fit(table), logistic_fit(table.iloc[:, ::-1])
    np.testing.assert_allclose(drawn_ties(one), drawn_ties(other)[:, ::-1, ::-1], atol=1e-9)


def test_a_short_series_of_voters_is_seldom_fitted_as_logistic():
    nets = (ns.infer(cases.town("plain", seed, 50).answers, check=False) for seed in range(10))
    assert at_least(9, (net.dynamics == "voter" for net in nets))


def test_a_short_series_with_plainly_logistic_ties_is_fitted_as_such():
    for seed in range(3):
        data = ns.simulate(ising_case(60, seed), 150, seed=seed)
        assert ns.infer(data, check=False).dynamics == "logistic"


def test_each_voters_drawn_anchor_holds_the_true_one():
    held = []
    for seed in range(4):
        town = cases.town("plain", seed, 100)
        drawn = ns.infer(town.answers, dynamics="voter", check=False).uncertainty.terms["anchor"]
        low, high = np.quantile(drawn - drawn.mean(axis=1, keepdims=True), [0.05, 0.95], axis=0)
        true = town.anchor - town.anchor.mean()
        held.append((low < true) & (true < high))
    assert np.mean(held) > 0.75
