"""The far end of the prior on ties: the roster as a whole has one pull.

It is one more model in the comparison, and its pull is the fit that `peer_effect` makes.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, log_ndtr, ndtri

from netsway.data.steps import Steps
from netsway.errors import Message, NetswayError
from netsway.inference.comparison import Family
from netsway.inference.constants import PART, SHORT_PANEL
from netsway.inference.families.numbers.family import NumberFamily
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.short import ShortNumbers
from netsway.inference.families.votes.family import VoteFamily
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.models import Model
from netsway.inference.pooled.design import Design, Part, as_shares, pieces
from netsway.inference.pooled.effect import EFFECT
from netsway.inference.pooled.estimates import LEVEL, PooledFit
from netsway.inference.pooled.numbers.carry import at_rest, thinned
from netsway.inference.pooled.numbers.dynamic import NO_CARRY_OVER
from netsway.inference.pooled.numbers.estimator import NumberEstimator, is_dynamic
from netsway.inference.pooled.numbers.plain import CONTACT
from netsway.inference.pooled.numbers.single_ties import tie_chances
from netsway.inference.pooled.numbers.survey import Survey
from netsway.inference.pooled.weighed import WEIGHED
from netsway.inference.posterior import with_response
from netsway.inference.search.fit import Fit, P
from netsway.model.findings import COEFFICIENT_COLUMNS, Finding
from netsway.model.network import Network
from netsway.model.response import FreeResponse
from netsway.model.uncertainty import INTERVAL

_USUAL_PULL = 0.25  # The scale of the pull's half-normal prior: most are below a half.
_SURE, _LIKELY = 0.9, 0.5
_FEW = 0.25  # With less of the weight on likely ties, a fit has singled out next to nobody.
_FAINTEST = 0.01  # Verdicts tell a limit in whole percents.
_RESPONSE = 0.5  # Beforehand, contacts do what their spend says, give or take this share of it.
_KEPT = ("response", "free_response", "contact_size", "scale", "drivers")
_FINDINGS = {
    "found": "The roster as a whole has a pull",
    "absent": "The roster as a whole has no pull that would matter",
    "unclear": "The roster as a whole may or may not have a pull",
}


class PooledModel(Model):
    """Another model, plus the roster's pull."""

    def without_ties(self) -> Model:
        return _unpooled(self).without_ties()

    def __str__(self) -> str:
        return str(Model(self.dynamics, pooled=True))


