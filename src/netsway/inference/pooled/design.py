"""Who hears whom, and what else is known of each person: all of a study but its answers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.model.structure import row_sums, scaled_rows

_SMALLEST_GROUP = 10  # A smaller piece of the network would lose most of its signal with its mean.


@dataclass(frozen=True, eq=False)
class Part:
    """Listeners, or ties, that have an effect of their own.

    `ties` has a matrix [listener, source] for each of the design's times, with rows only for
    `listeners`. Without any, the listeners hear their group's mean.
    """

    label: Hashable
    listeners: Array
    ties: tuple[csr_array, ...] = ()


@dataclass(frozen=True, eq=False)
class Design:
    """Arrays are in the order of `agents`. A pooled fit has one part, and a split has several."""

    agents: pd.Index
    group: Indices  # Counted from 0. People in one group share its shocks.
    covariates: Matrix  # [agent, covariate], with no gaps.
    covariate_names: tuple[str, ...]
    parts: tuple[Part, ...]
    times: Vector  # From when each matrix of ties holds. The first also serves before its time.
    contacted: Vector | None = None  # For adoption: when each was contacted, or NaN.

    @property
    def has_ties(self) -> bool:
        return bool(self.parts[0].ties)

    @property
    def by_kind_of_tie(self) -> bool:
        """Whether the parts divide each listener's ties, and not the listeners."""
        return len(self.parts) > 1 and bool(self.parts[0].listeners.all())

    def ties_at(self, time: float) -> int:
        """Return the position in each part's `ties` of those that hold at `time`."""
        return max(int(self.times.searchsorted(time + 1e-9)) - 1, 0)

    def shuffled(self, rng: np.random.Generator) -> "Design":
        """Return the design in which people take each other's places in the ties, within groups."""
        place = np.empty(len(self.group), np.int64)
        drawn = np.lexsort((rng.random(len(place)), self.group))
        place[np.argsort(self.group, kind="stable")] = drawn
        parts = (
            Part(part.label, part.listeners[place], tuple(t[place][:, place] for t in part.ties))
            for part in self.parts
        )
        return replace(self, parts=tuple(parts))


def pieces(ties: csr_array) -> Indices:
    """Number the separate networks, if there are several. All the small ones count as one."""
    piece = connected_components(ties)[1]
    large = np.bincount(piece) >= _SMALLEST_GROUP
    return pd.factorize(np.where(large[piece] & (large.sum() > 1), piece, -1))[0]


def as_shares(ties: csr_array) -> csr_array:
    """Scale each listener's weights to sum to 1, so that a product gives their sources' mean."""
    return joint_shares([ties])[0]


def joint_shares(parts: Sequence[csr_array]) -> list[csr_array]:
    """Scale each listener's weights to sum to 1 over all the parts.

    Ties of equal strength then have the same effect in each part, however many each has.
    """
    totals = np.sum([row_sums(ties) for ties in parts], axis=0)
    return [scaled_rows(ties, 1 / np.where(totals > 0, totals, 1)) for ties in parts]
