"""Surveys of classes and small groups, in which the pull of peers is known."""

from dataclasses import dataclass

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
    dropping out after an answer in the lowest fifth.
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
            x = x + self.pull * (heard - x) + self.anchor * (view - x)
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
