"""From a panel to its final fit: what yes/no and continuous opinions have in common."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from netsway.inference import nuisance
from netsway.inference.nuisance import Leftovers
from netsway.inference.search.fit import Fit
from netsway.inference.search.priors import TiePrior, WeightPrior
from netsway.inference.search.rounds import Rounds
from netsway.inference.search.shortlist import Roster
from netsway.inference.search.terms import Term, Terms, memory_terms


@dataclass
class Selection:
    """Fits the ties, refits while the residuals show another cause, and notes each one."""

    rounds: Rounds
    roster: Roster
    dynamics: str  # As the user gave it, so perhaps "auto".
    total: float | None = None
    goal: float | None = None
    average_seen: bool = False
    one_speaker: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def panel(self) -> Any:
        return self.rounds.pool.shared

    def fit(self) -> Fit:
        terms = [nuisance.crowd_term(self.panel)] if self.average_seen else []
        return self.finish(self.guarded(self.choose(terms), terms))

    def choose(self, terms: list[Term]) -> Fit:
        """Fit ties beside `terms` from the start, under the dynamics that suits the data best."""
        raise NotImplementedError

    def adapts(self, left: Leftovers) -> bool:
        """Change the model of the noise if the residuals call for it, and say whether it did."""
        return False

    def scored(self, fit: Fit) -> Fit:
        """Return the fit with a score that can be set against another's."""
        return fit

    def start(self, rule: Any, terms: list[Term], without: tuple[str, ...] = ()) -> Fit:
        weights = WeightPrior(self.total, 3, total=self.total) if self.total else WeightPrior(0.3)
        parts = (*(term for term in rule.terms.parts if term.name not in without), *terms)
        rule = replace(rule, terms=Terms.of(parts, *self.panel.shape))
        return rule.follow(
            self.panel, Fit.start(rule, self.roster, rule.noise(self.panel), weights)
        )

    def tieless(self, rule: Any, terms: list[Term]) -> Fit:
        fit = self.start(rule, terms)
        for _ in range(4):
            fit = self.rounds.weigh(fit)
        return fit

    def guarded(self, fit: Fit, terms: list[Term]) -> Fit:
        """Refit until the residuals show no cause other than ties."""
        # A loud speaker moves everybody at once, as news does, and was tested against it.
        news_tried = any(term.name == "crowd" for term in terms) and not self.average_seen
        memory_tried = False
        while self.panel.moving.any():
            left = Leftovers.of(self.panel, fit)
            if self.adapts(left):
                fit = self.choose(terms)
            elif not news_tried and (news := self._news(fit, left)):
                news_tried = True
                fit, terms = self._with_news(fit, terms, news, left.share_shocks())
            elif not memory_tried and left.have_memory():
                memory_tried = True
                trial = self.choose(added := [*terms, *memory_terms(self.panel.age)])
                if nuisance.stands_out(trial, "memory"):  # Missed ties leave the same sign.
                    self.notes.append("Each person's own earlier answers were allowed for.")
                    fit, terms = trial, added
            else:
                break
        return fit

    def finish(self, fit: Fit) -> Fit:
        """Run the last round, without the ties unless they beat having none."""
        return self.rounds.finish(self.without_ties(fit) or fit)

    def without_ties(self, fit: Fit, wary: bool = False, margin: float = 4) -> Fit | None:
        """Return a fit with no ties, if it does as well: doubtful ties prop each other up."""
        news = bool(fit.rule.terms.named("news")) and not self.rounds.scarce
        sure = (fit.evidence > 30 * self.roster.count).sum()
        if self.total or (fit.probability.sum() < 5 * sure and not (wary or news)):
            return None
        fit = self.scored(fit)
        none = self.tieless(fit.rule, [])
        # News is itself estimated, and a few ties can always patch its errors.
        if none.score < fit.score - margin - news * (10 + len(fit.noise)):
            return None
        return replace(none, tie_prior=TiePrior.start(self.roster, 0.05)).listing(
            fit.shortlist.keys
        )

    def _news(self, fit: Fit, left: Leftovers) -> list[Term]:
        """Return terms for unrecorded news, if there is any sign of it."""
        plain = left.share_shocks() or (not self.average_seen and left.follow_the_mean())
        # Stand-ins for news leave no trace only if they are many, and each is then in doubt.
        ties, agents = fit.probability.sum(), len(fit.noise)
        dense = ties > min(8, agents / 2) * agents
        if not (plain or dense or agents < 20) and ties < 2.5 * (fit.evidence > 1e3).sum():
            return []
        alone = Leftovers.unaided(self.panel)
        if not (plain or alone.rival_the_ties(left) or (dense and len(alone.factors))):
            return []
        return nuisance.news_terms(
            self.panel, fit.rule, alone.suspects[: 0 if self.average_seen else None]
        )

    def _with_news(
        self, fit: Fit, terms: list[Term], news: list[Term], shocks: bool
    ) -> tuple[Fit, list[Term]]:
        """Keep the news if it earns its place, as the crowd if people follow the mean itself."""
        kept = [term for term in terms if term.name != "news"]
        trial = self.choose(added := [*kept, *news[self.average_seen :]])
        small = len(fit.noise) < 20
        if small:  # The mean is nearly a sum of ties, so it is news or ties, not both.
            trial = self.without_ties(trial) or trial
        if not self.average_seen and trial.rule.dynamics != "logistic" and nuisance.is_crowd(trial):
            if small:
                return fit, terms
            self.notes.append("People follow the mean opinion, so the model has a crowd term.")
            return self.choose(added := [*kept, nuisance.crowd_term(self.panel)]), added
        standing = np.count_nonzero(trial.probability > 0.5) / (
            np.count_nonzero(fit.probability > 0.5) or 1
        )
        if standing > (0.3 if small else math.inf if shocks else 0.8):
            return fit, terms
        self.notes.append(
            "People move together at the same moments, as with shared news. That was allowed "
            "for, and is not counted as influence."
        )
        return trial, added
