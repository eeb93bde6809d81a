"""Adoption on a tiny network by enumeration of every history: the twin of the compiled walks."""

from collections import defaultdict
from itertools import product

import numpy as np

import netsway as ns


def tiny(seed, agents=5, **options):
    """Return a dense network, so that it has loops, with chances up to 0.6."""
    rng = np.random.default_rng(seed)
    weights = rng.uniform(0.05, 0.6, (agents, agents)) * (rng.random((agents, agents)) < 0.45)
    return ns.Network.from_scipy(weights * (1 - np.eye(agents)), dynamics="adoption", **options)


def _branches(worlds, chances_of):
    """A world gives each agent's age as an adopter, or None."""
    after = defaultdict(float)
    for ages, weight in worlds.items():
        options = [
            [(age, 1.0)] if age is not None else [(a, p) for a, p in [(0, c), (None, 1 - c)] if p]
            for age, c in zip(ages, chances_of(ages), strict=True)
        ]
        for picks in product(*options):
            after[tuple(age for age, _ in picks)] += weight * np.prod([p for _, p in picks])
    return after


def path(net, ages, spends, speed=1.0, factors=lambda step, share: (1, 1)):
    """Return the chances of having adopted just after each step's spend, from step 0.

    `factors` gives those on the baselines and on the ties, in the step after the one given.
    """
    weights, rule = net.ties.toarray(), net.contagion
    oldest = rule.latency + (rule.contagious if rule.ends else 0)

    def chances(ages):
        alone, tied = factors(len(found) - 1, np.mean([a is not None for a in ages]))
        active = [-1 if a is None else a - rule.latency for a in ages]
        power = [rule.fading**a if 0 <= a < rule.contagious else 0 for a in active]
        return (
            1 - ((1 - net.base) ** alone * np.prod((1 - weights) ** power, axis=1) ** tied) ** speed
        )

    worlds, found = {tuple(ages): 1.0}, []
    for step, spend in enumerate(spends):
        if step:
            moved = defaultdict(float)
            for before, weight in worlds.items():
                for after, chance in _branches({before: weight}, chances).items():
                    pairs = zip(before, after, strict=True)
                    moved[tuple(b if a is None else min(a + 1, oldest) for a, b in pairs)] += chance
            worlds = moved
        worlds = _branches(worlds, lambda _, spend=spend: spend)
        found.append(sum(w * np.array([a is not None for a in k]) for k, w in worlds.items()))
    return np.array(found)


def reach(net, spend, steps):
    """Return the expected adopters `steps` after one spend, where nobody had adopted."""
    size = len(net.agents)
    return path(net, [None] * size, [spend, *np.zeros((steps, size))])[-1].sum()
