"""Words by agent and step, and the chance of each answer under every way of choosing it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.data.observations import Observations
from netsway.data.steps import Steps
from netsway.runtime.jit import kernel

MEMORY = 8  # Rounds in which a word can still be copied: one bit each, in a byte.
# How fast a person's own and the crowd's earlier words fade. Each has a second share for the last
# round alone, so the two together can come near any other rate.
_EARLIER_FADING = 0.6
# Samples. Tastes shift, and whoever has shifted alike would stand in for a person's new habit.
LATE_HABIT = 40

# The ways to a word, besides a source: those that need nobody else come first.
WAYS = (
    "keeps their word",
    "returns to a recent word",
    "returns to a habit",
    "returns to a habit of late",
    "takes any word at random",
    "takes a word long in use",
    "invents a word",
    "returns to a habit that is in fashion",
    "copies the crowd",
    "copies the crowd's earlier words",
    "follows the fashion of the moment",
    "copies someone just met",
    "copies someone met earlier",
)
KEEP, RETURN, HABIT, LATELY, RANDOM, COMMON, INVENT, TASTE, CROWD = range(9)
CROWD_EARLIER, FASHION, MET, MET_EARLIER = range(9, 13)
ALONE = COMMON  # The number of ways that need nobody else.


def recency(fading: float) -> Vector:
    """Return the shares in which the words of 0, 1, 2... rounds ago are copied."""
    weights = fading ** np.arange(MEMORY)
    return weights / weights.sum()


EARLIER = np.append(0, recency(_EARLIER_FADING)[:-1])
EARLIER /= EARLIER.sum()
# BITS[pattern, k] is 1 if the word of k rounds ago is the one that the listener says next.
BITS = ((np.arange(1 << MEMORY)[:, None] >> np.arange(MEMORY)) & 1).astype(float)


@dataclass(frozen=True, eq=False)
class WordPanel:
    """Arrays are [agent, column], with agents in an order that owes nothing to their names.

    A column is a sample. Each run is led by copies of its first, so a lag is a plain offset.
    """

    order: Indices  # The column of the user's table that each agent came from.
    row: Indices  # The sample that each column shows.
    runs: Indices  # The first column of each run, and the end.
    words: int
    answers: Array  # The word given, or -1.
    held: Array  # The last word given so far in the run, or -1.
    said: Array  # The next answer, or -1 if it does not count.
    ways: Array  # [agent, column, way]: the chance of that answer.

    @classmethod
    def of(cls, data: Observations) -> "WordPanel":
        assert data.words is not None
        samples, steps = np.arange(data.starts[-1]), Steps.of(data)
        answers = np.nan_to_num(data.values, nan=-1).astype(np.int32)
        uses = np.bincount(answers.ravel() + 1)
        marks = np.random.default_rng(0).integers(1 << 20, size=len(answers))
        order = np.argsort(marks @ uses[answers + 1], kind="stable")

        held = np.nan_to_num(Steps(data, samples).last_known(), nan=-1).astype(np.int32)
        said = np.full_like(held, -1)
        counts = (held[steps.rows] >= 0) & ~steps.contacted()
        said[steps.rows] = np.where(counts, answers[steps.rows + 1], -1)
        row = np.repeat(samples, np.where(np.isin(samples, data.starts), MEMORY, 1))
        real = np.append(np.diff(row) > 0, True)
        held, said, answers = (
            np.ascontiguousarray(part[row][:, order].T) for part in (held, said, answers)
        )
        said[:, ~real] = answers[:, ~real] = -1

        ways = np.zeros((*held.shape, MET), np.float32)
        runs = np.append(row.searchsorted(data.starts[:-1]), len(row))
        ways[:, :, RANDOM] = 1 / (words := len(data.words))
        _own_words(held, said, answers, runs, words, EARLIER, ways)
        _others_words(held, said, answers, runs, words, EARLIER, ways)
        _habits_in_fashion(said, answers, runs, words, ways)
        return cls(order, row, runs, words, answers, held, said, ways)

    def ways_within(self, group: Indices) -> Array:
        """Return the ways from `ALONE` to `MET`, if each agent's crowd were only their group."""
        within = np.empty((*self.said.shape, MET - ALONE), np.float32)
        for label in np.unique(group):
            own = group == label
            held, said, answers = self.held[own], self.said[own], self.answers[own]
            ways = np.ascontiguousarray(self.ways[own, :, :MET])
            ways[:, :, ALONE:] = 0
            _others_words(held, said, answers, self.runs, self.words, EARLIER, ways)
            _habits_in_fashion(said, answers, self.runs, self.words, ways)
            within[own] = ways[:, :, ALONE:]
        return within

    @cached_property
    def counted(self) -> Array:
        return self.said >= 0

    def only(self, columns: Array) -> "WordPanel":
        """Return the panel in which no answer counts but those after the marked columns."""
        return replace(self, said=np.where(columns, self.said, np.int32(-1)))

    def matches(self, keys: Indices) -> Array:
        """Return the pattern of `BITS` by tie (listener * agents + source) and column."""
        listener, source = np.divmod(keys, len(self.held))
        return _matches(self.held, self.said, listener, source)

    def chances(self, shares: Array) -> Array:
        """Return each answer's chance, from each agent's shares of the first ways."""
        return (self.ways[:, :, : shares.shape[1]] @ shares[:, :, None].astype(np.float32))[..., 0]


