"""`netsway infer`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from netsway.cli.inputs import SAVED, fit
from netsway.cli.options import Inference, Reading, Table
from netsway.cli.output import Format, Output, output_flag
from netsway.errors import NetswayError

if TYPE_CHECKING:
    from pandas import DataFrame

    from netsway.model.network import Network

NETWORK_SUFFIXES = (SAVED, ".csv", ".graphml")


@dataclass(frozen=True)
class NetworkOutput(Output):
    suffixes = (*NETWORK_SUFFIXES, ".json")

    output: Annotated[
        Path | None,
        output_flag("Save the whole model (.netsway), or its ties (.csv, .graphml, .json)."),
    ] = None


def infer(
    file: Table,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Fit each group of this column alone.")
    ] = None,
    min_probability: Annotated[
        float, Option(min=0, max=1, metavar="P", help="List the ties at least this probable.")
    ] = 0.5,
    goal: Annotated[
        float | None, Option(metavar="NUMBER", help="Where the table's past campaigns pushed.")
    ] = None,
    terms: Annotated[
        bool, Option("--terms", help="List the crowd and the anchors in place of the ties.")
    ] = False,
    *,
    reading: Reading,
    inference: Inference,
    out: NetworkOutput,
) -> None:
    """Find who listens to whom. The source influences the target.

    \b
    Example:
      netsway infer opinions.csv -o network.netsway
      netsway infer panel.csv --time wave --agent id --opinion answer --by village
    """
    import pandas as pd

    from netsway.data.read import read_groups
    from netsway.views.words import counted, label

    if file.suffix.lower() == SAVED:
        raise NetswayError(f"{file} is a network already. Give infer opinions, or give it to rank.")
    whole = out.output is not None and out.output.suffix.lower() not in Output.suffixes
    if by and whole:
        raise NetswayError(
            f"--by fits several networks, and {out.output} holds one. Save the ties as .csv, or "
            f"pick one group with --where {by}=VALUE."
        )
    groups = read_groups(file, by, **reading.keywords()) if by else {None: reading.read(file)}
    tables: dict[Any, DataFrame] = {}
    facts: dict[Any, dict[str, Any]] = {}
    for group, data in groups.items():
        if by:
            out.say("\n" * bool(tables) + f"{by} {label(group)}:")
        out.say(*data.notes)
        network = fit(data, inference, goal=goal).network
        ties = _strongest_first(network.edges(min_probability), out)
        likely = counted(len(network.edges()), "tie")
        found = f"Found {likely} among {counted(len(data.agents), 'agent')}."
        out.say(*network.notes, found, network.verdict)
        tables[group], facts[group] = network.terms() if terms else ties, _facts(network)

    name, title = ("terms", "") if terms else ("edges", "The source influences the target:")
    if by:
        table = pd.concat(tables.values(), keys=list(tables), names=[by, None]).droplevel(1)
        out.result(name, table, title, groups=facts)
        return
    if whole and out.output:
        save_network(network, out.output, ties, min_probability)
    out.result(name, tables[None], title, **facts[None])


def save_network(network: "Network", path: Path, ties: "DataFrame", least: float = 0.5) -> None:
    """Save the whole model, a graph of the ties at least this probable, or the table `ties`."""
    from netsway.data.files import write_table

    if path.suffix.lower() == SAVED:
        network.save(path)
    elif path.suffix.lower() == ".graphml":
        network.to_graphml(path, least)
    else:
        write_table(ties, path)


def _strongest_first(ties: "DataFrame", out: Output) -> "DataFrame":
    """People see only the first rows. Programs get the library's own order."""
    if out.format is not Format.table:
        return ties
    return ties.iloc[(-ties["weight"] * ties["probability"]).argsort(kind="stable")]


def _facts(network: "Network") -> dict[str, Any]:
    names = ("dynamics", "period", "unit", "verdict", "influence_found", "unresolved", "notes")
    return {name: getattr(network, name) for name in names}
