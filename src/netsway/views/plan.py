"""A plan: the path of opinions, the return on a budget, and the usual rules."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from netsway.control.result import Plan
from netsway.control.trajectory import trajectory
from netsway.views.aim import Aim
from netsway.views.influence import draw_bars
from netsway.views.series import finish_series, mark_times
from netsway.views.style import BLUE, GREY, INK, ORANGE, tidy


def draw_plan(ax: Axes, plan: Plan) -> None:
    """Draw the distance from the goal over time, with the plan and without."""
    if np.isinf(plan.gaps).any():  # No time axis is that long.
        costs = {"cost": [plan.cost, plan.cost_without]}
        draw_rules(ax, pd.DataFrame(costs, ["this plan", "no campaign"]))
        return
    path = trajectory(plan)
    ax.plot(path["time"], path["without"], color=ORANGE, linestyle="--", label="no campaign")
    _line_with_band(ax, path["time"], path, "distance", "with the plan")
    mark_times(ax, plan.times, "campaign")
    unit = plan.network.unit
    finish_series(
        ax, Aim.of(plan).measure, f"{f'{unit}s' if unit else 'time'} since the first campaign"
    )


def draw_budgets(ax: Axes, curve: pd.DataFrame, plan: Plan) -> None:
    """Draw a table from `budget_curve`, and mark the plan on it."""
    _line_with_band(ax, curve.index, curve, "cost", "best plan")
    contacts = plan.problem.contacts
    size = plan.spent if contacts is None else contacts.max()
    ax.locator_params(axis="x", integer=contacts is not None)
    ax.plot(size, plan.cost, "o", color=INK, label="this plan")
    finish_series(ax, Aim.of(plan).measure, "budget" if contacts is None else "contacts a campaign")


def draw_rules(ax: Axes, rules: pd.DataFrame) -> None:
    """Draw how much nearer the goal each row of `usual_rules` ends than with no campaign."""
    gains = pd.DataFrame({"gain": rules["cost"].iloc[-1] - rules["cost"].iloc[:-1]})
    draw_bars(ax, gains, "gain", [BLUE] + [GREY] * (len(gains) - 1))
    tidy(ax, "gain over no campaign")


def _line_with_band(
    ax: Axes, across: pd.Index, table: pd.DataFrame, column: str, name: str
) -> None:
    ax.plot(across, table[column], color=BLUE, linewidth=2, label=name)
    if (table["low"] < table["high"]).any():
        ax.fill_between(across, table["low"], table["high"], color=BLUE, alpha=0.18, linewidth=0)
