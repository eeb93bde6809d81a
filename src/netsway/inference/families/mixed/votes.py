"""The mixed model of yes/no opinions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from netsway.inference.families.mixed.family import MixedFamily, MixedLikelihood, in_common
from netsway.inference.families.votes.family import VoteFamily
from netsway.inference.families.votes.likelihood import VoteFit, VoteLikelihood
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.families.votes.scoring import Link
from netsway.inference.families.waves import wave_terms, waves_differ
from netsway.inference.models import Model
from netsway.inference.search.features import Term
from netsway.inference.search.mixed import fit_mixed
from netsway.inference.search.term_priors import pooled_noise


class MixedVoteLikelihood(MixedLikelihood[BitPanel], VoteLikelihood):
    def _reweighted(self, panel: BitPanel, fit: VoteFit) -> tuple[VoteFit, Link]:
        if self.link.logistic or self.link.floor:
            return super()._reweighted(panel, fit)
        # Levels from a few votes are too rough to give those votes variances of their own.
        return fit.replace(noise=pooled_noise(fit.error, fit.freedom, 1e-6)), self.link


class MixedVotes(MixedFamily[BitPanel], VoteFamily):
    LIKELIHOOD = MixedVoteLikelihood

    def rivals(self, model: Model, fit: VoteFit) -> Iterator[Model]:
        if not model.waves and waves_differ(self._residuals(fit)):
            yield replace(model, waves=True)

    def fit(self, model: Model) -> VoteFit:
        fit = self._start(model)
        return fit_mixed(self.panel, fit.replace(noise=np.full_like(fit.noise, fit.noise.mean())))

    def _outside(self, model: Model, height: float) -> list[Term]:
        before, after = self.panel.all_ends
        first = before[np.arange(len(before)), np.isfinite(after).argmax(axis=1)]
        # A person's level is not independent of where they start.
        terms = [*super()._outside(model, height), Term("start", constant=(first - 0.5) * height)]
        return terms + wave_terms(self.panel, height) if model.waves else terms

    def _terms(self, model: Model) -> Iterator[Term]:
        # The waves' shocks stand for any trend.
        return in_common(term for term in super()._terms(model) if term.name != "trend")
