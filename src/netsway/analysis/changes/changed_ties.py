"""Given the networks on both sides of a change: when exactly it came, and which ties it touched."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from netsway.analysis.changes.attenuation import distorted
from netsway.analysis.changes.losses import losses
from netsway.analysis.changes.tie_evidence import estimate
from netsway.analysis.changes.tie_keys import likely_keys, posterior_of
from netsway.analysis.changes.tie_scores import Watch
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Indices, Matrix, Vector
from netsway.inference.search.shortlist import distinct, find, mirrored
from netsway.model.network import Network

KEPT = 0.7  # A tie that keeps this share of its weight has not changed.
_SWING = 0.8  # The least change of probability, in a tie that came or went.
_FALSE_DISCOVERIES = 0.1  # Their expected share, among the ties named as come or gone.
# The z-scores that name a tie: the least for one that came or went, for the tie that returns such
# a one, and for one that stayed, where nothing but its weight speaks for a change.
_LEAST_Z, _RETURNING_Z, _REWEIGHED_Z = 2.5, 2, 4.5


class Changed(NamedTuple):
    """Ties as keys listener * agents + source, with their weights. An absent tie has weight 0."""

    keys: Indices
    before: Vector
    after: Vector

    @classmethod
    def none(cls) -> "Changed":
        return cls(np.empty(0, np.int64), np.empty(0), np.empty(0))

    def table(self, time: object, agents: pd.Index) -> pd.DataFrame:
        """List the ties, the largest change first."""
        order = np.argsort(-np.abs(self.after - self.before), kind="stable")
        keys, before, after = (part[order] for part in self)
        listener, source = np.divmod(keys, len(agents))
        kinds = [before == 0, after == 0, np.abs(after) > np.abs(before)]
        return pd.DataFrame(
            {
                "time": pd.Index([time]).repeat(len(keys)),
                "source": agents[source],
                "target": agents[listener],
                "before": before,
                "after": after,
                "change": np.select(kinds, ["appeared", "vanished", "stronger"], "weaker"),
            }
        )


def changed_ties(
    line: Timeline, bounds: tuple[int, int, int], old: Network, new: Network, overdispersion: float
) -> Changed:
    """Name the ties that differ between the periods that the three moments bound.

    A tie that one fit lacks has vanished only if that period's data rule its weight out.
    """
    agents = len(old.agents)
    if not len(keys := distinct(likely_keys(old, 0.5), likely_keys(new, 0.5))):
        return Changed.none()
    chance, weight, posterior_variance = np.stack(
        [posterior_of(net, keys) for net in (old, new)], axis=1
    )
    level, variance = np.empty((2, 2, len(keys)))
    for side, net in enumerate((old, new)):
        watch = Watch(net, keys)
        excess, variance[side] = estimate(line.sums(watch, bounds[side : side + 2], False)[0])
        level[side] = watch.weight + excess
    present = chance >= 0.5
    # Those variances hold the other ties fixed; the posterior knows how alike the sources are.
    variance *= overdispersion * np.maximum(
        (posterior_variance * present / variance).max(axis=0), 1
    )
    weight = weight * present
    # From here on, a negative tie counts as positive.
    sign = np.where(weight.sum(axis=0) < 0, -1, 1)
    weight = weight * sign
    level = np.where(present, weight, np.maximum(level * sign, 0))
    kept, listener = present.all(axis=0), keys // agents
    faded = _fading(old, new, weight[:, kept])[listener]

    def apart(factor: Vector | float) -> Vector:
        return np.abs(level[1] - factor * level[0]) / np.sqrt(variance[1] + factor**2 * variance[0])

    z_scores = np.minimum(apart(1.0), apart(faded))

    swing = np.abs(chance[1] - chance[0])
    turned = (present[0] != present[1]) & ((level * ~present).sum(axis=0) < weight.sum(axis=0) / 2)
    sure = turned & (z_scores > _threshold(z_scores)) & (swing > _SWING)
    returned = np.append(sure, False)[find(keys, mirrored(keys, agents))]
    turned = sure | (turned & returned & (z_scores > _RETURNING_Z))

    # A listener's other ties make room for a new source, or fill the place of a lost one.
    before, after = (np.bincount(listener, side * kept) + 1e-100 for side in weight)
    room = np.where(np.bincount(listener, turned) > 0, after / before, 1.0)[listener]
    moved = kept
    for factor in (1.0, faded, room):
        ends = factor * weight[0], weight[1]
        moved = (
            moved & (apart(factor) > _REWEIGHED_Z) & (np.minimum(*ends) < KEPT * np.maximum(*ends))
        )
    moves = line.move_sums(*bounds[:2]), line.move_sums(*bounds[1:])
    named = (turned | moved) & ~distorted(*moves, keys, old, new, turned=turned)
    return Changed(keys[named], *(weight * sign + 0.0)[:, named])


def _threshold(scores: Vector) -> float:
    """Return the least z-score that keeps false discoveries rare (Benjamini-Hochberg)."""
    from scipy.special import ndtri

    thresholds = -ndtri(_FALSE_DISCOVERIES / 2 * np.arange(1, len(scores) + 1) / len(scores))
    return float(max(thresholds[np.sort(scores)[::-1] > thresholds].min(initial=np.inf), _LEAST_Z))


def _fading(old: Network, new: Network, kept: Matrix) -> Vector:
    """Return the factor by which noise or a campaign alone would scale each listener's weights."""
    if not old.dynamics.linear:
        before, after = kept.sum(axis=1) + 1e-100
        return np.full(len(old.agents), after / before)
    if old.dynamics.continuous:
        return np.exp((old.anchor - new.anchor) * old.period)
    return np.maximum(1 - new.anchor, 0.01) / np.maximum(1 - old.anchor, 0.01)


def best_moment(line: Timeline, first: int, end: int, old: Network, new: Network) -> int:
    """Return the moment, from `first` to `end`, at which `new` best takes over from `old`."""
    watches = [Watch(old), Watch(new)]
    gains = [(loss[1] - loss[0]).sum(axis=1) for loss in losses(line, first, end, watches)]
    lead = np.concatenate([[0.0], *gains]).cumsum()
    return first + int(lead[line.firsts[first : end + 1] - line.firsts[first]].argmax())
