"""The closed loop: watch, learn the network, plan what is left, run one campaign, and repeat."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from netsway.arrays import Array, Vector
from netsway.control.intervals import interval
from netsway.control.options import Keyed, Span
from netsway.control.plan import Plan, evaluate, plan
from netsway.control.problem import CAP_REMEDY
from netsway.control.record import LoopRecord
from netsway.control.result import with_interval
from netsway.control.simulated import NUMBER, SimulatedSystem
from netsway.control.system import System
from netsway.control.units import Units
from netsway.data.assemble import check_period
from netsway.data.names import locate
from netsway.data.observations import Observations
from netsway.errors import NetswayError
from netsway.inference.constants import NOISE_STEPS
from netsway.inference.families.numbers.shared_rate import narrowed
from netsway.inference.infer import narrow_and_fit
from netsway.inference.options import FitOptions
from netsway.model.checks import whole_number
from netsway.model.flow import Flow
from netsway.model.network import Network
from netsway.model.state import present
from netsway.runtime.pool import announce

Learner = Callable[[Observations], Network]
Planned: TypeAlias = Plan | pd.DataFrame | pd.Series | Array
Planner = Callable[..., Planned]
PLAN_OPTIONS = ("horizon", "objective", "price", "weights", "groups", "draws")


@dataclass(frozen=True, eq=False, repr=False)
class Steering:
    """What a closed loop did, and what it knew at the end.

    `spend` holds u, agents by campaigns. `costs` has a row per campaign: its `time`, what it
    `spent`, and the `cost` that the whole loop was then expected to end at, with `low` and `high`
    spanning 90% of the network's draws. `network` is the one behind the last campaign.
    """

    spend: pd.DataFrame
    observations: Observations
    network: Network
    costs: pd.DataFrame

    @property
    def cost(self) -> float:
        """The cost expected after the last campaign."""
        return float(self.costs["cost"].iloc[-1])

    @property
    def unresolved(self) -> pd.Index:
        """The agents whose sources the data cannot yet tell apart."""
        return self.network.unresolved

    def __repr__(self) -> str:
        low, high = self.costs[["low", "high"]].iloc[-1]
        return (
            f"Steering(campaigns {len(self.costs)}, spent {self.costs['spent'].sum():,.6g}, "
            f"expected cost {with_interval(self.cost, low, high)}, "
            f"{len(self.unresolved):,} of {len(self.spend):,} agents unresolved)"
        )


class Round(NamedTuple):
    """One campaign: what was believed before it, the plan from there on, and its own spend."""

    network: Network
    opinions: pd.Series
    plan: Planned
    spend: Vector
    spent: float


def steer(
    system: System | Network,
    *,
    goal: float,
    budget: float,
    cap: Keyed,
    campaigns: int = 1,
    gap: Span | None = None,
    learner: Learner | None = None,
    planner: Planner | None = None,
    start: Keyed | None = None,
    period: Span | None = None,
    seed: int = 0,
    **options: Any,
) -> Steering:
    """Move a system whose network is unknown toward `goal`, watching one gap before each campaign.

    Args:
        system: An object with `observe(duration)`, which lets that time pass and returns the
            opinions seen, and `act(spend)`, which takes u as a Series by agent. Or a `Network`,
            to simulate from `start`; the loop sees its opinions only.
        budget: The total, over all campaigns.
        gap: The time watched before each campaign. By default one period.
        learner: `learner(data)` returns a `Network` from all observations so far. By default,
            a plain fit with `goal`, `seed` and the `options`, such as `dynamics` and `rate`.
        planner: `planner(net, opinions, *, goal, budget, cap, campaigns, gap)` plans the campaigns
            and budget that are left, as a `Plan` or as u, agents by campaigns. By default `plan`,
            with `horizon`, `objective`, `price`, `weights`, `groups` and `draws` from `options`.
        period: The time between samples that come without times. By default `system.period`, if
            there is one; otherwise such samples are spread evenly over the gap.
    """
    _check_task(goal, budget, cap)
    campaigns = whole_number(campaigns, "campaigns")
    if isinstance(system, Network):
        system = SimulatedSystem(system, start, goal=goal, period=period, seed=seed)
    elif start is not None:
        raise NetswayError("start is for a Network, to be simulated. A system has its own.")
    if not isinstance(system, System):
        raise NetswayError(
            f"system is a {type(system).__name__}. Give a Network, or an object with the methods "
            "observe(duration) and act(spend). For a table of opinions, use infer and plan."
        )
    planning = {name: options.pop(name) for name in PLAN_OPTIONS if name in options}
    for part, own, given in (("learner", learner, options), ("planner", planner, planning)):
        if own is not None and given:
            raise NetswayError(
                f"{next(iter(given))} is for the default {part}. Pass it to your own instead."
            )
    if learner is None:
        learner = partial(learn, goal=goal, seed=seed, **options)
        FitOptions.of(**learner.keywords)  # Refuse a wrong option before any time passes.
    planner = partial(plan, **planning) if planner is None else planner
    if not (callable(learner) and callable(planner)):
        raise NetswayError("learner and planner must be functions. Give such, or leave them out.")
    period = getattr(system, "period", None) if period is None else period
    gap = (period or 1.0) if gap is None else gap
    record = LoopRecord(gap, goal, None if period is None else check_period(period, "day"))
    rounds = list(run_loop(system, record, learner, planner, budget, cap, campaigns))

    index = pd.RangeIndex(campaigns, name="campaign")
    costs = [
        (record.gap * (number + 1), turn.spent, *_expected_cost(turn, record))
        for number, turn in enumerate(rounds)
    ]
    return Steering(
        spend=pd.DataFrame(np.transpose([turn.spend for turn in rounds]), record.agents, index),
        observations=record.observations(),
        network=rounds[-1].network,
        costs=pd.DataFrame(costs, index, ["time", "spent", "cost", "low", "high"]),
    )


def run_loop(
    system: System,
    record: LoopRecord,
    learner: Learner,
    planner: Planner,
    budget: float,
    cap: Keyed,
    campaigns: int,
) -> Iterator[Round]:
    """Yield each campaign once it is made. With GLO and water-filling, this is Algorithm 2."""
    ours = getattr(planner, "func", planner) is plan
    keywords = getattr(planner, "keywords", {}) if ours else {}
    may_hold_back = ours and not {"objective", "per_campaign", "contacts"} & keywords.keys()
    for done in range(campaigns):
        record.watch(system)
        data = record.observations()
        net = learner(data)
        if not isinstance(net, Network):
            raise NetswayError(
                f"The learner returned a {type(net).__name__}. It must return a Network; "
                "Network.from_scipy makes one from a matrix [source, target]."
            )
        since = max(record.gap * (done + 1) - data.times[-1], 0) * net.dynamics.continuous
        later = Flow(net).forward(present(net, data, record.goal).state[None], since)
        opinions = pd.Series(later[0, : len(net.agents)], net.agents, name="opinion")
        # `plan` takes the history too, and with it the news and what delayed ties still carry.
        whole = net.width > len(net.agents) and not since and ours
        task: dict[str, Any] = {"goal": record.goal, "budget": budget, "cap": cap}
        task["gap"], left = record.gap, campaigns - done
        if may_hold_back and _nudges_may_last(net, data):
            task["per_campaign"] = [budget / left] + [np.inf] * (left - 1)
        planned = planner(net, data if whole else opinions, campaigns=left, **task)
        caps = Units(record.agents, keywords.get("groups")).vector(cap, "cap", CAP_REMEDY)
        spend, spent = _first_campaign(planned, net, record.agents, budget, caps)
        system.act(pd.Series(spend, record.agents, name="spend", copy=True))
        record.spends.append(spend)
        budget = budget - spent if budget - spent > 1e-12 * spent else 0.0
        announce("Steering", done + 1, campaigns)
        yield Round(net, opinions, planned, spend, spent)


def learn(data: Observations, **options: Any) -> Network:
    """Return the fit to all of `data`, or a network without ties while there is only one sample."""
    if len(data.times) > 1:
        return narrow_and_fit(data, FitOptions.of(**options))
    return Network.from_edges([], agents=data.agents)


def _nudges_may_last(net: Network, data: Observations) -> bool:
    """Whether the anchors of `net` may only stand in for ties that have yet to show.

    On a few noisy samples, a group that converges looks like people who each return to a view of
    their own. A plan for those spends early, and would leave nothing for when the ties are known.
    """
    if net.uncertainty is None or net.binary or net.dynamics.worded or not net.anchor.any():
        return False
    return len(data.times) < NOISE_STEPS and narrowed(data.values[:1].T, data.values[-1:].T)


def _check_task(goal: float, budget: float, cap: Keyed) -> None:
    """Refuse before the first gap, which may take a real system weeks."""
    if not (isinstance(goal, NUMBER) and np.isfinite(goal)):
        raise NetswayError(f"goal is {goal!r}. Give the opinion to move toward, as a number.")
    if not (isinstance(budget, NUMBER) and budget >= 0):
        raise NetswayError(f"budget is {budget!r}. Give a number, 0 or more.")
    caps = pd.to_numeric(pd.Series(cap), errors="coerce")
    if caps.empty or not caps.between(0, 1).all():
        raise NetswayError(
            "cap is the share of the way to the goal that one contact moves a person. Give 0 to 1."
        )


def _first_campaign(
    planned: Planned, net: Network, agents: pd.Index, budget: float, caps: Vector
) -> tuple[Vector, float]:
    """Return the first campaign's u in the order of `agents`, and what it takes from the budget."""
    table = planned.spend if isinstance(planned, Plan) else planned
    names = table.index if isinstance(table, pd.DataFrame | pd.Series) else net.agents
    rows = locate(agents, names, "the planner's spend")
    spend = np.zeros(len(agents))
    try:
        first = np.column_stack([np.asarray(table, float)])[:, 0]
        spend[rows] = first.reshape(len(rows))
    except (TypeError, ValueError, IndexError) as error:
        raise NetswayError(
            "The planner must return a Plan, or u with a row for each agent and a column for "
            "each campaign."
        ) from error
    spent = float(first @ planned.problem.price if isinstance(planned, Plan) else first.sum())
    if not ((spend >= 0) & (spend <= caps + 1e-9)).all() or spent > budget * (1 + 1e-9) + 1e-9:
        raise NetswayError(
            f"The planner's campaign has u from {spend.min():g} to {spend.max():g} and takes "
            f"{spent:g}, with {budget:g} left. Keep u from 0 to cap, and within the budget."
        )
    return np.minimum(spend, caps), spent


def _expected_cost(turn: Round, record: LoopRecord) -> tuple[float, float, float]:
    if isinstance(turn.plan, Plan):
        return turn.plan.cost, turn.plan.low, turn.plan.high
    draws = [turn.network] if turn.network.uncertainty is None else turn.network.draws()
    costs = np.array(
        [evaluate(net, turn.opinions, turn.plan, goal=record.goal, gap=record.gap) for net in draws]
    )
    low, high = interval(costs)
    return float(costs.mean()), float(low), float(high)
