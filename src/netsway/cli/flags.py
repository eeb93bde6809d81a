"""Declare a command's flags in its signature, and turn them into Click's parameters.

Typer does the same, but it loads pydantic, which is a tenth of a short run's time.
"""

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import click


@dataclass(frozen=True, kw_only=True)
class Argument:
    """Marks a parameter that is given by its position."""

    help: str
    metavar: str | None = None


class Flag:
    """Marks a flag. Without `names`, it is called after its parameter."""

    def __init__(
        self,
        *names: str,
        help: str,
        metavar: str | None = None,
        section: str = "Options",
        min: float | None = None,
        max: float | None = None,
    ) -> None:
        self.names, self.help, self.metavar, self.section = names, help, metavar, section
        self.min, self.max = min, max


class HeadedOption(click.Option):
    section = "Options"  # Its heading in the help.


class Positional(click.Argument):
    section, meaning = "Arguments", ""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return self.make_metavar(ctx), self.meaning


class _Members(click.Choice):
    """An enumeration's members, which are typed as their values."""

    def __init__(self, kind: type[Enum]) -> None:
        super().__init__([member.value for member in kind])
        self.kind = kind

    def convert(self, value: Any, param: Any, ctx: Any) -> Enum:
        return self.kind(super().convert(value, param, ctx))


class _FloatRange(click.FloatRange):
    """Click's own lets NaN through, since that is neither below a bound nor above it."""

    def convert(self, value: Any, param: Any, ctx: Any) -> float:
        number: float = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def as_click(parameter: inspect.Parameter) -> HeadedOption | Positional:
    """Return the flag or argument that a parameter's annotation declares. A list may repeat."""
    kind, declared = get_args(parameter.annotation)
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    default = parameter.default
    settings: dict[str, Any] = {"metavar": declared.metavar, "required": default is parameter.empty}
    if default is not parameter.empty and default is not None:
        settings["default"] = default.value if isinstance(default, Enum) else default
    if isinstance(declared, Argument):
        argument = Positional([parameter.name], type=_converter(kind), **settings)
        argument.meaning = declared.help
        return argument
    if get_origin(kind) is list:
        (kind,) = get_args(kind)
        settings |= {"multiple": True, "callback": lambda _, __, given: list(given) or None}
    if kind is bool:
        settings["is_flag"] = True
    else:
        settings |= {"type": _converter(kind, declared.min, declared.max), "show_default": True}
    names = declared.names or ["--" + parameter.name.replace("_", "-")]
    flag = HeadedOption([*names, parameter.name], help=declared.help, **settings)
    flag.section = declared.section
    return flag


def flag_values(flags: Mapping[str, object]) -> list[object]:
    """Return all that these flags were given, with each value of one that may repeat."""
    return [v for given in flags.values() for v in (given if type(given) is list else [given])]


def _converter(kind: type, least: Any = None, most: Any = None) -> Any:
    if kind is Path:
        return click.Path(path_type=Path)
    if issubclass(kind, Enum):
        return _Members(kind)
    if least is None and most is None:
        return kind
    return (click.IntRange if kind is int else _FloatRange)(least, most)
