"""A row for each respondent, with a column for each person whom they named."""

import re
from dataclasses import replace

import pandas as pd

from netsway.data.cells.column import MISSING, folded
from netsway.data.headings import ANY_AGENT, ANY_TIME, NOBODY, NOMINATION
from netsway.data.layouts.roles import TieRoles
from netsway.data.layouts.wave_names import questions
from netsway.data.names import listing, name_key
from netsway.data.options import Columns, ReadOptions, several
from netsway.data.sheet import Sheet
from netsway.errors import Option

_SAMPLE = 2_000  # Rows that are enough to tell names from answers.
_MOST_SLOTS = 30  # No survey asks for so many names.
_BETWEEN_NAMES = re.compile(r"\s*[;,|]\s*")


def nominations(sheet: Sheet, options: ReadOptions) -> TieRoles | None:
    """Those who are named influence the respondent, unless `source` and `target` say otherwise."""
    sources, targets = (_columns(sheet, getattr(options, end), end) for end in ("source", "target"))
    if len(sources) > 1 and len(targets) > 1:
        template = "give {source} or {target} several columns, and the other just one."
        raise sheet.error(template, "two-roles", source=Option("source"), target=Option("target"))
    single = len(sources) == len(targets) == 1
    turned = len(targets) > 1 or (single and _holds_lists(sheet, sources[0], targets[0]))
    asked, slots = (sources, targets) if turned else (targets, sources)
    in_one_cell = len(slots) == len(asked) == 1 and _holds_lists(sheet, asked[0], slots[0])
    if len(slots) == 1 and options.layout is None and not in_one_cell:
        return None
    asked = asked or [k for k in sheet.free if sheet.keys[k] in (*ANY_AGENT, "ego")][:1]
    asked = asked or [k for k in sheet.free[:1] if k not in slots]
    if not asked or not (slots := slots or _slots(sheet, asked[0], options)):
        return None
    named = pd.concat([sheet.frame[k].astype(object) for k in slots])
    frame = pd.DataFrame({0: named.array, 1: pd.concat([sheet.frame[asked[0]]] * len(slots)).array})
    frame = frame.set_axis(named.index)
    if in_one_cell:
        frame[0] = frame[0].map(lambda cell: _BETWEEN_NAMES.split(str(cell)), na_action="ignore")
        frame = frame.explode(0)
    listed = replace(
        sheet,
        frame=frame,
        header=["nominee", sheet.header[asked[0]]],
        ignored=frozenset(),
        filtered=frozenset(),
    ).noting(
        "Took the people in {slots} to {verb} the one in {column}.",
        "nominations",
        slots=listing(map(sheet.name, slots)),
        verb="listen to" if turned else "influence",
        column=sheet.name(asked[0]),
    )
    return TieRoles(listed, int(turned), int(not turned), respondents=1)


def _columns(sheet: Sheet, names: Columns, option: str) -> list[int]:
    """Return the columns of these names. A stem such as friend stands for friend1, friend2..."""
    columns = []
    for name in several(names):
        keys = {} if sheet.matching(name) else dict(enumerate(sheet.keys))
        stems = [question for question in questions(keys) if question.is_called(folded(name))]
        columns += list(stems[0].waves) if stems else [sheet.find(name, option)]
    return columns


def _holds_lists(sheet: Sheet, asked: int, column: int) -> bool:
    """Whether cells name several respondents at once, as a form's tick boxes do."""
    cells = sheet.frame[column].iloc[:_SAMPLE].dropna().astype(str)
    if (lists := cells[cells.str.contains(_BETWEEN_NAMES.pattern)]).empty:
        return False
    ids = set(sheet.frame[asked].dropna().astype(object).map(name_key))
    parts = [name_key(part) for cell in lists for part in _BETWEEN_NAMES.split(cell)]
    return ids.isdisjoint(lists) and 2 * sum(part in ids for part in parts) > len(parts)


def _slots(sheet: Sheet, asked: int, options: ReadOptions) -> list[int]:
    """Return the numbered columns that hold other respondents, each at most once in a row."""
    ids = sheet.frame[asked].iloc[:_SAMPLE].dropna()
    if sheet.keys[asked] in ANY_TIME or not (ids.is_unique or options.layout):
        return []
    found = [
        question
        for question in questions({k: sheet.keys[k] for k in sheet.free[:200] if k != asked})
        if not question.timed and _name_others(sheet, asked, list(question.waves))
    ]
    if not found:
        return []
    plain = NOMINATION.search(found[0].stem) or not name_key(ids.iloc[0]).isdigit()
    if len(found) == 1 and (plain or options.layout):
        return list(found[0].waves)
    if not plain and (options.opinion is not None or not sheet.keys[asked]):
        return []  # Answers from 0 to 100 can pass for the numbers of rows.
    raise sheet.error(
        "the columns {listed} seem to name other respondents. If so, give {source} one of them. "
        "If they hold opinions, give {people}, or {wide} if each is an agent.",
        "unclear-layout",
        listed=listing(question.stem for question in found),
        source=Option("source"),
        people=Option("layout", "people"),
        wide=Option("layout", "wide"),
        choices=[question.stem for question in found],
    )


def _name_others(sheet: Sheet, asked: int, slots: list[int]) -> bool:
    if len(slots) >= min(len(sheet.frame), _MOST_SLOTS):  # A matrix, or a long series.
        return False
    ids = sheet.frame[asked].astype(object).iloc[: 50 * _SAMPLE].map(name_key)
    cells = sheet.frame[slots].iloc[:_SAMPLE].astype(object).stack().dropna().map(name_key)
    words = cells.map(folded).astype(str)
    unused = words.str.fullmatch(NOBODY.pattern) & ~cells.isin(ids)
    cells = cells[~(unused | words.isin([*MISSING, "0"]))]
    known = cells[cells.isin(ids)].droplevel(1)
    twice = known.reset_index().duplicated().sum() + (known == ids.loc[known.index]).sum()
    # A few name themselves, or one friend twice, by a slip. Answers on a scale do so all the time.
    return len(known) >= max(len(cells) / 2, 3) and twice <= 0.02 * len(known)
