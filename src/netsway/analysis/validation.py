"""The verdict: is there influence, is there none that matters, or can the data not tell?"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from netsway.analysis.refits import first_runs
from netsway.analysis.verdict import leads
from netsway.analysis.verdict.bound import pull_ruled_out, pull_that_matters
from netsway.analysis.verdict.factors import beyond_factors
from netsway.analysis.verdict.forecasts import held_out_errors, unexplained
from netsway.analysis.verdict.sample import Sample, samples
from netsway.analysis.verdict.small_gaps import pull_across_small_gaps
from netsway.analysis.verdict.speaker import toward_one_speaker
from netsway.analysis.verdict.surprises import surprises
from netsway.analysis.verdict.wording import found_because, not_found
from netsway.data.adoptions import as_adoptions
from netsway.data.observations import Observations
from netsway.data.steps import Steps
from netsway.inference.options import FitOptions
from netsway.inference.pooled.weighed import is_pooled, roster_finding
from netsway.model.findings import PULL_THAT_MATTERS, Finding
from netsway.model.network import Network

# Each test's chance of a false claim, at most. All eight together make under 1 in 30.
_LEVEL, _LEVEL_OF_LEARNT_TIES = 0.003, 0.01
_QUICK = 0.1  # The further share of that chance which a quick look at a large table spends.
_SINGLED_OUT = 16  # The network's strongest ties, which are also tested one by one.
# The share of that test's level for a plain tie, and for each of seven other signs and delays.
_PLAIN, _OTHER = 0.65, 0.05
_MOST_LEARNT = 1300  # People. Learning takes time in proportion to their square.
_EXACT = 0.1  # An error of at most this share of a rival's leaves 1% of its variance.

_AFTER = "people move after their sources, and not just with them as shared news would have it"
_PAIRS = "particular pairs move together far more than chance and shared news explain"
_SPEAKER = "round after round, the group moves toward one of its members"
_POOLED = "people move toward their candidates, net of own levels, noise and shared shocks"
_FORETOLD = "it foretells held-out changes almost exactly"


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Whether the data show influence.

    `ruled_out` is the least pull that they exclude, or NaN if they exclude none or influence was
    found. A pull is the share of the gap to their sources that people close in one step.
    """

    finding: Finding
    verdict: str
    ruled_out: float
    measure_errors: Callable[[], pd.Series]

    @property
    def influence_found(self) -> bool:
        return self.finding == "found"

    @cached_property
    def errors(self) -> pd.Series:
        """Root mean square errors of one-step forecasts on held-out data, or for words their
        log-loss. They take a refit.
        """
        return self.measure_errors()

    def __repr__(self) -> str:
        return "\n".join([self.verdict, self.errors.to_string(float_format="{:.4g}".format)])


def judge(data: Observations, network: Network, options: FitOptions) -> Validation:
    """Return the verdict on `network`, which was fitted to `data` with these options.

    Influence is found if the network claims some, and a test that owes nothing to the fit agrees.
    """
    if network.dynamics.worded:
        from netsway.analysis.verdict.choices import HeldOut, choice_verdict

        said = choice_verdict(held := HeldOut(data, network, options), network)
        return Validation(said.finding, said.text, said.ruled_out or math.nan, held.errors)
    if network.dynamics.irreversible:
        from netsway.analysis.verdict.contagion import contagion_errors, contagion_verdict

        said = contagion_verdict(data := as_adoptions(data), network, options)
        errors = partial(contagion_errors, data, network, options)
        return Validation(said.finding, said.text, said.ruled_out or math.nan, errors)
    data = first_runs(data)
    errors = partial(held_out_errors, data, network, options)
    roster, steps = options.roster(data.agents), Steps.of(data)
    looks = list(samples(steps, roster)) if len(steps) and roster.count else []
    pooled, most = roster_finding(network)
    if pooled == "found":  # That is a test in itself, of the user's own roster.
        return Validation("found", found_because(_POOLED), math.nan, errors)
    claimed = bool(len(network.edges())) or bool(network.openness.any())
    if claimed and looks and not is_pooled(network):
        sign = influence_shown(looks, network, options.seed)
        # Opinions that move without shocks hold few surprises to test.
        if sign is None and not data.binary and unexplained(data, network) < _EXACT:
            known = errors()
            errors, rivals = known.copy, known.drop("network")
            sign = _FORETOLD if known["network"] < _EXACT * rivals.min() else None
        if sign is not None:
            return Validation("found", found_because(sign), math.nan, errors)
    limit, absent = _upper_limit(looks[-1]) if looks else (math.nan, False)
    finding: Finding = "absent" if absent or pooled == "absent" else "unclear"
    limit = float(np.fmin(limit, most))
    return Validation(finding, _unconfirmed(finding, limit, claimed), limit, errors)


