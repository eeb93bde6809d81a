"""The experiments of Gogianu, Buşoniu and Morărescu, by their method and by our default."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Matrix
from netsway.control.simulated import SimulatedSystem
from netsway.control.water_filling import water_fill
from netsway.data.observations import Observations
from netsway.model.network import Network
from netsway.runtime.pool import announce, progress
from netsway.runtime.source import FINGERPRINT
from netsway.studies.control_trials import (
    GOAL,
    PAPER,
    Method,
    Setting,
    Trial,
    default_method,
    paper_method,
    random_plan,
    run_trials,
    spend_of,
    uniform_network,
)

QUICK, FULL = (50, 2), (500, 10)  # Graphs, and runs on each.
PLAIN, SPARSE, RANDOM, DEFAULT = "GLO, λ=0", "GLO, λ=0.5", "GLO, random control", "default"
UNIFORM = "uniform graph"
NOISES = (0.01, 0.05)  # The paper gives none. At the start, opinions are 0.07 apart.
PENALTIES = (0.0, 0.01, 0.1, 0.5)
STATISTICS = {"min": 0.0, "max": 1.0, "mean": None, "median": 0.5, "Q3": 0.75}

# The paper's own figures: its Table I, its timing series, and its Figure 1.
PUBLISHED_EXCESS = {
    0.01: (0.030, 0.258, 0.098, 0.069, 0.153),
    0.1: (0.025, 0.253, 0.098, 0.068, 0.152),
    0.5: (0.026, 0.248, 0.089, 0.065, 0.113),
}
PUBLISHED_SECONDS = {15: 13.1, 30: 13.1, 60: 16.3, 120: 35.3, 240: 95.6}
PUBLISHED_EXAMPLE = {"known graph": 0.315, "learned graph": 0.341}


@dataclass(frozen=True, eq=False)
class ControlExample:
    """One trial in detail. By kind of control: the true opinions over time, and the cost."""

    graph: int
    network: Network
    influence: pd.Series
    opinions: dict[str, pd.DataFrame]
    costs: dict[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class ControlStudy:
    """`trials` has a row for each graph, run and method; `seconds` one for each network size."""

    trials: pd.DataFrame
    seconds: pd.DataFrame
    example: ControlExample
    single: pd.DataFrame  # The trials of Theorem 1 with one campaign.
    noisy: pd.DataFrame  # The trials with errors of observation, whose deviation is `noise`.

    def by_graph(self, method: str) -> pd.DataFrame:
        """Return each graph's mean excess and error under one method."""
        chosen = self.trials[self.trials["method"] == method]
        return chosen.groupby("graph")[["excess", "error"]].mean()

    @property
    def excess(self) -> pd.DataFrame:
        """Table I: statistics over the graphs of the excess over the known-graph optimum."""
        ours, rows = _statistics(self.by_graph(DEFAULT)["excess"]), []
        for penalty in PENALTIES:
            published = PUBLISHED_EXCESS.get(penalty, [np.nan] * len(STATISTICS))
            theirs = _statistics(self.by_graph(_glo_name(penalty))["excess"])
            rows += [
                (f"{penalty:g}", *row)
                for row in zip(STATISTICS, published, theirs, ours, strict=True)
            ]
        return pd.DataFrame(
            rows, columns=["λ", "statistic", "published", "paper's method", DEFAULT]
        )

    @property
    def by_leader(self) -> pd.DataFrame:
        """Each learner's mean excess, on all graphs and on those with and without a leader."""
        trials = self.trials[self.trials["method"] != RANDOM]
        parts = {"all graphs": trials, "with a leader": trials[trials["leader"]]}
        parts["without"] = trials[~trials["leader"]]
        means = {
            name: part.groupby("method", sort=False)["excess"].mean()
            for name, part in parts.items()
        }
        return pd.DataFrame(means).reindex(trials["method"].unique()).reset_index()

    @property
    def by_noise(self) -> pd.DataFrame:
        """The mean error and excess under each noise, and their change from the same graphs' own.

        The standard errors are those of the mean change, over graphs.
        """
        rows = []
        for method in (PLAIN, DEFAULT):
            clean = self.by_graph(method)
            rows.append({"method": method, "noise": 0.0, **clean.mean()})
            for noise, trials in self.noisy[self.noisy["method"] == method].groupby("noise"):
                graphs = trials.groupby("graph")[list(clean)].mean()
                row = {"method": method, "noise": noise, **graphs.mean()}
                for name, change in (graphs - clean).items():
                    row |= {f"change in {name}": change.mean(), f"se, {name}": change.sem()}
                rows.append(row)
        return pd.DataFrame(rows)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The study's tables, by title."""
        costs, errors = self.example.costs, self.trials.groupby("method")["error"].mean()
        example = {
            "graph": ["known", "learned"],
            "published": list(PUBLISHED_EXAMPLE.values()),
            "paper's method": [costs["known graph"], costs["paper's method"]],
            DEFAULT: [np.nan, costs[DEFAULT]],
        }
        several = self.trials[self.trials["method"] == PLAIN]
        theorem = [
            (campaigns, len(part), _holds(part).mean(), part["excess"].mean(), part["bound"].mean())
            for campaigns, part in ((1, self.single), (PAPER.campaigns, several))
        ]
        return {
            "Table I: excess over the known-graph optimum": self.excess,
            "Mean excess, beside a learner that ignores the data": self.by_leader,
            "Seconds to learn one network": self.seconds,
            "Figure 1: final distance from the goal, on one graph": pd.DataFrame(example),
            "Figure 4: error of the learned influence": (
                errors[[PLAIN, RANDOM, DEFAULT]].rename("mean error").reset_index()
            ),
            "Noisy observations, published as no gain in learning": self.by_noise,
            "Theorem 1, under the paper's method": pd.DataFrame(
                theorem, columns=["campaigns", "trials", "share held", "mean excess", "mean bound"]
            ),
        }

    @property
    def notes(self) -> tuple[str, ...]:
        return (
            f"{self.trials['graph'].nunique():,} graphs, {self.trials['run'].nunique()} runs each; "
            f"the paper has {FULL[0]} and {FULL[1]}. The median known-graph optimum is "
            f"{self.trials['optimum'].median():.3f}, and {self.trials['leader'].mean():.0%} of the "
            "graphs have a leader, who listens to nobody.",
            "Both methods are told the dynamics and the listening rate. The default has no λ, and "
            "may beat water-filling on the known graph slightly, which gives an excess below zero.",
            "The published seconds are from the authors' machine.",
        )

    def __repr__(self) -> str:
        means = self.trials.groupby("method")["excess"].mean()
        return (
            f"ControlStudy({self.trials['graph'].nunique():,} graphs, mean excess "
            f"{means[PLAIN]:.3f} by GLO at λ=0 and {means[DEFAULT]:.4f} by default)"
        )


