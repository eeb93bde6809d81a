"""What the search needs of the data and of a likelihood, and its state between two rounds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.search.features import Terms
from netsway.inference.search.priors import TiePrior
from netsway.inference.search.shortlist import Roster, Shortlist, carried_over
from netsway.inference.search.term_priors import TermPrior
from netsway.inference.search.weight_prior import WeightPrior

_NEWCOMERS = 0.03  # Of the likely ties. A screen finds far fewer than the one before it.
FALLING = 0.25  # In log noise. While it falls by this much a round, earlier evidence is stale.


class Panel(Protocol):
    """Opinions as a family holds them, with agents in canonical order."""

    @property
    def order(self) -> Indices:
        """The column of the user's table that each agent came from."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of agents and steps."""

    @property
    def known(self) -> Array:
        """The number of steps that count for each agent."""

    @property
    def moving(self) -> Array:
        """Whether each agent's answer ever changes."""

    @property
    def variances(self) -> Vector:
        """The variance of each agent's answers."""


P = TypeVar("P", bound=Panel)


class Listeners(NamedTuple):
    """Some listeners, with the coefficients at which their regressions are expanded."""

    agent: Indices
    starts: Indices  # Listener k's candidates fill the places from starts[k] to starts[k + 1].
    source: Indices
    variant: Indices
    coefficient: Vector
    terms: Matrix
    noise: Vector


class Sums(NamedTuple):
    """What a regression fills in: `grams`, or else `residuals` if that has rows."""

    grams: Vector  # Lower triangles over candidates, terms and response, one after another.
    residuals: Array  # float32 [listener, step], in units of the noise.
    measures: (
        Matrix  # Rows: the steps used, and the log likelihood plus half the squared residuals.
    )


class Likelihood(ABC, Generic[P]):
    """One model's likelihood, as a weighted regression around the present coefficients."""

    terms: Terms

    def grams(self, panel: P, rows: Listeners) -> Sums:
        sides = rows.starts[1:] - rows.starts[:-1] + (len(self.terms.parts) + 1)
        none, measures = np.empty((0, 0), np.float32), np.zeros((2, len(rows.agent)))
        self.regress(panel, rows, sums := Sums(np.zeros(sides @ sides), none, measures))
        return sums

    def residuals(self, panel: P, rows: Listeners, steps: int | None = None) -> Sums:
        """Return those of all steps, or of the first `steps` if `regress` can stop there."""
        steps = min(steps or panel.shape[1], panel.shape[1])
        residuals = np.empty((len(rows.agent), steps), np.float32)
        self.regress(
            panel, rows, sums := Sums(np.empty(0), residuals, np.zeros((2, len(residuals))))
        )
        return sums

    def counted(self, panel: P) -> Array:
        """Mark whose answers count. Who never moves would have no noise, and endless likelihood."""
        return panel.moving

    @abstractmethod
    def regress(self, panel: P, rows: Listeners, sums: Sums) -> None:
        """Fill in `sums` for these listeners."""

    @abstractmethod
    def match(self, panel: P, rows: Listeners, delays: int) -> Array:
        """Return how well each source foretells what is left over, as [delay, listener, source].

        Each entry is near a standard normal where there is no tie.
        """

    @property
    def matches_are_z_scores(self) -> bool:
        """Whether a real tie's match is near its z-score too, so that a small one rules it out."""
        return False

    @abstractmethod
    def advance(self, panel: P, fit: "Fit[P]", before: "Fit[P]") -> "Fit[P]":
        """Return `fit` ready for another round: with its noise, and its likelihood for that."""


class Draws(NamedTuple):
    ties: csr_array  # As `Uncertainty.samples` has them, in the user's order.
    terms: Array  # [draw, listener, term]
    covariance: Array  # Of each listener's terms, [listener, term, term].


class Scoring(Protocol):
    """What a fit is compared by. A round works these out only if it is the last."""

    @property
    def evidence(self) -> float:
        """The log evidence given the priors, taking the ties as independent."""

    @property
    def complexity(self) -> float:
        """The log likelihood at the mean coefficients, less `evidence`."""


class Score(NamedTuple):
    evidence: float = 0.0
    complexity: float = 0.0


UNSCORED = Score()


