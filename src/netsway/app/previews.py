"""A file as the Start screen shows it: its first rows, what was made of them, and what to click."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from netsway.app.words import CHOICES, DAMAGED, FOUND_ROLES, OFFERED_ROLES, as_remedy
from netsway.data.names import name_key, printable
from netsway.data.observations import Observations
from netsway.data.ties import Ties
from netsway.errors import Message, NetswayError, Option, not_of_kind
from netsway.model.network import Network
from netsway.views.words import column_text, counted, label
from netsway.workflow.project.entries import FIRST_ROWS, Entry, Slot
from netsway.workflow.project.recipe import Project
from netsway.workflow.project.settings import COLUMN_ROLES, remedies

MOST_COLUMNS = 60  # With a menu each. A column that has a role is shown wherever it stands.
MOST_REMEDIES = 12  # Buttons under one error. More would bury its text.
FIRST_PEOPLE = 6  # Columns of the preview: enough to show a misreading.


class ShownColumn(NamedTuple):
    name: str
    cells: list[str]
    given: str | None
    found: str | None
    faulty: bool


class SettingButton(NamedTuple):
    """A button that changes one setting."""

    text: str
    name: str
    value: object


@dataclass(frozen=True, eq=False)
class Preview:
    project: Project
    slot: Slot
    failure: NetswayError | None
    """Why the last fit failed, whichever file that concerns."""

    @property
    def entry(self) -> Entry:
        return self.project.entries[self.slot]

    @property
    def error(self) -> NetswayError | None:
        own = self.failure is not None and self.failure.facts.get("slot") == self.slot
        error = self.failure if own else self.entry.error
        return NetswayError(DAMAGED, error.kind) if error and error.kind == "damaged" else error

    @property
    def notes(self) -> list[str]:
        """What reading assumed. A pooled effect takes waves of ties, and groups, apart itself."""
        moot = ("mixed-ties", "groups") if self.project.pooled else ()
        return not_of_kind(self.entry.notes, *moot)

    @property
    def kind(self) -> str | None:
        """What the file turned out to hold."""
        kinds = {Observations: "answers", Ties: "ties", Network: "saved", pd.DataFrame: "people"}
        return kinds.get(type(self.entry.content))

    @property
    def summary(self) -> str:
        match content := self.entry.content:
            case Observations():
                return content.summary
            case Ties():
                people, ties = len(content.agents), len(content.table)
            case Network():
                people, ties = len(content.agents), len(content.edges())
            case _:
                return f"Read {counted(self.entry.rows, 'person')}." * (content is not None)
        return f"Read a network of {counted(people, 'person')} and {counted(ties, 'tie')}."

    @property
    def names(self) -> list[str]:
        """The file's name and its columns', which no message may reword."""
        head = self.entry.head
        return [self.entry.file.name, *(() if head is None else head.columns)]

    @property
    def roles(self) -> tuple[str, ...]:
        return OFFERED_ROLES[self.slot]

    def columns(self) -> list[ShownColumn]:
        entry, blamed = self.entry, self.error and self.error.facts.get("column")
        if entry.head is None:
            return []
        given, found = entry.given_roles, self.project.found_roles(self.slot)
        return [
            ShownColumn(
                name,
                ["" if pd.isna(cell) else printable(label(cell)) for cell in entry.head.iloc[:, k]],
                given.get(name),
                FOUND_ROLES.get(found.get(name, "")),
                printable(name) == blamed,
            )
            for k, name in enumerate(entry.head.columns)
            if k < MOST_COLUMNS or name in given or found.get(name) in COLUMN_ROLES
        ]

    def understood(self) -> list[list[str]]:
        """Return a corner of what was read, with its headings, in which a misreading shows."""
        content = self.entry.content
        if isinstance(content, Ties):
            ends = ["source", "target"][:: -1 if self.entry.settings.get("reverse") else 1]
            pairs = content.table[ends].head(FIRST_ROWS).map(label).to_numpy().tolist()
            return [["This person", "influences"], *pairs]
        if not isinstance(content, Observations):
            return []
        first = content.select(0, slice(FIRST_ROWS))
        answers = pd.DataFrame(first.labelled(first.values[:, :FIRST_PEOPLE] + 0.0))
        cells = zip(*(column_text(column) for _, column in answers.items()), strict=True)
        times = map(label, first.clock.labels(first.times))
        rows = ([time, *row] for time, row in zip(times, cells, strict=True))
        return [["When", *map(label, content.agents[:FIRST_PEOPLE])], *rows]

    def choices(self, message: Message) -> list[SettingButton]:
        """Return the buttons that would settle an error or a note."""
        offered = [
            o for o in remedies(message) if o.name in self.roles or o.name not in COLUMN_ROLES
        ]
        return [
            SettingButton(as_remedy(o), o.name, _as_json(o.value)) for o in offered[:MOST_REMEDIES]
        ]

    def settled(self) -> list[SettingButton]:
        """Return a button to take back each setting that no menu shows."""
        settings = self.entry.settings
        said = [
            Option(name, settings[name])
            for name in ("sheet", "values", "where")
            if name in settings
        ]
        said += [
            Option(name, value)
            for name, value in settings.items()
            if name in CHOICES and value not in CHOICES[name]
        ]
        return [SettingButton(as_remedy(option), option.name, None) for option in said]

    def words(self) -> list[str]:
        """Return the answers that could be given a number."""
        content = self.entry.content
        found = content.words if isinstance(content, Observations) else None
        unknown = self.error.facts.get("answers", ()) if self.error else ()
        return [name_key(word) for word in (unknown if found is None else found)][:MOST_COLUMNS]


def _as_json(value: object) -> object:
    """JSON has no NaN, and null is no answer too."""
    if isinstance(value, dict):
        return {str(key): None if pd.isna(item) else str(item) for key, item in value.items()}
    return value if isinstance(value, bool | list) else name_key(value)
