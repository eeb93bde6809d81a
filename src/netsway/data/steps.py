"""The steps between samples: how long each is, and for whom it counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.observations import Observations

Agents = Indices | slice
EVERYONE = slice(None)


@dataclass(frozen=True, eq=False)
class Steps:
    """Step k leads from the sample at `rows[k]` to the next one of the same run.

    Arrays of opinions are [step, agent]. None of them looks ahead, or across runs.
    """

    data: Observations
    rows: Indices

    @classmethod
    def of(cls, data: Observations) -> "Steps":
        """Return all the steps, in the order of the samples."""
        return cls(data, data.steps())

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, chosen: Array | slice) -> "Steps":
        return Steps(self.data, self.rows[chosen])

    @cached_property
    def run(self) -> Indices:
        return self.data.run_of(self.rows)

    @property
    def age(self) -> Indices:
        """The number of steps since each step's run began."""
        return self.rows - self.data.starts[self.run]

    @property
    def topic(self) -> Indices:
        return self.data.run_topic[self.run]

    @property
    def drivers(self) -> Matrix:
        return self.data.drivers[self.rows]

    @property
    def duration(self) -> Vector:
        """Each step's length, in the data's unit of time."""
        return self.data.times[self.rows + 1] - self.data.times[self.rows]

    @property
    def periods(self) -> Vector:
        """Each step's length in periods, rounded so that whole numbers are exact."""
        return np.round(self.duration / self.data.period, 6)

    def before(self, agents: Agents = EVERYONE) -> Matrix:
        """Return the answers at the start of each step, with NaN where there is none."""
        return self._at(self.rows, agents)

    def after(self, agents: Agents = EVERYONE) -> Matrix:
        """Return the answers at the end of each step, with NaN where there is none."""
        return self._at(self.rows + 1, agents)

    def last_known(self, agents: Agents = EVERYONE) -> Matrix:
        """Return `before`, with the run's latest earlier answer in each gap that has one."""
        if self.data.complete:
            return self.before(agents)
        values = self.data.values[:, agents]
        latest = np.where(np.isnan(values), 0, np.arange(len(values), dtype=np.int32)[:, None])
        latest = np.maximum.accumulate(latest, axis=0)[self.rows]
        latest = np.maximum(latest, self.data.starts[self.run, None])
        return np.take_along_axis(values, latest, axis=0).astype(float)

    def contacted(self, agents: Agents = EVERYONE) -> Array:
        """Mark those whom a recorded campaign reached during each step."""
        spent = self.data.campaigns
        reached = np.zeros((self.data.starts[-1], spent.spend[:, agents].shape[1]), bool)
        np.logical_or.at(reached, spent.row, spent.spend[:, agents] > 0)
        return reached[self.rows]

    def usable(self, agents: Agents = EVERYONE) -> Array:
        """Mark the changes that were seen at both ends, and that no campaign had a part in."""
        return np.isfinite(self.before(agents) + self.after(agents)) & ~self.contacted(agents)

    def _at(self, rows: Indices, agents: Agents) -> Matrix:
        found = cells(values := self.data.values, rows, agents)
        return found.astype(float, order="C", copy=np.may_share_memory(found, values))


def cells(values: Array, rows: Indices, agents: Agents) -> Array:
    """Return `values` at these rows and agents. Consecutive rows may come as a view."""
    if len(rows) and (rows[1:] - rows[:-1] == 1).all():
        return values[rows[0] : rows[-1] + 1, agents]
    return values[rows, agents] if isinstance(agents, slice) else values[rows[:, None], agents]
