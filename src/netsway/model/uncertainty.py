"""What inference could not settle: each tie's probability, and draws of the whole network."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector

INTERVAL = (0.05, 0.95)
PER_TIE = ("listener", "source", "probability", "weight", "low", "high", "delay")
_TOLERATED_MISTAKES = 0.25  # Expected wrong calls: below it, 3 in 4 listeners have none at all.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Uncertainty:
    """The posterior of an inferred network.

    The first six arrays have an entry per tie that was weighed; `weight`, `low` and `high` are
    given that the tie exists, and `delay` is its likeliest. Row `d * agents + i` of `samples` is
    listener i's ties in draw d, with `agents` columns for each delay from 0 to `lags`. `terms`
    holds arrays [draws, agents] for whichever parameters are uncertain.
    """

    listener: Indices
    source: Indices
    probability: Vector
    weight: Vector
    low: Vector
    high: Vector
    samples: csr_array
    terms: dict[str, Matrix] = field(default_factory=dict)
    delay: Indices | None = None
    lags: int = 0

    def __repr__(self) -> str:
        return f"Uncertainty({len(self.source):,} ties weighed, {self.count} draws)"

    @property
    def count(self) -> int:
        """The number of stored draws."""
        return int(self.samples.shape[0] * (self.lags + 1) // self.samples.shape[1])

    def unresolved(self, agents: int) -> Array:
        """Mark the listeners for whom calling each tie present or absent may well go wrong."""
        mistakes = np.minimum(self.probability, 1 - self.probability)
        return np.bincount(self.listener, mistakes, agents) > _TOLERATED_MISTAKES

    def of_ties(self, kept: Array) -> "Uncertainty":
        """Return this with only the `kept` ones among the ties that were weighed."""
        names = (name for name in PER_TIE if getattr(self, name) is not None)
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def draw(self, index: int) -> tuple[csr_array, dict[str, Vector]]:
        """Return one draw's ties and terms. Past the stored draws, listeners' rows recombine."""
        samples, size = self.samples, self.samples.shape[1] // (self.lags + 1)
        if index < self.count:
            starts = samples.indptr[index * size : (index + 1) * size + 1]
            held = slice(starts[0], starts[-1])
            parts = (samples.data[held], samples.indices[held], starts - starts[0])
            terms = {name: draws[index] for name, draws in self.terms.items()}
            return csr_array(parts, shape=(size, samples.shape[1])), terms
        everyone = np.arange(size)
        picks = np.random.default_rng(index).integers(self.count, size=size)
        # Loudness is shared by all listeners and sums to 1, so it comes from a single draw.
        terms = {
            name: draws[picks[0]] if name == "loudness" else draws[picks, everyone]
            for name, draws in self.terms.items()
        }
        return csr_array(samples[picks * size + everyone]), terms
