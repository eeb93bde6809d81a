"""A birth-and-death chain over a listener's sets of sources.

A member leaves at rate 1, and an outsider joins at the rate of its odds. Every step moves, and
counts for as long as the chain would have stayed. Dropping a sure source and taking a rival in its
place is therefore cheap, which is what separates agents who look alike.
"""

import math

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.kernels import quick_exp
from netsway.inference.search.algebra import (
    factorise,
    full_system,
    log_likelihood,
    negativity,
    sweep,
)
from netsway.runtime.jit import kernel

_FRESH_START = 6.0  # A set this many nats better than any before shows the chain had not settled.


@kernel
def walk_sets(
    grams: Vector,
    starts: Indices,
    moves: Indices,
    sharp: float,
    uniform: Vector,
    normal: Vector,
    all_odds: Vector,
    all_pairs: Indices,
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
    """Run each listener's chain. The arguments are `Beliefs` and `Found`, field by field."""
    terms, offset, clock = term_mean.shape[1], 0, 0
    for i in range(len(starts) - 1):
        first, ties = starts[i], starts[i + 1] - starts[i]
        odds, member = all_odds[first : first + ties].copy(), all_members[first : first + ties]
        pair, free = all_pairs[first : first + ties], np.ones(ties)
        b = ties + terms
        t, ridge = b + 1, 1 / spread[i] ** 2
        gram, offset = grams[offset : offset + t * t], offset + t * t
        roam = gram[-1] > sharp
        # A source who never differs from the listener cannot be seen to matter.
        for c in range(ties):
            odds[c] *= 1.0 if gram[c * t + c] > 1e-9 * ridge else 1e-9
        system = full_system(
            gram, ties, ridge, term_mean[i], term_variance[i], total, total_precision
        )
        swept = np.zeros((t + 1, t + 1))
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
                for other in range(ties if c < ties else 0):
                    free[other] *= other == c or pair[other] != pair[c]
                count = sweep(system, swept, diagonal, inside, held, count, c, row)

        sums, overall = np.zeros((5, ties)), np.zeros((terms + 2, max(terms, 3)))
        flips, stays = np.zeros(moves[i], np.int64), np.zeros(moves[i])
        elapsed, best, settled, reference = 0.0, -np.inf, 0, 0.0
        for move in range(moves[i]):
            size = count - 2 - terms
            mean, more, fewer = typical[size], typical[size + 1], typical[max(size - 1, 0)]
            here = log_likelihood(swept, size, mean, ridge, total, total_precision)
            grown = log_likelihood(swept, size + 1, more, ridge, total, total_precision) - here
            shrunk = here - log_likelihood(
                swept, max(size - 1, 0), fewer, ridge, total, total_precision
            )
            for c in range(ties):  # `row` gets each variance, and `fine` the fines after each move.
                outside = not inside[c]
                centre[c] = more if outside else fewer
                pull = swept[b, c] + centre[c] * swept[t, c]
                inverse[c] = 1 / diagonal[c]
                entry[c], row[c] = pull * inverse[c], inverse[c] if outside else -diagonal[c]
                rate[c] = abs(pull * entry[c]) / 2 + (grown if outside else shrunk)
                fine[c] = negativity(entry[c], row[c]) if outside else 0.0
            fined = peak = speed = 0.0
            for slot in range(2 + terms, count):
                r = held[slot]
                base, slope, variance, others = swept[b, r], swept[t, r], row[r], fine[r]
                for c in range(ties):
                    moved = base + centre[c] * slope - swept[r, c] * entry[c]
                    fine[c] += negativity(
                        moved, variance * (1 + 1e-9) + swept[r, c] ** 2 * inverse[c]
                    )
                fine[r], fined = others, fined + negativity(base + mean * slope, variance)
            for c in range(ties):
                rate[c] += fined - fine[c] if not inside[c] else fine[c] - fined
                peak = max(peak, rate[c] * free[c] if not inside[c] else 0.0)
            unit = math.exp(-min(peak, 300.0))
            death = math.sqrt(unit) if roam else unit
            for c in range(ties):  # Odds and rates are all multiplied by `unit`, against overflow.
                chance[c] = odds[c] * math.sqrt(row[c] * ridge) * quick_exp(rate[c] - peak)
                birth = math.sqrt(chance[c] * odds[c]) if roam else chance[c]
                rate[c] = birth * free[c] if not inside[c] else death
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
            # Each candidate's chance given the others is less noisy than a count of visits.
            for c in range(ties):
                share = free[c] * stay / (chance[c] + unit)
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
                for other in range(ties):
                    if other != pivot and pair[other] == pair[pivot]:
                        free[other] = not joining
                log_volume -= math.log(abs(diagonal[pivot]) * (1 / ridge if joining else ridge)) / 2
                log_prior += math.log(odds[pivot]) * (1 if joining else -1)
                count = sweep(system, swept, diagonal, inside, held, count, pivot, row)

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
            count = np.int64(0)
            for c in range(b):
                if inside[c]:
                    held[count], count = c, count + 1
            factorise(system, held, count, typical[count - terms], swept, centre)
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
