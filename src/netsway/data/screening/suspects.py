"""Find the cells that hold no opinion: missing-value codes, and lone wild values."""

import numpy as np

from netsway.arrays import Array, Indices
from netsway.data.screening.missing_codes import find_codes
from netsway.data.screening.outliers import find_outliers


def suspects_by_topic(
    values: Array, starts: Indices, run_topic: Indices
) -> tuple[Indices, Indices] | None:
    """Return `suspect_cells` of each topic, which may have a scale of its own, or None if none."""
    found, lengths = [], np.diff(starts)
    for topic in range(run_topic.max() + 1):
        own = run_topic == topic
        rows = np.flatnonzero(np.repeat(own, lengths))
        part = values if own.all() else values[rows]
        row, agent = suspect_cells(part, np.append(0, np.cumsum(lengths[own])))
        found.append((rows[row], agent))
    rows, agents = map(np.concatenate, zip(*found, strict=True))
    return (rows, agents) if len(rows) else None


def suspect_cells(values: Array, starts: Indices) -> tuple[Indices, Indices]:
    """Return the rows and columns of the codes and the wild values among series of answers."""
    rows, columns = np.zeros((2, 0), np.int64)
    while True:  # A wild 1000 hides the code 99, and the code hides a wild 55.
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if len(codes := find_codes(values, starts, low, high)):
            row, column = np.nonzero(np.isin(values, codes.astype(values.dtype)))
        else:
            row, column = find_outliers(values, starts, low, high)
        if not len(row):
            return rows, columns
        rows, columns = np.append(rows, row), np.append(columns, column)
        values = values + np.float32(0)  # A copy that can hold NaN.
        values[row, column] = np.nan
