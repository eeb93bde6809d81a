"""Join what a system's `observe` returns, gap after gap, into one series with its campaigns."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from netsway.arrays import Matrix, Vector
from netsway.control.options import Span
from netsway.control.system import System, observe
from netsway.data.clock import Clock, duration
from netsway.data.names import locate
from netsway.data.observations import Observations
from netsway.errors import NetswayError

SLACK = 1e-9  # Times closer than this share of a gap are the same time.


class _Stretch(NamedTuple):
    """The samples of one gap. `offsets` count from the gap's start; None if they were not given."""

    values: Matrix
    offsets: Vector | None


class LoopRecord:
    """The samples and campaigns of a closed loop so far. Time counts from the start of the loop.

    docs/steering.md states the rules by which samples get their times.
    """

    agents: pd.Index

    def __init__(self, gap: Span, goal: float, period: float | None) -> None:
        self._asked, self.goal, self._period = gap, goal, period
        self.gap = duration(gap, "day", "gap")
        if not 0 < self.gap < np.inf:
            raise NetswayError(
                f"gap is {gap!r}. The loop watches for that long: give a finite time above zero."
            )
        self.spends: list[Vector] = []  # One campaign at the end of each gap.
        self._stretches: list[_Stretch] = []
        self._returned: Matrix = np.empty((0, 0))
        self._clock = Clock()
        self._origin = 0.0  # The start of the loop, on the system's own clock.

    def watch(self, system: System) -> None:
        """Observe the system for one more gap."""
        values, agents, stamps = observe(system, self._asked)
        if not self._stretches:
            self.agents = pd.RangeIndex(values.shape[1]) if agents is None else agents
            if isinstance(stamps, pd.DatetimeIndex):
                self._clock = Clock("day", stamps[0])
        elif agents is not None:
            named, values = values, np.full((len(values), len(self.agents)), np.nan)
            values[:, locate(self.agents, agents, "what observe returned")] = named
        if values.shape[1] != len(self.agents):
            raise NetswayError(
                f"observe returned {values.shape[1]} agents, after {len(self.agents)} at first. "
                "Return a row for each sample and a column for each agent, with NaN if missing."
            )
        offsets = None if stamps is None else self._offsets(self._clock.times(stamps))
        # A system may return its whole history each time. Where it gives times, they show that.
        earlier, self._returned = self._returned, values
        if offsets is None and np.array_equal(values[:-1][: len(earlier)], earlier, equal_nan=True):
            values = values[len(earlier) :]
        self._stretches.append(_Stretch(values, offsets))

    def observations(self) -> Observations:
        """Return all samples as one run, with the campaigns as its `spend`."""
        repeats, times, values = self._repeats_start(), [], []
        for number, stretch in enumerate(self._stretches):
            offsets = self._placed(number, repeats)
            # A later gap's start is the previous gap's end, moved by a campaign that is on record.
            new = offsets > (SLACK * self.gap if number else -np.inf)
            ends = np.abs(offsets - self.gap) < SLACK * self.gap
            times.append(np.where(ends, (number + 1) * self.gap, number * self.gap + offsets)[new])
            values.append(stretch.values[new])
        if not len(times[-1]):
            raise NetswayError(
                "observe returned no sample later than the last campaign. "
                "It must let the time pass, and return what it saw meanwhile."
            )
        when = self.gap * np.arange(1, len(self.spends) + 1)
        return Observations(
            pd.DataFrame(np.vstack(values), np.concatenate(times), self.agents),
            spend=pd.DataFrame(self.spends, when, self.agents) if self.spends else None,
        )

    def _offsets(self, times: Vector) -> Vector:
        """Count from the gap's start, whether the system's clock runs on or restarts each call."""
        number, reach = len(self._stretches), self.gap * (1 + SLACK)
        if number == 0 and (times[0] < 0 or times[-1] > reach or self._clock.unit):
            self._origin = times[-1] - self.gap
        start = self._origin + number * self.gap
        running = number == 0 or self._clock.unit or times[-1] > start + SLACK * self.gap
        offsets = times - start if running else times
        if offsets[-1] > 2 * reach:
            raise NetswayError(
                f"observe({self._asked!r}) returned a sample {offsets[-1]:g} after its start. "
                "Give gap in the unit of the system's times."
            )
        late = max(offsets[-1] - self.gap, 0)  # The first gap's samples ended early by this much.
        self._origin += late
        return offsets - late

    def _placed(self, number: int, repeats: bool) -> Vector:
        """Return a stretch's offsets, given whether later stretches begin with their start."""
        values, offsets = self._stretches[number]
        if offsets is not None:
            # Samples counted from the first of them, which is not the start, end with the gap.
            even = len(offsets) > 1 and np.allclose(np.diff(offsets), offsets[1], atol=0)
            counted = even and offsets[0] == 0 and not repeats
            return offsets + (self.gap - offsets[-1]) if counted else offsets
        steps = len(values) - repeats
        if number == 0:  # It includes its start, unless the second shows otherwise.
            later = [len(second.values) - repeats for second in self._stretches[1:2]]
            steps = len(values) - (later != [len(values)])
        step = self._period or self.gap / max(steps, 1)
        return self.gap - step * np.arange(len(values))[::-1]

    def _repeats_start(self) -> bool:
        """Tell whether later gaps begin with a sample taken just after the campaign.

        Such a sample lies much nearer to the moved opinions than to the sample that follows it.
        """
        squares = np.zeros(2)
        pairs = zip(self._stretches, self.spends, self._stretches[1:], strict=False)
        for (before, _), spend, (after, _) in pairs:
            if len(after) > 1:
                apart = after[0] - np.stack(
                    [before[-1] + spend * (self.goal - before[-1]), after[1]]
                )
                squares += (apart[:, np.isfinite(apart).all(axis=0)] ** 2).sum(axis=1)
        return bool(squares[0] < 0.5 * squares[1])
