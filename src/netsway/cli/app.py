"""The `netsway` command. Nothing here loads NumPy or pandas, so that `--help` answers at once."""

import gc
import os
import sys
from collections.abc import Callable, Sequence

import click

from netsway import __version__
from netsway.cli.changes import changes
from netsway.cli.commands import Commands, as_command
from netsway.cli.communities import communities
from netsway.cli.demo import demo
from netsway.cli.effect import effect
from netsway.cli.infer import infer
from netsway.cli.output import warn
from netsway.cli.plan import plan
from netsway.cli.rank import rank
from netsway.cli.report import report
from netsway.cli.reproduce import reproduce
from netsway.cli.running import INTERRUPTED, TERMINATED, prompt_interrupt
from netsway.cli.serve import app as serve
from netsway.cli.simulate import simulate

COMMANDS: list[Callable[..., None]] = [
    demo,
    serve,
    infer,
    effect,
    communities,
    rank,
    plan,
    changes,
    simulate,
    report,
    reproduce,
]


@click.group(
    cls=Commands,
    commands=list(map(as_command, COMMANDS)),
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="netsway %(version)s", help="Show the version.")
@click.pass_context
def app(context: click.Context) -> None:
    """Learn who influences whom from opinions over time, and plan campaigns on a budget.

    \b
    Example:
      netsway demo
      netsway app
      netsway infer opinions.csv
      netsway plan opinions.csv --goal 1 --budget 3 --cap 0.2
    """
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        app(list(arguments), prog_name="netsway", obj=arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def main() -> int:
    """Run the process's own command line."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Loading pandas and numba makes many objects and little garbage. Searching them for cycles
    # again and again, and once more at exit, is a large part of a short run. So each is searched
    # while it is young, and seldom after.
    gc.set_threshold(5_000, 400)
    # pandas keeps text in Arrow, if that is installed. Its own allocator starts by taking 12 MB.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    prompt_interrupt()
    status = run(sys.argv[1:])
    if status in (INTERRUPTED, TERMINATED):
        warn("Interrupted.")
        os._exit(status)  # An ordinary exit would wait for the threads that are still computing.
    gc.freeze()
    return status
