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
SKIPPED = "skipped: not installed"


def run(seed: int) -> Iterator[Row]:
    yield information(seed) if find_spec("pyinform") else Row("Against PyInform", SKIPPED)
    yield simulation(seed) if find_spec("ndlib") else Row("Against NDlib", SKIPPED)


def information(seed: int) -> Row:
    ours, leads, gaps = zip(*(_information(agents, seed) for agents in (50, 1000)), strict=True)
    measured = (
        f"{1e3 * ours[0]:.2g} and {1e3 * ours[1]:.3g} ms: {leads[0]:,.0f} and {leads[1]:,.0f} "
        f"times as fast as PyInform {version('pyinform')}, and within {max(gaps):.0e} nats of it"
    )
    job = f"Delayed information, 50 and 1,000 agents, {STEPS:,} steps"
    return Row(job, measured, "1e-6 nats", max(gaps) <= 1e-6)


def _information(agents: int, seed: int) -> tuple[float, float, float]:
    """Return our seconds, the peer's over those, and the largest gap between the answers."""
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
    nats = ns.delayed_information(votes).to_numpy()[sources, targets]
    return ours, theirs / ours, float(np.abs(nats - math.log(2) * np.array(bits())).max())


def simulation(seed: int) -> Row:
    ours, leads = zip(*(_simulation(agents, seed) for agents in (50, 500)), strict=True)
    measured = (
        f"{ours[0]:.1e} and {ours[1]:.1e}: {leads[0]:,.0f} and {leads[1]:,.0f} times "
        f"as many as NDlib {version('ndlib')}"
    )
    return Row("Voter updates a second, one run of 50 and 500 agents", measured)


def _simulation(agents: int, seed: int) -> tuple[float, float]:
    """Return our updates a second, and those over the peer's."""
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
    return ours, ours / theirs
