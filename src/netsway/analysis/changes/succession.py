"""Have a leader's followers lately turned to someone else? A test for the last steps of a table.

The earlier steps show how the followers' mean move depends on the leader. The last k steps are
then forecast twice: as before, and with a successor in the leader's place. Neither forecast has a
slope to learn from those steps, so a few of them can decide. The likelihood ratio is averaged over
k and the successor (Shiryaev, 1963; Roberts, 1966).

The successor must also beat two rivals. One is noise in the leader's own answers, which hides their
pull by s / (s + v), for a noise s and a variance v of their own; s is at most the growth of their
squared jumps. The other is a push that runs on from step to step, such as news or a campaign.
"""

from typing import NamedTuple

import numpy as np

from netsway.analysis.changes.stretches import inflation
from netsway.analysis.changes.tie_scores import Batch
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Indices, Matrix, Vector
from netsway.model.network import Network

RECENT = 100  # Steps. An older change leaves enough of them to fit the new ties afresh.
_EARLIER, _FEWEST_EARLIER = 300, 40  # Steps before those. More would hardly sharpen the forecast.
_FEWEST_RECENT = 6  # Fewer steps cannot show how noisy they are.
_FEWEST_FOLLOWERS = 3
_FOLLOWED = 0.05  # The least weight of a follower's tie, as a share of the leader's strongest.
_MOST_LEADERS = 3  # Each has at least half the total weight of the first.
_LED = 3.0  # The t of the leader's pull in the earlier steps, beside the successor's.
_SHIFT = 2.0  # Nats that a forecast pays to shift its level, as an unrecorded campaign does.
_RUNNING_ON = 3.0  # Nats that it pays to repeat its last error, as new news would have it.
_CONTENDERS = 3  # Successors who are handed on. The rest have next to no chance.
# Nats, after the price of every moment and successor tried. Set on teams that keep their leader:
# quiet ones stay below it, and about 1 in 200 pass it when something else upsets their last steps.
_BAR = 1.5
_RIDGE, _TINY = 1e-9, 1e-100  # They keep a constant or repeated series from dividing by 0.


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
    # Each doubling of k is as likely as the next. An older change has evidence to spare.
    prior = 1 / np.maximum(end - line.firsts[moments], _FEWEST_RECENT)[:, None]
    prior /= prior.sum() * (size - 1) * len(leaders)
    found = []
    for leader in leaders:
        nats = _log_ratios(
            _crowd(steps, network, leader, line.firsts[moments] - start), leader % size
        )
        if (most := nats.max()) > _BAR:
            odds = prior * np.exp(nats - most)
            evidence = most + np.log(odds.sum())
            successors = np.argsort(-odds.sum(axis=0), kind="stable")[:_CONTENDERS]
            moment = int(moments[odds[:, successors[0]].argmax()])
            successors = successors[successors != leader % size]
            found.append(Succession(moment, int(leader % size), successors, float(evidence)))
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


class _Crowd(NamedTuple):
    """A leader's followers, at the steps in which the leader and some of them were seen."""

    moved: Vector  # Their mean move, weighted by their ties to the leader.
    controls: Matrix
    heard: Matrix  # Everybody's opinions, at the leader's delay.
    jumps: Vector  # The square of the leader's last move.
    cuts: Indices  # The first step after each moment that is tried.


def _crowd(steps: Batch, network: Network, column: int, cuts: Indices) -> _Crowd:
    ties, size = network.ties_by_delay, len(network.agents)
    entries, leader = np.flatnonzero((ties.indices == column) & (ties.data > 0)), column % size
    followers, weight = ties.indptr.searchsorted(entries, "right") - 1, ties.data[entries]
    before = steps.before[:, followers]
    move = steps.after[:, followers] - before
    usable = steps.seen[:, followers] & (move == move)
    shares = usable * weight
    shares /= shares.sum(axis=1, keepdims=True) + _TINY
    # Each follower counts from their own mean, so that it matters little who is missing.
    parts = np.where(usable, move, 0), before - before.mean(axis=0), steps.last_move[:, followers]
    moved, level, last = (np.vecdot(part, shares) for part in parts)
    others = np.bincount(followers, weight, size) @ ties
    others[column] = 0
    controls = np.column_stack([level**0, level, last, steps.heard @ others, steps.drivers])
    kept = usable.any(axis=1) & steps.seen[:, leader]
    heard, jumps = steps.heard[kept, column - leader :][:, :size], steps.last_move[kept, leader]
    return _Crowd(moved[kept], controls[kept], heard, jumps**2, np.append(0, kept.cumsum())[cuts])


