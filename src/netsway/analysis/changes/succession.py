"""Have a leader's followers lately turned to someone else? A test for the last steps of a table.

The earlier steps show how the followers' mean move depends on the leader. The last k steps are
then forecast twice: as before, and with a successor in the leader's place. Neither forecast has a
slope to learn from those steps, so a few of them can decide. The likelihood ratio is averaged over
k and the successor (Shiryaev, 1963; Roberts, 1966).

The followers' last move and the leader's last opinion are regressors too. News that lasts then
drops out of the errors (Durbin, 1960), where it would otherwise pass for a pull, or hide one.
"""

from typing import NamedTuple

import numpy as np

from netsway.analysis.changes.pace import root_of_pace
from netsway.analysis.changes.successor_odds import (
    FEWEST_RECENT,
    TINY,
    Crowd,
    least_squares,
    log_ratios,
)
from netsway.analysis.changes.tie_scores import Batch
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Array, Indices, Matrix
from netsway.model.network import Network

RECENT = 100  # Steps. An older change leaves enough of them to fit the new ties afresh.
EARLIER = 300  # Steps before those. More would hardly sharpen the forecast.
_FEWEST_FOLLOWERS = 3
_FOLLOWED = 0.05  # The least weight of a follower's tie, as a share of the leader's strongest.
_MOST_LEADERS = 3  # Each has at least half the total weight of the first.
_LENGTHS = np.geomspace(FEWEST_RECENT, RECENT, 12).round()  # The values of k in a quick look.
_TRIED, _CONTENDERS = 8, 3  # Successors in the full test, and those who are handed on from it.
_AT_ONCE = 256  # Successors in a quick look, so that their recent opinions stay in the cache.
# Nats, after the price of every moment and successor tried. Set on teams that keep their leader:
# quiet ones stay below it. When something else upsets their last steps, about 1 in 200 pass it, and
# 1 in 40 if that is news, or noise in the leader's own votes.
_BAR = 1.5


class Succession(NamedTuple):
    moment: int
    leader: int
    successors: Indices  # The likeliest first.
    evidence: float


