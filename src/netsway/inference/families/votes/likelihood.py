"""The voter and the logistic likelihood, each as reweighted least squares."""

from dataclasses import dataclass, replace

import numpy as np

from netsway.arrays import Array
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.families.votes.regression import Link, regress
from netsway.inference.search.features import Terms
from netsway.inference.search.fit import Fit, Likelihood, Listeners, Sums

VoteFit = Fit[BitPanel]


@dataclass(frozen=True, eq=False)
class VoteLikelihood(Likelihood[BitPanel]):
    terms: Terms
    link: Link

    def regress(self, panel: BitPanel, rows: Listeners, sums: Sums) -> None:
        regress(panel.bits, self.terms.features, self.link, rows, sums)

    def match(self, panel: BitPanel, rows: Listeners, delays: int) -> Array:
        return panel.match(self.residuals(panel, rows).residuals)[None]

    def log_likelihood(self, panel: BitPanel, rows: Listeners) -> float:
        """Return that of these listeners' votes."""
        sums = replace(self, link=self.link._replace(scored=True)).residuals(panel, rows)
        squares = np.vecdot(sums.residuals, sums.residuals).sum(dtype=float)
        return float(sums.measures[1].sum() - squares / 2)

    def advance(self, panel: BitPanel, fit: VoteFit, before: VoteFit) -> VoteFit:
        if self.link.logistic:
            return fit
        floor = min(max(fit.term_prior.mean[0] / 4, 2 / max(panel.known.mean(), 20)), 0.1)
        likelihood = replace(self, link=self.link._replace(floor=float(floor)))
        fit = replace(fit, likelihood=likelihood, noise=np.ones(len(fit.noise)))
        if not self.link.floor:
            return fit
        # Undamped, a tie swings in and out: its own weight changes the variances that judge it.
        # A doubtful tie counts for less still, or those variances would understate its evidence.
        coefficient = (fit.coefficient * fit.probability**1.25 + before.coefficient) / 2
        return replace(fit, coefficient=coefficient, terms=(fit.terms + before.terms) / 2)
