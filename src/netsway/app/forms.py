"""The form of a plan: from what the browser sends to wishes, and from an error to its field."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from netsway.app.words import FIELDS
from netsway.data.options import several
from netsway.errors import NetswayError, Option
from netsway.workflow.job import Job
from netsway.workflow.project.wishes import Wishes

PLAN_FIELDS = {field.name for field in fields(Wishes)}
_NEEDED, _OPTIONAL = ("contacts", "budget", "fee", "strength", "campaigns"), ("gap", "horizon")


def wishes_from(form: Mapping[str, Any], job: Job, before: Wishes) -> Wishes:
    """Return `before` with all that a form holds, right or wrong, so that none of it is lost."""
    dates = tuple(map(str, several(form.get("dates"))))
    numbers: dict[str, Any] = {name: _number(form.get(name)) for name in _NEEDED}
    numbers |= {name: _number(form[name]) if form.get(name) else None for name in _OPTIONAL}
    goal = form.get("goal")
    return replace(
        before,
        goal=str(goal) if job.network.dynamics.worded else _number(goal),
        in_money=form.get("limit") == "budget",
        dates=dates if job.network.unit else tuple(map(_number, dates)),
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


def _number(text: object) -> float:
    try:
        return float(str(text))
    except ValueError:
        return math.nan
