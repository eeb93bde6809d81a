"""What was entered for a plan is kept, and a plan that lacks some of it says so."""

import pandas as pd

from tests.app import tables


def test_a_wrong_field_loses_no_other_and_marks_the_plan_as_old(app):
    app.upload("table", "ties.csv", tables.edges())
    app.fit()
    first = next(iter(app.plan()["marks"]))
    fields = app.form() | {"contacts": "", "strength": "33"}
    app.ask("POST plan", {"fields": fields, "number": first, "wish": "exclude"})

    plans = app.ask("GET screens/plan")["plans"]
    assert app.form() == fields and plans["stale"] and plans["error"]["field"] == "contacts"
    assert "Your last change gave no plan" in app.ask("GET screens/take")["html"]
    assert first not in app.plan(contacts="2")["marks"]


def test_whoever_is_struck_out_stays_so_under_a_new_name_and_in_the_next_table(app, session):
    app.upload("table", "ties.csv", tables.edges())
    app.fit()
    app.plan(strength="33")
    app.ask("POST plan", {"name": "Zoë", "wish": "exclude"})
    app.upload("people", "p.csv", pd.DataFrame({"id": tables.NAMES, "name": list("ABCDEFGH")}))
    app.fit()
    assert (session.wishes.exclude, session.wishes.strength) == (("C",), 33)
    app.upload("table", "newer.csv", tables.edges().iloc[::-1])
    app.fit()
    assert (session.wishes.exclude, session.wishes.strength) == (("C",), 20)
    app.ask("DELETE files/table")
    app.upload("table", "ties.csv", tables.edges())
    app.fit()
    assert session.wishes.exclude == ()


def test_a_goal_is_not_carried_to_another_kind_of_answer(app, session):
    app.upload("table", "ties.csv", tables.edges())
    app.fit()
    app.plan(goal="0.5")
    app.settle("table", "dynamics", "voter")
    app.fit()
    assert session.wishes.goal == 1 and app.form()["goal"] == "1"


def test_the_fit_of_words_tells_its_progress_and_stops_when_cancelled(app, session, monkeypatch):
    told = []

    def cancel_at_third(task, stage, done, total):
        told.append(done / total)
        if len(told) == 3:
            task.stop.set()

    monkeypatch.setattr("netsway.app.background.Background._advance", cancel_at_third)
    app.upload("table", "words.csv", tables.words())
    app.fit()
    session.fitting.wait(30)
    assert told == [0.1, 0.2, 0.3] and session.findings is None
