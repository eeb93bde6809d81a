"""Friends who are alike pass for influence, unless the timing is tested."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import netsway as ns
from benchmarks.effect_cases import School


def alike_friends(
    seed: int, effect: float = 0.0, spread: float = 1.0, mutual: bool = False, people: int = 600
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return adoptions and ties in villages of 60, where friends share a hidden readiness.

    `spread` is the standard deviation of its log.
    """
    rng, size = np.random.default_rng(seed), 60
    trait = rng.normal(size=people)
    source = School(size=size)._friends(trait, rng)
    ties = csr_array((np.ones(len(source)), (np.arange(people).repeat(4), source)), (people,) * 2)
    ties = ties.maximum(ties.T) if mutual else ties
    alone, adopted = 0.04 * np.exp(spread * trait - spread**2 / 2), np.full(people, np.nan)
    for step in range(10):
        done = np.isfinite(adopted)
        chance = alone + effect * (ties @ done) / ties.sum(axis=1)
        adopted[~done & (rng.random(people) < chance)] = step
    table = {"agent": range(people), "village": np.arange(people) // size, "adopted": adopted}
    target, source = ties.nonzero()
    return pd.DataFrame(table | {"trait": trait}), pd.DataFrame(
        {"source": source, "target": target}
    )


def kinds(effect):
    return {getattr(note, "kind", "") for note in effect.notes}


@pytest.mark.parametrize("mutual", [False, True])
def test_friends_who_are_alike_are_no_contagion_and_contagion_is(mutual):
    def effects(**world):
        cases = (alike_friends(seed, mutual=mutual, **world) for seed in range(8))
        return [ns.peer_effect(*case, workers=1) for case in cases]

    assert sum(effect.finding == "found" for effect in effects(effect=0.15, spread=0)) >= 6
    alike = effects()
    assert sum(effect.finding == "found" for effect in alike) <= 1
    assert sum("alike-friends" in kinds(effect) for effect in alike) >= 6


def test_infer_tells_contagion_among_alike_friends_from_their_likeness():
    for effect, finding in ((0, "unclear"), (0.2, "found")):
        people, ties = alike_friends(0, effect)
        assert ns.infer(ns.read(people.drop(columns="trait")), candidates=ties).finding == finding
