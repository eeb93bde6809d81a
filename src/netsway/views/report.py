"""One self-contained page that tells a campaign lead what was found and what to do."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from netsway.control.options import Opinions, PlanOptions, Span
from netsway.errors import NetswayError
from netsway.model.network import Network
from netsway.runtime.writing import atomic
from netsway.views.contents import Contents
from netsway.views.parts import Page
from netsway.views.words import without_folder
from netsway.workflow.fitting import Data
from netsway.workflow.outputs import protect_inputs
from netsway.workflow.planning import split_keywords, start_job

PAGE_SUFFIXES = (".html", ".htm")


def report(
    data: Data | Network,
    path: str | PathLike[str],
    *,
    title: str = "Who influences whom",
    opinions: Opinions = None,
    horizon: Span | None = None,
    **options: Any,
) -> Path:
    """Write a page on observations or on a `Network`, and return its path. It works offline.

    `options` are the keywords of `infer` and of `plan`. With `goal`, `cap`, and `budget` or
    `contacts`, the page holds a plan that starts from `opinions`, by default the table's present.
    `horizon` serves both the ranking and the plan.
    """
    protect_inputs([path], [data, opinions, *options.values()])
    # Observations do not know their file, so a table is kept by its name alone.
    if Path(path).suffix.lower() not in PAGE_SUFFIXES and Path(path).expanduser().is_file():
        raise NetswayError(
            "{path} exists, and is no page. End the name in .html.", "output-is-input", path=path
        )
    asked = {"horizon": horizon, **options}
    shown = [f"{name}={_shown(value)}" for name, value in asked.items() if value is not None]
    command = f"netsway.report({', '.join(['data', repr(Path(path).name), *shown])})"
    planning, fitting = split_keywords(options)
    wanted = PlanOptions.of(horizon=horizon, **planning) if planning else None
    job = replace(start_job(data, fitting, planning.get("goal")), opinions=opinions)
    write_report(
        Contents(job, title, command, horizon, *(job.plan(wanted) if wanted else ())), path
    )
    return Path(path)


def _shown(value: object) -> str:
    if isinstance(value, str):
        return repr(without_folder(value))
    return repr(value) if isinstance(value, int | float) else "..."


def write_report(found: Contents, path: str | PathLike[str]) -> None:
    """Write the page of findings that are already made."""
    page = Page(found).html()
    with atomic(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
