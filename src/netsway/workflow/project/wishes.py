"""A plan as a campaign lead asks for it: in people, money and percent."""

import math
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from netsway.control.inputs import refusal
from netsway.control.options import PlanOptions
from netsway.control.result import Plan
from netsway.control.weekly import NextCampaign
from netsway.data.names import name_key, positions, printable
from netsway.errors import NetswayError
from netsway.workflow.job import Job
from netsway.workflow.project.outcome import Call, Outcome

_FIRST_CONTACTS = 10  # At most, and at most one person in ten: a first plan is read at a glance.


@dataclass(frozen=True)
class Wishes:
    """A number that is NaN was left empty, or was none. Only `keywords` refuses it."""

    goal: float | str
    contacts: float = 1
    """People a campaign. It counts unless `in_money`."""
    in_money: bool = False
    budget: float = 1000
    fee: float = 100
    """What one full contact takes from the budget."""
    strength: float = 20
    """`cap`, in percent."""
    campaigns: float = 1
    gap: float | None = None
    dates: tuple[float | str, ...] = ()
    horizon: float | None = None
    once_each: bool = False
    new_run: bool = False
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()

    @classmethod
    def first(cls, job: Job) -> "Wishes":
        """Return a plan to start from: toward the top of the scale, in one more campaign."""
        net, data = job.network, job.data
        goal: float | str = 1.0
        if words := goal_words(job):
            goal = words[0]
        elif net.scale is not None:
            goal = float(f"{net.scale[1]:.2g}")
        elif not net.binary and isinstance(latest := job.latest, pd.Series) and latest.count():
            goal = float(f"{latest.max():.2g}")
        fresh = data is not None and net.dynamics.irreversible and len(data.runs) > 1
        done = 0
        if data is not None and not fresh:
            done = int((data.run_of(data.campaigns.row) == len(data.runs) - 1).sum())
        return cls(
            goal,
            contacts=min(max(len(net.agents) // 10, 1), _FIRST_CONTACTS),
            strength=round(100 * net.contact_size, 1) if net.contact_size else cls.strength,
            campaigns=done + 1,
            new_run=fresh,
        )

    def keywords(self) -> dict[str, Any]:
        """Return the keywords of `plan`."""
        self._check()
        cap = round(self.strength / 100, 12)
        limit = {"contacts": self.contacts}
        if self.in_money:
            limit = {"budget": self.budget, "price": self.fee / cap}
        given = {
            "goal": self.goal,
            "cap": cap,
            **limit,
            "campaigns": self.campaigns,
            **({"dates": list(self.dates)} if self.dates else {"gap": self.gap}),
            "horizon": self.horizon,
            "per_person": 1 if self.once_each else None,
            "exclude": list(self.exclude) or None,
            "include": list(self.include) or None,
        }
        return {name: value for name, value in given.items() if value is not None}

    def _check(self) -> None:
        """Refuse a wrong number in a field that is in use."""
        limit = ("budget", "fee") if self.in_money else ("contacts",)
        spans = ("horizon",) if self.dates else ("gap", "horizon")
        for name in ("goal", *limit, "strength", "campaigns", *spans):
            if (value := getattr(self, name)) is None or isinstance(value, str):
                continue
            if not math.isfinite(value):
                raise refusal(name, value, "Give a number.")
            if value < 0 and name != "goal":
                raise refusal(name, value, "Give 0 or more.")
        if not 0 < self.strength <= 100:
            raise refusal("strength", self.strength, "Give a percentage above 0, up to 100.")
        if self.in_money and self.fee == 0:
            raise refusal("fee", self.fee, "Give an amount above 0.")
        if any(date == "" or pd.isna(date) for date in self.dates):
            raise refusal("dates", self.dates, "Give each campaign a date.")

    def plan(self, job: Job) -> tuple[Plan | None, NextCampaign | None]:
        job.network.require_whole()
        return (job.new_run() if self.new_run else job).plan(PlanOptions.of(**self.keywords()))

    def calls(self, outcome: Outcome) -> tuple[Call, ...]:
        """Return the commands that give this plan from the project's files."""
        asked = self.keywords() | ({"new_run": True} if self.new_run else {})
        if self.dates:
            asked["dates"] = ",".join(map(name_key, self.dates))
        *before, last = outcome.calls
        return (*before, last._replace(settings={**last.settings, **asked}))

    def with_person(self, job: Job, name: object, wish: str | None) -> "Wishes":
        """Return the wishes with someone in `wish`, "include" or "exclude", or in neither."""
        agents = job.network.agents
        if (place := positions(agents, [name])[0]) < 0:
            template = "Nobody is called {person}. Pick a name from the list."
            raise NetswayError(template, "unknown-agents", person=printable(name), name=wish)
        key = name_key(agents[place])

        def listed(own: str) -> tuple[str, ...]:
            return (
                *(other for other in getattr(self, own) if other != key),
                *[key] * (wish == own),
            )

        return replace(self, include=listed("include"), exclude=listed("exclude"))

    def carried(self, before: Outcome, after: Outcome) -> "Wishes":
        """Return the wishes without what a new fit has no place for.

        People are followed by their ids, since a list of people may have renamed them. Another
        main table starts afresh, but whoever was struck out stays so.
        """
        assert before.job is not None and after.job is not None
        net, fresh = after.job.network, self.first(after.job)
        ids, names = before.ids_by_name(), {id_: who for who, id_ in after.ids_by_name().items()}

        def followed(people: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(names[ids[who]] for who in people if ids[who] in names)

        if before.files[0] != after.files[0]:
            return replace(fresh, exclude=followed(self.exclude))
        if words := goal_words(after.job):
            suits = self.goal in words
        else:
            alike = net.dynamics == before.job.network.dynamics or not net.binary
            suits = alike and fresh.goal == self.first(before.job).goal
        dated = net.unit is not None
        return replace(
            self,
            goal=self.goal if suits else fresh.goal,
            dates=tuple(date for date in self.dates if isinstance(date, str) == dated),
            new_run=self.new_run and net.dynamics.irreversible,
            exclude=followed(self.exclude),
            include=followed(self.include),
        )


def goal_words(job: Job) -> list[str]:
    """Return the words that a goal may be, the commonest first. Numbers have none."""
    if (vocabulary := job.network.vocabulary) is None:
        return []
    return [name_key(word) for word in vocabulary.words[(-vocabulary.shares).argsort()]]
