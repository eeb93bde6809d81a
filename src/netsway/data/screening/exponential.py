"""Exponential smoothing: find the share that each value keeps of the last, and undo it.

One person's smoothed series looks like momentum. The ties tell the two apart: under momentum a
listener follows a source's value, and under smoothing the answer behind it. So the smoothing of
strangers is not found, and there a person's own past makes up for it.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import minimize

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.screening.spectra import (
    changes_of,
    lagged,
    principal_components,
    second_root_in_most_directions,
)
from netsway.data.screening.turns import periods_within, rounded_lines, run_straight
from netsway.errors import Message

_WEAKEST = 0.035  # The least second root that counts. Smoothing with less brings no false tie.
SURE = 12.0  # Nats by which smoothing must beat momentum, or a rebound beat it: 160,000 to 1.
_SOURCES = 6  # For each listener. More would add little to what the strongest show.
_PICKED = 6.0  # Nats that a source must gain, beyond the log of the number to choose from.
_FACTORS, _AUDIENCE = 3, 10  # Series of news that are allowed for: one, and one for each ten.
_LAGS = 12  # A filter for noisy answers is cut off here, where at most 1% of it is left.
_FORGOTTEN = 6  # After this many time constants, the start counts for under 0.3%.
_RECURS = 0.15  # An autocorrelation of changes that neither ties nor noise can give.
_NO_SHOCKS = 0.005  # With less of the changes left unexplained, the opinions themselves are smooth.
_PROMPT, _LATE = 3, 0.15  # Past this lag, sources add at most this share to what they foretell.
_AT_ONCE = 0.15  # The share that their same step adds, where ties act twice in a step.
_SCATTER = 2.0  # Under one smoother, missed sources inflate listeners' chi-squares up to this much.
_BOUNDS = (0.0, 0.995), (0.0, 0.68)  # Of the share kept, and of that filter's root.

Grams = list[tuple[Array, int]]


@dataclass(frozen=True)
class ExponentialMean:
    """Each value is `kept` times the last, plus the rest times the new answer."""

    kept: float

    @property
    def reach(self) -> int:
        return int(_FORGOTTEN / (1 - self.kept))

    @property
    def note(self) -> Message:
        return Message(
            "The answers are exponentially smoothed, with a weight of {weight:.2g} on the newest, "
            "so the single answers behind them were worked out and used.",
            "running-means",
            weight=1 - self.kept,
        )

    def undo(self, means: Array) -> Matrix:
        """Return the answers [sample, agent] of one run. A gap takes the next answer with it."""
        means = np.asarray(means, float)
        last, changes = means[:-1], np.diff(means, axis=0)
        steady = np.vstack([means[:1], last + changes / (1 - self.kept)])
        # Some smoothers divide by the sum of the weights so far, and so move faster at first.
        sums = 1 - self.kept ** np.arange(2, len(means) + 1)[:, None]
        adjusted = np.vstack([means[:1], last + changes * sums / (1 - self.kept)])
        early = 2 + int(1 / (1 - self.kept))

        def early_misfit(answers: Matrix) -> float:
            sizes = np.nan_to_num(np.square(np.diff(answers, axis=0))).sum(axis=1) + 1e-300
            return abs(float(np.log(sizes[:early].mean() / sizes.mean())))

        return min(steady, adjusted, key=early_misfit) if len(changes) else means


def find_exponential(means: Array, listeners: Indices) -> ExponentialMean | None:
    """Return the smoothing that these series [sample, agent] share, if the `listeners` show it."""
    if (first := _likeliest(means, listeners)) is None:
        return None
    if rounded_lines(means[:, listeners], periods_within(len(means))):
        return None
    # A slow smoother takes long to get going.
    start = min(int(2 / (1 - first[0])), len(means) // 3)
    kept, grams = (start > _LAGS and _likeliest(means[start:], listeners)) or first
    if run_straight(means[:, listeners], kept):
        return None
    found = ExponentialMean(kept)
    doubtful = _sources_mistimed(grams) or _seasonal(found.undo(means[:, listeners]))
    return None if doubtful else found


def _seasonal(answers: Matrix) -> bool:
    """Whether changes recur in most directions. People then foretell each other with no ties."""
    blends = principal_components(changes_of(answers))
    recurring = np.fft.irfft(np.square(np.abs(np.fft.rfft(blends))))[:, 2 : len(answers) // 4]
    return bool(np.median(recurring, axis=0).max() > _RECURS + 3 / np.sqrt(blends.size))


def _likeliest(means: Array, listeners: Indices) -> tuple[float, Grams] | None:
    """Return the share kept and the products that show it, if smoothing beats momentum."""
    if len(means) < 4 * _LAGS or second_root_in_most_directions(means[:, listeners]) < _WEAKEST:
        return None
    blends = principal_components(changes_of(means[:, listeners])).cumsum(axis=1)
    moving = np.fmax.reduce(means) > np.fmin.reduce(means)
    place = (moving.cumsum() - 1)[listeners[moving[listeners]]]
    series = means[:, moving].astype(float)
    series = (series - np.nanmean(series, axis=0)) / np.nanstd(series, axis=0)
    news = lagged(blends[-min(1 + len(blends) // _AUDIENCE, _FACTORS) :].T, 3)[_LAGS - 3 :]
    controls = np.column_stack([news.reshape(len(news), -1), np.ones(len(news))])
    grams = [gram for agent in place if (gram := _gram(series, agent, controls)) is not None]
    if not grams:
        return None

    def best(smoothed: bool) -> tuple[float, Vector]:
        loss = partial(_loss, grams, smoothed)
        start = min(((kept, 0.1) for kept in np.linspace(0.05, 0.95, 10)), key=loss)
        found = minimize(loss, start, method="Nelder-Mead", bounds=_BOUNDS, tol=1e-3)
        return found.fun, found.x

    (loss, roots), (rival, _) = best(True), best(False)
    if rival - loss <= SURE or _shares_differ(grams, loss, roots[1]):
        return None
    return float(roots[0]), grams


def _shares_differ(grams: Grams, common_loss: float, noise: float) -> bool:
    """Whether listeners keep different shares, by a likelihood ratio test.

    Shocks that last look like smoothing too, but a smoother treats everybody alike. Under 1 in 100
    smoothed test towns pass.
    """
    roots = np.column_stack([shares := np.arange(0, 1, 0.05), np.full(len(shares), noise)])
    own = sum(min(_loss([gram], True, pair) for pair in roots) for gram in grams)
    return bool(2 * (common_loss - own) > _SCATTER * (len(grams) + 2 * np.sqrt(2 * len(grams))))


def _gram(series: Matrix, agent: int, controls: Matrix) -> tuple[Array, int] | None:
    """Return a listener's and their sources' products, and the steps summed, if a source shows.

    The products are [person, lag, person, lag], and the listener comes first.
    """
    lags = lagged(series, _LAGS + 1)
    own = lags[:, agent]
    rows = np.isfinite(own[:, :4]).all(axis=1)
    if rows.sum() < 2 * _LAGS:
        return None
    own, controls = np.nan_to_num(own[rows]), controls[rows]
    # Sources enter by their last two values, which favours neither explanation.
    last, before = (np.nan_to_num(lags[rows, :, lag]) for lag in (1, 2))
    left, chosen, new = own[:, 0], [agent], np.column_stack([controls, own[:, 1:4]])
    while len(chosen) <= _SOURCES:
        basis = np.linalg.qr(new)[0]
        left, last, before = (x - basis @ (basis.T @ x) for x in (left, last, before))
        one = _unit(last)
        other = _unit(before - one * np.vecdot(one.T, before.T))
        explained = np.square(left @ one) + np.square(left @ other)
        explained[chosen] = 0
        source = int(explained.argmax())
        if len(left) * explained[source] <= 2 * (_PICKED + np.log(len(explained))) * (left @ left):
            break
        chosen.append(source)
        new = np.column_stack([last[:, source], before[:, source]])
    if len(chosen) == 1 or left @ left < _NO_SHOCKS * np.square(own[:, 0] - own[:, 1]).sum():
        return None
    design = np.nan_to_num(lags[:, chosen][rows]).reshape(len(left), -1)
    basis = np.linalg.qr(controls)[0]
    design -= basis @ (basis.T @ design)
    return (design.T @ design).reshape(2 * (len(chosen), _LAGS + 1)), len(left)


def _sources_mistimed(grams: Grams) -> bool:
    """Whether sources act many steps late, or move along within the step.

    In the first case the world itself is smooth, as rivers are, and a longer step suits it better.
    In the second they may only share a camp's news, which looks like smoothing.
    """
    gains, freedom, along = np.zeros(2), np.zeros(2), []
    for gram, steps in grams:
        person, lag = np.indices(gram.shape[:2]).reshape(2, -1)
        flat = gram.reshape(len(lag), -1)
        flat = flat + 1e-12 * np.trace(flat) * np.eye(len(lag))
        used = [(person == 0) | (lag > 0) & (lag <= latest) for latest in (0, _PROMPT, _LAGS)]
        precisions = [np.linalg.inv(flat[np.ix_(some, some)])[0, 0] for some in used]
        counts = np.sum(used, axis=1)
        gains += np.diff(np.log(precisions)) * (steps - counts[1:])
        freedom += np.diff(counts)
        now = used[1] | (lag == 0)
        joint = np.linalg.inv(flat[np.ix_(now, now)])
        z = -joint[0] * np.sqrt((steps - now.sum()) / (joint[0, 0] * joint.diagonal()))
        along.extend(z[lag[now] == 0][1:])
    prompt, late = gains - freedom
    at_once = np.abs(along) @ along  # The controls make people move apart, which does not count.
    return bool(
        late > _LATE * prompt + 3 * np.sqrt(2 * freedom[1])
        or at_once > _AT_ONCE * prompt + 3 * np.sqrt(3 * len(along))
    )


def _loss(grams: Grams, smoothed: bool, roots: Vector) -> float:
    """Return minus the log likelihood, given the share kept and the root of the noise's filter."""
    kept, noise = roots
    fading = noise ** np.arange(_LAGS + 1)
    undone = fading - kept * np.append(0, fading[:-1])
    heard = undone if smoothed else fading
    taps = np.array([undone, np.append(0, undone[:-1]), np.append(0, heard[:-1])])
    total = 0.0
    for gram, steps in grams:
        person = np.append(0, np.arange(len(gram)))
        tap = np.minimum(np.arange(len(person)), 2)
        small = (taps @ (gram @ taps.T).swapaxes(1, 2))[person[:, None], person, tap[:, None], tap]
        small += 1e-12 * np.trace(small) * np.eye(len(small))
        total -= steps * np.log(np.linalg.inv(small)[0, 0]) / 2
    return total


def _unit(columns: Matrix) -> Matrix:
    return columns / (np.linalg.norm(columns, axis=0) + 1e-9)
