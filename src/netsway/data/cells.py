"""Numbers, opinions and names from the cells of a column. Each distinct cell is read once."""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Array, Vector
from netsway.data.codes import factorize, recode
from netsway.data.names import listing, name_key, printable
from netsway.errors import NetswayError

MISSING = {"", "-", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "average", "mean", "overall", "all"}
# A spreadsheet runs a cell that starts with one of these. An apostrophe before it keeps it text.
FORMULA = re.compile(r"'*[=+\-@\t\r]")

_YES = ("yes", "y", "true", "yea", "aye", "agree", "for", "support", "ja", "oui", "sí")
_NO = ("no", "n", "false", "nay", "disagree", "against", "oppose", "nein", "non")
_ANSWERS = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_PLAIN = re.compile(r"[A-Za-z0-9_-]*")
_DIGITS = re.compile(r"\d+")
_NUMBER = {
    point: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)(?:[{point}]\d*)?|[{point}]\d+)"
        r"(?:e[+-]?\d+)?|[+-]?inf(?:inity)?"
    )
    for point, group in (".,", ",.")
}


class CellError(NetswayError):
    """A cell that cannot be read. `position` counts from the top of its column."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


def distinct(column: Any) -> tuple[Array, pd.Index]:
    """Return a code for each cell (-1 if it is empty), and the cells that the codes stand for."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, cells = column.array.codes, column.array.categories
        used = np.zeros(len(cells) + 1, bool)
        # A glance usually meets every category, and saves a pass over a long column.
        for seen in (codes[:300_000], codes[::31], codes):
            used[seen] = True
            if used[:-1].all():
                return codes, cells
        return recode(codes, np.cumsum(used[:-1]) - 1), cells[used[:-1]]
    if column.dtype in (np.int64, np.float64):
        codes, found = factorize(column.to_numpy())
        known = found == found
        return recode(codes, np.where(known, np.cumsum(known) - 1, -1)), pd.Index(found[known])
    try:
        codes, cells = pd.factorize(column)
    except TypeError:
        raise CellError("the cells hold lists. Give one value in each.") from None
    return codes, pd.Index(cells)


def first_with(codes: Array, flags: Any) -> int:
    """Return the position of the first cell whose code is flagged."""
    return int(np.append(flags, False)[codes].argmax())


def folded(cell: object) -> str:
    """Return a cell without the differences of case, width and spacing that carry no meaning."""
    return unicodedata.normalize("NFKC", str(cell)).strip().casefold()


def unguarded(text: str) -> str:
    """Remove the apostrophe that keeps a name such as =A1 from being run as a formula."""
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def readings(cell: object) -> dict[str, float]:
    """Return the number that a cell spells, for each decimal mark under which it spells one."""
    if isinstance(cell, int | float | np.number):
        return dict.fromkeys(".,", float(cell))
    text = unguarded(folded(cell)).replace("−", "-").replace("–", "-").removesuffix("%").strip()
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", text):
        text = "-" + (negative[1] or negative[2])
    return {
        point: float(re.sub(f"[{group} '’]", "", text).replace(",", "."))
        for point, group in (".,", ",.")
        if _NUMBER[point].fullmatch(text)
    }


def is_answer(word: str) -> bool:
    """Return whether a folded cell is a number, a yes or a no."""
    return word in _ANSWERS or bool(readings(word))


def decimal_marks(options: list[dict[str, float]]) -> set[str]:
    """Return the decimal marks for which some of these `readings` are proof."""
    return {next(iter(option)) for option in options if len(option) == 1}


def spelled_numbers(cells: list[Any], codes: Array, decimal: str | None) -> Vector:
    """Return the number in each distinct cell, or NaN. The other cells settle one like 1,234."""
    options = [readings(cell) for cell in cells]
    marks = decimal_marks(options)
    mark = marks.pop() if len(marks) == 1 else decimal
    unsure = [len(set(option.values())) > 1 for option in options]
    if mark is None and any(unsure):
        position = first_with(codes, unsure)
        one, other = options[codes[position]].values()
        raise CellError(
            f"{cells[codes[position]]} could be {one:g} or {other:g}. Give the decimal mark with "
            "--decimal . or --decimal , or save the file without marks between thousands.",
            position,
        )
    return np.array([o.get(mark or ".", next(iter(o.values()), math.nan)) for o in options], float)


def parse_numbers(column: pd.Series, decimal: str | None = None) -> Vector:
    """Return a column as finite floats, with NaN for an empty cell."""
    if column.dtype.kind in "biuf":
        return _finite(column.to_numpy(float))
    codes, index = distinct(column)
    cells = index.tolist()
    numbers = spelled_numbers(cells, codes, decimal)
    wrong = np.isnan(numbers) & np.array([folded(cell) not in MISSING for cell in cells], bool)
    if wrong.any():
        position = first_with(codes, wrong)
        cell = printable(cells[codes[position]])
        raise CellError(f"'{cell}' is not a number. Correct it, or leave it out.", position)
    return _finite(np.append(numbers, np.nan)[codes])


