"""The rate of adopting alone: a product of factors by person, period, group and run.

Each factor is gamma with the mean 1 (Clayton, 1991), and with a variance that the data choose. So
it vanishes where nothing differs, and takes up a common trend where there is one.
"""

import numpy as np
from scipy.special import gammaln

from netsway.arrays import Array, Indices, Vector
from netsway.inference.families.adoption.exposure import recent
from netsway.inference.families.adoption.record import Record

_SHAPES = np.geomspace(0.2, 200, 13)  # From wildly unequal to within 7% of each other.
_STRETCH = 4  # Steps. Trends last, so a run's stretches have factors too, besides its steps.
_CROWD_MEMORIES = (0.0, 0.8)  # Adoptions by anyone, just now and of late, may draw others on.
_STAGES = 10  # Of a run, by the share who have adopted.


def drawn_factors(counts: Array, due: Array, rng: np.random.Generator) -> tuple[Vector, float]:
    """Draw factors, given each one's count and what it would be at 1. Also return their shape.

    The shape comes first, from the negative binomial likelihood, with the factors integrated out.
    """
    if np.count_nonzero(due) < 2:
        return np.ones(len(due)), np.inf
    seen = np.bincount(counts.astype(np.int64))
    sizes = np.flatnonzero(seen)
    fits = (gammaln(_SHAPES[:, None] + sizes) - gammaln(_SHAPES[:, None])) @ seen[sizes]
    logs = np.log1p(due / _SHAPES[:, None])
    fits -= logs @ counts + _SHAPES * logs.sum(axis=1) + np.log(_SHAPES) * counts.sum()
    shape = _SHAPES[(fits + rng.gumbel(size=len(fits))).argmax()]
    return np.maximum(rng.gamma(shape + counts) / (shape + due), 1e-6), float(shape)


class Baseline:
    """The state of these factors in the chain. An agent's rate in a cell is `person * cells`."""

    def __init__(self, record: Record) -> None:
        self._record, self._levels = record, _levels(record)
        self._factors = [np.ones(level.max() + 1) for level in self._levels]
        self.person = np.ones(len(record.group))
        self.usual = (len(record.adopter) + 0.5) / (record.at_risk(self.person).sum() + 1)
        self.cells = np.full(record.shape, self.usual)

    @property
    def at_adoptions(self) -> Vector:
        return self.person[self._record.adopter] * self.cells.ravel()[self._record.adoption_cell]

    def redraw(self, own: Array, speed: Vector, rng: np.random.Generator) -> Array:
        """Redraw all, given each adoption's `own` hits. Return those due in each run at speed 1."""
        record, cells = self._record, self.cells.ravel()
        pace = speed[record.sample_run, None]
        due = record.time_at_risk(self.cells * pace)
        self.person = drawn_factors(np.bincount(record.adopter, own, len(due)), due, rng)[0]
        at_risk = record.at_risk(self.person)
        exposed = (at_risk * pace).ravel()
        counts = np.bincount(record.adoption_cell, own, len(cells))
        cells *= rng.gamma(counts.sum() + 0.5) / (cells @ exposed + 1e-300)
        for number, level in enumerate(self._levels):
            cells /= self._factors[number][level]
            sums = np.bincount(level, counts), np.bincount(level, cells * exposed)
            self._factors[number] = drawn_factors(*sums, rng)[0]
            cells *= self._factors[number][level]
        return np.bincount(record.sample_run, (self.cells * at_risk).sum(axis=1))


def _levels(record: Record) -> list[Indices]:
    """Return each factor's level in each cell. Factors that say the same appear once."""
    data, (samples, groups) = record.data, record.shape
    run, group = record.sample_run[:, None], np.arange(groups)
    age = np.arange(samples)[:, None] - data.starts[run]
    date = np.rint((data.times - data.times.min()) / data.period).astype(np.int64)[:, None]
    everyone = np.bincount(record.group)
    stage = (_STAGES * (1 - record.at_risk(np.ones(everyone.sum())) / everyone)).astype(np.int64)
    adoptions = record.adoptions + record.at_start
    crowd = [np.rint(2 * np.log2(1 + recent(adoptions, age, kept))) for kept in _CROWD_MEMORIES]
    stretch = (np.arange(samples)[:, None] - age % _STRETCH) * groups + group
    levels: list[Indices] = []
    for labels in (
        group,
        run,
        run * groups + group,
        date,
        date * groups + group,
        age,
        stage,
        *crowd,
        stretch,
        np.arange(samples)[:, None],
        np.arange(samples * groups).reshape(-1, groups),
    ):
        level = np.unique(np.broadcast_to(labels, record.shape).ravel(), return_inverse=True)[1]
        if level.any() and not any(np.array_equal(level, other) for other in levels):
            levels.append(level)
    return levels
