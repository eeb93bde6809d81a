"""The conditions that the dynamic model puts on the answers.

    x(t + 1) = x + pull (sources' mean - x) + anchor (own level - x) + group's shock + shock
    answer = x + noise

A contact first adds `push` to x. Nothing is assumed of the levels or of the first opinions, so
friends may be as alike as they please. The conditions are the likelihood's scores with the levels
profiled out, less their expectation (Dhaene and Jochmans, 2016; Breitung, Kripfganz and Hayakawa,
2022). That expectation is a trace, taken with random probes (Hutchinson, 1989) which pass through
the same ties and gaps as the answers do.
"""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.pooled.numbers.contrasts import Contrasts
from netsway.inference.pooled.numbers.imputation import Imputer
from netsway.inference.pooled.numbers.survey import Survey
from netsway.inference.pooled.numbers.targeting import aimed_part, lost_drift, picked_by_level

# Probes add 1 / count to the variance of an estimate, which its interval includes.
_FEWEST_PROBES, _MOST_PROBES, _PROBE_CELLS = 3, 48, 300_000
_LONG, _ENOUGH_PROBES = 20, 10  # Past 20 waves each probe costs more, and 10 add 5% to the error.
_SWEEPS = 8  # Of alternating means, which only has to centre the answers roughly.
SLOWEST = 0.9  # The persistence up to which the probes start from a settled spread.


class Coefficients(NamedTuple):
    """The pulls come first in the vector, so that these are its last four entries."""

    pulls: Vector
    anchor: float
    push: float
    shock: float  # This and `noise` are variances.
    noise: float

    @classmethod
    def of(cls, vector: Vector) -> "Coefficients":
        return cls(vector[:-4], *vector[-4:].tolist())


class Weights(NamedTuple):
    """The working covariance. It decides how precise the estimate is, not whether it is right."""

    contrasts: Contrasts
    imputer: Imputer
    at: Coefficients
    kept: float  # The share of a deviation that the average respondent keeps for a step.


