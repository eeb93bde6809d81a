"""What a user says about a file, as plain values, and the answers that would settle a doubt."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

from netsway.data.names import name_key
from netsway.data.options import several
from netsway.errors import Message, NetswayError, Option

Settings: TypeAlias = Mapping[str, Any]

ONE_COLUMN = (
    *("agent", "opinion", "adopted", "run", "topic", "spend"),
    *("weight", "delay", "groups", "name"),
)
MANY_COLUMNS = ("time", "source", "target", "drivers", "covariates", "ignore")
COLUMN_ROLES = (*ONE_COLUMN, *MANY_COLUMNS)
_TEXTS = ("layout", "sheet", "encoding", "date_format", "decimal", "every", "dynamics")
_SWITCHES = ("reverse", "undirected")
SETTINGS = frozenset((*COLUMN_ROLES, *_TEXTS, *_SWITCHES, "order", "values", "where"))


def changed(settings: Settings, name: str, value: Any) -> Settings:
    """Return `settings` with one more. An empty value takes the setting back.

    A column gives up its earlier role. `values` and `where` add to what they hold.
    """
    if name not in SETTINGS:
        raise NetswayError("{name} is no setting of a file.", "unknown-option", name=name)
    if value in (None, "", False, [], {}):
        return {key: held for key, held in settings.items() if key != name}
    if name in COLUMN_ROLES:
        column = name_key(value)
        rest = without_column(settings, column)
        return {**rest, name: column if name in ONE_COLUMN else [*rest.get(name, ()), column]}
    if name in ("values", "where"):
        return {**settings, name: _merged(name, settings.get(name, {}), value)}
    if name == "order":
        waves = value.split(",") if isinstance(value, str) else several(value)
        return {**settings, name: [name_key(wave).strip() for wave in waves]}
    return {**settings, name: True if name in _SWITCHES else str(value)}


def without_column(settings: Settings, column: str) -> Settings:
    """Return `settings` in which the table decides the role of `column`."""
    kept = dict(settings)
    for role in settings.keys() & set(COLUMN_ROLES):
        if not (others := [name for name in several(kept.pop(role)) if name != column]):
            continue
        kept[role] = others if role in MANY_COLUMNS else others[0]
    return kept


def _merged(name: str, held: Mapping[str, Any], more: object) -> dict[str, Any]:
    if not isinstance(more, Mapping):
        raise NetswayError("{option} takes pairs.", "bad-value", option=Option(name))
    if name == "where":
        return {**held, **{key: [*held.get(key, ()), str(item)] for key, item in more.items()}}
    try:
        return {**held, **{key: math.nan if n is None else float(n) for key, n in more.items()}}
    except (TypeError, ValueError):
        raise NetswayError("{option} takes numbers.", "bad-value", option=Option(name)) from None


def remedies(message: str) -> list[Option]:
    """Return the settings that an error or a note offers, each ready for `changed`."""
    if not isinstance(message, Message):
        return []
    facts = {key: fact for key, fact in message.facts.items() if key != "given"}
    if message.kind == "unknown-answer":  # Its number is only an example.
        del facts["number"]
    offered = [o for o in facts.values() if isinstance(o, Option) and o.name in SETTINGS]
    ready = [option for option in offered if option.value is not None]
    unset = [option.name for option in offered if option.value is None]
    if not (choices := [name_key(choice) for choice in facts.get("choices", ())]):
        return ready
    if unset[:1] == ["order"]:
        return [Option("order", choices)]
    if len(offered) == len(ready) == 1 and ready[0].value in choices:
        return [Option(ready[0].name, choice) for choice in choices]
    if unset and unset[0] != "where" and not any(option.value in choices for option in ready):
        return [*(Option(unset[0], choice) for choice in choices if choice), *ready]
    return ready


def as_options(settings: Settings) -> list[Option]:
    """Return an option for each time that a command would give it, with its value as text."""
    options = []
    for name, value in settings.items():
        if isinstance(value, Mapping):
            value = [f"{key}={_text(n)}" for key, held in value.items() for n in several(held)]
        options += [Option(name, item is True or _text(item)) for item in several(value)]
    return options


def _text(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
