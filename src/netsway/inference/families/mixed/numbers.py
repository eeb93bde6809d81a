"""The mixed model of numbers."""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import cached_property

import numpy as np

from netsway.arrays import Vector
from netsway.inference.constants import PART, SPEAKER_STEPS, TREND
from netsway.inference.families.mixed.family import MixedFamily, MixedLikelihood, in_common
from netsway.inference.families.numbers.likelihood import QUIETEST, NumberFit, NumberLikelihood
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.rivals import NumberRivals
from netsway.inference.families.numbers.short import ShortNumbers
from netsway.inference.families.numbers.speaker_choice import SpeakerChoice
from netsway.inference.families.waves import wave_terms, waves_differ
from netsway.inference.models import Model
from netsway.inference.search.features import Term
from netsway.inference.search.mixed import fit_mixed
from netsway.inference.search.term_priors import pooled_noise


class WavePanel(NumberPanel):
    """A few answers cannot place a person within a level, so ordered ones count as numbers."""

    @classmethod
    def like(cls, panel: NumberPanel) -> "WavePanel":
        return cls(*(getattr(panel, part.name) for part in fields(panel)))

    @cached_property
    def levels(self) -> Vector:
        return np.empty(0)


class MixedNumberLikelihood(MixedLikelihood[NumberPanel], NumberLikelihood):
    def noise_from(self, error: Vector, freedom: Vector) -> Vector:
        return pooled_noise(error, freedom, QUIETEST)


class WaveSpeaker(SpeakerChoice):
    @cached_property
    def chances(self) -> Vector:
        return self.by_means[1]


class MixedNumbers(MixedFamily[NumberPanel], ShortNumbers):
    LIKELIHOOD = MixedNumberLikelihood
    SPEAKER = WaveSpeaker

    def first(self) -> Model:
        return self._with_noise(self._simplest)

    def _rivals(self, model: Model, fit: NumberFit) -> Iterator[Model]:
        """The waves' shocks come first."""
        steps = self.panel.inside.sum()
        drift = fit.term_prior.mean[fit.likelihood.terms.named("level")]
        if not model.waves and (waves_differ(self._residuals(fit)) or any(abs(drift) > TREND)):
            yield replace(model, waves=True)
        free = model.waves and model.anchors and not (model.crowd or model.speaker)
        if free and steps >= SPEAKER_STEPS[0] and self._speaker.by_means[0] > PART:
            yield replace(model, speaker=True, waves=False)
        if steps > 1:
            errors = NumberRivals(self._patterns, self.options, self._simplest, model, fit).errors()
            yield from (replace(rival, waves=model.waves) for rival in errors)

    def _fit_around(self, fit: NumberFit, held: list[int]) -> NumberFit:
        return fit_mixed(self.panel, fit, held)

    def _with_common_moves(self) -> Model:
        return Model(self.usual_dynamics, ties=False, waves=True)

    def _outside(self, model: Model) -> list[Term]:
        return super()._outside(model) + (wave_terms(self.panel) if model.waves else [])

    def _terms(self, model: Model, loudness: Vector) -> Iterator[Term]:
        for term in in_common(super()._terms(model, loudness)):
            # At the usual answer, one topic's level is the drift that the waves' shocks leave over.
            drift = term.name == "level" and not self.panel.topic.any()
            yield term._replace(spread=TREND) if drift else term
