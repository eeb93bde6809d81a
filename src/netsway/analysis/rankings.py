"""Three rankings side by side: by the model's influence, by forcing, and by information."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from netsway.analysis.forcing import FEW, exact_reach
from netsway.analysis.influence import influence_table
from netsway.data.names import locate
from netsway.data.observations import AnyOpinions, as_observations
from netsway.information.multi import multi_information
from netsway.information.samples import summable
from netsway.model.checks import require_network
from netsway.model.network import Network

_RANKED_WHOLE = 10_000  # Agents. Past this, only the most influential few are forced.


@dataclass(frozen=True, eq=False)
class Rankings:
    """`table` is by agent, the most influential first. `agreement` compares its rankings."""

    table: pd.DataFrame
    agreement: pd.DataFrame
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        compared = [self.agreement.round(3).to_string(index=False)] * bool(len(self.agreement))
        return "\n".join([self.table.head(10).round(4).to_string(), *compared, *self.notes])


def rankings(
    net: Network,
    data: AnyOpinions | None = None,
    *,
    horizon: object = None,
    delay: int = 1,
    at: int | None = None,
) -> Rankings:
    """Rank agents by the model's `influence`, by `forcing` (the reach), and by `information`.

    The last is the multi-information of `data`, at `delay` and `at`. Each pair of rankings gets its
    Spearman correlation, and the share of their top tenth (three agents at least) in common.
    """
    require_network(net, "rankings")
    table = influence_table(net, horizon).reindex(net.agents).rename_axis("agent")
    order = np.argsort(-table["influence"].to_numpy(), kind="stable")
    notes = []
    if net.finding == "unclear":
        notes.append("The data cannot show influence, so influence and forcing are guesses.")
    if net.finding == "absent":
        notes.append("The data show no influence, so neither influence nor forcing ranks anybody.")
        table = table.assign(forcing=np.nan) if net.dynamics.linear else table
    elif not net.dynamics.linear:
        notes.append(
            f"Forcing has no exact value under {net.dynamics} dynamics, so it is left out."
        )
    else:
        held = order if len(order) <= _RANKED_WHOLE else order[:FEW]
        table["forcing"] = pd.Series(exact_reach(net, held), net.agents[held])
        if table["forcing"].min() > 1 - 1e-9:
            notes.append(
                "Forcing cannot rank these agents: with no anchor or noise to pull back, "
                "holding any one of them brings everybody along in the end."
            )
        if len(held) < len(order):
            notes.append(f"Forcing is given for the {FEW} most influential agents only.")
    data = None if data is None else as_observations(data, choices=net.dynamics.worded)
    if data is not None and not summable(data):
        notes.append(
            "Information adds up answers, and these words have no order, so it is left out."
        )
    elif data is not None:
        information = multi_information(data, delay, at=at)
        information.index = net.agents[locate(net.agents, information.index, "the data")]
        table["information"] = information
    names = [name for name in ("influence", "forcing", "information") if name in table]
    agreement = pd.DataFrame(
        [(a, b, *_agreement(table[[a, b]].dropna())) for a, b in combinations(names, 2)],
        columns=["first", "second", "spearman", "shared_top"],
    )
    return Rankings(table.iloc[order], agreement, tuple(notes))


def _agreement(pair: pd.DataFrame) -> tuple[float, float]:
    # Rounding error must not rank agents who are alike.
    ranks = (pair / pair.abs().max().clip(lower=1e-300)).round(9).rank(ascending=False)
    if ranks.nunique().min() < 2:
        return np.nan, np.nan
    top = min(max(len(ranks) // 10, 3), len(ranks) - 1)
    # Agents who tie for the last places each hold a part of one.
    above, level = ranks.rank(method="min") - 1, ranks.rank(method="max")
    inside = ((top - above) / (level - above)).clip(0, 1)
    return ranks.corr().iloc[0, 1], inside.min(axis=1).sum() / top
