"""Choose the fit of adoptions that the ties and the campaigns allow."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Vector
from netsway.data.adoptions import as_adoptions, never_falls
from netsway.data.observations import Observations
from netsway.errors import Message
from netsway.inference.families.adoption import pooled
from netsway.inference.families.adoption.exposure import Exposure
from netsway.inference.families.adoption.hazards import MATTERS, RiskSet
from netsway.inference.families.adoption.hidden import with_hidden_groups
from netsway.inference.families.adoption.rivals import Rival, rival_of_contagion
from netsway.inference.families.adoption.shapes import Shape
from netsway.inference.pooled.adoption import group_share
from netsway.inference.pooled.adoption.campaign import with_campaign
from netsway.inference.pooled.adoption.rows import Rows
from netsway.inference.pooled.design import Design, as_shares, joint_shares
from netsway.inference.pooled.estimates import UNKNOWN, Estimate, Estimator, PooledFit
from netsway.inference.search.shortlist import Roster
from netsway.model.cascades.spread import rates
from netsway.model.network import Network

_BASELINE = "recent chance of adopting alone"
_CAREFUL = (
    "It compares people of one group in one step, so a common trend is no contagion. It assumes "
    "that friends share no cause of adopting that comes and goes."
)
_WAITS = Message(
    "People's usual waits after the start of a run foretell about as much as their sources do, so "
    "the interval reaches down to no effect.",
    "own-waits",
)
_ALIKE = Message(
    "People near each other in the network adopt alike even where neither hears the other, and the "
    "timing shows no contagion beyond that, so the interval reaches down to no effect. Covariates "
    "that hold what friends have in common would help.",
    "alike-friends",
)
_NOTES = {Rival.WAITS: _WAITS, Rival.LIKENESS: _ALIKE}
_PLAIN = "It allows for the period alone, so it takes differences between groups for contagion."


@dataclass(frozen=True, eq=False, kw_only=True)
class _FitOnTies(PooledFit):
    design: Design  # A network needs the effect's shape, which is sought only then.


@dataclass(frozen=True, eq=False)
class AdoptionEstimator(Estimator):
    MEANING = "the rise in the chance of adopting in a step, from none of the sources to all"
    MATTERS = 1.0  # What matters depends on the usual chance, so each fit says what it rules out.

    @staticmethod
    def suits(data: Observations) -> bool:
        return never_falls(data)

    def careful(self, design: Design) -> PooledFit:
        fit = self._with_ties(design) if design.has_ties else self._without_ties(design)
        shown = design.has_ties and len(design.parts) == 1 and fit.pulls[0].low > 0
        if shown and (rival := self._rival(design)):
            pull = Estimate.between(fit.pulls[0].value, 0, fit.pulls[0].high)
            fit = replace(fit, pulls=(pull,), notes=(_NOTES[rival],))
        if len(design.parts) > 1 or not self._contacted(design).any():
            return fit
        return with_campaign(fit, Rows(self._adoptions, design), self.seed)

    def placebo(self, design: Design) -> PooledFit:
        """Without ties, people are dealt into other groups."""
        rng = np.random.default_rng(self.seed)
        if design.has_ties:
            return self._with_ties(design.shuffled(rng))
        return self._without_ties(replace(design, group=rng.permutation(design.group)))

    def finer_groups(self, design: Design) -> Indices:
        if not design.has_ties or (fit := self._with_ties(design)).pulls[0].low <= 0:
            return design.group  # A hidden trend can only pass for contagion, and none shows.
        shares = Network(agents=design.agents, ties=_all_shares(design))
        roster = Roster.of(design.agents, shares.edges()[["source", "target"]], None, False)
        data = self._adoptions.replace(groups=design.group if design.group.any() else None)
        return with_hidden_groups(data, self.network(fit, shares, None), roster).finest

    def _rival(self, design: Design) -> Rival | None:
        rows = RiskSet.of(self._adoptions, design.group)
        return rival_of_contagion(rows, _all_shares(design), Shape().memory, self._known(design))

    def _without_ties(self, design: Design) -> PooledFit:
        rows = Rows(self._adoptions, design)
        fit, say = group_share.careful_fit(rows), pooled.recency(rows.data)[rows.at[0]]
        value, low, high, _ = fit.pulls[0]
        levels = (rows.adopts - np.outer([value, high, low], rows.exposure)) @ say / say.sum()
        base = Estimate.between(*np.clip(levels, 0.5 / (say.sum() + 1), 0.9))
        return replace(fit, terms={_BASELINE: base})

    def _contacted(self, design: Design) -> Array:
        marks = self.data.campaigns.spend.max(axis=0, initial=0) > 0
        return marks if design.contacted is None else marks | ~np.isnan(design.contacted)

    def _with_ties(self, design: Design) -> PooledFit:
        rows, exposures = self._rows(design)
        fit = rows.regress(exposures, self._known(design))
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
        return _FitOnTies(
            tuple(found[:parts]), _CAREFUL, terms, correlation, can_rule_out=small, design=design
        )

    def plain(self, design: Design) -> PooledFit:
        if not design.has_ties:
            return group_share.plain_fit(Rows(self._adoptions, design))
        rows, exposures = self._rows(design)
        fit = rows.regress(exposures, by_date=True)
        return PooledFit(tuple(map(_estimate, fit.coefficients, fit.errors)), _PLAIN)

    def network(self, fit: PooledFit, shares: Network, opinions: object) -> Network:
        timed = shares.replace(period=self.data.period, unit=self.data.clock.unit)
        draws = self._shaped(fit.design) if isinstance(fit, _FitOnTies) else _by_share(fit)
        return pooled.pooled_network(timed, draws, np.zeros(len(shares.agents), np.int64))

    def _shaped(self, design: Design) -> pooled.EffectDraws:
        """Other people are in none of these groups, so they get the baseline of all together."""
        rows = RiskSet.of(self._adoptions, design.group)
        draws = pooled.shaped_draws(
            rows,
            _all_shares(design),
            lambda shape: self._heard(rows, design, shape)[0],
            self._known(design),
            sure=True,
        )
        at_risk = pooled.recency(rows.record.data) @ rows.waiting
        return draws._replace(bases=(draws.bases @ at_risk / at_risk.sum())[:, None])

    def _known(self, design: Design) -> list[Vector]:
        known = [*design.covariates.T, *(part.listeners * 1.0 for part in design.parts[1:])]
        return [*known, 1.0 * self._contacted(design)]

    @cached_property
    def _adoptions(self) -> Observations:
        return as_adoptions(self.data)

    def _rows(self, design: Design) -> tuple[RiskSet, list[Exposure]]:
        """Return those at risk, and their exposure in each part."""
        rows = RiskSet.of(self._adoptions, design.group)
        return rows, self._heard(rows, design, Shape())

    def _heard(self, rows: RiskSet, design: Design, shape: Shape) -> list[Exposure]:
        times, place = np.unique(self._adoptions.times, return_inverse=True)
        wave = np.array([design.ties_at(time) for time in times])[place]
        by_wave = [
            [rows.exposure(shape.ties(one), shape.memory, wave == k) for one in joint_shares(parts)]
            for k, parts in enumerate(zip(*(part.ties for part in design.parts), strict=True))
        ]
        return [sum(rest, first) for first, *rest in zip(*by_wave, strict=True)]


def _all_shares(design: Design) -> csr_array:
    """Return the ties of all waves together."""
    first, *later = design.parts[0].ties
    return as_shares(sum(later, first))


def _by_share(fit: PooledFit) -> pooled.EffectDraws:
    """Return draws of an effect that raises the chance of adopting by as much as the fit says."""
    pull, base = fit.pulls[0], fit.terms[_BASELINE]
    effects = pooled.drawn_effects(pull.value, pull.error)
    # The more of the adoptions contagion explains, the fewer are left to the baseline.
    levels = np.interp(
        effects, [pull.low, pull.value, pull.high], [base.high, base.value, base.low]
    )
    effects = rates(np.minimum(effects / (1 - levels), 0.999))
    return pooled.EffectDraws(
        effects, [Shape()] * len(effects), rates(levels)[:, None], Shape().memory
    )


def _estimate(value: float, error: float) -> Estimate:
    return Estimate.of(value, error) if 0 < error < np.inf else UNKNOWN
