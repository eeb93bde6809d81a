"""Arithmetic that the regressions share, written so that the compiler vectorises it."""

import numpy as np

from netsway.arrays import Array, Matrix
from netsway.runtime.jit import inlined, kernel, subroutine

CHUNK = 512  # Steps held at once, so that a listener's regressors stay in the cache.


@inlined
def quick_exp(x: float) -> float:
    """Return exp(x) within 1e-5 of itself, for x clipped to ±60. `math.exp` does not vectorise."""
    real = type(x)  # Single precision, with twice the lanes, errs by 2e-5.
    y = min(max(x, real(-60)), real(60)) / real(256)
    tail = real(1 / 6) + y * (real(1 / 24) + y * (real(1 / 120) + y / real(720)))
    y = real(1) + y * (real(1) + y * (real(1 / 2) + y * tail))
    y = y * y * (y * y)
    y = y * y * (y * y)
    y = y * y * (y * y)
    return y * y * (y * y)


@inlined
def cache_lines(rows: int, length: int, like: Array) -> Array:
    """Return zeroed rows of the type of `like`, of which the first starts on a cache line."""
    cells = np.zeros(rows * length + 16, like.dtype)
    skip = (64 - np.int64(cells.ctypes.data) % 64) // cells.itemsize
    return cells[skip : skip + rows * length].reshape(rows, length)


@inlined
def workspace(rows: int, like: Array) -> Array:
    """Return zeroed rows for one chunk that start on cache lines, and do not compete for them."""
    return cache_lines(rows, CHUNK + 16, like)


@subroutine
def add_gram(design: Array, rows: int, count: int, gram: Matrix) -> None:
    """Add the products of the first `rows` rows, over `count` columns, to the lower triangle."""
    zero, last = design.dtype.type(0), rows - 1
    for i0 in range(0, rows, 2):
        i1 = min(i0 + 1, last)
        # Blocks of 2 by 4 rows feed eight sums from six loads. A short block repeats its last row.
        for j0 in range(0, i1 + 1, 4):
            j1, j2, j3 = min(j0 + 1, last), min(j0 + 2, last), min(j0 + 3, last)
            p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = zero
            for t in range(count):
                p, q = design[i0, t], design[i1, t]
                a, b, c, d = design[j0, t], design[j1, t], design[j2, t], design[j3, t]
                p0, p1, p2, p3 = p0 + p * a, p1 + p * b, p2 + p * c, p3 + p * d
                q0, q1, q2, q3 = q0 + q * a, q1 + q * b, q2 + q * c, q3 + q * d
            upper, lower = (p0, p1, p2, p3), (q0, q1, q2, q3)
            for offset in range(min(4, rows - j0)):
                gram[i0, j0 + offset] += upper[offset]
                if i1 > i0:
                    gram[i1, j0 + offset] += lower[offset]


@kernel
def carry_back(residuals: Array, weight: Array, carry: Array) -> None:
    """Turn residuals into each step's push on the log likelihood.

    `carry` is the share of a push that the next step keeps, as no answer has corrected it.
    """
    for i in range(len(residuals)):
        later = 0.0
        for t in range(residuals.shape[1] - 1, -1, -1):
            residuals[i, t] = later = residuals[i, t] * weight[i, t] + later
            later *= carry[i, t]


@kernel
def fading_sum(values: Matrix, memory: float) -> Matrix:
    """Return running sums down the rows, of which each step keeps the share `memory`."""
    total = values.copy()
    for t in range(1, len(total)):
        for i in range(total.shape[1]):
            total[t, i] += memory * total[t - 1, i]
    return total
