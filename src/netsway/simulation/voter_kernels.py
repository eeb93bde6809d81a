"""The voter model's inner loops: one for a block of runs side by side, one for a single run."""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Words
from netsway.runtime.jit import exact_kernel

# Shares are whole multiples of 1/ONE and sum exactly, so that a consensus stays a consensus.
ONE = 1 << 30
_UNIT = np.float32(1 / ONE)
_RANDOM_UNIT = np.float32(2.0**-24)


class Electorate(NamedTuple):
    """ρ_i = (base_i + Σ_j share_ij x_j + openness_i Σ_j crowd_j x_j) / ONE.

    The chance of a 1 is (1 - 2ε) rule(ρ) + ε, with ε = agent_noise_i + step_noise_t.
    The shares are CSR rows that include self-ties. An empty `rule` is the identity.
    """

    offsets: Array
    sources: Array
    shares: Array
    base: Array
    openness: Array
    crowd: Array
    forced: Array
    rule: Array
    agent_noise: Array
    step_noise: Array


@exact_kernel
def run_many(model: Electorate, votes: Array, seeds: Words, bits: Words, first: int) -> None:
    """Advance `votes` (agents, runs), and pack the last samples into `bits` from word `first`.

    A column of `seeds` is an SFC64 generator, and the halves of its draws serve two runs.
    Every innermost loop goes along the runs, so that it becomes vector instructions.
    """
    agents, runs = votes.shape
    lanes = np.uint64(runs)  # An unsigned index spares the test for a negative one.
    a, b, c, counter = seeds[0], seeds[1], seeds[2], np.uint64(0)
    draws = np.empty(runs // 2, np.uint64)
    halves = draws.view(np.uint32)
    following = votes.copy()
    total = np.empty(runs, np.int32)
    crowd = np.empty(runs, np.int32)
    transitions = len(model.step_noise)
    skipped = transitions + 1 - len(bits)
    for step in range(transitions + 1):
        if step >= skipped:
            octets = votes.view(np.uint64)
            for i in range(agents):
                for word in range(runs // 64):
                    packed = np.uint64(0)
                    for k in range(8):
                        # The product gathers the low bits of eight bytes in the top byte.
                        gathered = octets[i, 8 * word + k] * np.uint64(0x0102040810204080)
                        packed |= (gathered >> np.uint64(56)) << np.uint64(8 * k)
                    bits[step - skipped, i, first + word] = packed
        if step == transitions:
            break
        for r in range(lanes):
            crowd[r] = 0
        for j in range(len(model.crowd)):
            share = model.crowd[j]
            for r in range(lanes):
                crowd[r] += share if votes[j, r] else 0
        for i in range(agents):
            if model.forced[i]:
                continue
            base, openness = model.base[i], np.int64(model.openness[i])
            for r in range(lanes):
                total[r] = base
            if openness:
                for r in range(lanes):
                    total[r] += openness * crowd[r] >> 30
            for tie in range(model.offsets[i], model.offsets[i + 1]):
                j, share = model.sources[tie], model.shares[tie]
                for r in range(lanes):
                    total[r] += share if votes[j, r] else 0
            if len(model.rule):
                for r in range(lanes):
                    total[r] = model.rule[(total[r] * (len(model.rule) - 1) + ONE // 2) >> 30]
            noise = model.agent_noise[i] + model.step_noise[step]
            slope = np.float32(1 - 2 * noise) * _UNIT
            counter += np.uint64(1)
            for r in range(len(draws)):
                y, z = b[r], c[r]
                draws[r] = draw = a[r] + y + counter
                a[r] = y ^ (y >> 11)
                b[r] = z + (z << 3)
                c[r] = ((z << 24) | (z >> 40)) + draw
            for r in range(lanes):
                uniform = np.float32(np.int32(halves[r] >> 8)) * _RANDOM_UNIT
                following[i, r] = uniform < noise + slope * np.float32(total[r])
        votes, following = following, votes


@exact_kernel
def run_one(model: Electorate, votes: Array, rng: np.random.Generator, samples: Array) -> None:
    """Advance one run from `votes`, and write its last samples to `samples` (time, agents)."""
    # One running sum over all ties has no branch that depends on an agent's number of sources.
    running = np.zeros(len(model.sources) + 1, np.int64)
    transitions = len(model.step_noise)
    skipped = transitions + 1 - len(samples)
    for step in range(transitions + 1):
        if step >= skipped:
            for i in range(len(votes)):
                samples[step - skipped, i] = votes[i]
        if step == transitions:
            break
        crowd = so_far = 0
        for j in range(len(model.crowd)):
            crowd += model.crowd[j] * votes[j]
        for tie in range(len(model.sources)):
            so_far += model.shares[tie] * votes[model.sources[tie]]
            running[tie + 1] = so_far
        for i in range(len(votes)):
            if model.forced[i]:
                continue
            total = running[model.offsets[i + 1]] - running[model.offsets[i]]
            total += model.base[i] + (model.openness[i] * crowd >> 30)
            if len(model.rule):
                total = model.rule[(total * (len(model.rule) - 1) + ONE // 2) >> 30]
            noise = model.agent_noise[i] + model.step_noise[step]
            votes[i] = rng.random() < noise + (1 - 2 * noise) * (total / ONE)
