"""Orders of the pairs that part earlier samples from later ones, and keep each series' memory."""

from collections.abc import Callable, Iterator

import numpy as np

from netsway.arrays import Array, Indices

Measure = Callable[[Indices | None], Array]

_ENOUGH_RUNS = 8  # They have 40,320 orders, far more than a test draws.
_SHUFFLES_TO_CORRECT = 20  # Their mean adds a twentieth to the variance under the null.
# The shifts of a reversed run, as shares of its length. The slower the series, the smaller the
# shift that parts two of them, so most are tiny. Of 39, two make up more than 5%.
_REVERSAL_SHIFTS = np.linspace(-1, 1, 39) ** 3 / 8


def shuffles(
    rows: Indices, starts: Indices, count: int, seed: int, far: bool = False
) -> Iterator[Indices]:
    """Yield `count` orders of the pairs, whose earlier samples are at `rows`.

    Many runs of one length trade places, which keeps any trend that they share. Other runs are
    each rotated in time. A test must draw from all such orders to hold its level; an estimate of
    the bias wants only those that are `far` from the true one.

    For a test, a run is joined to its mirror image before it is rotated. A series that wanders
    would otherwise jump where its ends meet, and match strangers less well than it does unrotated.
    """
    rng, groups = np.random.default_rng(seed), _by_length(rows, starts)
    for _ in range(count):
        order = np.empty(len(rows), np.int64)
        for group in groups:
            runs, length = group.shape
            if _trade_places(group):
                mixed = group[rng.permutation(runs)]
                order[mixed] = np.roll(mixed, 1, axis=0) if far else group
            else:
                margin = -(-length // 4) * far
                for run in group:
                    ring = run if far else _mirrored(run)
                    shift = rng.integers(margin, len(ring) - max(margin - 1, 0))
                    order[run] = np.roll(ring, shift)[:length]
        yield order


def reversals(rows: Indices, starts: Indices) -> Iterator[Indices]:
    """Yield orders that play each run backward, slightly shifted; none if all runs trade places.

    A rotation moves a slow series' few turns to any time, and changes its shares of the states.
    But strangers may all turn at like times, as those cut at their own median do near the middle.
    A reversal keeps that, and still parts each cause from its effect.
    """
    groups = _by_length(rows, starts)
    if all(map(_trade_places, groups)):
        return
    for share in _REVERSAL_SHIFTS:
        order = np.empty(len(rows), np.int64)
        for group in groups:
            if _trade_places(group):
                order[group] = np.roll(group, 1, axis=0)
            else:
                length = group.shape[1]
                order[group] = np.roll(_mirrored(group), round(length * (1 + share)), 1)[:, :length]
        yield order


def _by_length(rows: Indices, starts: Indices) -> list[Indices]:
    """Return the pairs as [run, time], for each length of run."""
    in_time = np.argsort(rows, kind="stable")
    edges = np.searchsorted(rows[in_time], starts)
    lengths = np.diff(edges)
    return [
        in_time[edges[:-1][lengths == length, None] + np.arange(length)]
        for length in np.unique(lengths[lengths > 0])
    ]


def _trade_places(group: Indices) -> bool:
    return len(group) >= min(_ENOUGH_RUNS, group.shape[1])


def _mirrored(runs: Indices) -> Indices:
    return np.concatenate([runs, runs[..., ::-1]], axis=-1)


def bias(measure: Measure, rows: Indices, starts: Indices) -> Array:
    """Return what `measure` finds, on average, between series that share nothing."""
    orders = shuffles(rows, starts, _SHUFFLES_TO_CORRECT, seed=0, far=True)
    return np.asarray(sum(map(measure, orders))) / _SHUFFLES_TO_CORRECT
