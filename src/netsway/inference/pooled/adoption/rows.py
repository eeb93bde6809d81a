"""A row for each step at which someone might adopt, for fits that sums of events cannot make."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.observations import Observations
from netsway.inference.pooled.design import Design, as_shares
from netsway.model.structure import group_indicator
from netsway.runtime.memory import require_memory


@dataclass(frozen=True, eq=False)
class Rows:
    """Matrices are [sample, agent], and describe the step that leads to the sample.

    The step to a run's first sample counts only if there were contacts in it.
    """

    data: Observations
    design: Design

    def __post_init__(self) -> None:
        cells = int(self.data.starts[-1]) * len(self.data.agents)
        need = cells * (100 + 24 * len(self.design.covariate_names))
        require_memory(need, "this fit of the peer effect", "Use fewer runs, or longer steps.")

    @cached_property
    def before(self) -> Matrix:
        before = np.roll(self.data.values.astype(float), 1, axis=0)
        before[self.data.starts[:-1]] = 0
        return before

    @cached_property
    def contacts(self) -> Matrix:
        """The spend, as a multiple of the mean contact's."""
        data, spent, when = self.data, self.data.campaigns, self.design.contacted
        contacts = np.zeros(self.before.shape)
        followed = ~np.isin(spent.row + 1, data.starts)
        np.add.at(contacts, spent.row[followed] + 1, spent.spend[followed])
        contacts /= contacts[contacts > 0].mean() if contacts.any() else 1
        if when is not None:  # A step holds the times from its sample's up to the next one's.
            since = when < data.times[:, None] + data.period * (1 - 1e-6)
            contacts += since & ~self._shifted(since)
        return contacts

    @cached_property
    def earlier(self) -> Matrix:
        """Whether there was a contact in an earlier step of the run."""
        runs = np.split(self.contacts > 0, self.data.starts[1:-1])
        return 1.0 * self._shifted(np.vstack([np.logical_or.accumulate(run) for run in runs]))

    @cached_property
    def counts(self) -> Array:
        """Mark the samples whose steps count."""
        first = np.isin(np.arange(len(self.before)), self.data.starts)
        return ~first | self.contacts.any(axis=1)

    @cached_property
    def at(self) -> tuple[Indices, ...]:
        """The sample and the agent of each row."""
        return np.nonzero((self.before == 0) & ~np.isnan(self.data.values) & self.counts[:, None])

    @cached_property
    def adopts(self) -> Vector:
        return self.data.values[self.at].astype(float)

    @property
    def controls(self) -> Matrix:
        """The contact, any earlier one, and the covariates, as [control, row]."""
        covariates = self.design.covariates[self.at[1]].T
        return np.vstack([self.contacts[self.at], self.earlier[self.at], covariates])

    @cached_property
    def cell(self) -> Indices:
        """Each row's sample and group, as one number."""
        return self.at[0] * (self.design.group.max() + 1) + self.design.group[self.at[1]]

    @cached_property
    def exposure(self) -> Vector:
        return self.shares_of(np.nan_to_num(self.before))

    def shares_of(self, marks: Matrix) -> Vector:
        """Return, for each row, the share of the sources whom `marks` [sample, agent] holds."""
        heard = [self.heard(sample, row[:, None])[:, 0] for sample, row in enumerate(marks)]
        return np.array(heard)[self.at]

    def heard(self, sample: int, adopted: Matrix) -> Matrix:
        """Return the share of their sources who have `adopted` [agent, column], for the others."""
        if not self.design.has_ties:
            others = np.maximum(np.bincount(self.design.group) - 1, 1)[:, None]
            return (self._members @ adopted / others)[self.design.group]
        return (
            self._shares[self.design.ties_at(self.data.times[sample] - self.data.period)] @ adopted
        )

    @cached_property
    def _members(self) -> csr_array:
        return group_indicator(self.design.group)

    @cached_property
    def _shares(self) -> list[csr_array]:
        return list(map(as_shares, self.design.parts[0].ties))

    def _shifted(self, marks: Array) -> Array:
        shifted = np.roll(marks, 1, axis=0)
        shifted[self.data.starts[:-1]] = False
        return shifted
