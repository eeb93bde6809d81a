"""Follow a network's hidden opinions or votes through a history, never looking ahead."""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.model.core import NetworkCore
from netsway.model.filtering.bundles import Noise, Readings
from netsway.model.filtering.kalman import run_filter
from netsway.model.filtering.motion import Motion, TimedContacts
from netsway.model.flow import Flow
from netsway.model.history import History
from netsway.model.structure import row_sums

# Variances, where that of all the answers is 1.
_LEAST_SHOCK = 1e-8  # Even a network without shocks gives way to an exact answer,
_LEAST_NOISE = 1e-14  # which still divides by no zero.
_UNKNOWN_GOAL = 25.0  # Over u²: a goal may lie five standard deviations away.
_KNOWN_GOAL = 1.0  # Over u²: people differ in how far they move.
# An answer that seems careless may be a real jump, as after an unrecorded campaign. Normal shocks
# cannot bridge one, so this share of its square stays in the variance. It costs 0.3% in RMS error.
_JUMPS = 0.5
_LONGEST_GAP = 1000  # Periods, after which votes have forgotten where they began.
_UNLIKELY = 1e-9  # An exact answer overrules even a vote that the network holds impossible.


class Tracked(NamedTuple):
    """The last state, its opinions' variance, and if asked for, the forecast of each answer."""

    state: Vector
    variance: Vector
    forecasts: Matrix | None


def track_numbers(net: NetworkCore, past: History, goal: float | None, forecasts: bool) -> Tracked:
    """Run the Kalman filter, in units in which the answers have a spread of 1."""
    size, answers = len(net.agents), past.answers
    # Forecasts may not look ahead, so for them the origin and unit come from the first samples.
    known = np.flatnonzero(~np.isnan(answers).all(axis=1))
    sample = (answers[known[:1]] if forecasts else answers) if len(known) else np.zeros(1)
    centre = float(np.nanmean(sample, dtype=float))
    noise = _answer_noise(net)
    scale = float(max(np.nanstd(sample, dtype=float), noise.mean(), net.noise.mean())) or 1.0
    levels = np.zeros(0) if not net.answers or net.answers.levels is None else net.answers.levels
    careless = net.answers.careless if net.answers else 0.0
    exact = (noise == 0) & (not (len(levels) or careless))
    if forecasts and len(levels):  # Rounding as noise (Sheppard), so that surprises are errors.
        noise, levels = np.hypot(noise, np.diff(levels).mean() / np.sqrt(12)), levels[:0]
    samples = np.arange(len(answers))
    readings = Readings(
        np.ascontiguousarray((answers.T - centre) / scale, np.float32),
        past.periods,
        (levels - centre) / scale,
        place=samples - np.maximum.accumulate(samples * past.first),
    )
    usual = np.where(net.anchor > 0, (net.view - centre) / scale, 0.0).clip(-3, 3)
    persistence = net.news.persistence if net.news else np.zeros(0)
    causes = Noise(
        shock=np.maximum((net.noise / scale) ** 2, _LEAST_SHOCK),
        answer=np.maximum((noise / scale) ** 2, _LEAST_NOISE),
        start=np.array([usual, np.ones(size)]),
        loading=np.ascontiguousarray(net.news.loadings.T / scale)
        if net.news
        else np.zeros((size, 0)),
        persistence=persistence if (past.periods % 1 == 0).all() else persistence.clip(0),
        memory=np.zeros((size, 0)),
        recorded=np.zeros((size, 0), np.int64),
        drift=net.shock_persistence[: size * net.shocks_last].copy(),
        fades=True,
        careless=careless,
        jumps=_JUMPS,
    )
    moved = 0.0 if goal is None else _response(net)
    shift, scatter = (
        (0.0, _UNKNOWN_GOAL) if goal is None else ((goal - centre) / scale, _KNOWN_GOAL)
    )
    contacts = TimedContacts(past.step, past.delay, past.spend, moved, moved * shift, scatter)
    out = run_filter(readings, _motion(net, past, centre, scale), causes, contacts, delays=net.lags)

    opinions = centre + scale * np.vstack([out.path[:, -1], out.recent])
    opinions[0] = np.where(exact & ~np.isnan(answers[-1]), answers[-1], opinions[0])
    news = persistence * out.news[0, :, max(len(answers) - 2, 0)]
    expected = None
    if forecasts:
        expected = np.full(answers.shape, np.nan)
        errors = np.where(out.weight != 0, out.surprise, np.nan)[:, :-1]
        expected[1:] = answers[1:] - scale * errors.T.astype(float)
    state = np.concatenate([opinions.ravel(), scale * out.pushed, news])
    return Tracked(state, scale**2 * out.variance.clip(0), expected)


