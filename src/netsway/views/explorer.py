"""What the page's script needs to draw the network, and the words around the drawing."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from netsway.views.contents import LIKELY, Contents
from netsway.views.network import (
    MOST_AGENTS,
    MOST_ARROWS,
    TOP_AGENTS,
    draw_graph,
    group_ranks,
    place_discs,
)
from netsway.views.style import PALETTE, colour, figure, svg
from netsway.views.tables import significant, whole_percent
from netsway.views.words import counted, percent

MOST_TIES = 40_000  # Held in the page, which must stay small enough to mail.
MOST_GROUPS = 30  # With more, the labels in the groups' drawing overlap.
MOST_AROUND = 40  # Neighbours in the ring around a person whose ties leave the drawing.
MOST_PLANNED = 100  # Of a large network, this many of the plan's people are drawn as well.


class LegendEntry(NamedTuple):
    colour: str
    name: str
    about: str
    group: int | None = None  # Its number in the script's data, if it is a single group.


class Explorer:
    """The drawing of `found`, in which the people numbered in `marks` stand out."""

    def __init__(self, found: Contents, marks: dict[int, str]) -> None:
        self.found, self.marks = found, marks
        everyone = found.ranking.index
        self.groups = pd.Series(np.nan, everyone) if found.groups is None else found.groups
        self.ranks = group_ranks(self.groups)
        # The script knows a group by its place here.
        self.codes, self.labels = pd.factorize(self.groups)
        self.ties = pd.concat([found.voices.assign(voice=1), found.ties.assign(voice=0)])
        sizes = found.standing.loc[found.people.agents]
        if len(sizes) > MOST_AGENTS:
            top = sizes.nlargest(TOP_AGENTS).index
            planned = sizes.index[sorted(marks)].difference(top, sort=False)[:MOST_PLANNED]
            sizes = sizes.loc[top.append(planned)]
        self.discs = place_discs(self.ties, sizes, self.ranks.loc[sizes.index].to_numpy())
        self.partial = len(sizes) < len(everyone)

    def data(self) -> dict[str, Any]:
        """Return the script's data. A person is known there by their number on the page."""
        found, people, count = self.found, self.found.people, len(self.found.people.agents)
        net, ties = found.network, self.ties
        source, target = (people.agents.get_indexer(ties[end]) for end in ("source", "target"))
        held = np.flatnonzero((source >= 0) & (target >= 0))[:MOST_TIES]
        shown = ties.iloc[held]
        columns = (
            source[held].tolist(),
            target[held].tolist(),
            significant(shown["weight"], 2),
            list(map(whole_percent, shown["probability"])),
            shown.reindex(columns=["delay"])["delay"].fillna(0).astype(int).tolist(),
            shown["voice"].tolist(),
        )
        shares = 100 * found.ranking["influence"].head(count).round(6)
        tints = self.ranks.groupby(self.codes).first()
        return {
            "names": people.names,
            "total": len(net.agents),
            "percent": significant(shares, 2) if found.ranked else None,
            "leftOut": dict(zip(people.numbers(net.left_out), net.left_out.values(), strict=True)),
            "group": self.codes[:count].tolist(),
            "groups": [
                (found.group_name(name), colour(tints[code]))
                for code, name in enumerate(self.labels)
            ],
            "grey": colour(-1),
            "weighed": found.weighed,
            "confirmed": found.ranked,
            "likely": 100 * LIKELY,
            "crowd": np.flatnonzero(pd.Series(net.openness, net.agents)[people.agents]).tolist(),
            "ties": list(zip(*columns, strict=True)),
            "sources": np.bincount(target[target >= 0], minlength=count).tolist(),
            "listeners": np.bincount(source[source >= 0], minlength=count).tolist(),
            "discs": [
                [number, *disc]
                for number, disc in zip(
                    people.numbers(self.discs.index),
                    self.discs.round(4).to_numpy().tolist(),
                    strict=True,
                )
            ],
            "mostArrows": MOST_ARROWS,
            "mostAround": MOST_AROUND,
            "marks": self.marks,
        }

    def caption(self) -> str:
        found, ties = self.found, self.ties
        among = ties[["source", "target"]].isin(set(self.discs.index)).all(axis=1).sum()
        within = f" within {found.sooner}" if found.sooner else ""
        sentences = [
            f"A larger disc has more influence{within}." * found.ranked,
            "An arrow points from a source to someone who listens to it." * bool(among),
            "None of these ties was confirmed." * bool(among and not found.ranked),
            "A dotted one is doubtful." * bool(among and len(found.doubtful)),
            "A magenta one pushes its listener the opposite way."
            * bool((ties["weight"] < 0).any()),
            "A dashed one acts after a delay." * ("delay" in ties),
            f"Drawn: {len(self.discs):,} of {len(found.ranking):,} people"
            f"{', the most influential first' * found.ranked}. Choose anyone to see them "
            f"among up to {MOST_AROUND} of their neighbours." * self.partial,
            f"Only the {MOST_ARROWS} strongest ties are drawn." * bool(among > MOST_ARROWS),
            "No tie was found between any two." * ties.empty,
            "People follow the crowd as a whole, in which only a loud speaker gets arrows."
            * found.crowd,
        ]
        return " ".join(filter(None, sentences))

    def group_table(self) -> pd.DataFrame:
        """Return the size, share of the influence and leader of each group of two or more."""
        found = self.found
        members = pd.DataFrame(
            {"rank": self.ranks, found.group_word: self.groups, "influence": found.standing}
        ).reset_index()
        members = members[members["rank"] >= 0]
        groups = members.sort_values("influence", ascending=False, kind="stable").groupby("rank")
        return groups.agg(
            **{found.group_word: (found.group_word, "first")},
            size=("agent", "size"),
            influence=("influence", "sum"),
            agent=("agent", "first"),
        ).reset_index(drop=True)

    def legend(self) -> list[LegendEntry]:
        found, table, entries = self.found, self.group_table(), []
        for rank, group, size, share, leader in table.head(len(PALETTE)).itertuples():
            about = counted(size, "person")
            if found.ranked:
                about += f", {percent(share)} of the influence, led by "
                about += found.people.sentence([leader])
            code = int(self.labels.get_loc(group))
            entries.append(LegendEntry(colour(rank), found.group_name(group), about, code))
        if len(rest := table.iloc[len(PALETTE) :]):
            others = counted(len(rest), f"other {found.group_word}")
            entries.append(LegendEntry(colour(-1), others, counted(rest["size"].sum(), "person")))
        if entries and (alone := int((self.ranks < 0).sum())):
            entries.append(LegendEntry(colour(-1), "On their own", counted(alone, "person")))
        return entries

    def group_map(self, salt: str) -> Markup:
        """Draw the largest groups, and the weight that flows between them."""
        ties, table = self.found.ties, self.group_table().head(MOST_GROUPS)
        ends = {end: ties[end].map(self.groups) for end in ("source", "target")}
        between = ties.assign(**ends, weight=ties["weight"].abs()).query("source != target")
        flows = between.groupby(["source", "target"], as_index=False)["weight"].sum()
        flows = flows.nlargest(3 * MOST_GROUPS, "weight")
        flows["probability"] = np.sqrt(flows["weight"] / flows["weight"].max())
        sizes = table.set_index(self.found.group_word)["size"]
        sheet, ax = figure(size=(4.6, 4.6))
        draw_graph(ax, flows, sizes, np.arange(len(sizes)), labels=MOST_GROUPS)
        return Markup(svg(sheet, salt))
