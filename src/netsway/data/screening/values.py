"""Take missing-value codes and lone wild values out of the opinions."""

from dataclasses import dataclass

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.data.clock import time_text
from netsway.data.names import listing, printable
from netsway.data.observations import Observations
from netsway.data.screening.missing_codes import find_codes
from netsway.data.screening.outliers import find_outliers
from netsway.errors import Message


@dataclass(frozen=True)
class Screened:
    """`data` lacks the distinct `values`, and `note` names them. It is also in `data.notes`."""

    data: Observations
    values: tuple[float, ...] = ()
    note: Message | None = None


def screen_values(data: Observations) -> Screened:
    """Return the data without codes such as 99 and lone wild values, or the same object if none.

    Each topic is judged alone, since it may have a scale of its own.
    """
    if data.bits is not None or data.binary:
        return Screened(data)
    found = []
    for topic in range(1 if data.topics is None else len(data.topics)):
        own, lengths = data.run_topic == topic, np.diff(data.starts)
        rows = np.flatnonzero(np.repeat(own, lengths))
        part = data.values if own.all() else data.values[rows]
        row, agent = suspect_cells(part, np.append(0, np.cumsum(lengths[own])))
        found.append((rows[row], agent))
    rows, agents = map(np.concatenate, zip(*found, strict=True))
    if not len(rows):
        return Screened(data)
    values = data.values.astype(data.values.dtype if data.values.dtype.kind == "f" else float)
    note = removal_note(data, rows, agents, values[rows, agents])
    values[rows, agents] = np.nan
    screened = data.replace(values=values, notes=(*data.notes, note))
    return Screened(screened, note.facts["values"], note)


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


def removal_note(data: Observations, rows: Indices, agents: Indices, answers: Vector) -> Message:
    """Return the note on these `answers`, which `agents` gave at `rows`."""
    values, first, counts = np.unique(answers, return_index=True, return_counts=True)

    def described(k: int) -> str:
        if counts[k] > 1:
            return f"{values[k]:g} ({counts[k]:,} times)"
        when = time_text(data.clock.label(data.times[rows[first[k]]]))
        return f"{values[k]:g} ({printable(data.agents[agents[first[k]]])} at {when})"

    return Message(
        "Far outside the other answers, and taken as missing: {described}.",
        "set_aside",
        described=listing(map(described, np.argsort(-counts, kind="stable"))),
        values=tuple(values.tolist()),
        agents=data.agents[np.unique(agents)].tolist(),
        count=len(rows),
    )
