"""A network as discs and arrows. An arrow points from the source to the listener.

A negative tie has a colour of its own, and a delayed one is dashed.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike

from netsway.arrays import Indices, Vector
from netsway.model.network import Network
from netsway.views.layout import place
from netsway.views.style import INK, OPPOSED, colour, literal

MOST_AGENTS = 500  # The layout visits every pair. Of a larger network, the top ones are drawn.
TOP_AGENTS = 200
MOST_ARROWS = 900  # More would hide the people under them.
DOUBTFUL = 0.2  # Ties less probable than this are left out.
EDGE = 1.2  # Half the width of the drawing; the agents lie within 1.


def draw_network(
    ax: Axes,
    net: Network,
    *,
    groups: pd.Series | ArrayLike | None = None,
    sizes: pd.Series | ArrayLike | None = None,
    positions: pd.DataFrame | None = None,
    labels: int = 12,
) -> pd.DataFrame:
    """Draw the network, and return x, y and radius for each agent drawn.

    `groups` sets the colours and `sizes` the discs' areas; each is a Series by agent, or an array.
    The `labels` largest are named. Past 500 agents, only the 200 largest are drawn. To lay two
    drawings out alike, pass what the first returned as `positions`.
    """
    size = pd.Series(1.0 if sizes is None else sizes, net.agents, float).fillna(0).clip(lower=0)
    rank = group_ranks(pd.Series(0 if groups is None else groups, net.agents))
    edges = pd.concat([net.edges(min_probability=DOUBTFUL), loud_voices(net)])
    if positions is not None:
        size = size.loc[positions.index]
    elif len(size) > MOST_AGENTS:
        size = size.nlargest(TOP_AGENTS)
    return draw_graph(ax, edges, size, rank.loc[size.index].to_numpy(), positions, labels)


def loud_voices(net: Network) -> pd.DataFrame:
    """Return, as ties, the pull of each speaker who makes up much of what the crowd says."""
    loud = max(0.1, 3 / len(net.agents))  # Among a few, an equal voice is already a tenth.
    terms = {} if net.uncertainty is None else net.uncertainty.terms
    chance = (terms.get("loudness", net.loudness[None]) > loud).mean(axis=0)
    pairs = np.meshgrid(np.flatnonzero(chance >= DOUBTFUL), np.flatnonzero(net.openness))
    source, target = (end[pairs[0] != pairs[1]] for end in pairs)
    return pd.DataFrame(
        {
            "source": net.agents[source],
            "target": net.agents[target],
            "weight": net.loudness[source] * net.openness[target],
            "probability": chance[source],
        }
    )


def group_ranks(groups: pd.Series) -> pd.Series:
    """Number the groups from 0, the largest first, as the colours go. One who is alone gets -1."""
    sizes = groups.value_counts(sort=False)
    if groups.dtype.kind in "iuf":  # Groups of one size keep the order of their numbers.
        sizes = sizes.sort_index()
    sizes = sizes.sort_values(ascending=False, kind="stable")
    return pd.Series(sizes.index[sizes > 1].get_indexer(groups), index=groups.index)


def draw_graph(
    ax: Axes,
    edges: pd.DataFrame,
    sizes: pd.Series,
    ranks: Indices,
    positions: pd.DataFrame | None = None,
    labels: int = 12,
) -> pd.DataFrame:
    """Draw the discs that `sizes` lists, and the rows of `edges` that join two of them."""
    discs = place_discs(edges, sizes, ranks, positions)
    spots, radii = discs[["x", "y"]].to_numpy(), discs["radius"].to_numpy()
    edges, source, target, strength = _among(edges, sizes.index)

    ax.set(xlim=(-EDGE, EDGE), ylim=(-EDGE, EDGE), aspect="equal")
    ax.set_axis_off()
    drawn = np.argsort(-strength, kind="stable")[:MOST_ARROWS]
    if len(drawn):
        _arrows(ax, discs, source[drawn], target[drawn], edges.iloc[drawn])
    circles = EllipseCollection(
        2 * radii,
        2 * radii,
        np.zeros(len(discs)),
        units="xy",
        offsets=spots,
        offset_transform=ax.transData,
        facecolors=[colour(rank) for rank in ranks],
        edgecolors="white",
        linewidths=0.6,
        zorder=2,
    )
    ax.add_collection(circles, autolim=False)
    # A name goes on the side where it hides fewer arrowheads, or else away from the middle.
    rise = np.sin(np.angle((spots[source] - spots[target]) @ [1, 1j]))[drawn]
    side = 1e-3 * spots[:, 1] - np.bincount(target[drawn], rise, len(discs))
    named = np.argsort(-sizes.to_numpy(float), kind="stable")[:labels]
    _names(ax, discs.assign(side=side).iloc[named])
    return discs


def place_discs(
    edges: pd.DataFrame, sizes: pd.Series, ranks: Indices, positions: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return x, y and radius for each disc that `sizes` lists."""
    radii = _radii(sizes.to_numpy(float))
    if positions is None:
        _, source, target, strength = _among(edges, sizes.index)
        pull = np.zeros((len(sizes), len(sizes)))
        pull[source, target] = strength
        spots = place(pull, np.unique(ranks, return_inverse=True)[1], radii)
    else:
        spots = positions[["x", "y"]].to_numpy(float)
    return pd.DataFrame({"x": spots[:, 0], "y": spots[:, 1], "radius": radii}, index=sizes.index)