@kernel
def _matches(held: Array, said: Array, listener: Indices, source: Indices) -> Array:
    """Copying someone who has said nothing yet leaves the listener's word as it is."""
    patterns = np.zeros((len(listener), held.shape[1]), np.uint8)
    for tie in range(len(listener)):
        i, j = listener[tie], source[tie]
        # Unsigned places need no test for wrapping, so that the columns go as vectors.
        for c in range(np.uint64(MEMORY - 1), np.uint64(held.shape[1])):
            own, answer, pattern = held[i, c], said[i, c], 0
            for lag in range(MEMORY):
                heard = held[j, c - np.uint64(lag)]
                word = heard if heard >= 0 else own
                pattern |= (1 << lag) if (word == answer) & (word >= 0) else 0
            patterns[tie, c] = pattern
    return patterns


@kernel
def _own_words(
    held: Array,
    said: Array,
    answers: Array,
    runs: Indices,
    words: int,
    earlier: Vector,
    ways: Array,
) -> None:
    uses, late = np.zeros(words + 1), np.zeros(words + 1)  # The last place takes the -1 of a gap.
    for i in range(len(held)):
        for run in range(len(runs) - 1):
            total = 0
            for c in range(runs[run], runs[run + 1]):
                uses[answers[i, c]] += 1
                total += answers[i, c] >= 0
                late[answers[i, c]] += 1
                if c - LATE_HABIT >= runs[run]:
                    late[answers[i, c - LATE_HABIT]] -= 1
                recent, word = min(c + 1 - runs[run], LATE_HABIT) - late[-1], said[i, c]
                if word < 0:
                    continue
                ways[i, c, KEEP] = held[i, c] == word
                ways[i, c, HABIT] = uses[word] / total
                ways[i, c, LATELY] = late[word] / recent if recent else ways[i, c, HABIT]
                then, returning = held[i, c], 0.0
                for lag in range(1, MEMORY):
                    if held[i, c - lag] >= 0:  # The first word is taken to have held for long.
                        then = held[i, c - lag]
                    returning += earlier[lag] * (then == word)
                ways[i, c, RETURN] = returning
            for c in range(runs[run], runs[run + 1]):
                uses[answers[i, c]] = late[answers[i, c]] = 0


@kernel
def _others_words(
    held: Array,
    said: Array,
    answers: Array,
    runs: Indices,
    words: int,
    earlier: Vector,
    ways: Array,
) -> None:
    """The fashion is what the others who change their word in this very step change it to."""
    agents, ever, uses = len(held), np.zeros(words + 1), np.zeros(words + 1)
    chosen = np.empty(agents, np.int32)
    for run in range(len(runs) - 1):
        total, unused = 0, words
        for c in range(runs[run] + MEMORY - 1, runs[run + 1]):
            for i in range(agents):
                unused -= (answers[i, c] >= 0) & (ever[answers[i, c]] == 0)
                ever[answers[i, c]] += 1
                total += answers[i, c] >= 0
            for lag in range(MEMORY + 1):
                for i in range(agents):
                    changed = said[i, c] if said[i, c] != held[i, c] else -1
                    chosen[i] = held[i, c - lag] if lag < MEMORY else changed
                    uses[chosen[i]] += 1
                for i in range(agents):
                    word = said[i, c]
                    if word < 0:
                        continue
                    others = agents - uses[-1] - (chosen[i] >= 0)
                    share = ways[i, c, CROWD if lag else KEEP]  # If there is nobody to copy.
                    if others:
                        share = (uses[word] - (chosen[i] == word)) / others
                    if lag == MEMORY:
                        ways[i, c, FASHION], ways[i, c, COMMON] = share, ever[word] / total
                        ways[i, c, INVENT] = (ever[word] == 0) / unused if unused else 1 / words
                    elif lag:
                        ways[i, c, CROWD_EARLIER] += earlier[lag] * share
                    else:
                        ways[i, c, CROWD] = share
                for i in range(agents):
                    uses[chosen[i]] = 0
        for c in range(runs[run], runs[run + 1]):
            for i in range(agents):
                ever[answers[i, c]] = 0


@kernel
def _habits_in_fashion(said: Array, answers: Array, runs: Indices, words: int, ways: Array) -> None:
    """Weigh a person's own words by how much more than usual the others now say them.

    Without this, strangers of one taste would seem to follow each other as fashions come and go.
    """
    agents, columns = said.shape
    ever, uses = np.zeros(words + 1), np.zeros(words + 1)
    # For each column, its different next words, how many say each, and how many ever did.
    starts, word = np.zeros(columns + 1, np.int64), np.empty(said.size, np.int32)
    now, before = np.empty(said.size, np.float32), np.empty(said.size, np.float32)
    for run in range(len(runs) - 1):
        for c in range(runs[run], runs[run + 1]):
            for i in range(agents):
                ever[answers[i, c]] += 1
                uses[said[i, c]] += 1
            k, uses[-1] = starts[c], 0
            for i in range(agents):
                if uses[said[i, c]]:
                    word[k], now[k], before[k] = said[i, c], uses[said[i, c]], ever[said[i, c]]
                    k, uses[said[i, c]] = k + 1, 0
            starts[c + 1] = k
        for i in range(agents):
            for c in range(runs[run], runs[run + 1]):
                uses[answers[i, c]] += 1
                own = total = 0.0
                for k in range(starts[c], starts[c + 1]):
                    mine = word[k] == said[i, c]
                    liking = uses[word[k]] * (now[k] - mine) / max(before[k], 1)
                    own, total = own + liking * mine, total + liking
                ways[i, c, TASTE] = own / total if total else ways[i, c, HABIT]
            for c in range(runs[run], runs[run + 1]):
                uses[answers[i, c]] = ever[answers[i, c]] = 0
