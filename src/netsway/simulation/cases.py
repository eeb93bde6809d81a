"""The standard test networks. Each starts from a Barabási-Albert graph with two links an agent."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, eye_array

from netsway.model.network import Network
from netsway.simulation.graphs import Seed, barabasi_albert, pruned_barabasi_albert


def voter_case(agents: int, seed: Seed = 0, noise: float = 0.01) -> Network:
    """Undirected voters, who count themselves and each neighbour equally."""
    graph = barabasi_albert(agents, 2, seed)
    return Network.from_scipy(graph + eye_array(agents), dynamics="voter", noise=noise)


def choice_case(agents: int, seed: Seed = 0, noise: float = 0.02, words: int = 5) -> Network:
    """The voters of `voter_case` with more words. `noise` is the chance of one at random."""
    graph = barabasi_albert(agents, 2, seed) + eye_array(agents)
    return Network.from_scipy(graph, dynamics="choice", noise=noise, words=words)


def linear_case(agents: int, seed: Seed = 0) -> Network:
    """x ← 0.98 (x - 0.5 L x) + N(0, 0.1²), on three quarters of the arcs, randomly weighted."""
    graph = _thinned(agents, seed, 0.2, 1)
    return Network.from_scipy(
        graph, dynamics="degroot", normalize=True, scale=0.98 * 0.5, anchor=0.02, view=0, noise=0.1
    )


def ising_case(agents: int, seed: Seed = 0) -> Network:
    """Undirected, synchronous Glauber dynamics with a coupling of 0.3 and no field."""
    return Network.from_scipy(barabasi_albert(agents, 2, seed), dynamics="logistic", scale=0.3)


def adoption_case(agents: int, seed: Seed = 0) -> Network:
    """Adoption along three quarters of the arcs, with chances U(0.05, 0.3) and a base of 0.005."""
    return Network.from_scipy(_thinned(agents, seed, 0.05, 0.3), dynamics="adoption", base=0.005)


def control_case(
    agents: int = 15, seed: Seed = 0, equal: bool = True, *, keep_tree: bool = False
) -> Network:
    """Consensus on a pruned graph; each listener's equal or random weights sum to 1."""
    rng = np.random.default_rng(seed)
    graph = pruned_barabasi_albert(agents, 2, rng, keep_tree=keep_tree)
    if not equal:
        graph.data = rng.uniform(0.2, 1, graph.nnz)
    return Network.from_scipy(graph, normalize=True)


def town_case(
    agents: int = 60,
    seed: Seed = 0,
    *,
    answer_noise: float | None = None,
    levels: ArrayLike | None = None,
    delays: int = 0,
    camps: bool = False,
    news: bool = False,
) -> Network:
    """People with private views around 5, who listen along three quarters of the arcs.

    Ties have `delays` of up to so many periods, and are negative between two `camps`.
    """
    rng = np.random.default_rng(seed)
    arcs = barabasi_albert(agents, 2, rng).tocoo()
    source, target = np.array(arcs.coords)[:, rng.random(arcs.nnz) < 0.75]
    weight = rng.uniform(0.2, 1, len(source))
    weight *= rng.uniform(0.2, 0.5, agents)[target] / np.bincount(target, weight)[target]
    terms = {"anchor": rng.uniform(0.05, 0.15, agents), "view": rng.normal(5, 1, agents)}
    camp, loading = rng.integers(2, size=agents), rng.uniform(0.05, 0.25, agents)
    weight[camps & (camp[source] != camp[target])] *= -1
    ties = pd.DataFrame({"source": source, "target": target, "weight": weight})
    return Network.from_edges(
        ties.assign(delay=rng.integers(delays + 1, size=len(ties))),
        agents=agents,
        dynamics="degroot",
        noise=0.5,
        middle=5.0,
        answer_noise=answer_noise,
        levels=levels,
        news=loading if news else None,
        persistence=0.8,
        **terms,
    )


def _thinned(agents: int, seed: Seed, low: float, high: float) -> csr_array:
    """Return three quarters of the arcs, with weights U(low, high)."""
    rng = np.random.default_rng(seed)
    graph = barabasi_albert(agents, 2, rng)
    graph.data = rng.uniform(low, high, graph.nnz) * (rng.random(graph.nnz) < 0.75)
    return graph
