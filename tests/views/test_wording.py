"""What the page says, for each kind of data."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.analysis.explanation import explain_ranking
from netsway.errors import Message, Option, as_keyword
from netsway.model.findings import Verdict
from netsway.views import contacts
from netsway.views.contents import Contents
from netsway.views.model_parts import tie_count
from netsway.views.parts import Page
from netsway.views.plain import PlainWords
from netsway.views.words import listed, without_folder
from netsway.workflow.job import Job
from tests.cli.running import netsway
from tests.views.kinds import (
    ARABIC,
    HEBREW,
    KINDS,
    TIES,
    goal_of,
    html_of,
    job_of,
    page_of,
    planned,
    pooled_study,
    words,
)

JARGON = r"(?i)\b(agents?|time units?|cap|degroot|held[- ]out|log-loss|now|dynamics)\b"
INFERRED = ("numbers", "yes/no", "adoption", "words", "pooled")


def listed_people(page):
    numbers = re.findall(r'<li data-person="(\d+)"><a [^>]*data-agent="\1"', page.part("contacts"))
    return [page.people[int(number)] for number in numbers]


@pytest.mark.parametrize("kind", KINDS)
def test_a_lay_reader_meets_no_jargon_even_in_the_charts(kind):
    assert job_of(kind).ranked == (kind != "strangers")
    unplanned = page_of(kind).with_plan(None, None).part("advice")
    assert re.findall(JARGON, words(html_of(kind) + str(unplanned), "script|style|code")) == []


@pytest.mark.parametrize(
    ("kind", "when", "goal"),
    [
        ("numbers", "right after 2027-10-25", "an opinion of 2"),
        ("yes/no", "right after time 199", "that people say yes"),
        ("adoption", "at the start", "that people adopt"),
        ("words", "right after time 79", "that people choose “tea”"),
        ("edge list", "at the start", "an opinion of 1"),
    ],
)
def test_the_plan_has_a_date_and_its_goal_in_the_tables_terms(kind, when, goal):
    text = words(html_of(kind))
    assert f"Campaign 1, {when}" in text and f"The goal is {goal}." in text


@pytest.mark.parametrize("kind", KINDS)
def test_every_contact_is_listed_linked_and_marked(kind):
    page = page_of(kind)
    wanted = sorted(page.found.plan.table()["agent"])
    assert wanted and sorted(listed_people(page)) == wanted
    assert sorted(page.people[number] for number in page.marks) == wanted


def test_contacts_past_the_pages_room_are_announced_and_in_the_download(monkeypatch):
    monkeypatch.setattr(contacts, "MOST_LISTED", 10)
    page = page_of("pooled")
    assert len(listed_people(page)) == 10 and "The download has 15" in page.part("contacts")
    assert len(pd.read_csv(io.StringIO(page.contact_file().text))) == 25


@pytest.mark.parametrize("kind", INFERRED)
def test_the_card_and_the_table_count_the_same_ties(kind):
    page = page_of(kind)
    likely, possible = (len(page.found.network.edges(least)) for least in (0.5, 0.2))
    card, evidence = words(page.part("verdict")), html_of(kind)
    for name, count in (("ties", likely), ("doubtful-ties", possible - likely)):
        table = re.search(f'(?s)<table id="{name}".*?</table>', evidence)
        assert (table[0].count("<tr>") - 1 if table else 0) == min(count, 500)
    if kind == "pooled":
        assert "ties found" not in card and f"{likely:,} are more likely than not" in card
        assert tie_count(page.found.network).startswith("Single ties are in doubt")
    else:
        assert f"{likely} ties found" in card
    assert (f" {possible - likely} more tie" in card) == (possible > likely)


@pytest.mark.parametrize("finding", ["absent", "unclear"])
@pytest.mark.parametrize("kind", INFERRED)
def test_without_influence_nobody_is_ranked_or_urged(kind, finding):
    job = job_of(kind)
    job = replace(job, network=job.network.replace(verdict=Verdict(finding, "Nothing shows.")))
    page = planned(job, goal=goal_of(kind), cap=0.5, contacts=2)
    assert page.part("leaders") == page.part("ranking") == ""
    assert "caution" in page.part("verdict")
    assert 'class="lead"' not in page.part("advice")
    assert "data-agent" not in page.part("advice")
    assert not re.search("influential|of the influence|more influence", page.part("explorer"))
    assert page.explorer.data()["percent"] is None and page.explorer.discs["radius"].nunique() == 1


@pytest.mark.filterwarnings("ignore:The data")
def test_a_ranking_that_no_verdict_backs_says_so(tmp_path):
    job = job_of("strangers")
    assert "is a guess" in " ".join(explain_ranking(job.network, ns.influence(job.network)))
    job.data.to_frame().to_csv(file := tmp_path / "opinions.csv", index=False)
    assert netsway("rank", file, "--format", "json").json["influence"] == []
    notes = netsway("rank", file, "--no-check", "--format", "json").json["notes"]
    assert any("may be chance" in note for note in notes)
    assert "rest on chance" in ns.report(file, tmp_path / "a.html", check=False).read_text("utf-8")
    assert not any("chance" in note for note in job_of("numbers").rank().notes)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "adoption"])
def test_a_plan_by_community_lists_the_members_under_the_librarys_numbers(kind):
    job = job_of(kind)
    labels = ns.communities(job.network)
    page = planned(job, goal=goal_of(kind), cap=0.5, budget=0.2, groups=labels)
    reached = page.found.plan.table()
    shown = words(page.part("contacts"))
    for group, amount in zip(reached["group"], reached["contacts"], strict=True):
        size = (labels == group).sum()
        share = re.search(rf"Community {group} \({size} \w+, ([\d.]+)% of a contact each\)", shown)
        assert float(share[1]) == pytest.approx(100 * amount / size, abs=0.51)
    assert set(listed_people(page)) == set(labels.index[labels.isin(reached["group"])])
    data = page.explorer.data()
    named = [data["groups"][code][0] for code in data["group"]]
    assert named == [f"Community {labels[agent]}" for agent in page.people]
    saved = pd.read_csv(io.StringIO(page.contact_file().text))
    assert saved["outlay"].sum() == pytest.approx(page.found.plan.spent)


def test_the_users_own_groups_replace_the_communities():
    job = job_of("adoption")
    towns = pd.Series(["North", "South"] * 4, job.network.agents)
    page = planned(job, goal=1, cap=0.5, contacts=1, groups=towns)
    text = words(page.part("contacts") + page.part("explorer") + page.part("ranking"))
    assert "Group North" in text and "Group South" in text and "ommunit" not in text
    assert len(listed_people(page)) == 4


def test_the_commands_and_the_page_number_communities_alike(tmp_path):
    TIES.to_csv(file := tmp_path / "ties.csv", index=False)
    flags = ["--goal", 1, "--cap", 0.2, "--budget", 0.1, "--groups", "auto"]
    labels = netsway("communities", file, "--format", "csv").table.set_index("agent")["community"]
    plan = netsway("plan", file, *flags, "--brief", "--format", "json").json
    (group,) = (row["group"] for row in plan["spend"])
    members = set(labels.index[labels == group])
    assert labels.min() == 0 and {row["agent"] for row in plan["members"]} == members
    netsway("report", file, *flags, "-o", page := tmp_path / "page.html")
    assert f"Contact Community {group} ({len(members)} people, " in words(page.read_text("utf-8"))


def test_a_name_reads_as_one_and_keeps_its_place():
    assert listed(["Lee, Kim", "Bo", "Tom and Jo"]) == "“Lee, Kim”, Bo and “Tom and Jo”"
    assert listed([ARABIC, HEBREW]) == f"\u2068{ARABIC}\u2069 and \u2068{HEBREW}\u2069"
    text = words(page_of("edge list").part("leaders"))
    assert "“Lee, Kim”" in text
    long_run = Page(Contents(Job(ns.Network.from_edges(TIES.assign(weight=1.5))), "", ""))
    assert "(“Lee, Kim”)" in words(long_run.part("ranking"))  # A message from the analysis.


def test_plain_words_leave_the_users_own_text_alone():
    ties = pd.DataFrame({"source": ["agent 7", "Agent Smith"], "target": ["agent 12", "Bo"]})
    said = PlainWords(ns.Network.from_edges(ties, period=7), as_keyword)
    note = Message(
        "Two agents, agent 12 and Agent Smith <i>, in the column 'agent', wait 14 time units: {o}.",
        o=Option("cap", 1),
    )
    assert said([note]) == (
        "Two people, agent 12 and Agent Smith &lt;i&gt;, in the column &#39;agent&#39;, "
        "wait 2 steps: <code>cap=1</code>."
    )


def test_a_note_is_worded_before_there_is_a_network():
    said = PlainWords(None, as_keyword, own=["agent id"])
    assert said(["Took agent id for the agents."]) == "Took agent id for the people."
    assert said(["An agent waits 3 time units."]) == "A person waits 3 steps."


def test_ties_that_only_carry_a_peer_effect_are_not_said_to_be_found(tmp_path):
    data, options = pooled_study()
    ns.peer_effect(data, options["candidates"]).network(TIES).save(file := tmp_path / "a.netsway")
    page = Page(Contents(Job(ns.load(file)), "", ""))
    assert "The 7 ties were given" in page.part("verdict") and "Sure" not in page.part("evidence")


def test_no_folder_of_the_users_machine_reaches_the_page(tmp_path):
    (folder := tmp_path / "private client").mkdir()
    job_of("yes/no").data.to_frame().to_csv(table := folder / "votes.csv.gz", index=False)
    TIES.to_csv(roster := folder / "ties.csv", index=False)
    pd.DataFrame({"agent": np.unique(TIES), "cost": 1}).to_csv(folder / "n.csv", index=False)
    pages = folder / "a.html", folder / "b.html"
    flags = [f"--candidates={roster}", "--nodes", folder / "n.csv", f"-o{pages[0]}"]
    assert netsway("report", table, *flags).status == 0
    ns.report(table, pages[1], candidates=str(roster))
    for page in (page.read_text("utf-8") for page in pages):
        assert "private" not in page and tmp_path.name not in page and "ties.csv" in page
    assert [without_folder(text) for text in ("yes/no", "1/2/2024", "-1")] == [
        "yes/no",
        "1/2/2024",
        "-1",
    ]
