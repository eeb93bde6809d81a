"""One pooled effect: the careful fit, the plain one, a placebo, and any split."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from netsway.data.observations import Observations
from netsway.errors import Message, NetswayError, not_of_kind
from netsway.inference.pooled.adoption.estimator import AdoptionEstimator
from netsway.inference.pooled.choices import ChoiceEstimator
from netsway.inference.pooled.design import Design, as_shares
from netsway.inference.pooled.estimates import LEVEL, Estimate, Estimator, PooledFit
from netsway.inference.pooled.numbers.estimator import NumberEstimator
from netsway.model.findings import Finding, Verdict
from netsway.model.network import Network
from netsway.runtime.pool import Pool

# The first that suits is used.
ESTIMATORS: tuple[type[Estimator], ...] = (ChoiceEstimator, AdoptionEstimator, NumberEstimator)
EFFECT = "peer effect"
_FINDINGS = {
    "found": "Peer influence is found",
    "absent": "No influence that would matter",
    "unclear": "The data cannot tell whether peers have influence",
}
_FAILED_PLACEBO = Message(
    "The placebo shows an effect too. That happens by chance in 1 study of 40; otherwise something "
    "besides these ties draws people together.",
    "placebo",
)


@dataclass(frozen=True, eq=False, repr=False)
class PeerEffect:
    """How strongly people follow their sources, with a 95% interval from `low` to `high`."""

    estimator: Estimator
    fits: Mapping[str, PooledFit]  # "careful", "plain" and "placebo".
    notes: tuple[str, ...] = ()
    splits: Mapping[str, Mapping[str, Estimate]] = field(default_factory=dict)  # By fit and term.

    def __repr__(self) -> str:
        return self.summary()

    @property
    def estimate(self) -> float:
        return self._pull.value

    @property
    def low(self) -> float:
        return self._pull.low

    @property
    def high(self) -> float:
        return self._pull.high

    @property
    def plain(self) -> Estimate:
        """The regression that the literature reports: `value`, `low`, `high` and `error`."""
        return self.fits["plain"].pulls[0]

    @property
    def placebo(self) -> Estimate:
        """The careful fit after a shuffle that leaves no influence to find."""
        return self.fits["placebo"].pulls[0]

    @property
    def finding(self) -> Finding:
        """Whether influence was "found", is "absent" or is "unclear"."""
        return self.estimator.finding(self.fits["careful"])

    @property
    def verdict(self) -> str:
        return (
            f"{_FINDINGS[self.finding]}: the effect is {self.estimate:z.2f} "
            f"({LEVEL:.0%}: {self.low:z.2f} to {self.high:z.2f})."
        )

    @property
    def table(self) -> pd.DataFrame:
        """Every coefficient of every fit. The first row is the careful effect."""
        columns = ["model", "term", "estimate", "low", "high", "error"]
        return pd.DataFrame([(fit, term, *row) for fit, term, row in self._rows()], None, columns)

    @property
    def campaign(self) -> pd.DataFrame:
        """The direct effect of the recorded contacts, their spill-over and the total, if any."""
        effects = self.fits["careful"].campaign
        index = pd.Index(list(effects), name="effect")
        return pd.DataFrame(list(effects.values()), index, ["estimate", "low", "high", "error"])

    def summary(self) -> str:
        """Return the finding, with the plain figure and the placebo, and what each assumes."""
        return "\n".join(
            [
                f"{self.verdict} That is {self.estimator.MEANING}.",
                self.fits["careful"].assumes,
                f"The plain regression gives {_quoted(self.plain)}. {self.fits['plain'].assumes}",
                f"The placebo gives {_quoted(self.placebo)}.",
            ]
        )

    def network(self, ties: object, opinions: object = None, **options: object) -> Network:
        """Return a network on other people's ties, with this effect and its uncertainty.

        `ties` and `options` are as in `Network.from_edges`. A weight is a source's share of its
        listener's attention. `opinions` are taken for the people's own levels.
        """
        given = ties if isinstance(ties, Network) else Network.from_edges(ties, **options)
        if given.signed or given.lags:
            raise NetswayError(
                "A pooled effect pulls toward the sources' present mean. Remove the ties' negative "
                "weights and delays.",
                "bad-ties",
            )
        shares = Network(agents=given.agents, ties=as_shares(given.ties))
        net = self.estimator.network(self.fits["careful"], shares, opinions)
        carried = Message("These ties carry the peer effect of another study.", "carried")
        ruled_out = self.high if self.finding == "absent" else None
        kept = not_of_kind(given.notes, "unweighted")
        return net.replace(
            verdict=Verdict(self.finding, self.verdict, ruled_out),
            notes=(*kept, carried, *net.notes),
        )

    @property
    def _pull(self) -> Estimate:
        return self.fits["careful"].pulls[0]

    def _rows(self) -> Iterator[tuple[str, str, Estimate]]:
        for name, fit in self.fits.items():
            terms = {EFFECT: fit.pulls[0], **self.splits.get(name, {})}
            if name != "placebo":
                terms |= fit.terms
                terms |= {f"campaign: {kind}": row for kind, row in fit.campaign.items()}
            yield from ((name, term, row) for term, row in terms.items())


def estimator_for(data: Observations, seed: int) -> Estimator:
    return next(kind for kind in ESTIMATORS if kind.suits(data))(data, seed)


def pooled_effect(
    data: Observations,
    design: Design,
    split: Design | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: object = None,
) -> PeerEffect:
    """Fit `design`, which has one part, and `split`, which is the same in several."""
    estimator = estimator_for(data, seed)
    plain = estimator.plain(design)  # It is quick, and refuses a study that nothing can fit.
    blocks = [(type(estimator).careful, 0), (type(estimator).placebo, 0)]
    if split is not None:
        blocks += [(type(estimator).careful, 1), (type(estimator).plain, 1)]
    with Pool((estimator, (design, split)), workers, client) as pool:
        careful, placebo, *by_part = pool.map(_fit_block, blocks, "Fitting the peer effect")
    fits = {"careful": careful, "plain": plain, "placebo": placebo}
    notes = [*careful.notes, *plain.notes]
    if estimator.finding(careful) == "unclear":
        notes += estimator.advice(design, careful.pulls[0])
    if fits["placebo"].pulls[0].low > 0:
        notes.append(_FAILED_PLACEBO)
    splits = {}
    if split is not None:
        splits = {name: _by_part(fit, split) for name, fit in zip(fits, by_part, strict=False)}
    return PeerEffect(estimator, fits, tuple(notes), splits)


def _fit_block(
    shared: tuple[Estimator, Sequence[Design]], block: tuple[Callable[..., PooledFit], int]
) -> PooledFit:
    (estimator, designs), (fit, which) = shared, block
    return fit(estimator, designs[which])


def _by_part(fit: PooledFit, split: Design) -> dict[str, Estimate]:
    """Return each part's effect, and how each later one differs from the first."""
    labels = [part.label for part in split.parts]
    rows = {f"{EFFECT}: {label}": pull for label, pull in zip(labels, fit.pulls, strict=True)}
    for k in range(1, len(labels)):
        shared = 0.0 if fit.correlation is None else fit.correlation[0, k]
        rows[f"difference: {labels[k]} - {labels[0]}"] = fit.pulls[k].minus(fit.pulls[0], shared)
    return rows


def _quoted(estimate: Estimate) -> str:
    return f"{estimate.value:.2f} ({estimate.low:.2f} to {estimate.high:.2f})"
