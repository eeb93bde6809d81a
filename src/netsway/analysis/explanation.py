"""Say in plain sentences why a ranking looks as it does."""

import math

import numpy as np
import pandas as pd

from netsway.analysis.influence import ranking_horizon
from netsway.data.names import listing
from netsway.errors import Message, Option
from netsway.model.dynamics import CONSENSUS
from netsway.model.holding import as_private_views
from netsway.model.linalg.longrun import closed_groups
from netsway.model.network import Network

_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def nearer_horizon(net: Network) -> float:
    """Return about the time in which a typical listener moves most of the way to its sources."""
    return net.dynamics.response_time(net)


def explain_ranking(net: Network, ranking: pd.DataFrame, horizon: object = None) -> list[str]:
    """Return sentences on what `ranking`, from `influence(net, horizon)`, measures and why."""
    time = ranking_horizon(net, horizon)
    effect = "Influence is each agent's share of the effect of a nudge on the mean opinion"
    if net.dynamics.irreversible:
        when = f"within {_time_text(net, time)}" if math.isfinite(time) else "by the end"
        sentences = [f"Influence is each agent's share of the adopters that one seed adds {when}."]
    elif math.isfinite(time):
        sentences = [f"{effect}, {_time_text(net, time)} later."]
    elif _all_fades(_likely(net)):
        sentences = [f"{effect}. Every nudge fades here, so the effect is summed over time."]
    else:
        sentences = [f"{effect}, in the long run.", *explain_long_run(net)]
    sentences += ranking_caveats(net)
    if horizon is None and net.unweighted:
        template = "A list without weights is judged this soon. For the long run, give {option}."
        sentences.append(Message(template, "near-horizon", option=Option("horizon", math.inf)))
    if (ranking["influence"] < 0).any():
        sentences.append("Where a share is negative, a nudge moves the mean the other way.")
    shares = ranking["influence"].to_numpy()
    if np.ptp(shares) < 1e-6 * np.abs(shares).max():
        sentences.append("Nobody has more influence than anybody else.")
    elif net.uncertainty is not None:
        rivals = ranking.index[1:][ranking["high"].iloc[1:] >= ranking["low"].iloc[0]]
        if len(rivals):
            sentences.append(
                f"The data do not settle first place: the interval of {listing(ranking.index[:1])} "
                f"overlaps with {listing(rivals, 3)}."
            )
    if len(unresolved := net.unresolved):
        sentences.append(f"The data cannot yet tell apart the sources of {listing(unresolved)}.")
    return sentences


def ranking_caveats(net: Network) -> list[str]:
    """Return what limits any ranking of this network, or of a part of it."""
    sentences = []
    if net.influence_found is False:
        sentences.append("No influence was confirmed, so this order is a guess.")
    elif net.uncertainty is not None and net.finding is None:
        sentences.append("The network was not tested for influence, so this order may be chance.")
    if not (net.dynamics.linear or net.dynamics.irreversible):
        sentences.append("It holds for single nudges, once the opinions have settled.")
    return sentences


def explain_long_run(net: Network) -> list[str]:
    """Say why some agents hold all the lasting influence, if they do, and suggest a horizon."""
    likely = _likely(net)
    groups = closed_groups(likely) if net.dynamics.linear else []
    holders, everyone = sum(map(len, groups)), len(net.agents)
    if not groups or (holders == everyone and len(groups) in (1, everyone)):
        return []
    leaders = net.agents[[group[0] for group in groups if len(group) == 1]]
    circles = [group for group in groups if len(group) > 1]
    causes = []
    if count := len(leaders):
        verb = "agent listens" if count == 1 else "agents listen"
        causes.append(f"{_number(count)} {verb} to nobody ({listing(leaders, 8)})")
    if circles:
        members = net.agents[np.concatenate(circles)]
        subject = "group listens" if len(circles) == 1 else "groups listen"
        causes.append(
            f"{_number(len(circles))} closed {subject} to no outsider ({listing(members)})"
        )
    cause = ("As far as the data show, " if net.uncertainty else "") + ", and ".join(causes)
    cause = f"{cause[0].upper()}{cause[1:]}."
    if holders == everyone:
        return [cause, "Each settles apart from the others, so its share is its size."]
    others = (
        "a nudge to anyone else fades" if likely.anchor.any() else "the others end up following"
    )
    held = "most of" if net.uncertainty else "all"
    who = "this one holds" if holders == 1 else f"these {_number(holders)} hold"
    horizon = nearer_horizon(net)
    return [
        cause,
        f"Nobody else can move them, and {others}, so in the long run {who} {held} the influence.",
        Message(
            "A typical agent responds to its sources in about {time}. "
            "To see who matters on that scale, give a nearer horizon: {option}.",
            "nearer-horizon",
            time=_time_text(net, horizon),
            option=Option("horizon", float(f"{horizon:.10g}")),
        ),
    ]


def _likely(net: Network) -> Network:
    """Keep the ties that `edges` lists: the posterior mean has faint ones everywhere."""
    if not net.dynamics.linear:
        return net
    if net.reachable.any():
        net = as_private_views(net, ~net.reachable, np.full(len(net.agents), 0.5))
    if net.uncertainty is None:
        return net
    # Only the pattern matters here, and weights given that each tie exists may sum above 1.
    ties = net.to_scipy().T
    return net.replace(ties=ties, dynamics=CONSENSUS, shock_persistence=0.0, uncertainty=None)


def _all_fades(net: Network) -> bool:
    return not net.dynamics.linear or not closed_groups(net)


def _number(count: int) -> str:
    return _WORDS[count] if count < len(_WORDS) else f"{count:,}"


def _time_text(net: Network, time: float) -> str:
    return f"{time:g} {net.unit or 'time unit'}{'' if time == 1 else 's'}"
