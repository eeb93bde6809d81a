"""Cover reverse-reachable sets greedily, within an allowance.

A cell is a campaign and a unit. A set stays open with the chance that no contact in it takes.
"""

import heapq
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.control.allowance import DUST
from netsway.runtime.jit import kernel, subroutine


class Cover(NamedTuple):
    """Each cell's sets, in order, with the chance that its full contact takes for each member."""

    starts: Indices
    sets: Array
    chance: Array
    size: int  # The number of sets.


class Room(NamedTuple):
    """The parts of an `Allowance`."""

    price: Vector
    total: float
    per_campaign: Vector
    per_unit: Vector
    whole: bool


@kernel
def index_sets(starts: Indices, members: Array, cell: Array, chance: Array, cells: int) -> Cover:
    """Turn the sets round. `cell` and `chance` have an entry for each possible member."""
    first = np.zeros(cells + 2, np.int64)
    for member in members:
        first[cell[member] + 2] += 1
    for place in range(cells + 1):
        first[place + 1] += first[place]
    sets, chances = np.empty(len(members), np.int32), np.empty(len(members), np.float32)
    for number in range(len(starts) - 1):
        for entry in range(starts[number], starts[number + 1]):
            member = members[entry]
            place = first[cell[member] + 1]
            sets[place], chances[place] = number, chance[member]
            first[cell[member] + 1] += 1
    return Cover(first[:-1], sets, chances, len(starts) - 1)


@subroutine
def _gain(cover: Cover, open_: Array, cell: int, share: float, take: bool) -> float:
    """Return the sets that this share of a cell closes, and with `take`, close them."""
    gain, current, left = 0.0, -1, 0.0
    for entry in range(cover.starts[cell], cover.starts[cell + 1]):
        if cover.sets[entry] != current:
            current = cover.sets[entry]
            left = open_[current]
        closed = left * share * cover.chance[entry]
        gain, left = gain + closed, left - closed
        if take:
            open_[current] = left
    return gain


@kernel
def greedy(
    cover: Cover, room: Room, shares: Vector, barred: int, thrifty: bool
) -> tuple[float, Array]:
    """Top up `shares`, by cell, with the largest gains first, or if `thrifty` the most for money.

    Gains only fall, so a stale one is a ceiling (Minoux, 1978). Return the sets closed, and how
    open each is.
    """
    open_, units = np.ones(cover.size, np.float32), len(room.price)
    total, by_campaign, by_unit = room.total, room.per_campaign.copy(), room.per_unit.copy()
    heap, closed = [(0.0, 0)][:0], 0.0
    for cell in range(len(shares)):
        unit = cell % units
        if shares[cell] > 0:
            closed += _gain(cover, open_, cell, shares[cell], True)
            total -= shares[cell] * room.price[unit]
            by_campaign[cell // units] -= shares[cell] * room.price[unit]
            by_unit[unit] -= shares[cell]
        elif cell != barred and cover.starts[cell + 1] > cover.starts[cell]:
            size = cover.starts[cell + 1] - cover.starts[cell]
            heap.append((-size / (max(room.price[unit], 1e-100) if thrifty else 1.0), cell))
    heapq.heapify(heap)
    free = room.price.min() == 0
    while heap and (free or min(total, by_campaign.sum()) > DUST * room.total):
        cell = heapq.heappop(heap)[1]
        campaign, unit = cell // units, cell % units
        share, price = by_unit[unit], room.price[unit]
        if price > 0:
            share = min(share, min(total, by_campaign[campaign]) / price)
        share = 1.0 if share > 1 - DUST else 0.0 if room.whole else share
        gain = _gain(cover, open_, cell, share, False) if share > DUST else 0.0
        if gain <= 0:
            continue
        value = gain / (max(price * share, 1e-100) if thrifty else 1.0)
        if heap and value < -heap[0][0]:
            heapq.heappush(heap, (-value, cell))
            continue
        closed += _gain(cover, open_, cell, share, True)
        shares[cell], total = share, total - share * price
        by_campaign[campaign] -= share * price
        by_unit[unit] -= share
    return closed, open_


@kernel
def slopes(cover: Cover, open_: Array) -> Vector:
    """Return, for each cell, a ceiling on the open sets that it closes for each unit of share."""
    found = np.zeros(len(cover.starts) - 1)
    for cell in range(len(found)):
        for entry in range(cover.starts[cell], cover.starts[cell + 1]):
            found[cell] += open_[cover.sets[entry]] * cover.chance[entry]
    return found
