"""All that the user has entered and been given. It lives in memory, and ends with the process."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from netsway.app.background import Background
from netsway.app.words import as_control
from netsway.errors import NetswayError, Option
from netsway.runtime.pool import announce
from netsway.views.contents import Contents
from netsway.views.parts import Page
from netsway.workflow.project.entries import Slot
from netsway.workflow.project.held import HeldFile
from netsway.workflow.project.outcome import Outcome
from netsway.workflow.project.recipe import Project
from netsway.workflow.project.settings import Settings
from netsway.workflow.project.wishes import Wishes

KEPT = "kept-"  # It starts the ids of the second plan on the screen.


@dataclass(eq=False)
class Planned:
    wishes: Wishes
    page: Page
    details: str = ""
    """The slow half of its description, once that has been asked for."""


@dataclass(eq=False)
class FitAndPlans:
    """A fit, and the plans that rest on it."""

    outcome: Outcome
    page: Page | None = None
    planned: Planned | None = None
    """The last plan that could be made."""
    kept: Planned | None = None
    refusal: NetswayError | None = None
    """Why the latest wishes gave no plan."""
    outdated: threading.Event = field(default_factory=threading.Event)
    """It is set when a new plan is asked for, which stops the work on the last one's details."""

    def plan(self, wishes: Wishes) -> None:
        assert self.page is not None and self.outcome.job is not None
        self.outdated.set()
        self.outdated = threading.Event()
        try:
            page = self.page.with_plan(*wishes.plan(self.outcome.job))
        except NetswayError as error:
            self.refusal = error
        else:
            self.planned, self.refusal = Planned(wishes, page), None

    def rank_as_planned(self) -> bool:
        """Rank people at the plan's horizon, as the report will. Say if they are numbered anew."""
        if not (self.page and self.planned):
            return False
        if (horizon := self.planned.wishes.horizon) == self.page.found.horizon:
            return False
        self.page = Page(replace(self.page.found, horizon=horizon))
        self.planned = self._shown(self.planned, "")
        self.kept = self.kept and self._shown(self.kept, KEPT)
        return True

    def person(self, number: object) -> Hashable | None:
        """Return who has this number on the page, if anyone has."""
        people = [] if self.page is None else self.page.people
        return {str(k): who for k, who in enumerate(people)}.get(str(number))

    def keep(self) -> None:
        self.kept = self.planned and self._shown(self.planned, KEPT)

    def _shown(self, planned: Planned, prefix: str) -> Planned:
        assert self.page is not None
        found = planned.page.found
        return replace(planned, page=self.page.with_plan(found.plan, found.progress, prefix))


class Session:
    def __init__(self, spell: Callable[[Option], str]) -> None:
        self.spell = spell
        """How a command gives an option."""
        self.project = Project()
        self.fitting: Background | None = None
        self.findings: FitAndPlans | None = None
        self.wishes: Wishes | None = None
        self._wished_on: Outcome | None = None
        self.revision = 0
        """It rises with each change, so that a tab which shows an earlier state can be told."""
        self.turn = threading.Lock()
        """Held by a request that changes or draws the state."""
        self.closed = threading.Event()
        self._lock = threading.RLock()

    def add(self, slot: Slot, file: HeldFile) -> None:
        self.revise(lambda project: project.with_new_file(slot, file))

    def start_again(self) -> None:
        self.revise(lambda _: Project())
        self.wishes = self._wished_on = None

    def put(self, slot: Slot, file: HeldFile, settings: Settings) -> None:
        self.revise(lambda project: project.with_file(slot, file, settings))

    def revise(self, change: Callable[[Project], Project]) -> None:
        """Change the project, and drop the findings that rested on it."""
        with self._lock:
            self.project = change(self.project)
            self.cancel()
            self.fitting = self.findings = None

    def fit(self) -> None:
        with self._lock:
            project = self.project
            if project.ready and not (self.findings or (self.fitting and self.fitting.running)):
                self.fitting = Background(lambda task: self._fit(project, task))

    def cancel(self) -> None:
        if self.fitting is not None and self.findings is None:
            self.fitting.stop.set()

    def plan(self, findings: FitAndPlans, wishes: Wishes) -> None:
        self.wishes = wishes
        findings.plan(wishes)

    def _fit(self, project: Project, task: Background) -> None:
        findings = FitAndPlans(outcome := project.carry_out())
        if (job := outcome.job) is not None:
            announce("Testing the network", 0, 1)
            title = f"Who influences whom in {project.entries['table'].file.name}"
            findings.page = page = Page(Contents(job, title, "netsway app", spell=as_control))
            page.part("verdict")
            announce("Drawing the network", 0, 1)
            page.part("explorer")
            announce("Planning", 0, 1)
            wishes, before = self.wishes, self._wished_on
            wishes = wishes.carried(before, outcome) if wishes and before else Wishes.first(job)
            findings.plan(wishes)
        with self._lock:
            if task.stop.is_set():
                return
            if job is not None:
                self.wishes, self._wished_on = wishes, outcome
            self.findings = findings
