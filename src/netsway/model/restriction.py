"""The network among some of its agents, such as one village of several."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import eye_array

from netsway.arrays import Indices
from netsway.errors import NetswayError
from netsway.model.core import Net
from netsway.model.parameters import VECTORS


def restricted(net: Net, kept: Indices) -> Net:
    """Keep the agents at these positions, with their terms, their ties and the draws of both."""
    if net.openness.any() or net.news or net.drivers or net.topics is not None or net.reduction:
        raise NetswayError(
            "This network's agents share a crowd, news, drivers or topics, or stand for groups, so "
            "no part of it stands alone. Fit that part by itself.",
            "inseparable",
        )
    size, agents = len(net.agents), net.agents[kept]
    columns = (size * np.arange(net.lags + 1)[:, None] + kept).ravel()
    parts: dict[str, Any] = {name: getattr(net, name)[kept] for name in VECTORS}
    if net.answers:
        parts["answers"] = replace(net.answers, noise=net.answers.noise[kept])
    if net.vocabulary is not None:
        parts["vocabulary"] = net.vocabulary.pooled(eye_array(size, format="csr")[kept])
    if (posterior := net.uncertainty) is not None:
        place = np.full(size, -1)
        place[kept] = np.arange(len(kept))
        inside = posterior.of_ties(
            (place[posterior.listener] >= 0) & (place[posterior.source] >= 0)
        )
        posterior = replace(
            inside,
            listener=place[inside.listener],
            source=place[inside.source],
            samples=posterior.samples[(size * np.arange(posterior.count)[:, None] + kept).ravel()][
                :, columns
            ],
            terms={name: draws[:, kept] for name, draws in posterior.terms.items()},
        )
    if (fitted := net.coefficients) is not None:
        parts["coefficients"] = fitted[fitted["agent"].isna() | fitted["agent"].isin(agents)]
    left_out = {agent: reason for agent, reason in net.left_out.items() if agent in agents}
    ties = net.ties_by_delay[kept][:, columns]
    return net.replace(agents=agents, ties=ties, left_out=left_out, uncertainty=posterior, **parts)
