"""Take each person's own level, each group's shocks and the covariates' trends out of residuals.

Arrays are [step, respondent, column], and the same linear map is applied to every column.
"""

from itertools import pairwise

import numpy as np

from netsway.arrays import Array, Matrix
from netsway.inference.pooled.numbers.survey import Survey

_NEGLIGIBLE = 1e-9  # Of the largest eigenvalue. Below it lie directions that were taken out.


class Contrasts:
    """Forward orthogonal deviations (Arellano and Bover, 1995), for errors of a given covariance.

    The contrast of a step uses only that step and later ones, so ties that were chosen on past
    opinions do not bias it. Respondents with the same usable steps should be next to each other.
    """

    def __init__(self, survey: Survey, usable: Array, covariance: Matrix) -> None:
        self._survey = survey
        changes = np.flatnonzero((usable[:, 1:] != usable[:, :-1]).any(axis=0)) + 1
        ends = [0, *changes.tolist(), usable.shape[1]]
        self._blocks = [
            (slice(first, last), _whitener(usable[:, first], covariance))
            for first, last in pairwise(ends)
        ]
        count = len(usable)
        precision = np.zeros((survey.group.max() + 1, count, count))
        for block, matrix in self._blocks:
            groups, members = np.unique(survey.group[block], return_counts=True)
            precision[groups] += members[:, None, None] * (matrix.T @ matrix)
        self._shocks = np.linalg.pinv(precision, _NEGLIGIBLE, hermitian=True)
        # Column (k, t) is covariate k acting in step t alone.
        covariates = survey.covariates / np.maximum(survey.covariates.std(axis=0), 1e-100)
        trends = np.einsum("nk,st->snkt", covariates, np.eye(count)[:, 1:])
        trends = trends.reshape(count, usable.shape[1], -1)
        self._trends = self._within_groups(trends).reshape(usable.size, -1)
        sizes, directions = np.linalg.eigh(self._trends.T @ self._trends)
        real = sizes > _NEGLIGIBLE * usable.size  # Covariates have a spread of 1.
        self._trends = self._trends @ (directions[:, real] / np.sqrt(sizes[real]))

    def whiten(self, values: Array) -> Array:
        """Return contrasts that are free of each respondent's level."""
        return self._apply(values, False)

    def back(self, contrasts: Array) -> Array:
        """Apply the transpose of `whiten`."""
        return self._apply(contrasts, True)

    def residuals(self, values: Array) -> Array:
        """Return contrasts that are free of the levels, the shocks and the trends."""
        contrasts = self._within_groups(values)
        if self._trends.shape[1]:
            flat = contrasts.reshape(len(self._trends), -1)
            flat -= self._trends @ (self._trends.T @ flat)
        return contrasts

    def _within_groups(self, values: Array) -> Array:
        survey = self._survey
        weighed = self.back(self.whiten(values))
        totals = np.stack([survey.members @ step for step in weighed], axis=1)
        shocks = np.ascontiguousarray((self._shocks @ totals).transpose(1, 0, 2))
        return self.whiten(values - shocks.take(survey.group, axis=1))

    def _apply(self, values: Array, transposed: bool) -> Array:
        flat, width = values.reshape(len(values), -1), values.shape[2]
        result = np.empty(flat.shape)
        for block, matrix in self._blocks:
            cells = slice(block.start * width, block.stop * width)
            np.matmul(matrix.T if transposed else matrix, flat[:, cells], out=result[:, cells])
        return result.reshape(values.shape)


def _whitener(usable: Array, covariance: Matrix) -> Matrix:
    """Return upper triangular L with L 1 = 0, whose rows make the usable steps' errors white."""
    matrix, steps = np.zeros(covariance.shape), np.flatnonzero(usable)[::-1]
    if len(steps) > 1:
        differences = np.diff(np.eye(len(steps)), axis=0)
        spread = differences @ covariance[np.ix_(steps, steps)] @ differences.T
        matrix[np.ix_(steps[1:], steps)] = np.linalg.solve(np.linalg.cholesky(spread), differences)
    return matrix
