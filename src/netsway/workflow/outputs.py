"""No output replaces an input, or another output."""

import os
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from netsway.errors import NetswayError


def protect_inputs(outputs: Iterable[str | os.PathLike[str]], given: Iterable[object]) -> None:
    """Refuse outputs that are, under any name or link, files among the values `given`."""
    targets = [Path(output).expanduser() for output in outputs]
    names = [os.path.expanduser(value) for value in given if isinstance(value, str | os.PathLike)]
    for target in targets:
        if target.is_file() and any(os.path.isfile(n) and target.samefile(n) for n in names):
            raise NetswayError(
                "{path} is an input, and the output would replace it. Choose another name.",
                kind="output-is-input",
                path=target,
            )
    for first, second in combinations(targets, 2):
        if first.resolve() == second.resolve():
            raise NetswayError(
                "Two outputs would both be written to {path}. Give each its own name.",
                kind="outputs-collide",
                path=first,
            )
