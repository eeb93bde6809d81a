"""The path that all layouts of a network share: from columns with roles to a table of ties."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.data.cells.column import MISSING, distinct, folded, is_total
from netsway.data.cells.labels import lookalike_notes, parse_names
from netsway.data.cells.numbers import numbers_or_none, parse_numbers
from netsway.data.formats.load import FRAME, load_sheet
from netsway.data.headings import ANY_TIME, MOST_SEARCHED, NOBODY, UNIX_TIME, WEIGHTS
from netsway.data.layouts.choose import tie_roles
from netsway.data.layouts.roles import COUNTER, TieRoles, took
from netsway.data.names import listing, name_key
from netsway.data.options import ReadOptions, Source
from netsway.data.sheet import Sheet
from netsway.errors import Message, Option

if TYPE_CHECKING:
    from networkx import Graph

TIE_KEYWORDS: tuple[str, ...] = ("source", "target", "weight", "delay", "where", "ignore")
TIE_KEYWORDS += ("layout", "sheet", "encoding", "decimal")
# Numbers about a tie that are not its strength.
_NO_WEIGHT = re.compile(
    r"(.*[ _.])?(id|key|label|type|kind|layer|relation|group|village|class|school|rank|order|slot)"
    r"|low|high|probability|delay|start|end|sign"
)


@dataclass(frozen=True)
class Ties:
    """`table` has source, target, a weight if the file gives one, and the file's other columns.

    An undirected tie is listed both ways. `agents` includes any that a graph or matrix isolates.
    """

    table: pd.DataFrame
    agents: pd.Index
    undirected: bool = False  # All ties are.
    notes: tuple[str, ...] = ()
    graph: "Graph | None" = None  # From a graph file that was read whole, with its attributes.


def read_ties(path: Source | Sheet, **keywords: Any) -> Ties:
    """Read a network from an edge list, a matrix, a list of nominations or a graph file.

    `source`, `target`, `weight` and `delay` name columns. One end may be a list of them, and
    `weight=False` reads no weights. `where`, `ignore`, `layout`, `sheet`, `encoding` and `decimal`
    are as in `read`.
    """
    options = ReadOptions.of(keywords)
    sheet = load_sheet(path, options)
    if (roles := tie_roles(sheet, options)) is None:
        raise sheet.error(
            "no columns are called source and target, where the source influences the target. "
            "Give {source} and {target} two of {listed}.",
            "unclear-column",
            source=Option("source"),
            target=Option("target"),
            listed=listing(sheet.header, 12),
            choices=sheet.header,
        )
    return build_ties(roles, options)


def build_ties(roles: TieRoles, options: ReadOptions) -> Ties:
    """Return the ties in a table whose columns have their roles."""
    sheet = roles.sheet
    if options.delay is not None:
        column = sheet.find(options.delay, "delay")
        sheet = replace(
            sheet, header=[*sheet.header[:column], "delay", *sheet.header[column + 1 :]]
        )
    (source, target, listed), names, unnamed = _ends(roles)
    others = [k for k in sheet.free if k not in (roles.source, roles.target) and sheet.keys[k]]
    sheet, weight = _weight_column(sheet, others, (source, target), options)
    whole = (source >= 0) & (target >= 0)
    table = pd.DataFrame({sheet.header[k]: sheet.frame[k] for k in others if k != weight})
    table = table.reindex(sheet.frame.index) if table.empty else table
    table = table.drop(columns=["source", "target", "weight"], errors="ignore")
    if weight is not None:
        with sheet.located(weight):
            table.insert(0, "weight", parse_numbers(sheet.frame[weight], sheet.decimal))
    _require_whole(roles, whole, table.get("weight"))
    if _is_unweighted(roles, table, options):
        table = table.drop(columns="weight")
    table.insert(0, "target", target)
    table.insert(0, "source", source)
    table = table[whole].reset_index(drop=True)
    mutual = _mutual(sheet, others)[whole] | sheet.undirected
    if mutual.any():
        table = _both_ways(table, mutual, len(names))
        template = "Undirected ties go both ways: {count:,}."
        sheet = sheet.noting(template, "undirected", count=int(mutual.sum()))
    used = np.zeros(len(names), bool)
    used[source[whole]] = used[target[whole]] = used[listed] = True
    notes = [*sheet.notes, *_left_out_notes(names[~used]), *_mixture_notes(sheet, others)]
    notes += _code_notes(unnamed)
    table = table.assign(source=names[table["source"]], target=names[table["target"]])
    notes += lookalike_notes(names[used])
    altered = options.where or options.source or options.target or options.weight is not None
    graph = None if altered else sheet.graph
    return Ties(table, names[used], bool(len(mutual) and mutual.all()), tuple(notes), graph)


def _ends(roles: TieRoles) -> tuple[list[Array], pd.Index, list[object]]:
    """Return codes for the sources, the targets and the listed agents (-1: nobody), their names,
    and the cells that stand for nobody.
    """
    sheet, ends = roles.sheet, (roles.source, roles.target)
    with sheet.located(*ends):
        columns = [distinct(sheet.frame[k]) for k in ends]
    cells = [own for _, own in columns]
    kept = [
        own.where(~_nobody(own, other, roles, k)) if len(own) and not len(roles.agents) else own
        for k, own, other in zip(ends, cells, cells[::-1], strict=True)
    ]
    unnamed = [cell for own, left in zip(cells, kept, strict=True) for cell in own[left.isna()]]
    kept.append(pd.Index(roles.agents, tupleize_cols=False))
    parts = [pd.Series(part) for part in kept if len(part)]
    same = len({part.dtype for part in parts}) == 1
    joined = pd.concat([part if same else part.astype(object) for part in parts] or [pd.Series()])
    codes, names = parse_names(joined, sheet.typed, sheet.value_labels.get(roles.target))
    *own, listed = np.split(codes, np.cumsum([len(part) for part in cells]))
    places = [np.append(o, -1)[c] for o, (c, _) in zip(own, columns, strict=True)]
    return [*places, listed], names, unnamed


def _nobody(cells: pd.Index, others: pd.Index, roles: TieRoles, column: int) -> Array:
    """Mark NA and its like, unless it is somebody's name, as it is among codes of countries."""
    nominees = roles.respondents not in (None, column)
    if not nominees and (roles.sheet.typed or cells.dtype.kind != "O"):
        return np.zeros(len(cells), bool)
    keys = pd.Index([name_key(cell) for cell in cells.tolist()])
    blank = keys.str.lower().isin(MISSING)
    marked = blank | (nominees and keys.str.lower().str.fullmatch(NOBODY.pattern))
    if not marked.any():
        return marked
    everyone = keys[~marked].append(pd.Index([name_key(cell) for cell in others.tolist()]))
    proper = everyone[~everyone.str.lower().isin(MISSING)]
    if not nominees and proper.str.fullmatch("[A-Z]{2}").all():
        return np.zeros(len(cells), bool)
    return marked & (~keys.isin(everyone) | (blank & proper.str.isdigit().all()))


