"""What all listeners together teach about each one's terms and noise."""

import math
from dataclasses import dataclass, replace

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.search.features import Terms
from netsway.inference.search.matrices import diagonalise, inner, inverse_root
from netsway.runtime.jit import kernel, subroutine

_MOST_LOST = 0.9  # Beyond this share of the information, its estimate is mostly noise.
_FLATTEST = 0.02  # The least eigenvalue of the terms' correlations that a step trusts.
_APART = 12  # A squared z that one listener in 2,000 passes by chance.
_WIDEST = 25.0  # Terms are standardised, so a larger variance says nothing more.
_POOLED_SHARE = 1e-4  # Of a pooled term's prior variance, what is left to differ by listener.


@dataclass(frozen=True, eq=False)
class TermPrior:
    """Each term is normal across listeners; one who is far out gets a variance of their own."""

    mean: Vector
    common: Vector
    variance: Matrix  # [listener, term]
    covariance: Matrix  # Of `mean`.

    @classmethod
    def start(cls, terms: Terms) -> "TermPrior":
        mean, spread = (
            np.array([getattr(t, name) for t in terms.parts], float) for name in ("mean", "spread")
        )
        common = spread**2 * np.where(terms.pooled, _POOLED_SHARE, 1)
        return cls(mean, common, np.tile(common, (terms.shape[0], 1)), np.diag(spread**2))

    def resumed(self, earlier: "TermPrior") -> "TermPrior":
        """Return this prior with what `earlier` has learnt of the terms that come first."""
        count = len(earlier.mean)
        return replace(
            self,
            mean=np.append(earlier.mean, self.mean[count:]),
            common=np.append(earlier.common, self.common[count:]),
            variance=np.hstack([earlier.variance, self.variance[:, count:]]),
        )

    def rescaled(self, factor: Vector) -> "TermPrior":
        """Return the prior of the terms' coefficients times `factor`."""
        covariance, square = self.covariance * np.outer(factor, factor), factor**2
        return TermPrior(
            self.mean * factor, self.common * square, self.variance * square, covariance
        )

    def given(self, held: list[int], values: Vector) -> "TermPrior":
        """Return this prior with these terms' means at `values`, and the others to match."""
        slopes = np.linalg.solve(self.covariance[np.ix_(held, held)], self.covariance[held])
        mean = self.mean + (values - self.mean[held]) @ slopes
        return replace(
            self, mean=mean, covariance=self.covariance - self.covariance[:, held] @ slopes
        )

    def halfway_from(self, other: "TermPrior") -> "TermPrior":
        common, variance = self.common * other.common, self.variance * other.variance
        return TermPrior((self.mean + other.mean) / 2, common**0.5, variance**0.5, self.covariance)

    def errors(self, count: int, rng: np.random.Generator) -> Matrix:
        """Draw errors of `mean`."""
        sizes, axes = np.linalg.eigh(self.covariance)
        return rng.standard_normal((count, len(sizes))) @ (axes * np.sqrt(np.abs(sizes))) @ axes.T

    def learn(self, mean: Matrix, covariance: Array, pooled: Array) -> "TermPrior":
        """Take a Newton step on the marginal likelihood, from the listeners' posteriors."""
        prior = self.mean.copy(), self.common.copy(), self.variance.copy(), self.covariance.copy()
        _learn_terms(mean, covariance, pooled, *prior)
        return TermPrior(*prior)


