"""The pooled effect on words: the share of the answers that are copied from a source."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netsway.arrays import Vector
from netsway.data.campaigns import Campaigns
from netsway.data.observations import Observations
from netsway.errors import Message, NetswayError, Option
from netsway.inference.families.choices import panel as way
from netsway.inference.families.choices.meetings import Meetings
from netsway.inference.families.choices.mixture import fit_mixture
from netsway.inference.families.choices.panel import WAYS, WordPanel
from netsway.inference.pooled.design import Design, joint_shares
from netsway.inference.pooled.estimates import Estimate, Estimator, PooledFit
from netsway.inference.pooled.numbers.carry import on_every_tie
from netsway.model.network import Network
from netsway.model.uncertainty import INTERVAL
from netsway.model.vocabulary import Vocabulary

_DRAWS = 200  # Of the effect. Ten then lie beyond each end of a 90% interval.


@dataclass(frozen=True, eq=False)
class ChoiceEstimator(Estimator):
    MEANING = "the share of the answers that are copied from a source's recent words"
    MATTERS = 0.05

    @staticmethod
    def suits(data: Observations) -> bool:
        return data.words is not None

    def careful(self, design: Design) -> PooledFit:
        assumes = (
            "It is net of people's own earlier words, the crowd's and each group's. A fashion that "
            "only friends share cannot be told from influence."
        )
        return self._fit(design, list(range(way.MET)), assumes)

    def plain(self, design: Design) -> PooledFit:
        assumes = "It assumes that people have no habits, and follow no fashion."
        return self._fit(design, [way.KEEP, way.RANDOM], assumes)

    def network(self, fit: PooledFit, shares: Network, opinions: object) -> Network:
        assert self.data.words is not None
        pull, size = fit.pulls[0], len(shares.agents)
        alone = sum(fit.terms[name].value for name in WAYS[way.HABIT : way.CROWD])
        crowd = sum(fit.terms[name].value for name in WAYS[way.CROWD : way.MET])
        drawn = np.random.default_rng(self.seed).normal(pull.value, pull.error, _DRAWS)
        drawn = drawn.clip(0, 1 - alone - crowd)
        return shares.replace(
            ties=shares.ties * pull.value,
            dynamics="choice",
            period=self.data.period,
            unit=self.data.clock.unit,
            anchor=alone,
            openness=crowd,
            loudness=1 / size,
            vocabulary=Vocabulary.even(self.data.words),
            uncertainty=on_every_tie(shares.ties, pull.value, np.quantile(drawn, INTERVAL), drawn),
        )

    @cached_property
    def _panel(self) -> WordPanel:
        return WordPanel.of(self.data)

    def _fit(self, design: Design, ways: list[int], assumes: str) -> PooledFit:
        if not design.has_ties:
            raise NetswayError(
                "Copying a group's words cannot be told from a common fashion. Give {option}, "
                "or find them with infer.",
                "missing-option",
                option=Option("ties"),
            )
        panel, careful = self._panel, len(ways) == way.MET
        own = panel.ways[:, :, ways]
        if careful and design.group.any():
            own = np.concatenate([own, self._in_groups(design)], axis=2)
        waves, pulls = [design.ties_at(time) for time in self.data.times], []
        met = [
            Meetings.in_matrices(panel, [part.ties[wave] for wave in waves]).ways(panel)
            for part in design.parts
        ]
        # Parts with the same listeners are kinds of tie, which compete for the same answers.
        for part, heard, share in zip(design.parts, met, _attention(design), strict=True):
            rivals = [
                other
                for each, other in zip(design.parts, met, strict=True)
                if each is not part and (each.listeners == part.listeners).all()
            ]
            counted = panel.counted & part.listeners[panel.order, None]
            mixture = fit_mixture(np.concatenate([own, *rivals, heard], axis=2)[counted])
            pulls.append(Estimate.of(*mixture.total([-2, -1])).times(1 / share))
        terms = {WAYS[name]: Estimate.of(*mixture.total([k])) for k, name in enumerate(ways)}
        idle = Message(
            "A covariate cannot raise a word, so those were left out.", "idle-covariates"
        )
        notes = (idle,) * (careful and bool(design.covariate_names))
        return PooledFit(tuple(pulls), assumes, terms, notes=notes)

    def _in_groups(self, design: Design) -> np.ndarray:
        """Return the chances of copying one's own group, and of following its fashion."""
        panel, data = self._panel, self.data
        ways = np.empty((*panel.said.shape, way.MET - way.COMMON), np.float32)
        place = np.argsort(panel.order)
        for group in np.unique(design.group):
            members = np.flatnonzero(design.group == group)
            own = WordPanel.of(
                data.replace(
                    values=data.values[:, members],
                    agents=data.agents[members],
                    campaigns=Campaigns.none(len(members)),
                )
            )
            ways[place[members[own.order]]] = own.ways[:, :, way.COMMON :]
        return ways


def _attention(design: Design) -> Vector:
    """Return the share of its listeners' ties that each part holds."""
    if not design.by_kind_of_tie:
        return np.ones(len(design.parts))
    waves = zip(*(part.ties for part in design.parts), strict=True)
    totals = np.sum([[ties.sum() for ties in joint_shares(parts)] for parts in waves], axis=0)
    return np.maximum(totals / totals.sum(), 1e-9)
