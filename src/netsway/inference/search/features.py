"""Regressors that every listener has, beside their ties: the anchor, the crowd, news, drivers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector


class Term(NamedTuple):
    """The regressor shared(t) + own · x(t) + constant + hidden(t), in a listener's opinion x.

    `constant` is one number, or one for each listener. `hidden` numbers a series that the family
    works out for each listener, such as the news. The coefficients start from a normal prior with
    this `mean` and `spread`. Both are then learnt, but the spread of a `pooled` term stays small.
    """

    name: str
    shared: Array | float = 0.0
    own: float = 0.0
    constant: Vector | float = 0.0
    hidden: int = -1
    mean: float = 0.0
    spread: float = 0.5
    pooled: bool = False


class Features(NamedTuple):
    """Terms as the arrays that the kernels take."""

    shared: Array  # float32 [term, step]
    own: Vector
    constant: Matrix  # [listener, term]
    hidden: Indices
    varying: Array  # Whether each row of `shared` changes with time.


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms of one model, for a panel of this many agents and steps."""

    parts: tuple[Term, ...]
    shape: tuple[int, int]

    @cached_property
    def features(self) -> Features:
        (agents, steps), count = self.shape, len(self.parts)
        shared, constant = np.empty((count, steps), np.float32), np.empty((agents, count))
        for k, term in enumerate(self.parts):
            shared[k], constant[:, k] = term.shared, term.constant
        own = np.array([term.own for term in self.parts], float)
        hidden = np.array([term.hidden for term in self.parts], np.int64)
        return Features(shared, own, constant, hidden, (shared != shared[:, :1]).any(axis=1))

    @cached_property
    def pooled(self) -> Array:
        return np.array([term.pooled for term in self.parts], bool)

    def named(self, name: str) -> list[int]:
        return [k for k, term in enumerate(self.parts) if term.name == name]

    def plus(self, term: Term) -> "Terms":
        return Terms((*self.parts, term), self.shape)


def level_terms(topic: Indices, height: float = 1.0) -> list[Term]:
    """Return an intercept for each topic. `topic` has an entry per step."""
    return [Term("level", height * (topic == k), spread=1.0) for k in range(topic.max() + 1)]


def driver_scales(drivers: Matrix) -> Matrix:
    """Return rows of each driver's mean and standard deviation. A constant one gets infinity."""
    known = np.ma.masked_invalid(drivers)
    spread = known.std(axis=0).filled(0)
    return np.array([known.mean(axis=0).filled(0), np.where(spread > 0, spread, np.inf)])


def driver_terms(drivers: Matrix) -> list[Term]:
    """Return a term for each column of `drivers`, standardised. A gap counts as the mean."""
    if not drivers.size:
        return []
    mean, spread = driver_scales(drivers)
    return [Term("driver", series) for series in np.nan_to_num((drivers - mean) / spread).T]
