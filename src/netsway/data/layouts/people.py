"""A row for each person, with the waves in the column names: trust_w1, or app.1.player.guess."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from netsway.data.cells.column import folded
from netsway.data.cells.dates import are_times
from netsway.data.cells.numbers import readings
from netsway.data.headings import ANY_TIME, MOST_SEARCHED
from netsway.data.layouts.roles import COUNTER, Roles
from netsway.data.layouts.wave_names import Question, questions, wave_times
from netsway.data.layouts.wide import holds_dates
from netsway.data.names import listing
from netsway.data.options import ReadOptions
from netsway.errors import Option

_IDENTIFIER = re.compile(r".*id|.*code|subj(ect)?|case|student|pupil")


def people(roles: Roles, options: ReadOptions) -> Roles | None:
    """The option `opinion` may name the stem that a question's columns share."""
    sheet, asked = roles.sheet, options.opinion is not None or options.layout is not None
    if roles.opinion is not None or options.time is not None:
        return None
    # Where nobody has a second row, a column of dates says something about the person.
    if roles.time and not asked and (roles.agent is None or not _once_each(roles)):
        return None
    found = questions({k: sheet.keys[k] for k in roles.rest})
    by_wave = {k for question in found for k in question.waves}
    if options.opinion is not None:
        found = [question for question in found if question.is_called(folded(options.opinion))]
    found = [question for question in found if question.timed] or found
    if not found:
        return None
    if roles.agent is None:
        first = sheet.frame[0]
        index = not sheet.keys[0] or COUNTER.fullmatch(sheet.keys[0])
        is_label = 0 not in found[0].waves and index and not holds_dates(first)
        named = 0 not in found[0].waves and (
            _holds_names(first) or _holds_ids(sheet.keys[0], first)
        )
        if not (asked or named or (found[0].timed and not holds_dates(first))):
            return None
        roles = replace(roles, agent=0) if is_label or named else roles
    if len(found) > 1:
        raise sheet.error(
            "several questions have a column for each wave. Name one with {option}: {listed}.",
            "unclear-column",
            option=Option("opinion"),
            listed=listing((question.stem for question in found), 12),
            choices=[question.stem for question in found],
        )
    # The other columns are kept, in case one sorts people into groups.
    covariates = [k for k in roles.rest if k not in by_wave and k != roles.agent]
    return _melted(replace(roles, rest=covariates[:MOST_SEARCHED]), found[0], options)


def _once_each(roles: Roles) -> bool:
    return len(roles.rest) > 1 and roles.sheet.frame[roles.agent].is_unique


def _holds_ids(key: str, column: pd.Series) -> bool:
    """Whether a column such as respid or code numbers people, as round_id does not."""
    of_time = not ANY_TIME.isdisjoint(re.split(r"[ _.]+|id$", key))
    return bool(_IDENTIFIER.fullmatch(key)) and not of_time and column.is_unique


def _holds_names(column: pd.Series) -> bool:
    cells = column.iloc[:20].dropna().tolist()
    words = column.dtype.kind == "O" and not any(map(readings, cells))
    return words and len(set(cells)) == len(cells) and not are_times(cells)


def _melted(roles: Roles, question: Question, options: ReadOptions) -> Roles:
    """Return the table as a long one."""
    sheet, waves = roles.sheet, list(question.waves)
    time, opinion, numbered = range(len(sheet.header), len(sheet.header) + 3)
    labelled = roles.agent, roles.run, roles.topic, roles.group
    kept = [k for k in (*labelled, *sheet.ignored) if k is not None]
    row = np.tile(np.arange(len(sheet.frame)), len(waves))
    frame = sheet.frame[kept + roles.rest + roles.drivers].iloc[row].copy()
    frame[time] = wave_times(question, sheet, options).repeat(len(sheet.frame))
    frame[opinion] = pd.concat([sheet.frame[k] for k in waves]).array
    frame[numbered] = row + 1
    labels = {code: word for k in waves for code, word in sheet.value_labels.get(k, {}).items()}
    sheet = replace(
        sheet,
        frame=frame,
        header=[*sheet.header, "wave", question.stem or "of answers", "row"],
        value_labels={**sheet.value_labels, opinion: labels},
    ).noting(
        "Took each row as an agent, and the columns {first} to {last} as the waves.",
        "people",
        first=sheet.name(waves[0]),
        last=sheet.name(waves[-1]),
    )
    agent = numbered if roles.agent is None else roles.agent
    return replace(roles, sheet=sheet, time=[time], agent=agent, opinion=opinion, spend=None)
