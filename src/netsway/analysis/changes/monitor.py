"""`Monitor`: watch a stream of opinions, and raise an alarm when the ties change."""

from collections import deque
from typing import Any

import numpy as np
import pandas as pd

from netsway.analysis.changes.alarm import Alarm
from netsway.analysis.changes.attenuation import distorted, move_sums
from netsway.analysis.changes.cascade_watch import CascadeWatch
from netsway.analysis.changes.changed_ties import Changed
from netsway.analysis.changes.leader_watch import LeaderWatch
from netsway.analysis.changes.nominees import MOST_MATCHED, NOMINEE_PRIOR, Nominees
from netsway.analysis.changes.pace import beyond_pace
from netsway.analysis.changes.rows import (
    aligned,
    lists_adoptions,
    require_numbers,
    require_votes,
    times_of,
)
from netsway.analysis.changes.tie_evidence import Judge, contrast, estimate
from netsway.analysis.changes.tie_scores import Batch, Watch
from netsway.analysis.changes.timeline import FEWEST_STEPS, Timeline
from netsway.arrays import Array
from netsway.data.observations import Observations, as_observations
from netsway.data.screening.smoothing import RawStream, unsmoothed
from netsway.data.screening.values import screen_values
from netsway.errors import NetswayError
from netsway.inference.infer import narrow_and_fit
from netsway.inference.kinds import about_adoption
from netsway.inference.options import FitOptions
from netsway.inference.search.shortlist import find
from netsway.model.checks import whole_number
from netsway.model.network import Network
from netsway.simulation.simulate import simulate

_PERIOD = 32  # Steps between two checks.
_STRETCH = 4 * _PERIOD  # Steps whose sums are revised as they come, and then kept.
_REACHES = np.array([2, 3, 4, 5, 6, 8, 11, 16, 23, 32])  # Periods that a check looks back over.
# Nats of evidence for an alarm. Copied votes have a known variance, and need less margin.
_BAR, _BAR_FOR_COPIED_VOTES = 12.0, 8.0
_GONE = 1 / 3  # A tie left with less of its weight, by so rough an estimate, has vanished.
_UNKNOWN = 1e100  # A variance that leaves a tie no evidence.
_REMEMBERED_ALARMS = 100  # So that memory does not grow.


