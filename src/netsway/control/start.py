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
from netsway.model.state import by_topic, present


class Start(NamedTuple):
    states: Matrix
    """One for each topic."""
    spread: Matrix | None
    """The standard deviation of each present opinion, where a history left them uncertain."""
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
        return _from_history(net, opinions, goal)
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
    return Start(np.array(states), None, notes)


def _equally_far(net: Network, goal: Matrix) -> Start:
    if net.binary:
        opinions = np.where(goal >= 0.5, 0.0, 1.0)
    else:
        opinions = goal + (1 if net.anchor @ (net.view - goal.mean()) > 0 else -1)
    words = "No opinions were given, so all are taken to be equally far from the goal."
    if net.dynamics.irreversible:
        words = "No adoptions were given, so nobody is taken to have adopted yet."
    note = Message(words, "no-opinions")
    return Start(net.lift(opinions), None, [note])


def _from_history(net: Network, data: Observations, goal: Matrix) -> Start:
    found, answers = [], []
    for (_, one, runs), goals in zip(by_topic(net, data), goal, strict=True):
        own = data if runs.all() else data.select(runs)
        # Past campaigns are taken to have had this goal too, if it is one for all.
        found.append(present(one, own, None if np.ptp(goals) else float(goals[0])))
        answers.append(_extremes(net, own))
    states, spread = map(np.array, zip(*found, strict=True))
    return Start(states, spread if spread.any() else None, _off_scale(answers, goal))


def _extremes(net: Network, data: Observations) -> Vector:
    if net.binary:
        return np.array([0.0, 1.0])
    if net.scale is not None and net.topics is None:
        return np.array(net.scale)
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
