"""Where there are too many pairs to watch, recent errors nominate a few for a while.

One product matches every listener's errors with every source. A nominee is judged only on the steps
after their nomination, and stays for a fixed term, so that being picked lends them no evidence.
"""

from collections import deque

import numpy as np

from netsway.analysis.changes.tie_scores import Batch, Watch
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Array, Indices
from netsway.inference.search.shortlist import Roster, distinct
from netsway.inference.series import centred, unit

MOST_MATCHED = 5000  # Agents. The product grows as their square, and would then outweigh the rest.
_EVERY, _MATCHED = 2, 4  # Stretches between two nominations, and those whose errors are matched.
_COHORTS = 4  # At one time. A term is then as long as the monitor looks back.
NOMINEE_PRIOR = 0.25 / _COHORTS  # Together they get half the prior that a listener's ties have.
_CELLS = 2**20  # Pairs at work at once.


class Nominees:
    """`watch` holds the pairs that are always watched, and `history` the steps of no change."""

    def __init__(self, watch: Watch, roster: Roster, history: Timeline) -> None:
        self._always, self._roster, self._history = watch, roster, history
        self._recent: deque[tuple[Array, Array]] = deque(maxlen=_MATCHED)
        self._cohorts: deque[Indices] = deque(maxlen=_COHORTS)
        self._stretches = 0

    @property
    def keys(self) -> Indices:
        return np.concatenate(self._cohorts)

    def watch(self) -> Watch:
        return Watch(self._always.network, distinct(self._always.keys, self.keys))

    def renewed(self, steps: Batch) -> tuple[Indices, Array] | None:
        """Take a whole stretch. When due, return new nominees and their sums in the history."""
        usable, opinions = self._always.usable(steps).T, centred(steps.before.T, steps.seen.T)
        errors = centred((steps.after - self._always.forecast(steps)).T, usable)
        own = unit(opinions * usable)
        errors -= np.vecdot(errors, own)[:, None] * own
        # What moves everybody would nominate whoever shows the news best.
        errors, opinions = (part - part.mean(axis=0) for part in (errors, opinions))
        self._recent.append((errors.astype(np.float32), opinions.astype(np.float32)))
        self._stretches += 1
        if self._stretches % _EVERY:
            return None
        errors, opinions = (np.hstack(parts) for parts in zip(*self._recent, strict=True))
        watched = distinct(self._always.keys, *self._cohorts)
        self._cohorts.append(keys := best_matches(errors, unit(opinions), self._roster, watched))
        line = self._history
        return keys, line.sums(Watch(self._always.network, keys), [0, len(line.times)])[0]


def best_matches(errors: Array, opinions: Array, roster: Roster, watched: Indices) -> Indices:
    """Return, as keys, each listener's best source among those allowed and not yet `watched`."""
    agents, keys = len(errors), []
    for first in range(0, agents, size := max(_CELLS // agents, 1)):
        scores = roster.mask(errors[first : first + size] @ opinions.T, first)
        low, high = watched.searchsorted([first * agents, (first + size) * agents])
        np.put(scores, watched[low:high] - first * agents, -np.inf)
        listeners = np.flatnonzero(scores.max(axis=1) > 0)
        keys.append((first + listeners) * agents + scores.argmax(axis=1)[listeners])
    return np.concatenate(keys)
