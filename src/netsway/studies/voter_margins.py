"""The voter paper's search for the two margins of its threshold rule."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from netsway.arrays import Array, Matrix
from netsway.inference.threshold import (
    INFLUENTIAL_MARGIN,
    USUAL_MARGIN,
    above_threshold,
    influential,
)
from netsway.model.network import Network

MARGINS = np.arange(11) / 10  # The paper's grid.
PUBLISHED_MARGINS = tuple(MARGINS.searchsorted([INFLUENTIAL_MARGIN, USUAL_MARGIN]))


def margin_errors(information: Matrix, reach: ArrayLike, truth: Network) -> Matrix:
    """Return the rule's share of wrong cells, as [influential agents' margin, others' margin]."""
    margins = np.where(influential(reach), MARGINS[:, None, None], MARGINS[:, None])
    linked = above_threshold(information, margins)
    wrong = (linked | linked.swapaxes(-1, -2)) != (truth.to_scipy().toarray() != 0)
    return (wrong & ~np.eye(len(information), dtype=bool)).mean(axis=(-1, -2))


def best_margins(errors: Mapping[tuple[str, int], Array]) -> pd.DataFrame:
    """Return the margins with the least mean error, from each (regime, links)'s grids by graph."""
    rows = []
    for case, grids in errors.items():
        mean = 100 * grids.mean(axis=0)
        best = np.array(np.unravel_index(mean.argmin(), mean.shape))
        rows.append((*case, *MARGINS[best], mean.min(), mean[PUBLISHED_MARGINS]))
    columns = ["regime", "links", "influential", "others", "error, %", "at the published, %"]
    return pd.DataFrame(rows, columns=columns)
