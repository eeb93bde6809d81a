"""The regression that field studies report: each change on the gap to the sources' mean."""

import numpy as np

from netsway.arrays import Indices, Matrix, Vector
from netsway.errors import NetswayError
from netsway.inference.pooled.estimates import Estimate, PooledFit
from netsway.inference.pooled.numbers.survey import Survey

CONTACT, EXPOSURE = "contact", "contact with sources"
ASSUMES = (
    "It assumes that answers have no noise, and that people have no lasting level of their own "
    "which their sources share."
)
_COLLINEAR = 1e-10  # The share of a column's variance below which it counts as absorbed.


def plain_fit(survey: Survey, covariates: tuple[str, ...], own: bool = True) -> PooledFit:
    """Fit by least squares, with an effect for each group and wave, and errors by person.

    With `own`, one's last answer is a regressor too. Without ties it is the gap itself.
    """
    before, change = survey.answers[:-1], np.diff(survey.answers, axis=0)
    gaps = survey.gaps(before)
    step, who = np.nonzero(np.isfinite(change) & np.isfinite(gaps).any(axis=0))
    others = dict(zip(covariates, survey.covariates[who].T, strict=True))
    if own and survey.shares:
        others = {"own answer": before[step, who]} | others
    if survey.contacts.any():
        others[CONTACT] = survey.contacts[step, who]
        if survey.shares:
            others[EXPOSURE] = exposure(survey)[step, who]
    columns = np.array([*np.nan_to_num(gaps[:, step, who]), *others.values(), change[step, who]])
    cell = survey.group[who] * len(change) + step
    sizes, columns = (columns**2).sum(axis=1), within(columns, cell)
    kept = independent(columns[:-1] @ columns[:-1].T, sizes)
    freedom = len(cell) - np.count_nonzero(np.bincount(cell)) - len(kept)
    if kept[: len(gaps)] != list(range(len(gaps))) or freedom < 1:
        raise NetswayError(
            "Too few people answered twice in a row, and differ from their sources, to show a "
            "pull. Check that the ties and the groups name the same people as the answers.",
            "too-few",
        )
    values, covariance, people = least_squares(columns[kept], columns[-1], survey.person[who])
    errors = np.sqrt(np.diag(covariance) * (len(cell) - 1) / freedom)
    found = [Estimate.of(*pair, people - 1) for pair in zip(values, errors, strict=True)]
    names = [list(others)[k - len(gaps)] for k in kept[len(gaps) :]]
    terms = dict(zip(names, found[len(gaps) :], strict=True))
    return PooledFit(tuple(found[: len(gaps)]), ASSUMES, terms, correlation_of(covariance))


def exposure(survey: Survey) -> Matrix:
    """Return the share of each respondent's sources who were contacted, by step."""
    by_part = [
        [ties @ row for ties, row in zip(part, survey.contacts, strict=True)]
        for part in survey.shares
    ]
    return np.sum(by_part, axis=0)


def within(columns: Matrix, level: Indices) -> Matrix:
    """Return each column less its mean in each level."""
    counts = np.maximum(np.bincount(level), 1)
    return np.array([column - (np.bincount(level, column) / counts)[level] for column in columns])


def correlation_of(covariance: Matrix) -> Matrix:
    errors = np.sqrt(np.maximum(np.diag(covariance), 1e-200))
    return covariance / np.outer(errors, errors)


def independent(gram: Matrix, sizes: Vector) -> list[int]:
    """Return the columns that those before them, and the groups' effects, leave something of."""
    kept, left = [], gram.copy()
    for k in range(len(gram)):
        if left[k, k] > _COLLINEAR * sizes[k]:
            kept.append(k)
            left -= np.outer(left[k], left[k] / left[k, k])
    return kept


def least_squares(columns: Matrix, target: Vector, person: Indices) -> tuple[Vector, Matrix, int]:
    """Return the coefficients, their covariance (Liang and Zeger, 1986) and the count of people."""
    inverse = np.linalg.inv(columns @ columns.T)
    values = inverse @ (columns @ target)
    residuals = target - values @ columns
    scores = inverse @ np.array([np.bincount(person, column * residuals) for column in columns])
    people = int(np.count_nonzero(np.bincount(person)))
    return values, scores @ scores.T * people / max(people - 1, 1), people
