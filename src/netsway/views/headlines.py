"""The top of the report: the findings in plain words."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from netsway.control.result import Plan
from netsway.control.trajectory import trajectory
from netsway.errors import Message, Option
from netsway.views.campaigns import progress_sentences
from netsway.views.contents import Contents
from netsway.views.words import counted, label, length_of_time, listed, number, percent

SURE = 0.9
FARTHEST = "The plan reaches those farthest from the goal, with no spill-over counted."
UNSPREAD = "The plan counts only those whom it contacts."
VERDICTS = {
    "found": "The data show that people influence each other.",
    "absent": "Do not count on people to influence each other.",
    "unclear": "Influence between people is not confirmed.",
    None: "The network was not tested.",
}


class Headline(NamedTuple):
    heading: str
    lead: str
    """The answer, which is set in bold. It is empty where the data back no advice."""
    details: list[str]


def headlines(found: Contents) -> list[Headline]:
    """Return who matters, what to do, what it should achieve, and how far the data support it.

    If no influence was found, that comes first, and nobody is said to matter.
    """
    outcome = [] if found.plan is None else [_outcome(found, found.plan)]
    if not found.ranked:
        return [_support(found), _next_step(found), *outcome]
    return [_who_matters(found), _next_step(found), *outcome, _support(found)]


def recipients(contacts: pd.DataFrame) -> list[str]:
    """Return the names in rows of `Contents.contacts`. A partial contact says how much it is."""
    return [
        label(name) + f" ({percent(share)} of a contact)" * (share < 0.995)
        for name, share in zip(contacts.iloc[:, 2], contacts["contacts"], strict=True)
    ]


def _who_matters(found: Contents) -> Headline:
    heading, table = "Who matters", found.ranking
    shares, equal = table["influence"], 1 / len(table)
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


def _next_step(found: Contents) -> Headline:
    heading, plan = "What to do next", found.plan
    so_far = progress_sentences(found.progress) if found.progress and found.progress.done else []
    if plan is None and found.progress:
        return Headline(heading, "The campaigns are over.", so_far)
    if plan is None and found.network.finding == "absent":
        return Headline(heading, "", ["Count on a campaign to move only those whom it reaches."])
    if plan is None and not found.ranked:
        more = Message(
            "More rounds, or a list of who can hear whom ({option}), may reveal ties.",
            option=Option("candidates"),
        )
        return Headline(heading, "", [more])
    if plan is None:
        again = Message(
            "Make the report again with {goal} (the opinion you want), {budget}, and {cap} (the "
            "share of the way that one contact moves a person).",
            goal=Option("goal"),
            budget=Option("budget"),
            cap=Option("cap"),
        )
        return Headline(heading, "Set a goal and a budget to get a plan.", [again])
    contacts = found.contacts
    if contacts.empty:
        return Headline(heading, "Spend nothing: no contact would help.", so_far)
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
        *so_far,
        f"Start with {listed(names[:3])}; the plan below has the rest." * (len(names) > 5),
    ]
    if not plan.spillover:
        lead, details = (
            "",
            [
                FARTHEST if plan.adopters is None else UNSPREAD,
                f"Its next campaign, {time}, goes to {who}.",
                *so_far,
            ],
        )
    if len(later := contacts.drop(first.index)):
        details.append(
            f"Keep {counted(later['contacts'].sum(), 'contact')} for "
            f"{counted(later['campaign'].nunique(), 'more campaign')}, "
            f"starting {later['time'].iloc[0]}."
        )
    if found.data is not None and len(plan.times) > 1:
        details.append("Record new opinions and the spend as you go, and plan again each time.")
    return Headline(heading, lead, details)


def _outcome(found: Contents, plan: Plan) -> Headline:
    heading = "What it should achieve"
    if not plan.cost_without > 0:
        return Headline(heading, "Opinions reach the goal with no campaign.", [])
    if plan.adopters is not None:
        lead, *details = plan.in_adopters()
        details.insert(0, "Nine campaigns in ten would land in that range.")
        return Headline(heading, lead, details) if plan.spillover else Headline(heading, "", [lead])
    horizon, share = plan.horizon, plan.gain / plan.cost_without
    if plan.objective == "final" and horizon is not None:
        moment = f"{length_of_time(horizon, found.network.unit)} after the last campaign"
    elif plan.objective != "lasting":
        moment = "while the campaigns run"
    elif not plan.spillover:
        moment = "through those contacted alone"
    elif found.network.anchor.any():  # The lasting cost ignores that anchors wear the effect away.
        moment = "once the effect has spread, though it will then fade"
    else:
        moment = "in the long run"
    lead = f"Opinions should be {percent(share)} nearer the goal {moment}."
    low, high = number(plan.gain_low), number(plan.gain_high)
    distances = (
        f"Their mean distance from it is {number(plan.cost)}, against "
        f"{number(plan.cost_without)} with no campaign: a gain of {number(plan.gain)}"
        f"{f' (90% interval {low} to {high})' * (low != high)}."
    )
    if not plan.spillover:
        return Headline(heading, "", [lead, distances])
    return Headline(heading, lead, [distances, _best_rule(found, plan), _slowness(plan)])


def _best_rule(found: Contents, plan: Plan) -> str:
    nearer = 1 - found.rules["cost"] / plan.cost_without
    rival = nearer.iloc[1:-1].idxmax()
    as_good = nearer[rival] >= 0.99 * nearer.iloc[0]
    verdict = "does as well" if as_good else f"gets {percent(nearer[rival])} nearer"
    return f"The best rule of thumb, “{rival}”, {verdict}."


def _slowness(plan: Plan) -> str:
    """Warn if less than half of a lasting effect has arrived by the end of the drawing."""
    if plan.objective != "lasting" or not np.isfinite(plan.gaps).all():
        return ""
    end = trajectory(plan, points=1).iloc[-1]
    if end["without"] - end["distance"] >= 0.5 * plan.gain / plan.cost_without * end["without"]:
        return ""
    return Message(
        "The effect is slow: {share} after {time}. To plan for a deadline, give {option}.",
        share=percent(1 - end["distance"] / end["without"]),
        time=length_of_time(end["time"], plan.network.unit),
        option=Option("horizon"),
    )


def _support(found: Contents) -> Headline:
    heading, net = "How far the data support it", found.network
    if not found.inferred and net.verdict is None:
        detail = "Everything here holds only as far as people really follow these ties."
        return Headline(
            heading, "The network was given, and not checked against opinions.", [detail]
        )
    if not found.ranked:
        return Headline(heading, VERDICTS[net.finding], [net.verdict or "", "Nobody is ranked."])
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
    return Headline(heading, VERDICTS[net.finding], details)
