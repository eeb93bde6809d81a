"""A batch of networks over the same agents, laid out for the compiled kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import block_array, csr_array

from netsway.arrays import Array, Matrix, Vector
from netsway.model.structure import Structure, row_sums

SparseRows = tuple[Array, Array, Vector]

# From this many agents, the processor can no longer learn where each listener's loop ends.
_HUGE = 10_000
_FORGOTTEN = 1e-3  # In continuous time, news that lasts less than this a period fades at this pace.


def kernel_rows(matrix: csr_array) -> SparseRows:
    """Return sparse rows in the kernels' one signature. Unsigned indices skip a sign test."""
    starts, columns = (
        np.require(part, np.int32, ["C", "W"]).view(np.uint32)
        for part in (matrix.indptr, matrix.indices)
    )
    return starts, columns, np.require(matrix.data, np.float64, ["C", "W"])


def stacked(matrices: Sequence[csr_array]) -> csr_array:
    """Return matrices of one shape, each below the last. It is quicker than `vstack`."""
    if len(matrices) == 1:
        return matrices[0]
    lengths = np.diff([matrix.indptr for matrix in matrices]).ravel()
    parts = (
        np.concatenate([matrix.data for matrix in matrices]),
        np.concatenate([matrix.indices for matrix in matrices]),
        np.concatenate([[0], np.cumsum(lengths)]),
    )
    return csr_array(parts, shape=(len(lengths), matrices[0].shape[1]))


