"""`--nodes FILE`: a row for each agent, with a name and a present opinion."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from netsway.cli.inputs import EdgeList, Reading
from netsway.cli.loading import Loaded
from netsway.cli.output import Output
from netsway.data.cells import CellError, parse_opinions
from netsway.data.files import read_table
from netsway.data.names import locate
from netsway.errors import NetswayError
from netsway.views.words import counted, listed

ID_COLUMNS = ("id", "agent", "node")
NAME_COLUMNS = ("name", "username", "label")


def find_column(table: pd.DataFrame, name: str, file: Path, flag: str) -> str:
    """Return the column called `name`, in any case."""
    if (column := _first(table, (name,))) is None:
        raise NetswayError(
            f"{file} has no column {name!r}. Give {flag} one of {listed(table.columns, 12)}."
        )
    return column


def read_nodes(file: Path, decimal: str | None = None) -> pd.DataFrame:
    """Return the table indexed by its id column, or else by its first."""
    table = read_table(file, decimal=decimal)
    ids = table[_first(table, ID_COLUMNS) or table.columns[0]]
    if ids.duplicated().any():
        raise NetswayError(
            f"{file} lists {ids[ids.duplicated()].iloc[0]} twice in its column {ids.name!r}. "
            "Keep one row for each agent, and call the column of agents 'id'."
        )
    return table.set_index(pd.Index(ids.tolist()))


def with_nodes(
    loaded: Loaded, nodes: pd.DataFrame, flags: EdgeList, reading: Reading, out: Output
) -> Loaded:
    """Return `loaded` with the names and the opinions that the table gives."""
    file, network, opinions = Path(str(flags.nodes)), loaded.network, loaded.opinions
    nodes = nodes.set_axis(network.agents[locate(network.agents, nodes.index, str(file))])
    nodes = nodes.reindex(network.agents)

    # --opinion names a column of FILE when that holds opinions itself.
    asked = reading.opinion if loaded.data is None else None
    column = find_column(nodes, asked, file, "--opinion") if asked else _first(nodes, ("opinion",))
    if column:
        opinions = _opinions(nodes[column], reading, file)
        known = counted(opinions.count(), "agent")
        out.say(f"The present opinions of {known} come from the column {column!r} of {file.name}.")

    name = find_column(nodes, flags.name, file, "--name") if flags.name else None
    if name := name or _first(nodes, NAME_COLUMNS):
        names = _distinct_names(nodes[name])
        network, nodes = network.replace(agents=names), nodes.set_axis(names)
        opinions = None if opinions is None else opinions.set_axis(names)
        if loaded.data is not None and loaded.fit is not None:
            data = loaded.data.replace(agents=names)
            loaded = replace(loaded, data=data, fit=replace(loaded.fit, network=network))
    return replace(loaded, network=network, opinions=opinions, nodes=nodes)


def _first(table: pd.DataFrame, names: tuple[str, ...]) -> str | None:
    columns = {str(column).casefold(): column for column in table.columns}
    return next((columns[name.casefold()] for name in names if name.casefold() in columns), None)


def _distinct_names(column: pd.Series) -> pd.Index:
    """Return the names. An agent with none keeps its id, and namesakes get theirs added."""
    ids = column.index.astype(str).to_series(index=column.index)
    names = column.astype(str).where(column.notna() & (column != ""), ids)
    return pd.Index(names.where(~names.duplicated(keep=False), names + " (" + ids + ")").tolist())


def _opinions(column: pd.Series, reading: Reading, file: Path) -> pd.Series:
    try:
        numbers = parse_opinions(column, reading.keywords().get("values"), reading.decimal)
    except CellError as error:
        raise NetswayError(f"{file}, agent {column.index[error.position]}: {error}") from None
    return pd.Series(numbers, column.index, name="opinion")
