"""From one round's search to the next round's priors, and to the model's evidence."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.search.fit import FALLING, Fit, P
from netsway.inference.search.leaders import leader_prior
from netsway.inference.search.priors import TiePrior
from netsway.inference.search.sets import Found
from netsway.inference.search.shortlist import Shortlist
from netsway.runtime.jit import kernel

_SUREST = 1e13  # No Bayes factor counts for more.
_INERTIA = 0.4  # The share of the last round's log Bayes factor that a damped one keeps.
_OVERSHOOT = 0.3  # In the log of the number of ties: a larger step of their prior is halved.
_PASSES = 3  # Of the ties' prior over one round's evidence.


def learnt(fit: Fit[P], found: Found, measures: Matrix, moving: Array, scarce: bool) -> Fit[P]:
    """Return the fit with the search's results, and the priors that they teach."""
    listed, chance = fit.shortlist, fit.probability
    present, absent, weight, variance, coefficient = found.ties
    evidence = np.empty(len(chance))
    searched = _bayes_factors(listed.pair, present, absent, fit.odds, evidence)
    if fit.round >= 2 and fit.noise_drop < FALLING and not scarce:
        # Undamped, a listener's ties and their odds chase each other from round to round.
        evidence *= np.where(fit.evidence == 1, 1, fit.evidence / evidence) ** _INERTIA
    tie_prior, odds, probability = fit.tie_prior.learn(listed, evidence, chance, _PASSES)
    if fit.round and abs(math.log((probability.sum() + 5) / (searched + 5))) > _OVERSHOOT:
        # Alike sources each have evidence only given the others. Raising them all overshoots.
        tie_prior = replace(tie_prior, rates=np.sqrt(tie_prior.rates * fit.tie_prior.rates))
        odds, probability = np.sqrt(odds * fit.odds), (probability + present) / 2
    weights, spread = fit.weight_prior.learn(listed, probability, found.moments, fit.spread)
    pooled = fit.likelihood.terms.pooled
    term_prior = fit.term_prior.learn(found.terms, found.term_covariance, pooled)
    moved = np.abs(term_prior.mean - fit.term_prior.mean) / term_prior.covariance.diagonal() ** 0.5
    shift, fresh = _progress(
        chance, fit.coefficient, fit.odds, found.ties, probability, found.member
    )
    # A wide search on scarce data is too noisy to settle.
    settling = fit.round < 9 and (not scarce or listed.roster.candidates is not None)
    leaders = float(leader_prior(fit).log_normaliser @ moving)
    return fit.replace(
        evidence=evidence,
        probability=probability,
        weight=weight,
        variance=variance,
        coefficient=coefficient,
        odds=odds,
        member=found.member,
        terms=found.terms,
        tie_prior=tie_prior,
        weight_prior=weights,
        term_prior=term_prior,
        spread=spread,
        error=np.maximum(found.fit[0], 0) * fit.noise,
        freedom=measures[0] - found.fit[1],
        scored=_Bound(listed, fit.odds, fit.tie_prior, leaders, found, measures[1], moving),
        round=fit.round + 1,
        unsettled=max(shift, weights.shape != fit.weight_prior.shape) * settling,
        drift=float(moved.max(initial=0)),
        newcomers=fresh,
        draws=None,
    )


@dataclass(frozen=True, eq=False)
class _Bound:
    """The score of a round: the mean log likelihood, less the divergence from the prior.

    Only the `moving` listeners count, since a constant fits any model exactly. It keeps only the
    priors of the fit before the round, whose other arrays are as large again.
    """

    listed: Shortlist
    odds: Vector
    tie_prior: TiePrior
    leaders: float  # The sum of `LeaderPrior.log_normaliser`.
    found: Found
    offset: Vector
    moving: Array

    @cached_property
    def evidence(self) -> float:
        listed, present = self.listed, self.found.ties[0]
        none = np.maximum(1 - listed.by_pair(present), 0)
        divergence = present @ np.log(present / self.odds + 1e-200) + none @ np.log(none + 1e-200)
        divergence += np.log1p(listed.by_pair(self.odds)).sum() + self.leaders
        if len(listed):
            rate, missed = self.tie_prior.rates[:2].sum(), self.tie_prior.missed
            unlisted = listed.roster.count - len(none)
            divergence += unlisted * math.log((1 + rate) / (1 + rate * missed))
        return float((self.found.fit[2] + self.offset) @ self.moving - divergence)

    @property
    def complexity(self) -> float:
        return max(float((self.offset - self.found.fit[3] / 2) @ self.moving - self.evidence), 0.0)


@kernel
def _bayes_factors(
    pair: Indices, present: Vector, absent: Vector, odds: Vector, out: Vector
) -> float:
    """Write each candidate's odds against no tie, over its prior odds. Return the sum of `present`.

    The variants of a sure tie are capped together, so that they keep their order.
    """
    first, total = 0, 0.0
    while first < len(pair):
        last, any_variant, none, prior = first, 0.0, 0.0, 0.0
        while last < len(pair) and pair[last] == pair[first]:
            share = max(present[last], 1e-300)
            any_variant, none = any_variant + share, none + absent[last] * share
            prior, last = prior + odds[last], last + 1
        none = max(none / any_variant, any_variant / max(_SUREST * prior, 1e-200))
        for e in range(first, last):
            out[e] = max(present[e] / max(none * odds[e], 1e-300), 1 / _SUREST)
        first, total = last, total + any_variant
    return total


@kernel
def _progress(
    chance: Vector, size: Vector, odds: Vector, found: Matrix, probability: Vector, member: Array
) -> tuple[float, float]:
    """Return `Fit.unsettled` and `Fit.newcomers`. The first three are from before the round.

    A tie that only the new prior makes likely joins `member`, where the next search starts.
    """
    ties = gained = total = grown = fresh = 0.0
    for e in range(len(chance)):
        ties, gained = ties + probability[e], gained + probability[e] - chance[e]
        total, grown = total + found[4, e], grown + found[4, e] - size[e]
        fresh += (found[0, e] > 0.9) & (chance[e] == 0) & (odds[e] < 0.2)
        member[e] |= (probability[e] > 0.8) & (found[0, e] < 0.5)
    return max(abs(gained) / (ties + 30), abs(grown) / (total + 3)), fresh / (ties + 1)
