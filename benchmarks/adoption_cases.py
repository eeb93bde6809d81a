"""Worlds of adoption that netsway did not generate, and the rivals that it is held against."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.special import expit
from scipy.stats import rankdata

import netsway as ns
from netsway.simulation.graphs import barabasi_albert


def hidden_ties(agents: int, rng: np.random.Generator) -> np.ndarray:
    """Return chances [source, target] from U(0.05, 0.3), on three quarters of a graph's arcs."""
    graph = barabasi_albert(agents, 2, rng).toarray()
    return graph * rng.uniform(0.05, 0.3, graph.shape) * (rng.random(graph.shape) < 0.75)


def cascades(
    chances, runs, steps, rng, base=0.005, contagious=np.inf, seeds=0.05, latency=0
) -> np.ndarray:
    """Return 0 or 1 by run, step and agent. `base` may differ by any of the three."""
    shape = (runs, steps + 1, len(chances))
    base, logs = np.broadcast_to(base, shape), np.log1p(-chances)
    when = np.where(rng.random(shape[::2]) < seeds, 0, np.inf)
    for step in range(1, steps + 1):
        passing = (when + latency < step) & (step - when - latency <= contagious)
        missed = (1 - base[:, step]) * np.exp(passing @ logs)
        when[(rng.random(when.shape) > missed) & np.isinf(when)] = step
    return (when[:, None] <= np.arange(steps + 1)[:, None]).astype(np.int8)


def trends(runs: int, steps: int, agents: int, rng: np.random.Generator) -> np.ndarray:
    """Return baselines with no contagion: eager people, and runs that catch on by themselves."""
    rise = expit(np.arange(steps + 1) - rng.uniform(0, steps, (runs, 1)))
    pace = rise * rng.gamma(2, 0.04, (runs, 1)) * rng.gamma(4, 0.25, (runs, steps + 1))
    return -np.expm1(-pace[:, :, None] * rng.gamma(2, 0.5, agents))


def tastes(runs: int, agents: int, rng: np.random.Generator) -> np.ndarray:
    """Return factors on the baselines: each run appeals to one of two camps, ten times as much."""
    return np.where(rng.integers(2, size=(runs, 1, 1)) == np.arange(agents) % 2, 1, 0.1)


def own_starts(runs: int, steps: int, group: np.ndarray, rng, hazard=0.3, smooth=False):
    """Return baselines under which each run reaches each group at a date of its own."""
    since = np.arange(steps + 1)[:, None] - rng.uniform(0, 0.7 * steps, (runs, 1, group.max() + 1))
    return 0.002 + hazard * (expit(since) if smooth else since > 0)[:, :, group]


def waves(runs: int, agents: int, rng: np.random.Generator) -> np.ndarray:
    """Return baselines for 10 steps, under which each run crosses a ring from a random place."""
    start = 3 + 3 * np.cos(2 * np.pi * (np.arange(agents) / agents - rng.random((runs, 1, 1))))
    return 0.002 + 0.3 * (np.arange(11)[:, None] > start)


def own_waits(runs, agents, rng, noise=1.0, share=0.7, stretch=0.0) -> np.ndarray:
    """Return times by run and agent, with no ties. Each follows an event after a wait of their own.

    `share` is the chance of following it at all, and may differ by run and agent.
    """
    waits = rng.uniform(0, 10, agents) + noise * rng.normal(size=(runs, agents))
    when = np.ceil(rng.random((runs, 1)) + waits * np.exp(stretch * rng.normal(size=(runs, 1))))
    return np.where(rng.random(when.shape) < share, when, np.inf)


def roster_study(agents, rng, chance, base=0.005, by_share=False, **memory):
    """Return the chances on a known graph, its ties, and one cascade of 20 steps."""
    ties = hidden_ties(agents, rng) > 0
    chances = 1 - (1 - chance * ties) ** (1 / np.maximum(by_share * ties.sum(axis=0), 1))
    listed = pd.DataFrame(np.argwhere(ties), columns=["source", "target"])
    return chances, listed, ns.Observations(cascades(chances, 1, 20, rng, base, **memory))


def added(chances, seeds, steps, runs=200, **options) -> float:
    """Return the mean adopters that these seeds add, in cascades with the same luck."""
    seeded, alone = (
        cascades(chances, runs, steps, np.random.default_rng(0), seeds=start, **options)[:, -1]
        for start in (seeds, 0)
    )
    return (seeded.sum() - alone.sum()) / runs


def delayed(chances, starts, rng) -> np.ndarray:
    """Return times by run and agent. A tie passes it on or never does, after a gamma delay."""
    passing = ((rng.random(chances.shape) < chances) for _ in starts)
    delays = (csr_array(ties * rng.gamma(2, size=ties.shape)) for ties in passing)
    return np.array([dijkstra(d, indices=first) for d, first in zip(delays, starts, strict=True)])


