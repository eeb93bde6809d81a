"""Choose by evidence between steps and continuous time, and what kind of noise there is."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from netsway.inference import nuisance, short_panel
from netsway.inference.families.continuous import QUIETEST, ContinuousRule
from netsway.inference.families.panel import Panel
from netsway.inference.nuisance import Leftovers
from netsway.inference.search.fit import Fit, Rows
from netsway.inference.search.terms import Term, Terms
from netsway.inference.selection import Selection

_EXACT = 1e-4  # A fit that leaves this share of the changes' variance needs no rival.


@dataclass
class ContinuousSelection(Selection):
    clip: float = math.inf
    unsteady: float = 0.0
    wary: bool = False  # People have fixed views, and gave too few answers to show them.
    rivals: list[tuple[float, Fit]] = field(default_factory=list)

    @property
    def quirky(self) -> bool:
        """Whether the noise is far from normal and even, as people's is."""
        return bool(self.unsteady or self.clip < math.inf)

    @property
    def stepped(self) -> bool:
        return self.dynamics != "consensus" and bool((self.panel.durations % 1 == 0).all())

    def fit(self) -> Fit:
        terms = [nuisance.crowd_term(self.panel)] if self.average_seen else []
        left = 1.0
        if self.dynamics != "degroot" and self.panel.glides:
            fit = self._enter("consensus", terms, smooth=True, bare=True)
            if (left := self._unexplained(fit)) < _EXACT:
                return self.rounds.finish(fit)
        if self.rounds.scarce and left > 0.3:
            terms = self._short_panel(terms)
        fit = self.choose(terms)
        if self._unexplained(fit) > _EXACT and not (fit.rule.smooth and self.rounds.scarce):
            fit = self.guarded(fit, terms)
        return self.finish(fit)

    def choose(self, terms: list[Term]) -> Fit:
        panel, scarce = self.panel, self.rounds.scarce
        plain = not (self.wary or self.quirky)
        flowing = plain and self.dynamics != "degroot"
        self.rivals = self.rivals if flowing else []
        fit = self._enter("degroot" if self.stepped else "consensus", terms)
        quiet = plain and self._unexplained(fit) < 0.2
        if flowing and quiet:
            self._enter("consensus", terms, smooth=True)
        tried = any(rival.rule.blurred for _, rival in self.rivals)
        if flowing and not tried and (quiet or panel.settles or (panel.glides and scarce)):
            self._enter("consensus", terms, smooth=True, blurred=True, bare=True)
        doubtful = self.stepped and self.dynamics == "auto" and not (self.wary or self.unsteady)
        if doubtful and _hears_at_second_hand(panel, fit):
            self._enter("consensus", terms)
        fit = self._best()
        rule, prior = fit.rule, fit.term_prior
        if rule.terms.named("anchor") and (quiet or rule.smooth or not scarce):
            # Without anchors the mean opinion is a random walk, which seems to revert a little.
            needed = (8 if scarce else 2.5) * math.sqrt(prior.doubt[0, 0])
            if prior.mean[0] < needed:
                self._enter(rule.dynamics, terms, rule.smooth, rule.blurred, bare=True)
        fit, self.rivals = self._best(), []
        return fit

    def adapts(self, left: Leftovers) -> bool:
        return self.clip == math.inf and self._clips(left.residuals)

    def finish(self, fit: Fit) -> Fit:
        quirky = self.quirky and self.rounds.scarce
        # Among hundreds of candidates, some fit a person's one odd change better than chance says.
        margin = 4 + (quirky or self.wary) * 0.3 * min(len(fit.noise), self.roster.count / 20)
        none = self.without_ties(fit, self.wary or quirky, margin)
        fit = self.rounds.finish(none or fit)
        if not (quirky or (self.wary and none)):
            return fit
        # Caution has picked the ties. But it discounts large changes, and a forecast needs them:
        # the weights and terms come from a plain fit, at the odds that caution gave.
        alike = short_panel.leverage(self.panel, fit)
        rule = replace(fit.rule, clip=math.inf, unsteady=0.0, alike=alike)
        if none:  # With no ties to mislead, people's levels may be drawn toward each other.
            parts = (
                t._replace(fixed=False, spread=1.0) if t.fixed else t for t in rule.terms.parts
            )
            plain = self.tieless(replace(rule, terms=Terms.of(tuple(parts), *self.panel.shape)), [])
            plain = self.rounds.finish(plain)
            assert fit.draws and plain.draws
            draws = fit.draws[0], plain.draws[1]
            return replace(fit, terms=plain.terms, noise=plain.noise / alike, draws=draws)
        plain, odds = replace(fit, rule=rule), fit.odds * fit.evidence
        for _ in range(3):
            plain = self.rounds.weigh(replace(plain, odds=odds))
        plain = self.rounds.weigh(replace(plain, odds=odds), self.rounds.draws)
        return replace(plain, probability=fit.probability, noise=plain.noise / alike)

    def _best(self) -> Fit:
        return max(self.rivals, key=lambda rival: rival[0])[1]

    def _enter(
        self,
        dynamics: str,
        terms: list[Term],
        smooth: bool = False,
        blurred: bool = False,
        bare: bool = False,
    ) -> Fit:
        """Fit one model and score it. The simpler of two wins unless the evidence is clear."""
        panel, rounds = self.panel, self.rounds
        rule = ContinuousRule.of(dynamics, panel, self.goal, self.wary)
        rule = replace(rule, smooth=smooth, blurred=blurred, clip=self.clip, unsteady=self.unsteady)
        fit = rounds.run(self.start(rule, terms, ("anchor", "level") * bare), 3, 3)
        fit = rounds.settle(fit, 2 if dynamics == "consensus" else 1)
        score = (
            fit.score
            + (8 if rounds.scarce else 2) * bare
            + (5 + len(fit.noise) / 10) * (dynamics == "degroot")
        )
        if dynamics == "consensus" and not smooth:
            # The regression promises a fit that the true forecasts may not keep.
            listeners = nuisance.watched(panel)
            actual = np.square(fit.rule.residuals(panel, fit.rows(listeners)), dtype=float).sum()
            broken = max(actual - (fit.error / fit.noise)[listeners].sum(), 0)
            score -= broken / 2 * len(fit.noise) / max(len(listeners), 1)
        self.rivals.append((score, fit))
        return fit

    def _unexplained(self, fit: Fit) -> float:
        """Return the noise as a share of the mean squared change."""
        changes = self.panel.squared_change
        return float((fit.noise[changes > 0] - QUIETEST).sum() / max(changes.sum(), 1e-300))

    def _clips(self, residuals: np.ndarray) -> bool:
        if heavy := nuisance.heavy_tailed(residuals):
            self.clip = 2.0
            self.notes.append("A few changes are far larger than the rest, and count for less.")
        return heavy

    def _short_panel(self, terms: list[Term]) -> list[Term]:
        """Learn how the group behaves before weighing ties, which would fit its quirks."""
        panel = self.panel
        rule = ContinuousRule.of("degroot" if self.stepped else "consensus", panel, self.goal)
        none = self.tieless(rule, terms)
        if self.dynamics != "degroot" and (panel.glides or panel.settles):
            # A fading transient looks like heavy tails until the ties explain it.
            fit = self._enter("consensus", terms, smooth=True, blurred=True, bare=True)
            if fit.score > none.score + 3 * len(fit.noise):
                return terms
        self.unsteady = short_panel.unsteadiness(panel, none)
        # Like-minded others foretell a person's fixed view better than a few noisy answers of
        # their own do. Only movement around that view can show influence.
        self.wary = short_panel.has_fixed_views(none) and not panel.glides
        residuals, known = short_panel.pooled_residuals(panel, none)
        self._clips(residuals[known])
        if terms or self.roster.candidates is not None:
            return terms
        loudness = short_panel.loud_speakers(panel, none, self.one_speaker)
        if loudness is None:  # Any few sources could stand in for the mean, so it is there itself.
            return nuisance.news_terms(panel, rule, np.empty(0))[: panel.shape[0] >= 20]
        return [nuisance.crowd_term(panel, loudness)]


