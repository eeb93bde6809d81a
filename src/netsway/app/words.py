"""What the app calls its controls, so that a message can point to one."""

import math
from collections.abc import Mapping

from netsway.data.options import several
from netsway.errors import Option

ROLES = {
    "time": "When",
    "agent": "Who",
    "opinion": "Answer",
    "adopted": "Date of adoption",
    "spend": "Past contact",
    "run": "Question or product",
    "topic": "Topic",
    "groups": "Class or village",
    "covariates": "Background",
    "drivers": "Outside cause",
    "source": "Influencer",
    "target": "Listener",
    "weight": "Strength of tie",
    "delay": "Delay",
    "name": "Name",
    "ignore": "Leave out",
}
FOUND_ROLES = ROLES | {"person": "One person", "wave": "One wave"}
_OF_TIES = ("source", "target", "weight", "delay", "ignore")
OFFERED_ROLES = {
    "table": tuple(role for role in ROLES if role != "name"),
    "ties": _OF_TIES,
    "people": ("name", "opinion", "groups", "covariates"),
}
CONTROLS = ROLES | {
    "layout": "Shape of the table",
    "sheet": "Sheet",
    "encoding": "Text encoding",
    "date_format": "Order in dates",
    "decimal": "Decimal mark",
    "every": "Combine answers every",
    "order": "Order of the waves",
    "values": "What answers mean",
    "where": "Keep only some rows",
    "dynamics": "Kind of answer",
    "reverse": "Turn every tie round",
    "undirected": "Ties go both ways",
    "candidates": "Who knows whom",
    "ties": "Who knows whom",
    "nodes": "List of people",
    "goal": "Goal",
    "contacts": "People in each campaign",
    "budget": "Total budget",
    "fee": "Cost of one contact",
    "strength": "Strength of a contact",
    "campaigns": "Number of campaigns",
    "gap": "Time between campaigns",
    "dates": "Choose the dates",
    "horizon": "Judge the result after",
    "include": "Must be contacted",
    "exclude": "Struck out",
    "new_run": "Plan a new launch",
}
FIELDS = {"cap": "strength", "price": "fee"}  # Keywords of a plan that the form asks for otherwise.
CHOICES = {
    "layout": {
        "long": "A row for each answer",
        "wide": "A column for each person",
        "people": "A row for each person, a column for each wave",
        "edges": "A row for each tie",
        "pairs": "Pairs of names, with no heading",
        "matrix": "A square table of ties",
        "nominations": "Each person names others",
    },
    "date_format": {
        "day-first": "Day first",
        "month-first": "Month first",
        "year-first": "Year first",
        "numbers": "Plain numbers, no dates",
    },
    "decimal": {".": "A point, as in 0.5", ",": "A comma, as in 0,5"},
    "encoding": {
        "utf-8": "Unicode",
        "cp1252": "Western European",
        "cp1250": "Central European",
        "cp1251": "Cyrillic",
        "cp1253": "Greek",
        "cp1254": "Turkish",
        "cp1255": "Hebrew",
        "cp1256": "Arabic",
        "shift_jis": "Japanese",
        "gb18030": "Simplified Chinese",
        "big5": "Traditional Chinese",
        "cp949": "Korean",
    },
    "dynamics": {
        "choice": "A choice among words or codes",
        "voter": "Yes or no, which can change back",
        "adoption": "Taking something up, for good",
    },
}
# The library's own message quotes the parser's, which may hold the path of the private copy.
DAMAGED = "This file is damaged, or is not what its name says. Save it again, or use another copy."
_STAGES = {
    "": "Looking for influence",
    "screening": "Looking for likely ties",
    "weighing": "Weighing the ties",
    "Screening": "Looking for likely ties",
    "Screening ties": "Looking for likely ties",
    "Settling": "Trying out the ties",
    "Planning": "Making a first plan",
    "Sampling cascades": "Making a first plan",
}


def as_control(option: Option) -> str:
    """Spell an option as the control that sets it."""
    if option.name == "choices":
        option = Option("dynamics", "choice")
    name = FIELDS.get(option.name, option.name)
    if name not in CONTROLS:
        value = "" if option.value is None or option.value is True else f" {option.value}"
        return f"“{name.replace('_', ' ')}{value}” on the command line"
    return f"“{CONTROLS[name] if option.value is None else as_remedy(option)}”"


def as_remedy(option: Option) -> str:
    """Return the label of the button that gives a setting this value."""
    name, value = option
    if name in CHOICES and str(value) in CHOICES[name]:
        return CHOICES[name][str(value)]
    if name == "values" and isinstance(value, Mapping):
        return ", ".join(_meaning(word, number) for word, number in value.items())
    if name == "where" and isinstance(value, Mapping):
        return ", ".join(_condition(column, cells) for column, cells in value.items())
    if name == "ignore":
        return f"Leave out {value}"
    control = CONTROLS[FIELDS.get(name, name)]
    return control if value is True else f"{control}: {', '.join(map(str, several(value)))}"


def _meaning(word: object, number: object) -> str:
    if isinstance(number, float) and math.isnan(number):
        return f"{word} means no answer"
    text = str(number).removesuffix(".0")
    return f"{word} is a real answer" if text == str(word) else f"{word} counts as {text}"


def _condition(column: str, cells: object) -> str:
    verb = "Leave out" if column.endswith("!") else "Keep only"
    return f"{verb} rows where {column.removesuffix('!')} is {' or '.join(several(cells))}"


def stage_words(stage: str) -> str:
    """Return the name of a stage of the fit, as the library announces it, in lay words."""
    turn, _, work = stage.rpartition(": ")
    return ", ".join(filter(None, [_STAGES.get(work, work), turn.lower()]))
