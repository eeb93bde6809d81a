"""The diagonal of G = (total - W)⁻¹: the time that a walk along the ties spends at its own start.

Nodes with few ties are eliminated in sparse rounds, and the core that remains is inverted densely.
A pivot is always summed afresh from a leak and ties, so nothing cancels however small the leaks.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from netsway.arrays import Array, Matrix, Vector
from netsway.runtime.memory import require_memory

_SMALL_CORE = 400  # Nodes. A dense inverse of so few takes milliseconds.
_LEAST_PROGRESS = 0.03  # A round that removes a smaller share costs more than it saves.
_BLOCK = 256  # Rows of the dense product that are held at once.


def return_times(ties: csr_array, leak: Vector) -> Vector:
    """Return the diagonal of G, where total = leak + the row sums of `ties`."""
    # Throughout, diag(G) = done + diag(left · G_remaining · rightᵀ).
    done = np.zeros(len(leak))
    left = right = eye_array(len(leak), format="csr")
    while len(leak) > _SMALL_CORE and (out := _loose_nodes(ties)).mean() > _LEAST_PROGRESS:
        kept = ~out
        stay = 1 / (leak + ties.sum(axis=1))[out]
        onward = diags_array(stay) @ ties[out][:, kept]
        inward = ties[kept][:, out]
        done += left[:, out].multiply(right[:, out]) @ stay
        left = left[:, kept] + left[:, out] @ onward
        right = right[:, kept] + right[:, out] @ diags_array(stay) @ inward.T
        leak = leak[kept] + inward @ (stay * leak[out])
        ties = ties[kept][:, kept] + inward @ onward
        ties = ties - diags_array(ties.diagonal())
    require_memory(24 * len(leak) ** 2, "Forcing every agent", "Name the agents to force.")
    core = ties.toarray()
    _invert(core, leak)
    for first in range(0, len(done), _BLOCK):
        rows = slice(first, first + _BLOCK)
        done[rows] += right[rows].multiply(left[rows] @ core).sum(axis=1)
    return done


def _loose_nodes(ties: csr_array) -> Array:
    """Mark nodes that have fewer ties than each of their neighbours. No two of them are tied."""
    links = (ties + ties.T).tocoo()
    degree = np.bincount(links.row, minlength=ties.shape[0])
    key = degree + np.random.default_rng(0).permutation(len(degree)) / len(degree)
    loose = np.ones(len(key), bool)
    loose[links.row[key[links.row] > key[links.col]]] = False
    return loose


def _invert(ties: Matrix, leak: Vector) -> None:
    """Replace `ties` by G, one half after the other. Its diagonal is ignored."""
    if len(leak) <= 1:
        ties[:] = 1 / leak
        return
    a, b = slice(len(leak) // 2), slice(len(leak) // 2, None)
    _invert(ties[a, a], leak[a] + ties[a, b].sum(axis=1))
    onward, inward = ties[a, a] @ ties[a, b], ties[b, a] @ ties[a, a]
    ties[b, b] += ties[b, a] @ onward
    _invert(ties[b, b], leak[b] + inward @ leak[a])
    ties[a, b], ties[b, a] = onward @ ties[b, b], ties[b, b] @ inward
    ties[a, a] += ties[a, b] @ inward
