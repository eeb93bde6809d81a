"""Join what a system's `observe` returns, gap after gap, into one series with its campaigns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Matrix, Vector
from netsway.data.clock import Clock, duration
from netsway.data.names import locate
from netsway.data.observations import Observations, as_observations
from netsway.errors import NetswayError

SLACK = 1e-9  # Times closer than this share of a gap are the same time.


@dataclass(frozen=True)
class _Stretch:
    """The samples of one gap. `offsets` count from the gap's start; None if they were not given."""

    values: Matrix
    offsets: Vector | None


class Record:
    """The samples and campaigns of a closed loop so far. Time counts from the start of the loop.

    docs/steering.md states the rules by which samples get their times.
    """

    agents: pd.Index

    def __init__(self, gap: Any, goal: float, period: float | None) -> None:
        self._asked, self.goal, self._period = gap, goal, period
        self.gap = duration(gap, "day", "gap")
        if not 0 < self.gap < np.inf:
            raise NetswayError(
                f"gap is {gap!r}. The loop watches for that long: give a finite time above zero."
            )
        self._stretches: list[_Stretch] = []
        self._spends: list[Vector] = []
        self._returned: Matrix = np.empty((0, 0))
        self._clock = Clock()
        self._origin = 0.0  # The start of the loop, on the system's own clock.

    def add_campaign(self, spend: Vector) -> None:
        """Note a campaign at the end of the latest gap."""
        self._spends.append(spend)

    def watch(self, system: Any) -> None:
        """Observe the system for one more gap."""
        values, agents, stamps = _parts(system.observe(self._asked))
        if not self._stretches:
            self.agents = pd.RangeIndex(values.shape[1]) if agents is None else agents
            if stamps is not None and isinstance(stamps[0], pd.Timestamp):
                self._clock = Clock("day", stamps[0])
        elif agents is not None and not agents.equals(self.agents):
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
        grown = stamps is None and len(values) > len(earlier) > 0
        if grown and np.array_equal(values[: len(earlier)], earlier, equal_nan=True):
            values = values[len(earlier) :]
        self._stretches.append(_Stretch(values, offsets))

    def observations(self) -> Observations:
        """Return all samples as one run, with the campaigns as its `spend`."""
        repeats = self._repeats_start()
        times, values = [], []
        for number, stretch in enumerate(self._stretches):
            offsets = self._placed(stretch, number, repeats)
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
        when = self.gap * np.arange(1, len(self._spends) + 1)
        return Observations(
            pd.DataFrame(np.vstack(values), np.concatenate(times), self.agents),
            spend=pd.DataFrame(self._spends, when, self.agents) if self._spends else None,
        )

    def _offsets(self, times: Vector) -> Vector:
        """Count from the gap's start, whether the system's clock runs on or restarts each call."""
        number, reach = len(self._stretches), self.gap * (1 + SLACK)
        if number == 0 and (times[0] < 0 or times[-1] > reach or self._clock.unit):
            self._origin = times[-1] - self.gap
        start = self._origin + number * self.gap
        running = number == 0 or self._clock.unit or times[-1] > start + SLACK * self.gap
        offsets = times - start if running else times
        if number and offsets[-1] > reach:
            # Either the system's clock ran ahead of ours, or the first gap's samples ended early.
            if offsets[-1] > 2 * reach:
                raise NetswayError(
                    f"observe({self._asked!r}) returned a sample {offsets[-1]:g} after its start. "
                    "Give gap in the unit of the system's times."
                )
            self._origin += offsets[-1] - self.gap
            offsets = offsets - (offsets[-1] - self.gap)
        return offsets

    def _placed(self, stretch: _Stretch, number: int, repeats: bool) -> Vector:
        """Return a stretch's offsets, given whether later stretches begin with their start."""
        count, offsets = len(stretch.values), stretch.offsets
        if offsets is not None:
            # Samples counted from the first of them, which is not the start, end with the gap.
            counted = offsets[0] == 0 and not repeats and offsets[-1] < self.gap
            even = count > 1 and np.allclose(np.diff(offsets), offsets[1] - offsets[0], atol=0)
            return offsets + (self.gap - offsets[-1]) if counted and even else offsets
        if number:
            steps = count - repeats
        elif len(self._stretches) > 1:
            later = len(self._stretches[1].values) - repeats
            steps = later if count == later else count - 1
        else:
            steps = count - 1
        step = self._period or self.gap / max(steps, 1)
        return self.gap - step * np.arange(count)[::-1]

    def _repeats_start(self) -> bool:
        """Tell whether later gaps begin with a sample taken just after the campaign.

        Such a sample lies much nearer to the moved opinions than to the sample that follows it.
        """
        to_moved = to_next = 0.0
        pairs = zip(self._stretches, self._spends, self._stretches[1:], strict=False)
        for before, spend, after in pairs:
            if len(after.values) > 1:
                moved = before.values[-1] + spend * (self.goal - before.values[-1])
                distances = (after.values[0] - np.stack([moved, after.values[1]])) ** 2
                sums = distances[:, np.isfinite(distances).all(axis=0)].sum(axis=1)
                to_moved, to_next = to_moved + sums[0], to_next + sums[1]
        return bool(to_moved < 0.5 * to_next)


def _parts(seen: Any) -> tuple[Matrix, pd.Index | None, pd.Index | None]:
    """Return the samples, and their agents and times where the system gave them."""
    if seen is None:
        raise NetswayError("observe returned None. It must return the opinions that it saw.")
    times = None
    if isinstance(seen, tuple) and len(seen) == 2 and np.ndim(seen[1]) == 2:
        times, seen = seen
    if isinstance(seen, dict) and not any(map(np.ndim, seen.values())):
        seen = pd.Series(seen)
    if isinstance(seen, pd.Series):
        seen = seen.to_frame().T.reset_index(drop=True)
    elif isinstance(seen, list | tuple | np.ndarray):
        try:
            seen = pd.DataFrame(list(seen)) if _named_rows(seen) else np.array(seen, float, ndmin=2)
        except (TypeError, ValueError) as error:
            raise NetswayError(
                "observe returned something other than numbers, with a row for each sample and "
                "a column for each agent. Return such an array, or a DataFrame."
            ) from error
    data = as_observations(seen) if times is None else Observations(seen, times=times)
    if len(data.runs) > 1:
        raise NetswayError(f"observe returned {len(data.runs)} runs. A system has one.")
    counted = data.clock.unit is None and np.array_equal(data.times, np.arange(len(data.times)))
    stamps = data.clock.labels(data.times) if data.clock.unit else pd.Index(data.times)
    return (
        np.array(data.values, float),
        None if isinstance(seen, np.ndarray) else data.agents,
        None if counted and times is None else stamps,
    )


def _named_rows(seen: Any) -> bool:
    return isinstance(seen, list) and len(seen) > 0 and isinstance(seen[0], pd.Series | dict)
