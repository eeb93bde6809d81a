"""The kinds of data that every feature is timed on. Each is drawn for a number of agents."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import netsway as ns
from netsway.data.files import write_table
from netsway.simulation import cases
from netsway.simulation.graphs import barabasi_albert


class Kind(NamedTuple):
    agents: int  # The usual number.
    network: Callable[[int, int], ns.Network]
    table: Callable[[ns.Network, int], pd.DataFrame] | None = None  # None: the ties are given.
    goal: object = 1
    roster: bool = False  # The fit is told who might listen to whom.


def _series(net, seed, steps=300, runs=1):
    return ns.simulate(net, steps, runs=runs, seed=seed).to_frame()


def _log(net, seed):
    """Return posts at odd moments of 200 days. A few people write most of them."""
    rng, opinions = np.random.default_rng(seed), ns.simulate(net, 200, seed=seed).values
    activity = rng.lognormal(0, 1, len(net.agents))
    who = rng.choice(len(activity), 100 * len(activity), p=activity / activity.sum())
    days = np.sort(rng.uniform(0, len(opinions), len(who)))
    time = (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).floor("s")
    said = rng.normal(opinions[days.astype(int), who], 0.2).round(2)
    return pd.DataFrame({"time": time, "agent": who, "opinion": said})


def _unweighted(pairs, agents, seed):
    source, target = pairs(agents, np.random.default_rng(seed))
    ties = pd.DataFrame({"source": source, "target": target})
    return ns.Network.from_edges(ties, agents=agents, undirected=True)


def _stars(agents, rng):
    """Three hubs in a row, each with leaves of its own."""
    return [0, 1, *rng.integers(3, size=agents - 3)], range(1, agents)


def _attached(agents, rng):
    ties = barabasi_albert(agents, 3, rng).tocoo()
    return ties.row[ties.row < ties.col], ties.col[ties.row < ties.col]


def _bipartite(agents, rng):
    """Twenty hubs, each tied to about half of the others."""
    hubs, others = np.nonzero(rng.random((20, agents - 20)) < 0.5)
    return hubs, 20 + others


_likert = partial(cases.town_case, answer_noise=0.25, levels=range(3, 8))
KINDS = {
    "numbers": Kind(40, cases.town_case, _series, goal=10),
    "ordered": Kind(30, _likert, partial(_series, steps=150), goal=7),
    "voter": Kind(50, cases.voter_case, partial(_series, steps=500)),
    "logistic": Kind(40, cases.ising_case, partial(_series, steps=500)),
    "adoption": Kind(40, cases.adoption_case, partial(_series, steps=20, runs=60)),
    "words": Kind(30, cases.choice_case, partial(_series, steps=200), goal=None),
    "short panel": Kind(300, cases.town_case, partial(_series, steps=6), goal=10, roster=True),
    "log": Kind(30, cases.town_case, _log, goal=10),
    "stars": Kind(2000, partial(_unweighted, _stars)),
    "preferential": Kind(2000, partial(_unweighted, _attached)),
    "bipartite": Kind(2000, partial(_unweighted, _bipartite)),
}


@dataclass
class Case:
    """One kind of data at one size, and whatever a feature starts from. All is made on demand."""

    kind: Kind
    agents: int
    seed: int
    folder: Path

    @cached_property
    def truth(self) -> ns.Network:
        return self.kind.network(self.agents, self.seed)

    @cached_property
    def ties(self) -> Path:
        write_table(self.truth.edges()[["source", "target"]], path := self.folder / "ties.csv")
        return path

    @cached_property
    def file(self) -> Path:
        write_table(self.kind.table(self.truth, self.seed), path := self.folder / "opinions.csv")
        return path

    @cached_property
    def data(self) -> ns.Observations:
        return ns.read(self.file)

    @cached_property
    def runs(self) -> ns.Observations:
        return ns.simulate(self.truth, 15, runs=8, seed=self.seed)

    @cached_property
    def told(self) -> dict:
        return {"candidates": self.ties} if self.kind.roster else {}

    @cached_property
    def fitted(self) -> ns.Network:
        return ns.infer(self.data, **self.told)

    @property
    def unjudged(self) -> ns.Network:
        """A network keeps its verdict, so each timing of that needs a new fit."""
        return ns.infer(self.data, **self.told)

    @cached_property
    def net(self) -> ns.Network:
        """The given ties, or the fit with no verdict, which would keep some features idle."""
        return self.fitted.replace(verdict=None) if self.kind.table else self.truth

    @cached_property
    def source(self) -> Path:
        """The network as a command gets it: a list of ties, or a saved fit."""
        if not self.kind.table:
            return self.ties
        self.net.save(path := self.folder / "saved.netsway")
        return path

    @cached_property
    def now(self) -> object:
        """What forecasts and plans start from."""
        if self.net.dynamics.irreversible:
            return np.arange(self.agents) == 0
        return (
            self.data if self.kind.table else np.random.default_rng(self.seed).random(self.agents)
        )

    @cached_property
    def groups(self) -> np.ndarray:
        return np.random.default_rng(self.seed).permutation(self.agents) % 8

    @cached_property
    def aim(self) -> dict:
        goal = self.data.words[0] if self.kind.goal is None else self.kind.goal
        limits = {"budget": self.agents / 20, "cap": 0.3, "campaigns": 3, "gap": 2}
        return {"goal": goal, **limits, "horizon": 6}

    @cached_property
    def plan(self) -> ns.Plan:
        return ns.plan(self.net, self.now, **self.aim)
