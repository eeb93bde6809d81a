"""`infer` beside its peers: accuracy, time and peak memory, on the same data and cores."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.measure import Row, Table, across, headline, judged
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

SLOWER = (LASSO, PCMCI, GRAPH_TOOL)
METHODS = (OURS, VAR, LASSO_GRAM, *SLOWER)
PATIENCE = float(os.environ.get("BENCH_PATIENCE", 1))
GRAPH_TOOL_SECONDS = 10 * PATIENCE
GIVE_UP_SECONDS = 60 * PATIENCE
# Past this many opinions, a method would spend its whole allowance without an answer.
MOST_OPINIONS = {LASSO: 1e6, PCMCI: 2e5, GRAPH_TOOL: 1e6}
NOT_RUN = "-"
# The targets for speed: how many times as fast as a peer netsway should be.
LARGE_LEADS, USUAL_LEAD = {VAR: 2, LASSO_GRAM: 10}, 3

Results = dict[Method, Outcome]


class Rival(NamedTuple):
    """The peer that does best beside netsway, on the graphs that both ran."""

    share: float  # Our errors, 1 - F1, over the peer's.
    f1: float
    ours: float
    name: str

    def beaten(self, target: str) -> bool:
        return {HALF: self.share <= 0.5, FEWER: self.share < 1, NO_MORE: self.share <= 1}[target]


def run(seed: int) -> Iterator[Row | Table]:
    plain, told = {}, {}
    for number, case in enumerate(CASES):
        plain[case], told[case] = compare(case, np.random.default_rng([seed, number]))
    yield from report(plain, {case: told[case] for case in CASES if case.undirected})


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
                plain[method] = told[method] = NOT_RUN
                continue
            job = method, folder, _graphs(method, case)
            options = {"seed": seed, "limit": GRAPH_TOOL_SECONDS}
            if method in (PCMCI, GRAPH_TOOL):
                options["timeout"] = GIVE_UP_SECONDS
            plain[method], told[method] = enter(*job, **options)
            if case.undirected and _refits(method, case):
                told[method] = best([enter(*job, undirected=True, **options)[1], told[method]])
            said = _details(plain[method])
            print(f"{'':10}{case}, {method.name}: {said}", file=sys.stderr, flush=True)
    return plain, told


def _graphs(method: Method, case: Case) -> int:
    if method in (PCMCI, GRAPH_TOOL):
        return 1
    return 6 if case.small else 3 if method in (OURS, VAR) else 1


def _refits(method: Method, case: Case) -> bool:
    """graph-tool's undirected model has one weight for both ways, which is false of voters."""
    return method == OURS or (method == GRAPH_TOOL and case.kind == "Ising")


def rival(results: Results) -> Rival:
    rivals = []
    for peer, score in results.items():
        if peer != OURS and isinstance(score, Score):
            ours, theirs = fmean(results[OURS].f1[: len(score.f1)]), score.mean_f1
            share = (1 - ours) / (1 - theirs) if theirs < 1 else np.inf if ours < 1 else 0
            rivals.append(Rival(share, theirs, ours, peer.name + _mark(score)))
    return max(rivals)


def report(plain: dict[Case, Results], told: dict[Case, Results]) -> Iterator[Row | Table]:
    """Yield the results. `told` holds those of the methods that knew the ties to be undirected."""
    rivals = {case: rival(results) for case, results in plain.items()}
    shares = {str(case): closest.share for case, closest in rivals.items()}
    row = across("Finding ties: errors (1 - F1) over the best peer's", shares, "{:.2f}")
    met = all(closest.beaten(case.errors) for case, closest in rivals.items())
    yield headline(row._replace(target="0.5 or 1, by case", met=met))

    yield from map(headline, _races(plain))
    yield _table(plain)
    yield _undirected(told)
    yield _memory(plain)


