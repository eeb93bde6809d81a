"""Doubts and errors appear beside what they concern, and a click settles them."""

import html
import io
import json
import re

import pandas as pd
import pytest

from netsway.data.files import read_table
from tests.app import tables

BUTTON = re.compile(r"""data-setting="(\w+)" data-value='([^']*)'><bdi>([^<]*)""")
LONG = pd.DataFrame(
    [(f"0{1 + t}/0{2 + t}/2024", who, t / 7 + k) for t in range(5) for k, who in enumerate("ABC")],
    columns=["date", "name", "opinion"],
)
TIMED = LONG.assign(date=LONG.index // 3)


def click(app, text, slot="table"):
    offered = BUTTON.findall(app.ask("GET screens/start")["html"])
    name, value = next((n, v) for n, v, label in offered if html.unescape(label) == text)
    app.settle(slot, name, json.loads(value))


def workbook():
    with pd.ExcelWriter(packed := io.BytesIO()) as book:
        TIMED.to_excel(book, sheet_name="north", index=False)
        TIMED.head(9).to_excel(book, sheet_name="south", index=False)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("make", "button", "read"),
    [
        (lambda: LONG, "Day first", "2024-06-05"),
        (lambda: LONG, "Month first", "2024-05-06"),
        (
            lambda: TIMED.rename(columns={"opinion": "a"}).assign(b=TIMED.index**2),
            "Answer: a",
            "2.571",
        ),
        (
            lambda: TIMED.assign(opinion=[*TIMED["opinion"][:-1], "later"]),
            "later means no answer",
            "3 people and 5 waves",
        ),
        (
            lambda: tables.survey().assign(fear_w1=1, fear_w2=2),
            "Answer: trust",
            "120 people and 6 waves",
        ),
    ],
)
def test_a_click_settles_a_doubt(app, scratch, make, button, read):
    app.upload("table", "{odd} name.csv", make())
    before = app.ask("GET screens/start")
    assert before["reached"] == ["start"] and "{odd} name.csv" in before["html"]
    assert str(scratch) not in before["html"]
    click(app, button)
    after = app.ask("GET screens/start")
    assert "fit" in after["reached"] and read in after["html"]


def test_a_note_offers_its_other_reading(app):
    app.upload("table", "book.xlsx", workbook())
    click(app, "Sheet: south")
    assert "3 waves" in app.ask("GET screens/start")["html"]


def test_a_column_has_one_role_which_can_be_taken_back(app, session):
    app.upload("table", "a.csv", TIMED.assign(other=-TIMED["opinion"]))
    for role in ("ignore", "opinion"):
        app.settle("table", role, "other")
    assert session.project.entries["table"].settings == {"opinion": "other"}
    assert session.project.answers.values.max() == 0
    app.settle("table", "", "other")
    assert session.project.answers.values.min() == 0


def test_an_error_of_the_fit_stands_beside_its_file_and_loses_nothing(app, session):
    app.upload("table", "ties.csv", tables.edges())
    app.settle("table", "reverse", True)
    app.upload(
        "people", "people.csv", pd.DataFrame({"id": tables.NAMES, "opinion": ["?!", *range(7)]})
    )
    assert 'data-concerns="people"' in app.fit()["html"]
    start = app.ask("GET screens/start")["html"]
    assert 'id="people-error"' in start and 'id="table-error"' not in start
    app.ask("DELETE files/people")
    assert "plan" in app.fit()["reached"]
    assert session.findings.outcome.calls[0].settings == {"reverse": True}


@pytest.mark.parametrize(
    "wrong",
    [
        {"contacts": "-1"},
        {"contacts": ""},
        {"campaigns": "1.5"},
        {"strength": "0"},
        {"goal": "nan"},
        {"horizon": "-2"},
        {"gap": "1.5", "campaigns": "2"},
        {"dates": ["3", "1"], "campaigns": "2"},
        {"fee": "0", "limit": "budget"},
        {"budget": "-5", "limit": "budget"},
    ],
    ids=lambda wrong: "=".join(map(str, next(iter(wrong.items())))),
)
def test_a_refused_plan_names_its_field_and_keeps_the_last_one(app, wrong):
    app.upload("table", "ties.csv", tables.edges())
    app.settle("table", "dynamics", "voter")
    app.fit()
    before, after = app.plan(horizon="2"), app.plan(**wrong)
    assert after["error"]["field"] == next(iter(wrong)) and after["marks"] == before["marks"] != {}


