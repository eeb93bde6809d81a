"""Fit one method to the graphs in a folder, and score and time each of its settings.

This may run in a peer's own interpreter, so it does not import netsway.
"""

import json
import sys
from importlib import import_module
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.measure import peak_memory
from benchmarks.peers import CannotFit, Task


def f1(found, truth: np.ndarray) -> float:
    """Score a matrix [source, target] against the true ties, as rows (source, target)."""
    source, target = (end.astype(np.int64) for end in found.nonzero())
    keys = (source * found.shape[0] + target)[source != target]
    hits = np.isin(keys, truth @ np.array([found.shape[0], 1])).sum()
    return float(2 * hits / (len(keys) + len(truth)))


def measure(module: str, folder: Path, graphs: int, undirected: bool, **options) -> dict:
    """Return, for each setting, its F1 and seconds on each graph."""
    method = import_module(f"benchmarks.peers.{module}")
    kinds = {"directed": method.SETTINGS, "undirected": method.SYMMETRIC}
    if undirected:
        kinds = {"directed": {}, "undirected": method.SETTINGS}
    scores = {kind: {name: [] for name in settings} for kind, settings in kinds.items()}
    stopped = False
    np.empty(8 << 20, np.uint8)  # As netsway does for itself, this spares every peer page faults.
    for graph in range(graphs):
        with np.load(folder / f"{graph}.npz") as saved:
            series, truth = saved["series"], saved["truth"]
            listed = "source" in saved
            candidates = {end: saved[end] for end in ("source", "target")} if listed else None
        if graph == 0:
            # A corner of the data loads the libraries and kernels, and starts the workers.
            corner = series[:200, :10].copy()
            method.fit(corner, Task(undirected, [(0, 1), (1, 2)] if listed else None, limit=0))
        task, start = Task(undirected, candidates, **options), perf_counter()
        evidence = method.fit(series, task)
        fitting, stopped = perf_counter() - start, stopped or task.stopped
        for kind, settings in kinds.items():
            for name, decide in settings.items():
                start = perf_counter()
                found = decide(evidence)
                seconds = fitting + perf_counter() - start
                scores[kind][name].append((f1(found, truth), seconds))
        del evidence, found, series
    memory = peak_memory(workers=True)
    return {**scores, "stopped": stopped, "memory": memory, "version": method.VERSION}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    try:
        answer = measure(folder=folder, **json.loads(sys.argv[2]))
    except CannotFit:
        answer = None
    (folder / "answer.json").write_text(json.dumps(answer))
