"""The form of a plan: from what the browser sends to wishes, and from an error to its field."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from netsway.app.words import FIELDS
from netsway.control.inputs import refusal
from netsway.data.options import several
from netsway.errors import NetswayError, Option
from netsway.workflow.job import Job
from netsway.workflow.project.wishes import Wishes

PLAN_FIELDS = {field.name for field in fields(Wishes)}


def wishes_from(form: Mapping[str, Any], job: Job, before: Wishes) -> Wishes:
    """Return `before` with what a form holds. A field that is out of use may hold anything."""
    in_money, dates = form.get("limit") == "budget", tuple(map(str, several(form.get("dates"))))
    needed = ["strength", "campaigns", *(["budget", "fee"] if in_money else ["contacts"])]
    optional = ["horizon", *([] if dates else ["gap"])]
    numbers: dict[str, Any] = {"horizon": None, "gap": None} | {
        name: _number(form.get(name), name) for name in (*needed, *filter(form.get, optional))
    }
    if "" in dates:
        raise NetswayError("Give each campaign a date.", "bad-value", name="dates")
    goal = form.get("goal")
    return replace(
        before,
        goal=str(goal) if job.network.dynamics.worded else _number(goal, "goal"),
        in_money=in_money,
        dates=dates if job.network.unit else tuple(_number(date, "dates") for date in dates),
        once_each=bool(form.get("once_each")),
        new_run=bool(form.get("new_run")),
        **numbers,
    )


def field_of(error: NetswayError) -> str | None:
    """Return the field that an error concerns, if it names one."""
    options = [fact.name for fact in error.facts.values() if isinstance(fact, Option)]
    named = (FIELDS.get(name, name) for name in [str(error.facts.get("name")), *options])
    return next((name for name in named if name in PLAN_FIELDS), None)


def beside_field(error: NetswayError) -> str:
    """Return what to say of an error. Beside its field, the remedy is enough."""
    if field_of(error) in ("gap", "horizon") and "period" in error.facts:
        return f"Give a multiple of {error.facts['period']:g}, the time between waves."
    return error.facts.get("remedy", error.message) if field_of(error) else error.message


def _number(text: object, name: str) -> float:
    try:
        number = float(str(text))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise refusal(name, text, "Give a number.")
    if number < 0 and name not in ("goal", "dates"):
        raise refusal(name, text, "Give 0 or more.")
    return number
