"""The screen's sums for complete votes, by counting bits.

A listener's level and own slope are free, which for votes is to centre every series apart on the
steps with an own yes, and on those with an own no. All else follows from counts of pairs.
"""

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector, Words
from netsway.information.counts import popcount
from netsway.runtime.jit import kernel, subroutine


@kernel
def vote_slopes(
    before: Words,
    after: Words,
    marks: Indices,
    listeners: Indices,
    starts: Indices,
    source: Indices,
    weight: Vector,
    gain: Vector,
    sums: Array,
) -> None:
    """Write these listeners' ties' score, information and variance, as `Watch.sums` does."""
    periods, longest, widest = len(marks) - 1, 0, 0
    for i in listeners:
        longest = max(longest, starts[i + 1] - starts[i] + 1)
    for period in range(periods):
        widest = max(widest, (marks[period + 1] - marks[period]) // 64 + 2)
    inside, rows = np.zeros((periods, widest), np.uint64), np.zeros((longest, widest), np.uint64)
    for period in range(periods):
        for step in range(marks[period], marks[period + 1]):
            inside[period, step // 64 - marks[period] // 64] |= np.uint64(1) << np.uint64(step % 64)
    cells, table, steps = np.zeros((longest, 2, 2)), np.zeros((2, longest)), np.zeros(2)
    pull, score, raw = table[0], table[1], np.zeros((longest, 3, periods))
    for i in listeners:
        side, squares = starts[i + 1] - starts[i] + 1, 0.0
        for period in range(periods):
            low, length = marks[period] // 64, marks[period + 1] - marks[period]
            own = before[i, low : (marks[period + 1] + 63) // 64]
            for r in range(side):  # The next vote, and then the sources'.
                line = before[source[starts[i] + r - 1], low:] if r else after[i, low:]
                pull[r], score[r] = -weight[starts[i] + r - 1] * gain[i] if r else 1.0, 0.0
                for w in range(len(own)):
                    rows[r, w] = line[w] & inside[period, w]
            steps[1] = _shared(own, inside[period], len(own))
            steps[0] = length - steps[1]
            errors = (
                _scores(rows, side, own, steps, pull, cells, score) * length / max(length - 2, 1)
            )
            squares += errors
            for r in range(1, side):
                information, scatter = _moments(cells[0], cells[r], steps)
                raw[r, 0, period], raw[r, 1, period] = score[r], information
                raw[r, 2, period] = scatter * errors
        for r in range(1, side if squares > 1e-9 else 0):
            _rescale(raw[r], gain[i], (marks[-1] - marks[0]) / squares, sums, starts[i] + r - 1)


@subroutine
def _rescale(raw: Matrix, gain: float, precision: float, sums: Array, tie: int) -> None:
    """Write one tie's sums. A few steps may err little by luck, so none varies less than usual."""
    information, variance = 1e-9, 0.0
    for period in range(len(sums)):
        information, variance = information + raw[1, period], variance + raw[2, period]
    for period in range(len(sums)):
        usual = raw[1, period] * variance / information
        sums[period, 0, tie] = raw[0, period] * precision * gain
        sums[period, 1, tie] = raw[1, period] * precision * gain**2
        sums[period, 2, tie] = max(raw[2, period], usual) * (precision * gain) ** 2


@subroutine
def _shared(a: Words, b: Words, words: int) -> int:
    count = 0
    for w in range(words):
        count += popcount(a[w] & b[w])
    return count


@subroutine
def _scores(
    rows: Words, side: int, own: Words, steps: Vector, pull: Vector, cells: Array, score: Vector
) -> float:
    """Write each row's product with the forecast's errors, and return the sum of their squares.

    `cells` gets each row's yeses as [row, own vote, all or only those with a next yes].
    """
    for r in range(side):
        every = with_own = with_next = with_both = 0
        for w in range(len(own)):
            yes, twice = rows[r, w], rows[r, w] & rows[0, w]
            every, with_own = every + popcount(yes), with_own + popcount(yes & own[w])
            with_next, with_both = with_next + popcount(twice), with_both + popcount(twice & own[w])
        cells[r, 0, 0], cells[r, 0, 1] = every - with_own, with_next - with_both
        cells[r, 1, 0], cells[r, 1, 1] = with_own, with_both
        shares = cells[r, 0, 0] / max(steps[0], 1.0), cells[r, 1, 0] / max(steps[1], 1.0)
        for c in range(r + 1):
            both = every if c == r else _shared(rows[r], rows[c], len(own)) if c else with_next
            product = both - shares[0] * cells[c, 0, 0] - shares[1] * cells[c, 1, 0]
            score[r] += pull[c] * product
            score[c] += pull[r] * product * (c < r)
    noise = 0.0
    for r in range(side):
        noise += pull[r] * score[r]
    return noise


@subroutine
def _moments(following: Matrix, heard: Matrix, steps: Vector) -> tuple[float, float]:
    """Return a centred source's sum of squares, and its mean square where the errors are.

    The errors are taken to be spread over the four pairs of an own and a heard vote as the next
    vote's variance is. A sum over the steps themselves would need the counts of all triples.
    """
    information, weighted, total = 0.0, 0.0, 1e-9
    for own in range(2):
        yeses, noes = heard[own, 0], steps[own] - heard[own, 0]
        share, rest = yeses / max(steps[own], 1.0), following[own, 0] - heard[own, 1]
        on_yes, on_no = _scatter(heard[own, 1], yeses), _scatter(rest, noes)
        information += yeses * (1 - share)
        weighted += on_yes * (1 - share) ** 2 + on_no * share**2
        total += on_yes + on_no
    return information, weighted / total


@subroutine
def _scatter(yeses: float, steps: float) -> float:
    """Return these votes' summed variance. Half a vote of each kind keeps it above 0."""
    share = (yeses + 0.5) / (steps + 1)
    return steps * share * (1 - share)


def _rehearse() -> None:
    none, bits = np.zeros(0, np.int64), np.zeros((0, 0), np.uint64)
    vote_slopes(
        bits,
        bits,
        np.zeros(1, np.int64),
        none,
        none,
        none,
        np.zeros(0),
        np.zeros(0),
        np.zeros((0, 0, 0)),
    )


REHEARSAL = vote_slopes, _rehearse
