"""Answers as numbers: numbers themselves, yes and no, the words of a scale, or what users say."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Array, Vector
from netsway.data.cells.column import MISSING, CellError, distinct, first_with, folded
from netsway.data.cells.numbers import finite, parse_numbers, readings, spelled_numbers
from netsway.data.cells.scales import YES_NO, is_no_answer, numbered, scale_positions, tidy
from netsway.data.names import listing, name_key, printable
from netsway.errors import Message, NetswayError, Option

Meanings = dict[str | float, float]
_SHEET_ERROR = re.compile(r"#(div/0!|n/a|name\?|null!|num!|ref!|value!|spill!|calc!)")


def is_answer(cell: object) -> bool:
    """Return whether a cell is a number, a yes or a no, or a word of a scale."""
    word = tidy(folded(cell))
    return bool(word in YES_NO or readings(cell) or scale_positions({word}) or numbered(word))


def parse_answers(
    column: pd.Series,
    values: Mapping[Any, float | None] | None = None,
    decimal: str | None = None,
    value_labels: Mapping[Any, str] | None = None,
) -> tuple[Vector, list[Message]]:
    """Return answers as finite floats, with NaN for none, and notes on how words were read.

    `values` goes before any other meaning. `value_labels` are the words that codes stand for.
    """
    meanings = _meanings(values)
    if column.dtype.kind in "biuf" and not meanings and not value_labels:
        return parse_numbers(column), []
    codes, index = distinct(column)
    cells = index.tolist()
    if index.dtype.kind in "iuf":
        spelled = index.to_numpy(float)
        shown = [(value_labels or {}).get(cell, "") for cell in cells]
    else:
        spelled, shown = spelled_numbers(cells, codes, decimal), cells
    words = [tidy(folded(cell)) for cell in shown]
    keys = [w if w in meanings else n for w, n in zip(words, spelled.tolist(), strict=True)]
    given = np.array([key in meanings for key in keys], bool)
    refused = ~given & np.array([_is_refusal(word) for word in words], bool)
    blank = refused | (~given & np.isnan(spelled) & np.array([w in MISSING for w in words], bool))
    numbers = np.where(blank, np.nan, spelled)
    numbers[given] = [meanings[key] for key in keys if key in meanings]
    blank |= given & np.isnan(numbers)

    # Words need a number. So do codes that are labelled yes and no, often 1 and 2.
    labelled = all(word in YES_NO for word, gap in zip(words, blank, strict=True) if not gap)
    worded = ~blank & (np.isnan(spelled) | labelled)
    notes: list[Message] = []
    if (worded & ~given).any():
        places, notes = _word_values(column, words, worded, given, numbers)
        numbers[worded & ~given] = places[worded & ~given]
    unknown = np.isnan(numbers) & ~blank
    # Among codes, or among yes and no, a stray number is one more answer and not a quantity.
    coded = [v for key, v in meanings.items() if isinstance(key, float) and not math.isnan(v)]
    votes = any(word in YES_NO for word in np.array(words, object)[worded & ~given]) and not notes
    stray, guessed = ~blank & ~given & ~worded, worded & ~given
    counts = np.bincount(codes[codes >= 0], minlength=len(cells))
    if len(coded) > 1:
        unknown |= stray & ~np.isin(numbers, coded)
    elif guessed.any() and not unknown.any():
        # A word's place on its scale says nothing of its size beside plain numbers, unless the
        # file or the user gives the units. The rarer kind of cell is the slip.
        stated = getattr(column.dtype, "ordered", False) or (worded & given).sum() > 1
        stated = stated or all(numbered(words[k]) is not None for k in np.flatnonzero(guessed))
        clash = stray & (~np.isin(numbers, [0, 1]) if votes else not stated)
        if clash.any():
            unknown = guessed if counts[guessed].sum() < counts[stray].sum() else clash
    if unknown.any():
        raise _unknown_answers(index, codes, unknown)
    if refused.any():
        listed = listing(f"{shown[k]} ({counts[k]:,})" for k in np.flatnonzero(refused))
        notes.append(Message("These count as missing: {listed}.", "no-answer", listed=listed))
    return finite(np.append(numbers, np.nan)[codes]), notes


def _is_refusal(word: str) -> bool:
    return bool(word) and (is_no_answer(word) or bool(_SHEET_ERROR.fullmatch(word)))


def _word_values(
    column: pd.Series, words: list[str], worded: Array, given: Array, numbers: Vector
) -> tuple[Vector, list[Message]]:
    """Return the number of each word that has no `given` one, or NaN, and a note on a scale."""
    pending = {words[k] for k in np.flatnonzero(worded & ~given)}
    told = {words[k]: numbers[k] for k in np.flatnonzero(worded & given)}
    scale = _stored_order(column, pending | told.keys()) or scale_positions(pending | told.keys())
    within_votes = all(0 <= number <= 1 for number in told.values())
    found: Mapping[str, float | None]
    if pending <= YES_NO.keys() and within_votes and not (scale and len(scale) > 3):
        return np.array([YES_NO.get(word, np.nan) for word in words]), []
    if all(numbered(word) is not None for word in pending):
        found = {word: numbered(word) for word in pending}
    elif scale:
        found = _in_line(scale, told)
    else:  # One odd word beside yes and no is the one to ask about. More may be a longer scale.
        found = YES_NO if within_votes and len(pending - YES_NO.keys()) == 1 else {}
        return np.array([found.get(word, np.nan) for word in words], float), []
    places = np.array([found.get(word) for word in words], float)
    steps = sorted((number, word) for word, number in found.items() if number is not None)
    listed = listing((f"{word} = {number:g}" for number, word in steps), 11)
    return places, [Message("Read the answers as a scale: {listed}.", "scale", listed=listed)]


def _stored_order(column: pd.Series, used: set[str]) -> dict[str, float] | None:
    """Return the place of each word in an ordered categorical, from 1."""
    if not (isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered):
        return None
    words = [tidy(folded(category)) for category in column.dtype.categories]
    steps = [word for word in words if word in used or not (word in MISSING or _is_refusal(word))]
    return {word: place + 1.0 for place, word in enumerate(steps)}


def _in_line(scale: dict[str, float], told: dict[str, float]) -> dict[str, float]:
    """Return the scale in the units of the words that the user gave, if those are evenly spaced."""
    if not told:
        return scale
    places, numbers = np.array([(scale[word], number) for word, number in told.items()]).T
    if np.ptp(places) == 0:
        return scale if np.array_equal(places, numbers) else {}
    low, high = places.argmin(), places.argmax()
    slope = (numbers[high] - numbers[low]) / np.ptp(places)
    line = {word: numbers[low] + slope * (place - places[low]) for word, place in scale.items()}
    return line if np.allclose([line[word] for word in told], numbers) else {}


def _unknown_answers(cells: pd.Index, codes: Array, unknown: Array) -> CellError:
    position = first_with(codes, unknown)
    cell = printable(name_key(cells[codes[position]]))
    answers = [name_key(answer) for answer in cells[unknown]]
    others = [answer for answer in answers if printable(answer) != cell]
    # One odd word is a slip. Several may be what people choose among.
    remedy = "If these are words without an order, give {words}. Otherwise correct"
    return CellError(
        "the answer '{cell}' has no known value{others}. "
        + (remedy if others else "Correct")
        + " it, or say what it means: {number} for a number, or {gap} for no opinion.",
        "unknown-answer",
        position,
        cell=cell,
        others=f" (nor have {listing(others, 10)})" if others else "",
        number=Option("values", {cell: 0.5}),
        gap=Option("values", {cell: math.nan}),
        words=Option("choices", True),
        answers=answers,
    )


def _meanings(values: Mapping[Any, float | None] | None) -> Meanings:
    """Return `values` by tidy word, or by number where the answer is one."""
    meanings: Meanings = {}
    for answer, meaning in (values or {}).items():
        try:
            number = math.nan if meaning is None or pd.isna(meaning) else float(meaning)
        except (TypeError, ValueError):
            raise NetswayError(
                "{given} gives the answer no number. Give one, or nan for no opinion.",
                given=Option("values", {answer: meaning}),
            ) from None
        meanings[next(iter(readings(answer).values()), tidy(folded(answer)))] = number
    return meanings


def kept_numbers(values: Mapping[Any, float | None] | None) -> list[float]:
    """Return the numbers that `values` declares to be answers, and so no missing-value codes."""
    return [number for number in _meanings(values).values() if not math.isnan(number)]
