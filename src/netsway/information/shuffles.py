"""Orders of the pairs that part earlier samples from later ones, and keep each series' memory."""

from collections.abc import Callable, Iterator

import numpy as np

from netsway.arrays import Array, Indices

Measure = Callable[[Indices | None], Array]

_ENOUGH_RUNS = 8  # They have 40,320 orders, far more than a test draws.
_SHUFFLES_TO_CORRECT = 20  # Their mean adds a twentieth to the variance under the null.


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
    rng = np.random.default_rng(seed)
    in_time = np.argsort(rows, kind="stable")
    edges = np.searchsorted(rows[in_time], starts)
    lengths = np.diff(edges)
    groups = [
        in_time[edges[:-1][lengths == length, None] + np.arange(length)]
        for length in np.unique(lengths[lengths > 0])
    ]
    for _ in range(count):
        order = np.empty(len(rows), np.int64)
        for group in groups:
            runs, length = group.shape
            if runs >= min(_ENOUGH_RUNS, length):
                mixed = group[rng.permutation(runs)]
                order[mixed] = np.roll(mixed, 1, axis=0) if far else group
            else:
                margin = -(-length // 4) * far
                for run in group:
                    ring = run if far else np.append(run, run[::-1])
                    shift = rng.integers(margin, len(ring) - max(margin - 1, 0))
                    order[run] = np.roll(ring, shift)[:length]
        yield order


def bias(measure: Measure, rows: Indices, starts: Indices) -> Array:
    """Return what `measure` finds, on average, between series that share nothing."""
    orders = shuffles(rows, starts, _SHUFFLES_TO_CORRECT, seed=0, far=True)
    return np.asarray(sum(map(measure, orders))) / _SHUFFLES_TO_CORRECT
