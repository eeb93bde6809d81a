"""Every feature as a job on a `Case`, with the time that a user would wait for it."""

import io
import math
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import netsway as ns
from benchmarks.features_cases import KINDS, Case
from netsway.analysis.explanation import explain_ranking
from netsway.cli.app import run
from netsway.views.style import figure

TABLES = tuple(name for name, kind in KINDS.items() if kind.table)
LINKED = tuple(name for name in KINDS if name not in TABLES)
IN_ORDER = ("numbers", "ordered", "voter", "logistic")
SERIES = (*IN_ORDER, "words")
LINEAR = ("numbers", "ordered", "voter", "short panel", "log", *LINKED)


class Job(NamedTuple):
    call: Callable[..., object]  # It takes the case, and then `inputs`.
    inputs: str = "net"  # The parts of the case that are made before the clock starts.
    kinds: tuple[str, ...] = tuple(KINDS)
    seconds: float = 1  # At the usual size. A second keeps a train of thought going.
    pairs: bool = False  # It has to look at every pair of agents.


def _command(words: str, inputs: str, kinds: tuple[str, ...], **need: object) -> Job:
    """Run a command in this process. `benchmarks.commands` times the start of a new one."""

    def call(case: Case, *given: object) -> None:
        parts = dict(zip(inputs.split(), given, strict=True))
        arguments = [word.format(**parts) for word in words.split()]
        arguments += [f"--{name}={value}" for name, value in parts.get("aim", {}).items()]
        with redirect_stdout(io.StringIO()), redirect_stderr(said := io.StringIO()):
            if run(arguments):
                raise RuntimeError(said.getvalue())

    return Job(call, inputs, kinds, **need)


def _fit(case: Case, data: ns.Observations, told: dict) -> None:
    case.fitted = ns.infer(data, **told)


def _plan(case: Case, net: ns.Network, now: object, aim: dict) -> str:
    case.plan = ns.plan(net, now, **aim)
    return case.plan.summary()


def _watch(case: Case, net: ns.Network, data: ns.Observations) -> None:
    monitor, rows = ns.Monitor(net, learn=200), data.values
    for row in rows[:100]:
        monitor.update(row)


def _loop(case: Case, truth: ns.Network) -> object:
    return ns.steer(
        truth, goal=case.kind.goal, budget=case.agents / 20, cap=0.3, campaigns=2, gap=8
    )


