"""Cascades on one network from one state: sample them, and take their means."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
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
_BATCH = 4_000_000  # Events held at once, at most.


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
    """A state holds each agent's chance of having adopted, then the periods since they did, and
    last the log of the run's speed.
    """

    def __init__(self, net: Structure, state: Vector) -> None:
        self.net, self.size = net, (size := len(net.agents))
        self.adopted, self.age, self.speed = state[:size], state[size:-1], math.exp(state[-1])
        self.contagion = net.contagion or Contagion()

    def from_state(self, state: Vector) -> "Spread":
        """Return the same from another state, with no new work on the ties."""
        other = Spread(self.net, state)
        vars(other).update(_forward=self._forward)
        return other

    @cached_property
    def world(self) -> World:
        parts = (self.speed * rates(self.net.base), self.adopted, self.age)
        base, adopted, age = (np.array(part if part.any() else [], float) for part in parts)
        rule = self.contagion
        return World(base, adopted, age, rule.contagious, rule.fading, rule.latency, self.speed)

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
        ties, strength = self.net.ties, self.speed * self.contagion.strength(self.age)
        passed = -np.expm1(-rates(ties.data) * strength[ties.indices]) * self.adopted[ties.indices]
        pressure = csr_array((rates(passed), ties.indices, ties.indptr), ties.shape).sum(axis=1)
        chance = -np.expm1(-pressure - self.speed * rates(self.net.base))
        adopted = self.adopted + (1 - self.adopted) * chance
        return self.later(np.where(self.adopted == 1, 1.0, adopted), 1)

    def later(self, adopted: Vector, steps: int) -> Vector:
        """Return the state with these chances, in which the sure adopters are `steps` older."""
        age = (self.age + steps) * (self.adopted == 1)
        return np.concatenate([adopted, age, [math.log(self.speed)]])

    def events(
        self, keys: Array, limit: int, contacts: Contacts = NO_CONTACTS
    ) -> tuple[Indices, Array, Array]:
        """Return where each run's events start, their agents, and their times."""
        return cascades(self._forward, self.world, self._alone, contacts, limit, keys)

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
        """Return where each root's reverse-reachable set starts, and the members."""
        return reverse_sets(self._reverse, self.world, roots, limits, moments, key)


def spaced_roots(totals: Vector, count: int, rng: np.random.Generator) -> Indices:
    """Draw agents by systematic sampling, from the running totals of their weights."""
    marks = (np.arange(count) + rng.random()) * (totals[-1] / count)
    return np.minimum(totals.searchsorted(marks, "right"), len(totals) - 1)


def _graph(starts: Array, other: Array, rate: Array) -> Graph:
    starts, other = np.asarray(starts, np.int32), np.asarray(other, np.int32)
    return Graph(starts, other, rate, largest_rates(starts, rate))
