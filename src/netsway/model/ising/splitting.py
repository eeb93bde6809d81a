"""How often a group switches from one basin to another, however seldom that is.

A weighted ensemble (Huber and Kim, 1996) keeps runs at every level of progress, and the rate is the
weight that arrives in a step. All vote at once, so a group switches in a few long jumps: steps are
drawn from a ladder of tilted chances, and weighed by the balance heuristic (Veach and Guibas,
1995).
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from netsway.arrays import Array, Indices, Matrix, Vector

SPANS = 3  # One window lets the flux become steady, and the others count it.
_ARRIVED = 0.9  # Of the way to a basin's centre. From there, hardly any run falls back.
_AIM = 0.4  # Of the way, for the strongest tilt's mean jump. Longer ones made the rates noisier.
# Past the usual barrier a switch is all but sure, and needs fewer runs.
_PAST, _FEWER = 0.6, 0.15
_HEAVY = 3  # The levels that hold the weight launch every jump, and share 3 levels' runs more.
_RECALLED = 0.7  # What came before each step at home counts so much: it is nearly all noise.
_NEGLIGIBLE = 1e-6  # A path with less of the flux moves no slope.
_TILTS = np.geomspace(1e-2, 1e3, 64)  # Those tried for the strongest, in half log-odds.
_LEVELS, _RUNGS = 24, 8  # Among 50 votes, a level is two flips wide, and a rung about three.
_HEARINGS = 8  # Rounds in which the weight of a vote passes from listeners to their sources.
_WIDEST = 150.0  # In half log-odds, against overflow.


class Group(NamedTuple):
    """Agents whom no tie joins to others. States are [width, runs], with the present first."""

    ties: sparse.csr_array
    """[agent, state], with each agent's inertia as a tie to itself."""
    field: Vector

    def local_field(self, spins: Array) -> Matrix:
        return (self.ties @ spins + self.field[:, None]).clip(-_WIDEST, _WIDEST)


class Rate(NamedTuple):
    rate: float
    """Per step."""
    slopes: Vector
    """Of the rate, in each agent's chance of a 1 at every step. Zeros unless asked for."""


class _Step(NamedTuple):
    spins: Array
    votes: Array
    """Those that followed the spins."""
    flux: Vector
    """Of the runs that arrived by those votes."""
    parents: Indices
    """The runs that the next step goes on from."""
    home: Array
    """Marks the runs that have made no progress."""


def nearest(centres: Matrix, spins: Array) -> Indices:
    """Return the row of `centres` that is nearest to each column of `spins`."""
    return (centres @ spins - (centres**2).sum(axis=1)[:, None] / 2).argmax(axis=0)


def switching_rate(
    group: Group,
    centres: Array,
    basins: tuple[int, int],
    starts: Array,
    window: int,
    sloped: bool,
    rng: np.random.Generator,
) -> Rate:
    """Follow runs from `starts` in the first of two `basins`, for `SPANS` times `window` steps.

    `centres` is [phase, basin, state], since a basin may alternate between two patterns.
    """
    (origin, target), size, runs = basins, len(group.field), starts.shape[1]
    away = centres - centres[:, [origin]]
    axes = _heard(group, np.abs(away[:, target]).mean(axis=0)) * away[:, target]
    axes /= (axes * away[:, target]).sum(axis=1, keepdims=True)
    ladders = [_ladder(group, centres[1 - p, origin], axes[p], away[p, target]) for p in (0, 1)]
    spins, weights, rate, history = starts, np.full(runs, 1 / runs), 0.0, []
    for step in range(1, SPANS * window + 1):
        phase, home = step % 2, centres[step % 2, origin]
        votes, ratio = _tilted(group.local_field(spins), ladders[phase], rng)
        after = np.vstack([votes, spins[:-size]])
        weights = weights * ratio
        weights /= weights.sum()
        moved, basin = after - home[:, None], nearest(centres[phase], after)
        reached = (away[phase] @ moved)[basin, np.arange(runs)]
        ended = reached > _ARRIVED * (away[phase] ** 2).sum(axis=1)[basin]
        flux = weights * (ended & (basin == target)) * (step > window) / ((SPANS - 1) * window)
        rate += flux.sum()
        if not (weights := weights * ~ended).any():
            return Rate(1.0, np.zeros(size))
        levels = (axes[phase] @ moved * _LEVELS).clip(0, _LEVELS).astype(np.int64)
        parents, weights = _resampled(levels, weights, rng)
        if sloped:
            history.append(_Step(spins, votes, flux, parents, levels == 0))
        spins = after[:, parents]
    return Rate(rate, _slopes(group, history) if sloped else np.zeros(size))


