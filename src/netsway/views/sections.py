"""The report's figures, tables and notes. The template asks for each where it is shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from markupsafe import Markup

from netsway.control.result import Plan
from netsway.data.files import index_as_columns
from netsway.views.aim import Aim
from netsway.views.contents import Contents
from netsway.views.history import draw_changes, draw_observations
from netsway.views.plain import PlainWords
from netsway.views.plan import draw_budgets, draw_plan
from netsway.views.style import figure, svg
from netsway.views.tables import Download, Table, bars, download, page_table, whole_percent
from netsway.views.words import counted, label, number, percent

RANGE = {"low": "Low", "high": "High"}
ENDS = {"source": "Source", "target": "Listener"}
TERMS = {
    "anchor": "pull of their own view",
    "view": "their own view",
    "openness": "pull of the crowd",
    "loudness": "voice in the crowd",
    "field": "leaning toward yes",
    "inertia": "habit",
    "base": "chance of adopting alone",
    "shock_persistence": "how long their own shocks last",
    "answer_noise": "noise in their answers",
}


@dataclass(frozen=True, eq=False)
class Figures:
    """`prefix` keeps the ids in these drawings apart from those of another plan's."""

    found: Contents
    prefix: str

    def path(self) -> Markup:
        return self._drawn(draw_plan, self.found.plan)

    def budgets(self) -> Markup:
        return self._drawn(draw_budgets, self.found.curve, self.found.plan)

    def history(self) -> Markup:
        times = self.found.changes.times if self.found.changes else []
        return self._drawn(draw_observations, self.found.data, changes=times)

    def changes(self, edges: pd.DataFrame) -> Markup:
        return self._drawn(draw_changes, edges, top=10)

    def _drawn(self, draw: Callable[..., None], *subject: Any, **options: Any) -> Markup:
        sheet, ax = figure(size=(5, 3.2))
        draw(ax, *subject, **options)
        return Markup(svg(sheet, self.prefix + draw.__name__))


@dataclass(frozen=True, eq=False)
class Tables:
    found: Contents
    plain: PlainWords

    def influence(self) -> Table:
        found, word = self.found, self.found.group_word
        ranking = found.ranking.assign(**{word: found.groups})
        headings = {"agent": "Person", "influence": "Influence", **RANGE}
        headings |= {"sooner": f"Within {found.sooner}", word: word.capitalize()}
        shares = dict.fromkeys(("influence", "low", "high", "sooner"), percent)
        table = self._table("influence", ranking.reset_index(), headings, shares)
        return table._replace(bars=bars(ranking["influence"], ranking["low"], ranking["high"]))

    def groups(self, table: pd.DataFrame) -> Table:
        word = self.found.group_word
        headings = {word: word.capitalize(), "size": "People"}
        headings |= {"influence": "Influence", "agent": "Led by"}
        return self._table("communities", table, headings, {"influence": percent})

    def ties(self, name: str, ties: pd.DataFrame) -> Table:
        headings = {**ENDS, "weight": "Weight", **RANGE, "delay": "Delay", "probability": "Sure"}
        ties = ties.drop(columns=[] if self.found.weighed else ["probability"])
        chance = {"probability": lambda chance: f"{min(whole_percent(chance), 99)}%"}
        return self._table(name, ties, headings, chance)

    def changes(self, edges: pd.DataFrame) -> Table:
        headings = {"time": "When", **ENDS, "before": "Before", "after": "After"}
        return self._table("changes", edges, headings, {})

    def check(self, errors: pd.Series) -> Table:
        table = errors.rename_axis("forecast").reset_index(name="error")
        return self._table("check", table, {"forecast": "Forecast", "error": "Error"}, {})

    def terms(self) -> Table:
        headings = {"agent": "Person", "term": "What", "value": "Value", **RANGE}
        styles: dict[str, Callable[[Any], str]] = dict.fromkeys(["value", *RANGE], number)
        styles["term"] = lambda term: TERMS.get(term, term)
        return self._table("terms", self.found.network.terms(), headings, styles)

    def models(self) -> Table:
        models = index_as_columns(self.found.network.models)
        headings = {key: str(key).replace("_", " ").capitalize() for key in models}
        ticks = dict.fromkeys(models.select_dtypes(bool), lambda yes: "yes" * yes)
        return self._table("models", models, headings, ticks | {"model": self.plain.text})

    def rules(self, plan: Plan) -> Table:
        aim, rules = Aim.of(plan), self.found.rules
        headings = {"rule": "Rule", "cost": aim.heading, **RANGE, "spent": "Spent"}
        styles = dict.fromkeys(["cost", *RANGE], aim.style)
        others = {"spent": number, "rule": self.plain.text}
        table = self._table("rules", rules.reset_index(), headings, styles | others)
        gain = rules["cost"].iloc[-1] - rules["cost"]
        return table._replace(bars=bars(gain, gain, gain))

    def budgets(self) -> Download:
        return download("budgets", self.found.curve.reset_index())

    def _table(
        self, name: str, frame: pd.DataFrame, headings: dict[str, str], styles: dict[str, Any]
    ) -> Table:
        """Leave out the intervals of a given network, which have no width."""
        frame = frame.drop(columns=[] if self.found.inferred else list(RANGE), errors="ignore")
        return page_table(name, frame, headings, self.found.people, styles)


def provenance(found: Contents) -> list[str]:
    """Say what was read, and what was done with it."""
    data, net = found.data, found.network
    if data is None:
        size = f"{counted(len(net.agents), 'person')} and {counted(len(found.likely), 'tie')}"
        return [f"The network has {size}, and follows {net.dynamics} dynamics.", *net.notes]
    first, last = (label(data.clock.label(time)) for time in (data.times.min(), data.times.max()))
    runs = f" in {counted(len(data.runs), 'run')}" * (len(data.runs) > 1)
    size = f"{counted(len(data.agents), 'person')} and {counted(len(data.times), 'round')}{runs}"
    notes = dict.fromkeys([*data.notes, *net.notes])
    return [f"The table has {size}, from {first} to {last}.", *notes]
