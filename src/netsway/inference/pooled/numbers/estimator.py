"""Choose the fit that the waves and the ties allow, for numbers, ordered answers and yes or no."""

import math
from dataclasses import replace

import numpy as np

from netsway.data.observations import Observations
from netsway.errors import Message, NetswayError
from netsway.inference.pooled.design import Design
from netsway.inference.pooled.estimates import (
    CAMPAIGN_EFFECTS,
    NO_COMPARISON,
    Estimate,
    Estimator,
    PooledFit,
    critical,
)
from netsway.inference.pooled.numbers.carry import carried
from netsway.inference.pooled.numbers.dynamic import dynamic_fit
from netsway.inference.pooled.numbers.narrowing import follows_sources, narrowing
from netsway.inference.pooled.numbers.plain import CONTACT, EXPOSURE, exposure, plain_fit
from netsway.inference.pooled.numbers.survey import Survey
from netsway.model.findings import PULL_THAT_MATTERS
from netsway.model.network import Network

_FEWEST = 20  # People with three waves: about two for each condition of the dynamic fit.
# The dynamic fit's error with 1,000 people and 3 waves, and the power of (waves - 2) by which it
# falls. They follow the classes of benchmarks/effect.py from 4 to 8 waves.
_USUAL_ERROR, _FALL = 0.16, 0.6
_WORTH_FINDING, _POWER = 0.2, 0.84  # A pull of 0.2, found in 8 studies of 10.
_MOST_WAVES = 20  # Longer studies are beyond that rule, and beyond most budgets.
_NARROWS = (
    "It measures how far people close on {whom} after the first wave, which noise around fixed "
    "views does not do. It assumes that the influence began then, and that nothing else draws "
    "them together. A pull that had long settled would not show."
)
_TOO_FEW = "These waves are too few to separate influence from own levels and noise. "
_TWO_WAVES = Message(
    "Two waves in a row cannot tell a settled pull from friends being alike, so the interval "
    "reaches up to what a regression on the gap alone gives. It reaches down to 0 unless changes "
    "follow what the sources answered, since answers that grow less noisy close gaps too.",
    "few-waves",
)
_YES_OR_NO = (
    "For yes or no, a drift of the whole group also narrows its spread. Only ties and three waves "
    "tell it from influence, so the interval runs from no pull to what a regression gives."
)


