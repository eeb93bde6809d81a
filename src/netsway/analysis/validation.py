"""`validate`: does the network foretell held-out opinions better than no influence does?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix
from netsway.data.observations import Observations, as_observations
from netsway.errors import NetswayError
from netsway.inference.infer import fit_network
from netsway.inference.options import FitOptions
from netsway.model.flow import Flow
from netsway.model.network import Network

FORECASTS = ("no change", "own history", "drift to the middle", "network")
_MOST_AGENTS, _MOST_STEPS = 400, 2000  # Errors are measured on a sample of at most this size.


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Root mean square errors of one-step forecasts on held-out data, and what they show."""

    errors: pd.Series
    finding: str  # "found", "absent" or "unclear".
    verdict: str

    @property
    def influence_found(self) -> bool:
        return self.finding == "found"

    def __repr__(self) -> str:
        return "\n".join([self.verdict, self.errors.to_string(float_format="{:.4g}".format)])


class _Held(NamedTuple):
    """Held-out steps, as [step, agent]. Cells that cannot be scored are NaN in `change`."""

    change: Matrix
    forecasts: Array  # [forecast, step, agent]: the expected changes.
    heard: Matrix  # How far the listener's sources stood from their usual opinions.
    controls: Array  # What could explain a change without any influence.


def validate(data: Any, *, network: Network | None = None, **options: Any) -> Validation:
    """Fit on part of the data, and compare forecasts of the rest. `options` are those of `infer`.

    Whole runs are held out in turn where there are several, and otherwise the last quarter of the
    time. Influence is found if the network has ties or a crowd, and what people heard foretells
    changes that their own history does not. `network` saves fitting all of `data` again.
    """
    data = as_observations(data, options.pop("period", None))
    fitting = FitOptions.of(**options)
    return judge(data, fit_network(data, fitting) if network is None else network, fitting)


def judge(data: Observations, network: Network, options: FitOptions) -> Validation:
    """Return the verdict on `network`, which was fitted to `data` with these options."""
    if options.method == "bayes":
        one_speaker = options.one_speaker or bool(np.ptp(network.loudness) > 0)
        options = replace(options, dynamics=network.dynamics, one_speaker=one_speaker)
    parts = []
    for training, fitted, held in _folds(data):
        try:
            parts.append(_hold_out(data, fit_network(training, options), fitted, held))
        except NetswayError:
            continue  # The options suit the whole table, so this part is merely too thin.
    if not any(np.isfinite(part.change).any() for part in parts) or _too_gappy(data):
        verdict = (
            "The data are too short to tell whether there is influence, so the network is a guess."
        )
        return Validation(pd.Series(np.nan, FORECASTS, name="error"), "unclear", verdict)
    pooled = _Held(*(np.concatenate(arrays, axis=-2) for arrays in zip(*parts, strict=True)))
    squares = np.nanmean((pooled.forecasts - pooled.change) ** 2, axis=(1, 2))
    errors = pd.Series(np.sqrt(squares), FORECASTS, name="error")
    return Validation(errors, *_judge(network, errors, pooled))


def _too_gappy(data: Observations) -> bool:
    """Whether the usual person is seen at both ends of fewer than three steps."""
    if data.complete:
        return False
    known = np.isfinite(data.values[:, :_MOST_AGENTS])
    return bool((known[data.steps()] & known[data.steps() + 1]).sum(axis=0).mean() < 3)


