"""Where opinions end up: closed groups, and each agent's share in the outcome."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.model.linalg.solve import SMALL, Solver, closed_sets, shares_within, stationary
from netsway.model.linalg.stack import Stack, block_diagonal
from netsway.model.structure import Structure

_TRICKLE = 1e-8  # A leak that changes results by about as little as it costs them in rounding.
_MOST_ABSORBING = 16  # Groups whose dense columns take about as much memory as the ties.


def closed_groups(net: Structure) -> list[Indices]:
    """Return the positions of the agents in each group that listens to nobody outside itself.

    A leader is a group of one. Groups in which someone has an anchor are left out. So are those
    whose negative ties allow no two camps, since they all end in the middle.
    """
    stack = Stack.of([net])
    limit = _Limit(stack)
    members = np.flatnonzero(limit.closed[: len(net.agents)])
    label = limit.label[members]
    if stack.signed:  # Each camp shares its label with the other's mirror image.
        label = np.minimum(label, limit.label[members + stack.total.size])
    order = np.argsort(label, kind="stable")
    groups = np.split(members[order], np.flatnonzero(np.diff(label[order])) + 1)
    return sorted((group for group in groups if len(group)), key=lambda group: group[0])


def lasting_weights(
    networks: Structure | Sequence[Structure], weights: Array | None = None
) -> Matrix:
    """Return each agent's share in the long-run mean opinion, anchors ignored: [draws, agents].

    The mean is weighted by `weights`, by default the agents' sizes. Each row sums to 1, unless
    ties are negative, or are delayed so that past opinions hold a share.
    """
    batch = [networks] if isinstance(networks, Structure) else networks
    stack, size = Stack.of(batch), len(batch[0].agents)
    stack = stack.with_anchors_less(stack.anchor)
    counts = np.zeros(stack.total.shape)
    counts[:, :size] = batch[0].sizes if weights is None else weights
    return LongRun(stack).backward(counts / counts.sum(axis=1, keepdims=True))[:, :size]


class LongRun:
    """The linear dynamics after an endless time, on arrays [draws, width].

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
        return self._each(_Limit.fading, y)

    def _each(self, job: Callable[["_Limit", Vector], Vector], x: Matrix) -> Matrix:
        parts = x.reshape(len(x) // self._draws * len(self._limits), -1)
        out = np.empty(parts.shape)
        for index, part in enumerate(parts):
            order, limit = self._limits[index % len(self._limits)]
            places = slice(None) if order is None else order
            out[index, places] = job(limit, part[places])
        return out.reshape(x.shape)


class _Limit:
    """One graph, split into closed groups without an anchor, and their followers."""

    def __init__(self, stack: Stack) -> None:
        self.graph = graph = stack.graph()
        self.signed, self.nodes = stack.signed, stack.total.size
        self.agents = self.nodes * (1 + self.signed)  # Mirror images included.
        self.draws, size = stack.total.shape
        self.small = size <= SMALL
        self.anchor = self.padded(np.tile(stack.anchor.ravel(), 1 + self.signed))
        # Measured from the middle, a mirror image is the negative.
        self.centre: Vector | float = 0.0
        if self.signed:
            self.centre = np.tile(stack.middle * (np.arange(size) < stack.opinions), self.draws)
        self.pull = stack.anchor.ravel() * (stack.view.ravel() - self.centre)
        self.news = None
        if stack.loadings is not None:  # All that it will yet push, as one push now.
            self.news = block_diagonal(stack.loadings).copy()
            self.news.data /= stack.anchor.ravel()[self.news.indices]
        self.label, self.closed = closed_sets(graph, self.anchor > 0)
        if self.signed:
            # A closed set that holds its own mirror image tends to the middle, as if anchored.
            own, image = self.label[: self.agents].reshape(2, -1)
            torn = self.closed & np.isin(self.label, own[own == image])
            self.anchor += _TRICKLE * torn * graph.sum(axis=1)
            self.closed &= ~torn
        # The crowd node of a draw that has no crowd is alone, and is no group.
        members = np.flatnonzero(self.closed[: self.agents])
        groups = np.count_nonzero(np.bincount(self.label[members]))
        self.single = groups == self.draws and not (self.anchor.any() or self.signed)
        self._passes = Counter[str]()

    def _mirrored(self, values: Vector) -> Vector:
        """Return a value for each node of the graph: a mirror image gets the negative."""
        return self.padded(np.append(values, -values) if self.signed else values)

    def _gathered(self, values: Vector) -> Vector:
        own = values[: self.nodes]
        return (own - values[self.nodes : self.agents]) / 2 if self.signed else own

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

    @cached_property
    def _groups(self) -> Indices:
        return np.unique(self.label[self.closed])

    @cached_property
    def _absorption(self) -> Matrix:
        """[group, node] The weight of each closed group's consensus in each final opinion."""
        members = (self.label == self._groups[:, None]).astype(float)
        return np.array([own + self.followers.solve(self.graph @ own) for own in members])

    def _absorbs(self, direction: str) -> bool:
        """Whether a search has asked so often that one solve for each group is the cheaper way.

        The two directions count apart, so that running them on two threads changes no result.
        """
        self._passes[direction] += 1
        most = min(2 * (self._passes[direction] - 1), _MOST_ABSORBING)
        return not self.small and 0 < len(self._groups) <= most

    def _by_draw(self, values: Vector) -> Vector:
        totals = values[: self.agents].reshape(self.draws, -1).sum(axis=1)
        return self.padded(np.repeat(totals, self.agents // self.draws))

    def forward(self, x: Vector, pulled: bool) -> Vector:
        centre = self.centre if pulled else 0.0
        x = self._mirrored((x if self.news is None else x + self.news @ x) - centre)
        if self.single:
            return self._gathered(self._by_draw(self.shares * x))
        consensus = np.bincount(self.label, self.shares * x)
        if not (pulled and self.pull.any()) and self._absorbs("forward"):
            ends = np.einsum("g,gn->n", consensus[self._groups], self._absorption)
            return self._gathered(ends) + centre
        settled, pull = consensus[self.label], self._mirrored(self.pull) if pulled else 0
        return self._gathered(settled + self.followers.solve(self.graph @ settled + pull)) + centre

    def backward(self, y: Vector) -> Vector:
        if not self.closed.any():
            return np.zeros_like(y)
        y = self._mirrored(y)
        if self.single:
            return self._with_news(self.shares * self._by_draw(y))
        if self._absorbs("backward"):
            absorbed = np.einsum("gn,n->g", self._absorption, y)
            captured = np.bincount(self._groups, absorbed, self.label.max() + 1)
        else:
            reaching = y + self.followers.solve(y, transpose=True) @ self.graph
            captured = np.bincount(self.label, reaching)
        return self._with_news(self.shares * captured[self.label])

    def fading(self, y: Vector) -> Vector:
        return self._with_news(self.followers.solve(self._mirrored(y), transpose=True))

    def _with_news(self, adjoint: Vector) -> Vector:
        adjoint = self._gathered(adjoint)
        return adjoint if self.news is None else adjoint + adjoint @ self.news
