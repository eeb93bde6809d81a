"""Each kind of data goes from a file to a plan, which the commands then give again."""

import io
import re
import shlex
import zipfile

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.cli.app import run
from netsway.data.files import read_table
from tests.app import tables

MONEY = {"limit": "budget", "budget": "700", "fee": "300", "strength": "35", "campaigns": "2"}


def single(make):
    return lambda app, _: app.upload("table", "my answers.csv", make())


def dated(app, _):
    app.upload(
        "table",
        "weeks.csv",
        tables.numbers().rename(columns={"opinion": "score", "agent": "who"}).assign(note=1),
    )
    app.settle("table", "opinion", "score")
    app.settle("table", "where", {"who!": "-x"})
    app.settle("table", "agent", "who")
    return MONEY | {"dates": ["2027-01-04", "2027-02-01"], "horizon": "14", "once_each": "on"}


def with_roster(app, _):
    app.upload("table", "weeks.csv", tables.numbers())
    app.upload("ties", "ties.csv", tables.edges())
    app.settle("ties", "reverse", True)
    app.settle("ties", "undirected", True)
    app.upload(
        "people", "all.csv", pd.DataFrame({"id": [*tables.NAMES, "Cy"], "name": list("ABCDEFGHI")})
    )


def survey_export(app, _):
    app.upload("table", "export.csv", tables.survey())
    app.settle("table", "groups", "class")
    app.upload("people", "pupils.csv", tables.pupils())
    app.settle("people", "covariates", "age")
    return MONEY


def worded_survey(app, _):
    table = tables.survey()
    waves = table.filter(like="trust").map(
        lambda x: "tea" if x < 4.7 else "coffee" if x < 5.3 else "maté"
    )
    app.upload("table", "export.csv", table.assign(**waves))


def scale_as_words(app, _):
    app.upload("table", "scale.csv", tables.ordered())
    app.settle("table", "dynamics", "choice")
    return {"goal": "agree"}


def friends_by_wave(app, _):
    app.upload("table", "export.csv", tables.survey().filter(regex="^id|trust"))
    ties = tables.nominations().melt("id", var_name="wave", value_name="source")
    ties = ties.rename(columns={"id": "target"}).assign(wave=lambda t: t["wave"].str[-1])
    app.upload("ties", "friends.csv", ties)


def one_village(app, _):
    app.upload("table", "village.csv", tables.village())
    app.upload("ties", "friends.csv", tables.nominations())


def edge_list(app, _):
    app.upload("table", "ties.csv", tables.edges())
    app.settle("table", "reverse", True)
    app.upload("people", "people.csv", pd.DataFrame({"id": tables.NAMES, "now": np.arange(8) / 10}))
    app.settle("people", "opinion", "now")
    return MONEY | {"gap": "2", "goal": "-1"}


def saved(app, folder):
    ns.Network.from_edges(tables.edges(), dynamics="voter").save(folder / "old.netsway")
    app.upload("table", "old.netsway", (folder / "old.netsway").read_bytes())


KINDS = {
    "numbers": dated,
    "ordered": single(tables.ordered),
    "yes or no": single(tables.yes_or_no),
    "words": single(tables.words),
    "a scale as words": scale_as_words,
    "log": single(tables.log),
    "adoptions": single(tables.adoptions),
    "roster": with_roster,
    "survey": survey_export,
    "words in a survey": worded_survey,
    "friends by wave": friends_by_wave,
    "village": one_village,
    "edge list": edge_list,
    "saved": saved,
}
WITHOUT_A_TABLE = ("adoptions", "edge list", "saved")
JARGON = re.compile(r"\b(agents?|cap|degroot|held-out|time units?)\b|--\w", re.I)


def prose(html):
    """Return the app's own sentences: not the user's cells and names, nor the command."""
    return re.sub(r"<(pre|script|bdi|option|datalist)\b.*?</\1>|<[^>]*>", " ", html, flags=re.S)


@pytest.mark.usefixtures("rough_sampling", "each_fit_once", "unrendered")
@pytest.mark.parametrize("kind", KINDS)
def test_the_commands_and_next_weeks_table_hold_the_plan(kind, app, session, tmp_path, monkeypatch):
    changes = KINDS[kind](app, tmp_path) or {}
    assert "plan" in app.fit()["reached"]
    first = next(iter(app.plan(**changes)["marks"]))
    other = next(k for k in map(str, range(6, -1, -1)) if k != first)
    app.ask("POST plan", {"number": first, "wish": "exclude"})
    plans = app.ask("POST plan", {"number": other, "wish": "include"})
    assert plans["error"] is None and other in plans["marks"] and first not in plans["marks"]
    shown = [app.ask(f"GET screens/{step}")["html"] for step in ("start", "fit", "plan", "take")]
    shown += [plans["html"], app.ask("GET details")["html"]]
    assert JARGON.findall(prose(" ".join(shown))) == []

    names = unpacked(app, tmp_path)
    monkeypatch.chdir(tmp_path / "inputs")
    lines = (tmp_path / "inputs" / "commands.txt").read_text("utf-8").strip()
    for line in f"{lines} --brief -o again.csv".splitlines():
        assert run(shlex.split(line)[1:]) == 0
    again, contacts = read_table("again.csv"), read_table(tmp_path / "contacts.csv")
    order = ["campaign", "agent"]
    pd.testing.assert_frame_equal(
        *(t.sort_values(order, ignore_index=True)[[*order, "spend"]] for t in (again, contacts))
    )

    assert ("next-week.csv" in names) == (kind not in WITHOUT_A_TABLE)
    if "next-week.csv" in names:
        answers, ids = session.findings.outcome.answers, session.findings.outcome.ids
        recorded = ns.read(tmp_path / "next-week.csv", choices=answers.words is not None)
        planned = session.findings.planned.page.found.plan.spend[0].set_axis(ids)
        assert recorded.spend.iloc[0][lambda u: u > 0].to_dict() == pytest.approx(
            planned[planned > 0].to_dict()
        )
        pd.testing.assert_series_equal(
            recorded.latest().sort_index(), answers.latest().sort_index(), check_dtype=False
        )


def test_a_past_contact_of_someone_without_ties_counts_against_the_budget(app, session):
    answers = tables.survey().filter(regex="^id|trust").melt("id", var_name="wave")
    answers = answers.assign(wave=answers["wave"].str[-1]).rename(columns={"value": "opinion"})
    contacted = answers["id"].isin([101, 102]) & (answers["wave"] == "5")
    ties = tables.nominations().melt("id", value_name="source").rename(columns={"id": "target"})
    ties = ties.query("source != 101 and target != 101")[["source", "target"]]
    app.upload("table", "answers.csv", answers.assign(spend=0.2 * contacted))
    app.upload("ties", "ties.csv", ties)
    app.fit()
    job = session.findings.outcome.job
    assert (len(job.network.agents), len(job.network.edges(0))) == (120, len(ties))
    progress = ns.next_campaign(job.data, job.network, goal=10, cap=0.2, budget=1, campaigns=2)
    assert (progress.spent, progress.left) == (0.4, 0.6)


def unpacked(app, folder):
    with zipfile.ZipFile(io.BytesIO(app.content("GET downloads/everything.zip"))) as archive:
        archive.extractall(folder)
        return archive.namelist()
