"""Fit models, score them on one scale, and keep the best.

The scale is the log evidence: the log probability of the answers, each given those before it,
with every parameter integrated out.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Generic

import numpy as np

from netsway.data.observations import Observations
from netsway.errors import NetswayError
from netsway.inference.constants import MOST_TOLD, PART, TIE_PRIOR_PARAMETERS
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.inference.search.fit import Fit, P
from netsway.inference.search.rounds import Rounds
from netsway.inference.search.shortlist import Roster, delay_of, sign_of
from netsway.inference.search.weight_prior import WeightPrior
from netsway.model.filtering.motion import LAGS
from netsway.model.findings import ModelScores
from netsway.model.network import Network


@dataclass(frozen=True, eq=False)
class Family(ABC, Generic[P]):
    """The models for one kind of opinion. Each method is a pure function of its arguments."""

    MEANINGS: ClassVar[dict[str, str]]  # The family's dynamics, each in a few words.

    data: Observations
    options: FitOptions
    roster: Roster
    rounds: Rounds[P]

    @property
    def panel(self) -> P:
        return self.rounds.panel

    @property
    def too_short(self) -> bool:
        """Whether no listener has the steps to pick a source out of so many."""
        choices = self.roster.count / self.roster.agents
        screened = self.rounds.width > 0 and not self.options.rate
        return bool(screened and MOST_TOLD * self.panel.known.max() < math.log(choices))

    @staticmethod
    @abstractmethod
    def bytes_a_cell(data: Observations) -> float:
        """Return the memory that the simplest model's fit needs for each agent and sample."""

    @staticmethod
    @abstractmethod
    def panel_of(data: Observations, options: FitOptions) -> P:
        """Return the data as the family holds them, or refuse options that do not suit them."""

    @abstractmethod
    def first(self) -> Model:
        """Return the model that the comparison starts from."""

    @abstractmethod
    def rivals(self, model: Model, fit: Fit[P]) -> Iterator[Model]:
        """Yield the models one part away from this one that its residuals give a chance."""

    @abstractmethod
    def fit(self, model: Model) -> Fit[P]:
        """Fit the model until it settles."""

    @abstractmethod
    def network(self, model: Model, fit: Fit[P]) -> Network:
        """Draw from the posterior, and return it in the user's units and order."""

    @property
    def usual_dynamics(self) -> str:
        """The dynamics that is kept unless the evidence for another is strong."""
        return self.first().dynamics

    def with_ties(self, model: Model) -> Model:
        """Return the rival, with ties, of a model that has none."""
        return replace(model, ties=True)

    def margin(self, model: Model, rival: Model) -> float:
        """Return the nats by which the rival must lead, where a smaller lead is no sign of it."""
        return 0.0

    def rematches(self, best: "Scored[P]", rival: "Scored[P]") -> Iterator[Fit[P]]:
        """Yield further fits of the best model, if a rival may lead only by a longer search."""
        return iter(())

    def evidence(self, model: Model, fit: Fit[P]) -> float:
        """Return the log evidence, given the priors that the fit has learnt."""
        return fit.score

    def weight_prior(self, total: float | None) -> WeightPrior:
        """Return the prior to start from. `total` is the known sum of a listener's weights."""
        return WeightPrior.summing_to(total) if total else WeightPrior(0.3)


@dataclass(frozen=True, eq=False)
class Scored(Generic[P]):
    family: Family[P]
    model: Model
    fit: Fit[P]
    most: float = math.inf

    @cached_property
    def score(self) -> float:
        """The log evidence, with the prior odds. A model that has no rival needs none."""
        family, model = self.family, self.model
        score = _finite(family.evidence(model, self.fit) - _occam(model, self.fit))
        score -= PART * (model.parts + (model.dynamics != family.usual_dynamics))
        return min(score, self.most)


def compare(family: Family[P]) -> tuple[Scored[P], ModelScores]:
    """Return the best model, and the scores of all that were weighed.

    This is stepwise selection: it moves to the first rival that scores higher, until none does.
    A model that the options keep has one rival at most, which is itself without ties.
    """
    first = family.options.kept or family.first()
    best = _fitted(family, first.without_ties() if family.too_short else first)
    scores = {best.model: 0.0}
    while better := next((r for r in _rivals(best, scores) if r.score > best.score), None):
        best = better
    return best, ModelScores({str(model): scores[model] for model in scores}, str(best.model))


