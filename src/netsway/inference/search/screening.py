"""Pick, among all of a listener's possible sources, the few that are worth weighing."""

import math
from statistics import NormalDist
from typing import Generic, NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.inference.search.fit import Fit, Likelihood, Listeners, P
from netsway.inference.search.priors import TiePrior
from netsway.inference.search.shortlist import VARIANTS, Roster, delay_of
from netsway.runtime.jit import kernel, subroutine

_BARRED = np.float32(-1e30)
_NO_BAR = -1e20
_SHRUNK = 1.3  # A match is a tie's z-score over this, if other sources explain 40% of its source.
# Where a listener's number of sources is in doubt, that swamps a weight's variance, and ties seem
# to have z-scores of 0. What a screen picked by luck would then count as evidence, at no cost.
_LEAST_Z = 1.0
_ALWAYS = 4.0  # A z-score that is listed however small the weight, since the prior may be wrong.


class Screening(NamedTuple, Generic[P]):
    likelihood: Likelihood[P]
    rows: Listeners
    roster: Roster
    prior: TiePrior
    width: int
    bars: Vector  # In nats, by listener: what a candidate's fit and popularity must reach.


def screen_block(panel: P, task: Screening[P]) -> Indices:
    """Return the keys of the candidates that best match what each listener's fit leaves over."""
    likelihood, rows, roster, prior, width, bars = task
    allowed, only = prior.allowed, roster.candidates is not None
    matches = likelihood.match(panel, rows, int(delay_of(allowed[-1])) + 1)
    odds = np.log(prior.variants[allowed, None] * prior.popularity).astype(np.float32)
    named = roster.forbidden if roster.candidates is None else roster.candidates
    starts = named.searchsorted(np.arange(rows.agent[0], rows.agent[-1] + 2) * roster.agents)
    keys = np.full((len(rows.agent), width), -1)
    scratch = np.empty(roster.agents, np.float32), np.empty(width, np.float32)
    best_matches(matches, rows, allowed, odds, bars, Named(named, starts, only), *scratch, keys)
    return keys[keys >= 0]


def hopeless_below(fit: Fit[P], odds: float) -> Vector:
    """Return each listener's z²/2 under which a new tie would have less than these odds.

    Real ties have z-scores of mean μ and variance 1 + a, so a tie's log Bayes factor is
    z²/2 - (z - μ)² / 2(1 + a) - log(1 + a)/2. Only long series rule much out.
    """
    listed = fit.shortlist
    if not (len(listed) and fit.likelihood.matches_are_z_scores):
        return np.full(len(fit.noise), _NO_BAR)
    variances = listed.by_listener(fit.probability * fit.variance) + 1e-200
    a = np.maximum(fit.spread**2 * listed.by_listener(fit.probability) / variances - 1, 1e-9)
    square = a / fit.weight_prior.variation**2  # μ²
    needed = np.log((1 + a) * (odds / fit.tie_prior.rates[:2].sum()) ** 2)
    z = (np.sqrt((1 + a) * np.maximum(square + a * needed, 0)) - np.sqrt(square)) / (a * _SHRUNK)
    return np.where(z > 0, np.minimum(z, _ALWAYS) ** 2 / 2, _NO_BAR)


def missed_by(fit: Fit[P], likely: Array, share: float) -> float:
    """Return the mean Bayes factor of the ties left over when the best `share` are listed.

    That is the chance that a real tie's z-score misses the cut, over the chance for no tie.
    """
    spread, variance = fit.spread[fit.shortlist.listener[likely]], fit.variance[likely]
    if not (len(spread) and 0 < share < 1):
        return 0.0
    ratios = np.sort(spread**2 / np.maximum(variance, 1e-300))
    width = math.sqrt(max(ratios[len(ratios) // 2], 1))  # Of such z-scores.
    mean = max(math.sqrt(width**2 - 1) / fit.weight_prior.variation, _LEAST_Z)
    normal = NormalDist()
    return normal.cdf((normal.inv_cdf(1 - share) - mean) / width) / (1 - share)


class Named(NamedTuple):
    """The ties that a roster names, and where each listener's begin."""

    keys: Indices
    starts: Indices
    only: bool  # Whether these are the only ones allowed, or else the ones forbidden.


@kernel
def best_matches(
    matches: Array,
    rows: Listeners,
    variants: Indices,
    log_odds: Array,
    bars: Vector,
    named: Named,
    scores: Array,
    heap: Array,
    keys: Indices,
) -> None:
    """Write the keys of each listener's likeliest candidates that are allowed and not yet listed.

    `matches` is [delay, listener, source], and `log_odds` is [one of `variants`, source].
    """
    agents = len(scores)
    for k in range(len(keys)):
        first, squares = rows.agent[k] * agents, np.float32(0)
        for j in range(agents):
            squares += matches[0, k, j] * matches[0, k, j]
        scale = np.float32(agents / (2 * squares + 1e-30))  # Half the square of a z, in nats.
        for place in range(len(heap)):  # Missed ties widen the z-scores, and must not hide by that.
            heap[place] = bars[k] * min(2 * scale, 1)
        for v in range(len(variants)):
            line, sign = matches[variants[v] >> 1, k], np.float32(1 - 2 * (variants[v] & 1))
            for j in range(agents):
                match = max(sign * line[j], np.float32(0))
                scores[j] = match * match * scale + log_odds[v, j]
            scores[rows.agent[k]] = _BARRED
            for e in range(rows.starts[k], rows.starts[k + 1]):
                if rows.variant[e] == variants[v]:
                    scores[rows.source[e]] = _BARRED
            ties = named.keys[named.starts[k] : named.starts[k + 1]]
            for e in range(0 if named.only else len(ties)):
                scores[ties[e] - first] = _BARRED
            least = heap[0]
            for e in range(len(ties) if named.only else agents):
                j = ties[e] - first if named.only else e
                if scores[j] > least:
                    _replace_least(heap, keys[k], scores[j], (first + j) * VARIANTS + variants[v])
                    least = heap[0]


@subroutine
def _replace_least(heap: Array, keys: Indices, score: float, key: int) -> None:
    """Put a candidate in the place of a binary heap's root, and sift it down."""
    place = 0
    while 2 * place + 1 < len(heap):
        left, right = 2 * place + 1, min(2 * place + 2, len(heap) - 1)
        child = right if heap[right] < heap[left] else left
        if heap[child] >= score:
            break
        heap[place], keys[place], place = heap[child], keys[child], child
    heap[place], keys[place] = score, key
