"""One step of logistic dynamics from independent votes, and its adjoint.

An agent's own vote is summed over exactly, which keeps sticky states right. The field from its
sources is taken as normal, with mean m and variance v, so that E tanh(h) ≈ tanh(m / √(1 + πv/2))
(MacKay, "The evidence framework applied to classification networks", 1992).
"""

import math
from collections.abc import Sequence

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.model.linalg.stack import kernel_rows, stacked
from netsway.model.structure import Structure
from netsway.runtime.jit import exact_kernel


class MeanField:
    def __init__(self, nets: Sequence[Structure]) -> None:
        self._rows = kernel_rows(stacked([net.ties_by_delay for net in nets]))
        self._field = np.array([net.field for net in nets])
        self._inertia = np.array([net.inertia for net in nets])
        self._size = self._field.shape[1]

    def step(self, x: Matrix) -> Matrix:
        if not (x * (1 - x)).any():
            return self.step_known(x)
        (yes, no, _), own = self._arguments(x), x[:, : self._size]
        return self._next(x, own * np.tanh(yes) + (1 - own) * np.tanh(no))

    def step_known(self, x: Matrix) -> Matrix:
        """Return the exact step from votes of 0 or 1."""
        local_field, _ = self._local_field(x)
        return self._next(x, np.tanh(local_field, out=local_field))

    def _next(self, x: Matrix, spins: Matrix) -> Matrix:
        spins += 1
        spins /= 2
        return spins if x.shape == spins.shape else np.hstack([spins, x[:, : -self._size]])

    def step_back(self, x: Matrix, y: Matrix) -> Matrix:
        size, out = self._size, np.zeros(x.shape)
        (yes, no, scale), own, half = self._arguments(x), x[:, :size], y[:, :size] / 2
        after_yes, after_no = np.tanh(yes), np.tanh(no)
        slope_yes, slope_no = own * (1 - after_yes**2), (1 - own) * (1 - after_no**2)
        by_mean = half * scale * (slope_yes + slope_no)
        by_variance = -math.pi / 4 * half * scale**2 * (slope_yes * yes + slope_no * no)
        out[:, :-size] = y[:, size:]
        out[:, :size] += half * (after_yes - after_no)
        _moments_back(*self._rows, len(self._field), x, by_mean, by_variance, out)
        return out

    def _arguments(self, x: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        """Return what tanh takes after an own vote of 1 and of 0, and the factor in both."""
        mean, variance = self._local_field(x)
        swing = 2 * np.tile(self._inertia, (len(x) // len(self._inertia), 1))
        no = mean - swing * x[:, : self._size]
        scale = 1 / np.sqrt(1 + math.pi / 2 * np.maximum(variance, -0.5))
        return scale * (no + swing), scale * no, scale

    def _local_field(self, x: Matrix) -> tuple[Matrix, Matrix]:
        """Return the mean of the local field, and the variance of the sources' part."""
        mean, variance = np.empty((2, len(x), self._size))
        _moments(*self._rows, self._field, self._inertia, x, mean, variance)
        return mean, variance


@exact_kernel
def _moments(
    starts: Array,
    sources: Array,
    weights: Vector,
    field: Matrix,
    inertia: Matrix,
    x: Matrix,
    mean: Matrix,
    variance: Matrix,
) -> None:
    size = field.shape[1]
    for row in range(len(x)):
        draw = row % len(field)
        start, now = starts[draw * size :], x[row]
        for i in range(size):
            first, second = field[draw, i] + inertia[draw, i] * (2 * now[i] - 1), 0.0
            for tie in range(start[i], start[i + 1]):
                spin = 2 * now[sources[tie]] - 1
                first += weights[tie] * spin
                second += weights[tie] ** 2 * (1 - spin * spin)
            mean[row, i], variance[row, i] = first, second


@exact_kernel
def _moments_back(
    starts: Array,
    sources: Array,
    weights: Vector,
    draws: int,
    x: Matrix,
    by_mean: Matrix,
    by_variance: Matrix,
    out: Matrix,
) -> None:
    size = by_mean.shape[1]
    for row in range(len(x)):
        start = starts[row % draws * size :]
        for i in range(size):
            for tie in range(start[i], start[i + 1]):
                j, weight = sources[tie], weights[tie]
                narrowing = 2 * weight * (2 * x[row, j] - 1) * by_variance[row, i]
                out[row, j] += 2 * weight * (by_mean[row, i] - narrowing)
