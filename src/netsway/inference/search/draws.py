"""Draws of a listener's coefficients, from the sets that their chain went through."""

from functools import cache
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.search.algebra import ListenerPrior, Regression, factorise
from netsway.inference.search.averages import TIME
from netsway.inference.search.chain import Chain, code_of
from netsway.runtime.jit import routine, subroutine

NORMALS = 8192  # The draws read a table of this many normal deviates, from random places.


@cache
def normals() -> Vector:
    """Return the table twice over. Each deviate comes with both signs, so no draw is biased."""
    half = np.random.default_rng(0).standard_normal(NORMALS // 2)
    return np.tile(np.append(half, -half), 2) / np.sqrt(half @ half / len(half))


class ListenerDraws(NamedTuple):
    """Where one listener's draws go, and their randomness."""

    ties: Array  # [candidate, draw]
    terms: Array  # [term, draw]
    uniform: Vector
    normal: Vector
    batch: Matrix  # Scratch space, [candidate or term, draw].


@subroutine
def retrace(chain: Chain, prior: ListenerPrior, settled: int, out: ListenerDraws) -> None:
    """Walk back, and draw at evenly spaced points of time: systematic sampling (Kitagawa 1996)."""
    fit, draws, solved = chain.fit, out.ties.shape[1], chain.fit.diagonal
    spacing = chain.visits.sums[TIME] / draws
    drawn, due, key, factorised, count = 0, out.uniform[0] * spacing, 0, -1, 0
    # The draws start anywhere, so that the ends of the listeners' chains are not paired.
    place, at = divmod(int(out.uniform[-1] * NORMALS * draws), NORMALS)
    waiting = 0  # Draws of one set are made together.
    for move in range(len(chain.flips) - 1, settled - 1, -1):
        tie, more = chain.flips[move], 0
        if tie >= 0:
            chain.present[tie], key = not chain.present[tie], key ^ code_of(tie)
        due -= chain.stays[move]
        while drawn < draws and (due < 0 or move == settled):
            drawn, more, due = drawn + 1, more + 1, due + spacing
        if more and key != factorised:
            place = _draw(fit, count, solved, at, place, waiting, out)
            at, waiting = at + count * waiting, 0
            count, factorised = factorise(fit, prior, chain.present, solved), key
        waiting += more
    _draw(fit, count, solved, at, place, waiting, out)


@routine
def _draw(
    fit: Regression, count: int, solved: Vector, at: int, place: int, size: int, out: ListenerDraws
) -> int:
    """Draw a factorised set's coefficients `size` times, by back-substitution.

    Return the next place. A prime stride makes any leading part of the draws a fair sample.
    """
    root, batch, (ties, draws) = fit.swept, out.batch, out.ties.shape
    stride = (37 if draws % 37 else 1) % draws
    for r in range(count - 1, -1, -1):
        line, normal = batch[r], out.normal[(at + r * size) & (NORMALS - 1) :]
        for d in range(size):
            line[d] = solved[r] + normal[d]
        for c in range(r + 1, count):
            slope = root[c, r]
            for d in range(size):
                line[d] -= slope * batch[c, d]
        tie = fit.held[r] < ties
        target, then = out.ties[fit.held[r]] if tie else out.terms[fit.held[r] - ties], place
        for d in range(size):
            line[d] *= root[r, r]
            target[then] = max(line[d], 0.0) if tie else line[d]
            then += stride - draws * (then + stride >= draws)
    return (place + stride * size) % draws
