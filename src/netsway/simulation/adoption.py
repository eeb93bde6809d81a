"""Simulate cascades, and return them as events."""

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix
from netsway.data.adoptions import with_events
from netsway.data.events import Events
from netsway.data.observations import Observations
from netsway.model.cascades.spread import Spread, run_keys
from netsway.model.network import Network
from netsway.runtime.memory import require_memory
from netsway.runtime.pool import Pool

_PILOT = 8  # Runs that show how large the rest will be.
_BLOCK = 500_000  # Events. Fewer are not worth a thread.


def simulate_adoption(
    net: Network, steps: int, moves: int, runs: int, states: Matrix | None, rng: np.random.Generator
) -> Observations:
    """Return `steps` samples, `moves` periods apart, from one state or one for each run.

    By default each run starts from one random adopter. Runs differ in speed as the network says.
    """
    keys, limit = run_keys(rng, runs), (steps - 1) * moves
    spread = Spread(net, np.zeros(net.width) if states is None else states[0])
    variation = spread.contagion.variation

    def recorded(one: Spread, block: Array) -> tuple[Indices, Array, Array]:
        return one.events(block, limit, readings=steps - 1)

    if states is not None and len(states) == 1 and not variation:
        found = [recorded(spread, keys[:_PILOT])]
        events = len(found[0][1]) / _PILOT * runs
        require_memory(40 * events, "this simulation", "Ask for fewer steps or runs.")
        with Pool(spread) as pool:
            blocks = np.array_split(keys[_PILOT:], int(events // _BLOCK) + 1)
            found += pool.map(recorded, blocks)
    else:
        found = []
        for run in range(runs):
            state = np.zeros(net.width) if states is None else states[run % len(states)].copy()
            if states is None:
                state[rng.integers(spread.size)] = 1
            if variation and not state[-1]:
                state[-1] = np.log(rng.gamma(variation**-2, variation**2) + 1e-300)
            found.append(recorded(spread.from_state(state), keys[run : run + 1]))
    return with_events(
        Observations,
        _joined(found, moves),
        np.zeros(runs),
        np.full(runs, steps),
        moves * net.period,
        agents=net.agents,
        runs=pd.RangeIndex(runs),
    )


def _joined(found: list[tuple[Indices, Array, Array]], moves: int) -> Events:
    starts, agents, times = zip(*found, strict=True)
    sizes, step = np.concatenate([np.diff(part) for part in starts]), np.concatenate(times)
    step = -(-step // moves) if moves > 1 else step
    run = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    return Events(run, np.concatenate(agents), step, step)
