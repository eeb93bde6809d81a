"""Does `infer` invent influence, know how sure it is, and hold up on real panels?"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import netsway as ns
from benchmarks import trust_cases as cases
from benchmarks import trust_data as real
from benchmarks.measure import Row, best_time
from netsway.simulation.cases import ising_case, linear_case, voter_case

OUTSIDE_DATA = Path(__file__).parents[2] / "shared" / "data"
CASES = {"voter": voter_case, "linear": linear_case, "Ising": ising_case}


def run(seed: int) -> Iterator[Row]:
    seeds = np.random.default_rng(seed).integers(2**31, size=20).tolist()
    for part in (_no_influence, _gaps, _uncertainty, _topics, _speed):
        yield from part(seeds)
    if OUTSIDE_DATA.is_dir():
        yield from _crowds()
        yield from _triads(seed)
        yield from _rough_models()


def _no_influence(seeds: list[int]) -> Iterator[Row]:
    for kind in cases.NULLS:
        panels = [cases.strangers(kind, seed) for seed in seeds[:3]]
        fits = [ns.infer(panel) for panel in panels]
        ties = max(len(fit.edges()) for fit in fits)
        sway = max(map(cases.sway_of_others, fits, [panel[-1] for panel in panels]))
        measured, target = f"{ties} ties, sway {sway:.3f}", "at most 2 ties, sway under 0.01"
        yield Row(f"Strangers: {kind}", measured, target, bool(ties <= 2 and sway < 0.01))
    shares, claims = [], 0
    for answers, roster in map(cases.survey, seeds[:5]):
        net = ns.infer(answers, candidates=roster)
        shares.append(len(net.edges()) / len(roster))
        claims += ns.validate(answers, network=net, candidates=roster).influence_found
    yield Row("Survey: roster reported", f"{max(shares):.1%}", "at most 1%", max(shares) <= 0.01)
    yield Row("Survey: influence found", f"in {claims} of 5", "in none", not claims)


def _fits(kind: str, agents: int, steps: int, seeds: list[int], missing: float = 0.0) -> Iterator:
    """Yield each inferred network with the true one."""
    for seed in seeds:
        net = CASES[kind](agents, seed)
        yield ns.infer(cases.with_gaps(ns.simulate(net, steps, seed=seed), missing, seed)), net


def _gaps(seeds: list[int]) -> Iterator[Row]:
    for kind, agents, steps, least in (("voter", 50, 5000, 0.97), ("linear", 100, 2000, 0.88)):
        f1 = np.mean([cases.f1(*fit) for fit in _fits(kind, agents, steps, seeds[:6], 0.1)])
        job = f"Gaps: F1, {kind}, {agents} agents, {steps:,} steps"
        yield Row(job, f"{f1:.3f}", f"{least}", bool(f1 >= least))


def _uncertainty(seeds: list[int]) -> Iterator[Row]:
    for kind, steps in (("voter", 200), ("linear", 300), ("Ising", 200), ("Ising", 500)):
        fits = list(_fits(kind, 100, steps, seeds))
        tables = [cases.judged(*fit) for fit in fits]
        ties, case = pd.concat(tables, ignore_index=True), f"{kind}, 100 agents, {steps} steps"
        fifths = cases.calibration(ties)
        said, share, count = fifths.loc[(fifths.said - fifths.real).abs().idxmax()]
        measured = f"said {said:.2f}, real {share:.2f} ({count:,.0f} ties)"
        yield Row(f"Calibration: {case}", measured, "within 0.1", abs(said - share) <= 0.1)
        covered = float(cases.coverage(ties))
        right = sum(found.dynamics == net.dynamics for found, net in fits)
        measured = f"{covered:.1%}; the true dynamics picked in {right} of {len(fits)}"
        yield Row(f"Coverage: {case}", measured, "85% to 96%", 0.85 <= covered <= 0.96)


def _topics(seeds: list[int]) -> Iterator[Row]:
    scores = [
        [cases.f1(ns.infer(data), net) for data in (opinions, opinions["tax"])]
        for net, opinions in map(cases.topics, seeds[:6])
    ]
    three, one = np.mean(scores, axis=0).tolist()
    yield Row("Topics: F1 from three", f"{three:.3f}; from one, {one:.3f}", "higher", three > one)


def _speed(seeds: list[int]) -> Iterator[Row]:
    for agents in (100, 1000):
        data = ns.simulate(linear_case(agents, seeds[0]), 1000, seed=seeds[0])
        seconds = best_time(partial(ns.validate, data), 1)
        yield Row(f"validate, linear, {agents:,} agents, 1,000 steps", f"{seconds:.2f} s")
    for agents in (5, 50):
        data = ns.simulate(linear_case(agents, seeds[0]), 20, runs=30, seed=seeds[0])
        seconds = best_time(partial(ns.bootstrap, data, resamples=50), 1)
        job = f"bootstrap, 50 resamples, linear, {agents} agents, 30 runs of 20 steps"
        yield Row(job, f"{seconds:.2f} s")


def _crowds() -> Iterator[Row]:
    job, groups = "Crowds (Becker, Brackbill and Centola 2017): ", real.crowds(OUTSIDE_DATA)
    networked = [group for group in groups if len(group.ties)]
    alone, told = (float(real.error_against_no_change(networked, told)) for told in (False, True))
    yield Row(job + "error", f"{alone:.3f}", "at most 0.77", alone <= 0.77)
    yield Row(job + "error, given the true ties", f"{told:.3f}", "lower still", told < alone)
    stars = [group for group in groups if group.hub is not None]
    first = int(sum(map(real.hub_is_first, stars)))
    found = sum(ns.validate(group.data).influence_found for group in stars)
    for what, count in (("hub ranked first", first), ("influence found", found)):
        yield Row(job + what, f"in {count} of {len(stars)} stars", "at least 5", count >= 5)
    solo = [group.data for group in groups if group.ties.empty]
    ties = sum(len(ns.infer(data).edges()) for data in solo)
    found = sum(ns.validate(data).influence_found for data in solo)
    yield Row(job + "ties in the Solo groups", f"{ties}", "at most 2", ties <= 2)
    yield Row(job + "influence found", f"in {found} of {len(solo)} Solo groups", "none", not found)


def _triads(seed: int) -> Iterator[Row]:
    job, fits = "Triads (Fränken and others): ", []
    for condition in ("independent", "lr"):
        data, true = real.triads(OUTSIDE_DATA, condition)
        fits.append(ns.bootstrap(data, dynamics="degroot", seed=seed))
        ties = cases.pairs(ns.infer(data).edges())
        listed, met = ", ".join(map("→".join, sorted(ties))), {("C", "A")} <= ties <= true
        yield Row(f"{job}ties, {condition}", listed, "C→A, and no false tie", met)
    tie = fits[1].compare(fits[0], 0).set_index(["source", "target"]).loc["B", "C"]
    measured = f"{tie.difference:.3f} (90%: {tie.low:.3f} to {tie.high:.3f})"
    yield Row(job + "B→C, lr less independent", measured, "above 0", bool(tie.low > 0))


def _rough_models() -> Iterator[Row]:
    precision = float(real.fmri_precision(OUTSIDE_DATA))
    job = "fMRI (Smith and others 2011): average precision, 10 regions"
    yield Row(job, f"{precision:.3f}", "0.9", precision >= 0.9)
    sets = {
        "116th Senate (Voteview)": real.senate,
        "Trump 2020 polls (FiveThirtyEight)": real.polls,
    }
    for job, read in sets.items():
        net = ns.infer(data := read(OUTSIDE_DATA))
        found = ns.validate(data, network=net).influence_found
        measured = f"{len(net.edges())} ties; {'' if found else 'no '}influence found"
        yield Row(job, measured, "no influence found", not found)
