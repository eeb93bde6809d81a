"""Draws of a listener's coefficients, from the sets that their chain went through."""

from functools import cache
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Vector
from netsway.inference.search.algebra import ListenerPrior, Regression, factorise
from netsway.inference.search.averages import TIME
from netsway.inference.search.chain import Chain, code_of
from netsway.runtime.jit import subroutine

NORMALS = 8192  # The draws read a table of this many normal deviates, from random places.


@cache
def normals() -> Vector:
    """Return the table. Each deviate is in it with both signs, so that no draw is biased."""
    half = np.random.default_rng(0).standard_normal(NORMALS // 2)
    return np.append(half, -half) / np.sqrt(half @ half / len(half))


class ListenerDraws(NamedTuple):
    """Where one listener's draws go, and their randomness."""

    ties: Array  # [candidate, draw]
    terms: Array  # [term, draw]
    uniform: Vector
    normal: Vector


@subroutine
def retrace(chain: Chain, prior: ListenerPrior, settled: int, out: ListenerDraws) -> None:
    """Walk back, and draw at evenly spaced points of time: systematic sampling (Kitagawa 1996)."""
    fit, draws, solved = chain.fit, out.ties.shape[1], chain.fit.diagonal
    spacing = chain.visits.sums[TIME] / draws
    drawn, due, key, factorised, count = 0, out.uniform[0] * spacing, 0, -1, 0
    # A prime stride makes any leading part of the draws a fair sample. It starts anywhere, so
    # that the ends of the listeners' chains are not paired.
    place, at = divmod(int(out.uniform[-1] * NORMALS * draws), NORMALS)
    stride = (37 if draws % 37 else 1) % draws
    for move in range(len(chain.flips) - 1, settled - 1, -1):
        tie = chain.flips[move]
        if tie >= 0:
            chain.present[tie], key = not chain.present[tie], key ^ code_of(tie)
        due -= chain.stays[move]
        while drawn < draws and (due < 0 or move == settled):
            if key != factorised:
                count, factorised = factorise(fit, prior, chain.present, solved), key
            _draw(fit, count, solved, at, place, out)
            place += stride - draws * (place + stride >= draws)
            drawn, due, at = drawn + 1, due + spacing, at + count


@subroutine
def _draw(
    fit: Regression, count: int, solved: Vector, at: int, place: int, out: ListenerDraws
) -> None:
    """Draw the coefficients of a factorised set, by back-substitution."""
    root, drawn, ties = fit.swept, fit.row, len(out.ties)
    for r in range(count - 1, -1, -1):
        value = solved[r] + out.normal[(at + r) & (NORMALS - 1)]
        for c in range(r + 1, count):
            value -= root[c, r] * drawn[c]
        drawn[r] = value * root[r, r]
        if fit.held[r] < ties:
            out.ties[fit.held[r], place] = max(drawn[r], 0.0)
        else:
            out.terms[fit.held[r] - ties, place] = drawn[r]
