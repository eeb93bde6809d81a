"""`netsway.infer` with its defaults. It is not told the kind of dynamics."""

import numpy as np

import netsway as ns
from benchmarks.peers import Task

VERSION = f"netsway {ns.__version__}"
SETTINGS = {"defaults": ns.Network.to_scipy}
SYMMETRIC: dict = {}


def fit(series: np.ndarray, task: Task) -> ns.Network:
    return ns.infer(series, undirected=task.undirected, candidates=task.candidates)
