"""Whom a group follows, where nobody has enough answers to show single ties.

Each step has a target. Whoever moves goes some share of the way to it, or now and then elsewhere,
so the target lies between those who move up and those who move down. It is the speaker's answer,
drawn toward the group's middle, plus a shock that all share. So a step counts as one observation
of the speaker, however many people took it. Every size and share is summed over.
"""

import numpy as np
from scipy.special import logsumexp, softmax

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.families.numbers.likelihood import NumberFit
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.waves import LASTING

# Lengths are in deviations of the answers.
_TARGETS = np.linspace(-4, 4, 161)  # From the group's middle.
_WAYS = np.linspace(0.1, 1, 7)  # Of the gap, what one mover may close.
_AIMS = np.array([0.05, 0.15, 0.4])  # How widely movers miss, for each unit of their gap.
_NEAR = 0.5  # Even those who are at the target miss as if they were this far off.
_ELSEWHERE = 0.2  # The share of the moves that owe nothing to the target.
_SHARES = np.linspace(0.4, 1, 4)[:, None]  # Of the target, what a speaker may hold.
_NEWS = np.geomspace(0.03, 1, 8)  # Sizes of a shock that all share.
_MOVERS, _STEPS = 100, 64  # More would not sharpen a target, or the choice of a speaker.
_UNLIKELY = 0.01  # Of the likeliest speaker's chance. Those with less are left out of the network.


def speaker_by_targets(panel: NumberPanel, fit: NumberFit) -> tuple[float, Vector]:
    """Return the log Bayes factor of one speaker against shocks alone, and each agent's chance.

    `fit` has no ties.
    """
    before, after = (end - panel.middle for end in panel.all_ends)
    moved = np.isfinite(before + after) & (before != after)
    wander = max(float(np.sqrt(fit.noise.mean())), _NEWS[0])
    shocks, steps = _shocks(_TARGETS, _NEWS), _some(np.flatnonzero(moved.any(axis=0)), _STEPS)
    by_step = []
    evidence = np.zeros((len(_NEWS) * len(_AIMS), len(_SHARES), len(before) + 1))
    for step in steps:
        movers = _some(np.flatnonzero(moved[:, step]), _MOVERS)
        logs = _log_likelihoods(before[movers, step], after[movers, step], wander)
        peak, said = logs.max(axis=0), _SHARES * np.append(np.nan_to_num(before[:, step]), 0)
        by_answer = np.log(shocks @ np.exp(logs - peak)) + peak
        evidence += [np.interp(said, _TARGETS, row) for row in np.hstack(by_answer).T]
        by_step.append(logs)
    by_voice = logsumexp(evidence, axis=(0, 1)) - np.log(evidence[..., 0].size)
    # An answer holds the news so far, so it would foretell the target if the news lasts.
    lasting = _lasting_news(by_step, panel.run[steps])
    odds = logsumexp(by_voice[:-1], b=1 / len(before)) - max(by_voice[-1], lasting)
    # The last voice is the middle itself. It is as likely beforehand as all the speakers together,
    # and if it is the one, everybody has an equal say.
    prior = np.append(np.zeros(len(before)), np.log(len(before)))
    posterior = softmax(prior + by_voice)
    chances = posterior[:-1] + posterior[-1] / len(before)
    chances[chances < _UNLIKELY * chances.max()] = 0
    return float(odds), chances / chances.sum()


def _lasting_news(by_step: list[Matrix], runs: Indices) -> float:
    """Return the log evidence of targets that are autoregressive within each run."""
    first = _shocks(np.zeros(1), _NEWS / np.sqrt(1 - LASTING**2))
    onward, total = _shocks(LASTING * _TARGETS, _NEWS), np.zeros((len(_NEWS), len(_AIMS), 1))
    belief = first  # As [size, aim, target].
    for logs, starts in zip(by_step, np.diff(runs, prepend=-1) != 0, strict=True):
        peak = logs.max(axis=0)[:, None]
        belief = (first if starts else belief @ onward) * np.exp(logs.T - peak)
        chance = belief.sum(axis=2, keepdims=True)
        belief, total = belief / chance, total + np.log(chance) + peak
    return float(logsumexp(total) - np.log(total.size))


def _shocks(centres: Vector, sizes: Vector) -> Array:
    """Return Student's chances with 4 degrees of freedom, as [size, centre, target]."""
    chances = (1 + ((_TARGETS - centres[:, None]) / sizes[:, None, None]) ** 2 / 4) ** -2.5
    return chances / chances.sum(axis=2, keepdims=True)


def _log_likelihoods(before: Vector, after: Vector, wander: float) -> Matrix:
    """Return the log density of these moves, as [target, aim]."""
    change, gap = (after - before)[:, None, None], (_TARGETS - before[:, None])[..., None]
    width = _AIMS * (_NEAR + np.abs(gap))
    toward = np.mean([_cauchy(change - way * gap, width) for way in _WAYS], axis=0)
    return np.log((1 - _ELSEWHERE) * toward + _ELSEWHERE * _cauchy(change, wander)).sum(axis=0)


def _cauchy(miss: Array, width: Array | float) -> Array:
    return width / (np.pi * (width**2 + miss**2))


def _some(places: Array, most: int) -> Array:
    return places[:: -(-len(places) // most) or 1]
