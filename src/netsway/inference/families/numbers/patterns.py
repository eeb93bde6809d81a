"""What a table of numbers shows before any fit. Each pattern is looked for when first needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netsway.inference.families.breaks import Breaks
from netsway.inference.families.news import naming_cost
from netsway.inference.families.numbers.camps import Camps
from netsway.inference.families.numbers.momentum import has_momentum
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.run_levels import RunLevels
from netsway.inference.families.seasons import Seasons
from netsway.inference.models import Model
from netsway.inference.score_tests import watched


@dataclass(frozen=True, eq=False)
class Patterns:
    panel: NumberPanel

    @cached_property
    def momentum(self) -> bool:
        return has_momentum(self.panel)

    @cached_property
    def seasons(self) -> Seasons:
        return Seasons.of(self.panel.times, *self.panel.ends(watched(self.panel)))

    @cached_property
    def camps(self) -> Camps:
        return Camps.of(self.panel)

    @cached_property
    def run_levels(self) -> RunLevels:
        return RunLevels.of(self.panel)

    @cached_property
    def breaks(self) -> list[Breaks]:
        """Those of each topic that has any, since its views are its own."""
        panel, found = self.panel, []
        answers, usable = panel.series[watched(panel), :-1], panel.inside
        usable[panel.campaigns.steps_within(len(usable))] = False
        for topic in range(panel.topic.max() + 1):
            own = panel.topic == topic
            some = slice(None) if own.all() else own
            if breaks := Breaks.of(answers[:, some], panel.elapsed[some], usable[some]):
                # To other topics, every date is long past.
                found.append(breaks._replace(clock=np.where(own, panel.elapsed, np.inf)))
        return found

    def cost(self, model: Model) -> float:
        """Return the nats that the model pays for the patterns that it takes from the data."""
        cost = self.seasons.cost if model.seasons else 0.0
        cost += naming_cost(self.camps.camp) if model.camps else 0.0
        return cost + (sum(breaks.cost for breaks in self.breaks) if model.breaks else 0.0)
