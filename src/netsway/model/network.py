"""The network: who listens to whom, the rule by which opinions move, and what one can ask of it."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Vector
from netsway.data.observations import Observations
from netsway.model import build, export, saved
from netsway.model.cascades.present import undated_state
from netsway.model.choices import forecast_words
from netsway.model.core import NetworkCore
from netsway.model.flow import Flow
from netsway.model.given import loaded
from netsway.model.holding import without_spillover
from netsway.model.state import by_topic, present

if TYPE_CHECKING:
    import networkx as nx


class Network(NetworkCore):
    """Agents, the ties between them, their `dynamics` and `parameters`, and the fit's `findings`.

    `ties` is [listener, source]; every exported matrix is [source, target]. Build one with
    `infer`, `load`, `from_edges`, `from_networkx` or `from_scipy`.
    """

    def edges(self, min_probability: float = 0.5) -> pd.DataFrame:
        """List the ties: `source` influences `target`.

        `low` and `high` span 90% of the weight, given that the tie exists. A weight may be
        negative, and `delay` appears where some tie has one. All else is in `terms`.
        """
        return export.edge_table(self, min_probability)

    def terms(self) -> pd.DataFrame:
        """List every coefficient that is no tie, with its 90% interval."""
        return export.term_table(self)

    def state(self, opinions: object) -> Vector:
        """Return the present state: opinions, those that delayed ties still carry, and pushes.

        From observations it is worked out from their history. Plain opinions are taken as exact,
        and as having held for long.
        """
        if isinstance(opinions, Observations):
            return present(self, opinions).state
        whole = self.complete(opinions)
        return undated_state(self, whole) if self.contagion else self.lift(whole)

    def forecast(self, opinions: object, horizon: object = None) -> pd.Series | pd.DataFrame:
        """Return the expected opinions `horizon` from now: one period by default, or `inf`.

        `opinions` may be a history, as `Observations`, a DataFrame or a path. It is screened, and
        its last sample is now. Otherwise an unknown opinion is taken to be the mean of the known
        ones. With topics, observations or a DataFrame of agents by topics give a DataFrame back.
        Under "choice", opinions are words, and the result is each agent's chance of each word.
        """
        opinions = loaded(self, opinions)
        time = self.period if horizon is None else self.span(horizon)
        if self.dynamics.worded:
            return forecast_words(self, opinions, time)
        if self.topics is not None and isinstance(opinions, pd.DataFrame):
            return pd.DataFrame(
                {key: self.topic(key).forecast(opinions[key], horizon) for key in opinions}
            )
        if isinstance(opinions, Observations) and opinions.topics is not None:
            return pd.DataFrame(
                {
                    key: net.forecast(opinions.select(runs).replace(topics=None), horizon)
                    for key, net, runs in by_topic(self, opinions)
                }
            )
        state = Flow(self).forward(self.state(opinions)[None], time)[0]
        return pd.Series(state[: len(self.agents)], index=self.agents, name="opinion")

    def without_spillover(self, opinions: object = None) -> Self:
        """Return the network in which a nudge fades as fast as here, but reaches nobody else.

        Ties and the crowd become a pull toward where the sources stand: at `opinions`, or by
        default where they come to rest.
        """
        return without_spillover(self, None if opinions is None else self.state(opinions))

    @classmethod
    def from_edges(cls, table: object, **options: Any) -> Self:
        """Build a network from a table or file in which `source` influences `target`.

        Options: `dynamics` ("consensus"); `agents`, for their order and for those without ties;
        `source`, `target`, `weight` and `delay`, to name the columns; `reverse`; `undirected`;
        `normalize`, to scale each listener's weights to sum to 1 (the default for a list without
        weights, and for `voter`); `scale`, a factor on every weight after that; `period` and
        `unit`; `middle`, in which negative ties mirror their sources; `levels`; `persistence`;
        and, as one number or one per agent, `noise`, `anchor`, `view`, `openness`, `loudness`,
        `field`, `inertia`, `shock_persistence`, `answer_noise` and `news`. Under "choice", `words`
        lists the choices.

        Under "adoption" a weight is the chance in a period that an adopter passes it on. `base` is
        the chance of adopting alone. An adopter passes it on for `contagious` periods (for ever by
        default; 1 gives the independent cascade), each `fading` times as strongly as the last.
        They begin `latency` periods late.
        """
        return build.from_edges(cls, table, **options)

    @classmethod
    def from_networkx(cls, graph: nx.Graph, **options: Any) -> Self:
        """Build a network in which an edge u → v means u influences v. Options as `from_edges`."""
        return build.from_networkx(cls, graph, **options)

    @classmethod
    def from_scipy(cls, matrix: object, **options: Any) -> Self:
        """Build a network from a matrix [source, target]. Options as `from_edges`."""
        return build.from_scipy(cls, matrix, **options)

    def to_scipy(self, min_probability: float = 0.5) -> csr_array:
        """Return the weights of `edges` as a matrix [source, target], in the order of `agents`."""
        return export.to_scipy(self, min_probability)

    def to_networkx(self, min_probability: float = 0.5) -> nx.DiGraph:
        """Return a DiGraph of all the agents, with their terms, and the ties of `edges`."""
        return export.to_networkx(self, min_probability)

    def to_graphml(self, path: str | PathLike[str], min_probability: float = 0.5) -> None:
        """Write the graph of `to_networkx` as GraphML."""
        from netsway.model.graphml import to_graphml

        to_graphml(self, path, min_probability)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole network to a file that `load` reads. Its usual suffix is `.netsway`."""
        saved.save(self, path)


def load(path: str | PathLike[str]) -> Network:
    """Read a network that `Network.save` wrote. Nothing in the file is ever run."""
    return saved.read_network(Network, path)
