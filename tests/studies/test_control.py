import numpy as np
import pytest
from scipy.linalg import expm

import netsway as ns
from netsway.control.water_filling import water_fill
from netsway.runtime.pool import progress
from netsway.studies.control_trials import (
    PAPER,
    Method,
    Setting,
    Trial,
    control_benchmark,
    loss_bound,
    paper_method,
    random_plan,
    run_trials,
    uniform_network,
)


def guess(data, seed):
    """A learner that ignores the data."""
    ties = np.random.default_rng(seed).random((len(data.agents),) * 2) ** 8
    return ns.Network.from_scipy(ties * (1 - np.eye(len(ties))), normalize=True)


@pytest.mark.parametrize("graph", [0, 1])
def test_a_trials_cost_is_that_of_the_true_consensus_in_any_time_unit(graph):
    trial = Trial(PAPER, seed=5, graph=graph)
    ties, best, x = trial.net.ties.toarray(), trial.optimum(), trial.start
    generator = ties - np.diag(ties.sum(axis=1))
    for shares in best.T:
        x = shares + (1 - shares) * (expm(2 * generator) @ x)
    assert trial.cost(best) == pytest.approx(1 - (expm(1e4 * generator) @ x).mean())
    weekly = Trial(Setting(clock=7), seed=5, graph=graph)
    assert weekly.cost(weekly.optimum()) == pytest.approx(trial.cost(best))


def test_the_bound_is_the_papers_where_the_paper_defines_it():
    best, made = np.array([[0.2], [0.2], [0], [0]]), np.array([[0.2], [0], [0.2], [0]])
    distances, errors = np.array([[0.9], [0.5], [0.4], [1]]), np.array([[0], [0], [0.1], [-0.3]])
    assert loss_bound(best, made, distances, errors) == pytest.approx(0.3 * 2 * 1 * 0.2 * 0.5)


@pytest.mark.parametrize("budget", [0.2, 0.9])
def test_theorem_1_holds_for_one_campaign(budget):
    methods = {"glo": paper_method(), "guess": Method(guess, water_fill)}
    trials = run_trials(methods, Setting(budget=budget, campaigns=1), graphs=20, seed=11)
    assert (trials["excess"] > 1e-3).mean() > 0.3
    assert (trials["excess"] >= -1e-12).all()
    assert (trials["excess"] <= trials["bound"] + 1e-12).all()


def test_the_penalty_ignores_the_data_which_helps_only_where_there_is_a_leader():
    methods = {penalty: paper_method(penalty) for penalty in (0, 0.01, 0.5)}
    methods["uniform"] = Method(uniform_network, water_fill, seeded=False)
    trials = run_trials(methods, graphs=8, seed=3)
    excess = trials.pivot_table("excess", "leader", "method", sort=False)
    np.testing.assert_allclose(excess[0.5], excess["uniform"], rtol=0.01)
    np.testing.assert_allclose(excess[0.01], excess["uniform"], rtol=0.15)
    assert (excess[0] > excess["uniform"]).to_dict() == {True: True, False: False}


def test_an_interrupted_study_resumes_with_the_same_results(tmp_path):
    methods = {"random": Method(guess, random_plan)}

    def interrupt(label, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress(interrupt):
        run_trials(methods, graphs=5, store=tmp_path, workers=1)
    totals = set()
    with progress(lambda label, done, total: totals.add(total)):
        resumed = run_trials(methods, graphs=5, store=tmp_path, workers=2)
    assert totals == {3}
    assert resumed.equals(run_trials(methods, graphs=5, workers=1))


def test_a_researchers_learner_is_scored_beside_ours():
    table = control_benchmark(lambda data: guess(data, 0), graphs=4, seed=2)
    assert list(table) == ["weights", "optimum", "ours", "yours"]
    assert table["weights"].tolist() == ["equal", "random"] * 2
    assert table["ours"].mean() < 0.02 < table["yours"].mean()
    with pytest.raises(ns.NetswayError, match="no setting agent"):
        control_benchmark(agent=20)
