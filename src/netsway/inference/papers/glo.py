"""Graph learning from observations (GLO): Algorithm 1 of Gogianu, Buşoniu and Morărescu.

Each listener's weights are the softmax of a row of parameters Θ. Adam lowers the squared error
of an Euler step on small batches, plus the trace of Θ, plus `penalty` times the sum of Θ².
"""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Matrix, Vector
from netsway.data.names import by_agent
from netsway.data.observations import AnyOpinions, Observations, as_observations
from netsway.data.steps import Steps
from netsway.errors import NetswayError
from netsway.inference.posterior import followed_campaigns
from netsway.model.network import Network
from netsway.runtime.jit import kernel, subroutine
from netsway.runtime.pool import announce

BATCH = 4  # The paper says only that batches are very small; this is one gap's steps.
MOST_AGENTS = 1000  # Each of its thousands of updates touches every pair.
LANES = 8  # Listeners are padded to a multiple of this, so that loops are whole SIMD vectors.
ONE, SIXTH = np.float32(1), np.float32(1 / 6)


def fit_glo(
    data: AnyOpinions,
    *,
    rate: Any = None,
    seed: int | None = 0,
    goal: float | None = None,
    penalty: float = 0.0,
    learning_rate: float = 0.001,
    iterations: int = 50_000,
    tolerance: float = 0.001,
) -> Network:
    """Fit consensus dynamics in which everybody listens to everybody, at a known total `rate`.

    The fit ends after `iterations` batches, or at the first whose mean absolute error is within
    `tolerance`. A step that follows a campaign starts from the moved opinions if `goal` is given,
    and is left out otherwise. The rate defaults to the paper's 1, or to one per period where
    the period is longer than 1, since an Euler step would then overshoot.
    """
    data = as_observations(data)
    count = len(data.agents)
    if not 2 <= count <= MOST_AGENTS:
        raise NetswayError(
            f"GLO weighs every pair of agents, and takes 2 to {MOST_AGENTS:,} of them; "
            f'these data have {count:,}. Use the default, method="bayes".'
        )
    _check_settings(penalty, learning_rate, iterations, tolerance)
    rates = by_agent(data.agents, min(1.0, 1 / data.period) if rate is None else rate, "rate")
    if not (np.isfinite(rates) & (rates > 0)).all():
        raise NetswayError("GLO needs a positive rate for every agent. Give one, or leave it out.")
    before, after, lengths = _usable_steps(data, goal)
    shares, used, error = descend(
        before, after, np.outer(lengths, rates), np.random.default_rng(seed),
        penalty=penalty, learning_rate=learning_rate, iterations=iterations, tolerance=tolerance,
    )  # fmt: skip
    np.fill_diagonal(shares, 0.0)
    note = (
        f"GLO fitted {len(lengths):,} steps in {used:,} iterations, at a listening rate of "
        f"{rates.mean():.3g}; its last batch erred by {error:.2g}. It gives every pair a tie, "
        "and no uncertainty."
    )
    return Network(
        agents=data.agents,
        dynamics="consensus",
        ties=csr_array(shares * rates[:, None]),
        period=data.period,
        unit=data.clock.unit,
        notes=(note,),
    )


def _check_settings(penalty: Any, learning_rate: Any, iterations: Any, tolerance: Any) -> None:
    for name, value, kind, low, high in (
        ("penalty", penalty, Real, 0, 1e6),
        ("learning_rate", learning_rate, Real, 1e-9, 0.1),
        ("iterations", iterations, Integral, 1, 1e9),
        ("tolerance", tolerance, Real, 0, 1),
    ):
        if not (isinstance(value, kind) and low <= float(value) <= high):
            noun = "whole number" if kind is Integral else "number"
            raise NetswayError(f"{name} is {value!r}. Give a {noun} from {low:g} to {high:g}.")


def _usable_steps(data: Observations, goal: float | None) -> tuple[Matrix, Matrix, Vector]:
    """Return the opinions at both ends of each free step, within 0 to 1, and the steps' lengths."""
    steps, spent = Steps.of(data), data.campaigns
    moved, after = steps.before(), steps.after()
    for campaign in followed_campaigns(data):
        at, spend = steps.rows.searchsorted(spent.row[campaign]), spent.spend[campaign]
        moved[at] += np.nan if goal is None or spent.delay[campaign] else spend * (goal - moved[at])
    rows = np.flatnonzero(np.isfinite(moved + after).all(axis=1))
    if len(rows) == 0:
        raise NetswayError(
            "GLO needs two samples in a row with nobody missing and no campaign between them, "
            'and these data have none. Use the default, method="bayes".'
        )
    ends = np.stack([moved[rows], after[rows]])
    if ends.min() < 0 or ends.max() > 1:
        ends = (ends - ends.min()) / (np.ptp(ends) or 1.0)
    return ends[0], ends[1], steps.duration[rows]


