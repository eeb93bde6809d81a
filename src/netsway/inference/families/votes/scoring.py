"""Fisher scoring on a chunk of votes: from fitted sums to weights and residuals.

Constants are float32, to keep the loops wide.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from netsway.arrays import Array, Words
from netsway.inference.families.votes.masks import write_digit
from netsway.inference.kernels import cache_lines, quick_exp
from netsway.runtime.jit import inlined, subroutine

_f = np.float32
CHUNK_WORDS = 24  # Of 64 steps each. A chunk's rows then fit in the fastest cache.
# Newton's method would answer one vote of chance p with 1/p in log-odds, and overshoot. Such a
# vote gets the curvature that limits its step to this. The optimum stays where it is.
LONGEST_STEP = 12.0
# Weights are rounded to this share of their mean, and a voter's to an eighth of the least, which
# is 4. That loses about a thousandth of the information.
_FINEST, _VOTERS_UNIT = 1 / 32, 0.5
LEVELS = 1.25  # A rounded residual has this many sizes to a standard deviation.
_DIGITS = 31  # Of a weight in such units, at most.


class Link(NamedTuple):
    """How the fitted sum gives the chance of a yes."""

    logistic: bool
    floor: float = 0.0  # The least chance of either vote. At 0, a voter's fit is the Gaussian one.
    least_variance: float = 0.0
    scored: bool = False  # Whether to pay for the true likelihood.
    # Votes count from this share of yes. Off one half, a voter's anchor term includes their ties.
    centre: float = 0.5


class Chunk(NamedTuple):
    """Numbers by step, or by pattern of votes."""

    repeats: Array  # How often each counts.
    fitted: Array
    vote: Array  # The next one. `weigh` takes its chance from it, which leaves the miss.
    weight: Array
    level: Array  # The weight in whole units, as int32.
    octet: Array  # Eight binary digits of that.
    planes: Words  # All of them, as rows of bits.


@inlined
def empty_chunk(like: Array, words: Words) -> Chunk:
    rows = cache_lines(4, 64 * CHUNK_WORDS + 16, like)
    level = np.zeros(64 * CHUNK_WORDS, np.int32)
    octet = np.zeros(64 * CHUNK_WORDS, np.uint8)
    planes = cache_lines(1, _DIGITS * CHUNK_WORDS, words)
    return Chunk(rows[0], rows[1], rows[2], rows[3], level, octet, planes[0])


@subroutine
def tie_row(link: Link, negative: int) -> tuple[float, float, float]:
    """Return a tie's regressor, as multiples of the source's vote, the listener's, and 1."""
    sign = -1.0 if negative else 1.0
    if link.logistic:
        return 4 * sign, 0.0, -4 * sign * link.centre
    if link.centre != 0.5:
        return sign, 0.0, negative - link.centre
    return sign, -1.0, 1.0 * negative


@subroutine
def _bounded(link: Link, chance: Any) -> Any:
    least = _f(link.floor if link.floor else 1e-3)
    return min(max(chance, least), _f(1) - least)


@subroutine
def _variance(link: Link, chance: Any) -> Any:
    chance = _bounded(link, chance)
    return max(chance * (_f(1) - chance), _f(link.least_variance))


@subroutine
def weigh(link: Link, noise: float, words: int, chunk: Chunk) -> None:
    """Write each step's miss, and its curvature times its count."""
    count, fitted, vote, weight = chunk.repeats, chunk.fitted, chunk.vote, chunk.weight
    if link.logistic:
        for t in range(64 * words):
            chance = _f(1) / (_f(1) + quick_exp(-fitted[t]))
            vote[t] -= chance
            weight[t] = count[t] * max(_variance(link, chance), abs(vote[t]) / _f(LONGEST_STEP))
    else:
        for t in range(64 * words):
            vote[t] -= fitted[t]
            weight[t] = count[t] / (_variance(link, fitted[t]) if link.floor else _f(noise))


@subroutine
def write_residuals(link: Link, chunk: Chunk, out: Array) -> float:
    """If it is asked for, return the true log likelihood less the quadratic that stands for it."""
    count, fitted, miss, weight = chunk.repeats, chunk.fitted, chunk.vote, chunk.weight
    if link.logistic:
        for t in range(len(out)):
            out[t] = miss[t] * count[t] / math.sqrt(weight[t] + _f(1e-30))
    else:
        for t in range(len(out)):
            out[t] = miss[t] * math.sqrt(weight[t])
    total = 0.0
    for first in range(0, len(out) if link.scored else 0, 16):  # So few cannot underflow.
        product = 1.0
        for t in range(first, min(first + 16, len(out))):
            yes = miss[t] > 0 if link.logistic and miss[t] else miss[t] + fitted[t] > 0.5
            product *= _bounded(link, _f(1) - (miss[t] if yes else -miss[t])) if count[t] else 1.0
            total += out[t] ** 2 / 2
        total += math.log(product)
    return total


@subroutine
def round_residuals(link: Link, words: int, chunk: Chunk) -> None:
    """Write each residual as an octet: a size from 0 to 3, plus 4 if it is negative."""
    for t in range(64 * words):
        miss, weight = chunk.vote[t] * chunk.repeats[t], chunk.weight[t]
        square, unit = miss * miss * _f(4 * LEVELS**2), _f(1)  # Against squared odd numbers.
        square, unit = (square, weight) if link.logistic else (square * weight, unit)
        size = _f(3) if square > _f(25) * unit else _f(2) if square > _f(9) * unit else _f(1)
        size = size if square > unit else _f(0)
        chunk.level[t] = np.int32(size + _f(4) if miss < 0 else size)
    _write_octet(words, np.int64(0), chunk)


@subroutine
def _write_octet(words: int, lowest: int, chunk: Chunk) -> None:
    for t in range(64 * words):
        chunk.octet[t] = np.uint8(chunk.level[t] >> np.int32(lowest) & 255)


@subroutine
def most_repeats(link: Link) -> float:
    """Return how many steps may count as one before their weight has too many digits."""
    share = _FINEST if link.logistic else _VOTERS_UNIT * _variance(link, _f(0))
    return float(2 ** (_DIGITS - 1) * share)


@subroutine
def round_weights(link: Link, words: int, chunk: Chunk) -> tuple[float, int]:
    """Round the weights to whole units, and write their digits. Return the unit, and their number.

    A logistic `fitted` becomes the working response, with which rounding leaves the score exact.
    """
    count, weight, total, steps, used = chunk.repeats, chunk.weight, _f(0), _f(1e-6), np.int32(0)
    voters = link.floor > 0 and not link.logistic
    for t in range(0 if voters else 64 * words):
        total, steps = total + weight[t], steps + count[t]
    unit = _f(_VOTERS_UNIT if voters else _FINEST * total / steps + 1e-20)
    for t in range(64 * words):
        level = np.int32(max(weight[t] / unit + _f(0.5), min(count[t], _f(1))))
        chunk.level[t], weight[t], used = level, _f(level) * unit, np.int32(used | level)
    for t in range(64 * words if link.logistic else 0):
        chunk.fitted[t] += chunk.vote[t] * count[t] / (weight[t] + _f(1e-30))
    digits = 0
    while used >> digits:
        digits += 1
    for digit in range(digits):
        if not digit % 8:
            _write_octet(words, digit, chunk)
        write_digit(words, chunk.octet, digit % 8, chunk.planes[(digits - 1 - digit) * words :])
    return float(unit), digits
