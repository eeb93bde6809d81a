"""`netsway infer`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import netsway
from netsway.cli.inputs import SAVED, Reading
from netsway.cli.options import Inference, Table
from netsway.cli.output import Format, Output, output_flag
from netsway.errors import NetswayError

if TYPE_CHECKING:
    from pandas import DataFrame

    from netsway.analysis.bootstrap import Bootstrap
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
    bootstrap: Annotated[
        int | None,
        Option(metavar="N", help="Refit to N resamples of the runs; with --by, compare groups."),
    ] = None,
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
    from netsway.workflow.checked_fit import checked_fit

    if file.suffix.lower() == SAVED:
        raise NetswayError(f"{file} is a network already. Give infer opinions, or give it to rank.")
    whole = out.output is not None and out.output.suffix.lower() not in Output.suffixes
    if by and whole:
        raise NetswayError(
            f"--by fits several networks, and {out.output} holds one. Save the ties as .csv, or "
            f"pick one group with --where {by}=VALUE."
        )
    if terms and bootstrap is not None:
        raise NetswayError("--bootstrap is about ties, which --terms does not list. Drop one.")
    groups = read_groups(file, by, **reading.keywords()) if by else {None: reading.read(file)}
    tables: dict[Any, DataFrame] = {}
    facts: dict[Any, dict[str, Any]] = {}
    resampled: dict[Any, Bootstrap] = {}
    for group, data in groups.items():
        if by:
            out.say("\n" * bool(tables) + f"{by} {label(group)}:")
        out.say(*data.notes)
        picked = reading.picked() | ({by: [group]} if by else {})
        with inference.keywords(data, picked, out) as options:
            network = checked_fit(data, check=not inference.no_check, goal=goal, **options).network
            if bootstrap is not None:
                resampled[group] = netsway.bootstrap(
                    data, resamples=bootstrap, network=network, goal=goal, **options
                )
        ties = _strongest_first(resampled.get(group, network).edges(min_probability), out)
        likely = counted(len(network.edges()), "tie")
        found = f"Found {likely} among {counted(len(data.agents), 'agent')}."
        out.say(*network.notes, found, network.verdict)
        tables[group], facts[group] = network.terms() if terms else ties, _facts(network)

    name, title = ("terms", "") if terms else ("edges", "The source influences the target:")
    if by:
        table = pd.concat(tables.values(), keys=list(tables), names=[by, None]).droplevel(1)
        compared = _compared(resampled, min_probability, out)
        out.result(name, table, title, groups=facts, **compared)
        for differences in compared.values():
            out.aside(differences, "Each group less the first, with a 90% interval:")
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


def _compared(groups: "dict[Any, Bootstrap]", least: float, out: Output) -> "dict[str, DataFrame]":
    """Compare each later group with the first, or say why that cannot be done."""
    import pandas as pd

    from netsway.views.words import label

    tables, names = {}, list(groups)
    for name in names[1:]:
        try:
            tables[name] = groups[name].compare(groups[names[0]], least)
        except NetswayError as error:
            out.say(f"{label(name)} was not compared with {label(names[0])}. {error}")
    if not tables:
        return {}
    table = pd.concat(tables.values(), keys=list(tables), names=["group", None]).droplevel(1)
    return {"comparison": table}


def _strongest_first(ties: "DataFrame", out: Output) -> "DataFrame":
    """People see only the first rows. Programs get the library's own order."""
    if out.format is not Format.table:
        return ties
    return ties.iloc[(-ties["weight"] * ties["probability"]).argsort(kind="stable")]


def _facts(network: "Network") -> dict[str, Any]:
    names = ("dynamics", "period", "unit", "verdict", "influence_found", "unresolved", "notes")
    return {name: getattr(network, name) for name in names}
