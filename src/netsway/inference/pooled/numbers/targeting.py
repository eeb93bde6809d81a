"""The part of a campaign that was aimed by people's answers.

Whoever was picked for answering low rises anyway, so that part is no instrument for the push.
Picking by something lasting, such as a level, is harmless. It loads on all earlier waves alike,
and foretells where people drift better than those waves do.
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


def picked_by_level(survey: Survey, answers: Matrix, aimed: Matrix, errors: Matrix) -> bool:
    """Whether the first aimed contacts foretell later drift, beyond what the answers had shown.

    `errors` are what the model leaves of each step, with the levels still in them.
    """
    step = int(aimed.any(axis=1).argmax())
    drift = errors[step + 1 :].sum(axis=0, keepdims=True)
    known = np.vstack([answers[: step + 1], survey.uneven_contacts[:step], _covariates(survey)])
    contacts, drift = survey.uneven_contacts[step], (drift - survey.group_means(drift))[0]
    terms = _regression(contacts, known)[1] * _regression(drift, known)[1]
    side = np.sign(contacts @ answers[: step + 1].sum(axis=0))
    return bool(side * terms.sum() > critical() * np.linalg.norm(terms))


def _covariates(survey: Survey) -> Matrix:
    return survey.covariates.T - survey.group_means(survey.covariates.T)


def _regression(target: Vector, regressors: Matrix) -> tuple[Vector, Vector]:
    slopes = np.linalg.lstsq(regressors.T, target)[0].astype(float)
    return slopes, target - slopes @ regressors
