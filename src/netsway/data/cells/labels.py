"""The names of agents, runs and groups."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.data.cells.column import distinct, folded, recode, unguarded
from netsway.data.names import listing, name_key, natural_order
from netsway.errors import Message

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_PLAIN = re.compile(r"[A-Za-z0-9_-]*")


def clean_names(cells: list[object], typed: bool) -> pd.Index:
    """Return names as typed, less outer spaces. If all are plain whole numbers, return integers.

    `typed` cells come from a DataFrame, where the text "7" was made text on purpose.
    """
    if typed and not all(isinstance(cell, str | int | float | Decimal) for cell in cells):
        return pd.Index(cells, tupleize_cols=False)
    names = list(map(str, cells))
    if not _PLAIN.fullmatch("".join(names)):
        names = list(map(name_key, names))
    keep_text = typed and any(isinstance(cell, str) for cell in cells)
    if not keep_text and all(map(_INTEGER.fullmatch, names)):
        return pd.Index(np.fromiter(map(int, names), np.int64))
    return pd.Index(names)


def parse_names(
    column: pd.Series, typed: bool, value_labels: Mapping[Any, str] | None = None
) -> tuple[Array, pd.Index]:
    """Return a code for each cell (-1 if it is empty), and the names in their natural order.

    Codes give way to their `value_labels`, if each has one of its own.
    """
    codes, cells = distinct(column)
    if value_labels and len({value_labels.get(cell) for cell in cells} - {None}) == len(cells):
        cells = cells.map(value_labels)
    filled = np.ones(len(cells), bool)
    if cells.dtype.kind not in "iu":
        filled = np.array([bool(str(text).strip()) for text in cells.tolist()], bool)
        texts = cells[filled].tolist()
        cells = clean_names(texts if typed else [unguarded(str(text)) for text in texts], typed)
    merged, names = cells.factorize()
    order = natural_order(names)
    final = np.full(len(filled), -1)
    final[filled] = order.argsort()[merged]
    return recode(codes, final), names[order]


def folded_names(names: pd.Index) -> list[str]:
    """Return each name `folded`, without a final period or colon, and with single spaces."""
    joined = folded("\0".join(name.replace("\0", "") for name in map(str, names.tolist())))
    return [" ".join(name.rstrip(".:").split()) for name in joined.split("\0")]


def lookalike_notes(names: pd.Index, what: str = "agents") -> list[Message]:
    """Return a note if some names differ only in case, width or a final period."""
    if names.dtype.kind in "iu" or len(set(spellings := folded_names(names))) >= len(names):
        return []
    keys = pd.Index(spellings)
    alike = names[keys == keys[keys.duplicated()][0]].tolist()
    template = "These names look alike, and count as different {what}: {listed}."
    return [Message(template, "lookalikes", what=what, listed=listing(alike), agents=alike)]
