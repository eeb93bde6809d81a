"""The models of yes/no opinions: their terms, how each is fitted, and its evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from netsway.data.observations import Observations
from netsway.errors import NetswayError, Option
from netsway.inference.comparison import Family
from netsway.inference.families.votes.likelihood import VoteFit, VoteLikelihood
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.families.votes.parameters import vote_network
from netsway.inference.families.votes.regression import Link
from netsway.inference.families.votes.rivals import LOGISTIC, VOTER, logistic_lead
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.inference.search.features import Term, Terms, driver_terms, level_terms
from netsway.inference.search.fit import Fit
from netsway.inference.search.priors import WeightPrior
from netsway.model.dynamics import dynamics_named
from netsway.model.network import Network


@dataclass(frozen=True, eq=False)
class VoteFamily(Family[BitPanel]):
    MEANINGS: ClassVar[dict[str, str]] = {
        VOTER: "each step, a person copies one of their sources, or keeps their vote",
        LOGISTIC: "the odds of a yes grow with the sources who say yes",
    }

    @staticmethod
    def suits(data: Observations) -> bool:
        return data.binary

    @staticmethod
    def bytes_a_cell(data: Observations) -> float:
        return 0.5 if data.complete else 16

    @staticmethod
    def panel_of(data: Observations, options: FitOptions) -> BitPanel:
        if not data.binary:
            raise NetswayError(
                "{dynamics} dynamics need opinions of 0 and 1. Map the answers with {values}, or "
                "leave {option} out.",
                "not-binary",
                dynamics=options.dynamics,
                values=Option("values"),
                option=Option("dynamics"),
            )
        if options.rate and options.dynamics == LOGISTIC:
            raise NetswayError(
                "A rate of {rate} has no meaning under logistic dynamics. Leave {option} out.",
                "bad-option",
                rate=options.rate,
                option=Option("rate"),
            )
        options.check_rate_is_a_share()
        return BitPanel.of(data)

    def first(self) -> Model:
        options = self.options
        if options.dynamics == LOGISTIC or (
            options.dynamics != VOTER and not options.rate and self._logistic[0] > 3
        ):
            return Model(LOGISTIC)
        return self._voter

    def rivals(self, model: Model, fit: VoteFit) -> Iterator[Model]:
        return iter(())

    def fit(self, model: Model) -> VoteFit:
        rounds, steps = self.rounds, self.panel.known.mean()
        if not model.ties:
            return rounds.without_ties(self._start(model), 4)
        if dynamics_named(model.dynamics).linear:
            # The rarer the noise, the more rounds its variances take to settle.
            fit = rounds.settle(self._opening, 1 if steps > 4000 else 2)
            assert isinstance(fit.likelihood, VoteLikelihood)
            return rounds.run(fit, 3 if fit.likelihood.link.floor < 0.002 else 0)
        voter, start, coupling = self._opening, self._start(model), self._logistic[1]
        weights = WeightPrior(coupling, 0)
        fit = replace(
            voter,
            likelihood=start.likelihood,
            terms=start.terms,
            term_prior=start.term_prior,
            noise=start.noise,
            weight_prior=weights,
            coefficient=voter.probability * coupling / 2,
            spread=np.full(len(voter.noise), coupling * weights.variation),
        )
        # Hubs' log-odds grow only a little with each round, and the priors wait for them.
        rounds = replace(rounds, effort=1.5 * rounds.effort)
        fit = rounds.run(rounds.run(rounds.run(fit, 2), 5, 2), 2, 2)
        return rounds.settle(fit, 3 if steps > 1000 else 7)

    def evidence(self, model: Model, fit: VoteFit) -> float:
        assert isinstance(fit.likelihood, VoteLikelihood)
        moving = (block[self.panel.moving[block]] for block in self.rounds.blocks)
        likelihoods = (fit.likelihood.log_likelihood(self.panel, fit.rows(b)) for b in moving)
        return sum(likelihoods) - fit.complexity

    def network(self, model: Model, fit: VoteFit) -> Network:
        return vote_network(self, model, fit)

    @property
    def _voter(self) -> Model:
        return Model(VOTER, crowd=self.options.everyone_sees_average)

    @cached_property
    def _opening(self) -> VoteFit:
        """Two rounds of the plain voter, from which either dynamics starts."""
        return self.rounds.run(self._start(self._voter), 2, 2)

    @cached_property
    def _logistic(self) -> tuple[float, float]:
        likelihood = self._start(Model(LOGISTIC)).likelihood
        assert isinstance(likelihood, VoteLikelihood)
        lead = logistic_lead(self.panel, self._opening, likelihood, 12)
        if abs(lead[0]) < 40:  # A dozen listeners leave it open.
            return logistic_lead(self.panel, self._opening, likelihood, 300)
        return lead

    def _start(self, model: Model) -> VoteFit:
        panel, linear = self.panel, dynamics_named(model.dynamics).linear
        likelihood = VoteLikelihood(Terms(tuple(self._terms(model)), panel.shape), Link(not linear))
        # A voter's first, Gaussian round has the variance of the changes.
        noise = (panel.flips + 1) / (1.5 * panel.known + 1) if linear else np.ones(panel.shape[0])
        return Fit.start(likelihood, self.roster, noise, self.weight_prior(self.options.rate))

    def _terms(self, model: Model) -> Iterator[Term]:
        panel = self.panel
        if dynamics_named(model.dynamics).linear:
            yield Term("anchor", 0.5, own=-1.0, mean=0.05)
            yield from (term._replace(spread=0.5) for term in level_terms(panel.topic))
        else:
            yield Term("inertia", -2.0, own=4.0, spread=1.0)
            yield from level_terms(panel.topic, 2.0)
        yield from driver_terms(panel.drivers)
        if model.crowd:
            yield Term("crowd", panel.middle, own=-1.0, mean=0.1, spread=0.3)
