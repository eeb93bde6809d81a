"""A network with all that is known beside it, and the questions that it answers."""

from dataclasses import dataclass

import pandas as pd

from netsway.analysis.explanation import explain_ranking
from netsway.analysis.influence import influence, ranking_horizon
from netsway.control.options import Opinions, PlanOptions, Span
from netsway.control.plan import make_plan
from netsway.control.result import Plan
from netsway.control.start import as_of
from netsway.control.weekly import NextCampaign, continue_campaigns
from netsway.data.names import locate
from netsway.data.observations import AnyOpinions, Observations, as_observations
from netsway.errors import Message, NetswayError, Option
from netsway.model.given import screened_for
from netsway.model.network import Network
from netsway.workflow.fitting import FittedTable

NO_RANKING = Message(
    "So nobody is ranked: any order would be a guess. To see that guess, fit with {option}.",
    "no-ranking",
    option=Option("check", False),
)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Influence by agent, largest first, with what it means. It is empty if none was found."""

    table: pd.DataFrame
    horizon: float
    notes: tuple[str, ...]
    agreement: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class Job:
    network: Network
    fitted: FittedTable | None = None
    """How the network came from a table of opinions, if it did."""
    opinions: Opinions = None
    """Present opinions that were given apart. They stand in for those of the table."""
    nodes: pd.DataFrame | None = None
    """The table of agents, in the order of the network's."""
    observed: Observations | None = None
    """A table of opinions and past campaigns to which the network was not fitted."""

    @classmethod
    def of(cls, fitted: FittedTable) -> "Job":
        return cls(fitted.network, fitted)

    @classmethod
    def following(cls, network: Network, data: AnyOpinions) -> "Job":
        """Return the job of a given network, whose people's opinions so far are `data`."""
        table = screened_for(network, as_observations(data, choices=network.dynamics.worded))
        locate(network.agents, table.agents, "the observations")
        return cls(as_of(network, table), observed=table)

    @property
    def data(self) -> Observations | None:
        """The whole table, screened."""
        return self.observed if self.fitted is None else self.fitted.data

    @property
    def latest(self) -> Opinions:
        """The last known opinions, if any are."""
        return self.data.latest() if self.opinions is None and self.data else self.opinions

    @property
    def ranked(self) -> bool:
        """Whether a ranking means anything: the ties were confirmed, given, or left unchecked."""
        return self.network.influence_found is not False

    def rank(self, horizon: Span | None = None, *, compare: bool = False) -> Ranking:
        """Rank the agents. `compare` adds forcing and information, and how the three agree."""
        time = ranking_horizon(self.network, horizon)
        if not self.ranked:
            nobody = self.network.agents[:0].rename("agent")
            empty = pd.DataFrame(0.0, nobody, ["influence", "low", "high"])
            return Ranking(empty, time, (NO_RANKING,))
        if not compare:
            table = influence(self.network, horizon)
            return Ranking(table, time, tuple(explain_ranking(self.network, table, horizon)))
        from netsway.analysis.rankings import rankings

        three = rankings(self.network, self.fitted and self.fitted.present, horizon=horizon)
        notes = (*explain_ranking(self.network, three.table, horizon), *three.notes)
        return Ranking(three.table, time, notes, three.agreement)

    def new_run(self) -> "Job":
        """Return the job of a new cascade, in which nobody has adopted yet."""
        if not self.network.dynamics.irreversible:
            template = "{option} starts a cascade of adoption, not opinions. Leave it out."
            raise NetswayError(template, "idle-option", option=Option("new_run", True))
        return Job(self.network, nodes=self.nodes)

    def plan(self, options: PlanOptions) -> tuple[Plan | None, NextCampaign | None]:
        """Return the plan and, for a table of opinions, how far its campaigns have come."""
        if self.data is None:
            return make_plan(self.network, self.opinions, options), None
        progress = continue_campaigns(self.network, self.data, options, self.opinions)
        return progress.plan, progress
