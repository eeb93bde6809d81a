"""The pooled effect on times of adoption."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netsway.data.adoptions import as_adoptions, never_falls
from netsway.data.observations import Observations
from netsway.errors import NetswayError, Option
from netsway.inference.families.adoption import pooled
from netsway.inference.families.adoption.exposure import Exposure
from netsway.inference.families.adoption.hazards import MATTERS, RiskSet
from netsway.inference.pooled.design import Design, joint_shares
from netsway.inference.pooled.estimates import Estimate, Estimator, PooledFit
from netsway.model.network import Network

_BASELINE = "recent chance of adopting alone"
_CAREFUL = (
    "It compares people of one group in one step, so a common trend is no contagion. It assumes "
    "that friends share no cause of adopting besides the covariates."
)
_PLAIN = "It allows for the period alone, so it takes differences between groups for contagion."


@dataclass(frozen=True, eq=False)
class AdoptionEstimator(Estimator):
    MEANING = "the rise in the chance of adopting in a step, from none of the sources to all"
    MATTERS = 1.0  # What matters depends on the usual chance, so each fit says what it rules out.

    @staticmethod
    def suits(data: Observations) -> bool:
        return never_falls(data)

    def careful(self, design: Design) -> PooledFit:
        rows, exposures = self._rows(design)
        known = [*design.covariates.T, *(part.listeners * 1.0 for part in design.parts[1:])]
        fit = rows.regress(exposures, known)
        found, parts = list(map(_estimate, fit.coefficients, fit.errors)), len(exposures)
        named = zip(design.covariate_names, found[parts:], fit.errors[parts:], strict=False)
        terms = {name: row for name, row, error in named if np.isfinite(error)}
        together = RiskSet.of(self._adoptions)
        levels = pooled.present_baselines(together, exposures[0], np.array(found[0][:3]))
        terms[_BASELINE] = Estimate.between(*levels[[0, 2, 1], 0])
        errors = np.where(np.isfinite(fit.errors), fit.errors, 0)[:parts]
        scale = np.outer(errors, errors)
        correlation = np.eye(parts + len(terms))
        np.divide(
            fit.covariance[:parts, :parts], scale, correlation[:parts, :parts], where=scale > 0
        )
        small = found[0].high < MATTERS * rows.usual
        return PooledFit(tuple(found[:parts]), _CAREFUL, terms, correlation, can_rule_out=small)

    def plain(self, design: Design) -> PooledFit:
        rows, exposures = self._rows(design)
        fit = rows.regress(exposures, by_date=True)
        return PooledFit(tuple(map(_estimate, fit.coefficients, fit.errors)), _PLAIN)

    def network(self, fit: PooledFit, shares: Network, opinions: object) -> Network:
        pull, base = fit.pulls[0], fit.terms[_BASELINE]
        effects = pooled.drawn_effects(pull.value, pull.error)
        # The more of the adoptions contagion explains, the fewer are left to the baseline.
        levels = np.interp(
            effects, [pull.low, pull.value, pull.high], [base.high, base.value, base.low]
        )
        timed = shares.replace(period=self.data.period, unit=self.data.clock.unit)
        return pooled.pooled_network(timed, effects, np.tile(levels[:, None], len(shares.agents)))

    @cached_property
    def _adoptions(self) -> Observations:
        return as_adoptions(self.data)

    def _rows(self, design: Design) -> tuple[RiskSet, list[Exposure]]:
        """Return those at risk, and their exposure in each part."""
        if not design.has_ties:
            raise NetswayError(
                "All in a group see the same share of adopters, so its effect cannot be told from "
                "the group's own trend. Give {option}.",
                "missing-option",
                option=Option("ties"),
            )
        rows = RiskSet.of(self._adoptions, design.group)
        times, place = np.unique(self._adoptions.times, return_inverse=True)
        wave = np.array([design.ties_at(time) for time in times])[place]

        by_wave = [
            [rows.exposure(shares, within=wave == k) for shares in joint_shares(parts)]
            for k, parts in enumerate(zip(*(part.ties for part in design.parts), strict=True))
        ]
        return rows, [sum(rest, first) for first, *rest in zip(*by_wave, strict=True)]


def _estimate(value: float, error: float) -> Estimate:
    """An effect that the data say nothing of may be any change of a chance."""
    return Estimate.of(value, error) if 0 < error < np.inf else Estimate.between(0, -1, 1)
