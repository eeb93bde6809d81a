"""Split an undirected graph so that its modularity is high."""

import ctypes
import sys
import threading

import numpy as np
from scipy.sparse import csr_array, csr_matrix, triu

from netsway.arrays import Array, Indices, Vector
from netsway.model.linalg.stack import kernel_rows
from netsway.runtime.jit import exact_kernel

_TIES_FOR_RESTARTS = 400_000
_MOST_RESTARTS = 10
_RESOLUTION_STEP = 1.5
_LEAST_BATCH = 8
_c_generator = threading.Lock()


def graph_modularity(graph: csr_array, labels: Indices) -> float:
    """Return Newman's Q of a symmetric graph, or 0 if it has no ties."""
    if not (total := graph.sum()):
        return 0.0
    inside = graph.data[np.repeat(labels, np.diff(graph.indptr)) == labels[graph.indices]].sum()
    return float(inside / total - ((np.bincount(labels, graph.sum(axis=1)) / total) ** 2).sum())


def partition(graph: csr_array, count: int | None) -> Indices:
    """Return the best of several Leiden partitions, brought to exactly `count` parts if given."""
    graph = graph / graph.sum()
    rng = np.random.default_rng(0)
    found, resolution = [], 1.0
    for _ in range(np.clip(_TIES_FOR_RESTARTS // graph.nnz, 1, _MOST_RESTARTS)):
        labels = _leiden(graph, resolution, rng)
        while count and labels.max() + 1 < count:
            resolution *= _RESOLUTION_STEP
            too_fine = resolution > 100 * len(labels)
            labels = np.arange(len(labels)) if too_fine else _leiden(graph, resolution, rng)
        if count:
            labels = _merged(graph, labels, count)
        rows = kernel_rows(graph)
        _settle(*rows, graph.sum(axis=1), labels, 1 if count else 0)
        found.append(labels)
    return max(found, key=lambda labels: round(graph_modularity(graph, labels), 9))


def _leiden(graph: csr_array, resolution: float, rng: np.random.Generator) -> Indices:
    from sknetwork.clustering import Leiden

    order = rng.permutation(graph.shape[0])
    shuffled = graph[order][:, order].sorted_indices()
    matrix = csr_matrix((shuffled.data, shuffled.indices, shuffled.indptr), shape=graph.shape)
    leiden = Leiden(resolution, "newman", return_probs=False, return_aggregate=False)
    with _c_generator:
        # Leiden's refinement draws from C's rand(), which its random_state does not reach.
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).srand(1)
        labels = leiden.fit_predict(matrix)
    return np.unique(labels[np.argsort(order)], return_inverse=True)[1]


def _merged(graph: csr_array, labels: Indices, count: int) -> Indices:
    """Join the two parts whose union gains most, 2 (e_ab - k_a k_b), until `count` are left."""
    between, into = graph.tocoo(), labels
    strength = graph.sum(axis=1)
    joined = np.arange(len(labels))
    while True:
        joined, strength = into[joined], np.bincount(into, strength)
        if (parts := len(strength)) <= count:
            return joined
        ends = into[between.row], into[between.col]
        between = csr_array((between.data, ends), shape=(parts, parts)).tocoo()
        pairs = triu(between, 1)
        by_weight = np.argsort(strength, kind="stable")
        islands = by_weight[~np.isin(by_weight, pairs.coords)]
        if (batch := (len(islands) - count) // 4) > _LEAST_BATCH:
            # Thousands of separate parts would take a round each, so the lightest pair up at once.
            into = np.arange(parts)
            into[islands[1 : 2 * batch : 2]] = islands[: 2 * batch : 2]
            into = np.unique(into, return_inverse=True)[1]
            continue
        # Of the pairs without a tie, the two lightest parts lose least.
        lightest = by_weight[:2]
        a, b = np.append(pairs.row, lightest.min()), np.append(pairs.col, lightest.max())
        best = (np.append(pairs.data, 0) - strength[a] * strength[b]).argmax()
        into = np.arange(parts) - (np.arange(parts) > b[best])
        into[b[best]] = a[best]


@exact_kernel
def _settle(
    starts: Array, others: Array, weights: Vector, strength: Vector, labels: Indices, least: int
) -> None:
    """Move single nodes to a neighbour's part while Q rises. A part keeps `least` nodes."""
    size, total, pull = np.zeros(len(labels)), np.zeros(len(labels)), np.zeros(len(labels))
    for i in range(len(labels)):
        size[labels[i]] += 1
        total[labels[i]] += strength[i]
    moved = True
    while moved:
        moved = False
        for i in range(len(labels)):
            home = best = labels[i]
            if size[home] <= least:
                continue
            total[home] -= strength[i]
            for tie in range(starts[i], starts[i + 1]):
                pull[labels[others[tie]]] += weights[tie]
            record = pull[home] - strength[i] * total[home]
            for tie in range(starts[i], starts[i + 1]):
                part = labels[others[tie]]
                gain = pull[part] - strength[i] * total[part]
                if gain > record + 1e-9 * strength[i]:
                    best, record, moved = part, gain, True
                pull[part] = 0
            labels[i] = best
            total[best] += strength[i]
            size[home] -= 1
            size[best] += 1
