"""What the mixed models of numbers and of votes have in common."""

from collections.abc import Iterable, Iterator

import numpy as np

from netsway.arrays import Array
from netsway.inference.comparison import Family
from netsway.inference.constants import MIXED_ANCHOR
from netsway.inference.search.features import Term
from netsway.inference.search.fit import Fit, Likelihood, P


class MixedLikelihood(Likelihood[P]):
    def counted(self, panel: P) -> Array:
        """All share one noise, and over so few steps anybody may stand still."""
        return np.ones(panel.shape[0], bool)


class MixedFamily(Family[P]):
    """Takes the place of a family's search, on a panel for which `is_mixed` holds."""

    @property
    def too_short(self) -> bool:
        return True

    def _residuals(self, fit: Fit[P]) -> Array:
        everybody = fit.rows(np.arange(self.panel.shape[0]))
        return fit.likelihood.residuals(self.panel, everybody).residuals


def in_common(terms: Iterable[Term]) -> Iterator[Term]:
    """Yield these terms with all but the levels pooled."""
    for term in terms:
        mean = MIXED_ANCHOR if term.name == "anchor" else term.mean
        yield term._replace(mean=mean, pooled=term.name != "level")
