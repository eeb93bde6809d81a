"""How much each agent's state tells about each agent's state a delay later."""

import numpy as np
import pandas as pd

from netsway.arrays import Indices, Matrix
from netsway.data.observations import AnyOpinions, Observations
from netsway.information.samples import Categories, Scores, chosen, encode, pair_rows
from netsway.information.shuffles import Measure, bias
from netsway.runtime.memory import require_memory
from netsway.runtime.pool import Pool


def delayed_information(
    data: AnyOpinions,
    delay: int = 1,
    *,
    at: int | None = None,
    states: str = "auto",
    bins: int | None = None,
    correct: bool = False,
    workers: int | None = None,
) -> pd.DataFrame:
    """Return I(source now; target `delay` samples later) in nats, as [source, target].

    Each pair of agents uses the samples that both have, and is NaN if there are too few.

    at: use only this sample of each run, counted from 0. By default all samples are pooled.
    states: "categorical" counts each value; "continuous" fits a Gaussian copula. "auto" counts
        when the table has at most 24 distinct values.
    bins: cut continuous states in equally full bins and count those, to see any shape.
    correct: subtract the bias of a small or autocorrelated sample. The result may be negative.
    """
    data, delay = chosen(data, delay, at)
    measure = delayed_measure(data, delay, states, bins, workers)
    information = measure(None)
    if correct:
        information -= bias(measure, pair_rows(data, delay, states, bins), data.starts)
    return by_pair(information, data.agents)


def delayed_measure(
    data: Observations, delay: int, states: str, bins: int | None, workers: int | None
) -> Measure:
    """Return the measure as a function of the order of the later samples."""
    agents = len(data.agents)
    require_memory(8 * agents**2, f"A table of all pairs of {agents:,} agents", "Select fewer.")
    pairs = encode(data, delay, states, bins)

    def measure(order: Indices | None) -> Matrix:
        information = np.empty((agents, agents))
        shared = pairs if order is None else pairs.reordered(order), information
        with Pool(shared, workers) as pool:
            pool.map(_fill, pairs.blocks())
        return information

    return measure


def by_pair(values: Matrix, agents: pd.Index) -> pd.DataFrame:
    """Label a matrix [source, target]."""
    return pd.DataFrame(values, agents.rename("source"), agents.rename("target"), copy=False)


def _fill(shared: tuple[Categories | Scores, Matrix], sources: slice) -> None:
    pairs, information = shared
    information[sources] = pairs.measure(sources)
