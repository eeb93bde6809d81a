"""The fit of a wide panel with few steps: a mixed model, in which people differ only in level.

All other terms are common to everybody. Given the variance of the levels over that of the noise,
the common terms and the noise have closed forms, so that one ratio is searched for and all move
together (Bates et al. 2015). Taken in turns, they would chase each other along a ridge.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.search.features import Terms
from netsway.inference.search.fit import Fit, P, Score
from netsway.inference.search.term_priors import TermPrior

_RATIOS = np.log([1e-3, 1e4])  # Of the levels' variance to that of one person's estimate.
_POINTS, _ZOOMS = 9, 4  # Each grid spans two intervals of the last, which ends at steps of 3%.
_ALIKE = 0.02  # In log information. Complete answers all have the same, and lose nothing.
_MOST_ROUNDS = 12
_SETTLED = 0.005  # In standardised terms and in log noise, so that more people need no more rounds.


def fit_mixed(panel: P, fit: Fit[P], held: Sequence[int] = ()) -> Fit[P]:
    """Fit a model without ties. The terms in `held` stay as they are.

    Where the likelihood is normal, the second round only confirms the first.
    """
    everybody = np.arange(panel.shape[0])
    for _ in range(_MOST_ROUNDS):
        before, terms = fit, fit.likelihood.terms
        grams, _, (steps, offset) = fit.likelihood.grams(panel, fit.rows(everybody))
        grams = np.tril(grams.reshape(len(everybody), len(terms.parts) + 1, -1))
        after = Mixed(grams, terms, steps, {k: fit.terms[0, k] for k in held}).solved(
            fit, offset.sum()
        )
        fit = fit.likelihood.advance(panel, after, before)
        moved = np.abs(fit.term_prior.mean - before.term_prior.mean).max(initial=0)
        if fit.round > 1 and max(moved, abs(np.log(fit.noise[0] / before.noise[0]))) < _SETTLED:
            break
    return fit


@dataclass(frozen=True, eq=False)
class Mixed:
    """The normal likelihood that these Gram matrices stand for. No step has two levels."""

    grams: Array  # Lower triangles as [listener, term then response, the same], in units of noise.
    terms: Terms
    steps: Vector
    held: dict[int, float] = field(default_factory=dict)  # Terms whose values are given.

    def solved(self, fit: Fit[P], offset: float) -> Fit[P]:
        """Return `fit` at the maximum. `offset` is the log likelihood of no residuals."""
        variance = self._likeliest_variance()
        mean, system, penalised, log_determinant = self.given(variance)
        shrunk = variance / (1 + variance * self._information)
        pull = (self._crossed @ np.append(-mean, 1)).reshape(shrunk.shape)
        terms = np.tile(mean, (len(self.grams), 1))
        terms[:, self._levels] += pull * shrunk
        weights = np.column_stack([-terms, np.ones(len(terms))])
        error = 2 * np.vecdot(weights, (self.grams @ weights[..., None])[..., 0])
        error -= np.vecdot(weights**2, self.grams.diagonal(axis1=1, axis2=2))
        start = TermPrior.start(self.terms)
        common, scale = start.common.copy(), penalised / self.steps.sum()
        common[self._levels] = variance * scale
        score = offset - (penalised + log_determinant) / 2
        return fit.replace(
            terms=terms,
            term_prior=TermPrior(
                mean, common, np.tile(common, (len(terms), 1)), np.linalg.inv(system).astype(float)
            ),
            error=np.maximum(error, 0) * fit.noise,
            freedom=self.steps - np.vecdot(shrunk, self._information),
            scored=Score(float(score), float(offset - error.sum() / 2 - score)),
            round=fit.round + 1,
        )

    def _likeliest_variance(self) -> float:
        """Search on grids, since the likelihood may have two peaks (Hsiao et al. 2002)."""
        unit, (low, high) = 1 / (self._information.mean() + 1e-9 if self._levels else 1), _RATIOS
        for _ in range(_ZOOMS if self._levels else 1):
            grid = np.linspace(low, high, _POINTS)
            fits = (self.given(unit * np.exp(ratio)) for ratio in grid)
            deviances = [self.steps.sum() * np.log(f[2]) + f[3] for f in fits]
            # One step cannot tell levels from noise, and there a weak prior decides for noise.
            best = int(np.argmin(deviances + np.logaddexp(0, grid)))
            low, high = grid[max(best - 1, 0)], grid[min(best + 1, _POINTS - 1)]
        return float(unit * np.exp(grid[best]))

    def given(self, variance: float) -> tuple[Vector, Matrix, float, float]:
        """Integrate out levels of this variance. Return the common terms and their precision, the
        penalised squared error, and the log determinant of the answers' covariance.
        """
        sizes, information, taken = self._groups
        spread = 1 + variance * information
        gram = self._summed - np.tensordot(1 - 1 / spread, taken, 1)
        prior, precision = self._prior
        system = gram[:-1, :-1] + np.diag(precision)
        equations, pull = system.copy(), gram[-1, :-1] + precision * prior
        for term, value in self.held.items():
            equations[term], pull[term] = np.arange(len(pull)) == term, value
        mean = np.linalg.solve(equations, pull)
        weights = np.append(-mean, 1)
        return mean, system, max(weights @ gram @ weights, 1e-12), float(sizes @ np.log(spread))

    @cached_property
    def _prior(self) -> Matrix:
        return (
            np.array([(term.mean, term.spread**-2) for term in self.terms.parts]).reshape(-1, 2).T
        )

    @cached_property
    def _levels(self) -> list[int]:
        return self.terms.named("level")

    @cached_property
    def _summed(self) -> Matrix:
        lower = self.grams.sum(axis=0)
        return lower + np.tril(lower, -1).T

    @cached_property
    def _information(self) -> Matrix:
        return self.grams[:, self._levels, self._levels]

    @cached_property
    def _groups(self) -> tuple[Vector, Vector, Array]:
        """Group the levels that are known about equally well, so that the search costs the same
        for any number of people. Return each group's size, its information, and what levels with
        no prior would take from the summed matrix.
        """
        information = self._information.ravel() + 1e-12
        rows = self._crossed / np.sqrt(information)[:, None]
        keys = np.rint(np.log(information) / _ALIKE)
        groups = [keys == key for key in np.unique(keys)]
        taken = np.array([(part := rows[group]).T @ part for group in groups])
        sizes = np.array([group.sum() for group in groups], float)
        usual = np.array([information[group].mean() for group in groups])
        return sizes, usual, taken.reshape(-1, *self._summed.shape)

    @cached_property
    def _crossed(self) -> Matrix:
        """The levels' rows of the whole matrices, as [listener and level, term then response]."""
        rows = self.grams[:, self._levels] + self.grams.mT[:, self._levels]
        rows[:, np.arange(len(self._levels)), self._levels] /= 2
        return rows.reshape(-1, self.grams.shape[1])
