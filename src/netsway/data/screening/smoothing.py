"""Replace running means by the answers behind them.

Smoothing spreads each shock over many steps, so that a fit would count it many times over.
"""

import numpy as np

from netsway.arrays import Array, Matrix
from netsway.data.screening.rebound import rebound_evidence
from netsway.data.screening.spectra import (
    changes_of,
    notches,
    periodograms,
    second_roots,
    typical_agents,
)
from netsway.data.table import Smoother, Table

_FEWEST, _MOST = 24, 3000  # Samples. The first show a short window, and the second any of use.
# The least numbers of agents and of cells, for the cheap tests and for those that decide.
_GLANCE, _LOOK = (4, 1500), (32, 6000)
# The cheap tests' bars: the least size, and that times the root of the number of cells. Raw answers
# pass either about once in 100 tables.
_NOTCH, _SECOND_ROOT = (0.08, 5.0), (0.05, 2.5)
# Samples, for a growing window. Fewer tell no window from the next, and more show a notch.
_SHORT = 10, 400
_HINTED = 3.0  # The least window that the first steps must hint at. Those of raw answers hint at 2.


def unsmoothed(data: Table) -> Table:
    """Return the table with raw answers and a note, or the same object if it had them."""
    if data.smoother is not None or data.categorical:
        return data
    run = int((data.starts[1:] - data.starts[:-1]).argmax())
    if not (found := find_smoother(data.values[data.starts[run] : data.starts[run + 1]])):
        return data
    values = np.vstack([found.undo(run) for run in np.split(data.values, data.starts[1:-1])])
    if len(data.campaigns):
        from netsway.data.screening.exponential import SURE, ExponentialMean

        if isinstance(found, ExponentialMean) and rebound_evidence(data, values, found.kept) > SURE:
            return data
    return data.replace(values=values, smoother=found, notes=(*data.notes, found.note))


class RawStream:
    """Undoes the smoothing of rows that follow `earlier` ones, in memory that does not grow."""

    def __init__(self, smoother: Smoother, earlier: Array) -> None:
        self._smoother, self._earlier = smoother, earlier[-smoother.reach :].copy()

    def answers(self, rows: Matrix, done: int) -> Matrix:
        """Return the answers behind `rows`, the first `done` of which will not be given again."""
        means, reach = np.vstack([self._earlier, rows]), self._smoother.reach
        self._earlier = means[: len(self._earlier) + done][-reach:]
        return self._smoother.undo(means)[-len(rows) :]


def find_smoother(values: Array) -> Smoother | None:
    """Return the smoother that made these series [sample, agent] of one run, if any did."""
    # A growing window may show a notch too, but only its first steps give back every answer.
    return _by_first_steps(values) or _by_spectrum(values)


def _by_first_steps(values: Array) -> Smoother | None:
    if not _SHORT[0] <= len(values) <= _SHORT[1]:
        return None
    some = values[:, typical_agents(values, _LOOK[0])].astype(float)
    if not (some := some[:, np.isfinite(some).all(axis=0)]).size:
        return None
    # If shocks have variance 1, a mean's first change has 1/4, and a late second one has 2 / k².
    first = np.square(some[1] - some[0]).mean()
    late = np.median(np.square(np.diff(some[len(some) // 2 :], 2, axis=0)).mean(axis=0))
    if not late or (hinted := np.sqrt(8 * first / late)) < _HINTED:
        return None
    from netsway.data.screening.growing import find_growing

    return find_growing(some, float(hinted))


def _by_spectrum(values: Array) -> Smoother | None:
    if len(values) < _FEWEST:
        return None
    values = values[-_MOST:]
    few, many = (max(agents, cells // len(values)) for agents, cells in (_GLANCE, _LOOK))
    some = values[:, :: -(-values.shape[1] // few)]
    if not len(changes := changes_of(some)):
        return None
    notch, root = (max(least, z * changes.size**-0.5) for least, z in (_NOTCH, _SECOND_ROOT))
    notched = notches(periodograms(changes).sum(axis=0))[: len(values) // 3 + 1].max() > notch
    slowed = second_roots(some).sum() > root * len(changes)
    if not (notched or slowed):
        return None
    from netsway.data.screening.boxcar import find_boxcar
    from netsway.data.screening.exponential import find_exponential
    from netsway.data.screening.turns import in_turns

    if not len(agents := typical_agents(values, many)):
        return None
    boxcar = find_boxcar(values[:, agents]) if notched else None
    found = boxcar or (find_exponential(values, agents) if slowed else None)
    return None if found and in_turns(changes_of(values[:, agents])) else found
