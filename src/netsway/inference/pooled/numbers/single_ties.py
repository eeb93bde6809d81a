"""Which of a roster's ties carry its pull.

An unknown share of the candidates are ties, with an even prior, and they divide the pull among
them. What the pooled fit leaves of a listener's changes says whether each source holds more than
its part, or none. With few waves it says little, and every chance stays near a half.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit, softmax

from netsway.arrays import Vector
from netsway.inference.pooled.estimates import PooledFit
from netsway.inference.pooled.numbers.dynamic import ANCHOR, NOISE, SHOCK
from netsway.inference.pooled.numbers.moments import SLOWEST, Coefficients, Moments
from netsway.inference.pooled.numbers.plain import CONTACT
from netsway.inference.pooled.numbers.survey import Survey

_REAL = (np.arange(40) + 0.5) / 40  # The shares of real ties that are summed over.


def tie_chances(survey: Survey, fit: PooledFit, shares: csr_array) -> Vector:
    """Return the chance of each entry of `shares` [listener, source], if the roster has a pull."""
    even = max(fit.pulls[0].value, 0) * shares.data
    score, information = _scores(survey, fit, shares)

    def beliefs() -> Iterator[tuple[float, Vector]]:
        for real in _REAL:
            absent, present = (
                excess * score - excess**2 * information / 2
                for excess in (-even, even / real - even)
            )
            either = np.logaddexp(np.log(real) + present, np.log1p(-real) + absent)
            yield float(either.sum()), expit(logit(real) + present - absent)

    posterior = softmax([evidence for evidence, _ in beliefs()])
    chances = np.zeros(shares.nnz)
    for weight, (_, given) in zip(posterior, beliefs(), strict=True):
        chances += weight * given
    return chances


def _scores(survey: Survey, fit: PooledFit, shares: csr_array) -> tuple[Vector, Vector]:
    """Return the log likelihood's slope and curvature in each tie's weight, at the even one."""
    moments, terms = Moments(survey, 0), {name: row.value for name, row in fit.terms.items()}
    survey, scale = moments.survey, moments.scale
    at = Coefficients(
        np.array([fit.pulls[0].value]),
        terms[ANCHOR],
        terms.get(CONTACT, 0.0) / scale,
        terms[SHOCK] / scale**2,
        terms[NOISE] / scale**2,
    )
    weights, ties = moments.weights(at), survey.shares[0][0].tocoo()
    errors = moments.contrasts(at, weights)
    heard = weights.contrasts.whiten(moments.answers(weights)[:-1, ties.col], ties.row)[..., 0]
    # Each listener's errors get a variance of 1, so that the restless do not seem to have ties.
    spread = np.sqrt((errors**2).sum(axis=0) / np.maximum(survey.seen.sum(axis=0) - 2, 1))
    score = (heard * (errors / np.maximum(spread, 1e-9))[:, ties.row]).sum(axis=0)
    information = (heard**2).sum(axis=0)
    score -= information * score.sum() / max(information.sum(), 1e-9)  # A bias that all share.
    # Only the part of a source's answer that is no noise can move a listener.
    reliability = at.shock / (at.shock + at.noise * (1 - min(weights.kept, SLOWEST) ** 2))
    pairs, wanted = (survey.person[ties.row], survey.person[ties.col]), shares.tocoo().coords
    return (
        csr_array((score * reliability, pairs), shares.shape)[wanted],
        csr_array((information * reliability**2, pairs), shares.shape)[wanted],
    )
