"""The verdict on words: do the ties lower the log-loss of answers that the fit has not seen?"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from netsway.analysis.verdict.bound import ONE_SIDED
from netsway.analysis.verdict.wording import found_because, not_found
from netsway.arrays import Vector
from netsway.data.observations import Observations
from netsway.inference.families.choices.circles import as_fitted
from netsway.inference.families.choices.fit import Game
from netsway.inference.families.choices.mixture import fit_mixture
from netsway.inference.families.choices.panel import (
    ALONE,
    BITS,
    CROWD,
    EARLIER,
    FASHION,
    KEEP,
    MET,
    WordPanel,
)
from netsway.inference.options import FitOptions
from netsway.model.findings import PULL_THAT_MATTERS, Verdict
from netsway.model.network import Network

# The network must make the held-out words this many times as likely as its rival does, and lead
# by as many standard errors as chance gives once in 40 tables. Each two parts are fitted to each
# other, which at most doubles the lead's variance.
_ODDS, _ERRORS = 100, 1.96 * math.sqrt(2)
_PARTS = 5  # Stretches of time. Each is foretold by a fit to the others.
_PLENTY = 10_000  # Changes of word, with which the last part settles the matter.
_EFFORT = 0.4  # Of a full fit's sampling. These fits need only means, and there are many.


class HeldOut:
    """Each rival's log chance of the held-out answers. Only the network knows who hears whom."""

    def __init__(self, data: Observations, network: Network, options: FitOptions) -> None:
        game = Game.of(data, options)
        self.game = replace(game, panel=(panel := as_fitted(game.panel, network)))
        # Once all agree, steps show nothing. So the parts have as many changes of word each.
        changes = (panel.counted & (panel.said != panel.held)).sum(axis=0).cumsum()
        cuts = np.arange(1, _PARTS) / _PARTS * changes[-1]
        self._part = np.unique(changes.searchsorted(cuts)).searchsorted(np.arange(len(changes)))
        parts = np.unique(self._part[panel.counted.any(axis=0)])
        self._held = parts[-1:] if changes[-1] > _PLENTY else parts[: len(parts) * (len(parts) > 1)]

    @cached_property
    def network(self) -> Vector:
        return self._foretold(None)

    @cached_property
    def crowd(self) -> Vector:
        return self._foretold(MET)

    def errors(self) -> pd.Series:
        """Return the mean log-loss, in nats an answer."""
        logs = {"own history": self._foretold(ALONE), "own history and the crowd": self.crowd}
        logs["network"] = self.network
        losses = {name: -each.mean() if len(each) else np.nan for name, each in logs.items()}
        return pd.Series(losses, name="log-loss")

    def _foretold(self, ways: int | None) -> Vector:
        return self.game.foretold([self._part == part for part in self._held], _EFFORT, ways)


def choice_verdict(held: HeldOut, network: Network) -> Verdict:
    """Influence is found if the network's ties foretell held-out words, and their sources lead."""
    panel, foretells = held.game.panel, False
    if claimed := bool(len(ties := network.edges())):
        gains = held.network - held.crowd
        foretells = gains.sum() > max(math.log(_ODDS), _ERRORS * float(np.linalg.norm(gains)))
        if foretells and _lead(panel, network.agents[panel.order], ties) > 0:
            text = found_because(
                "on held-out words its log-loss is "
                f"{-held.network.mean():.3g}, against {-held.crowd.mean():.3g} from people's own "
                "history and the crowd's words"
            )
            return Verdict("found", text)

    # Ties of any pattern add up in the share that goes to the others' earlier words.
    ways = panel.ways[panel.counted]
    copied = [way for way in range(CROWD, ways.shape[1]) if way != FASHION]
    share, error = fit_mixture(ways).total(copied)
    limit, changing = share + ONE_SIDED * error, 1 - ways[:, KEEP].mean() if len(ways) else 0
    absent = limit < min(PULL_THAT_MATTERS, changing / 2)
    words = [not_found(absent)]
    if limit < 1:
        words.append(f"At most {math.ceil(100 * limit)}% of the answers are copied from others.")
    if share > _ERRORS * error:
        words.append("People do take up the crowd's words, but a common fashion would do that too.")
    if foretells:
        words.append(
            "The network's ties join people who change together, as under a fashion of their own "
            "circle, so do not rely on them."
        )
    elif claimed:
        words.append("The network's ties do not foretell held-out words, so do not rely on them.")
    return Verdict("absent" if absent else "unclear", " ".join(words), limit if limit < 1 else None)


def _lead(panel: WordPanel, agents: pd.Index, ties: pd.DataFrame) -> float:
    """Return the nats by which sources' last words fit an answer better than their next ones do.

    A copied word is the source's last. Under a fashion that a circle shares, the next is as fresh
    as the answer itself, and fits better.
    """
    listeners, sources = (agents.get_indexer(ties[end]) for end in ("target", "source"))
    ahead = replace(panel, held=np.where(panel.counted, panel.said, panel.held))
    weights, rows = ties["weight"].to_numpy(), []
    for listener in np.unique(listeners):
        own, counted = listeners == listener, panel.counted[listener]
        keys, shares = listener * len(agents) + sources[own], weights[own] / weights[own].sum()
        past, coming = (words.matches(keys)[:, counted] for words in (panel, ahead))
        heard = [shares @ match for match in ((BITS @ EARLIER)[past], past & 1, coming & 1)]
        rows.append(np.column_stack([panel.ways[listener, counted, :MET], *heard]))
    ways = np.vstack(rows)
    by_last, by_next = (fit_mixture(np.delete(ways, other, axis=1)) for other in (-1, -2))
    return by_last.log_likelihood - by_next.log_likelihood
