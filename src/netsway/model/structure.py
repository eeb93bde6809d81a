"""Agents, ties and parameters: all that a dynamics needs to know of a network."""

from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array, eye_array, sparray, vstack

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.names import printable
from netsway.errors import NetswayError
from netsway.model.parameters import Answers, Contagion, Drivers, News, Parameters
from netsway.model.rise import Rise
from netsway.model.vocabulary import Vocabulary

T = TypeVar("T")


class GroupField(Generic[T]):
    """An attribute that reads the field of the same name in one of its owner's groups."""

    def __init__(self, group: str) -> None:
        self._group = group

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        return getattr(getattr(instance, self._group), self._name)


class Structure:
    """Column `delay * agents + source` of `ties_by_delay` holds a listener's tie to that source.

    A state is a row of `width` numbers: the opinions now, those of each of the `lags` periods
    before, what lasts of each agent's shocks if any do, and the news. Under `contagion` the rest is
    as `Spread` describes.
    """

    agents: pd.Index
    ties_by_delay: csr_array
    parameters: Parameters
    period: float

    anchor = GroupField[Vector]("parameters")
    view = GroupField[Vector]("parameters")
    openness = GroupField[Vector]("parameters")
    loudness = GroupField[Vector]("parameters")
    field = GroupField[Vector]("parameters")
    inertia = GroupField[Vector]("parameters")
    base = GroupField[Vector]("parameters")
    contagion = GroupField[Contagion | None]("parameters")
    rise = GroupField[Rise | None]("parameters")
    noise = GroupField[Vector]("parameters")
    sizes = GroupField[Vector]("parameters")
    shock_persistence = GroupField[Vector]("parameters")
    middle = GroupField[float]("parameters")
    news = GroupField[News | None]("parameters")
    answers = GroupField[Answers | None]("parameters")
    drivers = GroupField[Drivers | None]("parameters")
    vocabulary = GroupField[Vocabulary | None]("parameters")
    topics = GroupField[pd.Index | None]("parameters")
    topic_views = GroupField[Matrix | None]("parameters")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A network cannot be changed. Use replace to make another.")

    @cached_property
    def ties(self) -> csr_array:
        """The weights [listener, source], summed over their delays."""
        wide, size = self.ties_by_delay, len(self.agents)
        if not self.lags:
            return wide
        entries = wide.tocoo()
        return csr_array((entries.data, (entries.row, entries.col % size)), (size, size))

    @property
    def lags(self) -> int:
        """The longest delay of a tie, in periods."""
        return self.ties_by_delay.shape[1] // len(self.agents) - 1

    @property
    def width(self) -> int:
        """The length of a state."""
        if self.contagion:
            return 2 * len(self.agents) + 2
        return self.shocks.stop + (len(self.news.persistence) if self.news else 0)

    @cached_property
    def shocks_last(self) -> bool:
        return bool(self.shock_persistence.any())

    @property
    def shocks(self) -> slice:
        """The places in a state of the pushes that earlier shocks give in the coming step."""
        first = self.ties_by_delay.shape[1]
        return slice(first, first + len(self.agents) * self.shocks_last)

    def fading_pushes(self) -> tuple[Vector, coo_array]:
        """Return the persistence of the state's shocks and news, and loadings [series, agent]."""
        size = len(self.agents)
        parts = [(self.shock_persistence, eye_array(size, format="coo"))] * self.shocks_last
        parts += [(self.news.persistence, coo_array(self.news.loadings))] if self.news else []
        persistence, loadings = zip(*parts, strict=True)
        return np.concatenate(persistence), vstack(loadings, format="coo")

    @cached_property
    def signed(self) -> bool:
        """Whether some tie is negative."""
        return bool(self.ties_by_delay.data.min(initial=0) < 0)

    @cached_property
    def attention(self) -> Vector:
        """The sum of each listener's weights, whatever their signs."""
        return row_sums(abs(self.ties_by_delay) if self.signed else self.ties_by_delay)

    @property
    def total_pull(self) -> Vector:
        """All that each listener gives way to: its ties, the crowd and its anchor."""
        return self.attention + self.openness * self.loudness.sum() + self.anchor

    @property
    def self_weight(self) -> Vector:
        """The share of its own opinion that each agent keeps in one step of a step dynamics."""
        crowd = self.openness * (self.loudness.sum() - self.loudness)
        return 1 - self.attention - crowd - self.anchor

    def recent_rows(self, samples: int) -> Indices:
        """Return the row at each lag from the last of so many samples. The first fills any lack."""
        return np.maximum(samples - 1 - np.arange(self.lags + 1), 0)

    def lift(self, opinions: Array) -> Array:
        """Return the states in which these opinions have held for long, with no push left."""
        news = np.zeros((*opinions.shape[:-1], self.width - self.ties_by_delay.shape[1]))
        return np.concatenate([*[opinions] * (self.lags + 1), news], axis=-1)


def row_sums(ties: csr_array) -> Vector:
    return ties @ np.ones(ties.shape[1])


def checked_ties(given: sparray | ArrayLike, agents: pd.Index) -> csr_array:
    """Return the ties as sparse rows of finite numbers, with `agents` columns for each delay."""
    ready = isinstance(given, csr_array) and given.dtype == np.float64
    ties, size = given if ready else csr_array(given, dtype=np.float64), len(agents)
    assert isinstance(ties, csr_array)
    if not size or ties.ndim != 2 or ties.shape[0] != size or (ties.shape[1] or 0.5) % size:
        raise NetswayError(
            f"The ties have shape {ties.shape}, but there are {size} agents. "
            "Give one row and one column for each agent."
        )
    if not (finite := np.isfinite(ties.data)).all():
        tie = finite.argmin()
        source, target = ties.indices[tie] % size, ties.indptr.searchsorted(tie, "right") - 1
        raise NetswayError(
            f"The tie from {printable(agents[source])} to {printable(agents[target])} has "
            f"weight {ties.data[tie]:g}. Weights are finite: correct or remove it."
        )
    return ties


def longest_delay(ties: csr_array, size: int) -> int:
    return int(ties.indices.max(initial=0)) // size if ties.shape[1] > size else 0


def with_columns(ties: csr_array, columns: int) -> csr_array:
    """Return the same entries in a matrix of another width."""
    if ties.shape[1] == columns:
        return ties
    return csr_array((ties.data, ties.indices, ties.indptr), (ties.shape[0], columns))


def merged_ties(
    listener: Array, column: Array, weight: Vector, shape: tuple[int, int]
) -> tuple[csr_array, Vector, Vector]:
    """Add up ties that fall in one place, and take out those of listeners to themselves.

    Also return each listener's signed weight on itself, and the weight that cancelled. Under the
    linear rule, a tie and its opposite pull toward the middle.
    """
    own, size = listener == column, shape[0]
    ties = csr_array((weight[~own], (listener[~own], column[~own])), shape)
    ties.eliminate_zeros()
    inside, cancelled = np.bincount(listener[own], weight[own], size), np.zeros(size)
    if weight.min(initial=0) < 0:
        cancelled = np.bincount(listener, np.abs(weight), size) - row_sums(abs(ties)) - inside
        cancelled[cancelled < 1e-12 * np.abs(weight).max()] = 0
    return ties, inside.astype(float), cancelled


def scaled_rows(ties: csr_array, factors: Vector) -> csr_array:
    weights = ties.data * np.repeat(factors, np.diff(ties.indptr))
    return csr_array((weights, ties.indices, ties.indptr), ties.shape)


def group_indicator(group: Indices) -> csr_array:
    """Return the matrix [group, person] that sums within groups."""
    return csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
