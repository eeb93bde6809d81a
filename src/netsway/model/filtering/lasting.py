"""Surprises that go on pushing a person: a view that drifts, or a shock that lasts.

A drift is exponential smoothing. A lasting shock is a second state in the person's Kalman filter:
shock(t + 1) = persistence × shock(t) + N(0, q), which is added to the opinion in the same period.
"""

from netsway.arrays import Array, Vector
from netsway.model.filtering.bundles import Filtered, FilterState, Noise
from netsway.model.filtering.motion import Motion
from netsway.runtime.jit import subroutine

_FORGOTTEN = 1000  # Periods, after which no shock is left.


@subroutine
def push_views(
    noise: Noise, t: int, follows: bool, state: FilterState, slopes: Array, push: Vector
) -> None:
    """Add the push of the run's surprises so far, and record its slope in `drift`."""
    for i in range(len(push)):
        state.surprised[i] *= follows
        slopes[i, t] = state.surprised[i]
        push[i] += noise.drift[i] * state.surprised[i]


@subroutine
def push_shocks(
    motion: Motion,
    noise: Noise,
    t: int,
    follows: bool,
    length: float,
    volatility: float,
    state: FilterState,
    slopes: Array,
    push: Vector,
) -> None:
    """Carry the shocks through the step. Add their push, and record its slope in `drift`."""
    surprised, (variance, covariance, added, unchecked) = state.surprised, state.lasting
    for i in range(len(push)):
        share, kept = noise.drift[i], max(1 - max(motion.leak[i], 1e-6), 1e-9)
        if not follows:
            surprised[i], unchecked[i], variance[i] = 0.0, 0.0, noise.shock[i] / (1 - share**2)
        lasts, moved, added[i] = 1.0, 0.0, 0.0
        for _ in range(min(max(int(length + 0.5), 1), _FORGOTTEN)):
            moved, lasts = kept * moved + lasts, lasts * share
            shared, older = kept * share * covariance[i], share**2 * variance[i]
            added[i] = kept**2 * added[i] + 2 * shared + older
            variance[i] = older + noise.shock[i] * volatility
            covariance[i] = shared + variance[i]
        steady = moved / state.reach[i]  # The constant push that moves the opinion as far.
        slopes[i, t] = steady * (surprised[i] + (share * slopes[i, t - 1] if follows else 0.0))
        push[i] += steady * share * surprised[i]
        surprised[i] *= lasts
        unchecked[i] = lasts * unchecked[i] + (1 - lasts) / (1 - share)


@subroutine
def take_up(noise: Noise, t: int, state: FilterState, out: Filtered) -> None:
    """Take up the step's surprises, and record what share of a push that spares."""
    variance, covariance, _, unchecked = state.lasting
    for i in range(len(noise.drift)):
        reach = state.reach[i]
        uptake = covariance[i] if noise.fades else (noise.shock[i] + noise.answer[i]) * reach
        # Over a like gap, the push must not undo more than the surprise. Ties hand it back to
        # the listener, so where all answer at long intervals the errors would grow.
        uptake /= max(uptake * state.precision[i] * noise.drift[i] * unchecked[i], 1.0)
        unchecked[i] *= state.precision[i] == 0
        state.surprised[i] += uptake * state.correction[i]
        out.uptake[i, t] = noise.drift[i] * uptake * out.weight[i, t] ** 2 / reach
        variance[i] -= covariance[i] ** 2 * state.precision[i]
        covariance[i] *= state.left[i] / reach
