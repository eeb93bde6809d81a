"""The Gibbs sampler's kernels.

An answer is drawn from a mixture of the ways and the listener's sources. Each part has a weight
with a gamma prior, and its share is that weight over the listener's total: a Dirichlet mixture,
whose parts come and go with the ties.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.runtime.jit import kernel, subroutine

TRIES = 3  # Weights tried at each visit to a tie. `_weigh` keeps a product for each in a register.
_LARGEST_PRODUCT = 1e100  # Products spare a logarithm an answer. Far more would overflow.


class Evidence(NamedTuple):
    """The answers, and the listed ties in the order of their listeners."""

    counted: Array  # [agent, column]
    answers: Vector  # How many count, by agent.
    ways: Array
    starts: Indices
    listener: Indices
    partner: Indices  # The returning tie, if the two come and go together; otherwise -1.
    patterns: Array  # [tie, column]


class State(NamedTuple):
    ways: Matrix  # Weights by agent and way.
    ties: Vector  # Weights by listed tie, and 0 where it is absent.
    totals: Vector  # Each listener's sum of both.
    mass: Matrix  # Each answer's chance times that sum.


@kernel
def refresh(seen: Evidence, state: State, copied: Vector) -> None:
    """Work out `totals` and `mass`. `copied` is the chance that each pattern gives the answer."""
    for i in range(len(state.totals)):
        mass, total = state.mass[i], 0.0
        for way in range(state.ways.shape[1]):
            total += state.ways[i, way]
        for c in range(len(mass)):
            value = 0.0
            for way in range(state.ways.shape[1]):
                value += state.ways[i, way] * seen.ways[i, c, way]
            mass[c] = value if seen.counted[i, c] else 1.0
        state.totals[i] = total
    for tie in range(len(state.ties)):
        if state.ties[tie] > 0:
            _add(seen, state, copied, tie, state.ties[tie])


@subroutine
def _add(seen: Evidence, state: State, copied: Vector, tie: int, weight: float) -> None:
    i = seen.listener[tie]
    state.totals[i] += weight
    for c in range(state.mass.shape[1]):
        change = weight * copied[seen.patterns[tie, c]]
        # What is left of a subtraction cannot be smaller than its rounding error.
        state.mass[i, c] = max(state.mass[i, c] + change, -1e-12 * change)


@subroutine
def _weigh(
    seen: Evidence, state: State, copied: Vector, tie: int, tried: Vector, gains: Vector
) -> float:
    """Fill in each tried weight's likelihood, as a share. Return the log of their mean ratio."""
    i, one, two, three = seen.listener[tie], 1.0, 1.0, 1.0
    for k in range(TRIES):
        gains[k] = -seen.answers[i] * math.log1p(tried[k] / state.totals[i])
    for c in range(state.mass.shape[1]):
        ratio = copied[seen.patterns[tie, c]] / state.mass[i, c]
        one *= 1 + tried[0] * ratio
        two *= 1 + tried[1] * ratio
        three *= 1 + tried[2] * ratio
        if one + two + three > _LARGEST_PRODUCT or c == state.mass.shape[1] - 1:
            gains[0] += math.log(one)
            gains[1] += math.log(two)
            gains[2] += math.log(three)
            one = two = three = 1.0
    best, total = max(gains[0], gains[1], gains[2]), 0.0
    for k in range(TRIES):
        gains[k] = math.exp(gains[k] - best)
        total += gains[k]
    for k in range(TRIES):
        gains[k] /= total
    return best + math.log(total / TRIES)


@kernel
def visit_ties(
    seen: Evidence, state: State, copied: Vector, odds: Vector, tried: Matrix, luck: Matrix
) -> Vector:
    """Redraw each tie given the rest, and return the chance that each had of being present.

    `tried` holds draws from the weights' prior, and a present weight takes the place of one. That
    makes it an exact Gibbs step (Carlin and Chib 1995). `odds` holds the log prior odds.
    """
    chances, gains = np.empty(len(state.ties)), np.empty((2, TRIES))
    for first in range(len(state.ties)):
        partner = seen.partner[first]
        if 0 <= partner < first:
            continue
        sides, evidence = 1 + (partner >= 0), odds[first]
        for side in range(sides):
            tie = partner if side else first
            weight = state.ties[tie]
            if weight > 0:
                _add(seen, state, copied, tie, -weight)
                tried[tie, 0], state.ties[tie] = weight, 0.0
            evidence += _weigh(seen, state, copied, tie, tried[tie], gains[side])
        chance = 1 / (1 + math.exp(min(-evidence, 600.0)))
        for side in range(sides):
            tie = partner if side else first
            chances[tie] = chance
            if luck[first, 0] < chance:
                k, left = 0, luck[tie, 1] - gains[side, 0]
                while left > 0 and k < TRIES - 1:
                    k += 1
                    left -= gains[side, k]
                state.ties[tie] = tried[tie, k]
                _add(seen, state, copied, tie, tried[tie, k])
    return chances


@kernel
def allocate(seen: Evidence, state: State, copied: Vector, luck: Matrix) -> tuple[Matrix, Vector]:
    """Draw the way or the tie that gave each answer, and return how many each gave."""
    by_way, by_tie = np.zeros(state.ways.shape), np.zeros(len(state.ties))
    present = np.empty(len(state.ties), np.int64)
    for i in range(len(state.totals)):
        count = 0
        for tie in range(seen.starts[i], seen.starts[i + 1]):
            present[count] = tie
            count += state.ties[tie] > 0
        for c in range(state.mass.shape[1]):
            if not seen.counted[i, c]:
                continue
            left = luck[i, c] * state.mass[i, c]
            for k in range(count):
                left -= state.ties[present[k]] * copied[seen.patterns[present[k], c]]
                if left < 0:
                    by_tie[present[k]] += 1
                    break
            for way in range(state.ways.shape[1] if left >= 0 else 0):
                left -= state.ways[i, way] * seen.ways[i, c, way]
                if left < 0:
                    by_way[i, way] += 1
                    break
    return by_way, by_tie


@kernel
def screen(patterns: Array, copied: Vector, chances: Array, answers: float, share: float) -> Vector:
    """Return the rise in one listener's log likelihood, if each source in turn took this share."""
    gains, columns = np.empty(len(patterns)), len(chances)
    odds = np.empty(columns)
    for c in range(columns):
        odds[c] = share / (1 - share) / chances[c]
    for source in range(len(patterns)):
        gain, product, row = answers * math.log1p(-share), 1.0, patterns[source]
        whole = columns - columns % 4
        for c in range(0, whole, 4):  # Four factors at once need not wait for each other.
            first = (1 + copied[row[c]] * odds[c]) * (1 + copied[row[c + 1]] * odds[c + 1])
            second = (1 + copied[row[c + 2]] * odds[c + 2]) * (1 + copied[row[c + 3]] * odds[c + 3])
            product *= first * second
            if product > _LARGEST_PRODUCT:
                gain, product = gain + math.log(product), 1.0
        for c in range(whole, columns):
            product *= 1 + copied[row[c]] * odds[c]
        gains[source] = gain + math.log(product)
    return gains
