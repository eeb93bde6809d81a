"""Changes of ties: how well and how fast they are found, afterwards and as they come."""

from collections.abc import Iterator

import numpy as np

import netsway as ns
from benchmarks.changing import CONTINUOUS_DECOYS, DECOYS, DYNAMICS, decoy, f1, new_leader, rewired
from benchmarks.measure import Row, best_time
from benchmarks.town_cases import KINDS, town
from netsway.analysis.changes.screen import hint_of_change
from netsway.analysis.changes.timeline import Timeline


def placing(dynamics: str, seeds: range) -> Iterator[Row]:
    errors, scores = [], []
    for seed in seeds:
        moment = int(np.random.default_rng(seed).integers(2000, 6000))
        values, graphs = rewired(dynamics, seed, [0, moment, 7999])
        found = ns.changes(values)
        errors.append(abs(found.times[0] - moment) if len(found.times) == 1 else np.inf)
        scores.append(f1(found.edges, *graphs))
    job, worst, score = f"changes, {dynamics}, 10 links of 50 agents", max(errors), np.mean(scores)
    aimed = dynamics == "voter"
    yield Row(
        f"{job}: worst error of {len(seeds)}",
        f"{worst:g} steps",
        *(("50", bool(worst <= 50)) if aimed else ()),
    )
    yield Row(f"{job}: mean F1", f"{score:.2f}", *(("0.85", bool(score >= 0.85)) if aimed else ()))


def leaders(dynamics: str, seeds: range) -> Iterator[Row]:
    placed = alarmed = 0
    for seed in seeds:
        values = new_leader(seed, dynamics)
        times, raised = ns.changes(values).times, ns.Monitor(values[:500]).update(values[500:])
        placed += len(times) == 1 and abs(times[0] - 700) <= 50
        alarmed += len(raised) == 1 and raised[0].time > 700
    for name, count in (("changes", placed), ("Monitor", alarmed)):
        job = f"{name}, {dynamics}: a new leader among 10 is found"
        yield Row(job, f"{count} of {len(seeds)}", "all", count == len(seeds))


def towns(seeds: range) -> Iterator[Row]:
    hints = changed = 0
    for data in (ns.Observations(town(kind, seed).answers) for kind in KINDS for seed in seeds):
        net = ns.infer(data, check=False)
        hints += bool(hint_of_change(Timeline(data, net.dynamics), net))
        changed += bool(ns.changes(data, network=net).times)
    count = len(KINDS) * len(seeds)
    yield Row("Unchanged towns: the screen asks for a search", f"{hints} of {count}")
    yield Row("Unchanged towns: a change is found", f"{changed} of {count}", "none", not changed)


def screen_speed(agents: int, steps: int, seed: int) -> Row:
    data = ns.Observations(decoy("nothing", "voter", seed, steps, agents).astype(bool))
    net, fit = ns.infer(data, check=False), best_time(lambda: ns.infer(data, check=False))
    took = best_time(lambda: hint_of_change(Timeline(data, net.dynamics), net))
    job = f"The screen, {agents:,} voters, {steps:,} steps"
    return Row(job, f"{1000 * took:.1f} ms, {took / fit:.2f} times the fit")


def several(seeds: range) -> Row:
    times, right = [0, 2000, 4000, 6000, 7999], 0
    for seed in seeds:
        found = ns.changes(rewired("voter", seed, times)[0]).times
        right += len(found) == 3 and np.allclose(found, times[1:-1], rtol=0, atol=50)
    job = "changes, voter: three changes all placed within 50 steps"
    return Row(job, f"{right} of {len(seeds)}", "all", right == len(seeds))


def false_alarms(dynamics: str, kinds: tuple[str, ...], seeds: range, steps: int) -> Iterator[Row]:
    quiet, count = np.zeros(2, int), len(seeds) * len(kinds)
    for kind in kinds:
        for seed in seeds:
            values = decoy(kind, dynamics, seed, steps)
            quiet += not ns.changes(values).times, not ns.Monitor().update(values)
    what = "unchanged" if kinds == DECOYS[:1] else "with campaigns, noise, news or gaps"
    for name, passed in zip(("changes", "Monitor"), quiet, strict=True):
        job = f"{name}, {dynamics}, {steps:,} steps {what}: nothing raised"
        yield Row(job, f"{passed} of {count}", "19 in 20", bool(passed >= 0.95 * count))


def alarms(dynamics: str, seeds: range) -> Row:
    delays = []
    for seed in seeds:
        moment = 4000 + seed % 128
        values, _ = rewired(dynamics, seed, [0, moment, 5000])
        raised = ns.Monitor(values[:3000]).update(values[3000:])
        delays.append(raised[0].time - moment if raised and raised[0].time > moment else np.inf)
    middle, prompt = np.median(delays), sum(delay <= 200 for delay in delays)
    return Row(
        f"Monitor, {dynamics}: steps to the alarm",
        f"median {middle:g}, worst {max(delays):g}; {prompt} of {len(seeds)} within 200",
        *(("200", prompt == len(seeds)) if dynamics == "voter" else ()),
    )


def speeds(agents: int, seed: int) -> Iterator[Row]:
    still = decoy("nothing", "voter", seed, 8000, agents)
    moved, _ = rewired("voter", seed, [0, 4000, 7999], agents)
    fit = best_time(lambda: ns.infer(still, check=False), 1)
    for name, values in (("no change", still), ("one change", moved)):
        took = best_time(lambda values=values: ns.changes(values), 1)
        job = f"changes, {agents} voters, 8,000 steps, {name}"
        yield Row(job, f"{took:.2f} s, {took / fit:.1f} times infer")
    monitor = ns.Monitor(still[:2000])
    feeds = {
        "in a batch": lambda: monitor.update(still[2000:]),
        "row by row": lambda: [monitor.update(row) for row in still[2000:]],
    }
    for name, feed in feeds.items():
        speed = 6000 / best_time(feed, 1)
        aim = ("20,000", speed >= 20_000) if agents == 50 else ()
        yield Row(f"Monitor, {agents} voters, {name}", f"{speed:,.0f} steps a second", *aim)


def run(seed: int) -> Iterator[Row]:
    def seeds(count: int) -> range:
        return range(1000 * seed, 1000 * seed + count)

    for dynamics in DYNAMICS:
        yield from placing(dynamics, seeds(10 if dynamics == "voter" else 4))
        yield alarms(dynamics, seeds(20 if dynamics == "voter" else 4))
        kinds = DECOYS[1:] + (CONTINUOUS_DECOYS if dynamics in DYNAMICS[2:] else ())
        yield from false_alarms(dynamics, kinds, seeds(2 if dynamics == "voter" else 1), 3000)
    yield from false_alarms("voter", DECOYS[:1], seeds(20), 8000)
    yield several(seeds(5))
    for dynamics in ("degroot", "consensus", "voter"):
        yield from leaders(dynamics, seeds(10))
    yield from towns(seeds(5))
    yield from (screen_speed(50, 500, seed), screen_speed(1000, 10_000, seed))
    for agents in (50, 500):
        yield from speeds(agents, seed)
