"""Yes/no opinions: reweighted least squares on the voter or the logistic likelihood, from bits."""

import math
from dataclasses import dataclass, replace

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.families.bit_panel import BitPanel
from netsway.inference.kernels import CHUNK, STRIDE, add_gram, quick_exp, spread_bits, workspace
from netsway.inference.search.fit import Fit, Rows, Rule
from netsway.inference.search.terms import Term, Terms, outside_terms, remember
from netsway.runtime.jit import kernel


@dataclass(frozen=True, eq=False)
class BinaryRule(Rule):
    dynamics: str
    terms: Terms
    floor: float = 0.0  # The least chance of either vote. At 0, the fit is the Gaussian one.
    scored: bool = False  # Whether to pay for the true likelihood, so that fits can be compared.

    @classmethod
    def of(cls, dynamics: str, panel: BitPanel, *more: Term) -> "BinaryRule":
        if dynamics == "voter":
            own, level = Term("anchor", 0.5, -1.0, mean=0.05), 1.0
        else:
            own, level = Term("inertia", -2.0, 4.0, spread=1.0), 2.0
        parts = (own, *outside_terms(panel.topic, panel.drivers, level, level / 2), *more)
        return cls(dynamics, Terms.of(parts, *panel.shape))

    def noise(self, panel: BitPanel) -> Vector:
        """Return the variances to start from: the Gaussian fit has that of the changes."""
        if self.dynamics == "logistic":
            return np.ones(len(panel.before))
        return (panel.flips + 1) / (1.5 * panel.known + 1)

    def likelihood(self, panel: BitPanel, rows: Rows) -> float:
        """Return the log likelihood of these listeners' votes."""
        residuals = np.empty((len(rows.listeners), panel.shape[1]), np.float32)
        offset = replace(self, scored=True).regress(panel, rows, np.empty(0), residuals)[1].sum()
        return float(offset - np.square(residuals).sum(dtype=float) / 2)

    def regress(self, panel: BitPanel, rows: Rows, grams: Vector, residuals: Array) -> Matrix:
        measures = np.zeros((2, len(rows.listeners)))
        bits = (b.view(np.uint32) for b in (panel.before, panel.after, panel.usable, panel.guessed))
        options = self.dynamics == "logistic", self.floor, self.scored
        _regress(
            *bits, self.terms.shared, self.terms.own, *rows, *options, grams, residuals, measures
        )
        return measures

    def advance(self, panel: BitPanel, fit: Fit, before: Fit) -> Fit:
        if self.dynamics == "logistic":
            return fit
        floor = max(fit.term_prior.mean[0] / 4, 2 / max(panel.known.mean(), 20))
        fit = replace(fit, rule=replace(self, floor=min(floor, 0.1)), noise=np.ones(len(fit.noise)))
        if not self.floor:
            return fit
        # Undamped, a tie swings in and out: its own weight changes the variances that judge it.
        # A doubtful tie counts for less still, or those variances would understate its evidence.
        coefficient = (fit.coefficient * fit.probability**1.25 + before.coefficient) / 2
        return replace(fit, coefficient=coefficient, terms=(fit.terms + before.terms) / 2)


