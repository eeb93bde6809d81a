"""Tell words without an order, such as parties or hashtags, from answers that stand for numbers."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netsway.arrays import Array, Vector
from netsway.data.cells.answers import is_answer, kept_numbers
from netsway.data.cells.column import MISSING, distinct, folded, unguarded
from netsway.data.cells.numbers import readings
from netsway.data.cells.scales import YES_NO, is_graded, is_no_answer, tidy
from netsway.data.names import listing, natural_order
from netsway.errors import Message, Option

_ABSTAINS = re.compile(r"abstain(s|ed)?|abstention|absent|present|(not|did not) vot(e|ing)")
# Amounts that cannot be read, such as $5, 3kg or "very high".
_QUANTITY = re.compile(r"[^\w#@]*\d|(very )?(low|medium|moderate|high)$")
_LONGEST_SCALE = 11  # From 0 to 10.
_SLIPS = 0.1  # Up to this share of the cells, odd words among answers are taken for mistakes.


class Choices(NamedTuple):
    """Each cell's position in `words`, or NaN, and the note that says so."""

    codes: Vector
    words: pd.Index
    note: Message


def parse_choices(
    column: pd.Series, values: Mapping[Any, float | None] | None = None, insist: bool = False
) -> Choices | None:
    """Return the cells as choices, or None if they are numbers, votes or steps of a scale.

    Words that differ only in case are one, under its commonest spelling. With `insist`, any
    words are choices.
    """
    ordered = getattr(column.dtype, "ordered", False) and not insist
    if column.dtype.kind != "O" or ordered or kept_numbers(values):
        return None
    codes, cells = distinct(column)
    uses = np.bincount(codes[codes >= 0], minlength=len(cells))
    texts = np.array([unguarded(str(cell).strip()) for cell in cells.tolist()], object)
    keys = [folded(text) for text in texts]
    blank = MISSING | {tidy(folded(answer)) for answer in values or ()}
    given = np.array(
        [not (key in blank or tidy(key) in blank or is_no_answer(tidy(key))) for key in keys], bool
    )
    place, merged = pd.factorize(np.array(keys, object)[given])
    told = insist and not all(map(readings, merged))
    if not (told or _unordered(merged.tolist(), np.bincount(place, uses[given]))):
        return None
    commonest = np.lexsort((texts[given].astype(str), -uses[given], place))
    words = pd.Index(texts[given][commonest[np.diff(place[commonest], prepend=-1) > 0]].tolist())
    order, positions = natural_order(words), np.full(len(cells) + 1, np.nan)
    positions[:-1][given] = order.argsort()[place]
    note = Message(
        "Read the answers as choices among {count:,} words without an order: {listed}. If they do "
        "have one, give each a number with {option}.",
        "choices",
        count=len(words),
        listed=listing(words[np.argsort(-np.bincount(place, uses[given]), kind="stable")]),
        option=Option("values"),
    )
    return Choices(positions[codes], words[order].rename("word"), note)


def _unordered(words: list[str], uses: Array) -> bool:
    if len(words) < 2 or uses.max() < 2:  # Remarks or names, of which none is ever repeated.
        return False
    odd = np.array([not (_QUANTITY.match(word) or is_answer(word)) for word in words])
    votes = [tidy(word) in YES_NO or _ABSTAINS.fullmatch(tidy(word)) for word in words]
    if all(votes):
        return bool(odd.any())
    steps = ~odd | np.array([is_graded(tidy(word)) for word in words])
    if len(words) <= _LONGEST_SCALE and steps.sum() > 1:  # A scale with some steps of its own.
        return False
    share = uses[odd].sum() / uses.sum()
    # One hashtag among many may happen to be "happy", and may even be the commonest.
    return bool(odd.sum() > 1 and (share > 0.5 or (share > _SLIPS and odd.mean() > 2 / 3)))
