"""A positive Lasso for each agent, chosen by BIC, with all paths on one shared Gram matrix."""

from functools import partial
from typing import NamedTuple

import numpy as np
import sklearn
from sklearn.linear_model import lars_path_gram

from benchmarks.peers import Task, decisions
from benchmarks.peers.spread import by_target
from benchmarks.peers.var import moments

VERSION = f"scikit-learn {sklearn.__version__}"
PENALTIES = (1, 1.5, 2, 3)  # Multiples of BIC's. All come from the same paths.
SETTINGS = {f"{times} × BIC": lambda fits, k=k: fits[k] > 0 for k, times in enumerate(PENALTIES)}
SYMMETRIC = decisions.either_or_both(SETTINGS)
LAST_SCORE = 1.5  # Paths end at this z-score. BIC asks about √log(steps) of each new source.


class Regressions(NamedTuple):
    """The moments of standardised states, and the variance of each target's noise."""

    gram: np.ndarray
    cross: np.ndarray
    noise: np.ndarray
    spread: np.ndarray
    count: int


def regressions(series: np.ndarray) -> Regressions:
    gram, cross, squares = moments(series)
    count, agents = len(series) - 1, series.shape[1]
    spread = np.sqrt(np.diag(gram) / count)
    gram, cross = gram / np.outer(spread, spread), cross / spread[:, None]
    if count > agents + 1:
        explained = np.einsum("st,st->t", np.linalg.solve(gram, cross), cross)
        noise = (squares - explained) / (count - agents - 1)
    else:  # Least squares leaves no residual, so take that of each agent's own past.
        noise = (squares - np.diag(cross) ** 2 / count) / (count - 2)
    return Regressions(gram, cross, noise, spread, count)


def fit(series: np.ndarray, task: Task) -> np.ndarray:
    """Return the weights [penalty, source, target]."""
    shared = regressions(series)
    weights = np.stack(by_target(partial(_paths, shared), series.shape[1]), axis=-1)
    return weights / shared.spread[:, None]


def _paths(shared: Regressions, targets: np.ndarray) -> list[np.ndarray]:
    gram, cross, noise, _, count = shared
    chosen = []
    for target in targets:
        with sklearn.config_context(skip_parameter_validation=True):
            path = lars_path_gram(
                cross[:, target],
                gram,
                n_samples=count,
                alpha_min=LAST_SCORE * np.sqrt(noise[target] / count),
                method="lasso",
                positive=True,
            )[2]
        used = np.flatnonzero(path.any(axis=1))
        weights, near = path[used], gram[np.ix_(used, used)]
        # The residual sum of squares, less its constant yᵀy.
        misfit = (weights * (near @ weights)).sum(axis=0) - 2 * cross[used, target] @ weights
        bic = misfit / noise[target] + np.outer(PENALTIES, np.log(count) * (weights > 0).sum(0))
        chosen.append(path.T[bic.argmin(axis=1)])
    return chosen
