"""Turn the final fit into a `Network`, in the user's units and order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.bits import blocks
from netsway.data.observations import Observations
from netsway.inference.constants import WORTH_A_FORECAST
from netsway.inference.models import Model
from netsway.inference.search.features import driver_scales
from netsway.inference.search.fit import Draws, Fit, P
from netsway.inference.search.shortlist import delay_of, sign_of
from netsway.model.dynamics import dynamics_named
from netsway.model.filtering.motion import LAGS
from netsway.model.findings import COEFFICIENT_COLUMNS
from netsway.model.network import Network
from netsway.model.parameters import Drivers
from netsway.model.response import FreeResponse, response_interval
from netsway.model.uncertainty import INTERVAL, Uncertainty

_TEMPORARIES = 8  # Arrays as long as the shortlist, were its ties not taken in blocks.
_PERSONAL = 0.2  # People differ this much in how far they move, so few contacts settle nothing.


@dataclass(frozen=True, eq=False)
class Posterior(Generic[P]):
    """A finished fit. Arrays are in the panel's order, with the mean first and then each draw."""

    data: Observations
    panel: P
    model: Model
    fit: Fit[P]
    terms: Array  # [mean then draws, agent, term]

    @classmethod
    def of(
        cls, data: Observations, panel: P, model: Model, before: Fit[P], fit: Fit[P], errors: Matrix
    ) -> "Posterior[P]":
        """`fit` is the round after `before`. Each listener leans on the terms' common means, and
        `errors` are draws of how far those are off.
        """
        assert fit.draws is not None
        leaning = fit.draws.covariance / before.term_prior.variance[:, None]
        if (model.news or model.waves) and fit.likelihood.terms.named("faint"):
            # The news makes up for a faint pull, so that comes out of the anchor alone.
            leaning[:, :, -1] = 0
            leaning[:, 0, -1], leaning[:, -1, -1] = -1, 1
        terms = np.empty((len(errors) + 1, *fit.terms.shape))
        shifts = terms[1:].reshape(len(errors), fit.terms.size)
        np.matmul(errors, leaning.reshape(fit.terms.size, errors.shape[1]).T, out=shifts)
        terms[0] = fit.terms
        terms[1:] += fit.draws.terms
        return cls(data, panel, model, fit, terms)

    @property
    def draws(self) -> Draws:
        assert self.fit.draws is not None
        return self.fit.draws

    @cached_property
    def place(self) -> Indices:
        """Where each of the user's agents is in the panel."""
        return np.argsort(self.panel.order)

    def _by_user(self) -> tuple[Indices, Indices, Indices]:
        """Return the candidates, their listeners and their sources, all in the user's order."""
        listed, order = self.fit.shortlist, self.panel.order
        keys = order[listed.listener]
        keys *= len(order)
        keys += order[listed.source]
        ranked = keys.argsort()
        keys.sort()
        return ranked, *np.divmod(keys, len(order))

    @property
    def per_time(self) -> float:
        """The factor from a change in one period to the network's unit."""
        return 1 / self.data.period if dynamics_named(self.model.dynamics).continuous else 1.0

    def named(self, name: str) -> Array:
        """Return these terms as [term, mean then draws, agent]."""
        return self.terms.transpose(2, 0, 1)[self.fit.likelihood.terms.named(name)]

    @cached_property
    def _sizes(self) -> Matrix:
        """Rows of each weight's mean and interval, from a normal that is cut off at 0."""
        from scipy.special import ndtr, ndtri

        sizes = np.empty((3, len(self.fit.weight)))
        for part in blocks(sizes.shape[1], _TEMPORARIES):
            spread = np.sqrt(np.maximum(self.fit.variance[part], 1e-24))
            z = np.maximum(self.fit.weight[part] / spread, -5)
            above = ndtr(z)
            mean = z + np.exp(-z * z / 2) / (above * np.sqrt(2 * np.pi))
            ends = (z - ndtri(above * (1 - level)) for level in INTERVAL)
            sizes[:, part] = spread * np.array([mean, *ends])
        return sizes

    @cached_property
    def mean_sizes(self) -> Vector:
        """The size of each candidate's weight in the mean network."""
        fit, listed = self.fit, self.fit.shortlist
        mean, likely = fit.probability * self._sizes[0], fit.probability >= WORTH_A_FORECAST
        if not (total := fit.weight_prior.total):
            return mean * likely
        # Dropping the unlikely ties must not change a known rate, even where they are all it has.
        rate = listed.by_listener(fit.coefficient)
        spread_thin = (rate > total / 2) & (listed.by_listener(mean * likely) < rate / 2)
        mean *= likely | spread_thin[listed.listener]
        return mean * (rate / (listed.by_listener(mean) + 1e-300))[listed.listener]

    def heard(self, positive: Vector, negative: Vector) -> Matrix:
        """Sum each listener's ties' sizes, each times the source's value for a tie of that sign."""
        listed, ties = self.fit.shortlist, self.draws.ties
        values = np.array([positive, negative])
        mean = listed.by_listener(self.mean_sizes * values[listed.variant & 1, listed.source])
        own, lags = values[:, self.place], ties.shape[1] // len(mean)
        drawn = ties @ np.tile(own[0], lags)
        if self.model.opposed:
            drawn -= ties.minimum(0) @ np.tile(own.sum(axis=0), lags)
        return np.vstack([mean, drawn.reshape(-1, len(mean))[:, self.panel.order]])

    def network(self, terms: dict[str, Matrix], **rest: Any) -> Network:
        """Return the network with these uncertain `terms`. `rest` is in the user's order."""
        listed, lags = self._by_user(), (LAGS - 1) * self.model.delayed
        ties = self._mean_ties(*listed, lags)
        terms = {name: values.take(self.place, axis=1) for name, values in terms.items()}
        means = {name: values[0] for name, values in terms.items()}
        if dynamics_named(self.model.dynamics).shares:  # They cannot sum to more than the whole.
            own = [name for name in ("anchor", "openness") if name in means]
            total = self.fit.shortlist.by_listener(self.mean_sizes)[self.place]
            shrink = 1 / np.maximum(total + sum(means[name] for name in own), 1)
            ties.data *= np.repeat(shrink, np.diff(ties.indptr))
            means |= {name: means[name] * shrink for name in own}
        return Network(
            agents=self.data.agents,
            ties=ties,
            dynamics=self.model.dynamics,
            period=self.data.period,
            unit=self.data.clock.unit,
            topics=self.data.topics,
            uncertainty=self._uncertainty(
                *listed, lags, {name: v[1:] for name, v in terms.items()}
            ),
            **means | rest,
        )

    def _mean_ties(
        self, ranked: Indices, listener: Indices, source: Indices, lags: int
    ) -> csr_array:
        agents, held = len(self.place), (self.mean_sizes > 0)[ranked].nonzero()[0]
        variant = self.fit.shortlist.variant[ranked[held]]
        column = delay_of(variant) * agents + source[held]
        weights = self.mean_sizes[ranked[held]] * sign_of(variant) * self.per_time
        starts = listener[held].searchsorted(np.arange(agents + 1))
        ties = csr_array((weights, column, starts), (agents, (lags + 1) * agents))
        if lags or self.model.opposed:  # This sorts the columns, and sets two signs off.
            ties.sum_duplicates()
        return ties

    def _uncertainty(
        self, best: Indices, listener: Indices, source: Indices, lags: int, terms: dict[str, Matrix]
    ) -> Uncertainty:
        """Describe each tie by its likeliest variant, with the probability of any."""
        listed, probability, drawn = self.fit.shortlist, self.fit.probability, self.draws.ties
        if len(listed.pairs) < len(listed):
            first = np.lexsort((best, -probability[best], source, listener))
            first = first[np.diff(listed.pair[best[first]], prepend=-1) != 0]
            best, listener, source = best[first], listener[first], source[first]
            probability = listed.by_pair(probability)[listed.pair]
        sizes = self._sizes.take(best, axis=1)
        if self.model.opposed:
            negative = sign_of(listed.variant[best]) < 0
            sizes[:, negative] = -sizes[:, negative][[0, 2, 1]]
        weights = drawn.data
        if self.per_time != 1:
            sizes, weights = sizes * self.per_time, weights * self.per_time
        shape = drawn.shape[0], (lags + 1) * len(self.place)
        return Uncertainty(
            listener=listener,
            source=source,
            probability=np.minimum(probability[best], 1),
            weight=sizes[0],
            low=sizes[1],
            high=sizes[2],
            samples=csr_array((weights, drawn.indices, drawn.indptr), shape),
            terms=terms,
            delay=delay_of(listed.variant[best]) if lags else None,
            lags=lags,
        )

    def drivers(self, recorded: Matrix, scale: float) -> Drivers | None:
        """Return the drivers' effects. `scale` is the size of the panel's unit of opinion."""
        if not recorded.size:
            return None
        centre, spread = driver_scales(recorded)
        effects = self.named("driver")[:, :, self.place] * (scale / spread)[:, None, None]
        low, high = np.quantile(effects[:, 1:], INTERVAL, axis=1)
        names = self.data.driver_names or tuple(map(str, range(len(centre))))
        return Drivers(names, effects[:, 0], centre, low, high)

    def coefficients(self, labels: dict[str, list[str]]) -> pd.DataFrame | None:
        """List the terms of these names, which no forecast uses, under their labels."""
        tables = []
        for name, words in labels.items():
            for label, values in zip(words, self.named(name)[:, :, self.place], strict=False):
                columns = (
                    self.data.agents,
                    label,
                    values[0],
                    *np.quantile(values[1:], INTERVAL, axis=0),
                )
                tables.append(pd.DataFrame(dict(zip(COEFFICIENT_COLUMNS, columns, strict=True))))
        return pd.concat(tables, ignore_index=True) if tables else None


def followed_campaigns(data: Observations) -> Indices:
    """Return the campaigns whose effect a later sample can show."""
    if not len(spent := data.campaigns):
        return spent.row
    return np.flatnonzero(np.isin(spent.row, data.steps()) & spent.spend.any(axis=1))


def with_response(
    net: Network, data: Observations, share: float, error: float, free: FreeResponse | None = None
) -> Network:
    """Record how far contacts moved people, as a multiple of their spend, if the data show it."""
    spend = data.campaigns.spend[followed_campaigns(data)]
    if not (spend.size and error < 10):
        return net
    personal = _PERSONAL / float(np.count_nonzero(spend)) ** 0.5
    return net.replace(
        response=response_interval(share, error, personal),
        free_response=free and tuple(map(float, free._replace(personal=personal))),
        contact_size=float(spend.max()),
    )
