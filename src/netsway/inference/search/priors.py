"""What the whole network teaches about each listener: which ties are likely.

The prior is estimated from the listeners' own evidence, so it fades where the data disagree.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.search.shortlist import VARIANTS, Roster, Shortlist
from netsway.runtime.jit import exact_kernel


@dataclass(frozen=True, eq=False)
class TiePrior:
    """A pair is unlinked, linked one way, or linked both ways, with odds that differ by agent."""

    rates: Vector  # Odds of a one-way and a two-way link; variance of popularity and of attention.
    traits: Array  # [popularity or attention, ties seen or ties expected, agent]
    home: Vector  # The first two rates, as they are when the data say nothing.
    variants: Vector  # The share of ties with each delay and sign.
    missed: float = 0.0  # The mean Bayes factor of the ties that are not listed.

    @classmethod
    def start(cls, roster: Roster, delays: int = 1, signs: int = 1) -> "TiePrior":
        """Expect two or three ties a listener, with this many delays and signs, all as likely."""
        density = min(2.5 * roster.agents / max(roster.count, 1), 0.3)
        if roster.candidates is not None:  # A roster lists likely ties: up to even odds.
            density = min(4 * roster.agents / max(roster.count, 1), 1.0)
        one_way = 0.0 if roster.undirected else 0.7 * density
        rates, variants = np.array([one_way, density - one_way, 0.5, 0.25]), np.zeros(VARIANTS)
        variants.reshape(-1, 2)[:delays, :signs] = 1 / (delays * signs)
        return cls(rates, np.zeros((2, 2, roster.agents)), rates[:2].copy(), variants)

    @property
    def allowed(self) -> Indices:
        """The variants that a tie may have."""
        return self.variants.nonzero()[0]

    @property
    def popularity(self) -> Vector:
        """How many times as many listeners as usual each agent seems to have."""
        seen, expected = self.traits[0] * self.rates[2]
        return (1 + seen) / (1 + expected)

    def learn(
        self, shortlist: Shortlist, evidence: Vector, probability: Vector, passes: int
    ) -> tuple["TiePrior", Vector, Vector]:
        """Refit to each candidate's Bayes factor. Also return its prior odds and probability."""
        pairs, plain = shortlist.pairs, self.variants[0] == 1
        share = 1.0 if plain else self.variants[shortlist.variant]
        # Variants that are not listed count as 0.
        weighed = evidence if plain else shortlist.by_pair(share * evidence)
        rates, traits = self.rates.copy(), self.traits.copy()
        odds, chance = np.empty(len(weighed)), shortlist.by_pair(probability).copy()
        ends = pairs.listener, pairs.source, pairs.reverse, pairs.roster.shares
        listed = _Weighed(*ends, float(pairs.roster.count - len(odds)), self.missed, weighed)
        _learn_ties(listed, passes, self.home, rates, traits, odds, chance)
        prior = TiePrior(rates, traits, self.home, self.variants, self.missed)
        if plain:
            return prior, odds, chance
        chance = (chance / weighed)[shortlist.pair] * share * evidence
        if passes:  # Delay and sign are independent, each with Jeffreys' prior on its shares.
            counts = np.bincount(shortlist.variant, chance, VARIANTS).reshape(-1, 2)
            shares = np.outer(counts.sum(axis=1) + 0.5, counts.sum(axis=0) + 0.5).ravel()
            shares *= self.variants > 0
            prior = replace(prior, variants=shares / shares.sum())
        return prior, odds[shortlist.pair] * prior.variants[shortlist.variant], chance


class _Weighed(NamedTuple):
    """The listed ties, each with its Bayes factor. See `Pairs` and `Roster`."""

    listener: Indices
    source: Indices
    reverse: Indices
    shares: Matrix
    unlisted: float
    missed: float
    evidence: Vector


