"""Who is in which group, and what a reduced network remembers of the people behind its groups."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from netsway.arrays import Indices, Vector
from netsway.data.names import listing, locate, name_key
from netsway.errors import NetswayError
from netsway.model.checks import opinions_by_agent

_MEMBERS = set | frozenset | list | range | np.ndarray | pd.Index


@dataclass(frozen=True, eq=False, repr=False)
class Reduction:
    """The map from people's opinions to their groups', and what is lost by it.

    Person k belongs to the reduced network's agent number `group[k]`, and makes up `share[k]` of
    its opinion. `errors` has a row per horizon: the root-mean-square gap between the reduced and
    the full forecast, for the `groups`, for the `people`, and for the `mean` opinion.
    """

    people: pd.Index
    group: Indices
    share: Vector
    errors: pd.DataFrame

    def __repr__(self) -> str:
        return (
            f"Reduction({len(self.people):,} people in {self.group.max() + 1:,} groups, "
            f"forecast error {self.error:.2g})"
        )

    @property
    def error(self) -> float:
        """The error in the groups' forecasts at the worst horizon, for opinions from 0 to 1."""
        return float(self.errors["groups"].max())

    def is_by_person(self, opinions: object, groups: pd.Index) -> bool:
        """Tell people's opinions from groups'. Labels that fit both are read as groups."""
        if isinstance(opinions, pd.Series | Mapping):
            names = {name_key(group) for group in groups}
            return any(name_key(label) not in names for label, _ in opinions.items())
        return np.asarray(opinions, object).shape == (len(self.people),) != (len(groups),)

    def pool(self, opinions: object, name: str = "opinions") -> Vector:
        """Return each group's opinion, from those of its members that are known."""
        values = opinions_by_agent(self.people, opinions, name)
        known = ~np.isnan(values)
        # Members without a share speak for their group only when no other member is known.
        voiced = np.bincount(self.group, self.share * known) > 0
        share = np.where(voiced[self.group], self.share, 1.0) * known
        total = np.bincount(self.group, share)
        pooled = np.bincount(self.group, share * np.nan_to_num(values))
        return pooled / np.where(total > 0, total, np.nan)


def membership(agents: pd.Index, groups: object) -> tuple[Indices, pd.Index]:
    """Return each agent's group, and the groups' labels, from labels or from lists of members."""
    if (
        isinstance(groups, str)
        or not np.iterable(groups)
        or np.ndim(getattr(groups, "values", 0)) > 1
    ):
        raise NetswayError(
            "Give groups as a label for each agent, such as communities(net) returns."
        )
    if not isinstance(groups, pd.Series | np.ndarray):
        listed = list(groups.items() if isinstance(groups, Mapping) else enumerate(groups))
        if listed and all(isinstance(members, _MEMBERS) for _, members in listed):
            listed = [(agent, label) for label, members in listed for agent in members]
        elif not isinstance(groups, Mapping):
            return membership(agents, pd.Series([label for _, label in listed]).to_numpy())
        names = pd.Index([agent for agent, _ in listed], tupleize_cols=False)
        groups = pd.Series([label for _, label in listed], names)
    if isinstance(groups, np.ndarray):
        if groups.shape != (len(agents),):
            raise NetswayError(
                f"groups has shape {groups.shape}, but there are {len(agents):,} agents. "
                "Give one label for each."
            )
        groups = pd.Series(groups, agents)
    assert isinstance(groups, pd.Series)
    given = groups.dropna()
    places = locate(agents, given.index, "groups")
    times = np.bincount(places, minlength=len(agents))
    for wrong, fault in ((times == 0, "no group"), (times > 1, "more than one group")):
        if wrong.any():
            raise NetswayError(
                f"There is {fault} for {listing(agents[wrong])}. Give every agent one."
            )
    group, labels = pd.factorize(given.to_numpy()[np.argsort(places)], sort=True)
    return group.astype(np.int64), pd.Index(labels.tolist(), tupleize_cols=False)
