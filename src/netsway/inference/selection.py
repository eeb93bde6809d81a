"""Choose the dynamics and the terms by evidence, and say what was chosen."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from netsway.inference import nuisance
from netsway.inference.binary import BinaryRule, BitPanel
from netsway.inference.continuous import ContinuousRule, Panel
from netsway.inference.nuisance import Leftovers
from netsway.inference.priors import WeightPrior
from netsway.inference.rounds import Fit, Rounds, Rows
from netsway.inference.shortlist import Roster
from netsway.inference.terms import Term, memory_terms

_ANCHOR = ("anchor", "level")
_EXACT = 1e-4  # A fit that leaves this share of the changes' variance needs no rival.


class Selection:
    """The steps that lead from a panel to its final fit."""

    def __init__(
        self,
        rounds: Rounds,
        roster: Roster,
        total: float | None,
        goal: float | None,
        average_seen: bool,
    ) -> None:
        self.rounds, self.roster, self.total, self.goal = rounds, roster, total, goal
        self.panel: Any = rounds.pool.shared
        self.average_seen = average_seen
        self.clip = math.inf
        self.notes: list[str] = []

    def fit(self, dynamics: str) -> Fit:
        choose = self._binary if isinstance(self.panel, BitPanel) else self._continuous
        crowd = [self._crowd()] if self.average_seen and dynamics != "logistic" else []
        fit = self._guarded(choose(dynamics, crowd), lambda terms: choose(dynamics, terms), crowd)
        return self._against_none(fit)

    def _against_none(self, fit: Fit) -> Fit:
        """Keep a network of doubtful ties only if it beats having none: they prop each other up."""
        sure = fit.evidence > 30 * self.roster.count
        if self.total or not 1 < fit.probability.sum() > 10 * sure.sum():
            return fit
        listed = fit.shortlist.keys
        none = self._start(fit.rule, []).listing(listed[:0])
        for _ in range(4):
            none = self.rounds.weigh(none)
        if none.score < fit.score - 4:
            return fit
        rates = np.array([0.5 / self.roster.count] * 2 + [0.01] * 2)
        rates[0] *= not self.roster.undirected
        return self.rounds.weigh(
            replace(none, tie_prior=replace(none.tie_prior, rates=rates)).listing(listed)
        )

    def _crowd(self) -> Term:
        agents = self.panel.shape[0]
        return nuisance.crowd_term(self.panel, np.full(agents, 1 / agents))

    def _start(self, rule: Any, terms: list[Term], bare: bool = False) -> Fit:
        weights = WeightPrior(self.total, 3, total=self.total) if self.total else WeightPrior(0.3)
        fit = Fit.start(rule, self.roster, rule.noise(self.panel), weights)
        fit = fit.with_terms(*terms, without=_ANCHOR * bare)
        return fit.rule.follow(self.panel, fit)

    def _guarded(self, fit: Fit, refit: Callable[[list[Term]], Fit], terms: list[Term]) -> Fit:
        """Refit from the start while the residuals show a cause other than ties."""
        panel, continuous = self.panel, isinstance(self.panel, Panel)
        if not panel.moving.any() or (continuous and fit.rule.smooth and self.rounds.scarce):
            return fit
        left, alone, news_tried = Leftovers.of(panel, fit), Leftovers.unaided(panel), False
        while True:
            if continuous and self.clip == math.inf and left.have_heavy_tails():
                self.clip = 2.0
                self.notes.append("A few changes are far larger than the rest, and count for less.")
                fit = refit(terms)
            elif not news_tried and (news := self._news(fit, left, alone)):
                news_tried = True
                fit, terms = self._with_news(fit, refit, terms, news, left.share_shocks())
            elif not fit.rule.terms.named("memory") and left.have_memory():
                self.notes.append("Each person's own earlier answers were allowed for.")
                fit = refit(terms := [*terms, *memory_terms(panel.age)])
            else:
                return fit
            left = Leftovers.of(panel, fit)

    def _news(self, fit: Fit, left: Leftovers, alone: Leftovers) -> list[Term]:
        """Return terms for unrecorded news, if there is any sign of it."""
        dense = fit.probability.sum() > 10 * len(fit.noise) and len(alone.factors[0])
        drawn = not self.average_seen and left.follow_the_mean()
        if not (left.share_shocks() or alone.rival_the_ties(left) or dense or drawn):
            return []
        return nuisance.news_terms(self.panel, fit.rule, alone.factors[1])

    def _with_news(
        self,
        fit: Fit,
        refit: Callable[[list[Term]], Fit],
        terms: list[Term],
        news: list[Term],
        shocks: bool,
    ) -> tuple[Fit, list[Term]]:
        """Keep the news if it earns its place, as the crowd if people follow the mean itself."""
        added = [*terms, *news[self.average_seen :]]
        trial = refit(added)
        if not self.average_seen and trial.rule.dynamics != "logistic" and nuisance.is_crowd(trial):
            self.notes.append("People follow the mean opinion, so the model has a crowd term.")
            return refit(added := [*terms, self._crowd()]), added
        if not shocks and trial.probability.sum() > 0.8 * fit.probability.sum():
            return fit, terms  # The ties stand without it.
        self.notes.append(
            "People move together at the same moments, as with shared news. That was allowed "
            "for, and is not counted as influence."
        )
        return trial, added

    # Yes/no opinions.

    def _binary(self, dynamics: str, terms: list[Term]) -> Fit:
        rounds, panel = self.rounds, self.panel
        fit = rounds.run(self._start(BinaryRule.of("voter", panel), terms), 3, 3)
        if dynamics == "voter" or self.total:
            return rounds.settle(fit, 2)
        gain, coupling = _logistic_gain(panel, fit)
        if dynamics == "auto" and gain < 3:
            return rounds.settle(fit, 2)
        start = self._start(
            BinaryRule.of("logistic", panel), [t for t in terms if t.name != "crowd"]
        )
        ties = {
            name: getattr(fit, name) for name in ("shortlist", "evidence", "probability", "member")
        }
        weights = WeightPrior(coupling, 0)
        start = replace(start, **ties, tie_prior=fit.tie_prior, odds=fit.odds, weight_prior=weights)
        coefficient = fit.probability * coupling / 2
        spread = np.full(len(fit.noise), coupling * weights.variation)
        start = replace(
            start,
            coefficient=coefficient,
            weight=fit.weight,
            variance=fit.variance,
            spread=spread,
            round=fit.round,
        )
        return rounds.settle(rounds.run(rounds.run(start, 2), 3, 3), 3)

    # Continuous opinions.

    def _unexplained(self, fit: Fit) -> float:
        """Return the noise as a share of the mean squared change."""
        changes = self.panel.moments[3]
        return float(fit.noise[changes > 0].sum() / max(changes.sum(), 1e-300))

    def _variant(self, rule: ContinuousRule, terms: list[Term], bare: bool) -> tuple[float, Fit]:
        """Fit one model, and score it. The simpler one wins unless the evidence is clear."""
        fit = self.rounds.run(self._start(replace(rule, clip=self.clip), terms, bare), 3, 3)
        fit = self.rounds.settle(fit, 2 if rule.dynamics == "consensus" else 1)
        score = fit.score + 8 * bare + 3 * (rule.dynamics == "degroot")
        if rule.dynamics == "consensus" and not rule.smooth:
            # The regression promises a fit that the true forecasts may not keep.
            listeners = nuisance.watched(self.panel)
            actual = np.square(
                fit.rule.residuals(self.panel, fit.rows(listeners)), dtype=float
            ).sum()
            broken = max(actual - (fit.error / fit.noise)[listeners].sum(), 0)
            score -= broken / 2 * len(fit.noise) / max(len(listeners), 1)
        return score, fit

    def _continuous(self, dynamics: str, terms: list[Term]) -> Fit:
        panel, rivals = self.panel, []
        stepped = dynamics != "consensus" and bool((panel.durations % 1 == 0).all())
        # In a few waves of noisy answers, like-minded others foretell a person's fixed view better
        # than their own answers do. Only movement around that view can show influence.
        wary = self.rounds.scarce and not (panel.glides or panel.settles)

        def enter(dynamics: str, smooth: bool, bare: bool, blurred: bool = False) -> Fit:
            rule = ContinuousRule.of(dynamics, panel, self.goal, wary)
            rivals.append(self._variant(replace(rule, smooth=smooth, blurred=blurred), terms, bare))
            return rivals[-1][1]

        def best() -> Fit:
            return max(rivals, key=lambda rival: rival[0])[1]

        flowing = dynamics != "degroot" and self.clip == math.inf
        if (
            flowing
            and panel.glides
            and self._unexplained(fit := enter("consensus", True, True)) < _EXACT
        ):
            return fit
        fit = enter("degroot" if stepped else "consensus", False, False)
        quiet = self._unexplained(fit) < 0.2 and not wary
        if flowing and quiet:
            enter("consensus", True, False)
        if flowing and (quiet or panel.settles or (panel.glides and self.rounds.scarce)):
            enter("consensus", True, True, True)
        if stepped and dynamics == "auto" and _hears_at_second_hand(panel, fit):
            enter("consensus", False, False)
        rule = best().rule
        if rule.terms.named("anchor") and not wary and not _clearly_anchored(best()):
            enter(rule.dynamics, rule.smooth, True, rule.blurred)
        return best()


def _clearly_anchored(fit: Fit) -> bool:
    prior = fit.term_prior
    return bool(
        prior.mean[0] > (8 if fit.freedom.mean() < 60 else 4) * math.sqrt(prior.doubt[0, 0])
    )


def _hears_at_second_hand(panel: Panel, fit: Fit) -> bool:
    """Whether a source's own sources show within one step, as they do in continuous time."""
    listeners, ties = nuisance.watched(panel)[::2], fit.matrix(0.3)
    direct = ties[listeners]
    if not direct.nnz or np.median(ties.sum(axis=1) + fit.terms[:, 0]) > 0.9:
        return False  # No rate in continuous time forgets a whole opinion within a step.
    relayed = direct @ ties
    relayed.data[relayed.indices == np.repeat(listeners, np.diff(relayed.indptr))] = 0
    if relayed.multiply(direct > 0).sum() > 0.3 * relayed.sum():
        return True  # They may have been taken for ties.
    relayed = relayed - relayed.multiply(direct > 0)
    rows = fit.rows(listeners)
    silent = Rows(
        listeners,
        relayed.indptr.astype(np.int64),
        relayed.indices.astype(np.int64),
        relayed.data,
        0 * rows.terms,
        rows.noise,
    )
    rule = replace(fit.rule, clip=math.inf)
    echo = rule.residuals(panel, silent._replace(coefficient=0 * relayed.data)) - rule.residuals(
        panel, silent
    )
    echo -= echo.mean(axis=1, keepdims=True)
    return bool(np.vdot(echo, fit.rule.residuals(panel, rows)) > 2 * np.linalg.norm(echo))


