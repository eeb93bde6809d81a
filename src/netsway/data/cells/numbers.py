"""Numbers as people write them: 0,5 and 1,234.5 and 45% and (0.5)."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import pandas as pd

from netsway.arrays import Array, Vector
from netsway.data.cells.column import MISSING, CellError, distinct, first_with, folded, unguarded
from netsway.data.names import printable
from netsway.errors import Option

_NUMBER = {
    point: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)(?:[{point}]\d*)?|[{point}]\d+)"
        r"(?:e[+-]?\d+)?|[+-]?inf(?:inity)?"
    )
    for point, group in (".,", ",.")
}


def readings(cell: object) -> dict[str, float]:
    """Return the number that a cell spells, for each decimal mark under which it spells one."""
    if isinstance(cell, int | float | np.number | Decimal):
        return dict.fromkeys(".,", float(cell))
    text = unguarded(folded(cell)).replace("−", "-").replace("–", "-").removesuffix("%").strip()
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", text):
        text = "-" + (negative[1] or negative[2])
    return {
        point: float(re.sub(f"[{group} '’]", "", text).replace(",", "."))
        for point, group in (".,", ",.")
        if _NUMBER[point].fullmatch(text)
    }


def decimal_mark(cells: Iterable[object], usual: str = ".") -> str | None:
    """Return the decimal mark that some cells show, or None if they leave it in doubt."""
    texts = {cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell)}
    options = {text: readings(text) for text in texts}
    if marks := _proven(list(options.values())):
        return min(marks) if len(marks) == 1 else "."
    ambiguous = {
        mark for text, option in options.items() if option for mark in ".," if mark in text
    }
    return "." if not ambiguous else usual if ambiguous == {usual} else None


def _proven(options: list[dict[str, float]]) -> set[str]:
    """Return the decimal marks for which some of these `readings` are proof."""
    return {next(iter(option)) for option in options if len(option) == 1}


def spelled_numbers(cells: list[object], codes: Array, decimal: str | None) -> Vector:
    """Return the number in each distinct cell, or NaN. The other cells settle one like 1,234."""
    options = [readings(cell) for cell in cells]
    marks = _proven(options)
    mark = marks.pop() if len(marks) == 1 else decimal
    ambiguous = [len(option) > 1 and abs(option["."] - option[","]) > 0 for option in options]
    if mark is None and any(ambiguous):
        position = first_with(codes, ambiguous)
        one, other = options[codes[position]].values()
        raise CellError(
            "{cell} could be {one:g} or {other:g}. Give the decimal mark with {point} or {comma}, "
            "or save the file without marks between thousands.",
            "decimal-mark",
            position,
            cell=cells[codes[position]],
            one=one,
            other=other,
            point=Option("decimal", "."),
            comma=Option("decimal", ","),
        )
    return np.array([o.get(mark or ".", next(iter(o.values()), math.nan)) for o in options], float)


def parse_numbers(column: pd.Series, decimal: str | None = None) -> Vector:
    """Return a column as finite floats, with NaN for an empty cell."""
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(float)
        return finite(numbers) if column.dtype.kind == "f" else numbers
    codes, index = distinct(column)
    cells = index.tolist()
    numbers = spelled_numbers(cells, codes, decimal)
    wrong = np.isnan(numbers) & np.array([folded(cell) not in MISSING for cell in cells], bool)
    if wrong.any():
        position = first_with(codes, wrong)
        raise CellError(
            "'{cell}' is not a number. Correct it, or leave it out.",
            "not-a-number",
            position,
            cell=printable(cells[codes[position]]),
        )
    return finite(np.append(numbers, np.nan)[codes])


def numbers_or_none(column: pd.Series, decimal: str | None = None) -> Vector | None:
    """Return `parse_numbers`, or None if the column holds something else."""
    try:
        return parse_numbers(column, decimal)
    except CellError:
        return None


def finite(numbers: Vector) -> Vector:
    """Return the numbers, and refuse an infinite one."""
    if (infinite := np.isinf(numbers)).any():
        raise CellError(
            "the value is infinite. Correct it, or empty the cell.",
            "infinite",
            int(infinite.argmax()),
        )
    return numbers
