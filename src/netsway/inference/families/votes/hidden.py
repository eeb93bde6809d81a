"""Hidden votes: a fit as the filter takes it, and one Gauss-Newton step on what that forecasts."""

import math
from dataclasses import dataclass

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.families.news import term_of_series
from netsway.inference.families.passes import FilterPass
from netsway.inference.families.votes.bundles import FilteredVotes, Transition
from netsway.inference.families.votes.filter import run_filter
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.families.votes.scoring import LONGEST_STEP, Link, tie_row
from netsway.inference.kernels import CHUNK, add_gram, workspace
from netsway.inference.search.features import Features
from netsway.inference.search.fit import Fit, Listeners, Sums
from netsway.inference.search.shortlist import delay_of
from netsway.runtime.jit import kernel, subroutine


@dataclass(frozen=True, eq=False)
class VotePass(FilterPass[BitPanel, FilteredVotes]):
    transition: Transition
    camp: Indices | None = None  # Which of the last series each person hears.

    def run(self, panel: BitPanel) -> FilteredVotes:
        out = run_filter(panel.ballots, self.transition)
        if self.camp is None:
            return out
        # The camps' series share one term, whose slope is that of the listener's own series.
        features, end = out.features, 1 + len(self.transition.persistence)
        first = end - 1 - self.camp.max()
        features[end - 1] = features[first + self.camp, np.arange(len(self.camp))]
        features[end - 1 - first : end - 1] = features[:first]
        return out._replace(features=features[end - 1 - first :])

    def by_camp(self, camp: Indices) -> "VotePass":
        """Return this pass with a copy of its last series of news for each camp."""
        rule, camps = self.transition, np.arange(camp.max() + 1)
        term = term_of_series(len(rule.persistence) + camp.max(), len(rule.persistence))
        loading = rule.loading.take(term, axis=1)
        loading[:, -len(camps) :] *= camp[:, None] == camps
        return VotePass(rule._replace(loading=loading, persistence=rule.persistence[term]), camp)

    @staticmethod
    def latest(panel: BitPanel) -> dict[str, FilteredVotes]:
        return panel.filtered


def transition_of(fit: Fit[BitPanel], link: Link, persistence: Vector) -> Transition:
    listed, terms, kept = fit.shortlist, fit.likelihood.terms, fit.notable(1e-3)
    features, signed = terms.features, np.array([tie_row(link, 0), tie_row(link, 1)])
    slope, own, constant = fit.coefficient * kept * signed[listed.variant & 1].T
    own = listed.by_listener(own) + fit.terms @ features.own + (not link.logistic)
    outside = [k for k, t in enumerate(terms.parts) if t.hidden < 0 and t.name != "crowd"]

    def named(name: str) -> Matrix:
        return np.ascontiguousarray(fit.terms[:, terms.named(name)])

    return Transition(
        starts=listed.starts_of(kept),
        source=listed.source[kept],
        lag=delay_of(listed.variant[kept]),
        slope=slope[kept],
        own=own,
        openness=named("crowd").sum(axis=1),
        constant=listed.by_listener(constant) + np.vecdot(fit.terms, features.constant),
        effect=np.ascontiguousarray(fit.terms[:, outside]),
        outside=features.shared[outside],
        memory=named("memory"),
        loading=named("news"),
        persistence=persistence,
        flip=named("noise").sum(axis=1),
        logistic=link.logistic,
        floor=link.floor,
        least_variance=link.least_variance,
    )


