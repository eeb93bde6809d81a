"""The time of each row: from one column or several, or from the order of labels."""

import re
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.data.cells.column import (
    MISSING,
    CellError,
    distinct,
    first_with,
    folded,
    is_total,
    recode,
)
from netsway.data.cells.date_numbers import dates_in_numbers
from netsway.data.cells.dates import TIME_OF_DAY, parse_times
from netsway.data.formats.header import is_quantity
from netsway.data.layouts.roles import Roles
from netsway.data.names import listing, name_key, printable
from netsway.data.options import ReadOptions, several
from netsway.data.pivot.labels import require_filled
from netsway.data.sheet import Sheet, match_key
from netsway.errors import Message, Option

_ARM = re.compile(r"_arm_\d+$")  # REDCap names each event once for each arm of a study.


def row_times(
    roles: Roles, options: ReadOptions, series: list[Array]
) -> tuple[Array, pd.Index, list[Message]]:
    """Return a code for each row's time, and the sorted times.

    The codes in `series` tell apart the agents and runs, each of which lists its rows in order.
    """
    sheet, column = roles.sheet, roles.time[0]
    codes, cells, notes = _cells(sheet, roles.time, options.date_format)
    try:
        if options.order is not None:
            stamps = wave_ranks(cells, several(options.order))
        else:
            stamps = parse_times(cells, options.date_format, sheet.decimal)
            stamps, said = dates_in_numbers(stamps, sheet.name(column), options.date_format)
            notes += said
    except CellError as error:
        worded = error.kind == "not-a-time" and all(map(_is_label, cells))
        if not (order := worded and _label_order(sheet.frame[column], codes, cells, series)):
            row = first_with(codes, np.arange(len(cells)) == error.position)
            raise _placed(sheet, column, error, row, worded) from None
        stamps = wave_ranks(cells, order)
        template = "Took the waves in the order {listed}, one step apart. {option} gives another."
        facts = {"listed": listing(order), "waves": order, "option": Option("order")}
        notes = [Message(template, "wave-order", **facts)]
    ranks, stamps = stamps.factorize(sort=True)
    return recode(codes, ranks), stamps, notes


def _placed(sheet: Sheet, column: int, error: CellError, row: int, worded: bool) -> Exception:
    way_out = Message(
        " If the times are names of waves, list them in order with {option}."
        if worded
        else " To leave the row out, use {option}.",
        option=Option("order") if worded else sheet.leave_out(column, error.facts.get("cell")),
    )
    return sheet.error(
        "in the column {column}, {cause}{way_out}",
        error.kind,
        row,
        **error.facts,
        column=sheet.name(column),
        cause=error.message,
        way_out=way_out if error.kind == "not-a-time" else "",
    )


def _cells(
    sheet: Sheet, columns: list[int], date_format: str | None
) -> tuple[Array, pd.Index, list[Message]]:
    """Return a code for each row, and the distinct times, with several columns joined."""
    parts = []
    for column in columns:
        with sheet.located(column):
            parts.append(distinct(sheet.frame[column]))
        require_filled(sheet, column, parts[-1][0])
    if len(parts) == 1:
        return *parts[0], []
    codes, rows = pd.MultiIndex.from_arrays([own for own, _ in parts]).factorize()
    cells = {
        sheet.keys[k]: part[1][rows.get_level_values(level)]
        for level, (k, part) in enumerate(zip(columns, parts, strict=True))
    }
    return codes, *_joined(cells, sheet, date_format)