_ASKED = {"seconds": 10, "pairs": True}  # A fit is worth waiting for, while attention lasts.
JOBS = {
    "`read`": Job(lambda _, file: ns.read(file), "file", TABLES),
    "`Network.from_edges`": Job(lambda _, ties: ns.Network.from_edges(ties), "ties", LINKED),
    "`infer`": Job(_fit, "data told", TABLES, **_ASKED),
    "`finding`": Job(lambda _, net: net.finding, "unjudged", TABLES, **_ASKED),
    "`validate`, with `errors`": Job(
        lambda _, data, net, told: ns.validate(data, network=net, **told).errors,
        "data net told",
        TABLES,
        **_ASKED,
    ),
    "`bootstrap`, 20 resamples": Job(
        lambda _, runs: ns.bootstrap(runs, resamples=20).edges(),
        "runs",
        ("numbers", "voter"),
        **_ASKED,
    ),
    "`changes`": Job(
        lambda _, data, net, told: ns.changes(data, network=net, **told),
        "data net told",
        TABLES,
        **_ASKED,
    ),
    "`Monitor`, 100 rows": Job(_watch, "net data", SERIES[:-1], pairs=True),
    "`peer_effect`": Job(
        lambda _, data, ties: ns.peer_effect(data, ties).table, "data ties", TABLES, 10
    ),
    "`influence`, explained": Job(lambda _, net: explain_ranking(net, ns.influence(net))),
    "`influence`, 6 steps on": Job(lambda _, net: ns.influence(net, 6 * net.period)),
    "`diffusion_centrality`": Job(lambda _, net: ns.diffusion_centrality(net)),
    "`forcing`": Job(lambda _, net: ns.forcing(net), kinds=LINEAR, pairs=True),
    "`communities`, described": Job(lambda _, net: ns.describe_communities(net)),
    "`communities`, 4 of them": Job(lambda _, net: ns.communities(net, 4)),
    "`reduce`": Job(lambda _, net, groups: ns.reduce(net, groups), "net groups", LINEAR),
    "`forecast`, 6 steps on": Job(lambda _, net, now: net.forecast(now, 6 * net.period), "net now"),
    "`forecast`, 10⁹ steps on": Job(
        lambda _, net, now: net.forecast(now, 1e9 * net.period), "net now"
    ),
    "`forecast`, long run": Job(lambda _, net, now: net.forecast(now, math.inf), "net now"),
    "`plan`, with intervals": Job(_plan, "net now aim"),
    "`usual_rules`": Job(lambda _, plan: ns.usual_rules(plan), "plan"),
    "`budget_curve`": Job(lambda _, plan: ns.budget_curve(plan), "plan", seconds=10),
    "`least_budget`": Job(
        lambda _, plan: ns.least_budget(plan, plan.cost + plan.gain / 2), "plan", seconds=10
    ),
    "`trajectory`": Job(lambda _, plan: ns.trajectory(plan), "plan"),
    "`plan` by groups, `grouping_loss`": Job(
        lambda _, net, now, aim, groups: ns.grouping_loss(ns.plan(net, now, groups=groups, **aim)),
        "net now aim groups",
        LINEAR,
    ),
    "`steer`": Job(_loop, "truth", ("numbers", "voter"), **_ASKED),
    "`simulate`, 300 steps": Job(lambda _, net: ns.simulate(net, 300)),
    "`delayed_information`": Job(
        lambda _, data: ns.delayed_information(data), "data", SERIES, pairs=True
    ),
    "`multi_information`": Job(
        lambda _, data: ns.multi_information(data), "data", IN_ORDER, pairs=True
    ),
    "`information_test`": Job(lambda _, data: ns.information_test(data), "data", SERIES, **_ASKED),
    "`sliding_information`": Job(
        lambda _, data: ns.sliding_information(data, 50), "data", SERIES, pairs=True
    ),
    "`seed_communities`": Job(
        lambda _, data: ns.seed_communities(data, 4), "data", IN_ORDER, pairs=True
    ),
    "`save`, `load`": Job(
        lambda case, net: (net.save(path := case.folder / "x.netsway"), ns.load(path))
    ),
    "`to_graphml`": Job(lambda case, net: net.to_graphml(case.folder / "x.graphml")),
    "`plot`": Job(lambda _, net: ns.plot(net, figure()[1])),
    "`report`": Job(
        lambda case, net, now, aim: ns.report(net, case.folder / "x.html", opinions=now, **aim),
        "net now aim",
        seconds=10,
    ),
    "`netsway infer`": _command("infer {file}", "file", ("voter", "log"), **_ASKED),
    "`netsway effect`": _command(
        "effect {file} --ties {ties}", "file ties", ("short panel", "adoption"), seconds=10
    ),
    "`netsway changes`": _command("changes {file}", "file", ("numbers", "words"), **_ASKED),
    "`netsway rank`": _command("rank {source}", "source", ("words", "logistic", *LINKED)),
    "`netsway communities`": _command("communities {source}", "source", ("numbers", *LINKED)),
    "`netsway plan`": _command(
        "plan {source}", "source aim", ("numbers", "words", "stars"), seconds=10
    ),
    "`netsway simulate`": _command(
        "simulate {source} --steps 30 -o {folder}/x.csv", "source folder", ("voter", "stars")
    ),
    "`netsway report`": _command(
        "report {source} -o {folder}/x.html",
        "source folder aim",
        ("short panel", "stars"),
        seconds=10,
    ),
}
