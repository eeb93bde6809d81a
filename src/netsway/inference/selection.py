"""Choose the dynamics and the terms by evidence, and say what was chosen."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from netsway.inference import nuisance, short_panel
from netsway.inference.binary import BinaryRule, BitPanel
from netsway.inference.continuous import QUIETEST, ContinuousRule, Panel
from netsway.inference.nuisance import Leftovers
from netsway.inference.priors import WeightPrior
from netsway.inference.rounds import Fit, Rounds, Rows
from netsway.inference.shortlist import Roster
from netsway.inference.terms import Term, Terms, memory_terms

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
        one_speaker: bool,
    ) -> None:
        self.rounds, self.roster, self.total, self.goal = rounds, roster, total, goal
        self.panel: Any = rounds.pool.shared
        self.average_seen, self.one_speaker = average_seen, one_speaker
        self.clip, self.unsteady, self.wary = math.inf, 0.0, False
        self.rivals: list[tuple[float, Fit]] = []
        self.notes: list[str] = []

    def fit(self, dynamics: str) -> Fit:
        choose = self._binary if isinstance(self.panel, BitPanel) else self._continuous
        terms = [self._crowd()] if self.average_seen and dynamics != "logistic" else []
        if isinstance(self.panel, Panel) and self.rounds.scarce:
            if dynamics != "degroot" and self.panel.glides:
                rule = replace(ContinuousRule.of("consensus", self.panel, self.goal), smooth=True)
                self.rivals = [self._variant(rule, terms, True)]
                if self._unexplained(self.rivals[0][1]) < _EXACT:
                    return self.rounds.finish(self.rivals[0][1])
            terms = self._short_panel(dynamics, terms)
        fit = self._guarded(choose(dynamics, terms), lambda more: choose(dynamics, more), terms)
        return self._against_none(fit)

    def _tieless(self, rule: Any, terms: list[Term]) -> Fit:
        fit = self._start(rule, terms)
        for _ in range(4):
            fit = self.rounds.weigh(fit)
        return fit

    def _short_panel(self, dynamics: str, terms: list[Term]) -> list[Term]:
        """Learn how the group behaves before any tie is weighed, since ties would fit its quirks."""
        panel = self.panel
        if self.rivals and self._unexplained(self.rivals[0][1]) < 0.3:
            return terms
        rule = ContinuousRule.of(
            "degroot" if self._stepped(dynamics) else "consensus", panel, self.goal
        )
        none = self._tieless(rule, terms)
        self.unsteady = short_panel.unsteadiness(panel, none)
        # Like-minded others foretell a person's fixed view better than a few noisy answers of
        # their own do. Only movement around that view can show influence.
        self.wary = short_panel.has_fixed_views(none) and not panel.glides
        residuals, known = short_panel.pooled_residuals(panel, none)
        if nuisance.heavy_tailed(residuals[known]):
            self._clip()
        if terms or self.roster.candidates is not None:
            return terms
        loudness = short_panel.loud_speakers(panel, none, self.one_speaker)
        if loudness is None:  # Any few sources could stand in for the mean, so it is there itself.
            return nuisance.news_terms(panel, rule, np.empty(0))[: panel.shape[0] >= 20]
        return [nuisance.crowd_term(panel, loudness)]

    def _clip(self) -> None:
        self.clip = 2.0
        self.notes.append("A few changes are far larger than the rest, and count for less.")

    def _stepped(self, dynamics: str) -> bool:
        return dynamics != "consensus" and bool((self.panel.durations % 1 == 0).all())

    def _against_none(self, fit: Fit) -> Fit:
        """Finish the fit, if its ties beat having none: doubtful ones prop each other up."""
        finish, agents = self.rounds.finish, len(fit.noise)
        sure = fit.evidence > 30 * self.roster.count
        quirky = self.rounds.scarce and bool(self.unsteady or self.clip < math.inf)
        if self.total or (fit.probability.sum() < 5 * sure.sum() and not (self.wary or quirky)):
            return finish(fit)
        none = self._tieless(fit.rule, [])
        # Among hundreds of candidates, some fit a person's one odd change better than chance says.
        margin = 4 + quirky * 0.3 * min(agents, self.roster.count / 20)
        if none.score < fit.score - margin:
            return finish(fit)
        rare = min(0.05 / agents, fit.probability.mean() if len(fit.probability) else 1)
        rare = rare / 30 if self.rounds.scarce else rare / agents
        rates = np.array([rare * (not self.roster.undirected), rare, 0.01, 0.01]) + [0, 1e-12, 0, 0]
        fit = finish(
            replace(none, tie_prior=replace(none.tie_prior, rates=rates)).listing(
                fit.shortlist.keys
            )
        )
        if not (quirky or self.wary):
            return fit
        # With no ties to mislead, the plainest fit gives the best expected change.
        parts = [
            t._replace(fixed=False, spread=1.0) if t.fixed else t for t in fit.rule.terms.parts
        ]
        terms = Terms.of(tuple(parts), *self.panel.shape)
        rule = replace(
            fit.rule,
            terms=terms,
            clip=math.inf,
            unsteady=0.0,
            alike=(widening := short_panel.leverage(self.panel, none)),
        )
        plain = self.rounds.weigh(self._tieless(rule, []), len(fit.draws[1]))
        return replace(
            fit,
            terms=plain.terms,
            noise=plain.noise / widening,
            draws=(fit.draws[0], plain.draws[1]),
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
        if (
            not panel.moving.any()
            or (continuous and fit.rule.smooth and self.rounds.scarce)
            or (continuous and self._unexplained(fit) < _EXACT)
        ):
            return fit
        left, news_tried = (
            Leftovers.of(panel, fit),
            any(t.name == "crowd" for t in terms) and not self.average_seen,
        )
        while True:
            if continuous and self.clip == math.inf and nuisance.heavy_tailed(left.residuals):
                self._clip()
                fit = refit(terms)
            elif not news_tried and (news := self._news(fit, left)):
                news_tried = True
                fit, terms = self._with_news(fit, refit, terms, news, left.share_shocks())
            elif not fit.rule.terms.named("memory") and left.have_memory():
                self.notes.append("Each person's own earlier answers were allowed for.")
                fit = refit(terms := [*terms, *memory_terms(panel.age)])
            else:
                return fit
            left = Leftovers.of(panel, fit)

    def _news(self, fit: Fit, left: Leftovers) -> list[Term]:
        """Return terms for unrecorded news, if there is any sign of it."""
        plain = left.share_shocks() or (not self.average_seen and left.follow_the_mean())
        # Stand-ins for news leave no trace only if they are many, and each is then in doubt.
        ties, agents = fit.probability.sum(), len(fit.noise)
        if not plain and ties < min(8 * agents, 2.5 * (fit.evidence > 1e3).sum()):
            return []
        alone = Leftovers.unaided(self.panel)
        if not (
            plain or alone.rival_the_ties(left) or (ties > 10 * agents and len(alone.factors[0]))
        ):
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
        kept = [term for term in terms if term.name != "news"]
        added = [*kept, *news[self.average_seen :]]
        trial = refit(added)
        if not self.average_seen and trial.rule.dynamics != "logistic" and nuisance.is_crowd(trial):
            self.notes.append("People follow the mean opinion, so the model has a crowd term.")
            return refit(added := [*kept, self._crowd()]), added
        standing = (trial.probability > 0.5).sum() / max((fit.probability > 0.5).sum(), 1)
        # In a small group the mean is nearly a sum of ties, so it is news or ties, not both.
        if standing > (0.3 if len(fit.noise) < 20 else math.inf if shocks else 0.8):
            return fit, terms
        self.notes.append(
            "People move together at the same moments, as with shared news. That was allowed "
            "for, and is not counted as influence."
        )
        return trial, added

    # Yes/no opinions.

    def _binary(self, dynamics: str, terms: list[Term]) -> Fit:
        rounds, panel = self.rounds, self.panel
        fit = rounds.run(self._start(BinaryRule.of("voter", panel), terms), 2, 2)
        more = 1 if panel.known.mean() > 4000 else 2
        if dynamics == "voter" or self.total:
            return rounds.settle(fit, more)
        gain, coupling = _logistic_gain(panel, fit)
        if dynamics == "auto" and gain < 3:
            return rounds.settle(fit, more)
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
        return float((fit.noise[changes > 0] - QUIETEST).sum() / max(changes.sum(), 1e-300))

    def _variant(self, rule: ContinuousRule, terms: list[Term], bare: bool) -> tuple[float, Fit]:
        """Fit one model, and score it. The simpler one wins unless the evidence is clear."""
        fit = self.rounds.run(
            self._start(replace(rule, clip=self.clip, unsteady=self.unsteady), terms, bare), 3, 3
        )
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
        panel, stepped, wary = self.panel, self._stepped(dynamics), self.wary
        rivals, self.rivals = self.rivals, []

        def enter(dynamics: str, smooth: bool, bare: bool, blurred: bool = False) -> Fit:
            rule = ContinuousRule.of(dynamics, panel, self.goal, wary)
            rivals.append(self._variant(replace(rule, smooth=smooth, blurred=blurred), terms, bare))
            return rivals[-1][1]

        def best() -> Fit:
            return max(rivals, key=lambda rival: rival[0])[1]

        flowing = dynamics != "degroot" and self.clip == math.inf and not (wary or self.unsteady)
        if not flowing:
            rivals.clear()
        elif (
            panel.glides
            and not rivals
            and self._unexplained(enter("consensus", True, True)) < _EXACT
        ):
            return best()
        fit = enter("degroot" if stepped else "consensus", False, False)
        quiet = self._unexplained(fit) < 0.2 and not (wary or self.unsteady or self.clip < math.inf)
        if flowing and quiet:
            enter("consensus", True, False)
        if flowing and (quiet or panel.settles or (panel.glides and self.rounds.scarce)):
            enter("consensus", True, True, True)
        if (
            stepped
            and dynamics == "auto"
            and not (wary or self.unsteady)
            and _hears_at_second_hand(panel, fit)
        ):
            enter("consensus", False, False)
        rule = best().rule
        if (
            rule.terms.named("anchor")
            and (quiet or rule.smooth or not self.rounds.scarce)
            and not _clearly_anchored(best())
        ):
            enter(rule.dynamics, rule.smooth, True, rule.blurred)
        return best()


def _clearly_anchored(fit: Fit) -> bool:
    prior = fit.term_prior
    return bool(
        prior.mean[0] > (8 if fit.freedom.mean() < 60 else 3) * math.sqrt(prior.doubt[0, 0])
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
    for _ in range(4):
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
