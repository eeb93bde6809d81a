"""Friends who are alike in how readily they adopt look like contagion, but not in their timing.

Contagion acts from a source to a listener, and afterward. Likeness also links people who have no
such tie, and links a pair whoever is first. So if adopters nearby who are no sources foretell
adoptions, a source's earlier adoption must count for more than a placebo. On a one-way tie, that is
the source's later adoption. On a mutual tie the listener may have caused that, so the placebo is
an adoption in the same step.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.events import NEVER
from netsway.inference.families.adoption.hazards import RiskSet
from netsway.inference.families.adoption.record import order_of
from netsway.inference.pooled.design import as_shares
from netsway.model.parameters import Contagion

# A z-score that chance passes in 1 table of 5. With 1 in 10, likeness was found in up to a quarter
# of the tables. With no bar, contagion on mutual ties is mostly lost, since their placebo is weak.
_SUSPECT = 0.84
_SHOWN = 1.645  # A z-score that likeness alone passes in 1 table of 20.
_FOLLOWED = 6  # Sources a person on the way to sources' sources, which keeps those to 36.


def likeness_explains(
    rows: RiskSet, ties: csr_array, memory: Contagion, covariates: Sequence[Vector]
) -> bool:
    """Whether people near each other are alike, and timing shows no contagion beyond that."""
    if rows.has_own_levels:
        return False  # Each person's own baseline holds their readiness.
    return bool(
        _likeness(rows, ties, memory, covariates) > _SUSPECT
        and _after_less_placebo(rows, ties, memory) < _SHOWN
    )


def _likeness(
    rows: RiskSet, ties: csr_array, memory: Contagion, covariates: Sequence[Vector]
) -> float:
    """Return the z-score of exposure to one's listeners and sources' sources, given the sources."""
    few = _thinned(ties, np.argsort(order_of(rows.record.data)))
    near = csr_array(few @ few + few.T)
    near = csr_array(near - near.multiply(ties > 0)).tocoo()
    kept = (near.row != near.col) & (near.data > 0)
    near = csr_array((near.data[kept], (near.row[kept], near.col[kept])), ties.shape)
    fit = rows.regress([rows.exposure(one, memory) for one in (near, ties)], covariates)
    return float(fit.coefficients[0] / fit.errors[0])


def _thinned(ties: csr_array, place: Indices) -> csr_array:
    """Keep a few sources a listener, picked by a hash of both ends' places."""
    listed = ties.tocoo()
    luck = np.sin(place[listed.row] * len(place) + place[listed.col]) * 1e4 % 1
    order = np.lexsort((luck, listed.row))
    kept = order[np.arange(len(order)) - ties.indptr[listed.row[order]] < _FOLLOWED]
    return as_shares(
        csr_array((listed.data[kept], (listed.row[kept], listed.col[kept])), ties.shape)
    )


def _after_less_placebo(rows: RiskSet, ties: csr_array, memory: Contagion) -> float:
    """Return the z-score by which pairs go together more after a source's adoption than otherwise.

    Under likeness, two people's residuals have a covariance in proportion to the product of their
    chances, whichever is first. Mutual friends are the more alike, so each kind of tie has a ratio
    of its own. The two differences are weighed by their precision.
    """
    group, listed = rows.record.group, ties.tocoo()
    mutual = csr_array(ties.multiply(ties.T > 0))
    one_way = csr_array(ties - mutual)
    inside = (listed.data * (group[listed.row] == group[listed.col]), (listed.row, listed.col))
    within = csr_array(csr_array(inside, ties.shape).multiply(ties.T > 0))
    within = csr_array(within + within.T) / 2
    lagged = [(one, one**2) for one in (one_way, csr_array(one_way.T), mutual)]
    # In one step, both directions of a tie hold the same product.
    together = mutual, csr_array(mutual.multiply(mutual + mutual.T))
    # By ties and timing, the sums of products of residuals, of chances and of variances.
    sums, excess = np.zeros((4, 3)), 0.0
    for now, past, waiting in _steps(rows, memory):
        for k, ((weights, squares), other) in enumerate(
            zip([*lagged, together], [past, past, past, now], strict=True)
        ):
            heard = weights @ other[0], weights @ other[1], squares @ other[2]
            sums[k] += (now * heard).sum(axis=1)
        # Within a step, each one's chance must leave out the other's adoption. For a of a group's
        # n, it is (a - 1) / (n - 1) beside an adopter, and a pair's is a (a - 1) / n (n - 1).
        pairs = (1 - now[1]) / np.maximum(waiting - 1, 1) * (within @ (waiting > 0))
        sums[3, 0] += pairs @ (2 * now[0] + now[1])
        excess += pairs @ now[1]
    sums[3, 1:] *= round(1 - excess / (sums[3, 1] + 1e-300), 9)  # 0 if no two adopt in one step.
    products, chances, variances = sums.reshape(2, 2, 3)[(sums > 0)[:, 2].reshape(2, 2).all(1)].T
    precision = 1 / (variances / chances**2).sum(axis=0)
    after, placebo = products / chances
    return float((after - placebo) @ precision / np.sqrt(precision.sum() + 1e-300))


def _steps(rows: RiskSet, memory: Contagion) -> Iterator[tuple[Matrix, Matrix, Array]]:
    """Yield each sample's [residual, chance, variance] by agent, and their sums under the memory.

    The third part is how many wait in each one's group, or 0 for those who do not.
    """
    lists, group = rows.record.lists, rows.record.group
    order = np.argsort(lists.run, kind="stable")
    ends = lists.run[order].searchsorted(np.arange(len(lists.length) + 1))
    kept = memory.fading ** np.array([[1], [1], [2]])
    for length, (first, end) in zip(lists.length, pairwise(ends), strict=True):
        own, last = order[first:end], np.full(len(group), length)
        adopts, real = np.zeros(len(group), bool), lists.step[own] != NEVER
        last[lists.agent[own]] = np.where(real, lists.step[own], lists.until[own])
        adopts[lists.agent[own]] = real
        past = np.zeros((3, len(group)))
        for step in range(length + 1):
            now, waiting = _residuals(step, last, adopts, group)
            yield now, past, waiting
            past = kept * past
            if (begun := step - memory.latency) >= 0:
                past += _residuals(begun, last, adopts, group)[0] if memory.latency else now
            if (over := begun - memory.contagious) >= 0:
                past -= kept**memory.contagious * _residuals(over, last, adopts, group)[0]


def _residuals(step: float, last: Indices, adopts: Array, group: Indices) -> tuple[Matrix, Array]:
    at_risk, adopted = last >= step, (last == step) * adopts
    waiting = np.bincount(group, at_risk)[group] * at_risk
    chance = np.bincount(group, adopted)[group] * at_risk / np.maximum(waiting, 1)
    return np.array([adopted - chance, chance, chance * (1 - chance)]), waiting
