"""A plan, and what it is expected to achieve."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from netsway.arrays import Matrix, Vector
from netsway.control.intervals import cost_interval, gain_interval
from netsway.control.notes import plan_notes
from netsway.control.problem import Problem
from netsway.control.search import LARGE_WORK, Search
from netsway.control.seeding.adopters import Adopters, count_adopters
from netsway.control.seeding.search import CONFIDENCE, seed
from netsway.errors import NetswayError
from netsway.model.network import Network
from netsway.runtime.pool import Pool


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """Where to spend, and the mean distance from the goal that remains.

    `spend` holds u, agents by campaigns; campaign 0 is now. On an inferred network `cost` is the
    mean over fixed draws. `low` and `high` are its 90% interval, and `gain_low` and `gain_high`
    that of `gain`. `bound` is a proven floor under the cost of every allowed plan on those draws,
    or None where no proof holds. Under adoption the cost is the share who have not adopted, and
    `adopters` gives the gain in people.
    """

    spend: pd.DataFrame
    cost: float
    cost_without: float
    bound: float | None
    objective: str
    spent: float
    """The sum of price times u."""
    contacts: float
    """Full contacts bought. A partial one counts as its share of the cap."""
    notes: tuple[str, ...]
    problem: Problem
    shares: Matrix
    """Each unit's share of a full contact, campaigns by units."""
    costs: Vector
    """The cost in each scenario."""

    @property
    def low(self) -> float:
        return self._cost_interval[0]

    @property
    def high(self) -> float:
        return self._cost_interval[1]

    @cached_property
    def _cost_interval(self) -> tuple[float, float]:
        return cost_interval(self.problem, self.shares, self.costs)

    @property
    def gain(self) -> float:
        """The fall in cost that the plan brings."""
        return self.cost_without - self.cost

    @property
    def gain_low(self) -> float:
        return self._gain_interval[0]

    @property
    def gain_high(self) -> float:
        return self._gain_interval[1]

    @cached_property
    def _gain_interval(self) -> tuple[float, float]:
        return gain_interval(self.problem, self.shares, self.gain)

    @property
    def confidence(self) -> float:
        """The chance that `bound` holds. It is below 1 where the bound rests on a sample."""
        return CONFIDENCE if self.network.dynamics.irreversible else 1.0

    @cached_property
    def adopters(self) -> Adopters | None:
        """Under adoption: the people whom the plan adds, beside random seeding."""
        if not self.network.dynamics.irreversible:
            return None
        return count_adopters(self.problem, self.shares)

    @property
    def network(self) -> Network:
        return self.problem.situation.net

    @property
    def spillover(self) -> bool:
        """Whether the cost counts on those contacted to move others."""
        return self.problem.situation.spillover

    @property
    def grouped(self) -> bool:
        """Whether the units of spending are groups."""
        return self.problem.situation.units.member is not None

    @property
    def horizon(self) -> float | None:
        """How long after the last campaign the cost is taken, if that is set."""
        return self.problem.course.timing.horizon

    @property
    def gaps(self) -> Vector:
        """The time after each campaign."""
        return self.problem.course.timing.gaps

    @property
    def times(self) -> Vector:
        """When each campaign is, counted from now."""
        return self.problem.course.timing.times

    @property
    def unresolved(self) -> pd.Index:
        """The agents whose sources the data cannot yet tell apart."""
        return self.problem.situation.net.unresolved

    def table(self) -> pd.DataFrame:
        """Return a row for each agent or group in each campaign, the campaigns counted from 1."""
        problem, units = self.problem, self.problem.situation.units
        campaign, unit = np.nonzero(self.shares)
        share = self.shares[campaign, unit]
        people = problem.situation.net.sizes * (problem.cap > 0)
        reached = problem.by_unit(people)[unit]
        return pd.DataFrame(
            {
                "campaign": campaign + 1,
                "time": self.times[campaign],
                "agent" if units.member is None else "group": units.labels[unit],
                "spend": share * problem.by_unit(people * problem.cap)[unit] / reached,
                "contacts": share * reached,
                "outlay": share * problem.by_unit(problem.cap * problem.price)[unit],
            }
        )

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        """What happens if a contact really moves people half or twice as far as `cap` says.

        `cost` is that of these same contacts, and `gain` their fall in cost as a multiple of the
        planned fall. `best_cost` is that of a plan made for the real cap, and `kept` the share
        of these contacts that it makes too.
        """
        rows = {}
        for name, factor in (("half", 0.5), ("double", 2.0)):
            other = replace(self.problem, effect=factor * self.problem.effect)
            cost = float(other.costs(self.shares).mean())
            best = solve(other)
            same = cost <= best.cost + 1e-9 * self.cost_without
            shared = np.minimum(best.shares, self.shares).sum()
            rows[name] = {
                "cost": cost,
                "gain": (self.cost_without - cost) / self.gain if self.gain > 0 else np.nan,
                "best_cost": min(cost, best.cost),
                "kept": 1.0 if same or not self.shares.any() else shared / self.shares.sum(),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("cap")

    def summary(self) -> str:
        """Return what the plan buys and achieves, in a few sentences."""
        floor = "" if self.bound is None else f" No plan can get below {self.bound:.4g}."
        budget = "" if self.problem.budget is None else f" of {self.problem.budget:,.8g}"
        contacts = round(self.contacts, 2)
        buys = (
            f"The plan buys {contacts:,.8g} contact{'s' * (contacts != 1)} "
            f"and spends {round(self.spent, 6):,.8g}{budget}."
        )
        if self.adopters is not None:
            return "\n".join([buys, *self.in_adopters()])
        return (
            f"{buys}\n"
            f"The {self.objective} distance from the goal is "
            f"{with_interval(self.cost, self.low, self.high)}, "
            f"against {self.cost_without:.4g} with no campaign.{floor}\n"
            f"The gain is {with_interval(self.gain, self.gain_low, self.gain_high)}"
            f"{'' if self.spillover else ', with no spill-over counted'}."
        )

    def in_adopters(self) -> list[str]:
        """Say what a seeding plan brings, what each adopter costs, and how good the plan is."""
        assert self.adopters is not None and self.bound is not None
        found, said = self.adopters, [f"Expect {self.adopters}."]
        if self.gain > 0:
            unit = (
                "" if self.problem.contacts is None else " groups" if self.grouped else " contacts"
            )
            share = np.floor(100 * self.gain / max(self.cost_without - self.bound, self.gain))
            said += [
                f"Each added adopter costs {found.each:.3g}{unit}, against "
                f"{found.random_each:.3g} at random.",
                f"With {self.confidence:.0%} confidence, that is at least {share:.0f}% of what "
                "the best plan could bring.",
            ]
        return said

    def survival(self) -> str:
        """Return `sensitivity` in words."""
        return "\n".join(
            f"If cap is really {name}, it achieves {row.gain:.0%} of the planned gain, "
            f"and {row.kept:.0%} of its contacts stay in the best plan."
            for name, row in self.sensitivity.dropna().iterrows()
        )

    def __repr__(self) -> str:
        # Showing a plan must stay quick, and `survival` plans twice more.
        survival = self.survival() if self.problem.course.work < LARGE_WORK else ""
        return "\n".join(filter(None, [self.summary(), survival, *self.notes]))


def solve(problem: Problem) -> Plan:
    if problem.course.dynamics.irreversible:
        with Pool():  # This keeps the threads of linear algebra from spinning beside ours.
            shares, least = seed(problem)
            return package(problem, shares, problem.costs(shares), problem.course.without, least)
    search = Search(problem)
    shares, costs, floor = search.solve()
    return package(problem, shares, costs, search.idle.costs, floor)


def package(
    problem: Problem, shares: Matrix, costs: Vector, without: Vector, floor: float | None
) -> Plan:
    """Return the plan with these shares, to which the search gave these costs by scenario."""
    setting, spend = problem.situation, problem.spend(shares)
    if not problem.course.dynamics.linear:
        costs, without = problem.costs(shares), problem.course.without
    cost = float(costs.mean())
    return Plan(
        spend=pd.DataFrame(
            spend.T, index=setting.net.agents, columns=pd.RangeIndex(len(spend), name="campaign")
        ),
        cost=cost,
        cost_without=float(without.mean()),
        bound=None if floor is None else min(floor, cost),
        objective=problem.course.objective,
        spent=problem.spent(shares),
        contacts=float(
            problem.by_agent(shares.sum(axis=0)) @ (setting.net.sizes * (problem.cap > 0))
        ),
        notes=(*setting.notes, *plan_notes(problem, shares)),
        problem=problem,
        shares=shares,
        costs=costs,
    )


def require_plan(plan: object, verb: str) -> None:
    if not isinstance(plan, Plan):
        raise NetswayError(
            f"{verb} takes a Plan, not a {type(plan).__name__}. "
            "Get one from plan, or as the .plan of what next_campaign returns."
        )


def with_interval(value: float, low: float, high: float) -> str:
    ends = f"{low:.4g}", f"{high:.4g}"
    return f"{value:.4g}" + ("" if ends[0] == ends[1] else f" (90% interval {' to '.join(ends)})")
