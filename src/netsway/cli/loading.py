"""One loader for the three things that FILE can be: observations, a saved network, an edge list."""

from pathlib import Path
from typing import TYPE_CHECKING

from netsway.cli.inputs import EDGE_LIST_FLAGS, SAVED, EdgeList, Reading, is_edge_list
from netsway.cli.options import Inference, given
from netsway.cli.output import Output
from netsway.errors import NetswayError

if TYPE_CHECKING:
    from pandas import DataFrame

    from netsway.model.network import Network
    from netsway.workflow.fitting import FittedTable
    from netsway.workflow.job import Job

FITTING_FLAGS = {
    "method",
    "rate",
    "candidates",
    "forbidden",
    "everyone_sees_average",
    "one_speaker",
}


def load_input(
    file: Path,
    reading: Reading,
    inference: Inference,
    edge_list: EdgeList,
    out: Output,
    *,
    planning: bool = False,
    goal: float | None = None,
) -> "Job":
    """Return the job of the network that `file` holds or implies, and say what was done to get it.

    With `planning`, an exported edge table is refused. `goal` is where past campaigns pushed.
    """
    from netsway.model.network import load
    from netsway.workflow.job import Job
    from netsway.workflow.nodes import join_nodes, read_nodes

    if edge_list.name and not edge_list.nodes:
        raise NetswayError("--name picks a column of the table of agents. Give --nodes too.")
    nodes = read_nodes(edge_list.nodes, reading.decimal) if edge_list.nodes else None
    saved = file.suffix.lower() == SAVED
    listed = not saved and is_edge_list(file, reading, edge_list)
    if saved or listed:
        _refuse_idle_flags(file, saved, reading, inference, edge_list)
        job = Job(
            load(file) if saved else _given_network(file, reading, inference, edge_list, nodes)
        )
    else:
        job = Job.of(_fitted(file, reading, inference, goal, out))

    if planning:
        job.network.require_whole()
    elif job.network.partial:
        out.say(f"{file} holds only the ties. A saved network ({SAVED}) gives the whole model.")
    if nodes is not None:
        # --opinion names a column of FILE when that holds opinions itself.
        opinion = reading.opinion if job.data is None else None
        values = reading.keywords().get("values")
        job = join_nodes(job, nodes, edge_list.name, opinion, values, reading.decimal)
    out.say(_echo(job.network) if listed else None, *job.network.notes, job.network.verdict)
    return job


def _fitted(
    file: Path, reading: Reading, inference: Inference, goal: float | None, out: Output
) -> "FittedTable":
    from netsway.workflow.fitting import fit_table
    from netsway.workflow.groups import narrowed

    data = inference.timed(reading.read(file))
    with inference.options(goal) as options:
        data, options = narrowed(data, options, reading.picked())
        out.say(*data.notes)
        return fit_table(data, options, not inference.no_check).settled()


def _refuse_idle_flags(
    file: Path, saved: bool, reading: Reading, inference: Inference, edge_list: EdgeList
) -> None:
    """A flag that would change nothing is a mistake that the user should hear of."""
    idle = given(reading).keys() - {"decimal", *(("opinion", "values") if edge_list.nodes else ())}
    idle |= given(inference).keys() & FITTING_FLAGS
    if saved:
        idle |= given(edge_list).keys() & EDGE_LIST_FLAGS
        idle |= given(inference).keys() & {"dynamics", "undirected"}
    if idle:
        raise NetswayError(
            f"--{min(idle).replace('_', '-')} does not apply to {file}, which is taken as "
            f"{'a saved network' if saved else 'an edge list'}. Leave it out."
        )


def _given_network(
    file: Path,
    reading: Reading,
    inference: Inference,
    edge_list: EdgeList,
    nodes: "DataFrame | None",
) -> "Network":
    from netsway.workflow.job import given_network

    return given_network(
        file,
        reading.decimal,
        dynamics=inference.dynamics or "consensus",
        agents=None if nodes is None else nodes.index,
        undirected=inference.undirected,
        period=1.0 if inference.period is None else inference.period,
        **{key: value for key, value in given(edge_list).items() if key in EDGE_LIST_FLAGS},
    )


def _echo(network: "Network") -> str:
    from netsway.views.words import counted

    size = f"Read {counted(len(network.agents), 'agent')} and {counted(network.ties.nnz, 'tie')}."
    if not network.ties.nnz:
        return size
    ties = network.ties.tocoo()
    strongest = ties.data.argmax()
    source, listener = network.agents[[ties.col[strongest], ties.row[strongest]]]
    return f"{size} For example, {source} influences {listener} (--reverse turns every tie round)."
