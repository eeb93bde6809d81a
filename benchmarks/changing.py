"""Series whose ties change at known times, and series that only look as if they did."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

import netsway as ns
from benchmarks.trust_cases import overlap, pairs
from netsway.arrays import Array
from netsway.model.flow import Flow
from netsway.simulation.graphs import barabasi_albert

DYNAMICS = ("voter", "logistic", "degroot", "consensus")


def network(graph: Array, dynamics: str, noise: float = 1.0) -> ns.Network:
    """Put dynamics on an undirected graph. `noise` multiplies the usual noise."""
    if dynamics == "voter":
        return ns.Network.from_scipy(
            graph + np.eye(len(graph)), dynamics="voter", noise=noise / 100
        )
    if dynamics == "logistic":
        return ns.Network.from_scipy(graph, dynamics=dynamics, scale=0.3 / noise**0.5)
    return ns.Network.from_scipy(
        graph, dynamics=dynamics, normalize=True, scale=0.5, anchor=0.05, view=0, noise=noise / 10
    )


def graphs(agents: int, changes: int, links: int, rng: np.random.Generator) -> list[Array]:
    """Return a Barabási-Albert graph, and what it becomes each time that `links` links move."""
    made = [barabasi_albert(agents, 2, rng).toarray()]
    for _ in range(changes):
        upper = np.triu(made[-1], 1)
        present, absent = np.flatnonzero(upper), np.flatnonzero(np.triu(1 - upper, 1))
        upper.flat[rng.choice(present, links, replace=False)] = 0
        upper.flat[rng.choice(absent, links, replace=False)] = 1
        made.append(upper + upper.T)
    return made


def spliced(nets: Sequence[ns.Network], times: Sequence[int], rng: np.random.Generator) -> Array:
    """Simulate one run in which network k acts from sample `times[k]` to `times[k + 1]`."""
    parts: list[Array] = []
    for net, (first, last) in zip(nets, pairwise(times), strict=True):
        start = parts[-1][-1] if parts else None
        parts.append(
            ns.simulate(net, last - first + 1, start=start, seed=rng).values[bool(parts) :]
        )
    return np.concatenate(parts).astype(float)


def rewired(
    dynamics: str, seed: int, times: Sequence[int], agents: int = 50, links: int = 10
) -> tuple[Array, list[Array]]:
    """Return a series that is rewired at each inner one of `times`, and its graphs."""
    rng = np.random.default_rng(seed)
    made = graphs(agents, len(times) - 2, links, rng)
    return spliced([network(graph, dynamics) for graph in made], times, rng), made


def grown(seed: int, times: Sequence[int], agents: int, links: int = 10) -> Array:
    """Return voters who gain `links` links at the middle one of `times`, and lose none."""
    rng = np.random.default_rng(seed)
    before, after = graphs(agents, 1, links, rng)
    nets = [network(graph, "voter") for graph in (before, np.maximum(before, after))]
    return spliced(nets, times, rng)


def f1(edges: pd.DataFrame, before: Array, after: Array) -> float:
    """Score every listed tie, of whatever kind, against the arcs that came or went."""
    return overlap(pairs(edges), set(zip(*np.nonzero(before != after), strict=True)))


def _disturbed(
    net: ns.Network, steps: int, rng: np.random.Generator, push: Callable[[int, Array], Array]
) -> Array:
    """Simulate with `push` applied to the expected opinions of each step."""
    flow, size = Flow(net), len(net.agents)
    values = np.zeros((steps, size))
    for t in range(1, steps):
        mean = push(t, flow.step(values[t - 1][None])[0])
        values[t] = (
            mean + net.noise * rng.normal(size=size) if net.noise.any() else rng.random(size) < mean
        )
    return values


DECOYS = ("nothing", "noise", "one campaign", "lasting campaign", "news", "transient", "gaps")
CONTINUOUS_DECOYS = ("heavy tails", "noisy answers", "smoothed")


def decoy(kind: str, dynamics: str, seed: int, steps: int = 2000, agents: int = 50) -> Array:
    """Return a series with fixed ties, in which something else happens. No campaign is recorded."""
    rng = np.random.default_rng(seed)
    (graph,), half = graphs(agents, 0, 0, rng), steps // 2
    net, reached = network(graph, dynamics), rng.random(agents) < 0.4
    if kind == "noise":
        return spliced([net, network(graph, dynamics, 8)], [0, half, steps - 1], rng)
    if kind == "transient":
        start = np.ones(agents) if dynamics in DYNAMICS[:2] else rng.normal(20, 20, agents)
        return ns.simulate(net, steps, start=start, seed=rng).values
    if kind.endswith("campaign"):
        spend = np.zeros(steps)
        spend[half : half + 1 if kind == "one campaign" else None] = 1 if kind[0] == "o" else 0.3
        return _disturbed(net, steps, rng, lambda t, x: x + spend[t] * reached * (1 - x))
    if kind == "news":
        news = np.convolve(rng.normal(size=steps), 0.8 ** np.arange(30))[:steps]
        news, heed = news * (np.arange(steps) > half), rng.uniform(0.02, 0.1, agents)
        return _disturbed(net, steps, rng, lambda t, x: x + news[t] * heed)
    if kind == "heavy tails":
        return _disturbed(net, steps, rng, lambda t, x: x + 0.2 * rng.standard_t(2, agents))
    values = ns.simulate(net, steps, seed=rng).values.astype(float)
    if kind == "gaps":
        values[half:][rng.random(values[half:].shape) < 0.25] = np.nan
        values[half:, :3] = values[:half, 3:6] = np.nan
    elif kind == "noisy answers":
        values[half:] += rng.normal(0, 0.15, values[half:].shape)
    elif kind == "smoothed":
        values = pd.DataFrame(values).rolling(7, min_periods=1).mean().to_numpy()
    return values


def new_leader(seed: int, dynamics: str = "degroot", agents: int = 10, moment: int = 700) -> Array:
    """Return 1,000 samples. All follow the first agent and then the last, who listen to nobody."""
    nets = []
    for leader in (0, agents - 1):
        star = np.zeros((agents, agents))
        star[leader, np.arange(agents) != leader] = 0.4
        star += np.diag(1 - star.sum(axis=0)) * (dynamics == "voter")
        nets.append(ns.Network.from_scipy(star, dynamics=dynamics, noise=0.05))
    return spliced(nets, [0, moment, 999], np.random.default_rng(seed))


TEAMS = ("degroot", "noisy answers", "news", "gaps", "consensus", "voter", "logistic", "town")
UPSETS = ("nothing", "noise", "campaign", "jolt", "news", "noisy leader", "noisy answers")


def led_team(kind: str, seed: int, since: int, upset: str = "nothing", steps: int = 400) -> Array:
    """People follow the first agent, and for the last `since` steps the last one.

    With an `upset` other than "nothing" they keep their leader, and that happens instead. In a
    "town" of 40 only a third follow the leader, and everybody has two other sources.
    """
    rng = np.random.default_rng(seed)
    size, votes = (40 if kind == "town" else 8 + seed % 3 * 4), kind in ("voter", "logistic")
    following = np.arange(size) % (3 if kind == "town" else 1) == 0
    pull, others = following * rng.uniform(0.25, 0.45, size), np.zeros((size, size))
    if kind == "town":
        others[np.arange(size)[:, None], rng.integers(1, size, (size, 2))] = 0.12
    views = rng.uniform(0.3, 0.7, size) if votes else rng.normal(5, 1, size)
    anchor = {"consensus": 0.0, "voter": 0.2}.get(kind, 0.1)
    reached, heed = rng.random(size) < 0.4, rng.uniform(0.5, 1.5, size)
    rows, news, turn = [views.round() if votes else views], 0.0, steps - 1 - since
    for step in range(steps - 1):
        now, late = rows[-1], upset if step >= turn else None
        leader = size - 1 if late == "nothing" else 0
        news = 0.8 * news + (0.3 * (kind == "news") + 0.4 * (late == "news")) * rng.normal()
        mean = now + pull * (now[leader] - now) + others @ now - others.sum(axis=1) * now
        mean += anchor * (views - now) + news * heed * (0.2 if votes else 1)
        if kind == "logistic":
            odds = 6 * pull * (now[leader] - 0.5) * (np.arange(size) != leader) + now - views
            mean = 1 / (1 + np.exp(-(odds + news * heed) / (2.5 if late == "noise" else 1)))
        elif votes and late == "noise":
            mean += 0.3 * (0.5 - mean)
        spend = 0.2 * (late == "campaign") + 0.8 * (late == "jolt" and step == turn)
        mean += spend * reached * ((1 if votes else 10) - mean)
        shocks = rng.normal(0, 1.2 if late == "noise" else 0.5, size)
        rows.append(1.0 * (rng.random(size) < mean) if votes else mean + shocks)
    values = np.array(rows)
    blur = np.full(values.shape, 0.4 * (kind == "noisy answers"))
    blur[turn + 1 :, : {"noisy leader": 1, "noisy answers": size}.get(upset, 0)] = 1
    if votes:
        return np.where(rng.random(values.shape) < blur / 5, 1 - values, values)
    values += blur * rng.normal(size=values.shape)
    return np.where(rng.random(values.shape) < 0.2 * (kind == "gaps"), np.nan, values)
