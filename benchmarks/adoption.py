"""Adoption: ties from cascades, the pooled effect, forecasts, seeds and speed.

Rivals that are not installed are skipped. NETSWAY_CASCADE_PYTHON may name another interpreter
that has them: tick, CyNetDiff and PyNetIM.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

import netsway as ns
from benchmarks import adoption_cases as cases
from benchmarks.adoption_momentum import momentum
from benchmarks.measure import Row, Table, best_time, cores, headline, peak_memory
from benchmarks.planning_seeds import leads
from benchmarks.trials import false_influence, trials
from benchmarks.trust import OUTSIDE_DATA
from netsway.simulation.graphs import barabasi_albert

PEER_PYTHON = "NETSWAY_CASCADE_PYTHON"
POLICIES = {"adopted": "year", "agent": "state", "run": "policy"}
HORIZON = 5  # Of the seeds in a village.


def peer(name: str, **job) -> dict | None:
    """Return what a rival made of the job, or None if it is not installed."""
    python = os.environ.get(PEER_PYTHON, sys.executable)
    if subprocess.run([python, "-c", f"import {name}"], capture_output=True).returncode:
        return None
    with TemporaryDirectory() as folder:
        np.savez(file := Path(folder, "job.npz"), cores=cores(), **job)
        command = [python, Path(__file__).parent / "peers" / "cascades.py", name, file]
        printed = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    return json.loads(printed.splitlines()[-1])


def race(job: str, ours: float, theirs: dict | None, rival: str, factor: float) -> Row:
    if theirs is None:
        return Row(job, f"{ours:.3g} s; {rival} is not installed", f"{factor} times as fast")
    ratio = theirs["seconds"] / ours
    measured = f"{ours:.3g} s, {ratio:.1f} times as fast as {rival}"
    return Row(job, measured, f"{factor} times", ratio >= factor)


def ties(seed: int, graphs: int = 5) -> Iterator[Row]:
    errors = np.zeros(2)
    for graph in range(graphs):
        chances = cases.hidden_ties(100, rng := np.random.default_rng([seed, graph]))
        panel = cases.cascades(chances, 150, 8, rng)
        ours = cases.f1(ns.infer(panel).to_scipy().toarray(), chances)
        errors += 1 - np.array([ours, cases.best_f1(cases.maximum_likelihood(panel), chances)])
    job, (ours, theirs) = "100 agents, 150 cascades of 8 steps", 1 - errors / graphs
    measured = f"{errors[0] / errors[1]:.2f} (F1 {ours:.3f} against {theirs:.3f})"
    yield Row(
        f"{job}: errors over maximum likelihood's", measured, "0.6", errors[0] <= 0.6 * errors[1]
    )
    yield race(job, best_time(lambda: ns.infer(panel)), peer("tick", panel=panel), "tick", 5)


def _tastes(rng: np.random.Generator) -> np.ndarray:
    return cases.trends(100, 10, 30, rng) * cases.tastes(100, 30, rng)


def _groups(rng: np.random.Generator) -> np.ndarray:
    group = np.arange(30) % rng.integers(2, 6)
    return cases.own_starts(100, 10, group, rng, rng.uniform(0.1, 0.4), rng.random() < 0.5)


def _waits(rng: np.random.Generator) -> pd.DataFrame:
    share = rng.uniform(0.5, 1) * cases.tastes(100, 30, rng)[:, 0] ** rng.integers(2)
    noise, stretch = rng.uniform(0, 1.5), rng.uniform(0, 0.3)
    return cases.dated(cases.own_waits(100, 30, rng, noise, share, stretch), rng)


def _alone(base: Callable[[np.random.Generator], np.ndarray], rng: np.random.Generator):
    return cases.cascades(np.zeros((30, 30)), 100, 10, rng, base(rng))


NULLS = {
    "like tastes": partial(_alone, _tastes),
    "groups": partial(_alone, _groups),
    "waves": partial(_alone, partial(cases.waves, 100, 30)),
    "own waits": _waits,
}


def _claims(world: str, seed: list[int]) -> tuple[bool, bool]:
    net = ns.infer(NULLS[world](np.random.default_rng(seed)))
    return net.influence_found, len(net.edges()) > 0


def false_claims(seed: int, tables: int = 40) -> Row:
    return false_influence(_claims, NULLS, ([seed, table] for table in range(tables)))


SHAPES = (
    {"chance": 0.2, "by_share": True},
    {"chance": 0.4, "by_share": True, "contagious": 3},
    {"chance": 0.1},
    {"chance": 0.1, "latency": 3},
    {"chance": 0.3, "contagious": 1},
    {"chance": 0.3, "contagious": 1, "latency": 3},
)


def _promise(job: tuple[dict, list[int]]) -> tuple[float, bool]:
    shape, seed = job
    chances, listed, data = cases.roster_study(600, np.random.default_rng(seed), **shape)
    plan = ns.plan(ns.infer(data, candidates=listed), goal=1, cap=1, contacts=5, horizon=12)
    memory = {name: shape[name] for name in shape.keys() & {"contagious", "latency"}}
    real = cases.added(chances, plan.spend[0].to_numpy(), 12, **memory) / 600
    return plan.gain / real, plan.gain_low <= real <= plan.gain_high


def promises(seed: int, tables: int = 6) -> Row:
    jobs = [(shape, [seed, table]) for shape in SHAPES for table in range(tables)]
    ratios, covered = np.array(trials(_promise, jobs)).T
    low, middle, high = np.quantile(ratios, [0, 0.5, 1])
    return Row(
        f"One cascade on a roster of 600, in {len(SHAPES)} shapes: promised over real gain",
        f"{middle:.2f} ({low:.2f} to {high:.2f}); {covered.mean():.0%} of intervals hold it",
        "80% of intervals",
        covered.mean() >= 0.8,
    )


def sparse_events(seed: int) -> Iterator[Row]:
    run, agent, step = (
        np.random.default_rng(seed).integers([5000, 50_000, 100], size=(200_000, 3)).T
    )
    table = pd.DataFrame({"run": run, "agent": agent, "adopted": step})
    data, start = ns.read(table.drop_duplicates(["run", "agent"])), perf_counter()
    finding = ns.infer(data).finding
    seconds, peak = perf_counter() - start, peak_memory() / 1e9
    job = "200,000 random adoptions by 50,000 people, in 5,000 runs of 100 steps"
    yield Row(job, f"{finding}; {seconds:.0f} s, {peak:.1f} GB")


def ridge_logit(taught, held_out) -> tuple[float, float]:
    """Score a logit with a term for each pair, each state's rate, and the count of adopters."""
    from sklearn.linear_model import LogisticRegression

    def rows(data):
        steps, size = data.steps(), len(data.agents)
        step, agent = np.nonzero(data.values[steps] == 0)
        before = data.values[steps][step]
        row, source = np.nonzero(before)
        pairs = csr_array(
            (np.full(len(row), 0.1), (row, agent[row] * size + source)), (len(step), size**2)
        )
        own = np.column_stack([np.eye(size)[agent], before.mean(axis=1)])
        return csr_array(hstack([pairs, csr_array(own)])), data.values[steps + 1][step, agent]

    (design, adopts), (later, outcomes) = rows(taught), rows(held_out)
    fits = (LogisticRegression(C=c, max_iter=500).fit(design, adopts) for c in (0.1, 0.5, 2))
    return min(
        (cases.scores(f.predict_proba(later)[:, 1], outcomes) for f in fits), key=lambda s: s[1]
    )


