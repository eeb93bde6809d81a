"""The part of a campaign that was aimed by people's answers.

Whoever was picked for answering low rises anyway, so that part is no instrument for the push.
Picking by something lasting, such as a level, is harmless. It loads on all earlier waves alike,
and foretells where people drift better than those waves do. Picking by the mean answer loads on
them alike too, so only the drift after the contacts tells the two apart.
"""

import numpy as np
from scipy.special import chdtri

from netsway.arrays import Matrix, Vector
from netsway.inference.pooled.estimates import critical
from netsway.inference.pooled.numbers.survey import Survey

_CHANCE = 0.001  # Of taking a random campaign for an aimed one, which costs a little precision.


def aimed_part(survey: Survey, answers: Matrix, by_level: bool = False) -> Matrix:
    """Return what the earlier `answers` explain of each step's contacts, as [step, respondent].

    The answers are net of their group's means, and have 0 for gaps. With `by_level`, what all the
    earlier waves share does not count.
    """
    contacts = survey.uneven_contacts
    aimed, steps = np.zeros(contacts.shape), np.flatnonzero(contacts.any(axis=1))
    for k, step in enumerate(steps):
        earlier, waves = steps[:k], answers[: step + 1]
        known = np.vstack([contacts[earlier], _covariates(survey)])
        slopes, left = _regression(contacts[step], np.vstack([waves, known]))
        _, unaimed = _regression(contacts[step], np.vstack([by_level * waves.sum(axis=0), known]))
        tested, freedom = len(waves) - by_level, len(left) - len(slopes)
        gain, rest = unaimed @ unaimed - left @ left, max(left @ left, 1e-9)
        aimed[step] = slopes[len(waves) :][:k] @ aimed[earlier]
        if tested and gain * freedom > rest * chdtri(tested, _CHANCE):
            # The lasting part is the slope that most waves have: of two middle ones, the weaker.
            middle = np.sort(slopes[: len(waves)])[[step // 2, (step + 1) // 2]]
            aimed[step] += (slopes[: len(waves)] - by_level * min(middle, key=abs)) @ waves
    return aimed


def picked_by_level(survey: Survey, answers: Matrix, step: int, errors: Matrix) -> bool:
    """Whether the contacts of this step foretell later drift, beyond what the answers had shown.

    `errors` are what the model leaves of each step, with the levels still in them, or NaN.
    """
    drift = np.nansum(errors[step + 1 :], axis=0, keepdims=True)
    known = np.vstack([answers[: step + 1], survey.uneven_contacts[:step], _covariates(survey)])
    contacts, drift = survey.uneven_contacts[step], (drift - survey.group_means(drift))[0]
    terms = _regression(contacts, known)[1] * _regression(drift, known)[1]
    return bool(_side(survey, answers, step) * terms.sum() > critical() * np.linalg.norm(terms))


def lost_drift(
    survey: Survey, answers: Matrix, step: int, aimed: Matrix, errors: Matrix, resting: Vector
) -> Vector:
    """Return each respondent's part in how much less the contacted drift after `step` than before.

    Its mean is 0 if their levels did the picking, and above 0 if their answers did. The first step
    has none before it, and takes the `resting` errors: those of first answers that never move.
    """
    earlier = errors[:step] if step else np.where(survey.seen[:1], resting, np.nan)
    lost = (_mean(earlier) - _mean(errors[step + 1 :]))[None]
    known = np.vstack([survey.uneven_contacts[:step], _covariates(survey)])
    contacts = _regression(survey.uneven_contacts[step] - aimed[step], known)[1]
    lost = np.nan_to_num(lost - survey.group_means(lost))[0]
    return _side(survey, answers, step) * contacts * lost


def _side(survey: Survey, answers: Matrix, step: int) -> float:
    """Return 1 if those who were contacted had answered high, and -1 if low."""
    return float(np.sign(survey.uneven_contacts[step] @ answers[: step + 1].sum(axis=0)))


def _mean(rows: Matrix) -> Vector:
    counts = np.isfinite(rows).sum(axis=0)
    return np.nansum(rows, axis=0) / np.where(counts, counts, np.nan)


def _covariates(survey: Survey) -> Matrix:
    return survey.covariates.T - survey.group_means(survey.covariates.T)


def _regression(target: Vector, regressors: Matrix) -> tuple[Vector, Vector]:
    slopes = np.linalg.lstsq(regressors.T, target)[0].astype(float)
    return slopes, target - slopes @ regressors
