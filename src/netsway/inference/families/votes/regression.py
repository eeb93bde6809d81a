"""The weighted regression of one step of Fisher scoring, from packed votes.

No design matrix is built. Each of its rows is a multiple of some series, plus multiples of the
listener's own vote and of 1. Most series are rows of bits. The steps' weights are whole numbers,
kept as rows of binary digits, so the product of two such series takes a few counts of bits.
"""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector, Words
from netsway.inference.families.votes.masks import (
    add_where,
    sum_of_levels,
    sum_where,
    write_digit,
    write_where,
)
from netsway.inference.families.votes.panel import Bits
from netsway.inference.families.votes.patterns import MOST_VOTES, count_patterns
from netsway.inference.families.votes.scoring import (
    CHUNK_WORDS,
    Chunk,
    Link,
    empty_chunk,
    most_repeats,
    round_residuals,
    round_weights,
    tie_row,
    weigh,
    write_residuals,
)
from netsway.inference.kernels import cache_lines
from netsway.inference.search.features import Features
from netsway.inference.search.fit import Listeners, Sums
from netsway.runtime.jit import inlined, kernel, subroutine

_f = np.float32
_FEWER = 4  # Patterns are counted where there are this many times as many steps.
_NONE, _BITS, _NUMBERS = range(3)  # What a row's own series is.


class _Design(NamedTuple):
    """A listener's rows: the candidates, the terms and the response, then their own vote and 1."""

    kind: Indices
    voting: Indices  # The rows that make up a pattern.
    bits: Words
    times: Vector  # The multiple of the row's own series...
    own: Vector  # ...of the listener's vote...
    constant: Vector  # ...and of 1.
    size: Vector  # Its coefficient.
    products: Matrix  # Of the series, in the lower triangle.


