"""Surveys of classes and small groups, in which the pull of peers is known."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway import Observations


@dataclass(frozen=True)
class School:
    """Classes whose pupils name friends of like views, and answer with noise.

    `settle` is the number of steps before the first wave. With `renamed`, friends are chosen anew
    at each wave, by present opinions. `push` moves a random fifth of the pupils after wave 2.
    A share `churn` of the pupils join late, and as many drop out. `sulking` is the chance of
    dropping out after an answer in the lowest fifth. Views grow by the share `growth` a wave.
    """

    pull: float = 0.2
    people: int = 1000
    waves: int = 8
    size: int = 50
    friends: int = 4
    anchor: float = 0.3
    shock: float = 0.5
    noise: float = 0.5
    settle: int = 30
    answered: float = 1.0
    churn: float = 0.0
    sulking: float = 0.0
    renamed: bool = False
    cuts: tuple[float, ...] = ()
    push: float = 0.0
    growth: float = 0.0

    def survey(self, seed: int) -> tuple[Observations, pd.DataFrame, pd.Series]:
        """Return the answers, the ties and each pupil's class."""
        rng, n = np.random.default_rng(seed), self.people
        group, view = np.arange(n) // self.size, rng.normal(size=n)
        target, source = np.repeat(np.arange(n), self.friends), self._friends(view, rng)
        reached = np.random.default_rng([seed, 1]).random(n) < 0.2
        x, opinions, ties = view + self.shock * rng.normal(size=n), [], []
        for wave in range(-self.settle, self.waves):
            source = self._friends(x, rng) if self.renamed and wave >= 0 else source
            if wave >= 0:
                opinions.append(x)
                ties.append(pd.DataFrame({"time": wave, "source": source, "target": target}))
            x = x + self.push * reached * (wave == min(2, self.waves - 2))
            heard = csr_array((np.ones(len(source)), (target, source)), (n, n)) @ x / self.friends
            level = view * (1 + self.growth * max(wave + 1, 0))
            x = x + self.pull * (heard - x) + self.anchor * (level - x)
            x += self.shock * rng.normal(size=n) + 0.3 * rng.normal(size=group[-1] + 1)[group]
        answers = np.array(opinions) + self.noise * rng.normal(size=(self.waves, n))
        answers = np.searchsorted(self.cuts, answers).astype(float) if self.cuts else answers
        answers[self._missing(answers, rng)] = np.nan
        spend = np.outer(np.arange(self.waves) == min(2, self.waves - 2), 0.2 * reached)
        data = Observations(answers, spend=spend if self.push else None)
        listed = pd.concat(ties) if self.renamed else ties[0].drop(columns="time")
        return data, listed, pd.Series(group)

    def _missing(self, answers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        missing, wave = rng.random(answers.shape) > self.answered, np.arange(self.waves)[:, None]
        kind, turn = rng.random(self.people), rng.integers(1, self.waves, self.people)
        missing |= np.where(wave < turn, kind < self.churn, kind > 1 - self.churn)
        low = answers < np.quantile(answers, 0.2, axis=1, keepdims=True)
        missing[1:] |= np.cumsum(low & (rng.random(low.shape) < self.sulking), axis=0)[:-1] > 0
        return missing

    def _friends(self, views: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        views = views.reshape(-1, self.size)
        liking = rng.gumbel(size=(*views.shape, self.size))
        liking -= 2 * np.abs(views[:, :, None] - views[:, None, :])
        liking[:, np.arange(self.size), np.arange(self.size)] = -np.inf
        chosen = np.argpartition(-liking, self.friends, axis=2)[:, :, : self.friends]
        return (chosen + self.size * np.arange(len(views))[:, None, None]).ravel()


def small_group(pull: float, seed: int, people: int = 12, rounds: int = 5) -> Observations:
    """Return guesses at two questions, with heavy tails, by people who differ in how they yield."""
    rng = np.random.default_rng(seed)
    first = x = rng.standard_t(4, size=(2, people))
    yielding, guesses = 2 * pull * rng.random(people), []
    for _ in range(rounds):
        guesses.append(x + 0.3 * rng.standard_t(4, size=x.shape))
        x = x + yielding * (guesses[-1].mean(axis=1, keepdims=True) - x) + 0.2 * (first - x)
    return Observations(np.stack(guesses, axis=1))


@dataclass(frozen=True)
class Villages:
    """Villages with trends of their own, in which a contact at step 2 takes with the chance `take`.

    Each village's reach is one of `reaches`. With no `friends`, everyone hears the whole village.
    """

    effect: float = 0.15
    count: int = 30
    size: int = 60
    friends: int = 4
    take: float = 0.5
    reaches: tuple[float, ...] = (0.15,)

    def study(self, seed: int) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """Return a row for each person, and the ties."""
        rng, n, steps = np.random.default_rng(seed), self.count * self.size, 10
        village, place = np.divmod(np.arange(n), self.size)
        hops = rng.integers(1, self.size // 5, (n, self.friends)).cumsum(axis=1)
        sources = village[:, None] * self.size + (place[:, None] + hops) % self.size
        trend = (
            0.01 * rng.gamma(4, 0.25, self.count) * (1 + rng.random(self.count) * np.c_[:steps] / 3)
        )
        reached = rng.random(n) < np.resize(self.reaches, self.count)[village]
        adopted = np.full(n, np.nan)
        for step in range(steps):
            done = np.isfinite(adopted)
            heard = (
                done[sources].mean(axis=1)
                if self.friends
                else (np.bincount(village, done) / (self.size - 1))[village]
            )
            chance = trend[step, village] + self.effect * heard + self.take * reached * (step == 2)
            adopted[~done & (rng.random(n) < chance)] = step
        told = np.where(reached, 2, np.nan)
        people = pd.DataFrame(
            {"agent": np.arange(n), "village": village, "adopted": adopted, "told": told}
        )
        ties = pd.DataFrame(
            {"source": sources.ravel(), "target": np.arange(n).repeat(self.friends)}
        )
        return people, ties if self.friends else None

    def added(self, seed: int) -> float:
        """Return what the campaign added to the share of adopters, with the same luck."""
        shares = [
            world.study(seed)[0]["adopted"].notna().mean()
            for world in (self, replace(self, take=0))
        ]
        return shares[0] - shares[1]
