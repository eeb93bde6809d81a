"""The ties that may exist, and the few of them that are weighed exactly."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.names import locate
from netsway.errors import NetswayError
from netsway.model.filtering.motion import LAGS
from netsway.runtime.jit import kernel

VARIANTS = 2 * LAGS
_LIKELY = 0.2  # From this probability, a tie vouches for the one that would return it.


def find(keys: Indices, wanted: Indices) -> Indices:
    """Return the position of each wanted key among the sorted `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    at = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return np.where(keys[at] == wanted, at, -1)


def mirrored(keys: Indices, agents: int) -> Indices:
    """Return the keys of the same ties, turned round."""
    listener, source = np.divmod(keys, agents)
    return source * agents + listener


def distinct(*parts: Indices) -> Indices:
    """Return the sorted union of some keys. `np.unique` hashes first, which is slower."""
    keys = np.concatenate(parts)
    keys.sort()
    first = np.empty(len(keys), bool)
    first[:1] = True
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    return keys[first]


@dataclass(frozen=True, eq=False)
class Roster:
    """The ties that the user allows, each as the key listener * agents + source."""

    agents: int
    candidates: Indices | None
    forbidden: Indices
    undirected: bool

    @classmethod
    def of(cls, agents: pd.Index, candidates: Any, forbidden: Any, undirected: bool) -> "Roster":
        banned = np.empty(0, np.int64)
        if forbidden is not None:
            banned = _keys(agents, forbidden, "forbidden", undirected)
        if candidates is None:
            return cls(len(agents), None, banned, undirected)
        allowed = _keys(agents, candidates, "candidates", undirected)
        return cls(len(agents), allowed[find(banned, allowed) < 0], banned, undirected)

    def reordered(self, order: Indices) -> "Roster":
        """Return the roster for agents who are numbered by their place in `order`."""
        place = np.argsort(order)

        def moved(keys: Indices) -> Indices:
            listener, source = np.divmod(keys, self.agents)
            return np.sort(place[listener] * self.agents + place[source])

        allowed = None if self.candidates is None else moved(self.candidates)
        return Roster(self.agents, allowed, moved(self.forbidden), self.undirected)

    @property
    def count(self) -> int:
        """The number of ties allowed."""
        if self.candidates is not None:
            return len(self.candidates)
        return self.agents * (self.agents - 1) - len(self.forbidden)

    @cached_property
    def shares(self) -> Array:
        """Each agent's share of the allowed ties: a row as source, and one as listener."""
        if self.candidates is None or not self.count:
            return np.full((2, self.agents), 1 / self.agents)
        ends = np.divmod(self.candidates, self.agents)[::-1]
        return np.array([np.bincount(end, minlength=self.agents) for end in ends]) / self.count

    def of_listeners(self, listeners: Indices) -> Indices:
        """Return the candidates of a few sorted listeners."""
        assert self.candidates is not None
        bounds = self.candidates.searchsorted((listeners[:, None] + (0, 1)) * self.agents)
        return np.concatenate([self.candidates[first:end] for first, end in [(0, 0), *bounds]])

    def allows(self, keys: Indices) -> Array:
        if self.candidates is not None:
            return find(self.candidates, keys) >= 0
        return (keys % (self.agents + 1) != 0) & (find(self.forbidden, keys) < 0)

    def everything(self) -> Indices:
        if self.candidates is not None:
            return self.candidates
        keys = np.arange(self.agents**2)
        return keys[self.allows(keys)]

    def mask(self, scores: Array, first: int) -> Array:
        """Return the scores [listener from `first` on, source], with -inf for ties not allowed."""
        span = np.array([first, first + len(scores)]) * self.agents
        listed = self.forbidden if self.candidates is None else self.candidates
        cells = listed[slice(*listed.searchsorted(span))] - span[0]
        if self.candidates is None:
            scores.flat[cells] = scores.flat[first :: self.agents + 1] = -np.inf
            return scores
        masked = np.full_like(scores, -np.inf)
        masked.flat[cells] = scores.flat[cells]
        return masked


def _keys(agents: pd.Index, table: Any, what: str, undirected: bool) -> Indices:
    """Return the sorted keys of a source/target table, or of a list of pairs."""
    try:
        if not isinstance(table, pd.DataFrame | dict):
            table = pd.DataFrame(list(table), columns=["source", "target"])
        columns = {str(name).strip().lower(): table[name] for name in table}
        source, target = columns["source"], columns["target"]
    except (KeyError, TypeError, ValueError):
        raise NetswayError(
            f"{what} needs the columns source and target, where source may influence target. "
            "Rename its columns, or give a list of (source, target) pairs."
        ) from None
    keys = locate(agents, target, what) * len(agents) + locate(agents, source, what)
    keys = keys[keys % (len(agents) + 1) != 0]
    return distinct(keys, mirrored(keys, len(agents))) if undirected else distinct(keys)


class Pairs:
    """Ties sorted by listener. `reverse` is the returning tie's place: -1 unlisted, -2 barred."""

    def __init__(self, table: Indices, roster: Roster) -> None:
        self.keys, self.listener, self.source, self.reverse = table
        self.roster = roster
        if len(self.keys) == roster.count:  # All that is allowed is listed.
            self.reverse[self.reverse < 0] = -2
        elif roster.candidates is not None or len(roster.forbidden):
            lone = np.flatnonzero(self.reverse < 0)
            turned = self.source[lone] * roster.agents + self.listener[lone]
            self.reverse[lone[~roster.allows(turned)]] = -2

    def __len__(self) -> int:
        return len(self.keys)


class Shortlist:
    """Candidates sorted by listener. Each is one variant of a tie: a delay and a sign.

    A key is (listener * agents + source) * VARIANTS + 2 * delay + negative.
    """

    def __init__(self, keys: Indices, roster: Roster) -> None:
        self.keys, self.roster = keys, roster
        columns, pairs = np.empty((5, len(keys)), np.int64), np.empty((4, len(keys)), np.int64)
        self.starts = np.empty(roster.agents + 1, np.int64)
        count, self.widest = _index(keys, columns, pairs, self.starts)
        self.tie, self.variant, self.listener, self.source, self.pair = columns
        self.pairs, self._plain = Pairs(pairs[:, :count], roster), count == len(keys)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def sizes(self) -> Indices:
        """Each listener's number of candidates."""
        return self.starts[1:] - self.starts[:-1]

    def relisted(self, kept: Array, probability: Vector, variants: Indices) -> Indices:
        """Return the `kept` keys, with these variants of each likely tie and of its return."""
        pairs, likely = self.pairs, self.by_pair(probability) > _LIKELY
        returns = pairs.source * self.roster.agents + pairs.listener
        # A slow source fits nearly as well at another delay.
        wanted = np.concatenate([returns[likely & (pairs.reverse > -2)], pairs.keys[likely]])
        return distinct(self.keys[kept], in_variants(wanted, variants))

    def by_listener(self, values: Array) -> Array:
        """Sum one value a candidate over each listener's candidates."""
        return np.bincount(self.listener, values, self.roster.agents).astype(float, copy=False)

    def starts_of(self, kept: Array) -> Indices:
        """Return the `starts` of a list that holds only the `kept` candidates."""
        return np.append(0, np.cumsum(kept))[self.starts]

    def by_pair(self, values: Array) -> Array:
        """Sum one value a candidate over each tie's variants."""
        return values if self._plain else np.bincount(self.pair, values)


@kernel
def _index(keys: Indices, columns: Indices, pairs: Indices, starts: Indices) -> tuple[int, int]:
    """Fill in a `Shortlist` and its `Pairs`. Return the number of pairs, and the longest list."""
    agents, e, count, widest = len(starts) - 1, 0, 0, 0
    cursor = np.zeros(agents, np.int64)
    for i in range(agents):
        starts[i], cursor[i] = e, count
        while e < len(keys) and keys[e] < (i + 1) * agents * VARIANTS:
            tie = keys[e] // VARIANTS
            if not count or tie != pairs[0, count - 1]:
                pairs[0, count], pairs[1, count], pairs[2, count] = tie, i, tie - i * agents
                count += 1
            columns[0, e], columns[1, e], columns[2, e] = tie, keys[e] % VARIANTS, i
            columns[3, e], columns[4, e] = tie - i * agents, count - 1
            e += 1
        widest = max(widest, e - starts[i])
    starts[agents] = e
    for pair in range(count):  # Listeners come in order, so each row is passed through once.
        source = pairs[2, pair]
        turned, at = source * agents + pairs[1, pair], cursor[source]
        while at < count and pairs[0, at] < turned:
            at += 1
        cursor[source], pairs[3, pair] = at, at if at < count and pairs[0, at] == turned else -1
    return count, widest


@kernel
def carried_over(before: Indices, keys: Indices, values: Matrix, out: Matrix) -> None:
    """Copy to `out` the columns of `values` whose sorted keys are in both lists."""
    old = 0
    for new in range(len(keys)):
        while old < len(before) and before[old] < keys[new]:
            old += 1
        if old < len(before) and before[old] == keys[new]:
            for row in range(len(values)):
                out[row, new] = values[row, old]


def delay_of(variant: Indices) -> Indices:
    return variant >> 1


def sign_of(variant: Indices) -> Indices:
    return 1 - 2 * (variant & 1)


def in_variants(ties: Indices, variants: Indices) -> Indices:
    """Return the candidates' keys for some variants of each of these ties."""
    return (ties[:, None] * VARIANTS + variants).ravel()
