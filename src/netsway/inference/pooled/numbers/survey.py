"""Answers by wave and respondent. A person in each run is a respondent of their own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import block_diag, csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.observations import Observations
from netsway.data.steps import Steps
from netsway.inference.pooled.design import Design, as_shares
from netsway.model.structure import row_sums


@dataclass(frozen=True, eq=False)
class Survey:
    """A design and its answers, as arrays over respondents."""

    answers: Matrix  # [wave, respondent], with NaN for none.
    contacts: Matrix  # [step, respondent]: the spend, as a multiple of the mean contact's.
    person: Indices
    group: Indices  # A group in each run is one of its own.
    covariates: Matrix  # [respondent, covariate]
    listeners: Array  # [part, respondent]
    shares: tuple[tuple[csr_array, ...], ...]  # By part and step. Empty without ties.

    @classmethod
    def of(cls, data: Observations, design: Design) -> "Survey":
        steps, size = Steps.of(data), len(data.agents)
        runs, count = len(data.runs), int(steps.age.max()) + 1
        answers = np.full((count + 1, runs, size), np.nan)
        answers[steps.age, steps.run] = steps.before()
        answers[steps.age + 1, steps.run] = steps.after()
        spend, spent = np.zeros((count + 1, runs, size)), data.campaigns
        run = data.run_of(spent.row)
        np.add.at(spend, (spent.row - data.starts[run], run), spent.spend)
        contacts = spend[:-1].reshape(count, -1)
        contacts /= contacts[contacts > 0].mean() if contacts.any() else 1
        holding = np.zeros((count, runs), int)
        holding[steps.age, steps.run] = [design.ties_at(t) for t in data.times[steps.rows]]
        person = np.tile(np.arange(size), runs)
        group = np.repeat(np.arange(runs), size) * (design.group.max() + 1) + design.group[person]
        shares = []
        for part in design.parts if design.has_ties else ():
            joined = {
                key: csr_array(block_diag([part.ties[k] for k in key], format="csr"))
                for key in set(map(tuple, holding))
            }
            shares.append(tuple(joined[tuple(key)] for key in holding))
        whole = cls(
            answers.reshape(count + 1, -1),
            contacts,
            person,
            group,
            design.covariates[person],
            np.array([part.listeners[person] for part in design.parts]),
            tuple(shares),
        )
        return whole.select(np.flatnonzero(whole.seen.any(axis=0)))

    def select(self, kept: Indices) -> "Survey":
        """Return these respondents in this order, each hearing only those of them."""
        distinct = {id(ties): ties for part in self.shares for ties in part}
        among = {key: as_shares(ties[kept][:, kept]) for key, ties in distinct.items()}
        return Survey(
            self.answers[:, kept],
            self.contacts[:, kept],
            self.person[kept],
            np.unique(self.group[kept], return_inverse=True)[1],
            self.covariates[kept],
            self.listeners[:, kept],
            tuple(tuple(among[id(ties)] for ties in part) for part in self.shares),
        )

    @cached_property
    def seen(self) -> Array:
        return ~np.isnan(self.answers)

    @cached_property
    def members(self) -> csr_array:
        """The matrix [group, respondent] that sums within groups."""
        size = len(self.group)
        return csr_array((np.ones(size), (self.group, np.arange(size))))

    @cached_property
    def hearing(self) -> Array:
        """Whether each respondent has a source, by part and step."""
        return np.array([[row_sums(ties) > 0 for ties in part] for part in self.shares])

    @cached_property
    def rewired(self) -> bool:
        """Whether the ties differ between steps."""
        return any((ties != part[0]).nnz for part in self.shares for ties in part[1:])

    def group_means(self, values: Matrix) -> Matrix:
        """Return the mean of the known values in each respondent's group, row by row."""
        known = ~np.isnan(values)
        counts = known @ self.members.T
        return (np.where(known, values, 0) @ self.members.T / np.maximum(counts, 1))[:, self.group]

    def gaps(self, part: int, values: Matrix) -> Matrix:
        """Return the mean of the sources who answered, less one's own answer. NaN if none did.

        Row k of `values` is heard through the ties of step k.
        """
        if not self.shares:
            return np.where(self.listeners[part], self.group_means(values) - values, np.nan)
        return np.array([self.heard(part, step, row) - row for step, row in enumerate(values)])

    def heard(self, part: int, step: int, values: Vector) -> Vector:
        """Return the mean of the sources' known values, or NaN."""
        ties, known = self.shares[part][step], ~np.isnan(values)
        total = ties @ known.astype(float)
        return ties @ np.where(known, values, 0) / np.where(total > 0, total, np.nan)