def _among(edges: pd.DataFrame, names: pd.Index) -> tuple[pd.DataFrame, Indices, Indices, Vector]:
    """Return the ties that join two of `names`, the places of their ends, and their strength."""
    source, target = (names.get_indexer(edges[end]) for end in ("source", "target"))
    within = (source >= 0) & (target >= 0)
    weight, probability = edges[["weight", "probability"]].to_numpy(float)[within].T
    return edges[within], source[within], target[within], np.abs(weight) * probability


def _radii(sizes: Vector) -> Vector:
    """Areas follow the sizes, but no disc may crowd out the rest or be too small to see."""
    usual = min(0.3 / np.sqrt(len(sizes)), 0.07)
    relative = sizes / sizes.mean() if sizes.any() else np.ones_like(sizes)
    radii = usual * np.sqrt(relative)
    return np.maximum(radii * min(1, 0.11 / radii.max()), 0.45 * usual)


def _arrows(
    ax: Axes, discs: pd.DataFrame, source: Indices, target: Indices, ties: pd.DataFrame
) -> None:
    spots, radii = discs["x"].to_numpy() + 1j * discs["y"].to_numpy(), discs["radius"].to_numpy()
    along = np.exp(1j * np.angle(spots[target] - spots[source]))
    width = float(np.clip(0.05 / np.sqrt(len(source)), 0.0028, 0.011))
    aside = 1.3j * width * along  # So that a tie and its return do not hide each other.
    start = spots[source] + along * radii[source] + aside
    reach = spots[target] - along * radii[target] + aside - start
    boldest = np.clip(8 / np.sqrt(len(source)), 0.25, 0.8)
    tints = to_rgba_array(
        np.where(ties["weight"] < 0, OPPOSED, INK),
        alpha=boldest * ties["probability"].to_numpy(float).clip(0, 1),
    )
    if "delay" in ties:  # A delayed tie is a dashed line that leads up to a short arrow.
        late = (ties["delay"] > 0).to_numpy()
        shaft = along * np.maximum(np.abs(reach) - 10 * width, 0) * late
        ends = np.column_stack([start, start + shaft])[late]
        dashes = LineCollection(
            list(np.stack([ends.real, ends.imag], axis=-1)),
            colors=tints[late],
            linewidths=width / _per_point(ax),
            linestyles="dashed",
            zorder=1,
        )
        ax.add_collection(dashes, autolim=False)
        start, reach = start + shaft, reach - shaft
    ax.quiver(
        start.real,
        start.imag,
        reach.real,
        reach.imag,
        color=tints,
        angles="xy",
        scale_units="xy",
        scale=1,
        units="xy",
        width=width,
        headwidth=5.5,
        headlength=8,
        headaxislength=7,
        zorder=1,
    )


def _per_point(ax: Axes) -> float:
    """Return the length of a typographic point in the drawing's own units."""
    return float(2 * EDGE / (min(ax.bbox.size) * 72 / ax.figure.dpi))


def _names(ax: Axes, discs: pd.DataFrame) -> None:
    """Name each disc above or below it, unless an earlier name is in the way of both."""
    per_point = _per_point(ax)
    height = 13 * per_point
    taken: list[tuple[float, float, float]] = []
    for name, x, y, radius, side in discs.itertuples():
        text = literal(name, 20)
        half = 3 * per_point * (len(text) + 1)
        across = float(np.clip(x, half - EDGE, EDGE - half))
        offset = np.copysign(radius + height / 2, side)
        for up in (y + offset, y - offset):
            if all(abs(across - a) > half + h or abs(up - u) > height for a, u, h in taken):
                taken.append((across, up, half))
                backing = {"boxstyle": "round,pad=0.1", "fc": "white", "ec": "none", "alpha": 0.8}
                ax.text(
                    across, up, text, size=10, color=INK, ha="center", va="center", bbox=backing
                )
                break
