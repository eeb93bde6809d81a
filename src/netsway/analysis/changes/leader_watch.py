"""Watch a stream for a new leader, which the followers show together long before any one tie."""

from typing import NamedTuple

import numpy as np

from netsway.analysis.changes.changed_ties import Changed
from netsway.analysis.changes.succession import EARLIER, RECENT, succession
from netsway.analysis.changes.tie_scores import Batch, Watch
from netsway.analysis.changes.timeline import FEWEST_STEPS, Timeline
from netsway.arrays import Matrix
from netsway.data.observations import Observations
from netsway.data.steps import Steps
from netsway.inference.search.shortlist import Roster

_LED = 0.5  # The share of the agents who follow one source. A look costs as much as all the ties.
_BAR = 8.0  # Nats. A table takes far fewer, but a stream is looked at again and again.


class NewLeader(NamedTuple):
    ago: int  # Steps.
    evidence: float
    ties: Changed


class LeaderWatch:
    """Holds the latest rows, with NaN where an answer is missing or a campaign followed it."""

    def __init__(self, watch: Watch, roster: Roster) -> None:
        self._network, self._roster, tied = watch.network, roster, watch.weight != 0
        self._keys, self._weight = watch.keys[tied], watch.weight[tied]
        self._rows: Matrix = np.empty((0, len(watch.network.agents)))

    @staticmethod
    def suits(watch: Watch) -> bool:
        followers = np.bincount(watch.source, watch.weight > 0).max(initial=0)
        return bool(followers >= _LED * len(watch.network.agents))

    def recall(self, history: Observations) -> None:
        """Begin with the history's last run. No step leads from there into the stream."""
        steps = Steps.of(history)
        steps = steps.select(steps.run == steps.run[-1]).select(slice(-EARLIER - RECENT, None))
        rows = np.where(steps.contacted(), np.nan, steps.before())
        self._rows = np.vstack([rows, np.full(rows.shape[1], np.nan)])

    def update(self, steps: Batch) -> NewLeader | None:
        """Take the next steps. Return a change of leader, if it is sure."""
        rows = np.where(steps.seen, steps.before, np.nan)
        self._rows = np.vstack([self._rows, rows])[-EARLIER - RECENT :]
        if np.isfinite(self._rows).any(axis=1).sum() < FEWEST_STEPS:
            return None
        net, size = self._network, rows.shape[1]
        line = Timeline(Observations(self._rows), net.dynamics)
        if not (found := succession(line, 0, net)) or found.evidence < _BAR:
            return None
        lost, heir = (self._keys % size == found.leader) & (self._weight > 0), found.successors[0]
        weight, passed = self._weight[lost], self._keys[lost] - found.leader + heir
        new = (passed // size != heir) & self._roster.allows(passed) & ~np.isin(passed, self._keys)
        keys = np.append(self._keys[lost], passed[new])
        before, after = np.append(weight, 0 * weight[new]), np.append(0 * weight, weight[new])
        ties = Changed(*(column[np.argsort(keys)] for column in (keys, before, after)))
        return NewLeader(len(self._rows) - found.moment, found.evidence, ties)