def test_next_weeks_table_carries_the_campaigns_on(app, session, tmp_path):
    app.upload("table", "weeks.csv", tables.numbers())
    app.upload("people", "p.csv", pd.DataFrame({"id": tables.NAMES, "name": list("ABCDEFGH")}))
    app.fit()
    asked = {"campaigns": "2", "contacts": "3", "strength": "30", "once_each": "on"}
    app.plan(**asked)
    first = session.findings.planned.page.found.plan.spend[0]
    (path := tmp_path / "next.csv").write_bytes(app.content("GET downloads/next-week.csv"))
    table = read_table(path)
    later = table.tail(8).assign(
        time="2026-11-16", spend=None, opinion=lambda t: t["opinion"] + 0.01
    )
    app.upload("table", "next.csv", pd.concat([table, later]))
    app.fit()
    assert app.form()["campaigns"] == "2"
    assert app.plan(**asked)["error"] is None
    progress = session.findings.planned.page.found.progress
    assert (progress.done, progress.when) == (1, pd.Timestamp("2026-11-16"))
    assert progress.spent == pytest.approx(0.9) and not (progress.spend * first).any()


def test_an_effect_without_ties_is_given_but_not_planned_on(app):
    app.upload(
        "table", "export.csv", tables.survey().drop(columns=tables.nominations().columns[1:])
    )
    app.ask("POST pooling", {"value": "pooled"})
    fit = app.fit()
    assert fit["reached"] == ["start", "fit", "take"] and 'id="effect"' in fit["html"]
    assert b"careful,peer effect" in app.content("GET downloads/effect.csv")


def test_a_study_is_planned_on_its_latest_ties_and_keeps_its_classes(app, session):
    app.upload("table", "export.csv", tables.survey().filter(regex="^id|class|trust"))
    ties = tables.nominations().rename(
        columns={"id": "target", "friend1": 1, "friend2": 5, "friend3": 2}
    )
    ties = ties.melt("target", var_name="wave", value_name="source")
    app.upload("ties", "friends.csv", ties)
    app.fit()
    planned, latest = session.findings.outcome.job.network.edges(), ties[ties["wave"] == 5]
    assert len(planned) == len(planned.merge(latest, on=["source", "target"])) == 120
    record = pd.read_csv(io.BytesIO(app.content("GET downloads/next-week.csv")))
    assert (record["class"] == (record["agent"] - 101) // 30).all()


def test_someone_who_is_only_in_the_list_of_people_is_named_and_left_out(app):
    app.upload("table", "weeks.csv", tables.numbers())
    app.upload("people", "all.csv", pd.DataFrame({"id": ["Zoë", "Stranger"], "name": ["Z", "S"]}))
    assert "known of them: Stranger." in app.fit()["html"]


def test_the_goal_says_which_number_each_word_of_a_scale_has(app):
    app.upload("table", "scale.csv", tables.ordered())
    app.fit()
    assert "strongly agree = 5" in app.ask("GET screens/plan")["html"] and app.form()["goal"] == "5"


def test_a_message_gives_a_columns_name_as_it_was_typed(app):
    app.upload("table", "weeks.csv", tables.numbers())
    app.ask("POST ties-in-table")
    assert "two of time, agent, opinion" in app.ask("GET screens/start")["html"]


def test_a_plan_on_a_pooled_effect_deducts_past_campaigns(app, session):
    app.upload("table", "export.csv", tables.survey())
    app.upload("people", "pupils.csv", tables.pupils())
    app.fit()
    asked = {"limit": "budget", "budget": "1000", "campaigns": "2", "once_each": "on"}
    app.plan(**asked)
    first = session.findings.planned.page.found.plan.spend[0]
    table = pd.read_csv(io.BytesIO(app.content("GET downloads/next-week.csv")))
    later = table.tail(120).assign(time=7, spend=None, opinion=lambda t: t["opinion"] + 0.01)
    app.upload("table", "next.csv", pd.concat([table, later]))
    app.fit()
    assert "Campaign 2, right after time 7" in app.plan(**asked)["html"]
    second = session.findings.planned.page.found.progress.spend
    assert first.sum() > 0 and not (first * second).any()
    assert (first.sum() + second.sum()) / 0.2 * 100 == pytest.approx(1000)


@pytest.mark.parametrize("name", ["old.netsway", "table.parquet"])
def test_a_damaged_file_is_told_of_in_plain_words(app, name):
    app.upload("table", name, b"PAR1 and no more")
    error = re.search('id="table-error".*?</div>', app.ask("GET screens/start")["html"], re.S)[0]
    assert "is damaged" in error and not re.search(r"[(_]", error)


def test_a_column_of_text_offers_no_column_that_the_file_lacks(app):
    app.upload("table", "a.csv", pd.DataFrame({"a": ["x y", "z", "w"], "b": [1, 2.5, 3], "c": 2}))
    start = app.ask("GET screens/start")["html"]
    assert "holds text" in start and "command line" not in start and not BUTTON.findall(start)
