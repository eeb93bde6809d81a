"""Weigh ties by their true likelihood ratio, where nearly all votes are the same.

A tie then shows only in the few steps after its source's rare vote, and its likelihood is far from
quadratic: Fisher scoring makes a sure tie of one coincidence, and cannot rule out a large weight
that has none. So each candidate gets a quadratic of its own, which meets the true log likelihood at
no weight and touches it at the likeliest one.
"""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.families.votes.bundles import FilteredVotes
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.families.votes.scoring import LONGEST_STEP, Link, tie_row
from netsway.inference.search.features import Terms
from netsway.inference.search.fit import Listeners
from netsway.inference.search.shortlist import delay_of, sign_of
from netsway.inference.search.weight_prior import WeightPrior
from netsway.information.counts import unpack

_GRID = (
    np.linspace(0.1, 0.99, 20) ** 2
)  # Shares of the largest weight, among which a mode is sought.
_SURE = 15.0  # Nats. A tie that gains more is beyond doubt, and keeps its true curvature.


class Quadratics(NamedTuple):
    """The candidates' log likelihoods, around their present coefficients."""

    slope: Vector
    curvature: Vector
    error: float  # How far the true ones lie above them there, in all.


class Secants(NamedTuple):
    """A block's candidates, each with the steps that start with its source's rare vote."""

    panel: BitPanel
    link: Link
    terms: Terms
    rows: Listeners
    candidate: Indices
    listener: Indices  # The place in `rows`.
    step: Indices

    @classmethod
    def of(cls, panel: BitPanel, link: Link, terms: Terms, rows: Listeners) -> "Secants":
        agents, steps = panel.shape
        delay = delay_of(rows.variant)
        words = panel.bits(bool(delay.any())).before[delay * agents + rows.source]
        candidate, step = unpack(words if link.centre < 0.5 else ~words, steps).nonzero()
        listener = rows.starts.searchsorted(candidate, "right") - 1
        return cls(panel, link, terms, rows, candidate, listener, step)

    @property
    def _push(self) -> float:
        """What a source's rare vote adds to the fitted sum, for each unit of weight."""
        return tie_row(self.link, 0)[0] * (1 if self.link.centre < 0.5 else -1)

    def _common_rows(self) -> Matrix:
        """Return the row of a source's common vote in the terms' rows, for either sign of a tie."""
        link, shares = self.link, np.zeros((2, len(self.terms.parts)))
        slope, own, constant = np.array([tie_row(link, 0), tie_row(link, 1)]).T
        level = (slope * (link.centre > 0.5) + own * link.centre + constant) / (1 + link.logistic)
        shares[:, 0], shares[:, self.terms.named("level")] = -own, level[:, None]
        return shares

    def _known_sums(self) -> Vector:
        """Return the fitted sum at each step, where every vote is known."""
        rows, features, steps = self.rows, self.terms.features, self.panel.shape[1]
        owner, terms = np.arange(len(rows.agent)).repeat(np.diff(rows.starts)), rows.terms.copy()
        np.add.at(terms, owner, rows.coefficient[:, None] * self._common_rows()[rows.variant & 1])
        cell, pushes = self.listener * steps + self.step, rows.coefficient * sign_of(rows.variant)
        total = self._push * np.bincount(cell, pushes[self.candidate])[cell]
        own = _bits_at(self.panel.before, rows.agent[self.listener], self.step)
        total += own * (terms @ features.own + (not self.link.logistic))[self.listener]
        total += np.vecdot(terms, features.constant[rows.agent])[self.listener]
        return total + np.vecdot(terms[self.listener], features.shared.T[self.step])

    def _filtered_sums(self, hidden: FilteredVotes, yes: Array) -> Vector:
        at = self.rows.agent[self.listener], self.step
        chance = yes - hidden.residual[at] / np.maximum(hidden.weight[at], 1e-30, dtype=float)
        if not self.link.logistic:
            return chance
        chance = chance.clip(1e-6, 1 - 1e-6)
        return np.log(chance / (1 - chance))

    def quadratics(self, hidden: FilteredVotes | None, prior: WeightPrior) -> Quadratics:
        """Return the candidates' quadratics, each given the others' present coefficients."""
        panel, rows, link, count = self.panel, self.rows, self.link, len(self.rows.source)
        agent = rows.agent[self.listener]
        yes = _bits_at(panel.after, agent, self.step)
        counted = _bits_at(panel.usable, np.minimum(agent, len(panel.usable) - 1), self.step)
        if len(panel.answered):  # Else the source's vote is an old one.
            then = np.maximum(self.step - delay_of(rows.variant)[self.candidate], 0)
            counted &= _bits_at(panel.answered[0], rows.source[self.candidate], then)
        sums = self._known_sums() if hidden is None else self._filtered_sums(hidden, yes)
        sums -= self._push * rows.coefficient[self.candidate]
        # From here on, sums and chances are those of the vote that came.
        push = (self._push * (2.0 * yes - 1))[counted]
        sums = np.where(yes, sums, (not link.logistic) - sums)[counted]
        sums = sums if link.logistic else sums.clip(link.floor, 1 - link.floor)
        candidate = self.candidate[counted]

        def total(values: Vector) -> Array:
            return np.bincount(candidate, values, count)

        def chances(weight: Vector | float) -> Vector:
            moved = sums + push * weight
            return 1 / (1 + np.exp(-moved)) if link.logistic else moved.clip(link.floor, 1)

        grid = _GRID * (LONGEST_STEP / 4 if link.logistic else 1)
        gains = np.array([total(np.log(chances(weight))) for weight in (0, *grid)])
        gains, mean = gains[1:] - gains[0], prior.by_count(1)[1]
        best = (gains - ((grid[:, None] - mean) / (prior.variation * mean)) ** 2 / 2).argmax(axis=0)
        mode, gain = grid[best], gains[best, np.arange(count)]
        chance = chances(mode[candidate])
        score = push * (1 - chance) if link.logistic else push / chance
        slope, tangent = total(score), total(score * push * chance if link.logistic else score**2)
        secant = 2 * (gain - slope * mode) / mode**2
        sure = np.maximum(tangent, 2 * (_SURE - slope * mode) / mode**2)
        curvature = np.maximum(np.where(gain > _SURE, sure, secant), 0)
        short = mode - rows.coefficient
        rise = total(np.log(chance / chances(rows.coefficient[candidate])))
        error = short * (slope + curvature * short / 2) - rise
        return Quadratics(slope + curvature * short, curvature, error @ (rows.variant & 1 == 0))

    def rewrite(self, grams: Vector, quadratics: Quadratics) -> None:
        """Give the positive ties these quadratics. Their correlations with other rows stay."""
        rows, common, (slopes, curvatures, _) = self.rows, self._common_rows()[0], quadratics
        for k in range(len(rows.agent)):
            own = slice(rows.starts[k], rows.starts[k + 1])
            values = np.append(rows.coefficient[own], rows.terms[k])
            side, ties = len(values) + 1, np.flatnonzero(sign_of(rows.variant[own]) > 0)
            gram, grams = grams[: side * side].reshape(side, side), grams[side * side :]
            # To the rows of the rare votes alone, and from the response to the residuals.
            joining = np.eye(side)
            joining[ties, -1 - len(common) : -1] = common
            joining[-1, :-1] = values @ joining[:-1, :-1]
            parting = np.linalg.inv(joining)
            parted = parting @ (np.tril(gram) + np.tril(gram, -1).T) @ parting.T
            seen = parted[ties, ties] > 1e-6 * gram[ties, ties]  # Else it is a rounding error.
            ties, scale = ties[seen], np.ones(side)
            scale[ties] = np.sqrt(curvatures[own][ties] / parted[ties, ties])
            parted *= np.outer(scale, scale)
            parted[-1, ties] = parted[ties, -1] = slopes[own][ties]
            # A constant changes no odds, and this one keeps every set's squared error above 0.
            score = parted[-1, :-1]
            parted[-1, -1] += score @ np.linalg.solve(parted[:-1, :-1] + np.eye(side - 1), score)
            gram[:] = joining @ parted @ joining.T


def _bits_at(words: Array, row: Indices, step: Indices) -> Array:
    return words[row, step >> 6] >> (step & 63).astype(np.uint64) & np.uint64(1) > 0
