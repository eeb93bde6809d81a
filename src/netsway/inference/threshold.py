"""The threshold rule of Toupance, Chopard and Lefèvre: ties where information stands out."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack

from netsway.arrays import Array, Matrix, Vector
from netsway.data.names import locate
from netsway.data.observations import AnyOpinions, Observations
from netsway.errors import NetswayError
from netsway.information.counts import unpack
from netsway.information.multi import multi_information
from netsway.information.samples import Categories, Scores, chosen, encode
from netsway.model.network import Network
from netsway.runtime.pool import Pool

INFLUENTIAL_MARGIN, USUAL_MARGIN = 0.2, 0.7
MOST_AGENTS = 10_000  # Without influence the rule ties a third of all pairs.


def fit_threshold(
    data: AnyOpinions, *, at: int | None = None, workers: int | None = None
) -> Network:
    """Tie i and j, both ways, if either's information about the other exceeds its threshold.

    An agent's threshold is the mean of its information about every agent (itself too, as in the
    paper's Figure 4) plus 0.7 standard deviations, or 0.2 if its multi-information is a standard
    deviation above the mean. Each agent weighs itself and its neighbours equally.
    """
    data, _ = chosen(data, 1, at)
    if not 4 <= len(data.agents) <= MOST_AGENTS:
        raise NetswayError(
            f"The threshold rule takes 4 to {MOST_AGENTS:,} agents, and these data have "
            f"{len(data.agents):,}. Use the default method."
        )
    margins = np.where(influential(multi_information(data)), INFLUENTIAL_MARGIN, USUAL_MARGIN)
    pairs = encode(data, 1, "auto", None)
    with Pool((pairs, margins), workers) as pool:
        linked = vstack(pool.map(_standing_out, pairs.blocks(), "Measuring information"), "csr")
    linked = linked + linked.T
    shares = 1 / (linked.sum(axis=1) + 1)
    noise = _noise(data, linked, shares) if data.binary else 0.0
    note = (
        "The threshold rule ties pairs both ways, with equal weights and no uncertainty. It picks "
        "some ties even among strangers."
    )
    return Network(
        agents=data.agents,
        dynamics="voter" if data.binary else "degroot",
        ties=csr_array(linked.multiply((1 - 2 * noise) * shares[:, None])),
        anchor=np.full(len(shares), 2 * noise),
        view=np.full(len(shares), 0.5 * data.binary),
        period=data.period,
        unit=data.clock.unit,
        notes=(note,),
    )


def error_rate(found: Network, truth: Network) -> float:
    """Return the share of the cells of the adjacency matrix on which two networks differ."""
    if len(found.agents) != len(truth.agents):
        raise NetswayError("The two networks have different agents. Compare them on the same ones.")
    order = locate(found.agents, truth.agents, "the true network")
    wrong = (found.to_scipy()[order][:, order] != 0) != (truth.to_scipy() != 0)
    return wrong.nnz / len(order) ** 2


def influential(reach: ArrayLike) -> Array:
    """Return whether each agent's multi-information is a standard deviation above the mean."""
    values = np.ma.masked_invalid(np.asarray(reach))
    return np.ma.filled(values > values.mean() + values.std(), False)


def above_threshold(information: Matrix, margins: Array) -> Array:
    """Mark the cells that exceed their row's mean by its margin, in standard deviations.

    `margins` is (..., sources), and the result (..., sources, targets).
    """
    known = np.ma.masked_invalid(information)
    thresholds = known.mean(axis=1) + margins * known.std(axis=1)
    # The allowance keeps rounding from making ties in a row of equal values.
    return information > thresholds.filled(np.inf)[..., None] + 1e-12


def _standing_out(shared: tuple[Categories | Scores, Vector], sources: slice) -> csr_array:
    pairs, margins = shared
    linked = above_threshold(pairs.measure(sources), margins[sources])
    np.fill_diagonal(linked[:, sources], False)
    return csr_array(linked)


def _noise(data: Observations, linked: csr_array, shares: Vector) -> float:
    """Fit ε by least squares: with σ = 2x - 1, E[next σ] = (1 - 2ε) · the sources' mean σ."""
    pairs = data.bit_pairs(1)
    sides = (pairs.before, pairs.before_known), (pairs.after, pairs.after_known)
    width = max((1 << 14) // len(shares), 1)
    along = spread = 0.0
    for first in range(0, pairs.before.shape[1], width):
        count = min(64 * width, pairs.count - 64 * first)

        def signs(ones: Any, known: Any, first: int = first, count: int = count) -> Any:
            words = slice(first, first + width)
            seen = 1 if known is None else unpack(known[:, words], count)
            return np.float32(2) * unpack(ones[:, words], count) - seen

        before, after = (signs(*side) for side in sides)
        heard = (linked @ before + before) * shares[:, None] * np.abs(after)
        along, spread = along + np.vdot(heard, after), spread + np.vdot(heard, heard)
    return float(np.clip((1 - along / spread) / 2, 0, 0.49)) if spread else 0.0
