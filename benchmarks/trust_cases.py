"""Panels whose right answer is known, and the scores of a fit. The tests use these too."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import netsway as ns
from netsway.simulation.cases import ising_case, linear_case

NULLS = (
    "independent series",
    "random walks",
    "slow news",
    "news felt unequally",
    "a shared trend",
    "seasons",
    "heavy-tailed shocks",
    "sticky votes",
    "votes on the news",
)


def pairs(table):
    return set(zip(table.source, table.target, strict=True))


def overlap(found: set, true: set) -> float:
    """Return the F1 of one set of ties against another."""
    return 2 * len(found & true) / max(len(found) + len(true), 1)


def f1(found, truth):
    return overlap(pairs(found.edges()), pairs(truth.edges()))


def judged(found, truth):
    """Return every tie that was weighed, with its `true` weight: 0 where there is none."""
    real = truth.edges()[["source", "target", "weight"]].rename(columns={"weight": "true"})
    return found.edges(0).merge(real, how="left").fillna({"true": 0})


def calibration(ties):
    """Return, for each fifth of the probabilities: their mean, the share of real ties, a count."""
    fifths = ties.assign(real=ties.true > 0).groupby(np.minimum(ties.probability // 0.2, 4))
    return fifths.agg(said=("probability", "mean"), real=("real", "mean"), ties=("real", "size"))


def coverage(ties):
    real = ties[ties.true > 0]
    return real.true.between(real.low, real.high).mean()


def unequal_ising(agents, seed):
    """Return the Ising case with each coupling multiplied by U(0.4, 1.5)."""
    net = ising_case(agents, seed)
    ties = net.ties.copy()
    ties.data *= np.random.default_rng(seed).uniform(0.4, 1.5, ties.nnz)
    return net.replace(ties=ties)


def with_gaps(data, share, seed):
    values = data.to_numpy().astype(float)
    values[np.random.default_rng(seed).random(values.shape) < share] = np.nan
    return values


def fading(shocks, memory):
    return lfilter([1], [1, -memory], shocks, axis=0)


def strangers(kind, seed, agents=100, steps=1000):
    """Return the opinions of people who listen to nobody. `kind` is one of NULLS."""
    rng, time = np.random.default_rng(seed), np.arange(steps)[:, None]
    own, news = rng.normal(size=(steps, agents)), fading(rng.normal(size=(steps, 1)), 0.98)
    return {
        "independent series": lambda: fading(own, 0.7) + rng.normal(0, 3, agents),
        "random walks": lambda: own.cumsum(axis=0),
        "slow news": lambda: own + 0.3 * news,
        "news felt unequally": lambda: fading(own + news * rng.uniform(0.05, 0.2, agents), 0.7),
        "a shared trend": lambda: own + 5 * time / steps,
        "seasons": lambda: fading(own, 0.5) + 2 * np.sin(2 * np.pi * time / 52),
        "heavy-tailed shocks": lambda: fading(rng.standard_t(2.5, own.shape), 0.6),
        "sticky votes": lambda: (rng.random(own.shape) < 0.03).cumsum(axis=0) % 2,
        "votes on the news": lambda: own + 0.2 * news > 0,
    }[kind]()


def sway_of_others(net, opinions):
    """Return how far a forecast moves when all the others do, as a share of their move."""
    here, shifts = np.asarray(opinions, float), []
    for agent in range(0, len(here), 10):
        low, high = np.zeros_like(here), np.ones_like(here)
        low[agent] = high[agent] = here[agent]
        shifts.append((net.forecast(high, 1) - net.forecast(low, 1)).iloc[agent])
    return np.abs(shifts).mean()


def survey(seed):
    """Return noisy answers around 200 fixed views, and a roster of like-minded neighbours."""
    rng = np.random.default_rng(seed)
    views = np.sort(rng.uniform(1, 5, 200))
    answers = np.clip(np.round(views + rng.normal(0, 0.7, (6, 200))), 1, 5)
    near = [(j, i) for i in range(200) for j in range(max(i - 3, 0), min(i + 4, 200)) if j != i]
    return answers, pd.DataFrame(near, columns=["source", "target"])


def topics(seed, agents=100, steps=150):
    """Return a linear network, and opinions on three topics that pull toward different views."""
    net, rng = linear_case(agents, seed), np.random.default_rng(seed)
    views = {"tax": -1.0, "parks": 0.5, "schools": 2.0}
    return net, {
        topic: ns.simulate(net, steps, seed=rng).to_numpy()[0] + view
        for topic, view in views.items()
    }
