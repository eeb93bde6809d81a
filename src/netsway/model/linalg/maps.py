"""The linear flow over any time, by whichever exact method is quickest."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from netsway.arrays import Array, Matrix
from netsway.errors import NetswayError
from netsway.model.linalg.longrun import LongRun
from netsway.model.linalg.series import (
    SparseStep,
    apply_dense,
    apply_series,
    poisson_weights,
    propagators,
)
from netsway.model.linalg.stack import Stack, kernel_rows
from netsway.model.linalg.stiff import decay

Map = Callable[[Matrix], Matrix]

_TINY = 32  # Up to this many agents, a dense matrix is the fastest form of any flow.
_LONG = 500  # A series with more terms gives way to methods whose cost ignores the time.
_DENSE_ENTRIES = 2_000_000  # 16 MB for each power of the step, over all draws.
_MOST_WORK = 5e9  # Products, some seconds' worth, that plain steps may take.
_REMEMBERED = 64  # Prepared maps. Uneven times would otherwise keep one for every step.
_SQUARED = 1e8  # Steps. Where row sums cannot be restored, squaring errs by steps × 1e-16.


class LinearMaps:
    """The flow of a stack, in steps of `period`, or in continuous time if that is None.

    The first call with a given time prepares its map, and later calls only apply it.
    """

    def __init__(self, stack: Stack, period: float | None, tolerance: float) -> None:
        self.stack, self.tolerance = stack, tolerance
        self.draws, self.size = stack.total.shape
        self._stepped = period is not None
        # Continuous time is a Poisson number of steps, each as short as the fastest agent needs
        # (uniformization: Jensen, 1953).
        self._rate = 1.0 if self._stepped else float(stack.total.max()) or 1.0
        self._length = period or 1 / self._rate
        self._maps: dict[tuple[str, float, bool], Map] = {}

    def __getstate__(self) -> dict[str, object]:
        """Leave out the prepared maps, which are closures, and are made again when needed."""
        return self.__dict__ | {"_maps": {}}

    @cached_property
    def long_run(self) -> LongRun:
        return LongRun(self.stack)

    def apply(self, kind: str, x: Matrix, time: float, summed: bool = False) -> Matrix:
        """Apply the "forward" map, its "linear" part, or that part's transpose, "backward"."""
        key = (kind, time, summed)
        if key not in self._maps:
            if len(self._maps) >= _REMEMBERED:
                del self._maps[next(iter(self._maps))]
            self._maps[key] = self._prepare(*key)
        return self._maps[key](x)

    def _prepare(self, kind: str, time: float, summed: bool) -> Map:
        """Choose the quickest method that is exact for this size and time."""
        if time == math.inf and summed:
            raise NetswayError("An average over an endless time is not defined. Give a finite gap.")
        # Beyond 1e100 steps nothing is left to move, and sums would overflow.
        steps = time / self._length
        steps = math.inf if steps > 1e100 and not summed else steps
        if self._stepped and steps < math.inf:
            steps = round(steps)
        scale = self._length if summed else 1.0
        if steps == 0:
            return np.zeros_like if summed else np.copy
        if not self.stack.total.any():
            return lambda x: x * (time if summed else 1)
        if steps == math.inf:
            return self._endless(kind)
        fits = self.draws * self.size**2 <= _DENSE_ENTRIES
        dense = self.size <= _TINY or (steps > _LONG and (fits or self.size <= 4 * _TINY))
        if dense and (self.stack.stochastic or steps <= _SQUARED):
            flow = scale * propagators(self.stack, self._rate, steps, self._stepped, summed)
            return _dense(flow[:, :, : self.size], flow[:, :, -1], kind)
        if steps <= _LONG or (self._stepped and steps <= 20 * _LONG):
            return self._series(kind, steps, summed, scale)
        return lambda x: scale * self._distant(kind, x, steps, summed)

    def _endless(self, kind: str) -> Map:
        run = self.long_run
        if self.size > _TINY:
            pulled = partial(run.forward, pulled=kind == "forward")
            return run.backward if kind == "backward" else pulled
        units = np.repeat(np.eye(self.size), self.draws, axis=0)
        columns = run.forward(units, pulled=False).reshape(self.size, self.draws, self.size)
        return _dense(
            columns.transpose(1, 2, 0), run.forward(np.zeros_like(self.stack.total)), kind
        )

    @cached_property
    def _layout(self) -> tuple[Array | None, Stack, Matrix]:
        # Step dynamics take too few products to repay the sorting.
        order, stack = (None, self.stack) if self._stepped else self.stack.arranged()
        return order, stack, 1 - stack.total / self._rate

    def _series(self, kind: str, steps: float, summed: bool, scale: float) -> Map:
        (order, stack, kept), absent = self._layout, np.empty((0, self.size))
        if not self._stepped:
            mix = poisson_weights(steps, summed, self.tolerance)
        else:
            mix = np.ones(int(steps)) if summed else np.append(np.zeros(int(steps)), 1.0)
        pull = stack.pull if kind == "forward" else absent
        step = SparseStep(
            ties=kernel_rows(stack.couplings),
            kept=kept,
            openness=stack.openness if stack.openness.any() else absent,
            loudness=stack.loudness,
            pull=pull if pull.any() else absent,
            length=1 / self._rate,
            transpose=kind == "backward",
        )
        mix = scale * mix

        def run(x: Matrix) -> Matrix:
            x, out = x if order is None else x.take(order, axis=1), np.empty(x.shape)
            apply_series(step, mix, x, np.empty((2, x.shape[1])), out)
            if order is None:
                return out
            for row, values in zip(x, out, strict=True):
                row[order] = values
            return x

        return run

    def _distant(self, kind: str, x: Matrix, steps: float, summed: bool) -> Matrix:
        """Return the long run, plus whatever has yet to fade of the distance from it.

        Strides grow a thousandfold, so a horizon far past the slowest mode costs nothing more.
        """
        limit = self.apply(kind, x, math.inf, False)
        kind = "backward" if kind == "backward" else "linear"
        rest, total = x - limit, limit * steps * summed
        faded = 1e-9 * (np.linalg.norm(x, axis=1) + np.linalg.norm(limit, axis=1))
        typical = self._rate / np.median(self.stack.total[self.stack.total > 0])
        # Arnoldi's method finds slow modes, not alternating ones: plain steps let those die out.
        stride = 10 * _LONG if self._stepped else max(100 * typical, _LONG)
        plain = self._stepped
        while steps > 0 and (alive := np.linalg.norm(rest, axis=1) > faded).any():
            stride = min(stride, steps)
            if self._stepped and not plain:
                once = self._series(kind, 1, False, 1.0)
                if np.abs(once(once(rest)) - rest).max() < 1e-15 * np.abs(rest).max():
                    total += steps // 2 * (rest + once(rest)) + steps % 2 * rest
                    return total if summed else limit + (once(rest) if steps % 2 else rest)
                plain = np.abs(once(rest) - rest).max() > 0.02 * np.abs(rest).max()
            moved = None if plain else self._leap(kind, rest * alive[:, None], stride)
            # Where plain steps must do, short strides notice soon that all has faded.
            growth = 1000 if moved or self.stack.stochastic else 2
            rest, passed = moved or self._walk(kind, rest, stride, summed)
            total += passed
            steps, stride, plain = steps - stride, growth * stride, False
        return total if summed else limit + rest * (steps <= 0)

    def _leap(self, kind: str, x: Matrix, steps: float) -> tuple[Matrix, Matrix] | None:
        end, total = np.zeros_like(x), np.zeros_like(x)
        for row in np.flatnonzero(x.any(axis=1)):
            draw = self.stack.draw(row % self.draws)
            moved = decay(draw, x[row], steps / self._rate, self._stepped, kind == "backward")
            if moved is None:
                return None
            end[row], total[row] = moved
        return end, total * self._rate

    def _walk(self, kind: str, x: Matrix, steps: float, summed: bool) -> tuple[Matrix, Matrix]:
        if steps > 10 * _LONG and steps * (self.stack.ties.nnz + x.size) > _MOST_WORK:
            raise NetswayError(
                "Opinions in this large network keep circling, and cannot be followed that far. "
                "Give a nearer horizon, or inf for their long-run average."
            )
        total = np.zeros_like(x)
        while (piece := min(steps, _LONG)) > 0:
            total += self._series(kind, piece, True, 1.0)(x) if summed else 0
            x, steps = self._series(kind, piece, False, 1.0)(x), steps - piece
        return x, total


def _dense(linear: Array, pulled: Matrix, kind: str) -> Map:
    matrices = np.zeros((*pulled.shape, pulled.shape[1] + 1))
    matrices[:, :, :-1] = linear.transpose(0, 2, 1) if kind == "backward" else linear
    if kind == "forward":
        matrices[:, :, -1] = pulled

    def run(x: Matrix) -> Matrix:
        out = np.empty(x.shape)
        apply_dense(matrices, x, out)
        return out

    return run
