"""What every job does to its table before any fit."""

from dataclasses import dataclass

import pandas as pd

from netsway.data.adoptions import as_adoptions
from netsway.data.observations import Observations
from netsway.data.screening.departures import departed, departure_note
from netsway.data.screening.table import screened
from netsway.errors import Message, of_kind
from netsway.inference.kinds import about_adoption, about_words
from netsway.inference.options import FitOptions
from netsway.workflow.time_scale import pooled_by, pooling_note, samples_to_pool

_NOBODY = pd.Series([], dtype=object)


@dataclass(frozen=True, eq=False)
class Prepared:
    """A table that is ready to be fitted."""

    data: Observations
    """The table without its codes and wild values, at the times at which it was sampled."""
    pooled: Observations
    """The same, at the time scale of the fit."""
    options: FitOptions
    """Those that were given, without the candidates who are not in the table."""
    departed: pd.Series
    """The time of the last answer of each agent who has left."""
    set_aside: tuple[float, ...]
    notes: tuple[Message, ...]


def prepare(data: Observations, options: FitOptions) -> Prepared:
    """Screen the answers, find who left, and choose the step."""
    options, unsurveyed = options.among(data.agents)
    if about_adoption(data, options):  # Such times have no codes, and no scale but their own.
        data = as_adoptions(data)
        return Prepared(data, data, options, _NOBODY, (), tuple(unsurveyed))
    published = options.method != "bayes"
    data = pooled = screened(data.as_choices() if about_words(data, options) else data, published)
    left = _NOBODY if data.complete else departed(data)
    # Reading may have taken some out already.
    notes = of_kind(data.notes, "set-aside")
    removed = sorted({value for note in notes for value in note.facts["values"]})
    # On one topic a value may be a code, and on another an answer.
    codes = tuple(value for value in removed if not (data.values == value).any())
    notes += of_kind(data.notes, "filled-forward")
    notes += [data.smoother.note] if data.smoother else []
    notes += [departure_note(left)] if len(left) else []
    # A paper's method, a known rate and a chosen `every` all refer to the table's own step.
    settled = published or options.rate is not None or data.step_chosen
    if not settled and (samples := samples_to_pool(data)) > 1:
        pooled = pooled_by(data, samples)
        notes.append(pooling_note(samples))
    return Prepared(data, pooled, options, left, codes, (*notes, *unsurveyed))