def _logistic_gain(panel: BitPanel, fit: Fit) -> tuple[float, float]:
    """Return how many nats better the logistic rule fits the voter's ties, and their mean coupling."""
    listed, likely = fit.shortlist, fit.probability > 0.3
    counts = listed.by_listener(likely).astype(np.int64)
    listeners = np.flatnonzero((counts > 0) & (counts <= 8))
    listeners = listeners[:: max(1, -(-len(listeners) // 24))]
    if not len(listeners):
        return 0.0, 0.3
    width, voter = int(counts[listeners].max()), fit.rows(listeners)
    real = np.arange(width) < counts[listeners, None]
    source = np.zeros(real.shape, np.int64)
    source[real] = listed.source[likely & np.isin(listed.listener, listeners)]
    rule = BinaryRule.of(
        "logistic", panel, *(t for t in fit.rule.terms.parts if t.name in ("news", "memory"))
    )
    side = width + len(rule.terms.parts)
    # Rows are padded to one length; a huge ridge holds the padding at 0.
    ridge = np.hstack([np.where(real, 0.3, 1e9), np.full((len(real), side - width), 0.3)])
    values, starts = np.zeros((len(real), side)), np.arange(len(real) + 1) * width
    for _ in range(5):
        rows = Rows(
            listeners,
            starts,
            source.ravel(),
            values[:, :width].flatten(),
            values[:, width:].copy(),
            voter.noise,
        )
        grams = np.tril(rule.grams(panel, rows)[0].reshape(-1, side + 1, side + 1))
        system = grams[:, :side, :side] + np.tril(grams, -1).transpose(0, 2, 1)[:, :side, :side]
        system[:, range(side), range(side)] += ridge
        values = np.linalg.solve(system, grams[:, side, :side, None])[..., 0]
    rows = rows._replace(coefficient=values[:, :width].flatten(), terms=values[:, width:].copy())
    gain = rule.likelihood(panel, rows) - fit.rule.likelihood(panel, voter)
    return gain - 1.5 * len(listeners), max(float(np.median(values[:, :width][real])), 0.02)
