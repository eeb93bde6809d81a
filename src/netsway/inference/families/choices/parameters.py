"""From the shares of the ways and the ties to a network of words."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.observations import Observations
from netsway.inference.constants import WORTH_A_FORECAST
from netsway.inference.families.choices import panel as way
from netsway.inference.families.choices.panel import EARLIER, MEMORY, WAYS, WordPanel, recency
from netsway.inference.families.choices.sampler import Shares
from netsway.model.findings import COEFFICIENT_COLUMNS
from netsway.model.network import Network
from netsway.model.uncertainty import INTERVAL, Uncertainty
from netsway.model.vocabulary import Vocabulary

_NEGLIGIBLE = 0.002  # A lag with less of the typical person's choices joins the one before it.
_FEWEST_DRAWS = 5  # With fewer that hold a tie, its weight is given the prior's range.


class DrawnTies(NamedTuple):
    """Ties in the panel's order, given that there are any."""

    keys: Indices
    probability: Vector
    drawn: Matrix  # [draw, tie]
    lags: Vector  # The share of a weight at each delay.


def sampled_ties(shares: Shares) -> DrawnTies:
    lags = np.mean([recency(fading) for fading in shares.fading], axis=0)
    return DrawnTies(shares.keys, shares.probability, shares.ties, lags)


def met_ties(shares: Shares, keys: Indices, attention: Vector) -> DrawnTies:
    """A tie's weight is the chance of copying someone who was met, times how often it was they."""
    met = shares.ways[:, :, [way.MET, way.MET_EARLIER]]
    now, earlier = met.sum(axis=(0, 1)) / met.sum()
    keys, attention = keys[attention > 0], attention[attention > 0]
    drawn = met.sum(axis=2)[:, keys // met.shape[1]] * attention
    return DrawnTies(keys, np.ones(len(keys)), drawn, now * recency(0) + earlier * EARLIER)


def choice_network(
    data: Observations, panel: WordPanel, shares: Shares, ties: DrawnTies, belief: float
) -> Network:
    """Return the posterior in the user's order. `belief` is the chance that there are ties at all.

    A return to one's own recent word is a delayed tie to oneself. Habits, inventions and words
    long in use make up the anchor, and what ties are not believed goes to the crowd.
    """
    order, (draws, agents, _) = panel.order, shares.ways.shape
    listener, source = (order[end] for end in np.divmod(ties.keys, agents))
    probability = ties.probability * belief
    # From here on, row 0 is the mean, and the draws follow.
    ways = np.concatenate([shares.ways.mean(axis=0)[None], shares.ways])[:, np.argsort(order)]
    drawn = np.vstack([ties.drawn.mean(axis=0), ties.drawn])
    kept = drawn * np.append(0, np.arange(draws) + 0.5 < belief * draws)[:, None]
    kept[0] = drawn[0] * belief * (probability >= WORTH_A_FORECAST)
    crowd = ways[:, :, way.CROWD : way.MET].sum(axis=2)
    crowd += np.array([np.bincount(listener, row, agents) for row in drawn - kept])
    terms = {
        "anchor": ways[:, :, way.HABIT : way.CROWD].sum(axis=2),
        "openness": crowd * agents / (agents - 1),  # The network's crowd includes the listener.
    }
    matrix, lags = _by_delay(listener, source, kept, ties.lags, ways[:, :, way.RETURN])
    weight, low, high = _weights(ties.drawn, shares.typical)
    ranked = np.lexsort((source, listener))
    uncertainty = Uncertainty(
        listener=listener[ranked],
        source=source[ranked],
        probability=probability[ranked],
        weight=weight[ranked],
        low=low[ranked],
        high=high[ranked],
        samples=matrix[agents:],
        terms={name: values[1:] for name, values in terms.items()},
        lags=lags,
    )
    pooled = ways.mean(axis=1)
    columns = None, WAYS[: pooled.shape[1]], pooled[0], *np.quantile(pooled[1:], INTERVAL, axis=0)
    return Network(
        agents=data.agents,
        ties=matrix[:agents],
        dynamics="choice",
        period=data.period,
        unit=data.clock.unit,
        anchor=terms["anchor"][0],
        openness=terms["openness"][0],
        loudness=1 / agents,
        vocabulary=_vocabulary(data, ways[0]),
        uncertainty=uncertainty,
        coefficients=pd.DataFrame(dict(zip(COEFFICIENT_COLUMNS, columns, strict=True))),
    )


def _by_delay(
    listener: Indices, source: Indices, weights: Matrix, lags: Vector, returns: Matrix
) -> tuple[csr_array, int]:
    """Return the ties as rows of draw and listener, and their longest delay."""
    agents, (draw, tie) = returns.shape[1], np.nonzero(weights)
    carried = weights[0].sum() / agents * lags + returns[0].mean() * EARLIER
    longest = int(np.flatnonzero(carried > _NEGLIGIBLE).max(initial=0))
    delay = np.minimum(np.arange(MEMORY), longest)
    everyone = np.arange(returns.size)
    rows = np.append(draw * agents + listener[tie], everyone)
    columns = np.append(source[tie], everyone % agents)
    sizes = np.vstack(
        [np.outer(weights[draw, tie], lags), np.outer(returns, EARLIER * (delay > 0))]
    )
    ends = rows.repeat(MEMORY), (columns[:, None] + delay * agents).ravel()
    matrix = csr_array((sizes.ravel(), ends), (returns.size, (longest + 1) * agents))
    matrix.eliminate_zeros()
    return matrix, longest


def _weights(drawn: Matrix, typical: float) -> Array:
    """Return rows of each tie's mean weight and interval, given that it exists."""
    count, ordered = np.count_nonzero(drawn, axis=0), -np.sort(-drawn, axis=0)
    ranks = np.rint(np.outer(INTERVAL[::-1], np.maximum(count - 1, 0))).astype(int)
    mean = np.where(count, drawn.sum(axis=0) / np.maximum(count, 1), min(typical, 1))
    low, high = np.take_along_axis(ordered, ranks, axis=0)
    few = count < _FEWEST_DRAWS
    high = np.where(few, np.maximum(high, min(2 * typical, 1)), high)
    return np.array([mean, np.minimum(np.where(few, 0, low), mean), np.maximum(high, mean)])


def _vocabulary(data: Observations, ways: Matrix) -> Vocabulary:
    """Return the last run's habits and words in use, by each agent's shares of the ways."""
    assert data.words is not None
    values, count = data.values[data.starts[-2] :], len(data.words)
    row, agent = np.nonzero(values == values)
    word = values[row, agent].astype(np.int64)
    late = row >= len(values) - way.LATE_HABIT
    late |= np.bincount(agent, late, len(ways))[agent] == 0
    weight = (ways[agent, way.HABIT] + ways[agent, way.TASTE]) / np.bincount(agent)[agent]
    weight += late * ways[agent, way.LATELY] / np.bincount(agent, late)[agent]
    weight /= ways[:, way.HABIT : way.CROWD].sum(axis=1)[agent]
    habits = csr_array((weight, (agent, word)), (len(ways), count)).tocoo()
    shares = ways[:, [way.RANDOM, way.INVENT]].sum() / count + ways[:, way.COMMON].sum() * (
        np.bincount(word, minlength=count) / max(len(word), 1)
    )
    return Vocabulary(data.words, shares / shares.sum(), habits.row, habits.col, habits.data)
