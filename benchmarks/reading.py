"""Reading and writing tables, and preparing observations for inference."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measure import Row, best_time
from netsway import Observations, read
from netsway.data.files import read_table, write_table
from netsway.data.read import read_groups


def write_long(path: Path, steps: int, agents: int, seed: int, named: bool) -> None:
    """Write numbered agents with yes/no opinions, or names and dates with continuous ones."""
    rng = np.random.default_rng(seed)
    times = (
        pd.date_range("2000-01-01", periods=steps).strftime("%Y-%m-%d") if named else range(steps)
    )
    names = [f"user{k}" if named else str(k) for k in range(agents)]
    answers = np.array([f"{k / 1e4:.4f}" for k in range(10_000)] if named else ["0", "1"], object)
    with path.open("w") as file:
        file.write("time,agent,opinion\n")
        for time in times:
            rows = map(",".join, zip(names, rng.choice(answers, agents), strict=True))
            file.write(f"{time}," + f"\n{time},".join(rows) + "\n")


def run(seed: int) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for named, kind in ((True, "names, dates and decimals"), (False, "whole numbers")):
            write_long(path, 10_000, 1_000, seed, named)
            bare = best_time(partial(pd.read_csv, path), repeats=2)
            ours = best_time(partial(read, path), repeats=2)
            yield Row(
                f"`read`, long CSV of 10 million rows: {kind}",
                f"{ours:.2f} s, {ours / bare:.2f} times `pandas.read_csv`",
                "1.5 times",
                ours <= 1.5 * bare,
            )
        write_long(path, 1_000, 1_000, seed, named=True)
        write_table(pd.read_csv(path).sample(frac=0.9, random_state=seed), path)
        bare, ours = (best_time(partial(reader, path)) for reader in (pd.read_csv, read))
        yield Row(
            "`read`, 900,000 shuffled rows with gaps",
            f"{ours:.2f} s, {ours / bare:.2f} times `pandas.read_csv`",
        )
        for agents in (100, 1_000):
            yield from _at_size(path, agents, np.random.default_rng(seed))


def _at_size(path: Path, agents: int, rng: np.random.Generator) -> Iterator[Row]:
    def timed(job, call):
        return Row(f"{job}, {agents:,} agents, 500 steps", f"{best_time(call, 2) * 1e3:.3g} ms")

    states = rng.integers(0, 2, (500, agents)).astype(float)
    data = Observations(states)
    table = data.to_frame()
    yield timed("`Observations` from an array", partial(Observations, states))
    yield timed("`bit_pairs`", data.bit_pairs)
    yield timed("`to_frame`", data.to_frame)
    yield timed("`write_table`", partial(write_table, table, path))
    yield timed("`read`, long", partial(read, path))
    yield timed("`read_table`", partial(read_table, path))
    write_table(table.assign(group=table["agent"] % 10), path)
    yield timed("`read_groups`, 10 groups", partial(read_groups, path, "group"))
    write_table(pd.DataFrame(states).rename_axis("time"), path)
    yield timed("`read`, wide", partial(read, path))
