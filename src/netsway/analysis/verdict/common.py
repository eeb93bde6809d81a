"""Answers less one dominant factor, so that surprises are made for what is left.

Strong news is slow, and a forecast from a person's own past follows it. Its surprises are then
nearly raw changes, in which noise drowns the ties. Further factors stay: the errors of several
sets of loadings add up to what passes for ties.
"""

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.kernels import fading_sum

_GAP = 2.0  # The first eigenvalue over the second. The slow modes of ties lie closer together.
_MEMORY = 0.9  # A blend of the factor and this fading sum follows it at anybody's own pace.
_ITERATIONS = 6  # Of alternating least squares, which gaps need.
# How much pairs may differ in their time together. The factor's error joins those who overlap:
# strangers who came and went passed the test of pairs 1 time in 20 at 0.24, and never up to 0.17.
_UNEVEN = 0.15


def idiosyncratic(answers: Matrix, topic: Indices) -> tuple[Matrix, Matrix]:
    """Return what each person's regression on the factor leaves of answers [sample, person].

    Also return its slopes [regressor, person], along which the factor's own error remains.
    """
    known = np.isfinite(answers)
    values, topics = np.where(known, answers, 0), 1.0 * (topic[:, None] == np.unique(topic))
    values -= topics @ (topics.T @ values / np.maximum(topics.T @ known, 1)) * known
    values /= np.sqrt((values**2).sum(axis=0) / np.maximum(known.sum(axis=0), 1)) + 1e-200
    loading, level = _dominant_loading(values, 1.0 * known), np.zeros(values.shape[1])
    if loading is None:
        return answers, np.empty((0, len(level)))
    for _ in range(_ITERATIONS):
        factor = _regress(loading[:, None], (values - level).T, known.T).T
        loading, level = _regress(np.hstack([factor, np.ones_like(factor)]), values, known)
    design = np.hstack([topics, factor, fading_sum(np.ascontiguousarray(factor), _MEMORY)])
    slopes = _regress(design, values, known)
    return np.where(known, values - design @ slopes, np.nan), slopes[-2:]


def _dominant_loading(values: Matrix, known: Matrix) -> Vector | None:
    """Return the first principal component, if it stands out and can be taken out."""
    if _overlap_unevenly(together := known.T @ known, known.mean(axis=0)):
        return None
    sizes, directions = np.linalg.eigh(values.T @ values / np.maximum(together, together.mean()))
    return directions[:, -1] if sizes[-1] > _GAP * sizes[-2] > 1e-9 else None


def _overlap_unevenly(together: Matrix, share: Vector) -> bool:
    """Whether pairs' counts of shared samples vary more than with gaps at random times."""
    pairs = np.triu_indices(len(share), 1)
    counts, expected = together[pairs], np.outer(share, share)[pairs]
    expected *= counts.sum() / (expected.sum() + 1e-200)
    by_chance = expected @ np.outer(1 - share, 1 - share)[pairs]
    return bool(np.square(counts - expected).sum() - by_chance >= _UNEVEN**2 * expected @ expected)


def _regress(design: Matrix, targets: Matrix, known: Array) -> Matrix:
    """Return the slopes [regressor, target] of each column of `targets`, on its known rows."""
    width = design.shape[1]
    grams = known.T @ (design[:, :, None] * design[:, None]).reshape(len(design), -1)
    ridge = np.diag(1e-6 * np.vecdot(design.T, design.T) + 1e-200)
    pulls = (targets * known).T @ design
    return np.linalg.solve(grams.reshape(-1, width, width) + ridge, pulls[..., None])[..., 0].T
