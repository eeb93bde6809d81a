"""Everything that a report tells."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from netsway.analysis.changes.detect import Changes
from netsway.analysis.communities import communities
from netsway.analysis.explanation import explain_long_run, nearer_horizon
from netsway.analysis.influence import influence
from netsway.analysis.validation import Validation
from netsway.control.compare import usual_rules
from netsway.control.options import Span
from netsway.control.result import Plan
from netsway.control.weekly import NextCampaign
from netsway.data.observations import Observations
from netsway.errors import Option, as_keyword
from netsway.model.network import Network
from netsway.views.network import DOUBTFUL, group_ranks, loud_voices
from netsway.views.words import label, length_of_time
from netsway.workflow.job import Job, Ranking
from netsway.workflow.planning import contact_table


@dataclass(frozen=True, eq=False)
class Contents:
    """A job and its plan, if it has one. The rest is worked out on first use."""

    job: Job
    title: str
    command: str
    horizon: Span | None = None
    plan: Plan | None = None
    progress: NextCampaign | None = None
    spell: Callable[[Option], str] = as_keyword
    """How the maker of the page gives an option."""

    @property
    def network(self) -> Network:
        return self.job.network

    @property
    def data(self) -> Observations | None:
        return self.job.data

    @property
    def ranked(self) -> bool:
        return self.job.ranked

    @property
    def changes(self) -> Changes | None:
        return self.job.fitted.changes if self.job.fitted else None

    @property
    def validation(self) -> Validation | None:
        return self.job.fitted.validation if self.job.fitted else None

    @property
    def inferred(self) -> bool:
        return self.network.uncertainty is not None

    @property
    def crowd(self) -> bool:
        return bool(self.network.openness.any())

    @cached_property
    def sooner(self) -> str | None:
        """A nearer horizon in words, where the long run hands everything to a few."""
        near = self.horizon is not None or self.network.default_horizon is not None
        if near or not self.ranked or len(explain_long_run(self.network)) < 3:
            return None
        return length_of_time(nearer_horizon(self.network), self.network.unit)

    @cached_property
    def _ranked(self) -> Ranking:
        return self.job.rank(self.horizon)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Influence by agent, largest first, with communities numbered by size; 0 is none.

        If no influence was found, all stand equal, in the table's order.
        """
        net = self.network
        if not self.ranked:
            equal = {"influence": 1 / len(net.agents), "community": 0}
            return pd.DataFrame(equal, net.agents.rename("agent"))
        table = self._ranked.table.copy()
        if self.sooner:
            table["sooner"] = influence(net, nearer_horizon(net))["influence"]
            table = table.sort_values(["influence", "sooner"], ascending=False)
        return table.assign(community=group_ranks(communities(net)) + 1)

    @property
    def standing(self) -> pd.Series:
        """The influence that sizes the discs: that within `sooner`, if there is such a time."""
        return self.ranking["sooner" if self.sooner else "influence"].abs()

    @cached_property
    def ties(self) -> pd.DataFrame:
        """The ties that are at least doubtful, those that matter most first."""
        ties = self.network.edges(min_probability=DOUBTFUL)
        mattering = ties["weight"].abs() * ties["probability"]
        return ties.loc[mattering.sort_values(ascending=False, kind="stable").index]

    @cached_property
    def voices(self) -> pd.DataFrame:
        return loud_voices(self.network)

    @cached_property
    def rules(self) -> pd.DataFrame:
        assert self.plan is not None
        return usual_rules(self.plan)

    @property
    def explanation(self) -> tuple[str, ...]:
        return self._ranked.notes

    @cached_property
    def schedule(self) -> dict[int, str]:
        """When each campaign still to come is, in words, by its number."""
        assert self.plan is not None
        unit = self.network.unit
        if self.progress is None or self.data is None:
            words = [f"in {length_of_time(t, unit)}" if t else "now" for t in self.plan.times]
            return dict(enumerate(words, start=1))
        now, at = self.data.clock.label(self.data.times[-1]), "on" if unit else "at time"
        words = ["now" if date == now else f"{at} {label(date)}" for date in self.progress.dates]
        return dict(enumerate(words, start=self.progress.done + 1))

    @cached_property
    def contacts(self) -> pd.DataFrame:
        """The plan's table, numbered as `schedule` is, with those who matter most first."""
        assert self.plan is not None
        table = contact_table(self.plan, self.progress)
        if "agent" in table:
            table = table.iloc[self.ranking.index.get_indexer(table["agent"]).argsort()]
        table = table.sort_values(["campaign", "contacts"], ascending=[True, False])
        return table.assign(time=table["campaign"].map(self.schedule))
