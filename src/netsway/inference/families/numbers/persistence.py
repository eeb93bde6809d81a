"""How much of an opinion lasts a step, on a panel so short that noise may pass for forgetting.

Noise lowers the correlation at every lag alike, and an anchor lowers it more with each. Beside
levels that each rest on a few answers, the two lie on a curved ridge that a Gauss-Newton step
cannot follow. So their posterior is sampled, from the exact likelihood of all people together.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.constants import NOISIEST
from netsway.inference.families.numbers.likelihood import NumberFit, NumberLikelihood
from netsway.inference.families.numbers.own_series import OwnSeries, Process
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.model.dynamics import dynamics_named
from netsway.model.network import Network

_PARTICLES, _MOVES = 512, 4  # The chance of noise then errs by about 0.05.
_NO_ANCHOR = 0.05  # The prior chance of that: an optional part's, since long panels need a reason.
_SLOWEST = 1 - 1e-4  # What is kept with no anchor. At 1, opinions have no variance at rest.


@dataclass(frozen=True, eq=False)
class Persistence:
    """Draws from the posterior."""

    kept: Vector  # Over one period.
    noise: Vector  # Its share of a surprise, beyond rounding.

    @classmethod
    def of(cls, panel: NumberPanel, seed: int) -> "Persistence | None":
        if (series := OwnSeries.of(panel)) is None:
            return None
        step = np.diff(panel.levels).mean() if len(panel.levels) else 0.0
        rounding = min(step**2 / 12 / series.change, NOISIEST)
        places = _tempered(
            lambda places: series.log_likelihood(_process(places, series, rounding)),
            np.random.default_rng(seed),
        )
        return cls(*_kept_and_noise(places))

    @property
    def noisy(self) -> bool:
        """Whether noise is likelier than none."""
        return bool(np.mean(self.noise > 0) > 0.5)

    def imposed(self, panel: NumberPanel, start: NumberFit) -> tuple[NumberFit, list[int]]:
        """Return a noisy fit's `start` at the posterior mean, and the terms that this settles.

        The anchor stays free where another term shares in how long an opinion lasts.
        """
        likelihood, mean = start.likelihood, start.term_prior.mean.copy()
        assert isinstance(likelihood, NumberLikelihood)
        model, named = likelihood.model, likelihood.terms.named
        mean[named("anchor")] = _pull(self.kept.mean(), dynamics_named(model.dynamics).continuous)
        mean[named("noise")] = self.noise.mean()
        held = named("noise") + ([] if named("crowd") or model.news else named("anchor"))
        start.terms[:, held] = mean[held]
        prior = replace(start.term_prior, mean=mean)
        return likelihood.follow(panel, start.replace(term_prior=prior)), held

    def with_doubtful_response(self, fit: NumberFit) -> NumberFit:
        """The next answer shows only what a contact did times the share of it that was kept."""
        assert isinstance(fit.likelihood, NumberLikelihood)
        response = fit.likelihood.response.blurred(self.kept.std() / self.kept.mean())
        return fit.replace(likelihood=replace(fit.likelihood, response=response))

    def widened(self, net: Network, panel: NumberPanel, seed: int) -> Network:
        """Return `net` with each draw's pulls scaled, so that together they span this posterior."""
        assert net.uncertainty is not None
        terms, count = dict(net.uncertainty.terms), net.uncertainty.count
        places = (np.random.default_rng(seed).permutation(count) + 0.5) / count
        wanted = _pull(np.quantile(self.kept, places), net.dynamics.continuous)
        names = [name for name in ("anchor", "openness") if name in terms]
        pulls = sum(terms[name] for name in names) * (net.period if net.dynamics.continuous else 1)
        factor = wanted[:, None] / np.maximum(np.mean(pulls, axis=1, keepdims=True), 1e-9)
        if not net.dynamics.continuous:
            factor = np.minimum(factor, 1 / np.maximum(pulls, 1e-9))
        terms |= {name: terms[name] * factor for name in names}
        # A weak anchor's view may lie far out. The added pull is toward the person's usual answer.
        usual = panel.centre + panel.scale * panel.means[np.argsort(panel.order)]
        terms["view"] = usual + (terms["view"] - usual) / np.maximum(factor, 1)
        return net.replace(uncertainty=replace(net.uncertainty, terms=terms))


