"""From the sums of two periods to the evidence, in nats, that some ties differ between them."""

from itertools import pairwise

import numpy as np

from netsway.analysis.changes.tie_scores import Watch
from netsway.arrays import Array, Indices, Vector
from netsway.inference.search.shortlist import find, mirrored

_RATES = (0.05, 0.25, 0.7, 1.6)  # Changed ties a listener, on average.
# No model is exact, so that with enough data any two periods differ a little: by this share of a
# tie's own weight, plus this share of the usual weight.
_OWN_SLACK, _USUAL_SLACK = 0.08, 0.04
_AIMED = 0.85  # The prior chance that a change from a known network is of the likeliest kind.
_EXACT_SLACK = 1 / 4  # Of that variance, for voters on a known network: nothing is approximated.
# The prior variance of a change. A tie vanishes half the time. Beside that, in squares of the usual
# weight: a tie that stays moves by about 0.45 of it, and a new one has about 0.8.
_VANISHES, _MOVES, _APPEARS = 0.5, 0.2, 0.6
_SHOWN = 0.8  # The share of a change that shows while the later period is partly before it.
_NEW_WEIGHT = 0.8  # Of the usual weight: a new tie shares its listener with the old ones.
_AIMED_SPREAD = 0.25  # The standard deviation of the likeliest change, as a share of its size.
_MOST_NATS = 40  # For one tie, so that the product of two factors fits in float32.
_LEAST_VARIANCE = 0.75  # Of a score, as a share of the model's: a few errors may be small by luck.
_SHORTEST_SIDE = 5  # Distinct times, however many runs share them.
_TELLING = 4  # A contrast with more than this many times a change's variance says nothing.
_WILDEST = 4**2  # The most that one tie's squared z-score adds to the overdispersion.
_SERIAL = 1.2  # Scores' variance over their information. A fit that misses nothing stays below it.
_FEWEST_CONTRASTS = 4  # For a median that one change does not move.
# Overdispersion is measured on this many periods or more. Pairs of them are merged, to show what
# is slower, while there are the second number.
_FEWEST_PERIODS, _MERGED_FROM = 8, 32
_NEAR, _FEWEST_NEAR = 5, 4  # The near periods on each side of a cut: a fifth of all, and 4 or more.
_CELLS = 2**13  # Pairs of a cut and a tie at work at once.


def estimate(sums: Array) -> tuple[Array, Array]:
    """Return each weight's excess over the network's, and its variance, from sums [..., 4, tie]."""
    information = sums[..., 1, :] + 1e-9
    variance = np.maximum(sums[..., 2, :], _LEAST_VARIANCE * information) / information**2
    return sums[..., 0, :] / information, variance + (sums[..., 3, :] / information) ** 2


def _difference(before: Array, after: Array) -> tuple[Array, Array]:
    (first, first_variance), (second, second_variance) = estimate(before), estimate(after)
    return second - first, first_variance + second_variance


def contrast(before: Array, after: Array) -> tuple[Array, Array]:
    """Return each weight's rise from one period to the other, and its variance.

    Serially correlated scores show a fit that misses something. Their long-run variance is then
    only roughly known, and among thousands of pairs a tenth too little passes for many faint
    changes. Most pairs do not change, so their spread sets the scale (the empirical null; Efron,
    2004). It may exceed 1 by as much as the correlation raised the variance already, and no more.
    """
    rise, variance = _difference(before, after)
    information, long_run = (before[..., k, :].sum(-1) + after[..., k, :].sum(-1) for k in (1, 2))
    if (serial := long_run > _SERIAL * information).any():
        known = (before[..., 1, :] > 0) & (after[..., 1, :] > 0)
        squares = np.minimum(rise * rise / variance, _WILDEST) * known
        spread = squares.sum(axis=-1) / np.maximum(known.sum(axis=-1), 1)
        most = np.where(serial, long_run / (information + 1e-9), 1)
        variance *= np.clip(spread, 1, most)[..., None]
    return rise, variance


