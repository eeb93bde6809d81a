"""scikit-learn's LassoLarsIC for each agent: positive weights, standardised states, BIC."""

from functools import partial

import numpy as np
from sklearn.linear_model import LassoLarsIC

from benchmarks.peers import Task, decisions, lasso_gram
from benchmarks.peers.spread import by_target

VERSION = lasso_gram.VERSION
SETTINGS, SYMMETRIC = decisions.BY_WEIGHTS, decisions.BY_WEIGHTS_SYMMETRIC


def fit(series: np.ndarray, task: Task) -> np.ndarray:
    before, agents = series[:-1], series.shape[1]
    # Its own estimate of the noise finds ties best, but needs more steps than agents.
    noise = [None] * agents if len(before) > agents + 1 else lasso_gram.regressions(series).noise
    fits = partial(_fits, before / before.std(axis=0), series[1:].astype(float), noise)
    return np.column_stack(by_target(fits, agents))


def _fits(before: np.ndarray, after: np.ndarray, noise, targets: np.ndarray) -> list:
    return [
        LassoLarsIC("bic", positive=True, noise_variance=noise[target])
        .fit(before, after[:, target])
        .coef_
        for target in targets
    ]
