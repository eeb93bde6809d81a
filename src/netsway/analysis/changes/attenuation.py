"""Whose answers are noisier in one period than in another, while the others' are not.

A slope on noisy answers is too weak (attenuation), and people who resemble that source take up the
rest. So their listeners' ties seem to change. So do their own, since each wild answer is followed
by a move back toward the others.
"""

import numpy as np

from netsway.analysis.changes.tie_scores import Batch
from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.model.network import Network

_NOISIER = 2.0  # Times the mean squared move. One who starts to follow somebody mostly stays below.
# Of the rise in that square, the next move undoes a half if it is noise, and far less if it lasts.
_UNDONE = 0.35
_MOST_FLIPPED = 0.49  # A fair coin flips half the time, which takes an infinite rate.


def move_sums(steps: Batch) -> Matrix:
    """Return [3, agent]: the moves that count, their squares, and what they undo of the last."""
    moves = steps.after - steps.before
    usable = steps.seen & ~np.isnan(moves)
    moves = np.where(usable, moves, 0)
    return np.array([usable, moves * moves, -moves * steps.last_move]).sum(axis=1)


def distorted(
    first: Matrix, second: Matrix, keys: Indices, *networks: Network, turned: Array | bool = False
) -> Array:
    """Mark the ties whose change such answers would explain, from two periods' `move_sums`.

    `turned` marks the ties that surely came or went.
    """
    present, binary = (first[0] > 0) & (second[0] > 0), networks[0].binary
    # Logistic votes flip too often to show more noise, and their weights may fade anyway.
    if not networks[0].dynamics.linear or not present.any():
        return np.zeros(len(keys), bool)
    means = [sums[1:] / np.maximum(sums[0], 1) + 1e-100 for sums in (first, second)]
    noisy = np.zeros_like(present)
    for calm, restless in (means, means[::-1]):
        rise, growth = restless - calm, restless[0] / calm[0]
        if binary:
            growth = _flip_rate(restless[0]) / _flip_rate(calm[0])
        noisier = present & (growth > _NOISIER * max(np.median(growth[present]), 1))
        noisy |= noisier & (rise[1] > _UNDONE * rise[0])
    listener, source = np.divmod(keys, len(present))
    if binary:  # A vote that starts to copy another flips much as a miscoded one does.
        noisy[listener[turned & ~noisy[source]]] = False
    misled = np.logical_or.reduce([abs(net.to_scipy()).T @ noisy > 0 for net in networks])
    if binary:
        return misled[listener] & ~noisy[listener]
    # A tie to a source who always moved as much may be the cause of such moves, not their effect.
    early, late = (mean[0] for mean in means)
    fickle = np.minimum(early, late)[source] > np.abs(late - early)[listener]
    return np.where(noisy[listener], ~fickle, misled[listener])


def _flip_rate(share: Vector) -> Vector:
    """Return the rate of a Poisson process that leaves this share of the votes flipped.

    The share itself cannot double from a quarter up, however noisy the votes become.
    """
    return -np.log1p(-2 * np.minimum(share, _MOST_FLIPPED)) / 2
