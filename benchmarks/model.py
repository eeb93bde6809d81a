"""Flows, the long run, reduction and exchange."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import expm

import netsway as ns
from benchmarks.measure import Row, across, best_time
from netsway.model.flow import Flow
from netsway.model.linalg.longrun import lasting_weights
from netsway.simulation.cases import control_case, ising_case
from netsway.simulation.graphs import (
    barabasi_albert,
    bollobas_riordan,
    one_way_random,
    planted_groups,
)


def run(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    yield from accuracy(rng)
    yield from sticky_votes(rng)
    yield from planner_ends(rng)
    yield from exchange(rng)


def accuracy(rng: np.random.Generator) -> Iterator[Row]:
    forecasts, consensus = [], []
    for size in [15, 60] * 25:
        net, x = control_case(size, rng, equal=False), rng.random(size)
        ties = net.ties.toarray()
        exact = expm(2 * (ties - np.diag(ties.sum(axis=1)))) @ x
        forecasts.append(np.abs(net.forecast(x, 2) - exact).max())
        reduced = ns.reduce(net, rng.integers(4, size=size))
        consensus.append(np.abs(reduced.forecast(x, np.inf) - net.forecast(x, np.inf)[0]).max())
    for job, errors in (
        ("Forecast against a dense matrix exponential", forecasts),
        ("Consensus value after `reduce`", consensus),
    ):
        yield Row(f"{job}, worst of 50 graphs", f"{max(errors):.0e}", "1e-10", max(errors) < 1e-10)
    graph, groups = planted_groups(1000, 5, inside=10, outside=0.5, seed=rng)
    errors = ns.reduce(ns.Network.from_scipy(graph, normalize=True), groups).reduction.errors
    yield Row(
        "Forecast error of `reduce`, 1,000 agents in 5 planted groups",
        f"{errors.groups.max():.4f} for groups, {errors.people.max():.3f} for people",
    )


def sticky_votes(rng: np.random.Generator) -> Iterator[Row]:
    gaps = []
    for inertia in (0, 1, 3):
        net = ising_case(60, rng).replace(field=rng.normal(0, 0.5, 60), inertia=inertia)
        start = rng.integers(2, size=60)
        runs = ns.simulate(net, 2, runs=20_000, start=start, period=100, seed=rng).to_numpy()
        gaps.append(np.abs(net.forecast(start, 100) - runs[:, 1].mean(axis=0)).max())
    job = "Logistic forecast against simulation, worst of 180 agents at step 100"
    yield Row(job, f"{max(gaps):.3f}", "0.03", max(gaps) < 0.03)


def planner_ends(rng: np.random.Generator) -> Iterator[Row]:
    flow, x = Flow([control_case(15, rng) for _ in range(32)]), rng.random((32, 15))
    call = best_time(lambda: [flow.forward(x, 2.0) for _ in range(1000)]) * 1e3
    yield Row("One flow of 32 draws of 15 agents", f"{call:.1f} µs", "10 µs", call <= 10)
    graph = barabasi_albert(1_000_000, 2, rng)
    graph.data = rng.uniform(0.2, 1, graph.nnz)
    hubs = _products(ns.Network.from_scipy(graph, normalize=True))
    # Pruning leaves long one-way chains, which mix slowly, or one leader, which needs no solve.
    pruned = _products(control_case(1_000_000, rng, equal=False))
    job = "Lasting weights of a million agents, in SciPy products"
    yield Row(job, f"{hubs:.0f}; on a pruned graph, {pruned:.0f}", "150, unpruned", hubs <= 150)


def _products(net: ns.Network) -> float:
    x = np.linspace(0, 1, len(net.agents))
    return best_time(lambda: lasting_weights(net), 1) / best_time(lambda: net.ties @ x)


def exchange(rng: np.random.Generator, size: int = 100_000) -> Iterator[Row]:
    """Time the ways in and out that `benchmarks.features` does not."""
    net = control_case(size, rng, equal=False)
    drawing = {
        "control_case": partial(control_case, size),
        "bollobas_riordan": partial(bollobas_riordan, size),
        "planted_groups": partial(planted_groups, size, 10),
        "one_way_random": partial(one_way_random, size),
    }
    converting = {
        "from_scipy": partial(ns.Network.from_scipy, net.to_scipy()),
        "from_networkx": partial(ns.Network.from_networkx, net.to_networkx()),
        "edges": net.edges,
        "to_scipy": net.to_scipy,
        "to_networkx": net.to_networkx,
    }
    for name, jobs in (("Drawing", drawing), ("Converting", converting)):
        times = {f"`{call}`": 1e3 * best_time(job, 1) for call, job in jobs.items()}
        yield across(f"{name} a network of {size:,} agents", times, "{:,.0f} ms")
