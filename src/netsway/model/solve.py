"""Solve (total - W) x = b, where W >= 0 and every node leaks, directly or through others."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from netsway.arrays import Array, Vector
from netsway.errors import NetswayError
from netsway.model.eliminate import Factors, factorize
from netsway.model.stack import kernel_rows

SMALL = 500  # Up to this many agents, exact elimination is always quick.
_WEAK_TIE = 1e-6  # Behind a tie this weak, a small residual can hide a large error.
_TOLERANCE = 1e-9
_ROUNDING = 1e-14


class Solver:
    """The system of a graph's `free` nodes, for which the other nodes' values are held at 0.

    Small and stiff systems are eliminated exactly. The rest go to a Krylov method on Gauss-Seidel
    sweeps. The two suit opposite graphs: those that mix slowly fill in little, and the reverse.
    """

    def __init__(self, graph: csr_array, leak: Vector, free: Array, small: bool) -> None:
        self._graph, self._leak, self._free = graph, leak, free
        self._total = graph.sum(axis=1) + leak
        self._factors: Factors | None = None
        if small or np.count_nonzero(free) <= SMALL:
            self._eliminate(np.inf)
        elif graph.data.min(initial=np.inf) < _WEAK_TIE * self._total.max():
            self._eliminate(2e8)
        self._rows = kernel_rows(graph.indptr, graph.indices, graph.data)
        self._inverse = np.divide(1, self._total, out=np.zeros(len(free)), where=free)

    def solve(self, rhs: Vector, transpose: bool = False) -> Vector:
        """Return the solution, which is 0 outside the free nodes."""
        rhs = rhs * self._free
        if not rhs.any():
            return rhs
        for patience, work in ((1, 5e9), (30, 1e11)):
            if self._factors is None:
                if (solution := self._iterate(rhs, transpose, patience)) is not None:
                    return solution
                self._eliminate(work)
            if self._factors is not None:
                return self._factors.solve(rhs, transpose)
        raise NetswayError(
            "This network is too large and mixes too slowly for its long run to be computed "
            "accurately. Give a nearer horizon, or reduce it to its communities first."
        )

    def _eliminate(self, work: float) -> None:
        self._factors = factorize(self._graph, self._leak, self._free, work)

    def _iterate(self, rhs: Vector, transpose: bool, patience: int) -> Vector | None:
        from scipy.sparse.linalg import LinearOperator, bicgstab, gcrotmk

        scale = np.abs(rhs).sum()
        rhs = rhs / scale
        nothing = np.zeros_like(rhs)

        def sweep(start: Vector, pull: Vector) -> tuple[Vector, Vector]:
            state, passed = start.astype(np.float64), np.empty_like(rhs)
            _sweep(*self._rows, self._inverse, state, pull, passed, transpose)
            return state, passed

        # Either way, the unknown is the fixed point of state -> sweep(state) + target.
        target = rhs if transpose else sweep(nothing, rhs)[0]
        shape = (len(rhs), len(rhs))
        operator = LinearOperator(shape, lambda v: v - sweep(v, nothing)[0], dtype=np.float64)
        state = target
        for method, rounds in ((bicgstab, 150), (gcrotmk, 5 * patience)):
            with np.errstate(all="ignore"):  # A breakdown shows in the residual.
                found, _ = method(operator, target, state, rtol=_TOLERANCE / 10, maxiter=rounds)
                moved, passed = sweep(found, nothing)
                residual = np.linalg.norm(target - found + moved)
                allowed = _TOLERANCE * np.linalg.norm(target) + _ROUNDING * np.linalg.norm(found)
            if residual <= min(allowed, 1e-5 * np.linalg.norm(target)):
                return scale * (passed if transpose else found)
            if residual < np.linalg.norm(target):
                state = found
        return None


@njit(cache=True, nogil=True)
def _sweep(
    starts: Array,
    sources: Array,
    weights: Vector,
    inverse: Vector,
    state: Vector,
    pull: Vector,
    passed: Vector,
    transpose: bool,
) -> None:
    """One Gauss-Seidel sweep, in place. Transposed, each node passes its mass to its sources."""
    if transpose:
        for i in range(len(state)):
            amount = passed[i] = state[i] * inverse[i]
            state[i] = 0.0
            if amount != 0.0:
                for tie in range(starts[i], starts[i + 1]):
                    state[sources[tie]] += weights[tie] * amount
        for i in range(len(state)):
            if inverse[i] == 0.0:
                state[i] = 0.0
    else:
        for i in range(len(state)):
            heard = pull[i]
            for tie in range(starts[i], starts[i + 1]):
                heard += weights[tie] * state[sources[tie]]
            state[i] = heard * inverse[i]
