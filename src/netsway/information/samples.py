"""Pairs of samples a delay apart, encoded for an estimator of mutual information.

Both encodings reduce the pairs to sums that add up, so a sliding window can keep running totals.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix, Vector, Words
from netsway.data.names import listing
from netsway.data.observations import AnyOpinions, Observations, as_observations
from netsway.errors import NetswayError, Option
from netsway.information import entropy
from netsway.information.counts import pack, pair_counts, row_counts
from netsway.model.checks import whole_number
from netsway.runtime.jit import exact_kernel

USUAL_CATEGORIES = 24  # Ample for a rating scale, such as one from -10 to 10.
MOST_CATEGORIES = 256  # Each pair of agents takes the square of this in counts.
_BLOCK_CELLS = 1 << 19  # 2 MB of counts, which stay in the cache.


@dataclass(frozen=True)
class Categories:
    """Bits [state, agent, word], one position a pair. A missing value is in no state."""

    before: Words
    after: Words
    count: int
    complete_yes_no: bool = False

    @cached_property
    def _logs(self) -> Vector:
        return entropy.log_table(self.count)

    @cached_property
    def _target_ones(self) -> Array:
        return row_counts(self.after[1])

    def blocks(self) -> list[slice]:
        """Return groups of sources whose sums fit in the cache."""
        states, agents, _ = self.before.shape
        return _blocks(agents, 1 if self.complete_yes_no else states**2)

    def measure(self, sources: slice) -> Matrix:
        """Return the information from `sources` to every agent."""
        if not self.complete_yes_no:
            return self.information(_tables(self.before[:, sources], self.after))
        ones = self.before[1, sources]
        both = pair_counts(ones, self.after[1])
        return entropy.from_shared_ones(
            both, row_counts(ones), self._target_ones, self.count, self._logs
        )

    def sums(self, first: int, end: int) -> Array:
        """Return the joint counts of the pairs from `first` up to `end`."""
        words = slice(first // 64, -(-end // 64))
        positions = np.arange(64 * words.start, 64 * words.stop)
        inside = pack((positions >= first) & (positions < end))
        return _tables(self.before[:, :, words] & inside, self.after[:, :, words])

    def information(self, sums: Array) -> Matrix:
        return entropy.from_tables(sums, self._logs)

    def reordered(self, order: Indices, sources_too: bool = False) -> "Categories":
        before = _take_bits(self.before, order) if sources_too else self.before
        return replace(self, before=before, after=_take_bits(self.after, order))


@dataclass(frozen=True)
class Scores:
    """Normal scores [agent, pair], for the Gaussian copula estimate. NaN is missing."""

    before: Matrix
    after: Matrix

    @cached_property
    def _targets(self) -> tuple[Matrix, Matrix | None]:
        return _filled(self.after)

    def blocks(self) -> list[slice]:
        return _blocks(len(self.before), 1)

    def measure(self, sources: slice) -> Matrix:
        return self.information(_moments(*_filled(self.before[sources]), *self._targets))

    def sums(self, first: int, end: int) -> Array:
        return _moments(*_filled(self.before[:, first:end]), *_filled(self.after[:, first:end]))

    def information(self, sums: Array) -> Matrix:
        return entropy.from_moments(sums)

    def reordered(self, order: Indices, sources_too: bool = False) -> "Scores":
        return Scores(self.before[:, order] if sources_too else self.before, self.after[:, order])


def chosen(
    data: AnyOpinions, delay: int, at: int | None, summed: bool = False
) -> tuple[Observations, int]:
    """Return the observations to measure (all, or one moment of every run) and the delay."""
    data = as_observations(data, choices=_only_words(data))
    delay = whole_number(delay, "delay", 0)
    if summed and data.words is not None and not summable(data):
        raise NetswayError(
            "Multi-information adds up the others' states, and {words} have no order. Give each "
            "word a number with {option}, or measure pairs of agents.",
            "unordered-words",
            words=listing(data.words),
            option=Option("values"),
        )
    first = 0 if at is None else whole_number(at, "at", 0)
    lengths, last = np.diff(data.starts), first + delay
    if lengths.max() <= last:
        raise NetswayError(
            f"This needs sample {last} of a run, and the longest has {lengths.max()} samples, "
            f"counted from 0. Give a smaller {'delay' if at is None else 'delay or at'}."
        )
    if at is None:
        if np.maximum(lengths - delay, 0).sum() >= 1 << 31:  # Counts are int32.
            raise NetswayError("There are over 2 billion pairs of samples. Select fewer runs.")
        return data, delay
    if (lengths > last).sum() < 2:
        raise NetswayError("at compares runs at one time, and only one run has it. Leave at out.")
    if data.bits is None:
        return data.select(rows=slice(first, last + 1)), delay
    shape: dict[str, Any] = {"steps": delay + 1, "runs": len(data.runs), "period": data.period}
    return Observations.from_bits(data.bits[first : last + 1], agents=data.agents, **shape), delay


def summable(data: Observations) -> bool:
    """Whether a sum of answers means something. Of two words, it counts one."""
    return data.words is None or len(data.words) <= 2


def _only_words(data: AnyOpinions) -> bool:
    if isinstance(data, pd.DataFrame) and all(dtype.kind == "O" for dtype in data.dtypes):
        data = data.to_numpy()
    if not isinstance(data, np.ndarray) or data.dtype.kind not in "OU":
        return False
    return bool(pd.isna(pd.to_numeric(pd.unique(data.ravel()), errors="coerce")).all())


def categories(data: Observations, states: str, bins: int | None) -> Array | None:
    """Return the distinct values, or None if they are to be taken as continuous."""
    if states not in ("auto", "categorical", "continuous"):
        raise NetswayError(f"states is {states!r}. Use auto, categorical or continuous.")
    if bins is not None and (
        states == "categorical" or whole_number(bins, "bins", 2) > MOST_CATEGORIES
    ):
        raise NetswayError(f"bins cuts continuous states only, in {MOST_CATEGORIES} at most.")
    if data.words is not None and (states == "continuous" or bins):
        raise NetswayError("Words have no order, and are categories. Leave out states and bins.")
    states = states if data.words is None else "categorical"
    if states == "continuous" or bins:
        return None
    if data.binary:
        return np.array([0, 1])
    most = USUAL_CATEGORIES if states == "auto" else MOST_CATEGORIES
    found = data.values[:0].ravel()
    rows = _BLOCK_CELLS // len(data.agents) + 1
    for first in range(0, len(data.values), rows):
        found = np.union1d(found, pd.unique(data.values[first : first + rows].ravel()))
        found = found[~np.isnan(found)]
        if len(found) <= most:
            continue
        if states == "auto":
            return None
        raise NetswayError(f"There are over {most} states. Group them, or give bins instead.")
    return found


def encode(data: Observations, delay: int, states: str, bins: int | None) -> Categories | Scores:
    """Return the pairs, in the order of `pair_rows`."""
    levels = categories(data, states, bins)
    if levels is not None and data.binary:
        pairs = data.bit_pairs(delay)
        everything = pack(np.ones(pairs.count, bool))
        sides = (pairs.before, pairs.before_known), (pairs.after, pairs.after_known)
        before, after = (
            np.stack([~ones & (everything if known is None else known), ones])
            for ones, known in sides
        )
        complete = pairs.before_known is None and pairs.after_known is None
        return Categories(before, after, pairs.count, complete)
    rows = data.steps(delay)
    before, after = (np.ascontiguousarray(data.values[r].T) for r in (rows, rows + delay))
    if bins:
        before, after, levels = binned(before, bins), binned(after, bins), np.arange(bins)
    if levels is None:
        return Scores(normal_scores(before), normal_scores(after))
    before, after = (np.stack([pack(side == v) for v in levels]) for side in (before, after))
    return Categories(before, after, len(rows))


def pair_rows(data: Observations, delay: int, states: str, bins: int | None) -> Indices:
    """Return the row of each pair's earlier sample."""
    packed = data.binary and states != "continuous" and not bins
    return data.bit_pairs(delay).rows() if packed else data.steps(delay)