def _upper_limit(sample: Sample) -> tuple[float, bool]:
    """Return the least pull that is ruled out, or NaN, and whether every pull that matters is."""
    linear = pull_ruled_out(sample.seen, sample.allowed, sample.share_seen)
    if math.isnan(linear) or (bounded := pull_across_small_gaps(sample)) >= 1:
        return math.nan, False
    # A pull across small gaps cannot be what makes large deviations fade, however slowly they do.
    absent = linear < pull_that_matters(sample.seen) and bounded < PULL_THAT_MATTERS
    return max(linear, bounded), absent


def influence_shown(looks: list[Sample], network: Network, seed: int) -> str | None:
    """Return, in words, the first sign of influence that chance and news would hardly give."""
    for sample in looks:
        for chance, level, sign in _tests(sample, network, seed):
            if chance < level * (1 if sample is looks[-1] else _QUICK):
                return sign
        if sample is looks[0] and _strongest_ties(looks[-1], network) < _LEVEL:
            return _AFTER
    return None


def _tests(sample: Sample, network: Network, seed: int) -> Iterator[tuple[float, float, str]]:
    """Yield each test's p-value, level and meaning, the cheapest first."""
    seen, allowed = sample.tested, sample.allowed
    ahead, choices = leads.Leads(seen), allowed.sum(axis=1, keepdims=True)
    yield leads.after_all(ahead, allowed / np.maximum(choices, 1)), _LEVEL, _AFTER
    yield leads.after_one_speaker(ahead, allowed), _LEVEL, _AFTER
    yield toward_one_speaker(sample.steps, sample.people, allowed), _LEVEL, _SPEAKER
    if allowed.mean() < 0.25:  # On a longer list, a step's mean is much the same as the sources'.
        yield leads.after_the_roster(ahead, allowed), _LEVEL, _AFTER
    some = slice(_MOST_LEARNT)
    seen, allowed = seen.select(some), allowed[some, some]
    yield leads.after_sources(seen, allowed, network.lags), _LEVEL_OF_LEARNT_TIES, _AFTER
    # With weights by step, this test passes noisy strangers who move in bursts 1 time in 8.
    paced = bool(np.ptp(seen.pace))
    own = surprises(sample.steps, sample.people[some], less_factor=True)
    for delays in sorted({0, network.lags}):
        yield beyond_factors(own, allowed, seed, paced, delays), _LEVEL, _PAIRS


def _strongest_ties(sample: Sample, network: Network) -> float:
    """Return the least p-value of single ties, times the number that the fit could have picked."""
    ties, agents = network.ties_by_delay.tocoo(), len(network.agents)
    best = np.argsort(-np.abs(ties.data), kind="stable")[:_SINGLED_OUT]
    delays, sources = np.divmod(ties.col[best], agents)
    people, ends = np.unique([ties.row[best], sources], return_inverse=True)
    if not len(people):
        return 1.0
    seen, chances = Sample(sample.steps, people, sample.roster).tested, []
    for pair, delay, weight in zip(ends.reshape(2, -1).T, delays, ties.data[best], strict=True):
        tie = np.array([[0, np.sign(weight)], [0, 0]])
        chance = leads.after_all(leads.Leads(seen.select(pair), delay + 1), tie)
        chances.append(chance / (_PLAIN if weight > 0 and not delay else _OTHER))
    return min(chances) * sample.roster.count


def _unconfirmed(finding: Finding, limit: float, claimed: bool) -> str:
    words = [not_found(finding == "absent")]
    if math.isnan(limit):
        words.append("They rule out no pull, however strong.")
    else:
        words.append(
            f"On average, people close under {math.ceil(100 * limit)}% of the gap to others in a "
            "step: a stronger pull is ruled out."
        )
    if claimed:
        words.append("Chance or shared news could give the network's ties, so do not rely on them.")
    return " ".join(words)