@kernel
def regress_hidden(
    out: FilteredVotes,
    age: Indices,
    features: Features,
    link: Link,
    rows: Listeners,
    sums: Sums,
) -> None:
    """Fill in `sums`. A regressor is the slope of an answer's forecast in one coefficient."""
    (terms, steps), offset, longest = features.shared.shape, 0, 0
    for k in range(len(rows.agent)):
        longest = max(longest, rows.starts[k + 1] - rows.starts[k])
    design, carried = (
        workspace(longest + terms + 1, out.path),
        np.zeros(longest + terms, np.float32),
    )
    for k in range(len(rows.agent)):
        i, ties = rows.agent[k], rows.starts[k + 1] - rows.starts[k]
        side = ties + terms + 1
        gram = sums.grams[offset : offset + side * side].reshape(-1, side)
        offset, carried[:] = offset + side * side, 0
        for first in range(0, steps, CHUNK):
            count = min(CHUNK, steps - first)
            _ties(out, age, link, rows, k, first, count, design)
            _terms(out, features, i, first, count, design[ties:])
            _carry(out.carry[i, first:], count, carried[: side - 1], design)
            sums.measures[0, k] += _respond(
                out, link.logistic, rows, k, first, count, design[:side]
            )
            add_gram(design, side, count, gram)


@subroutine
def _ties(
    out: FilteredVotes,
    age: Indices,
    link: Link,
    rows: Listeners,
    k: int,
    first: int,
    count: int,
    design: Array,
) -> None:
    gain, own = out.gain[rows.agent[k], first:], out.own_gain[rows.agent[k], first:]
    for r in range(rows.starts[k + 1] - rows.starts[k]):
        j, variant = rows.source[rows.starts[k] + r], rows.variant[rows.starts[k] + r]
        slope, mine, shift = tie_row(link, variant & 1)
        line = out.path[j, first:]
        if variant >> 1:
            for t in range(count):
                design[r, t] = out.path[j, first + t - min(variant >> 1, age[first + t])]
            line = design[r]
        for t in range(count):
            design[r, t] = gain[t] * (slope * line[t] + shift) + mine * own[t]


@subroutine
def _terms(
    out: FilteredVotes, features: Features, i: int, first: int, count: int, design: Array
) -> None:
    gain, own = out.gain[i, first:], out.own_gain[i, first:]
    for term in range(len(features.own)):
        if features.hidden[term] >= 0:
            line = out.features[features.hidden[term], i, first:]
            for t in range(count):
                design[term, t] = line[t]
        else:
            line, constant = features.shared[term, first:], features.constant[i, term]
            for t in range(count):
                design[term, t] = gain[t] * (line[t] + constant) + features.own[term] * own[t]


@subroutine
def _carry(carry: Array, count: int, carried: Array, design: Array) -> None:
    """Let each push last as long as no answer has corrected it."""
    for t in range(count):
        for r in range(len(carried) if carry[t] else 0):
            design[r, t] += carry[t] * (design[r, t - 1] if t else carried[r])
    for r in range(len(carried)):
        carried[r] = design[r, count - 1]


@subroutine
def _respond(
    out: FilteredVotes,
    logistic: bool,
    rows: Listeners,
    k: int,
    first: int,
    count: int,
    design: Array,
) -> int:
    """Weight the rows, and write the working response in the last. Return the steps used."""
    i, ties, last, used = rows.agent[k], rows.starts[k + 1] - rows.starts[k], len(design) - 1, 0
    weight, residual = out.weight[i, first:], out.residual[i, first:]
    for t in range(count):
        used, design[last, t] = used + (weight[t] > 0), residual[t]
    for r in range(last):
        for t in range(count):
            design[r, t] *= weight[t]
    for t in range(count if logistic else 0):
        # See `LONGEST_STEP`. Where the votes are known, this is the step in log-odds.
        step = abs(residual[t]) * weight[t]
        if step > LONGEST_STEP:
            stretch = math.sqrt(step / LONGEST_STEP)
            design[last, t] /= stretch
            for r in range(last):
                design[r, t] *= stretch
    for r in range(last):
        value = rows.coefficient[rows.starts[k] + r] if r < ties else rows.terms[k, r - ties]
        for t in range(count):
            design[last, t] += np.float32(value) * design[r, t]
    return used
