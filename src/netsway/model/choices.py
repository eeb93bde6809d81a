"""Networks of words: each person's chance of each word, and the yes/no network of one word."""

import math
from collections.abc import Callable, Hashable, Mapping

import numpy as np
import pandas as pd
from scipy.sparse import block_array, csr_array, diags_array, vstack

from netsway.arrays import Array, Indices, Matrix
from netsway.data.cells.column import folded
from netsway.data.names import listing, locate, name_key
from netsway.data.observations import Observations
from netsway.data.steps import Steps
from netsway.errors import NetswayError
from netsway.model.core import Net, NetworkCore
from netsway.model.dynamics import VOTER
from netsway.model.flow import Flow
from netsway.model.history import in_periods
from netsway.model.vocabulary import Vocabulary
from netsway.runtime.memory import require_memory

_LEAK = 1e-13  # Some hundred roundings of a weight of 1: see `_summing`.
_CELLS = 2**20  # Chances at work at once.


class Spoken:
    """Opinions as a network of words takes them.

    `words` are the network's, and then any others in use. Row lag * agents + i of `chances` is
    agent i's word so many periods ago; it is empty where that is unknown.
    """

    def __init__(self, net: NetworkCore, opinions: object) -> None:
        self.net, size = net, len(net.agents)
        if isinstance(opinions, Observations):
            agents, used, given = opinions.agents, *_one_each(_recent(net, opinions).ravel())
        else:
            agents, used, given = _given(net, opinions)
            given = vstack([given] * (net.lags + 1))
        rows = np.arange(net.lags + 1)[:, None] * size + locate(net.agents, agents, "opinions")
        known = used[:0] if net.vocabulary is None else net.vocabulary.words
        fresh = used[_places(known, used) < 0]
        self.words = (
            known.append(fresh[~_keys(fresh).duplicated()]).rename("word") if len(fresh) else known
        )
        entries, shape = given.tocoo(), (net.width, len(self.words))
        ends = rows.ravel()[entries.row], _places(self.words, used)[entries.col]
        self.chances = csr_array((entries.data, ends), shape)
        self.vocabulary = net.vocabulary or Vocabulary.even(self.words)

    def place(self, word: Hashable) -> int:
        """Return the position of a word, in any case."""
        if not pd.api.types.is_scalar(word) or (at := _places(self.words, pd.Index([word]))[0]) < 0:
            raise NetswayError(
                "{word!r} is none of the words in use: {listed}. Give one of them.",
                "unknown-word",
                word=word,
                listed=listing(self.words, 12),
                choices=self.words[:100].tolist(),
            )
        return int(at)

    def states(self, some: slice) -> Matrix:
        """Return a state for each of some words. Whoever is unknown counts as one of the rest."""
        size, chances = len(self.net.agents), self.chances[:, some].toarray().T
        known = self.chances.sum(axis=1) > 0
        if not known[:size].any():
            raise NetswayError("The opinions hold no word. Give that of at least one agent.")
        now = chances[:, :size]
        now[:, ~known[:size]] = now[:, known[:size]].mean(axis=1, keepdims=True)
        return np.where(known, chances, self.net.lift(now))

    def views(self, some: slice) -> Matrix:
        """Return the chance [word, agent] that an anchor leads to each of some words."""
        habits = self.vocabulary.habits(len(self.net.agents))
        habits.resize((habits.shape[0], len(self.words)))
        shares = np.pad(self.vocabulary.shares, (0, len(self.words) - len(self.vocabulary.words)))
        return habits[:, some].toarray().T + np.outer(shares[some], 1 - habits.sum(axis=1))