@dataclass(frozen=True, eq=False)
class Fit(Generic[P]):
    """All that is known after a round. The first vectors have an entry for each candidate."""

    likelihood: Likelihood[P]
    shortlist: Shortlist
    evidence: Vector  # The Bayes factor.
    probability: Vector
    weight: Vector  # The mean and variance of the weight's size, given that the tie exists.
    variance: Vector
    coefficient: Vector  # Its mean size, present or not.
    odds: Vector
    member: Array
    terms: Matrix
    noise: Vector
    tie_prior: TiePrior
    weight_prior: WeightPrior
    term_prior: TermPrior
    spread: Vector
    error: Vector  # Each listener's squared error, and its degrees of freedom.
    freedom: Vector
    scored: Scoring = UNSCORED
    round: int = 0
    noise_drop: float = 0.0  # The fall in the mean log noise over the last round.
    unsettled: float = 0.0  # The relative change in the ties' number or weight; 1 for a new shape.
    drift: float = 0.0  # The largest move of a term's common mean, in its standard errors.
    newcomers: float = 0.0  # The share of the likely ties that it found among those newly screened.
    draws: Draws | None = None

    @classmethod
    def start(
        cls, likelihood: Likelihood[P], roster: Roster, noise: Vector, weights: WeightPrior
    ) -> "Fit[P]":
        """Return a fit that lists no ties yet, with the terms at their priors."""
        none, zero, prior = np.empty(0), np.zeros(roster.agents), TermPrior.start(likelihood.terms)
        return cls(
            likelihood=likelihood,
            shortlist=Shortlist(np.empty(0, np.int64), roster),
            evidence=none,
            probability=none,
            weight=none,
            variance=none,
            coefficient=none,
            odds=none,
            member=np.empty(0, bool),
            terms=np.tile(prior.mean, (roster.agents, 1)),
            noise=noise,
            tie_prior=TiePrior.start(roster),
            weight_prior=weights,
            term_prior=prior,
            spread=zero + weights.usual_spread,
            error=zero,
            freedom=zero,
        )

    def replace(self, **parts: Any) -> "Fit[P]":
        """`dataclasses.replace`, in a fifth of the time. Each round makes several copies."""
        copy = object.__new__(Fit)
        vars(copy).update(vars(self), **parts)
        assert len(vars(copy)) == len(vars(self)), parts
        return copy

    @property
    def score(self) -> float:
        return self.scored.evidence

    @property
    def complexity(self) -> float:
        return self.scored.complexity

    @property
    def coefficient_variance(self) -> Vector:
        """A normal that is cut off at 0 has E w² = its centre times E w, plus its variance."""
        second = self.weight * self.coefficient + self.probability * self.variance
        return np.maximum(second - self.coefficient**2, 0)

    @property
    def searching(self) -> bool:
        """Whether the last round found so much that another screen may find more."""
        return self.newcomers >= _NEWCOMERS or self.noise_drop >= FALLING

    def notable(self, least: float) -> Array:
        """Mark the candidates whose mean weight is over this share of the prior's spread."""
        return self.coefficient > least * self.spread[self.shortlist.listener]

    def rows(self, listeners: Indices) -> Listeners:
        """Return these listeners, who are sorted."""
        listed = self.shortlist
        ties: slice | Indices
        own: slice | Indices
        if len(listeners) and listeners[-1] - listeners[0] == len(listeners) - 1:
            own = slice(listeners[0], listeners[-1] + 1)
            bounds = listed.starts[own.start : own.stop + 1]
            starts, ties = bounds - bounds[0], slice(bounds[0], bounds[-1])
        else:
            own, sizes = listeners, listed.sizes[listeners]
            starts = np.append(0, sizes.cumsum())
            ties = (listed.starts[listeners] - starts[:-1]).repeat(sizes) + np.arange(starts[-1])
        return Listeners(
            listeners,
            starts,
            listed.source[ties],
            listed.variant[ties],
            self.coefficient[ties],
            np.ascontiguousarray(self.terms[own]),
            np.ascontiguousarray(self.noise[own]),
        )

    def listing(self, keys: Indices) -> "Fit[P]":
        """Return the fit on another shortlist. Nothing is known yet of the new candidates."""
        shortlist, carried = Shortlist(keys, self.shortlist.roster), np.zeros((6, len(keys)))
        carried[0], carried[5] = 1, -1
        known = self.evidence, self.probability, self.weight, self.variance, self.coefficient
        carried_over(self.shortlist.keys, keys, np.array([*known, self.member]), carried)
        evidence, probability, weight, variance, coefficient, member = carried
        _, odds, chance = self.tie_prior.learn(shortlist, evidence, probability, 0)
        return self.replace(
            shortlist=shortlist,
            evidence=evidence,
            probability=probability,
            weight=weight,
            variance=variance,
            coefficient=coefficient,
            odds=odds,
            member=np.where(member < 0, chance > 0.8, member > 0),
        )
