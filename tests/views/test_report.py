import re

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.model.parameters import Drivers
from netsway.simulation.cases import voter_case
from tests.cli.running import netsway
from tests.views import kinds

PLAN = {"goal": 1, "budget": 0.6, "cap": 0.2, "campaigns": 3}


def words(path):
    return kinds.words(path.read_text("utf-8"))


@pytest.fixture
def star():
    ties = pd.DataFrame({"source": "Hub", "target": list("abcd"), "weight": 0.5})
    return ns.Network.from_edges(ties, dynamics="degroot", noise=0.05)


@pytest.mark.usefixtures("unrendered")
def test_the_page_gives_the_librarys_answers_in_order(star, tmp_path):
    data = ns.simulate(star, 300, seed=0)
    text = words(ns.report(data, tmp_path / "page.html", **PLAN | {"goal": 5}))
    plan = ns.plan(net := ns.infer(data), data, **PLAN | {"goal": 5})
    parts = [
        net.verdict,
        "Contact Hub right after time 299",
        f"The mean distance from the goal is then {plan.cost:.3g}",
        "Who matters Hub holds",
        "Campaign 1,",
        "The return on more budget",
        "even spread",
        "An arrow points",
        "No change in the ties",
        "The test for influence",
        "5 people and 300 rounds",
        "netsway.report(data, 'page.html', goal=5",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


@pytest.mark.usefixtures("unrendered")
@pytest.mark.parametrize("task", [{}, PLAN])
def test_where_nothing_is_found_the_page_ranks_nobody_and_gives_no_bold_advice(tmp_path, task):
    page = ns.report(np.random.default_rng(0).random((200, 8)), tmp_path / "page.html", **task)
    text, bold = words(page), re.findall('class="lead">(.*?)<', page.read_text("utf-8"))
    assert len(bold) == 1 and "influence" in bold[0].lower()
    for ranking in ("Who matters", "most influential", "of the influence", "rule of thumb"):
        assert ranking not in text
    assert ("farthest from the goal, with no spill-over counted" in text) == bool(task)


def test_negative_and_delayed_ties_and_the_other_causes_are_shown(tmp_path):
    ties = {"source": list("aab"), "target": list("bcd"), "weight": [0.4, -0.3, 0.2]}
    causes = {"news": 0.3, "persistence": 0.8, "answer_noise": 0.25, "anchor": 0.1, "middle": 0}
    table = pd.DataFrame(ties | {"delay": [0, 0, 2]})
    net = ns.Network.from_edges(table, dynamics="degroot", **causes).replace(
        drivers=Drivers(("rain",), np.full((1, 4), 0.7), np.zeros(1)),
        models=pd.DataFrame({"model": ["plain", "with news"], "chosen": [False, True]}),
    )
    page = ns.report(net, tmp_path / "page.html")
    for shown in (
        "Weight Delay a b 0.400 0 a c -0.300 0 b d 0.200 2",
        "Shared news moves the typical person by about 0.5 a step",
        "off by about 0.25",
        "unit of rain moves the average person by 0.7",
        "Model Chosen plain with news yes",
    ):
        assert shown in words(page)


def test_a_table_that_was_read_earlier_is_not_replaced_by_its_page(star, tmp_path):
    ns.simulate(star, 20).to_frame().to_csv(path := tmp_path / "opinions.csv", index=False)
    with pytest.raises(ns.NetswayError, match="is no page"):
        ns.report(ns.read(path), path)
    assert len(ns.read(path).times) == 20


def test_after_a_change_the_page_shows_it_and_uses_the_present_ties(tmp_path):
    halves = [ns.simulate(voter_case(8, seed), 1500, seed=seed).values for seed in (0, 1)]
    text = words(ns.report(np.vstack(halves), tmp_path / "page.html"))
    assert "The ties that changed" in text and "This is the present network" in text


@pytest.mark.usefixtures("unrendered")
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
        (PLAN | {"gap": np.inf}, "Contact Hub at the start"),
        (PLAN | {"opinions": np.ones(5)}, "reach the goal with no campaign"),
        ({"goal": 1, "cap": 0.2, "contacts": 1}, "Contact Hub at the start"),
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