@kernel
def _unpack(words: Array, row: int, first: int, count: int, out: Array, place: int) -> None:
    for w in range(count // 32):
        spread_bits(words[row, first // 32 + w], out, place * STRIDE + 32 * w)


@kernel
def _regress(
    before: Array,
    after: Array,
    usable: Array,
    guessed: Array,
    shared: Array,
    own: Matrix,
    listeners: Indices,
    starts: Indices,
    source: Indices,
    coefficient: Vector,
    term_coefficient: Matrix,
    noise: Vector,
    logistic: bool,
    floor: float,
    scored: bool,
    grams: Vector,
    residuals: Array,
    measures: Matrix,
) -> None:
    """Fill `grams`, or `residuals` if that has rows. Constants are float32, to keep loops wide."""
    f = np.float32
    (terms, steps), offset, least = shared.shape, 0, f(floor if floor else 1e-3)
    NOW, NEXT, WEIGHT, FITTED, DOUBT, SPARE = 0, 1, 2, 3, 4, 5
    work = workspace(6, shared)
    for k in range(len(listeners)):
        i, ties = listeners[k], starts[k + 1] - starts[k]
        side = ties + terms + 1
        design, past = workspace(side, shared), np.zeros((terms, 2))
        gram = grams[offset : offset + side * side].reshape(-1, side)
        offset += side * side
        for first in range(0, steps, CHUNK):
            real = min(CHUNK, steps - first)
            count = (real + 63) // 64 * 64
            _unpack(before, i, first, count, work, NOW)
            _unpack(after, i, first, count, work, NEXT)
            _unpack(usable, min(i, len(usable) - 1), first, count, work, WEIGHT)
            for t in range(count):
                work[FITTED, t] = work[DOUBT, t] = 0
            # The voter's regressor is x_j - x_i, and the logistic one is 2σ_j = 4 x_j - 2.
            times, less, mine = (f(4), f(2), f(0)) if logistic else (f(1), f(0), f(1))
            for r in range(ties):
                j, weight = source[starts[k] + r], f(coefficient[starts[k] + r])
                if len(residuals) and abs(weight) < 1e-4:
                    continue
                _unpack(before, j, first, count, design, r)
                for t in range(count):
                    design[r, t] = times * design[r, t] - less - mine * work[NOW, t]
                    work[FITTED, t] += weight * design[r, t]
                if len(guessed) and weight > 1e-3:
                    _unpack(guessed, j, first, count, work, SPARE)
                    for t in range(count):
                        work[DOUBT, t] += work[SPARE, t] * weight
            for term in range(terms):
                r, weight, line = ties + term, f(term_coefficient[k, term]), shared[term, first:]
                now, later = f(own[i, term, 0]), f(own[i, term, 1])
                if own[i, term, 2]:
                    remember(work[NOW], line, past[term], real, design[r])
                else:
                    for t in range(real):
                        design[r, t] = line[t] + now * work[NOW, t] + later * work[NEXT, t]
                for t in range(real):
                    work[FITTED, t] += weight * design[r, t]

            r, used, flat = side - 1, f(0), f(noise[k])
            if logistic:
                for t in range(count):
                    work[SPARE, t] = 1 / (1 + quick_exp(-work[FITTED, t]))
            else:
                for t in range(count):
                    work[SPARE, t] = work[NOW, t] + work[FITTED, t]
            for t in range(count):
                chance = min(max(work[SPARE, t], least), f(1) - least)
                variance = chance * (f(1) - chance) if logistic or floor else flat
                # A step counts for less as more of the listener's sources had to be guessed.
                doubt = work[DOUBT, t] * (f(4) * variance if logistic else f(2))
                miss = work[NEXT, t] - work[SPARE, t]
                slope = variance if logistic else f(1)
                used += work[WEIGHT, t]
                design[r, t] = work[FITTED, t] + miss / slope
                work[WEIGHT, t] *= slope / math.sqrt(variance + doubt)
                work[NOW, t] = miss / slope * work[WEIGHT, t]
                work[SPARE, t] = chance if work[NEXT, t] > 0 else f(1) - chance
            measures[0, k] += used
            if scored:  # The true log likelihood, less the quadratic that stands in for it.
                for t in range(0, count, 16):
                    product, squares = 1.0, 0.0
                    for u in range(16):
                        product *= work[SPARE, t + u] if work[WEIGHT, t + u] > 0 else 1.0
                        squares += work[NOW, t + u] ** 2
                    measures[1, k] += math.log(product) + squares / 2
            if len(residuals):
                line = residuals[k, first:]
                for t in range(real):
                    line[t] = work[NOW, t]
                continue
            for r in range(side):
                for t in range(count):
                    design[r, t] *= work[WEIGHT, t]
            add_gram(design, side, count, gram)