class WithRoster(Family[P]):
    """Adds the pooled roster to a family's models."""

    def with_ties(self, model: Model) -> Model:
        return model if model.pooled else super().with_ties(model)

    def rivals(self, model: Model, fit: Fit[P]) -> Iterator[Model]:
        """The pooled roster comes last, so that it builds on the best of the others."""
        if model.pooled:
            return
        yield from super().rivals(model, fit)  # type: ignore[safe-super]
        if not model.ties and self.roster.candidates is not None:
            yield self.with_ties(model)
        if _told_apart(fit) or self._pooled is None or NO_CARRY_OVER in self._pooled.notes:
            return
        base = model if model.dynamics == self._dynamics else Model(self._dynamics, ties=False)
        # Ties that single out nobody gain from the pull or the likeness of the roster as a whole.
        # Where that pull is found, the pooled model has their gain too.
        if _share_over(_LIKELY, fit) > _FEW or self._estimator.finding(self._pooled) != "found":
            base = base.without_ties()
        rival = PooledModel(**vars(replace(base, pooled=True)))
        if base == model:
            self._bases[rival] = fit
        yield rival

    def fit(self, model: Model) -> Fit[P]:
        if model in self._bases:
            return self._bases[model]
        return super().fit(_unpooled(model))  # type: ignore[safe-super]

    def evidence(self, model: Model, fit: Fit[P]) -> float:
        """Whoever lists candidates expects a pull, so its prior odds are even."""
        evidence = super().evidence(_unpooled(model), fit)
        return evidence + self._gain + PART if model.pooled else evidence

    def network(self, model: Model, fit: Fit[P]) -> Network:
        net = super().network(_unpooled(model), fit)  # type: ignore[safe-super]
        if _told_apart(fit) or self._pooled is None:
            return net
        if model.pooled:
            net = self._pooled_network().replace(**{name: getattr(net, name) for name in _KEPT})
            net = self._with_response(net)
        return _with_pull(net, self._pooled, self._estimator.finding(self._pooled))

    @cached_property
    def _bases(self) -> dict[Model, Fit[P]]:
        """The fits that pooled models build on, where those are at hand."""
        return {}

    @property
    def _dynamics(self) -> str:
        return "voter" if self.data.binary else "degroot"

    @property
    def _estimator(self) -> NumberEstimator:
        return NumberEstimator(self.data, int(self.options.seed))

    @cached_property
    def _design(self) -> Design:
        assert self.roster.candidates is not None
        size, order = len(self.data.agents), self.panel.order
        ends = tuple(order[end] for end in np.divmod(self.roster.candidates, size))
        ties = csr_array((np.ones(self.roster.count), ends), (size, size))
        parts = (Part("all", np.ones(size, bool), (ties,)),)
        return Design(self.data.agents, pieces(ties), np.zeros((size, 0)), (), parts, np.zeros(1))

    @cached_property
    def _pooled(self) -> PooledFit | None:
        """The roster's pull, where it is one of the models."""
        options, roster = self.options, self.roster
        told = options.rate or options.everyone_sees_average or options.one_speaker
        if roster.candidates is None or not roster.count or told:
            return None
        if options.dynamics not in ("auto", self._dynamics):
            return None
        if np.diff(self.data.starts).max() > SHORT_PANEL:  # The prior on ties pools well enough.
            return None
        # Only the dynamic model says how a nudge fades, and it knows nothing of uneven steps.
        if (Steps.of(self.data).periods != 1).any():
            return None
        if not is_dynamic(Survey.of(self.data, self._design)):
            return None
        try:
            return self._estimator.careful(self._design)
        except NetswayError as error:
            if error.kind != "no-change":
                raise
            return None

    @property
    def _gain(self) -> float:
        """The log Bayes factor of a half-normal pull against none, given a normal estimate."""
        assert self._pooled is not None
        pull = self._pooled.pulls[0]
        ratio = pull.error**2 / (pull.error**2 + _USUAL_PULL**2)
        z = pull.value / pull.error * math.sqrt(1 - ratio)
        return float(math.log(2) + math.log(ratio) / 2 + z * z / 2 + log_ndtr(z))

    def _with_response(self, net: Network) -> Network:
        """The push of past contacts measures the response to them, once their goal is known."""
        assert self._pooled is not None
        if (push := self._pooled.terms.get(CONTACT)) is None or self.data.binary:
            return net
        survey, spend = Survey.of(self.data, self._design), self.data.campaigns.spend
        stood = survey.answers[:-1][(survey.contacts > 0) & survey.seen[:-1]]
        if not stood.size:
            return net
        shift = push.times(1 / spend[spend > 0].mean())
        free = FreeResponse(stood.mean(), 1.0, shift.value, _RESPONSE**2, 0.0, shift.error**2)
        measured = with_response(net, self.data, 1.0, _RESPONSE, free)
        net = net.replace(free_response=measured.free_response, contact_size=measured.contact_size)
        goal = self.options.goal
        if net.free_response is None or not isinstance(goal, Real):
            return net
        told = FreeResponse(*net.free_response).toward(float(goal))
        return net.replace(response=told or net.response)

    def _pooled_network(self) -> Network:
        assert self._pooled is not None
        shares = as_shares(self._design.parts[0].ties[0])
        chances = tie_chances(Survey.of(self.data, self._design), self._pooled, shares)
        shares.data *= chances + 1e-9
        likely = Network(agents=self.data.agents, ties=as_shares(shares))
        net = self._estimator.network(self._pooled, likely, None)
        net = thinned(net, chances * expit(self._gain), int(self.options.seed))
        return at_rest(net, self.data)


class Numbers(WithRoster[NumberPanel], NumberFamily):
    """The models of numbers, with the pooled roster."""


class FewNumbers(WithRoster[NumberPanel], ShortNumbers):
    """The same over few steps."""


class Votes(WithRoster[BitPanel], VoteFamily):
    """The models of yes or no, with the pooled roster."""


def _unpooled(model: Model) -> Model:
    return replace(Model(**vars(model)), pooled=False)


def _told_apart(fit: Fit[P]) -> bool:
    """Whether sure ties hold most of the weight."""
    return _share_over(_SURE, fit) > 0.5


def _share_over(probability: float, fit: Fit[P]) -> float:
    """Return the share of the weight that is held by ties over this probability."""
    held = fit.coefficient[fit.probability > probability].sum()
    return float(held / max(fit.coefficient.sum(), 1e-300))


def _with_pull(net: Network, fit: PooledFit, finding: Finding) -> Network:
    pull = fit.pulls[0]
    # An estimate below 0 is luck, and rules out no more than one of 0.
    most = pull.high - min(pull.value, 0) * (finding != "absent")
    low, high = pull.value + pull.error * ndtri(np.array(INTERVAL))
    row = pd.DataFrame([(None, EFFECT, pull.value, low, high)], columns=COEFFICIENT_COLUMNS)
    note = Message(
        _FINDINGS[finding] + ": people close {pull:.0%} of the gap to their candidates' mean in a "
        "step ({level:.0%}: {low:.0%} to {high:.0%}).",
        WEIGHED,
        finding=finding,
        pull=pull.value,
        level=LEVEL,
        low=pull.low,
        high=pull.high,
        ruled_out=max(most, _FAINTEST) if fit.can_rule_out and most < 1 else None,
    )
    coefficients = pd.concat([net.coefficients, row], ignore_index=True)
    return net.replace(coefficients=coefficients, notes=(*net.notes, note))