def normal_scores(values: Array) -> Matrix:
    """Replace each row's values by the normal quantiles of their ranks."""
    from scipy.special import ndtri

    return ndtri(_quantiles(values))


def binned(values: Array, bins: int) -> Matrix:
    """Replace each row's values by the number of their bin. The bins are about equally full."""
    return np.floor(bins * _quantiles(values))


def _quantiles(values: Array) -> Matrix:
    quantiles = np.full(values.shape, np.nan)
    for row, out in zip(np.atleast_2d(values), np.atleast_2d(quantiles), strict=True):
        known = ~np.isnan(row)
        _, place, ties = np.unique(row[known], return_inverse=True, return_counts=True)
        out[known] = ((np.cumsum(ties) - (ties - 1) / 2) / (len(place) + 1))[place]
    return quantiles


def _blocks(agents: int, cells_per_pair: int) -> list[slice]:
    size = max(_BLOCK_CELLS // (agents * cells_per_pair), 16 // cells_per_pair, 1)
    return [slice(first, first + size) for first in range(0, agents, size)]


def _tables(before: Words, after: Words) -> Array:
    a, b = (np.ascontiguousarray(s).reshape(len(s) * s.shape[1], -1) for s in (before, after))
    return pair_counts(a, b).reshape(*before.shape[:2], *after.shape[:2])


def _filled(scores: Matrix) -> tuple[Matrix, Matrix | None]:
    missing = np.isnan(scores)
    return (np.where(missing, 0, scores), 1.0 - missing) if missing.any() else (scores, None)


def _moments(x: Matrix, x_known: Matrix | None, y: Matrix, y_known: Matrix | None) -> Array:
    # A side with no gaps counts every pair, and one row of ones says so for all its agents.
    p, q = (np.ones((1, x.shape[1])) if known is None else known for known in (x_known, y_known))
    products = (p, q), (x, q), (p, y), (x * x, q), (p, y * y), (x, y)
    return np.stack(np.broadcast_arrays(*(a @ b.T for a, b in products)))


@exact_kernel
def _take_bits(bits: Words, order: Indices) -> Words:
    taken = np.zeros_like(bits)
    for state in range(bits.shape[0]):
        for agent in range(bits.shape[1]):
            row = bits[state, agent]
            for first in range(0, len(order), 64):
                word = np.uint64(0)
                for k in range(min(64, len(order) - first)):
                    position = np.uint64(order[np.uint64(first + k)])
                    bit = row[position >> np.uint64(6)] >> (position & np.uint64(63))
                    word |= (bit & np.uint64(1)) << np.uint64(k)
                taken[state, agent, first // 64] = word
    return taken
