"""The state that a plan starts from, and what had to be assumed about it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from netsway.arrays import Array, Matrix, Vector
from netsway.control.options import Opinions
from netsway.data.clock import time_text
from netsway.data.names import listing, positions
from netsway.data.observations import Observations
from netsway.data.screening.constant import constant_answers
from netsway.data.screening.departures import departed
from netsway.data.screening.outliers import on_scale
from netsway.errors import Message, NetswayError, of_kind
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


def as_of(net: Network, data: Observations) -> Network:
    """Return `net` without those who have left by the end of `data`, which may be newer.

    Whoever had left `net`, and answers again in `data`, is back.
    """
    if net.dynamics.irreversible:
        return net
    left = departed(data)
    gone = [who for who, why in net.left_out.items() if of_kind([why], "left")]
    if gone:  # One answer throughout may be their last, filled forward.
        silent = left.index.append(constant_answers(data).index)
        back = set(net.agents[positions(data.agents[~data.agents.isin(silent)], net.agents) >= 0])
        back &= set(gone)
        net = net.replace(left_out={k: why for k, why in net.left_out.items() if k not in back})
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
    answers = np.array([net.align(each) for each in columns])
    wild, notes = _wild(net, answers)
    answers = np.where(wild, np.nan, answers)
    columns = [answers[k] if wild[k].any() else each for k, each in enumerate(columns)]
    states = [net.state(each) for each in columns]
    seen = [np.append(each, net.scale or ()) for each in answers]
    notes += _off_scale(seen, goal)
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


def _wild(net: Network, answers: Matrix) -> tuple[Array, list[str]]:
    """Mark the few opinions far outside the scale of the fit. If most are, they are only named."""
    if net.scale is None or net.binary:
        return np.zeros(answers.shape, bool), []
    far = _far_outside(answers, *net.scale) & ~on_scale(answers, *net.scale)
    if not far.any():
        return far, []
    few = bool(2 * far.sum() < np.isfinite(answers).sum())
    names = net.agents[far.any(axis=0)]
    note = Message(
        "The opinions of {names} ({listed}) lie far outside the answers that the network was "
        "fitted to, which run from {low:.3g} to {high:.3g}. "
        + ("They are taken as unknown." if few else "Check that both are on one scale."),
        "opinions-off-scale",
        names=listing(names, 10),
        listed=listing(f"{value:g}" for value in np.unique(answers[far])),
        agents=names.tolist(),
        low=net.scale[0],
        high=net.scale[1],
    )
    return far & few, [note]


def _far_outside(values: Array, low: float, high: float) -> Array:
    """Mark the values that are off the scale of answers from `low` to `high`.

    Answers seldom fill their scale, so it is taken to reach from 0 to twice as far as they do.
    """
    width = max(high, 0) - min(low, 0)
    beyond = np.maximum(values - max(high, 1), min(low, -1) - values)  # Nor is ±1 a surprise.
    return (beyond > width) & (width > 0)


def _equally_far(net: Network, goal: Matrix) -> Start:
    if net.dynamics.irreversible:
        words = "No adoptions were given, so nobody is taken to have adopted yet."
        return Start(np.tile(net.state(0.0), (len(goal), 1)), None, [Message(words, "no-opinions")])
    if net.binary:
        opinions = np.where(goal >= 0.5, 0.0, 1.0)
    elif net.anchor.any() and not np.ptp(net.view) and not np.isclose(net.view[0], goal).any():
        # From anywhere else, their drift to the level that they share would blur the forecast.
        opinions = goal + (net.view[0] - goal.mean())
    else:
        opinions = goal + (1 if net.anchor @ (net.view - goal.mean()) > 0 else -1)
    words = "No opinions were given, so all are taken to be equally far from the goal."
    return Start(net.lift(opinions), None, [Message(words, "no-opinions")])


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
    """Remark on a goal that suggests another scale, such as 100 for answers from 0 to 10."""
    notes: list[str] = []
    for seen, goals in zip(answers, goal, strict=True):
        low, high = float(np.nanmin(seen)), float(np.nanmax(seen))
        if len(far := goals[_far_outside(goals, low, high)]):
            note = Message(
                "The goal of {goal:g} lies far outside the opinions, which run from {low:.3g} to "
                "{high:.3g}. The gain grows with that distance: check that both are on one scale.",
                "goal-off-scale",
                goal=float(far[np.abs(far).argmax()]),
                low=low,
                high=high,
            )
            notes.append(note)
    return notes
