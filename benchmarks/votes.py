"""Yes/no answers that are flipped, missing, late or opposed: do plans keep their promise?"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import netsway as ns
from benchmarks import vote_cases as cases
from benchmarks.measure import Row, best_time

TOWNS = 12


def run(seed: int) -> Iterator[Row]:
    seeds = np.random.default_rng(seed).integers(2**31, size=20).tolist()
    for part in (_plans, _strangers, _speed):
        yield from part(seeds)


def _plans(seeds: list[int]) -> Iterator[Row]:
    for kind in (*cases.KINDS, "flipped+gaps+news"):
        towns = pd.DataFrame(cases.outcome(cases.town(kind, seed, 300)) for seed in seeds[:TOWNS])
        ratio = towns.promised.sum() / towns.real.sum()
        measured = (
            f"share {towns.real.sum() / towns.best.sum():.2f}, promised over real {ratio:.2f}, "
            f"covered in {towns.real.between(towns.low, towns.high).sum()} of {TOWNS}, "
            f"F1 {towns.f1.mean():.2f}"
        )
        job = f"Yes/no town, 60 people, 300 steps: {kind}"
        yield Row(job, measured, "promised over real 0.8 to 1.25", bool(0.8 <= ratio <= 1.25))


def _strangers(seeds: list[int]) -> Iterator[Row]:
    for kind in cases.NULLS:
        fits = [ns.infer(cases.strangers(kind, seed)) for seed in seeds]
        tied = sum(len(net.edges()) > 0 for net in fits)
        claims = sum(net.influence_found for net in fits)
        measured = f"ties in {tied}, influence found in {claims} of {len(fits)}"
        yield Row(f"Yes/no strangers: {kind}", measured, "found in 1 at most", claims <= 1)
    ties = len(ns.infer(cases.who_posted(seeds[0]), check=False).edges())
    yield Row("Who posted, 1,651 users, 5,000 steps", f"{ties} ties", "none", not ties)


def _speed(seeds: list[int]) -> Iterator[Row]:
    for agents, steps, limit in ((60, 300, 1), (1000, 1000, 20)):
        answers = cases.town("flipped+gaps", seeds[0], steps, agents).answers
        seconds = best_time(partial(ns.infer, answers, check=False), 1)
        job = f"infer, flipped votes with gaps, {agents:,} people, {steps:,} steps"
        yield Row(job, f"{seconds:.2f} s", f"{limit} s", seconds <= limit)
