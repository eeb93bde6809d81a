"""Adoptions as a list of events, whose size owes nothing to those who never adopt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netsway.arrays import Array, Indices, Vector

NEVER = np.iinfo(np.int32).max


@dataclass(frozen=True, eq=False)
class Events:
    """A record for each agent who adopts in a run, or is lost from sight. Runs ascend.

    `step` is the first sample of the run that shows the adoption: NEVER if none does, and below 0
    if it came that long before the run's first sample. `until` is the number of steps for which
    the agent was seen to be at risk. An agent with no record is at risk throughout the run.
    """

    run: Array
    agent: Array
    step: Array
    until: Array

    @classmethod
    def of(cls, run: Array, agent: Array, step: Array, until: Array | None = None) -> "Events":
        """Return these records in order. By default, each was at risk until they adopted."""
        order = np.argsort(run, kind="stable")
        parts = run, agent, step, np.maximum(step, 0) if until is None else until
        return cls(*(np.asarray(part, np.int32)[order] for part in parts))

    def __len__(self) -> int:
        return len(self.run)

    @cached_property
    def counted(self) -> Array:
        """Mark the adoptions that a model has to explain: the others were there, or were bought."""
        return (self.step > 0) & (self.until == self.step)

    def span(self, run: int) -> slice:
        return slice(*self.run.searchsorted([run, run + 1]))

    def dense(self, starts: Indices, agents: int) -> Array:
        """Return 0 or 1 by sample and agent, with NaN for those lost from sight."""
        lost = self.step == NEVER
        changes = np.zeros((starts[-1] + 1, agents), np.int8)
        first = starts[self.run] + np.where(lost, self.until + 1, np.maximum(self.step, 0))
        mark = np.where(lost, 2, 1).astype(np.int8)
        np.add.at(changes, (first, self.agent), mark)
        np.subtract.at(changes, (starts[self.run + 1], self.agent), mark)
        values = np.cumsum(changes[:-1], axis=0, dtype=np.int8)
        return np.where(values == 2, np.float32(np.nan), values) if lost.any() else values

    def latest(self, run: int, agents: int) -> Vector:
        """Return who had adopted by the end of a run."""
        own, adopted = self.span(run), np.zeros(agents)
        adopted[self.agent[own]] = self.step[own] != NEVER
        return adopted

    def select(self, runs: Indices, first: Indices, stride: int, samples: Indices) -> "Events":
        """Return these runs, each cut to so many `samples`, `stride` apart from its `first`."""
        low, high = self.run.searchsorted(runs), self.run.searchsorted(runs, "right")
        run = np.repeat(np.arange(len(runs)), high - low)
        at = np.arange(len(run)) + (high - np.cumsum(high - low))[run]
        step = -((first[run] - self.step[at]) // stride)
        seen = np.where(self.counted[at], step, (self.until[at] - first[run]) // stride)
        last = samples[run] - 1
        step, until = np.where(step > last, NEVER, step), np.clip(seen, 0, last)
        step[self.step[at] == NEVER] = NEVER
        kept = (step != NEVER) | (until < last)
        return Events.of(run[kept], self.agent[at][kept], step[kept], until[kept])
