"""Turn the final fit into a `Network`, in the user's units and order."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Matrix, Vector
from netsway.data.observations import Observations
from netsway.inference.families.panel import Panel
from netsway.inference.search.fit import Fit
from netsway.model.network import Network
from netsway.model.uncertainty import INTERVAL, Uncertainty

_WORTH_A_FORECAST = 0.05  # Less likely ties are listed and drawn, but left out of the mean network.


def to_network(fit: Fit, panel: Any, data: Observations, notes: list[str]) -> Network:
    assert fit.draws is not None
    dynamics, order, listed, agents = (
        fit.rule.dynamics,
        panel.order,
        fit.shortlist,
        len(panel.order),
    )
    place, per_time = np.argsort(order), 1 / data.period if dynamics == "consensus" else 1.0
    weight, low, high = _positive_part(fit) * per_time
    listener, source = order[listed.listener], order[listed.source]
    kept = fit.probability >= _WORTH_A_FORECAST
    mean = fit.probability * weight
    if fit.weight_prior.total:  # Dropping the unlikely ties must not change a known rate.
        mean *= (
            per_time
            * listed.by_listener(fit.coefficient)
            / (listed.by_listener(mean * kept) + 1e-300)
        )[listed.listener]
    ties = csr_array((mean[kept], (listener[kept], source[kept])), (agents, agents))

    samples, term_draws = fit.draws
    samples = samples[(np.arange(len(term_draws))[:, None] * agents + place).ravel()]
    parts = (
        samples.data.astype(float) * per_time,
        order.astype(samples.indices.dtype)[samples.indices],
    )
    samples = csr_array((*parts, samples.indptr), samples.shape)
    values = np.concatenate([fit.terms[None], term_draws])[:, place]
    terms, views = _terms(fit, panel, values, place, per_time)
    vectors = {name: draws[0] for name, draws in terms.items()}
    if crowd := fit.rule.terms.named("crowd"):
        loudness = fit.rule.terms.parts[crowd[0]].loudness
        vectors["loudness"] = loudness[place]
        if loudness.min() < loudness.max():  # These are the chances of being the one speaker.
            speakers = order[np.random.default_rng(0).choice(agents, len(values), p=loudness)]
            terms["loudness"] = (speakers[:, None] == np.arange(agents)).astype(float)
    if isinstance(panel, Panel):
        vectors["noise"] = np.sqrt(fit.noise[place]) * panel.scale * panel.moving[place]
    if dynamics in ("degroot", "voter"):  # Shares of one step cannot sum to more than the whole.
        own = [name for name in ("anchor", "openness") if name in vectors]
        shrink = 1 / np.maximum(ties.sum(axis=1) + sum(vectors[name] for name in own), 1)
        ties.data *= np.repeat(shrink, np.diff(ties.indptr))
        vectors |= {name: vectors[name] * shrink for name in own}
    sort = np.argsort(listener * agents + source)
    uncertainty = Uncertainty(
        listener=listener[sort],
        source=source[sort],
        probability=fit.probability[sort],
        weight=weight[sort],
        low=low[sort],
        high=high[sort],
        samples=samples,
        terms={name: draws[1:] for name, draws in terms.items()},
    )
    return Network(
        agents=data.agents,
        ties=ties,
        dynamics=dynamics,
        period=data.period,
        unit=data.clock.unit,
        topics=data.topics,
        topic_views=views if data.topics is not None else None,
        uncertainty=uncertainty,
        notes=tuple(notes),
        **vectors,
    )


def _positive_part(fit: Fit) -> Matrix:
    """Return rows of each weight's mean and interval, from a normal that is cut off at 0."""
    from scipy.special import ndtr, ndtri

    spread = np.sqrt(np.maximum(fit.variance, 1e-24))
    z = np.maximum(fit.weight / spread, -5)
    above = ndtr(z)
    mean = z + np.exp(-z * z / 2) / (above * np.sqrt(2 * np.pi))
    return spread * np.array([mean, *(z - ndtri(above * (1 - level)) for level in INTERVAL)])


def _terms(
    fit: Fit, panel: Any, values: Array, place: Array, per_time: float
) -> tuple[dict[str, Matrix], Matrix | None]:
    """Name the coefficients [mean then draws, agent, term]. Also return the views by topic."""
    named, terms = fit.rule.terms.named, {}
    levels = np.moveaxis(values[:, :, named("level")], 2, 0)
    if fit.rule.dynamics == "logistic":
        return {"inertia": values[:, :, 0], "field": levels.mean(axis=0)}, levels[:, 0]
    if named("crowd"):
        terms["openness"] = np.maximum(values[:, :, named("crowd")[0]], 0) * per_time
    if not named("anchor"):
        return terms, None
    # An anchor of exactly 0 in a draw would hand all long-run influence to that agent.
    anchor = np.maximum(values[:, :, 0], values[1:, :, 0].std(axis=0) / 10)
    if (unseen := (panel.known == 0)[place]).any():
        # Nothing shows that they keep a nudge for longer than the usual listener does.
        pull = (
            fit.shortlist.by_listener(fit.coefficient)[place]
            + terms.get("openness", anchor * 0)[0] / per_time
        )
        usual = np.median((pull + anchor[0])[~unseen])
        anchor[:, unseen] = np.maximum(anchor, usual - pull)[:, unseen]
    views = _views(panel, levels, anchor)
    return terms | {"anchor": anchor * per_time, "view": views.mean(axis=0)}, views[:, 0]


def _views(panel: Any, levels: Array, anchor: Matrix) -> Vector:
    """Return the opinion that each anchor pulls toward, within the range of those seen."""
    offset = levels / np.maximum(anchor, 1e-9)
    if not isinstance(panel, Panel):
        return np.clip(0.5 + offset, 0, 1)
    lowest, highest = np.nanmin(panel.series), np.nanmax(panel.series)
    margin = (highest - lowest) / 2
    return panel.centre + panel.scale * np.clip(offset, lowest - margin, highest + margin)
