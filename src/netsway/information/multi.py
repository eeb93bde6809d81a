"""How much each agent's state tells about the sum of all the others' states a delay later."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Vector
from netsway.data.observations import AnyOpinions, Observations
from netsway.information import entropy
from netsway.information.counts import unpack
from netsway.information.samples import binned, categories, chosen, normal_scores, pair_rows
from netsway.information.shuffles import Measure, bias

_CELLS_WORTH_KEEPING = 1 << 24  # Coded samples that are kept between shuffles: 270 MB at most.

Series = Callable[[int], Array]


def multi_information(
    data: AnyOpinions,
    delay: int = 1,
    *,
    at: int | None = None,
    states: str = "auto",
    bins: int | None = None,
    correct: bool = False,
) -> pd.Series:
    """Return I(agent now; the sum of the other agents `delay` samples later) in nats.

    In the sum, a missing value counts as that agent's mean. The options are those of
    `delayed_information`.
    """
    data, delay = chosen(data, delay, at, summed=True)
    measure = multi_measure(data, delay, states, bins, repeated=correct)
    information = measure(None)
    if correct:
        information -= bias(measure, pair_rows(data, delay, states, bins), data.starts)
    return pd.Series(information, data.agents.rename("agent"), name="information")


def multi_measure(
    data: Observations, delay: int, states: str, bins: int | None, repeated: bool
) -> Measure:
    """Return the measure as a function of the order of the later samples."""
    agents = len(data.agents)
    levels = categories(data, states, bins)
    before, after, count = _series(data, delay, packed=levels is not None and data.binary)
    grain = np.diff(levels).min() if levels is not None and len(levels) > 1 else None
    others = _sum_of_others(after, agents, count, grain)
    logs = entropy.log_table(count)

    def coded(values: Array) -> Array:
        if bins:
            return _codes(binned(values, bins))
        return normal_scores(values) if levels is None else _codes(values)

    def pair(agent: int) -> tuple[Array, Array]:
        return coded(before(agent)), coded(others(agent))

    prepared = cache(pair) if repeated and agents * count <= _CELLS_WORTH_KEEPING else pair

    def measure(order: Indices | None) -> Vector:
        pairs = map(prepared, range(agents))
        return np.array([_information(x, y if order is None else y[order], logs) for x, y in pairs])

    return measure


def _series(data: Observations, delay: int, packed: bool) -> tuple[Series, Series, int]:
    """Return readers of one agent's earlier and later samples. Bits unpack an agent at a time."""
    if not packed:
        rows = data.steps(delay)
        later, values = rows + delay, data.values
        return (
            lambda agent: values[rows, agent].astype(float),
            lambda agent: values[later, agent].astype(float),
            len(rows),
        )
    pairs = data.bit_pairs(delay)

    def reader(ones: Array, known: Array | None) -> Series:
        if known is None:
            return lambda agent: unpack(ones[agent], pairs.count)
        return lambda agent: np.where(
            unpack(known[agent], pairs.count), unpack(ones[agent], pairs.count), np.nan
        )

    before = reader(pairs.before, pairs.before_known)
    return before, reader(pairs.after, pairs.after_known), pairs.count


def _sum_of_others(after: Series, agents: int, count: int, grain: float | None) -> Series:
    """Return a reader of the others' sum, NaN where none of them is known."""
    if after(0).dtype == np.uint8:
        votes = np.zeros(count, np.int32)
        for agent in range(agents):
            votes += after(agent)
        return lambda agent: votes - after(agent)

    def parts(agent: int) -> Array:
        values = after(agent)
        known = ~np.isnan(values)
        seen = np.where(known, values, 0)
        return np.stack([seen, ~known * (seen.sum() / max(known.sum(), 1)), known])

    totals = sum(map(parts, range(agents)))

    def others(agent: int) -> Array:
        seen, guessed, known = totals - parts(agent)
        total = seen + guessed
        if grain:
            # Guesses are rounded to a possible sum, or each pattern of gaps would be its own state.
            total = np.round(seen / grain + np.floor(guessed / grain + 0.5 + 1e-9), 4) + 0.0
        return np.where(known > 0, total, np.nan)

    return others


def _codes(values: Array) -> Array:
    """Number the distinct values from 1, with 0 for a missing one."""
    if values.dtype.kind == "f":
        values = pd.factorize(values)[0]
    return np.add(values, 1, dtype=np.int32)


def _information(x: Array, y: Array, logs: Vector) -> float:
    if x.dtype.kind == "f":
        known = ~np.isnan(x + y)
        x, y = x[known], y[known]
        return float(
            entropy.from_moments(np.array([len(x), x.sum(), y.sum(), x @ x, y @ y, x @ y]))
        )
    height, width = x.max() + 1, y.max() + 1
    table = np.bincount(x * width + y, minlength=height * width).reshape(height, 1, width, 1)
    return entropy.from_tables(table[1:, :, 1:].astype(np.int32), logs)[0, 0]
