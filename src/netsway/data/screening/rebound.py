"""Tell exponential smoothing from shocks that last, by what follows a recorded contact.

Left alone, the two give the same series. But smoothing spreads a contact out, and lasting shocks
do not. So where those were taken for smoothing, the answers that come back overshoot after a
contact, and take back the share `kept` of that a step later.
"""

import numpy as np

from netsway.arrays import Indices, Matrix, Vector
from netsway.data.screening.spectra import lagged
from netsway.data.table import Table

_LAGS = 3  # Of a person's own past. The later ones stand in for their sources.
_PEOPLE = 200  # The most contacted. Each takes a regression.


def rebound_evidence(data: Table, answers: Matrix, kept: float) -> float:
    """Return the nats for a rebound against none, in the `answers` behind the table's values."""
    spent = data.campaigns
    rows = np.arange(_LAGS, len(answers))
    within = data.run_of(rows) == data.run_of(rows - _LAGS)
    if not (len(spent) and within.any()):
        return 0.0
    totals = spent.spend.sum(axis=0)
    people = np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), _PEOPLE)]
    known = np.isfinite(answers)
    crowd = np.where(known, answers, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    shared = np.column_stack([lagged(crowd[:, None], _LAGS + 1)[:, 0], np.ones(len(rows))])
    sums = np.zeros(3)
    for person in people:
        spend = np.bincount(spent.row, spent.spend[:, person], len(answers)).astype(float)
        sums += _moves(answers[:, person], spend, shared, np.flatnonzero(within))
    first, second, variance = sums
    # The second surprise has the mean -kept × the first, or else 0.
    return float(-kept * first * (second + kept * first / 2) / variance) if variance else 0.0


def _moves(series: Vector, spend: Vector, shared: Matrix, steps: Indices) -> Vector:
    """Return a person's surprises one and two steps after contacts, and the variance of each.

    They are in standard deviations, weighted by the spend, and summed.
    """
    own, spends = (lagged(part[:, None], _LAGS + 1)[:, 0] for part in (series, spend))
    steps = steps[np.isfinite(own[steps]).all(axis=1)]
    design, calm = np.column_stack([own[:, 1:], shared]), steps[~spends[steps, 1:].any(axis=1)]
    if len(calm) < 2 * design.shape[1]:
        return np.zeros(3)
    surprise = np.full(len(own) + 1, np.nan)
    slopes = np.linalg.lstsq(design[calm], own[calm, 0])[0]
    surprise[steps] = own[steps, 0] - design[steps] @ slopes
    surprise /= surprise[calm].std() or np.inf
    # A contact in the step before or after would blur the two.
    lone = (spends[:, 1] > 0) & (spends[:, 0] == 0) & (spends[:, 2] == 0)
    after = np.flatnonzero(lone & np.isfinite(surprise[:-1] + surprise[1:]))
    size = spends[after, 1]
    return np.array([size @ surprise[after], size @ surprise[after + 1], size @ size])
