"""Several villages in one network: pick some, take each alone, or share a budget among them."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Indices
from netsway.control.options import Limits, PlanOptions, Span
from netsway.control.plan import make_plan
from netsway.control.result import Plan
from netsway.data.names import listing, locate, positions
from netsway.data.options import several
from netsway.data.rosters import picked_rows
from netsway.data.ties import Ties
from netsway.errors import NetswayError, Option
from netsway.model.restriction import restricted
from netsway.workflow.columns import column_of, has_columns, names_within
from netsway.workflow.job import Job, Ranking
from netsway.workflow.nodes import id_column, read_nodes


def tied_places(
    ties: Ties, nodes: pd.DataFrame | None, where: Mapping[str, object], by: str | None
) -> tuple[Ties, pd.DataFrame | None]:
    """Return the ties that `where` picked, and their table of agents with a column `by`.

    Ids that start again in each place become place/id.
    """
    if nodes is not None and where:
        rows = picked_rows(nodes, where)
        # A table that cannot say who belongs gives only those who have ties.
        known = has_columns(nodes, where)
        nodes = rows if known else rows[positions(ties.agents, id_column(rows)) >= 0]
    if by is not None and (place := column_of(ties.table, [by])) is not None:
        ends = {end: ties.table[end] for end in ("source", "target")}
        homes = _homes(ends, place)
        own = None if nodes is None else column_of(nodes, [by])
        if homes.index.has_duplicates and (nodes is None or id_column(nodes).duplicated().any()):
            ends = {end: names_within(place, ids) for end, ids in ends.items()}
            homes = _homes(ends, place)
            ties = replace(ties, table=ties.table.assign(**ends), agents=homes.index)
            if nodes is not None and own is not None:
                ids = id_column(nodes)
                nodes = nodes.assign(**{str(ids.name): names_within(own, ids)})
        homes = homes[~homes.index.duplicated()]
        if nodes is None:
            nodes = pd.DataFrame({"id": ties.agents})
        if own is None:
            found = positions(homes.index, id_column(nodes))
            nodes = nodes.assign(**{by: homes.array.take(found, allow_fill=True)})
    return ties, None if nodes is None else read_nodes(nodes)


def _homes(ends: Mapping[str, pd.Series], place: pd.Series) -> pd.Series:
    """Return each place in which an agent has a tie, by agent, those as a listener first."""
    pairs = pd.concat(
        pd.DataFrame({"id": ends[end], "place": place}) for end in ("target", "source")
    )
    return pairs.drop_duplicates().set_index("id")["place"].rename_axis(None)


def places_of(job: Job, by: str) -> pd.Series:
    """Return each agent's place, from the table of agents."""
    places = None if job.nodes is None else column_of(job.nodes, [by])
    if places is None or job.data is not None:
        raise NetswayError(
            "{option} needs a network, with that column in its edge list or in {nodes}. For a "
            "table of opinions, pick one group at a time with {where}.",
            "unknown-column",
            option=Option("by", by),
            nodes=Option("nodes"),
            where=Option("where"),
        )
    if len(lacking := places.index[places.isna()]):
        template = "{listed} have no {column}. Give everyone one, in the table of agents."
        facts = {"listed": listing(lacking), "column": by, "agents": list(lacking)}
        raise NetswayError(template, "no-group", **facts)
    return places


def by_place(job: Job, by: str) -> dict[Hashable, Job]:
    """Return a job for each place alone. Ties between places are left out."""
    places = places_of(job, by)
    return {label: _among(job, kept) for label, kept in places.groupby(places).indices.items()}


def rank_each(job: Job, by: str, horizon: Span | None, compare: bool) -> dict[Hashable, Ranking]:
    """Rank the agents of each place alone."""
    return {label: own.rank(horizon, compare=compare) for label, own in by_place(job, by).items()}


def plan_each(job: Job, by: str, options: PlanOptions) -> dict[Hashable, Plan]:
    """Plan for each place alone. Values by agent in `options` may name those of all places."""
    everyone, plans = job.network.agents, {}
    for label, own in by_place(job, by).items():
        aim, limits = (
            replace(part, **_own_values(vars(part), everyone, own.network.agents))
            for part in (options.objective, options.limits)
        )
        limits = replace(limits, **_own_names(options.limits, everyone, own.network.agents))
        asked = replace(options, objective=aim, limits=limits)  # type: ignore[arg-type]
        plans[label] = make_plan(own.network, own.opinions, asked)
    return plans


def _own_values(values: Mapping[str, Any], everyone: pd.Index, own: pd.Index) -> dict[str, Any]:
    """Return the values that are keyed by agent, without the agents of other places."""
    keyed = {k: pd.Series(v) for k, v in values.items() if isinstance(v, Mapping | pd.Series)}
    return {
        name: value[positions(own, value.index) >= 0]
        for name, value in keyed.items()
        if (positions(everyone, value.index) >= 0).all()
    }


def _own_names(limits: Limits, everyone: pd.Index, own: pd.Index) -> dict[str, Any]:
    """Return whom to exclude and include, without the agents of other places."""
    named = {
        name: everyone[locate(everyone, several(getattr(limits, name)), name)]
        for name in ("exclude", "include")
    }
    return {name: agents[agents.isin(own)] for name, agents in named.items()}


def picked(job: Job, where: Mapping[str, object]) -> Job:
    """Return the job of the agents that `where` picks in the table of agents."""
    assert job.nodes is not None
    kept = np.flatnonzero(job.nodes.index.isin(picked_rows(job.nodes, where).index))
    if not (has_columns(job.nodes, where) and len(kept)):
        raise NetswayError(
            "{option} picks nobody in the table of agents, whose columns are {listed}. Correct it.",
            "unknown-value",
            option=Option("where"),
            listed=listing(job.nodes.columns, 12),
        )
    return _among(job, kept)


def _among(job: Job, kept: Indices) -> Job:
    assert job.nodes is not None
    opinions = job.opinions.iloc[kept] if isinstance(job.opinions, pd.Series) else None
    return Job(restricted(job.network, kept), None, opinions, job.nodes.iloc[kept])
