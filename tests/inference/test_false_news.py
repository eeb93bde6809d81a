"""Ties make people move together too, and that is no news."""

import pytest

import netsway as ns
from benchmarks.town_cases import town
from netsway.simulation.cases import linear_case, town_case


def test_a_town_that_starts_far_from_rest_has_no_news():
    """All move the same way at first, and a fit with news searches longer for ties."""
    data = ns.simulate(town_case(400, 5), 30, runs=10, seed=5)
    net = ns.infer(data, check=False)
    assert net.news is None
    assert not net.openness.any()


@pytest.mark.parametrize("seed", [7, 10])
def test_a_hub_s_unseen_moves_are_no_news(seed):
    assert ns.infer(town("sporadic", seed, 600).answers, check=False).news is None


def test_real_news_shows_through_gaps():
    assert ns.infer(town("sporadic+news", 0, 220).answers, check=False).news is not None


def test_a_short_clean_panel_seldom_pays_for_a_fit_with_noise_or_news():
    tables = (ns.simulate(linear_case(100, seed), 100, seed=seed) for seed in range(8))
    tried = [" ".join(ns.infer(data, check=False).models.model) for data in tables]
    assert sum("noisy" in models or "news" in models for models in tried) <= 1


def test_the_slow_modes_of_a_large_tied_town_pass_for_no_camps():
    town = town_case(300, 37781, answer_noise=0.25, levels=range(3, 8))
    net = ns.infer(ns.simulate(town, 150, seed=37781), check=False)
    assert net.news is None and len(net.edges()) > 200
