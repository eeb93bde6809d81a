"""From a project's files to its job, together with the commands that do the same."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

from netsway.data.names import name_key, positions
from netsway.data.observations import Observations
from netsway.data.rosters import roster_table
from netsway.data.ties import Ties, read_ties
from netsway.errors import NetswayError
from netsway.inference.options import FitOptions
from netsway.inference.pooled.effect import PeerEffect
from netsway.model.network import Network
from netsway.workflow.effect.fitting import peer_effect
from netsway.workflow.effect.people import column_of
from netsway.workflow.fitting import fit_table
from netsway.workflow.groups import narrowed
from netsway.workflow.job import Job
from netsway.workflow.nodes import NAME_COLUMNS, join_nodes, read_nodes
from netsway.workflow.places import tied_places
from netsway.workflow.project.entries import Entry, Slot, read_entry
from netsway.workflow.project.held import HeldFile
from netsway.workflow.project.settings import Settings

NETWORK, PLAIN_TIES, PRESENT = "network.netsway", "ties-as-read.csv", "latest-answers.csv"
FEW_WAVES = 12  # Field studies have two to eight, and single ties show only in dozens.


class Call(NamedTuple):
    """A command, its file, and its options by their keywords."""

    verb: str
    file: str
    settings: Settings


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a project gave. There is no `job` if an effect was estimated without any ties."""

    job: Job | None
    calls: tuple[Call, ...]
    """They give the job again. If there is one, the last lacks only the options of a plan."""
    files: tuple[HeldFile, ...]
    """All that the calls read."""
    answers: Observations | None = None
    """The table as it was read, under its own ids."""
    ids: pd.Index | None = None
    """The agents of the job, before a table of people gave them names."""
    effect: PeerEffect | None = None


