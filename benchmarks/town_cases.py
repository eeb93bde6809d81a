"""Test towns, simulated here without netsway, and what a plan really gains on them."""

from typing import NamedTuple

import networkx as nx
import numpy as np

import netsway as ns
from benchmarks.trust_cases import overlap, pairs

KINDS = ("plain", "noisy", "Likert", "sporadic", "delayed", "opposed", "news")
CONTACTS, CAP, GOAL, HORIZON, MIDDLE = 5, 0.3, 10.0, 6, 5.0
BURN_IN = 100


class Town(NamedTuple):
    weights: np.ndarray  # [delay, listener, source], signed
    anchor: np.ndarray
    view: np.ndarray
    loading: np.ndarray
    tolerance: float  # Under bounded confidence, sources farther away than this are not heard.
    history: np.ndarray  # The hidden opinions, [time, agent].
    news: float
    answers: np.ndarray
    goal: float = GOAL

    def step(self, past, news, shocks):
        """Return the next opinions. `past` is [..., agent] for each of the last four times."""
        now = past[-1]
        later = now + self.anchor * (self.view - now) + self.loading * news + shocks
        delay, listener, source = ties = np.unravel_index(
            np.flatnonzero(self.weights != 0), self.weights.shape
        )
        weight, recent = self.weights[ties], np.concatenate(past[:-5:-1], axis=-1)
        heard = recent[..., delay * now.shape[-1] + source]
        gap = np.where(weight > 0, heard, 2 * MIDDLE - heard) - now[..., listener]
        np.add.at(later.T, listener, (np.abs(weight) * gap * (np.abs(gap) < self.tolerance)).T)
        return later

    def gains(self, spends):
        """Return the fall in the mean distance from the goal, for each row of spends."""
        runs = 1 if np.isinf(self.tolerance) else 200  # Shocks matter only if it is not linear.
        spends = np.vstack([0 * spends[0], spends])[:, None] * np.ones((runs, 1))
        past, rng = [row + 0 * spends for row in self.history[-4:]], np.random.default_rng(0)
        past[-1] += spends * (GOAL - past[-1])
        for ahead in range(HORIZON):
            shocks = rng.normal(0, 0.5 * (runs > 1), spends.shape[1:])
            past.append(self.step(past, self.news * 0.8**ahead, shocks))
        costs = np.abs(GOAL - past[-1]).mean(axis=(1, 2))
        return costs[0] - costs[1:]

    @property
    def ties(self):
        return {(source, listener) for listener, source in np.argwhere(self.weights.any(axis=0))}


def town(kind, seed, steps=300, agents=60, pull=1.0):
    """`kind` joins by "+" troubles of `KINDS`, "strangers", "lasting", "careless" or "bounded".

    `pull` multiplies every weight.
    """
    has, rng = set(kind.split("+")).__contains__, np.random.default_rng(seed)
    order = rng.permutation(agents)
    linked = nx.to_numpy_array(nx.barabasi_albert_graph(agents, 2, int(seed)))[np.ix_(order, order)]
    ties = linked * (rng.random(linked.shape) < 0.75) * rng.uniform(0.2, 1, linked.shape)
    ties *= (rng.uniform(0.2, 0.5, agents) / (ties.sum(axis=1) + 1e-12))[:, None]
    camp = rng.choice([-1, 1], agents) if has("opposed") else np.ones(agents)
    delay = rng.integers(4 if has("delayed") else 1, size=ties.shape)
    weights = (delay == np.arange(4)[:, None, None]) * pull * ties * np.outer(camp, camp)
    view, loading = rng.normal(5, 1, agents), rng.uniform(0.05, 0.25, agents) * has("news")
    parts = rng.uniform(0.05, 0.15, agents), view, loading, 1.0 if has("bounded") else np.inf
    place = Town(weights * (not has("strangers")), *parts, None, 0.0, None)
    past, news, shocks = [view] * 4, 0.0, 0.0
    lasting = rng.uniform(0, 0.8, agents) if has("lasting") else 0.0
    for _ in range(BURN_IN + steps):
        shocks = lasting * shocks + rng.normal(0, 0.5, agents)
        past.append(place.step(past, news, shocks))
        news = 0.8 * news + rng.normal()
    history = np.array(past[-steps:])
    answers = history + rng.normal(0, 0.5 * has("noisy"), history.shape)
    if has("careless"):
        idle = rng.uniform(2, 8, history.shape)
        answers = np.where(rng.random(history.shape) < 0.05, idle, answers)
    if has("Likert"):
        answers = np.clip(np.round(answers + rng.normal(0, 0.25, history.shape)), 3, 7)
    if has("sporadic"):
        answers[rng.random(answers.shape) > 0.35] = np.nan
    return place._replace(history=history, news=news, answers=answers)


class Outcome(NamedTuple):
    promised: float
    low: float
    high: float
    real: float
    best: float
    f1: float
    finding: str


def outcome(place, **options):
    """Infer and plan as a user would, and try the plan on the hidden town, of either kind."""
    data = ns.Observations(place.answers)
    net = ns.infer(data, **options)
    plan = ns.plan(net, data, goal=place.goal, cap=CAP, contacts=CONTACTS, horizon=HORIZON)
    everyone = CAP * np.eye(len(place.view))
    best = everyone[np.argsort(-place.gains(everyone))[:CONTACTS]].sum(axis=0)
    real, best = place.gains(np.array([plan.spend.to_numpy()[:, 0], best]))
    f1 = overlap(pairs(net.edges()), place.ties)
    return Outcome(plan.gain, plan.gain_low, plan.gain_high, real, best, f1, net.finding)
