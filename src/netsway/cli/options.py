"""The groups of flags that several commands share. Each flag is named after a keyword."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from netsway.cli.flags import Argument, Flag

if TYPE_CHECKING:
    from distributed import Client

    from netsway.data.observations import Observations
    from netsway.inference.options import FitOptions

Table = Annotated[Path, Argument(metavar="FILE", help="A table of opinions over time.")]
AnyInput = Annotated[
    Path,
    Argument(metavar="FILE", help="Opinions over time, a saved network, or an edge list."),
]
By = Annotated[
    str | None,
    Flag(metavar="COLUMN", help="Take each village alone: a column of the ties or of --nodes."),
]
Seed = Annotated[int, Flag(min=0, metavar="N", help="Seed of the random numbers.")]

INFERENCE, RUNNING = "Inference", "Running"


def flag(section: str, metavar: str, help: str, **settings: Any) -> Any:
    """Declare a flag that takes a value."""
    return Flag(metavar=metavar, help=help, section=section, **settings)


def switch(section: str, name: str, help: str) -> Any:
    """Declare a flag that takes no value."""
    return Flag(name, help=help, section=section)


def given(group: object) -> dict[str, Any]:
    """Return the flags of a group that the user set, as keywords."""
    return {
        name: value
        for name, value in vars(group).items()
        if value is not None and value is not False
    }


def span(text: str | None) -> float | str | None:
    """Return a length of time from a flag: a number (or inf), or words such as "2 weeks"."""
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


@dataclass(frozen=True)
class Cluster:
    """Where the work runs. `Inference` includes these flags."""

    workers: Annotated[int | None, flag(RUNNING, "N", "Threads. By default, one a core.")] = None
    scheduler: Annotated[str | None, flag(RUNNING, "ADDRESS", "Run on this Dask cluster.")] = None

    def client(self) -> AbstractContextManager["Client | None"]:
        """Yield a Dask client, or None to stay on this machine."""
        from netsway.parallel import connect

        return connect(self.scheduler)


@dataclass(frozen=True)
class Inference(Cluster):
    dynamics: Annotated[
        str | None,
        flag(
            INFERENCE,
            "NAME",
            "consensus, degroot, voter, logistic, adoption or choice. By default the data decide, "
            "and an edge list is consensus.",
        ),
    ] = None
    method: Annotated[
        str | None, flag(INFERENCE, "NAME", "bayes (the default), glo or mutual-information.")
    ] = None
    period: Annotated[float | None, flag(INFERENCE, "TIME", "The time between samples.")] = None
    rate: Annotated[
        float | None, flag(INFERENCE, "NUMBER", "Each listener's total listening rate, if known.")
    ] = None
    candidates: Annotated[
        Path | None, flag(INFERENCE, "FILE", "Weigh only these ties (source, target).")
    ] = None
    forbidden: Annotated[Path | None, flag(INFERENCE, "FILE", "Rule out these ties.")] = None
    undirected: Annotated[
        bool, switch(INFERENCE, "--undirected", "Ties, rosters and edge lists go both ways.")
    ] = False
    everyone_sees_average: Annotated[
        bool, switch(INFERENCE, "--everyone-sees-average", "People were shown the group's mean.")
    ] = False
    one_speaker: Annotated[
        bool, switch(INFERENCE, "--one-speaker", "A short panel follows one of its members.")
    ] = False
    seed: Annotated[int, flag(INFERENCE, "N", "Seed of the random numbers.", min=0)] = 0
    no_check: Annotated[
        bool, switch(INFERENCE, "--no-check", "Fit the whole table, and give no verdict.")
    ] = False

    @contextmanager
    def options(self, goal: float | None = None, **settings: float) -> Iterator["FitOptions"]:
        """Yield the flags as one value, connected to the cluster if there is one."""
        from netsway.inference.options import FitOptions

        keywords = {
            k: v for k, v in given(self).items() if k not in ("scheduler", "no_check", "period")
        }
        with self.client() as client:
            yield FitOptions.of(goal=goal, client=client, **keywords, **settings)

    def timed(self, data: "Observations") -> "Observations":
        """Return `data` with the time between samples that --period gives."""
        from netsway.data.observations import as_observations

        return as_observations(data, self.period)


@dataclass(frozen=True)
class PlanningInference(Inference):
    """The flags of inference, for commands whose `--method` is the planner's."""

    method: None = field(default=None, init=False)
