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
from netsway.inference.terms import Term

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
        self.notes: list[str] = []

    def fit(self, dynamics: str) -> Fit:
        choose = self._binary if isinstance(self.panel, BitPanel) else self._continuous
        crowd = [self._crowd()] if self.average_seen and dynamics != "logistic" else []
        return self._guarded(choose(dynamics, crowd), lambda terms: choose(dynamics, terms), crowd)

    def _crowd(self) -> Term:
        agents = self.panel.shape[0]
        return nuisance.crowd_term(self.panel, np.full(agents, 1 / agents))

    def _start(self, rule: Any, terms: list[Term], bare: bool = False) -> Fit:
        weights = WeightPrior(self.total, 3, total=self.total) if self.total else WeightPrior(0.3)
        fit = Fit.start(rule, self.roster, rule.noise(self.panel), weights)
        fit = fit.with_terms(*terms, without=_ANCHOR * bare)
        return fit.rule.follow(self.panel, fit)

    def _guarded(self, fit: Fit, refit: Callable[[list[Term]], Fit], terms: list[Term]) -> Fit:
        """Refit from the start if the residuals show a cause other than ties."""
        panel, continuous = self.panel, isinstance(self.panel, Panel)
        if not panel.moving.any() or (
            continuous and self._unexplained(fit) < 0.02 and self._scarce
        ):
            return fit
        left = Leftovers(panel, fit)
        if continuous and not fit.rule.smooth and left.have_memory():
            terms = [*terms, Term("memory", now=1.0, earlier=-1.0)]
            self.notes.append("Each person's own last change was allowed for.")
            left = Leftovers(panel, fit := refit(terms))
        shocks = left.share_shocks()
        if not shocks and (self.average_seen or not left.follow_the_mean()):
            return fit
        alone = self.rounds.weigh(nuisance.unaided(fit))
        news = nuisance.news_terms(panel, Leftovers(panel, alone).factors()[: 4 * shocks])
        trial = refit([*terms, *news[self.average_seen :]])
        if not self.average_seen and trial.rule.dynamics != "logistic" and nuisance.is_crowd(trial):
            self.notes.append("People follow the mean opinion, so the model has a crowd term.")
            return refit([*terms, self._crowd(), *news[2:]])
        if not shocks and not (continuous and trial.score > fit.score + 5):
            return fit
        self.notes.append(
            "People move together at the same moments, as with shared news. That was allowed "
            "for, and is not counted as influence."
        )
        return trial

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

    @property
    def _scarce(self) -> bool:
        return bool(self.panel.known.mean() < 60)

    def _unexplained(self, fit: Fit) -> float:
        """Return the noise as a share of the mean squared change."""
        changes = self.panel.moments[3]
        return float(fit.noise[changes > 0].sum() / max(changes.sum(), 1e-300))

    def _variant(self, dynamics: str, smooth: bool, bare: bool, terms: list[Term]) -> Fit:
        rule = ContinuousRule.of(dynamics, self.panel, smooth, self.goal)
        fit = self.rounds.run(self._start(rule, terms, bare), 3, 3)
        return self.rounds.settle(fit, 2 if dynamics == "consensus" else 1)

    def _continuous(self, dynamics: str, terms: list[Term]) -> Fit:
        panel = self.panel
        stepped = dynamics != "consensus" and bool((panel.durations % 1 == 0).all())
        rivals: list[tuple[float, Fit]] = []

        def enter(dynamics: str, smooth: bool, bare: bool) -> Fit:
            # The simpler model wins unless the evidence against it is clear.
            fit = self._variant(dynamics, smooth, bare, terms)
            rivals.append((fit.score + 8 * bare + 3 * (dynamics == "degroot"), fit))
            return fit

        gliding = dynamics != "degroot" and panel.glides
        if gliding and self._unexplained(fit := enter("consensus", True, True)) < _EXACT:
            return fit
        fit = enter("degroot" if stepped else "consensus", False, False)
        if dynamics != "degroot":
            if self._unexplained(fit) < 0.3:
                enter("consensus", True, False)
            if stepped and dynamics == "auto" and _hears_at_second_hand(panel, fit):
                enter("consensus", False, False)
        best = max(rivals, key=lambda rival: rival[0])[1]
        if best.rule.terms.named("anchor") and not _clearly_anchored(best):
            enter(best.rule.dynamics, best.rule.smooth, True)
        return max(rivals, key=lambda rival: rival[0])[1]


def _clearly_anchored(fit: Fit) -> bool:
    prior = fit.term_prior
    return bool(prior.mean[0] > (8 if fit.freedom.mean() < 60 else 4) * math.sqrt(prior.doubt[0]))


def _hears_at_second_hand(panel: Panel, fit: Fit) -> bool:
    """Whether a source's own sources show within one step, as they do in continuous time."""
    listeners, ties = nuisance.watched(panel)[::2], fit.matrix(0.3)
    direct = ties[listeners]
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
    rule = BinaryRule.of("logistic", panel, *(t for t in fit.rule.terms.parts if t.name == "news"))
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
