"""The part of a table that the tests see. It is chosen without a look at the answers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from netsway.analysis.verdict.surprises import Surprises, surprises
from netsway.analysis.verdict.turbulence import evened
from netsway.arrays import Array, Indices
from netsway.data.steps import Steps
from netsway.inference.search.shortlist import Roster, find

# People and cells of a first, quick look, and of the full one. A roster allows five times the
# people within those cells.
_SIZES = ((120, 60_000), (400, 1_000_000))


@dataclass(frozen=True, eq=False)
class Sample:
    steps: Steps
    people: Indices
    roster: Roster

    @cached_property
    def seen(self) -> Surprises:
        return surprises(self.steps, self.people)

    @cached_property
    def tested(self) -> Surprises:
        """For the tests of leads. A limit on the pull takes `seen`, lest slow steps lower it."""
        return evened(self.seen, self.steps, self.people)

    @cached_property
    def allowed(self) -> Array:
        """The ties that the roster allows among these people, as [listener, source]."""
        roster = self.roster
        keys = (self.people[:, None] * roster.agents + self.people).ravel()
        allowed = find(roster.forbidden, keys) < 0
        if roster.candidates is not None:
            allowed &= find(roster.candidates, keys) >= 0
        return allowed.reshape(len(self.people), -1) & ~np.eye(len(self.people), dtype=bool)

    @property
    def share_seen(self) -> float:
        """The share of a listener's possible sources who are among these people."""
        return float(self.allowed.sum(axis=1).mean() * self.roster.agents / self.roster.count)


def samples(steps: Steps, roster: Roster) -> Iterator[Sample]:
    """Yield a quick sample if the table is large, and then the full one."""
    order, agents = _people_in_order(steps, roster), roster.agents
    last = None
    for most, cells in _SIZES:
        # Among 4 √n of n people, the sources of 16 listeners are left.
        people = min(max(most, int(4 * math.sqrt(agents))), agents)
        if roster.candidates is not None:
            people = min(max(people, min(cells // len(steps), 5 * most)), agents)
        count = min(cells // people, len(steps))
        if (people, count) != last:
            yield Sample(steps.select(slice(count)), order[:people], roster)
        last = people, count


def _people_in_order(steps: Steps, roster: Roster) -> Indices:
    """Return everybody, so that any first few are a fair sample and keep their candidates."""
    order = np.argsort(steps.data.agents.astype(str))
    if len(order) <= _SIZES[0][0]:
        return order
    order = order[np.random.default_rng(0).permutation(len(order))]
    if roster.candidates is None:
        return order
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    ends = np.argsort(order)[np.array(np.divmod(roster.candidates, roster.agents))]
    graph = csr_array((np.ones(ends.shape[1]), tuple(ends)), (len(order),) * 2)
    order = order[reverse_cuthill_mckee(graph)[::-1]]
    listed = np.isin(order, np.divmod(roster.candidates, roster.agents))
    return order[np.argsort(~listed, kind="stable")]