def study_control(
    *,
    full: bool = False,
    graphs: int | None = None,
    runs: int | None = None,
    sizes: tuple[int, ...] = tuple(PUBLISHED_SECONDS),
    seed: int = 0,
    store: str | Path | None = None,
    workers: int | None = None,
    client: Any = None,
) -> ControlStudy:
    """Run the paper's experiments, at a quick size or, if `full`, at the paper's.

    Finished graphs are kept under the folder `store`, if given, so that a second call with the
    same runs, seed and code resumes the first. `sizes` are the numbers of agents that are timed.
    """
    usual_graphs, usual_runs = FULL if full else QUICK
    graphs = usual_graphs if graphs is None else graphs
    runs = usual_runs if runs is None else runs
    methods = {_glo_name(penalty): paper_method(penalty) for penalty in PENALTIES}
    methods[UNIFORM] = Method(uniform_network, water_fill, seeded=False)
    methods |= {RANDOM: paper_method(planner=random_plan), DEFAULT: default_method()}
    folder = None if store is None else Path(store, f"{FINGERPRINT}-seed{seed}-runs{runs}")
    run = partial(run_trials, graphs=graphs, runs=runs, seed=seed, workers=workers, client=client)
    trials = run(methods, store=folder and folder / "loop")
    single = run(
        {PLAIN: methods[PLAIN]}, Setting(budget=1, campaigns=1), store=folder and folder / "single"
    )
    rivals = {name: methods[name] for name in (PLAIN, DEFAULT)}
    noisy = pd.concat(
        run(rivals, Setting(noise=noise), store=folder and folder / f"noise{noise}").assign(
            noise=noise
        )
        for noise in NOISES
    )
    # As in the paper, the example is where its method does best. Tasks easier than the median
    # are passed over, or the winner would be a graph whose leader starts at the goal.
    first = trials[(trials["method"] == PLAIN) & (trials["run"] == 0)].set_index("graph")
    best = int(first["excess"][first["optimum"] >= first["optimum"].median()].idxmin())
    seconds = []
    for agents in sizes:
        with progress(None):
            measured = learning_seconds(agents, seed, workers)
        seconds.append((agents, PUBLISHED_SECONDS.get(agents, np.nan), *measured))
        announce("Timing", len(seconds), len(sizes))
    timing = pd.DataFrame(seconds, columns=["agents", "published", "paper's method", DEFAULT])
    return ControlStudy(trials, timing, _example(best, seed), single, noisy)


