"""A project's pooled effect, carried onto the study's own ties so that it can be planned on."""

from typing import Any

import pandas as pd

from netsway.data.cells.dates import are_times, parse_times
from netsway.data.headings import TIMES
from netsway.data.names import name_key, positions
from netsway.data.observations import Observations
from netsway.data.ties import Ties, read_ties
from netsway.workflow.effect.fitting import peer_effect
from netsway.workflow.effect.people import column_of, read_study
from netsway.workflow.nodes import NAME_COLUMNS, read_nodes, with_nodes
from netsway.workflow.project.entries import Entry
from netsway.workflow.project.held import HeldFile
from netsway.workflow.project.outcome import (
    LATEST_TIES,
    NETWORK,
    PRESENT,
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

    onto, answers = _latest_ties(ties) or roster, effect.estimator.data
    with concerning("ties"):
        network = effect.network(read_ties(onto.sheet({})), **both_ways)
    names = None
    if people is not None and nodes is not None:
        names = column_of(nodes, list(people.picked("name").values()) or NAME_COLUMNS)
    present = _present(network.agents, answers, names)
    with concerning("table"), present.opened() as path:
        job = with_nodes(network, path)
    said |= {"ties": roster.name, "onto": onto.name, "save": NETWORK}
    calls = Call("effect", table.file.name, said), Call("plan", NETWORK, {"nodes": PRESENT})
    traits = read_study(sheet, table.reading, study.get("groups"), study.get("covariates", ()))[1]
    files += [roster, onto, present]
    return Outcome(job, calls, tuple(files), answers, network.agents, effect, traits)


def _latest_ties(ties: Ties) -> HeldFile | None:
    """Return the ties of the last wave, if they were named at several numbered or dated ones."""
    column = column_of(ties.table, [name for names in TIMES for name in names])
    if column is None:
        return None
    codes, labels = pd.factorize(column)
    if len(labels) < 2 or not (labels.dtype.kind in "iufM" or are_times(labels)):
        return None
    return HeldFile.of_table(LATEST_TIES, ties.table[codes == parse_times(labels).argmax()])


def _present(agents: pd.Index, answers: Observations, names: pd.Series | None) -> HeldFile:
    """Return a table of these agents, with their latest answers and any names."""

    def by_agent(column: pd.Series) -> Any:
        return column.array.take(positions(column.index, agents), allow_fill=True)

    table = pd.DataFrame({"id": agents.map(name_key)})
    if isinstance(latest := answers.latest(), pd.Series):
        table["opinion"] = by_agent(latest)
    if names is not None:
        table["name"] = by_agent(names)
    return HeldFile.of_table(PRESENT, table)
