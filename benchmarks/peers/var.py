"""A vector autoregression by least squares, with a t-test on each weight, in plain NumPy."""

import numpy as np

from benchmarks.peers import CannotFit, Task, decisions

VERSION = f"NumPy {np.__version__}"
SETTINGS, SYMMETRIC = decisions.BY_TESTS, decisions.BY_TESTS_SYMMETRIC


def fit(series: np.ndarray, task: Task) -> decisions.Tests:
    freedom = len(series) - series.shape[1] - 2
    if freedom < 1:
        raise CannotFit
    gram, cross, squares = moments(series)
    inverse = np.linalg.inv(gram)
    weights = inverse @ cross
    noise = (squares - np.einsum("st,st->t", weights, cross)) / freedom
    weights /= np.sqrt(np.diag(inverse))[:, None]
    weights /= np.sqrt(noise)
    return decisions.Tests(weights, freedom)


def moments(series: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return XᵀX, XᵀY and the diagonal of YᵀY, for centred states X and next states Y."""
    # Single precision counts yes/no states exactly, at twice the speed.
    states = series.astype(np.float32) if series.dtype.kind in "biu" else series
    before, after, count = states[:-1], states[1:], len(states) - 1
    sums = before.sum(axis=0).astype(float)
    later = sums - states[0] + states[-1]
    gram = before.T @ before - np.outer(sums, sums / count)
    cross = before.T @ after - np.outer(sums, later / count)
    return gram, cross, np.einsum("st,st->t", after, after) - later**2 / count
