"""Solve (total - W) x = b, where W >= 0 and every node leaks, directly or through others."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Vector
from netsway.errors import NetswayError
from netsway.model.linalg.eliminate import Factors, factorize
from netsway.model.linalg.stack import kernel_rows
from netsway.runtime.jit import exact_kernel
from netsway.runtime.pool import Pool

SMALL = 500  # Up to this many agents, exact elimination is always quick.
_FAINT = 1e-6  # A tie is faint below this share of all that its listener hears.
_TOLERANCE = 1e-9  # Of the residual, relative to the right-hand side.
_ROUNDING = 1e-14  # Relative to the solution, no residual can be smaller.
_SEALED = 1e-10  # A set that leaks less than this a step is beyond any iteration.
_MOST_HOLDS = 20  # Each holds a member whose share is 1e100 times the last one's.
# Operations that elimination may take: before the incomplete factors, for them, and after them.
_QUICK_WORK, _INCOMPLETE_WORK, _MOST_WORK = 2e8, 5e9, 2e10
_TOO_SLOW = (
    "This network mixes too slowly for its long run to be computed accurately. "
    "Give a nearer horizon, or leave out its faintest ties."
)


def closed_sets(graph: csr_array, leaking: Array) -> tuple[Array, Array]:
    """Label the strongly connected sets, and mark the nodes of those that nothing leaves."""
    from scipy.sparse.csgraph import connected_components

    count, label = connected_components(graph, connection="strong")
    listener = np.repeat(label, np.diff(graph.indptr))
    closed = np.ones(count, bool)
    closed[listener[listener != label[graph.indices]]] = False
    closed[label[leaking]] = False
    return label, closed[label]


def stationary(graph: csr_array, label: Array, closed: Array, small: bool = False) -> Vector:
    """Return the left null vector of the Laplacian, summing to 1 on each closed set."""
    # Holding one well-heard member of each set at 1 leaves a regular system.
    heard = closed.astype(float) @ graph
    for _ in range(_MOST_HOLDS):
        members, loudest = np.flatnonzero(closed), np.zeros(len(label))
        np.maximum.at(loudest, label[members], heard[members])
        members = members[heard[members] == loudest[label[members]]]
        held = members[np.unique(label[members], return_index=True)[1]]
        free, shares = closed.copy(), np.zeros(len(closed))
        free[held] = False
        if free.any():
            solver = Solver(graph, np.zeros(len(free)), free, small)
            shares = solver.solve(graph[held].sum(axis=0), transpose=True)
        shares[held] = 1
        if shares.max() < 1e100:
            return shares_within(label, np.maximum(shares, 0))
        heard = np.nan_to_num(shares)  # That member's share was next to nothing: hold a larger one.
    raise NetswayError(_TOO_SLOW)


def shares_within(label: Array, values: Vector) -> Vector:
    totals = np.bincount(label, values)
    return values / np.where(totals > 0, totals, 1)[label]


class Solver:
    """The system of a graph's `free` nodes, for which the other nodes' values are held at 0.

    Small and stiff systems are eliminated exactly. The rest go to a Krylov method on Gauss-Seidel
    sweeps. The two suit opposite graphs: those that mix slowly fill in little, and the reverse.
    """

    def __init__(self, graph: csr_array, leak: Vector, free: Array, small: bool = False) -> None:
        self._graph, self._leak, self._free = graph, leak, free
        self._total = graph.sum(axis=1) + leak
        self._rows = kernel_rows(graph)
        self._inverse = np.divide(1, self._total, out=np.zeros(len(free)), where=free)
        self._factors: Factors | None = None
        self._merged: Callable[[Vector, bool], Vector] | None = None
        faintest = min(graph.data.min(initial=np.inf), leak.min(initial=np.inf, where=leak > 0))
        if small or np.count_nonzero(free) <= SMALL:
            self._eliminate(np.inf)
        elif faintest < _FAINT * self._total.max():
            self._prepare_traps()

    def solve(self, rhs: Vector, transpose: bool = False) -> Vector:
        """Return the solution, which is 0 outside the free nodes."""
        rhs = rhs * self._free
        if not rhs.any():
            return rhs
        if self._merged is not None:
            return self._merged(rhs, transpose)
        scale = np.abs(rhs).sum()
        for method, work in (
            (self._by_sweeps, _QUICK_WORK),
            (self._by_incomplete_factors, _MOST_WORK),
        ):
            if self._factors is None:
                if (solution := method(rhs / scale, transpose)) is not None:
                    return scale * solution
                self._eliminate(work)
            if self._factors is not None:
                return self._factors.solve(rhs, transpose)
        raise NetswayError(_TOO_SLOW)

    def _prepare_traps(self) -> None:
        """Deal with traps: sets that only faint ties leave, where a residual hides any error.

        One that is all but sealed agrees within itself long before it leaks, so it is one node.
        """
        strong, size = self._graph.copy(), len(self._free)
        strong.data *= strong.data * np.repeat(self._inverse, np.diff(strong.indptr)) >= _FAINT
        strong.eliminate_zeros()
        label, trapped = closed_sets(strong, ~self._free | (self._leak * self._inverse >= _FAINT))
        if not trapped.any():
            return
        self._eliminate(_QUICK_WORK)
        if self._factors is not None:
            return
        share, ties = stationary(strong, label, trapped), self._graph.tocoo()
        leaving = np.bincount(ties.row, ties.data * (label[ties.row] != label[ties.col]), size)
        escape = np.bincount(label, share * (leaving + self._leak))
        trapped &= (escape < _SEALED * np.bincount(label, share * self._total))[label]
        if not trapped.any():
            return
        share[~trapped] = 1
        everyone = np.arange(size)
        node = np.unique(np.where(trapped, size + label, everyone), return_inverse=True)[1]
        pooling = csr_array((share, (node, everyone)))
        ties = (pooling @ self._graph).tocoo()
        outward = ties.row != node[ties.col]
        ends = (ties.row[outward], node[ties.col[outward]])
        graph = csr_array((ties.data[outward], ends), shape=(pooling.shape[0],) * 2)
        coarse = Solver(graph, pooling @ self._leak, np.bincount(node, self._free) > 0)

        def merged(rhs: Vector, transpose: bool) -> Vector:
            if transpose:
                return coarse.solve(np.bincount(node, rhs).astype(float), True)[node] * share
            return coarse.solve(pooling @ rhs)[node]

        self._merged = merged

    def _eliminate(self, work: float) -> None:
        self._factors = factorize(self._graph, self._leak, self._free, work)

    def _by_sweeps(self, rhs: Vector, transpose: bool) -> Vector | None:
        nothing = np.zeros_like(rhs)

        def sweep(start: Vector, pull: Vector) -> tuple[Vector, Vector]:
            state, passed = start.astype(np.float64), np.empty_like(rhs)
            _sweep(*self._rows, self._inverse, state, pull, passed, transpose)
            return state, passed

        if "_incomplete_factors" in vars(self):  # Sweeps have failed here before.
            return None
        # Either way, the unknown is the fixed point of state -> sweep(state) + target.
        target = rhs if transpose else sweep(nothing, rhs)[0]
        found = _krylov(lambda state: state - sweep(state, nothing)[0], target, _TOLERANCE, 5)
        return sweep(found, nothing)[1] if transpose and found is not None else found

    @cached_property
    def _incomplete_factors(self) -> Factors | None:
        return factorize(self._graph, self._leak, self._free, _INCOMPLETE_WORK, drop=0.03)

    def _by_incomplete_factors(self, rhs: Vector, transpose: bool) -> Vector | None:
        """Incomplete factors take out the many small traps that widely spread weights make."""
        if (factors := self._incomplete_factors) is None:
            return None
        ties = self._graph.T if transpose else self._graph

        def operator(x: Vector) -> Vector:
            return factors.solve(self._total * x - ties @ x, transpose)

        # Here the residual is nearly the error itself, so it need not be as small.
        return _krylov(operator, factors.solve(rhs, transpose), 1e-7, 20)


def _krylov(
    operator: Callable[[Vector], Vector], target: Vector, tolerance: float, restarts: int
) -> Vector | None:
    """Solve by BiCGSTAB, which is quick, then by GCROT, which is sure. Trust only the residual."""
    from scipy.sparse.linalg import LinearOperator, bicgstab, gcrotmk

    system = LinearOperator((len(target), len(target)), operator, dtype=np.float64)
    state, size = target, np.linalg.norm(target)
    for method, rounds in ((bicgstab, 150), (gcrotmk, restarts)):
        # A Pool keeps BLAS to one thread. On busy cores, its threads would stall at every product.
        with np.errstate(all="ignore"), Pool():
            found, _ = method(system, target, state, rtol=tolerance / 10, maxiter=rounds)
            residual = np.linalg.norm(target - operator(found))
            if residual <= min(tolerance * size + _ROUNDING * np.linalg.norm(found), 1e-5 * size):
                return found
        if residual < size:
            state = found
    return None


@exact_kernel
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
