"""Influence as bars, with intervals."""

import pandas as pd
from matplotlib.axes import Axes

from netsway.views.style import BLUE, GREY, INK, literal, tidy
from netsway.views.words import percent


def draw_influence(ax: Axes, table: pd.DataFrame, *, top: int = 12) -> None:
    """Draw the `top` agents of an influence table, against the share that all would have alike."""
    best = table.nlargest(top, "influence")
    draw_bars(ax, best, "influence", BLUE)
    ax.axvline(1 / len(table), color=GREY, linestyle=":", label="an equal share")
    ax.xaxis.set_major_formatter(lambda share, _: percent(share))
    ax.legend(frameon=False, fontsize="small", loc="lower left", bbox_to_anchor=(0, 1))
    tidy(ax, "share of the influence")


def draw_bars(ax: Axes, table: pd.DataFrame, column: str, colours: str | list[str]) -> None:
    """Draw a bar for each row, from the top down, and any line from `low` to `high`."""
    rows = range(len(table))
    ax.barh(rows, table[column], height=0.65, color=colours)
    if "low" in table and (table["low"] < table["high"]).any():
        ax.hlines(rows, table["low"], table["high"], color=INK, linewidth=1.3)
    ax.set_yticks(rows, [literal(name) for name in table.index])
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=4, steps=[1, 2, 5, 10])
