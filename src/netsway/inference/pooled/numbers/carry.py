"""Put a pooled pull, with its uncertainty, on the ties of a place that has no history."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, kron
from scipy.special import ndtri

from netsway.arrays import Vector
from netsway.data.observations import Observations
from netsway.errors import Message
from netsway.inference.pooled.estimates import Estimate, PooledFit, critical
from netsway.inference.pooled.numbers.dynamic import ANCHOR, NOISE, SHOCK
from netsway.model.network import Network
from netsway.model.parameters import Answers
from netsway.model.structure import row_sums, scaled_rows
from netsway.model.uncertainty import INTERVAL, Uncertainty

_BATCH, _BATCHES, _MOST_WEIGHTS = 32, 4, 5_000_000  # A plan takes the first batch of draws.
_WEAKEST = 0.05  # A weaker anchor would put its level anywhere.
_NO_ANCHOR = Message(
    "This study could not measure how fast a nudge fades, so here none does. Look only a few "
    "waves ahead.",
    "no-anchor",
)


def carried(
    fit: PooledFit, shares: Network, opinions: object, data: Observations, seed: int
) -> Network:
    """Each person's level is their opinion, or without one the study's mean answer."""
    size, ties = len(shares.agents), shares.ties
    rng, middles = np.random.default_rng(seed), ndtri((np.arange(_BATCH) + 0.5) / _BATCH)
    batches = int(np.clip(_MOST_WEIGHTS // (_BATCH * (ties.nnz + size)), 1, _BATCHES))
    first, second = rng.permuted(np.tile(middles, (2, batches, 1)), axis=2).reshape(2, -1)
    pull, pulls = float(np.clip(fit.pulls[0].value, 0, 1)), _drawn(fit.pulls[0], first)
    anchor, anchors = 0.0, np.zeros(len(pulls))
    if measured := ANCHOR in fit.terms:
        assert fit.correlation is not None
        shared = fit.correlation[0, 1 + list(fit.terms).index(ANCHOR)]
        scores = shared * first + np.sqrt(1 - shared**2) * second
        anchor = float(np.clip(fit.terms[ANCHOR].value, 0, 1 - pull))
        anchors = np.minimum(_drawn(fit.terms[ANCHOR], scores), 1 - pulls)
    uncertainty = replace(
        on_every_tie(ties, pull, _drawn(fit.pulls[0], ndtri(np.array(INTERVAL))), pulls),
        terms={"anchor": np.repeat(anchors[:, None], size, axis=1)},
    )
    spread = {name: np.sqrt(fit.terms[name].value) for name in (SHOCK, NOISE) if name in fit.terms}
    numbers = measured and not data.binary
    net = Network(
        agents=shares.agents,
        ties=pull * ties,
        dynamics="voter" if data.binary else "degroot",
        period=data.period,
        unit=data.clock.unit,
        anchor=anchor,
        view=np.nanmean(data.values),
        noise=spread[SHOCK] if numbers else 0.0,
        answers=Answers(np.full(size, spread[NOISE])) if numbers else None,
        uncertainty=uncertainty,
        notes=() if measured else (_NO_ANCHOR,),
    )
    return net if opinions is None else net.replace(view=net.complete(opinions))


def on_every_tie(shares: csr_array, pull: float, interval: Vector, draws: Vector) -> Uncertainty:
    """Return the uncertainty of sure ties whose weights are their `shares` of one pull."""
    listed = shares.tocoo()
    return Uncertainty(
        listener=listed.row.astype(np.int64),
        source=listed.col.astype(np.int64),
        probability=np.ones(shares.nnz),
        weight=pull * listed.data,
        low=interval[0] * listed.data,
        high=interval[1] * listed.data,
        samples=csr_array(kron(draws[:, None], shares, format="csr")),
    )


def thinned(net: Network, chances: Vector, seed: int) -> Network:
    """Let each tie of a carried network exist with its chance, and keep its mean weight."""
    posterior, size = net.uncertainty, len(net.agents)
    assert posterior is not None
    drawn, ends = posterior.samples.tocoo(), (posterior.listener, posterior.source)
    chance = csr_array((chances, ends), (size, size))[drawn.row % size, drawn.col]
    kept = np.random.default_rng(seed).random(drawn.nnz) < chance
    cells = drawn.row[kept], drawn.col[kept]
    samples = csr_array((drawn.data[kept] / chance[kept], cells), drawn.shape)
    room = 1 - posterior.terms["anchor"].ravel()  # A listener's shares cannot exceed the whole.
    samples = scaled_rows(samples, room / np.maximum(row_sums(samples), room + 1e-300))
    sizes = {
        name: np.minimum(getattr(posterior, name) / np.maximum(chances, 1e-300), 1)
        for name in ("weight", "low", "high")
    }
    return net.replace(
        uncertainty=replace(posterior, probability=chances, samples=samples, **sizes)
    )


def at_rest(net: Network, data: Observations) -> Network:
    """Give each person the level at which everyone's mean answers would stay as they are."""
    topic, views = data.run_topic[data.run_of(np.arange(len(data.values)))], []
    for answers in (data.values[topic == k].astype(float) for k in range(topic.max() + 1)):
        known = ~np.isnan(answers)
        counts, middle = known.sum(axis=0), np.nanmean(answers) if known.any() else net.view[0]
        means = np.where(counts, np.nansum(answers, axis=0) / np.maximum(counts, 1), middle)
        pulled = net.ties @ means - net.attention * means
        views.append(means - pulled / np.maximum(net.anchor, _WEAKEST))
    levels = np.clip(views, 0, 1) if data.binary else np.array(views)
    by_topic = None if data.topics is None else levels
    return net.replace(view=levels.mean(axis=0), topics=data.topics, topic_views=by_topic)


def _drawn(estimate: Estimate, scores: Vector) -> Vector:
    """Return the shares at these normal scores, with each side as wide as the interval's."""
    value, low, high, _ = estimate
    return np.clip(
        value + scores * np.where(scores < 0, value - low, high - value) / critical(), 0, 1
    )
