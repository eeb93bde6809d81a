"""A project's pooled effect, carried onto the study's own ties so that it can be planned on."""

import pandas as pd

from netsway.data.cells.dates import are_times, parse_times
from netsway.data.names import name_key, positions
from netsway.data.read import read_any
from netsway.data.ties import Ties, read_ties
from netsway.workflow.columns import column_of, time_column
from netsway.workflow.effect.fitting import peer_effect
from netsway.workflow.effect.people import read_study
from netsway.workflow.job import Job
from netsway.workflow.nodes import NAME_COLUMNS, join_nodes, read_nodes
from netsway.workflow.project.entries import Entry
from netsway.workflow.project.held import HeldFile
from netsway.workflow.project.outcome import (
    LATEST_TIES,
    NAMES,
    NETWORK,
    PLAIN_ANSWERS,
    WHOLE_TIES,
    Call,
    Outcome,
    concerning,
)
from netsway.workflow.project.settings import Settings


def pool(
    table: Entry,
    roster: HeldFile | None,
    people: Entry | None,
    study: Settings,
    both_ways: Settings,
) -> Outcome:
    """`study` names the groups and covariates, and `both_ways` says if the ties are undirected."""
    said, files, ties, nodes = {**table.reading, **study, **both_ways}, [table.file], None, None
    if roster is not None:
        with concerning("ties"):
            ties = read_ties(roster.sheet({}))
    if people is not None:
        nodes = read_nodes(people.frame)
    with concerning("table"):
        sheet = table.file.sheet(table.reading)
        effect = peer_effect(sheet, ties, people=nodes, **said)
    if people is not None:
        said, files = said | {"nodes": people.file.name}, [*files, people.file]
    if roster is None or ties is None:
        return Outcome(None, (Call("effect", table.file.name, said),), tuple(files), effect=effect)

    answers = effect.estimator.data
    onto = _with_untied(_latest_ties(ties) or roster, answers.agents)
    with concerning("ties"):
        network = effect.network(read_ties(onto.sheet({})), **both_ways)
    followed = HeldFile.of_table(
        PLAIN_ANSWERS, answers.to_frame().drop(columns=list(answers.driver_names))
    )
    with concerning("table"):
        job = Job.following(network, read_any(followed.sheet({}), choices=network.dynamics.worded))
    said |= {"ties": roster.name, "onto": onto.name, "save": NETWORK}
    planned_on = {"network": NETWORK}
    files += [roster, onto, followed]
    if people is not None and (named := _names(network.agents, people)) is not None:
        with concerning("people"), named.opened() as path:
            job = join_nodes(job, read_nodes(path), None, None, None, None)
        planned_on["nodes"] = named.name
        files.append(named)
    calls = Call("effect", table.file.name, said), Call("plan", followed.name, planned_on)
    traits = read_study(sheet, table.reading, study.get("groups"), study.get("covariates", ()))[1]
    return Outcome(job, calls, tuple(files), answers, network.agents, effect, traits)


def _latest_ties(ties: Ties) -> HeldFile | None:
    """Return the ties of the last wave, if they were named at several numbered or dated ones."""
    if (column := time_column(ties.table)) is None:
        return None
    codes, labels = pd.factorize(column)
    if len(labels) < 2 or not (labels.dtype.kind in "iufM" or are_times(labels)):
        return None
    return HeldFile.of_table(LATEST_TIES, ties.table[codes == parse_times(labels).argmax()])


def _with_untied(file: HeldFile, agents: pd.Index) -> HeldFile:
    """Return the ties, and a self-tie for each agent without any, which keeps them in the network.

    They can then be contacted, and what was spent on them counts against the budget.
    """
    ties = read_ties(file.sheet({}))
    if (positions(ties.agents, agents) >= 0).all():
        return file
    rows = ties.table.assign(**{end: ties.table[end].map(name_key) for end in ("source", "target")})
    everyone = ties.agents.map(name_key).union(agents.map(name_key))
    untied = everyone.difference(pd.Index([*rows["source"], *rows["target"]]))
    own = pd.DataFrame({"source": untied, "target": untied, "weight": 1, "delay": 0})
    columns = own.columns.intersection(rows.columns)
    return HeldFile.of_table(WHOLE_TIES, pd.concat([rows[columns], own[columns]]))


def _names(agents: pd.Index, people: Entry) -> HeldFile | None:
    """Return a table of these agents' names, if the list of people has any."""
    columns = list(people.picked("name").values()) or NAME_COLUMNS
    if (names := column_of(read_nodes(people.frame), columns)) is None:
        return None
    own = names.array.take(positions(names.index, agents), allow_fill=True)
    return HeldFile.of_table(NAMES, pd.DataFrame({"id": agents.map(name_key), "name": own}))
