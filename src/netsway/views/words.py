"""Numbers and names as people read them."""

import math
import os
import re
import shlex
from collections.abc import Iterable

import pandas as pd

from netsway.data.names import in_sentence


def number(value: float) -> str:
    """Return three significant digits, or the whole number from 1,000 up."""
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e15 else f"{value + 0.0:.3g}"


def column_text(column: pd.Series) -> list[str]:
    """Return a column's cells. Numbers share their decimals, so that the points line up."""
    if column.dtype.kind != "f":
        return ["" if pd.isna(cell) else label(cell) for cell in column]
    finite = column[column.abs() < math.inf]
    largest = finite.abs().max()
    if (finite == finite.round()).all() and not largest >= 1e15:
        style = ".0f"
    elif 1e-5 <= largest < 1e15:
        style = f".{max(3 - math.floor(math.log10(largest)) - (largest <= 1), 1)}f"
    else:
        style = ".3g"
    return ["" if pd.isna(cell) else format(cell + 0.0, style) for cell in column]


def label(value: object) -> str:
    """Return a name or a time as text. A date has no midnight after it."""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def counted(count: float, thing: str) -> str:
    """Return, say, "1 tie" or "1,200 ties"."""
    plural = f"{thing[:-1]}ies" if thing.endswith("ity") else f"{thing}s"
    return f"{number(count)} {thing if count == 1 else plural.replace('persons', 'people')}"


def listed(names: Iterable[object], most: int = 5) -> str:
    """Return, say, "Ana, Bo and 3 more"."""
    return joined([in_sentence(label(name)) for name in names], most)


def joined(words: list[str], most: int = 5) -> str:
    """Join phrases that are ready for a sentence."""
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def shortened(text: str, longest: int) -> str:
    """Cut out the middle, since long names often differ only in their ends."""
    tail = longest // 4
    return text if len(text) <= longest else f"{text[: longest - tail - 1]}…{text[-tail:]}"


def without_folder(value: str) -> str:
    """Return a path's last part, since its folders tell of the user's machine. Other text stays."""
    flag = attached[0] if (attached := re.match(r"--[\w-]+=|-\w", value)) else ""
    path = value.removeprefix(flag)
    folder, name = os.path.split(os.path.expanduser(path).rstrip(os.sep))
    return flag + name if name and os.path.isdir(folder) else value


def shell_line(arguments: Iterable[str]) -> str:
    """Return a command as a page may show it."""
    return shlex.join(["netsway", *map(without_folder, arguments)])


def percent(share: float) -> str:
    """Return a share as a percentage, with two significant digits if it is small."""
    return f"{share:.0%}" if abs(share) >= 0.0995 else f"{round(100 * share, 4) + 0.0:.2g}%"


def length_of_time(time: float, unit: str | None, period: float) -> str:
    """Return, say, "14 days". Without a calendar, time is counted in steps of `period`."""
    if not math.isfinite(time):
        return "a very long time"
    return counted(time, unit) if unit else counted(time / period, "step")
