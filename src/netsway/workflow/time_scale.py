"""Choose the step of the fit for a smooth series that was sampled far faster than it moves.

The dynamics take each step's shocks as independent. In such a series one change foretells the next,
whatever the ties, and a source's effect arrives many steps late. So samples are pooled up to the
shortest step over which successive changes are nearly uncorrelated.
"""

import numpy as np

from netsway.arrays import Indices, Matrix, Vector
from netsway.data.observations import Observations
from netsway.data.pooling import pool
from netsway.data.screening.spectra import typical_agents
from netsway.data.steps import Steps
from netsway.errors import Message, Option

# The correlation of successive changes above which a series is smooth. It is 0 for a random walk,
# and less for anchored or noisy answers.
SMOOTH = 0.3
SHORTEST = 4  # Samples to a step. A tie's own delay covers fewer.
FEWEST_STEPS = 40  # Pooling leaves this many, or the verdict would have too few to hold out.
_AGENTS, _ROWS = 12, 4000  # A sample this large gives a correlation within about 0.05.
_EXACT = 1e-6  # Residuals with less than this share of the changes' variance are rounding errors.


def samples_to_pool(data: Observations) -> int:
    """Return how many successive samples make one step of the fit: 1 for an ordinary panel."""
    longest = int(np.diff(data.starts).max()) // FEWEST_STEPS
    if longest < SHORTEST or data.categorical:
        return 1
    # Powers of two, and three times those, divide an hour's quarters and a day's hours.
    spans = sorted(k << n for k in (2, 3) for n in range(longest.bit_length()) if k << n <= longest)
    agents = typical_agents(data.values, _AGENTS)
    series = data.values[:, agents].astype(float)
    persistence = _persistence(series, data, spans)
    peak = int(persistence.argmax())
    # A series that is smoothest over the longest span is a trend, and no step suits it better.
    if persistence[peak] < SMOOTH or peak == len(spans) - 1:
        return 1
    rough = peak + np.flatnonzero(persistence[peak:] < SMOOTH)
    chosen = spans[rough[0] if len(rough) else -1]
    if chosen < SHORTEST:
        return 1
    # Noiseless consensus is smooth as well, but there the opinions explain the changes, and leave
    # residuals with no correlation. The bar is halfway to that, since overfitting roughens them.
    unexplained = _persistence(_unexplained(data, agents), data, [spans[peak]])[0]
    return chosen if unexplained > SMOOTH / 2 else 1


def pooled_by(data: Observations, samples: int) -> Observations:
    """Return the means of this many samples at a time."""
    steps = Steps.of(data)
    # `period` is rounded, and over a long series its multiples would drift off the samples.
    exact = steps.duration[steps.periods == 1]
    return pool(data, samples * float(exact.mean() if len(exact) else data.period))


def pooling_note(samples: int) -> Message:
    return Message(
        "The series are smooth, and move far more slowly than they were sampled. So the fit "
        "takes the mean of {samples:,} samples at a time. To set the step, read with {option}.",
        "time-scale",
        samples=samples,
        option=Option("every"),
    )


def _persistence(series: Matrix, data: Observations, spans: list[int]) -> Vector:
    """Return the correlation of successive changes over each span, in the median direction.

    The directions are the maximum autocorrelation factors (Switzer and Green, 1984). News, seasons
    and trends that all share fill only a few of them, so they do not move the median.
    """
    size = series.shape[1]
    if not size:
        return np.zeros(len(spans))
    grams = np.array([_gram_of_changes(series, data, span) for span in spans])
    variances, axes = np.linalg.eigh((grams[:, :size, :size] + grams[:, size:, size:]) / 2)
    kept = variances > _EXACT**2 * variances[:, -1:]
    whitened = axes * (kept / np.sqrt(np.where(kept, variances, 1)))[:, None]
    lagged = whitened.mT @ grams[:, :size, size:] @ whitened
    # A direction in which nothing moves gets a 2, which sorts after every correlation.
    correlations = np.linalg.eigvalsh((lagged + lagged.mT) / 2 + 2 * np.eye(size) * ~kept[:, None])
    count = kept.sum(axis=1)
    return np.where(count > 0, correlations[np.arange(len(spans)), (count - 1) // 2], 0)


def _gram_of_changes(series: Matrix, data: Observations, span: int) -> Matrix:
    """Return the products of the changes over `span` samples and of the next ones, side by side."""
    rows = data.steps(2 * span)
    rows = rows[:: -(-len(rows) // _ROWS)]
    ends = series.take(rows[:, None] + (0, span, 2 * span), axis=0)
    both = ends[:, 1:] - ends[:, :-1]
    if not data.complete:
        both = np.where(np.isfinite(both).all(axis=1, keepdims=True), both, 0)
    both = both.reshape(len(rows), -1)
    return both.T @ both


def _unexplained(data: Observations, agents: Indices) -> Matrix:
    """Return the running sums of what least squares on all the opinions leaves of each change."""
    steps = Steps.of(data)
    usable = steps.usable(agents) & ~steps.contacted().any(axis=1, keepdims=True)
    change = np.where(usable, steps.after(agents) - steps.before(agents), 0)
    opinions = steps.last_known()
    opinions = np.nan_to_num(opinions - np.nanmean(opinions))
    opinions = np.column_stack([opinions, np.ones(len(steps)), steps.drivers])
    fitted = usable.any(axis=1)
    slopes = np.linalg.lstsq(opinions[fitted], change[fitted])[0]
    residuals = np.where(usable, change - opinions @ slopes, 0)
    residuals *= (residuals**2).sum(axis=0) > _EXACT * (change**2).sum(axis=0)
    sums = np.zeros((data.starts[-1], len(agents)))
    sums[steps.rows + 1] = residuals
    return sums.cumsum(axis=0)
