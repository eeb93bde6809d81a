"""What inference could not settle: each tie's probability, and draws of the whole network."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector

TERMS = ("anchor", "view", "openness", "loudness", "field", "inertia")
INTERVAL = (0.05, 0.95)
_TOLERATED_MISTAKES = 0.25


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Uncertainty:
    """The posterior of an inferred network.

    The first six arrays have an entry per tie that was weighed; `weight`, `low` and `high` are
    given that the tie exists. Row `d * agents + i` of `samples` is listener i's ties in draw d,
    and `terms` holds arrays [draws, agents] for whichever of `TERMS` are uncertain.
    """

    listener: Indices
    source: Indices
    probability: Vector
    weight: Vector
    low: Vector
    high: Vector
    samples: csr_array
    terms: dict[str, Matrix] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Uncertainty({len(self.source):,} ties weighed, {self.count} draws)"

    @property
    def count(self) -> int:
        """The number of stored draws."""
        return int(self.samples.shape[0] // self.samples.shape[1])

    def unresolved(self, agents: int) -> Array:
        """Mark the listeners for whom calling each tie present or absent may well go wrong."""
        mistakes = np.minimum(self.probability, 1 - self.probability)
        return np.bincount(self.listener, mistakes, agents) > _TOLERATED_MISTAKES

    def draw(self, index: int) -> tuple[csr_array, dict[str, Vector]]:
        """Return one draw's ties and terms. Past the stored draws, listeners' rows recombine."""
        samples, size = self.samples, self.samples.shape[1]
        if index < self.count:
            starts = samples.indptr[index * size : (index + 1) * size + 1]
            held = slice(starts[0], starts[-1])
            parts = (samples.data[held], samples.indices[held], starts - starts[0])
            terms = {name: draws[index] for name, draws in self.terms.items()}
            return csr_array(parts, shape=(size, size)), terms
        everyone = np.arange(size)
        picks = np.random.default_rng(index).integers(self.count, size=size)
        # Loudness is shared by all listeners and sums to 1, so it comes from a single draw.
        terms = {
            name: draws[picks[0]] if name == "loudness" else draws[picks, everyone]
            for name, draws in self.terms.items()
        }
        return csr_array(samples[picks * size + everyone]), terms
