"""A rate that listeners share, learnt from smooth opinions behind noisy answers.

Each listener alone shows their rate faintly. A slow one then passes for a leader, who takes all
long-run influence. Together they show it well, and a leader becomes a kind of its own.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from netsway.arrays import Matrix
from netsway.inference.families.numbers.likelihood import NumberFit
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.search.weight_prior import WeightPrior

_SLACK = 0.2  # The standard deviation of a listener's own rate, as a share of the common one.
_RUNG = 1.5  # Between rates that are tried. The nearest is then off by no more than the slack.
_RATES = (0.02, 2.0)  # In a step. Slower listeners hardly move, and faster ones look alike.
_NARROWED = 0.5  # Of the variance. By chance, one in ten groups of 15 narrows so; of 50, 1 in 100.


def narrowed(first: Matrix, last: Matrix) -> bool:
    """Whether answers [agent, run] end far closer together. Noise alone does not do that."""
    before, after = (np.ma.masked_invalid(ends).var(axis=0).mean() for ends in (first, last))
    return bool(after < _NARROWED * before)


def converges_under_campaigns(panel: NumberPanel) -> bool:
    """With no campaign, a few answers that converge fit private views about as well as ties."""
    last = np.append(np.flatnonzero(~panel.inside), len(panel.inside))
    first = np.append(0, last[:-1] + 1)
    followed = (panel.campaigns.row < len(panel.inside)).any()
    return bool(followed) and narrowed(panel.series[:, first], panel.series[:, last])


def with_likeliest_rate(
    panel: NumberPanel,
    start: NumberFit,
    settle: Callable[[NumberFit], NumberFit],
    evidence: Callable[[NumberFit], float],
) -> NumberFit:
    """Climb a ladder of rates from a first guess, and return the fit with the most evidence."""
    guess = _first_guess(panel)

    @cache
    def at(rung: int) -> tuple[float, NumberFit]:
        weights = WeightPrior.summing_to(guess * _RUNG**rung, _SLACK)
        spread = np.full_like(start.spread, weights.usual_spread)
        fit = settle(start.replace(weight_prior=weights, spread=spread))
        return evidence(fit), fit

    rung = 0
    for way in (1, -1):
        while _RATES[0] <= guess * _RUNG ** (rung + way) <= _RATES[1]:
            if not at(rung + way)[0] > at(rung)[0]:
                break
            rung += way
    return at(rung)[1]


def _first_guess(panel: NumberPanel) -> float:
    """Return the rate at which people leave their first distance from the group's mean."""
    first = np.flatnonzero(panel.inside & (panel.age[: len(panel.inside)] == 0))
    before, after = (np.ma.masked_invalid(panel.series[:, first + k]).anom(axis=0) for k in (0, 1))
    kept = np.ma.filled((before * after).sum() / (before**2 + 0 * after + 1e-12).sum(), 0.5)
    rate = -math.log(max(float(kept), 1e-3)) / panel.durations[first].mean()
    return float(np.clip(rate, *_RATES))
