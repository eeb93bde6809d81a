"""Yes/no opinions as inference holds them: one row of packed steps an agent."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector, Words
from netsway.data.bits import blocks
from netsway.data.campaigns import Campaigns
from netsway.data.observations import Observations
from netsway.data.steps import Steps
from netsway.inference.families.order import canonical_order
from netsway.inference.families.seasons import StepTimes
from netsway.inference.families.votes.bundles import Ballots, FilteredVotes
from netsway.inference.families.votes.matching import Sources
from netsway.inference.families.votes.patterns import PATTERNS
from netsway.inference.families.votes.rotation import turns
from netsway.information.counts import aligned, pack, row_counts, unpack
from netsway.model.filtering.motion import LAGS

# The first screen only has to list each listener's strongest sources, and these 4,096 steps show a
# weight of 0.07 at four standard errors. Later screens see every step.
_FIRST_WORDS = 64


class Bits(NamedTuple):
    """A panel's words as the kernels take them."""

    before: Words  # Row delay * agents + agent.
    after: Words
    usable: Words
    patterns: Words = PATTERNS


@dataclass(frozen=True, eq=False)
class BitPanel:
    """Steps as bit positions, in rows of whole cache lines, and agents in canonical order."""

    order: Indices
    before: Words  # A missing answer is the agent's last known one.
    after: Words
    usable: Words  # [agent, or one row for all]: the later answer counts.
    answered: Words  # [before or after, agent], or no rows if no answer is missing.
    campaigns: Campaigns  # By step.
    goal: float  # What they pushed toward: one half if that is not known.
    topic: Indices
    drivers: Matrix
    age: Indices  # Steps since the past was last unknown; 0 where positions do not follow time.
    clock: Vector  # Periods since the first sample; 0 where positions do not follow time.
    skipped: int  # Steps left out because they are not one period long.
    rotation: int  # The steps between a person's turns, where repeats in between are no answers.
    filtered: dict[str, FilteredVotes] = field(default_factory=dict)  # This worker's latest pass.

    @classmethod
    def of(cls, data: Observations, goal: float = 0.5) -> "BitPanel":
        pairs, spent = data.bit_pairs(), data.campaigns
        before, after, even = pairs.before, pairs.after, np.ones(pairs.count, bool)
        topic = age = np.zeros(pairs.count, np.int64)
        drivers, usable = np.empty((pairs.count, 0)), pack(even[None])
        answered, rotation = np.empty((0, *before.shape), np.uint64), 1
        clock = np.zeros(pairs.count)
        if data.bits is None:  # Else the runs are packed side by side, complete and even.
            steps = Steps.of(data)
            topic, drivers, even = steps.topic, steps.drivers, np.abs(steps.periods - 1) <= 0.5
            even |= even.mean() < 0.5  # With no usual interval, each sample is the next step.
            place, usable = np.arange(len(even)), pack(even[None])
            age = place - np.maximum.accumulate(place * ((steps.age == 0) | ~np.roll(even, 1)))
            clock = (data.times[steps.rows] - data.times.min()) / data.period
            if not data.complete:
                latest, answered = (
                    steps.last_known().T,
                    np.array([pairs.before_known, pairs.after_known]),
                )
                before, usable = pack(latest == 1), usable & pack(latest == latest) & answered[1]
            rotation, asked = turns((before ^ after) & usable, age)
            if asked is not None:
                fresh = np.array([pack(np.roll(asked, 1, axis=1) | (age == 0)), pack(asked)])
                answered, usable = answered & fresh if len(answered) else fresh, usable & fresh[1]
            if len(spent):
                usable, within = usable & ~pack(steps.contacted().T), np.isin(spent.row, steps.rows)
                step = steps.rows.searchsorted(spent.row[within])
                spent = Campaigns(step, spent.delay[within], spent.spend[within])
        mixing = np.random.default_rng(0).integers(2**63, size=before.shape[1], dtype=np.uint64)
        digests = (before ^ before >> 29) @ (mixing | 1) + after @ mixing
        order, first = canonical_order(digests, data.agents), np.argsort(spent.row, kind="stable")
        return cls(
            order=order,
            before=_aligned(before, order),
            after=_aligned(after, order),
            usable=_aligned(usable, order if len(usable) > 1 else slice(None)),
            answered=answered[:, order],
            campaigns=Campaigns(spent.row[first], spent.delay[first], spent.spend[first][:, order]),
            goal=goal,
            topic=topic,
            drivers=drivers,
            age=age,
            clock=clock,
            skipped=int(pairs.count - even.sum()),
            rotation=rotation,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.before), len(self.topic)

    @property
    def exact(self) -> bool:
        """Whether every vote is known, if answers are votes."""
        return not (len(self.answered) or len(self.campaigns))

    @cached_property
    def known(self) -> Indices:
        """The number of usable steps of each agent."""
        return np.broadcast_to(row_counts(self.usable), len(self.before))

    @cached_property
    def flips(self) -> Indices:
        return row_counts((self.before ^ self.after) & self.usable)

    @property
    def moving(self) -> Array:
        return self.flips > 0

    @cached_property
    def ones(self) -> Indices:
        return row_counts(self.before)

    @property
    def variances(self) -> Vector:
        means = self.ones / self.shape[1]
        return means * (1 - means)

    @cached_property
    def usual(self) -> Vector:
        """Each agent's share of yes, by the Krichevsky-Trofimov estimate."""
        return (row_counts(self.after & self.usable) + 0.5) / (self.known + 1)

    @cached_property
    def middle(self) -> Vector:
        """The mean answer at the start of each step."""
        agents, steps = self.shape
        total = np.zeros(steps, np.int32)
        for first in range(0, agents, 128):  # Sums of bytes are quick, and so few cannot overflow.
            total += unpack(self.before[first : first + 128], steps).sum(axis=0, dtype=np.uint8)
        return (total / agents).astype(np.float32)

    def bits(self, delayed: bool) -> Bits:
        return Bits(self._by_delay if delayed else self.before, self.after, self.usable)

    @cached_property
    def _by_delay(self) -> Words:
        agents, steps = self.shape
        earlier = [np.arange(steps) - np.minimum(delay, self.age) for delay in range(LAGS)]
        parts = list(blocks(agents, steps))
        rows = [pack(unpack(self.before[p], steps)[:, at]) for at in earlier for p in parts]
        return _aligned(np.vstack(rows))

    @cached_property
    def ballots(self) -> Ballots:
        steps, spent = self.shape[1], self.campaigns
        ends = unpack(np.array([self.before, self.after]), steps).view(np.int8)
        if len(self.answered):
            ends[unpack(np.ascontiguousarray(self.answered), steps) == 0] = -1
        counted = np.broadcast_to(unpack(self.usable, steps).view(np.int8), self.shape)
        before, after, counted = (np.ascontiguousarray(part.T) for part in (*ends, counted))
        spend = np.ascontiguousarray(spent.spend.clip(0, 1), float)
        return Ballots(before, after, counted, self.age, self.usual, spent.row, spend, self.goal)

    def answers(self, agents: Indices | slice, steps: int) -> Array:
        """Return the last known answers at the start of the first `steps` steps."""
        return self._unpacked(self.before[agents], steps).astype(np.float32)

    @property
    def inside(self) -> Array:
        return np.ones(self.shape[1], bool)

    @property
    def times(self) -> StepTimes:
        return StepTimes(
            self.clock, np.cumsum(np.diff(self.clock, prepend=np.inf) <= 0), self.inside
        )

    @property
    def all_ends(self) -> tuple[Array, Array]:
        return self.ends(slice(None), self.shape[1])

    def ends(self, agents: Indices | slice, steps: int) -> tuple[Array, Array]:
        """Also return the next answers, which are NaN if they do not count."""
        after = self._unpacked(self.after[agents], steps).astype(np.float32)
        if (self.known < self.shape[1]).any():
            usable = np.broadcast_to(self.usable, self.after.shape)[agents]
            after[self._unpacked(usable, steps) == 0] = np.nan
        return self.answers(agents, steps), after

    def _unpacked(self, words: Words, steps: int) -> Array:
        return unpack(np.ascontiguousarray(words), min(steps, self.shape[1]))

    @cached_property
    def sources(self) -> Sources:
        return Sources.of(self.before, self.shape[1])

    @cached_property
    def _first_look(self) -> tuple[Sources, Words]:
        """A sample of the words: the sources' votes, and the digits of everybody's changes."""
        (agents, steps), count = self.shape, -(-self.shape[1] // 64)
        words = np.arange(taken := min(count, _FIRST_WORDS)) * count // taken
        digits = aligned(2 * agents, taken).reshape(2, agents, -1)
        changes, before = digits[:, :, :taken]
        before[:] = self.before.take(words, axis=1)
        np.bitwise_xor(before, self.after.take(words, axis=1), out=changes)
        changes &= self.usable.take(words, axis=1)
        steps = np.minimum(steps - 64 * words, 64).sum()
        return Sources.of(digits[1], steps), digits

    def match_changes(self, listeners: Indices) -> Array:
        """Return `Sources.match` of these listeners' changes of vote, each of variance 1."""
        sources, digits = self._first_look
        digits = digits.take(listeners, axis=1)
        return sources.match(digits, np.sqrt(sources.steps / (row_counts(digits[0]) + 1)))


def _aligned(words: Words, rows: Indices | slice = slice(None)) -> Words:
    copy = aligned(*words.shape)
    copy[:, : words.shape[1]] = words[rows]
    return copy
