"""The errors of one-step forecasts on held-out data: the network's, and its rivals'."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from netsway.analysis.refits import refitting
from netsway.analysis.verdict.surprises import shrunk_slopes
from netsway.arrays import Array, Indices, Matrix
from netsway.data.observations import Observations
from netsway.data.steps import Steps
from netsway.errors import NetswayError
from netsway.inference.infer import fit_network
from netsway.inference.options import FitOptions
from netsway.model.network import Network
from netsway.model.state import one_step_forecasts

FORECASTS = ("no change", "own history", "drift to the middle", "network")
_MOST_AGENTS, _MOST_STEPS = 400, 2000  # Errors are measured on a sample of at most this size.
_FIRST = 20  # Runs, and samples of each, that show whether opinions move without shocks.
_FOLDS = 5  # The usual number in cross-validation: each fit has four fifths of the runs.
_PLENTY = 1500  # Steps, with which one fold settles the matter.


def held_out_errors(data: Observations, network: Network, options: FitOptions) -> pd.Series:
    """Refit without part of the data, and return each forecast's root mean square error there.

    Whole runs are held out in turn where there are several, and otherwise the last quarter of the
    time. The errors are NaN if the data are too short for that.
    """
    # Which speaker a group follows, each part must find for itself.
    speaker = options.method == "bayes" and bool(np.ptp(network.loudness) > 0)
    options = replace(refitting(options, network), one_speaker=options.one_speaker or speaker)
    residuals = [np.empty((len(FORECASTS), 0))]
    for training, fitted, held in _folds(data):
        try:
            part = fit_network(training, options)
        except NetswayError as error:
            if error.kind in ("cluster", "worker-version", "memory"):
                raise
            continue  # The options suit the whole table, so this part is merely too thin.
        residuals.append(_errors(part, _thinned(fitted), _thinned(held)))
    squares = np.hstack(residuals) ** 2
    errors = np.sqrt(squares.mean(axis=1)) if squares.size else np.nan
    return pd.Series(errors, FORECASTS, name="error")


def unexplained(data: Observations, network: Network) -> float:
    """Return the network's error on the first of its own data, over that of private views alone."""
    start = data.select(runs=slice(_FIRST), rows=slice(_FIRST))
    steps = Steps.of(start)
    usable, after = steps.usable(), steps.after()
    residuals = one_step_forecasts(network, start)[steps.rows + 1] - after
    ends = np.where(usable, [steps.before(), after], 0)
    before, after = (ends - ends.sum(axis=1, keepdims=True) / np.maximum(usable.sum(0), 1)) * usable
    slopes = np.vecdot(before.T, after.T) / (np.vecdot(before.T, before.T) + 1e-200)
    alone = np.linalg.norm(after - slopes * before)
    telling = alone > 1e-6 * np.linalg.norm(after)  # Less is rounding.
    return float(np.linalg.norm(residuals[usable]) / alone) if telling else 1.0


def _folds(data: Observations) -> Iterator[tuple[Observations, Steps, Steps]]:
    """Yield training data, with the steps that it holds and those held out."""
    steps, runs = Steps.of(data), len(data.runs)
    if runs >= 3 and data.topics is None:
        folds = min(runs, _FOLDS)
        for fold in range(folds if len(steps) < _PLENTY else 1):
            out, training = steps.run % folds == fold, np.arange(runs) % folds != fold
            yield data.select(runs=training), steps.select(~out), steps.select(out)
        return
    longest = int(np.diff(data.starts).max())
    if (kept := longest - max(longest // 4, 1)) >= 3:
        out = steps.age >= kept - 1
        yield data.select(rows=slice(kept)), steps.select(~out), steps.select(out)


def _every(count: int, most: int) -> slice:
    return slice(None, None, max(1, -(-count // most)))


def _thinned(steps: Steps) -> Steps:
    return steps.select(_every(len(steps), _MOST_STEPS))


def _errors(net: Network, fitted: Steps, held: Steps) -> Matrix:
    """Return [forecast, cell] over the held-out changes that were seen whole."""
    data = held.data
    people = np.argsort(data.agents.astype(str))[_every(len(data.agents), _MOST_AGENTS)]
    known = fitted.before(people)
    counts = np.isfinite(known).sum(axis=0)
    middle = np.nansum(known) / max(counts.sum(), 1)
    usual = np.where(counts > 0, np.nansum(known, axis=0) / np.maximum(counts, 1), middle)
    regressors, later = (_own_regressors(steps, people, usual, middle) for steps in (fitted, held))
    usable = fitted.usable(people)
    change, regressors = (
        np.where(usable, fitted.after(people) - known, 0).T,
        regressors * usable.T[:, None],
    )
    own, drift = (
        (shrunk_slopes(regressors[:, some], change)[:, None] @ later[:, some])[:, 0].T
        for some in (slice(3), slice(3, 4))
    )
    before = held.before(people)
    expected = one_step_forecasts(net, data)[np.ix_(held.rows + 1, people)]
    residuals = np.array([before, before + own, before + drift, expected]) - held.after(people)
    return residuals[:, held.usable(people)]


def _own_regressors(steps: Steps, people: Indices, usual: Array, middle: float) -> Array:
    """Return [person, regressor, step]: the answer less its usual, last, recent, middle value."""
    now = steps.before(people)
    earlier = (Steps(steps.data, steps.rows - np.minimum(steps.age, lag)) for lag in range(1, 6))
    gaps = [np.nan_to_num(now - then.before(people)) for then in earlier]
    regressors = [now - usual, gaps[0], sum(gaps) / len(gaps), now - middle]
    return np.nan_to_num(regressors).transpose(2, 0, 1)