def _answer_noise(net: NetworkCore) -> Vector:
    return np.zeros(len(net.agents)) if net.answers is None else net.answers.noise


def _response(net: NetworkCore) -> float:
    return 1.0 if net.response is None else max(float(net.response[0]), 0.0)


def _motion(net: NetworkCore, past: History, centre: float, scale: float) -> Motion:
    ties, size = net.ties_by_delay, len(net.agents)
    pace = net.period if net.dynamics.continuous else 1.0
    lag, source = np.divmod(ties.indices.astype(np.int64), size)
    mirrored = -2 * row_sums(ties.minimum(0)) * (net.middle - centre)
    effects = np.zeros((0, size)) if net.drivers is None else net.drivers.effects
    return Motion(
        starts=ties.indptr.astype(np.int64),
        source=source,
        lag=lag,
        weight=pace * ties.data,
        leak=pace * net.total_pull,
        openness=pace * net.openness,
        loudness=net.loudness.copy(),
        constant=pace * (net.anchor * (net.view - centre) + mirrored) / scale,
        effect=np.ascontiguousarray(effects.T / scale),
        outside=np.ascontiguousarray(past.drivers.T, np.float32),
        continuous=net.dynamics.continuous,
    )


def track_votes(net: NetworkCore, past: History, goal: float | None, forecasts: bool) -> Tracked:
    """Keep a chance for each vote, as if votes were independent (Boyen and Koller, 1998).

    All runs move side by side. An answer is its vote, flipped with the chance in `net.answers`.
    The network's own step moves the chances, so this serves any network, over any gaps in time.
    The fit's filter writes its step out, for the slopes, and takes only even steps.
    """
    size, answers, flow = len(net.agents), past.answers, Flow(net)
    flips = _answer_noise(net)
    starts = np.flatnonzero(past.first)
    lengths = np.diff(starts, append=len(answers))
    gaps = np.rint(past.periods).clip(1, _LONGEST_GAP).astype(int)
    expected = np.full(answers.shape, np.nan) if forecasts else None
    simple = not (flips.any() or net.lags or len(past.step) or (gaps > 1).any())
    if expected is not None and simple and np.isin(answers, (0, 1)).all():
        # Every state is known, so no step waits for another.
        expected[1:] = flow.step(answers[:-1])
        expected[starts] = np.nan
        return Tracked(answers[-1].astype(float), np.zeros(size), expected)

    # Someone who has yet to answer is like those who have.
    opening = answers[starts].astype(float)
    usual = (np.nansum(opening, axis=1) + 0.5) / (np.isfinite(opening).sum(axis=1) + 1)
    states = net.lift(_given(np.repeat(usual[:, None], size, axis=1), opening, flips))
    seen, contacted = np.isfinite(opening), set(past.step.tolist())
    for age in range(1, lengths.max()):
        runs = np.flatnonzero(lengths > age)
        rows, moving = starts[runs] + age, states[runs]
        waits = gaps[rows - 1]
        reached = [run for run, row in enumerate(rows.tolist()) if row - 1 in contacted]
        for passed in range(waits.max()):
            for run in reached:
                due = np.minimum(past.delay // 1, waits[run] - 1) == passed
                for spend in past.spend[due & (past.step == rows[run] - 1)]:
                    share = np.minimum(spend * _response(net), 1)
                    target = 0.5 if goal is None else goal
                    moving[run, :size] = net.dynamics.campaign(moving[run, :size], share, target)
            moving[waits > passed] = flow.step(moving[waits > passed])
        chances, said = moving[:, :size], answers[rows].astype(float)
        if expected is not None:
            counted = seen[runs] & ~np.isnan(said)
            expected[rows] = np.where(counted, flips + (1 - 2 * flips) * chances, np.nan)
            seen[runs] |= ~np.isnan(said)
        moving[:, :size] = _given(chances, said, flips)
        states[runs] = moving
    now = states[-1, :size]
    return Tracked(states[-1], now * (1 - now), expected)


def _given(chances: Matrix, answers: Array, flips: Vector) -> Matrix:
    """Return the chances of a 1 after these answers, by Bayes' rule."""
    prior = chances.clip(_UNLIKELY, 1 - _UNLIKELY)
    if_yes = flips + (1 - 2 * flips) * answers
    posterior = prior * if_yes / (prior * if_yes + (1 - prior) * (1 - if_yes))
    return np.where(np.isnan(answers), chances, posterior)
