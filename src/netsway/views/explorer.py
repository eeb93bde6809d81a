"""The report's picture of the network, and what its search box knows."""

from typing import Any

import numpy as np
import pandas as pd

from netsway.views.contents import Contents
from netsway.views.network import EDGE, MOST_ARROWS, draw_graph, draw_network
from netsway.views.style import PALETTE, colour, figure, svg
from netsway.views.tables import short, significant
from netsway.views.words import counted, label, percent

MOST_AGENTS = 20_000
MOST_TIES = 40_000
MOST_NAME_BYTES = 400_000
MOST_COMMUNITIES = 30
FEW = 10


def searchable(found: Contents) -> pd.Index:
    """Return the agents that the page has room for, the most influential first."""
    agents = found.ranking.index[:MOST_AGENTS]
    sizes = np.cumsum([len(short(label(agent)).encode()) for agent in agents])
    return agents[sizes <= MOST_NAME_BYTES]


def explorer_data(found: Contents, agents: pd.Index) -> dict[str, Any]:
    """Return what the page's script needs. An agent is known there by its place in `agents`."""
    ties, ranking = pd.concat([found.voices, found.ties]), found.ranking.head(len(agents))
    source, target = (agents.get_indexer(ties[end]) for end in ("source", "target"))
    held = np.flatnonzero((source >= 0) & (target >= 0))[:MOST_TIES]
    openness = pd.Series(found.network.openness, found.network.agents)
    weight, chance = (significant(ties[key].iloc[held], 2) for key in ("weight", "probability"))
    delay = ties.reindex(columns=["delay"])["delay"].fillna(0).iloc[held].tolist()
    left_out = found.network.left_out
    places = agents.get_indexer(list(left_out)).tolist()
    return {
        "names": [short(label(agent)) for agent in agents],
        "percent": significant(100 * ranking["influence"].round(6), 2) if found.ranked else None,
        "leftOut": dict(zip(places, left_out.values(), strict=True)),
        "community": ranking["community"].tolist(),
        "inferred": found.inferred,
        "crowd": np.flatnonzero(openness.loc[agents] > 0).tolist(),
        "ties": list(
            zip(source[held].tolist(), target[held].tolist(), weight, chance, delay, strict=True)
        ),
        "sources": np.bincount(target[target >= 0], minlength=len(agents)).tolist(),
        "listeners": np.bincount(source[source >= 0], minlength=len(agents)).tolist(),
    }


def network_map(found: Contents, agents: pd.Index) -> dict[str, Any]:
    """Return the drawing, the discs to click on, a caption and a legend."""
    ranking = found.ranking
    sheet, ax = figure(size=(4, 4) if len(ranking) <= FEW else (6.2, 6.2))
    sheet.set_layout_engine("none")
    ax.set_position((0, 0, 1, 1))  # The script's overlay relies on the axes filling the figure.
    grouped = ranking["community"].where(ranking["community"] > 0)
    labels = 45 if len(ranking) <= 45 else 12 * found.ranked
    discs = draw_network(ax, found.network, groups=grouped, sizes=found.standing, labels=labels)
    discs = discs.assign(
        agent=agents.get_indexer(discs.index),
        colour=[colour(rank - 1) for rank in ranking.loc[discs.index, "community"]],
    )
    ties = pd.concat([found.voices, found.ties])
    among = ties[["source", "target"]].isin(set(discs.index)).all(axis=1).sum()

    within = f" within {found.sooner}" if found.sooner else ""
    caption = [
        "Colours are communities." * bool(grouped.count()),
        f"A larger disc has more influence{within}." * found.ranked,
        "An arrow points from a source to someone who listens to it." * bool(among),
        "None of these ties was confirmed." * bool(among and not found.ranked),
        "A magenta one pushes its listener the opposite way." * bool((ties["weight"] < 0).any()),
        "A dashed one acts after a delay." * ("delay" in ties),
        "The fainter it is, the more doubtful." * bool(among and found.inferred),
        f"Drawn: {'the top ' * found.ranked}{len(discs):,} of {len(ranking):,} agents."
        * (len(discs) < len(ranking)),
        f"Only the {MOST_ARROWS} strongest ties are drawn." * bool(among > MOST_ARROWS),
        "No tie was found between any two." * ties.empty,
        "People follow the crowd as a whole, in which only a loud speaker gets arrows."
        * found.crowd,
    ]
    return {
        "svg": svg(sheet, "network"),
        "edge": EDGE,
        "few": len(ranking) <= FEW,
        "discs": list(discs[discs["agent"] >= 0].round(4).itertuples()),
        "caption": " ".join(filter(None, caption)),
        "legend": _legend(community_table(found), grouped.isna().sum()) if found.ranked else [],
        "communities": _community_map(found)
        if len(discs) < len(ranking) and grouped.count()
        else None,
    }


def community_table(found: Contents) -> pd.DataFrame:
    """Return each community's size, share of the influence, and leading member."""
    ranking = found.ranking.assign(influence=found.standing).query("community > 0").reset_index()
    groups = ranking.sort_values("influence", ascending=False, kind="stable").groupby("community")
    table = {
        "size": groups.size(),
        "influence": groups["influence"].sum(),
        "agent": groups["agent"].first(),
    }
    return pd.DataFrame(table).reset_index()


def _legend(table: pd.DataFrame, alone: int) -> list[tuple[str, str, str]]:
    entries = [
        (
            colour(row.community - 1),
            f"Community {row.community}",
            f"{counted(row.size, 'agent')}, {percent(row.influence)} of the influence. "
            f"Led by {short(label(row.agent))}.",
        )
        for row in table.head(len(PALETTE)).itertuples()
    ]
    if len(rest := table.iloc[len(PALETTE) :]):
        members = f"{counted(rest['size'].sum(), 'agent')}."
        entries.append((colour(-1), counted(len(rest), "other community"), members))
    if alone:
        entries.append((colour(-1), "In no community", f"{counted(alone, 'agent')}."))
    return entries


def _community_map(found: Contents) -> str:
    community = found.ranking.query("community > 0")["community"]
    ends = {end: found.ties[end].map(community) for end in ("source", "target")}
    between = found.ties.assign(**ends, weight=found.ties["weight"].abs()).query("source != target")
    flows = between.groupby(["source", "target"], as_index=False)["weight"].sum()
    flows = flows.nlargest(3 * MOST_COMMUNITIES, "weight")
    flows["probability"] = np.sqrt(flows["weight"] / flows["weight"].max())
    sizes = community.value_counts().sort_index().head(MOST_COMMUNITIES)
    sheet, ax = figure(size=(4.6, 4.6))
    draw_graph(ax, flows, sizes, sizes.index.to_numpy() - 1, labels=MOST_COMMUNITIES)
    return svg(sheet, "communities")
