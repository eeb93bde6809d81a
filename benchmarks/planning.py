"""Plans: how close to the best, and how fast."""

import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from time import perf_counter

import numpy as np
import pandas as pd
from scipy import sparse

import netsway as ns
from benchmarks import planning_seeds
from benchmarks.measure import Row, best_time
from benchmarks.planning_reference import budget_kinds
from netsway.simulation.cases import control_case

PAPER = {"goal": 1, "budget": 3, "cap": 0.2, "campaigns": 5, "gap": 2}


def run(seed: int) -> Iterator[Row]:
    yield from against_exhaustive_search(seed)
    yield from planning_seeds.run(seed)
    yield from by_community(seed)
    yield from speeds(seed)
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # For a clean count of memory.
        yield from fresh.submit(at_scale, seed).result()


def against_exhaustive_search(seed: int) -> Iterator[Row]:
    excess, slack = [], []
    for graph in range(60 * seed, 60 * seed + 60):
        net = control_case(15, graph, graph % 2 == 0)
        opinions = np.random.default_rng([graph, 1]).random(15)
        best = ns.plan(net, opinions, **PAPER)
        excess.append(best.cost - ns.plan(net, opinions, method="water-filling", **PAPER).cost)
        slack.append(1 - best.bound / best.cost)
    job = "plan, worst of 60 graphs of 15 agents"
    yield Row(
        f"{job}: excess over water-filling", f"{max(excess):.5f}", "0.0005", max(excess) <= 5e-4
    )
    yield Row(f"{job}: bound below cost", f"{max(slack):.2%}", "1%", max(slack) <= 0.01)
    excess = [
        achieved - least
        for dynamics in ("consensus", "degroot", "logistic")
        for graph in range(10 * seed, 10 * seed + 10)
        for _, _, achieved, least in budget_kinds(graph, dynamics)
    ]
    job = (
        f"plan, worst of {len(excess)} small problems, all kinds of budget: excess over exhaustive"
    )
    yield Row(job, f"{max(excess):.5f}")


def by_community(seed: int) -> Iterator[Row]:
    tables = []
    for graph in range(5 * seed, 5 * seed + 5):
        net, opinions = control_case(1000, graph), np.random.default_rng([graph, 1]).random(1000)
        options = PAPER | {"budget": 100, "horizon": 2, "groups": ns.communities(net)}
        tables.append(ns.grouping_loss(ns.plan(net, opinions, **options)))
    for name, row in (sum(tables) / len(tables)).iterrows():
        yield Row(
            f"1,000 agents in communities, planned on {name}",
            f"{row.loss:.1%} of the gain lost, {row.seconds:.3f} s",
        )


def speeds(seed: int) -> Iterator[Row]:
    for size in (15, 150):
        truth = control_case(size, seed)
        data = ns.simulate(truth, 9, period=0.5, seed=seed)
        net = ns.infer(data, dynamics="consensus", rate=1)
        opinions, options = data.to_numpy()[0, 0], PAPER | {"budget": size / 5}
        planned = partial(ns.plan, net, opinions, **options)
        best, grouped = planned(), planned(groups=np.arange(size) % 5)
        topics = pd.DataFrame({"a": opinions, "b": opinions[::-1], "c": opinions**2})
        jobs = {
            "plan": planned,
            "plan, a goal between the opinions": partial(planned, goal=0.5, horizon=2),
            "plan, three topics": partial(ns.plan, net, topics, **options),
            "evaluate": partial(ns.evaluate, net, opinions, best, goal=1, gap=2),
            "next_campaign": partial(ns.next_campaign, data, net, **options),
            "usual_rules": partial(ns.usual_rules, best),
            "trajectory": partial(ns.trajectory, best),
            "budget_curve": partial(ns.budget_curve, best),
            "least_budget": partial(ns.least_budget, best, best.cost),
            "grouping_loss": partial(ns.grouping_loss, grouped),
        }
        for name, job in jobs.items():
            seconds = best_time(job, 3 if size < 100 else 1)
            yield Row(f"{name} ({size} agents, 32 draws, 5 campaigns)", f"{seconds:.3g} s")


def large_network(size: int, rng: np.random.Generator) -> ns.Network:
    """Return a network in which everyone has four sources, and some sources are very popular."""
    listener = np.repeat(np.arange(size, dtype=np.int32), 4)
    source = rng.permutation(size).astype(np.int32)[(size * rng.random(4 * size) ** 2).astype(int)]
    source = np.where(source == listener, (source + 1) % size, source)
    weights = rng.uniform(0.2, 1, (size, 4))
    weights /= weights.sum(axis=1, keepdims=True)
    ties = sparse.csr_array((weights.ravel(), (listener, source)), shape=(size, size))
    return ns.Network(agents=pd.RangeIndex(size), ties=ties)


def at_scale(seed: int, size: int = 1_000_000) -> list[Row]:
    rng = np.random.default_rng(seed)
    ns.plan(large_network(5000, rng), rng.random(5000), **PAPER)  # Load the kernels.
    net, opinions = large_network(size, rng), rng.random(size)
    product = best_time(lambda: net.ties @ opinions, 10)
    started = perf_counter()
    best = ns.plan(net, opinions, **PAPER | {"budget": size / 100})
    seconds = perf_counter() - started
    slack, products = best.cost / best.bound - 1, seconds / product
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    job = f"plan, {size:,} agents, {best.contacts:,.0f} contacts"
    return [
        Row(f"{job}: proven within", f"{slack:.3%}", "0.2%", slack <= 0.002),
        Row(
            f"{job}: time", f"{products:,.0f} products ({seconds:.1f} s)", "1,200", products <= 1200
        ),
        Row(f"{job}: peak memory", f"{memory:.1f} GB", "3 GB", memory <= 3),
    ]
