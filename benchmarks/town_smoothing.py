"""Running means of a town's answers, and raw answers that only look like them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import netsway as ns
from benchmarks.measure import Row
from benchmarks.town_cases import Town, town
from benchmarks.trials import trials_by_kind
from benchmarks.trust_cases import pairs
from netsway.data.screening.smoothing import find_smoother

SMOOTHERS = {
    "raw": lambda table: table,
    "7 samples": lambda table: table.rolling(7, min_periods=1).mean(),
    "7, centred, rounded": lambda table: table.rolling(7, center=True).mean().round(2),
    "30 samples": lambda table: table.rolling(30, min_periods=1).mean(),
    "exponential": lambda table: table.ewm(alpha=0.2).mean(),
}
# Means that show no notch, as steps, window, rounding, and whether the first window grows.
UNNOTCHED = {
    "two windows from the first answer": (60, 30, 0.01, True),
    "two windows": (60, 30, 0.01, False),
    "under three windows, rounded": (40, 14, 0.1, False),
    "coarsely rounded": (300, 14, 0.25, False),
}
LOOKALIKES = (
    *("plain", "noisy", "Likert", "sporadic", "delayed", "opposed", "news", "weekend", "season"),
    *("own seasons", "momentum", "cycles", "overshoot", "rotation", "interpolated"),
)


def lookalike(kind: str, seed: int, steps: int, agents: int) -> np.ndarray:
    """Return answers that were never smoothed."""
    place, rng = town(kind, seed, steps, agents), np.random.default_rng(seed)
    answers, time, period = place.answers, np.arange(steps)[:, None], int(rng.integers(2, 15))
    shocks, size = rng.normal(size=answers.shape), 3 * rng.exponential()
    if kind == "weekend":
        return answers + size * (time % 7 > 4) * rng.uniform(0.5, 1.5, agents)
    if kind == "season":
        return answers + size * np.sin(2 * np.pi * (time / period + rng.random(agents)))
    if kind == "own seasons":
        return answers + size * rng.normal(size=(period, agents))[time[:, 0] % period]
    if kind == "cycles":
        damping = rng.uniform(0.5, 0.98)
        return lfilter([1], [1, -2 * damping * np.cos(2 * np.pi / period), damping**2], shocks, 0)
    if kind == "overshoot":
        return lfilter([1], [1, rng.uniform(0.2, 0.95)], shocks, 0)
    if kind == "momentum":
        ties, momentum = place.weights[0], rng.uniform(0.2, 0.7)
        pull = ties - np.diag(ties.sum(axis=1) + place.anchor)
        for t in range(2, steps):
            shocks[t] += shocks[t - 1] + momentum * (shocks[t - 1] - shocks[t - 2])
            shocks[t] += (1 - momentum) * pull @ shocks[t - 1]
        return shocks
    if kind in ("rotation", "interpolated"):
        polled = pd.DataFrame(answers).where((time + np.arange(agents)) % period == 0)
        return (polled.ffill() if kind == "rotation" else polled.interpolate()).to_numpy()
    return answers


def rounded(answers: np.ndarray, share: float) -> np.ndarray:
    """Return the answers in levels that lie this share of their deviation apart."""
    return np.round(answers / (share * np.nanstd(answers)))


def unnotched(name: str, kind: str, seed: int) -> tuple[np.ndarray, Town]:
    """Return such means of a town of 30, and the town."""
    steps, window, level, grows = UNNOTCHED[name]
    place = town(kind, seed, steps if grows else steps + window, 30)
    means = pd.DataFrame(place.answers).rolling(window, 1).mean().to_numpy()[-steps:]
    return np.round(means / level) * level, place


def run(seeds: list[int]) -> Iterator[Row]:
    for name, found in trials_by_kind(_ties, [*SMOOTHERS, *UNNOTCHED], seeds).items():
        true, false, among_strangers = np.mean(found, axis=0)
        measured = f"{true:.0f}, {false:.0f} and {among_strangers:.1f}"
        job = f"Running means, {name}: ties found, false ones, and those among strangers"
        yield Row(job, measured, "under 1 among strangers", bool(among_strangers < 1))
    many = np.random.default_rng(seeds).integers(2**31, size=100).tolist()
    both = np.concatenate(list(trials_by_kind(_taken_for_means, LOOKALIKES, many).values()))
    for name, alarms in zip(("Raw", "Rounded raw"), both.T, strict=True):
        job, measured = (
            f"{name} answers taken for running means",
            f"{alarms.sum()} of {len(both):,}",
        )
        yield Row(job, measured, "0.2%", bool(alarms.mean() <= 0.002))


def _ties(name: str, seed: int) -> tuple[int, int, int]:
    def fitted(kind: str) -> tuple[set, Town]:
        if name in UNNOTCHED:
            means, place = unnotched(name, kind, seed)
        else:
            means = SMOOTHERS[name](pd.DataFrame((place := town(kind, seed)).answers))
        return pairs(ns.infer(means).edges()), place

    (found, tied), (invented, _) = fitted("plain"), fitted("strangers")
    return len(found & tied.ties), len(found - tied.ties), len(invented)


def _taken_for_means(kind: str, seed: int) -> tuple[bool, ...]:
    steps, agents = (20, 60, 300, 1000)[seed % 4], (3, 8, 40)[seed % 3]
    answers = lookalike(kind, seed, steps, agents)
    coarse = rounded(answers, (0.1, 0.25, 0.5, 1, 1.5)[seed % 5])
    return tuple(find_smoother(table) is not None for table in (answers, coarse))
