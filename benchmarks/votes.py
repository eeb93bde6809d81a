"""Yes/no answers that are flipped, missing, late or opposed: do plans keep their promise?"""

from collections.abc import Iterator
from functools import partial

import numpy as np

import netsway as ns
from benchmarks import vote_cases as cases
from benchmarks.measure import Row, across, best_time, time_of
from benchmarks.towns import KEPT, keeps_promise, tried
from benchmarks.trials import false_influence

TOWNS = 12


def run(seed: int) -> Iterator[Row]:
    seeds = np.random.default_rng(seed).integers(2**31, size=20).tolist()
    for part in (_plans, _either_dynamics, _strangers, _speed):
        yield from part(seeds)


def _plans(seeds: list[int]) -> Iterator[Row]:
    lines = tried(cases.town, (*cases.KINDS, "flipped+gaps+news"), seeds[:TOWNS], 300).to_dict()
    target = "{} to {}".format(*KEPT)
    yield across("Promised over real", lines["kept"], "{:.2f}", target, keeps_promise)
    yield across("Share", lines["share"], "{:.2f}")
    yield across("Covered", lines["covered"], "{:.0%}")
    yield across("F1", lines["f1"], "{:.2f}")


def _either_dynamics(seeds: list[int]) -> Iterator[Row]:
    for steps in (100, 300):
        for name, make in (("Voters", cases.town), ("Logistic votes", cases.logistic_town)):
            line = tried(make, ("plain",), seeds, steps).iloc[0]
            measured = f"{line.kept:.2f}; covered {line.covered:.0%}"
            job, target = f"{name}, {steps} steps: promised over real", "{} to {}".format(*KEPT)
            yield Row(job, measured, target, keeps_promise(line.kept))


def _claims(kind: str, seed: int) -> tuple[bool, bool]:
    net = ns.infer(cases.strangers(kind, seed))
    return net.influence_found, len(net.edges()) > 0


def _strangers(seeds: list[int]) -> Iterator[Row]:
    yield false_influence(_claims, cases.NULLS, seeds)
    ties = len(ns.infer(cases.who_posted(seeds[0]), check=False).edges())
    yield Row("Who posted, 1,651 users, 5,000 steps: ties", f"{ties}", "none", not ties)


def _speed(seeds: list[int]) -> Iterator[Row]:
    def fit(agents: int, steps: int) -> partial:
        answers = cases.town("flipped+gaps", seeds[0], steps, agents).answers
        return partial(ns.infer, answers, check=False)

    # The small town loads the kernels for the large one.
    small, large = best_time(fit(60, 300), 1), time_of(fit(1000, 1000))
    measured, met = f"{small:.2f} s; {large:.1f} s", small <= 1 and large <= 20
    yield Row("`infer`, flipped+gaps: (60; 300) and (1,000; 1,000)", measured, "1 s; 20 s", met)
