"""A square adjacency matrix, in which the row influences the column."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from netsway.arrays import Matrix
from netsway.data.cells.column import unguarded
from netsway.data.cells.numbers import numbers_or_none, parse_numbers, readings
from netsway.data.headings import ANY_TIME
from netsway.data.layouts.roles import TieRoles
from netsway.data.names import name_key
from netsway.data.options import ReadOptions
from netsway.data.sheet import Sheet
from netsway.errors import Option

_SMALLEST_BARE = 4  # With fewer rows and no names, opinions have an empty diagonal by chance.


def matrix(sheet: Sheet, options: ReadOptions) -> TieRoles | None:
    """The rows and the columns list the same agents, or the diagonal is empty."""
    forced, frame, header = options.layout is not None, sheet.frame, sheet.header
    rows, width = frame.shape
    timed = not ANY_TIME.isdisjoint(sheet.keys[: 1 if width > rows else 3])
    if rows < 2 or width - rows not in (0, 1) or (timed and not forced):
        return None
    names: list[object] = list(header)
    named = False
    if width > rows and (order := _row_order(frame[0], header[1:])) is not None:
        frame = frame.iloc[order, 1:]
        names = sheet.frame[0].iloc[order].tolist()
        named = not all(map(readings, names))
    elif width > rows:  # No row of names: the first row is the matrix's own.
        if not all(map(readings, header)) or sheet.typed:
            return None
        frame, names = pd.concat([pd.DataFrame([header], [1]), frame]), list(range(1, width + 1))
    cells = frame.to_numpy(object, copy=True)
    diagonal = [cell if readings(cell) else np.nan for cell in cells.diagonal()]
    np.fill_diagonal(cells, diagonal)  # People cross the diagonal out.
    column = pd.Series(cells.ravel("F")).infer_objects()
    if forced or named:
        with replace(sheet, frame=frame).located(*frame.columns):
            parse_numbers(column, sheet.decimal)
    if (numbers := numbers_or_none(column, sheet.decimal)) is None:
        return None
    weights = numbers.reshape(cells.shape, order="F")
    if not (forced or named or _is_network(sheet, weights, labelled=frame.shape[1] < width)):
        return None
    source, target = np.nonzero(np.nan_to_num(weights))
    agents = np.array(names, object)
    ties = pd.DataFrame({0: agents[source], 1: agents[target], 2: weights[source, target]})
    ties = ties[[0, 1]] if ties[2].eq(1).all() else ties
    listed = replace(sheet, frame=ties, header=["source", "target", "weight"][: ties.shape[1]])
    above = np.triu(np.ones(weights.shape, bool), 1)
    half = np.isnan(weights[above]).all() != np.isnan(weights.T[above]).all()
    note = "Read an adjacency matrix, in which the row influences the column."
    return TieRoles(replace(listed, undirected=bool(half)).noting(note, "matrix"), 0, 1, names)


def _row_order(labels: pd.Series, header: list[object]) -> list[int] | None:
    """Return the row of each column's agent. R turns the column name 7 into X7 or V7."""
    row = {name_key(unguarded(str(label))): k for k, label in enumerate(labels.tolist())}
    if len(row) < len(labels):
        return None
    for respelled in (name_key, lambda name: re.sub(r"^[XV](?=\d)", "", str(name))):
        if set(keys := list(map(respelled, header))) == row.keys():
            return [row[key] for key in keys]
    dotted = {re.sub(r"\W", ".", key): k for key, k in row.items()}
    return [dotted[str(name)] for name in header] if dotted.keys() == set(header) else None


def _is_network(sheet: Sheet, weights: Matrix, labelled: bool) -> bool:
    """Numbered rows may be times, and then the table is square by chance."""
    hollow = not np.nan_to_num(weights.diagonal()).any()
    shares = np.allclose(weights.sum(axis=1), 1, atol=0.01) and weights.min() >= 0
    if hollow or shares or np.array_equal(weights, weights.T):
        return labelled or len(weights) >= _SMALLEST_BARE
    if not labelled or sheet.typed:
        return False
    raise sheet.error(
        "the rows and the columns have the same labels. Give {matrix} if the row influences the "
        "column, or {wide} if each row is a time.",
        "unclear-layout",
        matrix=Option("layout", "matrix"),
        wide=Option("layout", "wide"),
        choices=["matrix", "wide"],
    )
