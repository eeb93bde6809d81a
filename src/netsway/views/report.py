"""One self-contained page that tells a campaign lead what was found and what to do."""

from dataclasses import replace
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from netsway import __version__
from netsway.control.compare import budget_curve
from netsway.control.options import Opinions, PlanOptions, Span
from netsway.errors import NetswayError, worded
from netsway.model.network import Network
from netsway.runtime.writing import atomic
from netsway.views import sections
from netsway.views.contents import Contents
from netsway.views.explorer import explorer_data, network_map, searchable
from netsway.views.headlines import headlines
from netsway.views.model_parts import model_parts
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
    shown = [
        f"{k}={v!r}" if isinstance(v, int | float | str) else f"{k}=..."
        for k, v in asked.items()
        if v is not None
    ]
    command = f"netsway.report({', '.join(['data', repr(Path(path).name), *shown])})"
    planning, fitting = split_keywords(options)
    wanted = PlanOptions.of(horizon=horizon, **planning) if planning else None
    job = replace(start_job(data, fitting, planning.get("goal")), opinions=opinions)
    write_report(
        Contents(job, title, command, horizon, *(job.plan(wanted) if wanted else ())), path
    )
    return Path(path)


def write_report(found: Contents, path: str | PathLike[str]) -> None:
    """Write the page of findings that are already made."""
    page = _page(found)
    with atomic(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _page(found: Contents) -> str:
    agents = searchable(found)
    curve = None if found.plan is None else budget_curve(found.plan)
    tables = sections.tables(found, curve, agents)
    downloads = {name: table.csv for name, table in tables.items()}
    jinja = Environment(
        loader=PackageLoader("netsway.views", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # Messages are worded here, at the edge, as the maker of the page would give an option.
    jinja.filters["said"] = lambda notes: " ".join(worded(n, found.spell) for n in notes if n)
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    assets = files("netsway.views") / "page"
    return jinja.get_template("page.html").render(
        found=found,
        headlines=headlines(found),
        map=network_map(found, agents),
        figures=sections.figures(found, curve),
        tables=tables,
        curve=curve,
        parts=model_parts(found.network),
        sections=sections,
        data=explorer_data(found, agents) | {"csv": downloads},
        style=(assets / "page.css").read_text("utf-8"),
        script=(assets / "page.js").read_text("utf-8"),
        version=__version__,
    )
