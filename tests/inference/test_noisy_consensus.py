"""A few noisy samples of a consensus forming. One false leader would take all the influence."""

import numpy as np
import pytest

import netsway as ns
from benchmarks.trust_cases import pairs
from netsway.inference.families.numbers.jacobian import Jacobian
from netsway.inference.search.fit import Listeners, Sums
from netsway.simulation.cases import control_case
from netsway.studies.control_trials import Method, Setting, Trial, random_plan

TOLD = {"dynamics": "consensus", "rate": 1, "goal": 1, "check": False}


def fitted(graphs, noise):
    """Yield each true network, and the fit to 21 samples under random campaigns."""
    for graph in range(graphs):
        trial = Trial(Setting(noise=noise), 2, graph)
        record = trial.steer(Method(lambda _, net=trial.net: net, random_plan, seeded=False))[1]
        yield trial.net, ns.infer(record.observations(), **TOLD)


@pytest.mark.parametrize("noise", [0.01, 0.05])
def test_noise_makes_no_leaders_and_hides_few(noise):
    true, found = np.array(
        [(net.attention == 0, fit.attention < 0.5) for net, fit in fitted(16, noise)]
    ).swapaxes(0, 1)
    assert (found & ~true).sum() <= 2  # Under 1% of 240 agents; most seeds give 1.
    assert (found & true).sum() >= true.sum() / 2 > 1


def test_listeners_whose_every_tie_is_unlikely_keep_their_rate():
    system = ns.SimulatedSystem(control_case(100, 0), goal=1, period=0.5, noise=0.05, seed=0)
    found = ns.infer(ns.Observations(system.observe(1)), **TOLD)
    assert (found.attention < 0.5).sum() <= 2


def test_small_shocks_do_not_pass_for_noise_and_fast_ties():
    for seed in range(3):
        net = control_case(15, seed).replace(noise=np.full(15, 0.03))
        found = ns.infer(ns.simulate(net, 20, seed=seed), check=False)
        assert len(pairs(found.edges()) - pairs(net.edges())) < 10


def test_the_jacobian_adds_its_squares_to_the_error_of_any_coefficients():
    rng, starts, own = np.random.default_rng(0), np.array([0, 3, 4]), np.array([-1.0, 0.0])
    jacobian, agents = Jacobian(*rng.uniform(0.2, 5, (3, 4))), np.array([3, 1])
    sums = Sums(np.zeros(6**2 + 4**2), np.empty((0, 0), np.float32), np.zeros((2, 2)))
    none = np.empty(0)
    rows = Listeners(agents, starts, starts, starts, none, np.empty((0, 0)), none)
    jacobian.add_to(sums, rows, own)
    for gram, ties, i in zip(np.split(sums.grams, [36]), (3, 1), agents, strict=True):
        lower, point = gram.reshape(ties + 3, -1), np.append(rng.random(ties + 2), -1)
        change = point[:ties].sum() + point[ties] - jacobian.leak[i]
        squares = jacobian.steps[i] * (1 - jacobian.slope[i] * change) ** 2
        assert point @ (lower + np.tril(lower, -1).T) @ point == pytest.approx(squares)
    np.testing.assert_allclose(sums.measures[1], jacobian.steps[agents] / 2)
