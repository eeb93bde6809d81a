"""Find the few people who answer on another scale than the rest."""

import warnings

import numpy as np

from netsway.arrays import Array, Matrix
from netsway.data.names import listing
from netsway.data.observations import Observations
from netsway.errors import Message

_OTHER_SCALE = 3  # The nearest pair of customary scales that levels alone can tell apart: 5 and 20.
_SAMPLES = 200  # Evenly spaced samples are enough to show a person's scale.
_FEWEST = 4  # People: one on another scale, and three to show the usual one.


def other_scale(data: Observations) -> Message | None:
    """Return a message on the few who seem to answer on another scale, such as out of 100.

    Their level and their spread are both larger, or both smaller, by a gap wider than all the
    differences among the others. Call it after `screen_values`.
    """
    if data.categorical or len(data.agents) < _FEWEST:
        return None
    values = data.values[:: -(-len(data.values) // _SAMPLES)].astype(float)
    sizes = np.fmax.reduce(np.abs(values), axis=0)
    order = np.argsort(sizes)[np.count_nonzero(sizes == 0) : np.count_nonzero(sizes == sizes)]
    if len(order) < _FEWEST:
        return None
    logs = np.log(sizes[order])
    cut = int(np.diff(logs).argmax()) + 1
    larger = 2 * cut > len(order)
    few, rest = (order[cut:], order[:cut]) if larger else (order[:cut], order[cut:])
    gap = logs[cut] - logs[cut - 1]
    if gap < max(np.log(_OTHER_SCALE), np.ptp(np.log(sizes[rest]))) or 3 * len(few) > len(order):
        return None
    if np.ceil(np.log10(sizes[order[cut - 1]]).clip(0)) >= np.log10(sizes[order[cut]]):
        return None  # No scale ends in the gap, at 1, 10, 100 or beyond.
    few = few[_rescaled(values[:, few], values[:, rest], larger)]
    if not len(few):
        return None
    own, others = data.values[:, few], data.values[:, rest]
    return Message(
        "The answers of {names} run from {low:g} to {high:g}, and everyone else's from "
        "{usual_low:g} to {usual_high:g}. That looks like another scale: convert them, or leave "
        "them out.",
        "other-scale",
        names=listing(data.agents[np.sort(few)], 10),
        agents=data.agents[np.sort(few)].tolist(),
        low=float(np.nanmin(own)),
        high=float(np.nanmax(own)),
        usual_low=float(np.nanmin(others)),
        usual_high=float(np.nanmax(others)),
    )


def _rescaled(own: Matrix, others: Matrix, larger: bool) -> Array:
    """Mark the columns of `own` that lie outside the others, and would fit in if rescaled."""
    low, high = np.nanmin(others), np.nanmax(others)
    beyond, known = (own < low) | (own > high + max(high, -low) / 2), own == own
    # One who starts far away and joins the others is on their scale.
    lately = known & (known[::-1].cumsum(axis=0)[::-1] <= 3)  # The last three answers.
    outside = (beyond & lately).any(axis=0) * beyond.sum(axis=0) / known.sum(axis=0)
    with warnings.catch_warnings(action="ignore"):  # Some have no spread, or no answer here.
        spread = np.nanstd(own, axis=0) / np.nanmedian(np.nanstd(others, axis=0))
        level = np.nanmean(np.abs(own), axis=0) / np.nanmedian(np.nanmean(np.abs(others), axis=0))
        alike = np.abs(np.log(spread / level)) < np.log(_OTHER_SCALE)
    # On a larger scale, a part of the record is enough: the form may have changed on the way.
    # Around zero, though, a larger scale cannot be told from a livelier person.
    if larger and low >= 0:
        return (outside > 0.1) & (spread > _OTHER_SCALE) & (np.nanmin(own, axis=0) >= 0)
    return (outside > 0.9) & alike