def _heard(group: Group, change: Vector) -> Vector:
    """Return each vote's weight in a switch, per squared change. Followers count for nothing."""
    ties, size = abs(group.ties), len(group.field)
    total, weight = ties @ change + 1e-12, change
    for _ in range(_HEARINGS):
        passed = change * (ties.T @ (weight[:size] / total))
        passed[:-size] += weight[size:]
        weight = (weight + passed) / 2
    # A change far below the largest is mostly the noise in the centres.
    return weight / (change**2 + (change.max() / 4) ** 2)


def _ladder(group: Group, before: Vector, axis: Vector, away: Vector) -> Matrix:
    """Return [rung, agent] what is added to the local field, from nothing to a jump of `_AIM`."""
    size = len(group.field)
    push = axis[:size] / (np.abs(axis[:size]).max() or 1)
    local_field = group.local_field(before[:, None])
    gained = push @ (np.tanh(local_field + np.outer(push, _TILTS)) - np.tanh(local_field))
    top = _TILTS[min(int(gained.searchsorted(_AIM * push @ away[:size])), len(_TILTS) - 1)]
    return np.outer(np.linspace(0, top, _RUNGS), push).clip(-_WIDEST, _WIDEST)


def _tilted(local_field: Matrix, ladder: Matrix, rng: np.random.Generator) -> tuple[Array, Vector]:
    """Draw each run's votes on a random rung. Return them, and their likelihood ratios."""
    # Half the runs are not tilted, which bounds that ratio by 2.
    shares = np.append(0.5, np.full(len(ladder) - 1, 0.5 / (len(ladder) - 1)))
    rungs = rng.choice(len(ladder), local_field.shape[1], p=shares)
    against, factors = np.exp(-2 * local_field), np.exp(-2 * ladder)
    yes = rng.random(local_field.shape) * (1 + against * factors[rungs].T) < 1
    totals = np.array([np.log(1 + against * factor[:, None]).sum(axis=0) for factor in factors])
    logs = -2 * ladder @ ~yes - totals + totals[0]
    return 2 * yes.astype(np.int8) - 1, 1 / (shares @ np.exp(logs.clip(None, 4 * _WIDEST)))


def _resampled(
    levels: Indices, weights: Vector, rng: np.random.Generator
) -> tuple[Indices, Vector]:
    """Pick runs from every level, by weight within it. Return them, and their new weights."""
    order, totals = np.argsort(levels, kind="stable"), np.bincount(levels, weights)
    sizes = np.divide(weights, totals[levels], out=np.zeros(len(levels)), where=weights > 0)
    sizes *= np.where(levels < _PAST * _LEVELS, 1, _FEWER) + _HEAVY * totals[levels]
    ends = np.cumsum(sizes[order])
    places = (np.arange(len(levels)) + rng.random()) / len(levels) * ends[-1]
    parents = order[np.searchsorted(ends, places)]
    picked = levels[parents]
    return parents, totals[picked] / np.bincount(picked)[picked]


def _slopes(group: Group, history: list[_Step]) -> Vector:
    """Sum each vote's score over the paths that arrived, by their flux.

    With p the vote's chance of a 1, and L± the chance of what followed it either way, the score is
    (L₊ - L₋) / (p L₊ + (1 - p) L₋). It stays tame where the vote or what followed is rare.
    """
    size, entries = len(group.field), group.ties.tocoo()
    places = entries.col, np.arange(entries.nnz)
    by_source = sparse.csr_array((np.ones(entries.nnz), places), (entries.shape[1], entries.nnz))
    slopes, paths = np.zeros(size), np.zeros(len(history[0].flux))
    for step in range(len(history) - 1, 0, -1):
        spins, votes, flux, parents, home = history[step]
        paths = flux + np.bincount(parents, paths, len(flux)) * np.where(home, _RECALLED, 1)
        kept = np.flatnonzero(paths > _NEGLIGIBLE * paths.sum())
        now, after = spins[:, kept], votes[:, kept]
        local_field = (after * group.local_field(now))[entries.row]
        change = 2 * entries.data[:, None] * now[entries.col] * after[entries.row]
        logs = np.logaddexp(0, -2 * local_field) - np.logaddexp(0, 2 * (change - local_field))
        flipped = np.exp((by_source @ logs)[:size].clip(-_WIDEST, _WIDEST))
        earlier = history[step - 1].spins[:, history[step - 1].parents[kept]]
        own = now[:size] * group.local_field(earlier)
        scores = now[:size] * (1 - flipped) / (expit(2 * own) + expit(-2 * own) * flipped)
        slopes += scores @ paths[kept]
    return slopes