class _Forecasts(NamedTuple):
    """Regressions of the crowd's move on the controls, the leader, and each other agent in turn."""

    errors: Matrix  # [step, agent]
    pull: Vector  # The slope on the leader.
    precision: Vector  # Of that slope, if the errors had a variance of 1.
    own: Vector  # The leader's opinion, net of the controls.


def _forecasts(crowd: _Crowd, leader: int) -> _Forecasts:
    """Fit the steps before the first cut, by partialling out (Frisch and Waugh, 1933)."""
    series, split = np.column_stack([crowd.heard, crowd.moved]), crowd.cuts[0]
    known = crowd.controls[:split]
    gram = known.T @ known
    gram += np.diag(_RIDGE * gram.diagonal() + _TINY)
    series -= crowd.controls @ np.linalg.solve(gram, known.T @ series[:split])
    own = series[:, leader].copy()
    length = own[:split] @ own[:split] + _TINY
    slopes = own[:split] @ series[:split] / length
    series -= np.outer(own, slopes)
    others, left = series[:, :-1], series[:, -1]
    lengths = np.einsum("ti,ti->i", others[:split], others[:split]) + _RIDGE * length
    pulls = left[:split] @ others[:split] / lengths
    precision = 1 / (1 / length + slopes[:-1] ** 2 / lengths)
    return _Forecasts(
        left[:, None] - others * pulls, slopes[-1] - pulls * slopes[:-1], precision, own
    )


def _log_ratios(crowd: _Crowd, leader: int) -> Matrix:
    """Return [cut, successor]: the log likelihood ratio of the steps from each cut on."""
    split, lengths = crowd.cuts[0], len(crowd.moved) - crowd.cuts
    nats = np.full((len(lengths), crowd.heard.shape[1]), -np.inf)
    if split < _FEWEST_EARLIER or not (enough := lengths >= _FEWEST_RECENT).any():
        return nats
    errors, pull, precision, own = _forecasts(crowd, leader)
    gaps, count = crowd.heard - crowd.heard[:, [leader]], lengths[enough, None]
    variance = _variance(errors[:split], gaps[:split], crowd.controls.shape[1] + 2)

    def tail(series: Matrix) -> Matrix:
        """Sum the recent rows of `series` from each cut on."""
        return series[::-1].cumsum(axis=0)[count[:, 0] - 1]

    recent = errors[split:]
    turned = recent - pull * gaps[split:]
    squares, shifted = tail(turned**2), tail(turned) ** 2 / count
    noise = np.maximum(variance, (squares - shifted) / (count - 1))
    weights = gaps[split:] ** 2
    noise = np.maximum(noise, tail(turned**2 * weights) / (tail(weights) + _TINY))
    noise *= 2 * inflation(errors[:split, leader])
    changed = squares / noise + np.minimum(_SHIFT - shifted / noise, 0)

    # The rivals keep the leader. Each adds a series to the forecast, up to some multiple of it.
    added = np.maximum(tail(crowd.jumps[split:, None]) / count - crowd.jumps[:split].mean(), 0)
    hidden = np.abs(pull) * added / (added + np.mean(own[:split] ** 2) + _TINY)
    rivals = (-own[split:, None], hidden, 0.0), (errors[split - 1 : -1], 1.0, _RUNNING_ON)
    squares, total, unchanged = tail(recent**2), tail(recent), np.full(changed.shape, np.inf)
    for series, most, price in rivals:
        cross, length, level = tail(recent * series), tail(series**2), tail(series)
        for shift in (0, 1):
            both, size = cross - shift * level * total / count, length - shift * level**2 / count
            slope = np.clip(both / (np.abs(size) + _TINY), 0, most)
            left = squares - shift * total**2 / count - slope * (2 * both - slope * size)
            unchanged = np.minimum(unchanged, left / noise + price + shift * _SHIFT)
    # As in Student's t, a forecast that fails may put it down to more noise.
    gain = unchanged - changed
    gain = np.minimum(gain, count / 2 * np.log1p(2 * np.abs(gain) / count))
    nats[enough] = np.where(pull * np.sqrt(precision / variance) > _LED, gain, -np.inf)
    return nats


def _variance(errors: Matrix, gaps: Matrix, fitted: int) -> Vector:
    """Return the errors' variance: the usual one, or White's (1980) where that is larger."""
    squares, weights = errors**2, (gaps - gaps.mean(axis=0)) ** 2
    weighted = np.einsum("ti,ti->i", squares, weights) / (weights.sum(axis=0) + _TINY)
    # Forecasts err more than fits do, by the final prediction error (Akaike, 1969).
    ahead = (len(errors) + fitted) / max(len(errors) - fitted, 1)
    return np.maximum(squares.mean(axis=0), weighted) * ahead + _TINY
