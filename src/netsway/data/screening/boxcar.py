"""Running means over a window: find the window, and work out the answers behind them.

A mean of k answers loses only what repeats every k samples, and rounding loses the frequencies
near those. The rest comes back by Wiener deconvolution.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded, solve_banded

from netsway.arrays import Array, Matrix, Vector
from netsway.data.screening.spectra import (
    LOG_ERROR,
    changes_of,
    lagged,
    notches,
    periodograms,
    principal_components,
)
from netsway.data.screening.turns import rounded_lines
from netsway.data.screening.window_evidence import window_evidence
from netsway.errors import Message

# The least notch that counts, and that times the window. A faint cycle could leave so much.
_SHALLOWEST, _SHALLOWEST_SUM = 0.1, 0.7
_SURE = 6.5  # Standard errors. Chance passes this at one of 1,000 windows once in 25 million.
_BETTER = 12.0  # Nats over raw answers. The best of 185 notched tables of cycles gained 10.
_ORDER = 3  # Of the autoregression that describes the raw answers. One lag would miss their noise.
_ROUNDINGS = 10.0 ** np.arange(-9, 0.1, 0.5)  # Variances of a mean's error, over a surprise's.
_DIFFUSE = 0.01  # The weight of the first answers' prior, which no earlier ones foretell.
_ROUNDED_SUM, _MOSTLY = 0.1, 0.8  # A window's sum is this near a whole number, this often.
_REACH = 64  # Windows. They leave an error of about 1/64 of the variance of a change.
_AGREES = 0.25  # Windows that were cut short explain all but this share of the last means' moves.


@dataclass(frozen=True)
class Boxcar:
    """Each value is the mean of `window` answers, of which `ahead` come after its own time."""

    window: int
    ahead: int = 0
    recursion: tuple[float, ...] = (1.0, -0.8, 0.0, 0.0)  # Turns raw answers into surprises.

    @property
    def reach(self) -> int:
        return _REACH * self.window

    @property
    def note(self) -> Message:
        return Message(
            "The answers are {place} means of {window} samples, so the single answers behind them "
            "were worked out and used.",
            "running-means",
            place="centred" if self.ahead else "running",
            window=self.window,
        )

    def undo(self, means: Array, drawn: bool = True) -> Matrix:
        """Return the answers [sample, agent] of one run. A gap stays one.

        What was lost is `drawn` from its posterior. The posterior mean has holes in its spectrum,
        which a fit would take for news.
        """
        means = np.asarray(means, float)
        first, end = self.window - 1 - self.ahead, len(means) - self.ahead
        if end - first <= _ORDER:
            return means
        whole, answers = means[first:end], means.copy()  # Other windows may have been cut short.
        known = np.isfinite(whole)
        moving = np.fmax.reduce(whole) > np.fmin.reduce(whole)
        alike: dict[bytes, list[int]] = {}
        for agent in np.flatnonzero(moving).tolist():
            alike.setdefault(known[:, agent].tobytes(), []).append(agent)
        lost = _standard_normal(whole, len(means)) * moving
        for agents in alike.values():
            mean, error, smoothed = self._posterior(whole[:, agents], lost[:, agents])
            answers[:, agents] = np.where(smoothed, mean, means[:, agents])
            lost[:, agents] = smoothed * error
        answers[np.pad(~known, ((first, self.ahead), (0, 0)), "edge")] = np.nan
        counts = self.whole_numbers(answers, whole)
        return answers + drawn * lost if counts is None else counts

    def whole_numbers(self, answers: Matrix, means: Matrix) -> Matrix | None:
        """Round the answers if they were votes or ratings: if that gives the same means."""
        rounded = answers.round() + 0.0
        misfit = np.abs(_window_sums(np.nan_to_num(rounded), self.window) - self.window * means)
        exact = misfit[_window_sums(1.0 * np.isnan(rounded), self.window) == 0] < _ROUNDED_SUM
        if not len(exact) or exact.mean() < _MOSTLY:
            return None
        return rounded.clip(0, 1) if 0 <= np.nanmin(means) <= np.nanmax(means) <= 1 else rounded

    def _posterior(self, means: Matrix, noise: Matrix) -> tuple[Matrix, Matrix, Array]:
        """Return the answers' mean and a draw of its error, for agents with the same gaps.

        Each agent gets their likeliest size of rounding error. Also mark those for whom that is
        likelier than no smoothing.
        """
        window, known = self.window, np.isfinite(means[:, 0])
        level, count = np.nanmean(means, axis=0), int(known.sum())
        recursion, width = np.array(self.recursion), max(window, _ORDER + 1)
        surprises = np.square(lagged(means - level, _ORDER + 1) @ recursion)
        raw = np.nansum(surprises, axis=0) * count / max(np.isfinite(surprises[:, 0]).sum(), 1)
        means = np.nan_to_num(means - level)
        seen = _band(np.full(window, 1 / window), 1.0 * known, width)
        prior = _band(recursion[::-1], np.ones(len(means) + window - 1 - _ORDER), width)
        prior[-1, :_ORDER] += _DIFFUSE
        spread = _window_sums(np.pad(means, ((window - 1, window - 1), (0, 0))), window) / window
        best, (answers, lost) = np.full(len(level), np.inf), np.zeros((2, *noise.shape))
        for rounding in _ROUNDINGS:
            root = cholesky_banded(prior + seen / rounding, check_finite=False)
            mean = cho_solve_banded((root, False), spread / rounding, check_finite=False)
            misfit = (means - _window_sums(mean, window) / window)[known]
            squares = np.square(misfit).sum(axis=0) / rounding
            squares += np.square(lagged(mean, _ORDER + 1) @ recursion).sum(axis=0)
            squares += _DIFFUSE * np.square(mean[:_ORDER]).sum(axis=0)
            loss = count * np.log(squares * rounding) + 2 * np.log(root[-1]).sum()
            if (better := loss < best).any():
                error = solve_banded((0, width - 1), root, noise[:, better], check_finite=False)
                lost[:, better] = error * np.sqrt(squares[better] / count)
                answers[:, better], best[better] = mean[:, better], loss[better]
        return level + answers, lost, (raw == 0) | (best < count * np.log(raw + 1e-300))


def find_boxcar(means: Array) -> Boxcar | None:
    """Return the running mean that these series [sample, agent] share, if they do."""
    changes = changes_of(means)
    steps = changes.shape[1]
    blends = principal_components(changes)
    if np.vecdot(blends[:, 1:], blends[:, :-1]).mean() < -0.5:
        return None  # They turn more often than pure noise does, which no mean would.
    each = notches(periodograms(blends))
    depth = each.mean(axis=0)
    window = 2 + int(depth[2 : steps // 3 + 1].argmax())
    error = LOG_ERROR / np.sqrt(blends.size)
    bar = max(_SHALLOWEST, _SHALLOWEST_SUM / window, _SURE * error)
    if min(depth[window], np.median(each[:, window])) < bar:
        return None
    if rounded_lines(means, [window]) or window_evidence(blends, window) < _BETTER:
        return None
    found = Boxcar(window)
    centred = replace(found, ahead=(window - 1) // 2)
    found = centred if centred.ahead and _ends_early(centred, means) else found
    for _ in range(3):  # Stochastic EM.
        found = replace(found, recursion=shared_recursion(found.undo(means)))
    return found


def _ends_early(centred: Boxcar, means: Array) -> bool:
    """Whether the last means are empty, or lack the answers that would come after the table."""
    ahead, window = centred.ahead, centred.window
    last = means[-ahead:]
    if np.isnan(last).all():
        return True
    sums = centred.undo(means, drawn=False)[::-1].cumsum(axis=0)[
        window - 2 : window - 2 - ahead : -1
    ]
    sizes = np.arange(window - 1, window - 1 - ahead, -1)[:, None]
    moves = np.nansum(np.square(last - means[-ahead - 1]))
    return any(np.nansum(np.square(last - sums / n)) < _AGREES * moves for n in (sizes, window))


def shared_recursion(answers: Matrix) -> tuple[float, ...]:
    """Return the autoregression that suits all agents best."""
    answers = answers[:, np.fmax.reduce(answers) > np.fmin.reduce(answers)]
    answers = (answers - np.nanmean(answers, axis=0)) / np.nanstd(answers, axis=0)
    rows = lagged(answers, _ORDER + 1).reshape(-1, _ORDER + 1)
    rows = rows[np.isfinite(rows).all(axis=1)]
    return 1.0, *(-np.linalg.lstsq(rows[:, 1:], rows[:, 0])[0]).tolist()


def _standard_normal(means: Matrix, samples: int) -> Matrix:
    """Return a column of noise for each agent, whatever their order and their units."""
    changes = np.nan_to_num(np.diff(means, axis=0))
    digest = np.sin(np.arange(len(changes)) ** 2.0) @ changes
    rank = np.abs(digest).argsort().argsort()
    noise = np.random.default_rng(0).standard_normal((len(digest), samples))
    return noise[rank].T * np.copysign(1, digest)


def _band(taps: Vector, weights: Vector, width: int) -> Matrix:
    """Return the upper band of F' diag(weights) F, where row t of F has `taps` from column t on."""
    band = np.zeros((width, len(weights) + len(taps) - 1))
    for lag in range(len(taps)):
        band[-1 - lag, lag:] = np.convolve(weights, taps[: len(taps) - lag] * taps[lag:])
    return band


def _window_sums(series: Matrix, window: int) -> Matrix:
    sums = np.pad(series, ((1, 0), (0, 0))).cumsum(axis=0)
    return sums[window:] - sums[:-window]
