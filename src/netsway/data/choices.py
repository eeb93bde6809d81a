"""Tables of words. Their `values` are positions in their `words`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from netsway.data.cells.choices import Choices, parse_choices
from netsway.data.layouts.roles import Roles
from netsway.data.options import ReadOptions

_GLANCE = 200  # Rows of a wide table, which show whether it holds words at all.


def with_words(roles: Roles, options: ReadOptions) -> Roles:
    """Return a table of choices with positions in their place, and any other table as it is."""
    sheet, columns = roles.sheet, roles.rest if roles.agent is None else [roles.opinion]
    if roles.agent is None:
        found = _wide_choices(sheet.frame[columns], options)
    else:
        with sheet.located(*columns):
            found = parse_choices(sheet.frame[roles.opinion], options.values, bool(options.choices))
    if found is None:
        return roles
    coded = pd.DataFrame(found.codes.reshape(len(sheet.frame), -1), sheet.frame.index, columns)
    frame = pd.concat([sheet.frame.drop(columns=columns), coded], axis=1)[sheet.frame.columns]
    sheet = replace(sheet, frame=frame, notes=(*sheet.notes, found.note))
    return replace(roles, sheet=sheet, words=found.words)


def _wide_choices(frame: pd.DataFrame, options: ReadOptions) -> Choices | None:
    kinds = frame.dtypes.tolist()
    ordered = not options.choices and any(getattr(kind, "ordered", False) for kind in kinds)
    if ordered or not any(kind.kind == "O" for kind in kinds):
        return None
    found = None
    for part in (frame.iloc[:: len(frame) // _GLANCE], frame) if len(frame) > _GLANCE else [frame]:
        cells = pd.Series(part.to_numpy(object).ravel(), dtype=object)
        if (found := parse_choices(cells, options.values, bool(options.choices))) is None:
            return None
    assert found is not None
    # Agents use each other's words. Columns that share none are different things, such as names.
    used = pd.DataFrame({"word": found.codes, "agent": np.arange(frame.size) % frame.shape[1]})
    used = used.dropna().drop_duplicates()
    sharing = used["agent"][used["word"].duplicated(keep=False)].nunique()
    return found if 2 * sharing > used["agent"].nunique() else None


def raw_choices(data: object, insist: bool = False) -> tuple[object, Choices | None]:
    """Return a DataFrame, array or nested list of words as positions. Other data stay."""
    cells = data
    while isinstance(cells, list | tuple) and cells:
        cells = cells[0]
    if isinstance(data, pd.DataFrame):
        found = _wide_choices(data, ReadOptions(choices=insist))
        if found is not None:
            data = pd.DataFrame(found.codes.reshape(data.shape), data.index, data.columns)
        return data, found
    if not (isinstance(cells, str) or (isinstance(cells, np.ndarray) and cells.dtype.kind in "OU")):
        return data, None
    array = np.asarray(data, object)
    found = (
        parse_choices(pd.Series(array.ravel(), dtype=object), None, insist)
        if array.ndim > 1
        else None
    )
    return (data if found is None else found.codes.reshape(array.shape)), found
