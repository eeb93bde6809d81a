"""Simulate opinions on a network, under any of its dynamics."""

import math
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.data.observations import Observations
from netsway.errors import NetswayError, Option
from netsway.model.checks import positive_number, require_network, whole_number
from netsway.model.flow import Flow
from netsway.model.network import Network
from netsway.model.parameters import Answers
from netsway.runtime.memory import require_memory
from netsway.simulation.adoption import simulate_adoption
from netsway.simulation.choices import recorded_words, simulate_choices
from netsway.simulation.graphs import Seed

_SINGLE_PRECISION_FROM = 100_000_000  # Opinions, which would take 800 MB as float64.
_VOTER_OPTIONS = ("noise", "rule", "forced", "warmup", "workers")


def simulate(
    net: Network,
    steps: int,
    *,
    runs: int = 1,
    start: object = None,
    period: object = None,
    seed: Seed = 0,
    observation_noise: float = 0.0,
    answered: float = 1.0,
    **options: Any,
) -> Observations:
    """Return `steps` samples of each of `runs` independent runs. Sample 0 is the start.

    start: opinions by agent, or an array (runs, agents); for yes/no dynamics, chances of a 1.
        By default, independent uniform opinions or fair coins. Adoption starts from one random
        adopter a run, and also takes `Observations` to continue.
    period: the time between samples, by default the network's own.
    observation_noise: the standard deviation of an error in each recorded opinion, or for yes/no
        dynamics the chance that it is recorded wrongly. It leaves the true opinions alone, and
        comes on top of the network's own noise in answers.
    answered: the chance that each answer is given. The others are missing.
    options: for `voter` only; see `simulate_voter`.
    """
    require_network(net, "simulate")
    steps, runs = whole_number(steps, "steps"), whole_number(runs, "runs")
    period = positive_number(net.period if period is None else net.span(period, "period"), "period")
    if observation_noise:
        positive_number(observation_noise, "observation_noise")
    if net.binary and (observation_noise or 0) > 0.5:
        raise NetswayError(
            f"observation_noise is {observation_noise:g}. For yes/no states it is the chance of a "
            "wrong record: give 0 to 0.5."
        )
    if positive_number(answered, "answered") > 1:
        raise NetswayError(f"answered is {answered:g}. Give a share of the answers, 1 at most.")
    try:
        rng = np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise NetswayError(f"seed is {seed!r}. Give a whole number, 0 or more.") from None
    # Shocks come at least once a network period, however rarely opinions are sampled.
    moves = math.ceil(period / net.period - 1e-9) or 1
    # Where votes are simply copied, compiled kernels move many runs at once.
    copied = (
        net.binary and net.dynamics.linear and not (net.signed or net.lags or net.dynamics.worded)
    )
    if unknown := options.keys() - set(_VOTER_OPTIONS if copied else ()):
        raise NetswayError(
            "{option} does not apply to this network, with {dynamics} dynamics. Leave it out; "
            "noise belongs to the network.",
            kind="unknown-option",
            option=Option(min(unknown)),
            dynamics=str(net.dynamics),
        )
    if net.dynamics.worded:
        data = simulate_choices(net, steps, moves, runs, start, rng)
        return recorded_words(data, observation_noise or 0.0, answered, rng)
    if net.dynamics.irreversible:
        if observation_noise or answered < 1:
            raise NetswayError(
                "Adoptions are simulated as they happen. Leave out {option}.",
                kind="unknown-option",
                option=Option("observation_noise" if observation_noise else "answered"),
            )
        if isinstance(start, Observations):
            return simulate_adoption(net, steps, moves, runs, net.state(start)[None], rng)
        given = _given(net, start, runs)
        states = None if given is None else net.lift(np.atleast_2d(given))
        return simulate_adoption(net, steps, moves, runs, states, rng)
    if copied:
        data = _simulate_voter(net, steps, moves, runs, _given(net, start, runs), rng, options)
        if not (observation_noise or net.answers or answered < 1):
            return data
        samples: Array = data.values.astype(np.int8).reshape(runs, steps, -1)
    else:
        samples = _run(net, steps, period, moves, runs, _given(net, start, runs), rng)
    if observation_noise or net.answers:
        answers = net.answers or Answers(np.zeros(len(net.agents)))
        for sample in samples.swapaxes(0, 1):
            sample[:] = answers.given(sample, net.binary, rng, observation_noise or 0.0)
    if answered < 1:
        samples = samples.astype(np.float32) if net.binary else samples
        for sample in samples.swapaxes(0, 1):
            sample[rng.random(sample.shape) >= answered] = np.nan
    return Observations(samples, period=period).replace(agents=net.agents)


def _given(net: Network, start: object, runs: int) -> Array | None:
    """Return the start as (agents,) or (runs, agents), if there is one."""
    if start is None:
        return None
    if isinstance(start, pd.DataFrame):
        rows = [row for _, row in start.iterrows()]
    elif isinstance(start, list | tuple | np.ndarray) and np.iterable(start) and len(start):
        rows = list(start) if np.iterable(start[0]) else [start]
    else:
        rows = [start]
    if len(rows) not in (1, runs):
        raise NetswayError(f"start has {len(rows)} rows for {runs} runs. Give one, or one a run.")
    starts = np.array([net.complete(row, "start") for row in rows])
    return starts[0] if len(rows) == 1 else starts


def _run(
    net: Network,
    steps: int,
    period: float,
    moves: int,
    runs: int,
    start: Array | None,
    rng: np.random.Generator,
) -> Array:
    shape, size = (runs, len(net.agents)), len(net.agents)
    cells = steps * math.prod(shape)
    kind = np.dtype("i1" if net.binary else "f8" if cells < _SINGLE_PRECISION_FROM else "f4")
    require_memory(cells * kind.itemsize, "this simulation", "Ask for fewer steps or runs.")
    samples = np.empty((runs, steps, shape[1]), kind)
    moves = moves if net.binary or net.news or net.noise.any() else 1
    move = net.dynamics.sampler(net, Flow(net).motion, period / moves, rng)
    opinions: Array = rng.random(shape)
    if net.binary:
        opinions = opinions < (0.5 if start is None else start)
    elif start is not None:
        opinions[:] = start
    samples[:, 0], state = opinions, net.lift(opinions)
    if net.news and start is None:  # A given start is a state without news, as in a forecast.
        spread = 1 / np.sqrt(1 - net.news.persistence**2)
        state[:, -len(spread) :] = spread * rng.standard_normal((runs, len(spread)))
    for step in range(1, steps):
        for _ in range(moves):
            state = move(state)
        samples[:, step] = state[:, :size]
    return samples


def _simulate_voter(
    net: Network,
    steps: int,
    moves: int,
    runs: int,
    start: Array | None,
    rng: np.random.Generator,
    options: dict[str, Any],
) -> Observations:
    from netsway.simulation.voter import simulate_voter

    data = simulate_voter(net, (steps - 1) * moves + 1, runs=runs, start=start, seed=rng, **options)
    if moves == 1:
        return data
    return data.select(rows=slice(None, None, moves)).replace(period=moves * net.period)
