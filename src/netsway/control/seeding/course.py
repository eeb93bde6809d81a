"""What seeds achieve, as a mean over cascades that share their luck with and without them."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.control.course import MOST_STEPS, Course
from netsway.errors import NetswayError, Option
from netsway.model.cascades.present import with_drawn_speeds
from netsway.model.cascades.spread import NO_CONTACTS, Spread, contacts_at, run_keys
from netsway.model.cascades.walks import ENDLESS, Contacts
from netsway.model.holding import credited
from netsway.runtime.pool import Pool

_ERROR = 0.006  # The standard error of a gain, as a share of it: 2% is over three of them.
_PILOT, _MOST_RUNS = 64, 50_000  # Over all scenarios.
_EVENTS = (200_000, 6_000_000)  # So few cost nothing, and more would cost seconds.
_BLOCKS = 4  # For threads. Results do not depend on it.


class SeedingCourse(Course):
    """The cost is the weighted share who have not adopted. It has no legs, and no gradient."""

    def _lay_out(self) -> None:
        if (self.goal != 1).any():
            raise NetswayError(
                "An adoption cannot be undone, so a campaign can only add some. Give {option}.",
                "bad-value",
                option=Option("goal", 1),
            )
        self.linear = self.positive = False
        rise, count = self.networks[0].rise, len(self.networks)
        stored = len(rise.by_age) if rise else 1
        self._started = with_drawn_speeds(self.networks[0], self.states)
        self.spreads = [
            Spread(net, state, slice(number % stored, None, count))
            for number, (net, state) in enumerate(zip(self.networks, self._started, strict=True))
        ]
        self.work = float(_EVENTS[1] + sum(spread.work for spread in self.spreads))
        self.moments, self.limit = self._clock()
        self._idle: dict[bool, Matrix] = {}
        self._last: tuple[object, Matrix] = None, np.zeros((0, 0))

    def _nudges_fade(self) -> bool:
        return False

    def _clock(self) -> tuple[Indices, int]:
        """Return the step of each campaign, and that at which adopters are counted."""
        spans = np.rint(np.array(self.timing.spans) / self.networks[0].period)
        if self.objective == "lasting" or (self.objective == "final" and np.isinf(spans[-1])):
            return np.zeros(self.campaigns, np.int64), ENDLESS  # Then no seed comes too late.
        if not (self.objective == "average") <= spans.sum() <= MOST_STEPS:
            raise NetswayError(
                "Adopters are counted over {steps:,.0f} periods. Give a {gap} and a {horizon} that "
                "make 1 to {most:,}, or {lasting} for the end of the cascade.",
                "bad-value",
                steps=spans.sum(),
                most=MOST_STEPS,
                gap=Option("gap"),
                horizon=Option("horizon"),
                lasting=Option("objective", "lasting"),
            )
        return (np.cumsum(spans) - spans).astype(np.int64), int(spans.sum())

    @property
    def rises(self) -> bool:
        """Whether rates rise before adopters are counted."""
        return self.networks[0].rise is not None and 0 < self.limit < ENDLESS

    @cached_property
    def rivals(self) -> list["SeedingCourse"]:
        """The same scenarios with a rise that adopters cause, if the data leave that open."""
        rise, rule = self.networks[0].rise, self.spreads[0].contagion
        if not (self.rises and rise and rise.unsettled):
            return []
        networks, states = [credited(net, 1.0) for net in self.networks], self.states.copy()
        if (rule.variation or rule.drift) and states[:, : self.size].any():
            # The present speed was measured, whatever brought it about.
            for spread, net, state in zip(self.spreads, networks, states, strict=True):
                state[-1] += math.log(spread.risen / Spread(net, state).risen)
        return [SeedingCourse(networks, states, self.goal, self.weights[: self.size], self.timing)]

    def path(self, times: Vector, spend: Matrix) -> Array:
        return self.mover.flow.through(self._started, times, spend, self.goal)

    def outcome(self, spend: Matrix) -> Vector:
        return np.maximum(self.without - self.added(spend).mean(axis=1), 0)

    def outcomes(self, spends: Sequence[Matrix]) -> Matrix:
        """They share out the runs of one outcome, so only their mean is as precise."""
        contacts = [contacts_at(self.moments, spend) for spend in spends]
        each = math.ceil(self._first_runs(contacts[0], False, self._pilot)[1] / len(spends))
        added = [
            self._added(one, False, k * each, (k + 1) * each) for k, one in enumerate(contacts)
        ]
        return np.maximum(self.without - np.mean(added, axis=2), 0)

    @cached_property
    def without(self) -> Vector:
        first = self._unaided(False, 0, self._pilot)
        more = self._unaided(False, self._pilot, self._runs(first, self._unaided_events))
        return np.maximum(1 - np.hstack([first, more]).mean(axis=1), 0)

    def added(self, spend: Matrix, people: bool = False, share: float = 1.0) -> Matrix:
        """Return what `spend` adds in each [scenario, run]: to the weighted share who adopt, or
        to the number of `people`. `share` scales the number of runs.
        """
        sizes = self.networks[0].sizes
        if people and np.allclose(self.weights[: self.size] * sizes.sum(), sizes, atol=0):
            return self.added(spend, False, share) * sizes.sum()
        contacts = contacts_at(self.moments, spend)
        if self._last[0] != (asked := (people, share, *(part.tobytes() for part in contacts))):
            pilot = max(int(share * self._pilot), 1)
            first, runs = self._first_runs(contacts, people, pilot)
            more = self._added(contacts, people, pilot, max(int(share * runs), pilot))
            self._last = asked, np.hstack([first, more])
        return self._last[1]

    def _first_runs(self, contacts: Contacts, people: bool, pilot: int) -> tuple[Matrix, int]:
        """Return what the contacts add in `pilot` runs, and how many runs a precise mean takes."""
        reached, events = self._reached(contacts, people, 0, pilot)
        added = reached - self._unaided(people, 0, pilot)
        return added, self._runs(added, events + self._unaided_events)

    def _added(self, contacts: Contacts, people: bool, first: int, end: int) -> Matrix:
        return self._reached(contacts, people, first, end)[0] - self._unaided(people, first, end)

    @property
    def _pilot(self) -> int:
        return max(_PILOT // len(self.spreads), 2)

    @cached_property
    def _unaided_events(self) -> float:
        """The work of a run with no campaign."""
        spread = self.spreads[0]
        return 0.0 if spread.idle else float(spread.size)

    def _runs(self, pilot: Matrix, events: float) -> int:
        """Return the runs a scenario that bring the error down to its target, if they are cheap."""
        needed = (pilot.std() / (_ERROR * pilot.mean())) ** 2 if pilot.any() else 0
        runs = min(np.clip(needed, *np.array(_EVENTS) / (events + 1)), _MOST_RUNS)
        return max(math.ceil(runs / len(self.spreads)), self._pilot)

    def _unaided(self, people: bool, first: int, end: int) -> Matrix:
        if all(spread.idle for spread in self.spreads):
            return np.zeros((len(self.spreads), end - first))
        known = self._idle.get(people, np.zeros((len(self.spreads), 0)))
        if known.shape[1] < end:
            more = self._reached(NO_CONTACTS, people, known.shape[1], end)[0]
            known = self._idle[people] = np.hstack([known, more])
        return known[:, first:end]

    def _reached(
        self, contacts: Contacts, people: bool, first: int, end: int
    ) -> tuple[Matrix, float]:
        """Return the adopters in these runs of each scenario, and the events of a mean run."""
        if first == end:
            return np.zeros((len(self.spreads), 0)), 0.0
        weights = self.networks[0].sizes if people else self.weights[: self.size]
        alike, averaged = not np.ptp(weights), self.objective == "average"

        def reached(_: None, block: tuple[int, Array]) -> Matrix:
            found = [np.zeros((2, 0))]
            for starts, agents, times in self.spreads[block[0]].batches(
                block[1], self.limit, contacts
            ):
                totals = starts * weights[0]
                if averaged or not alike:
                    held = 1 - np.maximum(times - 1, 0) / self.limit if averaged else 1.0
                    totals = np.append(0, np.cumsum(weights[agents] * held))[starts]
                found.append(np.diff([totals, starts]))
            return np.hstack(found)

        parts = -(-_BLOCKS // len(self.spreads))
        blocks = [
            (scenario, keys)
            for scenario in range(len(self.spreads))
            for keys in np.array_split(run_keys(scenario, end)[first:], parts)
        ]
        with Pool() as pool:
            totals, events = np.hstack(pool.map(reached, blocks))
        return totals.reshape(len(self.spreads), -1), float(events.mean())
