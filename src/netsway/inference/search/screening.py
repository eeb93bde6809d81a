"""Pick, among all of a listener's possible sources, the few that are worth weighing."""

from typing import Generic, NamedTuple

import numpy as np

from netsway.arrays import Array, Indices
from netsway.inference.search.fit import Likelihood, Listeners, P
from netsway.inference.search.priors import TiePrior
from netsway.inference.search.shortlist import VARIANTS, Roster, delay_of
from netsway.runtime.jit import kernel, subroutine

_BARRED = np.float32(-1e30)


class Screening(NamedTuple, Generic[P]):
    likelihood: Likelihood[P]
    rows: Listeners
    roster: Roster
    prior: TiePrior
    width: int


def screen_block(panel: P, task: Screening[P]) -> Indices:
    """Return the keys of the candidates that best match what each listener's fit leaves over."""
    likelihood, rows, roster, prior, width = task
    allowed, only = prior.allowed, roster.candidates is not None
    matches = likelihood.match(panel, rows, int(delay_of(allowed[-1])) + 1)
    odds = np.log(prior.variants[allowed, None] * prior.popularity).astype(np.float32)
    named = roster.forbidden if roster.candidates is None else roster.candidates
    starts = named.searchsorted(np.arange(rows.agent[0], rows.agent[-1] + 2) * roster.agents)
    keys = np.full((len(rows.agent), width), -1)
    scratch = np.empty(roster.agents, np.float32), np.empty(width, np.float32)
    best_matches(matches, rows, allowed, odds, Named(named, starts, only), *scratch, keys)
    return keys[keys >= 0]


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
        for place in range(len(heap)):
            heap[place] = _BARRED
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