class NumberEstimator(Estimator):
    MEANING = "the share of the gap to their sources' mean that a person closes in one wave"
    MATTERS = PULL_THAT_MATTERS

    @staticmethod
    def suits(data: Observations) -> bool:
        return True

    def plain(self, design: Design) -> PooledFit:
        return plain_fit(Survey.of(self.data, design), design.covariate_names)

    def careful(self, design: Design) -> PooledFit:
        return self._fit(Survey.of(self.data, design), design)

    def placebo(self, design: Design) -> PooledFit:
        """Without ties, shuffling people changes nothing, so each one's waves are shuffled."""
        if design.has_ties:
            return super().placebo(design)
        survey = Survey.of(self.data, design)
        deviations = survey.answers - survey.group_means(survey.answers)
        order = np.lexsort(np.nan_to_num(deviations).round(9))  # Whatever the names are.
        deviations[:, order] = np.random.default_rng(self.seed).permuted(
            deviations[:, order], axis=0
        )
        return self._fit(replace(survey, answers=deviations), design)

    def advice(self, design: Design, pull: Estimate) -> tuple[str, ...]:
        wanted = _WORTH_FINDING / (critical() + _POWER)
        people, waves = len(design.agents), int(np.diff(self.data.starts).max())
        if pull.error <= wanted or (self.data.binary and not design.has_ties):
            return ()
        facts = {"pull": _WORTH_FINDING, "people": _round_up(people * (pull.error / wanted) ** 2)}
        template = "To find a pull of {pull} in 8 studies of 10 would take about {people:,} people"
        if not design.has_ties:
            return (Message(template + ".", "more-data", **facts),)
        # With few waves the error is held down by the priors, and so is no guide.
        error = _USUAL_ERROR * math.sqrt(1000 / people / len(self.data.runs))
        error = max(error, pull.error * (waves - 2) ** _FALL) if waves > 3 else error
        facts["waves"] = max(waves, 4)
        facts["people"] = _round_up(people * (error / (facts["waves"] - 2) ** _FALL / wanted) ** 2)
        facts["longer"] = max(2 + math.ceil((error / wanted) ** (1 / _FALL)), waves + 1, 4)
        template = _TOO_FEW * (waves < 4) + template + " over {waves} waves"
        template += ", or these over {longer}." if facts["longer"] <= _MOST_WAVES else "."
        return (Message(template, "more-data", **facts),)

    def network(self, fit: PooledFit, shares: Network, opinions: object) -> Network:
        return carried(fit, shares, opinions, self.data, self.seed)

    def _fit(self, survey: Survey, design: Design) -> PooledFit:
        changes = np.diff(survey.answers - survey.group_means(survey.answers), axis=0)
        if not np.nan_to_num(changes).any():
            raise NetswayError(
                "Nobody's answer changes against their group's, so no pull can show. Check that "
                "the right column holds the answers.",
                "no-change",
            )
        if is_dynamic(survey):
            return dynamic_fit(survey, design.covariate_names, self.seed)
        bare = plain_fit(survey, design.covariate_names, own=False)
        notes: tuple[str, ...] = ()
        if self.data.binary:
            assumes = _YES_OR_NO
            pulls = [Estimate.between(p.value / 2, min(p.low, 0), p.high) for p in bare.pulls]
        else:
            assumes = _NARROWS.format(whom="their sources" if survey.shares else "their group")
            early = _first_step(survey) if survey.shares else survey
            if design.by_kind_of_tie:  # Closing on one source closes on all, whatever their kind.
                whole = narrowing(early.merged(), 0)
                pulls = [whole._replace(low=min(whole.low, b.low, 0)) for b in bare.pulls]
            else:
                pulls = [narrowing(early, part) for part in range(len(design.parts))]
            if survey.shares:
                notes = (_TWO_WAVES,)
                for part, (pull, most) in enumerate(zip(pulls, bare.pulls, strict=True)):
                    low = pull.low if follows_sources(early, part) else min(pull.low, 0)
                    pulls[part] = Estimate.between(pull.value, low, max(pull.high, most.high))
        fit = PooledFit(tuple(pulls), assumes, can_rule_out=bool(survey.shares), notes=notes)
        return _with_campaign(fit, survey, design) if survey.contacts.any() else fit


def is_dynamic(survey: Survey) -> bool:
    """Whether the ties and the waves allow the dynamic model."""
    return bool(survey.shares and (survey.seen.sum(axis=0) > 2).sum() >= _FEWEST)


def _first_step(survey: Survey) -> Survey:
    step = int((survey.seen[:-1] & survey.seen[1:]).sum(axis=1).argmax())
    return replace(
        survey,
        answers=survey.answers[step : step + 2],
        contacts=survey.contacts[step : step + 1],
        shares=tuple(part[step : step + 1] for part in survey.shares),
    )


def _with_campaign(fit: PooledFit, survey: Survey, design: Design) -> PooledFit:
    """Judge contacts by the wave after them, as an experiment's regression does."""
    plain = plain_fit(survey, design.covariate_names)
    if CONTACT not in plain.terms or plain.correlation is None:
        return replace(fit, notes=(*fit.notes, NO_COMPARISON))
    steps = survey.contacts.any(axis=1)
    direct = plain.terms[CONTACT].times(survey.contacts[steps].mean())
    if EXPOSURE in plain.terms:
        spill = plain.terms[EXPOSURE].times(exposure(survey)[steps].mean())
        first, second = (len(plain.pulls) + list(plain.terms).index(n) for n in (CONTACT, EXPOSURE))
        total = direct.minus(spill.times(-1), -plain.correlation[first, second])
    else:  # What the contacted lose to the pull toward the mean, their group gains.
        pull = np.minimum(fit.pulls[0][:3], 0.9)
        odds = Estimate.between(*(pull / (1 - pull)))
        error = math.hypot(direct.value * odds.error, direct.error * odds.value)
        spill = Estimate.of(direct.value * odds.value, error)
        error = math.hypot(direct.value * odds.error, direct.error * (1 + odds.value))
        total = Estimate.of(direct.value + spill.value, error)
    campaign = dict(zip(CAMPAIGN_EFFECTS, (direct, spill, total), strict=True))
    return replace(fit, terms={CONTACT: plain.terms[CONTACT]}, campaign=campaign)


def _round_up(count: float) -> int:
    """Round up to two significant digits."""
    unit = 10 ** max(int(math.log10(max(count, 1))) - 1, 0)
    return math.ceil(count / unit) * unit
