"""`netsway demo`."""

import shlex
from pathlib import Path
from typing import Annotated

from click import get_current_context

from netsway.cli.flags import Flag
from netsway.cli.options import Seed
from netsway.cli.output import Format, Output, as_flag, warn


def demo(
    folder: Annotated[
        Path | None,
        Flag("--output", "-o", metavar="FOLDER", help="By default a new one, netsway-demo."),
    ] = None,
    adoption: Annotated[
        bool, Flag("--adoption", help="Go from dates of adoption to a seeding plan.")
    ] = False,
    seed: Seed = 0,
    format: Annotated[Format, Flag(help="A table for people, or for programs.")] = Format.table,
) -> None:
    """See the whole job on a simulated community.

    Its network is hidden, recovered from a table of opinions, and used to plan campaigns. The plan
    is then scored on the hidden network.

    \b
    Example:
      netsway demo
      netsway demo --adoption
    """
    from netsway.studies import adoption_demo as launch
    from netsway.studies import demo as study
    from netsway.views.contacts import ContactList
    from netsway.views.contents import Contents
    from netsway.views.report import write_report
    from netsway.views.words import shell_line
    from netsway.workflow.job import Job

    out, folder = Output(format), study.new_folder(folder)
    table, page = folder / (study.ADOPTIONS if adoption else study.TABLE), folder / study.PAGE
    if adoption:
        out.say(f"Simulating {launch.PRODUCTS} products on a hidden network, into {table}.")
        run = launch.run_adoption_demo(folder, seed)
        flags = (
            f"--new-run --goal 1 --contacts {launch.CONTACTS} --cap {launch.CAP} "
            f"--horizon {launch.HORIZON}"
        )
        aim, measure = (
            f"The seeds for the next product, which bring {run.plan.adopters}:",
            "Adopters",
        )
    else:
        out.say(f"Simulating a year of opinions on a hidden network, into {table}.")
        run = study.run_demo(folder, seed)
        flags = (
            f"--goal {study.GOAL} --budget {study.BUDGET} --cap {study.CAP} "
            f"--campaigns {study.CAMPAIGNS} --gap {study.GAP} --horizon {study.HORIZON}"
        )
        aim = f"The plan, toward an opinion of {study.GOAL}, on a budget of {study.BUDGET}:"
        measure = "Mean distance from the goal"
    command = shell_line(get_current_context().obj)
    found = Contents(
        Job.of(run.fit), "A simulated community", command, run.plan.horizon, run.plan, spell=as_flag
    )

    out.say(
        f"\nFrom that table alone, {run.recovered} of the {run.true_ties} ties were recovered, "
        f"with {run.false_ties} false.",
        run.fit.network.verdict,
    )
    out.aside(run.ranking.head(5), "The top influencers, beside their real share:")
    out.say(aim)
    out.say(*(f"  {line}" for line in ContactList(found, run.plan).lines()))
    write_report(found, page)
    out.result(
        "outcomes",
        run.outcomes,
        f"{measure}, as expected and on the hidden network:",
        true_ties=run.true_ties,
        recovered=run.recovered,
        false_ties=run.false_ties,
        influence=run.ranking,
        spend=run.plan.table(),
    )
    out.say(f"Open {page} for the report. To get the same plan yourself:")
    # Printed whole, since `say` would wrap it at the terminal's edge.
    show = print if format is Format.table else warn
    show(f"  netsway plan {shlex.quote(str(table))} {flags}")
