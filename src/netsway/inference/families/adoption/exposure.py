"""Exposure to adopters, held as the moments at which it jumps, so that no step needs a row."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.events import NEVER
from netsway.inference.families.adoption.record import Record
from netsway.inference.kernels import fading_sum
from netsway.inference.search.shortlist import find
from netsway.model.parameters import Contagion
from netsway.runtime.jit import kernel
from netsway.runtime.memory import require_memory

_BYTES_A_HEARING = 200  # At the peak, for an adoption and one of its listeners.


@dataclass(frozen=True, eq=False)
class Exposure:
    """A sum of terms, each on one agent in one run, from step `first` to before step `end`.

    A term begins at `weight`, and is multiplied by `fading` at each step. Steps count from 0.
    """

    record: Record
    fading: float
    run: Indices
    agent: Indices
    first: Indices
    end: Indices
    weight: Vector
    event: Indices  # The adoption that comes in the term's last step, or -1.

    @classmethod
    def of(
        cls, record: Record, ties: csr_array, memory: Contagion, within: Array | None = None
    ) -> "Exposure":
        """Return the weight of each agent's sources who pass it on, while the agent is at risk.

        `within` marks the samples whose next steps count: in each run, one unbroken stretch.
        """
        lists, starts = record.lists, record.data.starts
        real, passing = np.flatnonzero(lists.step != NEVER), csr_array(ties.T)
        hearings = np.diff(passing.indptr)[lists.agent[real]].sum()
        require_memory(_BYTES_A_HEARING * hearings, "the exposure", "Use fewer runs, or ties.")
        heard = passing[lists.agent[real]].tocoo()
        run, step = lists.run[real[heard.row]], lists.step[real[heard.row]]
        step = step + int(memory.latency)
        agent, runs = heard.col.astype(np.int64), len(lists.length)
        own = find(lists.agent * runs + lists.run, agent * runs + run)
        until = np.where(own < 0, lists.length[run], np.append(lists.until, 0)[own])
        event = np.append(lists.event, -1)[own]
        until *= (event >= 0) | record.everyone
        first, end = np.maximum(step, 0), np.minimum(until, step + memory.contagious)
        if within is not None:
            marked = np.append(np.flatnonzero(within), len(within))
            low = (marked[marked.searchsorted(starts[:-1])] - starts[:-1])[run]
            count = np.bincount(record.sample_run, within)[run]
            first, end = np.maximum(first, low), np.minimum(end, low + count)
        weight = heard.data * memory.fading ** (first - step)
        parts = run, agent, first, end.astype(np.int64), weight, np.where(end == until, event, -1)
        return cls(record, memory.fading, *(part[first < end] for part in parts))

    def __add__(self, other: "Exposure") -> "Exposure":
        parts = map(np.concatenate, zip(self._terms, other._terms, strict=True))
        return Exposure(self.record, self.fading, *parts)

    @property
    def _terms(self) -> tuple[Array, ...]:
        return self.run, self.agent, self.first, self.end, self.weight, self.event

    @property
    def _last(self) -> Vector:
        return self.weight * self.fading ** (self.end - self.first - 1)

    def at_adoptions(self) -> Array:
        return np.bincount(self.event + 1, self._last, len(self.record.adopter) + 1)[1:]

    def by_agent(self) -> Array:
        totals = self.weight * Contagion(fading=self.fading).passed(1.0 * (self.end - self.first))
        return np.bincount(self.agent, totals, len(self.record.group))

    def by_cell(self, group: Indices) -> Matrix:
        """Return the sums [sample, group] over the steps that lead to each sample."""
        samples, groups = self.record.shape[0], int(group.max()) + 1
        origin = (self.record.data.starts[self.run] + 1) * groups + group[self.agent]
        size = (samples + 1) * groups
        jumps = np.bincount(origin + self.first * groups, self.weight, size) - np.bincount(
            origin + self.end * groups, self._last * self.fading, size
        )
        return fading_sum(jumps.reshape(-1, groups)[:-1].astype(float), self.fading)


def recent(values: Array, age: Array, kept: float) -> Array:
    """Sum the values before each step of a run, each times `kept` for every step since."""
    sums = fading_sum(values, kept)
    sums = np.vstack([0 * sums[:1], sums[:-1]])
    return np.maximum(sums - sums[np.arange(len(age)) - age[:, 0]] * kept**age, 0)


def pieces(exposures: list[Exposure]) -> tuple[Indices, Indices, Matrix]:
    """Cut time wherever one of these jumps. They must fade alike.

    Return each piece's agent, its steps, and the values [piece, exposure] in its first step.
    """
    record, fading = exposures[0].record, exposures[0].fading
    size, samples = len(record.group), record.shape[0]
    moments, jumps = [], []
    for one in exposures:
        origin = one.agent * samples + record.data.starts[one.run]
        moments.append(np.append(origin + one.first, origin + one.end))
        jumps.append(np.append(one.weight, -one._last * fading))
    moment, column = np.concatenate(moments), np.repeat(range(len(jumps)), list(map(len, jumps)))
    order = np.argsort(moment, kind="stable")
    opens = np.concatenate([np.repeat([1, -1], len(one.run)) for one in exposures])
    moment, active = moment[order], opens[order].cumsum() > 0
    steps = np.diff(moment, append=size * samples) * active
    values = _values(steps, active, column[order], np.concatenate(jumps)[order], len(jumps), fading)
    return moment[steps > 0] // samples, steps[steps > 0], values[steps > 0]


@kernel
def _values(
    steps: Indices, active: Array, column: Indices, jump: Vector, count: int, fading: float
) -> Matrix:
    values = np.zeros((len(jump), count))
    for k in range(len(jump)):
        for c in range(count if k and active[k - 1] else 0):
            values[k, c] = values[k - 1, c] * fading ** steps[k - 1]
        values[k, column[k]] += jump[k]
    return values
