"""Propose groups that nobody named."""

from collections.abc import Callable, Iterator

import numpy as np

from netsway.arrays import Indices, Matrix
from netsway.model.structure import group_indicator

_RANK, _POWER_STEPS = 40, 4  # Of the subspace iteration that places people.
_LINKED, _REASSIGNMENTS = 2000, 3  # Ward's method takes the square of the people. The rest join.


def partitions(product: Callable[[Matrix], Matrix], size: int, most: int) -> Iterator[Indices]:
    """Yield ever finer groups, by spectral clustering of a matrix of likeness."""
    from scipy.cluster.hierarchy import fcluster, ward

    if most < 2:
        return
    basis = np.random.default_rng(0).standard_normal((size, min(_RANK, size)))
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(product(basis))[0]
    values, vectors = np.linalg.eigh(basis.T @ product(basis))
    places = basis @ vectors * np.maximum(values - np.median(values[: len(values) // 2]), 0)
    lengths = np.linalg.norm(places, axis=1)
    places /= lengths[:, None] + 1e-300
    linked = np.argsort(-lengths, kind="stable")[:: -(-size // _LINKED)]
    tree, count = ward(places[linked]), 2
    while count <= most:
        members, group = places[linked], fcluster(tree, count, "maxclust") - 1
        for _ in range(_REASSIGNMENTS):
            centres = group_indicator(group) @ members
            centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-300
            members, group = places, (places @ centres.T).argmax(axis=1)
        yield group
        count += 1 + count // 6
