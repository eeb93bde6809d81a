"""The state that a plan starts from, and what had to be assumed about it."""

from os import PathLike
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsway.arrays import Array, Matrix, Vector
from netsway.control.options import Opinions
from netsway.data.clock import time_text
from netsway.data.names import positions
from netsway.data.observations import Observations, as_observations, has_time_column
from netsway.data.screening.people import departed, screened
from netsway.errors import Message, NetswayError
from netsway.model.network import Network
from netsway.model.state import by_topic, present

# Samples. Whoever answers one in three misses so many in a row about once in 1,000 times.
_LONG_SILENCE = 17


class Start(NamedTuple):
    states: Matrix
    """One for each topic."""
    spread: Matrix | None
    """The standard deviation of each present opinion, where a history left them uncertain."""
    notes: list[str]


def loaded(net: Network, opinions: Opinions) -> Opinions:
    """Return opinions over time as screened `Observations`, and anything else as it is."""
    if not _over_time(net, opinions):
        return opinions
    data = as_observations(opinions)
    if net.dynamics.irreversible:  # Times of adoption have no codes, and no scale but their own.
        return data
    return screened(data.as_choices() if net.dynamics.worded else data)


def _over_time(net: Network, opinions: Opinions) -> bool:
    if isinstance(opinions, np.ndarray):
        return opinions.ndim > 1 and opinions.shape[-1] == len(net.agents)
    if not isinstance(opinions, pd.DataFrame):
        return isinstance(opinions, Observations | str | PathLike)
    down, across = (positions(net.agents, names) >= 0 for names in opinions.axes)
    # Numbered samples pass for numbered agents, so a column for everybody counts for more.
    if across.sum() == len(net.agents) and not (down.all() and len(down) == len(net.agents)):
        return True
    dated = has_time_column(opinions) or isinstance(opinions.index, pd.DatetimeIndex)
    return dated and not down.all()


def as_of(net: Network, data: Observations) -> Network:
    """Return `net` without those who have left by the end of `data`, which may be newer."""
    if net.dynamics.irreversible:
        return net
    left = departed(data)
    if len(data.times) < _LONG_SILENCE:
        left = left.dropna()
    place = positions(net.agents, left.index)
    return without_departed(net, left[place >= 0].set_axis(net.agents[place[place >= 0]]))


def without_departed(network: Network, departed: pd.Series) -> Network:
    """Return `network` with those left out whom `departed` lists by their last answer's time."""
    reasons = {
        agent: Message("never answered", "left")
        if when is None
        else Message("last answered at {when}", "left", when=time_text(when))
        for agent, when in departed.items()
    }
    return network.replace(left_out={**network.left_out, **reasons}) if reasons else network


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
