"""A part of the log likelihood that no listener's own regression holds."""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Vector
from netsway.inference.search.fit import Listeners, Sums


class Quadratic(NamedTuple):
    """By agent: that part as a function of one of their terms. It is 0 at the present value."""

    term: int
    slope: Vector
    curvature: Vector

    def add_to(self, sums: Sums, rows: Listeners) -> None:
        """Add it to the Gram matrices."""
        ties, value = np.diff(rows.starts), rows.terms[:, self.term]
        slope, curvature = self.slope[rows.agent], self.curvature[rows.agent]
        sides, place = ties + rows.terms.shape[1] + 1, ties + self.term
        ends = np.cumsum(sides**2)
        sums.grams[ends - sides**2 + place * (sides + 1)] += curvature
        sums.grams[ends - sides + place] += curvature * value + slope
        sums.grams[ends - 1] += (curvature * value + 2 * slope) * value
