"""Every listener's regression from one matrix of products, without passing over the steps.

That holds where answers are exact, errors are normal, and nothing else changes with time. Each
regressor is then a sum of two people's opinions and a constant.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.search.features import Features
from netsway.inference.search.fit import Listeners, Sums
from netsway.inference.search.shortlist import sign_of
from netsway.runtime.jit import kernel

MOST_AGENTS = 300  # The matrix is made on one core, and its cost grows with their square.
_STEPS = 128  # BLAS splits longer sums by its number of threads, which would change their rounding.


class Products(NamedTuple):
    """Sums over the steps. The last column of the two matrices is that of the constant 1."""

    opinions: Matrix  # Opinions times opinions.
    changes: Matrix  # Changes times opinions.
    squares: Vector  # Of the changes.

    @classmethod
    def of(cls, series: Array, inside: Array) -> "Products":
        """`series` is [agent, sample], and `inside` marks the steps that count."""
        size = len(series) + 1
        out = cls(np.zeros((size, size)), np.zeros((size - 1, size)), np.zeros(size - 1))
        counted = np.flatnonzero(inside)
        for first in range(0, len(counted), _STEPS):
            steps = counted[first : first + _STEPS]
            before = np.ones((size, len(steps)))
            before[:-1] = series.take(steps, axis=1)
            changes = series.take(steps + 1, axis=1) - before[:-1]
            out.opinions[:] += before @ before.T
            out.changes[:] += changes @ before.T
            out.squares[:] += np.vecdot(changes, changes)
        return out

    def fitted(self, features: Features, centres: Vector, rows: Listeners) -> Matrix:
        """Return each listener's forecast of their change, as weights on the columns."""
        count, size = len(rows.agent), len(self.opinions)
        place = np.arange(count).repeat(rows.starts[1:] - rows.starts[:-1])
        signed = rows.coefficient * sign_of(rows.variant)
        weights = np.bincount(place * size + rows.source, signed, count * size).astype(float)
        weights = weights.reshape(count, size)
        constants = features.constant[rows.agent] + features.shared[:, 0]
        weights[:, -1] = np.vecdot(rows.terms, constants) - weights[:, :-1] @ centres
        own = rows.terms @ features.own - np.bincount(place, rows.coefficient, count)
        weights[np.arange(count), rows.agent] += own
        return weights

    def match(self, features: Features, centres: Vector, rows: Listeners) -> Array:
        """Return the product of each listener's residuals, centred and of length 1, with each
        source's opinions.
        """
        weights, changes = self.fitted(features, centres, rows), self.changes[rows.agent]
        left = changes - weights @ self.opinions
        means, squares = left[:, -1] / self.opinions[-1, -1], self.squares[rows.agent]
        length = squares - np.vecdot(weights, changes + left) - means * left[:, -1]
        left = left[:, :-1] - means[:, None] * self.opinions[-1, :-1]
        return (left / np.sqrt(np.maximum(length, 1e-14 * squares) + 1e-30)[:, None]).astype("f")


@kernel
def regress_on_products(
    products: Products, features: Features, centres: Vector, rows: Listeners, sums: Sums
) -> None:
    """Fill in the Gram matrices. A regressor is sign · x_source + own · x_listener + constant."""
    (opinions, changes, squares), terms, grams = products, len(features.own), sums.grams
    one, offset = len(opinions) - 1, 0
    for k in range(len(rows.agent)):
        i, first, precision = rows.agent[k], rows.starts[k], 1 / rows.noise[k]
        count = rows.starts[k + 1] - first + terms
        source, parts = np.empty(count, np.uint64), np.empty((5, count))
        sign, own, constant, by_own, by_one = parts[0], parts[1], parts[2], parts[3], parts[4]
        response = grams[offset + count * (count + 1) :]
        for r in range(count):
            term = r - count + terms
            if term < 0:
                source[r], sign[r] = rows.source[first + r], 1 - 2 * (rows.variant[first + r] & 1)
                own[r], constant[r] = -1, -sign[r] * centres[source[r]]
            else:
                source[r], sign[r], own[r] = one, 0, features.own[term]
                constant[r] = features.shared[term, 0] + features.constant[i, term]
            j, s, o, c = source[r], sign[r], own[r], constant[r]
            by_own[r] = s * opinions[j, i] + o * opinions[i, i] + c * opinions[one, i]
            by_one[r] = s * opinions[j, one] + o * opinions[i, one] + c * opinions[one, one]
            line = grams[offset + r * (count + 1) :]
            for q in range(r + 1):
                with_source = sign[q] * opinions[j, source[q]] + own[q] * opinions[j, i]
                with_source += constant[q] * opinions[j, one]
                line[q] = (s * with_source + o * by_own[q] + c * by_one[q]) * precision
            response[r] = (s * changes[i, j] + o * changes[i, i] + c * changes[i, one]) * precision
        response[count], offset = squares[i] * precision, offset + (count + 1) ** 2
        sums.measures[0, k] = opinions[one, one]
        sums.measures[1, k] = opinions[one, one] * math.log(precision) / 2
