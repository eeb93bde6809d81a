"""Take each person's own level, each group's shocks and the covariates' trends out of residuals.

Arrays are [step, respondent, column], and the same linear map is applied to every column.
"""

import numpy as np

from netsway.arrays import Array, Indices, Matrix
from netsway.inference.pooled.numbers.survey import Survey

_NEGLIGIBLE = 1e-9  # Of the largest eigenvalue. Below it lie directions that were taken out.


class Contrasts:
    """Forward orthogonal deviations (Arellano and Bover, 1995), for errors of a given covariance.

    The contrast of a step uses only that step and later ones, so ties that were chosen on past
    opinions do not bias it. Steps across a gap are summed so that the missing answer cancels, for
    a respondent who keeps the share `kept` of a deviation. Those with the same gaps should be next
    to each other.
    """

    def __init__(self, survey: Survey, kept: float, covariance: Matrix) -> None:
        self._survey = survey
        self._blocks = [
            (block, _whitener(waves, kept, covariance, survey.own_trends))
            for block, waves in survey.patterns
        ]
        count, cells = len(covariance), survey.contacts.size
        precision = np.zeros((survey.group.max() + 1, count, count))
        for block, matrix in self._blocks:
            groups, members = np.unique(survey.group[block], return_counts=True)
            precision[groups] += members[:, None, None] * (matrix.T @ matrix)
        self._shocks = np.linalg.pinv(precision, _NEGLIGIBLE, hermitian=True)
        # Column (k, t) is covariate k acting in step t alone.
        covariates = survey.covariates / np.maximum(survey.covariates.std(axis=0), 1e-100)
        trends = np.einsum("nk,st->snkt", covariates, np.eye(count)[:, 1:])
        trends = trends.reshape(count, len(survey.group), -1)
        self._trends = self._within_groups(trends).reshape(cells, -1)
        sizes, directions = np.linalg.eigh(self._trends.T @ self._trends)
        real = sizes > _NEGLIGIBLE * cells  # Covariates have a spread of 1.
        self._trends = self._trends @ (directions[:, real] / np.sqrt(sizes[real]))

    def whiten(self, values: Array, respondents: Indices | None = None) -> Array:
        """Return contrasts that are free of each respondent's level.

        With ascending `respondents`, each series of `values` is taken as that respondent's.
        """
        if respondents is None:
            return _applied(self._blocks, values)
        blocks = [
            (slice(*respondents.searchsorted([block.start, block.stop])), matrix)
            for block, matrix in self._blocks
        ]
        return _applied(blocks, values)

    def back(self, contrasts: Array) -> Array:
        """Apply the transpose of `whiten`."""
        return _applied([(block, matrix.T) for block, matrix in self._blocks], contrasts)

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


def _applied(blocks: list[tuple[slice, Matrix]], values: Array) -> Array:
    flat, width = values.reshape(len(values), -1), values.shape[2]
    result = np.empty(flat.shape)
    for block, matrix in blocks:
        cells = slice(block.start * width, block.stop * width)
        np.matmul(matrix, flat[:, cells], out=result[:, cells])
    return result.reshape(values.shape)


def _whitener(waves: Indices, kept: float, covariance: Matrix, trend: bool) -> Matrix:
    """Return upper triangular L with L 1 = 0, whose rows make the errors between `waves` white.

    With `trend`, L t = 0 too.
    """
    matrix, steps = np.zeros(covariance.shape), np.arange(len(covariance))
    if len(waves) > 2 + trend:
        first, last = waves[-2::-1, None], waves[:0:-1, None] - 1
        spans = ((first <= steps) & (steps <= last)) * kept ** np.maximum(last - steps, 0)
        differences = np.diff(spans / spans.sum(axis=1, keepdims=True), axis=0)
        if trend:
            differences = np.diff(differences / (differences @ steps)[:, None], axis=0)
        spread = differences @ covariance @ differences.T
        matrix[first[1 + trend :, 0]] = np.linalg.solve(np.linalg.cholesky(spread), differences)
    return matrix
