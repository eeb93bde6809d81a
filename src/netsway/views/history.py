"""What was observed, and when the network changed."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from netsway.data.observations import Observations
from netsway.views.series import MOST_LINES, draw_series, finish_series, known_mean, mark_times
from netsway.views.style import BLUE, GREY, ORANGE, PALETTE, literal, tidy

MOST_POINTS = 20_000  # Over all lines, since a page holds every point as text.
_MOST_TIMES = 1000  # About a point for each pixel of a chart's width.
_MOST_CAMPAIGNS = 50  # More upright lines would hide the opinions.


def draw_observations(
    ax: Axes, data: Observations, *, run: int = -1, changes: Iterable[Any] = ()
) -> None:
    """Draw one run, by default the last. For many yes/no agents, draw the share that says yes."""
    data = data.select(runs=run)
    shares = data.binary and len(data.agents) > len(PALETTE)
    lines = 1 if shares or data.words is not None else min(len(data.agents), MOST_LINES)
    spaced = np.linspace(0, len(data.times) - 1, min(MOST_POINTS // lines, _MOST_TIMES))
    rows = np.unique(spaced.round().astype(int))
    times, values = data.clock.labels(data.times[rows]), data.values[rows].astype(float)
    campaigns = data.spend.index[-_MOST_CAMPAIGNS:] if len(data.campaigns) else ()
    for place, time in enumerate(changes):
        ax.axvline(time, color=ORANGE, linewidth=2, label=None if place else "the ties changed")
    if data.words is not None:
        _draw_words(ax, times, values, data.words)
        mark_times(ax, campaigns, "campaign")
        finish_series(ax, "share choosing the word")
    elif shares:
        ax.plot(times, known_mean(values), color=BLUE, linewidth=1.2)
        mark_times(ax, campaigns, "campaign")
        finish_series(ax, "share saying yes" if data.events is None else "share who have adopted")
    else:
        draw_series(ax, times, values, names=data.agents, campaigns=campaigns)
    if times.dtype.kind == "i":
        ax.locator_params(axis="x", integer=True)


def _draw_words(ax: Axes, times: pd.Index, codes: np.ndarray, words: pd.Index) -> None:
    """Draw the share of each of the commonest words, and of all the others together."""
    uses = np.bincount(codes[codes == codes].astype(int), minlength=len(words))
    common = np.argsort(-uses, kind="stable")[: min(len(PALETTE) - 1, np.count_nonzero(uses))]
    gaps = 0 * codes
    for place, word in enumerate(common):
        share = known_mean((codes == word) + gaps)
        ax.plot(times, share, color=PALETTE[place], linewidth=1.4, label=literal(words[word], 20))
    if rest := np.count_nonzero(uses) - len(common):
        share = known_mean(~np.isin(codes, common) + gaps)
        ax.plot(times, share, color=GREY, linewidth=1.2, label=f"{rest:,} more")


def draw_changes(ax: Axes, edges: pd.DataFrame, *, top: int = 15) -> None:
    """Draw an arrow from the weight before to the weight after, for the largest changes."""
    largest = (edges["after"] - edges["before"]).abs().reset_index(drop=True).nlargest(top)
    shown = edges.iloc[np.sort(largest.index)]
    names = []
    for row, tie in enumerate(shown.itertuples()):
        tint = BLUE if tie.after > tie.before else ORANGE
        ax.plot([tie.before, tie.after], [row, row], color=tint)
        ax.plot(tie.before, row, "o", color=GREY, markersize=4)
        ax.plot(tie.after, row, ">" if tie.after > tie.before else "<", color=tint)
        when = f"{literal(tie.time)}: " * (edges["time"].nunique() > 1)
        names.append(f"{when}{literal(tie.source, 14)} → {literal(tie.target, 14)}")
    ax.set_yticks(range(len(names)), names)
    ax.invert_yaxis()
    tidy(ax, "weight, before and after" if names else "no tie changed")