def descend(
    before: Matrix,
    after: Matrix,
    reach: Matrix,
    random: np.random.Generator,
    *,
    penalty: float,
    learning_rate: float,
    iterations: int,
    tolerance: float,
) -> tuple[Matrix, int, float]:
    """Return the softmax rows [listener, source], the iterations made and the last error.

    All three arrays are (steps, agents); `reach` is the step's length times the agent's rate.
    """
    count = before.shape[1]
    width = -(-count // LANES) * LANES
    steps = np.zeros((len(before), 3, width), np.float32)
    steps[:, :, :count] = np.stack([before, after, reach], axis=1)
    state = np.zeros((4, count, width), np.float32)
    theta, powers = state[0], state[1]  # [source, listener]; Adam's two moments follow.
    limit = np.sqrt(6 / count)  # Kaiming's uniform start
    theta[:, :count] = random.uniform(-limit, limit, (count, count)).T
    # A stretch is short enough for Ctrl-C, and for exp(Θ) to be carried along without drift.
    stretch = int(min(1000, 1 / learning_rate, 1 + 2e8 / theta.size))
    done, error = 0, np.inf
    while done < iterations and error > tolerance:
        # The floor keeps float32 away from denormal numbers, which are very slow.
        powers[:] = np.exp(np.maximum(theta - theta.max(axis=0), -30))
        batches = random.integers(len(before), size=(min(stretch, iterations - done), BATCH))
        done, error = _adam(
            state, steps, batches, done, float(penalty), float(learning_rate), float(tolerance)
        )
        announce("Fitting GLO", done if error > tolerance else iterations, iterations)
    shares = np.exp((theta - theta.max(axis=0))[:, :count].T, dtype=np.float64)
    return shares / shares.sum(axis=1, keepdims=True), done, error


@kernel
def _adam(
    state: Array,
    steps: Array,
    batches: Array,
    done: int,
    penalty: float,
    learning_rate: float,
    tolerance: float,
) -> tuple[int, float]:
    """Make one Adam update a batch, in place. Every inner loop runs along the listeners.

    With A the softmax and h = Ax, a step adds 2·residual_i·reach_i·A_ij·(x_j - h_i) to the slope
    of Θ_ij. The batch's four steps are written out, so that a row of exp(Θ) is read once.
    """
    _, count, width = state.shape
    powers = state[1]
    work = np.empty((BATCH + 2, width), np.float32)
    slopes = np.empty((count, width), np.float32)
    decay, decay_squares = 0.9**done, 0.999**done
    error = 0.0
    for batch in batches:
        a, b, c, d = batch[0], batch[1], batch[2], batch[3]
        work[:] = 0
        for j in range(count):
            xa, xb, xc, xd = steps[a, 0, j], steps[b, 0, j], steps[c, 0, j], steps[d, 0, j]
            for i in range(width):
                power = powers[j, i]
                work[0, i] += power * xa
                work[1, i] += power * xb
                work[2, i] += power * xc
                work[3, i] += power * xd
                work[4, i] += power
        missed = np.float32(0)
        for k in range(BATCH):
            step = batch[k]
            for i in range(width):
                start, reach, scale = steps[step, 0, i], steps[step, 2, i], ONE / work[4, i]
                heard = work[k, i] * scale
                residual = start + reach * (heard - start) - steps[step, 1, i]
                missed += abs(residual)
                work[k, i] = np.float32(2 / BATCH) * residual * reach * scale
                work[5, i] += work[k, i] * heard
        error = missed / (BATCH * count)
        if error <= tolerance:
            break
        for j in range(count):
            xa, xb, xc, xd = steps[a, 0, j], steps[b, 0, j], steps[c, 0, j], steps[d, 0, j]
            for i in range(width):
                pull = work[0, i] * xa + work[1, i] * xb + work[2, i] * xc + work[3, i] * xd
                slopes[j, i] = powers[j, i] * (pull - work[5, i])
            slopes[j, j] += ONE
        done, decay, decay_squares = done + 1, 0.9 * decay, 0.999 * decay_squares
        correction = np.sqrt(1 - decay_squares)
        _update(
            state.reshape(4, slopes.size),
            slopes.reshape(slopes.size),
            np.float32(2 * penalty),
            np.float32(learning_rate * correction / (1 - decay)),
            np.float32(1e-8 * correction),
        )
    return done, error


@subroutine
def _update(state: Array, slopes: Array, shrink: float, stride: float, epsilon: float) -> None:
    """Adam's step (Kingma and Ba, 2015), with their decay rates of 0.9 and 0.999."""
    for p in range(len(slopes)):
        slope = slopes[p] + shrink * state[0, p]
        mean = state[2, p] + np.float32(0.1) * (slope - state[2, p])
        square = state[3, p] + np.float32(0.001) * (slope * slope - state[3, p])
        change = -stride * mean / (np.sqrt(square) + epsilon)
        state[0, p] += change
        # A change is tiny, so three terms of its exponential keep exp(Θ) up to date.
        state[1, p] *= ONE + change * (ONE + change * (np.float32(1 / 2) + change * SIXTH))
        state[2, p], state[3, p] = mean, square
