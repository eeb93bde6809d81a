"""Yes/no towns and strangers, simulated here without netsway, and what a plan really gains."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, ndtr

from benchmarks import town_cases
from benchmarks.town_cases import BURN_IN, HORIZON
from benchmarks.trust_cases import fading

KINDS = ("plain", "flipped", "gaps", "sporadic", "delayed", "opposed", "news")
NULLS = ("switch once", "filled forward", "five on the news", "two parties", "flipped", "habits")
FLIP = 0.1


@dataclass(frozen=True, eq=False)
class VoteTown:
    """Each step a voter copies a source, votes by their view, votes by the news, or stays."""

    weights: np.ndarray  # [delay, listener, source], signed
    anchor: np.ndarray
    view: np.ndarray
    heed: np.ndarray  # The chance of voting by the news z, which is a yes with chance Φ(0.6 z).
    history: np.ndarray  # The hidden votes, [time, agent].
    news: float
    answers: np.ndarray
    goal: float = 1
    ties = town_cases.Town.ties

    @cached_property
    def _arcs(self):
        return *np.nonzero(self.weights), self.weights[self.weights != 0]

    def chances(self, past, tide):
        """Return the next chances of a yes. `past` is [..., agent] for each of the last times."""
        delay, listener, source, weight = self._arcs
        now = past[-1]
        later = now + self.anchor * (self.view - now) + self.heed * (tide - now)
        heard = np.array(past[:-5:-1])[delay, ..., source].T
        pulls = np.abs(weight) * (np.where(weight > 0, heard, 1 - heard) - now[..., listener])
        np.add.at(later.T, listener, pulls.T)
        return later

    def gains(self, spends):
        """Return the rise in the expected share of yes at the horizon, for each row of spends."""
        past = [np.zeros_like(spends)] * 3 + [spends * (1 - self.history[-1])]
        for _ in range(HORIZON):  # The rule is linear, so a nudge spreads the same from any state.
            past.append(self.chances(past, 0) - self.chances([0 * spends] * 4, 0))
        return past[-1].mean(axis=1)


def town(kind, seed, steps=1000, agents=60):
    """`kind` names troubles of `KINDS`, or "strangers", joined by "+"."""
    has, rng = set(kind.split("+")).__contains__, np.random.default_rng([seed, 1])
    numbers = town_cases.town(kind, seed, 1, agents)
    view, heed = rng.uniform(0.2, 0.8, agents), numbers.loading
    place = VoteTown(numbers.weights, numbers.anchor, view, heed, None, 0.0, None)
    past, news = [1.0 * (rng.random(agents) < view)] * 4, 0.0
    for _ in range(BURN_IN + steps):
        past.append(1.0 * (rng.random(agents) < place.chances(past, ndtr(0.6 * news))))
        news = 0.8 * news + rng.normal()
    history = np.array(past[-steps:])
    answers = np.abs(history - (rng.random(history.shape) < FLIP * has("flipped")))
    answers[rng.random(answers.shape) < 0.2 * has("gaps") + 0.65 * has("sporadic")] = np.nan
    return replace(place, history=history, news=news, answers=answers)


@dataclass(frozen=True, eq=False)
class LogisticTown:
    """With spins s = ±1, the log-odds of a yes are 2 (view + inertia s + weights s)."""

    weights: np.ndarray
    view: np.ndarray
    inertia: np.ndarray
    answers: np.ndarray
    goal: float = 1
    ties = town_cases.Town.ties

    def chances(self, votes):
        spins = 2.0 * votes - 1
        return expit(2 * (self.view + self.inertia * spins + spins @ self.weights[0].T))

    def gains(self, spends, runs=1000):
        """Return the mean rise in the share of yes, over runs with common random numbers."""
        shares, coins = [], np.random.default_rng(0).random((HORIZON + 1, runs, len(self.view)))
        for spend in (0 * spends[0], *spends):
            votes = np.maximum(self.answers[-1], coins[0] < spend)
            for coin in coins[1:-1]:
                votes = coin < self.chances(votes)
            shares.append(self.chances(votes).mean())
        return np.array(shares[1:]) - shares[0]


def logistic_town(kind, seed, steps=1000, agents=60):
    """Votes last about as long as in `town`, and twice its weights sway them about as much."""
    rng, weights = np.random.default_rng([seed, 2]), town_cases.town(kind, seed, 1, agents).weights
    place = LogisticTown(
        2 * weights, rng.normal(0, 0.15, agents), rng.uniform(0.5, 0.9, agents), None
    )
    past = [rng.random(agents) < 0.5]
    for _ in range(BURN_IN + steps):
        past.append(rng.random(agents) < place.chances(past[-1]))
    return replace(place, answers=1.0 * np.array(past[-steps:]))


def strangers(kind, seed, steps=200):
    """Return the answers of people who listen to nobody. `kind` is one of `NULLS`."""
    rng, time = np.random.default_rng(seed), np.arange(steps)[:, None]
    if kind == "switch once":
        return 1.0 * (time >= rng.integers(10, steps - 10, 30))
    if kind == "flipped":
        return town("strangers+flipped", seed, steps, 30).answers
    if kind == "habits":
        return 1.0 * (fading(rng.normal(size=(steps, 30)), 0.95) + rng.normal(size=(steps, 30)) > 0)
    if kind == "two parties":  # Each bill has its own appeal to all, and its own lean.
        places = np.repeat([-1, 1], 25) + rng.normal(0, 0.3, 50)
        bills = rng.normal(0, 1, (steps, 1)) + rng.normal(0, 2, (steps, 1)) * places
        return 1.0 * (bills + rng.normal(0, 0.7, (steps, 50)) > 0)
    agents = 12 if kind == "filled forward" else 5
    votes = 1.0 * (
        0.7 * fading(rng.normal(size=(steps, 1)), 0.9) + rng.normal(size=(steps, agents)) > 0
    )
    if kind == "five on the news":
        return votes
    polled = time - (time - np.arange(agents)) % 4
    return np.where(polled < 0, np.nan, np.take_along_axis(votes, polled.clip(0), axis=0))


def who_posted(seed, users=1651, steps=5000):
    """Return a log of who posted in each step: one user, by their own level of activity."""
    rng = np.random.default_rng(seed)
    activity = rng.pareto(1.2, users) + 1
    return np.eye(users, dtype=np.int8)[rng.choice(users, steps, p=activity / activity.sum())]
