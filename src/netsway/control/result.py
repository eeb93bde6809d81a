"""A plan, and what it is expected to achieve."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from netsway.arrays import Array, Matrix, Vector
from netsway.control.problem import Problem
from netsway.control.search import LARGE_WORK, Search
from netsway.model.network import Network


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """Where to spend, and the mean distance from the goal that remains.

    `spend` holds u, agents by campaigns; campaign 0 is now. On an inferred network `cost` is the
    mean over fixed draws, and `low` and `high` span 90% of them. `bound` is a proven floor under
    the cost of every allowed plan on those draws, or None where no proof holds.
    """

    spend: pd.DataFrame
    cost: float
    low: float
    high: float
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
        spend = self.problem.spend(self.shares)
        without, costs = self.problem.course.costs(np.array([0 * spend, spend]))
        low, high = interval(self.problem.situation.by_draw(without - costs))
        return min(float(low), self.gain), max(float(high), self.gain)

    @property
    def network(self) -> Network:
        return self.problem.situation.net

    @property
    def spillover(self) -> bool:
        """Whether the cost counts on those contacted to move others."""
        return self.network.influence_found is not False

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
            cap = np.minimum(factor * self.problem.cap, 1)
            # A contact costs what it did, whatever it achieves.
            price = self.problem.price * self.problem.cap / np.where(cap > 0, cap, 1)
            other = replace(self.problem, cap=cap, price=price)
            cost = float(other.course.costs(other.spend(self.shares[None])).mean())
            best = solve(other)
            same = cost <= best.cost + 1e-9 * self.cost_without
            shared = np.minimum(best.shares, self.shares).sum()
            planned = self.cost_without - self.cost
            rows[name] = {
                "cost": cost,
                "gain": (self.cost_without - cost) / planned if planned > 0 else np.nan,
                "best_cost": min(cost, best.cost),
                "kept": 1.0 if same or not self.shares.any() else shared / self.shares.sum(),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("cap")

    def summary(self) -> str:
        """Return what the plan buys and achieves, in a few sentences."""
        low, high = f"{self.low:.4g}", f"{self.high:.4g}"
        spread = "" if low == high else f" (90% interval {low} to {high})"
        floor = "" if self.bound is None else f" No plan can get below {self.bound:.4g}."
        budget = "" if self.problem.budget is None else f" of {self.problem.budget:,.8g}"
        return (
            f"The plan buys {round(self.contacts, 2):,.8g} contact{'s' * (self.contacts != 1)} "
            f"and spends {round(self.spent, 6):,.8g}{budget}.\n"
            f"The {self.objective} distance from the goal is {self.cost:.4g}{spread}, against "
            f"{self.cost_without:.4g} with no campaign.{floor}"
        )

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
    search = Search(problem)
    shares, costs, floor = search.solve()
    return package(problem, shares, costs, search.idle.costs, floor)


def package(
    problem: Problem, shares: Matrix, costs: Vector, without: Vector, floor: float | None
) -> Plan:
    """Return the plan with these shares, and these costs in each scenario."""
    setting, spend = problem.situation, problem.spend(shares)
    cost = float(costs.mean())
    low, high = interval(setting.by_draw(costs))
    return Plan(
        spend=pd.DataFrame(
            spend.T, index=setting.net.agents, columns=pd.RangeIndex(len(spend), name="campaign")
        ),
        cost=cost,
        low=min(float(low), cost),
        high=max(float(high), cost),
        cost_without=float(without.mean()),
        bound=None if floor is None else min(floor, cost),
        objective=problem.course.objective,
        spent=float(spend.sum(axis=0) @ problem.price),
        contacts=float(
            problem.by_agent(shares.sum(axis=0)) @ (setting.net.sizes * (problem.cap > 0))
        ),
        notes=(*setting.notes, *_notes(problem, shares)),
        problem=problem,
        shares=shares,
    )


def interval(draws: Array) -> Array:
    """Return the limits that hold a further draw nine times in ten."""
    return np.quantile(draws, [0.05, 0.95], axis=0, method="weibull")


def _notes(problem: Problem, shares: Matrix) -> list[str]:
    net, allowance = problem.situation.net, problem.allowance
    notes = []
    unsure = net.uncertainty
    tieless = unsure is not None and not (net.openness.any() or (unsure.probability >= 0.5).any())
    if net.influence_found is False or tieless:
        # Data too short to tell get this note too, so it must not say that there is no influence.
        notes.append(
            "No influence between people could be confirmed. Expect this plan to move "
            "those whom it contacts, and do not count on them to move anyone else."
        )
    if problem.course.objective == "average" and problem.course.timing.objective is None:
        notes.append(
            "People drift back toward their own views, so the cost is averaged over the campaigns."
        )
    if net.dynamics == "logistic":
        notes.append("The costs are mean-field estimates, which are rough under strong ties.")
    offered = min(
        np.inf if problem.budget is None else problem.budget, allowance.per_campaign.sum()
    )
    left = offered - allowance.spent(shares)
    if np.isfinite(offered) and left > 1e-6 * offered:
        unused = "contact is" if np.isclose(left, 1) else "contacts are"
        what = f"{unused} left unused" if allowance.whole else "is left unspent"
        notes.append(f"{left:,.6g} {what}: within the limits, more would not lower the cost.")
    return notes
