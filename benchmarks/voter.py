"""The voter simulator, the information measures, topology and communities."""

from collections.abc import Callable, Iterator
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array
from threadpoolctl import threadpool_limits

import netsway as ns
from benchmarks.measure import Row, best_time
from benchmarks.trust import OUTSIDE_DATA
from netsway.analysis.communities import agreement
from netsway.inference.threshold import error_rate, fit_threshold
from netsway.simulation.cases import voter_case

CONGRESS = OUTSIDE_DATA / "congress"


def run(seed: int) -> Iterator[Row]:
    with threadpool_limits(1):
        yield from _rivals(seed)
    yield _paper_methods(seed)
    yield from _topology(seed)
    yield from _communities(seed)


def scipy_voters(net: ns.Network, steps: int, runs: int, seed: int) -> np.ndarray:
    """The simulator that an expert would write with SciPy, in single precision."""
    rng = np.random.default_rng(seed)
    weights = csr_array(net.ties + diags_array(net.self_weight), dtype=np.float32)
    noise = np.float32(net.anchor / 2)[:, None]
    votes = np.empty((steps, len(net.agents), runs), bool)
    votes[0] = rng.integers(2, size=votes.shape[1:], dtype=bool)
    for step in range(1, steps):
        chance = weights @ votes[step - 1].astype(np.float32)
        chance += noise
        np.less(rng.random(chance.shape, np.float32), chance, out=votes[step])
    return votes


def product_information(votes: np.ndarray) -> np.ndarray:
    """Delayed information from one float32 matrix product, followed by the logarithms."""
    x = votes.astype(np.float32)
    both = x[:-1].T @ x[1:] / np.float32(len(x) - 1)
    p, q = x[:-1].mean(axis=0)[:, None], x[1:].mean(axis=0)

    def entropy(*chances: np.ndarray) -> np.ndarray:
        return -sum(c * np.log(np.maximum(c, np.float32(1e-30))) for c in chances)

    joint = entropy(both, p - both, q - both, 1 - p - q + both)
    return entropy(p, 1 - p) + entropy(q, 1 - q) - joint


def _race(job: str, ours: Callable[[], object], rival: Callable[[], object], times: int) -> Row:
    fast, slow = best_time(ours), best_time(rival, 2)
    measured = f"{fast:.3f} s against {slow:.3f} s: {slow / fast:.1f} times as fast"
    return Row(f"{job}, one core", measured, f"{times} times", slow / fast >= times)


def _rivals(seed: int) -> Iterator[Row]:
    net = voter_case(50, seed)
    yield _race(
        "Simulate 50 voters, 100,000 runs of 40 steps, against SciPy",
        lambda: ns.simulate(net, 40, runs=100_000, seed=seed, workers=1),
        lambda: scipy_voters(net, 40, 100_000, seed),
        5,
    )
    votes = ns.simulate(voter_case(2000, seed), 20_000, seed=seed).values
    yield _race(
        "Delayed information, 2,000 agents, 20,000 steps, against a float32 product",
        lambda: ns.delayed_information(votes, workers=1),
        lambda: product_information(votes),
        4,
    )
    gap = np.abs(ns.delayed_information(votes).to_numpy() - product_information(votes)).max()
    yield Row("Largest gap between those two answers", f"{gap:.1e} nats", "1e-5", bool(gap < 1e-5))


def _paper_methods(seed: int) -> Row:
    data = ns.simulate(net := voter_case(500, seed), 5000, seed=seed)
    jobs = partial(fit_threshold, data), partial(ns.rankings, net, data)
    measured = "; ".join(f"{best_time(job, 1):.3f} s" for job in jobs)
    return Row("The threshold rule; `rankings`: 500 agents, 5,000 steps", measured)


def _topology(seed: int) -> Iterator[Row]:
    nets = [voter_case(50, 100 * seed + graph, noise=0.001) for graph in range(20)]
    for regime, runs, warmup, target in ("transient", 3000, 0, 0.05), ("steady", 10_000, 1000, 0.1):
        errors = np.zeros(2)
        for graph, net in enumerate(nets):
            data = ns.simulate(net, 2, runs=runs, warmup=warmup, seed=[seed, graph])
            errors += [5 * error_rate(fit(data), net) for fit in (ns.infer, fit_threshold)]
        yield Row(
            f"Wrong cells from {runs:,} {regime} transitions, mean of 20 graphs",
            f"{errors[0]:.3f}% (the threshold rule: {errors[1]:.2f}%)",
            f"{target}%",
            bool(errors[0] <= target),
        )


def _communities(seed: int) -> Iterator[Row]:
    shares = []
    for k in range(10 * seed, 10 * seed + 10):
        graph = nx.planted_partition_graph(4, 30, 0.2, 0.01, seed=k)
        louvain = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=k))
        graph.add_edges_from((agent, agent) for agent in graph)
        net = ns.Network.from_networkx(graph, dynamics="voter", noise=0.01)
        labels = ns.communities(ns.infer(ns.simulate(net, 5000, seed=k)))
        shares.append(ns.modularity(net, labels, weighted=False) / louvain)
    yield Row(
        "Modularity from 5,000 voter steps, as a share of Louvain's on the true graph",
        f"mean {np.mean(shares):.1%}, worst of 10 graphs {min(shares):.1%}",
        "98%",
        min(shares) >= 0.98,
    )
    hubs = ns.Network.from_networkx(nx.barabasi_albert_graph(100_000, 3, seed=seed))
    seconds = best_time(lambda: ns.communities(hubs), 1)
    job = "Communities of 100,000 agents with hubs, unweighted"
    yield Row(job, f"{seconds:.1f} s", "5 s", seconds <= 5)
    if CONGRESS.is_dir():
        net = ns.Network.from_edges(pd.read_csv(CONGRESS / "edges.csv"))
        members = pd.read_csv(CONGRESS / "nodes.csv", index_col="id")
        party, house = members["party"], members["chamber"] == "rep"
        two, free = ns.communities(net, 2), ns.communities(net)
        yield Row(
            "Agreement with party in the US Congress (data: Fink and others)",
            f"{agreement(two, party):.1%} with two communities "
            f"({agreement(two, party[house]):.1%} in the House), "
            f"{agreement(free, party):.1%} with the {free.nunique()} found",
        )
