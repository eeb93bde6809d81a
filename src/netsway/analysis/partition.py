"""Split an undirected graph, whose ties may be negative, so that its modularity is high."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import block_array, csr_array, triu
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.runtime.jit import exact_kernel

_TIES_FOR_RESTARTS = 400_000  # The starts together read about this many ties.
_MOST_RESTARTS = 10  # So that a small graph stays quick.
_RESOLUTION_STEP = 1.5  # Leiden's resolution grows by this factor until it gives enough parts.
_LEAST_BATCH = 8  # Fewer islands than this are merged one at a time, which is exact.
_SINGLE_MERGERS = 300  # So are this many last parts, at about a millisecond each.
_MOST_SWEEPS = 100  # Bounds Leiden's moves of single nodes, whatever rounding does to equal gains.
_SIGNS = np.array([1.0, -1.0])


class _Graph(NamedTuple):
    """Ties whose sizes sum to 1, and the chance that they are set against.

    Chance puts k⁺ᵢk⁺ⱼ - k⁻ᵢk⁻ⱼ between two nodes (Gómez, Jensen and Arenas 2009). Without negative
    ties, that is Newman's null model.
    """

    ties: csr_array
    strength: Matrix  # [node, sign]: k⁺ and k⁻, each over the root of its total.

    @classmethod
    def of(cls, graph: csr_array) -> Self:
        ties = graph / abs(graph).sum()
        strength = np.column_stack([(sign * ties).maximum(0).sum(axis=1) for sign in _SIGNS])
        return cls(ties, strength / np.sqrt(strength.sum(axis=0).clip(1e-300)))

    def joined(self, labels: Indices) -> "_Graph":
        """Return the graph with one node for each part."""
        ties, parts = self.ties.tocoo(), labels.max() + 1
        between = csr_array((ties.data, (labels[ties.row], labels[ties.col])), (parts, parts))
        return _Graph(between, np.column_stack([np.bincount(labels, k) for k in self.strength.T]))

    def modularity(self, labels: Indices) -> float:
        parts = self.joined(labels)
        return float(parts.ties.trace() - (parts.strength**2 @ _SIGNS).sum())

    def settled(self, labels: Indices, count: int | None) -> Indices:
        """Return `labels` after moves of single nodes. With `count`, no part comes or goes."""
        ties, labels = self.ties, labels.astype(np.int64)
        rows = ties.indptr.astype(np.int64), ties.indices.astype(np.int64), ties.data
        # A node may flee its opponents for a part in which it knows nobody.
        refuges = count if count and self.strength[:, 1].any() else 0
        _settle(*rows, self.strength, labels, bool(count), refuges)
        return _numbered(labels)


def graph_modularity(graph: csr_array, labels: Indices) -> float:
    """Return the modularity of a symmetric graph, or 0 if it has no ties."""
    return _Graph.of(graph).modularity(labels) if graph.data.any() else 0.0


def partition(ties: csr_array, count: int | None) -> Indices:
    """Return the best partition from several starts, with exactly `count` parts if given."""
    graph, found = _Graph.of(ties), []
    for labels in _starts(graph, count):
        if count:
            if labels.max() + 1 < count:
                continue
            # Pieces that the merging put on the wrong side move whole, before single nodes do.
            pieces = graph.joined(labels)
            labels = pieces.settled(_merged(pieces, count), count)[labels]
        found.append(graph.settled(labels, count))
    return max(found, key=lambda labels: round(graph.modularity(labels), 9))


def _starts(graph: _Graph, count: int | None) -> Iterator[Indices]:
    """Yield partitions to improve on. Each of Leiden's own has at least `count` parts."""
    friendly, signed = graph.ties.multiply(graph.ties > 0), graph.strength[:, 1].any()
    resolution, alone = 1.0, np.arange(len(graph.strength))
    for seed in range(np.clip(_TIES_FOR_RESTARTS // graph.ties.nnz, 1, _MOST_RESTARTS)):
        labels = _leiden(friendly, resolution, seed)
        while count and labels.max() + 1 < count:
            resolution *= _RESOLUTION_STEP
            too_fine = resolution > 100 * len(labels)
            labels = alone if too_fine else _leiden(friendly, resolution, seed)
        yield labels
        if signed:
            yield _louvain(graph, labels)
        if signed and count:
            yield np.random.default_rng(seed).permutation(alone) % count
    if signed:  # Leiden sees only the positive ties, which need not show the camps.
        yield _louvain(graph, alone)
        yield _camps(graph.ties)


def _leiden(ties: csr_array, resolution: float, seed: int) -> Indices:
    """Return the partition of Traag, Waltman and van Eck (2019), for positive ties."""
    from graspologic_native import leiden_csr

    nodes = ties.shape[0]
    if not ties.nnz:
        return np.arange(nodes)
    # Its randomness is measured in units of weight.
    rows = ties.indptr.astype(np.int64), ties.indices.astype(np.int32), ties.data / ties.data.mean()
    _, part = leiden_csr(
        *rows, nodes, resolution, iterations=2, seed=seed, max_local_moving_iterations=_MOST_SWEEPS
    )
    return _numbered(np.array([part[node] for node in range(nodes)]))


def _louvain(graph: _Graph, labels: Indices) -> Indices:
    """Move nodes, then whole parts, until no parts join (Blondel and others 2008)."""
    labels = graph.settled(labels, None)
    while True:
        parts = np.arange(labels.max() + 1)
        into = graph.joined(labels).settled(parts, None)
        if into.max() == parts[-1]:
            return labels
        labels = graph.settled(into[labels], None)


def _camps(ties: csr_array) -> Indices:
    """Return the two sides that the strongest ties imply. On a balanced graph they are exact."""
    cost = abs(ties)
    cost.data = 2 - cost.data / cost.data.max()
    tree = csr_array(minimum_spanning_tree(cost)).multiply(ties)
    # Each node gets a mirror image, and a negative tie leads to the other end's image.
    same, opposite = tree > 0, tree < 0
    _, piece = connected_components(block_array([[same, opposite], [opposite, same]]), False)
    return _numbered(np.less(*piece.reshape(2, -1)))


def _numbered(labels: Array) -> Indices:
    return np.unique(labels, return_inverse=True)[1]


def _merged(graph: _Graph, count: int) -> Indices:
    """Join the parts that gain most until `count` are left (Clauset, Newman and Moore 2004)."""
    labels = np.arange(len(graph.strength))
    while (parts := len(graph.strength)) > count:
        a, b = _next_mergers(graph, count)
        into = connected_components(csr_array((np.ones(len(a)), (a, b)), (parts, parts)), False)[1]
        graph, labels = graph.joined(into), into[labels]
    return labels


def _next_mergers(graph: _Graph, count: int) -> tuple[Indices, Indices]:
    """Return the best pair to join, or a batch where thousands would take a round each."""
    pairs = triu(graph.ties, 1)
    by_weight = np.argsort(graph.strength.sum(axis=1), kind="stable")
    islands = by_weight[~np.isin(by_weight, pairs.coords)]
    if (batch := (len(islands) - count) // 4) > _LEAST_BATCH:
        return islands[: 2 * batch : 2], islands[1 : 2 * batch : 2]
    # Of the pairs without a tie, the two lightest parts lose least.
    a, b = np.append(pairs.row, by_weight[0]), np.append(pairs.col, by_weight[1])
    chance = (graph.strength[a] * graph.strength[b]) @ _SIGNS
    loss = chance - np.append(pairs.data, graph.ties[a[-1], b[-1]])
    batch = max((len(by_weight) - count - _SINGLE_MERGERS) // 4, 1)
    best = np.argsort(loss, kind="stable")[:batch] if batch > 1 else loss.argmin(keepdims=True)
    return a[best], b[best]


@exact_kernel
def _settle(
    starts: Indices,
    others: Indices,
    weights: Vector,
    strength: Matrix,
    labels: Indices,
    keep_parts: bool,
    refuges: int,
) -> None:
    """Move single nodes while the modularity rises: to a neighbour's part, or one of the first
    `refuges`, or, unless `keep_parts`, to a part of their own."""
    nodes = len(labels)
    size, total, pull = np.zeros(nodes + 1), np.zeros((nodes + 1, 2)), np.zeros(nodes + 1)
    for i in range(nodes):
        size[labels[i]] += 1
        total[labels[i], 0] += strength[i, 0]
        total[labels[i], 1] += strength[i, 1]
    empty, moved = 0, True
    while moved:
        moved = False
        for i in range(nodes):
            home = best = labels[i]
            if keep_parts and size[home] == 1:
                continue
            while size[empty]:
                empty = (empty + 1) % (nodes + 1)
            plus, minus, first, last = strength[i, 0], strength[i, 1], starts[i], starts[i + 1]
            total[home, 0], total[home, 1] = total[home, 0] - plus, total[home, 1] - minus
            for tie in range(first, last):
                pull[labels[others[tie]]] += weights[tie] if others[tie] != i else 0.0
            record = pull[home] - plus * total[home, 0] + minus * total[home, 1]
            for k in range(first, last + (refuges if keep_parts else 1)):
                part = labels[others[k]] if k < last else k - last if keep_parts else empty
                gain = pull[part] - plus * total[part, 0] + minus * total[part, 1]
                if gain > record + 1e-9 * (plus + minus) + 1e-15:  # Rounding must not move a node.
                    best, record, moved = part, gain, True
            for tie in range(first, last):
                pull[labels[others[tie]]] = 0
            labels[i] = best
            total[best, 0], total[best, 1] = total[best, 0] + plus, total[best, 1] + minus
            size[home] -= 1
            size[best] += 1
