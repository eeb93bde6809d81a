"""The voter model's exact steady information between pairs, with no sampling.

With votes σ = ±1 the rule is linear, E[next σ | σ] = Aσ, and agents draw independently. So the
means and the products of pairs obey closed equations, and they fix any two votes' joint chances.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from netsway.arrays import Matrix, Vector
from netsway.model.network import Network

SETTLED = 1e-12  # The largest change of a moment in the last step.


@dataclass(frozen=True, eq=False)
class SteadyMoments:
    """`step` is A, as [listener, source]; `means` are E[σ], and `products` E[σσᵀ]."""

    step: Matrix
    means: Vector
    products: Matrix

    def delayed_products(self, delay: int) -> Matrix:
        """Return E[source now · target `delay` steps later], as [source, target]."""
        return self.products @ np.linalg.matrix_power(self.step, delay).T

    def information(self, delay: int = 1) -> Matrix:
        """Return the delayed mutual information in nats, as [source, target]."""
        both, source, target = self.delayed_products(delay), self.means[:, None], self.means
        information = np.zeros(both.shape)
        for x in (-1, 1):
            for y in (-1, 1):
                joint = np.maximum(1 + x * source + y * target + x * y * both, 0) / 4
                apart = (1 + x * source) * (1 + y * target) / 4
                information += xlogy(joint, joint / np.where(apart > 0, apart, 1))
        return information

    def reach(self) -> Vector:
        """Return each vote's squared correlation with the others' next sum, if none is held.

        It stands in for the multi-information, which the moments of pairs do not fix.
        """
        later, now = self.delayed_products(1), self.products
        variance = now.sum() - 2 * now.sum(axis=1) + 1
        return (later.sum(axis=1) - later.diagonal()) ** 2 / variance


def steady_moments(net: Network, held: int | None = None) -> SteadyMoments:
    """Solve for voters whose noise is above 0 and unbiased. The agent at `held` stays at 1."""
    step = net.ties.toarray() + np.diag(net.self_weight)
    means, products = np.zeros(len(step)), np.eye(len(step))
    if held is not None:
        step[held], means[held] = products[held], 1
    while True:
        next_means, next_products = step @ means, step @ products @ step.T
        np.fill_diagonal(next_products, 1)
        change = max(np.abs(next_means - means).max(), np.abs(next_products - products).max())
        means, products = next_means, next_products
        if change < SETTLED:
            return SteadyMoments(step, means, products)
