"""Sparse Gaussian elimination that never subtracts, so it stays exact however stiff the network.

A pivot is not updated but summed afresh, as the node's leak plus its remaining ties: the device of
Grassmann, Taksar and Heyman.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Vector
from netsway.model.linalg.stack import SparseRows, kernel_rows
from netsway.runtime.jit import exact_kernel

_WORK_PER_ENTRY = 100  # Memory is rationed with time: an entry of the factors per this much work.


class _LeakySystem(NamedTuple):
    ties: SparseRows
    place: Indices  # Each node's turn to be eliminated, or -1 if it is not free.
    leak: Vector  # By turn. Elimination adds to it.


class _RowScratch(NamedTuple):
    row: Vector
    seen: Indices  # The last row that had each column.
    pending: Indices


class Factors(NamedTuple):
    """Row i holds its multipliers from `bounds[2i]`, and its remaining ties from `bounds[2i+1]`."""

    order: Indices
    bounds: Indices
    columns: Array
    values: Vector
    pivots: Vector

    def solve(self, rhs: Vector, transpose: bool) -> Vector:
        part = rhs[self.order]
        _substitute(self.bounds, self.columns, self.values, self.pivots, part, transpose)
        solution = np.zeros_like(rhs)
        solution[self.order] = part
        return solution


def factorize(
    graph: csr_array, leak: Vector, free: Array, work: float, drop: float = 0.0
) -> Factors | None:
    """Factor the system of the `free` nodes, or give up once that takes over `work` operations.

    Ties under `drop` of their row count as leaks: the factors are then sparse, but only close.
    """
    nodes = np.flatnonzero(free)
    # Nodes with few ties go first: they create the fewest new ones.
    new_ties = np.diff(graph.indptr) * np.bincount(graph.indices, minlength=len(free))
    shuffled = np.random.default_rng(0).permutation(nodes)  # Keeps the depth of a chain low.
    order = shuffled[np.argsort(new_ties[shuffled], kind="stable")]
    place = np.full(len(free), -1)
    place[order] = np.arange(len(order))
    rows = kernel_rows(graph)
    room = 4 * (graph.nnz + len(order)) + 1024
    while True:
        bounds, pivots = np.zeros(2 * len(order) + 1, np.int64), np.empty(len(order))
        factors = Factors(order, bounds, np.empty(room, np.uint32), np.empty(room), pivots)
        scratch = _RowScratch(
            np.zeros(len(order)), np.full(len(order), -1), np.empty(len(order), np.int64)
        )
        done = _factorize(_LeakySystem(rows, place, leak[order]), work, drop, factors, scratch)
        if done > 0:
            return factors
        if done < 0 or room > min(work / _WORK_PER_ENTRY, 5e7) + 4 * graph.nnz:
            return None
        room *= 4


@exact_kernel
def _factorize(
    system: _LeakySystem, work: float, drop: float, factors: Factors, scratch: _RowScratch
) -> int:
    """Fill the factors, row by row. Return 1, or 0 when out of room, or -1 when out of work."""
    (starts, sources, weights), place, leak = system
    order, bounds, columns, values, pivots = factors
    row, seen, pending = scratch
    size, used = len(order), 0
    for i in range(size):
        if used + size > len(values):
            return 0
        # Earlier columns wait at the front of `pending`, the least last; later ones at its back.
        waiting, later, k, factor, largest = 0, size, -1, 1.0, 0.0
        first, last = np.int64(starts[order[i]]), np.int64(starts[order[i] + 1])
        while True:
            for entry in range(first, last):
                j = place[sources[entry]] if k < 0 else np.int64(columns[entry])
                value = weights[entry] if k < 0 else factor * values[entry]
                if j < 0:
                    leak[i] += value
                elif seen[j] == i:
                    row[j] += value
                elif j > i:
                    row[j], seen[j], later = value, i, later - 1
                    pending[later], largest = j, max(largest, value)
                elif j < i:
                    row[j], seen[j], slot = value, i, waiting
                    while slot > 0 and pending[slot - 1] < j:
                        pending[slot] = pending[slot - 1]
                        slot -= 1
                    pending[slot] = j
                    work -= waiting - slot
                    waiting += 1
            work -= last - first
            if waiting == 0:
                break
            waiting -= 1
            k = pending[waiting]
            if row[k] < drop * max(leak[i], largest):
                leak[i], first = leak[i] + row[k], last
                continue
            factor = row[k] / pivots[k]
            columns[used], values[used] = k, factor
            used += 1
            leak[i] += factor * leak[k]
            first, last = bounds[2 * k + 1], bounds[2 * k + 2]
        bounds[2 * i + 1], pivots[i] = used, leak[i]
        for slot in range(later, size):
            columns[used], values[used] = pending[slot], row[pending[slot]]
            pivots[i] += values[used]
            if values[used] < drop * max(leak[i], largest):
                leak[i] += values[used]
            else:
                used += 1
        bounds[2 * i + 2], pivots[i] = used, max(pivots[i], 1e-290)  # A leak may underflow.
        if work < 0:
            return -1
    return 1


@exact_kernel
def _substitute(
    bounds: Indices, columns: Array, values: Vector, pivots: Vector, x: Vector, transpose: bool
) -> None:
    for i in range(len(x)):
        if transpose:
            x[i] /= pivots[i]
            for entry in range(bounds[2 * i + 1], bounds[2 * i + 2]):
                x[columns[entry]] += values[entry] * x[i]
        else:
            for entry in range(bounds[2 * i], bounds[2 * i + 1]):
                x[i] += values[entry] * x[columns[entry]]
    for i in range(len(x) - 1, -1, -1):
        if transpose:
            for entry in range(bounds[2 * i], bounds[2 * i + 1]):
                x[columns[entry]] += values[entry] * x[i]
        else:
            for entry in range(bounds[2 * i + 1], bounds[2 * i + 2]):
                x[i] += values[entry] * x[columns[entry]]
            x[i] /= pivots[i]