def _weight_column(
    sheet: Sheet, others: list[int], ends: tuple[Array, Array], options: ReadOptions
) -> tuple[Sheet, int | None]:
    """Return the column that is named, or called like a weight, or the only one that could be."""
    if options.weight is False:
        return sheet, None
    if options.weight is not None:
        return sheet, sheet.find(options.weight, "weight")
    if plain := [k for k in others if sheet.keys[k] == "weight"]:
        return sheet, plain[0]
    candidates = [k for k in others[:MOST_SEARCHED] if _may_weigh(sheet, k, ends)]
    chosen = [k for k in candidates if sheet.keys[k] in WEIGHTS] or candidates
    if len(chosen) == 1:
        return took(sheet, "weight", *chosen), chosen[0]
    if chosen:
        sheet = sheet.noting(
            "Every tie has weight 1. To use one of {listed}, name it with {option}.",
            "unclear-weight",
            listed=listing(map(sheet.name, chosen)),
            option=Option("weight"),
            choices=[sheet.header[k] for k in chosen],
        )
    return sheet, None


def _may_weigh(sheet: Sheet, column: int, ends: tuple[Array, Array]) -> bool:
    key, cells = sheet.keys[column], sheet.frame[column]
    if key in ANY_TIME or _NO_WEIGHT.fullmatch(key) or COUNTER.fullmatch(key):
        return False
    if cells.dtype.kind == "b" or (numbers := numbers_or_none(cells, sheet.decimal)) is None:
        return False
    if key in WEIGHTS:
        return not np.isnan(numbers).all()
    # What is the same on all of a person's ties describes the person, such as their village.
    of_tie = all(pd.Series(numbers).groupby(end).nunique().gt(1).any() for end in ends)
    return of_tie and bool((numbers > 0).all() and numbers.min() < UNIX_TIME)


