"""Choose seeds on a sample of reverse-reachable sets, and bound what any others could add.

Each set is drawn from one of the scenarios, so the plan hedges between them.
"""

import math

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.control.problem import Problem
from netsway.control.seeding.course import SeedingCourse
from netsway.control.seeding.cover import Cover, Room, greedy, index_sets, slopes
from netsway.model.cascades.spread import spaced_roots
from netsway.runtime.memory import require_memory
from netsway.runtime.pool import Pool

CONFIDENCE = 0.95
# Sets that the plan must close: for each seed about twice as many as IMM asks for at ε = 0.3
# (Tang, Shi and Xiao, 2015), and in all enough to tell apart gains that differ by 1%.
_PER_SEED, _FEWEST = 450, 15_000
_CHEAP, _MOST = 800_000, 50_000_000  # Members: so few cost nothing, and more cost gigabytes.
_SET = 6  # A set itself takes as much room as this many members.
_PILOT, _GROWTH, _BLOCK = 256, 32, 32_768  # Sets.
_SWAPS = 10_000_000  # The members that the exchange of seeds may go through.


def seed(problem: Problem) -> tuple[Matrix, float]:
    """Return the shares, campaigns by units, and a floor under the cost of every allowed plan.

    The floor holds with the chance `CONFIDENCE` (as in OPIM: Tang, Tang, Xiao and Yuan, 2018).
    Where rates rise, the gain is not submodular, and the floor is an estimate.
    """
    course, allowance = problem.course, problem.allowance
    assert isinstance(course, SeedingCourse)
    shape, without = (course.campaigns, len(allowance.price)), float(course.without.mean())
    # Those who have surely adopted would only give empty sets.
    waiting = course.weights[: course.size] * (course.states[:, : course.size] < 1).any(axis=0)
    if not (waiting.any() and allowance.per_unit.any()):
        return np.zeros(shape) + allowance.required, without
    room = Room(*(getattr(allowance, name) for name in Room._fields))
    required = (np.zeros(shape) + allowance.required).ravel()
    sample, wanted = _Sample(problem, course, np.cumsum(waiting)), _PILOT
    while True:
        sample.grow(wanted)
        cover = sample.cover()
        shares, closed, open_ = _best(cover, room, required)
        needed = max(_PER_SEED * int(np.count_nonzero(shares)), _FEWEST)
        short = max(needed / closed if closed else _CHEAP * 10 / sample.work, _CHEAP / sample.work)
        if (factor := min(short, _MOST / sample.work, _GROWTH)) < 1.2:
            break
        wanted = math.ceil(factor * sample.count)
    shares, closed, open_ = _exchanged(cover, room, required, shares, closed, open_)
    # By submodularity, no plan closes more than these sets and the best of what each cell adds.
    added = slopes(cover, open_) * (shares < 1)
    most = closed + allowance.best(added.reshape(shape))[1]
    most = min(most, allowance.best(slopes(cover, np.ones_like(open_)).reshape(shape))[1])
    risk = -math.log(1 - CONFIDENCE) / 2
    ceiling = (math.sqrt(most + risk) + math.sqrt(risk)) ** 2 / sample.count * waiting.sum()
    if course.rises and closed:
        # The sets hold rates at their mean, so only the plan's share of the ceiling carries over.
        gain = without - problem.costs(shares.reshape(shape)).mean()
        ceiling *= gain / (closed / sample.count * waiting.sum())
    return shares.reshape(shape), max(without - ceiling, 0.0)


def _best(cover: Cover, room: Room, required: Vector) -> tuple[Vector, float, Array]:
    """Return the better of the two greedy plans: either alone can be far off under prices."""
    plans: list[tuple[Vector, float, Array]] = []
    for thrifty in (True, False)[: 1 + bool(np.ptp(room.price))]:
        shares = required.copy()
        closed, open_ = greedy(cover, room, shares, -1, thrifty)
        plans.append((shares, closed, open_))
    return max(plans, key=lambda plan: plan[1])


def _exchanged(
    cover: Cover, room: Room, required: Vector, shares: Vector, closed: float, open_: Array
) -> tuple[Vector, float, Array]:
    """Give up one seed at a time for others, while that helps and is cheap."""
    tries, improved = _SWAPS // (len(cover.sets) + cover.size + len(shares)), True
    while improved and (tries := tries - int(np.count_nonzero(shares))) >= 0:
        improved = False
        for cell in np.flatnonzero(shares > required):
            other = np.where(shares == 1, 1.0, required)
            other[cell] = 0
            more, left = greedy(cover, room, other, cell, True)
            if more > closed * (1 + 1e-6):
                shares, closed, open_, improved = other, more, left, True
    return shares, closed, open_


class _Sample:
    """Sets from every scenario alike. Blocks and their seeds do not depend on the threads."""

    def __init__(self, problem: Problem, course: SeedingCourse, totals: Vector) -> None:
        self._course, self._totals = course, totals
        self._parts: list[tuple[Indices, Array]] = []
        self.count = self.work = 0
        units = len(problem.allowance.price)
        unit = problem.by_agent(np.arange(units))
        self._cell = (np.arange(course.campaigns)[:, None] * units + unit).astype(np.int32).ravel()
        self._chance = np.tile(problem.reach.astype(np.float32), course.campaigns)
        self._cells = course.campaigns * units

    def grow(self, wanted: int) -> None:
        scenarios = len(self._course.spreads)
        each = -(-(wanted - self.count) // scenarios)
        pieces = -(-each // _BLOCK) * (2 if scenarios == 1 else 1)
        size = 16 * self.work * wanted / max(self.count, 1)
        require_memory(size, "choosing the seeds", "Use fewer campaigns, or a nearer horizon.")
        numbers = range(len(self._parts), len(self._parts) + scenarios * pieces)
        with Pool(-(-each // pieces)) as pool:
            self._parts += pool.map(self._block, numbers, "Sampling cascades" * (each > _BLOCK))
        self.count = sum(len(starts) - 1 for starts, _ in self._parts)
        self.work = _SET * self.count + sum(len(members) for _, members in self._parts)

    def _block(self, count: int, number: int) -> tuple[Indices, Array]:
        course, rng = self._course, np.random.default_rng([1, number])
        limits = np.full(count, course.limit)
        if course.objective == "average":
            limits = rng.integers(1, course.limit + 1, count)
        spread, roots = (
            course.spreads[number % len(course.spreads)],
            spaced_roots(self._totals, count, rng),
        )
        return spread.sets(roots, limits, course.moments, int(rng.integers(2**63)))

    def cover(self) -> Cover:
        sizes = np.concatenate([np.diff(starts) for starts, _ in self._parts])
        members = np.concatenate([members for _, members in self._parts])
        starts = np.append(0, np.cumsum(sizes))
        return index_sets(starts, members, self._cell, self._chance, self._cells)
