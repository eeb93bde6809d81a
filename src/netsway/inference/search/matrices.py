"""Algebra on the few terms of a model, for kernels. LAPACK would cost more to call than this."""

import math

from netsway.arrays import Matrix
from netsway.runtime.jit import routine

_SWEEPS = 30  # Jacobi's method converges quadratically, and takes about five.


@routine
def inner(left: Matrix, right: Matrix, out: Matrix, transposed: bool) -> None:
    """Write the product of two square matrices, the first of which may be `transposed`."""
    for r in range(len(out)):
        for c in range(len(out)):
            out[r, c] = 0.0
            for k in range(len(out)):
                out[r, c] += (left[k, r] if transposed else left[r, k]) * right[k, c]


@routine
def diagonalise(matrix: Matrix, axes: Matrix) -> None:
    """Rotate a symmetric matrix until it is diagonal, and write its eigenvectors (Jacobi 1846)."""
    size = len(matrix)
    for r in range(size):
        for c in range(size):
            axes[r, c] = r == c
    for _ in range(_SWEEPS):
        rotated = False
        for p in range(size):
            for q in range(p):
                if not abs(matrix[p, q]) > 1e-15 * (abs(matrix[p, p]) + abs(matrix[q, q])):
                    continue
                angle = math.atan2(2 * matrix[p, q], matrix[q, q] - matrix[p, p]) / 2
                cos, sin, rotated = math.cos(angle), math.sin(angle), True
                for k in range(size):
                    a, b, u, v = matrix[k, p], matrix[k, q], axes[k, p], axes[k, q]
                    matrix[k, p], matrix[k, q] = cos * a - sin * b, sin * a + cos * b
                    axes[k, p], axes[k, q] = cos * u - sin * v, sin * u + cos * v
                for k in range(size):
                    a, b = matrix[p, k], matrix[q, k]
                    matrix[p, k], matrix[q, k] = cos * a - sin * b, sin * a + cos * b
                matrix[p, q] = matrix[q, p] = 0.0
        if not rotated:
            return


@routine
def inverse_root(matrix: Matrix, least: float, root: Matrix, work: Matrix) -> None:
    """Write R, where R Rᵀ inverts `matrix`, with its scaled eigenvalues raised to `least`."""
    size = len(matrix)
    for r in range(size):
        for c in range(size):
            work[r, c] = matrix[r, c] / math.sqrt(matrix[r, r] * matrix[c, c])
    diagonalise(work, root)
    for r in range(size):
        for c in range(size):
            root[r, c] /= math.sqrt(matrix[r, r] * max(work[c, c], least))
