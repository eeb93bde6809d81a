"""Find the people who have stopped answering."""

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.data.clock import time_text
from netsway.data.names import printable
from netsway.data.observations import Observations
from netsway.data.screening.missing_codes import CHANCE
from netsway.errors import Message

_SHORTEST_ABSENCE = 3  # Samples. Anyone can miss two.
_HOLIDAY = 0.05  # Nor is an absence for this share of the record a departure.


def departed(data: Observations) -> pd.Series:
    """Return the time of the last answer of each agent who has left, or None if they gave none.

    Their silence is over twice any that they came back from, and too long for how often they
    answered. With topics, they are silent on all of them.
    """
    gone, last = np.full(len(data.agents), not data.complete), np.full(len(data.agents), -1)
    if not data.complete:
        topic = np.repeat(data.run_topic, np.diff(data.starts))
        known = data.values == data.values
        for k in np.unique(topic):
            gone &= _fell_silent(known[(topic == k) & known.any(axis=1)])
        last = np.where(known.any(axis=0), len(known) - 1 - known[::-1].argmax(axis=0), -1)
    when = [None if row < 0 else data.clock.label(data.times[row]) for row in last[gone]]
    return pd.Series(when, data.agents[gone], object, "last_answer")


def _fell_silent(known: Array) -> Array:
    if not len(known):
        return np.ones(known.shape[1], bool)
    answers, silence = known.sum(axis=0), known[::-1].argmax(axis=0)
    span = np.where(answers > 0, len(known) - silence - known.argmax(axis=0), 0)
    # The share of samples answered between the first answer and the last, drawn toward everyone's.
    inner, chances = np.maximum(answers - 2, 0), np.maximum(span - 2, 0)
    rate = (inner + 2 * (inner.sum() + 1) / (chances.sum() + 1)) / (chances + 2)
    gone = (1 - rate) ** silence < CHANCE
    gone &= silence >= max(_SHORTEST_ABSENCE, _HOLIDAY * len(known))
    for agent in np.flatnonzero(gone):
        gone[agent] = silence[agent] > 2 * np.diff(np.flatnonzero(known[:, agent])).max(initial=0)
    return gone | (answers == 0)


def departure_note(left: pd.Series) -> Message:
    """Return the note on what `departed` found."""
    described = [
        f"{printable(name)} ({'never answered' if when is None else f'last at {time_text(when)}'})"
        for name, when in left.iloc[:10].items()
    ]
    more = f" and {len(left) - 10:,} more" if len(left) > 10 else ""
    return Message(
        "No longer answering: {described}.",
        "departed",
        described=", ".join(described) + more,
        agents=left.index.tolist(),
    )
