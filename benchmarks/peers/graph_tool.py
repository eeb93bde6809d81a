"""graph-tool's reconstruction by minimum description length. It runs in its own interpreter."""

import warnings
from time import perf_counter

import numpy as np

from benchmarks.peers import Task, decisions, lasso_gram

with warnings.catch_warnings(action="ignore"):  # That it cannot draw without cairo.
    import graph_tool.all as gt

VERSION = f"graph-tool {gt.__version__.split()[0]}"
SETTINGS, SYMMETRIC = decisions.BY_WEIGHTS, decisions.BY_WEIGHTS_SYMMETRIC
SETTLED = 10  # Nats, about the cost of one tie. Two sweeps in a row that gain less end the search.


def fit(series: np.ndarray, task: Task) -> np.ndarray:
    deadline, agents = perf_counter() + task.limit, series.shape[1]
    gt.seed_rng(task.seed + 1)  # It takes 0 to mean an arbitrary seed.
    np.random.seed(task.seed % 2**32)  # noqa: NPY002  It also draws from NumPy's global generator.
    # From an empty graph the search finds nothing in a short series, so it gets a start.
    if series.dtype.kind == "f":
        model, states = gt.LinearNormalBlockState, series / np.diff(series, axis=0).std()
        start = lasso_gram.fit(series, task)[0] - np.eye(agents)  # Its weights predict the change.
    else:
        model, states = gt.IsingGlauberBlockState, 2 * series.astype(np.int32) - 1
        start = 0.3 * np.eye(agents)
    graph = gt.Graph(agents, directed=not task.undirected)
    graph.add_edge_list(np.argwhere(start))
    weights = graph.new_ep("double", vals=start[start != 0])
    state = model(states.T.copy(), g=graph, x=weights, self_loops=True)

    calm = 0
    while calm < 2 and not task.stopped:
        change = state.mcmc_sweep(beta=np.inf)[0]
        calm = calm + 1 if abs(change) < SETTLED else 0
        task.stopped = calm < 2 and perf_counter() > deadline

    found = np.zeros((agents, agents))
    for source, target, weight in state.get_graph().iter_edges([state.get_x()]):
        found[int(source), int(target)] = weight
    return found + found.T if task.undirected else found