class Moments:
    """Arrays are [wave, respondent, column]: the answers, then probes of shocks, then of noise."""

    def __init__(self, survey: Survey, seed: int) -> None:
        self.survey = survey = survey.select(_canonical_order(survey))
        self.usable = survey.seen[:-1] & survey.seen[1:]
        shocks = _group_shocks(survey)
        # In these units the variance of a change is 2, so that of the noise is at most 1.
        self.scale = float(np.sqrt(np.nanmean(np.diff(survey.answers - shocks, axis=0) ** 2) / 2))
        self._shocks = shocks / self.scale
        self._answers = np.nan_to_num((survey.answers - shocks) / self.scale)[..., None]
        self.aimed = aimed_part(survey, self._answers[..., 0])
        count = int(np.clip(_PROBE_CELLS // survey.seen.size, _FEWEST_PROBES, _MOST_PROBES))
        self._count = min(count, max(count * _LONG // len(survey.seen), _ENOUGH_PROBES))
        signs = np.random.default_rng(seed).integers(2, size=(2, *survey.seen.shape, self._count))
        self._kicks, noise = signs * 2.0 - 1
        self._noise = self._evened(noise)

    def weights(self, at: Coefficients) -> Weights:
        hearing = self.survey.hearing.mean(axis=(1, 2))
        kept, count = float(np.clip(1 - at.anchor - at.pulls @ hearing, 0, 1)), len(self.usable)
        beside = np.eye(count, k=1) + np.eye(count, k=-1)
        covariance = at.shock * np.eye(count) + at.noise * ((1 + kept**2) * np.eye(count))
        covariance -= at.noise * kept * beside
        lasting = min(kept, SLOWEST)
        imputer = Imputer(self.survey, lasting, at.noise / at.shock * (1 - lasting**2))
        return Weights(Contrasts(self.survey, kept, covariance), imputer, at, kept)

    def evaluate(self, at: Coefficients, weights: Weights) -> Array:
        """Return [3, respondent, condition]: the answers', and the means for unit variances.

        At the true coefficients, the first less `shock` times the second and `noise` times the
        third has a mean of 0.
        """
        contrasts, survey = weights.contrasts, self.survey
        values = np.concatenate([self._answers, self._probes(at, weights), self._noise], axis=2)
        errors = contrasts.residuals(self._errors(weights.imputer.fill(values), at))
        weighed = contrasts.back(errors)
        if self.aimed.any():  # The probes know nothing of aiming, so the instruments must not.
            values[1:, :, 0] -= self.shifts(self.aimed, at)
        chosen = self._past(values) if survey.rewired else self._scores(values, weighed, weights)
        products = [_dot(weighed, weighed), _dot(errors, errors)]
        products += [_dot(errors, instrument) for instrument in chosen]
        if survey.contacts.any():
            for contacts in self._with_gaps((survey.contacts - self.aimed)[..., None]):
                products.append(np.zeros(errors.shape[1:]))
                products[-1][:, :1] = _dot(errors[..., :1], contrasts.residuals(contacts))
        # The way from the first opinion to the level shows the persistence too (Ahn and Schmidt,
        # 1995). Without this, the scores have a second root.
        fading = np.einsum("t,tnc->nc", weights.kept ** np.arange(len(weighed)), weighed)
        for start in (values[0],) if survey.rewired else (values[0], values.mean(axis=0)):
            products += [fading * start, *(fading * (part[0] @ start) for part in survey.shares)]
        averaging = np.repeat(np.diag([1, 1 / self._count, 1 / self._count]), self._widths, axis=0)
        return (np.stack(products) @ averaging).T

    def advance(self, values: Matrix, step: int, at: Coefficients, spill: bool = True) -> Matrix:
        """Return where deviations [respondent, column] are a step later."""
        survey = self.survey
        later = (1 - at.anchor - at.pulls @ survey.hearing[:, step])[:, None] * values
        for pull, shares in zip(at.pulls, survey.shares, strict=True) if spill else ():
            later += pull * (shares[step] @ values)
        return later

    def shifts(self, contacts: Matrix, at: Coefficients, spill: bool = True) -> Matrix:
        """Return how far these contacts have moved each respondent, after each step."""
        moved = np.zeros((len(contacts) + 1, contacts.shape[1], 1))
        for step, row in enumerate(contacts):
            moved[step + 1] = self.advance(moved[step] + at.push * row[:, None], step, at, spill)
        return moved[1:, :, 0]

    def answers(self, weights: Weights) -> Array:
        """Return the answers net of their group's, with the gaps filled."""
        return weights.imputer.fill(self._answers.copy())

    def contrasts(self, at: Coefficients, weights: Weights) -> Matrix:
        """Return all that these coefficients leave of the answers, by step and respondent."""
        answers = self.answers(weights)
        return weights.contrasts.residuals(self._errors(answers, at))[..., 0]

    def drifts(self, at: Coefficients, weights: Weights) -> Vector:
        """Return what each respondent's level and covariates add in a step, or NaN if unseen."""
        errors, counts = self._usable_errors(at, weights), self.usable.sum(axis=0)
        return self.scale * np.nansum(errors, axis=0) / np.where(counts > 0, counts, np.nan)

    def by_level(self) -> "Moments":
        """Return the conditions if a lasting trait did what picking all earlier waves share."""
        other = copy(self)
        other.aimed = aimed_part(self.survey, self._answers[..., 0], by_level=True)
        return other

    def picked_by_level(self, step: int, at: Coefficients) -> bool:
        errors = self._usable_errors(at, self.weights(at))
        return picked_by_level(self.survey, self._answers[..., 0], step, errors)

    def lost_drift(self, step: int, at: Coefficients, weights: Weights) -> Vector:
        errors, answers = self._usable_errors(at, weights), self._answers[..., 0]
        first = self.answers(weights)[0]
        resting = (first - self.advance(first, 0, at))[:, 0]
        return lost_drift(self.survey, answers, step, self.aimed, errors, resting)

    def _usable_errors(self, at: Coefficients, weights: Weights) -> Matrix:
        return np.where(self.usable, self._errors(self.answers(weights), at)[..., 0], np.nan)

    @property
    def _widths(self) -> list[int]:
        return [1, self._count, self._count]

    def _errors(self, values: Array, at: Coefficients) -> Array:
        errors = np.empty((len(values) - 1, *values.shape[1:]))
        for step, contacts in enumerate(self.survey.contacts):
            errors[step] = values[step + 1] - self.advance(values[step], step, at)
            # A group's shocks reach other groups along any ties between them.
            moved = self._shocks[step] + at.push * contacts
            errors[step, :, :1] -= self.advance(moved[:, None], step, at)
        return errors

    def _scores(self, values: Array, weighed: Array, weights: Weights) -> Iterator[Array]:
        """Yield the likelihood's instruments: answers less the noise that the errors betray."""
        opinions = values[:-1] + weights.at.noise * weights.kept * weighed
        opinions[1:] -= weights.at.noise * weighed[:-1]
        return map(weights.contrasts.whiten, self._with_gaps(opinions))

    def _past(self, values: Array) -> Iterator[Array]:
        """Yield instruments that look only back, since new ties may follow from new opinions."""
        for series in self._with_gaps(values[:-1]):
            means = np.cumsum(series, axis=0) / np.arange(1, len(series) + 1)[:, None, None]
            yield series
            yield (news := series - means)
            yield np.concatenate([news[:1], news[:-1]])

    def _with_gaps(self, values: Array) -> Iterator[Array]:
        """Yield the values, and then each part's gaps to the sources."""
        yield values
        for hearing, by_step in zip(self.survey.hearing, self.survey.shares, strict=True):
            gaps = values * (-1.0 * hearing[..., None])
            for step, shares in enumerate(by_step):
                gaps[step] += shares @ values[step]
            yield gaps

    def _probes(self, at: Coefficients, weights: Weights) -> Array:
        paths = self._kicks.copy()
        paths[0] /= np.sqrt(1 - min(weights.kept, SLOWEST) ** 2)
        for step in range(len(paths) - 1):
            paths[step + 1] += self.advance(paths[step], step, at)
        return self._evened(paths)

    def _evened(self, probes: Array) -> Array:
        """Subtract what the answers lost, since a mean answer holds shocks and noise too."""
        if (shares := self.survey.evened) is None:
            return probes
        seen = self.survey.seen
        means = np.einsum("tn,tnc->nc", seen / seen.sum(axis=0), probes)
        return probes - shares[:, None, None] * means


def _dot(first: Array, second: Array) -> Matrix:
    return np.einsum("tnc,tnc->nc", first, second)


def _group_shocks(survey: Survey) -> Matrix:
    """Return each group's mean by wave, net of who happened to answer."""
    shocks = survey.group_means(survey.answers)
    for _ in range(0 if survey.seen.all() else _SWEEPS):
        shocks = survey.group_means(survey.answers - np.nanmean(survey.answers - shocks, axis=0))
    return shocks


def _canonical_order(survey: Survey) -> Array:
    """Sort by what was answered and heard, so that names and order do not decide the probes."""
    ranks = np.searchsorted(np.unique(survey.answers), survey.answers).astype(float)
    mixed = np.sqrt(np.arange(2, len(ranks) + 2) + np.pi) @ ranks
    ties = sum(part[0] for part in survey.shares)
    around = [np.round(heard, 4) for heard in (ties @ mixed, mixed @ ties)]
    return np.lexsort((*around, mixed, *survey.seen))
