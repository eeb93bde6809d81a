"""Opinions over time."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter, DateLocator

from netsway.arrays import Array
from netsway.views.style import BLUE, GREY, INK, PALETTE, colour, literal, tidy

MOST_LINES = 200  # More only fill the same band, and make the figure heavy.


def draw_series(
    ax: Axes,
    times: Any,
    values: Array,
    *,
    names: Sequence[Any] | None = None,
    campaigns: Iterable[Any] = (),
    goal: float | None = None,
) -> None:
    """Draw a line for each column of `values` (time, agents). A few are named; many get a mean."""
    values = np.asarray(values).reshape(len(times), -1)
    count = values.shape[1]
    if count <= len(PALETTE):
        for agent in range(count):
            name = None if names is None else literal(names[agent])
            ax.plot(times, values[:, agent], color=colour(agent), linewidth=1.4, label=name)
    else:
        shown = np.unique(np.linspace(0, count - 1, MOST_LINES).astype(int))
        faint = float(np.clip(8 / len(shown), 0.08, 0.6))
        ax.plot(times, values[:, shown], color=BLUE, linewidth=0.8, alpha=faint)
        ax.plot(times, known_mean(values), color=INK, linewidth=2, label="mean")
    mark_times(ax, campaigns, "campaign")
    if goal is not None:
        ax.axhline(goal, color=INK, linewidth=1, linestyle="--", label="goal")
    finish_series(ax, "opinion")


def known_mean(values: Array) -> Array:
    """Return the mean of each row's known values, or NaN where there are none."""
    known = (~np.isnan(values)).sum(axis=1)
    return np.nansum(values, axis=1) / np.where(known, known, np.nan)


def mark_times(ax: Axes, times: Iterable[Any], name: str) -> None:
    """Draw an upright line at each time, with one entry in the legend."""
    for place, time in enumerate(times):
        ax.axvline(time, color=GREY, linewidth=1, linestyle=":", label=None if place else name)


def finish_series(ax: Axes, up: str, across: str = "time") -> None:
    """Name the axes, shorten any dates, and set the legend above the lines."""
    locator = ax.xaxis.get_major_locator()
    if isinstance(locator, DateLocator):
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        across = ""
    tidy(ax, across, up)
    if ax.get_legend_handles_labels()[0]:
        place: dict[str, Any] = (
            {} if ax.get_title() else {"loc": "lower left", "bbox_to_anchor": (0, 1)}
        )
        ax.legend(
            frameon=False, fontsize="small", ncols=4, columnspacing=1.2, handlelength=1.6, **place
        )
