"""Find the shares of least cost: relax and round, descend, then exchange contacts."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.control.allowance import DUST, first_part
from netsway.control.corners import MOST_CELLS, follow_ridges
from netsway.control.problem import Problem
from netsway.control.whole_plans import whole_plans
from netsway.runtime.pool import announce

# Effort is counted in estimated multiplications, not seconds, so that plans are reproducible.
STAGE_WORK = 2e9  # The most for one descent, or for all exchanges.
SWEEP_WORK = 1.5e8  # The most for taking out each contact in turn.
WIDE_SWEEP_WORK = 1.5e7  # The same for each two or three, and for further ways to refill.
LISTING_WORK = 3e7  # The most for trying every plan of full contacts.
LARGE_WORK = 3e7  # Of one pass. A larger problem stops as soon as it is close enough.
DEAR_WORK = 3e6  # Of one pass. From here on, a descent makes no move that promises less than
_WORTH_A_PASS = 1e-4  # this share of the gain so far. Such moves grow in number with the agents.
CALL_WORK = 1e4  # What Python's overhead on one leg is worth.
CLOSE_ENOUGH = 0.0019  # A cost this far over its floor is proven within 0.2% of the best.
_FEWEST_PASSES, _MOST_PASSES = 12, 100  # Of one descent, however dear or cheap a pass is.
_MOST_TANGENTS = 25  # Frank-Wolfe steps. The gap falls as 1 / steps, so more tighten little.
_HELD_FIRST = 100  # A cell's priority grows by this factor if the relaxation holds all of it.
_FILL_WORK, _COPY_WORK = 300, 20  # For each cell, of refilling a plan, and of listing one.
_TOPPED_UP = 100  # The best listed plans, which get a partial contact too. Each takes a pass.
_BACKTRACK = 0.4  # The share of a failed move that is tried next, if nothing tells better.


class Point(NamedTuple):
    shares: Matrix
    costs: Vector
    """The cost in each scenario."""
    merit: float
    """The mean cost, plus a penalty on spending too small to matter except between equals."""
    gains: Matrix
    """The fall in merit per share."""


class Search:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.course, self.allowance = problem, problem.course, problem.allowance
        self.pass_work = 2 * (self.course.work + CALL_WORK * len(self.course.legs))
        self.passes = int(np.clip(STAGE_WORK / self.pass_work, _FEWEST_PASSES, _MOST_PASSES))
        self.large = self.course.work > LARGE_WORK
        self.kinked = self.course.side is None
        nothing = np.zeros((self.course.campaigns, len(self.allowance.price)))
        costs, self.first_gains = self.course.gains(problem.pushes(nothing[None]))
        gains = problem.by_unit(self.first_gains[0] * problem.reach)
        self.penalty = np.full(nothing.shape[1], 1e-10 * np.abs(gains).max())
        self.idle = Point(nothing, costs[0], float(costs.mean()), gains - self.penalty)
        self.negligible = 1e-9 * self.idle.merit

    def solve(self) -> tuple[Matrix, Vector, float | None]:
        """Return the best shares found, their costs, and a floor under all plans' if one holds."""
        required = self.idle.shares + self.allowance.required
        point, floor = self.at(required) if required.any() else self.idle, None
        if self.course.positive:
            priority, floor = self.relax()
            shares = self.allowance.fill(point.shares[None], priority[None])[0]
            if self.large and self.problem.reach.max() < 1:
                costs = self.problem.costs(shares)
                if costs.mean() <= floor * (1 + CLOSE_ENOUGH):
                    return shares, costs, floor
            point = self.trim(self.at(shares))
        point, settled = self.descend(point, floor=floor if self.large else None)
        if self.kinked and not self.allowance.whole and not settled:
            point = self.anneal(point)
        point = self.exchange(point)
        if point.costs.mean() > (floor or 0) + self.negligible:
            point = self.try_all(point)
        point = self.trim(point)
        return point.shares, point.costs, floor

    def at(self, shares: Matrix, smoothing: float = 0.0) -> Point:
        costs, gains = self.course.gains(self.problem.pushes(shares[None]), smoothing)
        merit = float(costs.mean() + np.sum(shares * self.penalty))
        return Point(shares, costs[0], merit, self._net(gains)[0])

    def _net(self, gains: Array) -> Array:
        return self.problem.by_unit(gains * self.problem.reach) - self.penalty

    def relax(self) -> tuple[Matrix, float]:
        """Return a priority for every cell, and a proven floor.

        The cost is a positive sum of products of factors 1 - cap z, so first-order gains only
        overstate: that is one floor. The relaxation gives another, and better priorities.
        """
        shares, most = self.allowance.best(self.idle.gains + self.penalty)
        floor, gains = self.idle.merit - most, self.idle.gains
        if self.course.campaigns > 1 and most > self.negligible and self.problem.reach.max() < 1:
            shares, slopes, floor = self._frank_wolfe(shares, floor)
            gains = slopes - self.penalty
        # Cells that the relaxation holds come first, and among those the best for the money.
        priority = np.maximum(self.allowance.value(gains), 0) * (1 + _HELD_FIRST * shares)
        truncation = self.course.tolerance * len(self.course.legs) * np.abs(self.course.start).max()
        return priority, max(float(floor - truncation), 0.0)

    def _frank_wolfe(self, shares: Matrix, floor: float) -> tuple[Matrix, Matrix, float]:
        """Minimise the cost with (1 - cap)^z in place of each factor 1 - cap z, which is no less.

        The log of that cost is convex in z, so every tangent proves a floor. The steps are those
        of Frank and Wolfe (1956).
        """
        problem, steps = self.problem, min(self.passes, _MOST_TANGENTS)
        decay = -np.log1p(-problem.reach)
        slopes = problem.by_unit(self.first_gains[0] * decay) / self.idle.merit
        move = first = shares
        costs = []
        for step in range(steps):
            kept = np.exp(-decay * problem.by_agent(shares))
            scenarios, gains = self.course.gains(1 - kept[None])
            costs.append(cost := max(float(scenarios.mean()), self.negligible))
            before, slopes = slopes, problem.by_unit(gains[0] * kept * decay) / cost
            vertex, most = self.allowance.best(slopes)
            if cost > self.negligible:
                floor = max(floor, cost * np.exp(np.vdot(slopes, shares) - most))
            if self.large and costs[0] <= floor * (1 + CLOSE_ENOUGH):
                shares = first
                break
            way = vertex - shares
            if cost - floor <= CLOSE_ENOUGH / 2 * cost or (rise := np.vdot(slopes, way)) <= 1e-9:
                break
            # The last move measured the curvature; go to the bottom of that parabola.
            curvature = np.vdot(before - slopes, move) / np.vdot(move, move)
            move = way * rise / max(curvature * np.vdot(way, way), rise)
            shares = shares + move
            announce("Planning" * self.large, step + 1, steps)
        announce("Planning" * self.large, steps, steps)
        return shares, slopes * cost, floor

    def descend(
        self, point: Point, smoothing: float = 0.0, split: bool = False, floor: float | None = None
    ) -> tuple[Point, bool]:
        """Move money from the worst cells to the best, less of it after each failure.

        Return the point, and whether no first-order improvement is left.
        """
        allowance = self.allowance
        money, target = allowance.total or 1.0, None
        for _ in range(self.passes):
            if point.costs.mean() <= max(self.negligible, (floor or 0) * (1 + CLOSE_ENOUGH)):
                return point, True
            value = allowance.value(point.gains)
            if target is None:
                target = allowance.fill(self.idle.shares[None], value[None])[0]
                if np.vdot(point.gains, target - point.shares) <= self.negligible:
                    return point, True
            dropped = allowance.portion(point.shares - target, -value, money, split)
            rest = point.shares - dropped
            added = allowance.fill(rest[None], value[None])[0] - rest
            added = allowance.portion(added, value, money, split)
            if self.kinked:
                added = self._short_of_goal(
                    added, point, point.costs.mean() + np.vdot(point.gains, dropped)
                )
            change = added - dropped
            if np.abs(change).max() <= DUST or self._too_slight(change, point):
                break
            trial = self.at(np.clip(point.shares + change, 0, 1), smoothing)
            moved = max(allowance.spent(added).item(), allowance.spent(dropped).item())
            if trial.merit < point.merit:
                point, money, target = trial, max(1.5 * moved, DUST), None
            elif not split and max(np.count_nonzero(added), np.count_nonzero(dropped)) <= 1:
                break
            else:
                money = min(money, moved) * (
                    _turning_point(point, trial, change) if split else _BACKTRACK
                )
        return point, False

    def _too_slight(self, change: Matrix, point: Point) -> bool:
        if self.kinked or self.course.work < DEAR_WORK:
            return False
        return bool(np.vdot(point.gains, change) < _WORTH_A_PASS * (self.idle.merit - point.merit))

    def _short_of_goal(self, added: Matrix, point: Point, cost: float) -> Matrix:
        """Keep the best additions that promise no more than the whole cost: more must overshoot."""
        cells = np.nonzero(added)
        order = np.argsort(-self.allowance.value(point.gains)[cells])
        cells = cells[0][order], cells[1][order]
        promised = added[cells] * point.gains[cells]
        added[cells] *= first_part(promised, cost, not self.allowance.whole)
        return added

    def trim(self, point: Point) -> Point:
        """Drop contacts that add nothing. Two may stand in for each other, so go by campaign."""
        for campaign in reversed(range(self.course.campaigns)):
            shares = point.shares.copy()
            shares[campaign, point.gains[campaign] <= 0] = 0
            shares = np.maximum(shares, self.allowance.required)
            if np.any(shares != point.shares) and (trial := self.at(shares)).merit <= point.merit:
                point = trial
        return point

    def anneal(self, point: Point) -> Point:
        """Descend on ever sharper versions of the cost: at a corner, single moves get stuck."""
        sensitivity = np.maximum(
            np.abs(point.gains + self.penalty), np.abs(self.idle.gains + self.penalty)
        )
        free = (self.allowance.per_unit > 0) & (self.allowance.required == 0)
        cells = np.flatnonzero((sensitivity > self.penalty) & free)
        moved = point
        if 0 < len(cells) <= MOST_CELLS:
            moved = self.at(follow_ridges(self.problem, point.shares, cells, point.merit))
        else:
            for smoothing in point.merit * np.array([0.1, 0.01, 0.001]):
                moved, _ = self.descend(self.at(moved.shares, smoothing), smoothing, split=True)
            moved = self.at(moved.shares)
        return self.descend(moved if moved.merit < point.merit else point, split=True)[0]

    def exchange(self, point: Point) -> Point:
        """Take out each contact, then each two or three, and spend the money again."""
        work, size = 0.0, 1
        while size <= 3 and work < STAGE_WORK and point.costs.mean() > self.negligible:
            held = np.flatnonzero(point.shares > self.allowance.required)
            count = math.comb(len(held), size) + 1
            sweep = count * (3 * self.course.work + _FILL_WORK * point.shares.size)
            if sweep > (SWEEP_WORK if size == 1 else WIDE_SWEEP_WORK):
                break
            work += sweep + WIDE_SWEEP_WORK + 2 * self.pass_work
            chosen = np.array(list(combinations(held, size)), dtype=int).reshape(-1, size)
            removed = np.zeros((count, point.shares.size), dtype=bool)
            removed[np.arange(len(chosen))[:, None], chosen] = True
            width = int(min(WIDE_SWEEP_WORK / 2 / sweep, 20, point.shares.size))
            trials = self._refills(point, removed.reshape(count, *point.shares.shape), width)
            merits = self._merits(trials)
            if merits.min() >= point.merit - self.negligible:
                size += 1
                continue
            point, size = self.at(trials[merits.argmin()]), 1
            if self.kinked:
                point, _ = self.descend(point, split=not self.allowance.whole)
                work += self.passes * self.pass_work
        return point

    def try_all(self, point: Point) -> Point:
        """Try every plan of full contacts, if they are few, and go on from one that beats `point`.

        Contacts can pay off only together, as when one campaign reaches all of a closed group.
        No exchange of a few contacts, refilled by their separate gains, leads to such a plan.
        """
        trials = whole_plans(
            self.allowance, LISTING_WORK / (self.course.work + _COPY_WORK * point.shares.size)
        )
        if trials is not None:
            trials = trials[(trials >= self.allowance.required).all(axis=(1, 2))]
        if trials is None or not len(trials):
            return point
        merits = self._merits(trials)
        if not self.allowance.whole:  # The best of them may have money left for a partial contact.
            best = trials[np.argsort(merits)[:_TOPPED_UP]]
            value = self._values(best)
            trials = np.concatenate([best, self.allowance.fill(best, value)])
            merits = self._merits(trials)
        if merits.min() >= point.merit - self.negligible:
            return point
        point = self.at(trials[merits.argmin()])
        if self.kinked and not self.allowance.whole:
            point = self.anneal(point)
        return self.exchange(point)

    def _merits(self, trials: Array) -> Vector:
        costs = self.course.costs(self.problem.pushes(trials)).mean(axis=1)
        return costs + (trials * self.penalty).sum(axis=(1, 2))

    def _values(self, trials: Array) -> Array:
        """Return each cell's gain for money, in each of these plans."""
        return self.allowance.value(self._net(self.course.gains(self.problem.pushes(trials))[1]))

    def _refills(self, point: Point, removed: Array, width: int) -> Array:
        """Return ways to fill each gap: greedily, and with each of `width` cells put first."""
        fill = self.allowance.fill
        rests = np.where(removed, 0, point.shares)
        value = self._values(rests)
        open_cells = np.where(rests < 1, value, -np.inf).reshape(len(rests), -1)
        ranks = np.argsort(np.argsort(-open_cells, axis=1), axis=1).reshape(rests.shape)
        firsts = [rests, *(fill(rests, 1.0 * (ranks == rank)) for rank in range(width))]
        # Greedy choice tends to undo the removal, so also try with those cells last in the queue.
        queues = value, np.where(removed, value * 1e-12, value)
        trials = [fill(first, queue) for first in firsts for queue in queues]
        # Past a corner, the best plan may stop short of the limits.
        return np.concatenate([rests, *trials, *(firsts[1:] if self.kinked else [])])


def _turning_point(start: Point, end: Point, change: Matrix) -> float:
    """Return the share of a failed move at which the tangents at its two ends meet."""
    first, last = -np.vdot(start.gains, change), -np.vdot(end.gains, change)
    if last <= first:
        return _BACKTRACK
    return float(np.clip((end.merit - last - start.merit) / (first - last), 0.05, 0.7))
