"""Reading tables, and preparing observations for inference."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measure import Row, best_time
from netsway import NetswayError, Observations, read
from netsway.data.files import write_table
from netsway.data.screening.constant import constant_answers
from netsway.data.screening.departures import departed
from netsway.data.screening.scales import other_scale
from netsway.data.screening.values import screen_values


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
        yield from _awkward(path, np.random.default_rng(seed))


def _awkward(path: Path, rng: np.random.Generator) -> Iterator[Row]:
    """Time a log, a refusal, and the screening that every fit goes through."""
    rows = 1_000_000
    columns = {"time": rng.random(rows), "agent": rng.integers(0, 20_000, rows)}
    write_table(pd.DataFrame(columns | {"opinion": rng.integers(0, 4, rows)}), path)
    took = best_time(partial(read, path), repeats=2)
    yield Row(
        "`read`, a log of a million posts by 20,000 people", f"{took:.2f} s", "3 s", took <= 3
    )

    def refuse() -> None:
        with suppress(NetswayError):
            read(path)

    path.write_text("\n".join([",".join(["7"] * rows)] * 3))
    took = best_time(refuse, repeats=2)
    yield Row("Refusing a CSV of a million columns", f"{took:.2f} s", "1 s", took <= 1)
    answers = rng.normal(size=(500, 50))

    def screen() -> None:
        data = screen_values(Observations(answers)).data
        other_scale(data), departed(data), constant_answers(data)

    took = best_time(screen) * 1e3
    yield Row(
        "Screening answers and people, 50 agents, 500 steps", f"{took:.2f} ms", "1 ms", took <= 1
    )
