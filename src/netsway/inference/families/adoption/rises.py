"""Weigh the readings of a rise: do baselines or ties carry it, and does it go by share or by age?

In run r, an agent's rate is speed[r] × (f × alone + g × heard), where f and g are straight lines in
the share of adopters, or in time. Speeds are gamma, and are integrated out, so that runs which
merely differ in speed do not pass for runs that adopters hasten.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, log_softmax, logsumexp, softmax

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.families.adoption.hazards import mean_hits
from netsway.inference.families.adoption.record import Record

_DRAWS = 64  # As many as the chain keeps of the network.
# A line's value where nobody has adopted, over that at the usual share: from flat to all rise.
_STARTS = np.append(np.linspace(1, 0.3, 11), np.geomspace(0.3, 0.005, 11)[1:])
_SHAPES = np.geomspace(0.5, 512, 11)  # Of the speeds: from wildly unequal to within 5%.
# A run's factor on its baselines alone, from a tenth to tenfold, and the deviations of its log.
_APPEALS, _SPREADS = np.geomspace(0.1, 10, 13), np.array([0.05, 0.25, 0.4, 0.6, 0.9, 1.3])
_LEADS = 5  # Classes of runs by their first adopters. Fifths remove 90% of a bias (Cochran, 1968).
_TURNS, _FREE_TURNS = 6, 30  # Of EM: for the levels of lines, and for a factor at every age.
_LEAST = 0.02  # Baselines keep this share of the adoptions, so that none is impossible.
_ODDS_STEP = 1 / 16  # Adoptions whose log odds of coming from ties differ by less count as alike.


class Lines(NamedTuple):
    """The lines [candidate, baselines or ties, value at 0 or a slope], and how well each fits."""

    lines: Array
    scores: Vector  # The log of likelihood times prior.
    variation: float  # Of the runs' speeds, under the likeliest lines.
    dispersion: float  # How much more than Poisson's the counts of steps scatter around those.

    @property
    def evidence(self) -> float:
        """The log Bayes factor of a rise. The first candidate is flat."""
        return float(logsumexp(self.scores[1:]) - self.scores[0])

    def draws(self) -> Array:
        """Return evenly spaced draws from the posterior, in a mixed order."""
        levels = (np.random.default_rng(0).permutation(_DRAWS) + 0.5) / _DRAWS
        return self.lines[softmax(self.scores).cumsum()[:-1].searchsorted(levels)]


@dataclass(frozen=True, eq=False)
class Rates:
    """What a network gives at a speed of 1, [alone or by ties]: `due` in the step to each sample,
    and `at` each adoption. `variation` is that of the runs' speeds around it.
    """

    record: Record
    due: Matrix
    at: Matrix
    variation: float

    @cached_property
    def _adoptions(self) -> Array:
        return 1.0 * np.bincount(self.record.adoption_run, minlength=len(self.record.data.runs))

    @cached_property
    def _waited(self) -> Matrix:
        """What is due, less the part of their last step that adopters did not wait.

        With it, Poisson's likelihood is tangent to the exact one at the network's own rates.
        """
        whole = self.at.sum(axis=0) + 1e-12
        spared = self.at * (mean_hits(whole) - 1) / whole
        return np.maximum(self.due - [self.record.counts(part)[:, 0] for part in spared], 0)

    def _by_run(self, values: Array) -> Array:
        return np.add.reduceat(values, self.record.data.starts[:-1], axis=-1)

    @cached_property
    def _explained(self) -> Vector:
        """The adoptions of baselines and of ties. The fit compared people within a step to find
        these, which no common trend can mislead, so every reading keeps them.
        """
        due, counts = self._by_run(self._waited), self._adoptions
        shape = (self.variation + 1e-9) ** -2
        ties = due[1] @ ((shape + counts) / (shape + due.sum(axis=0)))
        ties = min(ties, (1 - _LEAST) * counts.sum())
        return np.array([counts.sum() - ties, ties])

    def lines(self, *drivers: Vector) -> Lines:
        """Weigh all pairs of lines in one of these drivers, which are given by sample."""
        terms = np.array([np.ones(len(drivers[0])), *drivers])
        totals, tied = self._by_run(self._waited[:, None] * terms), self._explained[1] > 0
        sums = totals.sum(axis=2) + 1e-9
        lines, priors = _candidates(sums[:, 1:] / sums[:, :1], tied)
        due, design = np.einsum("cpk,pkr->cpr", lines, totals), self._design(terms)
        shapes = _SHAPES if len(self._adoptions) > 1 else _SHAPES[-1:]
        tried = (self._scaled(lines, due, design, shape) for shape in shapes)
        scaled, fits = map(np.array, zip(*tried, strict=True))
        lines, best = scaled[fits.argmax(axis=0), np.arange(len(lines))], fits.max(axis=0)
        lines[:, 1, 0] += not tied  # Ties that never acted stay as they are.
        shape = shapes[fits[:, best.argmax()].argmax()]
        dispersion = self._dispersion(lines[best.argmax()] @ terms, shape)
        return Lines(lines, best / dispersion + priors, float(shape**-0.5), dispersion)

    def _scaled(
        self, lines: Array, due: Array, design: tuple[Matrix, Vector], shape: float
    ) -> tuple[Array, Vector]:
        """Scale the lines to the adoptions that they must explain, and give their likelihoods."""
        counts, speeds = self._adoptions, np.ones(due.shape[::2])
        for _ in range(_TURNS):
            level = self._explained / (np.einsum("cpr,cr->cp", due, speeds) + 1e-300)
            whole = np.einsum("cp,cpr->cr", level, due)
            speeds = (shape + counts) / (shape + whole)
            speeds /= speeds.mean(axis=1, keepdims=True)
        lines, (terms, times) = lines * level[:, :, None], design
        logs = [times @ np.log(one.ravel() @ terms + 1e-300) for one in lines]
        return lines, _speeds_fit(counts, whole, shape).sum(axis=1) + logs

    def _design(self, terms: Matrix) -> tuple[Matrix, Array]:
        """Return the terms of the rate at each kind of adoption, and how often it came."""
        parts, own = self.at / (self.at.sum(axis=0) + 1e-300), terms[:, self.record.adoption_cell]
        odds = np.rint(np.log((parts[1] + 1e-9) / (parts[0] + 1e-9)) / _ODDS_STEP)
        _, first, times = np.unique(own[-1] + 1j * odds, return_index=True, return_counts=True)
        return (parts[:, None, first] * own[:, first]).reshape(-1, len(first)), 1.0 * times

    def _dispersion(self, factors: Matrix, shape: float) -> float:
        due = (self._waited * factors).sum(axis=0)
        due *= ((shape + self._adoptions) / (shape + self._by_run(due)))[self.record.sample_run]
        misses = self.record.adoptions[:, 0] - due
        return max(float(misses @ misses / due.sum()), 1.0)

    def beyond_time(self, found: Lines, share: Vector) -> float:
        """Return the log likelihood that the best lines in `share` add to trends of any shape.

        Baselines and ties each get a free factor for every age and date, and for runs that began
        with more adopters, as fast ones do (Wooldridge, 2005). Each run also has an appeal of its
        own, on its baselines alone. Only a lead that a run gained by luck then speaks for the
        share, and a single run says nothing.
        """
        record, lines = self.record, found.lines[found.scores.argmax()]
        if len(record.data.runs) == 1:
            return 0.0
        first = record.at_start[record.data.starts[:-1], 0]
        lead = np.quantile(first, np.arange(1, _LEADS) / _LEADS).searchsorted(first)
        date = np.unique(record.data.times, return_inverse=True)[1]
        clocks = [record.age, date, lead[record.sample_run]]
        rising = self._freely(lines[:, :1] + lines[:, 1:] * share, clocks)
        return (rising - self._freely(np.ones_like(self.due), clocks)) / found.dispersion

    def _freely(self, factors: Matrix, clocks: list[Indices]) -> float:
        """Return the log likelihood once EM has fitted these factors, and how runs differ."""
        counts, cell, run = self._adoptions, self.record.adoption_cell, self.record.sample_run
        adopted_in, factors = self.record.adoption_run, factors.copy()
        appeals = np.array([_APPEALS, np.ones(len(_APPEALS))])
        priors = log_softmax(-((np.log(_APPEALS) / _SPREADS[:, None]) ** 2) / 2, axis=1)
        for _ in range(_FREE_TURNS):
            at, due = self.at * factors[:, cell], self._waited * factors
            rates, whole = appeals.T @ at + 1e-300, appeals.T @ self._by_run(due)
            logs = np.array([np.bincount(adopted_in, np.log(row), len(counts)) for row in rates])
            joint = np.array([logs + _speeds_fit(counts, whole, shape) for shape in _SHAPES])
            peak = joint.max(axis=1, keepdims=True)
            fits = (np.log(np.exp(priors) @ np.exp(joint - peak) + 1e-300) + peak).sum(axis=2)
            row, column = np.unravel_index(fits.argmax(), fits.shape)
            chance = softmax(joint[row] + priors[column, :, None], axis=0)
            speeds = appeals @ (chance * (_SHAPES[row] + counts) / (_SHAPES[row] + whole))
            speeds /= (speeds / (appeals @ chance)).mean()  # Else EM is slow to settle the scale.
            due = self._waited * speeds[:, run]
            seen = at * (appeals @ (chance[:, adopted_in] / rates))
            for own, hits, exposed in zip(factors, seen, due, strict=True):
                for level in clocks:
                    expected = np.bincount(level, own * exposed) + 1e-12
                    own *= (np.bincount(level[cell], hits, len(expected)) / expected)[level]
        return float(fits.max())


def _candidates(usual: Matrix, tied: bool) -> tuple[Array, Vector]:
    """Return lines that are 1 where a driver is `usual` [part, driver], with their log priors.

    Baselines and ties are each flat with a chance of one half.
    """
    picks = np.indices((len(_STARTS), len(_STARTS) if tied else 1)).reshape(2, -1).T
    count, starts = usual.shape[1], _STARTS[picks][:, :, None]
    lines = [np.dstack([starts, (1 - starts) / usual * one]) for one in np.eye(count)]
    priors = np.where(picks, -np.log(len(_STARTS) - 1), 0).sum(axis=1)[1:] - np.log(count)
    return np.vstack([lines[0][:1], *(one[1:] for one in lines)]), np.append(0, [priors] * count)


def _speeds_fit(counts: Vector, due: Array, shape: float) -> Array:
    """Return for each run the log of the mean of speed^count × exp(-speed × due)."""
    fixed = gammaln(shape + counts) - gammaln(shape) + shape * np.log(shape)
    return fixed - np.log(shape + due) * (shape + counts)