@kernel
def _learn_terms(
    means: Matrix,
    covariances: Array,
    pooled: Array,
    mean: Vector,
    common: Vector,
    variance: Matrix,
    covariance: Matrix,
) -> None:
    """Update the last four, which are those of a `TermPrior`."""
    listeners, terms = means.shape
    slope, curvature = np.zeros((listeners, terms)), np.zeros((listeners, terms))
    work, sums = np.zeros((7, terms, terms)), np.zeros((3, terms))
    joint, cross, information, root, lost, axes, turned = work
    total, step, summed = sums
    for i in range(listeners):
        for k in range(terms):
            slope[i, k] = (means[i, k] - mean[k]) / variance[i, k]
            total[k] += slope[i, k]
    for i in range(listeners):
        for k in range(terms):
            for m in range(terms):
                value = ((k == m) - covariances[i, k, m] / variance[i, m]) / variance[i, k]
                if k == m:
                    curvature[i, k] = max(value, 0.0)
                # Terms that look alike must move together, so the step takes their covariance in.
                joint[k, m] += curvature[i, k] if k == m else value
                if not pooled[k]:
                    cross[k, m] += (slope[i, k] - total[k] / listeners) * value
                    information[k, m] += 0.0 if pooled[m] else value * value / 2
    for k in range(terms):
        summed[k] = joint[k, k] = joint[k, k] + 1e-2
        information[k, k] = 1.05 * information[k, k] + 1e-30  # Alike terms would be singular.
    inverse_root(joint, _FLATTEST, root, turned)
    longest = 1.0
    for k in range(terms):
        for m in range(terms):
            for axis in range(terms):
                step[k] += root[k, axis] * root[m, axis] * total[m]
        longest = max(longest, abs(step[k]))

    # Some information about the common means goes to learning the variances. In a short panel,
    # people who differ more in level look like people who change more slowly.
    inverse_root(information, 1e-12, axes, turned)
    inner(axes, cross, turned, True)
    inner(turned, root, cross, False)
    inner(cross, cross, lost, True)
    diagonalise(lost, axes)
    inner(root, axes, turned, False)
    for k in range(terms):
        for m in range(terms):
            covariance[k, m] = 0.0
            for axis in range(terms):
                kept = 1 - min(lost[axis, axis], _MOST_LOST)
                covariance[k, m] += turned[k, axis] * turned[m, axis] / kept

    for k in range(terms):
        mean[k] += step[k] / longest
        taken = 0.0  # Of the listeners' summed pull, by the step.
        for m in range(terms):
            taken += step[m] / longest * joint[m, k]
        for i in range(listeners):
            steep = max(curvature[i, k], 0.1 * summed[k] / listeners)
            # The square of each listener's own estimate less the new mean, and its variance.
            slope[i, k] = ((slope[i, k] - taken * curvature[i, k] / summed[k]) / steep) ** 2
            curvature[i, k] = max(1 / steep - variance[i, k], 1e-12)
        if not pooled[k]:
            common[k] = _common_variance(slope, curvature, k, common[k])
        for i in range(listeners):
            apart = not pooled[k] and slope[i, k] > _APART * (common[k] + curvature[i, k])
            variance[i, k] = min(slope[i, k], _WIDEST) if apart else common[k]


@subroutine
def _common_variance(squares: Matrix, errors: Matrix, term: int, common: float) -> float:
    """Take two steps of Fisher scoring on the variance of a term across listeners."""
    for _ in range(2):
        excess = total = 0.0
        for i in range(len(squares)):
            weight = 1 / (common + errors[i, term]) ** 2
            excess, total = excess + weight * (squares[i, term] - errors[i, term]), total + weight
        # Part of a standard error is added, so that a few listeners cannot make it narrow.
        common = min(max(excess / total, 0.0) + math.sqrt(0.125 / total), _WIDEST)
    return common


def pooled_noise(error: Vector, freedom: Vector, floor: float) -> Vector:
    """Return one noise variance for every listener."""
    return np.full(len(error), max(error.sum() / freedom.sum(), floor))


def shrunk_noise(error: Vector, freedom: Vector, floor: float) -> Vector:
    """Return each listener's noise variance, drawn toward the common one as far as they agree."""
    freedom = np.maximum(freedom, 0.05)
    own = np.maximum(error / freedom, floor)
    moving = (own > floor) & (freedom > 1)
    if moving.sum() < 2:
        return np.maximum((error + error.sum() / freedom.sum()) / (freedom + 1), floor)
    # The log of a chi-square over its d degrees has mean -1/d - 1/3d² and variance 2/d + 2/d².
    d = freedom[moving]
    logs = np.log(own[moving]) + 1 / d + 1 / (3 * d * d)
    weight = 1 / (2 / d + 2 / (d * d) + 0.1)
    centre = weight @ logs / weight.sum()
    excess = weight @ ((logs - centre) ** 2 - 2 / d - 2 / (d * d)) / weight.sum()
    trust = 2 + 2 / max(excess, 0.02)
    return np.maximum((error + trust * math.exp(centre)) / (freedom + trust), floor)


def _rehearse() -> None:
    one = np.ones((1, 1))
    TermPrior(one[0], one[0], one, one).learn(one, one[None] / 2, one[0] < 0)


REHEARSAL = _learn_terms, _rehearse
