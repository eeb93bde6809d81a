"""One self-contained page that tells a campaign lead what was found and what to do."""

from importlib.resources import files
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from netsway import __version__
from netsway.control.compare import budget_curve
from netsway.control.plan import plan
from netsway.control.weekly import next_campaign
from netsway.data.observations import as_observations
from netsway.errors import NetswayError
from netsway.model.network import Network
from netsway.runtime.writing import atomic
from netsway.views import sections
from netsway.views.explorer import explorer_data, network_map, searchable
from netsway.views.findings import Findings, headlines
from netsway.workflow.checked_fit import CheckedFit, checked_fit
from netsway.workflow.outputs import protect_inputs

_PLANNING = signature(plan).parameters.keys() - {"net", "opinions", "method", "horizon"}


def report(
    data: Any,
    path: str | PathLike[str],
    *,
    title: str = "Who influences whom",
    opinions: Any = None,
    horizon: Any = None,
    **options: Any,
) -> Path:
    """Write a page on observations or on a `Network`, and return its path. It works offline.

    `options` are the keywords of `infer` and of `plan`. With `goal`, `cap`, and `budget` or
    `contacts`, the page holds a plan that starts from `opinions`, by default the latest observed.
    `horizon` serves both the ranking and the plan.
    """
    protect_inputs([path], [data, opinions, *options.values()])
    asked = {"horizon": horizon, **options}
    shown = [
        f"{k}={v!r}" if isinstance(v, int | float | str) else f"{k}=..."
        for k, v in asked.items()
        if v is not None
    ]
    command = f"netsway.report({', '.join(['data', repr(Path(path).name), *shown])})"
    planning = {key: options.pop(key) for key in _PLANNING & options.keys()}
    if planning and (missing := {"goal", "cap"} - planning.keys()):
        raise NetswayError(
            f"A plan needs {' and '.join(sorted(missing))} too. "
            f"Give it, or leave out {min(planning)}."
        )

    observed = None
    if isinstance(data, Network):
        if options:
            raise NetswayError(
                f"{min(options)} is no option of a plan, and a given network needs no "
                "inference. Leave it out."
            )
        fit = CheckedFit(data)
    else:
        observed = as_observations(data, options.pop("period", None))
        fit = checked_fit(observed, present=True, goal=planning.get("goal"), **options)
    planned = progress = None
    if planning and observed is not None:
        progress = next_campaign(
            observed, fit.network, opinions=opinions, horizon=horizon, **planning
        )
        planned = progress.plan
    elif planning:
        planned = plan(fit.network, opinions, horizon=horizon, **planning)
    write_report(Findings(fit, title, command, observed, horizon, planned, progress), path)
    return Path(path)


def write_report(found: Findings, path: str | PathLike[str]) -> None:
    """Write the page of findings that are already made."""
    page = _page(found)
    with atomic(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _page(found: Findings) -> str:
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
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    assets = files("netsway.views") / "page"
    return jinja.get_template("page.html").render(
        found=found,
        headlines=headlines(found),
        map=network_map(found, agents),
        figures=sections.figures(found, curve),
        tables=tables,
        curve=curve,
        sections=sections,
        data=explorer_data(found, agents) | {"csv": downloads},
        style=(assets / "page.css").read_text("utf-8"),
        script=(assets / "page.js").read_text("utf-8"),
        version=__version__,
    )
