"""What is known of each person in a study: their group, covariates and condition."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Matrix, Vector
from netsway.data.adoptions import never_falls
from netsway.data.cells.column import MISSING, CellError, folded
from netsway.data.cells.dates import parse_times
from netsway.data.cells.scales import YES_NO
from netsway.data.formats.load import load_sheet
from netsway.data.headings import GROUPS
from netsway.data.layouts.adoptions import agent_column, build_adoptions, holds_adoptions
from netsway.data.layouts.roles import Roles
from netsway.data.names import listing, name_key, positions
from netsway.data.observations import Observations
from netsway.data.options import ReadOptions, Source
from netsway.data.pivot.build import build_table, require_opinions
from netsway.data.pivot.labels import labels_in
from netsway.data.sheet import Sheet
from netsway.errors import Message, NetswayError, Option
from netsway.workflow.columns import column_of, names_within

_MOST_KINDS = 30  # A column of words with more is a name or free text.


def read_study(
    source: Source | Sheet,
    keywords: Mapping[str, Any],
    groups: Hashable,
    wanted: Sequence[Hashable],
) -> tuple[Observations, pd.DataFrame]:
    """Read the answers, and by agent those columns that the table has of `groups` and `wanted`.

    People who are numbered anew in each group are named group/id.
    """
    options = ReadOptions.of(keywords)
    sheet = load_sheet(source, options)
    asked = {folded(name) for name in (*wanted, *([groups] if groups else GROUPS))}
    asked -= {folded(name) for name in (options.run, options.topic, options.agent)}
    columns = [k for k, key in enumerate(sheet.keys) if key in asked]
    sheet = replace(sheet, ignored=sheet.ignored | set(columns))
    if holds_adoptions(sheet, options):
        data = build_adoptions(Observations, sheet, options)
        codes, names = labels_in(sheet, agent_column(sheet, options)[1])
        return data, _headed(sheet, columns).groupby(codes).first().set_axis(names)
    roles = require_opinions(sheet, options)
    if roles.agent is None or not columns:
        data = build_table(Observations, roles, options)
        return data, pd.DataFrame(index=data.agents)
    table = _headed(roles.sheet, columns)
    if (group := column_of(table, [groups] if groups else GROUPS)) is not None:
        roles = _named_apart(roles, group)
    data = build_table(Observations, roles, options)
    by_agent = table.groupby(roles.sheet.frame[roles.agent].to_numpy(), sort=False)
    data = data.replace(notes=(*data.notes, *_changes(table, roles)))
    return data, aligned(by_agent.first(), data.agents, "agent")


def _headed(sheet: Sheet, columns: list[int]) -> pd.DataFrame:
    return sheet.frame[columns].set_axis([sheet.header[k] for k in columns], axis=1)


def _changes(table: pd.DataFrame, roles: Roles) -> Iterator[Message]:
    """Note the columns that change for a person. Refuse those that are a property of the run."""
    for name, column in table.items():
        if not (count := _changing(column, roles, roles.agent)):
            continue
        if _set_by_run(column, roles):
            raise NetswayError(
                "{column} differs from run to run for the same people, and must be fixed for each. "
                "Fit one of its values at a time, with {option}.",
                "changing-column",
                column=name,
                option=Option("where"),
            )
        template = (
            "{column} changes over time for {count:,} of the people. Their first value is used."
        )
        yield Message(template, "changing-column", column=name, count=count)


def _set_by_run(column: pd.Series, roles: Roles) -> bool:
    """Whether someone's value differs between runs or topics, and nobody's within one."""
    within = _changing(column, roles, roles.agent, roles.run, roles.topic)
    return not within and _changing(column, roles, roles.agent) > 0


def _changing(column: pd.Series, roles: Roles, *keys: int | None) -> int:
    """Count the combinations of these columns of the sheet that have several values."""
    by = [roles.sheet.frame[k].to_numpy() for k in keys if k is not None]
    return int(column.groupby(by, sort=False).nunique().gt(1).sum())


def _named_apart(roles: Roles, group: pd.Series) -> Roles:
    sheet, keys = roles.sheet, [roles.agent, *roles.time, roles.run, roles.topic]
    rows = sheet.frame[[k for k in keys if k is not None]].dropna()
    clash = rows.duplicated().sum() != rows.assign(group=group.dropna()).duplicated().sum()
    if not clash and not _set_by_run(group, roles):
        return roles
    assert roles.agent is not None
    codes, ids = labels_in(sheet, roles.agent)
    frame = sheet.frame.copy()
    frame[roles.agent] = names_within(group, pd.Series(ids[codes], group.index))
    template = "The same ids occur in several groups, so people are named {column}/id."
    sheet = replace(sheet, frame=frame).noting(template, "ids-within", column=group.name)
    return replace(roles, sheet=sheet)


def aligned(given: Any, agents: pd.Index, option: str) -> pd.DataFrame:
    """Return a table, Series or dict by agent, or an array in their order, with a row for each."""
    if isinstance(given, Mapping):
        given = pd.Series(given)
    table = pd.DataFrame(given)
    if not isinstance(given, pd.Series | pd.DataFrame) and len(table) == len(agents):
        return table.set_axis(agents)
    if (ids := column_of(table, ("agent", "id"))) is not None and table.index.name is None:
        table = table.set_index(ids.name)
    places = positions(agents, table.index)
    if not isinstance(given, pd.Series | pd.DataFrame) or (places < 0).all():
        raise NetswayError(
            "{option} names none of the agents, who are {listed}. Index it by agent.",
            "unknown-agents",
            option=Option(option),
            listed=listing(agents),
        )
    table = table[places >= 0].set_axis(places[places >= 0])
    if table.index.has_duplicates:
        if (changing := table.groupby(level=0).nunique().gt(1).any(axis=1)).any():
            twice = agents[changing.index[changing]]
            template = "{option} has several values for {listed}. Keep one row for each agent."
            facts = {"option": Option(option), "listed": listing(twice), "agents": list(twice)}
            raise NetswayError(template, "repeated-agent", **facts)
        table = table.groupby(level=0).first()
    return table.reindex(range(len(agents))).set_axis(agents)


def contact_times(column: pd.Series, data: Observations) -> Vector:
    """Return when each agent was contacted: NaN for never, and -inf for a plain yes."""
    if not never_falls(data):
        raise NetswayError(
            "{option} is for adoption. Mark these contacts in a column of the answers that is "
            "called spend, at the wave after which they happened.",
            "idle-option",
            option=Option("contacted"),
        )
    codes, cells = pd.factorize(column.mask(column.astype(str).map(folded).isin(["", *MISSING])))
    marks = [YES_NO.get(folded(name_key(cell)), cell) for cell in cells.tolist()]
    if set(marks) <= {0, 1}:
        return np.append(np.where(marks, -np.inf, np.nan), np.nan)[codes]
    try:
        return np.append(data.clock.times(parse_times(cells)), np.nan)[codes]
    except CellError as error:
        raise NetswayError(
            "{option} holds {cell!r}. Give times like those of adoption, and leave the others "
            "empty, or give yes and no.",
            "bad-contacts",
            option=Option("contacted"),
            cell=cells.tolist()[error.position],
        ) from None


def as_numbers(covariates: pd.DataFrame) -> tuple[Matrix, tuple[str, ...], list[Message]]:
    """Return centred columns and their names. Words become indicators, and so do gaps."""
    columns: dict[str, pd.Series] = {}
    notes = []
    for name, column in covariates.items():
        if not pd.api.types.is_numeric_dtype(column := column.infer_objects()):
            if column.nunique() > _MOST_KINDS:
                raise NetswayError(
                    "The covariate {column} has {count:,} different words. Leave it out, or if it "
                    "says who belongs together, give it as {option}.",
                    "bad-covariate",
                    column=name,
                    count=column.nunique(),
                    option=Option("groups"),
                )
            kinds = sorted(column.dropna().unique(), key=str)
            columns |= {f"{name}={kind}": column.isin([kind]) for kind in kinds[1:]}
        else:
            column = column.astype(float).replace([np.inf, -np.inf], np.nan)
            columns[str(name)] = column.fillna(column.mean())
        if column.isna().any():
            columns[f"{name} unknown"] = column.isna()
            template = (
                "{column} is unknown for {count:,} of the people, who get a term of their own."
            )
            notes.append(Message(template, "unknown", column=name, count=int(column.isna().sum())))
    table = pd.DataFrame(columns, covariates.index).astype(float)
    table = table.loc[:, table.std() > 0]
    return (table - table.mean()).to_numpy(float), tuple(table.columns), notes
