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
from netsway.arrays import Array, Indices, Matrix, Vector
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
_LENGTHS = np.geomspace(_FEWEST_RECENT, RECENT, 12).round()  # The values of k in a quick look.
_TRIED, _CONTENDERS = 8, 3  # Successors in the full test, and those who are handed on from it.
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
    cuts, found = line.firsts[moments] - start, []
    # Each doubling of k is as likely as the next. An older change has evidence to spare.
    prior = 1 / np.maximum(end - start - cuts, _FEWEST_RECENT)[:, None]
    prior /= prior.sum() * (size - 1) * len(leaders)
    series, counts = _followers(steps, network, leaders)
    heard = steps.heard.reshape(len(steps.heard), -1, size).swapaxes(0, 1)
    for k, nats in enumerate(_quick_look(series, counts, heard, leaders, cuts[0])):
        if nats.max() < np.log(size):  # The full test asks more, and finds less.
            continue
        (delay, leader), kept = divmod(int(leaders[k]), size), counts[k]
        tried = np.argsort(-nats, kind="stable")[:_TRIED]
        crowd = _Crowd(
            moved=series[k, kept, -1],
            controls=series[k, kept, :-2],
            heard=heard[delay][:, [leader, *tried]][kept],
            jumps=steps.last_move[kept, leader] ** 2,
            cuts=np.append(0, kept.cumsum())[cuts],
        )
        if (most := (nats := _log_ratios(crowd)[:, 1:]).max()) > _BAR:
            odds = prior * np.exp(nats - most)
            likeliest = np.argsort(-odds.sum(axis=0), kind="stable")[:_CONTENDERS]
            moment, successors = int(moments[odds[:, likeliest[0]].argmax()]), tried[likeliest]
            evidence = float(most + np.log(odds.sum()))
            found.append(Succession(moment, leader, successors[successors != leader], evidence))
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


def _followers(steps: Batch, network: Network, leaders: Indices) -> tuple[Array, Array]:
    """Return [leader, step, column]: controls, the leader's opinion, and the followers' mean move.

    The mean is weighted by their ties to the leader. Also mark the [leader, step] that count.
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
    series = np.ones((len(leaders), len(move), steps.drivers.shape[1] + 6))
    series[..., [1, 2, -1]] = (parts @ weights / (total + _TINY)).T
    series[..., 3], series[..., 4:-2] = (others * (1 - columns.T)) @ steps.heard.T, steps.drivers
    series[..., -2] = steps.heard[:, leaders].T
    return series, ((total > 0) & steps.seen[:, leaders % size]).T


def _quick_look(series: Array, counts: Array, heard: Array, leaders: Indices, split: int) -> Matrix:
    """Return [leader, successor]: the best log ratio at a few cuts, with no rivals."""
    series = series * counts[..., None]
    slopes = _solved(series[:, :split, :-1], series[:, :split, -1:])
    errors, pull = series[..., -1] - (series[..., :-1] @ slopes)[..., 0], slopes[:, -1]
    variance = np.vecdot(errors[:, :split], errors[:, :split]) / (counts[:, :split].sum(axis=1) + 1)
    inside = (np.arange(errors.shape[1] - split)[::-1] < _LENGTHS[:, None]) * counts[
        :, None, split:
    ]
    gaps = heard[leaders // heard.shape[2], split:] - series[:, split:, -2:-1]
    gaps *= pull[..., None]
    gains = (inside * errors[:, None, split:]) @ gaps - inside.astype(float) @ (gaps * gaps) / 2
    return gains.max(axis=1) / (variance[:, None] + _TINY)


def _solved(inputs: Array, targets: Array) -> Array:
    """Return the slopes of least squares. Both are [..., step, column]."""
    gram = inputs.mT @ inputs
    gram += np.eye(gram.shape[-1]) * (_RIDGE * gram + _TINY)
    return np.linalg.solve(gram, inputs.mT @ targets)


class _Crowd(NamedTuple):
    """A leader's followers, at the steps in which the leader and some of them were seen."""

    moved: Vector  # Their mean move, weighted by their ties to the leader.
    controls: Matrix
    heard: Matrix  # The opinions of the leader and then of each successor, at the leader's delay.
    jumps: Vector  # The square of the leader's last move.
    cuts: Indices  # The first step after each moment that is tried.


class _Forecasts(NamedTuple):
    """Regressions of the crowd's move on the controls, the leader, and each other agent in turn."""

    errors: Matrix  # [step, agent]
    pull: Vector  # The slope on the leader.
    precision: Vector  # Of that slope, if the errors had a variance of 1.
    own: Vector  # The leader's opinion, net of the controls.


def _forecasts(crowd: _Crowd) -> _Forecasts:
    """Fit the steps before the first cut, by partialling out (Frisch and Waugh, 1933)."""
    series, split = np.column_stack([crowd.heard, crowd.moved]), crowd.cuts[0]
    series -= crowd.controls @ _solved(crowd.controls[:split], series[:split])
    own = series[:, 0].copy()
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


def _log_ratios(crowd: _Crowd) -> Matrix:
    """Return [cut, successor]: the log likelihood ratio of the steps from each cut on."""
    split, lengths = crowd.cuts[0], len(crowd.moved) - crowd.cuts
    nats = np.full((len(lengths), crowd.heard.shape[1]), -np.inf)
    if split < _FEWEST_EARLIER or not (enough := lengths >= _FEWEST_RECENT).any():
        return nats
    errors, pull, precision, own = _forecasts(crowd)
    gaps, count = crowd.heard - crowd.heard[:, :1], lengths[enough, None]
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
    noise *= 2 * inflation(errors[:split, 0])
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