def loop_observations(agents: int, seed: int) -> Observations:
    """Return all that a loop has seen by its last campaign, here under random control."""
    trial = Trial(Setting(agents=agents, budget=agents / 5), seed, graph=0)
    return trial.steer(Method(lambda _: trial.net, random_plan, seeded=False))[1].observations()


def learning_seconds(agents: int, seed: int, workers: int | None = None) -> list[float]:
    """Return the wall time of one GLO fit and of one default inference, once both are compiled."""
    data, seconds = loop_observations(agents, seed), []
    for learner in (paper_method().learner, partial(default_method().learner, workers=workers)):
        learner(loop_observations(PAPER.agents, seed))
        start = perf_counter()
        learner(data)
        seconds.append(perf_counter() - start)
    return seconds


def _glo_name(penalty: float) -> str:
    return f"GLO, λ={penalty:g}"


def _statistics(excess: pd.Series) -> list[float]:
    return [excess.mean() if q is None else excess.quantile(q) for q in STATISTICS.values()]


def _holds(trials: pd.DataFrame) -> pd.Series:
    return trials["excess"].abs() <= trials["bound"] + 1e-12


def _example(graph: int, seed: int) -> ControlExample:
    trial = Trial(PAPER, seed, graph)
    spends = {
        "no control": np.zeros((PAPER.agents, PAPER.campaigns)),
        "known graph": trial.optimum(),
        "paper's method": spend_of(trial.steer(paper_method())[0]),
        DEFAULT: spend_of(trial.steer(default_method())[0]),
    }
    return ControlExample(
        graph=graph,
        network=trial.net,
        influence=pd.Series(trial.influence, trial.net.agents),
        opinions={name: _trajectory(trial, spend) for name, spend in spends.items()},
        costs={name: trial.cost(spend) for name, spend in spends.items()},
    )


def _trajectory(trial: Trial, spend: Matrix) -> pd.DataFrame:
    """Return the true opinions, finely sampled, until two gaps after the last campaign."""
    system, parts = SimulatedSystem(trial.net, trial.start, goal=GOAL, period=trial.gap / 20), []
    for shares in spend.T:
        parts.append(system.observe(trial.gap))
        system.act(shares)
        parts.append(pd.DataFrame([system.opinions], [system.time]))
    return pd.concat([*parts, system.observe(2 * trial.gap)])
