"""Where opinions end up: closed groups, and each agent's share in the outcome."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.model.linalg.solve import SMALL, Solver, closed_sets, shares_within, stationary
from netsway.model.linalg.stack import Networks, Stack, as_batch
from netsway.model.network import Network


def closed_groups(net: Network, anchors: bool = False) -> list[Indices]:
    """Return the positions of the agents in each group that listens to nobody outside itself.

    A leader is a group of one. With `anchors`, groups in which someone has an anchor are left out.
    """
    stack = Stack.of([net])
    limit = _Limit(stack if anchors else _without_anchors(stack))
    members = np.flatnonzero(limit.closed[: len(net.agents)])
    members = members[np.argsort(limit.label[members], kind="stable")]
    groups = np.split(members, np.flatnonzero(np.diff(limit.label[members])) + 1)
    return sorted((group for group in groups if len(group)), key=lambda group: group[0])


def lasting_weights(networks: Networks, weights: Array | None = None) -> Matrix:
    """Return each agent's share in the long-run mean opinion, anchors ignored: [draws, agents].

    The mean is weighted by `weights`, by default the agents' sizes. Each row sums to 1.
    """
    batch = as_batch(networks)
    stack = _without_anchors(Stack.of(batch))
    counts = np.broadcast_to(batch[0].sizes if weights is None else weights, stack.total.shape)
    return LongRun(stack).backward(counts / counts.sum(axis=1, keepdims=True))


def _without_anchors(stack: Stack) -> Stack:
    return replace(stack, anchor=np.zeros(stack.total.shape), total=stack.total - stack.anchor)


class LongRun:
    """The linear dynamics after an endless time, on arrays [draws, agents].

    Where a step dynamics cycles for ever, this is the average over the cycle.
    """

    def __init__(self, stack: Stack) -> None:
        draws, size = stack.total.shape
        # Small draws are solved as one system; large ones converge sooner apart.
        parts = [stack] if size <= SMALL else [stack.draw(index) for index in range(draws)]
        self._limits = [(order, _Limit(part)) for order, part in map(Stack.arranged, parts)]
        self._draws = draws

    def forward(self, x: Matrix, pulled: bool = True) -> Matrix:
        """Return where opinions `x` end up; unless `pulled`, as if every view were 0."""
        return self._each(lambda limit, part: limit.forward(part, pulled), x)

    def backward(self, y: Matrix) -> Matrix:
        """Return how much each present opinion counts in the final sum weighted by `y`."""
        return self._each(_Limit.backward, y)

    def fading(self, y: Matrix) -> Matrix:
        """Return the total effect over time of a nudge, on the agents in whom it fades."""
        return self._each(lambda limit, part: limit.followers.solve(part, transpose=True), y)

    def _each(self, job: Callable[["_Limit", Vector], Vector], x: Matrix) -> Matrix:
        parts = x.reshape(len(x) // self._draws * len(self._limits), -1)
        out = np.empty(parts.shape)
        for index, part in enumerate(parts):
            order, limit = self._limits[index % len(self._limits)]
            places = slice(None) if order is None else order
            out[index, places] = job(limit, limit.padded(part[places]))[: len(part)]
        return out.reshape(x.shape)


class _Limit:
    """One graph, split into closed groups without an anchor, and their followers."""

    def __init__(self, stack: Stack) -> None:
        self.graph = graph = stack.graph()
        self.agents = stack.total.size
        self.draws, size = stack.total.shape
        self.small = size <= SMALL
        self.anchor = self.padded(stack.anchor.ravel())
        self.view = stack.view
        self.label, self.closed = closed_sets(graph, self.anchor > 0)
        # The crowd node of a draw that has no crowd is alone, and is no group.
        members = np.flatnonzero(self.closed[: self.agents])
        groups = np.count_nonzero(np.bincount(self.label[members]))
        self.single = groups == self.draws and not self.anchor.any()

    def padded(self, values: Vector) -> Vector:
        """Return the agents' values, followed by a 0 for each crowd node."""
        return np.concatenate([values, np.zeros(self.graph.shape[0] - len(values))])

    @cached_property
    def followers(self) -> Solver:
        return Solver(self.graph, self.anchor, ~self.closed, self.small)

    @cached_property
    def shares(self) -> Vector:
        """Each agent's share in its closed group's consensus: the left null vector of L."""
        shares = stationary(self.graph, self.label, self.closed, self.small)
        if len(shares) == self.agents:
            return shares
        return shares_within(self.label, self.padded(shares[: self.agents]))

    def _by_draw(self, values: Vector) -> Vector:
        totals = values[: self.agents].reshape(self.draws, -1).sum(axis=1)
        return self.padded(np.repeat(totals, self.agents // self.draws))

    def forward(self, x: Vector, pulled: bool) -> Vector:
        if self.single:
            return self._by_draw(self.shares * x)
        settled = np.bincount(self.label, self.shares * x)[self.label]
        pull = self.anchor * self.padded(self.view.ravel()) if pulled else 0
        return settled + self.followers.solve(self.graph @ settled + pull)

    def backward(self, y: Vector) -> Vector:
        if self.single:
            return self.shares * self._by_draw(y)
        if not self.closed.any():
            return np.zeros_like(y)
        captured = y + self.followers.solve(y, transpose=True) @ self.graph
        return self.shares * np.bincount(self.label, captured)[self.label]
