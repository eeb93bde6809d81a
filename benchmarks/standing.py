"""Tables of votes in which some answers honestly stand still for long."""

from collections.abc import Callable
from functools import partial

import numpy as np

import netsway as ns
from benchmarks.trust_cases import fading
from netsway.arrays import Array
from netsway.simulation.cases import ising_case, voter_case
from netsway.simulation.graphs import barabasi_albert


def _run(net: ns.Network, seed: int, steps: int) -> Array:
    return ns.simulate(net, steps, seed=seed).values.astype(float)


def _voters(noise: float, seed: int, agents: int, steps: int) -> Array:
    return _run(voter_case(agents, seed, noise), seed, steps)


def _unequal(zealots: bool, seed: int, agents: int, steps: int) -> Array:
    """A fifth are zealots, who slip now and then, or else heed others ten to fifty times less."""
    rng, graph = np.random.default_rng(seed), barabasi_albert(agents, 2, seed).toarray()
    few, kept = np.arange(agents) % 5 == 0, graph.sum(axis=0)
    kept[few] *= rng.uniform(10, 50, few.sum())
    graph[:, few] *= not zealots
    noise = np.where(few, rng.uniform(0, 0.01, agents), 0.02)
    net = ns.Network.from_scipy(graph + np.diag(kept), dynamics="voter", noise=noise)
    return _run(net, seed, steps)


def _convictions(memory: float, news: float, seed: int, agents: int, steps: int) -> Array:
    """Each answers by the sign of a conviction that drifts, partly with shared news."""
    rng = np.random.default_rng(seed)
    shocks = rng.normal(size=(steps, agents)) + news * rng.normal(size=(steps, 1))
    drift = fading(shocks, memory)
    return (drift / drift.std() + rng.normal(0, 0.7, agents) > 0).astype(float)


def _herd(seed: int, agents: int, steps: int) -> Array:
    net = ns.Network.from_scipy(barabasi_albert(agents, 2, seed), dynamics="logistic", scale=0.6)
    return _run(net.replace(inertia=np.full(agents, 0.5)), seed, steps)


VOTES: dict[str, Callable[[int, int, int], Array]] = {
    "voters": partial(_voters, 0.01),
    "noisy voters": partial(_voters, 0.05),
    "voters with no noise": partial(_voters, 0.0),
    "zealots": partial(_unequal, True),
    "slow voters": partial(_unequal, False),
    "logistic": lambda seed, agents, steps: _run(ising_case(agents, seed), seed, steps),
    "herds": _herd,
    "convictions": partial(_convictions, 0.9, 0),
    "slow convictions": partial(_convictions, 0.99, 0),
    "convictions and news": partial(_convictions, 0.97, 1),
}
