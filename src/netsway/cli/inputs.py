"""The flags that say how to read FILE: as opinions over time, or as an edge list."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from netsway.cli.options import flag, given, switch
from netsway.errors import NetswayError

if TYPE_CHECKING:
    from netsway.data.observations import Observations
    from netsway.data.ties import Ties

READING, GIVEN = "Reading the table", "A given network"
COLUMN_FLAGS = ("source", "target", "weight", "delay")


def pairs(items: list[str], name: str, example: str) -> list[tuple[str, str]]:
    """Split each NAME=VALUE of the flag `name`."""
    for item in items:
        if "=" not in item:
            raise NetswayError(f"{name} {item} has no '='. Write it like {name} {example}.")
    return [(key.strip(), value.strip()) for key, _, value in (i.partition("=") for i in items)]


@dataclass(frozen=True)
class Reading:
    time: Annotated[
        list[str] | None, flag(READING, "COLUMN", "The times or dates. Repeat to join two columns.")
    ] = None
    agent: Annotated[str | None, flag(READING, "COLUMN", "The column of names.")] = None
    opinion: Annotated[
        str | None, flag(READING, "COLUMN", "The opinions, or their columns' stem.")
    ] = None
    adopted: Annotated[
        str | None, flag(READING, "COLUMN", "When each agent adopted. Empty means not yet.")
    ] = None
    group: Annotated[
        str | None, flag(READING, "COLUMN", "Adopters' groups, which have their own trends.")
    ] = None
    choices: Annotated[
        bool, switch(READING, "--choices", "The answers are words without an order.")
    ] = False
    run: Annotated[str | None, flag(READING, "COLUMN", "Separates runs of one network.")] = None
    topic: Annotated[str | None, flag(READING, "COLUMN", "Separates topics.")] = None
    spend: Annotated[str | None, flag(READING, "COLUMN", "What past campaigns spent.")] = None
    drivers: Annotated[
        list[str] | None, flag(READING, "COLUMN", "A recorded outside cause. Repeat for more.")
    ] = None
    where: Annotated[
        list[str] | None, flag(READING, "COLUMN=VALUE", "Keep only these rows; != drops them.")
    ] = None
    values: Annotated[
        list[str] | None,
        flag(READING, "WORD=NUMBER", "Answers as numbers: yes=1,no=0,abstain=nan."),
    ] = None
    ignore: Annotated[
        list[str] | None, flag(READING, "COLUMN", "Leave this column out. Repeat for more.")
    ] = None
    date_format: Annotated[
        str | None, flag(READING, "ORDER", "day-first, month-first, year-first, numbers, or %b-%y.")
    ] = None
    decimal: Annotated[str | None, flag(READING, "MARK", "The decimal mark, . or ,")] = None
    every: Annotated[
        str | None, flag(READING, "TIME", "Pool the answers into steps this long, as '1 week'.")
    ] = None
    order: Annotated[
        list[str] | None, flag(READING, "WAVES", "Named waves in order of time: pre,mid,post.")
    ] = None
    layout: Annotated[
        str | None,
        flag(READING, "NAME", "long, wide, people, edges, pairs, matrix or nominations."),
    ] = None
    sheet: Annotated[
        str | None, flag(READING, "NAME", "A workbook's sheet, or a zipped table.")
    ] = None
    encoding: Annotated[str | None, flag(READING, "NAME", "The text's encoding, as cp1250.")] = None

    def keywords(self) -> dict[str, Any]:
        """Return the keywords of `read`."""
        keywords = given(self)
        if self.where:
            keywords["where"] = self.picked()
        if self.values:
            keywords["values"] = _meanings(self.values)
        if self.order and len(self.order) == 1:
            keywords["order"] = self.order[0].split(",")
        return keywords

    def under(self, dynamics: str | None) -> "Reading":
        """Return these flags, with the answers taken as words if the dynamics are about words."""
        from netsway.model.dynamics import DYNAMICS

        asked = DYNAMICS.get(dynamics or "")
        return replace(self, choices=True) if asked and asked.worded else self

    def picked(self) -> dict[str, list[str]]:
        """Return the values that --where asks of each column."""
        wanted: dict[str, list[str]] = {}
        for column, value in pairs(self.where or [], "--where", "group=1"):
            wanted.setdefault(column, []).append(value)
        return wanted

    def read(self, file: Path) -> "Observations":
        from netsway.data.read import read

        return read(file, **self.keywords())


def _meanings(values: list[str]) -> dict[str, float]:
    items = [part for v in values for part in (v.split(",") if v.count("=") > 1 else [v])]
    meanings = {}
    for word, number in pairs(items, "--values", "yes=1,no=0"):
        try:
            meanings[word] = float("nan" if number.lower() in ("", "missing", "none") else number)
        except ValueError:
            raise NetswayError(
                f"--values {word}={number}: {number} is no number. Give one, or nan for no answer."
            ) from None
    return meanings


@dataclass(frozen=True)
class EdgeList:
    source: Annotated[
        list[str] | None, flag(GIVEN, "COLUMN", "The influencer. Repeat for nominations.")
    ] = None
    target: Annotated[list[str] | None, flag(GIVEN, "COLUMN", "An edge list's listener.")] = None
    weight: Annotated[str | None, flag(GIVEN, "COLUMN", "The strength of a tie.")] = None
    reverse: Annotated[bool, switch(GIVEN, "--reverse", "The target influences the source.")] = (
        False
    )
    normalize: Annotated[
        bool, switch(GIVEN, "--normalize", "Scale each listener's weights to sum to 1.")
    ] = False
    no_normalize: Annotated[
        bool, switch(GIVEN, "--no-normalize", "Give each tie of an unweighted list the weight 1.")
    ] = False
    delay: Annotated[str | None, flag(GIVEN, "COLUMN", "A tie's delay, in steps.")] = None
    middle: Annotated[
        float | None, flag(GIVEN, "NUMBER", "Negative ties mirror their sources in this opinion.")
    ] = None
    scale: Annotated[float | None, flag(GIVEN, "NUMBER", "Multiply every weight by this.")] = None
    noise: Annotated[float | None, flag(GIVEN, "NUMBER", "The noise of the dynamics.")] = None
    anchor: Annotated[
        float | None, flag(GIVEN, "NUMBER", "Everyone's pull back to a private view.")
    ] = None
    view: Annotated[float | None, flag(GIVEN, "NUMBER", "That private view.")] = None
    base: Annotated[
        float | None, flag(GIVEN, "NUMBER", "The chance of adopting alone, in a period.")
    ] = None
    contagious: Annotated[
        int | None, flag(GIVEN, "N", "The periods for which an adopter passes it on.")
    ] = None
    fading: Annotated[
        float | None, flag(GIVEN, "NUMBER", "The share of their pull that lasts each period.")
    ] = None
    latency: Annotated[
        int | None, flag(GIVEN, "N", "The periods before an adopter begins to pass it on.")
    ] = None
    nodes: Annotated[
        Path | None, flag(GIVEN, "FILE", "A row for each agent: id, name, present opinion.")
    ] = None
    name: Annotated[str | None, flag(GIVEN, "COLUMN", "The column of names in --nodes.")] = None


EDGE_LIST_FLAGS = {part.name for part in fields(EdgeList)} - {"nodes", "name"}


def read_file(file: Path, reading: Reading, edge_list: EdgeList) -> "Observations | Ties":
    """Read FILE as what it holds. With a flag of an edge list, it has to be one."""
    from netsway.data.read import read_any
    from netsway.data.ties import read_ties

    flags = given(edge_list)
    columns = {name: flags[name] for name in COLUMN_FLAGS if name in flags}
    reader = read_ties if EDGE_LIST_FLAGS & flags.keys() else read_any
    reading = reading if reader is read_any else replace(reading, choices=False)
    return reader(file, **reading.keywords(), **columns)
