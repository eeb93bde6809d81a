"""How expected opinions move through one step of a table, campaigns included."""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.runtime.jit import routine, subroutine

LAGS = 4  # A tie acts at once, or up to three periods late.
# Where delays count, `work` has two further rows for each delay from 1 on: the opinions so many
# periods ago, and their mean during the step. These are the rows of the first.
RECENT, EARLIER = 5, 6
_SETTLED = 60.0  # After this many times the fastest listener's time scale, nothing moves much.
_WILDEST = 1e3  # In standard deviations of all answers: an unstable model must not overflow.


class Motion(NamedTuple):
    """Per period, x_i changes by Σ weight x_source(t - lag) + openness_i voice - leak_i x_i + push.

    The voice is `loudness` · x, and the push is constant_i + effect_i · outside[:, t].
    Listener i's ties fill the places from starts[i] to starts[i + 1].
    """

    starts: Indices
    source: Indices
    lag: Indices
    weight: Vector  # Signed.
    leak: Vector
    openness: Vector
    loudness: Vector
    constant: Vector
    effect: Matrix  # [agent, series]
    outside: Array  # float32 [series, step]
    continuous: bool


class TimedContacts(NamedTuple):
    """Campaign k comes `delay[k]` periods into `step[k]`, and moves x by u (shift - share x)."""

    step: Indices
    delay: Vector
    spend: Matrix  # u, as [campaign, agent]
    share: float
    shift: float
    scatter: float  # The variance of one person's move, over u².


@routine
def drift(motion: Motion, x: Vector, out: Vector) -> None:
    """Write the change per period that present opinions cause."""
    starts, source, lag, weight = motion.starts, motion.source, motion.lag, motion.weight
    leak, openness, loudness = motion.leak, motion.openness, motion.loudness
    voice = 0.0
    for i in range(len(x)):
        voice += loudness[i] * x[i]
    for i in range(len(x)):
        pull = openness[i] * voice - leak[i] * x[i]
        for e in range(starts[i], starts[i + 1]):
            pull += weight[e] * x[source[e]] if lag[e] == 0 else 0.0
        out[i] = pull


@subroutine
def _hear_late(motion: Motion, now: float, h: float, work: Matrix) -> None:
    """Add the pull of delayed ties to `work[3]`, and let the time `h` pass for earlier opinions."""
    starts, source, lag, weight = motion.starts, motion.source, motion.lag, motion.weight
    for i in range(work.shape[1]):
        for e in range(starts[i], starts[i + 1]):
            if lag[e]:
                work[3, i] += weight[e] * work[RECENT + 2 * (lag[e] - 1), source[e]]
    new_period = math.floor(now + h + 0.5) > math.floor(now + 0.5)
    for row in range(len(work) - 2, RECENT - 1, -2):
        for i in range(work.shape[1]):
            work[row + 1, i] += h * work[row, i]
            if new_period:
                work[row, i] = work[row - 2 if row > RECENT else 0, i]


@subroutine
def advance(motion: Motion, push: Vector, time: float, tolerance: float, work: Matrix) -> None:
    """Move the opinions `work[0]` on by `time`, and add their integral to `work[1]`."""
    x, area, term, slope = work[0], work[1], work[2], work[3]
    agents, continuous, fastest = len(x), motion.continuous, 1e-9
    for rate in motion.leak:
        fastest = max(fastest, abs(rate))
    busy = min(time, _SETTLED / fastest if continuous else 1000.0)
    pieces = math.ceil(busy * fastest if continuous else busy)
    h = busy / pieces
    for piece in range(pieces):  # A Taylor series, or its first term alone for step dynamics.
        for i in range(agents):
            term[i] = x[i]
            area[i] += h * x[i]
        for order in range(1, 20 if continuous else 2):
            drift(motion, term, slope)
            if len(work) > RECENT:
                _hear_late(motion, piece * h, h, work)
            size = 0.0
            for i in range(agents):
                term[i] = (slope[i] + (push[i] if order == 1 else 0.0)) * h / order
                x[i] += term[i]
                area[i] += term[i] * h / (order + 1) if continuous else 0.0
                size += term[i] * term[i]
            if size < agents * tolerance:
                break
        for i in range(agents):
            x[i] = min(max(x[i], -_WILDEST), _WILDEST)
    for i in range(agents):
        area[i] += (time - busy) * x[i]
        for row in range(EARLIER, len(work), 2):
            work[row, i] += (time - busy) * x[i]


@subroutine
def cross_step(
    motion: Motion,
    contacts: TimedContacts,
    campaign: int,
    step: int,
    length: float,
    push: Vector,
    tolerance: float,
    work: Matrix,
) -> int:
    """Move `work[0]` to the step's end. `work[1]` gets its mean, and `work[4]` the contacts' u².

    Campaigns before `campaign` are past. Return the first that is still to come.
    """
    x, area, contacted, now = work[0], work[1], work[4], 0.0
    for i in range(len(x)):
        area[i] = contacted[i] = 0.0
        for row in range(EARLIER, len(work), 2):
            work[row, i] = 0.0
    while campaign < len(contacts.step) and contacts.step[campaign] < step:
        campaign += 1
    while True:
        due = campaign < len(contacts.step) and contacts.step[campaign] == step
        delay = contacts.delay[campaign] if due else length
        until = min(np.floor(delay) if due and not motion.continuous else delay, length)
        if until > now:
            advance(motion, push, until - now, tolerance, work)
            now = until
        if not due:
            break
        for i in range(len(x)):
            u = contacts.spend[campaign, i]
            x[i] += u * (contacts.shift - contacts.share * x[i])
            contacted[i] += u * u
        campaign += 1
    for i in range(len(x)):
        area[i] /= length
        for row in range(EARLIER, len(work), 2):
            work[row, i] /= length
    return campaign
