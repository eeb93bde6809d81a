"""The dynamic model's fit: its pull, its other terms, and the effects of a campaign."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.errors import Message
from netsway.inference.pooled.estimates import (
    CAMPAIGN_EFFECTS,
    NO_COMPARISON,
    Estimate,
    PooledFit,
    critical,
)
from netsway.inference.pooled.numbers.loadings import FANNING, with_even_loadings
from netsway.inference.pooled.numbers.moments import Coefficients, Moments
from netsway.inference.pooled.numbers.plain import (
    CONTACT,
    correlation_of,
    independent,
    least_squares,
)
from netsway.inference.pooled.numbers.roots import (
    NUDGE,
    Root,
    best_root,
    carries_over,
    nudged,
    score_of_none,
)
from netsway.inference.pooled.numbers.survey import Survey

ANCHOR, SHOCK, NOISE = "anchor", "shock variance", "noise variance"
ASSUMES = (
    "It is net of each person's own level, noise in the answers, covariates and each group's "
    "shocks. A shock that only friends share cannot be told from influence."
)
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
_EITHER = Message(
    "People who were picked for their answers drift back, and those picked for a lasting trait do "
    "not. These waves cannot tell which it was, so the intervals span both. If it was a trait, "
    "give it as a covariate.",
    "unclear-aim",
)
NO_CARRY_OVER = Message(
    "These answers could be noise around fixed views. A pull shows only in what carries over from "
    "one wave to the next, so its interval takes in every pull from none to the whole gap.",
    "no-carry-over",
)


def dynamic_fit(survey: Survey, covariates: tuple[str, ...], seed: int) -> PooledFit:
    """Needs ties, and three waves from some people."""
    if unjudged := survey.contacts.any() and not survey.uneven_contacts.any():
        survey = replace(survey, contacts=np.zeros(survey.contacts.shape))
    if len(survey.answers) > 2 * _STRETCH and not survey.contacts.any():
        survey = survey.cut(len(survey.answers) // _STRETCH)  # A campaign is followed to the end.
    fit, shifts = _fitted(moments := Moments(survey, seed), covariates)
    if (evened := with_even_loadings(moments.survey, shifts)) is not None:
        other = _fitted(Moments(evened, seed), covariates)[0]
        other = replace(other, notes=(*other.notes, FANNING))
        # A new pull or an aimed campaign moves the loadings too, so Hansen's test has to choose.
        standing = [one for one in (fit, other) if MISFIT not in one.notes]
        fit = reduce(PooledFit.either, standing or [fit, other])
    return replace(fit, notes=(*fit.notes, NO_COMPARISON)) if unjudged else fit


def _fitted(moments: Moments, covariates: tuple[str, ...]) -> tuple[PooledFit, Matrix]:
    """Return the fit, and how far by it the contacts had moved each answer after each step."""
    rows = np.r_[np.zeros(len(moments.survey.shares), int), 1:5]
    explanations = _explanations(moments, rows)
    fits = [_described(*one, rows, covariates) for one in explanations]
    fit = reduce(PooledFit.either, fits)
    noted = (AIMED, moments.aimed.any()), (_EITHER, _differ(fits))
    fit = replace(fit, notes=(*fit.notes, *(note for note, applies in noted if applies)))
    at = Coefficients.of(np.mean([root.vector for _, root in explanations], axis=0))
    return fit, moments.scale * moments.shifts(moments.survey.contacts, at)


def _explanations(moments: Moments, rows: Array) -> list[tuple[Moments, Root]]:
    """Solve as if answers had picked the contacts, and as if levels had. Keep what the data allow.

    If they refute both, then both had a part, and the truth lies between the two.
    """
    by_answers = moments, best_root(moments, rows)
    if not moments.aimed.any():
        return [by_answers]
    step, lasting = int(moments.aimed.any(axis=1).argmax()), moments.by_level()
    by_level = lasting, (root := best_root(lasting, rows, by_answers[1].vector))
    weights = lasting.weights(Coefficients.of(root.vector))
    lost = np.array([lasting.lost_drift(step, at, weights) for at in nudged(root.vector)])
    slopes = (lost[1:] - lost[0]).sum(axis=1) / NUDGE
    error = np.sqrt(lost[0] @ lost[0] + slopes @ root.covariance @ slopes)
    levels = moments.picked_by_level(step, Coefficients.of(by_answers[1].vector))
    if levels == (lost[0].sum() > critical() * error):
        return [by_answers, by_level]
    return [by_level if levels else by_answers]


def _differ(fits: list[PooledFit]) -> bool:
    """Whether the fits' pushes lie more than a standard error apart."""
    pushes = [fit.terms[CONTACT] for fit in fits if CONTACT in fit.terms]
    return any(abs(push.value - pushes[0].value) > pushes[0].error for push in pushes)


def _described(moments: Moments, root: Root, rows: Array, covariates: tuple[str, ...]) -> PooledFit:
    (vector, covariance, misfit), survey, parts = root, moments.survey, len(moments.survey.shares)
    contacted, freedom = survey.contacts.any(), len(survey.group) - len(vector)
    units = np.r_[np.ones(parts + 1), moments.scale ** np.array([1, 2, 2])]
    found = [
        Estimate.of(value, error, freedom)
        for value, error in zip(vector * units, np.sqrt(np.diag(covariance)) * units, strict=True)
    ]
    names = {ANCHOR: parts, CONTACT: parts + 1, SHOCK: parts + 2, NOISE: parts + 3}
    if not contacted:
        del names[CONTACT]
    if not (identified := carries_over(moments, Coefficients.of(vector))):
        found[:parts] = [Estimate.between(p.value, min(p.low, 0), 1) for p in found[:parts]]
    for k, (value, low, high, error) in enumerate(found[:parts]):
        if survey.rewired and low > 0:
            score = max(score_of_none(moments, rows, vector, k), 1)
            low = min(low, value - (value - low) * value / error / score)
            found[k] = Estimate.between(value, low, high)
    noted = (MISFIT, misfit > 1), (NO_CARRY_OVER, not identified)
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


def _covariates(
    moments: Moments, names: tuple[str, ...], vector: Vector, covariance: Matrix
) -> dict[str, Estimate]:
    """Return each covariate's mean push in a step, from a regression of the people's drifts."""
    if not names:
        return {}
    survey, weights = moments.survey, moments.weights(Coefficients.of(vector))
    drifts = np.array([moments.drifts(at, weights) for at in nudged(vector)])
    known = np.isfinite(drifts[0])
    rows = np.where(known, np.vstack([survey.covariates.T, drifts]), np.nan)
    columns, drifts = np.split((rows - survey.group_means(rows))[:, known], [len(names)])
    kept = independent(columns @ columns.T, (survey.covariates**2).sum(axis=0))
    values, own, people = least_squares(columns[kept], drifts[0], survey.person[known])
    slopes = np.linalg.lstsq(columns[kept].T, (drifts[1:] - drifts[0]).T / NUDGE)[0]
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
        slopes = np.array([effect(vector + nudge) - value for nudge in NUDGE * np.eye(len(vector))])
        return Estimate.of(value, np.sqrt(slopes @ covariance @ slopes) / NUDGE, freedom)

    direct = estimate(lambda at: shift(at, False))
    spill = estimate(lambda at: shift(at, True) - shift(at, False))
    total = estimate(lambda at: shift(at, True))
    return dict(zip(CAMPAIGN_EFFECTS, (direct, spill, total), strict=True))
