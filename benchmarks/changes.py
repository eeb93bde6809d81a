"""Changes of ties: how well and how fast they are found, afterwards and as they come."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

import netsway as ns
from benchmarks.changing import (
    CONTINUOUS_DECOYS,
    DECOYS,
    DYNAMICS,
    TEAMS,
    UPSETS,
    decoy,
    f1,
    grown,
    led_team,
    new_leader,
    rewired,
)
from benchmarks.measure import Row, Table, best_time, judged, rarely
from benchmarks.standing import VOTES
from benchmarks.town_cases import KINDS, town
from benchmarks.trials import trials, trials_by_kind
from netsway.analysis.changes.screen import hint_of_change
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Array
from netsway.data.screening.filled import without_filled

WATCHERS = ("`changes`", "`Monitor`")


def run(seed: int) -> Iterator[Row | Table]:
    seeds = range(1000 * seed, 1000 * seed + 20)
    yield rewiring(seeds)
    yield several(seeds[:5])
    yield added_links(seeds[:5])
    yield from leaders(seeds[:10])
    yield from recent_leaders(seeds)
    yield from false_alarms(seeds)
    yield towns(seeds[:5])
    yield from filled_votes(seeds)
    yield speed(seed)


def rewiring(seeds: range) -> Table:
    lines = []
    for dynamics in DYNAMICS:
        aimed = dynamics == "voter"
        errors, scores = np.transpose(
            trials(partial(_placed, dynamics), seeds[: 10 if aimed else 4])
        )
        delays = trials(partial(_delay, dynamics), seeds[: 20 if aimed else 4])
        checks = {
            "error": max(errors) <= 50,
            "F1": scores.mean() >= 0.85,
            "alarm": max(delays) <= 200,
        }
        cells = (
            f"{max(errors):g}",
            f"{scores.mean():.2f}",
            f"{np.median(delays):g}; {max(delays):g}",
        )
        lines.append([dynamics, *cells, judged(checks if aimed else {})])
    header = ["Dynamics", "Worst error", "Mean F1", "Steps to the alarm: median; worst", "Result"]
    return Table("", header, lines, "Voters have targets: 50 steps, an F1 of 0.85, and 200 steps.")


def _placed(dynamics: str, seed: int) -> tuple[float, float]:
    moment = int(np.random.default_rng(seed).integers(2000, 6000))
    values, graphs = rewired(dynamics, seed, [0, moment, 7999])
    found = ns.changes(values)
    error = abs(found.times[0] - moment) if len(found.times) == 1 else np.inf
    return error, f1(found.edges, *graphs)


def _delay(dynamics: str, seed: int) -> float:
    moment = 4000 + seed % 128
    values, _ = rewired(dynamics, seed, [0, moment, 5000])
    return _steps_to_alarm(values, 3000, moment)


def _steps_to_alarm(values: Array, history: int, moment: int) -> float:
    raised = ns.Monitor(values[:history]).update(values[history:])
    return raised[0].time - moment if raised and raised[0].time > moment else np.inf


def several(seeds: range) -> Row:
    right = trials(_all_placed, seeds)
    job = "Voters: three changes all placed within 50 steps"
    return Row(job, f"{sum(right)} of {len(right)}", "all", all(right))


def _all_placed(seed: int) -> bool:
    times = [0, 2000, 4000, 6000, 7999]
    found = ns.changes(rewired("voter", seed, times)[0]).times
    return len(found) == 3 and np.allclose(found, times[1:-1], rtol=0, atol=50)


def added_links(seeds: range) -> Row:
    delays = trials(_delay_to_growth, seeds)
    measured = f"{np.median(delays):g}; {max(delays):g}"
    job = "`Monitor`, 400 voters gain 10 links: steps to the alarm, median; worst"
    return Row(job, measured, "1,500", max(delays) <= 1500)


def _delay_to_growth(seed: int) -> float:
    return _steps_to_alarm(grown(seed, [0, 2500, 4000], 400), 2000, 2500)


def leaders(seeds: range) -> Iterator[Row]:
    noticed = trials_by_kind(_leader_noticed, ("degroot", "consensus", "voter"), seeds)
    for column, name in enumerate(WATCHERS):
        counts = {kind: sum(pair[column] for pair in pairs) for kind, pairs in noticed.items()}
        measured = ", ".join(f"{kind} {count}" for kind, count in counts.items())
        met = min(counts.values()) == len(seeds)
        yield Row(f"{name} finds a new leader, in {len(seeds)} runs", measured, "all", met)


def _leader_noticed(dynamics: str, seed: int) -> tuple[bool, bool]:
    values = new_leader(seed, dynamics)
    times, raised = ns.changes(values).times, ns.Monitor(values[:500]).update(values[500:])
    return len(times) == 1 and abs(times[0] - 700) <= 50, len(raised) == 1 and raised[0].time > 700


def recent_leaders(seeds: range) -> Iterator[Row]:
    for since in (15, 25, 40):
        found = trials_by_kind(partial(_replaced, since, "nothing"), TEAMS, seeds[:10])
        measured = ", ".join(f"{kind} {sum(runs)}" for kind, runs in found.items())
        yield Row(
            f"A leader who changed {since} steps before the end is found, in 10 runs", measured
        )
    kept = {}
    for upset in UPSETS:
        since = 0 if upset == "nothing" else 25
        claims = trials_by_kind(partial(_replaced, since, upset), TEAMS, seeds[:10])
        kept[upset] = [claim for runs in claims.values() for claim in runs]
    yield rarely("A team keeps its leader through a late upset: a change is found", kept)


def _replaced(since: int, upset: str, kind: str, seed: int) -> bool:
    return bool(ns.changes(led_team(kind, seed, since, upset)).times)


def false_alarms(seeds: range) -> Iterator[Row]:
    raised = {"unchanged": trials(partial(_raised, "voter", 8000), product(DECOYS[:1], seeds))}
    for dynamics in DYNAMICS:
        kinds = DECOYS[1:] + (CONTINUOUS_DECOYS if dynamics in DYNAMICS[2:] else ())
        # The bar of 1 in 20 takes 20 runs of each dynamics or more.
        decoys = product(kinds, seeds[: 4 if dynamics in DYNAMICS[:2] else 3])
        raised[dynamics] = trials(partial(_raised, dynamics, 3000), decoys)
    for column, name in enumerate(WATCHERS):
        own = {kind: [pair[column] for pair in pairs] for kind, pairs in raised.items()}
        yield rarely(f"{name}: false alarms", own)


def _raised(dynamics: str, steps: int, case: tuple[str, int]) -> tuple[bool, bool]:
    kind, seed = case
    values = decoy(kind, dynamics, seed, steps)
    return bool(ns.changes(values).times), bool(ns.Monitor().update(values))


def towns(seeds: range) -> Row:
    suspicions = trials(_suspected, product(KINDS, seeds))
    hints, changed = np.sum(suspicions, axis=0)
    measured = f"{changed} of {len(suspicions)}; the screen asks for a search in {hints}"
    return Row("Unchanged towns: a change is found", measured, "none", not changed)


def _suspected(case: tuple[str, int]) -> tuple[bool, bool]:
    net = ns.infer(data := ns.Observations(town(*case).answers), check=False)
    hint = hint_of_change(Timeline(data, net.dynamics), net)
    return bool(hint), bool(ns.changes(data, network=net).times)


def filled_votes(seeds: range) -> Iterator[Row]:
    marks = trials_by_kind(_marked, VOTES, seeds)
    measured = ", ".join(f"{kind} {sum(m[1] for m in runs)}" for kind, runs in marks.items())
    job = f"One of 20 votes is filled over the last 200 of 400 steps: marked, in {len(seeds)} runs"
    yield Row(job, measured)
    honest = {kind: [m[0] for m in runs] for kind, runs in marks.items()}
    yield rarely("No vote is filled: someone is marked", honest)


def _marked(kind: str, seed: int) -> tuple[bool, bool]:
    votes = VOTES[kind](seed, 20, 400)
    honest = without_filled(ns.Observations(votes.copy()))
    votes[200:, 3] = votes[200, 3]
    return not honest.complete, bool(np.isnan(without_filled(ns.Observations(votes)).values[-1, 3]))


def speed(seed: int) -> Row:
    still = decoy("nothing", "voter", seed, 8000)
    monitor, later = ns.Monitor(still[:2000]), still[2000:]
    feeds = partial(monitor.update, later), lambda: [monitor.update(row) for row in later]
    batch, single = (len(later) / best_time(feed, 1) for feed in feeds)
    measured = f"{batch:,.0f} in a batch, {single:,.0f} row by row"
    return Row(
        "`Monitor`, 50 voters: steps a second", measured, "20,000", min(batch, single) >= 2e4
    )
