"""What all listeners together teach about each one's terms and noise."""

import math
from dataclasses import dataclass, replace

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.search.features import Terms

_MOST_LOST = 0.9  # Beyond this share of the information, its estimate is mostly noise.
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

    def errors(self, count: int, rng: np.random.Generator) -> Matrix:
        """Draw errors of `mean`."""
        sizes, axes = np.linalg.eigh(self.covariance)
        return rng.standard_normal((count, len(sizes))) @ (axes * np.sqrt(np.abs(sizes))) @ axes.T

    def learn(self, mean: Matrix, covariance: Array, pooled: Array) -> "TermPrior":
        """Take a Newton step on the marginal likelihood, from the listeners' posteriors."""
        precision = 1 / self.variance
        slope = (mean - self.mean) * precision
        curvature = np.maximum(1 - np.einsum("ikk->ik", covariance) * precision, 0) * precision
        # Terms that look alike must move together, so the step takes their covariance in.
        joint = -np.einsum("ik,ikl,il->kl", precision, covariance, precision)
        np.fill_diagonal(joint, summed := curvature.sum(axis=0) + 1e-2)
        sizes, axes = np.linalg.eigh(joint / np.sqrt(np.outer(summed, summed)))
        root = axes / np.sqrt(np.outer(summed, np.maximum(sizes, 0.02)))
        step = root @ (slope.sum(axis=0) @ root)
        lost = _lost_to_variances(slope - slope.mean(axis=0), precision, covariance, ~pooled)
        shares, axes = np.linalg.eigh(root.T @ lost @ root)
        root = root @ axes / np.sqrt(1 - np.minimum(shares, _MOST_LOST))
        step /= max(1, np.abs(step).max(initial=0))
        slope -= step @ joint * curvature / summed  # What the step leaves of each listener's pull.
        curvature = np.maximum(curvature, 0.1 * summed / len(curvature))
        squares = (slope / curvature) ** 2  # Of each listener's own estimate, less the new mean.
        error, common = np.maximum(1 / curvature - self.variance, 1e-12), self.common
        for _ in range(2):
            weight = 1 / (common + error) ** 2
            total = weight.sum(axis=0)
            # Part of a standard error is added, so that a few listeners cannot make it narrow.
            common = np.maximum((weight * (squares - error)).sum(axis=0) / total, 0)
            common = np.minimum(common + np.sqrt(0.125 / total), 25)
        common = np.where(pooled, self.common, common)
        apart = (squares > 12 * (common + error)) & ~pooled
        own = np.where(apart, np.minimum(squares, 25), common)
        return TermPrior(self.mean + step, common, own, root @ root.T)


def _lost_to_variances(
    slope: Matrix, precision: Matrix, covariance: Array, learnt: Array
) -> Matrix:
    """Return the information about the common means that goes to learning the `learnt` variances.

    In a short panel, people who differ more in level look like people who change more slowly.
    """
    curvature = precision[:, :, None] * (np.eye(len(learnt)) - covariance * precision[:, None, :])
    cross = np.einsum("ik,ikl->kl", slope, curvature)[learnt]
    information = np.square(curvature[:, learnt][:, :, learnt]).sum(axis=0) / 2
    information += np.diag(0.05 * np.diag(information) + 1e-30)  # Alike terms would be singular.
    return cross.T @ np.linalg.solve(information, cross)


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
