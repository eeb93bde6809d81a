"""tigramite's PCMCI at lag 1, with partial correlations. Both stages are split by target."""

from functools import partial
from importlib.metadata import version

import numpy as np
from scipy.special import ndtri
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI

from benchmarks.peers import Task, decisions
from benchmarks.peers.spread import by_target

VERSION = f"tigramite {version('tigramite')}"
SETTINGS, SYMMETRIC = decisions.BY_TESTS, decisions.BY_TESTS_SYMMETRIC


def fit(series: np.ndarray, task: Task) -> decisions.Tests:
    states, agents = series.astype(float), series.shape[1]
    parents = dict(enumerate(by_target(partial(_parents, states), agents)))
    scores = by_target(partial(_scores, states, parents), agents)
    return decisions.Tests(np.column_stack(scores), np.inf)


def _search(states: np.ndarray, targets: np.ndarray) -> tuple[PCMCI, dict]:
    """Return the search, and the options that confine it to the ties into `targets`."""
    agents = range(states.shape[1])
    links = {j: {(i, -1): "-?>" for i in agents} if j in targets else {} for j in agents}
    return PCMCI(DataFrame(states), ParCorr()), {"link_assumptions": links, "tau_min": 1}


def _parents(states: np.ndarray, targets: np.ndarray) -> list:
    search, options = _search(states, targets)
    parents = search.run_pc_stable(pc_alpha=0.05, **options)
    return [parents[target] for target in targets]


def _scores(states: np.ndarray, parents: dict, targets: np.ndarray) -> list:
    search, options = _search(states, targets)
    found = search.run_mci(parents=parents, **options)
    chance, sign = found["p_matrix"][:, targets, 1], np.sign(found["val_matrix"][:, targets, 1])
    return list((-sign * ndtri(np.maximum(chance / 2, 1e-300))).T)
