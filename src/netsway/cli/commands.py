"""Turn a plain function into a command.

A parameter whose type is a dataclass stands for a group of flags, one for each field. So a flag
that several commands take is declared once.
"""

import dataclasses
import inspect
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import click

from netsway.cli.arrow import hide_unneeded_pyarrow
from netsway.cli.flags import as_click, flag_values
from netsway.cli.output import as_flag, warn
from netsway.cli.running import INTERRUPTED, compile_notice, progress_bars
from netsway.errors import NetswayError, worded
from netsway.workflow.outputs import protect_inputs

BAD_INPUT = 2
# The flags that name a file to write. Any other may name an input.
OUTPUTS = ("output", "truth", "save")


class Command(click.Command):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a flag that takes one value and is given twice, since one would be dropped."""
        _, _, typed = self.make_parser(ctx).parse_args(args=list(args))
        for parameter, times in Counter(typed).items():
            if times > 1 and not (parameter.multiple or getattr(parameter, "is_flag", False)):
                ctx.fail(f"{parameter.opts[0]} is given {times} times, and takes one value.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Put a heading over each group of flags."""
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                sections[getattr(parameter, "section", "Options")].append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


class Commands(click.Group):
    def list_commands(self, ctx: Any) -> list[str]:
        """Keep the order in which they were given, which is that of a job."""
        return list(self.commands)


def as_command(function: Callable[..., None]) -> Command:
    """Return `function` with its groups spread into flags, and bad input reported in one line."""
    groups: dict[str, Any] = {}
    flags: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(function).parameters.items():
        kind = parameter.annotation
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            groups[name] = kind
            flags.extend(inspect.signature(kind).parameters.values())
        else:
            flags.append(parameter)

    def command(**given: Any) -> None:
        try:
            outputs = [given[name] for name in OUTPUTS if given.get(name)]
            inputs = {name: given[name] for name in given.keys() - {*OUTPUTS, "title"}}
            protect_inputs(outputs, flag_values(inputs))
            hide_unneeded_pyarrow(inputs)
            grouped = {
                name: kind(**{key: given.pop(key) for key in inspect.signature(kind).parameters})
                for name, kind in groups.items()
            }
            with compile_notice(), progress_bars():
                function(**given, **grouped)
            sys.stdout.flush()
        except BrokenPipeError:
            raise  # Click ends quietly on this one.
        except KeyboardInterrupt:  # Click would give the status of an ordinary failure.
            raise SystemExit(INTERRUPTED) from None
        except (NetswayError, OSError, MemoryError) as error:
            warn(f"Error: {_explain(error)}")
            raise SystemExit(BAD_INPUT) from None

    parameters: list[click.Parameter] = list(map(as_click, flags))
    about = inspect.getdoc(function)
    return Command(function.__name__, callback=command, params=parameters, help=about)


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "this machine ran out of memory. Use part of the data (--where), or --candidates."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path and its permissions."
    return worded(error.message, as_flag) if isinstance(error, NetswayError) else str(error)