def succession(line: Timeline, first: int, network: Network) -> Succession | None:
    """Return the likeliest recent change of leader, if it is sure.

    `network` is a fit to the moments from `first` on, and says who follows whom.
    """
    end, start = len(line.steps), line.firsts[first]
    recent = min(RECENT, (end - start) // 2)
    start = max(start, end - recent - EARLIER)
    moments = np.flatnonzero(line.firsts[:-1] >= end - recent)
    if not len(moments) or not len(leaders := _leaders(network)):
        return None
    places, size = slice(start, end), len(network.agents)
    cuts, found = line.firsts[moments] - start, []
    # Each doubling of k is as likely as the next. An older change has evidence to spare.
    prior = 1 / np.maximum(end - start - cuts, FEWEST_RECENT)[:, None]
    prior /= prior.sum() * (size - 1) * len(leaders)
    # Opinions count from a leader's last one, lest a far origin swamp their changes.
    origin = float(line.heard(line.steps.select(slice(-1, None)), 0, leaders[:1] % size)[0, 0])
    root = root_of_pace(line, places, network)
    series, counts = _followers(line, places, network, leaders, origin, root)
    for k, nats in enumerate(_quick_look(line, series, counts, leaders, cuts[0], origin, root)):
        if nats.max() < np.log(size):  # The full test asks more, and finds less.
            continue
        (delay, leader), kept = divmod(int(leaders[k]), size), counts[k]
        tried = np.argsort(-nats, kind="stable")[:_TRIED]
        tried = tried[tried != leader]
        steps = line.batch(places, delay, np.append(leader, tried))
        opinions = steps.heard[:, -1 - len(tried) :] - origin
        crowd = Crowd(
            moved=series[k, kept, -1],
            controls=series[k, kept, :-3],
            heard=np.stack([root * opinions, root * _lagged(opinions)], axis=2)[kept],
            jumps=(steps.last_move / _lagged(root))[kept, 0] ** 2,
            away=_moves_away(steps)[kept],
            cuts=np.append(0, kept.cumsum())[cuts],
            binary=network.binary,
        )
        if (most := (nats := log_ratios(crowd)).max()) > _BAR:
            odds = prior * np.exp(nats - most)
            likeliest = np.argsort(-odds.sum(axis=0), kind="stable")[:_CONTENDERS]
            moment, successors = int(moments[odds[:, likeliest[0]].argmax()]), tried[likeliest]
            evidence = float(most + np.log(odds.sum()))
            found.append(Succession(moment, leader, successors, evidence))
    best = max(found, key=lambda one: one.evidence, default=None)
    return best if best is not None and best.evidence >= _BAR else None


def _leaders(network: Network) -> Indices:
    """Return the most followed columns of `ties_by_delay`: each is a source and a delay."""
    ties = network.ties_by_delay
    weight = np.maximum(ties.data, 0)
    total = np.bincount(ties.indices, weight, ties.shape[1])
    best = np.argsort(-total, kind="stable")[:_MOST_LEADERS]
    followers = np.bincount(ties.indices, weight > _FOLLOWED * weight.max(initial=0), len(total))
    return best[(followers[best] >= _FEWEST_FOLLOWERS) & (2 * total[best] >= total[best[0]])]


def _lagged(series: Matrix) -> Matrix:
    return np.concatenate([series[:1], series[:-1]])


def _moves_away(steps: Batch) -> Array:
    """Mark the steps at which the first agent's last move did not head for each of the others."""
    earlier = steps.before - steps.last_move
    return steps.last_move[:, :1] * (earlier[:, 1:] - earlier[:, :1]) <= 0


def _followers(
    line: Timeline, places: slice, network: Network, leaders: Indices, origin: float, root: Matrix
) -> tuple[Array, Array]:
    """Return [leader, step, column]: controls, the leader now and a step ago, the followers' move.

    That is their mean, weighted by their ties to the leader. Also mark the steps that count.
    """
    ties, size, count = network.ties_by_delay, len(network.agents), len(leaders)
    columns = np.zeros((ties.shape[1], count))
    columns[leaders, np.arange(count)] = 1
    weights = np.maximum(ties @ columns, 0)
    followers = np.flatnonzero(weights.any(axis=1))
    # The pull of the followers' other sources, and the leaders' own opinions, as [delay, source].
    pulls = weights.repeat(ties.indptr[1:] - ties.indptr[:-1], axis=0).T * ties.data
    others = np.array([np.bincount(ties.indices, pull, len(columns)) for pull in pulls]).T
    mixes = np.hstack([others * (1 - columns), columns]).reshape(-1, size, 2 * count)
    heard, stretch = np.zeros((places.stop - places.start, 2 * count)), line.steps.select(places)
    heard -= origin * mixes.sum(axis=(0, 1))
    for delay, mix in enumerate(mixes):
        sources = np.flatnonzero(mix.any(axis=1))
        heard += line.heard(stretch, delay, sources).astype(float, copy=False) @ mix[sources]

    steps = line.batch(places, 0, np.append(leaders % size, followers))
    weights = np.vstack([np.zeros((count, count)), weights[followers]])
    # Each follower counts from their own mean, so that it matters little who is missing.
    parts = steps.before - steps.before.mean(axis=0), steps.last_move, steps.after - steps.before
    total = weights.sum(axis=0)
    if not (usable := steps.seen & ~np.isnan(steps.after)).all():
        total = usable @ weights
        for part in parts:
            part[~usable] = 0
    series = np.ones((count, len(heard), steps.drivers.shape[1] + 7))
    series[..., [1, 2, -1]] = (np.array([part @ weights for part in parts]) / (total + TINY)).T
    series[..., 3], series[..., 4:-3] = heard[:, :count].T, steps.drivers
    series[..., -3], series[..., -2] = heard[:, count:].T, _lagged(heard[:, count:]).T
    series[..., [2, -1]] /= root**2
    return series * root, ((total > 0) & steps.seen[:, :count]).T


def _quick_look(
    line: Timeline,
    series: Array,
    counts: Array,
    leaders: Indices,
    split: int,
    origin: float,
    root: Matrix,
) -> Matrix:
    """Return [leader, successor]: the best log ratio at a few cuts, with no rivals."""
    size, recent = len(line.data.agents), series.shape[1] - split
    unit = series[..., -3].std() or 1.0  # In the leaders' spread, single precision will do.
    series = series * counts[..., None]
    slopes = least_squares(series[:, :split, :-1], series[:, :split, -1:])
    errors = (series[..., -1] - (series[..., :-1] @ slopes)[..., 0]) / unit
    variance = np.vecdot(errors[:, :split], errors[:, :split]) / (counts[:, :split].sum(axis=1) + 1)
    inside = (np.arange(recent)[::-1] < _LENGTHS[:, None]) * counts[:, None, split:]
    led = series[:, split:, -3:-1] @ slopes[:, -2:] / unit
    parts = inside * errors[:, None, split:], inside / 2, slopes[:, -2:], led
    matched, halves, pulls, led = (part.astype(np.float32) for part in parts)
    steps, gains = line.steps.select(slice(-recent - 1, None)), np.empty((len(leaders), size))
    delays, scale = leaders // size, root[split:].astype(np.float32)
    delays = delays if delays.any() else delays[:1]  # One reading then serves all the leaders.
    for first in range(0, size, _AT_ONCE):
        agents = slice(first, first + _AT_ONCE)
        heard = np.array([line.heard(steps, delay, agents) for delay in delays], float)
        heard = ((heard - origin) / unit).astype(np.float32)
        gaps = (pulls[:, :1] * heard[:, 1:] + pulls[:, 1:] * heard[:, :-1]) * scale - led
        gains[:, agents] = (matched @ gaps - halves @ (gaps * gaps)).max(axis=1)
    return gains / (variance[:, None] + TINY)
