"""The compiled parts of the chain: what each tie has to explain, and a sweep over the ties.

An adoption is one or more hits of a Poisson process. Given their number, a tie's likelihood is
exp(-rate × exposure) Π (1 + rate × strength / other rates), over the adoptions it was in time for.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.families.adoption.record import Lists
from netsway.runtime.jit import kernel, subroutine

_LARGE = 1e200  # A product is moved into its logarithm from here on.
OVER_ODDS, ABSENT, PRESENT, RATE, LOG, SQUARE = SUMS = range(6)  # The columns of `sweep`'s sums.


class CandidateTies(NamedTuple):
    """Candidates sorted by listener, each with the adoptions that came after its source's."""

    source: Indices
    by_listener: Indices
    starts: Indices
    event: Array
    age: Array  # How long the source had been an adopter.


class TieWeighing(NamedTuple):
    """The prior of a sweep: the rates that a tie may have, their chances, and each tie's odds."""

    grid: Vector
    chance: Vector
    odds: Vector
    exposure: Vector
    strength: Vector  # By age.


@subroutine
def _mark(lists: Lists, listener: int, own: Indices, present: bool) -> None:
    """Enter the listener's records by run, or take them out again."""
    for record in range(lists.starts[listener], lists.starts[listener + 1]):
        own[lists.run[record]] = record if present else -1


@kernel
def earlier_sources(lists: Lists, source: Indices, by_listener: Indices) -> CandidateTies:
    own, starts = np.full(len(lists.length), -1), np.zeros(len(source) + 1, np.int64)
    event = age = np.empty(0, np.int32)
    for writing in range(2):
        count = 0
        for listener in range(len(by_listener) - 1):
            _mark(lists, listener, own, True)
            for tie in range(by_listener[listener], by_listener[listener + 1]):
                for theirs in range(lists.starts[source[tie]], lists.starts[source[tie] + 1]):
                    mine = own[lists.run[theirs]]
                    if (
                        mine >= 0
                        and lists.event[mine] >= 0
                        and lists.step[theirs] < lists.step[mine]
                    ):
                        if writing:
                            event[count] = lists.event[mine]
                            age[count] = lists.step[mine] - lists.step[theirs] - 1
                        count += 1
                starts[tie + 1] = count
            _mark(lists, listener, own, False)
        if not writing:
            event, age = np.empty(count, np.int32), np.empty(count, np.int32)
    return CandidateTies(source, by_listener, starts, event, age)


@kernel
def exposures(
    lists: Lists, ties: CandidateTies, rate: Vector, passed: Vector, speed: Vector
) -> tuple[Vector, Vector]:
    """Return the hits due from ties with these rates: by tie, and by run at a speed of 1."""
    by_tie, by_run, until = np.zeros(len(rate)), np.zeros(len(speed)), lists.length.copy()
    for listener in range(len(ties.by_listener) - 1):
        for mine in range(lists.starts[listener], lists.starts[listener + 1]):
            until[lists.run[mine]] = lists.until[mine]
        for tie in range(ties.by_listener[listener], ties.by_listener[listener + 1]):
            if rate[tie] == 0:
                continue
            source, total = ties.source[tie], 0.0
            for theirs in range(lists.starts[source], lists.starts[source + 1]):
                run, step = lists.run[theirs], lists.step[theirs]
                before = max(-step, 0)
                due = passed[max(until[run] - step, before)] - passed[before]
                total += due * speed[run]
                by_run[run] += due * rate[tie]
            by_tie[tie] = total * rate[tie]
        for mine in range(lists.starts[listener], lists.starts[listener + 1]):
            until[lists.run[mine]] = lists.length[lists.run[mine]]
    return by_tie, by_run


@kernel
def pressure(ties: CandidateTies, rate: Vector, strength: Vector, adoptions: int) -> Vector:
    """Return the sum of the sources' rates at each adoption."""
    total = np.zeros(adoptions)
    for tie in range(len(rate)):
        for entry in range(ties.starts[tie], ties.starts[tie + 1] if rate[tie] else 0):
            total[ties.event[entry]] += rate[tie] * strength[ties.age[entry]]
    return total


@kernel
def sweep(
    ties: CandidateTies,
    prior: TieWeighing,
    visited: Indices,
    luck: Vector,
    hits: Indices,
    alone: Vector,
    rate: Vector,
    sums: Matrix,
) -> None:
    """Redraw the `rate` of each visited tie, given all the others: 0, or a point of the grid.

    Add to the visit's `sums` its chance of being present over its odds, that of being absent, that
    of being present, and this last times the rate, the rate's log and the square of that.
    """
    grid, size = prior.grid, len(prior.grid)
    heard, logs = pressure(ties, rate, prior.strength, len(alone)), np.log(grid)
    product, shift = np.empty(size), np.empty(size)
    for turn in range(len(visited)):
        tie, peak = visited[turn], 0.0
        for g in range(size):
            product[g], shift[g] = prior.chance[g], -grid[g] * prior.exposure[tie]
        for entry in range(ties.starts[tie], ties.starts[tie + 1]):
            event, strength = ties.event[entry], prior.strength[ties.age[entry]]
            ratio = strength / (alone[event] + max(heard[event] - rate[tie] * strength, 0.0))
            for _ in range(hits[event] if strength else 0):
                for g in range(size):
                    product[g] *= 1 + grid[g] * ratio
                if product[size - 1] > _LARGE:
                    peak = 0.0
                    for g in range(size):
                        shift[g], product[g] = shift[g] + math.log(product[g]), 1.0
                        peak = max(peak, shift[g])
        total = mean = first = second = 0.0
        for g in range(size):
            product[g] = product[g] * math.exp(shift[g] - peak) if shift[g] - peak > -700 else 0.0
            total, mean = total + product[g], mean + product[g] * grid[g]
            first, second = first + product[g] * logs[g], second + product[g] * logs[g] ** 2
        absent = math.exp(-peak)
        scale = 1 / (absent + prior.odds[tie] * total + 1e-300)
        each = scale * prior.odds[tie]
        for k, part in enumerate(
            (total * scale, absent * scale, total * each, mean * each, first * each, second * each)
        ):
            sums[turn, k] += part
        drawn, left = 0.0, luck[turn]
        if left < total * each:
            for g in range(size):
                drawn, left = grid[g], left - product[g] * each
                if left <= 0:
                    break
        if drawn != rate[tie]:
            for entry in range(ties.starts[tie], ties.starts[tie + 1]):
                heard[ties.event[entry]] += (drawn - rate[tie]) * prior.strength[ties.age[entry]]
            rate[tie] = drawn