class Monitor:
    """Watches one run of evenly spaced rows, in memory that does not grow.

    `start` is the history so far, or a known `Network`. Without one, and again after each alarm,
    the next `learn` rows teach the monitor the network. `options` are those of `infer`.

    `network` is the network being watched (None while learning), `evidence` the nats for a change
    at the last check, `rows` the rows seen, history included, and `alarms` the last hundred alarms.

    Under adoption it watches cascades. `start` is a table of them or a network, each update is a
    table of further finished ones, and an alarm's times are the names of runs.
    """

    def __init__(self, start: Any = None, *, learn: int = 1000, **options: Any) -> None:
        self._learn = whole_number(learn, "learn", FEWEST_STEPS)
        self._period, self._options = options.pop("period", None), FitOptions.of(**options)
        self.agents: pd.Index | None = None
        self.network: Network | None = None
        self.alarms: deque[Alarm] = deque(maxlen=_REMEMBERED_ALARMS)
        self.rows, self.evidence, self._binary = 0, 0.0, False
        self._cascades: CascadeWatch | None = None
        self._raw: RawStream | None = None
        if not (start is None or isinstance(start, Network)):
            start = as_observations(start, self._period)
        if start is None:
            return
        if (
            start.dynamics.irreversible
            if isinstance(start, Network)
            else about_adoption(start, self._options)
        ):
            self._watch_cascades(start)
        elif isinstance(start, Network):
            notes = self._options.among(start.agents)[1]
            if unknown := [note for note in notes if note not in start.notes]:
                start = start.replace(notes=(*start.notes, *unknown))
            # Its own simulation says what the sums look like while the network holds.
            noisy = start if start.noise.any() else start.replace(noise=1.0)
            self._watch_over(start, simulate(noisy, 4 * self._learn, seed=self._options.seed))
            self._open(start.agents)
        else:
            require_numbers(start.words is not None)
            history = self._screened(start)
            if (steps := len(history.steps())) < FEWEST_STEPS:
                raise NetswayError(
                    f"The history has {steps} steps, and a monitor needs {FEWEST_STEPS}. Start "
                    "with Monitor(), and give it these rows with `update`."
                )
            self._learn_from(history)
            self._open(history.agents)
            self.rows = int(history.starts[-1] - history.starts[-2])

    def __repr__(self) -> str:
        state = "learning" if self.network is None else f"watching {self.network!r}"
        return f"Monitor({self.rows:,} rows, {state}, alarms: {len(self.alarms)})"

    def update(self, rows: Any, *, spend: Any = None) -> list[Alarm]:
        """Take the next row of opinions, or several as (time, agents). Return the new alarms.

        NaN is missing. `spend`, in the same form, holds the campaigns just after these rows. Times
        are a DataFrame's index or a Series' name; other rows are numbered from 0.
        """
        if self._cascades is not None or (self.agents is None and lists_adoptions(rows)):
            return self._update_cascades(as_observations(rows, self._period), spend)
        values, agents = aligned(rows, "rows", self.agents)
        if self._binary:
            require_votes(values)
        contacted = None
        if spend is not None:
            contacted = aligned(spend, "spend", agents)[0] > 0
            if contacted.shape != values.shape:
                raise NetswayError("spend has another shape than rows. Give a row for each row.")
        if self.agents is None:
            self._open(agents)
        times = times_of(rows, self.rows, len(values))
        alarms, done = [], 0
        while done < len(values):
            held = len(self._times)
            due = max(held - 1, 0) // _PERIOD * _PERIOD + _PERIOD + 1
            full = self._learn if self.network is None else due
            count = min(full - held, len(values) - done)
            part = slice(done, done + count)
            self._values[held : held + count] = values[part]
            self._contacted[held : held + count] = False if contacted is None else contacted[part]
            self._times.extend(times[part])
            done, self.rows = done + count, self.rows + count
            if held + count < full:
                break
            if self.network is None:
                self._relearn()
            elif alarm := self._check():
                alarms.append(alarm)
        self.alarms.extend(alarms)
        return alarms

    def _watch_cascades(self, start: Observations | Network) -> None:
        self._cascades = watch = CascadeWatch(start, self._options)
        self.agents, self.network = watch.agents, watch.network
        self.rows = 0 if isinstance(start, Network) else int(start.starts[-1])

    def _update_cascades(self, data: Observations, spend: Any) -> list[Alarm]:
        if spend is not None:
            raise NetswayError("Under adoption, give spend as part of the Observations.")
        if (watch := self._cascades) is None:
            self._watch_cascades(data)
            return []
        alarms = watch.update(data)
        self.network, self.evidence = watch.network, watch.evidence
        self.rows += int(data.starts[-1])
        self.alarms.extend(alarms)
        return alarms

    def _open(self, agents: pd.Index) -> None:
        self.agents, shape = agents, (max(self._learn, _STRETCH + 1), len(agents))
        self._values, self._contacted = np.empty(shape), np.empty(shape, bool)
        self._times: list[Any] = []
        self._known = np.empty((0, len(agents)))  # The last opinions before the first row held.

    def _screened(self, history: Observations) -> Observations:
        history = screen_values(history).data
        raw = unsmoothed(history)
        self._raw = RawStream(raw.smoother, history.select(-1).values) if raw.smoother else None
        return raw

    def _learn_from(self, history: Observations) -> None:
        self._watch_over(narrow_and_fit(history, self._options), history)
        if self._leader:
            self._leader.recall(history)

    def _watch_over(self, network: Network, history: Observations) -> None:
        require_numbers(network.dynamics.worded)
        if network.dynamics.irreversible:
            raise NetswayError(
                "These rows are one cascade, which cannot show a change of ties. Give the monitor "
                "tables of finished cascades, with the columns run, agent and adopted.",
                "not-monitored",
            )
        roster = self._options.among(network.agents)[0].roster(network.agents)
        watch = Watch.of(roster, network)
        if not roster.count and not len(watch.keys):
            raise NetswayError("There is no tie to watch. Give more candidates, or forbid fewer.")
        line = Timeline(history, network.dynamics)
        sums = line.sums(watch, line.bounds(min(len(line.steps) // _PERIOD, 32)))
        self.network, self._watch, self._judge = network, watch, Judge(watch, True)
        self._overdispersion, self._binary = self._judge.overdispersion(sums), watch.binary
        # Running sums, from the start of the history up to each of the recent checks.
        self._totals: deque[Array] = deque([sums.sum(axis=0)], int(_REACHES[-1]) + 1)
        self._starts: deque[Any] = deque(maxlen=int(_REACHES[-1]))
        # How people moved in the history, and in each of the latest periods.
        self._moved = line.move_sums(0, len(line.times))
        self._moves: deque[Array] = deque(maxlen=int(_REACHES[-1]))
        led = LeaderWatch.suits(watch) and not self._options.undirected
        self._leader, self._nominees = LeaderWatch(watch, roster) if led else None, None
        worth_matching = roster.agents <= MOST_MATCHED or not len(watch.keys)
        if len(watch.keys) < roster.count and worth_matching:
            first = line.firsts.searchsorted(max(len(line.steps) - self._learn, 0), "right") - 1
            latest = Timeline(line.between(int(first), len(line.times)), network.dynamics)
            self._nominees = Nominees(watch, roster, latest)

    def _relearn(self) -> None:
        # A contacted person's opinion is left out, since the campaign's goal is not known.
        values = np.where(self._contacted, np.nan, self._values)[: self._learn]
        self._times.clear()
        self._known = self._known[:0]
        if (~np.isnan(values[1:] - values[:-1])).any():
            history = Observations(pd.DataFrame(values, columns=self.agents))
            history = self._screened(as_observations(history, self._period))
            self._learn_from(history)

    def _batch(self, net: Network) -> Batch:
        """Return the steps held. When a stretch ends, keep only the row that begins the next."""
        count, back = len(self._times) - 1, max(net.lags, 1)
        values = self._values[: count + 1].copy()
        last = values[-1]
        if self._raw is not None:
            values = self._raw.answers(values, done=count * (count == _STRETCH))
        unknown = np.full((back - len(self._known), values.shape[1]), np.nan)
        filled = np.vstack([unknown, self._known, values[:-1]])
        if np.isnan(filled).any():
            filled = pd.DataFrame(filled).ffill().bfill().fillna(0.0).to_numpy()
        seen, topic = ~(np.isnan(values[:-1]) | self._contacted[:count]), np.zeros(count, np.int64)
        unaided = np.vstack([np.zeros_like(seen[:1]), ~self._contacted[: count - 1]])
        if count == _STRETCH:
            self._known, self._values[0] = filled[-back:].copy(), last
            self._contacted[0], self._times = self._contacted[count], self._times[-1:]
        heard = np.hstack([filled[back - lag :][:count] for lag in range(net.lags + 1)])
        moves, no_drivers = np.diff(filled[back - 1 :], axis=0), np.empty((count, 0))
        durations = np.full(count, net.period)
        return Batch(heard, values[1:], seen, moves, unaided, durations, topic, no_drivers)

    def _nominate(self, nominees: Nominees, steps: Batch) -> None:
        """Renew the pairs that are watched. Until now, a new one has only the history's sums."""
        if (renewed := nominees.renewed(steps)) is None:
            return
        (new, history), old = renewed, self._watch
        self._watch = watch = nominees.watch()
        self._judge = Judge(watch, True)
        self._judge.prior[watch.keys.searchsorted(nominees.keys)] = NOMINEE_PRIOR
        places = find(old.keys, watch.keys)
        places[watch.keys.searchsorted(new)] = len(old.keys) + np.arange(len(new))
        for k in range(len(self._totals)):
            self._totals[k] = np.hstack([self._totals[k], history]).take(places, axis=1)

    def _check(self) -> Alarm | None:
        totals = self._totals
        self._starts.append(self._times[-1 - _PERIOD])
        marks = np.arange(0, len(self._times), _PERIOD)
        steps = self._batch(self._watch.network)
        sums = self._watch.sums(steps, marks[[0, -1]], marks)
        for _ in sums[1:]:
            totals.pop()
        for period in sums:
            totals.append(totals[-1] + period)
        if self._nominees and marks[-1] == _STRETCH:
            self._nominate(self._nominees, steps)
        fresh = Batch._make(part[-_PERIOD:] for part in steps)
        self._moves.append(move_sums(fresh))
        if self._leader and (new_leader := self._leader.update(fresh)):
            self.evidence = new_leader.evidence
            return self._alarm(
                min(-(-new_leader.ago // _PERIOD), len(self._starts)), new_leader.ties
            )
        watch, judge = self._watch, self._judge
        if not len(reaches := _REACHES[: _REACHES.searchsorted(len(totals))]):
            return None
        before = np.array([totals[-1 - reach] for reach in reaches])
        rise, variance = contrast(before, totals[-1] - before)
        bar = _BAR_FOR_COPIED_VOTES if watch.binary and watch.network.dynamics.linear else _BAR
        best = self._strongest(rise, variance)
        if self.evidence >= bar:
            latest = np.cumsum(list(self._moves)[::-1], axis=0)[reaches - 1]
            variance[:, distorted(self._moved, latest[best], watch.keys, watch.network)] = _UNKNOWN
            for k, moves in enumerate(latest):
                rise[k] = beyond_pace(rise[k], variance[k], watch, self._moved, moves)
            best = self._strongest(rise, variance)
        if self.evidence < bar:
            return None

        sign = np.where(watch.weight < 0, -1, 1)
        old = np.maximum(sign * (watch.weight + estimate(before[best])[0]), 0) * judge.tied
        odds = judge.by_tie(rise[best], variance[best] * self._overdispersion) + np.log(judge.prior)
        new = np.maximum(old + sign * rise[best], 0)
        named = (odds > 0) & (new != old)
        new = np.where(new < old * _GONE, 0, new)
        changed = Changed(watch.keys[named], (sign * old)[named], (sign * new + 0.0)[named])
        return self._alarm(reaches[best], changed)

    def _strongest(self, rise: Array, variance: Array) -> int:
        """Return the look back with the most evidence, and keep that evidence."""
        evidence = self._judge.evidence(rise, variance * self._overdispersion)
        self.evidence = float(evidence.max() / self._overdispersion)
        return int(evidence.argmax())

    def _alarm(self, periods_ago: int, changed: Changed) -> Alarm:
        self.network, now, since = None, self._times[-1], self._starts[-periods_ago]
        self._times.clear()
        return Alarm(now, since, self.evidence, changed.table(since, self._watch.network.agents))
