"""What a past campaign added to the share who have adopted by the last sample."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from netsway.arrays import Vector
from netsway.inference.pooled.adoption.rows import Rows
from netsway.inference.pooled.estimates import (
    CAMPAIGN_EFFECTS,
    NO_COMPARISON,
    Estimate,
    PooledFit,
    critical,
)
from netsway.inference.pooled.numbers.plain import CONTACT, independent, least_squares, within

_TERMS = (CONTACT, "earlier contact")
_FEWEST, _MOST, _CELLS = 2, 100, 2_000_000  # Histories, and their people times steps in all.


def with_campaign(fit: PooledFit, rows: Rows, seed: int) -> PooledFit:
    """Measure what a contact does within a group and step, and replay history with and without."""
    pull, agent, known = fit.pulls[0], rows.at[1], rows.controls
    *columns, adopts, heard = within(np.vstack([known, rows.adopts, rows.exposure]), rows.cell)
    design = np.array(columns)
    kept = independent(design @ design.T, (known**2).sum(axis=1))
    if 0 not in kept:
        return replace(fit, notes=(*fit.notes, NO_COMPARISON))
    values, covariance, people = least_squares(design[kept], adopts - pull.value * heard, agent)
    count = 1 + (1 in kept)
    errors = np.sqrt(np.diag(covariance))
    terms = {_TERMS[k]: Estimate.of(values[k], errors[k], people - 1) for k in range(count)}
    best, nudges = np.zeros(3), np.zeros((count, 3))
    best[: count + 1] = pull.value, *values[:count]
    sizes, directions = np.linalg.eigh(covariance[:count, :count])
    nudges[:, 1 : count + 1] = (directions * np.sqrt(np.maximum(sizes, 0))).T
    middle = _replayed(rows, best, seed)
    spread = np.array([_replayed(rows, best + nudge, seed) - middle for nudge in nudges])
    own = critical(people - 1) * np.linalg.norm(spread, axis=0)
    # The effect's interval may be lopsided, and so may what follows from it.
    ends = np.array([_replayed(rows, np.r_[end, best[1:]], seed) for end in (pull.low, pull.high)])
    low = middle - np.hypot(own, np.maximum(middle - ends.min(axis=0), 0))
    high = middle + np.hypot(own, np.maximum(ends.max(axis=0) - middle, 0))
    campaign = dict(zip(CAMPAIGN_EFFECTS, map(Estimate.between, middle, low, high), strict=True))
    return replace(fit, terms={**fit.terms, **terms}, campaign=campaign)


def _replayed(rows: Rows, coefficients: Vector, seed: int) -> Vector:
    """Return the direct effect, the spill-over and the total, from histories with the same luck.

    Each group's baseline in each step is what these coefficients leave of its adoptions.
    """
    (effect, now, later), data, group = coefficients, rows.data, rows.design.group
    pushed, shape = now * rows.contacts + later * rows.earlier, (len(rows.before), group.max() + 1)
    left = rows.adopts - effect * rows.exposure - pushed[rows.at]
    counts = np.bincount(rows.cell, minlength=shape[0] * shape[1])
    bases = (np.bincount(rows.cell, left, len(counts)) / np.maximum(counts, 1)).reshape(shape)
    size = len(group), np.clip(_CELLS // pushed.size, _FEWEST, _MOST)
    rng, shares = np.random.default_rng(seed), []
    for first, last in pairwise(data.starts):
        start = first + rows.contacts[first:last].any(axis=1).argmax()
        # Each person adopts when their chance of having held out falls below their own threshold.
        # A baseline that came out below 0 by chance then makes up for one that came out too high.
        threshold, holding = rng.random(size), np.ones((3, *size))
        adopted = np.broadcast_to(rows.before[start, :, None] == 1, holding.shape).copy()
        for sample in range(start, last if rows.contacts[start].any() else start):
            unmoved, moved = (effect * rows.heard(sample, adopted[k]) for k in (0, 2))
            push = pushed[sample, :, None]
            chances = bases[sample, group, None] + [unmoved, unmoved + push, moved + push]
            holding *= np.maximum(1 - chances, 0)
            adopted |= holding < threshold
        shares.append(adopted.mean(axis=(1, 2)))
    none, alone, total = np.mean(shares, axis=0)
    return np.array([alone - none, total - alone, total - none])
