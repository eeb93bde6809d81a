"""`netsway effect`: how strongly people follow their peers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from netsway.cli.inputs import Reading
from netsway.cli.options import Cluster, Seed, Table, flag, switch
from netsway.cli.output import Output, check_destination
from netsway.errors import NetswayError
from netsway.workflow.saving import SAVED

if TYPE_CHECKING:
    from pandas import DataFrame

FACTS = ("estimate", "low", "high", "finding", "verdict", "campaign", "notes")
STUDY, ONWARD = "The study", "Another place"


def effect(
    file: Table,
    ties: Annotated[
        Path | None,
        flag(STUDY, "FILE", "Who influences whom, maybe by wave. By default, the group's mean."),
    ] = None,
    source: Annotated[
        list[str] | None, flag(STUDY, "COLUMN", "The influencer in --ties. Repeat for nominations.")
    ] = None,
    target: Annotated[list[str] | None, flag(STUDY, "COLUMN", "The listener in --ties.")] = None,
    undirected: Annotated[bool, switch(STUDY, "--undirected", "Ties go both ways.")] = False,
    nodes: Annotated[
        Path | None, flag(STUDY, "FILE", "A row for each person, with their group and covariates.")
    ] = None,
    groups: Annotated[
        str | None, flag(STUDY, "COLUMN", "The class or village, in FILE or --nodes.")
    ] = None,
    covariates: Annotated[
        list[str] | None, flag(STUDY, "COLUMNS", "Columns of FILE or --nodes, or a file of them.")
    ] = None,
    split: Annotated[
        str | None, flag(STUDY, "COLUMN", "Compare kinds of people or of ties, or conditions.")
    ] = None,
    contacted: Annotated[
        str | None, flag(STUDY, "COLUMN", "For adoption: when a past campaign reached each person.")
    ] = None,
    onto: Annotated[
        Path | None, flag(ONWARD, "FILE", "Carry the effect to these ties, for --save.")
    ] = None,
    save: Annotated[
        Path | None, flag(ONWARD, "FILE", f"Save that network ({SAVED}), to rank or plan on.")
    ] = None,
    seed: Seed = 0,
    *,
    reading: Reading,
    cluster: Cluster,
    out: Output,
) -> None:
    """Estimate one effect of peers, from a few waves and a known network or groups.

    A spend column in FILE marks a past campaign's contacts, which are then judged too.

    \b
    Example:
      netsway effect answers.csv --ties friends.csv --groups class --covariates age,sex
      netsway effect answers.csv --ties friends.csv --onto next.csv --save next.netsway
    """
    from netsway.data.ties import read_ties
    from netsway.workflow.effect.fitting import peer_effect
    from netsway.workflow.nodes import read_attributes

    if save:
        check_destination(save, (SAVED,))
    if bool(save) != bool(onto):
        raise NetswayError("--onto names the new place's ties, and --save its file. Give both.")
    if not (ties or onto) and (source or target or undirected):
        raise NetswayError("--source, --target and --undirected describe --ties. Give it too.")

    def people(path: Path) -> "DataFrame":
        return read_attributes(path, reading.decimal, reading.encoding)

    listed = len(covariates or ()) == 1 and covariates and Path(covariates[0]).is_file()
    names = [name.strip() for item in covariates or () for name in item.split(",")]
    with cluster.client() as client:
        found = peer_effect(
            file,
            ties and read_ties(ties, source=source, target=target),
            covariates=people(Path(covariates[0])) if covariates and listed else names or None,
            groups=groups,
            split=split,
            contacted=contacted,
            people=nodes and people(nodes),
            undirected=undirected,
            seed=seed,
            workers=cluster.workers,
            client=client,
            **reading.keywords(),
        )
    out.say(found.estimator.data.summary, *found.notes, found.summary())
    if onto and save:
        elsewhere = read_ties(onto, source=source, target=target)
        found.network(elsewhere, undirected=undirected).save(save)
        out.say(f"Saved {save}.")
    facts = {name: getattr(found, name) for name in FACTS}
    facts |= {"plain": found.plain._asdict(), "placebo": found.placebo._asdict()}
    out.result("table", found.table, **facts)
