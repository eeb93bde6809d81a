"""Turn a peer's test statistics or weights into ties. All matrices are [source, target]."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

LEVELS = (0.05, 0.025, 0.01, 0.005)  # 5% and 1%, as one-sided and as two-sided tests.


class Tests(NamedTuple):
    t: np.ndarray
    freedom: float


def discoveries(tests: Tests, level: float) -> np.ndarray:
    """Return the positive ties that Benjamini and Hochberg's rule keeps at this level.

    Lowering the count until it agrees with its own cut needs no sort, and no p-value per pair.
    """
    t = tests.t.copy()
    np.fill_diagonal(t, -np.inf)
    kept, count = t.ravel(), t.size - len(t)
    pairs = count
    while count:
        cut = -stdtrit(tests.freedom, level * count / pairs)
        kept = kept[kept >= cut]
        if len(kept) == count:
            break
        count = len(kept)
    return t >= cut


def _pooled(tests: Tests, level: float) -> np.ndarray:
    return discoveries(tests._replace(t=(tests.t + tests.t.T) / np.sqrt(2)), level)


def _joined(join: np.ufunc, decide, evidence) -> np.ndarray:
    ties = decide(evidence)
    return join(ties, ties.T)


def either_or_both(settings: dict) -> dict:
    return {
        f"{name}, {word} ways": partial(_joined, join, decide)
        for name, decide in settings.items()
        for word, join in (("one or both", np.logical_or), ("both", np.logical_and))
    }


BY_TESTS = {f"level {level}": partial(discoveries, level=level) for level in LEVELS}
BY_TESTS_SYMMETRIC = either_or_both(BY_TESTS) | {
    f"level {level}, ways pooled": partial(_pooled, level=level) for level in LEVELS
}
BY_WEIGHTS = {"positive weights": lambda weights: weights > 0}
BY_WEIGHTS_SYMMETRIC = either_or_both(BY_WEIGHTS)
