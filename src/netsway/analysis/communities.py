"""Groups of agents who listen mostly to each other."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.analysis.influence import influence_table
from netsway.analysis.partition import graph_modularity, partition
from netsway.arrays import Array, Indices
from netsway.data.names import listing, locate
from netsway.data.observations import AnyOpinions, as_observations
from netsway.errors import NetswayError, Option
from netsway.information.multi import multi_information
from netsway.information.samples import chosen, encode
from netsway.model.checks import require_network, whole_number
from netsway.model.network import Network

Labels: TypeAlias = pd.Series | dict[Hashable, Hashable] | Sequence[Hashable] | Array


def communities(net: Network, count: int | None = None) -> pd.Series:
    """Return each agent's community, numbered from 0, the largest first.

    Leiden raises the modularity of the ties in `net.edges()`, taken without direction. Negative
    ties keep their ends apart. An agent with no ties is a community of its own or, when `count`
    leaves no room for that, joins the largest.
    The result does not depend on the order of the agents.
    """
    graph = _undirected(net)
    count = None if count is None else _count(count, len(net.agents))
    # An order that follows from the ties, and from the names only where agents are alike.
    sizes = abs(graph) / np.abs(graph.data).max(initial=1e-300)
    strength = sizes.sum(axis=1)
    around = sizes @ strength
    order = np.lexsort((_name_ranks(net.agents), around.round(6), strength.round(6)))
    has_ties = np.diff(graph.indptr)[order] > 0
    tied, alone = order[has_ties], order[~has_ties]
    labels, found = np.zeros(len(order), np.int64), 0
    if len(tied):
        labels[tied] = partition(graph[tied][:, tied], count and min(count, len(tied)))
        found = labels.max() + 1
    own = len(alone) if count is None else count - found
    labels[alone] = np.bincount(labels[tied], minlength=1).argmax()
    labels[alone[:own]] = found + np.arange(own)
    return _by_size(labels, order, net.agents)


def seed_communities(
    data: AnyOpinions,
    count: int,
    *,
    delay: int = 1,
    at: int | None = None,
    radius: int | None = None,
) -> pd.Series:
    """Return communities straight from observations, by the method of Toupance and others.

    The `count` agents of highest multi-information (at `delay`) are the seeds. Every other agent
    joins the seed that tells most about it, over the delays from 1 to `radius`, which defaults to
    ln n / (2 ln ln n). A community's label is its seed's rank.
    """
    data = as_observations(data)
    size = len(data.agents)
    count = _count(count, size)
    if radius is None:
        radius = int(math.log(size) / math.log(math.log(size)) / 2) if size > 3 else 1
    reach = multi_information(data, delay, at=at).fillna(-1).round(12)
    seeds = np.lexsort((_name_ranks(data.agents), -reach))[:count]
    proximity = np.zeros((count, size))
    for lag in range(1, whole_number(radius, "radius") + 1):
        pairs = encode(*chosen(data, lag, at), "auto", None)
        proximity += np.nan_to_num([pairs.measure(slice(k, k + 1))[0] for k in seeds])
    labels = proximity.argmax(axis=0)
    labels[seeds] = np.arange(count)
    return pd.Series(labels, data.agents.rename("agent"), name="community")


def modularity(net: Network, labels: Labels, *, weighted: bool = True) -> float:
    """Return Newman's modularity of `labels` on the ties in `net.edges()`, without direction.

    Negative ties count as in Gómez, Jensen and Arenas (2009): against the part that holds them.
    """
    graph = _undirected(net)
    if not weighted:
        graph = graph.sign()
    return graph_modularity(graph, pd.factorize(_aligned(net, labels))[0])


@dataclass(frozen=True, eq=False)
class Communities:
    """`table` has each community's size, share of the influence, and leading agents."""

    table: pd.DataFrame
    modularity: float

    def __repr__(self) -> str:
        shown = self.table.head(10).assign(leaders=lambda table: table["leaders"].map(listing))
        head = f"{len(self.table):,} communities, modularity {self.modularity:.3f}"
        return f"{head}\n{shown.round(3).to_string()}"


def describe_communities(
    net: Network, labels: Labels | None = None, *, horizon: Any = None, leaders: int = 3
) -> Communities:
    """Summarise `labels`, by default those of `communities(net)`.

    A community's `leaders` are its members of highest `influence(net, horizon)`; among equals,
    those who are listened to most. Nobody who is `left_out` leads, nor anybody if influence is
    "absent".
    """
    labels = _aligned(net, communities(net) if labels is None else labels)
    leaders = whole_number(leaders, "leaders")
    share = influence_table(net, horizon)["influence"].reindex(net.agents).to_numpy()
    heard = abs(net.ties).sum(axis=0)
    order = np.lexsort((_name_ranks(net.agents), -heard.round(12), -share.round(12)))
    members = pd.DataFrame({"community": labels, "agent": net.agents.to_numpy(), "share": share})
    ranked, members = members.iloc[order[net.reachable[order]]], members.iloc[order]
    table = members.groupby("community").agg(size=("share", "size"), influence=("share", "sum"))
    first = ranked.groupby("community").head(0 if net.finding == "absent" else leaders)
    named = first.groupby("community")["agent"].agg(tuple)
    table["leaders"] = [named.get(label, ()) for label in table.index]
    return Communities(table, modularity(net, labels))


def agreement(labels: pd.Series, known: pd.Series) -> float:
    """Return the share of agents whose community is matched, one to one, with their known group."""
    from scipy.optimize import linear_sum_assignment

    table = pd.crosstab(labels, known).to_numpy()
    if not table.size:
        raise NetswayError("No agent has both a community and a known group. Check the names.")
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def _undirected(net: Network) -> csr_array:
    require_network(net, "communities")
    # A bare list is scaled for each listener, which says nothing of how close two agents are.
    ties = net.to_scipy().sign() if net.unweighted else net.to_scipy()
    return csr_array(ties + ties.T)


def _count(count: int, agents: int) -> int:
    if (count := whole_number(count, "count")) > agents:
        raise NetswayError(
            "{option} is more than the {size:,} agents. Give fewer.",
            kind="bad-option",
            option=Option("count", count),
            size=agents,
        )
    return count


def _name_ranks(agents: pd.Index) -> Indices:
    return pd.factorize(agents.map(str), sort=True)[0]


def _by_size(labels: Indices, order: Indices, agents: pd.Index) -> pd.Series:
    codes = np.empty_like(labels)
    codes[order] = pd.factorize(labels[order])[0]
    rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return pd.Series(rank[codes], agents.rename("agent"), name="community")


def _aligned(net: Network, labels: Labels) -> Array:
    """Return the labels as an array in the order of the agents."""
    given = pd.Series(labels)
    if isinstance(labels, pd.Series | dict):
        given.index = pd.Index(locate(net.agents, given.index, "labels"))
    if given.isna().any() or not given.index.sort_values().equals(pd.RangeIndex(len(net.agents))):
        raise NetswayError(f"labels must give one community to each of {len(net.agents):,} agents.")
    return given.sort_index().to_numpy()
