"""Default seeds on a bare list of nominations, judged by a contagion that the plan never sees."""

from collections.abc import Callable
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd

import netsway as ns

CHANCE, STEPS, SEEDS = 0.3, 5, 3  # Each step, one adopts with 0.3 times the share of their sources.
TARGET = 0.85


def nominations(size: int, seed: int) -> nx.DiGraph:
    """Return a village in which each names none to five others, some far more often than most."""
    rng = np.random.default_rng(seed)
    fame, graph = rng.gamma(1, size=size), nx.empty_graph(size, nx.DiGraph)
    for listener in range(size):
        named = rng.choice(size, rng.integers(6), replace=False, p=fame / fame.sum())
        graph.add_edges_from((source, listener) for source in named.tolist() if source != listener)
    return graph


GRAPHS = {
    "nominations": nominations,
    "random, directed": lambda size, seed: nx.gnp_random_graph(size, 2.5 / size, seed, True),
    "scale-free, undirected": lambda size, seed: nx.barabasi_albert_graph(size, 2, seed),
    "small world, undirected": lambda size, seed: nx.watts_strogatz_graph(size, 4, 0.2, seed),
}


def reach(graph: nx.Graph, choices: list[list[int]], runs: int, seed: int) -> np.ndarray:
    """Return the mean number of adopters from each choice of seeds, on common random numbers."""
    hears = nx.to_numpy_array(graph, range(len(graph)), np.float32)
    hears *= CHANCE / np.maximum(hears.sum(axis=0), 1)
    adopted = np.zeros((len(choices), runs, len(graph)), np.float32)
    for row, seeds in zip(adopted, choices, strict=True):
        row[:, seeds] = 1
    for luck in np.random.default_rng(seed).random((STEPS, runs, len(graph)), np.float32):
        adopted = np.maximum(adopted, luck < adopted @ hears)
    return adopted.sum(axis=2).mean(axis=1)


def default_seeds(graph: nx.Graph) -> list[int]:
    ties = pd.DataFrame(graph.edges, columns=["source", "target"])
    net = ns.Network.from_edges(ties, agents=len(graph), undirected=not graph.is_directed())
    return ns.plan(net, goal=1, cap=1, contacts=SEEDS).table()["agent"].tolist()


def leads(reach: Callable, size: int, chosen: list[int], runs: int) -> np.ndarray:
    """Return the lead over random seeds of those chosen, and of those found by greedy search.

    `reach(choices, runs, seed)` gives the mean number of adopters from each choice.
    """
    best: list[int] = []
    for _ in range(SEEDS):
        others = [agent for agent in range(size) if agent not in best]
        best.append(others[reach([[*best, one] for one in others], runs, 0).argmax()])
    rng = np.random.default_rng(0)
    random = [rng.choice(size, SEEDS, replace=False).tolist() for _ in range(200)]
    return reach([chosen, best], 8 * runs, 1) - reach(random, 100, 2).mean()


def share_of_lead(graphs: list[nx.Graph], choose=default_seeds, runs: int = 1000) -> float:
    """Return the chosen seeds' lead over random ones, as a share of greedy search's lead."""
    ours, best = sum(leads(partial(reach, it), len(it), choose(it), runs) for it in graphs)
    return float(ours / best)