@exact_kernel  # Reordered, its sums would depend on how far apart the arrays lie in memory.
def _learn_ties(
    weighed: _Weighed,
    passes: int,
    home: Vector,
    rates: Vector,
    traits: Array,
    odds: Vector,
    probability: Vector,
) -> None:
    listener, source, reverse, shares, unlisted, missed, evidence = weighed
    agents, earlier = traits.shape[2], np.zeros(len(odds))
    for turn in range(passes + 1):
        one_way, two_way = rates[0], rates[1]
        scale, sums = np.zeros((2, agents)), np.zeros((2, 2, agents))
        # Gamma-Poisson: a trait is (1/variance + seen) / (1/variance + expected).
        for side in range(2):
            for i in range(agents):
                scale[side, i] = 1 / (1 + traits[side, 1, i] * rates[2 + side])
        for e in range(len(odds)):
            earlier[e] = probability[e]
        seen_one = seen_two = due_one = due_two = pairs = 0.0
        for e in range(len(odds)):
            i, j, back = listener[e], source[e], reverse[e]
            # The pair's own ties are left out, lest a tie vouch for itself.
            out, returned = earlier[e], earlier[back] if back >= 0 else 0.0
            heard = (1 + max(traits[0, 0, j] - out, 0.0) * rates[2]) * scale[0, j]
            hearing = (1 + max(traits[1, 0, i] - out, 0.0) * rates[3]) * scale[1, i]
            mirror = (1 + max(traits[0, 0, i] - returned, 0.0) * rates[2]) * scale[0, i]
            mirror *= (1 + max(traits[1, 0, j] - returned, 0.0) * rates[3]) * scale[1, j]
            forth, opposite = one_way * heard * hearing, one_way * mirror
            both = two_way * math.sqrt(heard * hearing * mirror)
            if back == -2:
                forth, opposite, both = forth + two_way * heard * hearing, 0.0, 0.0
            here, there = evidence[e], evidence[back] if back >= 0 else 1.0
            odds[e] = (forth + both * there) / (1 + opposite * there)
            share = 1 / (1 + opposite * there + (forth + both * there) * here)
            chance = probability[e] = (forth + both * there) * here * share
            due = 1 / (1 + forth + opposite + both)
            seen_one, due_one = seen_one + forth * here * share, due_one + forth * due
            seen_two, due_two = seen_two + both * here * there * share, due_two + both * due
            pairs += 1
            for side, agent in ((0, j), (1, i)):
                sums[side, 0, agent] += chance
                sums[side, 1, agent] += chance * (1 - chance)
        if turn == passes:
            break
        overlooked = unlisted * missed / (1 + (one_way + two_way) * missed)
        listed = seen_one + seen_two
        seen_one, seen_two = (
            seen_one + overlooked * one_way,
            seen_two + overlooked * two_way,
        )
        spare = unlisted / (1 + one_way + two_way)
        due_one, due_two, pairs = (
            due_one + spare * one_way,
            due_two + spare * two_way,
            pairs + unlisted,
        )
        unlinked = (max(pairs - due_one - due_two, 0.0) + 1) / (
            max(pairs - seen_one - seen_two, 0.0) + 1
        )
        unlinked = min(max(unlinked, 0.5), 2.0)
        rates[0] = min(
            one_way
            * (seen_one + 0.5)
            / (due_one + 0.5 * one_way / (home[0] + 1e-300) + 1e-300)
            * unlinked,
            30.0,
        )
        rates[1] = min(
            two_way * (seen_two + 0.5) / (due_two + 0.5 * two_way / home[1]) * unlinked, 30.0
        )
        for side in range(2):
            variance, first, second = rates[2 + side], 0.0, 0.0
            for i in range(agents):
                seen = traits[side, 0, i] = sums[side, 0, i]
                due = traits[side, 1, i] = shares[side, i] * listed
                shrink = 1 / (1 + due * variance)
                trait = (1 + seen * variance) * shrink
                first += trait
                # Doubtful ties and the trait prop each other up, which widens it (linear response).
                feedback = min(sums[side, 1, i] * variance * shrink / trait, 1 - shrink / 2)
                second += trait * (trait + variance * shrink / (1 - feedback))
            rates[2 + side] = min(max(second * agents / first**2 - 1, 0.01), 4.0)
