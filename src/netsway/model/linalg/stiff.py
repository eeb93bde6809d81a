"""The flow of a large network over a time far longer than its fastest agents need.

Arnoldi's method on the resolvent (I + τ L)⁻¹ takes a few dozen solves, however stiff L is.
"""

from collections.abc import Callable

import numpy as np

from netsway.arrays import Matrix, Vector
from netsway.model.linalg.solve import Solver
from netsway.model.linalg.stack import Stack

_BASIS = 60  # Vectors, each of one solve, after which the method is taken to have failed.
_TOLERANCE = 1e-8  # Of the change from one more vector: ten times that of the solves.


def decay(
    stack: Stack, x: Vector, time: float, stepped: bool, transpose: bool
) -> tuple[Vector, Vector] | None:
    """Return one draw's linear flow over `time` (in steps if `stepped`), and its sum.

    Return None if it does not converge, as on a long one-way ring.
    """
    norm = np.linalg.norm(x)
    # Over so many steps, only modes that are as good as continuous survive.
    stepped = stepped and time < 1e7
    size, shift = len(x), time / 10
    solve = _shifted_solver(stack, 1 / shift, transpose)
    basis, projected = np.empty((_BASIS + 1, size)), np.zeros((_BASIS + 1, _BASIS))
    basis[0] = x / norm
    previous, converged = np.zeros((2, 0)), 0
    for k in range(1, _BASIS + 1):
        image = solve(basis[k - 1]) / shift
        for _ in range(2):  # Gram-Schmidt twice keeps the basis orthogonal.
            overlap = basis[:k] @ image
            projected[:k, k - 1] += overlap
            image -= overlap @ basis[:k]
        projected[k, k - 1] = np.linalg.norm(image)
        # Rounding must not push an instant mode, whose resolvent is 0, to the unstable side.
        resolvent = projected[:k, :k] + (0 if stepped else 1e-9) * np.eye(k)
        with np.errstate(all="ignore"):  # An early projection may be unstable; it is not kept.
            mix = _small_flow((np.eye(k) - np.linalg.pinv(resolvent)) / shift, time, stepped)
            change = np.linalg.norm(mix - np.pad(previous, ((0, 0), (0, 1))))
        converged = converged + 1 if change < _TOLERANCE else 0
        if np.isfinite(change) and (converged >= 3 or projected[k, k - 1] < 1e-12):
            end, mean = norm * (mix @ basis[:k])
            return end, mean * time
        if not projected[k, k - 1]:
            break
        basis[k], previous = image / projected[k, k - 1], mix
    return None


def _shifted_solver(stack: Stack, rate: float, transpose: bool) -> Callable[[Vector], Vector]:
    """Return the product with (rate I + L)⁻¹, or with its transpose.

    A mirror image holds the negative. News hears nobody, so it is solved for by substitution.
    """
    graph, leak, news = stack.graph(), stack.anchor[0] + rate, stack.loadings
    signs = np.array([1, -1] if stack.signed else [1])
    crowd = np.zeros(graph.shape[0] - len(signs) * len(leak))
    leaks = np.append(np.tile(leak, len(signs)), crowd)
    solver = Solver(graph, leaks, np.ones(len(leaks), bool))

    def solve(x: Vector) -> Vector:
        if news is not None and not transpose:
            x = x + news @ (x / leak)
        x = solver.solve(np.append(np.outer(signs, x), crowd), transpose)[: len(leak)]
        return x + (x @ news) / leak if news is not None and transpose else x

    return solve


def _small_flow(generator: Matrix, time: float, stepped: bool) -> Matrix:
    """Return the flow of the first basis vector, and its mean, which one more state gathers."""
    from scipy.linalg import expm

    size = len(generator)
    wider = np.zeros((size + 1, size + 1))
    wider[:size, :size], wider[0, size] = generator, 1 / time
    if stepped:
        flow = np.linalg.matrix_power(np.eye(size + 1) + wider, int(time))
    else:
        flow = expm(wider * time)
    return flow[:size, [0, size]].T
