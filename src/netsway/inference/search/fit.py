"""The state of an inference between two rounds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.search.priors import TermPrior, TiePrior, WeightPrior
from netsway.inference.search.shortlist import Roster, Shortlist, find
from netsway.inference.search.terms import Terms


class Rows(NamedTuple):
    """Some listeners, with the coefficients at which their regressions are expanded."""

    listeners: Indices
    starts: Indices
    source: Indices
    coefficient: Vector
    terms: Matrix
    noise: Vector


class Rule(ABC):
    """A dynamics, as the search sees it. `panel` is the data, which the workers hold."""

    terms: Terms

    def grams(self, panel: Any, rows: Rows) -> tuple[Vector, Matrix]:
        """Return the Gram matrices, and rows of the steps used and the log likelihood's offset."""
        sides = np.diff(rows.starts) + len(self.terms.parts) + 1
        grams = np.zeros(sides @ sides)
        return grams, self.regress(panel, rows, grams, np.empty((0, 0), np.float32))

    def residuals(self, panel: Any, rows: Rows) -> Array:
        """Return what the coefficients leave unexplained, as [listener, step], in noise units."""
        residuals = np.empty((len(rows.listeners), panel.shape[1]), np.float32)
        self.regress(panel, rows, np.empty(0), residuals)
        return residuals

    def follow(self, panel: Any, fit: "Fit") -> "Fit":
        """Return `fit` with whatever the rule derives from its coefficients."""
        return fit

    @abstractmethod
    def regress(self, panel: Any, rows: Rows, grams: Vector, residuals: Array) -> Matrix:
        """Fill `grams`, or `residuals` if that has rows, and return the measures of `grams`."""

    @abstractmethod
    def advance(self, panel: Any, fit: "Fit", before: "Fit") -> "Fit":
        """Return `fit` ready for another round: with its noise, and its rule for that round."""


@dataclass(frozen=True, eq=False)
class Fit:
    """All that is known after a round."""

    rule: Any
    shortlist: Shortlist
    evidence: Vector  # Each tie's Bayes factor.
    probability: Vector
    weight: Vector  # The mean and variance of a tie's weight, given that it exists.
    variance: Vector
    coefficient: Vector  # Its mean weight, present or not.
    member: Array
    terms: Matrix
    noise: Vector
    tie_prior: TiePrior
    weight_prior: WeightPrior
    term_prior: TermPrior
    spread: Vector
    odds: Vector
    error: Vector  # Each listener's squared error, and its degrees of freedom.
    freedom: Vector
    score: float = 0.0  # The log evidence for the whole model, nearly.
    round: int = 0
    noise_drop: float = 0.0  # The fall in the mean log noise over the last round.
    unsettled: float = 0.0  # The relative change in the ties' number or total weight.
    newcomers: float = 0.0  # The share of the likely ties that it found among those newly screened.
    draws: tuple[csr_array, Array] | None = None

    @classmethod
    def start(cls, rule: Rule, roster: Roster, noise: Vector, weights: WeightPrior) -> "Fit":
        """Return a fit that lists no ties yet, with the rule's terms at their priors."""
        none, zero, parts = np.empty(0), np.zeros(roster.agents), rule.terms.parts
        mean, variance = np.array([[t.mean for t in parts], [t.spread**2 for t in parts]])
        return cls(
            rule=rule,
            shortlist=Shortlist(np.empty(0, np.int64), roster),
            evidence=none,
            probability=none,
            weight=none,
            variance=none,
            coefficient=none,
            member=np.empty(0, bool),
            terms=np.tile(mean, (roster.agents, 1)),
            noise=noise,
            tie_prior=TiePrior.start(roster),
            weight_prior=weights,
            term_prior=TermPrior.start(mean, variance, roster.agents),
            spread=zero + weights.variation * weights.typical(np.array(2.0)),
            odds=none,
            error=zero,
            freedom=zero,
        )

    def matrix(self, least: float) -> csr_array:
        """Return the mean weights as [listener, source], without the negligible ones."""
        kept = self.coefficient > least * self.spread[self.shortlist.listener]
        starts = np.append(0, np.cumsum(kept))[self.shortlist.starts]
        shape = (len(self.noise),) * 2
        return csr_array((self.coefficient[kept], self.shortlist.source[kept], starts), shape)

    def rows(self, listeners: Indices) -> Rows:
        sizes = self.shortlist.sizes[listeners]
        starts = np.append(0, sizes.cumsum())
        ties = (self.shortlist.starts[listeners] - starts[:-1]).repeat(sizes) + np.arange(
            starts[-1]
        )
        return Rows(
            listeners,
            starts,
            self.shortlist.source[ties],
            self.coefficient[ties],
            self.terms[listeners],
            self.noise[listeners],
        )

    def listing(self, keys: Indices) -> "Fit":
        """Return the fit on another shortlist. Nothing is known yet of the ties that are new."""
        at = find(self.shortlist.keys, keys)
        shortlist = Shortlist(keys, self.shortlist.roster)
        evidence = np.append(self.evidence, 1.0)[at]
        moved: dict[str, Any] = {
            name: np.append(values := getattr(self, name), values.dtype.type(0))[at]
            for name in ("probability", "weight", "variance", "coefficient", "member")
        }
        _, odds, chance = self.tie_prior.learn(shortlist, evidence, moved["probability"], 0)
        moved["member"] |= (at < 0) & (chance > 0.8)
        return replace(self, shortlist=shortlist, evidence=evidence, odds=odds, **moved)