def dated(when: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Return a row for each finite time [run, agent], with each run begun at a date of its own."""
    run, agent = np.nonzero(np.isfinite(when))
    dates = when[run, agent] + rng.integers(100, size=len(when))[run]
    return pd.DataFrame({"run": run, "agent": agent, "adopted": dates})


def f1(found: np.ndarray, chances: np.ndarray) -> float:
    return 2 * ((found > 0) & (chances > 0)).sum() / ((found > 0).sum() + (chances > 0).sum())


def best_f1(scores: np.ndarray, chances: np.ndarray) -> float:
    """Return the F1 at the threshold that is best once the truth is known."""
    scores = scores * (1 - np.eye(len(scores)))
    real = (chances > 0).ravel()[np.argsort(-scores.ravel())]
    return float((2 * real.cumsum() / (np.arange(1, real.size + 1) + real.sum())).max())


def maximum_likelihood(panel: np.ndarray) -> np.ndarray:
    """Return the rates [source, target] that make the adoptions likeliest, as NetRate does."""
    agents = panel.shape[2]
    before, after = (part.reshape(-1, agents) for part in (panel[:, :-1], panel[:, 1:]))
    found = np.zeros((agents, agents))
    for target in range(agents):
        design, adopts = before[before[:, target] == 0] * 1.0, after[before[:, target] == 0, target]
        design[:, target] = 1  # The baseline.
        at, spent = design[adopts == 1], design[adopts == 0].sum(axis=0)

        def loss(rates, at=at, spent=spent):
            due = at @ rates
            return spent @ rates - np.log(-np.expm1(-due)).sum(), spent - 1 / np.expm1(due) @ at

        start, bounds = np.full(agents, 0.01), [(1e-8, 5)] * agents
        found[:, target] = minimize(loss, start, jac=True, bounds=bounds).x
    return found


def scores(chances: np.ndarray, adopts: np.ndarray) -> tuple[float, float]:
    """Return the AUC and the log-loss."""
    yes = adopts == 1
    auc = (rankdata(chances)[yes].mean() - (yes.sum() + 1) / 2) / (~yes).sum()
    return auc, -np.log(np.where(yes, chances, 1 - chances)).mean()


def next_adopters(net, data, first: int = 1, history: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Return the forecast and the outcome for all at risk, in each step from sample `first` on."""
    chances, adopts = [], []
    for run in range(len(data.runs)):
        one = data.select(run)
        for row in range(first, len(one.times)):
            now, then = one.values[row - 1 : row + 1]
            forecast = net.forecast(one.select(rows=slice(row)) if history else now)
            chances.append(forecast.to_numpy()[now == 0])
            adopts.append(then[now == 0])
    return np.concatenate(chances), np.concatenate(adopts)


def shares_of(ties: pd.DataFrame, agents: pd.Index) -> np.ndarray:
    """Return [source, target], with each target's sources summing to 1."""
    return ns.Network.from_edges(ties[["source", "target"]], agents=agents).to_scipy().toarray()


def planted(people: pd.DataFrame, ties: pd.DataFrame, rng, effect=0.15, base=0.01, steps=10):
    """Return the people with new times of adoption, under a hazard of base + effect × exposure."""
    shares, when = shares_of(ties, pd.Index(people["agent"])), np.full(len(people), np.nan)
    for step in range(1, steps + 1):
        hazard = base + effect * ((when < step) @ shares)
        when[np.isnan(when) & (rng.random(len(when)) < hazard)] = step
    return people.assign(adopted=when)


def shuffled(table: pd.DataFrame, column: str, within: str, rng) -> pd.DataFrame:
    return table.assign(**{column: table.groupby(within)[column].transform(rng.permutation)})


def pooled_logit(data, shares: np.ndarray, first: int) -> np.ndarray:
    """Fit a logit on exposure to the steps before sample `first`, and forecast the rest."""
    before, after = data.values[:-1], data.values[1:]
    exposure, early = before @ shares, np.arange(1, len(data.times))[:, None] < first
    x, y = exposure[early & (before == 0)], after[early & (before == 0)]
    fit = minimize(lambda b: np.logaddexp(0, (1 - 2 * y) * (b[0] + b[1] * x)).sum(), [0, 0]).x
    return expit(fit[0] + fit[1] * exposure[~early & (before == 0)])


def villages(rng: np.random.Generator, count: int = 25, size: int = 42) -> tuple[pd.DataFrame, ...]:
    """Return people and their ties. Each names up to five of their village, the famous most."""
    agent, ties = np.arange(count * size), []
    for village in range(count):
        fame = rng.gamma(1, size=size)
        for target in range(size):
            named = rng.choice(size, rng.integers(1, 6), replace=False, p=fame / fame.sum())
            ties += [
                (village * size + j, village * size + target, village) for j in named if j != target
            ]
    people = {"agent": agent, "village": agent // size, "age": rng.integers(20, 50, len(agent))}
    return pd.DataFrame(people), pd.DataFrame(ties, columns=["source", "target", "village"])
