"""What the other ties say of each one: returned ties, popular sources, and friends of friends."""

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Indices, Vector
from netsway.inference.constants import PART
from netsway.inference.search.priors import TiePrior
from netsway.inference.search.shortlist import VARIANTS, Roster, Shortlist

# The rise in a tie's log odds for each common friend, and for each other source of its listener.
# The second is for groups in which all have about as many: `TiePrior` allows only for the reverse.
_SLOPES = np.linspace(-2, 4, 25), np.linspace(-1, 0, 11)
_SLOPE_SPREAD = 1.5  # Of their normal prior, around 0.
_MOST_COMMON = 2.0  # Further common friends add nothing, or cliques would feed on themselves.
_PASSES = 40  # The prior starts afresh here, and moves only a little in each.


def tie_odds(keys: Indices, roster: Roster, evidence: Vector, probability: Vector) -> Vector:
    """Return each listed tie's log prior odds, learnt from the log Bayes factors of all.

    Where ties are undirected, both are about the pair.
    """
    listed, sides = Shortlist(keys * VARIANTS, roster), 1 + roster.undirected
    ties = csr_array((probability, (listed.listener, listed.source)), (roster.agents,) * 2)
    ties, sources = ties.maximum(ties.T), listed.by_listener(probability)
    common = np.minimum((ties @ ties)[listed.listener, listed.source], _MOST_COMMON)
    others = sum(sources[end] - probability for end in (listed.listener, listed.source)[:sides])
    features = common, others - np.mean(others)

    prior, factors, lifts = TiePrior.start(roster), np.exp(evidence), np.ones((2, len(keys)))
    for _ in range(2):
        # The prior takes each direction's evidence apart, and counts it in the other's odds.
        each = (factors * lifts.prod(axis=0)) ** (1 / sides)
        prior, odds, _ = prior.learn(listed, each, probability, _PASSES)
        odds = odds / each if roster.undirected else odds
        for k, (slopes, feature) in enumerate(zip(_SLOPES, features, strict=True)):
            tried = np.exp(np.outer(slopes, feature))
            tried /= (tried.sum(axis=1, keepdims=True) + roster.count - len(keys)) / roster.count
            lifted = odds * lifts[1 - k] * tried
            fits = (np.log1p(lifted * factors) - np.log1p(lifted)).sum(axis=1) / 2
            fits -= PART * (slopes < 0)  # Rival sources push each other out, which looks the same.
            lifts[k] = tried[np.argmax(fits - (slopes / _SLOPE_SPREAD) ** 2 / 2)]
    return np.log(odds * lifts.prod(axis=0) + 1e-300)