def _rivals(best: Scored[P], scores: dict[Model, float]) -> Iterator[Scored[P]]:
    """Score each rival that is not yet in `scores`, and enter it there."""
    family = best.family
    for model in () if family.options.kept else family.rivals(best.model, best.fit):
        yield from _entered(best, model, scores)
    if not (best.model.ties or family.options.kept):
        yield from _entered(best, family.with_ties(best.model), scores)
    elif best.model.ties and _ties_in_doubt(family, best):
        yield from _entered(best, best.model.without_ties(), scores)


def _entered(best: Scored[P], model: Model, scores: dict[Model, float]) -> Iterator[Scored[P]]:
    """Yield this rival's fit if it is new, and any other that it calls for."""
    family = best.family
    model = model.without_ties() if family.too_short else model
    if model in scores:
        return
    scores[best.model], scores[model] = best.score, math.nan
    with unless_it_diverges():
        rival = _fitted(family, model)
        if (used := _as_used(rival)) != model:  # It is that model, searched for longer.
            used = used if rival.score > best.score else model
            rival = replace(rival, most=best.score)
        if best.score < rival.score < best.score + family.margin(best.model, model):
            rival = replace(rival, most=best.score)
        scores[model] = rival.score
    if math.isnan(scores[model]):
        return
    with unless_it_diverges():
        for fit in family.rematches(best, rival) if rival.score > best.score else ():
            if (again := Scored(family, best.model, fit)).score > rival.score:
                scores[best.model] = again.score
                yield again
    yield rival
    yield from _entered(best, used, scores)
    if model.news > best.model.news and _ties_in_doubt(family, rival):
        yield from _entered(best, model.without_ties(), scores)


@contextmanager
def unless_it_diverges() -> Iterator[None]:
    """A further fit that fails numerically is dropped, and the earlier one stands."""
    try:
        yield
    except NetswayError as error:
        if error.kind != "numerical":
            raise


def _ties_in_doubt(family: Family[P], scored: Scored[P]) -> bool:
    """Whether the ties gain little more than they cost, each given the others."""
    fit = scored.fit
    gain = np.log((1 + fit.odds * fit.evidence) / (1 + fit.odds)).sum()
    return not family.options.rate and gain < PART * TIE_PRIOR_PARAMETERS + fit.probability.sum()


def _as_used(scored: Scored[P]) -> Model:
    """Return the model without the kinds of tie of which none is likely."""
    model, variant = scored.model, scored.fit.shortlist.variant[scored.fit.probability > 0.5]
    opposed, delayed = bool((sign_of(variant) < 0).any()), bool(delay_of(variant).any())
    return replace(model, opposed=opposed, delayed=delayed)


def _fitted(family: Family[P], model: Model) -> Scored[P]:
    fit = family.fit(model)
    _finite(fit.score)
    return Scored(family, model, fit)


def _finite(score: float) -> float:
    if not math.isfinite(score):
        raise NetswayError(
            "The fit of these opinions diverged, so there is no result. Check that each column "
            "holds one person's answers to one question, on one scale.",
            "numerical",
        )
    return score


def _occam(model: Model, fit: Fit[P]) -> float:
    """Return what the priors' own parameters cost, since they were learnt from the same data.

    The terms' common means are integrated out by Laplace's method. Each other parameter costs
    half the log of the number of things that it describes, as in Schwarz's criterion.
    """
    terms, (agents, steps) = fit.likelihood.terms, fit.likelihood.terms.shape
    spread = np.array([term.spread for term in terms.parts])
    shift = (fit.term_prior.mean - [term.mean for term in terms.parts]) / spread
    precision = np.linalg.inv(fit.term_prior.covariance / np.outer(spread, spread))
    cost = np.linalg.slogdet(np.eye(len(spread)) + precision)[1] + shift @ shift
    cost += np.count_nonzero(~terms.pooled) * math.log(agents)
    cost += (model.news + model.heteroscedastic + model.careless) * math.log(steps)
    shared = TIE_PRIOR_PARAMETERS + model.opposed + (LAGS - 1) * model.delayed
    return float(cost + model.ties * shared * math.log(2 + fit.probability.sum())) / 2