def policies(seed: int) -> Iterator[Row]:
    table = pd.read_csv(OUTSIDE_DATA / "policies" / "adoptions.csv")
    years = table.pivot(index="policy", columns="state", values="year")
    recent = years[(years.count(axis=1) >= 10) & (years.min(axis=1) >= 1950)].to_numpy()
    end = table["year"].max()
    panels = [row <= np.arange(np.nanmin(row), end + 1)[:, None] for row in recent]
    for data, rows in (
        (ns.read(table, **POLICIES), "all, as read"),
        (ns.Observations(panels), "with 10 adopters, begun from 1950, to 2017"),
    ):
        held = np.arange(len(data.runs)) % 5 == 0
        net = ns.infer(data.select(~held), seed=seed)
        rival = ridge_logit(data.select(~held), data.select(held))
        for history, told in ((True, "the dates so far"), (False, "only who has adopted")):
            auc, loss = cases.scores(*cases.next_adopters(net, data.select(held), history=history))
            yield Row(
                f"policies ({rows}), every fifth held out, given {told}",
                f"AUC {auc:.3f}, log-loss {loss:.4f}",
                f"0.62, and a ridge logit's {rival[1]:.4f} (its AUC: {rival[0]:.3f})",
                auc >= 0.62 and loss <= rival[1],
            )
    rng = np.random.default_rng(seed)
    count = sum(
        trials(_policy_ties, (cases.shuffled(table, "state", "policy", rng) for _ in range(5)))
    )
    yield Row("policies, states shuffled 5 times: ties", str(count), "0", count == 0)


