"""Yes/no opinions as inference holds them: one row of packed steps an agent."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix, Vector, Words
from netsway.data.bits import blocks
from netsway.data.observations import Observations
from netsway.inference.families.order import canonical_order
from netsway.information.counts import pack, pair_counts, row_counts, unpack
from netsway.runtime.jit import kernel

_PLANES = 3  # Bits to which a residual is rounded for screening.
_LEVELS = 1.25  # Levels to a standard deviation.


class Bits(NamedTuple):
    """A panel's words as the kernels take them, 32 bits at a time."""

    before: Array
    after: Array
    usable: Array
    guessed: Array


@dataclass(frozen=True, eq=False)
class BitPanel:
    """Steps as bit positions, and agents in canonical order."""

    order: Indices
    before: Words  # A missing vote is the agent's last known one.
    after: Words
    usable: Words  # [agent, or one row for all]: both ends are known, and a period apart.
    guessed: Words  # [agent, or no rows]: the earlier vote is missing, or was open to a campaign.
    topic: Indices
    drivers: Matrix
    age: Indices  # Steps since the run began; 0 where positions do not follow time.
    skipped: int  # Steps left out because they are not one period long.

    @classmethod
    def of(cls, data: Observations) -> "BitPanel":
        pairs = data.bit_pairs()
        before, after, count = pairs.before, pairs.after, pairs.count
        even, guessed = np.ones(count, bool), before[:0]
        topic, drivers = np.zeros(count, np.int64), np.empty((count, 0))
        age = topic
        if data.bits is None:
            rows = pairs.rows()
            age = rows - data.starts[data.run_of(rows)]
            topic, drivers = data.run_topic[data.run_of(rows)], data.drivers[rows]
            even = np.abs((data.times[rows + 1] - data.times[rows]) / data.period - 1) <= 0.5
            even |= even.mean() < 0.5  # With no usual interval, each sample is the next step.
        usable = pack(even[None])
        if pairs.before_known is not None and pairs.after_known is not None:
            filled = pd.DataFrame(data.values).groupby(data.run_of(np.arange(len(data.values))))
            before = pack(np.ascontiguousarray(filled.ffill().to_numpy()[rows].T == 1))
            guessed = ~pairs.before_known & usable
            usable = usable & pairs.before_known & pairs.after_known
        if len(spent := data.campaigns):
            reached = np.zeros((len(before), data.starts[-1]), bool)
            np.logical_or.at(reached.T, spent.row, spent.spend > 0)
            contacted = pack(np.ascontiguousarray(reached[:, rows]))
            guessed, usable = (
                contacted | guessed if len(guessed) else contacted,
                usable & ~contacted,
            )
        mixing = np.random.default_rng(0).integers(2**63, size=before.shape[1], dtype=np.uint64)
        order = canonical_order(
            (before ^ before >> 29) @ (mixing | 1) + after @ mixing, data.agents
        )
        usable = usable[order] if len(usable) > 1 else usable
        guessed = guessed[order] if len(guessed) else guessed
        skipped = int(count - even.sum())
        return cls(
            order, before[order], after[order], usable, guessed, topic, drivers, age, skipped
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.before), len(self.topic)

    @cached_property
    def known(self) -> Indices:
        """The number of usable steps of each agent."""
        return np.broadcast_to(row_counts(self.usable), len(self.before))

    @cached_property
    def flips(self) -> Indices:
        return row_counts((self.before ^ self.after) & self.usable)

    @property
    def moving(self) -> Array:
        return self.flips > 0

    @cached_property
    def ones(self) -> Indices:
        return row_counts(self.before)

    @property
    def means(self) -> Vector:
        return self.ones / self.shape[1]

    @property
    def variances(self) -> Vector:
        return self.means * (1 - self.means)

    @cached_property
    def middle(self) -> Vector:
        """The mean vote at the start of each step."""
        agents, steps = self.shape
        sums = (unpack(self.before[part], steps).sum(axis=0) for part in blocks(agents, steps))
        return sum(sums, np.zeros(steps)) / agents

    @property
    def bits(self) -> Bits:
        parts = self.before, self.after, self.usable, self.guessed
        return Bits(*(words.view(np.uint32) for words in parts))

    def match(self, residuals: Array) -> Array:
        """Return each residual series' product with each source, centred and of length 1."""
        planes = np.zeros((len(residuals) * _PLANES, self.before.shape[1]), np.uint64)
        _to_planes(residuals, planes)
        ones, steps = self.ones, self.shape[1]
        values = (2.0 ** np.arange(_PLANES)).astype(np.float32)
        counts = pair_counts(planes, self.before).reshape(len(residuals), _PLANES, -1)
        sums = row_counts(planes).reshape(-1, _PLANES) @ values
        match = np.einsum("ipj,p->ij", counts, values, dtype=np.float32, casting="unsafe")
        match -= np.outer(sums, ones / steps).astype(np.float32)
        return match / (_LEVELS * np.sqrt(ones * (1 - ones / steps) + 1)).astype(np.float32)


@kernel
def _to_planes(residuals: Array, planes: Words) -> None:
    """Round each series to the levels 0 to 7, and pack each of their bits as a row of words."""
    levels = np.zeros(planes.shape[1] * 64, np.uint8)
    eights, octets = levels.view(np.uint64), planes.view(np.uint8)
    for i in range(len(residuals)):
        for t in range(residuals.shape[1]):
            levels[t] = np.uint8(
                min(max(residuals[i, t] * np.float32(_LEVELS) + np.float32(4.5), 1), 7)
            )
        for plane in range(_PLANES):
            # The product gathers one bit of each byte in the top byte.
            for k in range(len(eights)):
                bits = eights[k] >> np.uint64(plane) & np.uint64(0x0101010101010101)
                octets[i * _PLANES + plane, k] = bits * np.uint64(0x0102040810204080) >> np.uint64(
                    56
                )
