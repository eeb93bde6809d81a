"""Algebra on many series at once, each a row of [agent, step]."""

import math

import numpy as np

from netsway.arrays import Array

_DISTANT = 30  # Steps. This window matches a running mean that fades over 20.


def centred(values: Array, known: Array) -> Array:
    """Return each row less the mean of its known values, with 0 in place of the others."""
    if known.all():
        return values - values.sum(axis=1, keepdims=True) / np.float32(values.shape[1])
    values, count = np.where(known, values, 0), np.maximum(known.sum(axis=1, keepdims=True), 1)
    return (values - values.sum(axis=1, keepdims=True) / count.astype(np.float32)) * known


def unit(rows: Array) -> Array:
    return rows / np.sqrt(np.vecdot(rows, rows) + 1e-20)[:, None]


def less(rows: Array, units: Array) -> Array:
    """Return what each row leaves after regression on the same row of `units`."""
    return rows - units * np.vecdot(rows, units)[:, None]


def by_step(left: Array, right: Array) -> Array:
    """Return the sum over listeners of the products of two series, each [listener, step]."""
    return np.einsum("it,it->t", left, right)


def summed_over(series: Array, span: int) -> Array:
    """Return the sums of [listener, step] over each `span` of steps. The last may be shorter."""
    sums = series[:, ::span].copy()
    for later in (series[:, first::span] for first in range(1, span)):
        sums[:, : later.shape[1]] += later
    return sums


def main_factor(opinions: Array) -> Array:
    """Return that of centred rows, by power iteration."""
    factor = opinions.sum(axis=0)
    for _ in range(3):
        factor = opinions @ factor @ opinions
        factor /= math.sqrt(factor @ factor) + 1e-20
    return factor


def distant_past(series: Array) -> Array:
    """Return the running mean of centred rows, over as many steps as the own past reaches back."""
    sums = series.cumsum(axis=-1)
    sums[..., _DISTANT:] -= sums[..., :-_DISTANT].copy()
    return sums / _DISTANT


def running_level(series: Array) -> Array:
    """Return the `distant_past` of rows that are not centred, as if each had long stood still."""
    first = series[:, :1]
    return distant_past(series - first) + first


def chance_eigenvalue(series: int, steps: int, spreads: float) -> float:
    """Return a bar for the largest eigenvalue of independent series' correlations.

    It is the edge of Marchenko and Pastur's law, plus this many of its spreads (Johnstone 2001).
    """
    root = math.sqrt(series) + math.sqrt(steps)
    spread = root * (1 / math.sqrt(series) + 1 / math.sqrt(steps)) ** (1 / 3)
    return (root**2 + spreads * spread) / steps


def has_eigenvalue_above(matrix: Array, edge: float) -> bool:
    """Cholesky's factor exists only if there is none, and costs a fraction of the eigenvalues."""
    try:
        np.linalg.cholesky(edge * np.eye(len(matrix)) - matrix)
    except np.linalg.LinAlgError:
        return True
    return False


def own_residuals(before: Array, after: Array) -> tuple[Array, Array]:
    """Return opinions of length 1, and what they leave of the next. Both are [agent, step]."""
    known = np.isfinite(before + after)
    opinions = unit(centred(before, known))
    return opinions, less(centred(after, known), opinions)


def autocorrelations(series: Array, delays: range) -> Array:
    """Return those of centred series, as [delay, series]."""
    lagged = np.array([np.vecdot(series[:, delay:], series[:, :-delay]) for delay in delays])
    return lagged / (np.vecdot(series, series) + 1e-20)
