"""The closed loop: its excess over the known-graph optimum, and its time beside GLO's.

For one setting on fewer graphs: `python -m benchmarks.steering noisy 20`, or `excess("noisy", 20)`.
"""

import sys
from collections.abc import Iterator
from functools import partial

import pandas as pd

import netsway as ns
from benchmarks.measure import Row, best_time
from benchmarks.trials import trials_by_kind
from netsway.control.water_filling import water_fill
from netsway.runtime.pool import Pool
from netsway.studies.control import learning_seconds
from netsway.studies.control_trials import PAPER, Trial, control_benchmark

# By name: what the row says, the keywords of the benchmark, and the target for the mean.
SETTINGS = {
    "told": ("told the dynamics and the rate", {}, 0.003),
    "defaults": ("all defaults, in a 7 times finer time unit", {"told": False, "clock": 7}, 0.01),
    "noisy": ("told, observation noise 0.01", {"noise": 0.01}, 0.015),
    # The target is the excess of a learner that ignores the data.
    "blind": ("all defaults, observation noise 0.05", {"told": False, "noise": 0.05}, 0.11),
    "large": ("told, 60 agents, budget 12", {"agents": 60, "budget": 12}, 0.02),
}
WORST_TOLD = 0.025
GRAPHS = 100


def excess(name: str, graphs: int = GRAPHS, seed: int = 0, **changes) -> pd.Series:
    """Return each graph's excess in one of the `SETTINGS`; `changes` go to `control_benchmark`."""
    return control_benchmark(graphs=graphs, seed=seed, **SETTINGS[name][1] | changes)["ours"]


def _half(name: str, seed: int) -> pd.Series:
    return excess(name, GRAPHS // 2, seed)


def accuracy(name: str, found: pd.Series) -> Iterator[Row]:
    title, _, target = SETTINGS[name]
    mean, worst = found.mean(), found.max()
    yield Row(f"Mean excess, {title}", f"{mean:.4f}", f"{target}", bool(mean <= target))
    if name == "told":
        met = bool(worst <= WORST_TOLD)
        yield Row(f"Worst excess, {title}", f"{worst:.4f}", f"{WORST_TOLD}", met)


def speed(seed: int) -> Iterator[Row]:
    trial = Trial(PAPER, seed, graph=0)
    task = {"goal": 1, "budget": 3, "cap": 0.2, "campaigns": 5, "gap": 2}
    loop = partial(ns.steer, trial.net, start=trial.start, **task)
    ours = best_time(partial(loop, dynamics="consensus", rate=1))
    glo = best_time(partial(loop, method="glo", rate=1, planner=water_fill))
    measured = f"{ours:.3f} s (GLO {glo:.3f} s)"
    yield Row("`steer`, 15 agents, five campaigns", measured, "0.3 s", ours <= 0.3)

    glo, ours = learning_seconds(240, seed)
    measured = f"{ours:.2f} s (GLO {glo:.2f} s)"
    yield Row("One inference in the loop, 240 agents", measured, "5 s", ours <= 5)

    seconds = best_time(partial(water_fill, trial.net, trial.start, **task))
    yield Row("Water-filling, 15 agents, 3,876 splits", f"{1e3 * seconds:.1f} ms")

    def empty_pools() -> None:
        for _ in range(1000):
            with Pool() as pool:
                pool.map(lambda _, block: block, range(4))

    each = best_time(empty_pools)
    yield Row("Starting a pool of threads", f"{each:.3f} ms", "0.2 ms", each <= 0.2)


def run(seed: int) -> Iterator[Row]:
    for name, halves in trials_by_kind(_half, SETTINGS, (2 * seed, 2 * seed + 1)).items():
        yield from accuracy(name, pd.concat(halves))
    yield from speed(seed)


if __name__ == "__main__":
    print(*accuracy(sys.argv[1], excess(sys.argv[1], int(sys.argv[2]))), sep="\n")
