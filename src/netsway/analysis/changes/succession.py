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
_EARLIER = 300  # Steps before those. More would hardly sharpen the forecast.
_FEWEST_FOLLOWERS = 3
_FOLLOWED = 0.05  # The least weight of a follower's tie, as a share of the leader's strongest.
_MOST_LEADERS = 3  # Each has at least half the total weight of the first.
_LENGTHS = np.geomspace(FEWEST_RECENT, RECENT, 12).round()  # The values of k in a quick look.
_TRIED, _CONTENDERS = 8, 3  # Successors in the full test, and those who are handed on from it.
# Nats, after the price of every moment and successor tried. Set on teams that keep their leader:
# quiet ones stay below it. When something else upsets their last steps, about 1 in 200 pass it, and
# 1 in 40 if that is noise in the leader's own votes.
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
    start = max(start, end - recent - _EARLIER)
    moments = np.flatnonzero(line.firsts[:-1] >= end - recent)
    if not len(moments) or not len(leaders := _leaders(network)):
        return None
    steps, size = line.batch(slice(start, end), network.lags), len(network.agents)
    cuts, found = line.firsts[moments] - start, []
    # Each doubling of k is as likely as the next. An older change has evidence to spare.
    prior = 1 / np.maximum(end - start - cuts, FEWEST_RECENT)[:, None]
    prior /= prior.sum() * (size - 1) * len(leaders)
    series, counts = _followers(steps, network, leaders)
    heard = steps.heard.reshape(len(steps.heard), -1, size).swapaxes(0, 1)
    for k, nats in enumerate(_quick_look(series, counts, heard, leaders, cuts[0])):
        if nats.max() < np.log(size):  # The full test asks more, and finds less.
            continue
        (delay, leader), kept = divmod(int(leaders[k]), size), counts[k]
        tried = np.argsort(-nats, kind="stable")[:_TRIED]
        tried = tried[tried != leader]
        opinions = heard[delay][:, [leader, *tried]]
        crowd = Crowd(
            moved=series[k, kept, -1],
            controls=series[k, kept, :-3],
            heard=np.stack([opinions, _lagged(opinions)], axis=2)[kept],
            jumps=steps.last_move[kept, leader] ** 2,
            away=_moves_away(steps, leader, tried)[kept],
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


def _moves_away(steps: Batch, leader: int, successors: Indices) -> Array:
    """Mark the [step, successor] at which the leader's last move did not head for the successor."""
    agents = [leader, *successors]
    earlier = steps.before[:, agents] - steps.last_move[:, agents]
    return steps.last_move[:, [leader]] * (earlier[:, 1:] - earlier[:, :1]) <= 0


def _followers(steps: Batch, network: Network, leaders: Indices) -> tuple[Array, Array]:
    """Return [leader, step, column]: controls, the leader now and a step ago, the followers' move.

    That is their mean, weighted by their ties to the leader. Also mark the steps that count.
    """
    ties, size = network.ties_by_delay, len(network.agents)
    columns = np.zeros((ties.shape[1], len(leaders)))
    columns[leaders, np.arange(len(leaders))] = 1
    weights = np.maximum(ties @ columns, 0)
    listener = np.repeat(np.arange(size), np.diff(ties.indptr))
    others = [
        np.bincount(ties.indices, ties.data * one[listener], len(columns)) for one in weights.T
    ]
    followers = np.flatnonzero(weights.any(axis=1))
    before, weights = steps.before[:, followers], weights[followers]
    move = steps.after[:, followers] - before
    # Each follower counts from their own mean, so that it matters little who is missing.
    parts = np.array([before - before.mean(axis=0), steps.last_move[:, followers], move])
    usable = steps.seen[:, followers] & (move == move)
    parts[:, ~usable] = 0
    total = usable @ weights
    series = np.ones((len(leaders), len(move), steps.drivers.shape[1] + 7))
    series[..., [1, 2, -1]] = (parts @ weights / (total + TINY)).T
    series[..., 3], series[..., 4:-3] = (others * (1 - columns.T)) @ steps.heard.T, steps.drivers
    opinions = steps.heard[:, leaders]
    series[..., -3], series[..., -2] = opinions.T, _lagged(opinions).T
    return series, ((total > 0) & steps.seen[:, leaders % size]).T


def _quick_look(series: Array, counts: Array, heard: Array, leaders: Indices, split: int) -> Matrix:
    """Return [leader, successor]: the best log ratio at a few cuts, with no rivals."""
    series = series * counts[..., None]
    slopes = least_squares(series[:, :split, :-1], series[:, :split, -1:])
    errors = series[..., -1] - (series[..., :-1] @ slopes)[..., 0]
    variance = np.vecdot(errors[:, :split], errors[:, :split]) / (counts[:, :split].sum(axis=1) + 1)
    inside = (np.arange(errors.shape[1] - split)[::-1] < _LENGTHS[:, None]) * counts[
        :, None, split:
    ]
    opinions = heard[leaders // heard.shape[2], split - 1 :]
    gaps = slopes[:, -2:-1] * opinions[:, 1:] + slopes[:, -1:] * opinions[:, :-1]
    gaps -= series[:, split:, -3:-1] @ slopes[:, -2:]
    gains = (inside * errors[:, None, split:]) @ gaps - inside.astype(float) @ (gaps * gaps) / 2
    return gains.max(axis=1) / (variance[:, None] + TINY)
