"""One step of Fisher scoring as a weighted regression, from packed votes.

Constants in the kernels are float32, to keep their loops wide.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Words
from netsway.inference.families.votes.panel import Bits
from netsway.inference.families.votes.patterns import MOST_VOTES, count_patterns
from netsway.inference.kernels import CHUNK, STRIDE, add_gram, quick_exp, spread_bits, workspace
from netsway.inference.search.features import Features
from netsway.inference.search.fit import Listeners, Sums
from netsway.runtime.jit import kernel, subroutine

_NOW, _NEXT, _WEIGHT, _FITTED, _CHANCE = range(5)
_f = np.float32
# Newton's method would answer one vote of chance p with 1/p in log-odds, and overshoot. Such a
# vote gets the curvature that limits its step to this. The optimum stays where it is.
LONGEST_STEP = 12.0
_FEWER = 4  # Patterns are counted where there are this many times as many steps.


class Link(NamedTuple):
    """How the fitted sum gives the chance of a yes."""

    logistic: bool
    floor: float = 0.0  # The least chance of either vote. At 0, a voter's fit is the Gaussian one.
    least_variance: float = 0.0
    scored: bool = False  # Whether to pay for the true likelihood.


@kernel
def regress(bits: Bits, features: Features, link: Link, rows: Listeners, sums: Sums) -> None:
    """Fill in `sums`. The features' rows are built a chunk at a time, and stay in the cache."""
    (terms, steps), offset, longest = features.shared.shape, 0, 0
    grams, residuals = sums.grams, sums.residuals
    for k in range(len(rows.agent)):
        longest = max(longest, rows.starts[k + 1] - rows.starts[k])
    work, design = workspace(5, features.shared), workspace(longest + terms + 1, features.shared)
    places, counts = np.zeros(longest + 1, np.int64), np.zeros(0, np.int32)
    minterms = np.zeros(((2 << MOST_VOTES // 2) + 1, bits.after.shape[1]), np.uint64)
    for k in range(len(rows.agent)):
        i, ties = rows.agent[k], rows.starts[k + 1] - rows.starts[k]
        side = ties + terms + 1
        gram = grams[offset : offset + side * side].reshape(-1, side)
        offset += side * side
        for r in range(ties):
            e = rows.starts[k] + r
            places[r] = (rows.variant[e] >> 1) * len(bits.after) + rows.source[e]
        places[ties], length = i, steps
        before, after, usable = (
            bits.before,
            bits.after[i],
            bits.usable[min(i, len(bits.usable) - 1)],
        )
        few = ties + 2 <= MOST_VOTES and _FEWER * 2 ** (ties + 2) <= steps
        counted = few and features.steady and not len(residuals)
        if counted:
            counts = count_patterns(before, places[: ties + 1], after, usable, minterms)
            before, after, length = bits.patterns, bits.patterns[ties + 1], len(counts)
            for r in range(ties + 1):
                places[r] = r
        for first in range(0, length, CHUNK):
            real = min(CHUNK, length - first)
            count = (real + 63) // 64 * 64
            _unpack(before[places[ties]], first, count, work, _NOW)
            _unpack(after, first, count, work, _NEXT)
            if counted:
                _weigh_by(counts[first:], real, count, work)
            else:
                _unpack(usable, first, count, work, _WEIGHT)
            for t in range(count):
                work[_FITTED, t] = 0
            for r in range(ties):
                e = rows.starts[k] + r
                if not len(residuals) or abs(rows.coefficient[e]) >= 1e-4:
                    _unpack(before[places[r]], first, count, design, r)
                    _tie(link, rows.coefficient[e], rows.variant[e], count, work, design[r])
            _terms(features, rows, k, first, real, work, design)
            sums.measures[0, k] += _response(link, rows.noise[k], count, work, design, side - 1)
            if link.scored:
                sums.measures[1, k] += _beyond_quadratic(count, work)
            if len(residuals):
                line = residuals[k, first:]
                for t in range(real):
                    line[t] = work[_NOW, t]
                continue
            for r in range(side):
                for t in range(count):
                    design[r, t] *= work[_WEIGHT, t]
            add_gram(design, side, count, gram)


@subroutine
def _unpack(words: Words, first: int, count: int, out: Array, place: int) -> None:
    line = words[first // 64 :]
    for w in range(count // 64):
        spread_bits(line[w], out, place * STRIDE + 64 * w)


@subroutine
def _weigh_by(counts: Array, real: int, count: int, work: Matrix) -> None:
    for t in range(count):
        work[_WEIGHT, t] = 0
    for t in range(real):
        work[_WEIGHT, t] = math.sqrt(_f(counts[t]))


@subroutine
def _tie(link: Link, size: float, variant: int, count: int, work: Matrix, line: Array) -> None:
    """Turn a source's votes into their row: x_j - x_i for a voter, and else 2σ_j = 4 x_j - 2.

    A negative tie hears 1 - x_j.
    """
    times, less, mine = (_f(4), _f(2), _f(0)) if link.logistic else (_f(1), _f(0), _f(1))
    slope, shift = (-times, times - less) if variant & 1 else (times, -less)
    for t in range(count):
        line[t] = slope * line[t] + shift - mine * work[_NOW, t]
        work[_FITTED, t] += _f(size) * line[t]


@subroutine
def _terms(
    features: Features,
    rows: Listeners,
    k: int,
    first: int,
    real: int,
    work: Matrix,
    design: Matrix,
) -> None:
    """Write a row for each term, after those of the candidates."""
    for term in range(len(features.own)):
        r, line = rows.starts[k + 1] - rows.starts[k] + term, features.shared[term, first:]
        weight, own = _f(rows.terms[k, term]), _f(features.own[term])
        constant = _f(features.constant[rows.agent[k], term])
        for t in range(real):
            design[r, t] = line[t] + constant + own * work[_NOW, t]
            work[_FITTED, t] += weight * design[r, t]


@subroutine
def _response(link: Link, noise: float, count: int, work: Matrix, design: Matrix, r: int) -> float:
    """Write the working response, the weights and the residuals. Return the steps used."""
    logistic, used, flat = link.logistic, _f(0), _f(noise)
    least, binomial = _f(link.floor if link.floor else 1e-3), logistic or link.floor > 0
    if logistic:
        for t in range(count):
            work[_CHANCE, t] = 1 / (1 + quick_exp(-work[_FITTED, t]))
    else:
        for t in range(count):
            work[_CHANCE, t] = work[_NOW, t] + work[_FITTED, t]
    for t in range(count):
        chance = min(max(work[_CHANCE, t], least), _f(1) - least)
        variance = max(chance * (_f(1) - chance), _f(link.least_variance)) if binomial else flat
        miss = work[_NEXT, t] - work[_CHANCE, t]
        variance = max(variance, abs(miss) / _f(LONGEST_STEP)) if logistic else variance
        slope = variance if logistic else _f(1)
        used += work[_WEIGHT, t] ** 2
        design[r, t] = work[_FITTED, t] + miss / slope
        work[_WEIGHT, t] *= slope / math.sqrt(variance)
        work[_NOW, t] = miss / slope * work[_WEIGHT, t]
        work[_CHANCE, t] = chance if work[_NEXT, t] > 0 else _f(1) - chance
    return float(used)


@subroutine
def _beyond_quadratic(count: int, work: Matrix) -> float:
    """Return the true log likelihood, less the quadratic that stands in for it."""
    total = 0.0
    for t in range(0, count, 16):
        product, squares = 1.0, 0.0
        for u in range(16):
            product *= work[_CHANCE, t + u] if work[_WEIGHT, t + u] > 0 else 1.0
            squares += work[_NOW, t + u] ** 2
        total += math.log(product) + squares / 2
    return total
