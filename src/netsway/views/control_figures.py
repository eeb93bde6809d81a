"""Figures 1 to 4 of the control paper, redrawn with our default beside the paper's method."""

import numpy as np
from matplotlib.figure import Figure

from netsway.studies.control import DEFAULT, PLAIN, RANDOM, SPARSE, ControlExample, ControlStudy
from netsway.studies.control_trials import GOAL, PAPER
from netsway.views.network import draw_network
from netsway.views.series import draw_series
from netsway.views.style import BLUE, GREY, INK, ORANGE, figure, tidy

ERROR = "largest error of the learned influence"


def control_figures(study: ControlStudy) -> dict[str, Figure]:
    """Return the figures, by the stem of their file's name."""
    return {
        "control-figure-1": _example(study.example),
        "control-figure-2": _excess_by_error(study, PLAIN),
        "control-figure-3": _excess_by_error(study, SPARSE),
        "control-figure-4": _errors_by_control(study),
    }


def _example(example: ControlExample) -> Figure:
    sheet, (first, *others) = figure(1, 1 + len(example.opinions), (17, 3.8))
    draw_network(first, example.network, sizes=example.influence, labels=5)
    first.set_title("the graph, sized by influence")
    campaigns = PAPER.gap * np.arange(1, PAPER.campaigns + 1)
    for ax, (name, opinions) in zip(others, example.opinions.items(), strict=True):
        ax.set(title=f"{name}: {example.costs[name]:.3f} from the goal", ylim=(-0.03, 1.03))
        draw_series(ax, opinions.index, opinions.to_numpy(), campaigns=campaigns, goal=GOAL)
        ax.legend(loc="lower right", frameon=False, fontsize="small").set_visible(ax is others[0])
    return sheet


def _excess_by_error(study: ControlStudy, method: str) -> Figure:
    sheet = Figure(figsize=(6.4, 5.4), layout="constrained")
    grid = sheet.add_gridspec(2, 2, width_ratios=(6, 1), height_ratios=(1, 6))
    ax = sheet.add_subplot(grid[1, 0])
    top, side = sheet.add_subplot(grid[0, 0], sharex=ax), sheet.add_subplot(grid[1, 1], sharey=ax)
    graphs = {name: study.by_graph(name) for name in (method, DEFAULT)}
    bins = {
        column: np.histogram_bin_edges([each[column] for each in graphs.values()], 30).tolist()
        for column in ("error", "excess")
    }
    for (name, points), colour in zip(graphs.items(), (BLUE, ORANGE), strict=True):
        ax.scatter(points["error"], points["excess"], 14, colour, alpha=0.6, lw=0, label=name)
        top.hist(points["error"], bins["error"], color=colour, alpha=0.6)
        side.hist(
            points["excess"], bins["excess"], color=colour, alpha=0.6, orientation="horizontal"
        )
    top.set_axis_off()
    side.set_axis_off()
    error, excess = graphs[method].loc[study.example.graph, ["error", "excess"]]
    ax.scatter(error, excess, 90, "none", edgecolors=INK, label="the graph of Figure 1")
    tidy(ax, ERROR, "excess over the known-graph optimum")
    ax.legend(frameon=False, fontsize="small", loc="upper left")
    return sheet


def _errors_by_control(study: ControlStudy) -> Figure:
    sheet, ax = figure(size=(6.4, 4))
    names = {PLAIN: "GLO, learned control", RANDOM: RANDOM, DEFAULT: DEFAULT}
    errors = [study.by_graph(method)["error"] for method in names]
    bins = np.histogram_bin_edges(errors, 25)
    for name, error, colour in zip(names.values(), errors, (BLUE, GREY, ORANGE), strict=True):
        label = f"{name}: mean {error.mean():.3f}"
        ax.hist(error, bins, histtype="step", color=colour, linewidth=2, alpha=0.8, label=label)
    tidy(ax, ERROR, "graphs")
    ax.legend(frameon=False, fontsize="small")
    return sheet
