"""What a project gives: its job, and the commands and files that give the same."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from netsway.data.names import name_key
from netsway.data.observations import Observations
from netsway.errors import NetswayError
from netsway.inference.pooled.effect import PeerEffect
from netsway.workflow.job import Job
from netsway.workflow.project.entries import Slot
from netsway.workflow.project.held import HeldFile
from netsway.workflow.project.settings import Settings

NETWORK = "network.netsway"
# Files that are made where a command has no option for what was done.
PLAIN_TIES, LATEST_TIES, WHOLE_TIES = "ties-as-read.csv", "latest-ties.csv", "ties-of-all.csv"
KNOWN_PEOPLE, NAMES = "people-as-read.csv", "names-as-read.csv"
PLAIN_ANSWERS = "answers-as-read.csv"
DERIVED = {PLAIN_TIES, LATEST_TIES, WHOLE_TIES, KNOWN_PEOPLE, NAMES, PLAIN_ANSWERS}


class Call(NamedTuple):
    """A command, its file, and its options by their keywords."""

    verb: str
    file: str
    settings: Settings


@dataclass(frozen=True, eq=False)
class Outcome:
    """There is no `job` if an effect was estimated without any ties."""

    job: Job | None
    calls: tuple[Call, ...]
    """They give the job again. If there is one, the last lacks only the options of a plan."""
    files: tuple[HeldFile, ...]
    """All that the calls read, the main file first."""
    answers: Observations | None = None
    """The table as it was read, under its own ids."""
    ids: pd.Index | None = None
    """The agents of the job, before a table of people gave them names."""
    effect: PeerEffect | None = None
    traits: pd.DataFrame | None = None
    """The table's own columns of groups and covariates, by agent."""
    notes: tuple[str, ...] = ()

    def ids_by_name(self) -> dict[str, str]:
        assert self.job is not None and self.ids is not None
        names = map(name_key, self.job.network.agents)
        return dict(zip(names, map(name_key, self.ids), strict=True))


@contextmanager
def concerning(slot: Slot) -> Iterator[None]:
    """Give any error the fact `slot`, which says the file that it concerns."""
    try:
        yield
    except NetswayError as error:
        facts = error.facts | {"slot": slot, "whole": error.message}
        raise NetswayError("{whole}", error.kind, **facts) from None
