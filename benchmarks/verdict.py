"""The verdict: how often it claims influence falsely, and rules it out, rightly or wrongly."""

from collections.abc import Iterator
from itertools import product

import netsway as ns
from benchmarks.measure import Row, headline, rarely
from benchmarks.town_cases import KINDS, town
from benchmarks.trials import trials, trials_by_kind
from benchmarks.trust_cases import survey
from benchmarks.verdict_cases import WORLDS, bold_verdict, null_world
from netsway.analysis.validation import judge
from netsway.inference.options import FitOptions

SIZES = ((2, 300), (5, 200), (7, 1000), (20, 600), (30, 200), (40, 12), (60, 110))
PULLS = {"0.35": 1, "0.1": 0.3}  # The mean pull in a step, and the factor on the weights for it.


def run(seed: int) -> Iterator[Row]:
    seeds = range(1000 * seed, 1000 * seed + 20)
    yield headline(false_claims(seeds))
    yield rightly_absent(seeds)
    yield wrongly_absent(seeds[:5])
    yield wrongly_absent_if_bounded(seeds)


def false_claims(seeds: range) -> Row:
    """The fit here always claims ties, so these are the rates of the verdict's own tests."""
    claims = trials_by_kind(_claim, WORLDS, product(SIZES, seeds))
    claims["a like-minded roster"] = trials(_claim_on_roster, seeds)
    return rarely(f"False claims of influence, in {len(claims)} worlds without it", claims)


def _claim(kind: str, case: tuple[tuple[int, int], int]) -> bool:
    size, seed = case
    return bold_verdict(null_world(kind, seed, *size)).influence_found


def _claim_on_roster(seed: int) -> bool:
    answers, roster = survey(seed)
    return bold_verdict(answers, candidates=roster).influence_found


def rightly_absent(seeds: range) -> Row:
    short, long = map(sum, trials_by_kind(_absent_among_strangers, (300, 1000), seeds).values())
    return Row(
        "Rightly absent: strangers, 300 and 1,000 steps", f"{short} and {long} of {len(seeds)}"
    )


def _absent_among_strangers(steps: int, seed: int) -> bool:
    return ns.validate(town("plain", seed, steps, pull=0).answers).finding == "absent"


def wrongly_absent(seeds: range) -> Row:
    """The fit here claims no ties, so nothing but the limit on the pull stands in the way."""
    wrong = trials_by_kind(_absent_when_blind, PULLS, product(KINDS, seeds, (12, 52, 300)))
    return rarely("Wrongly absent: towns with a pull of 0.35, or of 0.1", wrong)


def wrongly_absent_if_bounded(seeds: range) -> Row:
    wrong = trials_by_kind(
        _absent_if_bounded, ("plain", "noisy", "Likert"), product(seeds, (500, 1000))
    )
    return rarely("Wrongly absent: bounded confidence, with three kinds of answer", wrong)


def _absent_if_bounded(answers: str, case: tuple[int, int]) -> bool:
    return _absent_when_blind("0.35", (f"bounded+{answers}", *case))


def _absent_when_blind(pull: str, case: tuple[str, int, int]) -> bool:
    data = ns.Observations(town(*case, pull=PULLS[pull]).answers)
    blind = ns.Network(agents=data.agents, ties=[[0] * 60] * 60)
    return judge(data, blind, FitOptions()).finding == "absent"
