import html
import re

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.simulation.cases import voter_case
from tests.cli.running import netsway

PLAN = {"goal": 1, "budget": 0.6, "cap": 0.2, "campaigns": 3}


def words(path):
    page = re.sub(r"(?s)<(script|style|svg)\b.*?</\1>", "", path.read_text("utf-8"))
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())


@pytest.fixture
def star():
    ties = pd.DataFrame({"source": "Hub", "target": list("abcd"), "weight": 0.5})
    return ns.Network.from_edges(ties, dynamics="degroot", noise=0.05)


def test_the_page_gives_the_librarys_answers_in_order(star, tmp_path):
    data = ns.simulate(star, 300, seed=0)
    text = words(ns.report(data, tmp_path / "page.html", **PLAN | {"goal": 5}))
    plan = ns.plan(ns.infer(data), data.latest(), **PLAN | {"goal": 5})
    parts = [
        "Who matters Hub holds",
        "Contact Hub now",
        f"Their mean distance from it is {plan.cost:.3g}",
        ns.validate(data).verdict,
        "An arrow points",
        "Who gets what",
        "The return on more budget",
        "even spread",
        "No change in the ties",
        "The held-out check",
        "5 agents and 300 samples",
        "netsway.report(data, 'page.html', goal=5",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_strangers_get_a_warning_and_no_leader(tmp_path):
    text = words(ns.report(np.random.default_rng(0).random((200, 8)), tmp_path / "page.html"))
    assert "No influence between people was detected" in text
    assert "The data single nobody out" in text


def test_after_a_change_the_page_shows_it_and_uses_the_present_ties(tmp_path):
    halves = [ns.simulate(voter_case(8, seed), 1500, seed=seed).values for seed in (0, 1)]
    text = words(ns.report(np.vstack(halves), tmp_path / "page.html"))
    assert "The ties that changed" in text and "This is the present network" in text


def test_past_campaigns_count_toward_the_totals(star, tmp_path):
    table = ns.simulate(star, 100, seed=0).to_frame()
    table["spend"] = 0.2 * ((table["time"] == 99) & (table["agent"] == "Hub"))
    text = words(ns.report(table, tmp_path / "page.html", **PLAN | {"goal": 5}))
    assert "Campaigns done: 1 of 3" in text and "Campaign 2, at time 100" in text
    assert "Campaign 1," not in text


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "Set a goal and a budget"),
        (PLAN | {"budget": 0}, "Spend nothing"),
        (PLAN | {"gap": np.inf}, "Contact Hub now"),
        (PLAN | {"opinions": np.ones(5)}, "reach the goal with no campaign"),
        ({"goal": 1, "cap": 0.2, "contacts": 1}, "Contact Hub now"),
    ],
)
def test_every_kind_of_plan_makes_a_page(star, tmp_path, options, said):
    assert said in words(ns.report(star, tmp_path / "page.html", **options))


@pytest.mark.parametrize("options", [{"budget": 1}, PLAN | {"cap": 2}, {"colour": "red"}])
def test_bad_options_leave_the_old_page(star, tmp_path, options):
    (page := tmp_path / "page.html").write_text("old")
    with pytest.raises(ns.NetswayError):
        ns.report(star, page, **options)
    assert page.read_text() == "old"


def test_the_page_shows_the_command_that_made_it(star, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    star.save("my net.netsway")
    assert netsway("report", "my net.netsway", "-o", "page.html", "--horizon", 2).status == 0
    assert "netsway report 'my net.netsway' -o page.html --horizon 2" in words(
        tmp_path / "page.html"
    )
