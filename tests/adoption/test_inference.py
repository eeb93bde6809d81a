"""Ties, the pooled effect, the verdict and changes, on worlds that netsway did not generate."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks import adoption_cases as cases
from netsway.data.adoptions import as_adoptions
from netsway.inference.families.adoption import chain, ties
from netsway.inference.families.adoption.record import Record
from netsway.model.parameters import Contagion


def world(seed, agents=40, runs=120, **options):
    rng = np.random.default_rng(seed)
    chances = cases.hidden_ties(agents, rng)
    return chances, cases.cascades(chances, runs, 8, rng, **options)


@pytest.mark.parametrize(("latency", "contagious"), [(2, 1), (3, np.inf)])
def test_a_wait_before_passing_it_on_is_learnt_and_plans_keep_their_promise(latency, contagious):
    rng = np.random.default_rng(11)
    chances, rule = 2 * cases.hidden_ties(30, rng), {"contagious": contagious, "latency": latency}
    net = ns.infer(cases.cascades(chances, 80, 24, rng, 0.002, **rule))
    assert (net.contagion.latency, net.contagion.contagious) == (latency, contagious)
    plan = ns.plan(net, goal=1, cap=1, contacts=2, horizon=10)
    seeded, alone = (
        cases.cascades(chances, 1000, 10, rng, 0.002, seeds=seeds, **rule)[:, -1].sum(axis=1).mean()
        for seeds in (plan.spend[0].to_numpy(), 0)
    )
    assert plan.adopters.added == pytest.approx(seeded - alone, rel=0.15)


@pytest.mark.parametrize("contagious", [np.inf, 2])
def test_ties_their_weights_and_how_long_they_act_are_recovered(contagious):
    chances, panel = world(0, contagious=contagious, seeds=0.1)
    net = ns.infer(panel)
    assert (net.dynamics, net.finding, net.contagion.contagious) == (
        "adoption",
        "found",
        contagious,
    )
    assert 1 - cases.f1(net.to_scipy().toarray(), chances) < 0.1
    real = chances[(found := net.edges())["source"], found["target"]]
    assert 0.8 < ((found["low"] <= real) & (real <= found["high"]))[real > 0].mean() < 0.98
    assert net.base.mean() == pytest.approx(0.005, abs=0.002)
    errors = ns.validate(panel, network=net).errors
    assert errors["network"] < errors["no ties"] < errors["no change"]


def test_cascades_that_die_out_at_their_own_dates_keep_a_plans_promise():
    chances = 1.5 * cases.hidden_ties(40, rng := np.random.default_rng(0))
    panel = cases.cascades(chances, 400, 12, rng, 0, contagious=1, seeds=0.03)
    net = ns.infer(cases.dated(np.where(panel[:, -1], panel.argmax(axis=1), np.inf), rng))
    plan = ns.plan(net, goal=1, cap=1, contacts=2, horizon=12)
    seeds = np.isin(np.arange(40), net.agents[plan.spend[0] > 0])
    reached = cases.cascades(chances, 3000, 12, rng, 0, contagious=1, seeds=seeds)[:, -1]
    assert plan.adopters.added == pytest.approx(reached.sum(axis=1).mean(), rel=0.08)


def test_it_makes_far_fewer_errors_than_maximum_likelihood():
    chances, panel = world(1, 50)
    ours = cases.f1(ns.infer(panel, check=False).to_scipy().toarray(), chances)
    assert 1 - ours < 0.6 * (1 - cases.best_f1(cases.maximum_likelihood(panel), chances))


def test_screened_sources_serve_a_larger_network():
    chances, panel = world(2, 200, 150)
    assert cases.f1(ns.infer(panel, check=False).to_scipy().toarray(), chances) > 0.9


def test_the_order_of_the_columns_changes_nothing():
    _, panel = world(3, 15, 60)
    order = np.random.default_rng(0).permutation(15)
    one, other = ns.infer(panel), ns.infer(ns.Observations(panel[:, :, order], agents=order))
    assert one.ties.nnz and np.allclose(one.ties.toarray()[order][:, order], other.ties.toarray())


@pytest.mark.parametrize("seed", range(3))
def test_trends_eager_people_and_like_tastes_are_no_contagion(seed):
    rng = np.random.default_rng(seed)
    taste = cases.tastes(100, 30, rng)
    net = ns.infer(
        cases.cascades(np.zeros((30, 30)), 100, 10, rng, cases.trends(100, 10, 30, rng) * taste)
    )
    assert net.finding == "unclear" and not len(net.edges())


def test_a_sweep_gives_the_exact_posterior_of_a_listeners_ties():
    panel = cases.cascades(
        np.array([[0, 0, 0.4], [0, 0, 0], [0, 0, 0]]),
        12,
        4,
        np.random.default_rng(0),
        0.1,
        seeds=0.3,
    )
    data, memory = as_adoptions(ns.Observations(panel)), Contagion(fading=0.7)
    record, ages = Record.of(data, np.arange(3), np.zeros(3, int)), np.arange(5.0)
    listed = ties.earlier_sources(record.lists, np.array([0, 1]), np.array([0, 0, 0, 2]))
    exposure = ties.exposures(record.lists, listed, np.ones(2), memory.passed(ages), np.ones(12))[0]
    grid, count = np.array([0.2, 0.6]), len(record.adopter)
    prior = ties.TieWeighing(
        grid, np.array([0.5, 0.5]), np.full(2, 0.4), exposure, memory.strength(ages)
    )
    rate, sums, rng = np.zeros(2), np.zeros((2, 6)), np.random.default_rng(0)
    for _ in range(4000):
        ties.sweep(
            listed,
            prior,
            np.arange(2),
            rng.random(2),
            np.ones(count, int),
            np.full(count, 0.1),
            rate,
            sums,
        )
    heard = (panel * 0.7 ** (panel.cumsum(axis=1) - 1.0))[:, :-1, :2][panel[:, :-1, 2] == 0]
    adopts, states = (
        panel[:, 1:, 2][panel[:, :-1, 2] == 0],
        np.array([*product([0, *grid], repeat=2)]),
    )
    rates = 0.1 + states @ heard.T
    posterior = np.exp((adopts * np.log(rates) - rates).sum(axis=1)) * 0.2 ** (states > 0).sum(
        axis=1
    )
    np.testing.assert_allclose(
        sums[:, chain.PRESENT] / 4000, posterior @ (states > 0) / posterior.sum(), atol=0.015
    )


def test_sums_over_those_at_risk_match_the_grid():
    (_, panel), rng = world(4, 10, 5), np.random.default_rng(0)
    group, people, cells = np.arange(10) % 2, rng.random(10), rng.random((45, 2))
    record = Record.of(as_adoptions(ns.Observations(panel)), np.arange(10), group)
    at_risk = np.pad(panel[:, :-1] == 0, [(0, 0), (1, 0), (0, 0)]).reshape(45, 10)
    np.testing.assert_allclose(
        record.at_risk(people), at_risk * people @ np.eye(2)[group], atol=1e-12
    )
    np.testing.assert_allclose(record.time_at_risk(cells), (at_risk * cells[:, group]).sum(axis=0))


def test_the_pooled_effect_is_least_squares_with_a_term_for_each_group_and_step():
    people, links = cases.villages(np.random.default_rng(0), 4)
    people = cases.planted(people, links, np.random.default_rng(1))
    found = ns.peer_effect(people, links, covariates=["age"])
    data = ns.read(people)
    step, agent = np.nonzero(data.values[:-1] == 0)
    cells = pd.get_dummies(step * 4 + people["village"].to_numpy()[agent]).to_numpy(float)
    exposure = (data.values @ cases.shares_of(links, data.agents))[step, agent]
    design = np.column_stack([exposure, people["age"].to_numpy()[agent], cells])
    assert found.estimate == pytest.approx(
        np.linalg.lstsq(design, data.values[step + 1, agent])[0][0]
    )


def test_a_planted_effect_is_found_and_carried_to_a_new_village_and_shuffled_dates_show_none():
    rng = np.random.default_rng(2)
    people, links = cases.villages(rng)
    people = cases.planted(people, links, rng)
    found, net = ns.peer_effect(people, links), ns.infer(people, candidates=links)
    assert found.finding == net.finding == "found" and found.low < 0.15 < found.high
    for one in (net, found.network(links)):
        heard = one.agents[one.attention.argmax()]
        alone, all_ = (one.forecast((one.agents != heard) * x)[heard] for x in (0.0, 1.0))
        assert all_ - alone == pytest.approx(found.estimate, abs=0.015) and 0 < alone < 0.04
    plan = ns.plan(found.network(links[links["village"] == 0]), goal=1, cap=1, contacts=3)
    assert plan.gain_low < plan.gain < plan.gain_high and plan.adopters.added > plan.adopters.random
    placebos = [cases.shuffled(people, "adopted", "village", rng) for _ in range(10)]
    assert sum(ns.infer(table, candidates=links).influence_found for table in placebos) <= 1


def test_a_split_shows_who_follows():
    rng = np.random.default_rng(3)
    people, links = cases.villages(rng, 40)
    people = cases.planted(people, links, rng, 0.2 * (people["village"].to_numpy() % 2))
    table = ns.peer_effect(people.assign(arm=people["village"] % 2), links, split="arm").table
    gap = table[table["term"].str.startswith("difference")].iloc[0]
    assert 0 < gap["low"] < 0.2 < gap["high"]


def test_real_doctors_show_no_contagion_and_shuffled_states_no_ties(outside_data):
    doctors, links = (
        outside_data / "medical_innovation" / name for name in ("people.csv", "ties.csv")
    )
    assert not ns.infer(doctors, candidates=links).influence_found
    assert ns.peer_effect(doctors, links).finding != "found"
    laws = pd.read_csv(outside_data / "policies" / "adoptions.csv")
    laws = cases.shuffled(laws, "state", "policy", np.random.default_rng(0))
    assert not len(ns.infer(ns.read(laws, adopted="year", agent="state", run="policy")).edges())
