"""The mean-field map of logistic dynamics, and its adjoint."""

from collections.abc import Sequence

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.errors import NetswayError
from netsway.model.linalg.stack import Rows
from netsway.model.network import Network
from netsway.runtime.jit import exact_kernel

_MOST_STEPS = 100_000


class MeanField:
    """Each agent's chance of a 1 at the next step, with the others at their expected states."""

    def __init__(self, networks: Sequence[Network], rows: Rows) -> None:
        self._rows = rows
        self._field = np.array([net.field for net in networks])
        self._inertia = np.array([net.inertia for net in networks])

    def step(self, x: Matrix) -> Matrix:
        x = np.ascontiguousarray(x, np.float64)
        spin = np.empty(x.shape)
        _pressure(*self._rows, self._field, self._inertia, x, spin)
        np.tanh(spin, out=spin)
        spin += 1
        spin /= 2
        return spin

    def step_back(self, x: Matrix, y: Matrix) -> Matrix:
        after = self.step(x)
        out = np.zeros(after.shape)
        _pressure_back(*self._rows, self._inertia, 4 * after * (1 - after) * y, out)
        return out

    def forward(self, x: Matrix, steps: float, summed: bool = False) -> Matrix:
        """Take many steps, skipping ahead once the map repeats itself every step or two."""
        total, done = np.zeros(x.shape), 0
        while done + 2 <= steps:
            between = self.step(x)
            after = self.step(between)
            total += x + between
            settled = np.abs(after - x).max() < 1e-14
            x, done = after, done + 2
            if steps == np.inf and (settled or done >= _MOST_STEPS):
                return (x + between) / 2
            if settled:
                total += (steps - done) // 2 * (x + between)
                done = int(steps - steps % 2)
            elif done >= _MOST_STEPS:
                raise NetswayError(
                    f"These logistic dynamics have not settled after {_MOST_STEPS:,} steps. "
                    "Give a nearer horizon, or inf for the long run."
                )
        if done < steps:
            total, x = total + x, self.step(x)
        return total if summed else x


@exact_kernel
def _pressure(
    starts: Array,
    sources: Array,
    weights: Vector,
    field: Matrix,
    inertia: Matrix,
    x: Matrix,
    out: Matrix,
) -> None:
    size = x.shape[1]
    for row in range(len(x)):
        draw = row % len(field)
        start, now = starts[draw * size :], x[row]
        for i in range(size):
            pressure = inertia[draw, i] * (now[i] - 0.5)
            for tie in range(start[i], start[i + 1]):
                pressure += weights[tie] * (now[sources[tie]] - 0.5)
            out[row, i] = field[draw, i] + 2 * pressure


@exact_kernel
def _pressure_back(
    starts: Array, sources: Array, weights: Vector, inertia: Matrix, y: Matrix, out: Matrix
) -> None:
    size = y.shape[1]
    for row in range(len(y)):
        draw = row % len(inertia)
        start = starts[draw * size :]
        for i in range(size):
            out[row, i] += inertia[draw, i] * y[row, i]
            for tie in range(start[i], start[i + 1]):
                out[row, sources[tie]] += weights[tie] * y[row, i]
