"""Adoptions as the fit holds them: in canonical order, by agent, and by cell."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from netsway.arrays import Array, Indices, Vector
from netsway.data.events import NEVER
from netsway.data.observations import Observations
from netsway.inference.families.order import canonical_order
from netsway.inference.search.shortlist import Roster
from netsway.runtime.memory import require_memory

_BYTES_A_CELL = 200  # The levels of the baseline's factors, and the sums over them.
SMALLEST_GROUP = 5  # Smaller pieces of a roster are too few for a baseline, and share one.
FEWEST_RUNS = 6  # Half of them teach ties, and half test them.


class Lists(NamedTuple):
    """The records, sorted by agent. Agent i's run from `starts[i]` to `starts[i + 1]`."""

    starts: Indices
    agent: Indices
    run: Indices
    step: Indices
    until: Indices
    event: Indices  # Each one's place among the counted adoptions, or -1.
    length: Indices  # The steps in each run.


def order_of(data: Observations) -> Indices:
    """Return the agents in an order that follows from their adoptions alone."""
    events, digest = data.events, np.zeros(len(data.agents), np.uint64)
    assert events is not None
    mixed = (events.run.astype(np.int64) << 32 | events.step & NEVER).astype(np.uint64)
    for _ in range(2):
        mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    np.add.at(digest, events.agent, mixed)
    return canonical_order(digest, data.agents)


def groups_of(data: Observations, roster: Roster) -> Indices:
    """Return the table's groups, split into the pieces into which a roster falls."""
    group = np.zeros(roster.agents, np.int64) if data.groups is None else data.groups
    if roster.candidates is None:
        return group
    piece = connected_components(roster_ties(roster), directed=False)[1]
    return crossed(group, np.where(np.bincount(piece)[piece] < SMALLEST_GROUP, -1, piece) + 1)


def crossed(one: Indices, other: Indices) -> Indices:
    """Return the groups of those who are together in both."""
    return np.unique(one * (other.max() + 1) + other, return_inverse=True)[1]


def roster_ties(roster: Roster) -> csr_array:
    """Return the allowed ties as ones, [listener, source]."""
    ends = np.divmod(roster.everything(), roster.agents)
    return csr_array((np.ones(len(ends[0])), ends), (roster.agents,) * 2)


@dataclass(frozen=True, eq=False)
class Record:
    """Cells are [sample, group]: the step that leads to that sample. A run's first has none.

    Unless `everyone` is at risk, only those are who go on to adopt.
    """

    data: Observations
    lists: Lists
    group: Indices
    everyone: bool = True

    @classmethod
    def of(
        cls, data: Observations, order: Indices, group: Indices, everyone: bool = True
    ) -> "Record":
        require_memory(
            _BYTES_A_CELL * int(data.starts[-1]) * (int(group.max()) + 1),
            "a baseline for each group and step",
            "Use fewer groups, or longer steps.",
        )
        events = data.events
        assert events is not None
        agent = np.argsort(order)[events.agent]
        by_agent = np.argsort(agent, kind="stable")
        agent, counted = agent[by_agent], events.counted[by_agent]
        run, step, until = (
            part[by_agent].astype(np.int64) for part in (events.run, events.step, events.until)
        )
        starts = agent.searchsorted(np.arange(len(order) + 1))
        event = np.where(counted, np.cumsum(counted) - 1, -1)
        lists = Lists(starts, agent, run, step, until, event, np.diff(data.starts) - 1)
        return cls(data, lists, group, everyone)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return int(self.data.starts[-1]), int(self.group.max()) + 1

    @cached_property
    def sample_run(self) -> Indices:
        return np.repeat(np.arange(len(self.lists.length)), self.lists.length + 1)

    @cached_property
    def age(self) -> Array:
        """The age of its run before the step to each sample. A run may be older than its record."""
        began, run = np.zeros(len(self.lists.length), np.int64), self.sample_run
        np.minimum.at(began, self.lists.run, self.lists.step)
        return np.maximum(np.arange(len(run)) - self.data.starts[run] - 1, 0) - began[run]

    @cached_property
    def adopter(self) -> Indices:
        return self.lists.agent[self.lists.event >= 0]

    @cached_property
    def adoption_run(self) -> Indices:
        return self.lists.run[self.lists.event >= 0]

    @cached_property
    def adoption_cell(self) -> Indices:
        return self._last_cell[self.lists.event >= 0]

    @cached_property
    def adoptions(self) -> Array:
        """Count the adoptions in each cell."""
        return self.counts(np.ones(len(self.adopter)))

    def counts(self, weights: Vector) -> Array:
        """Sum the weights of the adoptions in each cell."""
        cells = self.shape[0] * self.shape[1]
        return np.bincount(self.adoption_cell, weights, cells).astype(float).reshape(self.shape)

    @cached_property
    def _last_cell(self) -> Indices:
        """The last cell in which each record's agent was at risk."""
        return self._cell(self.data.starts[self.lists.run] + self.lists.until)

    @cached_property
    def _edge_cell(self) -> Indices:
        """The cell up to which a record takes its agent away, or else from which it adds them."""
        if self.everyone:
            return self._cell(self.data.starts[self.lists.run + 1] - 1)
        first = self._cell(self.data.starts[self.lists.run])
        return np.where(self.lists.event >= 0, first, self._last_cell)

    def _cell(self, sample: Indices) -> Indices:
        return sample * self.shape[1] + self.group[self.lists.agent]

    @cached_property
    def stepped(self) -> Array:
        """Mark the samples that a step leads to, as a column."""
        return (np.diff(self.sample_run, prepend=-1) == 0)[:, None]

    @cached_property
    def at_start(self) -> Array:
        """Count by cell those who had just adopted when their run began."""
        cells = self._cell(self.data.starts[self.lists.run])[self.lists.step == 0]
        return np.bincount(cells, minlength=self.shape[0] * self.shape[1]).reshape(self.shape)

    def at_risk(self, weights: Vector) -> Array:
        """Sum the weights of the agents at risk in each cell."""
        own, cells = weights[self.lists.agent], self.shape[0] * self.shape[1]
        left = np.bincount(self._last_cell, own, cells) - np.bincount(self._edge_cell, own, cells)
        left = left.reshape(self.shape)
        sums = self.everyone * np.bincount(self.group, weights) - (left.cumsum(axis=0) - left)
        return (np.maximum(sums, 0) if weights.min() >= 0 else sums) * self.stepped

    def time_at_risk(self, weights: Array) -> Vector:
        """Sum, for each agent, the weights of the cells in which they were at risk."""
        totals = (weights * self.stepped).cumsum(axis=0)
        missed = totals.ravel()[self._edge_cell] - totals.ravel()[self._last_cell]
        missed = np.bincount(self.lists.agent, missed, len(self.group))
        sums = self.everyone * totals[-1, self.group] - missed
        # Rounding makes no sum negative.
        return np.maximum(sums, 0) if weights.min() >= 0 else sums