def _joined(
    parts: dict[str, pd.Index], sheet: Sheet, date_format: str | None
) -> tuple[pd.Index, list[Message]]:
    """Join a date and a time of day, the parts of a date, or a day and a beep within it."""
    texts = {key: [name_key(cell) for cell in cells.tolist()] for key, cells in parts.items()}
    spellings = {("month",): "{year}-{month}-01", ("month", "day"): "{year}-{month}-{day}"}
    spellings |= {("quarter",): "{year}Q{quarter}", ("week",): "{year}-W{week}"}
    spellings |= {("month", "day", "hour"): "{year}-{month}-{day} {hour}:00"}
    for keys, spelling in spellings.items():
        if texts.keys() == {"year", *keys} and all(len(year) == 4 for year in texts["year"]):
            rows = (dict(zip(texts, row, strict=True)) for row in zip(*texts.values(), strict=True))
            dates = [re.sub("QQ|WW", lambda m: m[0][0], spelling.format(**r)) for r in rows]
            return pd.Index(dates), []
    if "hour" in texts and all(map(str.isdigit, texts["hour"])):
        texts["hour"] = [f"{hour}:00" for hour in texts["hour"]]
    larger, *smaller = sorted(
        texts, key=lambda key: bool(TIME_OF_DAY.fullmatch(folded(texts[key][0])))
    )
    if len(smaller) == 1 and TIME_OF_DAY.fullmatch(folded(texts[smaller[0]][0])):
        days, notes = texts[larger], list[Message]()
        if all(map(str.isdigit, days)):  # Beside a time of day they are days, whatever their name.
            read, notes = dates_in_numbers(pd.Index(list(map(int, days))), "day", date_format)
            days = read.astype(str).tolist()
        if is_quantity(days[0]) and not days[0].isdigit():
            pairs = zip(days, texts[smaller[0]], strict=True)
            moments = [f"{day.removesuffix(' 00:00:00')} {time}" for day, time in pairs]
            return pd.Index(moments), notes
    # Any other parts count steps, the smaller running through its values within the larger.
    steps = np.zeros(len(texts[larger]), np.int64)
    for key in (larger, *smaller):
        try:
            ranks, values = parse_times(pd.Index(texts[key])).factorize(sort=True)
        except CellError as error:
            template = "in the column {column}, {cause}"
            raise sheet.error(template, error.kind, column=key, cause=error.message) from None
        steps = steps * len(values) + ranks
    return pd.Index(steps), []


def wave_ranks(cells: pd.Index, order: list[object]) -> pd.Index:
    place = {_wave_key(label): rank for rank, label in enumerate(order)}
    if absent := [k for k, cell in enumerate(cells) if _wave_key(cell) not in place]:
        raise CellError(
            "'{cell}' is not among the waves of {option}. Add it there.",
            "unknown-wave",
            absent[0],
            cell=printable(cells[absent[0]]),
            option=Option("order"),
        )
    return pd.Index([place[_wave_key(cell)] for cell in cells])


def _wave_key(label: object) -> str:
    key = _ARM.sub("", folded(match_key(label)))
    return (key.lstrip("0") or "0") if key.isdigit() else key


def _is_label(cell: object) -> bool:
    """Whether a cell may be the name of a wave, and is no broken date or summary row."""
    text = folded(cell)
    dated = re.search(r"\d[-/.:]\d|^[a-z]{3}-\d\d$", text)
    return not (dated or text in MISSING or is_total(text))


def _label_order(
    column: pd.Series, codes: Array, cells: pd.Index, series: list[Array]
) -> list[object]:
    """Return the one order of the labels that all agents' rows keep to, or else nothing."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return list(cells)
    wave, waves = pd.Index([_wave_key(cell) for cell in cells]).factorize()
    if not series or len(waves) < 2:
        return []
    rows = pd.DataFrame(dict(enumerate(series))).assign(wave=wave[codes])
    rows["before"] = rows.groupby(list(range(len(series))))["wave"].shift(fill_value=-1)
    links = set(rows.query("0 <= before != wave")[["before", "wave"]].itertuples(index=False))
    sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(len(waves)), ()))
    for before, after in links:
        sorter.add(after, before)
    try:
        order = list(sorter.static_order())
    except CycleError:
        return []
    labels = waves[order].tolist()
    return labels if links.issuperset(pairwise(order)) and not _was_sorted(labels) else []


def _was_sorted(labels: list[str]) -> bool:
    """Whether the order may come from sorting the file, and so says nothing about time."""
    words = [label for label in labels if not re.search(r"\d|baseline", label)]
    if len(words) > 1 and labels == sorted(labels):
        return True
    shapes = [
        (re.sub(r"\d+", "", text), list(map(int, re.findall(r"\d+", text)))) for text in labels
    ]
    return any(a[0] == b[0] and a[1] > b[1] for a, b in pairwise(shapes))
