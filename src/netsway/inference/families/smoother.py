"""The posterior of an AR(1) series, such as a log pace, from a noisy reading of each step."""

import math
from itertools import product

import numpy as np

from netsway.arrays import Vector

# The prior is even over these: from quiet weekends to slow trends, and from slight to twentyfold.
_PRIORS = tuple(product((0.4, 0.85, 0.97), (0.25, 0.6, 1.5)))


def smoothed(reading: Vector, precision: Vector) -> tuple[Vector, float]:
    """Return the mean under the likeliest persistence and deviation, and the nats that it costs."""
    fits = (_posterior(reading, precision, *prior) for prior in _PRIORS)
    _, level, cost = min(fits, key=lambda fit: fit[0])
    return level, cost + math.log(len(_PRIORS))


def _posterior(
    reading: Vector, precision: Vector, persistence: float, deviation: float
) -> tuple[float, Vector, float]:
    """Return minus the log evidence, the posterior mean, and the nats that it costs."""
    from scipy.linalg import cho_solve_banded, cholesky_banded

    steps, sharpness = len(reading), 1 / (deviation**2 * (1 - persistence**2))
    band = np.tile([[-persistence * sharpness], [(1 + persistence**2) * sharpness]], steps)
    band[1, [0, -1]] = sharpness
    band[1] += precision
    root = cholesky_banded(band, check_finite=False)
    level = cho_solve_banded((root, False), precision * reading, check_finite=False)
    prior_determinant = steps * math.log(sharpness) + math.log(1 - persistence**2)
    occam = np.log(root[1]).sum() - prior_determinant / 2
    cost = float(occam + (precision * level) @ (reading - level) / 2)
    return cost + float(precision @ (reading - level) ** 2) / 2, level, cost
