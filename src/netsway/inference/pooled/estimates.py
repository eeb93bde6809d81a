"""What an estimator of the pooled effect returns, and what it must offer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import stdtrit

from netsway.arrays import Indices, Matrix
from netsway.data.observations import Observations
from netsway.errors import Message
from netsway.inference.pooled.design import Design
from netsway.model.findings import Finding
from netsway.model.network import Network

LEVEL = 0.95  # As field studies report. A false finding then has a chance of 1 in 40.
CAMPAIGN_EFFECTS = ("direct", "spill-over", "total")
NO_COMPARISON = Message(
    "Nobody who was contacted has an uncontacted peer in their group and step, so the campaign "
    "cannot be told from the group's own shocks, and is not judged.",
    "unjudged-campaign",
)


def critical(freedom: float = math.inf) -> float:
    """Return the half-width of an interval, in standard errors with these degrees of freedom."""
    return float(stdtrit(min(max(freedom, 1), 1e9), (1 + LEVEL) / 2))


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    error: float

    @classmethod
    def of(cls, value: float, error: float, freedom: float = math.inf) -> "Estimate":
        half = critical(freedom) * error
        return cls(float(value), float(value - half), float(value + half), float(error))

    @classmethod
    def between(cls, value: float, low: float, high: float) -> "Estimate":
        """Return an estimate whose interval came first. Its error is what would give that width."""
        return cls(float(value), float(low), float(high), float(high - low) / 2 / critical())

    def times(self, factor: float) -> "Estimate":
        low, high = sorted((self.low * factor, self.high * factor))
        return Estimate(self.value * factor, low, high, self.error * abs(factor))

    def either(self, other: "Estimate") -> "Estimate":
        """Return an estimate that holds if this one does, or the other, or anything between."""
        middle = (self.value + other.value) / 2
        return Estimate.between(middle, min(self.low, other.low), max(self.high, other.high))

    def minus(self, other: "Estimate", correlation: float = 0.0) -> "Estimate":
        """Return the difference, by Zou and Donner's recovery of variances from the two limits."""

        def reach(first: float, second: float) -> float:
            return math.sqrt(max(first**2 + second**2 - 2 * correlation * first * second, 0))

        value = self.value - other.value
        below = reach(self.value - self.low, other.high - other.value)
        above = reach(self.high - self.value, other.value - other.low)
        return Estimate.between(value, value - below, value + above)


UNKNOWN = Estimate.between(0, -1, 1)  # An effect that the data say nothing of.


@dataclass(frozen=True, eq=False)
class PooledFit:
    """One fit to a design.

    pulls: the effect in each of the design's parts.
    assumes: what must hold for them to be influence, as a sentence.
    terms: every other coefficient, by name.
    correlation: between the errors of the pulls and then the first terms, if any.
    campaign: the "direct", "spill-over" and "total" effects of the recorded campaigns, if any.
    can_rule_out: whether a pull of any kind would have shown, so that a small one means "absent".
    """

    pulls: tuple[Estimate, ...]
    assumes: str
    terms: Mapping[str, Estimate] = field(default_factory=dict)
    correlation: Matrix | None = None
    campaign: Mapping[str, Estimate] = field(default_factory=dict)
    can_rule_out: bool = True
    notes: tuple[str, ...] = ()

    def either(self, other: "PooledFit") -> "PooledFit":
        """Join two fits of the same terms, between which the data cannot choose."""
        return replace(
            self,
            pulls=tuple(map(Estimate.either, self.pulls, other.pulls)),
            terms={name: row.either(other.terms[name]) for name, row in self.terms.items()},
            campaign={k: row.either(other.campaign[k]) for k, row in self.campaign.items()},
            can_rule_out=self.can_rule_out and other.can_rule_out,
            notes=tuple(dict.fromkeys(self.notes + other.notes)),
        )


@dataclass(frozen=True, eq=False)
class Estimator(ABC):
    """The pooled effect for one kind of answer."""

    MEANING: ClassVar[str]  # Completes "The peer effect is ...".
    MATTERS: ClassVar[float]  # An effect that is surely below this is absent.

    data: Observations
    seed: int = 0

    @staticmethod
    @abstractmethod
    def suits(data: Observations) -> bool:
        """Whether these data are of the estimator's kind."""

    @abstractmethod
    def careful(self, design: Design) -> PooledFit:
        """Estimate the effect net of all that the data can tell from it."""

    @abstractmethod
    def plain(self, design: Design) -> PooledFit:
        """Run the regression that the literature reports."""

    def placebo(self, design: Design) -> PooledFit:
        """Repeat the careful fit where there is no influence to find."""
        return self.careful(design.shuffled(np.random.default_rng(self.seed)))

    def finer_groups(self, design: Design) -> Indices:
        """Return the design's groups, split as far as the data show trends that nobody named."""
        return design.group

    def finding(self, fit: PooledFit) -> Finding:
        """Judge a careful fit."""
        if fit.pulls[0].low > 0:
            return "found"
        small = max(fit.pulls[0].high, -fit.pulls[0].value) < self.MATTERS
        return "absent" if fit.can_rule_out and small else "unclear"

    def advice(self, design: Design, pull: Estimate) -> tuple[str, ...]:
        """Say what study would settle an unclear finding."""
        return ()

    @abstractmethod
    def network(self, fit: PooledFit, shares: Network, opinions: object) -> Network:
        """Put the fit, with its uncertainty, on ties whose weights sum to 1 for each listener."""
