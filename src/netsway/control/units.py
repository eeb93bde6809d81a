"""The units of spending, and the values that a user gives by agent, group or topic."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.control.options import Agents, Groups, Keyed
from netsway.data.names import by_agent, listing, locate, name_key
from netsway.data.options import several
from netsway.errors import NetswayError
from netsway.model.grouping import membership
from netsway.model.network import Network


class Units:
    """The units of spending: the agents themselves, or their groups."""

    def __init__(self, agents: pd.Index, groups: Groups | None = None) -> None:
        self.agents, self.labels = agents, agents
        self.member: Indices | None = None
        if groups is not None:
            self.member, labels = membership(agents, groups)
            self.labels = labels.rename("group")

    def names_groups(self, value: object) -> bool:
        """Whether `value` is keyed by group. One with a key for every agent is not."""
        if self.member is None or not isinstance(value, Mapping | pd.Series):
            return False
        keys = set(map(name_key, dict(value)))
        if not keys <= set(map(name_key, self.labels)):
            return False
        return not keys >= set(map(name_key, self.agents))

    def marked(self, names: Agents, name: str) -> Array:
        """Return a mask of the agents that are named."""
        mask = np.zeros(len(self.agents), bool)
        mask[locate(self.agents, several(names), name)] = True
        return mask

    def vector(
        self, value: Keyed, name: str, remedy: str, low: float = 0.0, high: float = np.inf
    ) -> Vector:
        """Return a finite value for each agent, from one for all, one a group, or one an agent."""
        if self.names_groups(value):
            values = keyed(self.labels, value, name, "group")[self.member]
        else:
            values = by_agent(self.agents, value, name)
        wrong = ~(np.isfinite(values) & (values >= low) & (values <= high))
        if wrong.any():
            first = wrong.argmax()
            raise NetswayError(
                "{name}{whose} is {value:g}. {remedy}",
                "bad-value",
                name=name,
                whose="" if isinstance(value, Real) else f" of {self.agents[first]}",
                value=float(values[first]),
                remedy=remedy,
                agents=[] if isinstance(value, Real) else self.agents[wrong].tolist(),
            )
        return values


def keyed(labels: pd.Index, value: Any, name: str, kind: str, rest: float | None = None) -> Vector:
    """Return a number for each group or topic. Those that `value` omits get `rest`."""
    if isinstance(value, list | tuple | np.ndarray) and np.iterable(value):
        if len(value) != len(labels):
            raise NetswayError(
                f"{name} has {len(value)} values for {len(labels)} {kind}s. "
                f"Give one for each, in the order {listing(labels, 12)}."
            )
        value = dict(zip(labels, value, strict=True))
    elif not isinstance(value, Mapping | pd.Series):
        value = dict.fromkeys(labels, value)
    given = {name_key(key): item for key, item in value.items()}
    known = [name_key(label) for label in labels]
    for key, item in given.items():
        if key not in known:
            raise NetswayError(
                "{name} names the {what} {value!r}. Choose from {listed}.",
                "unknown-choice",
                name=name,
                what=kind,
                value=key,
                listed=listing(known, 12),
                choices=known,
            )
        if not isinstance(item, Real) or np.isnan(float(item)):
            raise NetswayError(f"{name} of the {kind} {key} is {item!r}. Give a number.")
    if rest is None and (missing := [key for key in known if key not in given]):
        raise NetswayError(f"{name} has nothing for the {kind} {missing[0]}. Give one for each.")
    return np.array([given.get(key, rest) for key in known], dtype=float)


def goals(net: Network, goal: Any, topics: pd.Index | None, units: Units) -> Matrix:
    """Return the goal of each agent on each topic."""
    if topics is None:
        each = [goal]
    elif isinstance(goal, pd.DataFrame) and set(topics) <= set(goal.columns):
        each = [goal[topic] for topic in topics]
    elif units.names_groups(goal) and set(map(str, dict(goal))) != set(map(str, topics)):
        each = [goal] * len(topics)
    else:
        each = keyed(topics, goal, "goal", "topic").tolist()
    if net.binary:
        limits = "Yes/no opinions need a goal from 0 (no) to 1 (yes).", 0.0, 1.0
    else:
        limits = "Give a finite number, on the scale of the opinions.", -np.inf, np.inf
    return np.array([units.vector(value, "goal", *limits) for value in each])
