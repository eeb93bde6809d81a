"""The verdict: how often it claims influence falsely, finds it, and rules it out wrongly."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import netsway as ns
from benchmarks.measure import Row, best_time
from benchmarks.town_cases import KINDS, town
from benchmarks.trust_cases import survey
from benchmarks.verdict_cases import WORLDS, bold_verdict, null_world
from netsway.analysis.validation import judge
from netsway.inference.options import FitOptions
from netsway.simulation.cases import linear_case

SIZES = ((2, 300), (5, 200), (7, 1000), (20, 600), (30, 200), (40, 12), (60, 110))


def run(seed: int) -> Iterator[Row]:
    seeds = range(1000 * seed, 1000 * seed + 20)
    for part in (false_claims, power, wrongly_absent, _speed):
        yield from part(seeds)


def _claims(job: str, claims: list[bool]) -> Row:
    measured = f"{sum(claims)} of {len(claims)}"
    return Row(f"False claims: {job}", measured, "1 in 20", 20 * sum(claims) <= len(claims))


def false_claims(seeds: range) -> Iterator[Row]:
    """The fit here always claims ties, so these are the rates of the verdict's own tests."""
    for kind in WORLDS:
        panels = (null_world(kind, seed, *size) for size in SIZES for seed in seeds)
        yield _claims(kind, [bold_verdict(panel).influence_found for panel in panels])
    claims = [bold_verdict(answers, candidates=roster) for answers, roster in map(survey, seeds)]
    yield _claims("a like-minded roster", [claim.influence_found for claim in claims])


def power(seeds: range) -> Iterator[Row]:
    for steps in (300, 52):
        for kind in KINDS:
            found = sum(
                ns.validate(town(kind, seed, steps).answers).influence_found for seed in seeds
            )
            aim = ("all", found == len(seeds)) if steps == 300 else ()
            yield Row(f"Found: {kind} town, {steps} steps", f"{found} of {len(seeds)}", *aim)
    for steps in (300, 1000):
        counts = Counter(
            ns.validate(town("plain", seed, steps, pull=0).answers).finding for seed in seeds
        )
        yield Row(f"Absent: strangers, {steps:,} steps", f"{counts['absent']} of {len(seeds)}")


def wrongly_absent(seeds: range) -> Iterator[Row]:
    """The fit here claims no ties, so nothing but the limit on the pull stands in the way."""
    for pull, name in ((1, "0.35"), (0.3, "0.1")):
        findings = []
        for steps in (12, 52, 300):
            for kind in KINDS:
                for seed in seeds[:5]:
                    data = ns.Observations(town(kind, seed, steps, pull=pull).answers)
                    blind = ns.Network(agents=data.agents, ties=[[0] * 60] * 60)
                    findings.append(judge(data, blind, FitOptions()).finding)
        wrong = findings.count("absent")
        measured, met = f"{wrong} of {len(findings)}", 20 * wrong <= len(findings)
        yield Row(f"Wrongly absent: towns with a pull of {name}", measured, "1 in 20", met)


def _speed(seeds: range) -> Iterator[Row]:
    for agents, steps in ((60, 300), (1000, 1000)):
        net = linear_case(agents, seeds[0])
        data = ns.simulate(net, steps, seed=seeds[0])
        seconds = best_time(partial(judge, data, net, FitOptions()))
        yield Row(f"Verdict, {agents:,} agents, {steps:,} steps", f"{1000 * seconds:.0f} ms")
