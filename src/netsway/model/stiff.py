"""The flow of a large network over a time far longer than its fastest agents need.

Arnoldi's method on the resolvent (I + τ L)⁻¹ takes a few dozen solves, however stiff L is.
"""

import math

import numpy as np

from netsway.arrays import Matrix, Vector
from netsway.errors import NetswayError
from netsway.model.solve import Solver
from netsway.model.stack import Stack

_BASIS = 60
_TOLERANCE = 1e-9


def decay(
    stack: Stack,
    x: Vector,
    time: float,
    stepped: bool,
    transpose: bool,
    summed: bool,
    splits: int = 6,
) -> Vector:
    """Return the linear flow of one draw over `time` (in steps if `stepped`), or its sum."""
    norm = np.linalg.norm(x)
    if norm == 0:
        return x
    graph, size, shift = stack.graph(), len(x), time / 10
    crowd = np.zeros(graph.shape[0] - size)
    leak = np.concatenate([stack.anchor[0] + 1 / shift, crowd])
    solver = Solver(graph, leak, np.ones(len(leak), bool), small=False)
    basis, projected = np.empty((_BASIS + 1, size)), np.zeros((_BASIS + 1, _BASIS))
    basis[0] = x / norm
    previous, calm = np.zeros(0), 0
    for k in range(1, _BASIS + 1):
        image = solver.solve(np.concatenate([basis[k - 1], crowd]), transpose)[:size] / shift
        for _ in range(2):
            overlap = basis[:k] @ image
            projected[:k, k - 1] += overlap
            image -= overlap @ basis[:k]
        projected[k, k - 1] = np.linalg.norm(image)
        generator = (np.eye(k) - np.linalg.inv(projected[:k, :k])) / shift
        with np.errstate(all="ignore"):  # An early projection may be unstable; it is not kept.
            mix = _small_flow(generator, time, stepped, summed)
            change = np.linalg.norm(mix - np.append(previous, 0)) / (time if summed else 1)
        # A flow that looks wholly decayed is believed only if the resolvent agrees.
        faded = np.linalg.norm(projected[:2, 0]) < 1e-3 or k >= 12 or mix.any()
        calm = calm + 1 if change < _TOLERANCE and faded else 0
        if calm >= 3 or projected[k, k - 1] < 1e-12:
            return norm * (mix @ basis[:k])
        basis[k], previous = image / projected[k, k - 1], mix
    if splits == 0:
        raise NetswayError(
            f"Opinions in this large network still circle after a time of {time:g}, and cannot be "
            "followed accurately that far. Give a nearer horizon, or inf for the long run."
        )
    half = math.ceil(time / 2) if stepped else time / 2
    middle = decay(stack, x, half, stepped, transpose, False, splits - 1)
    late = decay(stack, middle, time - half, stepped, transpose, summed, splits - 1)
    return late + decay(stack, x, half, stepped, transpose, True, splits - 1) if summed else late


def _small_flow(generator: Matrix, time: float, stepped: bool, summed: bool) -> Vector:
    """Return the flow of the first basis vector. A further state, fed by it, holds the sum."""
    from scipy.linalg import expm

    size = len(generator)
    wider = np.zeros((size + 1, size + 1))
    wider[:size, :size], wider[0, size] = generator, 1 / time
    if stepped:
        flow = np.linalg.matrix_power(np.eye(size + 1) + wider, int(time))
    else:
        flow = expm(wider * time)
    return flow[:size, size] * time if summed else flow[:size, 0]