def _folds(data: Observations) -> Iterator[tuple[Observations, Indices, Indices]]:
    """Yield training data, with the rows of the steps that it holds and of those held out."""
    steps, runs = data.steps(), len(data.runs)
    run = data.run_of(steps)
    if runs >= 3 and data.topics is None:
        folds = min(runs, 5)
        # With plenty of steps, one fold settles the matter.
        for fold in range(folds if len(steps) < 1500 else 1):
            out = run % folds == fold
            yield data.select(runs=np.arange(runs) % folds != fold), steps[~out], steps[out]
        return
    longest, age = int(np.diff(data.starts).max()), steps - data.starts[run]
    kept = longest - max(longest // 4, 1)
    if kept >= 3:
        yield data.select(rows=slice(kept)), steps[age < kept - 1], steps[age >= kept - 1]


def _thinned(items: Array, most: int) -> Array:
    return items[:: max(1, -(-len(items) // most))]


def _hold_out(data: Observations, net: Network, fitted: Indices, held: Indices) -> _Held:
    people = _thinned(np.argsort(data.agents.astype(str)), _MOST_AGENTS)
    fitted = _thinned(fitted, _MOST_STEPS)
    held = _thinned(held, min(_MOST_STEPS, max(4_000_000 // len(data.agents), 20)))
    known = data.values[_thinned(fitted, 200)].astype(float)
    counts = np.isfinite(known).sum(axis=0)
    middle = np.nansum(known) / max(counts.sum(), 1)
    usual = np.where(counts > 0, np.nansum(known, axis=0) / np.maximum(counts, 1), middle)

    change, clues = _own_clues(data, fitted, people, usual[people], middle)
    held_change, held_clues = _own_clues(data, held, people, usual[people], middle)
    own = _regressed(change, clues[:3], held_clues[:3])
    drift = _regressed(change, clues[3:], held_clues[3:])

    before = data.values[held].astype(float)
    for lag in range(1, 1 if data.complete else 6):  # A gap counts as the last known opinion.
        earlier = data.values[np.maximum(held - lag, data.starts[data.run_of(held)])]
        before = np.where(np.isnan(before), earlier, before)
    before = np.where(np.isnan(before), usual, before)
    moved = (_forecast(data, net, held, before) - before)[:, people]
    away = before - usual
    heard = (net.ties[people] @ away.T).T + np.outer(away @ net.loudness, net.openness[people])
    heard -= away[:, people] * (net.openness * net.loudness)[people]
    # Shared news shows in the mean, unless that is a tiny group's ties, or is the crowd itself.
    news = away.mean(axis=1, keepdims=True) * (len(usual) >= 20 and not net.openness.any())
    controls = np.array([own, drift, *held_clues[:3], news + 0 * own])
    return _Held(held_change, np.array([0 * own, own, drift, moved]), heard, controls)


def _own_clues(
    data: Observations, rows: Indices, people: Indices, usual: Array, middle: float
) -> tuple[Matrix, Array]:
    """Return each change, and the opinion less its usual, last and recent value, and the middle."""
    first = data.starts[data.run_of(rows)]

    def at(places: Indices) -> Matrix:
        return data.values[np.ix_(np.maximum(places, first), people)].astype(float)

    now = at(rows)
    change = at(rows + 1) - now
    spent = data.campaigns
    for campaign in np.flatnonzero(np.isin(spent.row, rows)):
        change[np.ix_(rows == spent.row[campaign], spent.spend[campaign, people] > 0)] = np.nan
    gaps = [np.nan_to_num(now - at(rows - lag)) for lag in range(1, 6)]
    return change, np.nan_to_num([now - usual, gaps[0], sum(gaps) / len(gaps), now - middle])


def _regressed(change: Matrix, clues: Array, later: Array) -> Matrix:
    """Forecast by each person's least squares, drawn toward everybody's as if by 20 steps."""
    clues = (clues * np.isfinite(change)).transpose(2, 0, 1)
    grams, pulls = clues @ clues.mT, clues @ np.nan_to_num(change).T[:, :, None]
    prior = grams.mean(axis=0) * 20 / max(len(change), 1)
    prior += np.eye(len(prior)) * (1e-6 * np.trace(prior) + 1e-200)
    common = np.linalg.solve(grams.sum(axis=0) + prior / 20, pulls.sum(axis=0))
    return np.einsum(
        "kti,ik->ti", later, np.linalg.solve(grams + prior, pulls + prior @ common)[..., 0]
    )


def _forecast(data: Observations, net: Network, rows: Indices, before: Matrix) -> Matrix:
    spans = data.times[rows + 1] - data.times[rows]
    if net.dynamics != "consensus":
        spans = np.maximum(np.round(spans / net.period), 1) * net.period
    after = np.empty_like(before)
    topic = data.run_topic[data.run_of(rows)]
    for number in np.unique(topic):
        flow = Flow(net if data.topics is None else net.topic(data.topics[number]), 1e-8)
        for span in np.unique(spans[topic == number]):
            chosen = (topic == number) & (spans == span)
            after[chosen] = flow.forward(before[chosen], float(span))
    return after


def _added_evidence(held: _Held) -> tuple[float, int]:
    """Return the t statistic of what was heard, beside the controls, and the number of steps."""
    known = np.isfinite(held.change)
    controls = held.controls[:, known].T
    both = np.column_stack([held.change[known], held.heard[known]])
    left = both - controls @ np.linalg.lstsq(controls, both, rcond=1e-9)[0]
    products, steps = left[:, 0] * left[:, 1], int(known.any(axis=1).sum())
    if steps >= 6:  # News moves everybody at once, so each step counts once.
        products = np.bincount(np.nonzero(known)[0], products, len(known))[known.any(axis=1)]
    spread = products.std() * math.sqrt(len(products))
    return (float(products.sum() / spread) if spread > 0 else 0.0), steps


def _judge(network: Network, errors: pd.Series, held: _Held) -> tuple[str, str]:
    rival = errors.drop("network").idxmin()
    if not len(network.edges()) and not network.openness.any():
        return "unclear", "No influence was detected: no tie is likely, and nobody follows a crowd."
    gain = 1 - errors["network"] / errors[rival] if errors[rival] > 0 else 0.0
    evidence, steps = _added_evidence(held)
    # A short panel's influence has already passed a hard test on the whole table.
    if evidence < (1.3 if 6 <= steps < 30 else 2.3) and gain < 0.3:
        return "unclear", (
            "No influence was detected: on held-out data the network does not clearly improve on "
            f"the forecast “{rival}”, so do not rely on its ties."
        )
    if gain >= 0.005:
        return "found", (
            f"The network earns its place: on held-out data it errs {gain:.0%} less than the best "
            f"forecast without influence ({rival})."
        )
    return "found", (
        "The network earns its place, narrowly: on held-out data, what people heard adds to their "
        f"own history, though the network alone forecasts no better than “{rival}”."
    )