def _policy_ties(table: pd.DataFrame) -> int:
    return len(ns.infer(ns.read(table, **POLICIES)).edges())


def _found(links: pd.DataFrame, table: pd.DataFrame) -> tuple[bool, bool]:
    whole = ns.infer(table, candidates=links).influence_found
    return whole, ns.peer_effect(table, links).finding == "found"


def villages(seed: int) -> Iterator[Row]:
    studies = {
        name: [pd.read_csv(OUTSIDE_DATA / name / f"{part}.csv") for part in ("people", "ties")]
        for name in ("family_planning", "medical_innovation")
    }
    (people, links), rng = studies["family_planning"], np.random.default_rng(seed)

    def found(tables: list[pd.DataFrame]) -> list[int]:
        return np.sum(trials(partial(_found, links), tables), axis=0).tolist()

    words = "{} of 10 by infer, {} by peer_effect"
    counts = found([cases.planted(people, links, rng) for _ in range(10)])
    yield Row(
        "0.01 + 0.15 × exposure, planted: found", words.format(*counts), "10", min(counts) == 10
    )
    counts = found([cases.shuffled(people, "adopted", "village", rng) for _ in range(10)])
    yield Row("dates shuffled within villages: found", words.format(*counts), "1", max(counts) <= 1)
    for name, (people, links) in studies.items():
        first = len((data := ns.read(people)).times) * 3 // 4
        net = ns.infer(data.select(rows=slice(first)), candidates=links)
        chances, adopts = cases.next_adopters(net, data, first)
        rival = cases.pooled_logit(data, cases.shares_of(links, data.agents), first)
        ours, theirs = (cases.scores(guess, adopts)[1] for guess in (chances, rival))
        yield Row(
            f"{name}, last quarter held out: log-loss",
            f"{ours:.5f}",
            f"{theirs:.5f}",
            ours <= theirs,
        )
    findings = ns.infer(data, candidates=links).finding, ns.peer_effect(people, links).finding
    yield Row("medical_innovation", " and ".join(findings), "not found", "found" not in findings)


