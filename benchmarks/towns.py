"""Do plans keep their promise on noisy, coarse, sparse and polarised answers?"""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import netsway as ns
from benchmarks.measure import Row, Table, best_time
from benchmarks.town_cases import KINDS, outcome, town
from benchmarks.trust import OUTSIDE_DATA
from benchmarks.trust_data import post_errors
from netsway.simulation.cases import town_case

SHARES = dict(zip(KINDS, (0.93, 0.86, 0.88, 0.75, 0.90, 0.90, 0.90), strict=True))
OTHERS = (
    "noisy+sporadic",
    "Likert+news",
    "delayed+opposed",
    "noisy+delayed+opposed+news",
    "bounded",
)
TOWNS = 24


def run(seed: int) -> Iterator[Row | Table]:
    seeds = np.random.default_rng(seed).integers(2**31, size=TOWNS).tolist()
    yield from _promises(seeds)
    yield from _short_panels(seeds)
    yield from _speed(seeds[0])
    if OUTSIDE_DATA.is_dir():
        (ours, own), job = post_errors(OUTSIDE_DATA), "Posts (Okawa and Iwata 2022): "
        yield Row(
            job + "error from time 0.8 on", f"{ours:.3f}", f"under {own:.3f}", bool(ours < own)
        )
        yield Row(job + "time", f"{best_time(partial(post_errors, OUTSIDE_DATA), 1):.1f} s")


def _tried(kind: str, seeds: list[int], steps: int) -> pd.DataFrame:
    tried = pd.DataFrame([outcome(town(kind, seed, steps)) for seed in seeds])
    return tried.assign(covered=tried.real.between(tried.low, tried.high))


def _promises(seeds: list[int]) -> Iterator[Row | Table]:
    lines = []
    for kind in (*KINDS, *OTHERS):
        tried = _tried(kind, seeds if kind in KINDS else seeds[:12], 300)
        shares, kept = tried.real / tried.best, tried.promised.sum() / tried.real.sum()
        width = (tried.high - tried.low).sum() / tried.promised.sum()
        share = f"{shares.mean():.2f} ± {shares.sem():.2f}"
        found = f"{(tried.finding == 'found').sum()} of {len(tried)}"
        lines.append(
            [
                kind,
                share,
                f"{kept:.2f}",
                f"{width:.2f}",
                f"{tried.covered.mean():.0%}",
                f"{tried.f1.mean():.2f}",
                found,
            ]
        )
        if kind in KINDS:
            met = shares.mean() >= SHARES[kind] and 0.8 <= kept <= 1.25 and width < 1
            target = f"{SHARES[kind]:.2f}; 0.8 to 1.25; under 1"
            measured = f"{shares.mean():.3f}; {kept:.2f}; {width:.2f}"
            yield Row(f"{kind}: share; promised over real; width", measured, target, bool(met))
    header = ["Town", "Share", "Promised over real", "Width", "Covered", "F1", "Found"]
    yield Table("300 steps", header, lines, "± is one standard error.")


def _short_panels(seeds: list[int]) -> Iterator[Row]:
    for steps in (52, 12):
        covered = {
            kind: _tried(kind, seeds, steps).covered.mean() for kind in (*KINDS, "strangers")
        }
        mean, each = np.mean(list(covered.values())), (f"{k} {v:.0%}" for k, v in covered.items())
        measured = f"{mean:.0%} ({', '.join(each)})"
        yield Row(
            f"{steps} steps: the interval covers the real gain", measured, "80%", bool(mean >= 0.8)
        )


def _speed(seed: int) -> Iterator[Row]:
    times = {kind: best_time(partial(ns.infer, town(kind, seed).answers), 1) for kind in KINDS}
    worst = max(times, key=times.get)
    measured = f"{times['plain']:.2f} s (plain) to {times[worst]:.2f} s ({worst})"
    yield Row("infer, 60 people, 300 steps", measured, "1 s", times[worst] <= 1)
    parts = {
        "noisy": {"answer_noise": 0.5},
        "delayed": {"delays": 3},
        "news": {"news": True},
        "sporadic": {},
    }
    for kind, part in parts.items():
        answered = 0.35 if kind == "sporadic" else 1.0
        data = ns.simulate(town_case(1000, seed, **part), 1000, seed=seed, answered=answered)
        seconds = best_time(partial(ns.infer, data), 1)
        yield Row(
            f"infer, 1,000 people, 1,000 steps, {kind}", f"{seconds:.1f} s", "20 s", seconds <= 20
        )
    peaks = []
    for steps in (300, 3000):
        data = ns.simulate(town_case(300, seed, answer_noise=0.5), steps, seed=seed)
        tracemalloc.start()
        ns.infer(data, check=False)
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    measured = f"{peaks[0]:.0f} and {peaks[1]:.0f} MB"
    job = "Memory allocated, 300 noisy people, 300 and 3,000 steps"
    yield Row(job, measured, "at most ten times", peaks[1] <= 10 * peaks[0])