def _hears_at_second_hand(panel: Panel, fit: Fit) -> bool:
    """Whether a source's own sources may show within one step, as they do in continuous time."""
    listeners, ties = nuisance.watched(panel), fit.matrix(0.3)
    if not ties.nnz or np.median(ties.sum(axis=1) + fit.terms[:, 0]) > 0.9:
        return False  # No rate in continuous time forgets a whole opinion within a step.
    if len(fit.noise) <= 30:
        return True  # Trying is cheap, and these signs are weak.
    direct = ties[listeners]
    relayed = direct @ ties
    listener = np.repeat(np.arange(len(listeners)), np.diff(relayed.indptr))
    weight = direct[listener, relayed.indices] if relayed.nnz else np.empty(0)
    if np.sum((weight > 0) & (weight < 1.2 * relayed.data)) > 0.05 * direct.nnz:
        return True  # They were taken for ties.
    relayed.data[(weight > 0) | (relayed.indices == listeners[listener])] = 0
    rows = fit.rows(listeners)
    starts, sources = relayed.indptr.astype(np.int64), relayed.indices.astype(np.int64)
    echo = Rows(listeners, starts, sources, relayed.data, 0 * rows.terms, rows.noise)
    rule = replace(fit.rule, clip=math.inf)
    heard = rule.residuals(panel, echo._replace(coefficient=0 * relayed.data))
    heard -= rule.residuals(panel, echo)
    heard -= heard.mean(axis=1, keepdims=True)
    return bool(np.vdot(heard, fit.rule.residuals(panel, rows)) > 2 * np.linalg.norm(heard))
