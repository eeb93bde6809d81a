"""Turn a plain function into a command.

A parameter whose type is a dataclass stands for a group of flags, one for each field. So a flag
that several commands take is declared once.
"""

import dataclasses
import inspect
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer
from typer.core import TyperCommand

from netsway.cli.output import as_flag, warn
from netsway.cli.running import compile_notice, progress_bars
from netsway.errors import NetswayError, worded
from netsway.workflow.outputs import protect_inputs

BAD_INPUT = 2
# The flags that name a file to write. Any other may name an input.
OUTPUTS = ("output", "truth", "save")


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a flag that takes one value and is given twice, since one would be dropped."""
        _, _, typed = self.make_parser(ctx).parse_args(args=list(args))
        for parameter, times in Counter(typed).items():
            if times > 1 and not (parameter.multiple or getattr(parameter, "is_flag", False)):
                ctx.fail(f"{parameter.opts[0]} is given {times} times, and takes one value.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Put a heading over each group of flags. Rich's panels are too slow to load."""
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = f"{parameter.param_type_name.title()}s"
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def as_command(function: Callable[..., None]) -> Callable[..., None]:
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

    @wraps(function)
    def command(**given: Any) -> None:
        try:
            outputs = [given[name] for name in OUTPUTS if given.get(name)]
            protect_inputs(outputs, (given[name] for name in given.keys() - {*OUTPUTS, "title"}))
            grouped = {
                name: kind(**{key: given.pop(key) for key in inspect.signature(kind).parameters})
                for name, kind in groups.items()
            }
            with compile_notice(), progress_bars():
                function(**given, **grouped)
            sys.stdout.flush()
        except BrokenPipeError:
            raise  # Typer ends quietly on this one.
        except (NetswayError, OSError, MemoryError) as error:
            warn(f"Error: {_explain(error)}")
            raise typer.Exit(BAD_INPUT) from None

    keywords = [flag.replace(kind=inspect.Parameter.KEYWORD_ONLY) for flag in flags]
    command.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    command.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return command


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "this machine ran out of memory. Use part of the data (--where), or --candidates."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path and its permissions."
    return worded(error.message, as_flag) if isinstance(error, NetswayError) else str(error)
