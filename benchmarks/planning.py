"""Plans: how close to the best, and how fast."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from time import perf_counter

import numpy as np
import pandas as pd
from scipy import sparse

import netsway as ns
from benchmarks.measure import Row, across, best_time, peak_memory
from benchmarks.planning_reference import budget_kinds
from benchmarks.planning_seeds import GRAPHS, TARGET, share_of_lead
from benchmarks.trials import trials, trials_by_kind
from netsway.simulation.cases import control_case

PAPER = {"goal": 1, "budget": 3, "cap": 0.2, "campaigns": 5, "gap": 2}


def run(seed: int) -> Iterator[Row]:
    yield from against_exhaustive_search(seed)
    yield default_seeds(seed)
    yield by_community(seed)
    yield speeds(seed)
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # For a clean count of memory.
        yield fresh.submit(at_scale, seed).result()


def against_exhaustive_search(seed: int) -> Iterator[Row]:
    excess, slack = [], []
    for graph in range(60 * seed, 60 * seed + 60):
        net = control_case(15, graph, graph % 2 == 0)
        opinions = np.random.default_rng([graph, 1]).random(15)
        best = ns.plan(net, opinions, **PAPER)
        excess.append(best.cost - ns.plan(net, opinions, method="water-filling", **PAPER).cost)
        slack.append(1 - best.bound / best.cost)
    job = "Worst of 60 graphs of 15 agents"
    yield Row(
        f"{job}: excess over water-filling", f"{max(excess):.5f}", "0.0005", max(excess) <= 5e-4
    )
    yield Row(f"{job}: bound below cost", f"{max(slack):.2%}", "1%", max(slack) <= 0.01)
    kinds = ("consensus", "degroot", "logistic")
    found = trials_by_kind(_excesses, kinds, range(10 * seed, 10 * seed + 10))
    excess = np.ravel(list(found.values()))
    job = (
        f"Worst of {len(excess)} small problems, all kinds of budget: excess over exhaustive search"
    )
    yield Row(job, f"{max(excess):.5f}")


def _excesses(dynamics: str, graph: int) -> list[float]:
    return [achieved - least for _, _, achieved, least in budget_kinds(graph, dynamics)]


def default_seeds(seed: int) -> Row:
    shares = dict(zip(GRAPHS, trials(partial(_share, seed), GRAPHS), strict=True))
    measured = "; ".join(f"{name} {share:.3f}" for name, share in shares.items())
    job = "Three default seeds on 25 bare lists: share of the best seeds' lead"
    return Row(job, measured, f"{TARGET}", min(shares.values()) >= TARGET)


def _share(seed: int, kind: str) -> float:
    return share_of_lead([GRAPHS[kind](45, 25 * seed + graph) for graph in range(25)])


def by_community(seed: int) -> Row:
    tables = []
    for graph in range(5 * seed, 5 * seed + 5):
        net, opinions = control_case(1000, graph), np.random.default_rng([graph, 1]).random(1000)
        options = PAPER | {"budget": 100, "horizon": 2, "groups": ns.communities(net)}
        tables.append(ns.grouping_loss(ns.plan(net, opinions, **options)))
    mean = (sum(tables) / len(tables)).itertuples()
    measured = "; ".join(f"{row.Index} {row.loss:.1%}, {row.seconds:.3f} s" for row in mean)
    return Row("1,000 agents in communities: gain lost, and time, by what is planned on", measured)


def speeds(seed: int, size: int = 150) -> Row:
    """Time the kinds of plan that `benchmarks.features` does not."""
    data = ns.simulate(control_case(size, seed), 9, period=0.5, seed=seed)
    net = ns.infer(data, dynamics="consensus", rate=1)
    opinions, options = data.to_numpy()[0, 0], PAPER | {"budget": size / 5}
    planned = partial(ns.plan, net, opinions, **options)
    topics = pd.DataFrame({"a": opinions, "b": opinions[::-1], "c": opinions**2})
    jobs = {
        "a goal between the opinions": partial(planned, goal=0.5, horizon=2),
        "three topics": partial(ns.plan, net, topics, **options),
        "`evaluate`": partial(ns.evaluate, net, opinions, planned(), goal=1, gap=2),
        "`next_campaign`": partial(ns.next_campaign, data, net, **options),
    }
    times = {name: best_time(job, 1) for name, job in jobs.items()}
    return across(f"{size} agents, 32 draws, 5 campaigns", times, "{:.3f} s")


def large_network(size: int, rng: np.random.Generator) -> ns.Network:
    """Return a network in which everyone has four sources, and some sources are very popular."""
    listener = np.repeat(np.arange(size, dtype=np.int32), 4)
    source = rng.permutation(size).astype(np.int32)[(size * rng.random(4 * size) ** 2).astype(int)]
    source = np.where(source == listener, (source + 1) % size, source)
    weights = rng.uniform(0.2, 1, (size, 4))
    weights /= weights.sum(axis=1, keepdims=True)
    ties = sparse.csr_array((weights.ravel(), (listener, source)), shape=(size, size))
    return ns.Network(agents=pd.RangeIndex(size), ties=ties)


def at_scale(seed: int, size: int = 1_000_000) -> Row:
    rng = np.random.default_rng(seed)
    ns.plan(large_network(5000, rng), rng.random(5000), **PAPER)  # Load the kernels.
    net, opinions = large_network(size, rng), rng.random(size)
    product = best_time(lambda: net.ties @ opinions, 10)
    started = perf_counter()
    best = ns.plan(net, opinions, **PAPER | {"budget": size / 100})
    seconds = perf_counter() - started
    slack, products = best.cost / best.bound - 1, seconds / product
    memory = peak_memory() / 1e9
    return Row(
        f"{size:,} agents, {best.contacts:,.0f} contacts",
        f"proven within {slack:.3%}; {products:,.0f} SciPy products ({seconds:.1f} s); "
        f"{memory:.1f} GB",
        "0.2%; 1,200; 3 GB",
        slack <= 0.002 and products <= 1200 and memory <= 3,
    )
