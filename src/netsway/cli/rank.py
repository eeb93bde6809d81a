"""`netsway rank`."""

from typing import Annotated, Any

from typer import Option

from netsway.cli.inputs import EdgeList, Reading
from netsway.cli.loading import load_input
from netsway.cli.options import AnyInput, Inference, span
from netsway.cli.output import Format, Output


def rank(
    file: AnyInput,
    horizon: Annotated[
        str | None,
        Option(metavar="TIME", help='Measure a nudge this much later: 3, or "2 weeks".'),
    ] = None,
    compare: Annotated[
        bool,
        Option(
            "--compare",
            help="Add two other measures, and say how well the three agree: the effect of "
            "forcing an agent's opinion, and its information about the others' next opinions.",
        ),
    ] = False,
    *,
    reading: Reading,
    inference: Inference,
    edge_list: EdgeList,
    out: Output,
) -> None:
    """Rank the agents by influence.

    \b
    Example:
      netsway rank opinions.csv --compare
      netsway rank ties.csv --nodes people.csv --horizon 2
    """
    from netsway.analysis.explanation import explain_ranking
    from netsway.analysis.influence import influence

    loaded = load_input(file, reading, inference, edge_list, out)
    network, time = loaded.network, span(horizon)
    facts: dict[str, Any] = {"horizon": time, "verdict": network.verdict}
    if compare:
        from netsway.analysis.forcing import rankings

        three = rankings(network, loaded.data, horizon=time)
        table, facts["agreement"] = three.table, three.agreement
    else:
        table = influence(network, time)
    notes = explain_ranking(network, table, time)
    out.say(*notes)
    if compare:
        out.say(*three.notes)
        if len(three.agreement):
            out.aside(three.agreement, "How well the measures agree:")
    if out.format is Format.table and network.uncertainty is None and not out.output:
        table = table.drop(columns=["low", "high"])
    out.result("influence", table, notes=notes, **facts)
