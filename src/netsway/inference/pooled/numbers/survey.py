"""Answers by wave and respondent. A person in each run is a respondent of their own."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from operator import add, matmul

import numpy as np
from scipy.sparse import block_diag, csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.observations import Observations
from netsway.data.steps import Steps
from netsway.inference.pooled.design import Design, joint_shares
from netsway.model.structure import group_indicator, row_sums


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
    evened: Vector | None = None  # By wave: the share of each mean answer that was subtracted.
    own_trends: bool = False  # Whether each respondent's level is a line in time.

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
        steps = list(zip(*self.shares, strict=True))
        distinct = {id(parts[0]): parts for parts in steps}
        among = {
            key: joint_shares([ties[kept][:, kept] for ties in parts])
            for key, parts in distinct.items()
        }
        return Survey(
            self.answers[:, kept],
            self.contacts[:, kept],
            self.person[kept],
            np.unique(self.group[kept], return_inverse=True)[1],
            self.covariates[kept],
            self.listeners[:, kept],
            tuple(zip(*(among[id(parts[0])] for parts in steps), strict=True)),
            self.evened,
            self.own_trends,
        )

    @cached_property
    def seen(self) -> Array:
        return ~np.isnan(self.answers)

    @cached_property
    def patterns(self) -> list[tuple[slice, Indices]]:
        """Each stretch of respondents who answered the same waves, and those waves."""
        changes = np.flatnonzero((self.seen[:, 1:] != self.seen[:, :-1]).any(axis=0)) + 1
        ends = pairwise([0, *changes.tolist(), len(self.group)])
        return [(slice(first, last), np.flatnonzero(self.seen[:, first])) for first, last in ends]

    @cached_property
    def members(self) -> csr_array:
        return group_indicator(self.group)

    @cached_property
    def hearing(self) -> Array:
        """The share of each respondent's attention that goes to a part's ties, by part and step."""
        return np.array([[row_sums(ties) for ties in part] for part in self.shares])

    @cached_property
    def rewired(self) -> bool:
        """Whether the ties differ between steps."""
        return any((ties != part[0]).nnz for part in self.shares for ties in part[1:])

    @cached_property
    def uneven_contacts(self) -> Matrix:
        """The contacts less their group's mean, which is lost in its shocks."""
        return (self.contacts - self.group_means(self.contacts)).round(12)

    def group_means(self, values: Matrix) -> Matrix:
        """Return the mean of the known values in each respondent's group, row by row."""
        known = ~np.isnan(values)
        counts = known @ self.members.T
        return (np.where(known, values, 0) @ self.members.T / np.maximum(counts, 1))[:, self.group]

    def gaps(self, values: Matrix) -> Array:
        """Return the mean of the sources who answered, less one's own answer. NaN if none did.

        Row k of `values` is heard through the ties of step k. The result has a layer for each part,
        and the layers sum to that gap.
        """
        if not self.shares:
            return np.where(self.listeners[:, None], self.group_means(values) - values, np.nan)
        both = np.stack([np.nan_to_num(values), ~np.isnan(values)], axis=2)
        heard = np.array([list(map(matmul, part, both)) for part in self.shares])
        total = heard[..., 1].sum(axis=0)
        return (heard[..., 0] - heard[..., 1] * values) / np.where(total > 0, total, np.nan)

    def cut(self, count: int) -> "Survey":
        """Return the waves in so many stretches, each with respondents and groups of its own."""
        length, size = -(-len(self.answers) // count), len(self.group)

        def side_by_side(values: Matrix, padding: float) -> Matrix:
            lacking = ((0, length * count - len(values)), (0, 0))
            return np.hstack(np.split(np.pad(values, lacking, constant_values=padding), count))

        def joined(part: tuple[csr_array, ...]) -> tuple[csr_array, ...]:
            padded = part + part[-1:] * (length * count - len(part))
            steps = [padded[step::length] for step in range(length - 1)]
            distinct = {tuple(map(id, ties)): ties for ties in steps}
            made = {key: csr_array(block_diag(ties, "csr")) for key, ties in distinct.items()}
            return tuple(made[tuple(map(id, ties))] for ties in steps)

        stretch, old = np.divmod(np.arange(count * size), size)
        whole = Survey(
            side_by_side(self.answers, np.nan),
            side_by_side(self.contacts, 0)[:-1],
            self.person[old],
            stretch * (self.group.max() + 1) + self.group[old],
            self.covariates[old],
            self.listeners[:, old],
            tuple(map(joined, self.shares)),
        )
        return whole.select(np.flatnonzero(whole.seen.any(axis=0)))

    def merged(self) -> "Survey":
        """Return the survey with all its parts as one."""
        shares = tuple(reduce(add, parts) for parts in zip(*self.shares, strict=True))
        return replace(self, listeners=self.listeners.max(axis=0)[None], shares=(shares,))
