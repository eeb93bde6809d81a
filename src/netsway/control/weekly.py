"""Carry on a series of campaigns from the table that records them."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from netsway.arrays import Matrix, Vector
from netsway.control.options import Dates, Opinions, PlanOptions
from netsway.control.plan import carry_out, pose
from netsway.control.problem import Problem
from netsway.control.response import MeasuredResponse, Moved, correction
from netsway.control.result import Plan, package
from netsway.control.schedule import offsets
from netsway.control.search import Search
from netsway.control.situation import Situation
from netsway.data.clock import time_text
from netsway.data.names import locate
from netsway.data.observations import Observations
from netsway.errors import Message, Option
from netsway.model.network import Network


@dataclass(frozen=True, eq=False, repr=False)
class NextCampaign:
    """How far the campaigns have come, and the plan for the rest: None if nothing is left."""

    done: int
    campaigns_left: int
    spent: float
    left: float | None
    """What remains of the budget, if there is one. It is negative when overspent."""
    dates: tuple[float | pd.Timestamp, ...]
    """When the remaining campaigns are, as the table writes times."""
    plan: Plan | None
    cap: float
    moved: Moved | None
    """How far a full contact really moved people, with its 90% interval: compare with `cap`."""
    notes: tuple[str, ...]

    @property
    def when(self) -> float | pd.Timestamp | None:
        """The time of the next campaign."""
        return self.dates[0] if self.dates else None

    @property
    def spend(self) -> pd.Series | None:
        """The next campaign's u, by agent: what to do, and then to record."""
        return None if self.plan is None else self.plan.spend[0].rename("spend")

    def summary(self) -> str:
        """Return the state of the campaigns in a few sentences."""
        total = self.done + self.campaigns_left
        left = "" if self.left is None else f", {max(self.left, 0):,.6g} left"
        lines = [f"Campaigns done: {self.done} of {total}; {self.spent:,.6g} spent{left}."]
        if self.moved is not None and self.moved.high - self.moved.low >= 1:
            lines.append("The table cannot yet tell how far a contact really moves people.")
        elif self.moved is not None:
            estimate, low, high = self.moved
            lines.append(
                f"A full contact has really moved people {estimate:.2g} of the way to the goal "
                f"(90% interval {low:.2g} to {high:.2g}), against a cap of {self.cap:.2g}."
            )
        if self.plan is not None:
            lines.append(f"The next campaign is number {self.done + 1}, at {time_text(self.when)}.")
        return "\n".join([*lines, *self.notes])

    def __repr__(self) -> str:
        return self.summary() if self.plan is None else f"{self.summary()}\n{self.plan!r}"


def continue_campaigns(
    net: Network, data: Observations, options: PlanOptions, opinions: Opinions = None
) -> NextCampaign:
    """Plan what remains, given observations whose `spend` records the campaigns so far.

    The options describe all the campaigns, past ones included: so the same call serves every
    week. Only the last run's campaigns count. `opinions` stand in for the present state of `data`.
    """
    whole = pose(net, data if opinions is None else opinions, options)
    net = whole.situation.net
    when, dates, method = whole.course.timing, options.schedule.dates, options.method
    now, ages, past = _history(data, net)
    done, wait = _place(data, net, when.gaps, dates, now, ages)
    spent = round(float(past.sum(axis=0) @ whole.price), 12)
    left = None if whole.budget is None else round(whole.budget - spent, 12) + 0.0  # Not -0.

    remaining, notes, best = max(len(when.gaps) - done, 0), [], None
    if left is not None and left < -1e-9 * spent:
        notes.append(
            Message(
                "The budget is overspent by {over:,.6g}. Raise it to plan more.",
                "overspent",
                over=-left,
            )
        )
    elif not remaining:
        notes.append(
            Message(
                "All the campaigns are done. Raise their number to plan more.", "campaigns-done"
            )
        )
    elif left is not None and spent > 0 and left <= 1e-9 * spent:
        notes.append(Message("The budget is used up. Raise it to plan more.", "budget-used"))
    else:
        start = _caught_up(
            whole.situation, ages, np.minimum(past * _past_effect(net, past), 1), wait
        )
        rest = replace(when, gaps=when.gaps[done:], objective=whole.course.objective)
        setting = (
            replace(whole.situation, start=start, timing=rest) if done or wait else whole.situation
        )
        best = carry_out(_remainder(whole, setting, past, done, left), method)
        if dates is None and best.shares.any() and not best.shares[0].any():
            best, note = _on_record(best, under_way=done > 0)
            notes.append(note)
    if best is not None and data.topics is None and len(data.runs) > 1:
        notes.append(
            Message(
                "Of the {runs:,} runs, the plan continues the last: {run}.",
                "last-run",
                runs=len(data.runs),
                run=data.runs[-1],
            )
        )
    cap = float(whole.cap[whole.cap > 0].mean()) if whole.cap.any() else 0.0
    moved = None if (measured := MeasuredResponse.of(net, cap)) is None else measured.moved
    times = () if best is None else now + wait + best.times
    labels = tuple(data.clock.label(float(time)) for time in times)
    return NextCampaign(done, remaining, spent, left, labels, best, cap, moved, tuple(notes))


