"""`netsway infer`."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from netsway.cli.flags import Flag
from netsway.cli.inputs import Reading
from netsway.cli.options import Inference, Table
from netsway.cli.output import Format, Output, output_flag, verdict_facts
from netsway.errors import NetswayError
from netsway.workflow.saving import NETWORK_SUFFIXES, SAVED, save_network

if TYPE_CHECKING:
    from pandas import DataFrame

    from netsway.analysis.bootstrap import Bootstrap
    from netsway.model.network import Network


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
        str | None, Flag(metavar="COLUMN", help="Fit each group of this column alone.")
    ] = None,
    min_probability: Annotated[
        float, Flag(min=0, max=1, metavar="P", help="List the ties at least this probable.")
    ] = 0.5,
    goal: Annotated[
        float | None, Flag(metavar="NUMBER", help="Where the table's past campaigns pushed.")
    ] = None,
    penalty: Annotated[
        float | None, Flag(metavar="NUMBER", help="For --method glo: the paper's lambda.")
    ] = None,
    terms: Annotated[
        bool, Flag("--terms", help="List anchors, news, noise and drivers, and not the ties.")
    ] = False,
    models: Annotated[
        bool, Flag("--models", help="List the models that were weighed, and not the ties.")
    ] = False,
    bootstrap: Annotated[
        int | None,
        Flag(metavar="N", help="Refit to N resamples of the runs; with --by, compare groups."),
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
    from netsway.data.read import read_groups
    from netsway.views.model_parts import model_parts, tie_count
    from netsway.views.words import label
    from netsway.workflow.evidence import resample
    from netsway.workflow.fitting import fit_table
    from netsway.workflow.groups import compare_groups, fit_group, narrowed, stacked

    if file.suffix.lower() == SAVED:
        raise NetswayError(f"{file} is a network already. Give infer opinions, or give it to rank.")
    whole = out.output is not None and out.output.suffix.lower() not in Output.suffixes
    if by and whole:
        raise NetswayError(
            f"--by fits several networks, and {out.output} holds one. Save the ties as .csv, or "
            f"pick one group with --where {by}=VALUE."
        )
    if terms and models:
        raise NetswayError("--terms and --models each replace the list of ties. Drop one.")
    name = "terms" if terms else "models" if models else "edges"
    if name != "edges" and bootstrap is not None:
        raise NetswayError(f"--bootstrap is about ties, which --{name} does not list. Drop one.")
    reading = reading.under(inference.dynamics)
    groups = read_groups(file, by, **reading.keywords()) if by else {None: reading.read(file)}
    tables: dict[Hashable, DataFrame] = {}
    facts: dict[Hashable, dict[str, object]] = {}
    resampled: dict[Hashable, Bootstrap] = {}
    settings = {} if penalty is None else {"penalty": penalty}
    with inference.options(goal, **settings) as options:
        for group, data in groups.items():
            if by:
                out.say("\n" * bool(tables) + f"{by} {label(group)}:")
            out.say(data.summary, *data.notes)
            data, check, where = inference.timed(data), not inference.no_check, reading.picked()
            if by:
                fitted = fit_group(data, options, check, by, group, where)
            else:
                fitted = fit_table(*narrowed(data, options, where), check)
            network = fitted.network
            if bootstrap is not None:
                resampled[group] = resample(fitted, bootstrap)
            ties = _strongest_first(resampled.get(group, network).edges(min_probability), out)
            notes = dict.fromkeys([*fitted.data.notes, *network.notes])
            out.say(*(note for note in notes if note not in data.notes))
            out.say(tie_count(network), *model_parts(network), network.verdict)
            tables[group] = network.terms() if terms else _models(network) if models else ties
            facts[group] = _facts(network)

    title = "The source influences the target:" * (name == "edges")
    if by:
        compared, failures = compare_groups(resampled, min_probability)
        more = {"comparison": stacked(compared, "group")} if compared else {}
        out.say(*failures)
        out.result(name, stacked(tables, by), title, groups=facts, **more)
        for differences in more.values():
            out.aside(differences, "Each group less the first, with a 90% interval:")
        return
    if whole and out.output:
        save_network(network, out.output, ties, min_probability)
    out.result(name, tables[None], title, **{k: v for k, v in facts[None].items() if k != name})


def _models(network: "Network") -> "DataFrame":
    if network.models is None:
        raise NetswayError("This method weighs no models. Leave out --models, or --method.")
    return network.models


def _strongest_first(ties: "DataFrame", out: Output) -> "DataFrame":
    """People see only the first rows. Programs get the library's own order."""
    if out.format is not Format.table:
        return ties
    return ties.iloc[(-ties["weight"].abs() * ties["probability"]).argsort(kind="stable")]


def _facts(network: "Network") -> dict[str, object]:
    names = ("dynamics", "period", "unit", "unresolved", "left_out", "models", "notes")
    return verdict_facts(network) | {name: getattr(network, name) for name in names}
