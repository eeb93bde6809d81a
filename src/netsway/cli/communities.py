"""`netsway communities`."""

from enum import StrEnum
from typing import Annotated, Any

from netsway.cli.flags import Flag
from netsway.cli.inputs import EdgeList, Reading
from netsway.cli.loading import load_input
from netsway.cli.options import AnyInput, Inference, span
from netsway.cli.output import Output, verdict_facts
from netsway.errors import NetswayError


class Split(StrEnum):
    leiden = "leiden"
    seeds = "seeds"


def communities(
    file: AnyInput,
    reading: Reading,
    inference: Inference,
    edge_list: EdgeList,
    out: Output,
    count: Annotated[
        int | None, Flag(min=1, metavar="N", help="How many. By default the ties decide.")
    ] = None,
    split: Annotated[
        Split, Flag(help="By the ties, or around the most informative agents (needs --count).")
    ] = Split.leiden,
    horizon: Annotated[
        str | None, Flag(metavar="TIME", help="Pick leaders by their influence this much later.")
    ] = None,
    compare: Annotated[
        str | None, Flag(metavar="COLUMN", help="Known groups in --nodes, to compare with.")
    ] = None,
) -> None:
    """Find the groups of agents who listen mostly to each other.

    \b
    Example:
      netsway communities opinions.csv
      netsway communities edges.csv --count 2 --nodes people.csv --compare party
    """
    from netsway.analysis.communities import agreement
    from netsway.analysis.explanation import explain_long_run
    from netsway.views.words import counted, listed
    from netsway.workflow.communities import find_communities
    from netsway.workflow.nodes import find_column

    if compare and not edge_list.nodes:
        raise NetswayError("--compare names a column of the table of agents. Give --nodes too.")
    job = load_input(file, reading, inference, edge_list, out)
    labels, found = find_communities(job, count, split is Split.seeds, span(horizon))
    facts: dict[str, Any] = {"modularity": found.modularity, "communities": found.table}
    out.say(f"{counted(len(found.table), 'community')}, with modularity {found.modularity:.3f}.")
    if compare and job.nodes is not None:
        known = find_column(job.nodes, compare, "compare")
        facts["agreement"] = agreement(labels, known)
        out.say(f"They agree with {compare} on {facts['agreement']:.1%} of the agents.")
    if job.ranked:
        out.say(*explain_long_run(job.network) if horizon is None else ())
        out.aside(found.table.assign(leaders=found.table["leaders"].map(listed)))
    else:
        out.aside(found.table)
    facts |= verdict_facts(job.network)
    out.result("agents", labels.sort_values(kind="stable").rename_axis("agent").to_frame(), **facts)
