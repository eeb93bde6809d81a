"""The likelihood ratio of a successor in a leader's place, against all that keeps the leader.

Beside no change at all, there are three such rivals. Noise in the leader's own answers hides their
pull by s / (s + v), for a noise s and a variance v of their own. A push may run on from step to
step, as news or a campaign does. Or the followers may be noisier. Each pays for its prior odds.
"""

from typing import NamedTuple

import numpy as np

from netsway.analysis.changes.stretches import inflation
from netsway.arrays import Array, Indices, Matrix, Vector

FEWEST_RECENT = 6  # Fewer steps cannot show how noisy they are.
_FEWEST_EARLIER = 40  # Steps, for six slopes or more.
_LED = 3.0  # The t of the leader's pull in the earlier steps, beside the successor's.
_SHIFT = 2.0  # Nats that a forecast pays to shift its level, as an unrecorded campaign does.
# Nats that it pays to repeat its last error, as new news would have it. Late news then passes for a
# successor in about 1 team in 50, and at 3 nats in 1 in 30.
_RUNNING_ON = 1.0
_NOISIER = 2.0  # Nats that it pays for more noise, unless the leader's answers show some.
_COINCIDENCE = 4.0  # If they surely do, a change that came at the same time pays this.
_RESTLESS = 0.45  # A vote that flips this often, or more, hardly shows noise by flipping.
_RIDGE, TINY = 1e-9, 1e-100  # They keep a constant or repeated series from dividing by 0.


class Crowd(NamedTuple):
    """A leader's followers, at the steps in which the leader and some of them were seen."""

    moved: Vector  # Their mean move, weighted by their ties to the leader.
    controls: Matrix
    heard: Array  # [step, agent, lag]: the leader and then each successor, now and a step ago.
    jumps: Vector  # The square of the leader's last move.
    away: Array  # [step, successor]: that move did not head for the successor.
    cuts: Indices  # The first step after each moment that is tried.
    binary: bool


class _Forecasts(NamedTuple):
    """Regressions of the crowd's move on the controls, the leader, and each successor in turn."""

    errors: Matrix  # [step, successor]
    gaps: Matrix  # What the forecast gains with the successor in the leader's place.
    own: Matrix  # The leader's part in the forecast, net of the controls.
    pull: Vector  # The slope on the leader's present opinion.
    precision: Vector  # Of that slope, if the errors had a variance of 1.
    spread: float  # The variance of that opinion, net of the controls.


def log_ratios(crowd: Crowd) -> Matrix:
    """Return [cut, successor]: the log likelihood ratio of the steps from each cut on."""
    split, lengths = crowd.cuts[0], len(crowd.moved) - crowd.cuts
    nats = np.full((len(lengths), crowd.away.shape[1]), -np.inf)
    if split < _FEWEST_EARLIER or not (enough := lengths >= FEWEST_RECENT).any():
        return nats
    errors, gaps, own, pull, precision, spread = _forecasts(crowd)
    count, fitted = lengths[enough, None], crowd.controls.shape[1] + 3
    # Forecasts err more than fits do, by the final prediction error (Akaike, 1969).
    ahead = (split + fitted) / max(split - fitted, 1)
    variance = ahead * np.mean(errors[:split] ** 2, axis=0) + TINY

    def tail(series: Matrix) -> Matrix:
        return _tail(series, count)

    recent = errors[split:]
    turned = recent - gaps[split:]
    squares, shifted = tail(turned**2), tail(turned) ** 2 / count
    noise = np.maximum(variance, (squares - shifted) / (count - 1))
    if crowd.binary:  # Followers split most just when their leader dissents, however seldom.
        telling = gaps[:split] ** 2
        usual = (errors[:split] ** 2 * telling).sum(axis=0) / (telling.sum(axis=0) + TINY)
        noise = np.maximum(noise, ahead * usual)
    weights = gaps[split:] ** 2
    noise = np.maximum(noise, tail(turned**2 * weights) / (tail(weights) + TINY))
    noise *= 2 * inflation(errors[:split, 0])
    changed = squares / noise + np.minimum(_SHIFT - shifted / noise, 0)

    # Each rival adds a series to the forecast, up to some multiple of it, at a price.
    noisier = _price_of_noise(crowd, count)
    rivals = (
        (recent, 0.0, 0.0),
        (-own[split:], _hidden(crowd, count, spread), noisier),
        (errors[split - 1 : -1], 1.0, _RUNNING_ON),
    )
    squares, total, unchanged = tail(recent**2), tail(recent), np.full(changed.shape, np.inf)
    for series, most, price in rivals:
        cross, length, level = tail(recent * series), tail(series**2), tail(series)
        for shift in (0, 1):
            both, size = cross - shift * level * total / count, length - shift * level**2 / count
            slope = np.clip(both / (np.abs(size) + TINY), 0, most)
            left = squares - shift * total**2 / count - slope * (2 * both - slope * size)
            unchanged = np.minimum(unchanged, left / noise + price + shift * _SHIFT)
    # An event may shift the followers' views at any later step, which pays for picking its date.
    by_date = recent[::-1].cumsum(axis=0) ** 2 / np.arange(1, len(recent) + 1)[:, None]
    explained = np.maximum.accumulate(by_date)[count[:, 0] - 1]
    unchanged = np.minimum(unchanged, (squares - explained) / noise + _SHIFT + np.log(count))
    # As in Student's t, a forecast that fails may put it down to more noise.
    gain = unchanged - changed
    gain = np.minimum(gain, noisier + count / 2 * np.log1p(2 * np.abs(gain) / count))
    nats[enough] = np.where(pull * np.sqrt(precision / variance) > _LED, gain, -np.inf)
    return nats


