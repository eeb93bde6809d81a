"""People who each follow an unrecorded event, after a wait of their own, look like a chain of ties.

But then a follower's date owes nothing to how late the source was in that very run, nor to whether
the source adopted at all. So each person's dates, counted from the event, are dealt into other
runs. That keeps all that waits explain, and ties must foretell clearly more in the real table.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Vector
from netsway.data.events import NEVER, Events
from netsway.data.observations import Observations
from netsway.inference.families.adoption.hazards import RiskSet
from netsway.inference.families.adoption.record import FEWEST_RUNS, order_of
from netsway.model.parameters import Contagion

_DEALS = 6  # Their mean adds a sixth to the variance of the test.
# Kinds of runs, and the runs in one. A follower stays with their source in one deal of so many, so
# finer kinds would hide real ties.
_KINDS, _FEWEST = 12, 5
# Dealing blurs the dates a little, so waits alone foretell up to so much more in the real table.
# That and this z-score are set by the false claims on tables with waits and no ties.
_BLUR, _SHOWN = 1.2, 1.5
_FEWEST_TO_DEAL = FEWEST_RUNS // 2  # As many as are ever held out.
_PLAIN = 6.0  # A z-score that no further deal could undo.
_ORPHANS_SHOWN = 2.5  # The z-score by which orphans are under half as many as among dealt dates.
_MAIN = 0.1  # The least share of a main source. Fainter ties are mostly unlikely ones.
_TURNS = 10  # Of alternating least squares, and of the power method.


def waits_explain(data: Observations, group: Indices, ties: csr_array, memory: Contagion) -> bool:
    """Whether these ties foretell about as much among dealt dates as among the real ones.

    A few runs do not show anyone's usual wait.
    """
    if len(data.runs) < _FEWEST_TO_DEAL:
        return False
    dates, rng, dealt = _Dates(data), np.random.default_rng(0), []

    def signs(run: Indices) -> tuple[float, float, int]:
        rows = RiskSet.of(dates.moved(run), group)
        fit = rows.regress([rows.exposure(ties, memory)])
        return fit.coefficients[0], fit.errors[0], dates.orphans(run, ties)

    real, error, orphans = signs(dates.run)
    for count in range(1, _DEALS + 1):
        dealt.append(signs(dates.dealt(rng)))
        effect, _, due = np.mean(dealt, axis=0)
        score = (real - _BLUR * max(effect, 0)) / (error * math.sqrt(1 + 1 / count))
        if score > _PLAIN:
            return False
    return not (score > _SHOWN or due / 2 - orphans > _ORPHANS_SHOWN * math.sqrt(due / 2))


class _Dates:
    """Adoptions as the date of the run's event, plus the person's wait times the run's stretch."""

    def __init__(self, data: Observations) -> None:
        assert data.events is not None
        self._data, events, real = data, data.events, data.events.step != NEVER
        self.run, self._agent = (part[real].astype(np.int64) for part in (events.run, events.agent))
        self._step, shape = events.step[real], (len(data.runs), len(data.agents))
        self._wait, self._event, self._stretch = _fitted(
            self.run, self._agent, self._step, shape[0]
        )
        self._person = np.argsort(order_of(data))[self._agent]  # Columns' order changes no draw.
        self._kinds = _kinds(csr_array((np.ones(len(self.run)), (self.run, self._person)), shape))

    def dealt(self, rng: np.random.Generator) -> Indices:
        """Return a new run for each adoption. A person's all move on by one turn within a kind."""
        listed, sizes = np.concatenate(self._kinds), np.array(list(map(len, self._kinds)))
        place, ends = np.argsort(listed)[self.run], sizes.cumsum()
        kind = ends.searchsorted(place, "right")
        hands, hand = np.unique(self._person * len(sizes) + kind, return_inverse=True)
        turn = rng.integers(2**30, size=len(hands))[hand]
        return listed[(ends - sizes)[kind] + (place + turn) % sizes[kind]]

    def moved(self, run: Indices) -> Observations:
        """Return the table with each adoption in this run, as late for its person as it was."""
        new, old = (self._event[r] + self._stretch[r] * self._wait for r in (run, self.run))
        step = np.rint(self._step + new - old)
        seen = step < np.diff(self._data.starts)[run]
        return self._data.replace(events=Events.of(run[seen], self._agent[seen], step[seen]))

    def orphans(self, run: Indices, ties: csr_array) -> int:
        """Count the adoptions by people with sources, in runs that all their main sources miss."""
        main = csr_array(ties > _MAIN)
        shape = len(self._data.runs), len(self._data.agents)
        adopted = csr_array((np.ones(len(run)), (run, self._agent)), shape)
        followers = np.count_nonzero(main.sum(axis=1)[self._agent])
        return int(followers - (adopted @ main.T).multiply(adopted).count_nonzero())


def _kinds(adopted: csr_array) -> list[Indices]:
    """Sort runs into kinds by who adopts in them, since like tastes also go missing together.

    The kind that gains most is cut along its principal direction (Boley, 1998), again and again.
    """
    kinds = [_halved(adopted, np.arange(adopted.shape[0]))]
    while len(kinds) < _KINDS and len(halves := max(kinds, key=lambda kind: kind[0])[1]) > 1:
        kinds = [kind for kind in kinds if kind[1] is not halves]
        kinds += [_halved(adopted, half) for half in halves]
    return [np.concatenate(halves) for _, halves in kinds]


def _halved(adopted: csr_array, runs: Indices) -> tuple[float, list[Indices]]:
    """Return the sum of squares that the best cut of these runs explains, and the two sides."""
    if len(runs) < 2 * _FEWEST:
        return -1.0, [runs]
    rows, score = adopted[runs], np.random.default_rng(0).standard_normal(len(runs))
    for _ in range(_TURNS):
        direction = (score - score.mean()) @ rows
        score = rows @ direction / (np.linalg.norm(direction) + 1e-300)
    order, count = np.argsort(score, kind="stable"), np.arange(_FEWEST, len(runs) - _FEWEST + 1)
    gains = (score - score.mean())[order].cumsum()[count - 1] ** 2 / (
        count * (1 - count / len(runs))
    )
    return float(gains.max()), np.split(runs[order], [count[gains.argmax()]])


def _fitted(run: Indices, agent: Indices, step: Array, runs: int) -> tuple[Vector, Vector, Vector]:
    """Return the wait at each adoption, and each run's event and stretch.

    The punctual say most about the event, so each person counts by their precision.
    """

    def mean(values: Vector, level: Indices, weight: Vector, size: int = 0) -> Vector:
        return np.bincount(level, weight * values, size) / (np.bincount(level, weight, size) + 1e-9)

    ones, count = np.ones(len(step)), np.bincount(agent)[agent]
    wait, weight, stretch = 0 * ones, ones, np.ones(runs)
    for _ in range(_TURNS):
        event = mean(step - stretch[run] * wait, run, weight, runs)
        wait = mean((step - event[run]) / stretch[run], agent, stretch[run] ** 2)[agent]
        left = step - event[run] - stretch[run] * wait
        usual = np.mean(left**2) + 1 / 12  # Whole steps hide that much.
        weight = (count + 2) / (np.bincount(agent, left**2 + 1 / 12)[agent] + 2 * usual)
        centred = wait - mean(wait, run, weight)[run]
        # One imagined adoption holds the stretch at 1, to within a half.
        stretch = (np.bincount(run, weight * centred * step, runs) + 4) / (
            np.bincount(run, weight * centred**2, runs) + 4
        )
        stretch = np.clip(stretch, 0.25, 4)
    return wait, mean(step - stretch[run] * wait, run, weight, runs), stretch
