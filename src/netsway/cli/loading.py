"""One loader for the three things that FILE can be: observations, a saved network, an edge list."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netsway.cli.inputs import EDGE_LIST_FLAGS, SAVED, EdgeList, Reading, is_edge_list
from netsway.cli.options import Inference, given
from netsway.cli.output import Output
from netsway.errors import NetswayError

if TYPE_CHECKING:
    from pandas import DataFrame

    from netsway.data.observations import Observations
    from netsway.model.network import Network
    from netsway.workflow.checked_fit import CheckedFit

FITTING_FLAGS = {
    "method",
    "rate",
    "candidates",
    "forbidden",
    "everyone_sees_average",
    "one_speaker",
}


@dataclass(frozen=True)
class Loaded:
    network: "Network"
    opinions: Any = None  # The present ones, if known: a Series, or a DataFrame with topics.
    data: "Observations | None" = None  # The whole table, if FILE held observations.
    nodes: "DataFrame | None" = None  # The --nodes table, indexed by the network's agents.
    fit: "CheckedFit | None" = None


def load_input(
    file: Path,
    reading: Reading,
    inference: Inference,
    edge_list: EdgeList,
    out: Output,
    *,
    planning: bool = False,
    present: bool = False,
    goal: Any = None,
) -> Loaded:
    """Return the network that `file` holds or implies, and say what was done to get it.

    With `planning`, an exported edge table is refused. With that or `present`, a network that
    changed is fitted to the time since its last change. `goal` is where past campaigns pushed.
    """
    from netsway.cli.nodes import read_nodes, with_nodes
    from netsway.model.network import load

    if edge_list.name and not edge_list.nodes:
        raise NetswayError("--name picks a column of the table of agents. Give --nodes too.")
    nodes = read_nodes(edge_list.nodes, reading.decimal) if edge_list.nodes else None
    saved = file.suffix.lower() == SAVED
    listed = not saved and is_edge_list(file, reading, edge_list)
    if saved or listed:
        _refuse_idle_flags(file, saved, reading, inference, edge_list)
    if saved:
        loaded = Loaded(load(file))
    elif listed:
        loaded = Loaded(_given_network(file, reading, inference, edge_list, nodes))
    else:
        from netsway.workflow.checked_fit import checked_fit

        data = reading.read(file)
        out.say(*data.notes)
        check = not inference.no_check
        since_change = check and (planning or present)
        with inference.keywords(data, reading.picked(), out) as options:
            fitted = checked_fit(data, check=check, present=since_change, goal=goal, **options)
        loaded = Loaded(fitted.network, data.latest(), data, fit=fitted)

    if planning:
        loaded.network.require_whole()
    elif loaded.network.partial:
        out.say(f"{file} holds only the ties. A saved network ({SAVED}) gives the whole model.")
    if nodes is not None:
        loaded = with_nodes(loaded, nodes, edge_list, reading, out)
    out.say(_echo(loaded.network) if listed else None, *loaded.network.notes)
    out.say(loaded.network.verdict)
    return loaded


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
    from netsway.data.files import read_table
    from netsway.model.network import Network

    ends = [name for name in (edge_list.source, edge_list.target) if name]
    table = read_table(file, ends, reading.decimal)
    options = {key: value for key, value in given(edge_list).items() if key in EDGE_LIST_FLAGS}
    network = Network.from_edges(
        table,
        dynamics=inference.dynamics or "consensus",
        agents=None if nodes is None else nodes.index,
        undirected=inference.undirected,
        period=1.0 if inference.period is None else inference.period,
        **options,
    )
    return network.replace(notes=(*table.attrs["notes"], *network.notes))


def _echo(network: "Network") -> str:
    from netsway.views.words import counted

    size = f"Read {counted(len(network.agents), 'agent')} and {counted(network.ties.nnz, 'tie')}."
    if not network.ties.nnz:
        return size
    ties = network.ties.tocoo()
    strongest = ties.data.argmax()
    source, listener = network.agents[[ties.col[strongest], ties.row[strongest]]]
    return f"{size} For example, {source} influences {listener} (--reverse turns every tie round)."
