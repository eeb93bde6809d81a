"""From a project's files to its job, together with the commands that do the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from netsway.data.cells.column import folded
from netsway.data.headings import GROUPS
from netsway.data.names import listing, positions
from netsway.data.observations import Observations
from netsway.data.ties import Ties
from netsway.errors import Message
from netsway.inference.options import FitOptions
from netsway.model.network import Network
from netsway.workflow.fitting import fit_table
from netsway.workflow.groups import narrowed
from netsway.workflow.job import Job
from netsway.workflow.nodes import id_column, join_nodes, read_nodes
from netsway.workflow.places import tied_places
from netsway.workflow.project.entries import Entry, Slot, read_entry
from netsway.workflow.project.held import HeldFile
from netsway.workflow.project.outcome import (
    DERIVED,
    KNOWN_PEOPLE,
    PLAIN_TIES,
    Call,
    Outcome,
    concerning,
)
from netsway.workflow.project.pooling import pool
from netsway.workflow.project.settings import Settings

FEW_WAVES = 12  # Field studies have two to eight, and single ties show only in dozens.


@dataclass(frozen=True, eq=False)
class Project:
    """The main table, and perhaps a network and a table of people beside it."""

    entries: Mapping[Slot, Entry] = field(default_factory=dict)
    asked_to_pool: bool | None = None

    def with_file(self, slot: Slot, file: HeldFile, settings: Settings) -> "Project":
        """Return the project with this file read into `slot`."""
        others = (entry.file for at, entry in self.entries.items() if at != slot)
        taken = {other.name for other in others if other != file} | DERIVED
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

    def found_roles(self, slot: Slot) -> dict[str, str]:
        """Return the roles that nobody gave. A pooled effect finds the groups by their name."""
        entry = self.entries[slot]
        if entry.head is None or slot == "ties" or not self.pooled or "groups" in self.study:
            return entry.found_roles
        groups = next((name for name in entry.head if folded(name) in GROUPS), None)
        return ({} if groups is None else {groups: "groups"}) | entry.found_roles

    def carry_out(self) -> Outcome:
        """Fit or load the network. An error's fact `slot` names the file that it concerns."""
        table, people = self.entries["table"], self.entries.get("people")
        if self.pooled:
            both_ways = self.entries["ties"].picked("undirected") if "ties" in self.entries else {}
            return pool(table, self._plain_ties(), people, self.study, both_ways)
        nodes, files = None if people is None else people.frame, [table.file]
        notes: tuple[str, ...] = ()
        settings = table.reading
        if isinstance(table.content, Observations):
            job, more, roster = self._fit(table, table.content)
            files += roster
        elif isinstance(table.content, Ties):
            more = table.picked("reverse", "undirected", "dynamics")
            with concerning("table"):
                ties, known = tied_places(table.content, nodes, settings.get("where", {}), None)
                agents = None if known is None else known.index
                job, nodes = Job(Network.from_edges(ties, agents=agents, **more)), known
        else:
            assert isinstance(table.content, Network)
            job, settings, more = Job(table.content), {}, {}
        ids = job.network.agents
        if people is not None and nodes is not None:
            listed = people.file
            if not isinstance(table.content, Ties):  # A list of ties gains those who have none.
                nodes, listed, notes = _among(ids, people)
            said = people.picked("name", *(["opinion"] if job.data is None else []))
            more |= {"nodes": listed.name, **said}
            files.append(listed)
            columns = said.get("name"), said.get("opinion")
            with concerning("people"):
                meanings = settings.get("values"), settings.get("decimal")
                job = join_nodes(job, read_nodes(nodes), *columns, *meanings)
        call = Call("plan", table.file.name, settings | more)
        return Outcome(job, (call,), tuple(files), self.answers, ids, notes=notes)

    def _fit(self, table: Entry, data: Observations) -> tuple[Job, dict[str, Any], list[HeldFile]]:
        said, roster = table.picked("dynamics"), self._plain_ties()
        options = FitOptions.of(**said)
        if roster is not None:
            both_ways = self.entries["ties"].picked("undirected")
            with concerning("ties"), roster.opened() as path:
                options = FitOptions.of(candidates=path, **said, **both_ways)
            said |= {"candidates": roster.name, **both_ways}
        with concerning("table"):
            fitted = fit_table(*narrowed(data, options, table.settings.get("where", {})))
        return Job.of(fitted), said, [] if roster is None else [roster]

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


def _among(agents: pd.Index, people: Entry) -> tuple[pd.DataFrame, HeldFile, tuple[str, ...]]:
    """Leave out those who are only in the list of people. If all are, it stays to be refused."""
    nodes, ids = people.frame, id_column(people.frame)
    known = positions(agents, ids) >= 0
    if known.all() or not known.any():
        return nodes, people.file, ()
    template = "Left out of {file}, since nothing else is known of them: {listed}."
    facts = {"listed": listing(ids[~known]), "agents": ids[~known].tolist()}
    note = Message(template, "unsurveyed", file=people.file.name, **facts)
    file = HeldFile.of_table(KNOWN_PEOPLE, nodes[known], **people.picked("encoding"))
    return nodes[known], file, (note,)