def _pull(kept: Array, continuous: bool) -> Array:
    """Return the sum of a person's pulls in one period, under which they keep this much."""
    return -np.log(np.maximum(kept, 1 - _SLOWEST)) if continuous else 1 - kept


def _kept_and_noise(places: Matrix) -> tuple[Vector, Vector]:
    """Map the unit cube onto their priors. Both are uniform, but half of the noise's is at 0."""
    kept = np.minimum((1 - places[0]) / (1 - _NO_ANCHOR), _SLOWEST)
    return kept, NOISIEST * np.maximum(2 * places[1] - 1, 0)


def _process(places: Matrix, series: OwnSeries, rounding: float) -> Process:
    """Return the variances at these places of the cube, in halves of the mean squared change.

    At even odds a run starts at rest, or else levels may lie anywhere.
    """
    (kept, noise), (start, slope, scatter) = _kept_and_noise(places), places[2:]
    shock = (1 - noise) * (1 - kept**2 * noise)  # As in `passes.variances`.
    answer = rounding + (1 - rounding) * noise / (noise + shock / (1 + kept))
    # First answers show this variance well, so its prior need only be wide around theirs.
    start = np.maximum(series.first / series.change - answer, 0.1) * 4 ** (2 * start - 1)
    lasting, resting = np.maximum(1 - (1 - answer) / (1 - kept) / start, 1e-6), slope < 0.5
    slope = np.where(resting, lasting, 3 * (slope - 0.5))  # Of the level on the first opinion.
    anywhere = slope**2 * start + 2 * scatter**2 * series.square / series.change
    level = np.where(resting, lasting * start, anywhere + 1e-12)
    return Process(
        kept=kept,
        shock=(1 - answer) * (1 + kept),
        answer=answer,
        level=level,
        slope=slope * start / level,
        scatter=start * (1 - slope**2 * start / level),
    )


def _tempered(log_likelihood: Callable[[Matrix], Vector], rng: np.random.Generator) -> Matrix:
    """Sample the posterior of a uniform prior on the cube, by sequential Monte Carlo.

    Each stage adds as much of the likelihood as leaves half the particles effective (Del Moral et
    al. 2006). They move by differences of two others, which lie along the ridge (ter Braak 2006).
    """
    places, left = rng.random((5, _PARTICLES)), 1.0
    logs = log_likelihood(places)
    while left:
        steps = left * 0.7 ** np.arange(50)
        weights = np.exp(np.outer(steps, logs - logs.max()))
        enough = weights.sum(axis=1) ** 2 > np.vecdot(weights, weights) * _PARTICLES / 2
        stage = enough.argmax() if enough.any() else -1
        chances, left = weights[stage].cumsum(), left - steps[stage]
        picked = chances.searchsorted((np.arange(_PARTICLES) + 0.5) / _PARTICLES * chances[-1])
        places, logs = places[:, picked], logs[picked]
        for _ in range(_MOVES):
            one, other = places[:, rng.integers(_PARTICLES, size=(2, _PARTICLES))].swapaxes(0, 1)
            # Half of the coordinates move, since some are free while others are held tight.
            moving = rng.random(places.shape) < 0.5
            tried = (places + (one - other) * moving * rng.random(_PARTICLES)) % 1
            new = log_likelihood(tried)
            better = (1 - left) * (new - logs) > -rng.exponential(size=_PARTICLES)
            places, logs = np.where(better, tried, places), np.where(better, new, logs)
    return places
