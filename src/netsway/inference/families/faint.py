"""Pulls too faint to earn a place in the model, which may still decide how long a nudge lasts.

Many faint ties act as a crowd, and take over part of what looks like an anchor. Where no anchor
was found, a faint one may be there. Either is weighed at 0 in the last round, and enters the draws.
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.constants import FAINT_TIES
from netsway.inference.models import Model
from netsway.inference.search.features import Term
from netsway.inference.search.fit import Fit, P
from netsway.inference.search.term_priors import TermPrior

_GRID = 400
_MANY_DOUBTFUL = 0.1  # With so much doubtful weight to the sure, some ties are surely too faint.
_MANY_FAINT = 0.1  # So too where the weights' prior has this share of its peak density at 0.


def with_faint_pull(fit: Fit[P], voice: Array | float, own: float = -1.0) -> Fit[P]:
    """Return the fit with a last term, the pull toward `voice`, which is 0 for everybody."""
    terms = fit.likelihood.terms.plus(Term("faint", voice, own=own, pooled=True))
    return fit.replace(
        likelihood=replace(fit.likelihood, terms=terms),  # type: ignore[type-var]
        terms=np.hstack([fit.terms, np.zeros((len(fit.terms), 1))]),
        term_prior=TermPrior.start(terms).resumed(fit.term_prior),
    )


def faint_errors(
    panel: P,
    model: Model,
    prior: TermPrior,
    steps: int,
    errors: Matrix,
    uncertain: float = 0.0,
    odds: float = 1.0,
    excess: float = 0.0,
) -> Matrix:
    """Return the common means' `errors`, given draws of the faint pull from its posterior.

    Its prior is uniform, up to the whole anchor or to a few ties that the data could just miss.
    It has these `odds` of being 0 or less, and then takes back up to the listed ties' `excess`.
    Where those have an `uncertain` weight, it is instead uniform from the loss of that weight on.
    """
    estimate, variance = prior.mean[-1], prior.covariance[-1, -1]
    most = most_unseen(panel)
    if model.anchors:
        anchor = prior.mean[0] - prior.covariance[0, -1] / variance * estimate
        most = float(np.clip(anchor, 0, most))
        estimate += persistence_bias(1 - most, steps)
    sizes, logs = spike_and_slab(0, most, odds)
    if excess and odds:
        sizes = np.append(np.linspace(-excess, 0, _GRID), sizes[1:])
        logs = np.append(np.full(_GRID, math.log(odds)), logs[1:])
    if uncertain:
        sizes = np.linspace(-uncertain, max(most, uncertain), _GRID)
        logs = np.zeros(len(sizes))
    if not (model.news or model.waves):
        # That bias grows with the persistence, so the estimate follows only part of the pull.
        logs -= (sizes * max(1 - 3 / steps, 0) - estimate) ** 2 / (2 * variance)
    elif model.ties:
        # Lasting news and a lasting mean can nearly trade places, and the regression cannot see
        # that. Its error is taken as twice that of one series' persistence.
        logs -= sizes**2 * steps / (8 * max(1 - (1 - min(most, 1)) ** 2, 1e-9))
    drawn = drawn_from(sizes, logs, len(errors))
    if model.news or model.waves:  # See `Posterior.of`.
        return np.column_stack([errors[:, :-1], drawn])
    return errors + np.outer(drawn - errors[:, -1], prior.covariance[-1] / prior.covariance[-1, -1])


def uncertain_weight(fit: Fit[P]) -> float:
    """Return a listener's usual weight on ties, each times the chance that it is not there."""
    return float(fit.coefficient @ (1 - fit.probability)) / len(fit.noise)


def by_source(panel: P, fit: Fit[P], factors: Matrix) -> Fit[P]:
    """Return the fit with its draws' ties times `factors`, which are [draw, source]."""
    assert fit.draws is not None
    ties, (draws, agents) = fit.draws.ties, factors.shape
    draw = np.arange(draws).repeat(np.diff(ties.indptr[::agents]))
    source = np.argsort(panel.order)[ties.indices % agents]
    data = ties.data * factors.astype(ties.dtype)[draw, source]
    ties = csr_array((data, ties.indices, ties.indptr), ties.shape)
    return fit.replace(draws=fit.draws._replace(ties=ties))


def kept_shares(fit: Fit[P], pulls: Vector) -> Matrix:
    """Return the factors on ties, as [draw, source], where a pull below 0 weakens them all."""
    agents = len(fit.noise)
    return np.outer(1 + np.minimum(pulls, 0) / (fit.coefficient.sum() / agents), np.ones(agents))


def persistence_bias(persistence: float, steps: int) -> float:
    """Return by how much that of one series, such as the mean, is underestimated (Kendall 1954)."""
    return (1 + 3 * min(max(persistence, 0), 1)) / steps


def random_sources(draws: int, agents: int, rng: np.random.Generator) -> Indices:
    """Return a few others for each listener to hear faintly, as [draw, listener, tie]."""
    others = rng.integers(1, agents, (draws, agents, FAINT_TIES))
    return (np.arange(agents)[:, None] + others) % agents


def drawn_ties(weight: Array, source: Indices, shape: tuple[int, int]) -> csr_array:
    """Return ties [draw, listener, tie] as draws are stored, with a row a draw and listener."""
    starts = FAINT_TIES * np.arange(shape[0] + 1)
    ties = csr_array((weight.flatten(), source.flatten(), starts), shape)
    ties.sum_duplicates()
    return ties


def odds_of_none_missed(fit: Fit[P]) -> float:
    """Return the prior odds that no tie is too faint to see.

    They are even if all that show are sure, or if the learnt prior has few weights near 0. They
    are never higher, since faint ties may be a kind of their own.
    """
    sure = fit.coefficient @ fit.probability
    doubtful = float((fit.coefficient.sum() - sure) / (sure + 1e-30))
    near_zero = math.exp(-0.5 / fit.weight_prior.variation**2)
    alike = min(_MANY_FAINT / near_zero - 1, 1.0)
    return max(1 - doubtful / _MANY_DOUBTFUL, alike, 0.0)


def most_unseen(panel: P) -> float:
    """Return the summed size of a few ties that the data could just miss."""
    return float(FAINT_TIES / np.sqrt(panel.known.mean()))


def spike_and_slab(least: float, most: float, odds: float = 1.0) -> tuple[Vector, Vector]:
    """Return rising sizes and their log prior: uniform, but for these `odds` of exactly 0."""
    slab, logs = least + (np.arange(_GRID) + 0.5) / _GRID * (most - least), np.zeros(_GRID + 1)
    zero = slab.searchsorted(0)
    logs[zero] = np.log(_GRID * odds) if odds else -np.inf
    return np.concatenate([slab[:zero], [0], slab[zero:]]), logs


def drawn_from(sizes: Vector, logs: Vector, count: int) -> Vector:
    """Return `count` of the sizes, in proportion to the exponentials of `logs`."""
    chances = np.cumsum(np.exp(logs - logs.max()))
    return sizes[chances.searchsorted(_van_der_corput(count) * chances[-1])]


@cache
def _van_der_corput(count: int) -> Vector:
    """Return van der Corput's sequence, of which any leading part spans the unit interval."""
    places = np.array([int(f"{d:016b}"[::-1], 2) / 2**16 for d in range(count)])
    return (places + 0.5 / count) % 1
