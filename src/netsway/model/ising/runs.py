"""Seeded runs of logistic dynamics, side by side. Spins are ±1, in arrays [state, runs].

An agent's random numbers depend on its name and the step alone. So the order of the agents changes
nothing, and two plans are compared on common random numbers.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from netsway.arrays import Array, Indices, Vector
from netsway.model.ising.kernels import coins, threshold_table, vote
from netsway.model.linalg.stack import kernel_rows
from netsway.model.structure import Structure
from netsway.runtime.pool import Pool, worker_count

LEAST_RUNS = 2048  # A chance then has a standard error of 0.011 at most.
WORK = 1 << 28  # Votes that one call may cast before it takes fewer runs: a fraction of a second.
MOST_WORK = 1 << 32  # The same, before accuracy gives way: a few seconds.
MOST_VOTES = 1 << 28  # Bytes held at once.
FAR = 1000  # Steps after which a network is at rest, unless it is slow as a whole.
_SLOW = 0.02  # A flip this likely comes 20 times in `FAR` steps, and is still rare in any one.
_SHARED_WORK = 1 << 24  # Votes, a few milliseconds' worth, from which threads split the runs.
_DRAW_BITS = 40  # A draw's number is added to the agents' keys here, above any step's number.
_WIDEST_MARGIN = 99  # In half log-odds, against overflow.
_LANES = 64  # Runs are split in whole vectors, so that rounding is the same for any split.


def even(runs: int) -> int:
    """Round down to whole pairs of runs, whose random numbers are opposite, but keep one."""
    return max(runs // 2, 1) * 2


class Runs:
    """Runs of one of so many `draws` of a network, which share the work and are averaged."""

    def __init__(self, net: Structure, keys: Array, draws: int) -> None:
        self.net, self.keys, self.draws, self.size = net, keys, draws, len(net.agents)
        self.rows = kernel_rows(net.ties_by_delay)
        self._inertias = {1.0: net.inertia}

    @classmethod
    def of(cls, nets: Sequence[Structure]) -> list["Runs"]:
        names = pd.util.hash_array(np.array(list(map(str, nets[0].agents)), object))
        return [
            cls(net, names + np.uint64(k << _DRAW_BITS), len(nets)) for k, net in enumerate(nets)
        ]

    @cached_property
    def pieces(self) -> Indices:
        """Each agent's piece of the network: no tie joins two pieces."""
        ties = self.net.ties_by_delay.tocoo()
        links = coo_array((np.abs(ties.data), (ties.row, ties.col % self.size)), (self.size,) * 2)
        return connected_components(links, directed=False)[1]

    def acceleration(self, factor: float) -> Vector:
        """Return how much more often each agent's rare flips may come, `factor` at most."""
        net = self.net
        margin = net.inertia - np.abs(net.field) - net.attention
        return np.clip(
            _SLOW * np.exp(2 * margin.clip(-_WIDEST_MARGIN, _WIDEST_MARGIN)), 1, max(factor, 1)
        )

    def inertia(self, factor: float) -> Vector:
        """Flips either way gain alike from less inertia, so a few steps stand for many."""
        if factor not in self._inertias:
            self._inertias[factor] = self.net.inertia - np.log(self.acceleration(factor)) / 2
        return self._inertias[factor]

    def drawn(self, state: Vector, runs: int) -> Array:
        lags = enumerate(state.reshape(-1, self.size))
        return np.concatenate([coins(~self.keys, chances, runs, lag) for lag, chances in lags])

    def advance(self, spins: Array, factor: float, clock: int, steps: int) -> Array:
        """Return the spins `steps` after the step `clock`, with the `acceleration` of `factor`."""
        terms = (*self.rows, self.net.field, self.inertia(factor), self.keys)

        def cast(_: None, runs: slice) -> Array:
            thresholds = threshold_table()[runs.start :]
            return vote(*terms, thresholds, spins[:, runs].copy(), clock, steps)

        runs = spins.shape[1]
        parts = min(worker_count(None), runs // _LANES) if spins.size * steps > _SHARED_WORK else 1
        if parts <= 1:
            return cast(None, slice(0, None))
        width = _LANES * math.ceil(runs / parts / _LANES)
        return np.hstack(Pool().map(cast, [slice(k, k + width) for k in range(0, runs, width)]))