class Judge:
    """Weighs "some listeners changed a tie" against "every weight is nearly what it was".

    With `from_network` the earlier period is known to follow the watched network. The likeliest
    changes are then that one of its ties vanishes, or that a tie of the usual weight appears.
    """

    def __init__(self, watch: Watch, from_network: bool = False) -> None:
        net, listener, weight = watch.network, watch.listener, watch.weight
        usual, self.tied = watch.usual, weight != 0
        self.slack = (_OWN_SLACK * np.abs(weight) + _USUAL_SLACK * usual) ** 2
        if from_network and net.binary and net.dynamics.linear:
            self.slack *= _EXACT_SLACK
        self.size = _VANISHES * weight**2 + usual**2 * np.where(self.tied, _MOVES, _APPEARS)
        whole = np.where(self.tied, -weight, _NEW_WEIGHT * usual)
        self.likeliest = _SHOWN * whole if from_network else None
        # Half of a listener's chance goes to their ties, and half to everybody else.
        ties = np.bincount(listener, self.tied, len(net.agents))[listener]
        self.prior = 0.5 / np.where(self.tied, ties, np.maximum(len(net.agents) - 1 - ties, 1))
        self.rates = np.sort(np.array([*_RATES, 1 / len(net.agents)], np.float32))
        reverse = find(watch.keys, mirrored(watch.keys, len(net.agents)))
        self.one_way = np.flatnonzero(reverse > np.arange(len(reverse)))
        self.back = reverse[self.one_way]

    def by_tie(self, rise: Array, variance: Array) -> Array:
        """Return each tie's log Bayes factor for a change."""
        same, other = variance + self.slack, variance + self.slack + self.size
        factors = (rise * rise * (1 / same - 1 / other) + np.log(same / other)) / 2
        if self.likeliest is None:
            return factors
        other = same + (_AIMED_SPREAD * self.likeliest) ** 2
        aimed = (
            rise * rise / same - (rise - self.likeliest) ** 2 / other + np.log(same / other)
        ) / 2
        return np.maximum(factors + np.log(1 - _AIMED), aimed + np.log(_AIMED))

    def evidence(self, rise: Array, variance: Array) -> Vector:
        """Return the log Bayes factor of each row of `contrast`, at the best rate of changes.

        Ties may change one by one, or together with the ties that return them.
        """
        factors = np.exp(np.minimum(self.by_tie(rise, variance), _MOST_NATS), dtype=np.float32)
        single = (factors - 1) * self.prior.astype(np.float32)
        paired = factors[..., self.one_way] * factors[..., self.back] - 1
        paired *= np.sqrt(self.prior[self.one_way] * self.prior[self.back])
        best = np.full(rise.shape[:-1], -np.inf)
        for odds in (single, paired):
            last = np.zeros(())
            for rate in self.rates:
                # `log` is vectorised on more processors than `log1p`.
                nats = np.log(1 + rate * odds).sum(axis=-1)
                best = np.maximum(best, nats)
                if (nats <= last).all():  # It is concave in the rate, so it only falls from here.
                    break
                last = nats
        return best

    def overdispersion(self, sums: Array) -> float:
        """Return how many times more neighbouring periods [period, 4, tie] differ than they should.

        A change is one step among many, which the median ignores. A model that misses something
        slow shows everywhere.
        """
        worst = 1.0
        while len(sums) >= _FEWEST_PERIODS:
            rise, variance = _difference(sums[:-1], sums[1:])
            telling = variance < _TELLING * self.size
            squares = np.minimum(rise * rise / (variance + self.slack), _WILDEST) * telling
            counts = telling @ self.prior
            if (counts > 0).sum() >= _FEWEST_CONTRASTS:
                ratios = (squares @ self.prior)[counts > 0] / counts[counts > 0]
                worst = max(worst, float(np.median(ratios)))
            if len(sums) < _MERGED_FROM:
                break
            sums = sums[: len(sums) // 2 * 2 : 2] + sums[1::2]
        return worst


def strongest_cut(
    totals: Array, bounds: Indices, judge: Judge, overdispersion: float, low: int, high: int
) -> tuple[int, float]:
    """Return the likeliest change between periods `low` and `high`, and its evidence.

    `totals` are running sums. Each bound is tried on all the periods, and on the near ones only,
    which shows a change that was later undone.
    """
    cuts = np.arange(low + 2, high - 1)
    sides = np.minimum(bounds[cuts] - bounds[low], bounds[high] - bounds[cuts])
    if not len(cuts := cuts[sides >= _SHORTEST_SIDE]):
        return low, -np.inf
    reach = np.array([[high - low], [max((high - low) // _NEAR, _FEWEST_NEAR)]])
    starts, ends = np.maximum(cuts - reach, low), np.minimum(cuts + reach, high)
    evidence, size = np.zeros(len(cuts)), max(_CELLS // totals.shape[2], 1)
    for first in range(0, len(cuts), size):
        at = totals[cuts[part := slice(first, first + size)]]
        rise, variance = contrast(at - totals[starts[:, part]], totals[ends[:, part]] - at)
        evidence[part] = judge.evidence(rise, overdispersion * variance).max(axis=0, initial=0)
    return int(cuts[evidence.argmax()]), float(evidence.max() / overdispersion)


def running(sums: Array) -> None:
    """Turn the sums of each period into running totals, in place."""
    for earlier, later in pairwise(sums):  # `cumsum` is slow along a first axis.
        later += earlier


def suspects(
    sums: Array, bounds: Indices, judge: Judge, overdispersion: float, bar: float
) -> list[int]:
    """Return the bounds between periods at which the ties seem to change (binary segmentation)."""
    running(totals := np.concatenate([np.zeros_like(sums[:1]), sums]))

    def within(low: int, high: int) -> list[int]:
        cut, evidence = strongest_cut(totals, bounds, judge, overdispersion, low, high)
        # The change itself may lie in the period on either side.
        return [*within(low, cut - 1), cut, *within(cut + 1, high)] if evidence >= bar else []

    return within(0, len(sums))
