"""Take missing-value codes and lone wild values out of the opinions."""

from dataclasses import dataclass
from typing import Generic

import numpy as np

from netsway.arrays import Indices, Vector
from netsway.data.clock import time_text
from netsway.data.names import listing, printable
from netsway.data.table import OpinionTable, Table
from netsway.errors import Message, Option


@dataclass(frozen=True)
class Screened(Generic[Table]):
    """`data` lacks the distinct `values`, and `note` names them. It is also in `data.notes`."""

    data: Table
    values: tuple[float, ...] = ()
    note: Message | None = None


def screen_values(data: Table) -> Screened[Table]:
    """Return the data without codes such as 99 and lone wild values, or the same object if none."""
    if data.suspects is None:
        return Screened(data)
    note = removal_note(data, *data.suspects, data.values[data.suspects])
    screened = data.without(*data.suspects).replace(notes=(*data.notes, note), suspects=None)
    return Screened(screened, note.facts["values"], note)


def removal_note(data: OpinionTable, rows: Indices, agents: Indices, answers: Vector) -> Message:
    """Return the note on these `answers`, which `agents` gave at `rows`."""
    values, first, counts = np.unique(answers, return_index=True, return_counts=True)

    def described(k: int) -> str:
        if counts[k] > 1:
            return f"{values[k]:g} ({counts[k]:,} times)"
        when = time_text(data.clock.label(data.times[rows[first[k]]]))
        return f"{values[k]:g} ({printable(data.agents[agents[first[k]]])} at {when})"

    return Message(
        "Far outside the other answers, and taken as missing: {described}. "
        "To keep a real answer, use {option}.",
        "set-aside",
        option=Option("values", {f"{values[0]:g}": f"{values[0]:g}"}),
        described=listing(map(described, np.argsort(-counts, kind="stable"))),
        values=tuple(values.tolist()),
        agents=data.agents[np.unique(agents)].tolist(),
        count=len(rows),
    )