@dataclass(frozen=True, eq=False)
class Project:
    """The main table, and perhaps a network and a table of people beside it."""

    entries: Mapping[Slot, Entry] = field(default_factory=dict)
    asked_to_pool: bool | None = None

    def with_file(self, slot: Slot, file: HeldFile, settings: Settings) -> "Project":
        """Return the project with this file read into `slot`."""
        others = (entry.file for at, entry in self.entries.items() if at != slot)
        taken = {other.name for other in others if other != file} | {PLAIN_TIES, PRESENT}
        if file.name in taken:
            file = replace(file, name=f"{slot}-{file.name}")
        entries = {**self.entries, slot: Entry(file, settings)}
        if slot != "people":
            entries[slot] = read_entry(slot, file, settings)
        if slot != "ties" and (people := entries.get("people")):
            # The commands read both tables with one decimal mark and one encoding.
            own = people.picked("name", "opinion", "groups", "covariates")
            shared = entries["table"].picked("decimal", "encoding") if "table" in entries else {}
            entries["people"] = read_entry("people", people.file, own | shared)
        return replace(self, entries=entries)

    def with_new_file(self, slot: Slot, file: HeldFile) -> "Project":
        """Read a file of which nothing is said yet. A survey's export may fill two slots."""
        project = self.with_file(slot, file, {})
        if slot != "table" or not (asked := project.entries[slot].questions_beside_ties()):
            return project
        settings = {"layout": "people"} | ({"opinion": asked[0]} if len(asked) == 1 else {})
        return project.with_file("table", file, settings).with_file("ties", file, {})

    def without(self, slot: Slot) -> "Project":
        return replace(self, entries={k: e for k, e in self.entries.items() if k != slot})

    @property
    def answers(self) -> Observations | None:
        content = self.entries["table"].content if "table" in self.entries else None
        return content if isinstance(content, Observations) else None

    @property
    def used(self) -> Mapping[Slot, Entry]:
        """The entries that count. A network has no use for a second one."""
        main = self.entries.get("table")
        given = main is not None and isinstance(main.content, Ties | Network)
        return self.without("ties").entries if given else self.entries

    @property
    def ready(self) -> bool:
        return "table" in self.used and not any(entry.error for entry in self.used.values())

    @property
    def study(self) -> dict[str, Any]:
        """The columns of groups and of covariates, which only a pooled effect can use."""
        said = [entry.settings for entry in self.used.values()]
        groups = [settings["groups"] for settings in said if "groups" in settings]
        covariates = [name for settings in said for name in settings.get("covariates", ())]
        both = {"groups": groups and groups[0], "covariates": covariates}
        return {name: value for name, value in both.items() if value}

    @property
    def pooled(self) -> bool:
        """Whether one effect is estimated for all ties, in place of each tie's own."""
        if (data := self.answers) is None:
            return False
        if self.study or self.asked_to_pool is not None:
            return bool(self.study or self.asked_to_pool)
        short = len(data.runs) == 1 if data.events is not None else len(data.times) <= FEW_WAVES
        return short and "ties" in self.entries

    def carry_out(self) -> Outcome:
        """Fit or load the network. An error's fact `slot` names the file that it concerns."""
        table, people = self.entries["table"], self.entries.get("people")
        if self.pooled:
            return self._pool(table, people)
        nodes = None if people is None else _frame(people)
        files = [entry.file for entry in (table, people) if entry]
        settings = table.reading
        if isinstance(table.content, Observations):
            job, more, roster = self._fit(table, table.content)
            files += roster
        elif isinstance(table.content, Ties):
            more = table.picked("reverse", "undirected", "dynamics")
            with _concerning("table"):
                ties, known = tied_places(table.content, nodes, settings.get("where", {}), None)
                agents = None if known is None else known.index
                job, nodes = Job(Network.from_edges(ties, agents=agents, **more)), known
        else:
            assert isinstance(table.content, Network)
            job, settings, more = Job(table.content), {}, {}
        ids = job.network.agents
        if people is not None and nodes is not None:
            said = people.picked("name", *(["opinion"] if job.data is None else []))
            more |= {"nodes": people.file.name, **said}
            with _concerning("people"):
                job = join_nodes(
                    job,
                    read_nodes(nodes),
                    said.get("name"),
                    said.get("opinion"),
                    settings.get("values"),
                    settings.get("decimal"),
                )
        call = Call("plan", table.file.name, settings | more)
        return Outcome(job, (call,), tuple(files), self.answers, ids)

    def _fit(self, table: Entry, data: Observations) -> tuple[Job, dict[str, Any], list[HeldFile]]:
        said, roster = table.picked("dynamics"), self._plain_ties()
        options = FitOptions.of(**said)
        if roster is not None:
            both_ways = self.entries["ties"].picked("undirected")
            with _concerning("ties"), roster.opened() as path:
                options = FitOptions.of(candidates=roster_table(path), **said, **both_ways)
            said |= {"candidates": roster.name, **both_ways}
        with _concerning("table"):
            fitted = fit_table(*narrowed(data, options, table.settings.get("where", {})))
        return Job.of(fitted), said, [] if roster is None else [roster]

    def _pool(self, table: Entry, people: Entry | None) -> Outcome:
        roster, ties, nodes = self._plain_ties(), None, None
        said = table.reading | self.study
        both_ways = {} if roster is None else self.entries["ties"].picked("undirected")
        if roster is not None:
            with _concerning("ties"), roster.opened() as path:
                ties = read_ties(path)
        if people is not None:
            nodes = read_nodes(_frame(people))
        with _concerning("table"):
            sheet = table.file.sheet(table.reading)
            effect = peer_effect(sheet, ties, people=nodes, **said, **both_ways)
        files = [table.file, *([people.file] if people else [])]
        said |= {"nodes": people.file.name} if people else {}
        if roster is None:
            call = Call("effect", table.file.name, said)
            return Outcome(None, (call,), tuple(files), effect=effect)

        answers = effect.estimator.data
        with _concerning("ties"):
            network = effect.network(ties, **both_ways)
        present = _present(network, answers, nodes, people.settings.get("name") if people else None)
        with _concerning("table"), present.opened() as path:
            job = join_nodes(Job(network), read_nodes(path), None, None, None, None)
        said |= {"ties": roster.name, **both_ways, "onto": roster.name, "save": NETWORK}
        calls = Call("effect", table.file.name, said), Call("plan", NETWORK, {"nodes": PRESENT})
        return Outcome(job, calls, (*files, roster, present), answers, network.agents, effect)

    def _plain_ties(self) -> HeldFile | None:
        """Return the network as a file that needs no settings, since the commands take none."""
        if (entry := self.entries.get("ties")) is None:
            return None
        if not entry.settings.keys() - {"undirected"}:
            return entry.file
        assert isinstance(entry.content, Ties)
        table = entry.content.table
        if entry.settings.get("reverse"):
            table = table.assign(source=table["target"], target=table["source"])
        return HeldFile.of_table(PLAIN_TIES, table)


def _frame(people: Entry) -> pd.DataFrame:
    assert isinstance(people.content, pd.DataFrame)
    return people.content


def _present(
    network: Network, answers: Observations, nodes: pd.DataFrame | None, name: str | None
) -> HeldFile:
    """Return a table of the network's people, with their latest answers and any names."""

    def by_agent(column: pd.Series) -> Any:
        return column.array.take(positions(column.index, network.agents), allow_fill=True)

    latest = answers.latest()
    table = pd.DataFrame({"id": network.agents.map(name_key)})
    if isinstance(latest, pd.Series):
        table["opinion"] = by_agent(latest)
    names = None if nodes is None else column_of(nodes, [name] if name else NAME_COLUMNS)
    if names is not None:
        table["name"] = by_agent(names)
    return HeldFile.of_table(PRESENT, table)


@contextmanager
def _concerning(slot: Slot) -> Iterator[None]:
    try:
        yield
    except NetswayError as error:
        facts = error.facts | {"slot": slot, "whole": error.message}
        raise NetswayError("{whole}", error.kind, **facts) from None
