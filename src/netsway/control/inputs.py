"""Check what a user asks of a plan, and turn it into arrays."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.control.options import Agents, Dates, Groups, Keyed, Numbers, Objective, Schedule
from netsway.control.timing import Timing
from netsway.data.names import by_agent, listing, locate, name_key
from netsway.data.options import several
from netsway.errors import NetswayError
from netsway.model.grouping import membership
from netsway.model.network import Network

MOST_CAMPAIGNS = 1000
MONTHS = {"month": 1, "quarter": 3, "year": 12}


def refusal(name: str, value: object, remedy: str) -> NetswayError:
    """Return the error for a keyword whose value cannot be used."""
    return NetswayError(
        "{name} is {value!r}. {remedy}", "bad-value", name=name, value=value, remedy=remedy
    )


def amount(value: object, name: str, *, whole: bool = False) -> float:
    """Return a number that is 0 or more."""
    number = float(value) if isinstance(value, Real) else np.nan
    if not number >= 0 or (whole and not number.is_integer()):
        kind = "whole number" if whole else "number"
        raise refusal(name, value, f"Give a {kind}, 0 or more.")
    return number


def count(value: object, name: str, most: int) -> int:
    if not (isinstance(value, Real) and 1 <= float(value) <= most and float(value).is_integer()):
        raise refusal(name, value, f"Give a whole number from 1 to {most:,}.")
    return int(float(value))


def each_campaign(value: Numbers, campaigns: int, name: str, *, whole: bool = False) -> Vector:
    """Return one amount for each campaign, from one for all or a list."""
    values = np.array(value, object).tolist() if np.ndim(value) else [value] * campaigns
    if len(values) != campaigns:
        raise NetswayError(
            "{name} has {count} values for {campaigns} campaigns. Give one, or one for each.",
            "bad-value",
            name=name,
            count=len(values),
            campaigns=campaigns,
        )
    return np.array([amount(item, name, whole=whole) for item in values])


def timing(net: Network, schedule: Schedule, objective: Objective) -> Timing:
    """Return when the campaigns are. Without `campaigns`, the dates or gaps tell their number."""
    campaigns, dates, horizon = schedule.campaigns, schedule.dates, objective.horizon
    gap: Any = schedule.gap
    if dates is not None:
        if gap is not None:
            raise NetswayError(
                "Both gap and dates say when the campaigns are. Give one of them.",
                "conflicting-options",
                choices=("gap", "dates"),
            )
        gap = np.diff(offsets(dates, net.unit)).tolist()
    listed = np.ndim(gap) > 0
    if campaigns is None:
        campaigns = len(gap) + 1 if listed else 1
    campaigns = count(campaigns, "campaigns", MOST_CAMPAIGNS)
    if listed and len(gap) != campaigns - 1:
        raise NetswayError(
            f"The gaps or dates describe {len(gap) + 1} campaigns, not {campaigns}. "
            "Give a date for each campaign, or a gap between each two."
        )
    spans = list(gap) if listed else [net.period if gap is None else gap]
    gaps = [net.span(span, "gap") for span in spans] or [net.period]
    gaps += gaps[-1:] * (campaigns - len(gaps))
    return Timing(
        np.array(gaps), None if horizon is None else net.span(horizon, "horizon"), objective.kind
    )


def offsets(dates: Dates, unit: str | None, origin: float | pd.Timestamp | None = None) -> Vector:
    """Return the time of each date after `origin`, by default the first of them."""
    given: list[Any] = list(dates) if np.ndim(dates) else [dates]
    if not given:
        raise NetswayError("dates is empty. Give a date for each campaign, or leave it out.")
    given.insert(0, given[0] if origin is None else origin)
    try:
        if all(isinstance(date, Real) for date in given):
            times = np.array(given, dtype=float)
        elif unit is None or any(isinstance(date, Real) for date in given):
            raise ValueError
        else:
            stamps = pd.DatetimeIndex([pd.Timestamp(date) for date in given])
            if unit in MONTHS:
                times = np.asarray(12 * stamps.year + stamps.month) / MONTHS[unit]
            else:
                times = np.asarray((stamps - stamps[0]) / pd.Timedelta(days=1))
    except (ValueError, TypeError):
        kind = "dates such as 2030-01-31" if unit else "numbers, as this network has no calendar"
        raise NetswayError(
            "{name} holds {value!r}. Give {wanted}.",
            "bad-value",
            name="dates",
            value=given[1:],
            wanted=kind,
        ) from None
    if not np.isfinite(times).all() or np.any(np.diff(times[1:]) <= 0):
        raise NetswayError(
            "The campaigns' dates do not rise. List each once, earliest first.",
            "bad-value",
            name="dates",
        )
    return times[1:] - times[0]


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
        return keys <= set(map(name_key, self.labels)) and not keys >= set(
            map(name_key, self.agents)
        )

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
