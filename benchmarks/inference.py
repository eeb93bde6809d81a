"""`infer` beside its peers: accuracy, time and peak memory, on the same data and cores."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import Row, Table
from benchmarks.peers.cases import CASES, FEWER, HALF, LARGE_VOTER, NO_MORE, Case
from benchmarks.peers.contest import (
    GRAPH_TOOL,
    LASSO,
    LASSO_GRAM,
    OURS,
    PCMCI,
    VAR,
    Method,
    Outcome,
    Score,
    best,
    enter,
    save,
)

METHODS = (OURS, VAR, LASSO, LASSO_GRAM, PCMCI, GRAPH_TOOL)
PATIENCE = float(os.environ.get("BENCH_PATIENCE", 1))
GRAPH_TOOL_SECONDS = 10 * PATIENCE
GIVE_UP_SECONDS = 60 * PATIENCE
# Past this many opinions, a method would spend its whole allowance without an answer.
MOST_OPINIONS = {LASSO: 1e6, PCMCI: 2e5, GRAPH_TOOL: 1e6}

Results = dict[Method, Outcome]


def run(seed: int) -> Iterator[Row | Table]:
    results: dict[str, Results] = {}
    for number, case in enumerate(CASES):
        plain, told = compare(case, np.random.default_rng([seed, number]))
        results[str(case)] = plain
        yield accuracy(str(case), plain, case.errors)
        if case.undirected:
            results[f"{case}, undirected"] = told
            yield accuracy(f"{case}, undirected", told, FEWER)
        for peer, times in _speed_targets(case).items():
            yield speed(str(case), plain, peer, times)
    yield from tables(results)


def compare(case: Case, rng: np.random.Generator) -> tuple[Results, Results]:
    """Return every method's outcome on fresh graphs, and the same when told `undirected`."""
    plain, told = {}, {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        for graph in range(_graphs(OURS, case)):
            save(folder, graph, case.network(case.agents, rng), case.steps, rng)
        seed = int(rng.integers(2**31))
        for method in METHODS:
            if case.agents * case.steps > PATIENCE * MOST_OPINIONS.get(method, np.inf):
                plain[method] = told[method] = "not run"
                continue
            job = method, folder, _graphs(method, case)
            options = {"seed": seed, "limit": GRAPH_TOOL_SECONDS}
            if method in (PCMCI, GRAPH_TOOL):
                options["timeout"] = GIVE_UP_SECONDS
            plain[method], told[method] = enter(*job, **options)
            if case.undirected and _refits(method, case):
                told[method] = best([enter(*job, undirected=True, **options)[1], told[method]])
            said = ", ".join(_cell(plain[method], words) for words in (_f1, _time))
            print(f"{'':10}{case}, {method.name}: {said}", file=sys.stderr, flush=True)
    return plain, told


def _graphs(method: Method, case: Case) -> int:
    if method in (PCMCI, GRAPH_TOOL):
        return 1
    return 6 if case.small else 3 if method in (OURS, VAR) else 1


def _refits(method: Method, case: Case) -> bool:
    """graph-tool's undirected model has one weight for both ways, which is false of voters."""
    return method == OURS or (method == GRAPH_TOOL and case.kind == "Ising")


def _speed_targets(case: Case) -> dict[Method, int]:
    if case == LARGE_VOTER:
        return {VAR: 2, LASSO_GRAM: 10}
    return {LASSO: 5, PCMCI: 100, GRAPH_TOOL: 100} if 50 <= case.agents <= 100 else {}


def accuracy(case: str, results: Results, target: str) -> Row:
    """Compare 1 - F1 with each peer's on the graphs that both ran, and report the closest peer."""
    job, ours = f"Errors (1 - F1), {case}", results[OURS]
    contests = []
    for peer, score in results.items():
        if peer != OURS and isinstance(score, Score):
            mine, theirs = 1 - fmean(ours.f1[: len(score.f1)]), 1 - score.mean_f1
            share = mine / theirs if theirs else np.inf if mine else 0
            contests.append((share, -theirs, mine, peer.name, score))
    share, _, mine, name, score = max(contests)
    met = {HALF: share <= 0.5, FEWER: share < 1, NO_MORE: share <= 1}[target]
    graphs = f"{len(score.f1)} graphs" if len(score.f1) > 1 else "1 graph"
    measured = f"{mine:.4f} against {1 - score.mean_f1:.4f}{_mark(score)} for {name}, on {graphs}"
    return Row(job, measured + (": we lose" if share > 1 else ""), target, bool(met))


def speed(case: str, results: Results, peer: Method, times: int) -> Row:
    job, target = f"Speed against {peer.name}, {case}", f"{times} times as fast"
    ours, theirs = results[OURS], results[peer]
    if not isinstance(theirs, Score):
        return Row(job, theirs, target)
    ratio = theirs.seconds / ours.seconds
    words = (
        f"{ratio:,.1f} times as fast" if ratio >= 1 else f"we lose, {1 / ratio:.1f} times as slow"
    )
    measured = f"{_time(ours)} against {_cell(theirs, _time)}: {words}"
    # A peer that was stopped would have taken longer, so a shortfall proves nothing.
    return Row(job, measured, target, None if theirs.stopped and ratio < times else ratio >= times)


def tables(results: dict[str, Results]) -> Iterator[Table]:
    """Yield F1, time and memory. The last column names each peer that beats netsway."""
    scores = [s for case in results.values() for s in case.values() if isinstance(s, Score)]
    versions = ", ".join(dict.fromkeys(score.version for score in scores))
    limits = (
        f"† Stopped after the first sweep to end past {GRAPH_TOOL_SECONDS:g} s. "
        f"Timed out: no answer in {GIVE_UP_SECONDS:g} s. "
        "Not run: too large for that allowance. Skipped: not installed."
    )
    measures = (
        ("Accuracy: mean F1 (graphs)", _f1, _more_accurate, f"{limits} Measured with {versions}."),
        ("Time: median over the graphs", _time, lambda it, us: it.seconds < us.seconds, ""),
        ("Peak memory", _memory, lambda it, us: it.memory < us.memory, ""),
    )
    header = ["Case (agents; steps)", *(method.name for method in METHODS), "We lose to"]
    for title, words, beats, note in measures:
        lines = []
        for case, outcomes in results.items():
            winners = [
                method.name
                for method, outcome in outcomes.items()
                if isinstance(outcome, Score) and beats(outcome, outcomes[OURS])
            ]
            lines.append([case, *(_cell(outcomes[m], words) for m in METHODS), ", ".join(winners)])
        yield Table(title, header, lines, note)


def _more_accurate(peer: Score, ours: Score) -> bool:
    return fmean(peer.f1) > fmean(ours.f1[: len(peer.f1)])


def _cell(outcome: Outcome, words: Callable[[Score], str]) -> str:
    return words(outcome) + _mark(outcome) if isinstance(outcome, Score) else outcome


def _mark(score: Score) -> str:
    return "†" if score.stopped else ""


def _f1(score: Score) -> str:
    return f"{score.mean_f1:.3f} ({len(score.f1)})"


def _time(score: Score) -> str:
    return f"{1e3 * score.seconds:.3g} ms" if score.seconds < 0.9995 else f"{score.seconds:.1f} s"


def _memory(score: Score) -> str:
    return f"{score.memory / 1e6:,.0f} MB"
