"""Does `infer` invent influence, know how sure it is, and hold up on real panels?"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import netsway as ns
from benchmarks import trust_cases as cases
from benchmarks import trust_data as real
from benchmarks.measure import Row, Table, across, headline, judged
from benchmarks.trials import trials, trials_by_kind
from netsway.simulation.cases import ising_case, linear_case, voter_case

OUTSIDE_DATA = Path(__file__).parents[2] / "shared" / "data"
CASES = {
    "voter": voter_case,
    "linear": linear_case,
    "Ising": ising_case,
    "unequal Ising": cases.unequal_ising,
}


def run(seed: int) -> Iterator[Row | Table]:
    seeds = np.random.default_rng(seed).integers(2**31, size=20).tolist()
    for part in (_no_influence, _gaps, _uncertainty, _topics):
        yield from part(seeds)
    if OUTSIDE_DATA.is_dir():
        yield from _crowds()
        yield from _triads(seed)
        yield from _rough_models()


def _stranger(kind: str, seed: int) -> tuple[int, float]:
    net = ns.infer(panel := cases.strangers(kind, seed))
    return len(net.edges()), cases.sway_of_others(net, panel[-1])


def _survey(seed: int) -> tuple[float, bool]:
    answers, roster = cases.survey(seed)
    net = ns.infer(answers, candidates=roster)
    found = ns.validate(answers, network=net, candidates=roster).influence_found
    return len(net.edges()) / len(roster), found


def _no_influence(seeds: list[int]) -> Iterator[Row]:
    fits = trials_by_kind(_stranger, cases.NULLS, seeds[:3])
    ties, sway = ({k: max(fit[part] for fit in fits[k]) for k in fits} for part in (0, 1))
    yield across("Strangers: ties", ties, "{}", "at most 2", lambda it: it <= 2)
    yield across("Strangers: sway", sway, "{:.3f}", "under 0.01", lambda it: it < 0.01)
    shares, claims = zip(*trials(_survey, seeds[:5]), strict=True)
    measured = f"{max(shares):.1%} of the roster reported; influence found in {sum(claims)}"
    yield Row("Survey", measured, "1%; none", max(shares) <= 0.01 and not any(claims))


def _fit(case: tuple[str, int, int], seed: int, missing: float = 0.0) -> tuple[ns.Network, ...]:
    """Return the inferred network and the true one."""
    kind, agents, steps = case
    net = CASES[kind](agents, seed)
    return ns.infer(cases.with_gaps(ns.simulate(net, steps, seed=seed), missing, seed)), net


def _named(case: tuple[str, int, int]) -> str:
    return "{} ({}; {:,})".format(*case)


def _f1_with_gaps(case: tuple[str, int, int], seed: int) -> float:
    return cases.f1(*_fit(case, seed, 0.1))


def _gaps(seeds: list[int]) -> Iterator[Row]:
    least = {("voter", 50, 5000): 0.97, ("linear", 100, 2000): 0.88}
    for case, scores in trials_by_kind(_f1_with_gaps, least, seeds[:6]).items():
        f1 = np.mean(scores)
        yield Row(f"Gaps: F1, {_named(case)}", f"{f1:.3f}", f"{least[case]}", f1 >= least[case])


def _weighed(case: tuple[str, int, int], seed: int) -> tuple[pd.DataFrame, bool]:
    found, net = _fit(case, seed)
    return cases.judged(found, net), found.dynamics == net.dynamics


def _uncertainty(seeds: list[int]) -> Iterator[Table]:
    sizes = ("voter", 100, 200), ("linear", 100, 300), ("Ising", 100, 200), ("Ising", 100, 500)
    sizes += (("unequal Ising", 100, 200),)
    lines = []
    for case, fits in trials_by_kind(_weighed, sizes, seeds).items():
        tables, right = zip(*fits, strict=True)
        ties = pd.concat(tables, ignore_index=True)
        fifths, covered = cases.calibration(ties), cases.coverage(ties)
        said, share, count = fifths.loc[(fifths.said - fifths.real).abs().idxmax()]
        checks = {"calibration": abs(said - share) <= 0.1, "coverage": 0.85 <= covered <= 0.96}
        cells = f"said {said:.2f}, real {share:.2f} ({count:,.0f} ties)", f"{covered:.1%}"
        lines.append([_named(case), *cells, f"{sum(right)}/{len(right)}", judged(checks)])
    header = ["Case", "Calibration, within 0.1", "Coverage, 85% to 96%", "True dynamics", "Result"]
    yield Table("", header, lines)


def _three_and_one(seed: int) -> list[float]:
    net, opinions = cases.topics(seed)
    return [cases.f1(ns.infer(data), net) for data in (opinions, opinions["tax"])]


def _topics(seeds: list[int]) -> Iterator[Row]:
    three, one = np.mean(trials(_three_and_one, seeds[:6]), axis=0).tolist()
    yield Row("Topics: F1 from three", f"{three:.3f}; from one, {one:.3f}", "higher", three > one)


def _crowds() -> Iterator[Row]:
    groups = real.crowds(OUTSIDE_DATA)
    networked = [group for group in groups if len(group.ties)]
    alone, told = trials(partial(real.error_against_no_change, networked), (False, True))
    job = "Real crowds (Becker, Brackbill and Centola 2017): forecast error over no change's"
    yield headline(Row(job, f"{alone:.3f}, not held out", "0.77", alone <= 0.77))
    yield Row("Crowds: error, given the true ties", f"{told:.3f}", "lower still", told < alone)
    stars = [group for group in groups if group.hub is not None]
    first = int(sum(map(real.hub_is_first, stars)))
    found = sum(ns.validate(group.data).influence_found for group in stars)
    for what, count in (("hub ranked first", first), ("influence found", found)):
        yield Row(f"Crowds: {what}", f"in {count} of {len(stars)} stars", "5", count >= 5)
    solo = [group.data for group in groups if group.ties.empty]
    ties = sum(len(ns.infer(data).edges()) for data in solo)
    found = sum(ns.validate(data).influence_found for data in solo)
    measured, met = f"{ties} ties; influence found in {found}", ties <= 2 and not found
    yield Row(f"Crowds: {len(solo)} Solo groups", measured, "at most 2; none", met)


def _triads(seed: int) -> Iterator[Row]:
    fits, listed, met = [], [], True
    for condition in ("independent", "lr"):
        data, true = real.triads(OUTSIDE_DATA, condition)
        fits.append(ns.bootstrap(data, dynamics="degroot", seed=seed))
        ties = cases.pairs(ns.infer(data).edges())
        listed.append(f"{condition}: {', '.join(map('→'.join, sorted(ties)))}")
        met &= {("C", "A")} <= ties <= true
    yield Row("Triads (Fränken and others): ties", "; ".join(listed), "C→A; no false tie", met)
    tie = fits[1].compare(fits[0], 0).set_index(["source", "target"]).loc["B", "C"]
    measured = f"{tie.difference:.3f} (90%: {tie.low:.3f} to {tie.high:.3f})"
    yield Row("Triads: B→C, lr less independent", measured, "above 0", bool(tie.low > 0))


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
        finding = ns.validate(data, network=net).finding
        yield Row(job, f"{len(net.edges())} ties; {finding}", "not found", finding != "found")
