"""A planning problem: the course of opinions, the units of spending, and the limits."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from netsway.arrays import Array, Matrix, Vector
from netsway.control import inputs
from netsway.control.allowance import Allowance
from netsway.control.course import Course, Timing
from netsway.control.inputs import Units
from netsway.control.options import Groups, Limits, Objective, Opinions, Schedule
from netsway.errors import NetswayError, Option
from netsway.model.network import Network

CAP_REMEDY = "It is the share of the way to the goal that a contact moves someone: give 0 to 1."


@dataclass(frozen=True, eq=False)
class Situation:
    """Everything that the cost of a spend depends on. `start` and `goal` are (topics, agents)."""

    net: Network
    units: Units
    topics: pd.Index | None
    start: Matrix
    goal: Matrix
    course: Course
    notes: tuple[str, ...]

    def by_draw(self, costs: Array) -> Array:
        """Average the scenarios' costs over the topics."""
        return costs.reshape(len(self.start), -1, *costs.shape[1:]).mean(axis=0)

    def restarted(self, start: Matrix, when: Timing | None = None) -> "Situation":
        """Return the same networks and goals, from other opinions or with other dates."""
        old = self.course
        starts = np.repeat(start, len(old.networks) // len(start), axis=0)
        course = Course(old.networks, starts, old.goal, old.weights, when or old.timing)
        return replace(self, start=start, course=course)


def situation(
    net: Network,
    opinions: Opinions,
    objective: Objective,
    schedule: Schedule,
    groups: Groups | None,
    draws: int,
) -> Situation:
    net.require_whole()
    when, weights = inputs.timing(net, schedule, objective), objective.weights
    units = Units(net.agents, groups)
    topics = inputs.topics_of(net, opinions)
    goals = inputs.goals(net, objective.goal, topics, units)
    start, notes = inputs.starts(net, opinions, goals)
    counts = net.sizes * units.vector(
        1 if weights is None else weights, "weights", "Give 0 or more."
    )
    if not counts.any():
        raise NetswayError("All weights are 0. Give a positive weight to those who count.")

    draws = inputs.count(draws, "draws", 10_000)
    drawn = [net] if net.uncertainty is None else list(net.draws(draws))
    if topics is None or net.topics is None:
        networks = drawn * len(start)
    else:
        networks = [draw.topic(topic) for topic in topics for draw in drawn]
    course = Course(
        networks,
        np.repeat(start, len(drawn), axis=0),
        np.repeat(goals, len(drawn), axis=0),
        counts / counts.sum(),
        when,
    )
    return Situation(net, units, topics, start, goals, course, tuple(notes))


@dataclass(frozen=True, eq=False)
class Problem:
    situation: Situation
    cap: Vector
    price: Vector
    """What u = 1 costs for each agent."""
    budget: float | None
    contacts: Vector | None
    per_campaign: Vector
    per_person: Vector
    group_budgets: Vector

    @property
    def course(self) -> Course:
        return self.situation.course

    @cached_property
    def allowance(self) -> Allowance:
        reachable = self.by_unit(self.cap) > 0
        per_unit = np.where(reachable, np.minimum(self.per_person, self.course.campaigns), 0.0)
        if self.contacts is None:
            price, per_campaign = self.by_unit(self.cap * self.price), self.per_campaign
            bought = np.divide(self.group_budgets, price, out=per_unit.copy(), where=price > 0)
            per_unit = np.minimum(per_unit, bought)
        else:
            price, per_campaign = np.ones(len(per_unit)), self.contacts
            per_unit = np.floor(per_unit + 1e-9)
        budget = np.inf if self.budget is None else self.budget
        total = float(min(budget, per_campaign.sum(), per_unit @ price))
        return Allowance(price, total, per_campaign, per_unit, whole=self.contacts is not None)

    def spend(self, shares: Array) -> Array:
        """Return u for each agent, from each unit's share of a full contact."""
        return self.by_agent(shares) * self.cap

    def by_agent(self, values: Array) -> Array:
        member = self.situation.units.member
        return values if member is None else values[..., member]

    def by_unit(self, values: Array) -> Array:
        """Sum the last axis over the members of each unit."""
        if self.situation.units.member is None:
            return values
        summed = values.reshape(-1, values.shape[-1]) @ self._membership
        return summed.reshape(*values.shape[:-1], -1)

    @cached_property
    def _membership(self) -> sparse.csr_array:
        size = len(self.cap)
        return sparse.csr_array((np.ones(size), self.situation.units.member, np.arange(size + 1)))


def problem(setting: Situation, limits: Limits) -> Problem:
    """Check the limits of a plan, and return the whole problem."""
    units, campaigns = setting.units, setting.course.campaigns
    budget, price, contacts = limits.budget, limits.price, limits.contacts
    per_person, per_campaign, group_budgets = (
        limits.per_person,
        limits.per_campaign,
        limits.group_budgets,
    )
    money = {"budget": budget, "per_campaign": per_campaign, "group_budgets": group_budgets}
    named = [name for name, value in money.items() if value is not None]
    if contacts is not None and (named or price is not None):
        raise NetswayError(
            "{contacts} counts whole people in place of money, so {other} has no meaning beside "
            "it. Give one or the other.",
            "conflicting-options",
            contacts=Option("contacts"),
            other=Option((*named, "price")[0]),
        )
    if group_budgets is not None and units.member is None:
        raise NetswayError(
            "group_budgets needs groups. Give each agent's group too, with {option}.",
            "missing-option",
            option=Option("groups"),
        )
    for_groups = np.full(len(units.labels), np.inf)
    if group_budgets is not None:
        for_groups = inputs.keyed(units.labels, group_budgets, "group_budgets", "group", np.inf)
        inputs.amount(float(for_groups.min()), "A group's budget")
    if budget is None and contacts is None and per_campaign is None and np.isinf(for_groups).any():
        raise NetswayError(
            "Nothing limits the spending. Give {option}, or {contacts} for each campaign.",
            "missing-option",
            option=Option("budget"),
            contacts=Option("contacts"),
        )

    most = np.full(len(units.labels), np.inf)
    if per_person is not None:
        each = units.vector(per_person, "per_person", "Give a number of contacts, 0 or more.")
        np.minimum.at(most, np.arange(len(most)) if units.member is None else units.member, each)
    if contacts is not None:
        contacts = inputs.each_campaign(contacts, campaigns, "contacts", whole=True)
    prices = units.vector(1 if price is None else price, "price", "Give a price of 0 or more.")
    return Problem(
        setting,
        cap=units.vector(limits.cap, "cap", CAP_REMEDY, high=1),
        price=prices * setting.net.sizes,
        budget=None if budget is None else inputs.amount(budget, "budget"),
        contacts=contacts,
        per_campaign=inputs.each_campaign(
            np.inf if per_campaign is None else per_campaign, campaigns, "per_campaign"
        ),
        per_person=most,
        group_budgets=for_groups,
    )
