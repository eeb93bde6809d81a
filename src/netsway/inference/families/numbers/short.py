"""The models of numbers on a panel with so few steps that no one person's series shows noise.

Without ties, people's anchors and noise have one sampled posterior. It decides whether answers
are noisy, gives the fit its common values, and sets the spread of the draws.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from netsway.inference.constants import PART
from netsway.inference.families.numbers.family import NumberFamily
from netsway.inference.families.numbers.likelihood import NumberFit
from netsway.inference.families.numbers.parameters import number_network
from netsway.inference.families.numbers.persistence import Persistence
from netsway.inference.models import Model
from netsway.model.network import Network

_MOST_ROUNDS = 30  # Only news takes so many, and by then its score has stopped rising.


class ShortNumbers(NumberFamily):
    def first(self) -> Model:
        return self._with_noise(super().first())

    def with_ties(self, model: Model) -> Model:
        return self._with_noise(super().with_ties(model))

    def rivals(self, model: Model, fit: NumberFit) -> Iterator[Model]:
        if _own_past_only(model):
            yield from (self._with_noise(model), replace(model, noisy=False))
        for rival in self._rivals(model, fit):
            yield self._with_noise(rival, dropped=_own_past_only(model) and not model.noisy)

    def fit(self, model: Model) -> NumberFit:
        if not _own_past_only(model):
            return super().fit(model)
        if model.noisy and self._sampled:
            return self._fit_around(*self._sampled.imposed(self.panel, self._start(model)))
        return self._fit_around(self._start(model), [])

    def evidence(self, model: Model, fit: NumberFit) -> float:
        """Noise is offered only once it is likely, so it takes strong evidence to drop it.

        That comes where the sampled model is amiss, as when shocks shrink from round to round.
        """
        return super().evidence(model, fit) + 2 * PART * (model.noisy and _own_past_only(model))

    def network(self, model: Model, fit: NumberFit) -> Network:
        if not (_own_past_only(model) and (sampled := self._sampled)):
            return super().network(model, fit)
        held = fit.likelihood.terms.named("noise")
        if model.news:  # Slow news makes opinions look slow, and only the fit knows who follows it.
            return number_network(self, model, fit, held)
        net = number_network(self, model, sampled.with_doubtful_response(fit), held)
        return sampled.widened(net, self.panel, int(self.options.seed))

    @cached_property
    def _sampled(self) -> Persistence | None:
        return Persistence.of(self.panel, int(self.options.seed))

    def _rivals(self, model: Model, fit: NumberFit) -> Iterator[Model]:
        return super().rivals(model, fit)

    def _with_noise(self, model: Model, dropped: bool = False) -> Model:
        """Return the model with noise if the second lag shows some. Ties would fit it by chance."""
        model = model.without_ties() if self.too_short else model
        if model.smooth:
            return model
        shown = _own_past_only(model) and not dropped and self.panel.age[self.panel.inside].any()
        return replace(model, noisy=bool(shown and self._sampled and self._sampled.noisy))

    def _fit_around(self, fit: NumberFit, held: list[int]) -> NumberFit:
        """Fit a model without ties, in which the common means of the `held` terms are given."""
        values, last = fit.term_prior.mean[held], np.zeros_like(fit.term_prior.mean)
        for done in range(_MOST_ROUNDS):
            before, fit = fit.term_prior, self.rounds.weigh(fit)
            prior = replace(fit.term_prior, mean=fit.term_prior.given(held, values).mean)
            step = (prior.mean - before.mean) / np.sqrt(np.diag(prior.covariance))
            if done >= 3 and np.abs(step).max() < 0.1 and abs(fit.noise_drop) < 0.01:
                break
            # Left alone, the common anchor and the levels' variance swing to and fro for ever.
            swung, last = step @ last < 0, step
            fit = fit.replace(term_prior=prior.halfway_from(before) if swung else prior)
        return fit.replace(term_prior=prior)


def _own_past_only(model: Model) -> bool:
    """Whether people return to their levels, and hear nothing but what everybody does."""
    return model.anchors and not (model.ties or model.smooth)
