"""`infer` on 10,000 voters, on 100,000 with a list of candidates, and on surveys of few waves."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

import netsway as ns
from benchmarks.measure import Row, best_time, cores, headline, time_of
from benchmarks.peers.contest import OURS, Score, enter, save
from netsway.simulation.cases import linear_case, voter_case

CANDIDATES = 20


def run(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    with TemporaryDirectory() as name:
        yield from all_pairs(Path(name), 10_000, 10_000, rng)
        yield from listed_pairs(Path(name), 100_000, 2000, rng)
    yield from few_waves(rng)


def few_waves(rng: np.random.Generator) -> Iterator[Row]:
    surveys = [ns.simulate(linear_case(n, rng), 28, seed=rng).values for n in (2000, 20_000)]
    for waves, name in ((3, "Three"), (8, "Eight")):
        small, large = (best_time(partial(ns.infer, np.array(x[-waves:]))) for x in surveys)
        measured = f"{large / small:.1f} times the time ({small:.2f} s, {large:.2f} s)"
        job = f"{name} waves, from 2,000 to 20,000 people"
        row = Row(job, measured, "at most 12 times", large <= 12 * small)
        yield headline(row) if waves == 3 else row


def all_pairs(folder: Path, agents: int, steps: int, rng: np.random.Generator) -> Iterator[Row]:
    product = _product_seconds(save(folder, 0, voter_case(agents, rng), steps, rng))
    score = enter(OURS, folder)[0]
    job, products = f"{agents:,} voters, {steps:,} steps, no candidates", score.seconds / product
    measured = f"{_summary(score)}; {products:.1f} float32 products XᵀX"
    met = score.mean_f1 >= 0.99 and products <= 4 and score.memory <= 3e9
    yield Row(job, measured, "F1 0.99; 3 GB; 4 products", met)


def _summary(score: Score) -> str:
    return f"F1 {score.mean_f1:.4f}; {score.seconds:.1f} s; {score.memory / 1e9:.2f} GB"


def listed_pairs(folder: Path, agents: int, steps: int, rng: np.random.Generator) -> Iterator[Row]:
    scores = []
    for size in (agents // 10, agents):
        net = voter_case(size, rng)
        save(folder, 0, net, steps, rng, **candidates(net, rng))
        scores.append(score := enter(OURS, folder)[0])
        job = f"{size:,} voters, {steps:,} steps, {CANDIDATES} candidates each"
        aim = "120 s; 4 GB", score.seconds <= 120 and score.memory <= 4e9
        yield Row(job, _summary(score), *(aim if size == agents else ()))
    growth = scores[1].seconds / scores[0].seconds
    measured, target = f"{growth:.1f} times the time", "linear: at most 12 times"
    yield Row("Ten times the agents, with candidates", measured, target, growth <= 12)


def candidates(net: ns.Network, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """List each agent's true sources, and random others up to 20. A hub keeps all its sources."""
    agents = len(net.agents)
    listener, source = net.ties.nonzero()
    lacking = np.maximum(CANDIDATES - np.bincount(listener, minlength=agents), 0)
    misled = np.repeat(np.arange(agents), lacking)
    decoy = (misled + rng.integers(1, agents, len(misled))) % agents
    order = rng.permutation(len(source) + len(decoy))
    return {"source": np.append(source, decoy)[order], "target": np.append(listener, misled)[order]}


def _product_seconds(series: np.ndarray) -> float:
    states = series.astype(np.float32)
    with threadpool_limits(cores()):
        return time_of(lambda: states.T @ states)
