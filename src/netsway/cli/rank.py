"""`netsway rank`."""

from typing import TYPE_CHECKING, Annotated

from netsway.cli.flags import Flag
from netsway.cli.inputs import EdgeList, Reading
from netsway.cli.loading import load_input
from netsway.cli.options import AnyInput, By, Inference, span
from netsway.cli.output import Format, Output, verdict_facts

if TYPE_CHECKING:
    from netsway.workflow.job import Job


def rank(
    file: AnyInput,
    horizon: Annotated[
        str | None,
        Flag(metavar="TIME", help='Measure a nudge this much later: 3, or "2 weeks".'),
    ] = None,
    compare: Annotated[
        bool,
        Flag(
            "--compare",
            help="Add two other measures, and say how well the three agree: the effect of "
            "forcing an agent's opinion, and its information about the others' next opinions.",
        ),
    ] = False,
    by: By = None,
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
    job = load_input(file, reading, inference, edge_list, out, by=by)
    if by is not None:
        _rank_places(job, by, horizon, compare, out)
        return
    ranking = job.rank(span(horizon), compare=compare)
    table, facts = ranking.table, {"horizon": ranking.horizon, **verdict_facts(job.network)}
    out.say(*ranking.notes)
    if ranking.agreement is not None:
        facts["agreement"] = ranking.agreement
        if len(ranking.agreement):
            out.aside(ranking.agreement, "How well the measures agree:")
    if out.format is Format.table and job.network.uncertainty is None and not out.output:
        table = table.drop(columns=["low", "high"])
    out.result("influence", table, notes=(*job.network.notes, *ranking.notes), **facts)


def _rank_places(job: "Job", by: str, horizon: str | None, compare: bool, out: Output) -> None:
    from netsway.analysis.explanation import ranking_caveats
    from netsway.workflow.groups import stacked
    from netsway.workflow.job import NO_RANKING
    from netsway.workflow.places import rank_each

    rankings = rank_each(job, by, span(horizon), compare)
    table = stacked({label: found.table.reset_index() for label, found in rankings.items()}, by)
    notes = ranking_caveats(job.network) if job.ranked else [NO_RANKING]
    out.say(*notes, f"Each {by} is ranked alone, so its shares sum to 1." if job.ranked else None)
    horizons = {label: found.horizon for label, found in rankings.items()}
    facts = {"horizon": horizons, **verdict_facts(job.network)}
    out.result("influence", table, notes=(*job.network.notes, *notes), **facts)
