"""Fit the dynamic model of `moments` by the generalized method of moments (Hansen, 1982)."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import chdtri

from netsway.arrays import Array, Matrix, Vector
from netsway.errors import Message
from netsway.inference.pooled.estimates import (
    CAMPAIGN_EFFECTS,
    LEVEL,
    NO_COMPARISON,
    Estimate,
    PooledFit,
)
from netsway.inference.pooled.numbers.moments import Coefficients, Moments, Weights
from netsway.inference.pooled.numbers.plain import (
    CONTACT,
    correlation_of,
    independent,
    least_squares,
)
from netsway.inference.pooled.numbers.survey import Survey

ANCHOR, SHOCK, NOISE = "anchor", "shock variance", "noise variance"
ASSUMES = (
    "It is net of each person's own level, noise in the answers, covariates and each group's "
    "shocks. A shock that only friends share cannot be told from influence."
)
# Rows for a pull, the anchor, the push and the two variances, in the units of `Moments.scale`.
# The normal priors span all that each can be. They matter only where the waves say next to nothing,
# and `_carries_over` keeps them from making a finding there.
_MEAN, _SPREAD, _LOWEST, _HIGHEST = np.array(
    [
        [0.0, 0.5, -1, 1],
        [0.3, 0.35, -0.2, 1],  # A bound at 0 would bias the pull where there is no anchor.
        [0.0, 100, -np.inf, np.inf],
        [1.0, 1.0, 1e-6, np.inf],
        [0.4, 0.35, 0, np.inf],
    ]
).T
_CHANCE = 0.01
_STRETCH = 50  # Waves. A fit costs their square, and a new level for each stretch costs little.
MISFIT = Message(
    "These answers do not move as the model expects, so the interval was widened. Something may "
    "move friends together, such as trends of their own. Add covariates or finer groups.",
    "misfit",
)
AIMED = Message(
    "The contacts seem to follow earlier answers. Such people drift back anyway, which was "
    "not counted as the campaign's doing.",
    "aimed-campaign",
)
NO_CARRY_OVER = Message(
    "These answers could be noise around fixed views. A pull shows only in what carries over from "
    "one wave to the next, so its interval takes in every pull from none to the whole gap.",
    "no-carry-over",
)
_FAINT = 2 / 3  # The false root's shocks had at most about half the noise's variance, in trials.
_MOST_ROUNDS, _SETTLED, _NUDGE = 20, 0.05, 1e-5  # A fit is settled within 0.05 standard errors.


def dynamic_fit(survey: Survey, covariates: tuple[str, ...], seed: int) -> PooledFit:
    """Needs ties, and three waves from some people."""
    if unjudged := survey.contacts.any() and not survey.uneven_contacts.any():
        survey = replace(survey, contacts=np.zeros(survey.contacts.shape))
    if len(survey.answers) > 2 * _STRETCH and not survey.contacts.any():
        survey = survey.cut(len(survey.answers) // _STRETCH)  # A campaign is followed to the end.
    moments, parts = Moments(survey, seed), len(survey.shares)
    rows = np.r_[np.zeros(parts, int), 1:5]
    vector, covariance, misfit = _best_root(moments, rows)
    if moments.aimed.any() and moments.reaim(Coefficients.of(vector)):
        vector, covariance, misfit = _best_root(moments, rows)
    contacted, freedom = survey.contacts.any(), len(survey.group) - len(vector)
    units = np.r_[np.ones(parts + 1), moments.scale ** np.array([1, 2, 2])]
    found = [
        Estimate.of(value, error, freedom)
        for value, error in zip(vector * units, np.sqrt(np.diag(covariance)) * units, strict=True)
    ]
    names = {ANCHOR: parts, CONTACT: parts + 1, SHOCK: parts + 2, NOISE: parts + 3}
    if not contacted:
        del names[CONTACT]
    if not (identified := _carries_over(moments, Coefficients.of(vector))):
        found[:parts] = [Estimate.between(p.value, min(p.low, 0), 1) for p in found[:parts]]
    for k, (value, low, high, error) in enumerate(found[:parts]):
        if survey.rewired and low > 0:
            score = max(_score_of_none(moments, rows, vector, k), 1)
            low = min(low, value - (value - low) * value / error / score)
            found[k] = Estimate.between(value, low, high)
    noted = (
        (MISFIT, misfit > 1),
        (NO_CARRY_OVER, not identified),
        (NO_COMPARISON, unjudged),
        (AIMED, moments.aimed.any()),
    )
    listed = [*range(parts), *names.values()]
    return PooledFit(
        tuple(found[:parts]),
        ASSUMES,
        {name: found[k] for name, k in names.items()}
        | _covariates(moments, covariates, vector, covariance),
        correlation_of(covariance[np.ix_(listed, listed)]),
        _campaign(moments, vector, covariance, freedom) if contacted else {},
        can_rule_out=identified and misfit <= 1,
        notes=tuple(note for note, applies in noted if applies),
    )


def _carries_over(moments: Moments, fitted: Coefficients) -> bool:
    """Whether the answers reject fixed views with white noise.

    Without shocks every pull fits those, so the estimate and its error are the priors' (Dufour,
    1997). The score test looks for an anchor under 1 or a pull. Three waves leave it next to
    nothing to see, so Hansen's test of all the conditions counts too.
    """
    parts = len(fitted.pulls)
    white = np.r_[np.zeros(parts), 1, fitted.push, 1, 0]
    raw, slopes = _linearized(moments, white, moments.weights(Coefficients.of(white)))
    whitening = _whitening(raw.T @ raw)  # Centred, it would reject too often in small studies.
    total, slopes = raw.sum(axis=0) @ whitening, slopes.sum(axis=1) @ whitening
    # The noise's variance is free, so its direction comes first and is left out.
    basis = np.linalg.qr(slopes[[-2, *range(parts + 1)]].T, "complete")[0]
    squares = (total @ basis)[1:] ** 2
    tests = squares[: parts + 1], squares
    return any(test.sum() > chdtri(len(test), (1 - LEVEL) / 2) for test in tests)


def _score_of_none(moments: Moments, rows: Array, vector: Vector, part: int) -> float:
    """Return the score test's z for no pull in this part: one step from the best fit without it.

    Instruments from the past are weak, so the estimate's own error is smallest just where the
    estimate is too high. The error without a pull has no such fault (Newey and West, 1987).
    """
    held = np.arange(len(rows)) == part
    without = _solve(moments, rows, np.where(held, 0, vector), held=held)[0]
    stepped, covariance, _ = _solve(moments, rows, without, rounds=1)
    return float(stepped[part] / np.sqrt(covariance[part, part]))


def _best_root(moments: Moments, rows: Array) -> tuple[Vector, Matrix, float]:
    """Solve from the priors' means, and again from least squares if that root may be false.

    At one false root every nudge would grow. At another all movement is noise: the instruments
    vanish there, so it passes its own test, and fails only with the other root's weights.
    """
    first = vector, _, misfit = _solve(moments, rows, _MEAN[rows])
    at = Coefficients.of(vector)
    if misfit <= 1 and not _explodes(vector) and at.shock > _FAINT * at.noise:
        return first
    roots = first, _solve(moments, rows, _least_squares_start(moments, _MEAN[rows]))
    weights = [moments.weights(Coefficients.of(root[0])) for root in roots]

    def faults(vector: Vector) -> tuple[bool, float]:
        parts = (moments.evaluate(Coefficients.of(vector), each) for each in weights)
        return _explodes(vector), sum(_hansen(_conditions(vector, each)) for each in parts)

    return min(roots, key=lambda root: faults(root[0]))


def _conditions(vector: Vector, parts: Array) -> Matrix:
    return np.tensordot(np.r_[1, -vector[-2:]], parts, 1)


def _hansen(scores: Matrix) -> float:
    centred, total = scores - scores.mean(axis=0), scores.sum(axis=0)
    return float(total @ np.linalg.lstsq(centred.T @ centred, total)[0])


def _explodes(vector: Vector) -> bool:
    at = Coefficients.of(vector)
    return bool(at.pulls.mean() + at.anchor < _LOWEST[1])


def _solve(
    moments: Moments,
    rows: Array,
    start: Vector,
    held: Array | bool = False,
    rounds: int = _MOST_ROUNDS,
) -> tuple[Vector, Matrix, float]:
    """Return the estimate and its covariance, by Gauss-Newton steps that renew the weights.

    Also return Hansen's J, as a multiple of what chance gives once in 100 times. The
    coefficients that are `held` stay at their priors' means.
    """
    mean, lowest, highest = _MEAN[rows], _LOWEST[rows], _HIGHEST[rows]
    spread = np.where(held, _NUDGE, _SPREAD[rows])
    vector, stride, last = np.clip(start, lowest, highest), 1.0, np.zeros(len(rows))
    for _ in range(rounds):
        raw, slopes = _linearized(moments, vector, moments.weights(Coefficients.of(vector)))
        total, scores = raw.sum(axis=0), raw - raw.mean(axis=0)
        # Weights and slopes from the same sample bias the estimate. Under the probabilities that
        # the conditions imply they do not (Antoine, Bonnal and Renault, 2007).
        whitening = _whitening(scores.T @ scores)
        implied = np.maximum(1 - scores @ (whitening @ (total @ whitening)), 0)
        implied = implied / implied.mean() if last.any() else np.ones(len(scores))
        whitening, slopes = _whitening(scores.T * implied @ scores), (implied @ slopes).T
        system = np.vstack([whitening.T @ slopes, np.diag(1 / spread)])
        target = np.r_[-total @ whitening, (mean - vector) / spread]
        step = lsq_linear(system, target, (lowest - vector, highest - vector), "bvls").x
        inverse = np.linalg.pinv(system)
        covariance = inverse @ inverse.T
        moved = step / np.sqrt(np.diag(covariance))
        stride /= 2 if moved @ last < 0 and moved @ moved > last @ last / 4 else 1  # It overshot.
        vector, last = np.clip(vector + stride * step, lowest, highest), moved
        if stride * np.abs(moved).max() < _SETTLED:
            break
    # The scores of two people with a tie are correlated (Kojevnikov, Marmer and Song, 2021).
    influence = scores @ whitening @ inverse[:, : -len(rows)].T
    ties = reduce(add, {id(t): t for part in moments.survey.shares for t in part}.values())
    between = influence.T @ ((ties + ties.T).sign() @ influence)
    growth = np.sqrt(1 + np.maximum(np.diag(between), 0) / np.diag(covariance))
    spare = max(whitening.shape[1] - len(rows) + (not moments.survey.contacts.any()), 1)
    misfit = _hansen(raw) / float(chdtri(spare, _CHANCE))
    return vector, covariance * np.outer(growth, growth) * max(misfit, 1), misfit


def _least_squares_start(moments: Moments, usual: Vector) -> Vector:
    weights = moments.weights(Coefficients.of(usual))
    # No coefficient, and then each but the variances.
    units = np.eye(len(usual) - 1, len(usual), -1)
    errors = np.array([moments.contrasts(Coefficients.of(unit), weights).ravel() for unit in units])
    values = np.linalg.lstsq((errors[0] - errors[1:]).T, errors[0])[0]
    left = errors[0] - values @ (errors[0] - errors[1:])
    return np.r_[values, usual[-2:] * (left @ left) / np.count_nonzero(errors[0])]


def _whitening(covariance: Matrix) -> Matrix:
    sizes, directions = np.linalg.eigh(covariance)
    real = sizes > 1e-12 * sizes.max()
    return directions[:, real] / np.sqrt(sizes[real])


def _linearized(moments: Moments, vector: Vector, weights: Weights) -> tuple[Matrix, Array]:
    """Return each respondent's conditions, and their slopes in each coefficient."""
    parts = moments.evaluate(Coefficients.of(vector), weights)
    slopes = np.zeros((len(vector), *parts.shape[1:]))
    slopes[-2:] = -parts[1:]
    for k in range(len(vector) - (2 if moments.survey.contacts.any() else 3)):
        nudged = Coefficients.of(vector + _NUDGE * np.eye(len(vector))[k])
        slopes[k] = _conditions(vector, moments.evaluate(nudged, weights) - parts) / _NUDGE
    return _conditions(vector, parts), slopes


