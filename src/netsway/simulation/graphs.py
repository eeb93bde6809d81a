"""Random graphs, each a sparse matrix [source, target] with its agents in shuffled order."""

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices
from netsway.errors import NetswayError
from netsway.model.checks import positive_number, whole_number

Seed = int | np.random.Generator | None

# The control paper's largest graph. At 1,000 agents, those that pass its check have lost only 4%
# of their arcs, and the draws that it takes keep growing.
_MOST_REDRAWN = 240


def barabasi_albert(agents: int, links: int = 2, seed: Seed = 0) -> csr_array:
    """Grow an undirected graph from a star: each newcomer links to `links` others, by degree."""
    rng = np.random.default_rng(seed)
    links = whole_number(links, "links")
    agents = whole_number(agents, "agents", links + 1)
    newcomer = np.concatenate(
        [np.arange(1, links + 1), np.repeat(np.arange(links + 1, agents), links)]
    )
    # Choosing by degree is choosing one end of an earlier link.
    earlier_ends = 2 * links * (newcomer - links)
    # The opening star's links end at agent 0, who stands after the last newcomer.
    choice, redo = np.full(len(newcomer), 2 * len(newcomer)), np.arange(links, len(newcomer))
    while True:
        choice[redo] = rng.integers(earlier_ends[redo])
        chosen = _chosen_agents(np.append(newcomer, 0), choice)
        picks = chosen.reshape(-1, links)
        repeated = np.zeros(picks.shape, bool)
        for k in range(1, links):
            repeated[1:, k] = (picks[1:, :k] == picks[1:, k, None]).any(axis=1)
        redo = np.flatnonzero(repeated)
        if not len(redo):
            return _undirected(newcomer, chosen, agents, rng)


def bollobas_riordan(agents: int, links: int = 2, seed: Seed = 0) -> csr_array:
    """Return Bollobás and Riordan's scale-free graph, without its loops and repeated links.

    It grows a graph with one link per node, which may be a loop, and merges each `links` nodes.
    """
    rng = np.random.default_rng(seed)
    agents, links = whole_number(agents, "agents"), whole_number(links, "links")
    node = np.arange(agents * links)
    chosen = _chosen_agents(node, rng.integers(2 * node + 1))
    return _undirected(node // links, chosen // links, agents, rng)


def pruned_barabasi_albert(
    agents: int, links: int = 2, seed: Seed = 0, *, keep_tree: bool = False
) -> csr_array:
    """Drop up to half the arcs of a Barabási-Albert graph; some agent still reaches everyone.

    The number dropped is uniform, and a graph in which nobody reaches everyone is drawn again.
    That favours light pruning, the more so the larger the graph. With `keep_tree`, and always past
    240 agents, the arcs of a random spanning tree from a random root are spared instead.
    """
    rng = np.random.default_rng(seed)
    while True:
        graph = barabasi_albert(agents, links, rng)
        spared = keep_tree or agents > _MOST_REDRAWN
        exposed = _arcs_off_a_tree(graph, rng) if spared else np.arange(graph.nnz)
        graph.data[rng.choice(exposed, rng.integers(graph.nnz // 2 + 1), replace=False)] = 0
        graph.eliminate_zeros()
        if spared or _has_root(graph):
            return graph


def planted_groups(
    agents: int, groups: int, inside: float = 6, outside: float = 1, seed: Seed = 0
) -> tuple[csr_array, Indices]:
    """Return an undirected graph of equal groups, and each agent's group.

    An agent has about `inside` links within its group and `outside` links beyond it.
    """
    rng = np.random.default_rng(seed)
    groups = whole_number(groups, "groups", 2)
    agents = whole_number(agents, "agents", 2 * groups)
    within = round(agents * positive_number(inside, "inside") / 2)
    across = round(agents * positive_number(outside, "outside") / 2) if outside else 0
    # Before the shuffle, agent k is in group k % groups.
    one = rng.integers(agents, size=within + across)
    group = (one + np.append(np.zeros(within, int), rng.integers(1, groups, across))) % groups
    other = group + groups * rng.integers((agents - group - 1) // groups + 1)
    place = rng.permutation(agents)
    return _undirected(place[one], place[other], agents), np.argsort(place) % groups


def one_way_random(agents: int, sources: int = 3, spread: float = 10, seed: Seed = 0) -> csr_array:
    """Return a directed graph with no hubs and no returned ties, and about `sources` per agent.

    Weights are log-uniform from 1 / `spread` to 1.
    """
    rng = np.random.default_rng(seed)
    agents, sources = whole_number(agents, "agents", 2), whole_number(sources, "sources")
    pairs = agents * (agents - 1) // 2
    if agents * sources > pairs:
        raise NetswayError(
            f"{agents} agents cannot each have {sources} sources without returning a tie. "
            f"Give at least {2 * sources + 1} agents."
        )
    pair = rng.choice(pairs, agents * sources, replace=False)
    high = ((1 + np.sqrt(1 + 8 * pair)) // 2).astype(np.int64)
    low = pair - high * (high - 1) // 2
    ends = np.where(rng.random(len(pair)) < 0.5, (high, low), (low, high))
    weights = positive_number(spread, "spread") ** -rng.random(len(pair))
    return csr_array((weights, tuple(ends)), shape=(agents, agents))


def _arcs_off_a_tree(graph: csr_array, rng: np.random.Generator) -> Indices:
    """Return the positions of the arcs outside a random spanning tree, directed from its root."""
    from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

    lengths = graph.copy()
    lengths.data += rng.random(graph.nnz)
    root = rng.integers(graph.shape[0])
    parent = breadth_first_order(minimum_spanning_tree(lengths), root, False)[1]
    source, target = graph.tocoo().coords
    return np.flatnonzero(parent[target] != source)


def _has_root(graph: csr_array) -> bool:
    """Whether just one strong component has no arc into it: the Laplacian then has a single 0."""
    from scipy.sparse.csgraph import connected_components

    count, component = connected_components(graph, connection="strong")
    source, target = component[np.array(graph.tocoo().coords)]
    return bool(count - len(np.unique(target[source != target])) == 1)


def _chosen_agents(newcomer: Array, choice: Array) -> Array:
    """Resolve each link's choice of an earlier end: 2k is link k's newcomer, 2k + 1 its choice."""
    choice = choice.copy()
    while len(open_ends := np.flatnonzero(choice & 1)):
        choice[open_ends] = choice[choice[open_ends] // 2]
    return newcomer[choice // 2]


def _undirected(
    one: Array, other: Array, agents: int, shuffle: np.random.Generator | None = None
) -> csr_array:
    ends = np.array([one, other], np.int32)[:, one != other]
    if shuffle is not None:
        ends = shuffle.permutation(agents).astype(np.int32)[ends]
    graph = csr_array((np.ones(ends.size), (ends.ravel(), ends[::-1].ravel())), (agents, agents))
    graph.data[:] = 1
    return graph
