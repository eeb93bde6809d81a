"""One file of a project, as it was read: its first rows, its columns' roles, and any error."""

from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeAlias

import pandas as pd

from netsway.data.cells.column import folded
from netsway.data.files import read_table
from netsway.data.headings import NOMINATION
from netsway.data.layouts.adoptions import agent_column, holds_adoptions
from netsway.data.layouts.roles import Roles, claim_columns
from netsway.data.layouts.wave_names import questions
from netsway.data.names import name_key
from netsway.data.observations import Observations
from netsway.data.options import ReadOptions, several
from netsway.data.pivot.build import any_roles
from netsway.data.read import read_any
from netsway.data.sheet import Sheet
from netsway.data.ties import Ties, read_ties
from netsway.errors import NetswayError, of_kind
from netsway.model.dynamics import DYNAMICS
from netsway.model.network import Network, load
from netsway.workflow.columns import column_of
from netsway.workflow.effect.people import read_study
from netsway.workflow.nodes import NAME_COLUMNS, id_column, read_nodes
from netsway.workflow.project.held import HeldFile
from netsway.workflow.project.settings import COLUMN_ROLES, Settings
from netsway.workflow.saving import SAVED

Slot: TypeAlias = Literal["table", "ties", "people"]
SLOTS: tuple[Slot, ...] = ("table", "ties", "people")
FIRST_ROWS = 5
_READING = {field.name for field in fields(ReadOptions)}


@dataclass(eq=False)
class Entry:
    file: HeldFile
    settings: Settings
    content: Observations | Ties | Network | pd.DataFrame | None = None
    error: NetswayError | None = None
    head: pd.DataFrame | None = None
    """The first rows, if the file could be loaded at all."""
    rows: int = 0
    found_roles: dict[str, str] = field(default_factory=dict)
    """The role that reading gave each column. "person" and "wave" hold one's answers each."""

    @property
    def reading(self) -> dict[str, Any]:
        """The settings that are keywords of `read`."""
        given = {name: value for name, value in self.settings.items() if name in _READING}
        asked = DYNAMICS.get(self.settings.get("dynamics", ""))
        return given | ({"choices": True} if asked and asked.worded else {})

    @property
    def frame(self) -> pd.DataFrame:
        """The table of people."""
        assert isinstance(self.content, pd.DataFrame)
        return self.content

    @property
    def given_roles(self) -> dict[str, str]:
        return {name: role for role in COLUMN_ROLES for name in several(self.settings.get(role))}

    @property
    def notes(self) -> tuple[str, ...]:
        if isinstance(self.content, pd.DataFrame):
            return tuple(self.content.attrs.get("notes", ()))
        return () if self.content is None else self.content.notes

    def questions_beside_ties(self) -> list[str]:
        """Return the questions with a column for each wave, if the file was read as nominations."""
        if self.head is None or not of_kind(self.notes, "nominations"):
            return []
        found = questions(dict(enumerate(map(folded, self.head.columns))))
        return [question.stem for question in found if not NOMINATION.search(question.stem)]

    def picked(self, *names: str) -> dict[str, Any]:
        return {name: self.settings[name] for name in names if name in self.settings}


def read_entry(slot: Slot, file: HeldFile, settings: Settings) -> Entry:
    """Read a file for its place in a project. An error is kept, beside all that came before it."""
    entry = Entry(file, settings)
    try:
        if slot == "people":
            entry.content = _people(entry)
        elif slot == "table" and file.name.lower().endswith(SAVED):
            with file.opened() as path:
                entry.content = load(path)
        else:
            entry.content = _table(entry, slot)
    except NetswayError as error:
        entry.error = error
    return entry


def _people(entry: Entry) -> pd.DataFrame:
    with entry.file.opened() as path:
        table = read_table(path, **entry.picked("decimal", "encoding"))
    entry.head, entry.rows = table.head(FIRST_ROWS).rename(columns=name_key), len(table)
    for role, names in (("name", NAME_COLUMNS), ("opinion", ("opinion",))):
        if role not in entry.settings and (column := column_of(table, names)) is not None:
            entry.found_roles[name_key(column.name)] = role
    entry.found_roles[name_key(id_column(table).name)] = "agent"
    read_nodes(table)  # It refuses an agent who is listed twice.
    return table


def _table(entry: Entry, slot: Slot) -> Observations | Ties:
    reading = entry.reading
    sheet = entry.file.sheet(reading)
    entry.head = sheet.frame.head(FIRST_ROWS).set_axis(map(name_key, sheet.header), axis=1)
    entry.rows = len(sheet.frame)
    with suppress(NetswayError):  # Reading is about to say the same.
        _find_roles(sheet, ReadOptions.of(reading), entry.found_roles)
    if slot == "ties":
        return read_ties(sheet, **reading)
    if study := entry.picked("groups", "covariates"):
        return read_study(sheet, reading, study.get("groups"), study.get("covariates", ()))[0]
    return read_any(sheet, **reading)


def _find_roles(sheet: Sheet, options: ReadOptions, found: dict[str, str]) -> None:
    """Fill `found` as far as the table allows, so that an error leaves what was plain."""

    def note(table: Sheet, role: str, columns: Any) -> None:
        found.update({name_key(table.header[k]): role for k in several(columns)})

    def note_all(roles: Roles) -> None:
        found.clear()
        for role in ("time", "agent", "opinion", "run", "topic", "spend", "drivers"):
            note(roles.sheet, role, getattr(roles, role))

    if holds_adoptions(sheet, options):
        note(sheet, "adopted", sheet.find(options.adopted or "adopted", "adopted"))
        note(sheet, "run", sheet.matching("run") or sheet.matching("cascade"))
        note(sheet, "agent", agent_column(sheet, options)[1])
        return
    with suppress(NetswayError):
        note_all(claim_columns(sheet, options))
    roles = any_roles(sheet, options)
    if not isinstance(roles, Roles):
        found.clear()
        note(roles.sheet, "source", roles.source)
        note(roles.sheet, "target", roles.target)
        note(sheet, "weight", sheet.matching("weight"))
        if roles.respondents is not None and options.source is None and options.target is None:
            for question in questions(dict(enumerate(sheet.keys))):
                note(sheet, "source", [*question.waves] if NOMINATION.search(question.stem) else [])
        return
    note_all(roles)
    if roles.agent is None:
        note(sheet, "person", roles.rest)
    elif roles.opinion is not None and roles.opinion >= len(sheet.header):  # It joins the waves.
        stem = str(roles.sheet.header[roles.opinion])
        joined = [k for k in sheet.free if k not in roles.sheet.frame and stem in sheet.keys[k]]
        note(sheet, "wave", joined)
