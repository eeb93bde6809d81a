"""One pooled effect: the additive hazards model (Aalen, 1989; Lin and Ying, 1994).

The chance of adopting in a step is a baseline plus the effect times the share of one's sources who
have adopted. Each run, group and step has its own baseline, so only people who face the same trend
are compared. The fit is least squares over all steps at risk, from sums that need no row for each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.observations import Observations
from netsway.inference.families.adoption.exposure import Exposure, pieces
from netsway.inference.families.adoption.memories import FOR_EVER
from netsway.inference.families.adoption.record import Record
from netsway.model.parameters import Contagion

_OWN_LEVELS = 5  # Adoptions a person. From here on, each has a baseline of their own as well.
_PROJECTIONS = 8  # Turns of taking out persons and cells, which converge geometrically.
MATTERS = 0.25  # An effect matters if it is this share of the usual chance of adopting.


class HazardRegression(NamedTuple):
    """A regressor that does not vary within the baselines gets 0, with an infinite variance."""

    coefficients: Vector
    covariance: Matrix

    @property
    def errors(self) -> Vector:
        return np.sqrt(np.diag(self.covariance))


def mean_hits(rates: Vector) -> Vector:
    """Return the mean hits at adoptions with these rates. On average, hits add up to rates."""
    return (rates + 1e-12) / -np.expm1(-rates - 1e-12)


@dataclass(frozen=True, eq=False)
class RiskSet:
    """The steps at which agents were at risk of adopting.

    Given each adoption's mean number of `hits`, fits are of rates and not of chances.
    """

    record: Record
    hits: Vector | None = None

    @classmethod
    def of(
        cls, data: Observations, group: Indices | None = None, adopters_only: bool = False
    ) -> "RiskSet":
        everyone = np.arange(len(data.agents))
        group = 0 * everyone if group is None else group
        return cls(Record.of(data, everyone, group, not adopters_only))

    @cached_property
    def waiting(self) -> Matrix:
        """How many are at risk in each cell."""
        return self.record.at_risk(np.ones(len(self.record.group)))

    @cached_property
    def steps(self) -> Vector:
        """For how many steps each agent was at risk."""
        return self.record.time_at_risk(np.ones(self.record.shape))

    @cached_property
    def outcomes(self) -> Vector:
        """What each adoption counts for."""
        return np.ones(len(self.record.adopter)) if self.hits is None else self.hits

    @property
    def usual(self) -> float:
        """The mean chance of adopting in a step."""
        return len(self.record.adopter) / max(float(self.steps.sum()), 1)

    @property
    def has_own_levels(self) -> bool:
        """Whether fits give each person a baseline of their own."""
        record = self.record
        return len(record.adopter) >= _OWN_LEVELS * len(record.group) or not record.everyone

    def exposure(
        self, ties: csr_array, memory: Contagion = FOR_EVER, within: Array | None = None
    ) -> Exposure:
        return Exposure.of(self.record, ties, memory, within)

    def regress(
        self,
        exposures: Sequence[Exposure],
        covariates: Sequence[Vector] = (),
        by_date: bool = False,
    ) -> HazardRegression:
        """Fit on these and on `covariates` by agent, with Lin and Ying's robust covariance.

        With `by_date`, the baseline differs by date alone.
        """
        record, count = self.record, len(exposures) + len(covariates)
        by_cell, by_agent, at_adoptions, gram = self._sums(exposures, covariates)
        before = np.diag(gram)[:-1].copy()
        level = np.arange(self.waiting.size)
        if by_date:
            level = np.unique(record.data.times, return_inverse=True)[1].repeat(record.shape[1])
        sizes = np.maximum(np.bincount(level, self.waiting.ravel()), 1e-300)[level]
        personal = not by_date and self.has_own_levels
        terms = [
            self._baselines(*sums, level, sizes, personal)
            for sums in zip(by_cell, by_agent, strict=True)
        ]
        cells, persons, unexplained = map(np.array, zip(*terms, strict=True))
        gram -= by_cell @ cells.T + by_agent @ persons.T + persons @ unexplained.T
        at_adoptions -= cells[:, record.adoption_cell] + persons[:, record.adopter]

        varies = np.diag(gram)[:-1] > 1e-9 * before + 1e-12
        inverse = np.linalg.pinv(gram[:-1, :-1][np.ix_(varies, varies)], hermitian=True)
        slopes, design = inverse @ gram[:-1, -1][varies], at_adoptions[:-1][varies]
        # An adoption's residual is 1 - p, so over all steps these have the variance p (1 - p).
        # A level's mean takes a share of it: its leverage.
        leverage = np.minimum(1 / sizes[record.adoption_cell], 0.5)
        variances = (
            np.maximum(at_adoptions[-1] - slopes @ design, 0) * self.outcomes / (1 - leverage)
        )
        robust = inverse @ (design * variances) @ design.T @ inverse
        # Where the exposed or the others never adopt, that shows nothing: a constant p is a floor.
        plain = inverse * self.usual * (1 - self.usual)
        robust += np.diag(np.maximum(np.diag(plain - robust), 0))
        coefficients, covariance = np.zeros(count), np.diag(np.where(varies, 0.0, np.inf))
        coefficients[varies], covariance[np.ix_(varies, varies)] = slopes, robust
        return HazardRegression(coefficients, covariance)

    def _sums(
        self, exposures: Sequence[Exposure], covariates: Sequence[Vector]
    ) -> tuple[Matrix, Matrix, Matrix, Matrix]:
        """Return the columns' sums by cell and by agent, values at adoptions, and cross products.

        The last column is the outcome at an adoption, and otherwise 0.
        """
        record, first = self.record, len(exposures)
        known = np.reshape(covariates, (len(covariates), len(record.group))).astype(float)
        known -= known[:, :1]  # A constant is then exactly 0, and a large mean costs no digits.
        by_cell = [one.by_cell(record.group) for one in exposures]
        by_cell += [*map(record.at_risk, known), record.counts(self.outcomes)]
        adopted = np.bincount(record.adopter, self.outcomes, len(record.group))
        by_agent = np.vstack([*(one.by_agent() for one in exposures), known * self.steps, adopted])
        heard = (one.at_adoptions() for one in exposures)
        at_adoptions = np.vstack([*heard, known[:, record.adopter], self.outcomes])
        _, steps, values = pieces(list(exposures))
        squares = Contagion(fading=exposures[0].fading ** 2).passed(steps.astype(float))
        gram = np.zeros((len(by_agent),) * 2)
        gram[:first, :first] = (values.T * squares) @ values
        gram[first:-1] = known @ by_agent.T
        gram[-1] = at_adoptions @ self.outcomes
        gram = np.tril(gram) + np.tril(gram, -1).T
        return np.reshape(by_cell, (len(gram), -1)), by_agent, at_adoptions, gram

    def _baselines(
        self, by_cell: Vector, by_agent: Vector, level: Indices, sizes: Vector, personal: bool
    ) -> tuple[Vector, Vector, Vector]:
        """Return a column's terms by cell and by person, and what they leave of persons' sums."""
        record, steps = self.record, self.steps
        cell, person = np.zeros(len(by_cell)), np.zeros(len(by_agent))
        left = by_agent
        for _ in range(_PROJECTIONS if personal else 1):
            person = person + personal * left / np.maximum(steps, 1)
            rest = (by_cell - record.at_risk(person).ravel()) * (self.waiting.ravel() > 0)
            cell = np.bincount(level, rest)[level] / sizes
            left = by_agent - steps * person - record.time_at_risk(cell.reshape(record.shape))
        return cell, person, left
