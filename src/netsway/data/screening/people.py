"""Find people who answer on another scale, who have left, or who always give one answer."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import bdtr

from netsway.arrays import Array, Matrix, Vector
from netsway.data.clock import time_text
from netsway.data.names import printable
from netsway.data.observations import Observations
from netsway.data.screening.filled import without_filled
from netsway.data.screening.missing_codes import CHANCE
from netsway.data.screening.values import screen_values
from netsway.errors import Message, NetswayError

_OTHER_SCALE = 3  # The nearest pair of customary scales that levels alone can tell apart: 5 and 20.
_SAMPLES = 200  # Evenly spaced samples are enough to show a person's scale.
_FEWEST = 4  # People: one on another scale, and three to show the usual one.
_SHORTEST_ABSENCE = 3  # Samples. Anyone can miss two.
_HOLIDAY = 0.05  # Nor is an absence for this share of the record a departure.
_NEARLY = 0.9  # With one answer this often, the few others say little about who follows.


def screened(data: Observations) -> Observations:
    """Take out codes, wild values and filled answers, and refuse a person on another scale."""
    if data.events is not None:
        return data
    data = screen_values(data).data
    if mixed := other_scale(data):
        raise NetswayError(mixed)
    return without_filled(data)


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
        names=", ".join(map(printable, data.agents[np.sort(few)][:10])),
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


def departed(data: Observations) -> pd.Series:
    """Return the time of the last answer of each agent who has left, or None if they gave none.

    Their silence is over twice any that they came back from, and too long for how often they
    answered. With topics, they are silent on all of them.
    """
    gone, last = np.full(len(data.agents), not data.complete), np.full(len(data.agents), -1)
    if not data.complete:
        topic = np.repeat(data.run_topic, np.diff(data.starts))
        known = data.values == data.values
        for k in np.unique(topic):
            gone &= _fell_silent(known[(topic == k) & known.any(axis=1)])
        last = np.where(known.any(axis=0), len(known) - 1 - known[::-1].argmax(axis=0), -1)
    when = [None if row < 0 else data.clock.label(data.times[row]) for row in last[gone]]
    return pd.Series(when, data.agents[gone], object, "last_answer")


def _fell_silent(known: Array) -> Array:
    if not len(known):
        return np.ones(known.shape[1], bool)
    answers, silence = known.sum(axis=0), known[::-1].argmax(axis=0)
    span = np.where(answers > 0, len(known) - silence - known.argmax(axis=0), 0)
    # The share of samples answered between the first answer and the last, drawn toward everyone's.
    inner, chances = np.maximum(answers - 2, 0), np.maximum(span - 2, 0)
    rate = (inner + 2 * (inner.sum() + 1) / (chances.sum() + 1)) / (chances + 2)
    gone = (1 - rate) ** silence < CHANCE
    gone &= silence >= max(_SHORTEST_ABSENCE, _HOLIDAY * len(known))
    for agent in np.flatnonzero(gone):
        gone[agent] = silence[agent] > 2 * np.diff(np.flatnonzero(known[:, agent])).max(initial=0)
    return gone | (answers == 0)


def departure_note(left: pd.Series) -> Message:
    """Return the note on what `departed` found."""
    described = [
        f"{printable(name)} ({'never answered' if when is None else f'last at {time_text(when)}'})"
        for name, when in left.iloc[:10].items()
    ]
    more = f" and {len(left) - 10:,} more" if len(left) > 10 else ""
    return Message(
        "No longer answering: {described}.",
        "departed",
        described=", ".join(described) + more,
        agents=left.index.tolist(),
    )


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
    rows = np.arange(0, len(data.values) - 1, -(-len(data.values) // _SAMPLES))
    before, after = data.values[rows], data.values[rows + 1]
    pairs = ((before == before) & (after == after)).sum(axis=0)
    rates = 1 - (before == after).sum(axis=0) / np.maximum(pairs, 1)
    rare = (rates <= 2 * (1 - _NEARLY)) & ~data.campaigns.spend.any(axis=0)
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
