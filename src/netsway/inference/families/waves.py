"""What a few waves of many people can show beyond each person's own past.

A shock that all share is one number a wave, however many people took it. So is the pull of a
crowd, which can therefore never be told from such shocks (Manski 1993). A speaker can, if the
shocks match one member's answers better than the best of so many would by chance.
"""

import math
from typing import Protocol

import numpy as np

from netsway.arrays import Array, Vector
from netsway.inference.constants import (
    FEW_STEPS,
    MOST_LEVELS,
    MOST_TOLD,
    MOST_WEIGHED,
    STEADY,
    SURPRISING,
    TRANSIENT,
    WIDE_PANEL,
)
from netsway.inference.options import FitOptions
from netsway.inference.search.features import Term
from netsway.inference.search.fit import Panel
from netsway.inference.series import centred

_SHOCKS = np.append(0, np.geomspace(0.01, 1, 8))[:, None]  # The sizes that a speaker must beat.
LASTING = 0.9  # The persistence of shared shocks, where they last.
_PULL = 0.3  # The scale of the half-normal prior on a speaker's pull.
_UNLIKELY = 0.01  # Of the likeliest speaker's chance. Those with less are left out of the network.


class Waves(Panel, Protocol):
    @property
    def inside(self) -> Array:
        """Mark the steps that lie within a run."""

    @property
    def all_ends(self) -> tuple[Array, Array]:
        """Everybody's answers before and after each step, with NaN where they are not known."""


def is_mixed(panel: Waves, options: FitOptions) -> bool:
    """Whether many people have so few steps that they show no ties, and differ only in level."""
    if options.rate or options.candidates is not None or panel.shape[0] < WIDE_PANEL:
        return False
    if panel.inside.sum() > FEW_STEPS or not panel.moving.any():
        return False
    # So few steps single out a source only by an exact fit, with every source weighed.
    agents = panel.shape[0]
    few = agents - 1 <= MOST_WEIGHED and math.log(agents) <= MOST_TOLD * panel.known.max()
    return not (few and _without_shocks(*panel.all_ends))


def wave_terms(panel: Waves, height: float = 1.0) -> list[Term]:
    """Return a shock for each step. Beforehand, they vary as much as the mean change does."""
    before, after = panel.all_ends
    known = np.isfinite(before + after)
    changes = (np.nansum(after - before, axis=0) / np.maximum(known.sum(axis=0), 1))[
        known.any(axis=0)
    ]
    spread = math.sqrt(changes.var() + changes.mean() ** 2 / len(changes))
    shock = Term("wave", spread=height * max(spread, _SHOCKS[1, 0]), pooled=True)
    steps = np.arange(panel.shape[1])
    return [shock._replace(shared=height * (steps == t)) for t in steps[panel.inside]]


def waves_differ(residuals: Array) -> bool:
    """Whether everybody's residuals [agent, step] have a mean of their own in some step."""
    squares = residuals.sum(axis=0, dtype=float) ** 2 / (
        np.vecdot(residuals.T, residuals.T) + 1e-20
    )
    return bool(squares.sum() > np.count_nonzero(squares) - 1 + SURPRISING**2)


def as_news(shocks: Vector, inside: Array) -> tuple[float, float]:
    """Return the loading and the persistence of a series of news that made these shocks."""
    follows = inside[1:] & inside[:-1]
    size = math.sqrt(shocks @ shocks / inside.sum()) + 1e-12
    earlier, later = shocks[:-1][follows] / size, shocks[1:][follows] / size
    # Two imagined steps without persistence, since so few real ones say little.
    persistence = float(np.clip(earlier @ later / (earlier @ earlier + 2), 0, 0.9))
    return size * math.sqrt(1 - persistence**2), persistence


def speaker_odds(before: Array, after: Array, kept: float) -> tuple[float, Vector]:
    """Return the log Bayes factor of one speaker against shocks alone, and each agent's chance.

    `kept` is the share of an opinion that lasts a step.
    """
    from scipy.special import log_ndtr, logsumexp, softmax

    known = np.isfinite(before + after)
    steps = np.flatnonzero(known.any(axis=0))
    before, after, known = (part[:, steps] for part in (before, after, known))
    pushes, counts = np.where(known, after - kept * before, 0), known.sum(axis=0)
    shocks = pushes.sum(axis=0, dtype=float) / counts
    middle = np.nansum(before, axis=0, dtype=float) / np.isfinite(before).sum(axis=0)
    # Lasting news follows the mean opinion, and so does everybody's answer. Neither counts.
    axes = np.linalg.svd(np.array([np.ones(len(middle)), middle]))[2][2:]
    said, shocks = np.nan_to_num(before - middle) @ axes.T, axes @ shocks
    own = centred(pushes - pushes.sum(axis=0) / counts, known)
    noise = np.vdot(own, own) / max(counts.sum() - len(own), 1) / counts.min()
    variance = noise + _SHOCKS**2 + 1e-12
    alone = -(len(shocks) * np.log(variance) + shocks @ shocks / variance) / 2
    precision = np.vecdot(said, said) / variance + _PULL**-2
    z = said @ shocks / variance / np.sqrt(precision)
    gain = z * z / 2 + log_ndtr(z) + math.log(2 / _PULL) - np.log(precision) / 2
    # An answer holds the news so far, so it would foretell the shocks if they last.
    apart, run = np.abs(steps - steps[:, None]), steps - np.arange(len(steps))
    lasting = LASTING**apart * (run == run[:, None]) / (1 - LASTING**2)
    sizes, turn = np.linalg.eigh(axes @ lasting @ axes.T)
    variances = noise + _SHOCKS**2 * sizes + 1e-12
    slow = -(np.log(variances) + (shocks @ turn) ** 2 / variances).sum(axis=1) / 2
    by_agent = logsumexp(alone + gain, axis=0) - max(logsumexp(alone), logsumexp(slow))
    chances = softmax(by_agent)
    chances[chances < _UNLIKELY * chances.max()] = 0
    return float(logsumexp(by_agent) - math.log(len(said))), chances / chances.sum()


def _without_shocks(before: Array, after: Array) -> bool:
    """Whether people's own changes keep their direction or die away, as if nothing jolted them."""
    known = np.isfinite(before + after)
    if len(np.unique(after[known])) <= MOST_LEVELS:  # Rounding is a shock.
        return False
    changes = centred((after - before).T, known.T)
    sizes = (np.vecdot(changes, changes) / np.maximum(known.sum(axis=0), 1))[known.any(axis=0)]
    turns = np.vdot(changes[1:], changes[:-1]) / (np.vdot(changes, changes) + 1e-20)
    # Two normal changes keep their sign with the chance 1/2 + arcsin(correlation)/π.
    steady = turns > math.sin(math.pi * (STEADY - 0.5))
    return bool(steady or sizes[0] > TRANSIENT * np.median(sizes))
