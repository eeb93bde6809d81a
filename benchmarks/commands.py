"""Every command as a whole process, and the page at 10,000 agents."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from time import perf_counter

import netsway as ns
from benchmarks.measure import Row, best_time
from benchmarks.rivers import rivers
from netsway.data.files import write_table
from netsway.inference.infer import fit_network
from netsway.inference.options import FitOptions
from netsway.simulation.cases import linear_case, voter_case

STEPS, WORLDS = 2000, 12
PLAN = "--goal 1 --budget 3 --cap 0.2 --campaigns 5"
COMMANDS = (
    "infer {agents}.csv",
    "rank {agents}.csv",
    "communities {agents}.csv",
    f"plan {{agents}}.csv {PLAN}",
    "changes {agents}.csv",
    f"simulate --agents {{agents}} --steps {STEPS} -o simulated.csv",
    f"report {{agents}}.csv {PLAN} -o page.html",
)


def run(seed: int) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for agents in (50, 500):
            data = ns.simulate(voter_case(agents, seed), STEPS, seed=seed)
            write_table(data.to_frame(), folder / f"{agents}.csv")

        seconds = min(_process(folder, "--help")[0] for _ in range(3))
        yield Row("`netsway --help`", f"{seconds:.2f} s", "0.3 s", seconds <= 0.3)
        seconds, said = _process(folder, "infer 50.csv", NUMBA_CACHE_DIR=str(folder / "empty"))
        job, met = "`netsway infer`, 50 agents, first run", seconds <= 20 and "Compiling" in said
        yield Row(job, f"{seconds:.1f} s", "20 s, with a line saying why", met)

        for command in COMMANDS:
            usual, larger = (_warm(folder, command.format(agents=agents)) for agents in (50, 500))
            job = f"`netsway {command.split()[0]}`, 50 and 500 agents, {STEPS:,} steps"
            target = ("2 s at 50", usual <= 2) if command.startswith("infer") else ()
            yield Row(job, f"{usual:.1f} s, {larger:.1f} s", *target)
        yield Row("`netsway demo`", f"{_warm(folder, 'demo'):.1f} s")
        yield from _default_fit(seed)
        yield from _time_scale(seed)
        yield from _views(folder, seed)


def _process(folder: Path, command: str, **environment: str) -> tuple[float, str]:
    """Return the seconds that a command takes, and what it said on stderr."""
    start = perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "netsway", *command.split()],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    return perf_counter() - start, done.stderr


def _warm(folder: Path, command: str) -> float:
    seconds, said = _process(folder, command)
    return _process(folder, command)[0] if "Compiling" in said else seconds


def _default_fit(seed: int) -> Iterator[Row]:
    """Time what `infer` does around the fit: screening, the time scale, and the look for change."""
    for name, net, steps in (
        ("voter model (50; 500)", voter_case(50, seed), 500),
        ("linear averaging (100; 300)", linear_case(100, seed), 300),
        ("voter model (1,000; 10,000)", voter_case(1000, seed), 10_000),
    ):
        data = ns.simulate(net, steps, seed=seed)
        bare = best_time(lambda data=data: fit_network(data, FitOptions()), 3)
        ratio = best_time(lambda data=data: ns.infer(data), 3) / bare
        yield Row(f"`infer` over the fit alone, {name}", f"{ratio:.2f} times", "1.5", ratio <= 1.5)


def _time_scale(seed: int) -> Iterator[Row]:
    """Fit river gauges that are read every 15 minutes, with ties and with shared rain alone."""
    for joined, name in ((True, "on one river"), (False, "that only share the rain")):
        hours, scores, claims = [], [], 0
        for world in range(seed, seed + WORLDS):
            table, ties = rivers(42, 90, world, joined=joined)
            net = ns.infer(table)
            found = set(net.edges()[["source", "target"]].itertuples(index=False, name=None))
            hours.append(24 * net.period)
            scores.append(2 * len(found & ties) / max(len(found) + len(ties), 1))
            claims += net.finding == "found"
        measured = f"steps of {min(hours):g} to {max(hours):g} h, found in {claims} of {WORLDS}"
        yield Row(f"42 gauges {name}, 90 days", measured + f", F1 {mean(scores):.2f}" * joined)


def _views(folder: Path, seed: int) -> Iterator[Row]:
    from netsway.views.style import figure

    nets = [voter_case(agents, seed) for agents in (50, 500)]
    times = [best_time(lambda net=net: ns.plot(net, figure()[1]), 1) for net in nets]
    yield Row("`plot` of a network, 50 and 500 agents", ", ".join(f"{t:.2f} s" for t in times))

    start = perf_counter()
    plan = {"goal": 1, "budget": 100, "cap": 0.2, "campaigns": 5}
    page = ns.report(voter_case(10_000, seed), folder / "large.html", **plan)
    job, size = "`report` with a plan, 10,000 agents", page.stat().st_size / 1e6
    yield Row(f"{job}: writing", f"{perf_counter() - start:.1f} s")
    yield Row(f"{job}: size", f"{size:.1f} MB", "5 MB", size < 5)
    if (seconds := _opening(page)) is None:
        yield Row(f"{job}: opening", "not measured: needs chromium and playwright", "2 s")
    else:
        yield Row(f"{job}: opening", f"{seconds:.2f} s", "2 s", seconds <= 2)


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
