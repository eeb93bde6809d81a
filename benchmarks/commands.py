"""A command as a whole process, what `infer` does around the fit, and a large report."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import pandas as pd

import netsway as ns
from benchmarks import town_cases, vote_cases
from benchmarks.measure import Row, across, best_time, headline
from benchmarks.rivers import rivers
from benchmarks.trials import trials_by_kind
from benchmarks.trust_cases import overlap, pairs
from netsway.data.files import write_table
from netsway.inference.infer import fit_network
from netsway.inference.options import FitOptions
from netsway.simulation.cases import linear_case, voter_case

WORLDS = 12
REPEATS = 7
HERE = Path(__file__).parent
INFER = ("-m", "netsway", "infer")


class Process(NamedTuple):
    seconds: float
    megabytes: float
    said: str  # On stderr.


def run(seed: int) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        yield from _processes(Path(name), seed)
        yield _default_fit(seed)
        yield from _time_scale(seed)
        yield _report(Path(name), seed)


def process(folder: Path, *arguments: str | Path, **variables: str) -> Process:
    """Run Python, which may cache its bytecode as an installed package's is."""
    environment = os.environ | variables | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-I", HERE / "launcher.py", sys.executable, *arguments]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )
    seconds, peak = map(float, done.stdout.split())
    return Process(seconds, peak / 1e6, done.stderr)


def _warm(folder: Path, repeats: int, *arguments: str | Path, **variables: str) -> Process:
    """Return the quickest run, after one that fills the caches."""
    process(folder, *arguments, **variables)
    return min(process(folder, *arguments, **variables) for _ in range(repeats))


def _first_run(folder: Path, job: str, table: str) -> Row:
    with TemporaryDirectory() as empty:
        seconds, _, said = process(folder, *INFER, table, NUMBA_CACHE_DIR=empty)
    return Row(job, f"{seconds:.1f} s", "10 s, saying why", seconds <= 10 and "Compiling" in said)


def _processes(folder: Path, seed: int) -> Iterator[Row]:
    write_table(ns.simulate(voter_case(50, seed), 2000, seed=seed).to_frame(), folder / "50.csv")
    job = "`netsway infer`, 50 agents"
    seconds, peak, _ = _warm(folder, REPEATS, *INFER, "50.csv")
    yield headline(Row(f"{job}, whole process", f"{seconds:.2f} s", "0.8 s", seconds <= 0.8))
    yield headline(_first_run(folder, f"{job}, first run", "50.csv"))
    yield headline(Row(f"{job}, peak memory", f"{peak:.0f} MB", "200 MB", peak <= 200))
    for name, cases in (("noisy", town_cases), ("sporadic", town_cases), ("flipped", vote_cases)):
        answers = ns.Observations(cases.town(name, seed, agents=50).answers)
        write_table(answers.to_frame(), folder / f"{name}.csv")
        yield _first_run(folder, f"{job}, first run, {name} answers", f"{name}.csv")

    seconds = _warm(folder, 3, "-m", "netsway", "--help").seconds
    yield Row("`netsway --help`", f"{seconds:.2f} s", "0.3 s", seconds <= 0.3)
    yield Row("`netsway demo`", f"{_warm(folder, 1, '-m', 'netsway', 'demo').seconds:.1f} s")


def _default_fit(seed: int) -> Row:
    """Time what `infer` does around the fit: screening, the time scale, and the look for change."""
    ratios = {}
    for name, net, steps in (
        ("voter (50; 500)", voter_case(50, seed), 500),
        ("linear (100; 300)", linear_case(100, seed), 300),
        ("voter (1,000; 10,000)", voter_case(1000, seed), 10_000),
    ):
        data = ns.simulate(net, steps, seed=seed)
        bare = best_time(partial(fit_network, data, FitOptions()))
        ratios[name] = best_time(partial(ns.infer, data)) / bare
    return across("`infer`'s time over the fit's", ratios, "{:.2f}", "1.5", lambda it: it <= 1.5)


def _river(joined: bool, seed: int) -> dict:
    table, ties = rivers(42, 90, seed, joined=joined)
    net = ns.infer(table)
    f1 = overlap(pairs(net.edges()), ties)
    return {"hours": 24 * net.period, "f1": f1, "found": net.finding == "found"}


def _time_scale(seed: int) -> Iterator[Row]:
    """Fit river gauges that are read every 15 minutes, with ties and with shared rain alone."""
    for joined, worlds in trials_by_kind(_river, (True, False), range(seed, seed + WORLDS)).items():
        fits, name = pd.DataFrame(worlds), "on one river" if joined else "that only share the rain"
        hours = " to ".join(f"{end:g}" for end in sorted({fits.hours.min(), fits.hours.max()}))
        measured = f"steps of {hours} h, found in {fits.found.sum()} of {WORLDS}"
        yield Row(f"42 gauges {name}, 90 days", measured + f", F1 {fits.f1.mean():.2f}" * joined)


def _report(folder: Path, seed: int) -> Row:
    plan = {"goal": 1, "budget": 100, "cap": 0.2, "campaigns": 5}
    page = ns.report(voter_case(10_000, seed), folder / "large.html", **plan)
    job, size = "`report` with a plan, 10,000 agents", page.stat().st_size / 1e6
    if (seconds := _opening(page)) is None:
        return Row(job, f"{size:.1f} MB; opening needs chromium and playwright", "5 MB", size < 5)
    measured = f"{size:.1f} MB; opens in {seconds:.2f} s"
    return Row(job, measured, "5 MB; 2 s", size < 5 and seconds <= 2)


def _opening(path: Path) -> float | None:
    """Return the seconds from asking for the page until it is painted."""
    if not (program := shutil.which("chromium")) or not find_spec("playwright"):
        return None
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=program, args=quiet).new_page()
        start = perf_counter()
        page.goto(path.as_uri())
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        return perf_counter() - start
