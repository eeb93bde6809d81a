"""How long a step counts: as a pause, by the calendar, or as one period where opinions rest."""

import numpy as np

from netsway.arrays import Array, Vector
from netsway.data.steps import Steps

_MOST_PAUSES = 0.1  # Of the steps. Long steps that are commoner hold too much to be left out.
_RESTING = 2.33  # Standard errors. Of tables whose opinions run on, 1 in 100 passes by chance.
_MOST_COMPARED = 200  # Long steps. With so many, a difference of a tenth shows in five people.


def step_lengths(steps: Steps, series: Array) -> tuple[Vector, bool]:
    """Return the periods that each step counts for, with 0 between two runs and across a pause.

    Also return whether opinions rest between samples. `series` is [agent, sample].
    """
    lengths = np.zeros(series.shape[1] - 1)
    lengths[steps.rows] = np.where(_pauses(steps, series), 0, steps.periods)
    plain = lengths.copy()
    plain[steps.data.campaigns.steps_within(len(plain))] = 0
    rests = bool((lengths > 1).any() and (lengths % 1 == 0).all() and _rests(series, plain))
    return lengths.clip(max=1) if rests else lengths, rests


def _pauses(steps: Steps, series: Array) -> Array:
    """Mark the rare steps that last twice as long as people otherwise wait between answers.

    A step is fitted with news, seasons and trends held still. So one long step can do more harm
    than good, unless it shows a campaign's effect.
    """
    data, periods = steps.data, steps.periods
    wait = np.quantile(periods, 1 - _MOST_PAUSES, method="higher")
    if not data.complete:
        wait *= series.size // max(int(np.isfinite(series).sum()), 1)
    return (periods >= 2 * wait) & ~np.isin(steps.rows, data.campaigns.row)


def _rests(series: Array, lengths: Vector) -> bool:
    """Whether changes over long steps are less than over as many periods, and nearer to one's.

    Both are taken from just before and just after each long step, so opinions may calm down.
    """
    long, logs = np.flatnonzero(lengths > 1), []
    for t in long[:: 1 + len(long) // _MOST_COMPARED]:
        span = int(lengths[t])
        if t < span or np.count_nonzero(lengths[t - span : t + span + 1] == 1) < 2 * span:
            continue
        begins = [t, t - 1, t + 1, t - span, t + 1]
        changes = series[:, [t + 1, t, t + 2, t, t + 1 + span]] - series[:, begins]
        if (squares := np.nansum(np.square(changes), axis=0)).all():
            logs.append(np.log(squares / np.isfinite(changes).sum(axis=0)))
    sizes = np.reshape(logs, (-1, 5))
    one, many = (sizes[:, pair].mean(axis=1) - sizes[:, 0] for pair in ([1, 2], [3, 4]))
    return bool(many.sum() > max(_RESTING * np.linalg.norm(many), -one.sum()))
