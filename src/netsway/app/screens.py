"""Render the app's five screens. Findings come from the report's own parts."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment

from netsway import __version__
from netsway.app import downloads, guards, words
from netsway.app.forms import beside_field, field_of
from netsway.app.previews import Preview
from netsway.app.session import FitAndPlans, Planned, Session
from netsway.data.names import name_key
from netsway.errors import NetswayError
from netsway.runtime.pool import stoppable
from netsway.views import advice
from netsway.views.campaigns import progress_sentences
from netsway.views.parts import Page, bundled, environment, script, stylesheet
from netsway.views.plain import PlainWords
from netsway.views.words import counted, label
from netsway.workflow.project.wishes import goal_words

STEPS = {
    "start": "Start",
    "fit": "Fit",
    "explore": "Explore",
    "plan": "Plan",
    "take": "Take away",
}
MOST_SUGGESTED = 5_000  # Names under a box. Any other can still be typed.
# In the order in which they need each other.
_SCRIPTS = ("requests", "start", "fit", "plan", "steps")
_FOLDER = files("netsway.app") / "pages"

said = PlainWords(None, words.as_control)


ASSETS: dict[str, tuple[Callable[[], str], str]] = {
    "page.css": (stylesheet, "text/css"),
    "page.js": (script, "text/javascript"),
    "app.css": (partial((_FOLDER / "app.css").read_text, "utf-8"), "text/css"),
    "app.js": (partial(bundled, _FOLDER, _SCRIPTS), "text/javascript"),
}


def shell() -> str:
    return _render("shell", steps=STEPS, most_upload=guards.MOST_UPLOAD, version=__version__)


def screen(session: Session, wanted: str, number: str | None) -> dict[str, Any]:
    """Return the screen that is wanted, or the last one before it that can be reached.

    `number` is a person's on the screen that is being left, and `chosen` theirs on this one.
    """
    findings, task = session.findings, session.fitting
    networked = findings is not None and findings.page is not None
    open_ = {"start": True, "fit": session.project.ready, "explore": networked, "plan": networked}
    reached = [step for step in STEPS if open_.get(step, findings is not None)]
    step = wanted if wanted in reached else "fit" if "fit" in reached else "start"
    chosen = None
    if findings and findings.page and step == "explore":
        person = findings.person(number)
        session.revision += findings.rank_as_planned()
        chosen = None if person is None else findings.page.found.people.numbers([person])[0]
    failure = None if task is None or task.stop.is_set() else task.error
    previews = {slot: Preview(session.project, slot, failure) for slot in session.project.used}
    html = _render(
        step,
        session=session,
        project=session.project,
        previews=previews,
        findings=findings,
        failure=failure,
        said=replace(said, own=[name for each in previews.values() for name in each.names]),
        files=findings and downloads.Downloads(findings, session.spell),
    )
    more = plans(session, findings) if findings and step in ("explore", "plan") else None
    return {"step": step, "reached": reached, "html": html, "plans": more, "chosen": chosen}


def evidence(findings: FitAndPlans) -> dict[str, Any]:
    assert findings.page is not None
    return {"html": findings.page.part("evidence")}


def plans(
    session: Session, findings: FitAndPlans, error: NetswayError | None = None
) -> dict[str, Any]:
    """Return the quick half of the plans: whom to contact, the gain, and any refusal."""
    assert findings.page is not None and session.wishes is not None
    page, planned, error = findings.page, findings.planned, error or findings.refusal
    wishes = session.wishes
    wished = dict.fromkeys(wishes.include, "include") | dict.fromkeys(wishes.exclude, "exclude")
    return {
        "html": _render("plans", findings=findings, only=_only_in_one),
        "people": {
            wish: _render("people", wish=wish, wished=wished) for wish in ("include", "exclude")
        },
        "gain": planned and _gain(planned),
        "marks": planned.page.marks if planned else {},
        "wished": {
            k: wished[key] for k, key in enumerate(map(name_key, page.people)) if key in wished
        },
        "dates": _dates(planned) if planned else [],
        "stale": findings.refusal is not None,
        "error": error
        and {
            "field": field_of(error),
            "html": page.said([beside_field(error)]),
            "unknown": error.kind == "unknown-agents",
        },
    }


def details(findings: FitAndPlans, kept: bool) -> dict[str, Any]:
    """Return the slow half of a plan: its interval, and how it fares beside rules of thumb."""
    planned = findings.kept if kept else findings.planned
    if planned is None or (plan := planned.page.found.plan) is None:
        return {"html": ""}
    with suppress(CancelledError), stoppable(findings.outdated):
        planned.details = planned.page.said(advice.beyond_the_brief(planned.page.found, plan))
    return {"html": planned.details}


def _gain(planned: Planned) -> str:
    return planned.page.said([advice.in_brief(planned.page.found)])


def _dates(planned: Planned) -> list[str]:
    """Return the time of every campaign, past ones too, for the form to start from."""
    found, contacts = planned.page.found, planned.page.contacts
    if found.plan is None or contacts is None:
        return []
    if contacts.dates is None:
        return [] if found.network.unit else [label(time) for time in found.plan.times.tolist()]
    times = list(contacts.dates.values())
    if found.progress is not None and found.data is not None and (done := found.progress.done):
        times = [*found.data.spend.index.get_level_values(-1)[-done:], *times]
    return [label(time).partition(" ")[0] for time in times]


def _only_in_one(planned: Planned, other: Planned) -> list[object]:
    """Return the people whom one plan contacts, and the other does not."""

    def people(page: Page) -> list[object]:
        return [] if page.contacts is None else page.contacts.table["agent"].unique().tolist()

    shared = set(people(other.page))
    return [agent for agent in people(planned.page) if agent not in shared]


def _render(name: str, **context: Any) -> str:
    return _templates().get_template(f"{name}.html").render(context)


@cache
def _templates() -> Environment:
    jinja = environment("netsway.app", "pages")
    jinja.filters["plain"] = lambda value: "" if pd.isna(value) else label(value)
    jinja.globals.update(
        counted=counted,
        downloads=downloads,
        gain=_gain,
        goal_words=goal_words,
        most_suggested=MOST_SUGGESTED,
        progress_sentences=progress_sentences,
        said=said,
        words=words,
    )
    return jinja
