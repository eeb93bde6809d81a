"""A small job of each kind of data, among people whose names are hard to show."""

import html
import re
from functools import cache

import numpy as np
import pandas as pd

import netsway as ns
from netsway.control.options import PlanOptions
from netsway.views.contents import Contents
from netsway.views.parts import Page
from netsway.workflow.planning import start_job

LONG = "Wolfeschlegelsteinhausenbergerdorff" * 2 + "0123456789"
ARABIC, HEBREW = "محمد علي", "דוד לוי"
NAMES = ["Lee, Kim", ARABIC, HEBREW, LONG, "Søren", "ChuckGrassley", "RepAdamSchiff", "RepAdams"]
KINDS = ("numbers", "yes/no", "adoption", "words", "pooled", "edge list", "strangers")
TIES = pd.DataFrame(
    [(NAMES[a], NAMES[b]) for a, b in [(0, 1), (0, 2), (0, 3), (1, 4), (2, 5), (2, 6), (1, 7)]],
    columns=["source", "target"],
)


def simulated(dynamics, weight, steps, runs=1, **options):
    net = ns.Network.from_edges(TIES.assign(weight=weight), dynamics=dynamics, **options)
    return ns.simulate(net, steps, runs=runs, seed=0)


def _numbers():
    table = simulated("degroot", 0.3, 200, noise=0.1, anchor=0.05).to_frame()
    return table.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * table["time"], "D"))


def pooled_study():
    """Many people in few waves, each of whom hears four of the others alike."""
    rng, size = np.random.default_rng(0), 150
    target = np.repeat(np.arange(size), 4)
    source = (
        target + np.concatenate([1 + rng.choice(size - 1, 4, False) for _ in range(size)])
    ) % size
    roster = pd.DataFrame({"source": source, "target": target})
    net = ns.Network.from_edges(
        roster.assign(weight=0.12), dynamics="degroot", noise=0.5, anchor=0.1
    )
    return ns.simulate(net, 8, seed=0), {"candidates": roster}


@cache
def job_of(kind):
    subject, options = {
        "numbers": lambda: (_numbers(), {}),
        "yes/no": lambda: (simulated("voter", 1, 200, noise=0.2), {}),
        "adoption": lambda: (simulated("adoption", 0.5, 8, runs=40, base=0.06), {}),
        "words": lambda: (simulated("choice", 1, 80, noise=0.3, words=["tea", "jam", "gin"]), {}),
        "pooled": pooled_study,
        "edge list": lambda: (ns.Network.from_edges(TIES), {}),
        "strangers": lambda: (
            pd.DataFrame(np.random.default_rng(0).random((60, 8)), columns=NAMES),
            {},
        ),
    }[kind]()
    return start_job(subject, options)


def planned(job, **options):
    """Return the page of a job and a plan."""
    start = job.new_run() if job.network.dynamics.irreversible else job
    return Page(Contents(job, "A town", "netsway", None, *start.plan(PlanOptions.of(**options))))


def goal_of(kind):
    return {"words": "tea", "numbers": 2, "pooled": 2}.get(kind, 1)


@cache
def page_of(kind):
    contacts = 25 if kind == "pooled" else 3
    return planned(job_of(kind), goal=goal_of(kind), cap=0.5, contacts=contacts)


@cache
def html_of(kind):
    return page_of(kind).html()


def saved(kind, folder):
    (path := folder / "page.html").write_text(html_of(kind), "utf-8")
    return path


def words(markup, hidden="script|style|svg"):
    """Return the text that a reader sees."""
    shown = re.sub(rf"(?s)<({hidden})\b.*?</\1>", "", str(markup))
    inline = re.sub(r"</?(a|bdi|code|time)\b[^>]*>", "", shown)
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", inline)).split())
