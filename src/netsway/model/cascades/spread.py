"""Cascades on one network from one state: sample them, and take their means."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.model.cascades.momentum import Rising, rising_cascades
from netsway.model.cascades.walks import (
    ENDLESS,
    Contacts,
    Graph,
    World,
    cascades,
    largest_rates,
    reverse_sets,
)
from netsway.model.parameters import Contagion
from netsway.model.structure import Structure

NO_CONTACTS = Contacts(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
_SURE = 1 - 1e-7  # Certainty would take an infinite rate.
_ALL = slice(None)
_BATCH = 4_000_000  # Events held at once, at most.
_FOLLOWED = 500  # Periods. A rise costs time in each, so farther horizons take its mean over these.


def rates(chances: Array) -> Array:
    """Return -log(1 - chance). Rates add up over sources and periods, where chances do not."""
    return -np.log1p(-np.minimum(chances, _SURE))


def run_keys(seed: int | tuple[int, ...] | np.random.Generator, runs: int) -> Array:
    return np.random.default_rng(seed).integers(0, 2**64, runs, np.uint64)


def contacts_at(steps: Indices, spend: Matrix) -> Contacts:
    """Return the contacts of `spend` [moments, agents], whose moments are at these steps."""
    moment, agent = np.nonzero(spend)
    return Contacts(agent.copy(), np.asarray(steps, np.int64)[moment], spend[moment, agent])


class Spread:
    """A state holds each agent's chance of having adopted, then the periods since they did, the
    age of the run, and last the log of its speed, by which any `rise` is multiplied.

    Cascades share out the `draws` of that rise among them.
    """

    def __init__(self, net: Structure, state: Vector, draws: slice = _ALL) -> None:
        self.net, self.size, self._draws = net, (size := len(net.agents)), draws
        self.adopted, self.age, self.run_age = state[:size], state[size:-2], state[-2]
        self.speed = math.exp(state[-1])
        self.contagion = net.contagion or Contagion()

    def from_state(self, state: Vector) -> "Spread":
        """Return the same from another state, with no new work on the ties."""
        other = Spread(self.net, state)
        vars(other).update(_forward=self._forward)
        return other

    def _factors(self, limit: int) -> Vector:
        """Return the mean factors on the baselines and on the ties, over the next so many steps.

        The share of adopters is taken to grow as that of the usual run.
        """
        if (rise := self.net.rise) is None:
            return np.ones(2)
        steps = min(max(limit, 1), _FOLLOWED) if limit < ENDLESS else 1
        share, ahead = self.adopted.mean(), np.arange(steps)
        usual = rise.usual_share(rise.usual_age(share) + ahead)
        return rise.factors(self.run_age + ahead, share + usual - usual[0]).mean(axis=1)

    @property
    def risen(self) -> float:
        """The factor by which the rise multiplies the adoptions that are due in the next step."""
        if self.net.rise is None:
            return 1.0
        due = np.array([rates(self.net.base), self._pressure(1.0)]) @ (1 - self.adopted)
        return float(self._factors(1) @ due / due.sum()) if due.any() else 1.0

    def _steady(self, limit: int) -> World:
        """Return the world of walks up to `limit`, in which rates are held at their mean."""
        on_base, on_ties = self.speed * self._factors(limit)
        rule, (base, adopted, age) = self.contagion, self._parts
        return World(
            on_base * base, adopted, age, rule.contagious, rule.fading, rule.latency, float(on_ties)
        )

    @cached_property
    def _parts(self) -> list[Vector]:
        parts = (rates(self.net.base), self.adopted, self.age)
        return [np.array(part if part.any() else [], float) for part in parts]

    @cached_property
    def _forward(self) -> Graph:
        back = self._reverse
        turned = csr_array((back.rate, back.other, back.starts), self.net.ties.shape).tocsc()
        return _graph(turned.indptr, turned.indices, turned.data)

    @cached_property
    def _reverse(self) -> Graph:
        ties = self.net.ties
        return _graph(ties.indptr, ties.indices, rates(ties.data.astype(np.float32)))

    @cached_property
    def _alone(self) -> Indices:
        return np.flatnonzero((self.adopted > 0) | (self.net.base > 0))

    @property
    def idle(self) -> bool:
        """Whether nobody ever adopts without a contact."""
        return not len(self._alone)

    @property
    def work(self) -> int:
        """The most steps that one cascade can take."""
        return self.size + self.net.ties.nnz

    def next_step(self) -> Vector:
        """Return the state one period later. It is exact, as agents' states are independent."""
        on_base, on_ties = self.speed * self._factors(1)
        chance = -np.expm1(-self._pressure(on_ties) - on_base * rates(self.net.base))
        adopted = self.adopted + (1 - self.adopted) * chance
        return self.later(np.where(self.adopted == 1, 1.0, adopted), 1)

    def _pressure(self, speed: float) -> Vector:
        """Return each agent's rate from their ties in the next step."""
        ties, strength = self.net.ties, speed * self.contagion.strength(self.age)
        passed = -np.expm1(-rates(ties.data) * strength[ties.indices]) * self.adopted[ties.indices]
        return csr_array((rates(passed), ties.indices, ties.indptr), ties.shape).sum(axis=1)

    def later(self, adopted: Vector, steps: int) -> Vector:
        """Return the state with these chances, in which the sure adopters are `steps` older."""
        age = (self.age + steps) * (self.adopted == 1)
        return np.concatenate([adopted, age, [self.run_age + steps, math.log(self.speed)]])

    def events(
        self, keys: Array, limit: int, contacts: Contacts = NO_CONTACTS, readings: int = 1
    ) -> tuple[Indices, Array, Array]:
        """Return where each run's events start, their agents, and their times.

        `readings` counts the evenly spaced moments up to `limit` at which they will be read.
        """
        rise, rule = self.net.rise, self.contagion
        if rise is None or limit > min(_FOLLOWED * readings, ENDLESS - 1):
            return cascades(self._forward, self._steady(limit), self._alone, contacts, limit, keys)
        lines, caused = (part[self._draws].copy() for part in rise.draws())
        rising = Rising(
            lines, caused, rise.usual_share(self.run_age + np.arange(limit)), self.run_age
        )
        base, adopted, age = rates(self.net.base), self.adopted.copy(), self.age.copy()
        world = World(base, adopted, age, rule.contagious, rule.fading, rule.latency, self.speed)
        early = np.flatnonzero(self.adopted)
        oldest = early[np.argsort(-self.age[early], kind="stable")]
        return rising_cascades(self._forward, world, rising, oldest, contacts, keys)

    def batches(
        self, keys: Array, limit: int, contacts: Contacts
    ) -> Iterator[tuple[Indices, Array, Array]]:
        """Yield `events` for a few runs at a time."""
        runs = max(_BATCH // self.size, 1)
        for first in range(0, len(keys), runs):
            yield self.events(keys[first : first + runs], limit, contacts)

    def chances(self, keys: Array, steps: Indices, spend: Matrix) -> Matrix:
        """Return each agent's chance of having adopted just after each step's spend."""
        found = np.zeros((len(steps), self.size))
        for moment in np.flatnonzero(steps == ENDLESS)[:1]:
            contacts = contacts_at(0 * steps, spend)
            for _, agents, _ in self.batches(keys, ENDLESS, contacts):
                found[moment:] += np.bincount(agents, minlength=self.size) / len(keys)
        if len(near := steps[steps < ENDLESS]):
            counts = np.zeros(len(near) * self.size)
            for _, agents, times in self.batches(
                keys, int(near[-1]), contacts_at(near, spend[: len(near)])
            ):
                cells = near.searchsorted(times) * self.size + agents
                counts += np.bincount(cells, minlength=len(counts))
            totals = counts.reshape(len(near), -1).cumsum(axis=0)
            found[: len(near)] = totals / len(keys)
        return found

    def sets(
        self, roots: Indices, limits: Indices, moments: Indices, key: int
    ) -> tuple[Indices, Array]:
        """Return where each root's reverse-reachable set starts, and the members.

        They know no rise, and take its mean up to the last of the limits.
        """
        world = self._steady(int(limits.max(initial=0)))
        return reverse_sets(self._reverse, world, roots, limits, moments, key)


def spaced_roots(totals: Vector, count: int, rng: np.random.Generator) -> Indices:
    """Draw agents by systematic sampling, from the running totals of their weights."""
    marks = (np.arange(count) + rng.random()) * (totals[-1] / count)
    return np.minimum(totals.searchsorted(marks, "right"), len(totals) - 1)


def _graph(starts: Array, other: Array, rate: Array) -> Graph:
    starts, other = np.asarray(starts, np.int32), np.asarray(other, np.int32)
    return Graph(starts, other, rate, largest_rates(starts, rate))
