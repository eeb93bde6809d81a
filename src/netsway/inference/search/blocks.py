"""The work on one block of listeners. Threads and Dask workers run the same two functions."""

from typing import Generic, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix
from netsway.inference.search.fit import Likelihood, Listeners, P
from netsway.inference.search.priors import TiePrior
from netsway.inference.search.sets import Beliefs, Found, search
from netsway.inference.search.shortlist import VARIANTS, Roster, delay_of, sign_of
from netsway.model.filtering.motion import LAGS


class Screening(NamedTuple, Generic[P]):
    likelihood: Likelihood[P]
    rows: Listeners
    roster: Roster
    prior: TiePrior
    width: int


class Weighing(NamedTuple, Generic[P]):
    likelihood: Likelihood[P]
    rows: Listeners
    beliefs: Beliefs
    member: Array
    moves: Indices
    draws: int
    seed: tuple[int, ...]
    tempered: bool


class Drawn(NamedTuple):
    """A block's ties in each draw, in the order of draw and then listener."""

    counts: Indices  # [draw, listener]
    column: Array  # delay * agents + source
    weight: Array


def screen_block(panel: P, task: Screening[P]) -> Indices:
    """Return the keys of the candidates that best match what each listener's fit leaves over."""
    likelihood, rows, roster, prior, width = task
    allowed, agents = prior.allowed, roster.agents
    matches = likelihood.match(panel, rows, int(delay_of(allowed).max()) + 1)
    scale = 2 * np.einsum("ij,ij->i", matches[0], matches[0])[:, None] / agents + 1e-30
    listener, tables = np.repeat(np.arange(len(scale)), np.diff(rows.starts)), []
    for variant in allowed:
        scores = np.maximum(int(sign_of(variant)) * matches[delay_of(variant)], 0)
        scores *= scores / scale
        scores += np.log(prior.popularity * prior.variants[variant]).astype(np.float32)
        listed = rows.variant == variant
        scores[listener[listed], rows.source[listed]] = -np.inf
        tables.append(roster.mask(scores, rows.agent[0]))
    scores = np.hstack(tables) if len(tables) > 1 else tables[0]
    width = min(width, scores.shape[1])
    best = np.argpartition(scores, -width, axis=1)[:, -width:]
    keys = (rows.agent[:, None] * agents + best % agents) * VARIANTS + allowed[best // agents]
    return keys[np.take_along_axis(scores, best, axis=1) > -np.inf]


def weigh_block(panel: P, task: Weighing[P]) -> tuple[Found, Matrix, Drawn | None]:
    """Search these listeners' sources. Also return any draws, and rows of the measures: the steps
    used, the log likelihood's offset, and the squared error at the mean coefficients.
    """
    likelihood, rows, beliefs, member, moves, draws, seed, tempered = task
    grams, _, measures = likelihood.grams(panel, rows)
    rng, sharp = np.random.default_rng(seed), 100 * measures[0].max()
    found = search(grams, rows.starts, beliefs, member, moves, draws, rng, tempered, sharp)
    if not draws:
        return found, measures, None
    draw, tie = np.nonzero(found.tie_draws.T > 0)
    listeners, variant = len(rows.agent), rows.variant[tie]
    cell = draw * listeners + np.repeat(np.arange(listeners), np.diff(rows.starts))[tie]
    drawn = Drawn(
        np.bincount(cell, minlength=draws * listeners).reshape(draws, listeners),
        (delay_of(variant) * panel.shape[0] + rows.source[tie]).astype(np.int32),
        found.tie_draws[tie, draw] * sign_of(variant).astype(np.float32),
    )
    return found._replace(tie_draws=np.empty((0, draws))), measures, drawn


def joined(parts: tuple[Found, ...]) -> Found:
    """Return the blocks' results as one."""
    axes = Found(1, 0, 0, 0, 1, 0, 0)  # type: ignore[arg-type]
    return Found(*map(np.concatenate, zip(*parts, strict=True), axes))


def stacked(blocks: tuple[Drawn, ...], agents: int) -> csr_array:
    """Return the draws with that listener's ties in row draw * agents + listener."""
    counts = np.hstack([block.counts for block in blocks])
    starts = np.append(0, np.cumsum(counts))
    weight, column = np.empty(starts[-1], np.float32), np.empty(starts[-1], np.int32)
    first = 0
    for count, columns, weights in blocks:
        lengths = count.sum(axis=1)
        begins = starts[np.arange(len(count)) * agents + first] - (np.cumsum(lengths) - lengths)
        places = np.repeat(begins, lengths) + np.arange(len(weights))
        weight[places], column[places] = weights, columns
        first += count.shape[1]
    return csr_array((weight, column, starts), (counts.size, LAGS * agents))
