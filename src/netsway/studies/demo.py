"""Simulate a community, hide its network, and see how much of it a user would get back."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import block_diag

from netsway.analysis.influence import influence
from netsway.control.plan import evaluate, plan
from netsway.control.result import Plan
from netsway.data.files import write_table
from netsway.data.observations import Observations
from netsway.data.read import read
from netsway.errors import NetswayError
from netsway.inference.options import FitOptions
from netsway.model.network import Network
from netsway.simulation.graphs import barabasi_albert
from netsway.simulation.simulate import simulate
from netsway.workflow.fitting import FittedTable, fit_table

TABLE, TRUTH, PAGE = "opinions.csv", "true-ties.csv", "report.html"
ADOPTIONS = "adoptions.csv"
DAYS = 365
GOAL, BUDGET, CAP, CAMPAIGNS, GAP, HORIZON = 1, 2.4, 0.2, 3, 7, 14
NAMES = (
    "Ana Ben Chloe Dev Elif Femi Grace Hugo Ines Jon Kira Leo Mei Nadia Omar Priya Quinn Rosa "
    "Sam Tariq Uma Vera Wen Ximena Yusuf Zoe Arjun Bea Cem Dara Emil Freya Gus Hana Ivo Jade"
)


@dataclass(frozen=True, eq=False)
class Demo:
    """What a user would have found, and how it fares on the hidden network."""

    fit: FittedTable
    plan: Plan
    true_ties: int
    recovered: int
    false_ties: int
    ranking: pd.DataFrame
    outcomes: pd.DataFrame


def hidden_community(seed: int = 0) -> Network:
    """Return three circles of twelve, each with its own hubs and views, and a few ties between."""
    random = np.random.default_rng(seed)
    circles = [barabasi_albert(12, 2, random) for _ in range(3)]
    graph = block_diag(circles).toarray()
    following = graph.sum(axis=1)
    for circle in range(3):
        hub = 12 * circle + following[12 * circle : 12 * circle + 12].argmax()
        graph[hub, (12 * (circle + 1) + random.choice(12, 2, replace=False)) % 36] = 1
    # Of two neighbours, the better known is the less likely to listen back.
    graph *= (following[:, None] >= following) | (random.random(graph.shape) < 0.2)
    graph[graph.any(axis=0).argmax(), ~graph.any(axis=0)] = 1
    return Network.from_scipy(
        graph * random.uniform(0.6, 1, graph.shape),
        agents=NAMES.split(),
        dynamics="degroot",
        normalize=True,
        scale=0.45,
        anchor=0.01,
        view=np.repeat([0.3, 0.4, 0.5], 12),
        noise=0.02,
        unit="day",
    )


def new_folder(folder: Path | None) -> Path:
    """Make a folder for the demo's files, without replacing any file that is there."""
    if folder is None:
        names = (Path("netsway-demo" + f"-{number}" * (number > 1)) for number in count(1))
        folder = next(name for name in names if not name.exists())
    for name in (TABLE, ADOPTIONS, TRUTH, PAGE):
        if (folder / name).exists():
            raise NetswayError(
                f"{folder / name} exists, and the demo keeps it. Name another folder."
            )
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def demo_table(seed: int = 0) -> pd.DataFrame:
    """Return a year of the hidden community's opinions, with a row for each."""
    truth = hidden_community(seed)
    start = truth.view + np.random.default_rng(seed).uniform(-0.2, 0.2, len(truth.agents))
    table = pd.DataFrame(
        simulate(truth, DAYS, start=start, seed=seed).to_numpy()[0].round(3),
        pd.date_range("2025-01-01", periods=DAYS, name="date"),
        truth.agents.rename("agent"),
    )
    return table.stack().reset_index(name="opinion")


def run_demo(folder: Path, seed: int = 0) -> Demo:
    """Write the table into `folder`, work from that file alone, and score the result."""
    truth = hidden_community(seed)
    write_table(demo_table(seed), folder / TABLE)
    write_truth(truth, folder)

    data = read(folder / TABLE)
    fit = fit_table(data, FitOptions())
    aim: dict[str, Any] = {"goal": GOAL, "gap": GAP, "horizon": HORIZON}
    planned = plan(fit.network, data, budget=BUDGET, cap=CAP, campaigns=CAMPAIGNS, **aim)

    spends = {
        "this plan": planned.spend,
        "even spread": 0 * planned.spend + BUDGET / planned.spend.size,
        "no campaign": 0 * planned.spend,
    }
    return scored(fit, planned, truth, costs_of(spends, fit.network, truth, data, aim))


def write_truth(truth: Network, folder: Path) -> None:
    write_table(truth.edges()[["source", "target", "weight"]], folder / TRUTH)


def costs_of(
    spends: dict[str, pd.DataFrame],
    fitted: Network,
    truth: Network,
    data: Observations | None,
    aim: dict[str, Any],
) -> pd.DataFrame:
    """Return each spend's cost as the fit expects it, and on the hidden network."""
    costs = [[evaluate(net, data, u, **aim) for net in (fitted, truth)] for u in spends.values()]
    return pd.DataFrame(costs, pd.Index(list(spends), name="spend"), ["expected", "real"])


def scored(fit: FittedTable, planned: Plan, truth: Network, outcomes: pd.DataFrame) -> Demo:
    """Set the fit's ties and ranking beside those of the hidden network."""
    found, real = (
        set(zip(*net.edges().iloc[:, :2].T.to_numpy(), strict=True)) for net in (fit.network, truth)
    )
    ours, theirs = (influence(net, planned.horizon) for net in (fit.network, truth))
    ranking = ours.assign(real=theirs["influence"])
    return Demo(fit, planned, len(real), len(found & real), len(found - real), ranking, outcomes)
