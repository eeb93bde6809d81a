"""A batch of networks over the same agents, laid out for the compiled kernels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Matrix, Vector
from netsway.model.checks import check_shares
from netsway.model.network import Network

Networks = Network | Sequence[Network]
Rows = tuple[Array, Array, Vector]

_HUGE = 200_000  # From this many agents, opinions no longer fit in the processor's cache.


def as_batch(networks: Networks) -> list[Network]:
    return [networks] if isinstance(networks, Network) else list(networks)


def kernel_rows(matrix: csr_array) -> Rows:
    """Return sparse rows in the kernels' one signature. Unsigned indices skip a sign test."""
    starts, columns = (
        np.require(part, np.int32, ["C", "W"]).view(np.uint32)
        for part in (matrix.indptr, matrix.indices)
    )
    return starts, columns, np.require(matrix.data, np.float64, ["C", "W"])


@dataclass(frozen=True, eq=False)
class Stack:
    """Row `d * agents + i` of `ties` is listener i in draw d; the rest are [draws, agents]."""

    ties: csr_array
    anchor: Matrix
    view: Matrix
    openness: Matrix
    loudness: Matrix
    total: Matrix  # Everything that an agent listens to: ties, crowd and anchor.

    @staticmethod
    def of(networks: Sequence[Network]) -> Stack:
        first, ties = networks[0], networks[0].ties
        if len(networks) > 1:
            lengths = np.diff([net.ties.indptr for net in networks]).ravel()
            parts = (
                np.concatenate([net.ties.data for net in networks]),
                np.concatenate([net.ties.indices for net in networks]),
                np.concatenate([[0], np.cumsum(lengths)]),
            )
            ties = csr_array(parts, shape=(len(lengths), len(first.agents)))
        anchor, view, openness, loudness = (
            np.array([getattr(net, name) for net in networks])
            for name in ("anchor", "view", "openness", "loudness")
        )
        heard = loudness.sum(axis=1, keepdims=True)
        if heard.any():
            loudness /= np.where(heard > 0, heard, 1)
        openness *= heard
        total = ties.sum(axis=1).reshape(anchor.shape) + openness + anchor
        check_shares(first.agents, (total - openness * loudness).max(axis=0), first.dynamics)
        return Stack(ties, anchor, view, openness, loudness, total)

    @property
    def rows(self) -> Rows:
        return kernel_rows(self.ties)

    def draw(self, index: int) -> Stack:
        """Return a stack of one of the draws."""
        draws, size = self.total.shape
        if draws == 1:
            return self
        vectors = (self.anchor, self.view, self.openness, self.loudness, self.total)
        ties = self.ties[index * size : (index + 1) * size]
        return Stack(ties, *(vector[index : index + 1] for vector in vectors))

    def arranged(self) -> tuple[Array | None, Stack]:
        """Sort one huge network by sources heard: hubs then share the cache, and loops end alike.

        Return the order and the sorted stack, or None and this stack if it is not worth it.
        """
        if len(self.total) > 1 or self.total.size < _HUGE:
            return None, self
        sources = np.minimum(np.diff(self.ties.indptr), 255).astype(np.uint8)
        order = np.argsort(~sources, kind="stable")
        ties = self.ties[order]
        place = np.empty(len(order), np.int32)
        place[order] = np.arange(len(order))
        ties.indices = place[ties.indices]
        vectors = (self.anchor, self.view, self.openness, self.loudness, self.total)
        return order, Stack(
            ties, *(vector.take(order, axis=1) if vector.any() else vector for vector in vectors)
        )

    def graph(self) -> csr_array:
        """Return all draws as one square matrix, in which each crowd is one more node at the end.

        That node listens to everyone by loudness, so at rest it holds the crowd's opinion.
        """
        from scipy.sparse import block_array

        draws, size = self.total.shape
        nodes, ties = draws * size, self.ties
        if draws > 1:
            offsets = np.repeat(np.arange(nodes) // size * size, np.diff(ties.indptr))
            ties = csr_array((ties.data, ties.indices + offsets, ties.indptr), (nodes, nodes))
        if self.openness.any():
            agent = np.arange(nodes)
            listening = csr_array((self.openness.ravel(), (agent, agent // size)))
            speaking = csr_array((self.loudness.ravel(), (agent // size, agent)))
            ties = block_array([[ties, listening], [speaking, None]], format="csr")
        if not ties.data.all():
            ties = ties.copy()
            ties.eliminate_zeros()
        return ties
