"""The search over each listener's sets of sources, on a small Gram matrix.

Weights are integrated out against a Gaussian prior, so a set is scored by its marginal likelihood.
Sets are fined for weights that may be negative. A birth-and-death chain walks over them: a member leaves at rate
1, and an outsider joins at the rate of its odds. Every step moves, and counts for as long as the
chain would have stayed. Dropping a sure source and taking a rival in its place is therefore cheap,
which is what separates agents who look alike.

A Gram matrix holds, in its lower triangle and in units of the noise: the candidate sources, the
terms that are always present (such as the anchor), and the response.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.kernels import inlined, kernel, quick_exp

_JITTER = 1e-11  # Bounds the condition number, so that thousands of sweeps stay accurate.
_FRESH_START = 6.0  # A set this many nats better than any before shows the chain had not settled.


class Beliefs(NamedTuple):
    """The priors of a block of listeners."""

    odds: Vector  # Of each candidate tie.
    typical: Vector  # The mean weight, by the number of sources.
    spread: Vector  # The standard deviation of each listener's weights.
    term_mean: Matrix
    term_variance: Matrix
    total: float  # What the weights of a listener who has sources sum to...
    total_precision: float  # ...and how surely: 0 when unknown.


class Found(NamedTuple):
    """The posteriors of a block of listeners."""

    ties: Matrix  # Rows: chance present, chance absent, mean and variance if present, mean.
    member: Array  # The best set, from which the next search starts.
    terms: Matrix  # [listener, term]
    term_covariance: Array
    fit: Matrix  # Rows: squared error, parameters used, log marginal likelihood.
    tie_draws: Array  # [draw, candidate]
    term_draws: Array  # [draw, listener, term]


def search(
    grams: Vector,
    starts: Indices,
    beliefs: Beliefs,
    member: Array,
    moves: Indices,
    draws: int,
    rng: np.random.Generator,
    roam: bool = False,
    sharp: float = 0.0,
) -> Found:
    """Weigh the candidates of each listener. `grams` holds their matrices one after another.

    With `roam`, a listener whose response is over `sharp` in size gets a chain on the square root of
    the likelihood, reweighted. That crosses between rival exact fits about five times as fast.
    """
    listeners, terms = beliefs.term_mean.shape
    found = Found(
        np.zeros((5, len(member))),
        member.copy(),
        np.zeros((listeners, terms)),
        np.zeros((listeners, terms, terms)),
        np.zeros((3, listeners)),
        np.zeros((draws, len(member)), np.float32),
        np.zeros((draws, listeners, terms), np.float32),
    )
    uniform = rng.random(int(moves.sum()))
    normal = rng.standard_normal(draws and 8191)
    _search(grams, starts, moves, sharp if roam else math.inf, uniform, normal, *beliefs, *found)
    # Where rounding has ruined a listener's sums, their data are taken to say nothing.
    if (lost := ~np.isfinite(found.fit.sum(axis=0) + found.term_covariance.sum(axis=(1, 2)))).any():
        ties = np.repeat(lost, np.diff(starts))
        found.ties[:, ties], found.member[ties], found.tie_draws[:, ties] = (
            [[0], [1], [0], [0], [0]],
            False,
            0,
        )
        found.terms[lost] = found.term_draws[:, lost] = beliefs.term_mean[lost]
        found.term_covariance[lost] = beliefs.term_variance[lost, None] * np.eye(terms)
        found.fit[:, lost] = [[1e6], [0], [-1e6]]
    return found


@kernel
def _sweep(
    system: Matrix,
    swept: Matrix,
    diagonal: Vector,
    inside: Array,
    held: Indices,
    count: int,
    pivot: int,
    row: Vector,
) -> int:
    """Move `pivot` into or out of the regression, and return the new length of `held`.

    This is the symmetric sweep operator, kept only for the diagonal and the rows in `held`: the two
    right-hand sides, then the variables in the regression. A swept diagonal is minus a variance.
    """
    width, leaving = len(row), inside[pivot]
    for c in range(width):
        row[c] = swept[pivot, c] if leaving else system[pivot, c]
    if leaving:
        count -= 1
        for slot in range(2, count):
            if held[slot] == pivot:
                held[slot] = held[count]
    else:
        for slot in range(2, count):
            r = held[slot]
            factor = system[pivot, r]
            for c in range(width):
                row[c] -= factor * swept[r, c]
        for slot in range(2, count):
            row[held[slot]] = swept[held[slot], pivot]
    inverse = 1 / diagonal[pivot]
    for slot in range(count):
        r = held[slot]
        factor = row[r] * inverse
        for c in range(width):
            swept[r, c] -= factor * row[c]
        swept[r, pivot] = -factor if leaving else factor
    for c in range(width):
        value = diagonal[c] - row[c] * row[c] * inverse  # Rounding must not flip its sign.
        diagonal[c] = min(value, -1e-30) if inside[c] else max(value, _JITTER * system[c, c])
        swept[pivot, c] = row[c] * inverse
    diagonal[pivot] = swept[pivot, pivot] = -inverse
    inside[pivot] = not leaving
    if leaving:
        return count
    held[count] = pivot
    return count + 1


@kernel
def _search(
    grams: Vector,
    starts: Indices,
    moves: Indices,
    sharp: float,
    uniform: Vector,
    normal: Vector,
    all_odds: Vector,
    typical: Vector,
    spread: Vector,
    term_mean: Matrix,
    term_variance: Matrix,
    total: float,
    total_precision: float,
    ties_out: Matrix,
    all_members: Array,
    terms_out: Matrix,
    covariance_out: Array,
    fit_out: Matrix,
    tie_draws: Array,
    term_draws: Array,
) -> None:
    terms, offset, clock = term_mean.shape[1], 0, 0
    for i in range(len(starts) - 1):
        first, ties = starts[i], starts[i + 1] - starts[i]
        odds, member = all_odds[first : first + ties].copy(), all_members[first : first + ties]
        # Columns b and t are right-hand sides: the data's pull, and that of a prior mean of 1.
        b = ties + terms
        t, ridge = b + 1, 1 / spread[i] ** 2
        system, swept = np.zeros((t + 1, t + 1)), np.zeros((t + 1, t + 1))
        for r in range(t):
            for c in range(r + 1):
                system[r, c] = system[c, r] = grams[offset + r * t + c]
            system[r, r] *= 1 + _JITTER
        offset += t * t
        roam = system[b, b] > sharp
        for r in range(ties):
            # A source who never differs from the listener cannot be seen to matter.
            odds[r] *= 1.0 if system[r, r] > 1e-9 * ridge else 1e-9
            for c in range(ties):
                system[r, c] += total_precision
            system[r, r] += ridge
            system[r, b] = system[b, r] = system[b, r] + total_precision * total
            system[r, t] = system[t, r] = ridge
        system[b, b] += total_precision * total * total
        for term in range(terms):
            r, pull = ties + term, term_mean[i, term] / term_variance[i, term]
            system[r, r] += 1 / term_variance[i, term]
            system[r, b] = system[b, r] = system[b, r] + pull
            system[b, b] += pull * term_mean[i, term]

        work = np.zeros((8, t + 1))
        diagonal, row, centre, entry = work[0], work[1], work[2], work[3]
        rate, chance, fine, inverse = work[4], work[5], work[6], work[7]
        held, inside = np.zeros(t + 1, np.int64), np.zeros(t + 1, np.bool_)
        held[0], held[1], count = b, t, np.int64(2)
        for c in range(t + 1):
            diagonal[c], swept[b, c], swept[t, c] = system[c, c], system[b, c], system[t, c]
        log_volume = log_prior = 0.0
        for c in range(b - 1, -1, -1):
            if c >= ties or member[c]:
                variance = spread[i] ** 2 if c < ties else term_variance[i, c - ties]
                log_volume -= math.log(diagonal[c] * variance) / 2
                log_prior += math.log(odds[c]) if c < ties else 0.0
                count = _sweep(system, swept, diagonal, inside, held, count, c, row)

        sums, overall = np.zeros((5, ties)), np.zeros((terms + 2, max(terms, 3)))
        flips, stays = np.zeros(moves[i], np.int64), np.zeros(moves[i])
        elapsed, best, settled, reference = 0.0, -np.inf, 0, 0.0
        for move in range(moves[i]):
            size = count - 2 - terms
            mean, more, fewer = typical[size], typical[size + 1], typical[max(size - 1, 0)]
            here = _score(swept, size, mean, ridge, total, total_precision)
            grown = _score(swept, size + 1, more, ridge, total, total_precision) - here
            shrunk = here - _score(swept, max(size - 1, 0), fewer, ridge, total, total_precision)
            for c in range(ties):  # `row` gets each variance, and `fine` the fines after each move.
                outside = not inside[c]
                centre[c] = more if outside else fewer
                pull = swept[b, c] + centre[c] * swept[t, c]
                inverse[c] = 1 / diagonal[c]
                entry[c], row[c] = pull * inverse[c], inverse[c] if outside else -diagonal[c]
                rate[c] = abs(pull * entry[c]) / 2 + (grown if outside else shrunk)
                fine[c] = _fine(entry[c], row[c]) if outside else 0.0
            fined = peak = speed = 0.0
            for slot in range(2 + terms, count):
                r = held[slot]
                base, slope, variance, others = swept[b, r], swept[t, r], row[r], fine[r]
                for c in range(ties):
                    moved = base + centre[c] * slope - swept[r, c] * entry[c]
                    fine[c] += _fine(moved, variance * (1 + 1e-9) + swept[r, c] ** 2 * inverse[c])
                fine[r], fined = others, fined + _fine(base + mean * slope, variance)
            for c in range(ties):
                rate[c] += fined - fine[c] if not inside[c] else fine[c] - fined
                peak = max(peak, rate[c] if not inside[c] else 0.0)
            unit = math.exp(-min(peak, 300.0))
            death = math.sqrt(unit) if roam else unit
            for c in range(ties):  # Odds and rates are all multiplied by `unit`, against overflow.
                chance[c] = odds[c] * math.sqrt(row[c] * ridge) * quick_exp(rate[c] - peak)
                birth = math.sqrt(chance[c] * odds[c]) if roam else chance[c]
                rate[c] = birth if not inside[c] else death
                speed += rate[c]

            joint = here - fined + log_volume + log_prior
            if joint > best + _FRESH_START:
                sums[:], overall[:], elapsed, settled = 0.0, 0.0, 0.0, move
                reference = joint - log_prior
            if joint > best:
                best = joint
                for c in range(ties):
                    member[c] = inside[c]
            stay = death / speed if ties else 1.0
            stay *= math.exp(min(joint - log_prior - reference, 400.0) / 2) if roam else 1.0
            stays[move] = stay
            elapsed += stay
            error = swept[b, b] + mean * (2 * swept[b, t] + mean * (swept[t, t] + size * ridge))
            used = summed = 0.0
            for slot in range(2, count):
                r = held[slot]
                value = swept[b, r] + mean * swept[t, r]
                if r < ties:
                    entry[r], prior, precision = value, mean, ridge
                    sums[4, r] += stay * value
                    summed += value
                else:
                    prior, precision = term_mean[i, r - ties], 1 / term_variance[i, r - ties]
                    entry[r] = value - prior
                    overall[1, r - ties] += stay * entry[r]
                    for other in range(r, b):  # Terms are held from the last to the first.
                        second = entry[r] * entry[other] - swept[r, other]
                        overall[2 + r - ties, other - ties] += stay * second
                error -= (value - prior) ** 2 * precision
                used += 1 + diagonal[r] * precision
            overall[0, 0] += stay * (error - total_precision * (summed - total) ** 2)
            overall[0, 1] += stay * (used - (size > 0 and total_precision > 0))
            overall[0, 2] += stay * (here - fined + log_volume)
            for c in range(
                ties
            ):  # Each candidate's chance given the others: less noisy than counts.
                share = stay / (chance[c] + unit)
                present = share * chance[c]
                sums[0, c] += present
                sums[1, c] += share * unit
                sums[2, c] += present * entry[c]
                sums[3, c] += present * (entry[c] * entry[c] + row[c])

            pivot, target = -1, uniform[clock + move] * speed
            for c in range(ties):
                if rate[c] > 0:
                    pivot, target = c, target - rate[c]
                    if target < 0:
                        break
            flips[move] = pivot
            if pivot >= 0:
                joining = not inside[pivot]
                log_volume -= math.log(abs(diagonal[pivot]) * (1 / ridge if joining else ridge)) / 2
                log_prior += math.log(odds[pivot]) * (1 if joining else -1)
                count = _sweep(system, swept, diagonal, inside, held, count, pivot, row)

        for c in range(ties):
            present = sums[0, c]
            weight = sums[2, c] / present if present > 0 else 0.0
            ties_out[0, first + c], ties_out[1, first + c] = present / elapsed, sums[1, c] / elapsed
            ties_out[2, first + c], ties_out[4, first + c] = weight, max(sums[4, c] / elapsed, 0)
            ties_out[3, first + c] = max(sums[3, c] / present - weight**2, 0) if present > 0 else 0
        for term in range(terms):
            value = overall[1, term] / elapsed
            terms_out[i, term] = term_mean[i, term] + value
            for other in range(term, terms):
                second = (overall[2 + term, other] - value * overall[1, other]) / elapsed
                covariance_out[i, term, other] = covariance_out[i, other, term] = second
        for measure in range(3):
            fit_out[measure, i] = overall[0, measure] / elapsed

        # Draws: retrace the chain, and stop at evenly spaced points of its time.
        draws = len(tie_draws)
        drawn, due = 0, uniform[clock] * elapsed / max(draws, 1)
        for move in range(moves[i] - 1, settled - 1, -1):
            if drawn == draws:
                break
            if flips[move] >= 0:
                inside[flips[move]] = not inside[flips[move]]
            due -= stays[move]
            if due >= 0 and move > settled:
                continue
            count = 0
            for c in range(b):
                if inside[c]:
                    held[count], count = c, count + 1
            _factor(system, held, count, typical[count - terms], swept, centre)
            while drawn < draws and (due < 0 or move == settled):
                at = int(uniform[clock + drawn % moves[i]] * 8191) + drawn * 67
                slot = (drawn * 37 + i) % draws  # Any leading part of the draws is a fair sample.
                for r in range(count - 1, -1, -1):
                    value = centre[r] + normal[(at + r) % 8191]
                    for c in range(r + 1, count):
                        value -= swept[c, r] * row[c]
                    row[r] = value / swept[r, r]
                    if held[r] < ties:
                        tie_draws[slot, first + held[r]] = max(row[r], 0.0)
                    else:
                        term_draws[slot, i, held[r] - ties] = row[r]
                drawn, due = drawn + 1, due + elapsed / draws
        clock += moves[i]


@inlined
def _fine(weight: float, variance: float) -> float:
    """Return minus the log chance that a weight is positive: -log Φ(z) is near 0.3 (z - 1.5)²."""
    return 0.3 * min(weight / math.sqrt(abs(variance) + 1e-100) - 1.5, 0.0) ** 2


@kernel
def _score(swept: Matrix, size: int, mean: float, ridge: float, total: float, sure: float) -> float:
    """Return the log marginal likelihood, but for the volumes, under the prior of `size` sources."""
    b, t = len(swept) - 2, len(swept) - 1
    error = swept[b, b] + mean * (2 * swept[b, t] + mean * (swept[t, t] + size * ridge))
    if sure == 0:
        return -error / 2
    widening = 1 + size * sure / ridge  # The prior, given its total, is scaled back to sum to 1.
    return (math.log(widening) + sure * (total - size * mean) ** 2 / widening - error) / 2


@kernel
def _factor(
    system: Matrix, held: Indices, count: int, mean: float, root: Matrix, out: Vector
) -> None:
    """Write the Cholesky factor of the chosen variables, and its solve of the right-hand side."""
    for r in range(count):
        pull = system[held[r], -2] + mean * system[held[r], -1]
        for c in range(r + 1):
            value = system[held[r], held[c]]
            for k in range(c):
                value -= root[r, k] * root[c, k]
            root[r, c] = value / root[c, c] if c < r else math.sqrt(max(value, 1e-300))
            pull -= root[r, c] * out[c] if c < r else 0.0
        out[r] = pull / root[r, r]
