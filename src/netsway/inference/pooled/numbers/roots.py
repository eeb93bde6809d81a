"""Solve the conditions of `moments` by the generalized method of moments (Hansen, 1982)."""

from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import chdtri

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.pooled.estimates import LEVEL
from netsway.inference.pooled.numbers.moments import Coefficients, Moments, Weights

# Rows for a pull, the anchor, the push and the two variances, in the units of `Moments.scale`.
# The normal priors span all that each can be. They matter only where the waves say next to nothing,
# and `carries_over` keeps them from making a finding there.
_MEAN, _SPREAD, _LOWEST, _HIGHEST = np.array(
    [
        [0.0, 0.5, -1, 1],
        [0.3, 0.35, -0.2, 1],  # A bound at 0 would bias the pull where there is no anchor.
        [0.0, 100, -np.inf, np.inf],
        [1.0, 1.0, 1e-6, np.inf],
        [0.4, 0.35, 0, np.inf],
    ]
).T
_CHANCE = 0.01  # That Hansen's test rejects a sound model, which widens its interval.
_FAINT = 2 / 3  # The false root's shocks had at most about half the noise's variance, in trials.
_MOST_ROUNDS, _SETTLED, NUDGE = 20, 0.05, 1e-5  # A fit is settled within 0.05 standard errors.


class Root(NamedTuple):
    vector: Vector
    covariance: Matrix
    misfit: float  # Hansen's J, as a multiple of what chance gives once in 100 times.


def nudged(vector: Vector) -> list[Coefficients]:
    """Return the coefficients as they are, and then with each a little higher."""
    return list(map(Coefficients.of, vector + NUDGE * np.eye(len(vector) + 1, len(vector), -1)))


def carries_over(moments: Moments, fitted: Coefficients) -> bool:
    """Whether the answers reject fixed views with white noise.

    Without shocks every pull fits those, so the estimate and its error are the priors' (Dufour,
    1997). The score test looks for an anchor under 1 or a pull. Three waves leave it next to
    nothing to see, so Hansen's test of all the conditions counts too.
    """
    parts = len(fitted.pulls)
    white = np.r_[np.zeros(parts), 1, fitted.push, 1, 0]
    raw, slopes = _linearized(moments, white, moments.weights(Coefficients.of(white)))
    whitening = _whitening(raw.T @ raw)  # Centred, it would reject too often in small studies.
    total, slopes = raw.sum(axis=0) @ whitening, slopes.sum(axis=1) @ whitening
    # The noise's variance is free, so its direction comes first and is left out.
    basis = np.linalg.qr(slopes[[-2, *range(parts + 1)]].T, "complete")[0]
    squares = (total @ basis)[1:] ** 2
    tests = squares[: parts + 1], squares
    return any(test.sum() > chdtri(len(test), (1 - LEVEL) / 2) for test in tests)


def score_of_none(moments: Moments, rows: Array, vector: Vector, part: int) -> float:
    """Return the score test's z for no pull in this part: one step from the best fit without it.

    Instruments from the past are weak, so the estimate's own error is smallest just where the
    estimate is too high. The error without a pull has no such fault (Newey and West, 1987).
    """
    held = np.arange(len(rows)) == part
    without = _solve(moments, rows, np.where(held, 0, vector), held=held)[0]
    stepped, covariance, _ = _solve(moments, rows, without, rounds=1)
    return float(stepped[part] / np.sqrt(covariance[part, part]))


def best_root(moments: Moments, rows: Array, start: Vector | None = None) -> Root:
    """Solve from `start` or the priors' means, and from least squares if that root may be false.

    At one false root every nudge would grow. At another all movement is noise: the instruments
    vanish there, so it passes its own test, and fails only with the other root's weights.
    """
    first = vector, _, misfit = _solve(moments, rows, _MEAN[rows] if start is None else start)
    at = Coefficients.of(vector)
    if misfit <= 1 and not _explodes(vector) and at.shock > _FAINT * at.noise:
        return first
    roots = first, _solve(moments, rows, _least_squares_start(moments, _MEAN[rows]))
    weights = [moments.weights(Coefficients.of(root[0])) for root in roots]

    def faults(vector: Vector) -> tuple[bool, float]:
        parts = (moments.evaluate(Coefficients.of(vector), each) for each in weights)
        return _explodes(vector), sum(_hansen(_conditions(vector, each)) for each in parts)

    return min(roots, key=lambda root: faults(root[0]))


def _conditions(vector: Vector, parts: Array) -> Matrix:
    return np.tensordot(np.r_[1, -vector[-2:]], parts, 1)


