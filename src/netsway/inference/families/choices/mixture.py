"""One set of shares for everybody: the maximum likelihood of a mixture of known parts."""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector

_ITERATIONS, _SETTLED = 50, 1e-4  # Newton steps at most, and the least gain, in nats, to go on.
_HALVINGS = 8  # Of a step that gains nothing, before the fit counts as settled.
_INSIDE = 0.99  # Of a whole step, so that no share reaches 0 and leaves an answer impossible.
_FLOOR = 1e-12  # The chance of an answer that no part gives.


class Mixture(NamedTuple):
    shares: Vector
    covariance: Matrix
    log_likelihood: float

    def total(self, parts: list[int]) -> tuple[float, float]:
        """Return the sum of some shares, and its standard error."""
        variance = self.covariance[np.ix_(parts, parts)].sum()
        return float(self.shares[parts].sum()), float(np.sqrt(max(variance, 0)))


def fit_mixture(chances: Array) -> Mixture:
    """Fit the shares of the columns of `chances` [answer, part], by constrained Newton steps."""
    from scipy.optimize import nnls

    chances, count = chances + np.float64(_FLOOR), chances.shape[1]
    shares = np.full(count, 1 / count)
    best = float(np.log(chances @ shares).sum())
    for _ in range(_ITERATIONS):
        # Near the present shares, the log likelihood is -|scores @ shares - 2|² / 2. With shares
        # that sum to 1 that is a quadratic form, whose least point is found up to a factor.
        scores = chances / (chances @ shares)[:, None] - 2
        sizes, axes = np.linalg.eigh(scores.T @ scores / max(len(scores), 1))
        root = np.vstack([(axes * np.sqrt(np.abs(sizes))).T, np.ones(count)])
        target = nnls(root, np.eye(count + 1)[-1], maxiter=100 * count)[0]
        steps = (
            shares + (target / target.sum() - shares) * _INSIDE / 2**k for k in range(_HALVINGS)
        )
        tried = ((float(np.log(chances @ step).sum()), step) for step in steps)
        if (better := next((pair for pair in tried if pair[0] > best + _SETTLED), None)) is None:
            break
        best, shares = better
    # Shares sum to 1, so errors sum to 0. None can be wider than the scale.
    centring = np.eye(count) - 1 / count
    scores = chances / (chances @ shares)[:, None] @ centring
    covariance = centring @ np.linalg.inv(scores.T @ scores + np.eye(count)) @ centring
    return Mixture(shares, covariance, best)
