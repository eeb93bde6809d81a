"""Weigh the candidates of one block of listeners, on a thread or on a Dask worker."""

from typing import Generic, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix
from netsway.inference.search.fit import Likelihood, Listeners, P
from netsway.inference.search.sets import Beliefs, Found, search
from netsway.inference.search.shortlist import delay_of, sign_of
from netsway.model.filtering.motion import LAGS
from netsway.runtime.jit import kernel


class Weighing(NamedTuple, Generic[P]):
    likelihood: Likelihood[P]
    rows: Listeners
    beliefs: Beliefs
    member: Array
    moves: Indices
    draws: int
    streams: Indices
    tempered: bool


class Drawn(NamedTuple):
    """A block's ties in each draw, in the order of listener and then draw."""

    counts: Array  # int32 [listener, draw]
    column: Array  # delay * agents + source, in the user's order.
    weight: Array


def weigh_block(panel: P, task: Weighing[P]) -> tuple[Found, Matrix, Drawn | None]:
    """Search these listeners' sources. Also return `Sums.measures`, and any draws."""
    likelihood, rows, beliefs, member, moves, draws, streams, tempered = task
    grams, _, measures = likelihood.grams(panel, rows)
    sharp = 100 * measures[0].max() if tempered else 0.0
    found = search(grams, rows.starts, beliefs, member, moves, draws, streams, tempered, sharp)
    if not draws:
        return found, measures, None
    column = delay_of(rows.variant) * panel.shape[0] + panel.order[rows.source]
    size = np.count_nonzero(found.tie_draws)
    counts = np.zeros((len(rows.agent), draws), np.int32)
    drawn = Drawn(counts, np.empty(size + 1, np.int32), np.empty(size + 1, np.float32))
    _compact(found.tie_draws, rows.starts, column, sign_of(rows.variant), drawn)
    return found._replace(tie_draws=np.empty((0, draws))), measures, drawn


@kernel
def _compact(sizes: Array, starts: Indices, column: Indices, sign: Indices, drawn: Drawn) -> None:
    """List the ties that are present in `sizes` [candidate, draw]. `drawn` has a spare place."""
    at = 0
    for i in range(len(starts) - 1):
        for draw in range(sizes.shape[1]):
            first = at
            for e in range(starts[i], starts[i + 1]):
                drawn.column[at], drawn.weight[at] = column[e], sign[e] * sizes[e, draw]
                at += sizes[e, draw] > 0
            drawn.counts[i, draw] = at - first


def joined(parts: tuple[Found, ...]) -> Found:
    """Return the blocks' results as one."""
    if len(parts) == 1:
        return parts[0]
    axes = Found(1, 0, 0, 0, 1, 0, 0, 0)  # type: ignore[arg-type]
    return Found(*map(np.concatenate, zip(*parts, strict=True), axes))


def stacked(blocks: tuple[Drawn, ...], order: Indices) -> csr_array:
    """Return the draws with a listener's ties in row draw * agents + listener, in users' order."""
    agents, draws = len(order), blocks[0].counts.shape[1]
    sizes = np.empty((draws, agents), np.int32)
    sizes[:, order] = np.concatenate([block.counts for block in blocks]).T
    starts = np.zeros(sizes.size + 1, np.int32 if sizes.sum() < 2**31 else np.int64)
    sizes.cumsum(out=starts[1:])
    column, weight, first = np.empty(starts[-1], np.int32), np.empty(starts[-1]), 0
    for block in blocks:
        _interleave(block, order[first:], starts, column, weight)
        first += len(block.counts)
    return csr_array((weight, column, starts), (sizes.size, LAGS * agents))


@kernel
def _interleave(block: Drawn, order: Indices, starts: Array, column: Array, weight: Array) -> None:
    """Copy a block's ties to their rows. `order` begins with its listeners."""
    (listeners, draws), at = block.counts.shape, 0
    agents = (len(starts) - 1) // draws
    for i in range(listeners):
        for row in range(order[i], draws * agents, agents):
            for place in range(starts[row], starts[row + 1]):
                column[place], weight[place], at = block.column[at], block.weight[at], at + 1
