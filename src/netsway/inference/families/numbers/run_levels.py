"""Runs that lie at different levels, as those on different questions or from different years do.

With one level for all runs, the others' opinions show where the present run lies, and so look like
sources, and nobody seems to have an anchor. A run's mean would look ahead, and make opinions seem
to return too fast. Its mean so far does not (recursive mean adjustment; So and Shin 1999).
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Matrix, Vector
from netsway.inference.families.breaks import factor_scores
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.score_tests import watched
from netsway.inference.series import centred

_LASTING = 0.999  # As news, a level then keeps nine tenths of itself over a run of 100 steps.


def levels_as_news(sizes: Matrix) -> tuple[Matrix, Vector]:
    """Return loadings and persistence with which news moves people as these [term, agent] do."""
    return sizes * math.sqrt(1 - _LASTING**2), np.full(len(sizes), _LASTING)


class RunLevels(NamedTuple):
    level: Vector  # The main factor's mean so far in the run, in that factor's deviations.
    share: float  # Of the factor's variance, that between the runs.
    alike: bool  # Whether people's loadings on it have a mean larger than their deviation.

    @classmethod
    def of(cls, panel: NumberPanel) -> "RunLevels":
        answers = panel.series[watched(panel), :-1]
        known = np.isfinite(answers)
        for own in panel.topic == np.unique(panel.topic)[:, None]:
            answers[:, own] = centred(answers[:, own], known[:, own])
        factor = factor_scores(answers, known)
        factor /= factor.std() + 1e-30
        sums = np.append(0, factor.cumsum())
        level = (sums[1:] - sums[np.arange(len(factor)) - panel.place]) / (panel.place + 1)
        sizes = np.bincount(panel.run)
        share = np.square(np.bincount(panel.run, factor)) @ (1 / np.maximum(sizes, 1)) / len(factor)
        loadings = answers @ factor
        return cls(level, float(share), bool(abs(loadings.mean()) > loadings.std()))
