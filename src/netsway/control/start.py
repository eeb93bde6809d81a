"""The state that a plan starts from, and what had to be assumed about it."""

from os import PathLike
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsway.arrays import Array, Matrix, Vector
from netsway.control.options import Opinions
from netsway.data.observations import Observations, as_observations
from netsway.errors import Message, NetswayError
from netsway.model.network import Network


class Start(NamedTuple):
    states: Matrix
    """One for each topic."""
    notes: list[str]


def loaded(opinions: Opinions) -> Opinions:
    """Return the observations that a path names, and anything else as it is."""
    return as_observations(opinions) if isinstance(opinions, str | PathLike) else opinions


def topics_of(net: Network, opinions: Opinions) -> pd.Index | None:
    if isinstance(opinions, Observations):
        return opinions.topics
    if not isinstance(opinions, pd.DataFrame):
        return net.topics if opinions is None else None
    if opinions.columns.empty or opinions.columns.has_duplicates:
        raise NetswayError("A table of opinions needs a row an agent, and one column a topic.")
    return opinions.columns


def start_of(net: Network, opinions: Opinions, goal: Matrix) -> Start:
    """Return the present state on each topic. `goal` is (topics, agents)."""
    if opinions is None:
        return _equally_far(net, goal)
    if isinstance(opinions, Observations):
        parts = _by_topic(net, opinions)
        states = [one.state(runs) for one, runs in parts]
        return Start(np.array(states), _off_scale([_extremes(*part) for part in parts], goal))
    columns = [opinions]
    if isinstance(opinions, pd.DataFrame):
        columns = [opinions[topic] for topic in opinions.columns]
    states, answers = ([job(each) for each in columns] for job in (net.state, net.align))
    seen = [np.append(each, net.scale or ()) for each in answers]
    notes = _off_scale(seen, goal)
    if unknown := int(np.isnan(answers).sum()):
        note = Message(
            "{unknown:,} of {total:,} opinions are unknown, "
            "and are taken to be the mean of the rest.",
            "unknown-opinions",
            unknown=unknown,
            total=goal.size,
        )
        notes.append(note)
    return Start(np.array(states), notes)


def _equally_far(net: Network, goal: Matrix) -> Start:
    if net.binary:
        opinions = np.where(goal >= 0.5, 0.0, 1.0)
    else:
        opinions = goal + (1 if net.anchor @ (net.view - goal.mean()) > 0 else -1)
    note = Message(
        "No opinions were given, so all are taken to be equally far from the goal.", "no-opinions"
    )
    return Start(net.lift(opinions), [note])


def _by_topic(net: Network, data: Observations) -> list[tuple[Network, Observations]]:
    if data.topics is None:
        return [(net, data)]
    return [
        (
            net if net.topics is None else net.topic(topic),
            data.select(data.run_topic == number).replace(topics=None),
        )
        for number, topic in enumerate(data.topics)
    ]


def _extremes(net: Network, data: Observations) -> Vector:
    if net.binary:
        return np.array([0.0, 1.0])
    values = net.without_codes(data.values)
    return np.array([np.nanmin(values), np.nanmax(values)])


def _off_scale(answers: list[Array], goal: Matrix) -> list[str]:
    """Remark on a goal that suggests another scale, such as 100 for answers from 0 to 10.

    Answers seldom fill their scale, so it is taken to reach from 0 to twice as far as they do.
    """
    notes: list[str] = []
    for seen, goals in zip(answers, goal, strict=True):
        low, high = float(np.nanmin(seen)), float(np.nanmax(seen))
        width = max(high, 0) - min(low, 0)
        beyond = np.maximum(goals - max(high, 1), min(low, -1) - goals)  # Nor is ±1 a surprise.
        if beyond.max() > width > 0:
            note = Message(
                "The goal of {goal:g} lies far outside the opinions, which run from {low:.3g} to "
                "{high:.3g}. The gain grows with that distance: check that both are on one scale.",
                "goal-off-scale",
                goal=float(goals[beyond.argmax()]),
                low=low,
                high=high,
            )
            notes.append(note)
    return notes
