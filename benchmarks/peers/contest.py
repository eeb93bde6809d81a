"""Save simulated data, and have each method work on it in a fresh process with all the cores."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
import psutil

import netsway as ns
from benchmarks.measure import cores

GRAPH_TOOL_PYTHON = "BENCH_GRAPH_TOOL_PYTHON"
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Method(NamedTuple):
    name: str
    module: str
    package: str

    @property
    def python(self) -> str | None:
        """The interpreter that has this method, if there is one."""
        if self.package == "graph_tool":
            return os.environ.get(GRAPH_TOOL_PYTHON)
        return sys.executable if find_spec(self.package) else None


OURS = Method("netsway", "ours", "netsway")
VAR = Method("least squares", "var", "numpy")
LASSO = Method("LassoLarsIC", "lasso", "sklearn")
LASSO_GRAM = Method("Gram Lasso", "lasso_gram", "sklearn")
PCMCI = Method("PCMCI", "pcmci", "tigramite")
GRAPH_TOOL = Method("graph-tool", "graph_tool", "graph_tool")


class Score(NamedTuple):
    """One setting of a method on one case, with an F1 and a time for each graph."""

    f1: tuple[float, ...]
    times: tuple[float, ...]
    memory: int
    stopped: bool
    version: str

    @property
    def mean_f1(self) -> float:
        return fmean(self.f1)

    @property
    def seconds(self) -> float:
        return median(self.times)


Outcome = Score | str  # A string says why there is no score.


def save(folder: Path, graph: int, net: ns.Network, steps: int, seed, **more) -> np.ndarray:
    """Simulate one run, save it with the true ties, and return it.

    A hub can hold one vote throughout, which the peers cannot fit. It then gets one other vote.
    """
    series = ns.simulate(net, steps, seed=seed).values
    if net.binary and (frozen := (series == series[0]).all(axis=0)).any():
        series = series.copy()
        series[steps // 2, frozen] = series[0, frozen] == 0
    truth = np.column_stack(net.ties.T.nonzero())
    np.savez(folder / f"{graph}.npz", series=series, truth=truth, **more)
    return series


def enter(
    method: Method,
    folder: Path,
    graphs: int = 1,
    *,
    undirected: bool = False,
    timeout: float | None = None,
    **task,
) -> tuple[Outcome, Outcome]:
    """Return the method's best setting for directed ties, and its best for undirected ones."""
    if not method.python:
        return "skipped", "skipped"
    job = {"module": method.module, "graphs": graphs, "undirected": undirected, **task}
    command = [method.python, "-m", "benchmarks.peers.worker", str(folder), json.dumps(job)]
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(cores()))
    # With the default long spin, any other busy process can slow graph-tool many times over.
    environment["GOMP_SPINCOUNT"] = "1000"
    with psutil.Popen(command, cwd=Path(__file__).parents[2], env=environment) as process:
        try:
            status = process.wait(timeout)
        except psutil.TimeoutExpired:
            return "timed out", "timed out"
        finally:
            with suppress(psutil.NoSuchProcess):
                for member in (*process.children(recursive=True), process):
                    member.kill()
    if status:
        raise subprocess.CalledProcessError(status, method.name)
    if (answer := json.loads((folder / "answer.json").read_text())) is None:
        return "cannot fit", "cannot fit"
    shared = answer["memory"], answer["stopped"], answer["version"]
    return tuple(
        best([Score(*zip(*graphs, strict=True), *shared) for graphs in answer[kind].values()])
        for kind in ("directed", "undirected")
    )


def best(outcomes: list[Outcome]) -> Outcome:
    """Pick the highest mean F1. This looks at the truth, which favours whoever has settings."""
    scores = [outcome for outcome in outcomes if isinstance(outcome, Score)]
    return max(scores, key=lambda score: score.mean_f1, default=next(iter(outcomes), "not run"))
