"""A row for each time, and a column for each agent."""

import re
from dataclasses import replace

import pandas as pd

from netsway.data.cells.answers import is_answer
from netsway.data.cells.date_numbers import may_be_days
from netsway.data.cells.dates import are_times
from netsway.data.cells.numbers import readings
from netsway.data.headings import ANY_AGENT, KNOWN
from netsway.data.layouts.roles import COUNTER, Roles, counts_rows
from netsway.data.layouts.wave_names import questions
from netsway.data.names import listing
from netsway.data.options import ReadOptions
from netsway.errors import Message, Option

_DATA = re.compile(r"-?\d+[.,]\d*[1-9]\d*|\d{4}-\d\d-\d\d.*")
# Stems that number agents, as in p1 or node_7. A bare number has none; q and y ask a question.
_MEMBER = re.compile(
    r"[^qy]?|(.*[ _.-])?(ag|agent|person|user|player|node|actor|member|voter|subj(ect)?|student"
    r"|pupil|participant|respondent|ind(ividual)?|bot|col(umn)?|var)"
)


def wide(roles: Roles, options: ReadOptions) -> Roles | None:
    """Every column that has no other role is an agent."""
    sheet = roles.sheet
    if roles.agent is not None:
        return None
    if not sheet.typed and KNOWN.isdisjoint(sheet.keys) and any(map(_DATA.fullmatch, sheet.keys)):
        raise sheet.error("the first row holds data. Add column names above it.", "no-header")
    unnamed = [k for k in sheet.free if not sheet.keys[k] and sheet.frame[k].notna().any()]
    if stray := [k for k in unnamed if k]:
        template = "the column {column} has no name. Give it one, or remove it."
        raise sheet.error(template, "unnamed-column", column=sheet.name(stray[0]))
    named_time = bool(roles.time)
    if not named_time:
        roles = _with_time(roles, unnamed)
    if options.opinion is not None or roles.opinion or roles.spend is not None or not roles.rest:
        raise roles.unclear("agent", " A column of opinions or spend needs one of agents.")
    if not roles.time and options.layout is None and may_hold_times(sheet.frame[roles.rest[0]]):
        hint = Message(
            " A row per opinion also needs {agent} and {opinion}. "
            "If each row is a tie, name its columns with {source} and {target}.",
            "",
            **{name: Option(name) for name in ("agent", "opinion", "source", "target")},
        )
        raise roles.unclear("time", hint)
    dated = any(holds_dates(sheet.frame[k]) for k in roles.time)
    if not (named_time or dated or options.layout):
        _require_agents(roles)
    return _without_remarks(roles) if roles.time and not options.values else roles


def _require_agents(roles: Roles) -> None:
    """Stop if nothing says that rows are times, and most columns could be a question's waves."""
    sheet = roles.sheet
    found = questions({k: sheet.keys[k] for k in roles.rest})
    if any(q.stem in ANY_AGENT or _MEMBER.fullmatch(q.stem) for q in found):
        return
    waves = sorted({k for question in found for k in question.waves})
    if 2 * len(waves) >= len(roles.rest):
        raise sheet.error(
            "the columns {first} to {last} could be waves or agents. Give {people} if each row "
            "is a person, or {wide} if each row is a time.",
            "unclear-layout",
            first=sheet.name(waves[0]),
            last=sheet.name(waves[-1]),
            people=Option("layout", "people"),
            wide=Option("layout", "wide"),
            choices=["people", "wide"],
        )


def _without_remarks(roles: Roles) -> Roles:
    """Leave out a few columns of prose among many of numbers."""
    sheet, dtypes = roles.sheet, roles.sheet.frame.dtypes.tolist()
    words = [k for k in roles.rest if dtypes[k].kind == "O"]
    if 2 * len(words) >= len(roles.rest) or sheet.frame[roles.time].duplicated().any():
        return roles
    remarks = [k for k in words if not any(map(is_answer, sheet.frame[k].dropna().unique()))]
    if not remarks:
        return roles
    listed = listing(map(sheet.name, remarks))
    sheet = sheet.noting(
        "Left out columns that hold no answers: {listed}.", "remarks", listed=listed
    )
    return replace(roles, sheet=sheet, rest=[k for k in roles.rest if k not in remarks])


def _with_time(roles: Roles, unnamed: list[int]) -> Roles:
    """The times are in leading dates, or else in a saved index."""
    sheet = roles.sheet
    first = roles.rest[:3]
    counters = [
        k for k in first if COUNTER.fullmatch(sheet.keys[k]) and counts_rows(sheet.frame[k], True)
    ]
    rest = [k for k in roles.rest if k not in counters]
    dated = [k for k in rest[:1] if holds_dates(sheet.frame[k])]
    time = (dated or counters or unnamed)[:1]
    return replace(roles, time=time, rest=rest[len(dated) :])


def holds_dates(column: pd.Series) -> bool:
    """Return whether a column starts with times that are no plain numbers."""
    cells = column.iloc[:20].dropna().tolist()
    return column.dtype.kind not in "biuf" and not all(map(readings, cells)) and are_times(cells)


def may_hold_times(column: pd.Series) -> bool:
    """Whether a column holds whole numbers, or a spreadsheet's days, in order."""
    if column.dtype.kind not in "iuf" or column.nunique() <= 2:
        return False
    counts = (column % 1 == 0).all() or may_be_days(column)
    return bool(counts and (column.is_monotonic_increasing or column.is_monotonic_decreasing))
