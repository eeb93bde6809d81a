"""Everything that a report tells."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from netsway.analysis.changes.detect import Changes
from netsway.analysis.communities import communities
from netsway.analysis.explanation import explain_long_run, nearer_horizon
from netsway.analysis.influence import influence
from netsway.analysis.validation import Validation
from netsway.control.budgets import budget_curve
from netsway.control.options import Span
from netsway.control.result import Plan
from netsway.control.rules import usual_rules
from netsway.control.weekly import NextCampaign
from netsway.data.observations import Observations
from netsway.errors import Option, as_keyword, of_kind
from netsway.model.network import Network
from netsway.views.network import DOUBTFUL, loud_voices
from netsway.views.people import People
from netsway.views.words import label, length_of_time
from netsway.workflow.communities import plan_groups
from netsway.workflow.job import Job, Ranking

LIKELY = 0.5  # The bar of `Network.edges`. Ties below it are called doubtful, and counted apart.
_FREE_OF_THE_PLAN = ("sooner", "_ranked", "ranking", "people", "communities", "ties", "voices")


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

    def with_plan(self, plan: Plan | None, progress: NextCampaign | None) -> "Contents":
        """Return these contents with another plan, and keep what is already worked out."""
        other = replace(self, plan=plan, progress=progress)
        vars(other).update({key: vars(self)[key] for key in _FREE_OF_THE_PLAN & vars(self).keys()})
        return other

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

    @property
    def weighed(self) -> bool:
        """Whether each tie has a probability. One that only carries a peer effect was given."""
        return self.inferred and not of_kind(self.network.notes, "carried")

    def span(self, time: float) -> str:
        return length_of_time(time, self.network.unit, self.network.period)

    @cached_property
    def sooner(self) -> str | None:
        """A nearer horizon in words, where the long run hands everything to a few."""
        near = self.horizon is not None or self.network.default_horizon is not None
        # The explanation has a third sentence only where it suggests a horizon.
        if near or not self.ranked or len(explain_long_run(self.network)) < 3:
            return None
        return self.span(nearer_horizon(self.network))

    @cached_property
    def _ranked(self) -> Ranking:
        return self.job.rank(self.horizon)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Influence by agent, largest first. If none was found, all stand equal, as listed."""
        net = self.network
        if not self.ranked:
            return pd.DataFrame({"influence": 1 / len(net.agents)}, net.agents.rename("agent"))
        table = self._ranked.table.copy()
        if self.sooner:
            table["sooner"] = influence(net, nearer_horizon(net))["influence"]
            table = table.sort_values(["influence", "sooner"], ascending=False)
        return table

    @cached_property
    def people(self) -> People:
        return People.of(self.ranking.index)

    @cached_property
    def communities(self) -> pd.Series:
        return communities(self.network)

    @cached_property
    def groups(self) -> pd.Series | None:
        """Each agent's label in the page's one division: the plan's groups, or the communities."""
        if self.plan is not None and self.plan.grouped:
            return plan_groups(self.plan).reindex(self.ranking.index)
        return self.communities.reindex(self.ranking.index) if self.ranked else None

    @cached_property
    def group_word(self) -> str:
        """What a label stands for: a community, unless a plan has groups of its own."""
        if self.plan is None or not self.plan.grouped:
            return "community"
        same = plan_groups(self.plan).tolist() == self.communities.tolist()
        return "community" if same else "group"

    def group_name(self, group: object) -> str:
        return f"{self.group_word.capitalize()} {label(group)}"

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

    @property
    def likely(self) -> pd.DataFrame:
        return self.ties[self.ties["probability"] >= LIKELY]

    @property
    def doubtful(self) -> pd.DataFrame:
        return self.ties[self.ties["probability"] < LIKELY]

    @cached_property
    def voices(self) -> pd.DataFrame:
        return loud_voices(self.network)

    @cached_property
    def rules(self) -> pd.DataFrame:
        assert self.plan is not None
        return usual_rules(self.plan)

    @cached_property
    def curve(self) -> pd.DataFrame:
        assert self.plan is not None
        return budget_curve(self.plan)

    @property
    def explanation(self) -> tuple[str, ...]:
        return self._ranked.notes