def _on_record(best: Plan, under_way: bool) -> tuple[Plan, Message]:
    """Bring forward the contact that loses least by it, into a first campaign that is empty.

    A table cannot record an empty campaign, so every later run would advise waiting again. Before
    the first campaign, the plan stays the best one, as `plan` gives it.
    """
    problem, dates = best.problem, Option("dates")
    price, room = problem.allowance.price, problem.allowance.per_campaign[0]
    if not (under_way and room) or problem.course.dynamics.irreversible:
        template = (
            "The next campaign is best left empty, and the table cannot record an empty one. "
            "Give {option}, so that later runs know that it has passed."
        )
        return best, Message(template, "empty-campaign", option=dates)
    search, shares = Search(problem), best.shares.copy()
    gains, (later, units) = search.at(shares).gains, np.nonzero(shares)
    moved = np.minimum(shares[later, units], room / np.maximum(price[units], 1e-300))
    k = np.argmin(moved * (gains[later, units] - gains[0, units]))
    shares[later[k], units[k]] -= moved[k]
    shares[0, units[k]] = moved[k]
    plan = package(problem, shares, problem.costs(shares), search.idle.costs, best.bound)
    template = (
        "One contact was brought forward, since the table cannot record an empty campaign. "
        "Waiting would give a cost of {waiting:.4g}: give {option} to allow it."
    )
    return plan, Message(template, "brought-forward", waiting=best.cost, option=dates)


def _past_effect(net: Network, past: Matrix) -> float:
    """Return the real move of recorded contacts, as a multiple of their u."""
    response = correction(net, net.contact_size or float(past.max(initial=0)))
    return 1.0 if response is None else response.effect


def _history(data: Observations, net: Network) -> tuple[float, Vector, Matrix]:
    """Return the latest time, how long before it each campaign was, and what each spent."""
    record = data.campaigns
    runs = data.run_of(record.row)
    # Every topic's run may repeat the one spend, or just one of them may hold it.
    last_runs = [np.flatnonzero(data.run_topic == topic)[-1] for topic in np.unique(data.run_topic)]
    chosen = runs == max(last_runs, key=lambda run: np.count_nonzero(runs == run))
    now = float(max(data.times[data.starts[run + 1] - 1] for run in last_runs))
    past = np.zeros((np.count_nonzero(chosen), len(net.agents)))
    if len(past):
        past[:, locate(net.agents, data.agents, "the observations")] = record.spend[chosen]
    return now, now - data.times[record.row[chosen]] - record.delay[chosen], past


def _place(
    data: Observations, net: Network, gaps: Vector, dates: Dates | None, now: float, ages: Vector
) -> tuple[int, float]:
    """Return how many campaigns are over, and how long it is until the next."""
    done, wait, slack = len(ages), 0.0, 1e-9 * net.period
    if dates is not None:
        from_now = net.unit is not None and isinstance(next(iter(np.ravel(dates))), Real)
        ahead = offsets(dates, net.unit, 0 if from_now else data.clock.label(now))
        passed = (ahead < -slack) | (ahead <= slack - ages.min(initial=np.inf))
        done = max(done, int(passed.sum()))
        wait = ahead[done] if done < len(ahead) else 0.0
    elif 0 < done < len(gaps):
        wait = gaps[done - 1] - ages[-1]
        if np.isinf(wait) and ages[-1] > 0:
            wait = 0.0  # An endless gap means "once opinions have settled", which the user judges.
    if not net.dynamics.continuous and np.isfinite(wait):
        wait = math.ceil(wait / net.period - 1e-9) * net.period
    return done, float(wait) if wait > slack else 0.0


def _caught_up(setting: Situation, ages: Vector, past: Matrix, wait: float) -> Matrix:
    """Return the states expected after `wait`, with the contacts that no sample shows yet."""
    course, net = setting.course, setting.net
    unseen = ages <= 0
    stops = np.append(-ages[unseen], wait)
    if not net.dynamics.continuous:
        stops = np.floor(stops / net.period + 1e-9) * net.period
    states, size = course.states.copy(), course.size
    for span, spend in zip(np.diff(stops, prepend=0), [*past[unseen], np.zeros(size)], strict=True):
        states = course.mover.flow.forward(states, float(span))
        states[:, :size] = net.dynamics.campaign(states[:, :size], spend, course.goal)
    return states.reshape(len(setting.start), -1, net.width).mean(axis=1)


def _remainder(
    whole: Problem, setting: Situation, past: Matrix, done: int, left: float | None
) -> Problem:
    received = past.sum(axis=0)
    full = whole.by_unit(whole.cap)
    return replace(
        whole,
        situation=setting,
        budget=left,
        contacts=None if whole.contacts is None else whole.contacts[done:],
        per_campaign=whole.per_campaign[done:],
        per_person=np.maximum(
            whole.per_person - whole.by_unit(received) / np.where(full > 0, full, 1), 0
        ),
        group_budgets=np.maximum(whole.group_budgets - whole.by_unit(received * whole.price), 0),
    )
