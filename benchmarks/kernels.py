"""Delayed information against PyInform, and the voter simulator against NDlib, on one core."""

import math
from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import find_spec

import networkx as nx
import numpy as np

import netsway as ns
from benchmarks.measure import Row, best_time
from netsway.simulation.cases import voter_case

STEPS = 10_000
MOST_PAIRS = 2500
NDLIB_UPDATES = 10_000


def run(seed: int) -> Iterator[Row]:
    for package, race, sizes in (
        ("pyinform", information, (50, 1000)),
        ("ndlib", simulation, (50, 500)),
    ):
        if not find_spec(package):
            yield Row(f"Against {package}", "skipped: not installed")
            continue
        for agents in sizes:
            yield from race(agents, seed)


def information(agents: int, seed: int) -> Iterator[Row]:
    from pyinform import mutual_info

    votes = ns.simulate(voter_case(agents, seed), STEPS, seed=seed).values
    # Each agent's series is laid out as PyInform's C library takes it, outside the timing.
    series = np.ascontiguousarray(votes.T, np.int32)
    pairs = np.random.default_rng(seed).permutation(agents**2)[:MOST_PAIRS]
    sources, targets = np.divmod(pairs, agents)

    def bits() -> list[float]:
        ends = zip(sources, targets, strict=True)
        return [mutual_info(series[source, :-1], series[target, 1:]) for source, target in ends]

    ours = best_time(lambda: ns.delayed_information(votes, workers=1))
    theirs = best_time(bits, 2) * agents**2 / len(pairs)
    scaled = f" (scaled up from {len(pairs):,} pairs)" if len(pairs) < agents**2 else ""
    job = f"Delayed information, {agents:,} agents, {STEPS:,} steps"
    peer = f"{theirs:.3g} s for PyInform {version('pyinform')}{scaled}"
    yield Row(job, f"{ours:.3g} s against {peer}: {_ratio(theirs / ours)}")
    nats = ns.delayed_information(votes).to_numpy()[sources, targets]
    gap = float(np.abs(nats - math.log(2) * np.array(bits())).max())
    yield Row(f"{job}: largest gap between the answers", f"{gap:.1e} nats", "1e-6", gap <= 1e-6)


def simulation(agents: int, seed: int) -> Iterator[Row]:
    from ndlib.models.ModelConfig import Configuration
    from ndlib.models.opinions import VoterModel

    net = voter_case(agents, seed)
    model = VoterModel(nx.from_scipy_sparse_array(net.ties), seed=seed % 2**32)
    start = Configuration()
    start.add_model_parameter("fraction_infected", 0.5)
    model.set_initial_status(start)
    seconds = best_time(
        lambda: [model.iteration(node_status=False) for _ in range(NDLIB_UPDATES)], 1
    )
    theirs = NDLIB_UPDATES / seconds
    ours = agents * (STEPS - 1) / best_time(lambda: ns.simulate(net, STEPS, seed=seed, workers=1))
    peer = f"{theirs:.1e} for NDlib {version('ndlib')}"
    job = f"Voter updates a second, one run of {agents} agents"
    yield Row(job, f"{ours:.1e} against {peer}: {_ratio(ours / theirs)}")


def _ratio(times: float) -> str:
    return (
        f"{times:,.0f} times as fast" if times >= 1 else f"we lose, {1 / times:.1f} times as slow"
    )