def share_of_lead(rng: np.random.Generator, count: int, runs: int = 1000) -> float:
    """Return three seeds' lead over random ones in each village, as a share of greedy search's."""
    total, (_, links) = np.zeros(2), cases.villages(rng, count)
    for _, own in links.groupby("village"):
        net = ns.Network.from_edges(
            own[["source", "target"]], dynamics="adoption", normalize=True, scale=0.15, base=0.01
        )
        logs, size = np.log1p(-net.to_scipy().toarray()).astype(np.float32), len(net.agents)

        def reach(choices, runs, seed, logs=logs, size=size):
            adopted = np.zeros((len(choices), runs, size), np.float32)
            for row, seeds in zip(adopted, choices, strict=True):
                row[:, seeds] = 1
            for luck in np.random.default_rng(seed).random((HORIZON, runs, size), np.float32):
                adopted = np.maximum(adopted, luck > 0.99 * np.exp(adopted @ logs))
            return adopted.sum(axis=2).mean(axis=1)

        ours = np.flatnonzero(ns.plan(net, goal=1, cap=1, contacts=3, horizon=HORIZON).spend[0])
        total += leads(reach, size, ours.tolist(), runs)
    return float(total[0] / total[1])


def weighted_cascade(agents: int, seed: int) -> ns.Network:
    graph = barabasi_albert(agents, 4, seed)
    return ns.Network.from_scipy(graph, dynamics="adoption", normalize=True, contagious=1)


def reach_of(net: ns.Network, seeds, runs: int = 4000) -> float:
    start, batches = np.isin(np.arange(len(net.agents)), seeds), range(1, runs // 500 + 1)
    return (
        sum(len(ns.simulate(net, 200, runs=500, start=start, seed=k).events) for k in batches)
        / runs
    )


def large(seed: int) -> Iterator[Row]:
    net, job = weighted_cascade(100_000, seed), "50 seeds among 100,000"
    graph = net.to_scipy()
    arcs = {"starts": graph.indptr, "others": graph.indices, "chances": graph.data}
    seconds = best_time(lambda: ns.plan(net, goal=1, cap=1, contacts=50))
    plan, imm = ns.plan(net, goal=1, cap=1, contacts=50), peer("pynetim", count=50, **arcs)
    reach = reach_of(net, seeds := np.flatnonzero(plan.spend[0]))
    yield headline(race(f"Choosing {job}", seconds, imm, "PyNetIM's IMM at ε = 0.3", 10))
    hubs = reach_of(net, np.argsort(-np.diff(graph.indptr))[:50])
    yield Row(f"{job}: reach", f"{reach:,.0f}; those of highest degree reach {hubs:,.0f}")
    if imm is not None:
        ratio = reach / reach_of(net, imm["seeds"])
        yield headline(Row("Their reach over IMM's", f"{ratio:.4f}", "0.997", ratio >= 0.997))
    error = abs(plan.gain * 100_000 / reach - 1)
    yield Row(f"{job}: error of the promised reach", f"{error:.1%}", "2%", error <= 0.02)
    seconds = best_time(lambda: ns.simulate(net, 200, runs=1000, start=plan.spend[0]))
    theirs = peer("cynetdiff", seeds=seeds, runs=1000, **arcs)
    yield race("1,000 cascades from those seeds", seconds, theirs, "CyNetDiff", 2)


def million(seed: int) -> Iterator[Row]:
    net, start = weighted_cascade(1_000_000, seed), perf_counter()
    ns.plan(net, goal=1, cap=1, contacts=1000)
    seconds, peak = perf_counter() - start, peak_memory() / 1e9
    measured = f"{seconds:.1f} s, {peak:.1f} GB"
    yield Row("1,000 seeds among a million", measured, "20 s, 3 GB", seconds <= 20 and peak <= 3)


def run(seed: int) -> Iterator[Row | Table]:
    yield from ties(seed)
    yield false_claims(seed)
    yield promises(seed)
    yield momentum(seed)
    if OUTSIDE_DATA.is_dir():
        yield from policies(seed)
        yield from villages(seed)
    share = share_of_lead(np.random.default_rng(seed), 25)
    yield Row(
        "three seeds a village: share of greedy search's lead",
        f"{share:.3f}",
        "0.97",
        share >= 0.97,
    )
    yield from sparse_events(seed)
    yield from large(seed)
    yield from million(seed)
