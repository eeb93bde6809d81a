"""A planning problem: the course of opinions, the units of spending, and the limits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from netsway.arrays import Array, Matrix, Vector
from netsway.control import inputs
from netsway.control.allowance import Allowance
from netsway.control.course import Course
from netsway.control.options import Limits
from netsway.control.response import MeasuredResponse, correction
from netsway.control.situation import Situation
from netsway.control.units import keyed
from netsway.data.names import listing
from netsway.errors import NetswayError, Option

CAP_REMEDY = "It is the share of the way to the goal that a contact moves someone: give 0 to 1."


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
    included: Array
    """Marks the agents whom the first campaign has to contact."""
    response: MeasuredResponse | None = None
    """What contacts were measured to do, where that is not what `cap` says."""
    effect: float = 1.0
    """The move that a contact really makes, as a multiple of its u."""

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
        free = Allowance(price, total, per_campaign, per_unit, whole=self.contacts is not None)
        return free.requiring(self.by_unit(self.included) > 0) if self.included.any() else free

    def check_included(self) -> None:
        """Refuse to plan if the limits keep the first campaign from anyone whom it must contact."""
        if not self.included.any():
            return
        agents, held = self.situation.net.agents, np.asarray(self.allowance.required)[0]
        open_to = (self.cap > 0) & (self.by_agent(self.allowance.per_unit) >= 1)
        if (barred := self.included & ~open_to).any():
            raise NetswayError(
                "{names} cannot be contacted: they are excluded, have left or never change, or "
                "have had all their contacts. Take them out of {option}.",
                "cannot-include",
                names=listing(agents[barred]),
                agents=agents[barred].tolist(),
                option=Option("include"),
            )
        if (self.by_agent(held)[self.included] < 1).any():
            raise NetswayError(
                "The next campaign cannot afford all {count:,} in {option}. "
                "Name fewer, or allow more.",
                "cannot-include",
                count=int(self.included.sum()),
                agents=agents[self.included].tolist(),
                option=Option("include"),
            )

    def spend(self, shares: Array) -> Array:
        """Return u for each agent, from each unit's share of a full contact."""
        return self.by_agent(shares) * self.cap

    def spent(self, shares: Matrix) -> float:
        """Return the sum of price times u."""
        return float(self.spend(shares).sum(axis=0) @ self.price)

    @cached_property
    def reach(self) -> Vector:
        """How far a full contact really moves each agent."""
        return self.cap if self.effect == 1 else np.minimum(self.effect * self.cap, 1)

    def pushes(self, shares: Array) -> Array:
        """Return the share of the way to the goal that each agent is really moved."""
        return self.by_agent(shares) * self.reach

    def costs(self, shares: Matrix) -> Vector:
        """Return one plan's cost in each scenario."""
        return self.course.outcome(self.pushes(shares))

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
    per_campaign, group_budgets = limits.per_campaign, limits.group_budgets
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
        for_groups = keyed(units.labels, group_budgets, "group_budgets", "group", np.inf)
        inputs.amount(float(for_groups.min()), "A group's budget")
    if budget is None and contacts is None and per_campaign is None and np.isinf(for_groups).any():
        raise NetswayError(
            "Nothing limits the spending. Give {option}, or {contacts} for each campaign.",
            "missing-option",
            option=Option("budget"),
            contacts=Option("contacts"),
        )

    most = np.full(len(units.labels), np.inf)
    if limits.per_person is not None:
        each = units.vector(
            limits.per_person, "per_person", "Give a number of contacts, 0 or more."
        )
        np.minimum.at(most, np.arange(len(most)) if units.member is None else units.member, each)
    if contacts is not None:
        contacts = inputs.each_campaign(contacts, campaigns, "contacts", whole=True)
    prices = units.vector(1 if price is None else price, "price", "Give a price of 0 or more.")
    cap = units.vector(limits.cap, "cap", CAP_REMEDY, high=1) * setting.net.reachable
    cap = cap * ~units.marked(limits.exclude, "exclude")
    response = correction(setting.net, float(cap.max()))
    return Problem(
        setting,
        cap=cap,
        price=prices * setting.net.sizes,
        budget=None if budget is None else inputs.amount(budget, "budget"),
        contacts=contacts,
        per_campaign=inputs.each_campaign(
            np.inf if per_campaign is None else per_campaign, campaigns, "per_campaign"
        ),
        per_person=most,
        group_budgets=for_groups,
        included=units.marked(limits.include, "include"),
        response=response,
        effect=1.0 if response is None else response.effect,
    )
