"""One loader for the three things that FILE can be: observations, a saved network, an edge list."""

from pathlib import Path
from typing import TYPE_CHECKING

from netsway.cli.inputs import COLUMN_FLAGS, EDGE_LIST_FLAGS, EdgeList, Reading, read_file
from netsway.cli.options import Inference, given
from netsway.cli.output import Output, as_flag
from netsway.errors import NetswayError, Option
from netsway.workflow.saving import SAVED

if TYPE_CHECKING:
    from pandas import DataFrame

    from netsway.data.observations import Observations
    from netsway.data.ties import Ties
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
    goal: object = None,
    by: str | None = None,
    network: Path | None = None,
) -> "Job":
    """Return the job of the network that `file` holds or implies, and say what was done to get it.

    With `planning`, an exported edge table is refused. `goal` is the plan's.
    An edge list's column `by` joins the table of agents. A saved `network` replaces the fit.
    """
    from netsway.data.files import read_table
    from netsway.data.observations import Observations
    from netsway.data.ties import Ties
    from netsway.model.network import load
    from netsway.workflow.job import Job
    from netsway.workflow.nodes import join_nodes, read_nodes
    from netsway.workflow.places import picked, tied_places

    if edge_list.name and not edge_list.nodes:
        raise NetswayError("--name picks a column of the table of agents. Give --nodes too.")
    nodes = None
    if edge_list.nodes:
        nodes = read_table(edge_list.nodes, decimal=reading.decimal, encoding=reading.encoding)
    saved, under = file.suffix.lower() == SAVED, reading.under(inference.dynamics)
    ready = None if network is None else load(network)
    under = under if ready is None else reading.under(str(ready.dynamics))
    table = None if saved else read_file(file, under, edge_list)
    listed = isinstance(table, Ties)
    if isinstance(table, Ties):
        table, nodes = tied_places(table, nodes, reading.picked(), by)
    elif nodes is not None:
        nodes = read_nodes(nodes)
    if ready is not None:
        job = _following(ready, table, inference, out)
    elif isinstance(table, Observations):
        job = Job.of(_fitted(table, reading, inference, goal, out))
    else:
        _refuse_idle_flags(file, table is None, reading, inference, edge_list)
        job = Job(
            load(file) if table is None else _given_network(table, inference, edge_list, nodes)
        )

    if planning:
        job.network.require_whole()
    elif job.network.partial:
        out.say(f"{file} holds only the ties. A saved network ({SAVED}) gives the whole model.")
    if nodes is not None:
        # --opinion names a column of FILE when that holds opinions itself.
        opinion = reading.opinion if job.data is None else None
        values = reading.keywords().get("values")
        job = join_nodes(job, nodes, edge_list.name, opinion, values, reading.decimal)
    if table is None and reading.where:
        job = picked(job, reading.picked())
    said = table.notes if isinstance(table, Observations) else ()
    notes = [note for note in job.network.notes if note not in said]
    out.say(_echo(job.network) if listed else None, *notes, job.network.verdict)
    return job


def _fitted(
    data: "Observations", reading: Reading, inference: Inference, goal: object, out: Output
) -> "FittedTable":
    from netsway.workflow.fitting import fit_table
    from netsway.workflow.groups import narrowed
    from netsway.workflow.planning import for_plan

    data = inference.timed(data)
    with inference.options(None) as options:
        data, options = narrowed(data, options, reading.picked())
        out.say(data.summary, *data.notes)
        return fit_table(data, for_plan(options, goal), not inference.no_check)


def _following(
    network: "Network", table: "Observations | Ties | None", inference: Inference, out: Output
) -> "Job":
    from netsway.data.observations import Observations
    from netsway.workflow.job import Job

    if not isinstance(table, Observations):
        raise NetswayError("--network is for a FILE of opinions, and this FILE is a network too.")
    if idle := given(inference).keys() & {*FITTING_FLAGS, "dynamics", "undirected", "no_check"}:
        flag = as_flag(Option(min(idle)))
        raise NetswayError(f"With --network nothing is fitted. Leave out {flag}.")
    out.say(table.summary, *table.notes)
    return Job.following(network, inference.timed(table))


def _refuse_idle_flags(
    file: Path, saved: bool, reading: Reading, inference: Inference, edge_list: EdgeList
) -> None:
    """A flag that would change nothing is a mistake that the user should hear of."""
    from netsway.data.ties import TIE_KEYWORDS

    idle = given(reading).keys() - set(() if saved else TIE_KEYWORDS)
    idle -= {"decimal", "encoding", "opinion", "values", "where"} if edge_list.nodes else set()
    idle |= given(inference).keys() & FITTING_FLAGS
    if saved:
        idle |= given(edge_list).keys() & EDGE_LIST_FLAGS
        idle |= given(inference).keys() & {"dynamics", "undirected"}
    if idle:
        raise NetswayError(
            f"{as_flag(Option(min(idle)))} does not apply to {file}, which is taken as "
            f"{'a saved network' if saved else 'an edge list'}. Leave it out."
        )


def _given_network(
    ties: "Ties", inference: Inference, edge_list: EdgeList, nodes: "DataFrame | None"
) -> "Network":
    from netsway.model.network import Network

    flags = given(edge_list) | given(inference)
    used = (EDGE_LIST_FLAGS - set(COLUMN_FLAGS)) | {"dynamics", "undirected", "period"}
    options = {name: flags[name] for name in used & flags.keys()}
    if options.pop("no_normalize", False):
        if edge_list.normalize:
            raise NetswayError("--normalize and --no-normalize contradict each other. Drop one.")
        options["normalize"] = False
    return Network.from_edges(ties, agents=None if nodes is None else nodes.index, **options)


def _echo(network: "Network") -> str:
    from netsway.views.words import counted

    size = f"Read {counted(len(network.agents), 'agent')} and {counted(network.ties.nnz, 'tie')}."
    if not network.ties.nnz:
        return size
    ties = network.ties.tocoo()
    strongest = ties.data.argmax()
    source, listener = network.agents[[ties.col[strongest], ties.row[strongest]]]
    return f"{size} For example, {source} influences {listener} (--reverse turns every tie round)."
