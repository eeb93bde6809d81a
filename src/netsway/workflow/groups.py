"""Fit each group of a table alone, and compare the groups."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from netsway.analysis.bootstrap import Bootstrap
from netsway.data.observations import Observations
from netsway.data.rosters import roster_for, roster_table
from netsway.errors import Message, NetswayError
from netsway.inference.options import FitOptions
from netsway.model.network import Network
from netsway.workflow.fitting import Data, FittedTable, fit_request, fit_table


def infer_groups(
    groups: Mapping[Hashable, Data], *, by: str = "group", **options: Any
) -> dict[Hashable, Network]:
    """Return `infer(data, **options)` for each group, such as those of `read_groups`.

    One roster serves all the groups. Each gets the ties among its own agents and, if the roster
    has the column `by`, only those in its own rows.
    """
    networks = {}
    for label, group in groups.items():
        data, fitting, check = fit_request(group, options)
        networks[label] = fit_group(data, fitting, check, by, label).network
    return networks


def fit_group(
    data: Observations,
    options: FitOptions,
    check: bool,
    by: str,
    label: Hashable,
    where: Mapping[str, object] | None = None,
) -> FittedTable:
    """Fit the group whose column `by` holds `label`, among the rows that `where` picked."""
    try:
        return fit_table(*narrowed(data, options, {**(where or {}), by: [label]}), check)
    except NetswayError as error:
        facts = error.facts | {"by": by, "group": label, "cause": error.message}
        raise NetswayError("{by} {group}: {cause}", error.kind, **facts) from None


def narrowed(
    data: Observations, options: FitOptions, where: Mapping[str, object]
) -> tuple[Observations, FitOptions]:
    """Cut the rosters down to `data`, the rows that `where` picked, and note it in `data`."""
    rosters, notes = {}, []
    for name, roster in (("candidates", options.candidates), ("forbidden", options.forbidden)):
        if roster is not None and where:
            table = roster_table(roster)
            rosters[name], said = roster_for(table, where, data.agents, f"the {name} roster")
            notes += said
    return data.replace(notes=(*data.notes, *notes)), replace(options, **rosters)


def stacked(tables: Mapping[Hashable, pd.DataFrame], by: str) -> pd.DataFrame:
    """Return the groups' tables as one, indexed by group."""
    return pd.concat(tables.values(), keys=list(tables), names=[by, None]).droplevel(1)


def compare_groups(
    groups: Mapping[Hashable, Bootstrap], min_probability: float
) -> tuple[dict[Hashable, pd.DataFrame], list[Message]]:
    """Compare each later group with the first. The notes say why any could not be."""
    tables, notes, labels = {}, [], list(groups)
    for label in labels[1:]:
        try:
            tables[label] = groups[label].compare(groups[labels[0]], min_probability)
        except NetswayError as error:
            facts = {"group": label, "first": labels[0], "cause": error.message}
            notes.append(
                Message("{group} was not compared with {first}. {cause}", "uncompared", **facts)
            )
    return tables, notes
