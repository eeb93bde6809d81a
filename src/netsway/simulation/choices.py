"""Simulate who says which word."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from netsway.arrays import Array, Indices
from netsway.data.observations import Observations
from netsway.model.choices import Spoken
from netsway.model.network import Network
from netsway.model.vocabulary import Vocabulary
from netsway.runtime.memory import require_memory

USUAL_WORDS = 5  # For a network that names none.


def simulate_choices(
    net: Network, steps: int, moves: int, runs: int, start: object, rng: np.random.Generator
) -> Observations:
    """Return samples `moves` periods apart. Without a `start`, first words are drawn at random."""
    size = len(net.agents)
    require_memory(12 * runs * steps * size, "this simulation", "Ask for fewer steps or runs.")
    if start is None and net.vocabulary is None:
        net = net.replace(vocabulary=Vocabulary.even(USUAL_WORDS))
    spoken = Spoken(net, {} if start is None else start)
    vocabulary, agents = spoken.vocabulary, np.tile(np.arange(size), (runs, 1))
    habits = vocabulary.habits(size)
    habit = _drawing(hstack([habits, csr_array(1 - habits.sum(axis=1)[:, None])]), rng)
    common = _drawing(csr_array(vocabulary.shares[None]), rng)
    voice = _drawing(csr_array(net.loudness[None]), rng)

    def anchored(who: Indices) -> Indices:
        own = habit(who)
        return np.where(own < habits.shape[1], own, common(0 * who))

    # A listener copies a place in the state, or else follows the crowd or the anchor.
    crowd = net.openness * net.loudness.sum()
    kept = diags_array(1 - net.total_pull, shape=(size, net.width))
    other = csr_array(np.column_stack([crowd, net.anchor]))
    place = _drawing(hstack([net.ties_by_delay + kept, other]), rng)

    state = anchored(agents) if start is None else _started(spoken, runs, rng)
    state = np.tile(state, (1, net.width // state.shape[1]))
    # float32 counts exactly up to 2²⁴.
    samples = np.empty((runs, steps, size), np.float32 if len(spoken.words) < 2**24 else float)
    samples[:, 0] = state[:, :size]
    for step in range(1, steps):
        for _ in range(moves):
            source = place(agents)
            alone, following = source > net.width, source == net.width
            source[following], source[alone] = voice(0 * source[following]), 0
            words = np.take_along_axis(state, source, axis=1)
            words[alone] = anchored(agents[alone])
            state = np.hstack([words, state[:, :-size]])
        samples[:, step] = state[:, :size]
    data = Observations(samples, period=moves * net.period)
    return data.replace(agents=net.agents, words=spoken.words, binary=False)


def recorded_words(
    data: Observations, error: float, answered: float, rng: np.random.Generator
) -> Observations:
    """Replace the share `error` of the words by others at random, and keep the share `answered`."""
    assert data.words is not None
    values, count = data.values, len(data.words)
    for sample in values if error or answered < 1 else ():
        wrong = rng.random(len(sample)) < error
        sample[wrong] = (sample[wrong] + rng.integers(1, count, wrong.sum())) % count
        sample[rng.random(len(sample)) >= answered] = np.nan
    return data.replace(values=values)


def _started(spoken: Spoken, runs: int, rng: np.random.Generator) -> Indices:
    """Draw a state for each run. Whoever is unknown takes the word of someone who is not."""
    size, known = len(spoken.net.agents), spoken.chances.sum(axis=1) > 0
    spoken.states(slice(1))  # Refuses a start without a word.
    rows = np.tile(np.arange(len(known)), (runs, 1))
    rows = np.where(known, rows, rows % size)
    rows = np.where(known[rows], rows, rng.choice(np.flatnonzero(known[:size]), rows.shape))
    return _drawing(spoken.chances, rng)(rows)


def _drawing(chances: csr_array, rng: np.random.Generator) -> Callable[[Array], Indices]:
    """Return a function that draws a column for each row that it is given."""
    chances = csr_array(chances)
    sums = np.append(0, np.maximum(chances.data, 0).cumsum())

    def draw(rows: Array) -> Indices:
        first, end = chances.indptr[rows], chances.indptr[rows + 1]
        point = sums[first] + rng.random(rows.shape) * (sums[end] - sums[first])
        entry = np.minimum(sums.searchsorted(point, "right"), end) - 1
        return chances.indices[entry].astype(np.int64)

    return draw