def _tail(series: Matrix, count: Array) -> Matrix:
    """Sum the last rows of `series`, for each of a column of counts."""
    return series[::-1].cumsum(axis=0)[count[:, 0] - 1]


def _hidden(crowd: Crowd, count: Array, spread: float) -> Matrix:
    """Return the most of the leader's pull that new noise in their answers may hide.

    Noise of variance s adds 2 s to their mean squared jump, and 2 s (1 - 2 j) to a vote's rate of
    flips j. So few steps measure that roughly, and s may be twice what they show.
    """
    calm = crowd.jumps[: crowd.cuts[0]].mean()
    noise = np.maximum(_tail(crowd.jumps[:, None], count) / count - calm, 0)
    if crowd.binary:
        noise /= 1 - 2 * min(calm, _RESTLESS)
    return noise / (noise + spread + TINY)


def _price_of_noise(crowd: Crowd, count: Array) -> Vector:
    """Return the nats that a rival pays for more noise, against each successor.

    A leader who starts to follow jumps more too, but toward the successor. The other jumps show
    noise alone, by the quasi-Poisson likelihood ratio of their rise (Wedderburn, 1974). Those of a
    vote are too few to rule noise out.
    """
    jumps = crowd.jumps[:, None] * crowd.away
    earlier = jumps[: crowd.cuts[0]]
    calm = earlier.mean(axis=0) + TINY
    ratio = np.maximum(_tail(jumps, count) / count / calm, 1)
    nats = count * calm**2 / (earlier.var(axis=0) + TINY) * (ratio * np.log(ratio) - ratio + 1)
    return np.clip(_NOISIER - nats.max(axis=0), -_COINCIDENCE, 0 if crowd.binary else _NOISIER)


def _forecasts(crowd: Crowd) -> _Forecasts:
    """Fit the steps before the first cut, by partialling out (Frisch and Waugh, 1933)."""
    split, leader, others = crowd.cuts[0], crowd.heard[:, 0], crowd.heard[:, 1:]
    series = np.column_stack([leader, others[..., 0], crowd.moved])
    series -= crowd.controls @ least_squares(crowd.controls[:split], series[:split])
    inputs = np.array([series[:, [0, 1, k]] for k in range(2, series.shape[1] - 1)])
    inverse = np.linalg.inv(with_ridge(inputs[:, :split].mT @ inputs[:, :split]))
    slopes = inverse @ (inputs[:, :split].mT @ series[:split, -1:])
    weights = slopes[:, :2, 0]
    return _Forecasts(
        errors=series[:, -1:] - (inputs @ slopes)[..., 0].T,
        gaps=np.vecdot(others - leader[:, None], weights),
        own=series[:, :2] @ weights.T,
        pull=weights[:, 0],
        precision=1 / inverse[:, 0, 0],
        spread=float(np.mean(series[:split, 0] ** 2)),
    )


def least_squares(inputs: Array, targets: Array) -> Array:
    """Return the slopes. Both are [..., step, column]."""
    return np.linalg.solve(with_ridge(inputs.mT @ inputs), inputs.mT @ targets)


def with_ridge(grams: Array) -> Array:
    """Return Gram matrices that a constant or repeated column does not make singular."""
    return grams + np.eye(grams.shape[-1]) * (_RIDGE * np.abs(grams) + TINY)