def _is_unweighted(roles: TieRoles, table: pd.DataFrame, options: ReadOptions) -> bool:
    """Gephi and others save a weight of 1 for each tie that has none."""
    saved = roles.sheet.origin != FRAME and options.weight is None and "low" not in table
    return saved and "weight" in table and bool(table["weight"].dropna().eq(1).all())


def _require_whole(roles: TieRoles, whole: Array, weights: pd.Series | None) -> None:
    """A row with one end and no weight says that someone named nobody. Any other gap is a slip."""
    sheet = roles.sheet
    weighed = np.zeros(len(whole), bool) if weights is None else weights.notna().to_numpy()
    if (halves := ~whole & weighed & (roles.respondents is None)).any():
        row = int(halves.argmax())
        if any(map(is_total, sheet.frame.iloc[row])):
            raise sheet.error("this seems to be a row of totals. Remove it.", "totals", row)
        template = "a tie lacks one of its ends. Fill it in, or remove the row."
        raise sheet.error(template, "missing-end", row)
    if weights is not None and (bare := whole & ~weighed).any():
        template = "a tie has no weight. Fill it in, or remove the row."
        raise sheet.error(template, "missing-weight", int(bare.argmax()))


def _mutual(sheet: Sheet, others: list[int]) -> Array:
    """Mark the rows that Gephi's column Type, or one called directed, says go both ways."""
    words: Mapping[str, tuple[str, ...]] = {
        "type": ("undirected", "mutual"),
        "directed": ("false", "no", "0"),
    }
    mutual = np.zeros(len(sheet.frame), bool)
    for k in (k for k in others if sheet.keys[k] in words):
        codes, cells = distinct(sheet.frame[k])
        mutual |= np.append([folded(c) in words[sheet.keys[k]] for c in cells], False)[codes] > 0
    return mutual


def _both_ways(table: pd.DataFrame, mutual: Array, agents: int) -> pd.DataFrame:
    source, target = (table[end].to_numpy(np.int64) for end in ("source", "target"))
    lacking = mutual & ~np.isin(target * agents + source, source * agents + target)
    back = table[lacking].assign(source=target[lacking], target=source[lacking])
    return pd.concat([table, back], ignore_index=True)


def _left_out_notes(alone: pd.Index) -> list[Message]:
    template = "Left out those who name nobody, and whom nobody names: {listed}."
    note = Message(template, "isolated", listed=listing(alone), agents=alone.tolist())
    return [note] * bool(len(alone))


def _code_notes(unnamed: list[object]) -> list[Message]:
    """A number such as 99 may also be the id of someone who was never surveyed."""
    codes = [cell for cell in unnamed if name_key(cell).isdigit() and int(name_key(cell))]
    template = "Left out nominations of {listed}, which no row has: taken as a code for nobody."
    return [Message(template, "nobody", listed=listing(codes), codes=codes)] * bool(codes)


def _mixture_notes(sheet: Sheet, others: list[int]) -> list[Message]:
    return [
        Message(
            "The ties of {count:,} different values of {column} are taken together. "
            "To pick one, use {option}.",
            "mixed-ties",
            count=count,
            column=sheet.name(k),
            option=Option("where", {sheet.name(k): name_key(sheet.frame[k].dropna().iloc[-1])}),
        )
        for k in others
        if sheet.keys[k] in (*ANY_TIME, "layer", "relation", "kind")
        and (count := sheet.frame[k].nunique()) > 1
    ]
