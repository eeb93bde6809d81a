"""Tables whose cells come with their types: DataFrames, Parquet, SPSS, Stata and JSON."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd

from netsway.data.cells.column import folded
from netsway.data.formats.file import File
from netsway.data.headings import ANY_TIME
from netsway.data.limits import require_cells
from netsway.data.sheet import Sheet
from netsway.errors import NetswayError

_BYTES_PER_JSON_BYTE = 20  # A dict for each row, and a flattened copy of it.


def from_frame(frame: pd.DataFrame, origin: str, decimal: str | None) -> Sheet:
    """Return a DataFrame as a sheet. Its index is a column, unless it only counts the rows."""
    header = frame.columns.to_flat_index().tolist()
    timed = ANY_TIME.intersection(map(folded, header))
    counting = frame.index.dtype.kind in "iu" and frame.index.name is None
    labelled = not counting or (len(header) == len(frame) and set(frame.index) == set(header))
    if any(name is not None for name in frame.index.names) or (labelled and not timed):
        levels = ["" if name is None or name in header else name for name in frame.index.names]
        frame = frame.set_axis(range(len(header)), axis=1)
        frame = frame.rename_axis([f"level {k}" for k in range(len(levels))]).reset_index()
        header = levels + header
    frame = frame.set_axis(range(len(header)), axis=1).reset_index(drop=True)
    for k, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.ArrowDtype):
            frame[k] = frame[k].array.__arrow_array__().to_pandas(date_as_object=False)
    return Sheet(frame, header, origin, True, decimal)


def from_parquet(file: File) -> Sheet:
    """Read a Parquet file, or a folder of them."""
    from pyarrow.dataset import dataset

    parts = dataset(file.path, format="parquet", partitioning="hive")
    require_cells(parts.count_rows(), len(parts.schema), file.origin)
    return from_frame(pd.read_parquet(file.path), file.origin, file.options.decimal)


def from_statistical(file: File, kind: str) -> Sheet:
    """Read an SPSS ("sav") or Stata ("dta") file, with its labels and declared missing values."""
    import pyreadstat

    reader = getattr(pyreadstat, f"read_{kind}")
    settings = {"encoding": file.options.encoding, "dates_as_pandas_datetime": True}
    try:
        size = reader(str(file.path), metadataonly=True, **settings)[1]
        require_cells(size.number_rows or 0, size.number_columns, file.origin)
        frame, about = reader(str(file.path), **settings)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(error) from None
    labels = {frame.columns.get_loc(name): v for name, v in about.variable_value_labels.items()}
    return replace(from_frame(frame, file.origin, file.options.decimal), value_labels=labels)


def from_json(file: File) -> Sheet:
    """Read JSON lines, a list of rows, or an object that holds one. Nested fields become a.b."""
    file.require_memory(_BYTES_PER_JSON_BYTE)
    text, notes = file.text()
    lines = [line for line in text.split("\n") if line.strip()]
    by_line = len(lines) > 1 and lines[0].startswith("{") and lines[0].rstrip().endswith("}")
    content: Any = list(map(json.loads, lines)) if by_line else json.loads(text)
    if isinstance(content, dict):
        if "nodes" in content and content.keys() & {"links", "edges"}:
            from netsway.data.formats.graphs import from_node_link

            return from_node_link(content, file)
        tables = (rows for rows in content.values() if _are_rows(rows))
        content = next(tables, [] if content.get("edges") == [] else content)
    if _are_rows(content):
        frame = pd.json_normalize(content)
    elif isinstance(content, dict) and content.keys() >= {"columns", "data"}:
        frame = pd.DataFrame(content["data"], content.get("index"), content["columns"])
    elif isinstance(content, dict) and all(isinstance(v, dict | list) for v in content.values()):
        frame = pd.DataFrame(content)
    else:
        raise NetswayError(f"{file.origin} is JSON that holds no rows. Give a list of objects.")
    return replace(from_frame(frame, file.origin, file.options.decimal), notes=notes)


def _are_rows(content: object) -> bool:
    return isinstance(content, list) and bool(content) and all(isinstance(r, dict) for r in content)
