"""The page, whole or in parts. The report and the app share these, with their style and script."""

from collections.abc import Hashable, Iterable
from functools import cache, cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from netsway import __version__
from netsway.control.result import Plan
from netsway.control.weekly import NextCampaign
from netsway.data.files import csv_text
from netsway.views import advice, headlines
from netsway.views.contacts import ContactList
from netsway.views.contents import Contents
from netsway.views.explorer import Explorer
from netsway.views.model_parts import model_parts
from netsway.views.plain import PlainWords
from netsway.views.sections import Figures, Tables, provenance
from netsway.views.tables import Download

# In the order in which they need each other.
_SCRIPTS = ("elements", "tables", "search", "labels", "gestures", "drawing", "panel", "explorer")
_FOLDER = files("netsway.views") / "page"


class Page:
    """Renders `found`. `prefix` starts the ids of a plan's parts, so that two can share a page."""

    def __init__(self, found: Contents, prefix: str = "") -> None:
        self.found, self.prefix = found, prefix
        self.said = PlainWords(found.network, found.spell)
        self.contacts = None if found.plan is None else ContactList(found, found.plan)

    def with_plan(
        self, plan: Plan | None, progress: NextCampaign | None, prefix: str = ""
    ) -> "Page":
        """Return the page of another plan, in which people keep their numbers."""
        return Page(self.found.with_plan(plan, progress), prefix)

    @cached_property
    def people(self) -> list[Hashable]:
        """The agents, by their numbers on the page."""
        return self.found.people.agents.tolist()

    @cached_property
    def marks(self) -> dict[int, str]:
        """The plan's people, as the script's `mark` takes them."""
        return {} if self.contacts is None else self.contacts.marks()

    @cached_property
    def explorer(self) -> Explorer:
        return Explorer(self.found, self.marks)

    def contact_file(self) -> Download:
        """Return every contact, however many: this is the table that people work from."""
        assert self.contacts is not None
        table = self.contacts.table
        return Download("spend", csv_text(table.reset_index(drop=True)), len(table), len(table))

    def part(self, name: str) -> Markup:
        """Return verdict, leaders, advice, contacts, plan, explorer, ranking or evidence.

        A part that the findings do not call for is empty.
        """
        template = _templates().get_template(f"{name}.html")
        shown = template.render(
            page=self,
            found=self.found,
            said=self.said,
            figures=Figures(self.found, self.prefix),
            tables=Tables(self.found, self.said),
        )
        return Markup(shown.strip())

    def html(self) -> str:
        """Return the whole report, which needs no other file."""
        return str(self.part("page"))


@cache
def stylesheet() -> str:
    return (_FOLDER / "page.css").read_text("utf-8")


@cache
def script() -> str:
    """Return the script, whose one global is `netsway`, with `mount(container)`."""
    return "window.netsway = " + bundled(_FOLDER, _SCRIPTS, "return { mount };")


def bundled(folder: Traversable, names: Iterable[str], ending: str = "") -> str:
    """Return these scripts as one call of a function, which keeps their names out of the page's."""
    body = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in names)
    return f'(() => {{\n"use strict";\n{body}\n{ending}\n}})();\n'


def environment(package: str, folder: str) -> Environment:
    """Return the templates of a folder. They escape all text, and refuse an unknown name."""
    jinja = Environment(
        loader=PackageLoader(package, folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return jinja


@cache
def _templates() -> Environment:
    jinja = environment("netsway.views", "page")
    jinja.globals.update(
        advice=advice,
        headlines=headlines,
        model_parts=model_parts,
        provenance=provenance,
        stylesheet=stylesheet,
        script=script,
        version=__version__,
    )
    return jinja