@dataclass(frozen=True, eq=False)
class Stack:
    """Row `d * width + i` of `ties` is node i in draw d; the vectors are [draws, width].

    A node is a coordinate of the state. A past opinion copies the next later one in full. News
    is anchored at 0, and its `loadings` push agents without taking any of their attention. A
    person's lasting shock is news that only they hear.
    """

    ties: csr_array
    anchor: Matrix
    view: Matrix
    openness: Matrix
    loudness: Matrix
    total: Matrix  # Everything that a node listens to: ties, crowd and anchor.
    opinions: int  # The nodes that are not news.
    middle: float = 0.0
    loadings: csr_array | None = None

    @staticmethod
    def of(nets: Sequence[Structure], continuous: bool = False) -> Stack:
        first = nets[0]
        size, opinions, width = len(first.agents), first.ties_by_delay.shape[1], first.width
        if any(net.width != width for net in nets):
            raise ValueError("the networks of a batch need the same delays and news")
        ties = stacked([_with_past(net.ties_by_delay, width) for net in nets])
        anchor, view, openness, loudness = vectors = np.zeros((4, len(nets), width))
        for vector, name in zip(vectors, ("anchor", "view", "openness", "loudness"), strict=True):
            vector[:, :size] = [getattr(net, name) for net in nets]
        loadings = []
        for draw, net in enumerate(nets):
            if width > opinions:
                kept, heard = net.fading_pushes()
                rate = -np.log(np.maximum(kept, _FORGOTTEN)) / net.period
                anchor[draw, opinions:] = rate if continuous else 1 - kept
                pushes = heard.data / (net.period if continuous else 1)
                entries = (pushes, (heard.col, opinions + heard.row))
                loadings.append(csr_array(entries, (width, width)))
        heard = loudness.sum(axis=1, keepdims=True)
        if heard.any():
            loudness /= np.where(heard > 0, heard, 1)
        openness *= heard
        attention = row_sums(abs(ties) if ties.data.min(initial=0) < 0 else ties)
        total = attention.reshape(anchor.shape) + openness + anchor
        news = stacked(loadings) if loadings else None
        return Stack(ties, anchor, view, openness, loudness, total, opinions, first.middle, news)

    @cached_property
    def signed(self) -> bool:
        return bool(self.ties.data.min(initial=0) < 0)

    @property
    def stochastic(self) -> bool:
        """Whether every node moves to a weighted mean of nodes and views."""
        return self.loadings is None and not self.signed

    @cached_property
    def couplings(self) -> csr_array:
        """The ties and the loadings together."""
        return self.ties if self.loadings is None else self.ties + self.loadings

    @property
    def pull(self) -> Matrix:
        """The change in a state of zeros: from views, and from mirroring in the middle."""
        pull = self.anchor * self.view
        if self.signed:
            pull -= 2 * self.middle * row_sums(self.ties.minimum(0)).reshape(pull.shape)
        return pull

    def with_anchors_less(self, amount: Matrix) -> Stack:
        """Return the stack with the anchors of its opinions weakened by `amount`."""
        less = amount * (np.arange(self.total.shape[1]) < self.opinions)
        return replace(self, anchor=self.anchor - less, total=self.total - less)

    def draw(self, index: int) -> Stack:
        """Return a stack of one of the draws."""
        draws, size = self.total.shape
        if draws == 1:
            return self
        rows = slice(index * size, (index + 1) * size)
        loadings = None if self.loadings is None else self.loadings[rows]
        return self._taken(self.ties[rows], loadings, lambda vector: vector[index : index + 1])

    def arranged(self) -> tuple[Array | None, Stack]:
        """Sort one huge network by sources heard: hubs then share the cache, and loops end alike.

        Return the order and the sorted stack, or None and this stack if it is not worth it.
        """
        if len(self.total) > 1 or self.total.size < _HUGE or self.loadings is not None:
            return None, self
        sources = np.minimum(np.diff(self.ties.indptr), 255).astype(np.uint8)
        order = np.argsort(~sources, kind="stable")
        ties = self.ties[order]
        place = np.empty(len(order), np.int32)
        place[order] = np.arange(len(order))
        ties.indices = place[ties.indices]
        return order, self._taken(
            ties, None, lambda vector: vector.take(order, axis=1) if vector.any() else vector
        )

    def _taken(
        self, ties: csr_array, loadings: csr_array | None, take: Callable[[Matrix], Matrix]
    ) -> Stack:
        vectors = (self.anchor, self.view, self.openness, self.loudness, self.total)
        anchor, view, openness, loudness, total = map(take, vectors)
        terms = (anchor, view, openness, loudness, total)
        return Stack(ties, *terms, self.opinions, self.middle, loadings)

    def graph(self) -> csr_array:
        """Return all draws as one square matrix, in which each crowd is one more node at the end.

        That node listens to everyone by loudness, so at rest it holds the crowd's opinion. With
        negative ties, the nodes are followed by their mirror images, and such a tie is a positive
        one to the source's image (Gremban, 1996; Hendrickx, 2014).
        """
        ties, size = block_diagonal(self.ties), self.total.shape[1]
        openness, loudness = self.openness.ravel(), self.loudness.ravel()
        if self.signed:
            same, mirrored = ties.maximum(0), (-ties).maximum(0)
            ties = block_array([[same, mirrored], [mirrored, same]], format="csr")
            openness, loudness = np.tile(openness, 2), np.tile(loudness, 2)
        if openness.any():
            agent = np.arange(len(openness))
            listening = csr_array((openness, (agent, agent // size)))
            speaking = csr_array((loudness, (agent // size, agent)))
            ties = block_array([[ties, listening], [speaking, None]], format="csr")
        if not ties.data.all():
            ties = ties.copy()
            ties.eliminate_zeros()
        return ties


def block_diagonal(rows: csr_array) -> csr_array:
    """Return stacked square matrices as the blocks of one."""
    nodes, size = rows.shape
    if nodes == size:
        return rows
    offsets = np.repeat(np.arange(nodes) // size * size, np.diff(rows.indptr))
    return csr_array((rows.data, rows.indices + offsets, rows.indptr), (nodes, nodes))


def _with_past(ties: csr_array, width: int) -> csr_array:
    """Add a row for each past opinion, and an empty one for each series of news."""
    size, opinions = ties.shape
    if width == size:
        return ties
    copies = np.arange(opinions - size)
    ends = ties.nnz + np.minimum(np.arange(1, width - size + 1), len(copies))
    parts = (
        np.append(ties.data, np.ones(len(copies))),
        np.append(ties.indices, copies),
        np.append(ties.indptr, ends),
    )
    return csr_array(parts, shape=(width, width))