def _covariates(
    moments: Moments, names: tuple[str, ...], vector: Vector, covariance: Matrix
) -> dict[str, Estimate]:
    """Return each covariate's mean push in a step, from a regression of the people's drifts."""
    if not names:
        return {}
    survey, nudges = moments.survey, _NUDGE * np.eye(len(vector) + 1, len(vector), -1)
    weights = moments.weights(Coefficients.of(vector))
    drifts = np.array(
        [moments.drifts(Coefficients.of(vector + nudge), weights) for nudge in nudges]
    )
    known = np.isfinite(drifts[0])
    rows = np.where(known, np.vstack([survey.covariates.T, drifts]), np.nan)
    columns, drifts = np.split((rows - survey.group_means(rows))[:, known], [len(names)])
    kept = independent(columns @ columns.T, (survey.covariates**2).sum(axis=0))
    values, own, people = least_squares(columns[kept], drifts[0], survey.person[known])
    slopes = np.linalg.lstsq(columns[kept].T, (drifts[1:] - drifts[0]).T / _NUDGE)[0]
    errors = np.sqrt(np.diag(own + slopes @ covariance @ slopes.T))
    return {names[k]: Estimate.of(values[i], errors[i], people - 1) for i, k in enumerate(kept)}


def _campaign(
    moments: Moments, vector: Vector, covariance: Matrix, freedom: int
) -> dict[str, Estimate]:
    """Follow the contacts through the fitted model, with their spill-over and without it."""
    contacts = moments.survey.contacts
    first = int(contacts.any(axis=1).argmax())

    def shift(vector: Vector, spill: bool) -> float:
        moved = moments.shifts(contacts, Coefficients.of(vector), spill)
        return moments.scale * float(moved[first:].mean())

    def estimate(effect: Callable[[Vector], float]) -> Estimate:
        value = effect(vector)
        slopes = np.array(
            [effect(vector + nudge) - value for nudge in _NUDGE * np.eye(len(vector))]
        )
        return Estimate.of(value, np.sqrt(slopes @ covariance @ slopes) / _NUDGE, freedom)

    direct = estimate(lambda at: shift(at, False))
    spill = estimate(lambda at: shift(at, True) - shift(at, False))
    total = estimate(lambda at: shift(at, True))
    return dict(zip(CAMPAIGN_EFFECTS, (direct, spill, total), strict=True))
