"""A plan as a list to work through: each campaign, when it is, and everyone whom it reaches."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd
from markupsafe import Markup

from netsway.control.result import Plan
from netsway.data.names import in_sentence
from netsway.views.contents import Contents
from netsway.views.words import counted, joined, label, percent
from netsway.workflow.communities import contacts_by_person

MOST_LISTED = 5_000  # Names on the page, over all campaigns. The download has no limit.
MOST_IN_A_MARK = 6  # Campaigns listed beside a person's name, on one line.
WHOLE = 0.995  # A share that would be shown as 100%.


class Contact(NamedTuple):
    number: int
    link: Markup
    part: str


class Recipients(NamedTuple):
    """The people of one group in a campaign, or all of its people if the plan has no groups."""

    heading: str
    contacts: list[Contact]
    unlisted: int


class Campaign(NamedTuple):
    heading: str
    size: str
    batches: list[Recipients]


@dataclass(frozen=True, eq=False)
class ContactList:
    found: Contents
    plan: Plan

    @cached_property
    def dates(self) -> dict[int, object] | None:
        """Each campaign's time by its number, as the table writes times, if a table sets them."""
        progress, data = self.found.progress, self.found.data
        if progress is not None:
            return dict(enumerate(progress.dates, start=progress.done + 1))
        if data is None or self.plan.network.dynamics.irreversible:  # A new cascade has no date.
            return None
        return dict(enumerate(map(data.clock.label, data.times[-1] + self.plan.times), start=1))

    @cached_property
    def schedule(self) -> dict[int, str]:
        """When each campaign is, in words that stay true when the page is read later."""
        found = self.found
        if self.dates is None or found.data is None:
            spans = (f"{found.span(t)} after" if t else "at" for t in self.plan.times)
            return {k: f"{span} the start" for k, span in enumerate(spans, start=1)}
        latest, unit = found.data.clock.label(found.data.times[-1]), found.network.unit

        def when(date: object) -> str:
            if date == latest:
                return f"right after {'' if unit else 'time '}{label(date)}"
            if date == float("inf"):
                return "once opinions have settled"
            return f"{'on' if unit else 'at time'} {label(date)}"

        return {campaign: when(date) for campaign, date in self.dates.items()}

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each person in each campaign, with those who matter most first."""
        table = contacts_by_person(self.plan, self.found.progress)
        if self.dates is not None:
            table["time"] = table["campaign"].map(self.dates)
        table = table.iloc[self.found.ranking.index.get_indexer(table["agent"]).argsort()]
        order = table.assign(share=-table["share"].round(6))
        return table.loc[order.sort_values(["campaign", "share"]).index]

    def of_campaign(self, campaign: int) -> pd.DataFrame:
        return self.table[self.table["campaign"] == campaign]

    def campaigns(self) -> list[Campaign]:
        listed, room = [], MOST_LISTED
        for campaign, when in self.schedule.items():
            rows, batches = self.of_campaign(campaign), []
            for heading, members in self._batches(rows):
                shown = members.head(room)
                room -= len(shown)
                numbers = self.found.people.numbers(shown["agent"])
                parts = [""] * len(shown) if heading else map(part, shown["share"])
                contacts = map(Contact, numbers, self.found.people.links(shown["agent"]), parts)
                batches.append(Recipients(heading, list(contacts), len(members) - len(shown)))
            size = counted(len(rows), "person") if len(rows) else "nobody"
            listed.append(Campaign(f"Campaign {campaign}, {when}", size, batches))
        return listed

    def _batches(self, rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
        if not self.plan.grouped:
            return [("", rows)] if len(rows) else []
        return [
            (self.group_heading(members), members)
            for _, members in rows.groupby("group", sort=False)
        ]

    def group_heading(self, members: pd.DataFrame) -> str:
        """Return, say, "Community 2 (6 people, 40% of a contact each)"."""
        name = in_sentence(self.found.group_name(members["group"].iloc[0]))
        each = part(members["share"].iloc[0])
        return f"{name} ({counted(len(members), 'person')}{each and f', {each} each'})"

    def lines(self) -> list[str]:
        """Return a line of text for each campaign of a plan without groups."""
        lines = []
        for campaign, when in self.schedule.items():
            rows = self.of_campaign(campaign)
            names = [
                in_sentence(label(agent)) + in_brackets(share)
                for agent, share in zip(rows["agent"], rows["share"], strict=True)
            ]
            lines.append(f"Campaign {campaign}, {when}: {joined(names, len(names)) or 'nobody'}")
        return lines

    def marks(self) -> dict[int, str]:
        """Return the campaigns that reach each person, in words, by the person's number."""
        table, each = self.table, dict[int, list[str]]()
        numbers = self.found.people.numbers(table["agent"])
        for person, campaign, share in zip(numbers, table["campaign"], table["share"], strict=True):
            each.setdefault(person, []).append(f"{campaign}{in_brackets(share)}")
        return {
            person: f"campaign{'s' * (len(own) > 1)} {joined(own, MOST_IN_A_MARK)}"
            for person, own in each.items()
            if person >= 0
        }


def part(share: float) -> str:
    """Say how much of a contact this is, unless it is whole."""
    return f"{percent(share)} of a contact" * bool(share < WHOLE)


def in_brackets(share: float) -> str:
    return part(share) and f" ({part(share)})"