def _races(plain: dict[Case, Results]) -> Iterator[Row]:
    large = plain[LARGE_VOTER]
    ratio, times = large[VAR].seconds / large[OURS].seconds, LARGE_LEADS[VAR]
    job = f"`infer` against least squares in float32, {LARGE_VOTER}"
    yield Row(job, f"{ratio:.2f} times as fast", f"{times} times", ratio >= times)
    ratios = {
        str(case): results[LASSO_GRAM].seconds / results[OURS].seconds
        for case, results in plain.items()
        if case.usual and isinstance(results[LASSO_GRAM], Score)
    }
    job, target = "`infer` against the Gram Lasso, 50 to 100 agents", f"{USUAL_LEAD} times as fast"
    if ratios:
        row = across(job, ratios, "{:.2f}")
        yield row._replace(target=target, met=min(ratios.values()) >= USUAL_LEAD)
    else:
        yield Row(job, "skipped: needs scikit-learn", target)


def _speed_targets(case: Case) -> dict[Method, int]:
    return LARGE_LEADS if case == LARGE_VOTER else {LASSO_GRAM: USUAL_LEAD} if case.usual else {}


def _table(plain: dict[Case, Results]) -> Table:
    lines = []
    for case, results in plain.items():
        ours, closest = results[OURS], rival(results)
        checks = {"F1": closest.beaten(case.errors)} | {
            f"speed against {peer.name}": results[peer].seconds >= times * ours.seconds
            for peer, times in _speed_targets(case).items()
            if isinstance(results[peer], Score)
        }
        f1, there = f"{ours.mean_f1:.3f}", f"{closest.ours:.3f}"
        scores = f1 + f" ({there})" * (there != f1), f"{closest.f1:.3f} {closest.name}"
        fast = (_time(results[method]) for method in (OURS, VAR, LASSO_GRAM))
        slower = "; ".join(_time(results[method]) for method in SLOWER)
        lines.append([str(case), *scores, *fast, slower, judged(checks)])
    header = ["Case (agents; steps)", "F1", "Best peer's F1", "Time, ms", VAR.name, LASSO_GRAM.name]
    header += ["; ".join(method.name for method in SLOWER), "Result"]
    scores = [s for results in plain.values() for s in results.values() if isinstance(s, Score)]
    note = (
        f"† Stopped after the first sweep to end past {GRAPH_TOOL_SECONDS:g} s. Timed out: no "
        f"answer in {GIVE_UP_SECONDS:g} s. {NOT_RUN} Too large for that. Skipped: not installed. "
        f"With {', '.join(dict.fromkeys(score.version for score in scores))}."
    )
    return Table("", header, lines, note)


def _undirected(told: dict[Case, Results]) -> Row:
    rivals = {case: rival(results) for case, results in told.items()}
    each = (f"{case} {it.ours:.3f} against {it.f1:.3f}" for case, it in rivals.items())
    met = all(closest.beaten(FEWER) for closest in rivals.values())
    return Row("F1 beside the best peer's, undirected", "; ".join(each), "fewer errors", met)


def _memory(plain: dict[Case, Results]) -> Row:
    ranges = []
    for method in METHODS:
        outcomes = [results[method] for results in plain.values()]
        if peaks := [score.memory / 1e6 for score in outcomes if isinstance(score, Score)]:
            ranges.append(f"{method.name} {min(peaks):,.0f} to {max(peaks):,.0f}")
    return Row("Peak memory over the cases run, MB", "; ".join(ranges))


def _mark(score: Score) -> str:
    return "†" if score.stopped else ""


def _time(outcome: Outcome) -> str:
    """Return milliseconds, or why there are none."""
    if not isinstance(outcome, Score):
        return outcome
    took = 1e3 * outcome.seconds
    return (f"{took:.2g}" if took < 10 else f"{took:,.0f}") + _mark(outcome)


def _details(outcome: Outcome) -> str:
    if not isinstance(outcome, Score):
        return outcome
    return f"F1 {outcome.mean_f1:.3f}, {_time(outcome)} ms, {outcome.memory / 1e6:,.0f} MB"
