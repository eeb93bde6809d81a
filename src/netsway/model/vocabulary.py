"""The words of a network of choices, and which of them people take up by themselves."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral
from string import ascii_uppercase

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Indices, Vector
from netsway.errors import NetswayError, Option


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Where an anchor leads: agent `agent[k]` goes to `word[k]` with the chance `habit[k]`.

    With the chance that their habits leave, they draw a word from `shares`.
    """

    words: pd.Index
    shares: Vector
    agent: Indices
    word: Indices
    habit: Vector

    @classmethod
    def even(cls, words: Iterable[Hashable] | int) -> "Vocabulary":
        """Return these words, or so many made-up ones, all as likely."""
        if isinstance(words, Integral):
            count = max(int(words), 0)
            many = count > len(ascii_uppercase)
            words = [f"w{k + 1}" if many else ascii_uppercase[k] for k in range(count)]
        names = pd.Index(list(words) if pd.api.types.is_list_like(words) else [], name="word")  # type: ignore[arg-type]
        if len(names) < 2 or names.has_duplicates:
            raise NetswayError(
                "{option} needs two or more different words, or their number.",
                "bad-option",
                option=Option("words"),
            )
        none = np.empty(0, np.int64)
        return cls(names, np.full(len(names), 1 / len(names)), none, none, np.empty(0))

    def habits(self, agents: int) -> csr_array:
        """Return the habits as [agent, word]."""
        return csr_array((self.habit, (self.agent, self.word)), (agents, len(self.words)))

    def pooled(self, pooling: csr_array) -> "Vocabulary":
        """Return the vocabulary of groups, from their weights [group, agent]."""
        habits = (pooling @ self.habits(pooling.shape[1])).tocoo()
        return Vocabulary(self.words, self.shares, habits.row, habits.col, habits.data)

    def checked(self, agents: pd.Index) -> "Vocabulary":
        taken = self.habits(len(agents)).sum(axis=1)
        if not (
            self.words.is_unique
            and self.shares.shape == self.words.shape
            and np.isclose(self.shares.sum(), 1)
            and min(self.shares.min(), self.habit.min(initial=0)) >= 0
            and taken.max() <= 1 + 1e-9
        ):
            raise NetswayError("A vocabulary needs different words, with chances that sum to 1.")
        return self
