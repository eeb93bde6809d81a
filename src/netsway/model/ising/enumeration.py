"""Exact expectations under logistic dynamics, by the Markov chain on all patterns of votes."""

import math
from functools import cached_property

import numpy as np
from scipy.special import expit

from netsway.arrays import Matrix, Vector
from netsway.model.structure import Structure

_SQUARINGS = 44  # A sum over 2⁴⁴ steps still keeps two digits of what one step adds.
_FEW = 256  # Up to this many steps, products with a vector are quicker than squaring.
_ROUNDING = 1e-12  # What a thousand chances of a sum of 1 may lose.


class Enumeration:
    """The chain of a few agents without delays. Agent i's vote is bit i of a pattern's number."""

    def __init__(self, net: Structure) -> None:
        size = len(net.agents)
        self._votes = (np.arange(1 << size)[:, None] >> np.arange(size) & 1).astype(float)
        spins = 2 * self._votes - 1
        odds = 2 * (net.field + net.inertia * spins + spins @ net.ties.T)
        self._moves = _independent(expit(-odds), expit(odds))

    def reaches(self, steps: float) -> bool:
        """Whether it can look so far. Some chains are too slow to come to rest within rounding."""
        return steps < 1 << _SQUARINGS or len(self._squares) <= _SQUARINGS

    def follow(self, state: Vector, steps: Vector, spend: Matrix, goal: Vector) -> Matrix:
        """Return the expected votes just after `spend[k]`, at each of `steps`."""
        chances = _independent(1 - state[None], state[None])[0]
        seen = np.empty((len(steps), len(state)))
        for index, gap in enumerate(np.diff(steps, prepend=0).tolist()):
            chances = self._later(chances, gap)
            for agent in np.flatnonzero(spend[index]):
                by_vote = chances.reshape(-1, 2, 1 << agent)
                wanted = by_vote.sum(axis=1, keepdims=True) * [[1 - goal[agent]], [goal[agent]]]
                chances = (by_vote + spend[index, agent] * (wanted - by_vote)).ravel()
            seen[index] = chances @ self._votes
        return seen

    def effects(self, state: Vector, weights: Vector, steps: float) -> Vector:
        """Return the effect of each vote on `weights @ votes`, once the chain has come to rest.

        It is taken `steps` later, or at `inf` summed over time.
        """
        rest = self._later(_independent(1 - state[None], state[None])[0], math.inf)
        adjoint = self._votes @ weights
        if steps == math.inf:
            for power in self._squares:  # Each doubles the steps that the sum covers.
                adjoint = adjoint + power @ adjoint
                adjoint -= rest @ adjoint
        else:
            # Without its limit, what is left of a power can be scaled up before it is lost.
            fading, count = self._moves - rest, int(steps)
            while count:
                squared = count > _FEW
                if count % 2 or not squared:
                    before, adjoint = np.ptp(adjoint), fading @ adjoint
                    if np.ptp(adjoint) <= _ROUNDING * before:
                        return np.zeros(len(state))
                    adjoint /= np.ptp(adjoint)
                if squared:
                    fading = fading @ fading
                    fading /= np.abs(fading).sum(axis=1).max() or 1
                count = count // 2 if squared else count - 1
        patterns, bits = np.arange(len(rest))[:, None], 1 << np.arange(len(state))
        return rest @ (adjoint[patterns | bits] - adjoint[patterns & ~bits])

    def _later(self, chances: Vector, steps: float) -> Vector:
        if steps <= _FEW:
            for _ in range(int(steps)):
                chances = chances @ self._moves
            return chances
        *squares, last = self._squares
        if steps == math.inf:  # The mean of two steps, since votes may alternate.
            return (chances + chances @ self._moves) @ last / 2
        for bit, power in enumerate(squares):
            chances = chances @ power if int(steps) >> bit & 1 else chances
        return chances @ last if int(steps) >> len(squares) else chances

    @cached_property
    def _squares(self) -> list[Matrix]:
        """The moves over 1, 2, 4... steps, until every start has the same end."""
        squares = [self._moves]
        while len(squares) <= _SQUARINGS and np.ptp(squares[-1], axis=0).sum() > _ROUNDING:
            square = squares[-1] @ squares[-1]
            squares.append(square / square.sum(axis=1, keepdims=True))
        return squares


def _independent(no: Matrix, yes: Matrix) -> Matrix:
    """Return each row's chance of every pattern, from the chances of its single votes."""
    chances = np.ones((len(yes), 1))
    for agent in range(yes.shape[1]):
        chances = np.hstack([chances * no[:, [agent]], chances * yes[:, [agent]]])
    return chances