def _hansen(scores: Matrix) -> float:
    centred, total = scores - scores.mean(axis=0), scores.sum(axis=0)
    return float(total @ np.linalg.lstsq(centred.T @ centred, total)[0])


def _explodes(vector: Vector) -> bool:
    at = Coefficients.of(vector)
    return bool(at.pulls.mean() + at.anchor < _LOWEST[1])


def _solve(
    moments: Moments,
    rows: Array,
    start: Vector,
    held: Array | bool = False,
    rounds: int = _MOST_ROUNDS,
) -> Root:
    """Return the estimate and its covariance, by Gauss-Newton steps that renew the weights.

    The coefficients that are `held` stay at their priors' means.
    """
    mean, lowest, highest = _MEAN[rows], _LOWEST[rows], _HIGHEST[rows]
    spread = np.where(held, NUDGE, _SPREAD[rows])
    vector, stride, last = np.clip(start, lowest, highest), 1.0, np.zeros(len(rows))
    for _ in range(rounds):
        raw, slopes = _linearized(moments, vector, moments.weights(Coefficients.of(vector)))
        total, scores = raw.sum(axis=0), raw - raw.mean(axis=0)
        # Weights and slopes from the same sample bias the estimate. Under the probabilities that
        # the conditions imply they do not (Antoine, Bonnal and Renault, 2007).
        whitening = _whitening(scores.T @ scores)
        implied = np.maximum(1 - scores @ (whitening @ (total @ whitening)), 0)
        implied = implied / implied.mean() if last.any() else np.ones(len(scores))
        whitening, slopes = _whitening(scores.T * implied @ scores), (implied @ slopes).T
        system = np.vstack([whitening.T @ slopes, np.diag(1 / spread)])
        target = np.r_[-total @ whitening, (mean - vector) / spread]
        step = lsq_linear(system, target, (lowest - vector, highest - vector), "bvls").x
        inverse = np.linalg.pinv(system)
        covariance = inverse @ inverse.T
        moved = step / np.sqrt(np.diag(covariance))
        stride /= 2 if moved @ last < 0 and moved @ moved > last @ last / 4 else 1  # It overshot.
        vector, last = np.clip(vector + stride * step, lowest, highest), moved
        if stride * np.abs(moved).max() < _SETTLED:
            break
    # The scores of two people with a tie are correlated (Kojevnikov, Marmer and Song, 2021).
    influence = scores @ whitening @ inverse[:, : -len(rows)].T
    ties = reduce(add, {id(t): t for part in moments.survey.shares for t in part}.values())
    between = influence.T @ ((ties + ties.T).sign() @ influence)
    growth = np.sqrt(1 + np.maximum(np.diag(between), 0) / np.diag(covariance))
    spare = max(whitening.shape[1] - len(rows) + (not moments.survey.contacts.any()), 1)
    misfit = _hansen(raw) / float(chdtri(spare, _CHANCE))
    return Root(vector, covariance * np.outer(growth, growth) * max(misfit, 1), misfit)


def _least_squares_start(moments: Moments, usual: Vector) -> Vector:
    weights = moments.weights(Coefficients.of(usual))
    # No coefficient, and then each but the variances.
    units = np.eye(len(usual) - 1, len(usual), -1)
    errors = np.array([moments.contrasts(Coefficients.of(unit), weights).ravel() for unit in units])
    values = np.linalg.lstsq((errors[0] - errors[1:]).T, errors[0])[0]
    left = errors[0] - values @ (errors[0] - errors[1:])
    return np.r_[values, usual[-2:] * (left @ left) / np.count_nonzero(errors[0])]


def _whitening(covariance: Matrix) -> Matrix:
    sizes, directions = np.linalg.eigh(covariance)
    real = sizes > 1e-12 * sizes.max()
    return directions[:, real] / np.sqrt(sizes[real])


def _linearized(moments: Moments, vector: Vector, weights: Weights) -> tuple[Matrix, Array]:
    """Return each respondent's conditions, and their slopes in each coefficient."""
    parts = moments.evaluate(Coefficients.of(vector), weights)
    slopes = np.zeros((len(vector), *parts.shape[1:]))
    slopes[-2:] = -parts[1:]
    for k in range(len(vector) - (2 if moments.survey.contacts.any() else 3)):
        moved = Coefficients.of(vector + NUDGE * np.eye(len(vector))[k])
        slopes[k] = _conditions(vector, moments.evaluate(moved, weights) - parts) / NUDGE
    return _conditions(vector, parts), slopes
