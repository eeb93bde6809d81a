"""Split column names such as trust_w1 into a question and a wave."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsway.data.cells.dates import MONTH
from netsway.data.options import ReadOptions
from netsway.data.sheet import Sheet
from netsway.errors import Option

_DATE = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[ t]\d\d:[\d:]+)?|\d{4}[-/ ]?[qw]\d\d?|q\d[-/ ]\d{4}"
    rf"|\d{{4}}-\d\d(?!\d)|(?:\d\d?[ -])?{MONTH.pattern}[a-z]*[ -](?:\d\d?, )?\d{{2,4}}"
)
_WAVE = re.compile(rf"{_DATE}|^\d+\.\d+$|\d+")
_YEAR_MONTH = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_. ]|_?m)(\d\d?)(?:_(\d\d))?(?!\d|[-./]\d)")
_MARKER = re.compile(
    r"(?<![a-z])(wave|w|time|t|round|r|week|wk|day|month|year|yr|period|step|visit|session)"
    r"[ _.#-]*$"
)
_PHASE = re.compile(
    r"(.*?)[ _.-]?(?<![a-z])(baseline|base|bl|pre|pretest|before|mid|midline|post|posttest|after"
    r"|end|endline|final|follow_?up|fu)"
)
# A month's name, or a first letter as in a_trust and b_trust. Columns come in the order of time.
_WORD_WAVE = re.compile(
    r"^[a-z](?=_[a-z])|(?<![a-z])(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?"
    r"|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)(?![a-z])"
)
_FEWEST_WORD_WAVES = 3  # Jan and May could be people.


class Question(NamedTuple):
    """The columns that ask one thing. `timed` says that their names plainly speak of time."""

    stem: str
    waves: dict[int, str]
    timed: bool

    def is_called(self, name: str) -> bool:
        """Whether `name` is the stem or its last part, as estimate is of app.player.estimate."""
        bare = re.sub(r"(?<=..)(wave|w|t)$", "", self.stem)
        return name.strip(" _.-") in (self.stem, bare) or self.stem.endswith(f".{name}")


def questions(keys: dict[int, str]) -> list[Question]:
    """Return each set of columns whose folded names differ in one number, date or wave word."""
    families: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    phases: dict[str, dict[int, str]] = defaultdict(dict)
    worded: dict[str, dict[int, str]] = defaultdict(dict)
    for k, key in (keys | _with_iso_months(keys)).items():
        for wave in _WAVE.finditer(key):
            families[key[: wave.start()], key[wave.end() :]][k] = wave[0]
        if not _WAVE.search(key) and (word := _WORD_WAVE.search(key)):
            worded[(key[: word.start()] + key[word.end() :]).strip(" _.-")][k] = word[0]
        if phase := _PHASE.fullmatch(key):
            phases[phase[1]][k] = phase[2]
    found = []
    for (before, after), waves in families.items():
        marked = bool(_MARKER.search(before)) or after.startswith((".player.", ".group."))
        dated = all(re.fullmatch(rf"(19|20)\d\d|{_DATE}", wave) for wave in waves.values())
        stem = re.sub(r"([ _.-])[ _.-]+", r"\1", _MARKER.sub("", before) + after).strip(" _.-")
        # A baseline takes its place among numbered waves by the order of the columns.
        waves = dict(sorted((waves | phases.pop(stem, {})).items()))
        found.append(Question(stem, waves, marked or dated))
    found += [Question(stem, waves, True) for stem, waves in phases.items()]
    found += [Question(s, w, False) for s, w in worded.items() if len(w) >= _FEWEST_WORD_WAVES]
    return [question for question in found if len(question.waves) > 1]


def _with_iso_months(keys: dict[int, str]) -> dict[int, str]:
    """Return the names such as trust_2020_01 or trust2020m1, with the date spelt as 2020-01."""
    families: dict[tuple[str, str], dict[int, re.Match[str]]] = defaultdict(dict)
    for k, key in keys.items():
        if date := _YEAR_MONTH.search(key):
            families[key[: date.start()], key[date.end() :]][k] = date
    spelt = {}
    for (before, after), dates in families.items():
        months = [int(date[3]) for date in dates.values()]
        # 2020_1 and 2020_2 may be halves, quarters or items, and 2020_13 is a week.
        plain = any(len(date[3]) == 2 or "m" in date[2] for date in dates.values())
        if plain and min(months) >= 1 and max(months) <= 12:
            for k, date in dates.items():
                day = f"-{date[4]}" if date[4] else ""
                spelt[k] = f"{before}{date[1]}-{date[3]:0>2}{day}{after}"
    return spelt


def wave_times(question: Question, sheet: Sheet, options: ReadOptions) -> pd.Index:
    """Return the time of each of a question's columns."""
    waves = list(question.waves.values())
    if options.order is not None:
        return pd.Index(waves)
    if any(wave.isalpha() for wave in waves):
        return pd.CategoricalIndex(waves, list(dict.fromkeys(waves)), ordered=True)
    if not all(len(wave) == 2 for wave in waves):
        return pd.Index(waves)
    # Two-digit years that cross a century leave their widest gap in the middle, not at the ends.
    years = np.array(waves, int)
    gaps = np.diff(ordered := np.sort(years))
    if gaps.max() <= max(30, 100 - np.ptp(years)):
        return pd.Index(years)
    if np.array_equal(years, ordered):
        if question.timed:
            return pd.Index(years)
        raise sheet.error(
            "the waves {first} to {last} may be years that cross a century. "
            "List them in the order of time with {option}.",
            "unclear-order",
            first=waves[0],
            last=waves[-1],
            option=Option("order"),
            choices=waves,
        )
    return pd.Index(years + np.where(years > ordered[gaps.argmax()], 1900, 2000))
