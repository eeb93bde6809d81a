"""Delayed information over a sliding window, from running sums."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.data.names import locate
from netsway.data.observations import AnyOpinions
from netsway.errors import NetswayError
from netsway.information.delayed import by_pair
from netsway.information.samples import Categories, chosen, encode, pair_rows
from netsway.model.checks import whole_number
from netsway.runtime.memory import require_memory


@dataclass(frozen=True, eq=False)
class SlidingInformation:
    """`values[window, source, target]` in nats. `times` holds each window's last sample."""

    values: Array
    times: pd.Index
    agents: pd.Index

    def frame(self, window: int = -1) -> pd.DataFrame:
        """Return one window's table [source, target]: by default the latest."""
        return by_pair(self.values[window], self.agents)

    def pair(self, source: object, target: object) -> pd.Series:
        """Return the information from `source` to `target` over time."""
        i, j = locate(self.agents, [source, target], "pair")
        return pd.Series(self.values[:, i, j], self.times, name="information")

    def __repr__(self) -> str:
        return f"SlidingInformation({len(self.times):,} windows, {len(self.agents):,} agents)"


def sliding_information(
    data: AnyOpinions,
    window: int,
    delay: int = 1,
    *,
    stride: int | None = None,
    states: str = "auto",
    bins: int | None = None,
) -> SlidingInformation:
    """Return `delayed_information` in windows of `window` pairs of samples, `stride` apart.

    Several runs are pooled, sample by sample. The stride defaults to a tenth of the window.
    Each pair is added once and taken out once, so the window's width costs nothing. Ranks and bins
    of continuous states are those of the whole series.
    """
    data, delay = chosen(data, delay, None)
    window = whole_number(window, "window", 2)
    stride = max(window // 10, 1) if stride is None else whole_number(stride, "stride", 1)
    lengths = np.diff(data.starts)
    if window > (steps := lengths.max() - delay):
        raise NetswayError(f"window is {window}, but the data have {steps} steps. Give less.")
    ends = np.arange(window, steps + 1, stride)
    pairs = encode(data, delay, states, bins)
    agents = len(data.agents)
    # A table of counts, or six moments and their change.
    sums_each = len(pairs.before) ** 2 if isinstance(pairs, Categories) else 12
    require_memory(
        8 * agents**2 * (len(ends) + sums_each),
        f"{len(ends):,} windows of {agents:,} agents",
        "Give a longer stride, or select fewer agents.",
    )
    rows = pair_rows(data, delay, states, bins)
    moments = rows - data.starts[data.run_of(rows)]
    if (np.diff(moments) < 0).any():
        order = np.argsort(moments, kind="stable")
        pairs, moments = pairs.reordered(order, sources_too=True), moments[order]

    values = np.empty((len(ends), agents, agents))
    sums, low, high = pairs.sums(0, 0), 0, 0
    for k, (first, end) in enumerate(moments.searchsorted(np.stack([ends - window, ends], axis=1))):
        if first >= high:
            sums = pairs.sums(first, end)
        else:
            sums += pairs.sums(high, end) - pairs.sums(low, first)
        values[k], low, high = pairs.information(sums), first, end
    times = data.times[data.starts[lengths.argmax()] + ends + delay - 1]
    return SlidingInformation(values, pd.Index(data.clock.labels(times), name="time"), data.agents)
