"""Turn arrays, DataFrames and lists of them into stacked samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from netsway.arrays import Array, Indices, Matrix
from netsway.data.names import listing, name_key
from netsway.errors import NetswayError
from netsway.runtime.memory import require_memory

Runs: TypeAlias = ArrayLike | pd.DataFrame | Sequence[ArrayLike | pd.DataFrame]
Named: TypeAlias = Runs | Mapping[Any, Runs]  # Opinions by topic, or drivers by name.
Labels: TypeAlias = ArrayLike | Sequence[object] | pd.Index

_KEPT = (np.float64, np.float32, np.int8, np.bool_)
_SHAPES = "Give a table (time, agents), an array (runs, time, agents), or a list of runs."


@dataclass(frozen=True, eq=False)
class StackedRuns:
    """Runs laid end to end. `columns` and `index` are None where the user gave no labels."""

    values: Array
    starts: Indices
    runs: pd.Index
    columns: pd.Index | None = None
    index: pd.Index | None = None


def stack(data: Runs, what: str) -> StackedRuns:
    """Return a table, an array of runs, or a list of runs as one `StackedRuns`."""
    if isinstance(data, pd.DataFrame):
        return _stack_frame(data, what)
    if isinstance(data, list | tuple) and len(data) and _is_run(data[0]):
        return join([stack(run, what) for run in data], what)
    values = numbers(data, what)
    if values.ndim not in (2, 3):
        raise NetswayError(f"The {what} have the shape {values.shape}. {_SHAPES}")
    runs, steps, width = values.shape if values.ndim == 3 else (1, *values.shape)
    flat = values if values.ndim == 2 else values.reshape(runs * steps, width)
    return StackedRuns(flat, np.arange(runs + 1) * steps, pd.RangeIndex(runs))


def join(parts: list[StackedRuns], what: str) -> StackedRuns:
    """Lay stacks end to end. Named columns are matched by name, and are NaN where absent."""
    columns, tables = parts[0].columns, [part.values for part in parts]
    named = [part.columns for part in parts if part.columns is not None]
    if len(named) == len(parts) and not all(names.equals(columns) for names in named):
        everyone = named[0].append(named[1:])
        places, keys = everyone.map(name_key).factorize()
        columns = everyone[np.unique(places, return_index=True)[1]]
        for k, own in enumerate(np.split(places, np.cumsum([len(names) for names in named[:-1]]))):
            tables[k] = np.full((len(tables[k]), len(keys)), np.nan)
            tables[k][:, own] = parts[k].values
    if len(widths := {table.shape[1] for table in tables}) > 1:
        raise NetswayError(
            f"The runs of {what} have different numbers of columns ({listing(sorted(widths))}). "
            "Give each the shape (time, agents), with NaN for those absent, or use DataFrames."
        )
    starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]))
    indexes = [part.index for part in parts if part.index is not None]
    index = indexes[0].append(indexes[1:]) if len(indexes) == len(parts) else None
    values = tables[0] if len(tables) == 1 else np.concatenate(tables)
    return StackedRuns(values, starts, pd.RangeIndex(len(starts) - 1), columns, index)


def numbers(data: Runs, what: str) -> Array:
    """Return `data` as an array, without a copy where its type is one that the kernels take."""
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        array = data if isinstance(data, np.memmap) else np.asarray(data)
        if array.dtype in _KEPT or (isinstance(array, np.memmap) and array.dtype.kind in "iuf"):
            return array
        if array.dtype == np.uint8 and array.max(initial=0) < 128:
            return array.view(np.int8)
        if array.dtype.kind in "cmM":
            raise TypeError(f"found {array.dtype}")
        if array.dtype.kind in "iu" and array.min(initial=0) >= 0 and array.max(initial=0) <= 1:
            return array.astype(np.int8)
        require_memory(8 * array.size, f"converting the {what}", "Give them as float32 or int8.")
        return (np.where(pd.isna(array), np.nan, array) if array.dtype == object else array).astype(
            float
        )
    except NetswayError:
        raise
    except (TypeError, ValueError) as error:
        raise NetswayError(
            f"The {what} are not a table of numbers ({error}). {_SHAPES} "
            "For a table with words, names or dates in it, use netsway.read"
            + (", with choices=True for words without an order." if what == "opinions" else ".")
        ) from None


def per_sample(data: Runs, starts: Indices, what: str) -> Array:
    """Return one entry per sample, from one per sample, one list per run, or one for all runs."""
    lengths = np.diff(starts)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = data.ravel()
    elif isinstance(data, list | tuple) and len(data) and np.ndim(data[0]):
        data = np.concatenate([np.asarray(run) for run in data])
    if (entries := np.asarray(data)).ndim != 1:
        raise NetswayError(f"The {what} are not a list. Give one for each sample.")
    return entries[sample_rows(len(entries), lengths, what)]


def sample_rows(given: int, lengths: Indices, what: str) -> Indices:
    """Return the row for each sample, in a table that covers all runs or is shared by them."""
    if given != lengths.sum() and (lengths != given).any():
        raise NetswayError(
            f"The {what} have {given:,} rows, and the opinions have {lengths.sum():,} samples. "
            "Give one row for each sample; opinions have the shape (time, agents)."
        )
    return np.arange(lengths.sum()) % given


def stack_drivers(drivers: Named, given: StackedRuns) -> tuple[Matrix, tuple[str, ...]]:
    """Return the drivers at each sample of `given`, and their names."""
    if isinstance(drivers, Mapping | pd.Series):
        try:
            drivers = pd.DataFrame(drivers)
        except ValueError as error:
            raise NetswayError(
                f"The drivers form no table ({error}). Give one value a sample."
            ) from None
    elif (
        isinstance(drivers, list | tuple)
        and len(drivers) == len(given.runs)
        and np.ndim(drivers[0]) == 1
    ):
        drivers = [pd.DataFrame(run) for run in drivers]
    elif not isinstance(drivers, pd.DataFrame) and not (
        isinstance(drivers, list | tuple) and drivers and _is_run(drivers[0])
    ):
        drivers = numbers(drivers, "drivers")
        one_driver = drivers.ndim == 1 or (
            len(given.runs) > 1 and drivers.shape == (len(given.runs), given.starts[1])
        )
        drivers = drivers[..., None] if one_driver else drivers
    table = stack(drivers, "drivers")
    rows = None
    if table.index is not None and given.index is not None and table.index.is_unique:
        rows = table.index.get_indexer(given.index)
    if rows is None or (rows < 0).any():
        rows = sample_rows(len(table.values), np.diff(given.starts), "drivers")
    names = range(table.values.shape[1]) if table.columns is None else table.columns
    return table.values[rows].astype(float), tuple(map(str, names))


def _is_run(item: object) -> bool:
    if isinstance(item, list | tuple):
        return bool(item) and isinstance(item[0], list | tuple | np.ndarray)
    return getattr(item, "ndim", 0) >= 2


def _stack_frame(frame: pd.DataFrame, what: str) -> StackedRuns:
    columns = frame.columns.to_flat_index()
    if not columns.is_unique:
        twice = listing(columns[columns.duplicated()].unique())
        raise NetswayError(f"The {what} have two columns called {twice}. Rename or remove one.")
    values = np.require(numbers(frame.to_numpy(), what), requirements=["C", "W"])
    if frame.index.nlevels == 1:
        return StackedRuns(
            values, np.array([0, len(frame)]), pd.RangeIndex(1), columns, frame.index
        )
    run, runs = frame.index.droplevel(-1).to_flat_index().factorize(use_na_sentinel=False)
    order = np.argsort(run, kind="stable")
    starts = np.concatenate([[0], np.cumsum(np.bincount(run))])
    return StackedRuns(
        values[order], starts, runs, columns, frame.index.get_level_values(-1)[order]
    )
