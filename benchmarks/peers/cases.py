"""The cases on which netsway meets its peers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import eye_array

from netsway import Network
from netsway.simulation.cases import control_case, ising_case, linear_case, voter_case
from netsway.simulation.graphs import one_way_random

HALF, FEWER, NO_MORE = "at most half", "fewer", "no more"


class Case(NamedTuple):
    kind: str
    network: Callable[[int, np.random.Generator], Network]
    agents: int
    steps: int
    errors: str  # The target: our errors beside the best peer's.
    undirected: bool = False

    def __str__(self) -> str:
        return f"{self.kind} ({self.agents:,}; {self.steps:,})"

    @property
    def small(self) -> bool:
        return self.agents <= 100

    @property
    def usual(self) -> bool:
        return 50 <= self.agents <= 100


def shaken_consensus(agents: int, rng: np.random.Generator) -> Network:
    """The control paper's graph. Without shocks, one run would agree within a few samples."""
    return control_case(agents, rng, equal=False).replace(period=0.5, noise=np.full(agents, 0.1))


def one_way_voter(agents: int, rng: np.random.Generator) -> Network:
    graph = one_way_random(agents, seed=rng) + eye_array(agents)
    return Network.from_scipy(graph, dynamics="voter", noise=0.01)


def one_way_linear(agents: int, rng: np.random.Generator) -> Network:
    dynamics = {"dynamics": "degroot", "anchor": 0.02, "view": 0, "noise": 0.1}
    graph = one_way_random(agents, seed=rng)
    return Network.from_scipy(graph, normalize=True, scale=0.98 * 0.5, **dynamics)


LARGE_VOTER = Case("voter", voter_case, 1000, 10_000, HALF, undirected=True)
CASES = (
    Case("voter", voter_case, 50, 500, HALF, undirected=True),
    Case("voter", voter_case, 50, 2000, HALF, undirected=True),
    Case("voter", voter_case, 200, 5000, HALF, undirected=True),
    LARGE_VOTER,
    Case("Ising", ising_case, 100, 2000, HALF, undirected=True),
    Case("linear", linear_case, 100, 100, FEWER),
    Case("linear", linear_case, 100, 300, FEWER),
    Case("linear", linear_case, 100, 1000, FEWER),
    Case("linear", linear_case, 1000, 2000, FEWER),
    Case("consensus", shaken_consensus, 15, 300, FEWER),
    Case("one-way voter", one_way_voter, 50, 2000, NO_MORE),
    Case("one-way linear", one_way_linear, 50, 500, NO_MORE),
)
