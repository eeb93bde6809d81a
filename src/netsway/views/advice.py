"""What to do next, and what it should achieve, in sentences."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from netsway.control.result import Plan
from netsway.control.trajectory import trajectory
from netsway.errors import Message, Option
from netsway.views.aim import Aim
from netsway.views.campaigns import progress_sentences
from netsway.views.contacts import ContactList, in_brackets
from netsway.views.contents import Contents
from netsway.views.headlines import Headline
from netsway.views.words import counted, joined, number, percent

NEXT, OUTCOME = "What to do next", "What it should achieve"
FARTHEST = "The plan reaches those farthest from the goal, with no spill-over counted."
UNSPREAD = "The plan counts only those whom it contacts."
MOST_NAMED = 5  # Contacts. More do not read well in one sentence.
_AS_GOOD = 0.99  # Of the plan's gain. Whole percentages would hardly tell the two apart.


def without_plan(found: Contents) -> Headline:
    if found.progress:
        return Headline(NEXT, "The campaigns are over.", progress_sentences(found.progress))
    if found.network.finding == "absent":
        return Headline(NEXT, "", ["Count on a campaign to move only those whom it reaches."])
    if not found.ranked:
        more = Message(
            "More rounds, or a list of who can hear whom ({option}), may reveal ties.",
            option=Option("candidates"),
        )
        return Headline(NEXT, "", [more])
    again = Message(
        "Make the report again with the answer that you want ({goal}), what you can spend "
        "({budget}), and how far one contact moves a person ({cap}).",
        goal=Option("goal"),
        budget=Option("budget"),
        cap=Option("cap"),
    )
    return Headline(NEXT, "Set a goal and a budget to get a plan.", [again])


def next_step(contacts: ContactList) -> Headline:
    """Say whom to contact first. Unless influence was found, nothing is said in bold."""
    found, plan, table = contacts.found, contacts.plan, contacts.table
    so_far = progress_sentences(found.progress) if found.progress and found.progress.done else []
    if table.empty:
        return Headline(NEXT, "Spend nothing: no contact would help.", so_far)
    campaign = table["campaign"].min()
    first, when = contacts.of_campaign(campaign), contacts.schedule[campaign]
    who, rest = _recipients(contacts, first)
    lead: str
    if plan.spillover:
        verb = "Contact" if campaign == min(contacts.schedule) else "Wait, then contact"
        lead, details = Markup("{} {} {}.").format(verb, who, when), [rest]
    else:
        reach = Markup("It would reach {} {}.").format(counted(len(first), "person"), when)
        lead, details = "", [FARTHEST if plan.adopters is None else UNSPREAD, reach]
    details += so_far
    if len(later := table.drop(first.index)):
        details.append(
            f"Keep {counted(later['contacts'].sum(), 'contact')} for "
            f"{counted(later['campaign'].nunique(), 'more campaign')}, "
            f"starting {contacts.schedule[later['campaign'].min()]}."
        )
    if found.data is not None and len(plan.times) > 1:
        details.append("Record new opinions and the spend as you go, and plan again each time.")
    return Headline(NEXT, lead, details)


def _recipients(contacts: ContactList, rows: pd.DataFrame) -> tuple[str, str]:
    """Return whom a campaign reaches, and a sentence on where to find those who go unnamed."""
    people, everyone = contacts.found.people, counted(len(rows), "person")
    if contacts.plan.grouped:
        groups = [contacts.group_heading(own) for _, own in rows.groupby("group", sort=False)]
        many = f"{counted(len(groups), contacts.found.group_word)} ({everyone})"
        return joined(groups) if len(groups) <= 2 else many, "The plan lists the members."
    if len(rows) <= MOST_NAMED:
        return people.sentence(rows["agent"], map(in_brackets, rows["share"])), ""
    start = people.sentence(rows["agent"].head(3))
    return everyone, "Start with " + start + "; the plan has the rest."


def in_brief(found: Contents) -> str:
    """Say what the plan should achieve, without the intervals and rivals that take time."""
    if (plan := found.plan) is None:
        headline = without_plan(found)
    elif found.network.dynamics.irreversible:
        added = plan.gain * found.network.sizes.sum()
        return f"Expect about {counted(round(added, 0 if added >= 10 else 1), 'more adopter')}."
    else:
        headline = _gain(found, plan)
    return headline.lead or headline.details[0]


def beyond_the_brief(found: Contents, plan: Plan) -> list[str]:
    """Return the sentences of `outcome` that `in_brief` lacks."""
    whole, brief = outcome(found, plan), in_brief(found)
    return [sentence for sentence in (whole.lead, *whole.details) if sentence != brief]


def _gain(found: Contents, plan: Plan) -> Headline:
    if not plan.cost_without > 0:
        return Headline(OUTCOME, "Opinions reach the goal with no campaign.", [])
    if plan.adopters is not None:
        said = plan.in_adopters()[0]
    else:
        nearer = percent(plan.gain / plan.cost_without)
        said = f"Opinions should be {nearer} nearer the goal {_moment(found, plan)}."
    return Headline(OUTCOME, said, []) if plan.spillover else Headline(OUTCOME, "", [said])


def outcome(found: Contents, plan: Plan) -> Headline:
    """Return the gain with its interval, and beside the best rule of thumb."""
    headline = _gain(found, plan)
    if not plan.cost_without > 0:
        return headline
    if plan.adopters is not None:
        more = ["Nine campaigns in ten would land in that range."]
        more += plan.in_adopters()[1:] * plan.spillover
    else:
        aim = Aim.of(plan)
        low, high = aim.style(plan.gain_low), aim.style(plan.gain_high)
        more = [
            f"The {aim.measure} is then {aim.style(plan.cost)}, against "
            f"{aim.style(plan.cost_without)} with no campaign: a gain of {aim.style(plan.gain)}"
            f"{f' (90% interval {low} to {high})' * (low != high)}."
        ]
        more += [_best_rule(found, plan), _slowness(found, plan)] if plan.spillover else []
    return headline._replace(details=headline.details + more)


def _moment(found: Contents, plan: Plan) -> str:
    if plan.objective == "final" and plan.horizon is not None:
        return f"{found.span(plan.horizon)} after the last campaign"
    if plan.objective != "lasting":
        return "while the campaigns run"
    if not plan.spillover:
        return "through those contacted alone"
    if found.network.anchor.any():  # The lasting cost ignores that anchors wear the effect away.
        return "once the effect has spread, though it will then fade"
    return "in the long run"


def _best_rule(found: Contents, plan: Plan) -> str:
    nearer = 1 - found.rules["cost"] / plan.cost_without
    rival = nearer.iloc[1:-1].idxmax()
    as_good = nearer[rival] >= _AS_GOOD * nearer.iloc[0]
    verdict = "does as well" if as_good else f"gets {percent(nearer[rival])} nearer"
    return f"The best rule of thumb ({rival}) {verdict}."


def _slowness(found: Contents, plan: Plan) -> str:
    """Warn if less than half of a lasting effect has arrived by the end of the drawing."""
    if plan.objective != "lasting" or not np.isfinite(plan.gaps).all():
        return ""
    end = trajectory(plan, points=1).iloc[-1]
    if end["without"] - end["distance"] >= 0.5 * plan.gain / plan.cost_without * end["without"]:
        return ""
    return Message(
        "The effect is slow: {share} after {time}. To plan for a deadline, give {option}.",
        share=percent(1 - end["distance"] / end["without"]),
        time=found.span(end["time"]),
        option=Option("horizon"),
    )


def terms(plan: Plan) -> list[str]:
    """Say what the plan was asked for, and what it buys."""
    aim, budget = Aim.of(plan), plan.problem.budget
    spends = f"spends {number(plan.spent)}" + (
        "" if budget is None else f" of a budget of {number(budget)}"
    )
    said = [
        aim.goal,
        aim.contact,
        f"The plan buys {counted(plan.contacts, 'contact')} and {spends}.",
    ]
    if plan.bound is not None and plan.adopters is None:
        said.append(
            f"It brings the {aim.measure} to {aim.style(plan.cost)}; on this model no plan can "
            f"get below {aim.style(plan.bound)}."
        )
    return said


def more_budget(plan: Plan, curve: pd.DataFrame) -> str:
    """Say what the largest budget of the curve would achieve, beside the plan."""
    if not plan.cost_without > 0:
        return "There is nothing to gain."
    if plan.adopters is not None and plan.gain > 0:
        twice = plan.adopters.added * (plan.cost_without - curve["cost"].iloc[-1]) / plan.gain
        added = number(plan.adopters.added)
        return f"This plan adds {added} adopters; twice as much, {number(twice)}."
    own, doubled = (percent(1 - c / plan.cost_without) for c in (plan.cost, curve["cost"].iloc[-1]))
    return f"This plan brings opinions {own} nearer the goal; twice as much, {doubled}."


def other_strengths(plan: Plan) -> list[str]:
    """Return `Plan.sensitivity` in words."""
    return [
        f"If a contact really does {'twice' if name == 'double' else name} as much, the plan "
        f"achieves {row.gain:.0%} of its gain, and {row.kept:.0%} of its contacts stay the best."
        for name, row in plan.sensitivity.dropna().iterrows()
    ]
