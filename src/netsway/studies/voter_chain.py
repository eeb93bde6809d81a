"""The voter paper's one-way chain, whose first agent is held at 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import eye_array

from netsway.arrays import Vector
from netsway.information.delayed import delayed_information
from netsway.model.network import Network
from netsway.runtime.pool import Pool
from netsway.simulation.voter import simulate_voter
from netsway.studies.voter_moments import steady_moments

LENGTH = 50
NOISES = (0.005, 0.01, 0.02, 0.03, 0.05)
SOURCE, FARTHEST = 20, 12  # Information is followed from this agent, over this many links.


@dataclass(frozen=True, eq=False)
class ChainResult:
    """The chance of a 1 by agent, and the information by distance, with a column for each noise."""

    exact: pd.DataFrame
    simulated: pd.DataFrame
    information: pd.DataFrame
    table: pd.DataFrame
    lines: pd.DataFrame  # The straight lines that best give the exact λ from 1/ℓ.


def chain_network(length: int, noise: float, self_ties: bool = True) -> Network:
    """Return voters who each weigh the agent before them, and with `self_ties` themselves alike."""
    graph = self_ties * eye_array(length) + eye_array(length, k=1)
    return Network.from_scipy(graph, dynamics="voter", noise=noise)


def study_chain(seed: int, runs: int, workers: int | None, client: Any) -> ChainResult:
    """Measure the profile π_i = ½ + ½ exp(-i / ℓ), and the decay of information, exp(-λ d)."""
    with Pool((seed, runs), workers, client) as pool:
        profiles, decays = zip(*pool.map(_measure, NOISES, "Voter chain"), strict=True)
    noise, distances = np.array(NOISES), np.arange(1, FARTHEST + 1)
    rate = np.log((1 + 2 * noise) / (1 - 2 * noise))
    exact = pd.DataFrame(0.5 + 0.5 * np.exp(-np.outer(np.arange(LENGTH), rate)), columns=noise)
    simulated = pd.DataFrame(np.transpose(profiles), columns=noise)
    information = pd.DataFrame(np.transpose(decays), distances, noise)
    table = {
        "noise": noise,
        "published 1/ℓ": rate,
        "measured 1/ℓ": [_decay_rate(2 * profile - 1) for profile in profiles],
        "worst gap in profile": (simulated - exact).abs().max().to_numpy(),
        "information decay λ": [_decay_rate(decay) for decay in decays],
    }
    lines = []
    for name, self_ties in (("exact λ", True), ("exact λ, no self-ties", False)):
        table[name] = decay = np.array([_exact_decay(each, self_ties) for each in NOISES])
        line = np.polyfit(rate, decay, 1)
        lines.append((name, *line, np.abs(np.polyval(line, rate) - decay).max()))
    fitted = pd.DataFrame(lines, columns=["decay", "slope", "offset", "worst gap"])
    return ChainResult(exact, simulated, information, pd.DataFrame(table), fitted)


def _exact_decay(noise: float, self_ties: bool) -> float:
    moments = steady_moments(chain_network(LENGTH, noise, self_ties), held=0)
    decay = [moments.information(d)[SOURCE, SOURCE + d] for d in range(1, FARTHEST + 1)]
    return _decay_rate(np.array(decay))


def _measure(shared: tuple[int, int], noise: float) -> tuple[Vector, Vector]:
    seed, runs = shared
    net, rng = chain_network(LENGTH, noise), np.random.default_rng([seed, NOISES.index(noise)])
    # A vote moves one link every two steps, on average.
    data = simulate_voter(net, FARTHEST + 1, runs=runs, seed=rng, forced={0: 1}, warmup=4 * LENGTH)
    assert data.bits is not None
    profile = np.bitwise_count(data.bits[0]).sum(axis=1) / runs
    distances = range(1, FARTHEST + 1)
    decay = [delayed_information(data, d, at=0).iloc[SOURCE, SOURCE + d] for d in distances]
    return profile, np.array(decay)


def _decay_rate(values: Vector) -> float:
    """Fit exp(-rate · k). Small values are noisy in logarithm, so they weigh less."""
    kept = np.flatnonzero(values > 0)
    return float(-np.polyfit(kept, np.log(values[kept]), 1, w=values[kept])[0])
