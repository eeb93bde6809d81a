"""From one round's search to the next round's priors, and to the model's evidence."""

import math
from dataclasses import replace

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.search.fit import Fit, P
from netsway.inference.search.leaders import leader_prior
from netsway.inference.search.sets import Found

_SUREST = 1e13  # No Bayes factor counts for more.


def learnt(fit: Fit[P], found: Found, measures: Matrix, moving: Array, scarce: bool) -> Fit[P]:
    """Return the fit with the search's results, and the priors that they teach.

    Only the `moving` listeners count toward the score, since a constant fits any model exactly.
    """
    listed, chance = fit.shortlist, fit.probability
    present, absent, weight, variance, coefficient = found.ties
    (error, used, likelihood, mean_error), (steps, offset) = found.fit, measures
    evidence = _bayes_factors(fit, present, absent)
    if fit.round >= 2 and fit.noise_drop < 0.25 and not scarce:
        # Undamped, a listener's ties and their odds chase each other from round to round.
        evidence = np.where(fit.evidence == 1, evidence, evidence**0.6 * fit.evidence**0.4)
    tie_prior, odds, probability = fit.tie_prior.learn(listed, evidence, chance, 3)
    if fit.round and abs(math.log((probability.sum() + 5) / (present.sum() + 5))) > 0.3:
        # Alike sources each have evidence only given the others. Raising them all overshoots.
        tie_prior = replace(tie_prior, rates=np.sqrt(tie_prior.rates * fit.tie_prior.rates))
        odds, probability = np.sqrt(odds * fit.odds), (probability + present) / 2
    weights, spread = fit.weight_prior.learn(listed, probability, weight, variance)
    # The evidence is the mean log likelihood, less the divergence from the prior.
    none = np.maximum(1 - listed.by_pair(present), 0)
    divergence = present @ np.log(present / fit.odds + 1e-200) + none @ np.log(none + 1e-200)
    divergence += np.log1p(listed.by_pair(fit.odds)).sum()
    if len(listed):
        rate, missed = fit.tie_prior.rates[:2].sum(), fit.tie_prior.missed
        divergence += (listed.roster.count - len(none)) * math.log((1 + rate) / (1 + rate * missed))
    divergence += leader_prior(fit).log_normaliser @ moving
    score = float((likelihood + offset) @ moving - divergence)
    term_prior = fit.term_prior.learn(
        found.terms, found.term_covariance, fit.likelihood.terms.pooled
    )
    moved = np.abs(term_prior.mean - fit.term_prior.mean) / np.sqrt(np.diag(term_prior.covariance))
    ties, total = probability.sum(), coefficient.sum()
    shift = max(
        abs(ties - chance.sum()) / (ties + 30), abs(total - fit.coefficient.sum()) / (total + 3)
    )
    # A wide search on scarce data is too noisy to settle.
    settling = fit.round < 9 and (not scarce or listed.roster.candidates is not None)
    fresh = np.count_nonzero((present > 0.9) & (chance == 0) & (fit.odds < 0.2))
    return replace(
        fit,
        evidence=evidence,
        probability=probability,
        weight=weight,
        variance=variance,
        coefficient=coefficient,
        member=found.member | ((probability > 0.8) & (present < 0.5)),
        terms=found.terms,
        tie_prior=tie_prior,
        weight_prior=weights,
        term_prior=term_prior,
        spread=spread,
        odds=odds,
        error=np.maximum(error, 0) * fit.noise,
        freedom=steps - used,
        score=score,
        complexity=max(float((offset - mean_error / 2) @ moving - score), 0.0),
        drift=float(moved.max(initial=0)),
        round=fit.round + 1,
        unsettled=shift * settling,
        newcomers=fresh / (ties + 1),
        draws=None,
    )


def _bayes_factors(fit: Fit[P], present: Vector, absent: Vector) -> Vector:
    """Return each candidate's odds against no tie, over its prior odds.

    The variants of a sure tie are capped together, so that they keep their order.
    """
    listed = fit.shortlist
    any_variant = listed.by_pair(present) + 1e-300
    none = listed.by_pair(absent * (present + 1e-300)) / any_variant
    none = np.maximum(none, any_variant / (_SUREST * listed.by_pair(fit.odds) + 1e-200))
    return np.maximum(present / (none[listed.pair] * fit.odds + 1e-300), 1 / _SUREST)
