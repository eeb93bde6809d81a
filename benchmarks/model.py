"""Flows, the long run, influence, reduction, simulation and exchange."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from scipy.linalg import expm

import netsway as ns
from benchmarks.measure import Row, best_time
from netsway.model.flow import Flow
from netsway.model.linalg.longrun import lasting_weights
from netsway.simulation.cases import control_case, ising_case, linear_case, town_case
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
    with TemporaryDirectory() as folder:
        usual, larger = (jobs(size, rng, Path(folder)) for size in (10_000, 100_000))
        for name in usual:
            times = (best_time(job, repeats=1) * 1e3 for job in (usual[name], larger[name]))
            yield Row(f"{name}, 10,000 and 100,000 agents", "{:,.1f} and {:,.0f} ms".format(*times))
    for case in (linear_case, ising_case):
        net = case(100_000, rng)
        ns.simulate(net, 2)
        start = perf_counter()
        ns.simulate(net, 2000, seed=rng)
        seconds = perf_counter() - start
        yield Row(f"simulate {net.dynamics}, 100,000 agents, 2,000 steps", f"{seconds:.1f} s")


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
        ("forecast against a dense matrix exponential", forecasts),
        ("consensus value after reduce", consensus),
    ):
        yield Row(f"{job}, worst of 50 graphs", f"{max(errors):.0e}", "1e-10", max(errors) < 1e-10)
    graph, groups = planted_groups(1000, 5, inside=10, outside=0.5, seed=rng)
    errors = ns.reduce(ns.Network.from_scipy(graph, normalize=True), groups).reduction.errors
    yield Row(
        "forecast error of reduce, 1,000 agents in 5 planted groups",
        f"{errors.groups.max():.4f} for groups, {errors.people.max():.3f} for people",
    )


def sticky_votes(rng: np.random.Generator) -> Iterator[Row]:
    gaps = []
    for inertia in (0, 1, 3):
        net = ising_case(60, rng).replace(field=rng.normal(0, 0.5, 60), inertia=inertia)
        start = rng.integers(2, size=60)
        runs = ns.simulate(net, 2, runs=20_000, start=start, period=100, seed=rng).to_numpy()
        gaps.append(np.abs(net.forecast(start, 100) - runs[:, 1].mean(axis=0)).max())
    job = "logistic forecast against simulation, worst of 180 agents at step 100"
    yield Row(job, f"{max(gaps):.3f}", "0.03", max(gaps) < 0.03)


def planner_ends(rng: np.random.Generator) -> Iterator[Row]:
    flow, x = Flow([control_case(15, rng) for _ in range(32)]), rng.random((32, 15))
    call = best_time(lambda: [flow.forward(x, 2.0) for _ in range(1000)]) * 1e3
    yield Row("one flow of 32 draws of 15 agents", f"{call:.1f} µs", "10 µs", call <= 10)
    graph = barabasi_albert(1_000_000, 2, rng)
    graph.data = rng.uniform(0.2, 1, graph.nnz)
    yield from million(ns.Network.from_scipy(graph, normalize=True), target=150)
    # Pruning leaves long one-way chains, which mix slowly, or one leader, which needs no solve.
    yield from million(control_case(1_000_000, rng, equal=False))


def million(net: ns.Network, target: int | None = None) -> Iterator[Row]:
    x = np.linspace(0, 1, len(net.agents))[None]
    product, flow = best_time(lambda: net.ties @ x[0]), Flow(net, tolerance=1e-6)
    size = f"1,000,000 agents and {net.ties.nnz:,} ties"
    lasting = best_time(lambda: lasting_weights(net), repeats=1) / product
    goal = (str(target), lasting <= target) if target else ("", None)
    yield Row(f"lasting weights, {size}", f"{lasting:.0f} SciPy products", *goal)
    gap = best_time(lambda: flow.backward(x, 2.0)) / product
    yield Row(f"one flow over a gap of 2, {size}", f"{gap:.0f} SciPy products")


def jobs(size: int, rng: np.random.Generator, folder: Path) -> dict[str, Callable[[], object]]:
    net, x = control_case(size, rng, equal=False), rng.random(size)
    table, matrix = net.edges()[["source", "target", "weight"]], net.to_scipy()
    graph, path = net.to_networkx(), folder / f"{size}.netsway"
    town = town_case(size, rng, answer_noise=0.5, delays=3, camps=True, news=True)
    answers = ns.simulate(town, 20)
    return {
        "control_case": partial(control_case, size),
        "bollobas_riordan": partial(bollobas_riordan, size),
        "planted_groups": partial(planted_groups, size, 10),
        "one_way_random": partial(one_way_random, size),
        "from_edges": partial(ns.Network.from_edges, table),
        "from_scipy": partial(ns.Network.from_scipy, matrix),
        "from_networkx": partial(ns.Network.from_networkx, graph),
        "edges": net.edges,
        "to_scipy": net.to_scipy,
        "to_networkx": net.to_networkx,
        "save": partial(net.save, path),
        "load": partial(ns.load, path),
        "forecast, horizon 2": partial(net.forecast, x, 2),
        "forecast, horizon 1e9": partial(net.forecast, x, 1e9),
        "forecast from 20 noisy samples, delays, camps, news": partial(town.forecast, answers, 6),
        "influence, delays, camps, news": partial(ns.influence, town),
        "influence": partial(ns.influence, net),
        "influence, horizon 2": partial(ns.influence, net, 2),
        "influence, logistic": partial(ns.influence, ising_case(size, rng)),
        "reduce to 20 groups": partial(ns.reduce, net, rng.integers(20, size=size)),
        "simulate consensus, 20 steps": partial(ns.simulate, net, 20),
    }
