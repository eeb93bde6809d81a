"""The benchmark of Gogianu, Buşoniu and Morărescu, for any learner and planner.

A trial steers one random graph from one start. Its excess is how much farther from the goal the
consensus ends than under the best plan for the known graph.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Matrix, Vector
from netsway.control.plan import plan
from netsway.control.record import LoopRecord
from netsway.control.simulated import SimulatedSystem
from netsway.control.steer import Learner, Planner, Round, learn, run_loop
from netsway.control.water_filling import water_fill
from netsway.data.observations import Observations
from netsway.errors import NetswayError
from netsway.inference.papers.glo import fit_glo
from netsway.model.checks import whole_number
from netsway.model.flow import Flow
from netsway.model.linalg.longrun import lasting_weights
from netsway.model.network import Network
from netsway.runtime.pool import Pool
from netsway.runtime.writing import atomic
from netsway.simulation.cases import control_case

GOAL = 1.0
PAPER_AGENTS = 15


@dataclass(frozen=True)
class Setting:
    """The paper's set-up, by default. `clock` multiplies every time, and divides every rate."""

    agents: int = PAPER_AGENTS
    budget: float = 3.0
    cap: float = 0.2
    campaigns: int = 5
    gap: float = 2.0
    period: float = 0.5
    noise: float = 0.0
    jitter: float = 0.0
    clock: float = 1.0


PAPER = Setting()


@dataclass(frozen=True)
class Method:
    """A learner and a planner. A `seeded` learner also takes each trial's own seed."""

    learner: Callable[..., Network]
    planner: Planner
    seeded: bool = True


def paper_method(penalty: float = 0.0, planner: Planner = water_fill) -> Method:
    """Return GLO with water-filling, which make Algorithm 2."""
    return Method(partial(fit_glo, rate=1.0, goal=GOAL, penalty=penalty), planner)


def default_method(setting: Setting = PAPER, told: bool = True) -> Method:
    """Return our defaults. If `told`, they get the dynamics and the rate, as the paper's do."""
    known: dict[str, Any] = {"dynamics": "consensus", "rate": 1 / setting.clock} if told else {}
    return Method(partial(learn, goal=GOAL, **known), plan)


def uniform_network(data: Observations) -> Network:
    """Learn nothing: everybody listens to everybody else alike. GLO's penalty pulls toward this."""
    ties = (1 - np.eye(len(data.agents))) / (len(data.agents) - 1)
    return Network(agents=data.agents, dynamics="consensus", ties=csr_array(ties))


def random_plan(
    net: Network, opinions: pd.Series, *, budget: float, cap: float, campaigns: int, **_: object
) -> Matrix:
    """Spread the budget evenly over the campaigns, on agents picked at random."""
    # Seeded by what it sees, so that a trial repeats exactly, on any worker.
    random = np.random.default_rng(np.rint(1e6 * np.abs(np.asarray(opinions))).astype(np.int64))
    shares = np.clip(budget / campaigns - cap * np.arange(len(opinions)), 0, cap)
    return np.column_stack([random.permutation(shares) for _ in range(campaigns)])


class Trial:
    """One graph from one start. Even-numbered graphs have equal weights, and the rest random."""

    def __init__(self, setting: Setting, seed: int, graph: int, run: int = 0) -> None:
        net = control_case(setting.agents, np.random.default_rng([seed, graph]), graph % 2 == 0)
        random = np.random.default_rng([seed, graph, run + 1])
        self.setting, self.gap = setting, setting.gap * setting.clock
        self.net = net.replace(ties=net.ties / setting.clock, period=setting.period * setting.clock)
        self.start = random.permutation(np.linspace(0, 1, setting.agents))
        self.influence = lasting_weights(self.net)[0]
        self.seed = int(random.integers(2**31))

    def optimum(self) -> Matrix:
        """Return the plan for the known graph: the paper's, or past its size our default's."""
        setting = self.setting
        task: dict[str, Any] = {
            "budget": setting.budget,
            "cap": setting.cap,
            "campaigns": setting.campaigns,
        }
        first = self._after_gap(self.start)
        if setting.agents <= PAPER_AGENTS:
            return water_fill(self.net, first, goal=GOAL, gap=self.gap, **task)
        return plan(self.net, first, goal=GOAL, gap=self.gap, **task).spend.to_numpy()

    def steer(self, method: Method) -> tuple[list[Round], LoopRecord]:
        """Run the loop, which sees the opinions and never the graph."""
        setting = self.setting
        system = SimulatedSystem(
            self.net, self.start, goal=GOAL, noise=setting.noise, jitter=setting.jitter,
            seed=self.seed,
        )  # fmt: skip
        record = LoopRecord(self.gap, GOAL, None)
        task = setting.budget, setting.cap, setting.campaigns
        learner = partial(method.learner, seed=self.seed) if method.seeded else method.learner
        return list(run_loop(system, record, learner, method.planner, *task)), record

    def distances(self, spend: Matrix) -> Matrix:
        """Return the true distances from the goal before each campaign, agents by campaigns."""
        opinions, before = self.start, []
        for shares in spend.T:
            opinions = self._after_gap(opinions)
            before.append(GOAL - opinions)
            opinions = opinions + shares * before[-1]
        return np.transpose(before)

    def cost(self, spend: Matrix) -> float:
        """Return how far from the goal the true consensus ends."""
        return float(self.influence @ (self.distances(spend)[:, -1] * (1 - spend[:, -1])))

    def _after_gap(self, opinions: Vector) -> Vector:
        return Flow(self.net).forward(opinions[None], self.gap)[0]


