"""Simulate the noisy voter model: one long run, or a large ensemble packed as bits."""

from collections.abc import Callable, Hashable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from netsway.arrays import Array, Matrix, Vector, Words
from netsway.data.names import by_agent, locate
from netsway.data.observations import Observations
from netsway.errors import NetswayError
from netsway.model.checks import check_shares, whole_number
from netsway.model.network import Network
from netsway.runtime.memory import require_memory
from netsway.runtime.pool import Pool
from netsway.simulation.graphs import Seed
from netsway.simulation.voter_kernels import ONE, Electorate, run_many, run_one

_FEW_RUNS = 8  # Below this, a byte for each vote is smaller than a word for every 64.
_BLOCK_WORDS = 8  # One cache line, so that threads seldom write to the same one.
_MOST_JOBS = 16  # Each takes many blocks, so that handing out jobs costs little.
_RULE_GRID = 55440  # Divisible by 1 to 12, so that thresholds such as 1/2 or 2/3 are met exactly.


def simulate_voter(
    net: Network,
    steps: int,
    *,
    runs: int = 1,
    start: ArrayLike | None = None,
    seed: Seed = 0,
    noise: ArrayLike | None = None,
    rule: Callable[[float], float] | None = None,
    forced: Mapping[Hashable, int] | pd.Series | None = None,
    warmup: int = 0,
    workers: int | None = None,
) -> Observations:
    """Return `steps` samples of each of `runs` independent runs. All agents move at once.

    start: each agent's chance of a 1, or an array (runs, agents). By default, fair coins.
    noise: replaces the network's noise: one number, or one per transition, warm-up included.
    rule: replaces f(ρ) = (1 - 2ε) ρ + ε, where ρ is the weighted share of sources who vote 1.
    forced: agent -> vote, held from the start on.
    warmup: transitions made before sample 0.
    """
    steps, runs = whole_number(steps, "steps"), whole_number(runs, "runs")
    warmup = whole_number(warmup, "warmup", 0)
    agents, words = len(net.agents), -(-runs // 64)
    size = steps * agents * (runs if runs < _FEW_RUNS else 8 * words) + 4 * (warmup + steps)
    require_memory(size, "this simulation", "Ask for fewer steps or runs.")
    held = _forced_votes(net.agents, forced)
    model = _electorate(net, ~np.isnan(held), rule, noise, warmup + steps - 1)
    chances = np.where(model.forced, held, _start_chances(net.agents, start, runs))
    rng = np.random.default_rng(seed)
    if runs < _FEW_RUNS:
        samples = np.empty((runs, steps, agents), np.int8)
        with Pool((model, chances, samples), workers) as pool:
            pool.map(_single_run, list(enumerate(rng.spawn(runs))))
        return Observations(samples, period=net.period).replace(agents=net.agents)
    bits = np.empty((steps, agents, words), np.uint64)
    # A block's seed depends on its place alone, so the number of workers changes nothing.
    firsts = range(0, words, _BLOCK_WORDS)
    jobs = min(len(firsts), _MOST_JOBS)
    entropy = int(rng.integers(1 << 63))
    with Pool((model, chances, bits, entropy), workers) as pool:
        pool.map(_block_of_runs, [firsts[k::jobs] for k in range(jobs)], "Simulating")
    bits[:, :, -1] &= np.uint64((1 << (runs - 1) % 64 + 1) - 1)
    return Observations.from_bits(
        bits, steps=steps, runs=runs, agents=net.agents, period=net.period
    )


def _forced_votes(agents: pd.Index, forced: Mapping[Hashable, int] | pd.Series | None) -> Vector:
    """Return each agent's forced vote, or NaN where the agent is free."""
    held = np.full(len(agents), np.nan)
    if forced is None:
        return held
    if not isinstance(forced, Mapping | pd.Series) or any(
        vote not in (0, 1) for _, vote in forced.items()
    ):
        raise NetswayError("forced must give a vote of 0 or 1 by agent, such as {'Ana': 1}.")
    votes = dict(forced.items())
    held[locate(agents, list(votes), "forced")] = list(votes.values())
    return held


def _single_run(
    shared: tuple[Electorate, Matrix, Array], job: tuple[int, np.random.Generator]
) -> None:
    (model, chances, samples), (run, rng) = shared, job
    votes = rng.random(chances.shape[1]) < chances[run % len(chances)]
    run_one(model, votes.view(np.uint8), rng, samples[run])


def _block_of_runs(shared: tuple[Electorate, Matrix, Words, int], firsts: range) -> None:
    model, chances, bits, entropy = shared
    _, agents, words = bits.shape
    coins = bool((chances == 0.5).all())
    for first in firsts:
        rng = np.random.Generator(np.random.SFC64([entropy, first]))
        runs = 64 * min(_BLOCK_WORDS, words - first)
        random_words = rng.bit_generator.random_raw
        if coins:
            votes = np.unpackbits(random_words((agents, runs // 64)).view(np.uint8), axis=1)
        else:
            own = chances.take(64 * first + np.arange(runs), axis=0, mode="clip").T
            votes = np.ascontiguousarray(rng.random((agents, runs)) < own, np.uint8)
        run_many(model, votes, random_words((3, runs // 2)), bits, first)


def _start_chances(agents: pd.Index, start: ArrayLike | None, runs: int) -> Matrix:
    if start is not None and np.ndim(start) == 2:
        chances = np.asarray(start, float)
        if chances.shape not in ((runs, len(agents)), (1, len(agents))):
            raise NetswayError(
                f"start has shape {chances.shape}. Give one row for each of the {runs} runs, "
                f"and one column for each of the {len(agents)} agents."
            )
    else:
        chances = by_agent(agents, 0.5 if start is None else start, "start")[None]
    chances = np.where(np.isnan(chances), 0.5, chances)
    return _chances(chances, "start", "Give votes of 0 or 1, or chances in between.")


def _chances(values: ArrayLike, name: str, remedy: str, most: float = 1.0) -> Array:
    try:
        values = np.asarray(values, float)
    except (TypeError, ValueError):
        raise NetswayError(f"{name} is not numeric. {remedy}") from None
    wrong = values[~((values >= 0) & (values <= most))]
    if wrong.size:
        raise NetswayError(f"{name} has the value {wrong[0]:g}, outside 0 to {most:g}. {remedy}")
    return values


def _electorate(
    net: Network,
    forced: Array,
    rule: Callable[[float], float] | None,
    noise: ArrayLike | None,
    transitions: int,
) -> Electorate:
    """Split the network into its noise, and the noiseless shares that make up ρ."""
    if net.signed or net.lags:
        raise NetswayError("These voters have negative or delayed ties. Use simulate instead.")
    check_shares(net.agents, 1 - net.self_weight, net.dynamics)
    # The noise is the part of an anchor that pushes both ways alike.
    view = net.view.clip(0, 1)
    own_noise = net.anchor * np.minimum(view, 1 - view)
    scale = 1 / np.maximum(1 - 2 * own_noise, 1e-12)
    base = _whole((net.anchor * view - own_noise) * scale)
    openness = _whole(net.openness * scale)
    ties = sparse.csr_array(sparse.diags_array(scale) @ net.ties)
    ties.data = _whole(ties.data)
    stubborn = _whole((net.anchor - 2 * own_noise) * scale)
    rest = ONE - ties.sum(axis=1) - openness - stubborn
    shares = sparse.csr_array(ties + sparse.diags_array(rest, dtype=np.int32))
    loudness = net.loudness if openness.any() else net.loudness[:0]
    crowd = np.diff(np.rint(ONE * np.cumsum(loudness)), prepend=0)
    step_noise = _chances(0 if noise is None else noise, "noise", "0.5 is a fair coin.", 0.5)
    if step_noise.shape not in ((), (transitions,)):
        raise NetswayError(
            f"noise has {step_noise.size} values. Give one, or one for each of the "
            f"{transitions} transitions (warmup + steps - 1)."
        )
    return Electorate(
        offsets=shares.indptr.astype(np.uint32),
        sources=shares.indices.astype(np.uint32),
        shares=shares.data.astype(np.int32),
        base=base,
        openness=openness,
        crowd=crowd.astype(np.int32),
        forced=forced,
        rule=_tabulate(rule),
        agent_noise=(own_noise * (noise is None and rule is None)).astype(np.float32),
        step_noise=np.full(transitions, step_noise, np.float32),
    )


def _tabulate(rule: Callable[[float], float] | None) -> Array:
    if rule is None:
        return np.empty(0, np.int32)
    remedy = "Give a function from a share of votes to a chance, such as `lambda rho: rho**2`."
    if not callable(rule):
        raise NetswayError(f"rule is {rule!r}. {remedy}")
    table = [rule(share) for share in np.arange(_RULE_GRID + 1) / _RULE_GRID]
    return _whole(_chances(table, "rule", remedy))


def _whole(shares: Vector) -> Array:
    return (shares * ONE).astype(np.int32)
