"""Who the one speaker is, and how far chance flatters that choice."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netsway.arrays import Vector
from netsway.inference.constants import PART, SPEAKER_MARGIN, SPEAKER_STEPS
from netsway.inference.families.numbers.likelihood import NumberFit
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.speaker import speaker_by_targets
from netsway.inference.families.waves import speaker_odds

_FITTED = 3  # Speakers. The others' share of the evidence is left out, which errs toward none.


@dataclass(frozen=True, eq=False)
class SpeakerChoice:
    panel: NumberPanel
    fit_alone: Callable[[], NumberFit]  # With no ties.
    fit_together: Callable[[], NumberFit]  # The same, with a term for the group's common moves.
    evidence: Callable[[Vector], float]  # Of the simplest model whose speaker has these chances.

    @cached_property
    def chances(self) -> Vector:
        """Each agent's chance of being the one speaker.

        Those who jump or stay put show it by where they go, and those who drift by their mean move.
        """
        chances = self._by_targets[1]
        if self.panel.inside.sum() > SPEAKER_STEPS[1] or self.by_means[0] <= PART:
            return chances
        return max(chances, self.by_means[1], key=self.evidence)

    @cached_property
    def discount(self) -> float:
        """The nats by which chance may flatter a speaker's fit.

        They are waived at odds of 20 to 1 against shared shocks, with a step as one observation.
        """
        if self.by_means[0] > PART or self._by_targets[0] > PART:
            return 0.0
        # A blend of answers, in shares that were fitted to the moves, beats any one person's.
        chances = self.chances
        likeliest = np.argsort(-chances)[: min(_FITTED, np.count_nonzero(chances))]
        alone = np.arange(len(chances)) == likeliest[:, None]
        summed = np.logaddexp.reduce([self.evidence(1.0 * one) for one in alone])
        return SPEAKER_MARGIN + max(self.evidence(chances) - float(summed), 0)

    @cached_property
    def by_means(self) -> tuple[float, Vector]:
        """The log odds of a speaker, and each agent's chance, from the group's mean move."""
        fit = self.fit_together()
        leak = -float(fit.term_prior.mean @ fit.likelihood.terms.features.own)
        return speaker_odds(*self.panel.all_ends, 1 - leak)

    @cached_property
    def _by_targets(self) -> tuple[float, Vector]:
        return speaker_by_targets(self.panel, self.fit_alone())