def spend_of(rounds: list[Round]) -> Matrix:
    """Return u, agents by campaigns."""
    return np.transpose([turn.spend for turn in rounds])


def loss_bound(best: Matrix, made: Matrix, distances: Matrix, errors: Matrix) -> float:
    """Return Theorem 1's bound on the excess of the plan `made` over the plan `best`.

    All are agents by campaigns: `distances` from the goal before each campaign of `made`, and
    `errors` in the influence learned by then. The paper's 2cū, for c full contacts that went to
    other agents, is written as the sum of |best - made|. That is the same where the paper
    defines it, and also covers a partial contact, or a campaign of another size.
    """
    apart = np.abs(best - made)
    farthest = np.where(apart > 1e-12, distances, 0).max(axis=0)
    return float(np.abs(errors).max(axis=0) @ (apart.sum(axis=0) * farthest))


class _Job(NamedTuple):
    methods: Mapping[str, Method]
    setting: Setting
    runs: int
    seed: int


def run_trials(
    methods: Mapping[str, Method],
    setting: Setting = PAPER,
    *,
    graphs: int,
    runs: int = 1,
    seed: int = 0,
    workers: int | None = None,
    client: Any = None,
    store: Path | None = None,
) -> pd.DataFrame:
    """Return a row for each graph, run and method: optimum, cost, excess, error, bound, leader.

    `error` is the largest distance, at any campaign, between the learned and the true influence.
    `leader` says whether some agent of the graph listens to nobody.
    `store` is a folder for these methods, setting, runs and seed alone. Each finished graph is
    kept there, and is not run again.
    """
    graphs, runs = whole_number(graphs, "graphs"), whole_number(runs, "runs")
    seed = whole_number(seed, "seed", 0)
    tables: dict[int, pd.DataFrame] = {}
    if store is not None:
        store.mkdir(parents=True, exist_ok=True)
        for graph in range(graphs):
            if (path := store / f"{graph}.json").exists():
                tables[graph] = pd.DataFrame(json.loads(path.read_bytes()))

    def keep(graph: int, table: pd.DataFrame) -> None:
        tables[graph] = table
        if store is not None:
            with atomic(store / f"{graph}.json") as temporary:
                temporary.write_text(json.dumps(table.to_dict("list")))

    with Pool(_Job(methods, setting, runs, seed), workers, client) as pool:
        waiting = [graph for graph in range(graphs) if graph not in tables]
        pool.map(_graph_trials, waiting, "Steering graphs", finished=keep)
    return pd.concat([tables[graph] for graph in range(graphs)], ignore_index=True)


def _graph_trials(job: _Job, graph: int) -> pd.DataFrame:
    rows = []
    for run in range(job.runs):
        trial = Trial(job.setting, job.seed, graph, run)
        best = trial.optimum()
        optimum, leader = trial.cost(best), not trial.net.attention.all()
        for name, method in job.methods.items():
            rounds = trial.steer(method)[0]
            made = spend_of(rounds)
            errors = np.transpose([_influence(turn.network) - trial.influence for turn in rounds])
            cost, error = trial.cost(made), np.linalg.norm(errors, axis=0).max()
            bound = loss_bound(best, made, trial.distances(made), errors)
            rows.append((graph, run, name, optimum, cost, cost - optimum, error, bound, leader))
    columns = ["graph", "run", "method", "optimum", "cost", "excess", "error", "bound", "leader"]
    return pd.DataFrame(rows, columns=columns)


def _influence(net: Network) -> Vector:
    """Return the long-run influence in the order of the agents' numbers, whatever the network's."""
    return lasting_weights(net)[0][np.argsort(net.agents)]


def control_benchmark(
    learner: Learner | None = None,
    planner: Planner | None = None,
    *,
    graphs: int = 100,
    runs: int = 1,
    told: bool = True,
    seed: int = 0,
    workers: int | None = None,
    client: Any = None,
    **setting: Any,
) -> pd.DataFrame:
    """Return, by graph, the known-graph `optimum` and the mean excess of `ours` and of `yours`.

    `learner` and `planner` are those of `steer`; whichever is left out is the default. They are
    called from several threads unless `workers=1`. If `told`, the default learner gets the
    dynamics and the rate, as the paper's does. Other keywords change the paper's `Setting`.
    """
    if unknown := setting.keys() - vars(PAPER).keys():
        raise NetswayError(
            f"There is no setting {min(unknown)}. Choose from {', '.join(vars(PAPER))}."
        )
    chosen = Setting(**setting)
    methods = {"ours": default_method(chosen, told)}
    if learner or planner:
        methods["yours"] = Method(learner or methods["ours"].learner, planner or plan, not learner)
    trials = run_trials(
        methods, chosen, graphs=graphs, runs=runs, seed=seed, workers=workers, client=client
    )
    table = trials.pivot_table("excess", "graph", "method").rename_axis(columns=None)
    table.insert(0, "optimum", trials.groupby("graph")["optimum"].mean())
    table.insert(0, "weights", np.where(table.index % 2, "random", "equal"))
    return table