@kernel
def regress(
    bits: Bits, features: Features, link: Link, rows: Listeners, sums: Sums, rounded: Words
) -> None:
    """Fill in `sums`, or else `rounded`: the residuals' digits, as [digit, listener, word].

    The steps pass in chunks, which stay in the cache.
    """
    (terms, steps), width, longest = features.shared.shape, bits.after.shape[1], 0
    for k in range(len(rows.agent)):
        longest = max(longest, rows.starts[k + 1] - rows.starts[k])
    design, chunk = (
        _empty_design(longest + terms + 3, bits.after),
        empty_chunk(features.shared, bits.after),
    )
    minterms = np.zeros((3 << MOST_VOTES // 2, width), np.uint64)
    grams, steady, most = sums.grams, len(sums.grams) > 0, most_repeats(link)
    for term in range(terms):
        steady &= not features.varying[term]
    for k in range(len(rows.agent)):
        ties, length = rows.starts[k + 1] - rows.starts[k], width
        side = ties + terms + 1
        _write_design(bits, features, link, rows, k, design)
        usable = design.bits[side + 1]
        sums.measures[0, k] = sum_of_levels(width, usable, usable, 1, usable)
        counted = steady and ties + 2 <= MOST_VOTES and _FEWER << ties + 2 <= steps <= most
        if steady and not (link.logistic or link.floor):  # All steps weigh alike.
            _add_products(design, side, np.intp(0), width, np.intp(1), usable, 1 / rows.noise[k])
            length = 0
        elif len(sums.residuals):  # They may be those of the first steps alone.
            length = (sums.residuals.shape[1] + 511) // 512 * 8
        elif counted:
            length = _use_patterns(design, ties, side, bits.patterns, minterms, chunk.repeats)
        for first in range(0, length, CHUNK_WORDS):
            words = min(CHUNK_WORDS, length - first)
            if not counted:
                write_where(words, usable[first:], _f(0.0), _f(1.0), chunk.repeats)
            _fit(design, features.shared, link, side, first, words, chunk)
            weigh(link, rows.noise[k], words, chunk)
            if len(grams):
                unit, digits = round_weights(link, words, chunk)
                _add_products(design, side, first, words, digits, chunk.planes, unit)
                _add_products_with_numbers(design, features.shared, side, first, words, chunk)
            elif len(rounded):
                round_residuals(link, words, chunk)
                for digit in range(len(rounded)):
                    write_digit(words, chunk.octet, digit, rounded[digit, k, first:])
            else:
                out = sums.residuals[k, 64 * first : 64 * (first + words)]
                sums.measures[1, k] += write_residuals(link, chunk, out)
        if len(grams):
            _write_gram(design, side, grams)
            grams = grams[side * side :]


@inlined
def _empty_design(rows: int, like: Words) -> _Design:
    numbers, bits = np.zeros((4, rows)), cache_lines(rows, like.shape[1], like)
    places, products = np.zeros((2, rows), np.int64), np.zeros((rows, rows))
    times, own, constant, size = numbers[0], numbers[1], numbers[2], numbers[3]
    return _Design(places[0], places[1], bits, times, own, constant, size, products)


@subroutine
def _write_design(
    bits: Bits, features: Features, link: Link, rows: Listeners, k: int, design: _Design
) -> None:
    """Describe listener k's rows."""
    i, first, terms = rows.agent[k], rows.starts[k], len(features.own)
    ties, usable = rows.starts[k + 1] - first, bits.usable[min(i, len(bits.usable) - 1)]
    for r in range(ties + terms + 3):
        term, kind, series = r - ties, _BITS, usable
        slope, own, constant, size = 1.0, 0.0 if link.logistic else -1.0, 0.0, 0.0
        if term < 0:
            variant, size = rows.variant[first + r], rows.coefficient[first + r]
            series = bits.before[(variant >> 1) * len(bits.after) + rows.source[first + r]]
            slope, own, constant = tie_row(link, variant & 1)
        elif term < terms:
            kind, size = _NUMBERS, rows.terms[k, term]
            own, constant = features.own[term], features.constant[i, term]
            if not features.varying[term]:
                kind, slope, constant = _NONE, 0.0, constant + features.shared[term, 0]
        elif term == terms:
            kind, series = _NUMBERS if link.logistic else _BITS, bits.after[i]
        elif term == terms + 1:
            series = bits.before[i]
        design.kind[r], design.times[r], design.size[r] = kind, slope, size
        design.own[r], design.constant[r] = own, constant
        for w in range(len(usable)):
            design.bits[r, w] = series[w]
        for c in range(r + 1):
            design.products[r, c] = 0.0


@subroutine
def _use_patterns(
    design: _Design, ties: int, side: int, patterns: Words, space: Words, counts: Array
) -> int:
    """Put the patterns of a listener's votes in place of the steps. Return their words."""
    words, rows = patterns.shape[1], design.voting[: ties + 2]
    for bit in range(ties + 2):
        rows[bit] = bit if bit < ties else side - 1 + bit - ties
    count_patterns(design.bits, rows, design.bits[side + 1], space, counts[: 64 * words])
    for w in range(words):
        design.bits[side + 1, w] = ~np.uint64(0)
        for bit in range(ties + 2):
            design.bits[rows[bit], w] = patterns[bit, w]
    return words


@subroutine
def _fit(
    design: _Design, shared: Array, link: Link, side: int, first: int, words: int, chunk: Chunk
) -> None:
    """Write the fitted sums, and the votes that they foretell. A voter's sums are chances."""
    ties, own, constant = side - 1 - len(shared), 0.0 if link.logistic else 1.0, 0.0
    for r in range(side - 1):
        own += design.size[r] * design.own[r]
        constant += design.size[r] * design.constant[r]
    write_where(words, design.bits[side, first:], _f(constant), _f(own), chunk.fitted)
    for r in range(side - 1):
        size = _f(design.size[r] * design.times[r])
        if size and design.kind[r] == _BITS:
            add_where(words, design.bits[r, first:], size, chunk.fitted)
        elif size:
            series = shared[r - ties, 64 * first : 64 * (first + words)]
            for t in range(len(series)):
                chunk.fitted[t] += size * series[t]
    write_where(words, design.bits[side - 1, first:], _f(0.0), _f(1.0), chunk.vote)


@subroutine
def _add_products(
    design: _Design, side: int, first: int, words: int, digits: int, planes: Words, unit: float
) -> None:
    """Add the weighted products of the series that are bits."""
    for r in range(side + 2):
        for c in range(r + 1 if design.kind[r] == _BITS else 0):
            if design.kind[c] == _BITS:
                one, other = design.bits[r, first:], design.bits[c, first:]
                design.products[r, c] += unit * sum_of_levels(words, one, other, digits, planes)


@subroutine
def _add_products_with_numbers(
    design: _Design, shared: Array, side: int, first: int, words: int, chunk: Chunk
) -> None:
    """Add those of the terms that change with time, and of a logistic working response."""
    ties, weighted, low, high = side - 1 - len(shared), chunk.vote, 64 * first, 64 * (first + words)
    for r in range(ties, side):
        if design.kind[r] != _NUMBERS:
            continue
        series = shared[r - ties, low:high] if r < side - 1 else chunk.fitted[: 64 * words]
        for t in range(len(series)):
            weighted[t] = chunk.weight[t] * series[t]
        for t in range(len(series), 64 * words):
            weighted[t] = 0
        for c in range(side + 2):
            total = _f(0)
            if design.kind[c] == _BITS:
                total = sum_where(words, design.bits[c, first:], weighted)
            elif design.kind[c] == _NUMBERS and c <= r:
                other = shared[c - ties, low:high] if c < r else series
                for t in range(len(other)):
                    total += weighted[t] * other[t]
            design.products[max(r, c), min(r, c)] += total


@subroutine
def _write_gram(design: _Design, side: int, gram: Vector) -> None:
    """Combine the products of the series into those of the rows."""
    times, own, constant, products = design.times, design.own, design.constant, design.products
    voted, summed = products[side], products[side + 1]  # With the listener's vote, and with 1.
    for r in range(side):
        by_vote = times[r] * voted[r] + own[r] * voted[side] + constant[r] * summed[side]
        by_one = times[r] * summed[r] + own[r] * summed[side] + constant[r] * summed[side + 1]
        for c in range(r + 1):
            by_series = times[r] * products[r, c] + own[r] * voted[c] + constant[r] * summed[c]
            gram[r * side + c] = times[c] * by_series + own[c] * by_vote + constant[c] * by_one
