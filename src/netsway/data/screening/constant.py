"""Find the people who always, or nearly always, give one answer."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from netsway.arrays import Indices, Vector
from netsway.data.observations import Observations
from netsway.data.screening.missing_codes import CHANCE

_NEARLY = 0.9  # With one answer this often, the few others say little about who follows.
_RARELY = 2 * (1 - _NEARLY)  # Each other answer takes a step away, and one back.
_SAMPLES = 200  # Evenly spaced steps are enough to show who rarely moves.


def all_move_often(data: Observations) -> bool:
    """Whether a few samples already show that nobody gives one answer, or nearly one."""
    if data.bits is not None:
        return False
    if data.categorical:
        some = data.values[:: _sampled(data).step]
        return bool((np.fmin.reduce(some) < np.fmax.reduce(some)).all())
    rates, pairs = _rates_of_change(data)
    return bool(((rates > _RARELY) & (pairs > 0)).all())


def _sampled(data: Observations) -> slice:
    return slice(None, -1, -(-len(data.values) // _SAMPLES))


def _rates_of_change(data: Observations) -> tuple[Vector, Indices]:
    """Return the share of some steps in which each agent moved, and how many of them were seen."""
    rows = _sampled(data)
    before, after = data.values[rows], data.values[1 :: rows.step]
    pairs = ((before == before) & (after == after)).sum(axis=0)
    return 1 - (before == after).sum(axis=0) / np.maximum(pairs, 1), pairs


def constant_answers(data: Observations) -> pd.Series:
    """Return the one answer of each agent who gave at least two, all alike, in all runs."""
    if data.bits is not None:
        real = np.packbits(np.arange(64 * data.bits.shape[2]) < len(data.runs), bitorder="little")
        used = real.view(np.uint64)
        high: Vector = (np.bitwise_or.reduce(data.bits, axis=0) & used).any(axis=1)
        low: Vector = (np.bitwise_and.reduce(data.bits, axis=0) & used == used).all(axis=1)
    else:
        low, high = np.fmin.reduce(data.values, axis=0), np.fmax.reduce(data.values, axis=0)
    same = low == high
    if not data.complete:
        same[same] = np.isfinite(data.values[:, same]).sum(axis=0) > 1
    return pd.Series(low[same].astype(float), data.agents[same], name="answer")


def nearly_constant_answers(data: Observations) -> pd.Series:
    """Return the usual answer of each agent who strays from it far more rarely than others move.

    Yes/no answers and words have too few values to tell, and a contact is a reason to move.
    """
    if data.categorical:
        return pd.Series([], data.agents[:0], float, "answer")
    rates, pairs = _rates_of_change(data)
    rare = (rates <= _RARELY) & ~data.campaigns.spend.any(axis=0)
    found = {}
    for agent in np.flatnonzero(rare):
        answers = data.values[:, agent]
        answers = answers[answers == answers]
        usual = np.quantile(answers, 0.5, method="lower")
        if _NEARLY <= np.mean(answers == usual) < 1:
            found[agent] = float(usual), np.count_nonzero(np.diff(answers)), len(answers) - 1
    others = np.delete(np.where(pairs > 0, rates, 0), list(found))
    # People differ in how often they move, so the measure is half the rate of the slowest tenth.
    slow = np.quantile(others[others > 0], 0.1, method="lower") / 2 if others.any() else 0.0
    kept = {k: usual for k, (usual, *moves) in found.items() if bdtr(*moves, slow) < CHANCE}
    return pd.Series(list(kept.values()), data.agents[list(kept)], float, "answer")
