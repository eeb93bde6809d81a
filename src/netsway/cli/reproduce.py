"""`netsway reproduce`: a paper's tables and figures, with the published numbers beside ours."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from netsway.cli.flags import Argument, Flag
from netsway.cli.options import Cluster, Seed
from netsway.cli.output import Format, Output


class Paper(StrEnum):
    control = "control"
    voter = "voter"


def reproduce(
    paper: Annotated[Paper, Argument(help="Which paper's experiments to run.")],
    cluster: Cluster,
    full: Annotated[
        bool, Flag("--full", help="The paper's own size. Repeat the command to resume it.")
    ] = False,
    graphs: Annotated[int | None, Flag(min=1, metavar="N", help="Random graphs.")] = None,
    runs: Annotated[int | None, Flag(min=1, metavar="N", help="Runs on each graph.")] = None,
    seed: Seed = 0,
    output: Annotated[
        Path, Flag("--output", "-o", metavar="FOLDER", help="Where the figures go.")
    ] = Path("netsway-figures"),
    format: Annotated[
        Format, Flag(help="Tables for people; the first as csv; or all as json.")
    ] = Format.table,
) -> None:
    """Rerun a paper's experiments: print its tables and redraw its figures.

    \b
    Example:
      netsway reproduce control
      netsway reproduce voter
      netsway reproduce control --full -o figures
    """
    from netsway.views.style import save_figure

    output.mkdir(parents=True, exist_ok=True)
    size = {name: value for name, value in (("graphs", graphs), ("runs", runs)) if value}
    with cluster.client() as client:
        study, figures = STUDIES[paper](
            full, output, seed=seed, workers=cluster.workers, client=client, **size
        )
    for stem, sheet in figures.items():
        save_figure(sheet, output / f"{stem}.png")

    out = Output(format, top=0)
    (title, table), *others = study.tables.items()
    out.result(title, table, title, **dict(others), notes=study.notes)
    for title, table in others:
        out.aside(table, title)
    out.say(*study.notes, f"Saved {len(figures)} figures in {output}.")


def _control(full: bool, folder: Path, **options: Any) -> tuple[Any, dict[str, Any]]:
    from netsway.studies.control import study_control
    from netsway.views.control_figures import control_figures

    study = study_control(full=full, store=folder / "control-trials" if full else None, **options)
    return study, control_figures(study)


def _voter(_full: bool, _folder: Path, **options: Any) -> tuple[Any, dict[str, Any]]:
    from netsway.studies.voter import study_voter
    from netsway.views.voter_figures import voter_figures

    study = study_voter(**options)  # Always at the paper's own size.
    return study, voter_figures(study)


STUDIES: dict[Paper, Any] = {Paper.control: _control, Paper.voter: _voter}
