"""Groups that nobody named, but whose members adopt at times of their own.

A fit without them takes their shared trend for ties. Such ties cannot explain all of it: members
still adopt together more than the fit allows. So groups are proposed from who adopts with whom, and
from the roster, and are kept if the fit's residuals show them. Ties leave none, unless missed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Indices, Matrix
from netsway.data.observations import Observations
from netsway.inference.families.adoption.hazards import RiskSet
from netsway.inference.families.adoption.record import (
    FEWEST_RUNS,
    SMALLEST_GROUP,
    Record,
    crossed,
    groups_of,
    order_of,
    roster_ties,
)
from netsway.inference.families.adoption.trends import hits
from netsway.inference.families.spectral import partitions
from netsway.inference.kernels import fading_sum
from netsway.inference.search.shortlist import Roster
from netsway.model.network import Network
from netsway.runtime.pool import Pool

_SHOWN = 3.0  # A z-score. A needless split costs a little power, and a missed one gives false ties.
# A trend too faint to show still biases a test. Halving a group's width leaves a quarter of that.
_BEYOND = 2
_CELLS = 4_000_000  # Steps times groups. No finer groups are tried.
_LASTING = 0.75  # What a trend keeps of itself from step to step.
_SCALINGS = 5  # Turns of fitting the runs' speeds and the known trends.


class Groups(NamedTuple):
    """Each agent's group: as the data best show them, and in a split finer than any they show.

    A trend may shade from one person to the next, so tests compare people within the finest.
    """

    best: Indices
    finest: Indices

    def finer(self, other: "Groups") -> "Groups":
        """Return these, or those of `other` where it has more."""
        return Groups(*(max(pair, key=np.max) for pair in zip(self, other, strict=True)))


def with_hidden_groups(data: Observations, net: Network, roster: Roster) -> Groups:
    """Split the known groups, for as long as what `net` leaves unexplained calls for it."""
    group = groups_of(data, roster)
    if not len(net.edges()):
        return Groups(group, group)
    with Pool():  # It holds BLAS to one thread, as suits these thin matrices.
        return _split(data, net, roster, group)


def _split(data: Observations, net: Network, roster: Roster, group: Indices) -> Groups:
    finest, order, proposed = group, order_of(data), []
    place = np.argsort(order)
    most = min(len(order) // SMALLEST_GROUP * 2, _CELLS // data.starts[-1])
    if len(data.runs) >= FEWEST_RUNS:
        record = Record.of(data, order, group[order])
        proposed += [found[place] for found in partitions(_timing(record), len(order), most)]
    if roster.candidates is not None:
        ties = roster_ties(roster.reordered(order))
        proposed += [found[place] for found in partitions(_nearness(ties), len(order), most)]
    while True:
        splits = [crossed(group, found) for found in proposed]
        splits = [finer for finer in splits if group.max() < finer.max() < most]
        scores = list(map(GroupResiduals(data, net, group).shown, splits)) if splits else [0.0]
        if max(scores) < _SHOWN:
            return Groups(group, finest)
        shown = max(
            finer.max() + 1 for finer, score in zip(splits, scores, strict=True) if score >= _SHOWN
        )
        group = splits[int(np.argmax(scores))]
        finest = max(finest, *(s for s in splits if s.max() < _BEYOND * shown), key=np.max)


class GroupResiduals:
    """The adoptions that a network leaves unexplained, once each known group has its own trend."""

    def __init__(self, data: Observations, net: Network, group: Indices) -> None:
        self._known = record = (rows := RiskSet.of(data, group)).record
        self._exposure, self._alone, self._hits = hits(net, rows)
        self._alone = self._alone + rows.usual / 100  # Everyone can follow a trend.
        seen, run = record.counts(self._hits), record.sample_run
        heard, alone = np.maximum(self._exposure.by_cell(group), 0), record.at_risk(self._alone)
        trend, speed = np.ones(record.shape), np.ones((len(run), 1))
        for _ in range(_SCALINGS):  # Steps of EM, with each factor drawn to 1 by half a hit.
            share = seen / (trend * alone + speed * heard + 1e-300)
            passed = np.bincount(run, (share * speed * heard).sum(axis=1))
            trend = (share * trend * alone + 0.5) / (alone + 0.5)
            speed = ((passed + 0.5) / (np.bincount(run, heard.sum(axis=1)) + 0.5))[run, None]
        self._trend, self._speed, self._seen = trend, speed, seen

    def shown(self, finer: Indices) -> float:
        """Return the z-score with which residuals agree within these groups, at once or in turn.

        Given a known group's adoptions in a step, their split among its parts is multinomial.
        """
        known, record = self._known, Record(self._known.data, self._known.lists, finer)
        parent = known.group[np.unique(finer, return_index=True)[1]]
        merge = csr_array((np.ones(len(parent)), (np.arange(len(parent)), parent)))
        due = self._speed * np.maximum(self._exposure.by_cell(finer), 0)
        due += self._trend[:, parent] * record.at_risk(self._alone)
        share = due / ((due @ merge)[:, parent] + 1e-300)
        residuals = record.counts(self._hits) - share * self._seen[:, parent]
        own = record.counts(self._hits**2)
        squares, second, third = own @ merge, share**2 @ merge, share**3 @ merge
        # Each sum is over pairs of adoptions, so that both have the mean 0.
        at_once = ((residuals**2 - own * (1 - 2 * share)).sum() - (squares * second).sum()) / 2
        variance = ((self._seen**2 - squares) * (second - 2 * third + second**2)).sum() / 2
        earlier = _LASTING * fading_sum(residuals, _LASTING)[:-1]
        in_turn, share = (residuals[1:] * earlier).sum(), share[1:]
        spread = squares[1:] * ((share * earlier**2) @ merge - ((share * earlier) @ merge) ** 2)
        scores = at_once, at_once + in_turn
        # One is added to a variance, or a handful of pairs could be far from normal.
        return float(np.max(scores / np.sqrt(np.array([0, spread.sum()]) + variance + 1)))


def _timing(record: Record) -> Callable[[Matrix], Matrix]:
    """Return the product with the correlations of people's residuals at nearby times."""
    size = len(record.group)
    adopted = np.bincount(record.adopter, minlength=size)
    hazard = record.adoptions / np.maximum(record.at_risk(np.ones(size)), 1)
    person = adopted / (record.time_at_risk(hazard) + 1e-300)
    hazard = record.adoptions / (record.at_risk(person) + 1e-300)
    scale = 1 / np.sqrt(adopted + 1)

    def product(weights: Matrix) -> Matrix:
        for column in (weights := weights * scale[:, None]).T:
            cells = record.counts(column[record.adopter]) - hazard * record.at_risk(person * column)
            forward, back = (fading_sum(c.copy(), _LASTING) for c in (cells, cells[::-1]))
            cells = forward + back[::-1] - cells
            column[:] = np.bincount(record.adopter, cells.ravel()[record.adoption_cell], size)
            column -= person * record.time_at_risk(hazard * cells)
        return weights * scale[:, None]

    return product


def _nearness(ties: csr_array) -> Callable[[Matrix], Matrix]:
    """Return the product with a few steps of a lazy walk along the ties, made symmetric."""
    both = ties + ties.T
    scale = 1 / np.sqrt(both.sum(axis=1) + 1)[:, None]

    def product(weights: Matrix) -> Matrix:
        for _ in range(4):
            weights = (weights + scale * (both @ (scale * weights))) / 2
        return weights

    return product
