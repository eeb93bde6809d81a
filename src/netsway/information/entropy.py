"""Mutual information from counts: N·I = Σ f(n_xy) - Σ f(n_x) - Σ f(n_y) + f(N), f(n) = n ln n."""

import math

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.runtime.jit import exact_kernel, inlined

_LONGEST_TABLE = 1 << 18  # 2 MB. A longer one would not stay in the cache.


def log_table(count: int) -> Vector:
    """Return n ln n for the counts up to `count`: looking up is quicker than a logarithm."""
    n = np.arange(min(count, _LONGEST_TABLE) + 1.0)
    return n * np.log(np.maximum(n, 1))


@inlined
def _n_log_n(logs: Vector, n: int) -> float:
    return logs[np.uint64(n)] if n < len(logs) else n * math.log(n)


@exact_kernel
def from_shared_ones(
    both: Array, source_ones: Array, target_ones: Array, count: int, logs: Vector
) -> Matrix:
    """Return the information of complete yes/no pairs, whose 1s fix all four counts."""
    information = np.empty(both.shape)
    targets = np.empty(len(target_ones))
    for j, y in enumerate(target_ones):
        targets[j] = _n_log_n(logs, y) + _n_log_n(logs, count - y) - _n_log_n(logs, count)
    for i, x in enumerate(source_ones):
        source = _n_log_n(logs, x) + _n_log_n(logs, count - x)
        for j in range(len(target_ones)):
            xy, y = both[i, j], target_ones[j]
            joint = _n_log_n(logs, xy) + _n_log_n(logs, x - xy)
            joint += _n_log_n(logs, y - xy) + _n_log_n(logs, count - x - y + xy)
            information[i, j] = max(joint - source - targets[j], 0.0) / count
    return information


@exact_kernel
def from_tables(tables: Array, logs: Vector) -> Matrix:
    """Return the information of int32 counts [state, source, state, target]; NaN if empty."""
    source_states, sources, target_states, targets = tables.shape
    information = np.empty((sources, targets))
    for i in range(sources):
        for j in range(targets):
            total, within, between = 0, 0.0, 0.0
            for x in range(source_states):
                margin, cells = 0, 0.0
                for y in range(target_states):
                    margin += tables[x, i, y, j]
                    cells += _n_log_n(logs, np.int64(tables[x, i, y, j]))
                within += cells - _n_log_n(logs, margin)
                total += margin
            for y in range(target_states):
                margin = 0
                for x in range(source_states):
                    margin += tables[x, i, y, j]
                between += _n_log_n(logs, margin)
            between -= _n_log_n(logs, total)
            information[i, j] = max(within - between, 0.0) / total if total else np.nan
    return information


def from_moments(moments: Array) -> Array:
    """Return -½ ln(1 - r²) from the sums of 1, x, y, x², y² and xy; NaN under three samples."""
    count, x, y, xx, yy, xy = moments
    enough = count > 2.5
    count = np.maximum(count, 1)
    squares_x, squares_y = xx - x * x / count, yy - y * y / count
    varies = np.minimum(squares_x, squares_y) > 1e-9 * count
    explained = varies * (xy - x * y / count) ** 2 / np.where(varies, squares_x * squares_y, 1)
    # N samples show at most ln N nats, which keeps an exact copy finite.
    information = -0.5 * np.log(np.maximum(1 - explained, count**-2.0))
    return np.where(enough, information + 0.0, np.nan)
