"""Errors and notes. Both carry their facts, so that each front end can word them its own way."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self


class Option(NamedTuple):
    """A keyword that a message points to, and perhaps the value to give it."""

    name: str
    value: object = None


def as_keyword(option: Option) -> str:
    """Spell an option as a Python caller gives it."""
    return f"{option.name}={'' if option.value is None else repr(option.value)}"


class Message(str):
    """A text in Python's wording, which keeps the `kind` and the `facts` that it was made from.

    `template` is a format string over `facts`, or plain text if there are none. Users' own text
    belongs in the facts, since it may hold braces. Facts may go unquoted, such as `choices`.
    """

    template: str
    kind: str
    facts: dict[str, Any]

    def __new__(cls, template: str, /, kind: str = "", **facts: Any) -> Self:
        message = super().__new__(cls, _worded(template, facts, as_keyword))
        message.template, message.kind, message.facts = template, kind, facts
        return message

    def __getnewargs__(self) -> tuple[str]:
        return (str(self),)


def of_kind(notes: Iterable[str], *kinds: str) -> list[Message]:
    """Return the notes of these kinds. Plain text has none."""
    return [note for note in notes if isinstance(note, Message) and note.kind in kinds]


def not_of_kind(notes: Iterable[str], *kinds: str) -> list[str]:
    return [note for note in notes if not of_kind([note], *kinds)]


def worded(text: str, spell: Callable[[Option], str]) -> str:
    """Return a message with its options spelled by `spell`. Plain text stays as it is."""
    return _worded(text.template, text.facts, spell) if isinstance(text, Message) else text


def _worded(template: str, facts: dict[str, Any], spell: Callable[[Option], str]) -> str:
    def shown(fact: Any) -> Any:
        if isinstance(fact, Option):
            return spell(fact)
        return worded(fact, spell) if isinstance(fact, Message) else fact

    return template.format_map({k: shown(v) for k, v in facts.items()}) if facts else str(template)


class NetswayError(ValueError):
    """Input that netsway cannot use. The message gives the cause and the remedy.

    It takes the arguments of `Message`, or a whole one. Code asks for `kind` and `facts`.
    """

    def __init__(self, template: str, /, kind: str = "", **facts: Any) -> None:
        whole = isinstance(template, Message) and not (kind or facts)
        super().__init__(template if whole else Message(template, kind, **facts))

    @property
    def message(self) -> Message:
        return self.args[0]

    @property
    def kind(self) -> str:
        return self.message.kind

    @property
    def facts(self) -> dict[str, Any]:
        return self.message.facts
