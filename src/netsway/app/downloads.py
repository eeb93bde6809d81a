"""What can be taken away. Each file is made in memory, when it is asked for."""

import io
import shlex
import zipfile
from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from netsway.app.session import FitAndPlans
from netsway.data.files import csv_text
from netsway.errors import Option
from netsway.views.parts import Page
from netsway.workflow.planning import contact_table
from netsway.workflow.project.held import HeldFile
from netsway.workflow.project.outcome import NETWORK
from netsway.workflow.project.records import with_contacts
from netsway.workflow.project.settings import as_options

CONTACTS, REPORT, RECORD = "contacts.csv", "report.html", "next-week.csv"
EFFECT, COMMANDS, EVERYTHING = "effect.csv", "commands.txt", "everything.zip"


class Downloads:
    def __init__(self, findings: FitAndPlans, spell: Callable[[Option], str]) -> None:
        self._outcome, self._spell = findings.outcome, spell
        self._planned, self._page = findings.planned, findings.page

    def makers(self) -> dict[str, Callable[[], bytes]]:
        """Return, by its name, a maker of each file that there is."""
        outcome, makers = self._outcome, dict[str, Callable[[], bytes]]()
        if (planned := self._planned) and (plan := planned.page.found.plan):
            progress = planned.page.found.progress
            makers[CONTACTS] = _as_csv(contact_table, plan, progress)
            if outcome.answers and plan.shares[0].any() and not planned.wishes.new_run:
                makers[RECORD] = _as_csv(with_contacts, outcome, plan, progress)
        if (job := outcome.job) is not None:
            makers[REPORT] = self._report
            makers[NETWORK] = lambda: HeldFile.saved(NETWORK, job.network).content
        if (effect := outcome.effect) is not None:
            makers[EFFECT] = _as_csv(lambda: effect.table)
        return makers | {EVERYTHING: self._everything}

    def commands(self) -> list[str]:
        """Return the lines that make the plan, or the effect, from the project's own files."""
        outcome, planned = self._outcome, self._planned
        unplanned = outcome.calls if outcome.job is None else outcome.calls[:-1]
        calls = unplanned if planned is None else planned.wishes.calls(outcome)
        return [
            " ".join(["netsway", verb, shlex.quote(file), *map(self._spell, as_options(settings))])
            for verb, file, settings in calls
        ]

    def _report(self) -> bytes:
        assert self._page is not None
        found = self._page.found
        if self._planned is not None:
            found = replace(self._planned.page.found, horizon=self._planned.wishes.horizon)
        found = replace(found, command="\n".join(self.commands()), spell=self._spell)
        return Page(found).html().encode(errors="replace")

    def _everything(self) -> bytes:
        """Return the inputs and the commands, with the results in a folder of their own."""
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in dict.fromkeys(self._outcome.files):
                archive.writestr(f"inputs/{file.name}", file.content)
            archive.writestr(f"inputs/{COMMANDS}", "\n".join([*self.commands(), ""]))
            for name, make in self.makers().items():
                if name != EVERYTHING:
                    archive.writestr(name, make())
        return packed.getvalue()


def _as_csv(table: Callable[..., pd.DataFrame], *arguments: object) -> Callable[[], bytes]:
    return lambda: csv_text(table(*arguments)).encode()
