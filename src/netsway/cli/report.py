"""`netsway report`."""

from pathlib import Path
from typing import Annotated

from click import get_current_context

from netsway.cli.flags import Flag
from netsway.cli.inputs import EdgeList, Reading
from netsway.cli.loading import load_input
from netsway.cli.options import AnyInput, PlanningInference, given, span
from netsway.cli.output import Output, as_flag, check_destination
from netsway.cli.plan_flags import Planning


def report(
    file: AnyInput,
    output: Annotated[Path, Flag("--output", "-o", metavar="FILE", help="The page to write.")],
    title: Annotated[str | None, Flag(metavar="TEXT", help="The page's heading.")] = None,
    *,
    planning: Planning,
    reading: Reading,
    inference: PlanningInference,
    edge_list: EdgeList,
) -> None:
    """Write a page that a campaign lead can act on.

    It is one file, and works offline. With a goal, a cap and a budget it holds a plan.

    \b
    Example:
      netsway report opinions.csv -o report.html
      netsway report opinions.csv --goal 1 --budget 3 --cap 0.2 --campaigns 5 -o report.html
    """
    from netsway.views.contents import Contents
    from netsway.views.report import PAGE_SUFFIXES, write_report
    from netsway.views.words import shell_line

    check_destination(output, PAGE_SUFFIXES)
    if planned := bool(given(planning).keys() - {"horizon"}):
        planning.check()
    out = Output()
    goal = span(planning.goal)
    job = load_input(file, reading, inference, edge_list, out, planning=planned, goal=goal)
    plan, progress = planning.carry_out(job) if planned else (None, None)
    found = Contents(
        job,
        title or f"Who influences whom in {file.name}",
        shell_line(get_current_context().obj),
        span(planning.horizon),
        plan,
        progress,
        as_flag,
    )
    write_report(found, output)
    out.say(f"Saved {output}.")