def parse_opinions(column: pd.Series, values: Any = None, decimal: str | None = None) -> Vector:
    """Return answers as finite floats: numbers, yes/no words, or what `values` says they mean."""
    meanings = _meanings(values)
    if column.dtype.kind in "biuf" and not meanings:
        return parse_numbers(column)
    codes, index = distinct(column)
    cells = index.tolist()
    if index.dtype.kind in "iuf":
        spelled, words = index.to_numpy(float), [""] * len(cells)
    else:
        spelled, words = spelled_numbers(cells, codes, decimal), [folded(cell) for cell in cells]
    numbers = spelled.copy()
    listed, yes_no = np.zeros((2, len(cells)), bool)
    for k, (word, number) in enumerate(zip(words, spelled.tolist(), strict=True)):
        if word in meanings or number in meanings:
            numbers[k], listed[k] = meanings[word if word in meanings else number], True
        elif word.rstrip(".") in _ANSWERS:
            numbers[k], yes_no[k] = _ANSWERS[word.rstrip(".")], True
        elif math.isnan(number) and word in MISSING:
            listed[k] = True

    unknown = np.isnan(numbers) & ~listed
    # Among codes, or among yes and no, a stray number is one more answer and not a quantity.
    coded = [v for key, v in meanings.items() if isinstance(key, float) and not math.isnan(v)]
    if len(coded) > 1 or yes_no.any():
        unknown |= ~listed & ~yes_no & ~np.isin(numbers, coded if len(coded) > 1 else [0, 1])
    if unknown.any():
        position = first_with(codes, unknown)
        cell = printable(name_key(cells[codes[position]]))
        others = [
            name_key(other) for other in index[unknown].delete(unknown[: codes[position]].sum())
        ]
        raise CellError(
            f"the answer '{cell}' has no known value"
            + (f" (nor have {listing(others)})" if others else "")
            + f". Correct it, or say what it means with --values: '{cell}=0.5' for a number, "
            f"or '{cell}=nan' for no opinion.",
            position,
        )
    return _finite(np.append(numbers, np.nan)[codes])


def clean_names(cells: list[Any], typed: bool) -> pd.Index:
    """Return names as typed, less outer spaces. If all are plain whole numbers, return integers.

    `typed` cells come from a DataFrame, where the text "7" was made text on purpose.
    """
    if typed and not all(isinstance(cell, str | int | float) for cell in cells):
        return pd.Index(cells, tupleize_cols=False)
    names = list(map(str, cells))
    if not _PLAIN.fullmatch("".join(names)):
        names = list(map(name_key, names))
    keep_text = typed and any(isinstance(cell, str) for cell in cells)
    if not keep_text and all(map(_INTEGER.fullmatch, names)):
        return pd.Index(np.fromiter(map(int, names), np.int64))
    return pd.Index(names)


def parse_names(column: pd.Series, typed: bool) -> tuple[Array, pd.Index]:
    """Return a code for each cell (-1 if it is empty), and the names in their natural order."""
    codes, cells = distinct(column)
    filled = np.ones(len(cells), bool)
    if cells.dtype.kind not in "iu":
        texts = cells.tolist()
        filled = np.array([bool(str(text).strip()) for text in texts], bool)
        texts = texts if filled.all() else cells[filled].tolist()
        cells = clean_names(texts if typed else [unguarded(str(text)) for text in texts], typed)
    merged, names = cells.factorize()
    if names.dtype.kind in "iu":
        order = names.argsort()
    else:
        keys = [f"{_DIGITS.sub(_padded, text)}\0{text}" for text in map(str, names.tolist())]
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
    final = np.full(len(filled), -1)
    final[filled] = order.argsort()[merged]
    return recode(codes, final), names[order]


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(20)


def folded_names(names: pd.Index) -> list[str]:
    """Return each name `folded`, without a final period or colon."""
    joined = folded("\0".join(name.replace("\0", "") for name in map(str, names.tolist())))
    return [name.rstrip(".:") for name in joined.split("\0")]


def lookalike_notes(names: pd.Index) -> list[str]:
    """Return a note if some names differ only in case, width or a final period."""
    if names.dtype.kind in "iu":
        return []
    if len(set(spellings := folded_names(names))) >= len(names):
        return []
    keys = pd.Index(spellings)
    alike = listing(names[keys == keys[keys.duplicated()][0]])
    return [f"These names look alike, and count as different agents: {alike}."]


def _meanings(values: Any) -> dict[str | float, float]:
    """Return `values` by folded word, or by number where the answer is one."""
    meanings: dict[str | float, float] = {}
    if not isinstance(values, Mapping | None):
        raise NetswayError('values is not a dict. Give one like {"yes": 1, "no": 0}.')
    for answer, meaning in (values or {}).items():
        try:
            number = math.nan if pd.isna(meaning) else float(meaning)
        except (TypeError, ValueError):
            raise NetswayError(
                f"values gives {answer!r} the value {meaning!r}. "
                "Give a number, or nan for no opinion."
            ) from None
        meanings[next(iter(readings(answer).values()), folded(answer))] = number
    return meanings


def _finite(numbers: Vector) -> Vector:
    if (infinite := np.isinf(numbers)).any():
        raise CellError(
            "the value is infinite. Correct it, or empty the cell.", int(infinite.argmax())
        )
    return numbers
