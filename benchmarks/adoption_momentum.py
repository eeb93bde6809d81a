"""What seeding plans promise where adoption speeds up, against worlds with known causes."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import netsway as ns
from benchmarks.adoption_cases import hidden_ties
from benchmarks.measure import Table, judged
from benchmarks.trials import trials_by_kind

STEPS, FIRST = 20, 0.04  # Of a recorded run: its length, and the share who begin it.


class World(NamedTuple):
    """A rate is speed × ((1 + hastened × z) × (base + tie × adopted sources) + crowd × z).

    z is the share who have adopted, or if `dated`, the step over `STEPS`. Speeds of runs have the
    deviation `variation`, and faster runs begin with more adopters.
    """

    tie: float
    base: float = 0.002
    hastened: float = 0.0
    crowd: float = 0.0
    dated: bool = False
    variation: float = 0.0

    def speeds(self, runs: int, rng: np.random.Generator) -> np.ndarray:
        spread = self.variation**2 + 1e-12
        return rng.gamma(1 / spread, spread, (runs, 1))

    def follow(self, ties, adopted, steps, speeds, rng, since=0) -> np.ndarray:
        """Return 0 or 1 by run, step and agent, from those who had `adopted` at step `since`."""
        panel, left, ties = [adopted], rng.exponential(size=adopted.shape), csr_array(1.0 * ties)
        for step in range(since, since + steps):
            now = panel[-1]
            z = (step + 1) / STEPS if self.dated else now.mean(axis=1, keepdims=True)
            rates = (1 + self.hastened * z) * (self.base + self.tie * (now @ ties))
            left -= speeds * (rates + self.crowd * z)
            panel.append(now | (left < 0))
        return np.stack(panel, axis=1).astype(np.int8)

    def study(
        self, agents: int, runs: int, rng: np.random.Generator, steps=STEPS, **options
    ) -> tuple:
        """Return the ties, a panel, the runs' speeds, and the network inferred with a roster."""
        ties, speeds = hidden_ties(agents, rng) > 0, self.speeds(runs, rng)
        panel = self.follow(ties, rng.random((runs, agents)) < FIRST * speeds, steps, speeds, rng)
        listed = pd.DataFrame(np.argwhere(ties), columns=["source", "target"])
        return ties, panel, speeds, ns.infer(ns.Observations(panel), candidates=listed, **options)

    def gain(self, ties, adopted, seeds, steps, speeds, since=0) -> float:
        """Return the share that these seeds add, in runs of these speeds with the same luck."""

        def reached(start: np.ndarray) -> float:
            starts, rng = np.tile(start > 0, (len(speeds), 1)), np.random.default_rng(0)
            return self.follow(ties, starts, steps, speeds, rng, since)[:, -1].mean()

        return reached(adopted + seeds) - reached(adopted)


WORLDS = {
    "Every rate, with the share": World(0.02, hastened=10),
    "The baseline, with the share": World(0.08, crowd=0.15),
    "Every rate, with the date": World(0.03, 0.003, hastened=4, dated=True),
    "The baseline, with the date": World(0.08, crowd=0.06, dated=True),
    "Every rate, with the date; runs differ": World(0.03, 0.003, 4, dated=True, variation=0.6),
    "Nothing; runs differ": World(0.07, 0.005, variation=0.6),
    "Nothing": World(0.07, 0.005),
}
DESIGNS = {"40 runs of 60": (60, 40, 2), "1 run of 600": (600, 1, 5)}  # Agents, runs and seeds.
PLANS = {"New run, 4 steps": (0, 4), "New run, 12 steps": (0, 12), "From step 8, 6 steps": (8, 6)}
_MOST = 1.25  # Where nothing rises, single tables are off by up to this factor.
_PEOPLE = 120_000  # In all the runs behind a real gain, whose error is then about 3%.


def promises(kind: tuple[str, str], seed: list[int]) -> list[tuple[float, bool]]:
    """Return for each plan its promised over its real gain, and whether its interval holds that."""
    world, (agents, runs, seeds) = WORLDS[kind[0]], DESIGNS[kind[1]]
    ties, panel, speeds, net = world.study(agents, runs, rng := np.random.default_rng(seed))
    found, count = [], _PEOPLE // agents
    run = np.argsort(speeds[:, 0])[runs // 2]
    for since, steps in PLANS.values():
        past = ns.Observations(panel[run, None, : since + 1]) if since else None
        plan = ns.plan(net, past, goal=1, cap=1, contacts=seeds, horizon=steps)
        own = np.full((count, 1), speeds[run]) if since else world.speeds(count, rng)
        adopted = panel[run, since] * (since > 0)
        real = world.gain(ties, adopted, plan.spend[0].to_numpy(), steps, own, since)
        found.append((plan.gain / real, plan.gain_low <= real <= plan.gain_high))
    return found


def momentum(seed: int, tables: int = 3) -> Table:
    kinds = [
        (name, design)
        for design, (_, runs, _) in DESIGNS.items()
        for name, world in WORLDS.items()
        if runs > 1 or not world.variation
    ]
    lines = []
    for kind, found in trials_by_kind(promises, kinds, ([seed, k] for k in range(tables))).items():
        ratios, held = np.transpose(found)
        middle = np.median(ratios, axis=1)
        checks = {"promise": middle.max() <= _MOST}
        cells = [*(f"{ratio:.2f}" for ratio in middle), f"{held.sum():.0f} of {held.size}"]
        lines.append([*kind, *cells, judged(checks)])
    header = ["What rises", "Table", *PLANS, "Intervals that hold", "Result"]
    note = (
        f"Promised over real gain: medians of {tables} tables of {STEPS} steps with a roster. "
        f"The target is at most {_MOST}. One run cannot show that seeds hasten it, so there the "
        "promise is meant to fall short."
    )
    return Table("Momentum", header, lines, note)
