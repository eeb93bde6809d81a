"""`peer_effect`: from a field study to one pooled effect."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from netsway.data.cells.column import folded
from netsway.data.headings import GROUPS
from netsway.data.observations import Observations, as_observations
from netsway.data.options import ReadOptions, several
from netsway.data.screening.values import screen_values
from netsway.data.sheet import Sheet
from netsway.data.steps import Steps
from netsway.data.ties import Ties, read_ties
from netsway.errors import Message, NetswayError, Option, not_of_kind
from netsway.inference.pooled.effect import PeerEffect, pooled_effect
from netsway.model.network import Network
from netsway.workflow.columns import column_of
from netsway.workflow.effect.people import aligned, contact_times, read_study
from netsway.workflow.effect.study import Study
from netsway.workflow.fitting import Data, TableSource

if TYPE_CHECKING:
    from distributed import Client

ByAgent: TypeAlias = str | pd.Series | Mapping[Any, Any] | Sequence[Any] | np.ndarray
"""The name of a column, or a value for each agent."""

_UNEVEN = 1.25  # The longest step over the shortest, beyond which the waves count as uneven.
_TABLE_COLUMNS = {"agent", "id", "time", "wave", "round", "date"}  # No agent is called these.
_SUPERSEDED = ("mixed-ties", "isolated", "unclear-weight", "groups")


def peer_effect(
    data: Data | Sheet,
    ties: TableSource | Ties | Network | None = None,
    *,
    covariates: pd.DataFrame | pd.Series | str | Sequence[str] | None = None,
    groups: ByAgent | None = None,
    split: ByAgent | None = None,
    contacted: ByAgent | None = None,
    people: pd.DataFrame | None = None,
    undirected: bool = False,
    seed: int = 0,
    workers: int | None = None,
    client: "Client | None" = None,
    **reading: Any,
) -> PeerEffect:
    """Estimate one effect of peers for everyone, with a 95% interval and a finding.

    For numbers, it is the share of the gap to the sources' mean that a person closes in one wave.
    For adoption, it is the rise in the chance of adopting in a step, from no sources to all.

    Args:
        data: Answers over two or more waves. A `spend` column marks a past campaign's contacts.
        ties: Source and target, and maybe a weight and a time. Without them, everyone hears
            their group's mean.
        covariates: A table by agent, or the names of columns in `data` or `people`.
        groups: Who shares shocks, such as a class or village: a Series by agent, or a column.
        split: Also give an effect for each value of this, and their differences: a Series by
            agent, or a column of `covariates`, `data`, `people` or `ties`.
        contacted: For adoption, when a past campaign reached each agent, or yes for those whom it
            reached at the start: a Series by agent, or a column.
        people: A table by agent, in which to look for columns that are named.
        client: A Dask client, on which the fits run side by side. The answer is the same.
        reading: The keywords of `read`, for a table or file.
    """
    names = several(covariates) if isinstance(covariates, str | list | tuple) else []
    wanted = [*names, *(name for name in (split, contacted) if isinstance(name, str))]
    data, columns = _answers(data, reading, groups, wanted)
    given = None if names or covariates is None else aligned(covariates, data.agents, "covariates")
    tables = [columns, *([] if people is None else [aligned(people, data.agents, "people")])]
    tables += [] if given is None else [given]
    listed = _tie_table(ties, undirected)
    notes = not_of_kind([*data.notes, *(listed.notes if listed else ())], *_SUPERSEDED)

    def find(value: ByAgent, option: str) -> pd.Series:
        if not isinstance(value, str):
            return aligned(value, data.agents, option).iloc[:, 0]
        return _column(tables, value, option)

    if groups is not None:
        membership = find(groups, "groups")
    elif (membership := column_of(pd.concat(tables, axis=1), GROUPS)) is not None:
        template = "Took the groups from the column {column}."
        notes.append(Message(template, "column", column=membership.name))
    elif data.groups is not None:
        membership = pd.Series(data.groups, data.agents)
    study = Study(data, listed and listed.table, membership, several(reading.get("order")))
    if given is None:
        given = pd.DataFrame({name: find(name, "covariates") for name in names}, data.agents)
    design, parts = study.design(given.drop(columns=_same(given, membership))), None
    if contacted is not None:
        design = replace(design, contacted=contact_times(find(contacted, "contacted"), data))
    if membership is None:
        design = study.with_own_trends(design, seed)
    if split is not None:
        kinds = None
        if isinstance(split, str) and study.ties is not None:
            by_agent = any(column_of(table, [split]) is not None for table in tables)
            kinds = None if by_agent else column_of(study.ties, [split])
        if kinds is None:
            parts = study.by_people(design, find(split, "split"))
        else:
            parts = study.by_ties(design, kinds)
    effect = pooled_effect(data, design, parts, seed, workers, client)
    return replace(effect, notes=(*notes, *study.notes, *effect.notes))


def _answers(
    data: Data | Sheet, reading: Mapping[str, Any], groups: object, wanted: Sequence[Hashable]
) -> tuple[Observations, pd.DataFrame]:
    ReadOptions.of(reading)  # It refuses an unknown keyword.
    long = isinstance(data, pd.DataFrame) and not _TABLE_COLUMNS.isdisjoint(map(folded, data))
    if isinstance(data, str | PathLike | Sheet) or (
        isinstance(data, pd.DataFrame) and (reading or long)
    ):
        data, columns = read_study(
            data, reading, groups if isinstance(groups, str) else None, wanted
        )
    elif reading:
        template = "{option} is for reading a table or file. Leave it out."
        raise NetswayError(template, "unknown-option", option=Option(min(reading)))
    else:
        data = as_observations(data)
        columns = pd.DataFrame(index=data.agents)
    lengths = Steps.of(data).duration
    if not len(lengths):
        raise NetswayError(
            "There is only one wave, so nobody is seen to change. Give at least two."
        )
    if lengths.max() > _UNEVEN * lengths.min():
        note = Message("The waves are unevenly spaced. Each counts as one step.", "uneven")
        data = data.replace(notes=(*data.notes, note))
    return data if data.binary else screen_values(data).data, columns


def _tie_table(ties: TableSource | Ties | Network | None, undirected: bool) -> Ties | None:
    if ties is None:
        return None
    if isinstance(ties, Network):
        ties = ties.edges()[["source", "target", "weight"]]
    if isinstance(ties, list):
        ties = pd.DataFrame(ties, columns=["source", "target"])
    ties = ties if isinstance(ties, Ties) else read_ties(ties)
    if undirected and not ties.undirected:
        back = ties.table.rename(columns={"source": "target", "target": "source"})
        return replace(ties, table=pd.concat([ties.table, back]).drop_duplicates(ignore_index=True))
    return ties


def _column(tables: Sequence[pd.DataFrame], name: str, option: str) -> pd.Series:
    for table in tables:
        if (column := column_of(table, [name])) is not None:
            return column
    raise NetswayError(
        "No table of answers or of people has a column {column!r}. Correct {option}.",
        "unknown-column",
        column=name,
        option=Option(option),
    )


def _same(covariates: pd.DataFrame, groups: pd.Series | None) -> list[Hashable]:
    """Return the covariate that is the groups, whose shocks already cover it."""
    return [] if groups is None else [name for name in covariates if name == groups.name]
