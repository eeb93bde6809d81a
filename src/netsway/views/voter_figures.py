"""The figures of the voter paper, redrawn from a study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from netsway.studies.voter import DELAY, VoterExample, VoterStudy
from netsway.studies.voter_chain import ChainResult
from netsway.views.network import draw_network
from netsway.views.series import draw_series, finish_series
from netsway.views.style import BLUE, GREY, PALETTE, colour, figure, tidy


def voter_figures(study: VoterStudy) -> dict[str, Figure]:
    """Return the figures, by the stem of a file name."""
    influence, positions = _influence(study.example)
    return {
        "voter-density": _density(study.density),
        "voter-influence": influence,
        "voter-chain": _chain(study.chain),
        "voter-peaks": _peaks(study.example),
        "voter-topology": _topology(study.example, positions),
        "voter-communities": _communities(study.example),
    }


def _density(density: pd.Series) -> Figure:
    sheet, ax = figure(size=(8, 3))
    draw_series(ax, density.index, density.to_numpy())
    tidy(ax, "step", "share of 200 agents voting 1")
    return sheet


def _influence(example: VoterExample) -> tuple[Figure, pd.DataFrame]:
    sheet, (left, middle, right) = figure(1, 3, (13, 4.4))
    ranks = example.ranks
    above_least = ranks["forcing"] - ranks["forcing"].min()
    positions = draw_network(left, example.network, sizes=above_least, labels=5)
    draw_network(middle, example.network, sizes=ranks["information"], positions=positions, labels=5)
    left.set_title("Reach of a forced vote, above the least")
    middle.set_title(f"Multi-information, delay {DELAY}, transient")
    right.scatter(ranks["forcing"], ranks["information"], color=BLUE, s=18)
    right.set_yscale("log")
    tidy(right, "reach of a forced vote", "multi-information (nats)")
    return sheet, positions


def _chain(chain: ChainResult) -> Figure:
    sheet, (left, middle, right) = figure(1, 3, (13, 4))
    for rank, noise in enumerate(chain.exact):
        left.plot(chain.exact[noise], color=colour(rank), linewidth=1, label=f"ε = {noise:g}")
        left.plot(chain.simulated[noise], ".", color=colour(rank), markersize=4)
        middle.semilogy(chain.information[noise], ".-", color=colour(rank))
    finish_series(left, "chance of a 1: exact line, simulated dots", "agent")
    tidy(middle, "distance, and delay", "delayed information (nats)")
    decays = chain.table.set_index("published 1/ℓ")
    right.plot(decays["information decay λ"], "o", color=BLUE, label="simulated")
    right.plot(decays["exact λ"], color=BLUE, label="exact")
    right.plot(decays["exact λ, no self-ties"], color=GREY, label="exact, no self-ties")
    right.legend(frameon=False, fontsize="small")
    right.set(xlim=0, ylim=0)
    tidy(right, "1/ℓ", "decay rate of information, λ")
    return sheet


def _peaks(example: VoterExample) -> Figure:
    sheet, (upper, lower) = figure(2, 1, (8, 6))
    agents, peaks = example.network.agents, example.peaks
    upper.plot(agents, example.steady_multi, ".-", color=BLUE, linewidth=0.8)
    tidy(upper, "agent", "steady multi-information, delay 2")
    edges = example.network.edges()
    near = [peaks.name, *edges["target"][edges["source"] == peaks.name]]
    lower.plot(agents, peaks, ".-", color=GREY, linewidth=0.8)
    lower.plot(near, peaks[near], "o", color=BLUE, label="itself and its neighbours")
    finish_series(lower, f"information from agent {peaks.name}, delay 1", "agent")
    return sheet


def _topology(example: VoterExample, positions: pd.DataFrame) -> Figure:
    sheet, axes = figure(1, len(example.found), (13, 4.8))
    truth = example.network.to_scipy().toarray() > 0
    spots = positions.loc[example.network.agents, ["x", "y"]].to_numpy()
    for ax, (regime, network) in zip(axes, example.found.items(), strict=True):
        found = network.to_scipy().toarray() > 0
        draw_network(ax, example.network, positions=positions, labels=0)
        for name, wrong, style, shade in (
            ("missed", truth & ~found, "--", PALETTE[5]),
            ("added", found & ~truth, "-", PALETTE[3]),
        ):
            ends = spots[np.argwhere(np.triu(wrong))]
            path = np.concatenate([ends, np.full((len(ends), 1, 2), np.nan)], axis=1).reshape(-1, 2)
            ax.plot(*path.T, style, color=shade, zorder=1.5, label=f"{len(ends)} {name}")
        ax.set_title(regime.capitalize())
        ax.legend(frameon=False, loc="lower center", ncols=2)
    return sheet


def _communities(example: VoterExample) -> Figure:
    sheet, axes = figure(1, len(example.groups), (13, 4.6))
    for ax, (count, labels) in zip(axes, example.groups.items(), strict=True):
        sizes = example.ranks["information"]
        draw_network(ax, example.network, groups=labels, sizes=sizes, labels=count)
        ax.set_title(f"{count} communities around their seeds")
    return sheet
