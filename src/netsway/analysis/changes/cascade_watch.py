"""What a monitor of adoption keeps: the latest cascades, one after another in time."""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netsway.analysis.changes import contagion
from netsway.analysis.changes.alarm import Alarm
from netsway.arrays import Array
from netsway.data.adoptions import as_adoptions, window, with_events
from netsway.data.events import NEVER, Events
from netsway.data.names import locate
from netsway.data.observations import Observations
from netsway.inference.infer import narrow_and_fit
from netsway.inference.options import FitOptions
from netsway.model.network import Network
from netsway.simulation.simulate import simulate

# In adoptions a person: between two checks, held at most, and simulated from a known network.
_BETWEEN, _HELD, _SIMULATED = 4, 100, 40
# Of those simulations: the runs that tell how many are needed, the most, and the length of each.
_TRIAL, _MOST_RUNS, _STEPS = 200, 100_000, 10


class _Run(NamedTuple):
    label: Any
    samples: int
    agent: Array
    step: Array
    until: Array


class CascadeWatch:
    """Each check asks of the cascades held what `changes` asks of a table."""

    def __init__(self, start: Observations | Network, options: FitOptions) -> None:
        self.network = start if isinstance(start, Network) else None
        history = as_adoptions(
            _cascades_of(start, options.seed) if isinstance(start, Network) else start
        )
        self.agents, self._period, self._clock = history.agents, history.period, history.clock
        self._groups, self._options = history.groups, options
        self._runs: deque[_Run] = deque()
        self._held = self._fresh = 0
        self.evidence = 0.0
        for run in self._runs_of(history):
            self._hold(run)
        self._fresh = 0
        if self.network is None:
            self.network = narrow_and_fit(self._table(), options)

    def update(self, data: Observations) -> list[Alarm]:
        found = []
        for run in self._runs_of(as_adoptions(data)):
            self._hold(run)
            if self._fresh >= _BETWEEN * len(self.agents):
                self._fresh = 0
                found += self._check()
        return found

    def _runs_of(self, data: Observations) -> list[_Run]:
        """Return the runs in order of their first dates, in the agents and steps of the watch."""
        events, ratio, runs = data.events, data.period / self._period, []
        assert events is not None
        agent = locate(self.agents, data.agents, "the adoptions")[events.agent]
        step, until = (np.ceil(ratio * part - 1e-9) for part in (events.step, events.until))
        step = np.where(events.step == NEVER, NEVER, step)
        for k in np.argsort(data.times[data.starts[:-1]], kind="stable"):
            own, steps = events.span(k), data.starts[k + 1] - data.starts[k] - 1
            samples = math.ceil(ratio * steps - 1e-9) + 1
            runs.append(_Run(data.runs[k], samples, agent[own], step[own], until[own]))
        return runs

    def _hold(self, run: _Run) -> None:
        self._runs.append(run)
        self._held, self._fresh = self._held + len(run.agent), self._fresh + len(run.agent)
        while self._held > _HELD * len(self.agents):
            self._forget()

    def _forget(self) -> None:
        self._held -= len(self._runs.popleft().agent)

    def _table(self) -> Observations:
        _, lengths, *records = zip(*self._runs, strict=True)
        run, samples = np.repeat(range(len(lengths)), list(map(len, records[0]))), np.array(lengths)
        return with_events(
            Observations,
            Events.of(run, *map(np.concatenate, records)),
            (samples.cumsum() - samples) * self._period,
            samples,
            self._period,
            agents=self.agents,
            runs=pd.RangeIndex(len(samples)),
            clock=self._clock,
            groups=self._groups,
        )

    def _check(self) -> list[Alarm]:
        self.network = narrow_and_fit(data := self._table(), self._options)
        if contagion.too_little(data, self.network):
            return []

        def sides(time: float) -> contagion.Sides:
            early, late = window(data, -np.inf, time), window(data, time, np.inf)
            return narrow_and_fit(early, self._options), narrow_and_fit(late, self._options)

        self.evidence, change = contagion.change_in(data, self.network, sides)
        if change is None:
            return []
        for _ in range(int(data.run_of(data.times.searchsorted(np.array([change.time])))[0])):
            self._forget()
        self.network, since = change.networks[-1], self._runs[0].label
        edges = change.ties.table(since, self.agents)
        return [Alarm(self._runs[-1].label, since, self.evidence, edges)]


def _cascades_of(net: Network, seed: int) -> Observations:
    """Return cascades that show what a known network's look like."""
    trial = simulate(net, _STEPS, runs=_TRIAL, seed=seed).events
    assert trial is not None
    runs = min(_TRIAL * _SIMULATED * len(net.agents) // len(trial), _MOST_RUNS)
    return simulate(net, _STEPS, runs=runs, seed=seed)
