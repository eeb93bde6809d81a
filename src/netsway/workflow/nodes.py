"""A table with a row for each agent: a name, a present opinion, and any other columns."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from netsway.data.cells.answers import parse_answers
from netsway.data.cells.column import CellError
from netsway.data.files import read_table
from netsway.data.names import listing, locate, positions
from netsway.errors import Message, NetswayError, Option
from netsway.model.network import Network
from netsway.workflow.columns import column_of
from netsway.workflow.fitting import TableSource
from netsway.workflow.job import Job

ID_COLUMNS = ("id", "agent", "node")
NAME_COLUMNS = ("name", "username", "label")


def read_nodes(
    source: TableSource, decimal: str | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Return the table indexed by its id column, or else by its first."""
    table = read_table(source, decimal=decimal, encoding=encoding)
    ids = id_column(table)
    if ids.duplicated().any():
        raise NetswayError(
            "The table of agents lists {agents[0]} twice in its column {column!r}. "
            "Keep one row for each agent, and call the column of agents 'id'.",
            "repeated-agent",
            agents=ids[ids.duplicated()].tolist(),
            column=ids.name,
        )
    return table.set_index(pd.Index(ids.tolist()))


def read_attributes(source: TableSource, decimal: str | None, encoding: str | None) -> pd.DataFrame:
    """Return the table of `read_nodes` without its column of ids, which is no covariate."""
    table = read_nodes(source, decimal, encoding)
    return table.loc[:, table.ne(table.index, axis=0).any()]


def id_column(table: pd.DataFrame) -> pd.Series:
    named = column_of(table, ID_COLUMNS)
    return table[table.columns[0]] if named is None else named


def find_column(nodes: pd.DataFrame, name: str, option: str) -> pd.Series:
    """Return the column called `name`, in any case. `option` is the keyword that named it."""
    if (column := column_of(nodes, [name])) is None:
        raise NetswayError(
            "The table of agents has no column {column!r}. Give {option} one of {listed}.",
            "unknown-column",
            column=name,
            option=Option(option),
            listed=listing(nodes.columns, 12),
            choices=nodes.columns.tolist(),
        )
    return column


def with_nodes(
    net: Network,
    nodes: TableSource,
    *,
    name: str | None = None,
    opinion: str | None = None,
    values: Mapping[str, float] | None = None,
    decimal: str | None = None,
) -> Job:
    """Join a table of agents to a network. The result has `network`, `opinions` and `nodes`.

    The column `name` (by default name, username or label) replaces the ids in all three.
    The column `opinion` gives present opinions, with `values` for what each word means.
    """
    return join_nodes(Job(net), read_nodes(nodes, decimal), name, opinion, values, decimal)


def join_nodes(
    job: Job,
    nodes: pd.DataFrame,
    name: str | None,
    opinion: str | None,
    values: Mapping[str, float] | None,
    decimal: str | None,
) -> Job:
    """Return `job` with the names and the opinions in `nodes`, which `read_nodes` gave."""
    network, fitted, observed = job.network, job.fitted, job.observed
    ids = network.agents
    nodes = nodes.set_axis(ids[locate(ids, nodes.index, "the table of agents")]).reindex(ids)
    named = find_column(nodes, name, "name") if name else column_of(nodes, NAME_COLUMNS)
    if named is not None:
        names = _distinct_names(named)
        network, nodes = network.replace(agents=names), nodes.set_axis(names)
        observed = observed and observed.replace(agents=names[positions(ids, observed.agents)])
    opinions = find_column(nodes, opinion, "opinion") if opinion else column_of(nodes, ["opinion"])
    if opinions is not None:
        opinion = opinion or str(opinions.name)
        if not network.dynamics.worded:
            opinions = _opinions(opinions, values, decimal)
        note = Message(
            "Present opinions come from the column {column!r} of the table of agents: {count:,}.",
            "node-opinions",
            column=opinion,
            count=int(opinions.count()),
        )
        network = network.replace(notes=(*network.notes, note))
    return replace(
        job,
        network=network,
        fitted=fitted and fitted.renamed(network),
        opinions=job.opinions if opinions is None else opinions,
        nodes=nodes,
        observed=observed,
    )


def _distinct_names(column: pd.Series) -> pd.Index:
    """Return the names. An agent with none keeps its id, and namesakes get theirs added."""
    ids = column.index.astype(str).to_series(index=column.index)
    names = column.astype(str).where(column.notna() & (column != ""), ids)
    return pd.Index(names.where(~names.duplicated(keep=False), names + " (" + ids + ")").tolist())


def _opinions(
    column: pd.Series, values: Mapping[str, float] | None, decimal: str | None
) -> pd.Series:
    try:
        numbers, _ = parse_answers(column, values, decimal)
    except CellError as error:
        raise NetswayError(
            "The table of agents, at {agents[0]}: {cause}",
            "bad-cell",
            agents=[column.index[error.position]],
            column=column.name,
            cause=error.args[0],
        ) from None
    return pd.Series(numbers, column.index, name="opinion")
