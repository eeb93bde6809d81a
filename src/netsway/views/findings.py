"""Everything that a report tells, and its headlines in plain words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netsway.analysis.communities import communities
from netsway.analysis.explanation import explain_long_run, explain_ranking, nearer_horizon
from netsway.analysis.influence import influence
from netsway.control.compare import usual_rules
from netsway.control.result import Plan
from netsway.control.trajectory import trajectory
from netsway.control.weekly import NextCampaign
from netsway.data.observations import Observations
from netsway.model.network import Network
from netsway.views.network import DOUBTFUL, group_ranks, loud_voices
from netsway.views.words import counted, label, length_of_time, listed, number, percent
from netsway.workflow.checked_fit import CheckedFit

SURE = 0.9


class Headline(NamedTuple):
    heading: str
    lead: str
    details: list[str]


@dataclass(frozen=True, eq=False)
class Findings:
    """A fitted or given network with what goes with it. The rest is worked out on first use."""

    fit: CheckedFit
    title: str
    command: str
    data: Observations | None = None
    horizon: Any = None
    plan: Plan | None = None
    progress: NextCampaign | None = None

    @property
    def network(self) -> Network:
        return self.fit.network

    @property
    def inferred(self) -> bool:
        return self.network.uncertainty is not None

    @property
    def crowd(self) -> bool:
        return bool(self.network.openness.any())

    @cached_property
    def sooner(self) -> str | None:
        """A nearer horizon in words, where the long run hands everything to a few."""
        if self.horizon is not None or len(explain_long_run(self.network)) < 3:
            return None
        return length_of_time(nearer_horizon(self.network), self.network.unit)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """Influence by agent, largest first, with communities numbered by size; 0 is none."""
        net = self.network
        table = influence(net, self.horizon)
        if self.sooner:
            table["sooner"] = influence(net, nearer_horizon(net))["influence"]
            table = table.sort_values(["influence", "sooner"], ascending=False)
        return table.assign(community=group_ranks(communities(net)) + 1)

    @property
    def standing(self) -> pd.Series:
        """The influence that sizes the discs: that within `sooner`, if there is such a time."""
        return self.ranking["sooner" if self.sooner else "influence"]

    @cached_property
    def ties(self) -> pd.DataFrame:
        """The ties that are at least doubtful, those that matter most first."""
        ties = self.network.edges(min_probability=DOUBTFUL)
        mattering = ties["weight"] * ties["probability"]
        return ties.loc[mattering.sort_values(ascending=False, kind="stable").index]

    @cached_property
    def voices(self) -> pd.DataFrame:
        return loud_voices(self.network)

    @cached_property
    def rules(self) -> pd.DataFrame:
        assert self.plan is not None
        return usual_rules(self.plan)

    @cached_property
    def explanation(self) -> list[str]:
        return explain_ranking(self.network, self.ranking, self.horizon)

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
        table = self.plan.table()
        if "agent" in table:
            table = table.iloc[self.ranking.index.get_indexer(table["agent"]).argsort()]
        table = table.sort_values(["campaign", "contacts"], ascending=[True, False])
        numbers = table["campaign"] + min(self.schedule) - 1
        return table.assign(campaign=numbers, time=numbers.map(self.schedule))


def headlines(found: Findings) -> list[Headline]:
    """Return who matters, what to do, what it should achieve, and how far the data support it."""
    outcome = [] if found.plan is None else [_outcome(found, found.plan)]
    return [_who_matters(found), _next_step(found), *outcome, _support(found)]


def recipients(contacts: pd.DataFrame) -> list[str]:
    """Return the names in rows of `Findings.contacts`. A partial contact says how much it is."""
    return [
        label(name) + f" ({percent(share)} of a contact)" * (share < 0.995)
        for name, share in zip(contacts.iloc[:, 2], contacts["contacts"], strict=True)
    ]


def _who_matters(found: Findings) -> Headline:
    heading, table = "Who matters", found.ranking
    shares, equal = table["influence"], 1 / len(table)
    if found.network.influence_found is False:
        detail = "The ranking below is a best guess, and should not decide whom you contact."
        return Headline(heading, "The data single nobody out.", [detail])
    top = shares[shares > max(1.1 * equal, shares.max() / 10)].head(3)
    if top.empty:
        detail = f"Each has close to an equal share, {percent(equal)}."
        return Headline(heading, "Everybody matters about equally.", [detail])
    verb = "holds" if len(top) == 1 else "hold"
    lasting = "lasting " if found.sooner else ""
    lead = f"{listed(top.index)} {verb} {percent(top.sum())} of the {lasting}influence."
    details = [
        f"If all {len(table):,} mattered equally, that would be {percent(len(top) * equal)}."
    ]
    if found.sooner:
        details.append("Nobody outside can move them, and the rest slowly follow.")
        soon = table["sooner"].nlargest(3).index
        details.append(f"Within {found.sooner}, those who matter most are {listed(soon)}.")
    elif len(table) > len(top) and table["high"].iloc[len(top) :].max() > table["low"].iloc[0]:
        details.append("The order is not certain: others could rank as high.")
    return Headline(heading, lead, details)


def _next_step(found: Findings) -> Headline:
    heading, plan = "What to do next", found.plan
    so_far = found.progress.summary() if found.progress and found.progress.done else ""
    if plan is None and found.progress:
        return Headline(heading, "The campaigns are over.", [so_far])
    if plan is None and found.network.influence_found is False:
        detail = "More rounds, or a list of who can hear whom (--candidates), may reveal ties."
        return Headline(heading, "Collect more data before you target anyone.", [detail])
    if plan is None:
        detail = (
            "Run the report again with --goal (the opinion you want), --budget, and --cap (the "
            "share of the way that one contact moves a person)."
        )
        return Headline(heading, "Set a goal and a budget to get a plan.", [detail])
    contacts = found.contacts
    if contacts.empty:
        return Headline(heading, "Spend nothing: no contact would help.", [so_far])
    first = contacts[contacts["campaign"] == contacts["campaign"].min()]
    kind, names = first.columns[2], recipients(first)
    who = (
        counted(len(names), kind)
        if len(names) > 5
        else "group " * (kind == "group") + listed(names)
    )
    time = first["time"].iloc[0]
    lead = f"Contact {who} now." if time == "now" else f"Wait, then contact {who} {time}."
    details = [
        so_far,
        f"Start with {listed(names[:3])}; the plan below has the rest." * (len(names) > 5),
    ]
    if found.network.influence_found is False:
        details.append("Expect to move these people only.")
    if len(later := contacts.drop(first.index)):
        details.append(
            f"Keep {counted(later['contacts'].sum(), 'contact')} for "
            f"{counted(later['campaign'].nunique(), 'more campaign')}, "
            f"starting {later['time'].iloc[0]}."
        )
    if found.data is not None and len(plan.times) > 1:
        details.append("Record new opinions and the spend as you go, and plan again each time.")
    return Headline(heading, lead, details)


def _outcome(found: Findings, plan: Plan) -> Headline:
    heading = "What it should achieve"
    if not plan.cost_without > 0:
        return Headline(heading, "Opinions reach the goal with no campaign.", [])
    nearer = 1 - found.rules["cost"] / plan.cost_without
    horizon = plan.problem.course.timing.horizon
    if plan.objective == "final" and horizon is not None:
        moment = f"{length_of_time(horizon, found.network.unit)} after the last campaign"
    elif plan.objective != "lasting":
        moment = "while the campaigns run"
    elif found.network.anchor.any():  # The lasting cost ignores that anchors wear the effect away.
        moment = "once the effect has spread, though it will then fade"
    else:
        moment = "in the long run"
    low, high = number(plan.low), number(plan.high)
    spread = f" (likely {low} to {high})" * (low != high)
    rival = nearer.iloc[1:-1].idxmax()
    as_good = nearer[rival] >= 0.99 * nearer.iloc[0]
    verdict = "does as well" if as_good else f"gets {percent(nearer[rival])} nearer"
    slow = ""
    if plan.objective == "lasting" and np.isfinite(plan.problem.course.timing.gaps).all():
        end = trajectory(plan, points=1).iloc[-1]
        if end["without"] - end["distance"] < 0.5 * nearer.iloc[0] * end["without"]:
            slow = (
                f"The effect is slow: {percent(1 - end['distance'] / end['without'])} after "
                f"{length_of_time(end['time'], found.network.unit)}. To plan for a deadline, "
                "give --horizon."
            )
    return Headline(
        heading,
        f"Opinions should be {percent(nearer.iloc[0])} nearer the goal {moment}.",
        [
            f"Their mean distance from it is {number(plan.cost)}{spread}, against "
            f"{number(plan.cost_without)} with no campaign.",
            f"The best rule of thumb, “{rival}”, {verdict}.",
            slow,
        ],
    )


def _support(found: Findings) -> Headline:
    heading, net = "How far the data support it", found.network
    if not found.inferred and net.verdict is None:
        detail = "Everything here holds only as far as people really follow these ties."
        return Headline(
            heading, "The network was given, and not checked against opinions.", [detail]
        )
    leads = {
        True: "The network passed a test on held-out data.",
        False: "No influence between people could be confirmed.",
        None: "The network was not confirmed on held-out data.",
    }
    likely = found.ties["probability"].loc[lambda chance: chance >= 0.5]
    sure = f"{counted(len(likely), 'tie')} found, {(likely >= SURE).sum():,} at least 90% sure."
    caveat = "Ties inferred from observation are predictive: an unrecorded cause can still mislead."
    speakers = listed(found.voices["source"].unique())
    crowd = f"People follow {speakers and f'{speakers}, and '}the crowd as a whole." * found.crowd
    details = [
        net.verdict or "",
        sure * bool(len(likely)),
        crowd,
        caveat * bool(len(likely) or crowd),
    ]
    return Headline(heading, leads[net.influence_found], details)