def forecast_words(net: NetworkCore, opinions: object, time: float) -> pd.DataFrame:
    """Return each agent's chance of each word, `time` from now."""
    spoken, size, flow = Spoken(net, opinions), len(net.agents), Flow(net)
    count, block = len(spoken.words), max(_CELLS // net.width, 1)
    require_memory(8 * size * count, "a forecast of every word", "Forecast fewer agents' words.")
    chances, summed = np.empty((count, size)), _summing(net, flow, time)
    for first in range(0, count, block):
        some = slice(first, first + block)
        # The network's own views are 0, so it only carries on what the anchors bring in.
        later = flow.forward(spoken.states(some), time)
        chances[some] = (later[:, :size] + summed(net.anchor * spoken.views(some))).clip(0, 1)
    return pd.DataFrame(chances.T, net.agents, spoken.words, copy=False)


def _summing(net: NetworkCore, flow: Flow, time: float) -> Callable[[Matrix], Matrix]:
    """Return the map from what comes in at each step to all that is left of it at `time`."""
    size = len(net.agents)
    if not (time and net.anchor.any()):
        return np.zeros_like
    if time < math.inf:
        past = ((0, 0), (0, net.width - size))
        return lambda fresh: flow.forward_sum(np.pad(fresh, past), time)[:, :size] / net.period
    from scipy.sparse.linalg import splu

    # At rest, delays are moot. The crowd is one more unknown. Groups that no anchor reaches get
    # nothing, and a slight leak keeps their equations from being singular.
    leak = net.total_pull + _LEAK
    blocks = [
        [diags_array(leak) - net.ties, -net.openness[:, None]],
        [-net.loudness[None], [[1.0]]],
    ]
    solver = splu(block_array([list(map(csr_array, row)) for row in blocks], format="csc"))
    return lambda fresh: solver.solve(np.pad(fresh, ((0, 0), (0, 1))).T)[:size].T


def of_word(
    net: Net, word: Hashable, opinions: object
) -> tuple[Net, Observations | pd.Series | None]:
    """Return the voter network in which a yes is this word, and the opinions as its votes."""
    if opinions is None and net.vocabulary is None:
        return net.replace(dynamics=VOTER), None
    spoken, size = Spoken(net, {} if opinions is None else opinions), len(net.agents)
    some = slice(at := spoken.place(word), at + 1)
    voters = net.replace(dynamics=VOTER, vocabulary=None, view=spoken.views(some)[0].clip(0, 1))
    if opinions is None:
        return voters, None
    votes = spoken.states(some).reshape(-1, size)[::-1]
    if not (isinstance(opinions, Observations) and net.lags):
        return voters, pd.Series(votes[-1], net.agents)
    # Only a history tells the voters what was said before. There, an unknown word is a gap.
    votes = np.where(votes % 1 == 0, votes, np.nan)
    return voters, Observations(votes, agents=net.agents, period=net.period)


def _recent(net: NetworkCore, data: Observations) -> Array:
    """Return the last known words at each lag, as [lag, agent]."""
    data = in_periods(net, data.as_choices().select(-1))
    rows = net.recent_rows(data.starts[-1])
    return data.labelled(Steps(data, rows).last_known())


def _given(net: NetworkCore, opinions: object) -> tuple[pd.Index, pd.Index, csr_array]:
    """Return the agents, the words, and the chances [agent, word] that these opinions give."""
    if isinstance(opinions, pd.DataFrame):
        chances = opinions.apply(pd.to_numeric, errors="coerce").to_numpy(float)
        if not ((chances >= 0).all() and np.allclose(chances.sum(axis=1), 1)):
            raise NetswayError(
                "A table of opinions holds chances, with a row an agent and a column a word, and "
                "each row sums to 1. For words over time, give Observations."
            )
        return opinions.index, opinions.columns, csr_array(chances)
    if isinstance(opinions, Mapping | pd.Series):
        words = pd.Series(opinions, dtype=object)
        return words.index, *_one_each(words.to_numpy())
    if (cells := np.asarray(opinions, object)).shape not in ((), net.agents.shape):
        raise NetswayError(
            f"The opinions have the shape {cells.shape}. Give a word for each of the "
            f"{len(net.agents):,} agents."
        )
    return net.agents, *_one_each(np.broadcast_to(cells, net.agents.shape))


def _one_each(cells: Array) -> tuple[pd.Index, csr_array]:
    codes, words = pd.factorize(cells)
    rows = np.flatnonzero(codes >= 0)
    chances = csr_array((np.ones(len(rows)), (rows, codes[rows])), (len(cells), len(words)))
    return pd.Index(words.tolist()), chances


def _keys(words: pd.Index) -> pd.Index:
    return pd.Index([folded(name_key(word)) for word in words.tolist()], object)


def _places(words: pd.Index, wanted: pd.Index) -> Indices:
    places = {key: place for place, key in enumerate(_keys(words))}
    return np.array([places.get(key, -1) for key in _keys(wanted)], np.int64)
