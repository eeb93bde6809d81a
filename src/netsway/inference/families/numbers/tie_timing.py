"""Signs in a fit's residuals that ties act later than a step, or sooner."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices
from netsway.inference.constants import LONGEST, RELAYED, SMALL_GROUP
from netsway.inference.families.numbers.likelihood import NumberFit, NumberLikelihood
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.score_tests import Residuals, beyond_the_present, chances, late_ties
from netsway.inference.search.shortlist import find
from netsway.inference.series import autocorrelations
from netsway.model.filtering.motion import LAGS


@dataclass(frozen=True, eq=False)
class TieTiming:
    panel: NumberPanel
    fit: NumberFit
    likelihood: NumberLikelihood
    listeners: Indices
    residuals: Residuals  # Those listeners'.

    @property
    def _path(self) -> Array:
        return self.likelihood.path(self.panel)[:, :LONGEST]

    @property
    def _earlier(self) -> Array:
        return self.likelihood.earlier(self.panel)[..., :LONGEST]

    def late_sources(self, matches: Array) -> bool:
        """At even odds, about 1 panel in 100 without delays passes."""
        path = self._path
        path = path - path.mean(axis=1, keepdims=True)
        if len(earlier := self._earlier):
            alike = np.vecdot(earlier, path) / (np.vecdot(path, path) + 1e-20)
        else:
            alike = autocorrelations(path, range(1, LAGS))
        new = beyond_the_present(matches, alike)
        return late_ties(new, chances(self.fit, self.listeners, np.arange(len(path)))) > 0

    @cached_property
    def _ties(self) -> csr_array:
        """The likely ties' mean weights, as [listener, source]."""
        listed = self.fit.shortlist
        kept = (self.fit.probability > 0.5) & (listed.variant == 0)
        starts = listed.starts_of(kept)
        weights = self.fit.coefficient[kept].astype(np.float32)
        return csr_array((weights, listed.source[kept], starts), (self.panel.shape[0],) * 2)

    @cached_property
    def _direct(self) -> csr_array:
        """The watched listeners' rows of `_ties`."""
        everybody = len(self.listeners) == self.panel.shape[0]
        return self._ties if everybody else self._ties[self.listeners]

    @cached_property
    def heard(self) -> Array:
        """The sum of each listener's likely sources."""
        return self._direct @ self._path

    def late_already(self) -> bool:
        """Whether the ties that were found would fit better two periods late."""
        heard = self.heard
        if len(paths := self._earlier):
            earlier = self._direct @ paths[1]
        else:
            earlier = heard.take(np.arange(-2, heard.shape[1] - 2), axis=1, mode="clip")
        return self.residuals.follow(earlier - heard)

    def second_hand(self) -> bool:
        """Whether a source's own sources may show within one step, as in continuous time."""
        listeners, ties = self.listeners, self._ties
        if not ties.nnz or ties.shape[0] <= SMALL_GROUP:
            return bool(ties.nnz)
        direct, agents = self._direct, ties.shape[0]
        relayed, rows = direct @ ties, np.arange(len(listeners))
        listener = rows.repeat(np.diff(relayed.indptr))
        keys = rows.repeat(np.diff(direct.indptr)) * agents + direct.indices
        weight = np.append(direct.data, 0)[find(keys, listener * agents + relayed.indices)]
        if np.sum((weight > 0) & (weight < relayed.data)) > RELAYED * direct.nnz:
            return True
        relayed.data[(weight > 0) | (relayed.indices == listeners[listener])] = 0
        return self.residuals.follow(relayed @ self._path)
