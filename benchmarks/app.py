"""How soon the app answers a change of plan, for each kind of data."""

import time
from collections.abc import Callable, Iterator

import pandas as pd

import netsway as ns
from benchmarks.app_client import Client
from benchmarks.measure import Row, across, headline
from netsway.app.server import serving
from netsway.app.session import Session
from netsway.cli.output import as_flag
from netsway.simulation import cases

PEOPLE, SECONDS = 500, 0.5
# Each is sent on top of those before it, as a user would make them.
CHANGES = (
    {"contacts": "20"},
    {"strength": "30"},
    {"campaigns": "3"},
    {"gap": "2"},
    {"limit": "budget", "budget": "3000"},
    {"budget": "1500"},
    {"horizon": "4"},
)


def panel(case: Callable, steps: int) -> Callable:
    def upload(app: Client, people: int, seed: int) -> None:
        net = case(people, seed)
        wide = ns.simulate(net, steps, seed=seed)
        table = pd.DataFrame(
            wide.labelled(wide.values + 0.0), columns=[f"p{k}" for k in net.agents]
        )
        app.upload("table", "answers.csv", table.round(3).rename_axis("time").reset_index())

    return upload


def adoptions(app: Client, people: int, seed: int) -> None:
    events = ns.simulate(cases.adoption_case(people, seed), 8, runs=150, seed=seed).events
    table = {"run": events.run, "agent": events.agent, "adopted": events.step}
    app.upload("table", "adoptions.csv", pd.DataFrame(table))


def survey(app: Client, people: int, seed: int) -> None:
    net = cases.linear_case(people, seed)
    app.upload("table", "survey.csv", ns.simulate(net, 8, seed=seed).to_frame())
    app.upload("ties", "friends.csv", net.edges()[["source", "target"]])


def edge_list(app: Client, people: int, seed: int) -> None:
    app.upload("table", "ties.csv", cases.linear_case(people, seed).edges()[["source", "target"]])


KINDS = {
    "numbers": panel(cases.linear_case, 200),
    "yes/no": panel(cases.voter_case, 400),
    "words": panel(cases.choice_case, 100),
    "adoption": adoptions,
    "survey with a pooled effect": survey,
    "edge list": edge_list,
}
LARGE_KINDS = ("numbers", "survey with a pooled effect", "edge list")  # Their fits take seconds.


def waits(upload: Callable, people: int, seed: int, clock: Callable[[], float]) -> tuple[list, str]:
    """Return the time from each change to the whole answer, and the fit's finding."""
    session = Session(as_flag)
    with serving(session) as address:
        app = Client(address)
        upload(app, people, seed)
        app.fit()
        fields, times = app.form(), []

        def timed(content: dict) -> dict:
            if people <= PEOPLE:  # It loads the kernels, for both sizes. No plan is cached.
                app.ask("POST plan", content)
            started = clock()
            plans = app.ask("POST plan", content)
            times.append(clock() - started)
            if plans["error"]:
                raise RuntimeError(plans["error"]["html"])
            return plans

        for change in CHANGES:
            fields |= change
            marks = timed({"fields": fields})["marks"]
        timed({"fields": fields, "number": next(iter(marks)), "wish": "exclude"})
        timed({"fields": fields, "number": people // 2, "wish": "include"})
    return times, session.findings.outcome.job.network.finding or "given"


def run(seed: int) -> Iterator[Row]:
    slowest, findings = {}, {}
    for people, kinds in ((PEOPLE, KINDS), (10 * PEOPLE, LARGE_KINDS)):
        for kind in kinds:
            times, findings[people, kind] = waits(KINDS[kind], people, seed, time.perf_counter)
            slowest.setdefault(people, {})[kind] = max(times)
    job = f"The app's slowest new plan, {PEOPLE} people"
    yield headline(
        across(job, slowest[PEOPLE], "{:.2f} s", f"{SECONDS} s", lambda it: it <= SECONDS)
    )
    yield across(f"The slowest new plan, {10 * PEOPLE:,} people", slowest[10 * PEOPLE], "{:.2f} s")
    idle = [f"{kind}, {n:,}" for (n, kind), it in findings.items() if it not in ("found", "given")]
    yield Row("Fits that found no influence", "; ".join(idle) or "none")
