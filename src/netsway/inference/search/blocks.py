"""The work on one block of listeners. Threads and Dask workers run the same two functions."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix
from netsway.inference.search.fit import Rows, Rule
from netsway.inference.search.sets import Beliefs, Found, search
from netsway.inference.search.shortlist import Roster


class Weighing(NamedTuple):
    rule: Rule
    rows: Rows
    beliefs: Beliefs
    member: Array
    moves: Indices
    draws: int
    seed: tuple[int, ...]
    roam: bool


class Drawn(NamedTuple):
    """A block's ties in each draw, in the order of draw and then listener."""

    counts: Indices  # [draw, listener]
    source: Array
    weight: Array


def screen_block(panel: Any, task: tuple[Rule, Rows, Roster, Array, int]) -> Indices:
    """Return the keys of the sources that best match what each listener's fit leaves over."""
    rule, rows, roster, bonus, width = task
    match = panel.match(rule.residuals(panel, rows), rule)
    scores = np.maximum(match, 0)
    scores *= scores / (2 * np.einsum("ij,ij->i", match, match)[:, None] / roster.agents + 1e-30)
    scores += bonus
    scores[np.repeat(np.arange(len(scores)), np.diff(rows.starts)), rows.source] = -np.inf
    scores = roster.mask(scores, rows.listeners[0])
    best = np.argpartition(scores, -width, axis=1)[:, -width:]
    allowed = np.take_along_axis(scores, best, axis=1) > -np.inf
    return (rows.listeners[:, None] * roster.agents + best)[allowed]


def weigh_block(panel: Any, task: Weighing) -> tuple[Found, Matrix, Drawn | None]:
    """Search these listeners' sources. Also return the rule's measures, and any draws."""
    rule, rows, beliefs, member, moves, draws, seed, roam = task
    grams, measures = rule.grams(panel, rows)
    rng, sharp = np.random.default_rng(seed), 100 * measures[0].max()
    found = search(grams, rows.starts, beliefs, member, moves, draws, rng, roam, sharp)
    if not draws:
        return found, measures, None
    draw, tie = np.nonzero(found.tie_draws > 0)
    listeners = len(rows.listeners)
    cell = draw * listeners + np.repeat(np.arange(listeners), np.diff(rows.starts))[tie]
    counts = np.bincount(cell, minlength=draws * listeners).reshape(draws, listeners)
    drawn = Drawn(counts, rows.source[tie].astype(np.int32), found.tie_draws[draw, tie])
    return found._replace(tie_draws=np.empty((draws, 0))), measures, drawn


def joined(parts: tuple[Found, ...]) -> Found:
    """Return the blocks' results as one."""
    axes = Found(1, 0, 0, 0, 1, 1, 1)  # type: ignore[arg-type]
    return Found(*map(np.concatenate, zip(*parts, strict=True), axes))


def stacked(blocks: tuple[Drawn, ...], agents: int) -> csr_array:
    """Return the draws with that listener's ties in row draw * agents + listener."""
    counts = np.hstack([block.counts for block in blocks])
    starts = np.append(0, np.cumsum(counts))
    weight, source = np.empty(starts[-1], np.float32), np.empty(starts[-1], np.int32)
    first = 0
    for count, sources, weights in blocks:
        lengths = count.sum(axis=1)
        begins = starts[np.arange(len(count)) * agents + first] - (np.cumsum(lengths) - lengths)
        places = np.repeat(begins, lengths) + np.arange(len(weights))
        weight[places], source[places] = weights, sources
        first += count.shape[1]
    return csr_array((weight, source, starts), (counts.size, agents))
